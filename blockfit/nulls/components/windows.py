"""Windows of moves, each kept or undone as a whole.

Refusing each swap that changes the number of components would strand the chain: no single swap leads from two triangles
to two others. A window is as likely as its reverse, but for the guard's penalties, which its Metropolis ratio takes
out again. So the chances of the graphs that are left stay in proportion; and since a window can be of any length,
every one can be reached.
"""

import math
from typing import NamedTuple

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.nulls.components.counting import join_components
from blockfit.nulls.components.fragments import Guard, Index, fill_index, penalty, try_guarded_swaps
from blockfit.nulls.hubs import Hubs, redraw_hubs
from blockfit.nulls.moves import SWAPS_MADE, TRIANGLES_MADE, State, key_of_tie, record, try_swaps, try_triangle
from blockfit.nulls.tally import add, remove
from blockfit.rng import below, uniform

KEPT, TOO_FEW, TOO_MANY, OTHERWISE_UNDONE = range(4)


class Keeper(NamedTuple):
    """`saved` is the last list of stubs kept, which has so many `components`. `outcomes` counts the windows by the
    constants above. `roots` and `volumes` are room for a node's component, and for the stubs of a root's."""

    components: int
    saved: Ints
    stub_index: Index
    roots: Ints
    volumes: Ints
    outcomes: Ints


@lean_kernel
def count_components(keeper: Keeper, stubs: Ints, most_stubs: int) -> tuple[int, int]:
    """All components, and the fragments."""
    roots, volumes, starts = keeper.roots, keeper.volumes, keeper.stub_index.starts
    for node in range(len(roots)):
        volumes[node] = starts[node + 1] - starts[node]
    join_components(stubs, roots, volumes)
    components = fragments = 0
    for node in range(len(roots)):
        components += roots[node] == node
        fragments += (volumes[node] > 0) & (volumes[node] <= most_stubs)
    return components, fragments


@lean_kernel
def try_windows(
    state: State, hubs: Hubs, keeper: Keeper, guard: Guard, n_windows: int, window: int, samples: Ints
) -> None:
    """Try windows of `window` swaps on average before filling each row."""
    counters, fragments = state.counters, _survey(state, keeper, guard)
    for sample in range(len(samples)):
        for _ in range(n_windows):
            swaps, triangles = counters[SWAPS_MADE], counters[TRIANGLES_MADE]
            then, log_ratio = _window(state, hubs, keeper, guard, window, fragments)
            if _may_keep(state, keeper, log_ratio):
                keeper.outcomes[KEPT] += 1
                fragments = then
                for place in range(len(state.stubs)):
                    keeper.saved[place] = state.stubs[place]
            else:
                keeper.outcomes[
                    OTHERWISE_UNDONE if then == fragments else TOO_FEW if then < fragments else TOO_MANY
                ] += 1
                counters[SWAPS_MADE], counters[TRIANGLES_MADE] = swaps, triangles
                _restore(state, keeper.saved)
                if guard.most_stubs:
                    fill_index(keeper.stub_index, state.stubs)
        record(state, samples, sample)


@inlined
def _may_keep(state: State, keeper: Keeper, log_ratio: float) -> bool:
    likely = log_ratio >= 0 or uniform(state.random) < math.exp(log_ratio)
    return likely and count_components(keeper, state.stubs, 0)[0] == keeper.components


@inlined
def _window(state: State, hubs: Hubs, keeper: Keeper, guard: Guard, window: int, fragments: int) -> tuple[int, float]:
    """Runs of swaps with the other moves between them. Returns the fragments then, and the log Metropolis ratio."""
    log_ratio = 0.0
    while True:
        n_swaps = int(0.5 - 0.5 * window * math.log(1 - uniform(state.random)))
        if guard.most_stubs:
            log_ratio -= penalty(guard, fragments)
            fragments = try_guarded_swaps(state, keeper.stub_index, guard, n_swaps, fragments)
            log_ratio += penalty(guard, fragments)
        else:
            try_swaps(state, n_swaps, -1)
        if below(state.random, 2):
            return fragments, log_ratio
        triangles = state.counters[TRIANGLES_MADE]
        redraws = len(hubs.nodes) > 1 and below(state.random, len(state.stubs) // 2 + window) < window
        if redraws:
            redraw_hubs(state, hubs)
        elif len(state.circles):
            try_triangle(state, below(state.random, len(state.circles)))
        if redraws or state.counters[TRIANGLES_MADE] > triangles:
            fragments = _survey(state, keeper, guard)


@inlined
def _survey(state: State, keeper: Keeper, guard: Guard) -> int:
    """Bring the index up to date and count the fragments, if swaps are guarded."""
    if not guard.most_stubs:
        return 0
    fill_index(keeper.stub_index, state.stubs)
    return count_components(keeper, state.stubs, guard.most_stubs)[1]


@inlined
def _restore(state: State, saved: Ints) -> None:
    stubs = state.stubs
    for tie in range(len(saved) // 2 if state.rules.tallied else 0):
        if stubs[2 * tie] != saved[2 * tie] or stubs[2 * tie + 1] != saved[2 * tie + 1]:
            remove(state.tally, key_of_tie(state, tie))
    for tie in range(len(saved) // 2):
        if stubs[2 * tie] != saved[2 * tie] or stubs[2 * tie + 1] != saved[2 * tie + 1]:
            stubs[2 * tie], stubs[2 * tie + 1] = saved[2 * tie], saved[2 * tie + 1]
            if state.rules.tallied:
                add(state.tally, key_of_tie(state, tie))
