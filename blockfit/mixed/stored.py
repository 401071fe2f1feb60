"""A mixed-membership fit as tables, and back. Communities are numbered from 1, from the largest down."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse

from blockfit.arrays import Flags, Floats, Ints, Singles
from blockfit.chunks import chunks
from blockfit.mixed.chain import Rates, Trace
from blockfit.mixed.choice import TriedCount
from blockfit.progress import Progress
from blockfit.schema import Schema

LEAST_WEIGHT = 0.01
_MOST_SHOWN = 100
_FACTORS = "degree_factor", "in_degree_factor"


class Sampled(Schema):
    """What every fit by a Markov chain tells of B and of the chain."""

    block_matrix_low: list[list[float]] | None = None
    block_matrix_high: list[list[float]] | None = None
    """The ends of a 95% interval for each entry of B."""
    degree_shape: float | None = None
    """The shape of the degree factors' gamma distribution, whose variance is its inverse. Null without factors."""
    counts_tried: list[TriedCount] = Field(default_factory=list)
    """With `n_communities: "auto"`."""
    lower_bound: list[float]
    """The log-likelihood of each sweep's draw. It levels off as the chain settles."""
    effective_draws: float | None = None
    """How many independent draws the chain is worth, for nine entries of B in ten. Fewer widen the intervals."""
    converged: bool
    """Whether B has stopped drifting: it settled, or has five effective draws."""


def sampled(trace: Trace, intervals: Rates | None, shape: float | None, tried: list[TriedCount]) -> Sampled:
    low, high = intervals[1:] if intervals and len(intervals.low) <= _MOST_SHOWN else (None, None)
    return Sampled(
        block_matrix_low=None if low is None else low.tolist(),
        block_matrix_high=None if high is None else high.tolist(),
        degree_shape=shape,
        counts_tried=tried,
        lower_bound=trace.lower_bound,
        effective_draws=trace.effective_draws,
        converged=trace.converged,
    )


def matrix_warnings(trace: Trace, intervals: Rates | None) -> list[str]:
    warnings = []
    if not trace.converged:
        warnings.append(
            f"B was still moving after {len(trace.lower_bound):,} sweeps, so its intervals may be too narrow. "
            "Raise `max_iterations`."
        )
    if intervals and np.linalg.norm(intervals.high - intervals.low) > np.linalg.norm(intervals.estimate):
        warnings.append("The intervals of B are as wide as its rates. The data may support fewer communities.")
    return warnings


class Communities(Sampled):
    n_communities: int
    community_sizes: list[float]
    """The sums of the nodes' weights."""
    block_matrix: list[list[float]] | None
    """B, from each community (a row) to each. Past 100 communities it is only in the table `community_pairs`."""
    concentration: float | None = None
    """The sum of the Dirichlet prior's parameters. Near 0, memberships are pure."""


