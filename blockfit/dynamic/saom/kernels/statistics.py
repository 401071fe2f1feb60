"""The statistics of a period, from its start and from the state that it ends in.

Each dependent variable's are of its own end, and of all else at the start. What was not observed at both is left out.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.dynamic.saom.kernels.ministeps import evaluate
from blockfit.dynamic.saom.kernels.neighbourhood import Neighbourhood, empty, first_alter, gather, own_slot
from blockfit.dynamic.saom.kernels.programs import (
    LOSSES,
    STATISTICS,
    UNCHANGED,
    WEIGHTS,
    Programs,
    behavior_program,
    clear_inputs,
    execute,
    n_outputs,
    output,
    rate_program,
)
from blockfit.dynamic.saom.kernels.state import N_DEGREES, State, copy_into, toggle
from blockfit.lanes import LANES, counting, row_product, store
from blockfit.network.graph import Graph, degree, holds, neighbour


class Gaps(NamedTuple):
    """The ties that no statistic counts, in the form of a `PairSet`; and those that are `forced` in all the same."""

    any: bool
    kinds: Ints
    table: Flags
    exceptions: Graph
    forced: Ints


@lean_kernel
def measure(
    end: State,
    start: State,
    gaps: Gaps,
    programs: Programs,
    dependents: np.ndarray,
    near: Neighbourhood,
    totals: Floats,
) -> None:
    """`start` has the gaps already, and `end` is left with them and with the start's values."""
    if gaps.any:
        _leave_out(end, gaps)
    for variable in range(1, len(dependents)):
        _measure_behavior(end, start, programs, variable, dependents[variable], near, totals)
    for actor in range(start.graph.n_nodes):
        changes = degree(start.graph, actor)
        for tie in range(degree(end.graph, actor)):
            changes += 1 - 2 * holds(start.graph, actor, neighbour(end.graph, actor, tie))
        _add_changes(start, programs, 0, near, actor, changes, totals)
    copy_into(end.values[N_DEGREES:], start.values[N_DEGREES:])
    for program in (STATISTICS, LOSSES):
        state, other_wave = (end, start.graph) if program == STATISTICS else (start, end.graph)
        for actor in range(start.graph.n_nodes if n_outputs(programs, program) else 0):
            _add_ties(state, other_wave, programs, program, near, actor, totals)


@inlined
def _leave_out(state: State, gaps: Gaps) -> None:
    graph = state.graph
    for actor in range(graph.n_nodes):
        for tie in range(degree(graph, actor) - 1, -1, -1):
            alter = neighbour(graph, actor, tie)
            if gaps.table[gaps.kinds[actor], gaps.kinds[alter]] != holds(gaps.exceptions, actor, alter):
                toggle(state, actor, alter, True)
    for pair in range(len(gaps.forced)):
        toggle(state, gaps.forced[pair, 0] + 0, gaps.forced[pair, 1] + 0, False)


@inlined
def _add_ties(
    state: State, other_wave: Graph, programs: Programs, program: int, near: Neighbourhood, actor: int, totals: Floats
) -> None:
    size = gather(state, other_wave, near, programs, program, actor)
    execute(programs, program, near.rows, state.values, actor, near.alters, first_alter(state), size)
    for at in range(0, size, LANES):
        store(near.rows, WEIGHTS, at, (counting(at) < size) - (counting(at) == own_slot(state, actor)))
    for k in range(n_outputs(programs, program)):
        row, column = output(programs, program, k)
        totals[column] += row_product(near.rows, WEIGHTS, near.rows, row, size)
    empty(state, near, programs, program, size)


@inlined
def _measure_behavior(
    end: State, start: State, programs: Programs, variable: int, behavior: np.void, near: Neighbourhood, totals: Floats
) -> None:
    before, after, followed = (
        start.values[behavior["row"]],
        end.values[behavior["row"]],
        start.values[behavior["followed"]],
    )
    n_actors, program = start.graph.n_nodes, behavior_program(variable)
    for actor in range(n_actors):
        changes = int(abs(after[actor] - before[actor]) * followed[actor] + 0.5)
        _add_changes(start, programs, variable, near, actor, changes, totals)
    for actor in range(n_actors):
        before[actor], after[actor] = after[actor] * followed[actor], before[actor]
    for actor in range(n_actors):
        is_start = counting(0) == UNCHANGED
        evaluate(start, programs, program, near, actor, is_start * after[actor] + (1 - is_start) * before[actor])
        for k in range(n_outputs(programs, program)):
            row, column = output(programs, program, k)
            totals[column] += followed[actor] * near.rows[row, 0]
    clear_inputs(programs, program, near.rows, 1)
    copy_into(before[:n_actors], after[:n_actors])


@inlined
def _add_changes(
    start: State, programs: Programs, variable: int, near: Neighbourhood, actor: int, changes: int, totals: Floats
) -> None:
    """The statistics of a rate weight each actor's changes by its values at the start."""
    execute(programs, rate_program(variable), near.rows, start.values, actor, near.alters, actor, 1)
    for k in range(n_outputs(programs, rate_program(variable))):
        row, column = output(programs, rate_program(variable), k)
        totals[column] += changes * near.rows[row, 0]
