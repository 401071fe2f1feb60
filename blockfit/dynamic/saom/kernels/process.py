"""Runs of the process through one period: who gets a chance to change what, and when."""

import math

import numpy as np

from blockfit.arrays import Floats
from blockfit.compiled import inlined, lean_kernel
from blockfit.dynamic.saom.kernels.ministeps import choose_level, choose_tie, confirms
from blockfit.dynamic.saom.kernels.programs import n_outputs, output, rate_program
from blockfit.dynamic.saom.kernels.run import Run, level_of, weigh_alone
from blockfit.dynamic.saom.kernels.state import State, copy_into, restore, toggle
from blockfit.dynamic.saom.kernels.statistics import Gaps, measure
from blockfit.dynamic.saom.kernels.strangers import enter, survey
from blockfit.dynamic.saom.kernels.trees import draw_leaf, set_leaf
from blockfit.network.graph import free_space
from blockfit.rng import below, uniform

_ALTERS_A_CALL = 1 << 23


@lean_kernel
def plant_trees(run: Run) -> None:
    for actor in range(run.state.graph.n_nodes):
        _update_rates(run, actor)
        if run.strangers.n_profiles:
            enter(run, actor, True)


@lean_kernel
def survey_profiles(run: Run, first: int, last: int) -> None:
    for profile in range(first, last):
        survey(run, run.state.graph.n_nodes + profile, profile)


@lean_kernel
def advance(
    run: Run, fresh: Run, start: State, gaps: Gaps, number: int, time: float, statistics: Floats, scores: Floats
) -> tuple[int, float, bool]:
    """Go on for a while from this time in the run of this number, and return where to go on from, and whether the
    graph needs more room for that. Each run has a row of `scores`, and of `statistics` unless there are none."""
    n_actors, work = run.state.graph.n_nodes, 0
    while number < len(scores) and work < _ALTERS_A_CALL:
        if time == 0:
            _start_afresh(run, fresh)
        if free_space(run.state.graph) < _room_needed(run.state.graph.neighbours[0], n_actors, len(gaps.forced)):
            return number, time, True
        score, rate = scores[number], 0.0
        for variable in range(len(run.dependents)):
            rate += run.rates[2 * n_actors * variable + 1, 0]
        wait = -math.log(1 - uniform(run.random)) / rate
        for variable in range(len(run.dependents)):
            _add_rate_effects(run, variable, 1, -min(wait, 1 - time), score)
        if (time := time + wait) < 1:
            work += 16 + _ministep(run, rate, score)
            continue
        if len(statistics):
            measure(run.state, start, gaps, run.programs, run.dependents, run.near, statistics[number])
        number, time, work = number + 1, 0.0, work + 16 * n_actors
    return number, time, False


@inlined
def _room_needed(n_used: int, n_actors: int, n_forced: int) -> int:
    """For two lists to move, or for all if ties are forced."""
    return 4 * n_actors + 8 + (n_forced > 0) * (4 * n_used + 8 * n_forced + 32 * n_actors)


@inlined
def _start_afresh(run: Run, fresh: Run) -> None:
    restore(run.state, fresh.state)
    if run.strangers.changes:
        copy_into(run.strangers.trees, fresh.strangers.trees)
        copy_into(run.strangers.masses, fresh.strangers.masses)
    if run.rates_change:
        copy_into(run.rates, fresh.rates)


@inlined
def _ministep(run: Run, rate: float, score: Floats) -> int:
    """Returns the number of options weighed."""
    variable, actor = _next_chance(run, rate, score)
    if variable:
        level, behavior = choose_level(run, variable, actor, score), run.dependents[np.uint64(variable)]
        if level != level_of(run, variable, actor):
            if run.strangers.changes:
                enter(run, actor, False)
            run.state.values[behavior.row, np.uint64(actor)] = level - behavior.centre
            _follow(run, actor, run.strangers.changes)
        return 3
    alter, is_tied, weighed = choose_tie(run, actor, score)
    if alter != actor and (is_tied or not run.needs_confirmation or confirms(run, alter, actor, score)):
        toggle(run.state, actor, alter, is_tied)
        for changed in (actor, alter):
            _follow(run, changed, run.strangers.follows_degrees)
    return weighed


@inlined
def _next_chance(run: Run, rate: float, score: Floats) -> tuple[int, int]:
    """Of which variable, and whose."""
    n_actors, variable, left = run.state.graph.n_nodes, 0, uniform(run.random) * rate
    for earlier in range(len(run.dependents) - 1):
        left -= run.rates[2 * n_actors * earlier + 1, 0]
        variable += left >= 0
    base, is_even = 2 * n_actors * variable, n_outputs(run.programs, rate_program(variable)) == 1
    actor = below(run.random, n_actors) if is_even else draw_leaf(run.rates, base, n_actors, run.random)
    _add_rate_effects(run, variable, n_actors + actor, 1 / run.rates[np.uint64(base + n_actors + actor), 0], score)
    return variable, actor


@inlined
def _add_rate_effects(run: Run, variable: int, node: int, factor: float, score: Floats) -> None:
    """As a node of the variable's tree has them."""
    sums, program = run.rates[np.uint64(2 * run.state.graph.n_nodes * variable + node)], rate_program(variable)
    for k in range(n_outputs(run.programs, program)):
        score[output(run.programs, program, k)[1]] += factor * sums[k + 1]


@inlined
def _follow(run: Run, actor: int, in_popularity: bool) -> None:
    """Bring the trees up to date with an actor that has changed."""
    if in_popularity:
        enter(run, actor, True)
    if run.rates_change:
        _update_rates(run, actor)


@inlined
def _update_rates(run: Run, actor: int) -> None:
    n_actors = run.state.graph.n_nodes
    for variable in range(len(run.dependents)):
        program = rate_program(variable)
        rate = weigh_alone(run, program, actor)
        set_leaf(run.rates, 2 * n_actors * variable, n_actors, actor, rate, run.programs, program, run.scratch)
