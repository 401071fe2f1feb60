"""One step of the process: a random actor toggles one of its ties or none, chosen by a multinomial logit.

Only the actor's neighbourhood is weighed alter by alter. The strangers weigh what all would as strangers, less what
the neighbourhood would, so the choice and its score are exact and yet cost nothing for each stranger.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats
from blockfit.compiled import inlined
from blockfit.dynamic.saom.effects import (
    N_STRUCTURAL,
    Effect,
    Effects,
    attribute_gain,
    attribute_utility,
    structural_gains,
)
from blockfit.dynamic.saom.neighbourhood import (
    ITSELF,
    TIED,
    Neighbourhood,
    empty,
    gather,
    gather_strangers,
    link_count,
    links_to,
)
from blockfit.dynamic.saom.strangers import Strangers, draw_stranger, surveyed_row, update_popularity
from blockfit.network.graph import Graph, add_tie, remove_tie
from blockfit.rng import below, uniform

_DENSITY, _IN_POP, _OUT_ACT, _OUT_POP = map(int, (Effect.density, Effect.inPop, Effect.outAct, Effect.outPop))
_MOST_SUBTRACTED = 16  # times the total weight; beyond it digits would be lost, and draws would often be repeated
MEMO_BITS = 10


class Run(NamedTuple):
    """A run of the process. `cumulative` is room for the neighbourhood's weights, and `sums` for its weighted gains.

    `memo` has rows of a utility and its exponential, since the same few come up again and again.
    """

    graph: Graph
    effects: Effects
    coefficients: Floats
    near: Neighbourhood
    strangers: Strangers
    cumulative: Floats
    sums: Floats
    memo: Floats
    random: Bits


@inlined
def ministep(run: Run, score: Floats) -> int:
    """Add the choice's derivatives to `score`, and return the number of alters weighed.

    Choosing oneself stands for changing nothing.
    """
    graph, effects, near, strangers, sums = run.graph, run.effects, run.near, run.strangers, run.sums
    actor = below(run.random, graph.n_nodes)
    size, row = gather(graph, near, actor, True), surveyed_row(strangers, effects, run.coefficients, actor)
    activity = structural_gains(graph, actor, actor, 0)[_OUT_ACT]
    keenness = _exp(run, run.coefficients[_DENSITY] + run.coefficients[_OUT_ACT] * activity)
    for k in range(len(score)):
        sums[k] = keenness * strangers.sums[row, k]
    as_strangers, sums[_OUT_ACT] = sums[_DENSITY], activity * sums[_DENSITY]
    total = as_strangers + _weigh(run, actor, size, True)
    if not as_strangers < _MOST_SUBTRACTED * total < 1e200:
        for k in range(len(score)):
            sums[k] = 0
        as_strangers, size = 0.0, gather_strangers(graph, near, size)
        total = _weigh(run, actor, size, False)

    alter = _choose(run, actor, size, row, as_strangers)
    links = links_to(near, alter)
    sign, gains, share = _sign(links), structural_gains(graph, actor, alter, links), 1 / total
    for k in range(N_STRUCTURAL):
        score[k] += sign * gains[k] - share * sums[k]
    for k in range(len(effects.kinds)):
        score[N_STRUCTURAL + k] += sign * attribute_gain(effects, k, actor, alter) - share * sums[N_STRUCTURAL + k]
    empty(near, size)
    if sign > 0:
        add_tie(graph, actor, alter)
    elif sign < 0:
        remove_tie(graph, actor, alter)
    if not strangers.changes:
        return size
    update_popularity(graph, strangers, run.coefficients, actor)
    update_popularity(graph, strangers, run.coefficients, alter)
    return size + strangers.cumulative.shape[1]


@inlined
def _weigh(run: Run, actor: int, size: int, counted: bool) -> float:
    """Add the listed alters to the sums, and return their weight; each less what they were `counted` as strangers."""
    graph, effects, coefficients, sums = run.graph, run.effects, run.coefficients, run.sums
    listed = subtracted = 0.0
    for place in range(size):
        alter = run.near.alters[place] + 0
        links = links_to(run.near, alter)
        gains, plain = structural_gains(graph, actor, alter, links), structural_gains(graph, actor, alter, 0)
        utility = plain_utility = attribute_utility(effects, coefficients, actor, alter)
        for k in range(N_STRUCTURAL):
            utility += coefficients[k] * gains[k]
        for k in (_DENSITY, _IN_POP, _OUT_ACT, _OUT_POP):
            plain_utility += coefficients[k] * plain[k]
        weight, plain_weight = _exp(run, _sign(links) * utility), _exp(run, plain_utility) if counted else 0.0
        listed, subtracted, signed = listed + weight, subtracted + plain_weight, _sign(links) * weight
        run.cumulative[place] = listed
        for k in range(N_STRUCTURAL):
            sums[k] += signed * gains[k] - (plain_weight * plain[k] if k == _DENSITY or k >= _IN_POP else 0.0)
        for k in range(len(effects.kinds)):
            sums[N_STRUCTURAL + k] += (signed - plain_weight) * attribute_gain(effects, k, actor, alter)
    return listed - subtracted


@inlined
def _choose(run: Run, actor: int, size: int, row: int, as_strangers: float) -> int:
    """A draw among all as strangers that lands on one who is none starts the choice again."""
    listed = run.cumulative[size - 1]
    while True:
        drawn = uniform(run.random) * (listed + as_strangers)
        if drawn <= listed:
            break
        alter = draw_stranger(run.strangers, run.effects, run.coefficients, actor, row, run.random)
        if not links_to(run.near, alter):
            return alter
    place = 0
    while run.cumulative[place] < drawn:
        place += 1
    return run.near.alters[place] + 0


@inlined
def _sign(links: int) -> float:
    """1 if choosing this alter adds a tie, and -1 if it removes one."""
    return 1.0 - 2 * link_count(links, TIED) - link_count(links, ITSELF)


@inlined
def _exp(run: Run, utility: float) -> float:
    slot = np.float64(utility).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - MEMO_BITS)
    if run.memo[slot, 0] != utility:
        run.memo[slot, 0], run.memo[slot, 1] = utility, math.exp(min(utility, 600.0))
    return run.memo[slot, 1]
