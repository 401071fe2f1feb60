"""The Network type."""

from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from blockfit.arrays import Flags, Ints
from blockfit.errors import InputError, listing, suggestion
from blockfit.network.pairs import keys_of, pair_count

if TYPE_CHECKING:
    from scipy import sparse

GAPS = "unobserved", "structural"
MOST_COUNT = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Nodes, their attributes, and the simple graph of their ties. Nodes are numbered from 0 in the order of `ids`.

    `sources` and `targets` (int32, writable, contiguous) list each tied pair once, sorted, without loops; if the
    network is undirected, the source is the lower number. Attributes are String, Int64, Float64 or Boolean, with null
    for a missing value.

    `records` holds all that the simple graph leaves out, and is None where that is nothing: a row for each tie as
    given, loops and repeats too, with `source`, `target` and any of `weight`, `wave` and `time`.
    `pairs` holds covariates of pairs for `edgecov`: `source`, `target` and Float64 columns, each pair once and in the
    form of the ties. A pair that it lacks has the value 0.

    `unobserved` lists the pairs whose state is unknown, and `structural` those that had to be as they are: `source`,
    `target` (Int32) and `wave` (a label, or null for all). A row without a target is a node that did not answer: it
    stands for all the pairs that it sends or, if undirected, that it has with other such nodes. A row without a
    source stands for all the pairs that the node receives, or has. `network.gaps` turns these into sets.

    If `n_first` is not 0, the network has two modes: that many nodes of mode 1, and then those of mode 2. It is
    undirected, and each tie's source is of mode 1 and its target of mode 2.

    A network that is `counted` for a model of counts has each tie's `counts` (int32).
    """

    ids: pl.Series
    sources: Ints
    targets: Ints
    directed: bool
    attributes: dict[str, pl.Series] = field(default_factory=dict)
    records: pl.DataFrame | None = None
    pairs: pl.DataFrame | None = None
    unobserved: pl.DataFrame | None = None
    structural: pl.DataFrame | None = None
    n_first: int = 0
    counts: Ints | None = None

    @classmethod
    def from_ties(
        cls, n_nodes: int, sources: ArrayLike, targets: ArrayLike, *, directed: bool, **attributes: ArrayLike
    ) -> Self:
        """The simple graph of ties between nodes numbered from 0. The nodes' ids count from 1."""
        ids = pl.int_range(1, n_nodes + 1, eager=True).cast(pl.String).rename("id")
        columns = {name: pl.Series(name, np.asarray(values)) for name, values in attributes.items()}
        return cls(ids, *simple_ties(np.asarray(sources), np.asarray(targets), directed), directed, columns)

    def __repr__(self) -> str:
        ties = f"{self.n_edges:,} {'directed' if self.directed else 'undirected'} ties"
        attributes = f", with the attributes {listing(self.attributes, most=12)}" if self.attributes else ""
        nodes = f"{self.n_first:,} + {self.n_nodes - self.n_first:,}" if self.n_first else f"{self.n_nodes:,}"
        return f"Network of {nodes} nodes and {ties}{attributes}"

    def _repr_html_(self) -> str:
        """With its first nodes, for a notebook."""
        first = {name: values.head(5) for name, values in list(self.attributes.items())[:12]}
        header = "".join(f"<th>{escape(name)}</th>" for name in ("id", *first))
        rows = (
            "".join(f"<td>{escape(str(cell))}</td>" for cell in row)
            for row in zip(self.ids[:5], *first.values(), strict=True)
        )
        return f"<p>{escape(repr(self))}</p><table>{''.join(f'<tr>{row}</tr>' for row in (header, *rows))}</table>"

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return len(self.sources)

    @property
    def n_pairs(self) -> int:
        """Those that may be tied."""
        return self.n_first * (self.n_nodes - self.n_first) if self.n_first else pair_count(self.n_nodes, self.directed)

    @property
    def is_oriented(self) -> bool:
        """Whether a tie's two ends differ in kind: by its direction, or by their modes."""
        return self.directed or self.n_first > 0

    @property
    def modes(self) -> Ints:
        """0 for each node of mode 1, and 1 for each of mode 2."""
        return (np.arange(self.n_nodes) >= (self.n_first or self.n_nodes)).astype(np.int32)

    @property
    def ties(self) -> Ints:
        """A row each."""
        return np.column_stack([self.sources, self.targets])

    @property
    def gaps(self) -> dict[str, pl.DataFrame]:
        """Those of the tables `unobserved` and `structural` that it has."""
        return {name: table for name in GAPS if (table := getattr(self, name)) is not None}

    def attribute(self, name: str) -> pl.Series:
        if name not in self.attributes:
            raise InputError(f"The network has no node attribute '{name}'. {suggestion(name, self.attributes)}")
        return self.attributes[name]

    def numbered(self, table: pl.DataFrame) -> Ints:
        """The pairs of a table whose `source` and `target` are ids."""
        numbers = pl.int_range(self.n_nodes, dtype=pl.Int32, eager=True)
        ends = (table[end].replace_strict(self.ids, numbers, return_dtype=pl.Int32) for end in ("source", "target"))
        return np.column_stack([end.to_numpy() for end in ends]).astype(np.int32)

    def with_ties(self, ties: Ints) -> Self:
        """The same nodes with these ties, and no others that are unobserved."""
        sources, targets = simple_ties(ties[:, 0], ties[:, 1], self.directed)
        counts = None if self.counts is None else np.ones(len(sources), np.int32)
        return replace(self, sources=sources, targets=targets, records=None, unobserved=None, counts=counts)

    def with_edges(self, edges: pl.DataFrame) -> Self:
        """Likewise, from a table of ids, in the form of the ties. Its loops and any `weight` become records."""
        ties = self.numbered(edges)
        records = pl.DataFrame(ties, ["source", "target"], orient="row").hstack(edges.select(pl.col("^weight$")))
        is_simple = records.width == 2 and (ties[:, 0] != ties[:, 1]).all()
        return replace(self.with_ties(ties), records=None if is_simple else records, counts=None)

    def counted(self) -> Self:
        """With a count for each tie: the sum of its rows' weights, or the number of its rows."""
        if self.records is None:
            return replace(self, counts=np.ones(self.n_edges, np.int32))
        rows = self.records.filter(pl.col("source") != pl.col("target"))
        weights = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(rows))
        for row in rows.filter((weights % 1 != 0) | (weights < 0)).head(1).iter_rows(named=True):
            raise InputError(
                f"A model of counts needs whole numbers from 0, and the tie of '{self.ids[row['source']]}' and "
                f"'{self.ids[row['target']]}' has the weight {row['weight']:g}. Round them, or leave out `response`."
            )
        places = keys_of(self.ties).searchsorted(keys_of(rows.select("source", "target").to_numpy()))
        if (counts := np.bincount(places, weights, self.n_edges)).max(initial=0) > MOST_COUNT:
            raise InputError(f"A pair has the count {counts.max():,.0f}, and the limit is {MOST_COUNT:,}.")
        return replace(self, counts=counts.astype(np.int32))

    def adjacency(self) -> "sparse.csr_array":
        """Ones from each node (a row) to its partners. An undirected tie goes both ways."""
        from scipy import sparse  # which importing the package does not wait for

        ties = sparse.csr_array((np.ones(self.n_edges), (self.sources, self.targets)), (self.n_nodes,) * 2)
        return ties if self.directed else ties + ties.T

    def holds(self, sources: Ints, targets: Ints) -> Flags:
        """Whether each pair is tied."""
        if not self.directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        keys, wanted = self.sources.astype(np.int64) << 32 | self.targets, sources.astype(np.int64) << 32 | targets
        return np.append(keys, -1)[np.searchsorted(keys, wanted)] == wanted

    def keep_nodes(self, keep: Flags) -> Self:
        """The network among the flagged nodes."""
        number = (np.cumsum(keep) - 1).astype(np.int32)
        numbers, flags = pl.Series(number), pl.Series(keep)

        def among_kept(table: pl.DataFrame | None) -> pl.DataFrame | None:
            if table is None:
                return None
            sources, targets = table["source"], table["target"]
            return table.with_columns(source=numbers.gather(sources), target=numbers.gather(targets)).filter(
                flags.gather(sources).fill_null(True) & flags.gather(targets).fill_null(True)
            )

        kept = keep[self.sources] & keep[self.targets]
        return replace(
            self,
            ids=self.ids.filter(keep),
            sources=number[self.sources[kept]],
            targets=number[self.targets[kept]],
            attributes={name: values.filter(keep) for name, values in self.attributes.items()},
            records=among_kept(self.records),
            pairs=among_kept(self.pairs),
            unobserved=among_kept(self.unobserved),
            structural=among_kept(self.structural),
            n_first=int(keep[: self.n_first].sum()),
            counts=None if self.counts is None else self.counts[kept],
        )

    def simplification_warnings(self) -> list[str]:
        """What a model of the simple graph leaves out. Waves and times are never pooled unasked."""
        if self.records is None:
            return []
        for column, choice in (("wave", "one as `wave`"), ("time", "a `window` of [start, end]")):
            if column in self.records and self.records[column].n_unique() > 1:
                raise InputError(
                    f"The ties have several {column}s, and this model is of one network. Choose {choice}, or set "
                    "`wave` to 'union' to pool them."
                )
        loops = (self.records["source"] == self.records["target"]).sum()
        repeats = len(self.records) - loops - self.n_edges
        if self.counts is not None:
            added = [f"The weights of {repeats:,} rows that repeat a pair were added to its count."]
            return [f"The model leaves out {loops:,} loops."] * bool(loops) + added * bool(
                repeats and "weight" in self.records
            )
        left_out = [f"{count:,} {what}" for count, what in ((loops, "loops"), (repeats, "repeated ties")) if count]
        left_out += ["the ties' weights"] * ("weight" in self.records)
        return [f"The model is of the simple graph, which leaves out {', '.join(left_out)}."] if left_out else []


def simple_ties(sources: Ints, targets: Ints, directed: bool) -> tuple[Ints, Ints]:
    """Each tied pair once, sorted, without loops, and with the lower node first unless directed."""
    # A row, read as one little-endian number, sorts by its second half first.
    pairs = np.empty((len(sources), 2), "<i4")
    if directed:
        pairs[:, 1], pairs[:, 0] = sources, targets
    else:
        np.minimum(sources, targets, out=pairs[:, 1], casting="unsafe")
        np.maximum(sources, targets, out=pairs[:, 0], casting="unsafe")
    keys = pairs.view("<i8").ravel()
    keys.sort()
    keep = pairs[:, 0] != pairs[:, 1]
    keep[1:] &= keys[1:] != keys[:-1]
    if keep.all():
        return pairs[:, 1].astype(np.int32), pairs[:, 0].astype(np.int32)
    return pairs[:, 1][keep], pairs[:, 0][keep]
