"""The weights that an actor would give to all alters if they were strangers, summed and drawn from by profiles.

A stranger's weight is the product of three factors: one of the actor alone; the liking, which is the same for all
alters of one profile; and the alter's popularity.
"""

import numpy as np

from blockfit.arrays import Floats
from blockfit.compiled import inlined
from blockfit.dynamic.saom.kernels.programs import (
    LIKING,
    OWN_GAINS,
    POPULARITY,
    SIGNED_WEIGHTS,
    UTILITIES,
    WEIGHTS,
    add_up_utilities,
    execute,
    n_outputs,
    output,
)
from blockfit.dynamic.saom.kernels.run import Run, level_of, weigh_alone
from blockfit.dynamic.saom.kernels.trees import draw_leaf, set_leaf
from blockfit.lanes import LANES, Lanes, exp, load, row_product, spread, store, total, weighted_place
from blockfit.rng import uniform

_LIKINGS = SIGNED_WEIGHTS


@inlined
def profile_of(run: Run, actor: int) -> int:
    profile = run.strangers.kinds[np.uint64(actor)] * run.strangers.n_moods
    for variable in range(1, len(run.dependents)):
        profile += run.dependents[variable].stride * level_of(run, variable, actor)
    return profile


@inlined
def enter(run: Run, alter: int, is_present: bool) -> None:
    """Bring an alter's popularity in its profile up to date, or take it out."""
    strangers, profile = run.strangers, profile_of(run, alter)
    (base, size), weight = _tree_of(run, profile), weigh_alone(run, POPULARITY, alter) * is_present
    set_leaf(strangers.trees, base, size, strangers.places[alter], weight, run.programs, POPULARITY, run.scratch)
    for k in range(len(strangers.masses)):
        strangers.masses[k, np.uint64(profile)] = strangers.trees[np.uint64(base + 1), k]


@inlined
def survey(run: Run, actor: int, row: int) -> None:
    """Fill in a row of the sums, and of the cumulative weights, as this actor sees the profiles."""
    strangers, programs, rows, n_likings = run.strangers, run.programs, run.scratch, n_outputs(run.programs, LIKING)
    sums = strangers.sums[np.uint64(row)]
    for k in range(len(sums)):
        sums[k] = 0
    for block in range(strangers.cumulative.shape[1]):
        first = block * strangers.stride
        size = min(strangers.stride, strangers.n_profiles - first)
        sums[0] += total(_weigh_profiles(run, actor, first, size))
        strangers.cumulative[np.uint64(row), block] = sums[0]
        for k in range(n_likings):
            sums[1 + k] += row_product(rows, WEIGHTS, rows, output(programs, LIKING, k)[0], size)
        for k in range(1, len(strangers.masses)):
            gains = spread(0.0)
            for at in range(0, size, LANES):
                gains = gains + load(rows, _LIKINGS, at) * load(strangers.masses, k, first + at)
            sums[n_likings + k] += total(gains)


@inlined
def surveyed_row(run: Run, actor: int) -> int:
    if not run.strangers.changes:
        return profile_of(run, actor)
    survey(run, actor, 0)
    return 0


@inlined
def subtract_gains(run: Run, row: int, share: float, score: Floats) -> None:
    """A share of the strangers' weighted gains. The scratch must still hold the actor's own."""
    programs, sums, n_likings = run.programs, run.strangers.sums[np.uint64(row)], n_outputs(run.programs, LIKING)
    for k in range(n_outputs(programs, OWN_GAINS)):
        own, column = output(programs, OWN_GAINS, k)
        score[column] -= share * sums[0] * run.scratch[own, 0]
    for k in range(n_likings):
        score[output(programs, LIKING, k)[1]] -= share * sums[1 + k]
    for k in range(n_outputs(programs, POPULARITY)):
        score[output(programs, POPULARITY, k)[1]] -= share * sums[1 + n_likings + k]


@inlined
def draw_stranger(run: Run, actor: int, row: int) -> int:
    """Any alter, with a chance in proportion to its weight as a stranger."""
    strangers, cumulative = run.strangers, run.strangers.cumulative[np.uint64(row)]
    left, block, span = uniform(run.random) * cumulative[-1], 0, len(cumulative)
    while span > 1:
        block += (span >> 1) * (cumulative[block + (span >> 1) - 1] <= left)
        span -= span >> 1
    first = block * strangers.stride
    size = min(strangers.stride, strangers.n_profiles - first)
    sums = _weigh_profiles(run, actor, first, size)
    profile = first + weighted_place(run.scratch, WEIGHTS, size, sums, uniform(run.random) * total(sums))
    base, n_members = _tree_of(run, profile)
    place = draw_leaf(strangers.trees, base, n_members, run.random)
    return strangers.members[strangers.starts[profile // strangers.n_moods] + place]


@inlined
def _weigh_profiles(run: Run, actor: int, first: int, size: int) -> Lanes:
    rows, ghost, sums = run.scratch, run.state.graph.n_nodes + first, spread(0.0)
    execute(run.programs, LIKING, rows, run.state.values, actor, run.near.alters, ghost, size)
    add_up_utilities(run.programs, LIKING, rows, run.coefficients, size)
    for at in range(0, size, LANES):
        likings = exp(load(rows, UTILITIES, at))
        weights = likings * load(run.strangers.masses, 0, first + at)
        store(rows, _LIKINGS, at, likings)
        store(rows, WEIGHTS, at, weights)
        sums = sums + weights
    return sums


@inlined
def _tree_of(run: Run, profile: int) -> tuple[int, int]:
    starts, n_moods = run.strangers.starts, run.strangers.n_moods
    kind = np.uint64(profile) // np.uint64(n_moods)
    start, size = starts[kind], starts[kind + np.uint64(1)] - starts[kind]
    return 2 * (start * n_moods + (profile - np.int64(kind) * n_moods) * size), size
