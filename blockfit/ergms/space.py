"""The sample space: which graphs a model ranges over, and which of its pairs were not observed."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from blockfit.arrays import Flags, Ints
from blockfit.ergms.valued.reference import Reference
from blockfit.network.gaps import across_modes, structural_pairs, unobserved_pairs
from blockfit.network.levels import Levels
from blockfit.network.network import Network
from blockfit.network.pair_sets import NO_PAIRS, PairSet
from blockfit.network.pairs import among, pair_count

UNBOUNDED = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class Bounds:
    """The `least` and `most` ties of each node (int32), in a row for those sent and one for those received; if
    undirected, both rows bound the degree. With `keeps_ties`, their number in all is fixed too."""

    least: Ints
    most: Ints
    keeps_ties: bool = False

    @classmethod
    def none(cls, n_nodes: int) -> Self:
        return cls(np.zeros((2, n_nodes), np.int32), np.full((2, n_nodes), UNBOUNDED, np.int32))

    def __and__(self, other: "Bounds") -> "Bounds":
        least, most = np.maximum(self.least, other.least), np.minimum(self.most, other.most)
        return Bounds(least, most, self.keeps_ties or other.keeps_ties)

    @property
    def fixed(self) -> Flags:
        return self.least == self.most

    def inside(self, nodes: Ints) -> Self:
        return replace(self, least=self.least.take(nodes, axis=1), most=self.most.take(nodes, axis=1))

    def broken_by(self, ties: Ints, directed: bool) -> Flags:
        degrees = degrees_of(ties, self.least.shape[1], directed)
        return np.logical_or(*((degrees < self.least) | (degrees > self.most)))


def degrees_of(ties: Ints, n_nodes: int, directed: bool) -> Ints:
    """In the form of `Bounds`."""
    ends = ties.T if directed else [ties.ravel()] * 2
    return np.array([np.bincount(end, minlength=n_nodes) for end in ends], np.int32)


@dataclass(frozen=True, eq=False)
class SampleSpace:
    """All simple graphs, but for four things.

    - Only the `free` pairs, if they are given, may change. Of the others, the `held` ones (int32, a row each) are tied.
    - Two nodes of one of the `groups`, if there are any, cannot be tied.
    - Nor can nodes of different `layers`, which are networks side by side. `localize` keeps those apart as blocks.
    - The degrees keep within any `bounds`.

    The data do not show the `unobserved` pairs, so they stand for all the graphs of the space `given` the others.
    """

    free: PairSet | None = None
    held: Ints = field(default_factory=lambda: NO_PAIRS)
    groups: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    layers: Levels | None = None
    bounds: Bounds | None = None
    unobserved: PairSet | None = None
    reference: Reference | None = None  # if each pair has a count

    @classmethod
    def of(cls, network: Network) -> Self:
        """What a network says of itself."""
        space = cls(unobserved=unobserved_pairs(network))
        if network.n_first:
            space = replace(space, free=across_modes(network))
        if structural := structural_pairs(network):
            space = space.restricted(~structural, network.ties)
        return space

    @property
    def is_listed(self) -> bool:
        """Whether the free pairs are just the exceptions of their set."""
        return self.free is not None and not self.free.table.any()

    @property
    def keeps_ties(self) -> bool:
        return self.bounds is not None and (self.bounds.keeps_ties or bool(self.bounds.fixed.all(axis=1).any()))

    @property
    def has_full_graph(self) -> bool:
        """Roughly: but for single pairs."""
        return self.bounds is None and (self.free is None or bool(self.free.table.all()))

    def restricted(self, allowed: PairSet, ties: Ints) -> Self:
        """Only the allowed pairs stay free. The others are as in the graph of these ties."""
        free = allowed if self.free is None else self.free & allowed
        return replace(self, free=free, held=ties[~free.has(ties) & self.crosses_groups(ties)])

    def given(self, ties: Ints) -> Self:
        """The graphs that agree with these ties wherever they were observed."""
        assert self.unobserved
        return replace(self.restricted(self.unobserved, ties), unobserved=None)

    def seen(self, ties: Ints) -> Self:
        """The graphs that agree with these ties wherever they were not observed."""
        return replace(self.restricted(~self.unobserved, ties), unobserved=None) if self.unobserved else self

    def between(self, groups: Ints) -> Self:
        """The part of this space that lies between the groups."""
        apart = replace(self, groups=groups.astype(np.int32, copy=False))
        return replace(apart, held=self.held[apart.crosses_groups(self.held)])

    def inside(self, nodes: Ints, held: Ints, free: Ints, unobserved: Ints) -> "SampleSpace":
        """The space on some nodes of one layer, given its held ties and its sets' exceptions as numbered there."""
        return SampleSpace(
            free=self.free and self.free.inside(nodes, free),
            held=held,
            groups=self.groups[nodes] if len(self.groups) else self.groups,
            bounds=self.bounds and self.bounds.inside(nodes),
            unobserved=self.unobserved and self.unobserved.inside(nodes, unobserved),
        )

    def crosses_groups(self, pairs: Ints) -> Flags:
        return self.groups[pairs[:, 0]] != self.groups[pairs[:, 1]] if len(self.groups) else np.ones(len(pairs), bool)

    def is_free(self, pairs: Ints) -> Flags:
        return self.crosses_groups(pairs) & (self.free.has(pairs) if self.free else True)

    def may_flip(self, pairs: Ints, network: Network) -> Flags:
        """Whether the network would stay in the space if each pair alone changed."""
        free = self.free.has(pairs) if self.free else np.ones(len(pairs), bool)
        if not self.bounds:
            return free
        ends, signs = (np.arange(2), pairs), 1 - 2 * network.holds(*pairs.T)[:, None]
        after = degrees_of(network.ties, network.n_nodes, network.directed)[ends] + signs
        return free & ((self.bounds.least[ends] <= after) & (after <= self.bounds.most[ends])).all(axis=1)

    def n_free(self, n_nodes: int, directed: bool) -> int:
        if self.free:
            return self.free.count() - (self.free.count(self.groups) if len(self.groups) else 0)
        return pair_count(n_nodes, directed) - int(pair_count(np.bincount(self.groups), directed).sum())

    def free_ties(self, ties: Ints) -> Ints:
        return ties[~among(ties, self.held)] if len(self.held) else ties

    def held_first(self, ties: Ints) -> Ints:
        return np.concatenate([self.held, self.free_ties(ties)]) if len(self.held) else ties


EVERY_GRAPH = SampleSpace()
