"""The ties and the actors' values at one moment."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined
from blockfit.lanes import aligned_copy, aligned_zeros
from blockfit.network.graph import IN, OUT, Graph, add_tie, build_graph, remove_tie

MUTUAL, ITSELF, UNTIED = 2, 3, 4  # sets of other actors, besides OUT and IN
N_DEGREES = 2


class State(NamedTuple):
    """`values` has a row for each variable, of which the first two are the degrees on the sides OUT and IN.

    Where an actor weighs all alters one by one, `words[side, w, node]` has a bit for each of the node's neighbours
    from 64 w on. Its first two axes are joined, and else it has no rows.
    """

    graph: Graph
    words: Bits
    values: Floats

    def copy(self) -> "State":
        graph = self.graph
        own = graph._replace(bits=graph.bits.copy(), lists=graph.lists.copy(), neighbours=graph.neighbours.copy())
        return State(own, aligned_copy(self.words), aligned_copy(self.values))

    def enlarged(self) -> "State":
        """With twice the room for the graph's lists."""
        return self._replace(graph=self.graph._replace(neighbours=np.tile(self.graph.neighbours, 2)))


def build_state(n_actors: int, ties: Ints, directed: bool, values: Floats, with_words: bool, n_more: int) -> State:
    """The degrees are filled in here. There is room for so many more ties."""
    arcs, n_words = ties if directed else np.vstack([ties, ties[:, ::-1]]), -(-n_actors // 64) * with_words
    graph = build_graph(n_actors, ties, directed, spare=8 * (len(ties) + n_more) + 32 * n_actors)
    state = State(graph, aligned_zeros(3 * n_words, n_actors, np.uint64), aligned_zeros(*values.shape))
    state.values[:, : values.shape[1]] = values
    for side, (nodes, others) in (OUT, arcs.T), (IN, arcs.T[::-1]):
        state.values[side, :n_actors] = np.bincount(nodes, minlength=n_actors)
        if with_words:
            np.bitwise_or.at(state.words, (side * n_words + others // 64, nodes), 1 << others.astype(np.uint64) % 64)
    state.words[MUTUAL * n_words :] = np.bitwise_and(*np.split(state.words, 3)[:MUTUAL])
    return state


@inlined
def word_count(state: State) -> int:
    return (state.graph.n_nodes + 63) >> 6 if len(state.words) else 0


@inlined
def toggle(state: State, actor: int, alter: int, is_tied: bool) -> None:
    if is_tied:
        remove_tie(state.graph, actor, alter)
    else:
        add_tie(state.graph, actor, alter)
    for _ in range(1 if state.graph.in_offset else 2):
        _note(state, OUT, actor, alter, is_tied)
        _note(state, IN, alter, actor, is_tied)
        actor, alter = alter, actor


@inlined
def _note(state: State, side: int, node: int, other: int, is_tied: bool) -> None:
    words, at, n_words, word = state.words, np.uint64(node), np.uint64(word_count(state)), np.uint64(other >> 6)
    state.values[side, at] += 1 - 2 * is_tied
    if n_words:
        words[np.uint64(side) * n_words + word, at] ^= np.uint64(1) << np.uint64(other & 63)
        words[np.uint64(MUTUAL) * n_words + word, at] = words[word, at] & words[n_words + word, at]


@inlined
def restore(state: State, start: State) -> None:
    copy_into(state.graph.bits, start.graph.bits)
    copy_into(state.graph.lists, start.graph.lists)
    copy_into(state.graph.neighbours, start.graph.neighbours[: start.graph.neighbours[0]])
    copy_into(state.words, start.words)
    copy_into(state.values, start.values)


@inlined
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    into, entries = target.reshape(-1), source.reshape(-1)
    for place in range(len(entries)):
        into[place] = entries[place]
