"""The chain of windows, and how it is fitted to a graph."""

from functools import partial
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.nulls.chain import SWAPS_A_CALL, Branches, SwapChain, Tick
from blockfit.nulls.components.fragments import Guard, empty_index
from blockfit.nulls.components.windows import (
    KEPT,
    OTHERWISE_UNDONE,
    TOO_FEW,
    TOO_MANY,
    Keeper,
    count_components,
    try_windows,
)
from blockfit.nulls.spaces import Multigraph, Space

_TIES_COUNTED_A_SWAP = 4  # counting the components among so many ties takes as long as a plain swap
_LEAST_GAIN = 0.1  # in swaps kept for the cost of a plain one; guarded swaps reach about this
_LEAST_WINDOW, _TRIAL_WINDOWS = 4, 32
_LEAST_FRAGMENT = 16
_UNDONE = 0.25, 0.1  # the shares of windows that are to end with too few fragments, and with too many
_MOST_ADJUSTMENTS = 30


class Tuning(NamedTuple):
    """`window` is the mean number of swaps between counts of the components."""

    window: int = _LEAST_WINDOW
    guard: Guard = Guard()


def _cost_of_guarded_swap(most_stubs: int) -> float:
    return 6 + most_stubs / 16


class KeepingChain(SwapChain):
    """Keeps the first graph's number of components. Samples must be drawn with a fixed `tuning`."""

    def __init__(self, graph: Multigraph, space: Space, random: Bits, tick: Tick, tuning: Tuning) -> None:
        super().__init__(graph, space, random, tick)
        self.tuning = tuning
        roots, volumes = np.empty((2, graph.n_nodes), np.int32)
        keeper = Keeper(0, self.state.stubs.copy(), empty_index(graph), roots, volumes, np.zeros(4, np.int64))
        self._keeper = keeper._replace(components=count_components(keeper, keeper.saved, 0)[0])

    def branches(self) -> Branches:
        return partial(KeepingChain, self.graph, self._space, tuning=self.tuning)

    def cost_of_swap(self) -> float:
        window, guard = self.tuning
        counting = (self._start.n_ties + self._start.n_nodes) / _TIES_COUNTED_A_SWAP / window
        return counting + (_cost_of_guarded_swap(guard.most_stubs) if guard.most_stubs else 1)

    def tune(self) -> None:
        """Guard the swaps if the graph is in pieces, or if plain windows must be so short that they cost more."""
        smaller = self.smaller_components()
        if len(smaller) or self.tuning.guard.most_stubs or self._tune_window() < _LEAST_GAIN:
            self._tune_guard(2 * int(smaller.max(initial=0)) + _LEAST_FRAGMENT)

    def smaller_components(self) -> Ints:
        """The stubs of each component with ties but the largest."""
        count_components(self._keeper, self.state.stubs, 0)
        return np.sort(self._keeper.volumes[self._keeper.volumes > 0])[:-1]

    def _tune_window(self) -> float:
        """Choose the plain window that keeps most swaps for its cost, and return that gain."""
        gains, n_ties = {}, self._start.n_ties
        for doublings in range(max(n_ties // _LEAST_WINDOW // 2, 1).bit_length()):
            self.tuning = Tuning(max(n_ties // 2 >> doublings, _LEAST_WINDOW))
            gains[self.tuning.window] = self._trial()[KEPT] ** 2 / self.cost_of_swap()  # the kept are the shorter
            if 1 / self.cost_of_swap() < max(*gains.values(), _LEAST_GAIN):
                break
        self.tuning = Tuning(max(gains, key=gains.__getitem__))
        return gains[self.tuning.window]

    def _tune_guard(self, most_stubs: int) -> None:
        """Lower the penalties until windows end on either side fairly often, which lets fragments come and go."""
        usual, n_ties = count_components(self._keeper, self.state.stubs, most_stubs)[1], self._start.n_ties
        window = int(n_ties / _cost_of_guarded_swap(most_stubs) * (1 if usual else 2))
        penalties = np.log([2.0 * n_ties**2 if usual else 1, n_ties])
        if self.tuning.guard.most_stubs:
            penalties = np.array([self.tuning.guard.penalty_for_fewer, self.tuning.guard.penalty_for_more])
        for _ in range(_MOST_ADJUSTMENTS):
            self.tuning = Tuning(max(window, _LEAST_WINDOW), Guard(most_stubs, usual, *penalties.tolist()))
            shares = self._trial()
            steps = np.log((shares[[TOO_FEW, TOO_MANY]] + 0.01) / _UNDONE).clip(-penalties)
            if shares[OTHERWISE_UNDONE] > 0.5 and window > _LEAST_WINDOW:
                window //= 2
            elif np.abs(steps).max() < 0.5:
                break
            penalties += steps

    def _trial(self) -> Floats:
        self._keeper.outcomes[:] = 0
        self.advance(_TRIAL_WINDOWS * self.tuning.window)
        return self._keeper.outcomes / self._keeper.outcomes.sum()

    def _swaps_a_call(self) -> int:
        return max(int(SWAPS_A_CALL / self.cost_of_swap()) // self.tuning.window, 1) * self.tuning.window

    def _move(self, n_swaps: int, samples: Ints) -> None:
        window, guard = self.tuning
        try_windows(self.state, self.hubs, self._keeper, guard, -(-n_swaps // window), window, samples)
