"""A mixed-membership fit as tables, and back. Communities are numbered from 1, from the largest down."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.chunks import chunks
from blockfit.mixed.rows import means_of
from blockfit.progress import Progress
from blockfit.schema import Schema

LEAST_WEIGHT = 0.01
_MOST_SHOWN = 100


class Communities(Schema):
    n_communities: int
    community_sizes: list[float]
    """The sums of the nodes' weights."""
    block_matrix: list[list[float]] | None
    """B, from each community (a row) to each. Past 100 communities it is only in the table `community_pairs`."""
    lower_bound: list[float]
    """After each sweep."""
    converged: bool


class StoredFit:
    """Holds the `tables` memberships, blocks and community_pairs. Community k + 1 is the fit's `order[k]`."""

    def __init__(self, ids: pl.Series, posteriors: Floats, matrix: Floats, progress: Progress) -> None:
        progress.report("tables", 0)
        evidence, width = np.einsum("ik->i", posteriors), len(matrix)
        sizes = np.einsum("i,ik->k", 1 / evidence, posteriors)
        self.order = np.argsort(-sizes, kind="stable")
        self._sizes, self._matrix = sizes[self.order], matrix[np.ix_(self.order, self.order)]
        parts = []
        for first, last in chunks(len(ids), posteriors.size, progress):
            means = means_of(posteriors[first:last])[:, self.order]
            largest, listed, rows = means.argmax(axis=1), means >= LEAST_WEIGHT, np.arange(last - first)
            listed[rows, largest] = True
            nodes, communities = np.nonzero(listed)
            parts.append((nodes + first, communities + 1, means[listed], largest + 1, means[rows, largest]))
        nodes, communities, weights, blocks, greatest = map(np.concatenate, zip(*parts, strict=True))
        senders, receivers = np.indices((width, width)).reshape(2, -1) + 1
        self.tables = {
            "memberships": pl.DataFrame({"node": ids.gather(nodes), "community": communities, "weight": weights}),
            "blocks": pl.DataFrame({"node": ids, "block": blocks, "weight": greatest, "evidence": evidence}),
            "community_pairs": pl.DataFrame({"from": senders, "to": receivers, "rate": self._matrix.ravel()}),
        }

    def summary(self, lower_bound: list[float], converged: bool) -> Communities:
        return Communities(
            n_communities=len(self.order),
            community_sizes=self._sizes.tolist(),
            block_matrix=self._matrix.tolist() if len(self.order) <= _MOST_SHOWN else None,
            lower_bound=lower_bound,
            converged=converged,
        )

    def warnings(self, converged: bool, n_silent: int) -> list[str]:
        warnings = [] if converged else ["The fit stopped at max_iterations while it was still improving. Raise it."]
        if unused := len(self.order) - self.tables["blocks"]["block"].n_unique():
            warnings.append(f"Of the communities, {unused:,} are no node's largest. The data may support fewer.")
        if n_silent:
            warnings.append(f"Nodes without ties ({n_silent:,}) say next to nothing, so their weights are the prior's.")
        return warnings


def stored_matrix(tables: Mapping[str, pl.DataFrame]) -> Floats:
    rates = tables["community_pairs"]["rate"].to_numpy()
    return rates.reshape(round(len(rates) ** 0.5), -1)


def stored_blocks(tables: Mapping[str, pl.DataFrame]) -> Ints:
    return (tables["blocks"]["block"].to_numpy() - 1).astype(np.int32)


def stored_means(tables: Mapping[str, pl.DataFrame], width: int, step: int = 1) -> Floats:
    """The weights of every `step`-th node. What the table leaves out is spread evenly over the unlisted communities."""
    rows = tables["memberships"].with_columns(pl.col("node").rle_id()).filter(pl.col("node") % step == 0)
    nodes, communities, weights = (rows[name].to_numpy() for name in ("node", "community", "weight"))
    nodes = nodes // step
    left_over = np.maximum(1 - np.bincount(nodes, weights), 0) / np.maximum(width - np.bincount(nodes), 1)
    means = np.repeat(left_over[:, None], width, axis=1)
    means[nodes, communities - 1] = weights
    return means
