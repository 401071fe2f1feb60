"""The weights that an actor would give to all alters if they were strangers, summed and drawn from by groups.

A stranger's weight is the product of three factors: one of the actor's degree, which is left to the caller; one of
the two's attributes, which is the same for all alters of one profile of attributes; and the alter's popularity.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.dynamic.saom.effects import (
    N_STRUCTURAL,
    Effect,
    Effects,
    attribute_gain,
    attribute_utility,
    structural_gains,
)
from blockfit.network.graph import Graph
from blockfit.progress import Progress
from blockfit.rng import below, uniform

_DENSITY, _IN_POP, _OUT_POP = map(int, (Effect.density, Effect.inPop, Effect.outPop))
_MOST_CELLS = 1 << 22


class Profiles(NamedTuple):
    """Profile p has the actors `members[starts[p]:starts[p + 1]]`, and an actor is at `places[actor]` in `members`."""

    of_actor: Ints
    members: Ints
    starts: Ints
    places: Ints


class Strangers(NamedTuple):
    """From row `2 * starts[p]` on, `trees` has a binary tree of sums over profile p's members: of their popularity,
    and of that times their gains in inPop and in outPop.

    Row p of `sums` has the weighted sums of the gains for an actor of profile p, and that of `cumulative` the weight
    up to the end of each run of `stride` profiles. If popularity `changes`, one row is filled anew for each actor.
    """

    profiles: Profiles
    changes: bool
    stride: int
    trees: Floats
    sums: Floats
    cumulative: Floats

    def private(self) -> "Strangers":
        """With a copy of all that a run writes to."""
        if not self.changes:
            return self
        return self._replace(trees=self.trees.copy(), sums=self.sums.copy(), cumulative=self.cumulative.copy())


def find_profiles(effects: Effects) -> Profiles:
    _, of_actor, sizes = np.unique(effects.values, axis=0, return_inverse=True, return_counts=True)
    members = np.argsort(of_actor, kind="stable")
    return Profiles(of_actor, members, np.append(0, sizes.cumsum()), np.argsort(members))


def weigh_strangers(
    graph: Graph, effects: Effects, profiles: Profiles, coefficients: Floats, progress: Progress
) -> Strangers:
    n_profiles, changes = len(profiles.starts) - 1, effects.has(Effect.inPop, Effect.outPop)
    rows = 1 if changes else n_profiles
    stride = -(-rows * n_profiles // _MOST_CELLS)
    tables = (2 * graph.n_nodes, 3), (rows, len(coefficients)), (rows, -(-n_profiles // stride))
    strangers = Strangers(profiles, changes, stride, *map(np.zeros, tables))
    _plant_trees(graph, strangers, coefficients)
    for first in range(0, rows, at_once := -(-rows // stride)):
        progress.check()
        _survey_profiles(strangers, effects, coefficients, first, min(first + at_once, rows))
    return strangers


@lean_kernel
def _plant_trees(graph: Graph, strangers: Strangers, coefficients: Floats) -> None:
    for actor in range(graph.n_nodes):
        update_popularity(graph, strangers, coefficients, actor)


@lean_kernel
def _survey_profiles(strangers: Strangers, effects: Effects, coefficients: Floats, first: int, last: int) -> None:
    for profile in range(first, last):
        _survey(strangers, effects, coefficients, _first_member(strangers, profile), profile)


@inlined
def update_popularity(graph: Graph, strangers: Strangers, coefficients: Floats, alter: int) -> None:
    """Sums are taken anew up to the root, so that no rounding error builds up."""
    trees, profiles, gains = strangers.trees, strangers.profiles, structural_gains(graph, alter, alter, 0)
    start, end = profiles.starts[profiles.of_actor[alter]], profiles.starts[profiles.of_actor[alter] + 1]
    base, node = 2 * start, end - start + profiles.places[alter] - start
    trees[base + node, 0] = math.exp(coefficients[_IN_POP] * gains[_IN_POP] + coefficients[_OUT_POP] * gains[_OUT_POP])
    trees[base + node, 1] = trees[base + node, 0] * gains[_IN_POP]
    trees[base + node, 2] = trees[base + node, 0] * gains[_OUT_POP]
    while node > 1:
        node >>= 1
        for column in range(3):
            trees[base + node, column] = trees[base + 2 * node, column] + trees[base + 2 * node + 1, column]


@inlined
def surveyed_row(strangers: Strangers, effects: Effects, coefficients: Floats, actor: int) -> int:
    """The actor's row of `sums` and `cumulative`, brought up to date."""
    if not strangers.changes:
        return strangers.profiles.of_actor[actor]
    _survey(strangers, effects, coefficients, actor, 0)
    return 0


@inlined
def _survey(strangers: Strangers, effects: Effects, coefficients: Floats, actor: int, row: int) -> None:
    sums, n_profiles = strangers.sums[row], len(strangers.profiles.starts) - 1
    for k in range(len(sums)):
        sums[k] = 0
    for run in range(strangers.cumulative.shape[1]):
        for profile in range(run * strangers.stride, min((run + 1) * strangers.stride, n_profiles)):
            alter, root = _first_member(strangers, profile), _root(strangers, profile)
            liking = math.exp(attribute_utility(effects, coefficients, actor, alter))
            sums[_DENSITY] += liking * root[0]
            sums[_IN_POP] += liking * root[1]
            sums[_OUT_POP] += liking * root[2]
            for k in range(len(effects.kinds)):
                sums[N_STRUCTURAL + k] += liking * root[0] * attribute_gain(effects, k, actor, alter)
        strangers.cumulative[row, run] = sums[_DENSITY]


@inlined
def draw_stranger(
    strangers: Strangers, effects: Effects, coefficients: Floats, actor: int, row: int, random: Bits
) -> int:
    """Any alter, with a chance in proportion to its weight as a stranger."""
    cumulative, starts, trees = strangers.cumulative[row], strangers.profiles.starts, strangers.trees
    left, run, span = uniform(random) * cumulative[-1], 0, len(cumulative)
    while span > 1:
        run += (span >> 1) * (cumulative[run + (span >> 1) - 1] <= left)
        span -= span >> 1
    left, profile = cumulative[run] - left, min((run + 1) * strangers.stride, len(starts) - 1) - 1
    while profile > run * strangers.stride:
        liking = math.exp(attribute_utility(effects, coefficients, actor, _first_member(strangers, profile)))
        if (left := left - liking * _root(strangers, profile)[0]) <= 0:
            break
        profile -= 1
    start, size = starts[profile], starts[profile + 1] - starts[profile]
    if not strangers.changes:
        return strangers.profiles.members[start + below(random, size)]
    left, node = uniform(random) * _root(strangers, profile)[0], 1
    while node < size:
        first = trees[2 * (start + node), 0]
        left, node = left - first * (left >= first), 2 * node + (left >= first)
    return strangers.profiles.members[start + node - size]


@inlined
def _first_member(strangers: Strangers, profile: int) -> int:
    return strangers.profiles.members[strangers.profiles.starts[profile]]


@inlined
def _root(strangers: Strangers, profile: int) -> tuple[float, float, float]:
    root = strangers.trees[2 * strangers.profiles.starts[profile] + 1]
    return root[0], root[1], root[2]
