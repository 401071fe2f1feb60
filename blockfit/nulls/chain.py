"""One chain over a space, run in calls that are short enough to be canceled between."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from blockfit.arrays import Bits, Ints
from blockfit.compiled import lean_kernel
from blockfit.nulls.hubs import Hubs, find_hubs, redraw_hubs
from blockfit.nulls.moves import (
    N_PICKS,
    NEXT_TIE,
    Rules,
    State,
    match_stubs,
    record,
    tally_ties,
    try_swaps,
    try_triangle,
)
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.nulls.tally import empty_tally

SWAPS_A_CALL = 1 << 20
Tick = Callable[[float], None]
Branches = Callable[[Bits, Tick], "SwapChain"]


def triangle_circles(graph: Multigraph, space: Space) -> tuple[Ints, Ints]:
    """The nodes with ties in order of degree, and the runs of them in which swaps may need a triangle move's help.

    With loops, swaps connect all directed graphs, and with multi-edges all undirected ones, as they do simple graphs.
    A directed triangle can be reversed by swaps with a fourth node's tie, unless every other node treats its three
    alike in a way that gives no other node their degrees; with multi-edges, unless there is no fourth node.
    """
    out, into = graph.degrees
    needed = not space.loops if graph.directed else space.loops and not space.multi_edges
    tied = np.flatnonzero(out + into) if needed else np.empty(0, np.int64)
    keys = out[tied] << 32 | into[tied]
    _, sizes = np.unique_counts(keys)
    starts, everyone = sizes.cumsum() - sizes, [[0, len(tied)]]
    if len(tied) < 3 or (space.multi_edges and len(tied) > 3):
        circles = np.empty((0, 2))
    elif space.multi_edges:
        circles = np.array(everyone)
    elif graph.directed:
        circles = np.column_stack([starts, sizes])[sizes == 3]
    else:
        circles = np.vstack([np.column_stack([starts.clip(max=len(tied) - 3), sizes.clip(3)]), everyone])
    return tied[np.argsort(keys, kind="stable")], circles.astype(np.int64)


class SwapChain:
    """`tick` is called between kernels with the number of swaps just tried."""

    def __init__(self, graph: Multigraph, space: Space, random: Bits, tick: Tick) -> None:
        self._start, self._space, self._tick = graph, space, tick
        self.hubs = find_hubs(graph, space)
        by_degree, circles = triangle_circles(graph, space)
        vertex_labels = space.labels == "vertex" and not space.simple
        tallied = vertex_labels or not space.multi_edges or len(circles) > 0
        self.state = State(
            graph.ties.flatten(),
            empty_tally(graph.n_ties * tallied, space.multi_edges),
            Rules(graph.directed, space.loops, space.multi_edges, vertex_labels, tallied),
            by_degree,
            circles,
            np.zeros(16, np.int64),
            np.zeros(N_PICKS, np.int64),
            random,
        )
        for first in range(0, graph.n_ties * tallied, SWAPS_A_CALL):
            tick(0)
            tally_ties(self.state, first, min(first + SWAPS_A_CALL, graph.n_ties))

    @property
    def graph(self) -> Multigraph:
        return self._start.rewired(self.state.stubs.reshape(-1, 2).copy())

    def branches(self) -> Branches:
        """A function that starts chains like this one from its present graph. It does not keep this one in memory."""
        return partial(SwapChain, self.graph, self._space)

    def advance(self, n_swaps: int) -> None:
        most = self._swaps_a_call()
        for done in range(0, n_swaps, most):
            self._run(min(most, n_swaps - done), np.empty((1, 0), np.int32))

    def samples(self, n_samples: int, spacing: int) -> Iterator[Ints]:
        """Batches of samples, each an array of samples by ties by their two ends."""
        n_ties, most = self._start.n_ties, self._swaps_a_call()
        at_once = max(1, min(most // max(spacing, 1), SWAPS_A_CALL // 8 // max(n_ties, self._start.n_nodes)))
        for done in range(0, n_samples, at_once):
            batch = np.empty((min(at_once, n_samples - done), 2 * n_ties), np.int32)
            self.advance(spacing - most)
            self._run(min(spacing, most), batch)
            yield batch.reshape(-1, n_ties, 2)

    def tune(self) -> None:
        """Fit the moves to the graph as it now is. This chain has nothing to fit."""

    def cost_of_swap(self) -> float:
        """In plain swaps."""
        return 1

    def _swaps_a_call(self) -> int:
        return SWAPS_A_CALL

    def _run(self, n_swaps: int, samples: Ints) -> None:
        self._move(n_swaps, samples)
        self._tick(max(n_swaps, 1) * len(samples))

    def _move(self, n_swaps: int, samples: Ints) -> None:
        if self._space.by_stub_matching:
            match_stubs(self.state, samples)
        else:
            _sweep(self.state, self.hubs, n_swaps, samples)


@lean_kernel
def _sweep(state: State, hubs: Hubs, n_swaps: int, samples: Ints) -> None:
    """Try `n_swaps` swaps before filling each row, and the other moves whenever all ties have had a turn."""
    n_ties = len(state.stubs) // 2
    for sample in range(len(samples)):
        left = n_swaps
        while left:
            tie = state.counters[NEXT_TIE]
            now = min(left, n_ties - tie)
            try_swaps(state, now, tie)
            left -= now
            state.counters[NEXT_TIE] = (tie + now) % n_ties
            if tie + now == n_ties:
                for circle in range(len(state.circles)):
                    try_triangle(state, circle)
                if len(hubs.nodes) > 1:
                    redraw_hubs(state, hubs)
        record(state, samples, sample)
