"""An actor's chance to change: it toggles one of its ties or none, or moves a behavior by one level or not at all.

It chooses by a multinomial logit, and only its neighbourhood is weighed alter by alter. The strangers weigh what all
would as strangers, less what the neighbourhood would, so the choice and its score are exact and yet cost nothing for
each stranger.
"""

import math

import numpy as np

from blockfit.arrays import Floats
from blockfit.compiled import inlined
from blockfit.dynamic.saom.kernels.neighbourhood import (
    STRANGER,
    Neighbourhood,
    empty,
    first_alter,
    gather,
    gather_strangers,
    own_slot,
    slot_for,
)
from blockfit.dynamic.saom.kernels.programs import (
    FIRST_INPUT,
    GAINS,
    OWN_GAINS,
    SIGNED_WEIGHTS,
    UNCHANGED,
    UTILITIES,
    WEIGHTS,
    Op,
    Programs,
    add_up_utilities,
    behavior_program,
    clear_inputs,
    execute,
    n_outputs,
    output,
)
from blockfit.dynamic.saom.kernels.run import Run, level_of, weigh_alone
from blockfit.dynamic.saom.kernels.state import State
from blockfit.dynamic.saom.kernels.strangers import draw_stranger, subtract_gains, surveyed_row
from blockfit.lanes import LANES, Lanes, counting, exp, load, row_product, spread, store, total, weighted_place
from blockfit.network.graph import degree, neighbour, row_of
from blockfit.rng import uniform

_TIED = FIRST_INPUT


@inlined
def choose_tie(run: Run, actor: int, score: Floats) -> tuple[int, bool, int]:
    """The alter, whether it is tied, and the number weighed. Choosing oneself stands for changing nothing.

    The choice's derivatives are added to `score`.
    """
    state, near, programs = run.state, run.near, run.programs
    size, row, keenness, as_strangers = gather(state, state.graph, near, programs, GAINS, actor), 0, 0.0, 0.0
    has_strangers = run.strangers.n_profiles > 0
    if has_strangers:
        row = surveyed_row(run, actor)
        keenness = weigh_alone(run, OWN_GAINS, actor)
        as_strangers = keenness * run.strangers.sums[np.uint64(row), 0]
        for slot in range(size):
            near.alters[np.uint64(size + slot)] = near.alters[slot]
    while True:
        if not has_strangers and size < state.graph.n_nodes:
            size = gather_strangers(near, state.graph.n_nodes, size)
        listed, whole = _weigh(run, actor, size, size << has_strangers)
        whole += as_strangers
        # If most of the strangers' weight were taken back, draws would often be repeated, and digits lost.
        if (not has_strangers) | (as_strangers < (16 + state.graph.n_nodes / 8) * whole) & (whole < 1e200):
            break
        has_strangers, as_strangers = False, 0.0

    for k in range(n_outputs(programs, GAINS)):
        gains, column = output(programs, GAINS, k)
        score[column] -= row_product(near.rows, SIGNED_WEIGHTS, near.rows, gains, size << has_strangers) * (1 / whole)
    if has_strangers:
        subtract_gains(run, row, keenness / whole, score)

    alter, slot = _choose(run, actor, size, listed, row, as_strangers)
    if slot == STRANGER:
        execute(programs, GAINS, run.scratch, state.values, actor, near.alters, alter, 1)
    rows, at = (run.scratch, 0) if slot == STRANGER else (near.rows, slot)
    is_tied = rows[_TIED, np.uint64(at)] > 0
    for k in range(n_outputs(programs, GAINS)):
        gains, column = output(programs, GAINS, k)
        score[column] += (1 - 2 * is_tied) * (alter != actor) * rows[gains, np.uint64(at)]
    empty(state, near, programs, GAINS, size)
    return alter, is_tied, size + run.strangers.n_profiles * run.strangers.changes


@inlined
def _weigh(run: Run, actor: int, size: int, n_slots: int) -> tuple[Lanes, float]:
    """The listed alters' weight by lane; and their whole weight less that of the slots past `size`, which have them
    again as strangers."""
    rows, itself, listed, whole = run.near.rows, own_slot(run.state, actor), spread(0.0), spread(0.0)
    execute(run.programs, GAINS, rows, run.state.values, actor, run.near.alters, first_alter(run.state), n_slots)
    add_up_utilities(run.programs, GAINS, rows, run.coefficients, n_slots)
    for at in range(0, n_slots, LANES):
        slots = counting(at)
        signs = 1.0 - 2.0 * load(rows, _TIED, at) - (slots == itself)
        weights = exp(signs * load(rows, UTILITIES, at)) * (2.0 * (slots < size) - (slots < n_slots))
        store(rows, WEIGHTS, at, weights)
        store(rows, SIGNED_WEIGHTS, at, signs * weights)
        listed, whole = listed + max(weights, 0.0), whole + weights
    return listed, total(whole)


