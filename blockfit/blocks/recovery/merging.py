"""Merge groups, those first whose merging costs a Poisson block model the least likelihood."""

from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np
from scipy.special import gammaln, xlogy

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.graph import renumber
from blockfit.compiled import lean_kernel


class Groups(Protocol):
    """A partition's counts, under one of the structures."""

    @property
    def sizes(self) -> Floats: ...

    def log_likelihood(self) -> float:
        """Of the ties given the groups, less a constant."""

    def description_cost(self) -> float:
        """What it takes to state the model's parameters."""

    def best_partners(self) -> tuple[Ints, Floats]:
        """For each group, whom to join and how that would change `score`."""

    def merged(self, labels: Ints, n_groups: int) -> Self: ...


def description_cost(n_blocks: int, n_cells: int, n_nodes: float, n_ties: float) -> float:
    """In nats: the log of the number of ways to share the ties among the cells, and BIC's cost of the block shares."""
    ways = gammaln(n_cells + n_ties) - gammaln(n_cells) - gammaln(n_ties + 1)
    return float(ways + (n_blocks - 1) * np.log(n_nodes) / 2)


def score(groups: Groups) -> float:
    """The log-likelihood of the ties and of the groups themselves, less the description cost."""
    return groups.log_likelihood() + float(xlogy(groups.sizes, groups.sizes).sum()) - groups.description_cost()


def merge_to(groups: Groups, n_blocks: int) -> Ints:
    """Each group's block, once no more than `n_blocks` are left."""
    *_, (labels, _) = _merge_path(groups, n_blocks, pace=0.5)
    return labels


def merge_to_best(groups: Groups) -> Ints:
    """Each group's block, at the best score on the way down to one block."""
    return max(_merge_path(groups, 1, pace=0.1), key=lambda step: step[1])[0]


def _merge_path(groups: Groups, n_blocks: int, pace: float) -> Iterator[tuple[Ints, float]]:
    """Labels and scores after each round. A round merges up to a share `pace` of the groups that are too many."""
    labels = np.arange(len(groups.sizes), dtype=np.int32)
    yield labels, score(groups)
    while (n_groups := len(groups.sizes)) > n_blocks:
        partners, gains = groups.best_partners()
        quota = max(1, int(pace * (n_groups - n_blocks)))
        joined = np.arange(n_groups, dtype=np.int32)
        _join(np.argsort(-gains, kind="stable")[:quota], partners, groups.sizes, joined, np.zeros(n_groups))
        joined, n_left = renumber(joined)
        groups, labels = groups.merged(joined, n_left), joined[labels]
        yield labels, score(groups)


@lean_kernel
def _join(movers: Ints, partners: Ints, sizes: Floats, joined: Ints, taken_in: Floats) -> None:
    """Carry out the merges that the earlier ones leave much as they were: a group takes in one, or a few small ones."""
    for mover in movers:
        host = partners[mover]
        crowded = taken_in[host] > 0 and taken_in[host] + sizes[mover] > sizes[host] / 4
        if taken_in[mover] == 0 and joined[host] == host and not crowded:
            joined[mover] = host
            taken_in[host] += sizes[mover]
