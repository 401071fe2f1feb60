"""The one maximiser: Newton's method for a concave function, in a trust region and with step halving."""

from collections.abc import Callable
from typing import NamedTuple

from blockfit.arrays import Flags, Floats
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import Matrix, solve
from blockfit.progress import Progress

_MOST_STEPS = 200


class NoMaximumError(BlockfitError):
    """The function is too flat to maximise."""


class Expansion(NamedTuple):
    """A function's value at a point, its gradient, and minus its Hessian."""

    value: float
    gradient: Floats
    information: Matrix


class Summit(NamedTuple):
    """The maximum; or, with a `ridge`, a point from which the function rises for ever in that direction."""

    point: Floats
    expansion: Expansion
    ridge: Floats | None = None


def maximise(
    expand: Callable[[Floats], Expansion],
    start: Floats,
    free: Flags,
    reach: Callable[[Floats], float],
    progress: Progress,
    rises_for_ever: Callable[[Floats], bool] = lambda _: True,
) -> Summit:
    """`reach` is the most that a step changes any log-odds. A step that reaches far and gains nothing is a ridge."""
    point, here = start, expand(start)
    radius = 5.0  # far out, the Hessian vanishes and misleads
    for _ in range(_MOST_STEPS):
        progress.check()
        step = solve(here.information, here.gradient, free)
        gain, length = here.gradient @ step, reach(step)
        if gain < 1e-9 * (1 + abs(here.value)):
            if length < 1e-6 or (length < 1e-3 and gain < 1e-18):
                return Summit(point + step, here)
            if length > 0.5 and rises_for_ever(step):
                return Summit(point, here, step)
        if length > radius:
            step, radius = step * (radius / length), 1.5 * radius
        for _ in range(60):
            there = expand(point + step)
            if there.value >= here.value - 1e-12 * abs(here.value):
                break
            step /= 2
        point, here = point + step, there
    raise NoMaximumError("The likelihood did not converge: some terms are nearly collinear. Remove or centre one.")
