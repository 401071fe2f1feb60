"""Sorting actors into the profiles by which strangers are weighed."""

import numpy as np

from blockfit.arrays import Floats
from blockfit.dynamic.saom.actors import Behavior
from blockfit.dynamic.saom.compiler import Compiled
from blockfit.dynamic.saom.kernels.programs import LIKING, POPULARITY
from blockfit.dynamic.saom.kernels.run import Strangers
from blockfit.dynamic.saom.kernels.state import N_DEGREES
from blockfit.lanes import aligned_zeros, padded

_LEAST_STRIDE = 32
_MOST_CELLS = 1 << 22


def find_profiles(
    compiled: Compiled, behaviors: list[Behavior], values: Floats, is_small: bool
) -> tuple[Strangers, Floats, list[int]]:
    """Empty tables; the values with a column for each profile; and what a level of each behavior counts in a profile.

    There are no profiles where all alters must be listed, or where that is quicker.
    """
    n_actors, changing = values.shape[1], {behavior.row for behavior in behaviors}
    fixed, strides, n_moods = sorted(compiled.profile_rows - changing), [], 1
    for behavior in behaviors:
        strides.append(n_moods * (behavior.row in compiled.profile_rows))
        n_moods += strides[-1] * int(np.ptp(behavior.seen))
    _, firsts, kinds, sizes = np.unique(values[fixed].T, True, True, True, axis=0)
    if is_small or not compiled.splits or len(sizes) * n_moods > n_actors or n_actors * n_moods > _MOST_CELLS:
        firsts, strides, n_moods = firsts[:0], [0] * len(behaviors), 0

    n_profiles, members = len(firsts) * n_moods, np.argsort(kinds, kind="stable")
    ghosts = values[:, firsts.repeat(n_moods)]
    for behavior, stride in zip(behaviors, strides, strict=True):
        if stride:
            ghosts[behavior.row] = np.arange(n_profiles) // stride % (np.ptp(behavior.seen) + 1) - behavior.centre
    degrees, starts = set(range(N_DEGREES)), np.append(0, sizes.cumsum())
    changes = n_profiles > 0 and bool((degrees | changing) & (compiled.reads[LIKING] | compiled.reads[POPULARITY]))
    n_rows, (n_likings, n_popularities) = (
        1 if changes else n_profiles,
        compiled.programs.spans[[LIKING, POPULARITY]]["n_outputs"],
    )
    stride = padded(max(_LEAST_STRIDE, n_rows * n_profiles // _MOST_CELLS))
    strangers = Strangers(
        kinds,
        members,
        starts,
        np.argsort(members) - starts[kinds],
        n_moods,
        n_profiles,
        stride,
        changes,
        changes and bool(degrees & compiled.reads[POPULARITY]),
        np.zeros((2 * n_actors * n_moods, 1 + n_popularities)),
        aligned_zeros(1 + n_popularities, n_profiles),
        np.zeros((n_rows, 1 + n_likings + n_popularities)),
        np.zeros((n_rows, -(-n_profiles // stride))),
    )
    return strangers, np.hstack([values, ghosts]), strides
