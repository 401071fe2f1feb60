"""Aggregated relational data: how many members of each group each respondent is tied to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from blockfit.arrays import Flags, Floats, Ints
from blockfit.chunks import chunks
from blockfit.errors import InputError
from blockfit.network.levels import levels_of
from blockfit.network.network import Network
from blockfit.progress import Progress


@dataclass(frozen=True, eq=False)
class Survey:
    """`counts` and `missing` (ones where there is no answer) are by `ids` and `groups`.

    A hidden group's size is NaN. `own_groups` (int32) is the group that each respondent is in, or -1 if unknown.
    """

    ids: pl.Series
    groups: pl.Series
    sizes: Floats
    counts: sparse.csr_array
    missing: sparse.csr_array
    own_groups: Ints
    weights: Floats | None = None
    population_size: int | None = None

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.sizes)

    @property
    def n_groups_with_members(self) -> int:
        return int(np.count_nonzero(np.bincount(self.own_groups + 1)[1:]))

    def importance(self) -> Floats:
        """The weights, scaled to add up to Kish's effective sample size."""
        if self.weights is None:
            return np.ones(len(self.ids))
        relative = self.weights / self.weights.max()
        return relative * relative.sum() / np.square(relative).sum()

    def of_respondents(self, rows: Ints) -> Self:
        return replace(
            self,
            ids=self.ids.gather(rows),
            counts=self.counts[rows],
            missing=self.missing[rows],
            own_groups=self.own_groups[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def of_known_groups(self) -> Self:
        if (known := self.known).all():
            return self
        numbers = np.append(np.where(known, np.cumsum(known) - 1, -1), -1).astype(np.int32)
        return replace(
            self,
            groups=self.groups.filter(known),
            sizes=self.sizes[known],
            counts=self.counts[:, known],
            missing=self.missing[:, known],
            own_groups=numbers[self.own_groups],
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        """`counts`, long and without zeros, and `groups`. A respondent who would have no row gets one zero."""
        silent = np.flatnonzero(np.diff(self.counts.indptr) + np.diff(self.missing.indptr) == 0)
        zeros = sparse.csr_array((np.full(len(silent), -2.0), (silent, 0 * silent)), self.counts.shape)
        cells = (self.counts - self.missing + zeros).tocoo()
        columns = {"respondent": self.ids.gather(cells.row), "group": self.groups.gather(cells.col)}
        columns["count"] = pl.Series(cells.data.astype(np.int64)).replace({-1: None, -2: 0})
        if self.weights is not None:
            columns["weight"] = pl.Series(self.weights[cells.row])
        if (self.own_groups >= 0).any():
            columns["own_group"] = self.groups.extend_constant(None, 1).gather(self.own_groups[cells.row])
        sizes = pl.Series(self.sizes).fill_nan(None).cast(pl.Int64)
        return {"counts": pl.DataFrame(columns), "groups": pl.DataFrame({"group": self.groups, "size": sizes})}


def grouping(network: Network, attribute: str) -> pl.Series:
    if not (values := network.attribute(attribute)).count():
        raise InputError(f"'{attribute}' is missing for every node, so it makes no groups.")
    return values


def aggregate(network: Network, attribute: str, share: float, seed: int, progress: Progress | None = None) -> Survey:
    """The ties from a random share of the nodes into each group. Nodes without a value are in no group."""
    codes, labels = levels_of(grouping(network, attribute))
    n_nodes, progress = network.n_nodes, progress or Progress()
    asked = np.arange(n_nodes)
    if share < 1:
        asked = np.sort(np.random.default_rng(seed).choice(n_nodes, max(1, round(share * n_nodes)), replace=False))
    rows = np.full(n_nodes, -1, np.int32)
    rows[asked] = np.arange(len(asked))
    counts, ends = sparse.csr_array((len(asked), len(labels))), (network.sources, network.targets)
    for senders, receivers in [ends] if network.directed else [ends, ends[::-1]]:
        for first, last in chunks(network.n_edges, network.n_edges / 2, progress):
            cells = rows[senders[first:last]], codes[receivers[first:last]]
            kept = (cells[0] >= 0) & (cells[1] >= 0)
            counts += sparse.csr_array((np.ones(kept.sum()), (cells[0][kept], cells[1][kept])), counts.shape)
    sizes, missing = np.bincount(codes + 1)[1:].astype(float), sparse.csr_array(counts.shape)
    ids, names = network.ids.gather(asked), pl.Series("group", labels)
    return Survey(ids, names, sizes, counts, missing, codes[asked], population_size=n_nodes)