@inlined
def _choose(run: Run, actor: int, size: int, listed: Lanes, row: int, as_strangers: float) -> tuple[int, int]:
    """An alter and its slot. A draw among all as strangers that lands on one who is none starts the choice again."""
    while True:
        drawn = uniform(run.random) * (total(listed) + as_strangers)
        if not drawn > total(listed):
            slot = weighted_place(run.near.rows, WEIGHTS, size, listed, drawn)
            return run.near.alters[np.uint64(slot)] + 0, slot
        alter = draw_stranger(run, actor, row)
        if run.near.slots[np.uint64(alter)] == STRANGER:
            return alter, STRANGER


@inlined
def confirms(run: Run, actor: int, proposer: int, score: Floats) -> bool:
    """Whether the actor agrees to a new undirected tie. The choice's derivatives are added to `score`."""
    state, near, programs = run.state, run.near, run.programs
    slot, size = np.uint64(proposer), gather(state, state.graph, near, programs, GAINS, actor)
    if not len(state.words):
        slot, size = slot_for(near, proposer, size)
    execute(programs, GAINS, near.rows, state.values, actor, near.alters, first_alter(state), size)
    add_up_utilities(programs, GAINS, near.rows, run.coefficients, size)
    chance = 1 / (1 + math.exp(-near.rows[UTILITIES, slot]))
    agrees = uniform(run.random) < chance
    for k in range(n_outputs(programs, GAINS)):
        gains, column = output(programs, GAINS, k)
        score[column] += (agrees - chance) * near.rows[gains, slot]
    empty(state, near, programs, GAINS, size)
    return agrees


@inlined
def choose_level(run: Run, variable: int, actor: int, score: Floats) -> int:
    """The actor's new level of a behavior. The choice's derivatives are added to `score`."""
    programs, program, behavior = run.programs, behavior_program(variable), run.dependents[np.uint64(variable)]
    rows, below = run.near.rows, level_of(run, variable, actor) - 1
    levels = counting(below)
    evaluate(run.state, programs, program, run.near, actor, levels - behavior.centre)
    add_up_utilities(programs, program, rows, run.coefficients, 1)
    allowed = (levels > -1) * (levels < min(behavior.top, below + 2) + 1)
    weights = exp(load(rows, UTILITIES, 0) - rows[UTILITIES, UNCHANGED]) * allowed
    store(rows, WEIGHTS, 0, weights)
    option = weighted_place(rows, WEIGHTS, 1, weights, uniform(run.random) * total(weights))
    surprises = (counting(0) == option) - weights * (1 / total(weights))
    for k in range(n_outputs(programs, program)):
        effects, column = output(programs, program, k)
        score[column] += total(surprises * load(rows, effects, 0))
    clear_inputs(programs, program, rows, 1)
    return below + option


@inlined
def evaluate(state: State, programs: Programs, program: int, near: Neighbourhood, actor: int, options: Lanes) -> None:
    """A behavior's effects, were the actor to have each of these values. The inputs are left in the rows.

    An instruction for a TOTAL adds up the row `detail` over the actor's `side`. One for a DISTANCE adds up how far
    that row is from the option, over those whom the row `a` flags.
    """
    span, graph, values = programs.spans[np.uint64(program)], state.graph, state.values
    for place in range(span.inputs, span.start):
        step = programs.code[np.uint64(place)]
        own, sums = row_of(graph, step.side, actor), options if step.op == Op.OPTION else spread(0.0)
        for tie in range(0 if step.op == Op.OPTION else degree(graph, own)):
            alter = np.uint64(neighbour(graph, own, tie))
            value = values[step.detail, alter]
            sums = sums + (spread(value) if step.op == Op.TOTAL else abs(options - value) * values[step.a, alter])
        store(near.rows, step.row, 0, sums)
    execute(programs, program, near.rows, values, actor, near.alters, 0, 1)