class StoredFit:
    """Holds the `tables` memberships, blocks and community_pairs. Community k + 1 is the fit's `order[k]`.

    Only nodes with `n_ties` are assigned to communities.
    """

    def __init__(
        self,
        ids: pl.Series,
        means: Singles | sparse.csr_array,
        n_ties: Floats | Ints,
        concentration: float,
        matrix: Floats,
        intervals: Rates | None,
        progress: Progress,
    ) -> None:
        progress.report("tables", 0)
        width, self._concentration, self._n_silent = len(matrix), concentration, int((n_ties == 0).sum())
        sizes, parts = np.zeros(width), []
        for first, last in chunks(len(ids), 4 * means.size, progress):
            cells = sparse.csr_array(means[first:last], dtype=float).tocoo()
            assigned = n_ties[first:last][cells.row] > 0
            sizes += np.bincount(cells.col, cells.data * assigned, width)
            listed = assigned & ((cells.data >= LEAST_WEIGHT) | _greatest(cells.row, cells.data))
            parts.append((cells.row[listed] + first, cells.col[listed], cells.data[listed]))
        self.order = np.argsort(-sizes, kind="stable")
        self._sizes, self._matrix = sizes[self.order], matrix[np.ix_(self.order, self.order)]
        self.intervals = intervals and Rates(*(ends[np.ix_(self.order, self.order)] for ends in intervals))

        nodes, communities, weights = map(np.concatenate, zip(*parts, strict=True))
        cells = sparse.csr_array((weights, (nodes, np.argsort(self.order)[communities])), (len(ids), width)).tocoo()
        rows = pl.DataFrame({"node": cells.row, "community": cells.col.astype(np.int64) + 1, "weight": cells.data})
        largest = rows.filter(_greatest(cells.row, cells.data)).unique("node", keep="first", maintain_order=True)
        every = pl.DataFrame({"node": np.arange(len(ids), dtype=cells.row.dtype)})
        blocks = every.join(largest.rename({"community": "block"}), "node", "left", maintain_order="left")
        senders, receivers = np.indices((width, width)).reshape(2, -1) + 1
        ends = [each.ravel() for each in self.intervals[1:]] if self.intervals else [pl.lit(None, pl.Float64)] * 2
        pairs = pl.DataFrame({"from": senders, "to": receivers, "rate": self._matrix.ravel()})
        self.tables = {
            "memberships": rows.with_columns(node=ids.gather(cells.row)),
            "blocks": blocks.with_columns(node=ids, evidence=n_ties + concentration),
            "community_pairs": pairs.with_columns(ci_low=ends[0], ci_high=ends[1]),
        }

    def summary(self, trace: Trace, shape: float | None, tried: list[TriedCount]) -> Communities:
        return Communities(
            **dict(sampled(trace, self.intervals, shape, tried)),
            n_communities=len(self.order),
            community_sizes=self._sizes.tolist(),
            block_matrix=self._matrix.tolist() if len(self.order) <= _MOST_SHOWN else None,
            concentration=self._concentration,
        )

    def warnings(self, trace: Trace, noun: str) -> list[str]:
        warnings = matrix_warnings(trace, self.intervals)
        if unused := len(self.order) - self.tables["blocks"]["block"].drop_nulls().n_unique():
            warnings.append(f"Of the communities, {unused:,} are no node's largest. The data may support fewer.")
        if self._n_silent:
            warnings.append(f"{noun} without ties ({self._n_silent:,}) say next to nothing, and are left unassigned.")
        return warnings


def _greatest(rows: Ints, weights: Floats) -> Flags:
    """Whether each weight is its row's greatest. The rows are in order."""
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    return weights == np.repeat(np.maximum.reduceat(weights, starts), np.diff(starts, append=len(rows)))


def factor_columns(factors: Floats) -> dict[str, Floats]:
    """If ties sent and received have a factor each, the first is of those sent."""
    return dict(zip(_FACTORS, factors.T, strict=False))


def stored_factors(nodes: pl.DataFrame) -> Floats:
    """A column for each of the table's factors, or one of ones."""
    columns = [nodes[name].to_numpy() for name in _FACTORS if name in nodes]
    return np.column_stack(columns or [np.ones(len(nodes))])


def stored_matrix(tables: Mapping[str, pl.DataFrame]) -> Floats:
    rates = tables["community_pairs"]["rate"].to_numpy()
    return rates.reshape(round(len(rates) ** 0.5), -1)


def stored_blocks(tables: Mapping[str, pl.DataFrame]) -> Ints:
    """The unassigned nodes make one more block."""
    blocks = tables["blocks"]["block"]
    return (blocks.fill_null(blocks.drop_nulls().to_numpy().max() + 1).to_numpy() - 1).astype(np.int32)


def stored_weights(tables: Mapping[str, pl.DataFrame], width: int) -> sparse.csr_array:
    """What the table leaves out is spread evenly over a node's unlisted communities. So a last column has what the
    node holds in every community, and the others what it holds beyond that."""
    blocks, rows = tables["blocks"]["block"], tables["memberships"]
    nodes, count = np.flatnonzero(blocks.is_not_null())[rows["node"].rle_id()], len(blocks)
    weights, unlisted = rows["weight"].to_numpy(), width - np.bincount(nodes, minlength=count)
    even = np.maximum(1 - np.bincount(nodes, weights, count), 0) / np.maximum(unlisted, 1) * (unlisted > 0)
    listed = sparse.csr_array(((weights - even[nodes]).clip(0), (nodes, rows["community"] - 1)), (count, width))
    return sparse.hstack([listed, sparse.csr_array(even[:, None])], format="csr")


def stored_means(tables: Mapping[str, pl.DataFrame], width: int, step: int = 1) -> Floats:
    """The weights of every `step`-th node."""
    weights = stored_weights(tables, width)[::step].toarray()
    return weights[:, :-1] + weights[:, -1:]
