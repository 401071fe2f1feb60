"""The sample space: which pairs a model leaves free to be tied or not."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from blockfit.arrays import Flags, Ints
from blockfit.network.levels import Levels
from blockfit.network.pairs import among, pair_count


@dataclass(frozen=True, eq=False)
class SampleSpace:
    """All simple graphs, but for three things.

    - The `pairs` (int32, a row each) are held tied; or, if `only`, they are the only ones that may be tied.
    - Two nodes of one of the `groups`, if there are any, cannot be tied.
    - Nor can nodes of different `layers`, which are networks side by side. `localize` keeps those apart as blocks.
    """

    pairs: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    only: bool = False
    groups: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    layers: Levels | None = None

    @property
    def held(self) -> Ints:
        return self.pairs[:0] if self.only else self.pairs

    @property
    def lists_pairs(self) -> bool:
        return self.only or len(self.pairs) > 0

    def between(self, groups: Ints) -> Self:
        """The part of this space that lies between the groups."""
        apart = replace(self, groups=groups.astype(np.int32, copy=False))
        return apart.listing(self.pairs[apart.crosses_groups(self.pairs)], self.only)

    def listing(self, pairs: Ints, only: bool) -> Self:
        return replace(self, pairs=pairs, only=only)

    def inside(self, nodes: Ints, pairs: Ints) -> "SampleSpace":
        """The space on some nodes of one layer, given its `pairs` among them as they are numbered there."""
        return SampleSpace(pairs, self.only, self.groups[nodes] if len(self.groups) else self.groups)

    def crosses_groups(self, pairs: Ints) -> Flags:
        return self.groups[pairs[:, 0]] != self.groups[pairs[:, 1]] if len(self.groups) else np.ones(len(pairs), bool)

    def is_free(self, pairs: Ints) -> Flags:
        """Undirected pairs have their lower node first."""
        return self.crosses_groups(pairs) & (among(pairs, self.pairs) == self.only)

    def n_free(self, n_nodes: int, directed: bool) -> int:
        if self.only:
            return len(self.pairs)
        return (
            pair_count(n_nodes, directed) - int(pair_count(np.bincount(self.groups), directed).sum()) - len(self.pairs)
        )

    def free_ties(self, ties: Ints) -> Ints:
        return ties[~among(ties, self.held)] if len(self.held) else ties

    def held_first(self, ties: Ints) -> Ints:
        return np.concatenate([self.held, self.free_ties(ties)]) if len(self.held) else ties


EVERY_GRAPH = SampleSpace()
