"""The pairs of a network whose state is unknown, or is fixed by design. See `Network.unobserved`."""

import functools
import operator
from dataclasses import replace

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Ints
from blockfit.errors import InputError
from blockfit.network.egos import refuse_egocentric
from blockfit.network.network import GAPS, Network
from blockfit.network.pair_sets import PairSet
from blockfit.network.pairs import pair_count

COLUMNS = pl.Schema({"source": pl.Int32, "target": pl.Int32, "wave": pl.String})


def unobserved_pairs(network: Network) -> PairSet | None:
    """Of waves that are pooled, the pairs that no wave shows tied and some wave does not show."""
    pairs = pairs_in(network.unobserved, network)
    if pairs and network.unobserved is not None and network.unobserved["wave"].count():
        pairs = pairs.having(np.column_stack([network.sources, network.targets]), False)
    if pairs and network.n_first:
        pairs &= across_modes(network)
    return pairs if pairs and pairs.count() else None


def across_modes(network: Network, one_way: bool = False) -> PairSet:
    """If `one_way`, as ordered pairs from mode 1 to mode 2."""
    return PairSet.of_kinds(network.modes, [[False, True], [not one_way, False]], one_way)


def structural_pairs(network: Network) -> PairSet | None:
    """Those that had to be tied, if the network ties them, or else could not be."""
    pairs = pairs_in(network.structural, network)
    return pairs if pairs and pairs.count() else None


def pairs_in(table: pl.DataFrame | None, network: Network) -> PairSet | None:
    if table is None or not len(table):
        return None
    always = table.filter(pl.col("wave").is_null())
    waves = [pl.concat([always, wave]) for wave in table.drop_nulls("wave").partition_by("wave")] or [always]
    return functools.reduce(operator.or_, (_of_one_wave(wave, network.n_nodes, network.directed) for wave in waves))


def _of_one_wave(table: pl.DataFrame, n_nodes: int, directed: bool) -> PairSet:
    marks = np.zeros(n_nodes, np.int32)
    for bit, (end, other) in enumerate((("source", "target"), ("target", "source"))):
        marks[table.filter(pl.col(other).is_null())[end].to_numpy()] |= 1 << bit
    present, kinds = np.unique(marks, return_inverse=True)
    silent, unnamed = present & 1 > 0, present & 2 > 0
    cells = silent[:, None] | unnamed if directed else silent[:, None] & silent | unnamed[:, None] | unnamed
    listed = table.select("source", "target").drop_nulls().to_numpy().astype(np.int32).reshape(-1, 2)
    return PairSet.of_kinds(kinds, cells, directed).having(listed, True)


def gap_rows(sources: Ints | None, targets: Ints | None, wave: str | None = None) -> pl.DataFrame:
    given = {end: nodes for end, nodes in (("source", sources), ("target", targets)) if nodes is not None}
    return (
        pl.DataFrame(given)
        .with_columns(wave=pl.lit(wave), **{end: None for end in ("source", "target") if end not in given})
        .select(*COLUMNS)
        .cast(COLUMNS)
    )


def silent_rows(answered: Flags, wave: str | None = None) -> pl.DataFrame:
    return gap_rows(np.flatnonzero(~answered), None, wave)


def compact_rows(pairs: Ints, n_nodes: int, directed: bool, wave: str | None, *, as_silence: bool) -> pl.DataFrame:
    """Distinct pairs, with one row for each node that has all its own among them. If undirected, all the pairs among
    some nodes may be stored `as_silence` of those."""
    sends, receives = (np.bincount(end, minlength=n_nodes) for end in pairs.T)
    unnamed = (receives if directed else sends + receives) == n_nodes - 1
    silent = (sends == n_nodes - 1) & directed
    pairs = pairs[~((silent if directed else unnamed)[pairs[:, 0]] | unnamed[pairs[:, 1]])]
    if as_silence and not directed and len(pairs) == pair_count(len(nodes := np.unique(pairs)), False):
        silent[nodes], pairs = True, pairs[:0]
    return pl.concat(
        [
            silent_rows(~silent, wave),
            gap_rows(None, np.flatnonzero(unnamed), wave),
            gap_rows(pairs[:, 0], pairs[:, 1], wave),
        ]
    )


def with_gaps(network: Network, name: str, rows: list[pl.DataFrame]) -> Network:
    """With more rows in its table `unobserved` or `structural`."""
    table = pl.concat([one for one in (pl.DataFrame(schema=COLUMNS), getattr(network, name), *rows) if one is not None])
    return _holding(network, name, table.unique().sort("wave", "source", "target"))


def gaps_at(network: Network, label: str) -> Network:
    """With the gaps of one wave alone."""
    for name, table in network.gaps.items():
        own = table.filter(pl.col("wave").is_null() | (pl.col("wave") == label))
        network = _holding(network, name, own.with_columns(wave=pl.lit(None, pl.String)))
    return network


def without_gaps(network: Network) -> Network:
    return replace(network, unobserved=None, structural=None)


def _holding(network: Network, name: str, table: pl.DataFrame) -> Network:
    tables = network.gaps | {name: table}
    unobserved, structural = (tables[each] if len(tables.get(each, ())) else None for each in GAPS)
    return replace(network, unobserved=unobserved, structural=structural)


def refuse_gaps(network: Network, what: str, allowed: tuple[str, ...] = ()) -> None:
    refuse_egocentric(network, what)
    for name, pairs_of in zip(GAPS, (unobserved_pairs, structural_pairs), strict=True):
        if name not in allowed and (pairs := pairs_of(network)):
            raise InputError(
                f"The network has {pairs.count():,} {name} pairs, and {what} cannot allow for them. Use `ergm` or "
                "`hergm`, whose `simulate` can also impute whole networks."
            )
