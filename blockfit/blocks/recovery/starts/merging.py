"""Merge groups, those first whose merging costs a Poisson block model the least likelihood."""

import math
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.labels import renumber
from blockfit.compiled import lean_kernel

MOST_SETBACKS = 2  # rounds that may lower the score before the search for a better one ends


class Groups(Protocol):
    """A partition's counts, under one of the structures."""

    @property
    def sizes(self) -> Floats: ...

    def log_likelihood(self) -> float:
        """Of the ties given the groups, less a constant."""

    def best_partners(self) -> tuple[Ints, Floats]:
        """For each group, whom to join and how that would change the log-likelihood of the ties and the groups."""

    def merged(self, labels: Ints, n_groups: int) -> Self: ...


GroupsT = TypeVar("GroupsT", bound=Groups)


class Description(NamedTuple):
    """What it takes, in nats, to state a block model's parameters."""

    n_nodes: int
    n_ties: int
    general: bool
    directed: bool

    def cost(self, n_blocks: int) -> float:
        """The ways to share the ties among the rates, and BIC's cost of the shares, less that of ordering blocks."""
        n_rates = n_blocks + (n_blocks > 1)
        if self.general:
            n_rates = n_blocks**2 if self.directed else n_blocks * (n_blocks + 1) // 2
        ways = math.lgamma(n_rates + self.n_ties) - math.lgamma(n_rates) - math.lgamma(self.n_ties + 1)
        return ways + (n_blocks - 1) * math.log(self.n_nodes) / 2 - math.lgamma(n_blocks + 1)


class Merged(NamedTuple, Generic[GroupsT]):
    """Each group's block, the blocks as groups, and their log-likelihood less their description cost."""

    labels: Ints
    blocks: GroupsT
    score: float


def merge(groups: GroupsT, n_blocks: int | None, description: Description) -> Merged[GroupsT]:
    """Merge in rounds down to `n_blocks`, or if that is None to the best score."""

    def scored(labels: Ints, blocks: GroupsT) -> Merged[GroupsT]:
        fit = blocks.log_likelihood() + float(xlogy(blocks.sizes, blocks.sizes).sum())
        return Merged(labels, blocks, fit - description.cost(len(blocks.sizes)))

    best = now = scored(np.arange(len(groups.sizes), dtype=np.int32), groups)
    setbacks = 0
    while (n_groups := len(now.blocks.sizes)) > (n_blocks or 1) and setbacks <= MOST_SETBACKS:
        partners, gains = now.blocks.best_partners()
        if n_blocks is None:
            n_worthwhile = int((gains > description.cost(n_groups - 1) - description.cost(n_groups)).sum())
            quota = (n_worthwhile + 1) // 2 or 1 + n_groups // 20
        else:
            quota = (n_groups - n_blocks + 1) // 2
        joined, movers = np.arange(n_groups, dtype=np.int32), np.argsort(-gains, kind="stable")[:quota]
        _join(movers, partners, now.blocks.sizes, joined, np.zeros(n_groups))
        joined, n_left = renumber(joined)
        now = scored(joined[now.labels], now.blocks.merged(joined, n_left))
        best, setbacks = (now, 0) if n_blocks is not None or now.score > best.score else (best, setbacks + 1)
    return best


@lean_kernel
def _join(movers: Ints, partners: Ints, sizes: Floats, joined: Ints, taken_in: Floats) -> None:
    """Carry out the merges that the earlier ones leave much as they were: a group takes in one, or a few small ones."""
    for mover in movers:
        host = partners[mover]
        crowded = taken_in[host] > 0 and taken_in[host] + sizes[mover] > sizes[host] / 4
        if taken_in[mover] == 0 and joined[host] == host and not crowded:
            joined[mover] = host
            taken_in[host] += sizes[mover]
