"""The alters whom an actor weighs one by one, each in a slot, and the counts that link each to the actor.

Where the state has words, they are all actors in order, and links are counted on bits. Otherwise they are the actor
itself and then those with any link, found by walking out from it. All others are strangers.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined
from blockfit.dynamic.saom.kernels.programs import LISTED, Op, Programs, clear_inputs
from blockfit.dynamic.saom.kernels.state import ITSELF, MUTUAL, UNTIED, State, word_count
from blockfit.lanes import LANES, fill, flags, load, shared_bits, store
from blockfit.network.graph import IN, OUT, Graph, degree, holds, neighbour, row_of

STRANGER = -1


class Pairs(NamedTuple):
    """The pairs with values of their own. An actor's are in the columns from `starts[actor]` to `starts[actor + 1]`."""

    starts: Ints
    alters: Ints
    values: Floats


class Neighbourhood(NamedTuple):
    """`alters` has each slot's actor, `slots` each actor's slot, and `rows` a column for each slot.

    An instruction for LINKS counts the third actors who are in the set `detail` of the actor and on the `side` of the
    alter. If `y` is not negative, they must also have from `x` to `y` in row `a`. Row `b` says who is tied.
    """

    rows: Floats
    alters: Ints
    slots: Ints
    pairs: Pairs


@inlined
def first_alter(state: State) -> int:
    return 0 if len(state.words) else LISTED


@inlined
def own_slot(state: State, actor: int) -> int:
    return actor if len(state.words) else 0


@inlined
def gather(state: State, other_wave: Graph, near: Neighbourhood, programs: Programs, program: int, actor: int) -> int:
    """Fill in a program's inputs, and return the number of slots."""
    span, pairs, is_whole = programs.spans[np.uint64(program)], near.pairs, len(state.words) > 0
    size = state.graph.n_nodes if is_whole else slot_for(near, actor, 0)[1]
    for place in range(span.inputs, span.start):
        links = programs.code[np.uint64(place)]
        if is_whole:
            fill(near.rows, links.row, size, 0.0)
        if links.op == Op.PAIR:
            for pair in range(pairs.starts[actor], pairs.starts[actor + 1]):
                size = _link(near, pairs.alters[pair] + 0, links.row, pairs.values[links.detail, pair], size)
        elif links.op == Op.OTHER_WAVE:
            for tie in range(degree(other_wave, actor)):
                size = _link(near, neighbour(other_wave, actor, tie), links.row, 1.0, size)
        elif is_whole:
            _count_on_bits(state, near.rows, links, actor)
        else:
            size = _count_by_walking(state.graph, near, links, actor, size)
    return size


@inlined
def gather_strangers(near: Neighbourhood, n_actors: int, size: int) -> int:
    """List all the other actors too."""
    for alter in range(n_actors):
        size = slot_for(near, alter, size)[1]
    return size


@inlined
def empty(state: State, near: Neighbourhood, programs: Programs, program: int, size: int) -> None:
    if not len(state.words):
        clear_inputs(programs, program, near.rows, size)
        for slot in range(size):
            near.slots[np.uint64(near.alters[slot])] = STRANGER


@inlined
def _count_on_bits(state: State, rows: Floats, links: np.void, actor: int) -> None:
    n_actors, n_words, row, side = state.graph.n_nodes, word_count(state), links["row"], links["side"]
    for word in range(n_words):
        thirds = _thirds_in_word(state, rows, links, actor, word)
        for at in range(0, n_actors if thirds else 0, LANES):
            store(rows, row, at, load(rows, row, at) + shared_bits(state.words, side * n_words + word, at, thirds))


@inlined
def _thirds_in_word(state: State, rows: Floats, links: np.void, actor: int, word: int) -> np.uint64:
    which, itself = links["detail"], np.uint64(word == actor >> 6) << np.uint64(actor & 63)
    if which == ITSELF:
        return itself
    thirds = state.words[np.uint64((OUT if which == UNTIED else which) * word_count(state) + word), np.uint64(actor)]
    thirds = ~(thirds | itself) if which == UNTIED else thirds
    if links["y"] < 0:
        return thirds
    outside = np.uint64(0)
    for at in range(64 * word, min(64 * word + 64, state.graph.n_nodes), LANES):
        counts = load(rows, links["a"], at)
        outside |= flags((counts < links["x"]) + (links["y"] < counts)) << np.uint64(at & 63)
    return thirds & ~outside


@inlined
def _count_by_walking(graph: Graph, near: Neighbourhood, links: np.void, actor: int, size: int) -> int:
    row, which, side = links["row"], links["detail"], links["side"]
    own, is_choosy = row_of(graph, IN if which == IN else OUT, actor), which == MUTUAL or links["y"] >= 0
    for place in range(1 if which == ITSELF else size if which == UNTIED else degree(graph, own)):
        third = (
            actor if which == ITSELF else near.alters[place] + 0 if which == UNTIED else neighbour(graph, own, place)
        )
        if is_choosy and not _qualifies(graph, near, links, actor, third):
            continue
        onward = row_of(graph, IN if side == OUT else OUT, third)
        for step in range(degree(graph, onward)):
            alter = neighbour(graph, onward, step)
            if side != MUTUAL or holds(graph, alter, third):
                size = _link(near, alter, row, 1.0, size)
    return size


@inlined
def _qualifies(graph: Graph, near: Neighbourhood, links: np.void, actor: int, third: int) -> bool:
    if links["detail"] == MUTUAL:
        return holds(graph, third, actor)
    slot = near.slots[third]
    is_left_out = links["detail"] == UNTIED and (third == actor or near.rows[links["b"], slot] > 0)
    return not is_left_out and links["x"] <= near.rows[links["a"], slot] <= links["y"]


@inlined
def _link(near: Neighbourhood, alter: int, row: np.uint32, count: float, size: int) -> int:
    slot, size = slot_for(near, alter, size)
    near.rows[row, slot] += count
    return size


@inlined
def slot_for(near: Neighbourhood, alter: int, size: int) -> tuple[np.uint64, int]:
    """The alter's slot, and the new number of slots."""
    known = near.slots[np.uint64(alter)]
    slot = np.uint64(size if known == STRANGER else known)
    near.slots[np.uint64(alter)], near.alters[slot] = slot, alter
    return slot, size + (known == STRANGER)
