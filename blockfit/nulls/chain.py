"""One chain over a space, run in calls that are short enough to be canceled between."""

from collections.abc import Callable, Iterator

import numpy as np

from blockfit.arrays import Bits, Ints
from blockfit.compiled import lean_kernel
from blockfit.nulls.components import count_components, try_windows
from blockfit.nulls.hubs import Hubs, find_hubs, redraw_hubs
from blockfit.nulls.moves import (
    NEXT_TIE,
    SWAPS_AT_ONCE,
    WINDOWS_KEPT,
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
_TIES_CHECKED_A_SWAP = 8  # counting the components among so many ties takes as long as a swap
_LEAST_WINDOW, _TRIAL_WINDOWS = 4, 32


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


class Chain:
    """`window` is 0, or else the mean number of swaps between counts of the components, whose number is then kept.

    `tick` is called between kernels with the number of swaps just tried.
    """

    def __init__(
        self, graph: Multigraph, space: Space, window: int, random: Bits, tick: Callable[[float], None]
    ) -> None:
        self.window, self._start, self._tick = window, graph, tick
        self._matches = space.by_stub_matching and not window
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
            np.zeros(2 * SWAPS_AT_ONCE, np.int64),
            random,
        )
        for first in range(0, graph.n_ties * tallied, SWAPS_A_CALL):
            tick(0)
            tally_ties(self.state, first, min(first + SWAPS_A_CALL, graph.n_ties))
        if window:
            self._saved, self._parents = self.state.stubs.copy(), np.empty(graph.n_nodes, np.int32)
            self._components = count_components(self._saved, self._parents)

    @property
    def graph(self) -> Multigraph:
        return Multigraph(self._start.n_nodes, self.state.stubs.reshape(-1, 2).copy(), self._start.directed)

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

    def tune_window(self) -> None:
        """Choose the window that keeps most swaps for its cost. Samples must be drawn with a fixed one."""
        gains, self.window = {}, _LEAST_WINDOW
        while True:
            before = self.state.counters[WINDOWS_KEPT]
            self.advance(_TRIAL_WINDOWS * self.window)
            kept = (self.state.counters[WINDOWS_KEPT] - before) / _TRIAL_WINDOWS
            gains[self.window] = kept / self.cost_of_swap()
            if kept < 0.2 or 4 * self.window > self._start.n_ties:
                break
            self.window *= 2
        self.window = max(gains, key=gains.__getitem__)

    def cost_of_swap(self) -> float:
        """With its share of counting the components, in plain swaps."""
        size = self._start.n_ties + self._start.n_nodes
        return 1 + size / _TIES_CHECKED_A_SWAP / self.window if self.window else 1

    def _swaps_a_call(self) -> int:
        return max(int(SWAPS_A_CALL / self.cost_of_swap()), self.window)

    def _run(self, n_swaps: int, samples: Ints) -> None:
        if self._matches:
            match_stubs(self.state, samples)
        elif self.window:
            n_windows = -(-n_swaps // self.window)
            try_windows(self.state, n_windows, self.window, self._components, self._saved, self._parents, samples)
        else:
            _sweep(self.state, self.hubs, n_swaps, samples)
        self._tick(max(n_swaps, 1) * len(samples))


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
