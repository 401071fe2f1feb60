"""The one stochastic approximation: the point at which a score that can only be simulated has the mean 0.

Each batch of draws is simulated at the estimate so far, and so is a fresh test of it. A batch that puts the root
far away starts a new average, and the estimate takes a Newton step inside a trust region. Any other joins the average,
which is that of Polyak and Ruppert. Batches grow until one passes its test and the Monte Carlo error is small enough.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from blockfit.arrays import Flags, Floats, NamedArrays
from blockfit.errors import BlockfitError, DegeneracyError
from blockfit.inference.mixing import autocorrelation_time
from blockfit.progress import Progress

_MOST_BATCHES = 120
_MOST_RADIUS = 2.5
_MOST_RETREATS = 5
_FALSE_ALARMS = 0.01
_NEAR, _FAR = 0.4, 2.0  # in standard errors, over the root of the number of coordinates
_TIMES_A_STEP = 2.5
_TIMES_SPANNED = 6  # a shorter series says little about its own autocorrelation


class Batch(NamedTuple):
    """`scores[group, draw]` add up to a draw's score, and groups are independent. `moments` are means over draws.

    `time` is the longest autocorrelation time, which is also how long the draws take to answer to a step.
    """

    scores: Floats
    moments: NamedArrays
    time: float = 1.0

    @property
    def size(self) -> int:
        return self.scores.shape[1]

    @property
    def score(self) -> Floats:
        return self.scores.mean(axis=1).sum(axis=0)


class Slope(NamedTuple):
    """`gain` is the inverse of the rate at which the mean score falls, and `covariance` that of the estimate. Both are
    0 but for the `free` coordinates."""

    gain: Floats
    covariance: Floats
    free: Flags


class Equations(ABC):
    """A score, and how to simulate it. An object may keep chains running from one batch to the next."""

    n_runs = 0
    least_size: int  # of any batch
    most_size: int = 1 << 30
    least_check: int = 0  # of the last batch
    longest_time: float = math.inf  # an autocorrelation time beyond which the draws will never settle

    @abstractmethod
    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        """Each call has random numbers of its own. On a DegeneracyError, the state must be as it was before."""

    @abstractmethod
    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope: ...

    @abstractmethod
    def reach(self, point: Floats, step: Floats) -> float:
        """How bold a step is. At first none goes beyond 1."""

    @abstractmethod
    def failure(self, point: Floats, batch: Batch) -> BlockfitError: ...

    def target(self, point: Floats, score: Floats, slope: Slope) -> Floats:
        return point + slope.gain @ score

    def yardstick(self, point: Floats, slope: Slope, moments: NamedArrays) -> Floats:
        """The covariance against which distances and Monte Carlo errors are measured: at least the slope's."""
        return slope.covariance

    def shortfall(self, average: Batch, check: Batch) -> float:
        """The factor by which the draws must grow, for any reason but the Monte Carlo error."""
        return 0

    def calibrate(self, point: Floats, average: Batch) -> None:  # noqa: B027 (most slopes need none)
        """Called when the root is near, to measure anything that `slope` can only guess."""

    def next_run(self) -> int:
        """A number that names the next run's random streams."""
        self.n_runs += 1
        return self.n_runs

    def state(self) -> NamedArrays:
        return {"n_runs": np.array(self.n_runs)}

    def resume(self, state: NamedArrays) -> None:
        self.n_runs = int(state["n_runs"])


@dataclass(frozen=True)
class Root:
    """`average` holds the batches behind the `estimate`. The last is `check`, which was drawn at `checked` and put
    the root at a `distance` from there, in standard errors."""

    estimate: Floats
    slope: Slope
    monte_carlo_errors: Floats
    average: Batch
    checked: Floats
    check: Batch
    distance: float
    n_batches: int
    n_draws: int


@dataclass
class _Course:
    """All that a checkpoint holds. `points` has a row for each draw of the average; `anchor` last sampled well."""

    point: Floats
    anchor: Floats
    size: int
    points: Floats
    average: Batch
    burn_in: int = 0
    radius: float = 1.0
    damping: float = 1.0
    distance: float = math.inf
    n_batches: int = 0
    n_draws: int = 0
    setbacks: int = 0
    retreats: int = 0
    done: float = 0.0
    calibrated: Floats = field(default_factory=lambda: np.empty((0, 0)))  # the point, if any, as a row

    def to_arrays(self) -> NamedArrays:
        plain = {name: np.array(value) for name, value in vars(self).items() if name != "average"}
        return (
            plain
            | {"scores": self.average.scores, "time": np.array(self.average.time)}
            | prefixed("moments", self.average.moments)
        )

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        plain = {each.name: np.array(arrays[each.name]) for each in fields(cls) if each.name != "average"}
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in plain.items()}
        return cls(
            average=Batch(np.array(arrays["scores"]), unprefixed("moments", arrays), float(arrays["time"])), **values
        )


def prefixed(prefix: str, arrays: NamedArrays) -> NamedArrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: NamedArrays) -> NamedArrays:
    start = f"{prefix}."
    return {name.removeprefix(start): np.array(array) for name, array in arrays.items() if name.startswith(start)}


def approach(
    equations: Equations, start: Floats, most_batches: int, stage: str, progress: Progress
) -> Iterator[tuple[Floats, float]]:
    """Newton steps on the least batches, for as long as they gain: each new point, and how bold a step was wished."""
    point, distance, radius, previous = start, math.inf, 1.0, None
    for number in range(most_batches):
        progress.report(stage, number / most_batches)
        batch = equations.sample(point, equations.least_size, equations.least_size // 3)
        slope = equations.slope(point, *_steadied(batch, previous))
        step = equations.target(point, batch.score, slope) - point
        before, distance, bold = distance, _length(step, slope), equations.reach(point, step)
        point, previous = point + step * min(radius / max(bold, 1e-9), 1), batch
        radius = min(1.4 * radius, _MOST_RADIUS) if distance < before else 1.0
        yield point, bold
        if bold < 0.1 or (bold < 0.5 and distance > 0.7 * before):
            break


def approximate(
    equations: Equations, start: Floats, tolerance: float, stage: str, progress: Progress, patience: int = 12
) -> Root:
    """Stop at Monte Carlo errors of `tolerance` standard errors; fail after `patience` batches that gain nothing."""
    course = _Course(start, start, equations.least_size, np.empty((0, len(start))), Batch(np.empty((0, 0, 0)), {}))
    course.burn_in = course.size // 2
    if saved := progress.restore(stage):
        course = _Course.from_arrays(saved)
        equations.resume(unprefixed("state", saved))
    while True:
        progress.checkpoint(stage, lambda: course.to_arrays() | prefixed("state", equations.state()))
        progress.report(stage, course.done, iteration=course.n_batches, distance=course.distance)
        course.n_batches += 1
        try:
            batch = equations.sample(course.point, course.size, course.burn_in)
        except DegeneracyError:
            if course.retreats == min(_MOST_RETREATS, patience // 4) or course.point is course.anchor:
                raise
            course.point, course.points = (course.anchor + course.point) / 2, course.points[:0]
            course.radius, course.retreats = course.radius / 2, course.retreats + 1
            continue
        course.n_draws += course.burn_in + batch.size
        if root := _absorb(course, batch, equations, tolerance):
            return root
        if course.setbacks > patience or course.n_batches == _MOST_BATCHES:
            raise equations.failure(course.point, batch)


class _Test(NamedTuple):
    """What a batch says of the point at which it was drawn. It `wishes` a step, which is in standard errors."""

    slope: Slope
    wish: Floats
    passed: bool

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.wish))


def _absorb(course: _Course, batch: Batch, equations: Equations, tolerance: float) -> Root | None:
    """Test the estimate by the batch, and move it. Returns the root if that is the end."""
    point, n_before, test = course.point, len(course.points), _test(course, batch, equations, tolerance)
    # Draws from far away would bring in the errors of the derivative.
    near, far = np.array([min(_NEAR, 4 * tolerance), _FAR]) * np.sqrt(test.slope.free.sum())
    agrees = test.passed or (test.distance < near and batch.size < n_before)
    joins = agrees and _length(point - course.points.mean(axis=0), test.slope) < near
    course.points = np.vstack([course.points[: n_before * joins], np.tile(point, (batch.size, 1))])
    course.average = average = _joined(course.average, batch) if joins else batch

    is_stale = not len(course.calibrated) or _length(point - course.calibrated[0], test.slope) > far / 2
    if calibrates := is_stale and (joins or (course.n_batches > 4 and test.distance < far / 2)):
        equations.calibrate(point, average)
        course.calibrated = point[None]
    slope = _measured_slope(equations, point, average.moments, average.size) if joins or calibrates else test.slope
    centre = course.points.mean(axis=0)
    step = equations.target(centre, average.score, slope) - point
    if not (test.passed or joins):
        step *= _damping(course, test)
    is_cut_short = _take(course, step * slope.free, equations)
    course.burn_in = 0 if joins else int(batch.time)

    variances = _noise(average.scores, slope, course.points - centre if joins and not is_cut_short else None)
    shortfall = max(
        variances.max() / tolerance**2 / average.size,
        _TIMES_SPANNED * average.time / average.size,
        equations.shortfall(average, batch),
    )
    if test.passed and joins and not is_cut_short and shortfall <= 1 and batch.size >= equations.least_check:
        errors = np.zeros(len(point))
        errors[slope.free] = np.sqrt(variances / average.size * np.diag(slope.covariance)[slope.free])
        slope = equations.slope(point, average.moments, average.size)
        return Root(course.point, slope, errors, average, point, batch, test.distance, course.n_batches, course.n_draws)

    wanted = average.size * max(1.1 * shortfall - 1, 0.3)
    if test.passed or joins:
        course.size = int(max(wanted, equations.least_check) if wanted < 3 * average.size else 2 * average.size)
    elif batch.size < _TIMES_A_STEP * batch.time:
        course.size = int(1.2 * _TIMES_A_STEP * batch.time)
    elif test.distance > 0.6 * course.distance and not is_cut_short:
        course.size, course.setbacks = 3 * course.size // 2, course.setbacks + bool(test.distance > far)
    elif test.distance > course.distance:
        course.radius, course.setbacks = course.radius / 2, course.setbacks + 1
    course.setbacks += _MOST_BATCHES * (average.time > equations.longest_time)
    course.size, course.distance = min(max(course.size, equations.least_size), equations.most_size), test.distance
    course.done = max(course.done, course.n_draws / (course.n_draws + wanted + 4 * course.size * (not joins)))
    return None


def _measured_slope(equations: Equations, point: Floats, moments: NamedArrays, size: float) -> Slope:
    slope = equations.slope(point, moments, size)
    return slope._replace(covariance=equations.yardstick(point, slope, moments))


def _test(course: _Course, batch: Batch, equations: Equations, tolerance: float) -> _Test:
    """It is passed if the wished step is no longer than the noise of this batch and of the average before explains."""
    point, n_before = course.point, len(course.points)
    slope = _measured_slope(equations, point, *_steadied(batch, course.average))
    wish = _whitener(slope) @ (equations.target(point, batch.score, slope) - point)
    # Draws that are still drifting would pass for noisy ones.
    of_a_draw = min(_noise(batch.scores, slope).mean(), 2 * batch.time)
    noise = max(of_a_draw * (1 / batch.size + 1 / max(n_before, 1)), tolerance**2 / 2)
    # A few slow directions hold most of the noise, so it has fewer degrees of freedom than there are coordinates.
    freedom = max(len(wish) / 3, 1)
    return _Test(
        slope, wish, n_before > 0 and wish @ wish <= noise * len(wish) * chdtri(freedom, _FALSE_ALARMS) / freedom
    )


def _damping(course: _Course, test: _Test) -> float:
    """The derivative may be off: a step that has to be taken back was too long, and one that must go on too short.
    Draws that lag behind would also make a full step overshoot."""
    if (last := _whitener(test.slope) @ (course.point - course.anchor)).any():
        overshoot = np.clip(1 - test.wish @ last / (last @ last), 0.7, 1.5)
        course.damping = float(np.clip(course.damping / overshoot, 0.3, 1))
    return course.damping * min(1, course.average.size / (_TIMES_A_STEP * course.average.time))


def _take(course: _Course, step: Floats, equations: Equations) -> bool:
    """Returns whether the trust region cut the step short, which ends the average."""
    if (bold := equations.reach(course.point, step) / course.radius) > 1:
        step, course.points, course.radius = step / bold, course.points[:0], min(1.3 * course.radius, _MOST_RADIUS)
    course.anchor, course.point = course.point, course.point + step
    return bold > 1


def _joined(first: Batch, second: Batch) -> Batch:
    share = second.size / (first.size + second.size)
    return Batch(
        np.hstack([first.scores, second.scores]),
        _blend(first.moments, second.moments, share),
        first.time + share * (second.time - first.time),
    )


def _steadied(batch: Batch, before: Batch | None) -> tuple[NamedArrays, float]:
    """A short batch's moments are noisy, so they lean on those before, though these are of another point."""
    if before is None or not before.size:
        return batch.moments, batch.size
    return _blend(before.moments, batch.moments, 0.6), 1.5 * batch.size


def _blend(first: NamedArrays, second: NamedArrays, share: float) -> NamedArrays:
    return {name: first[name] + share * (second[name] - first[name]) for name in second}


def _length(step: Floats, slope: Slope) -> float:
    """In standard errors."""
    return float(np.linalg.norm(_whitener(slope) @ step))


def _whitener(slope: Slope) -> Floats:
    errors = np.sqrt(np.diag(slope.covariance)[slope.free])
    values, vectors = np.linalg.eigh(slope.covariance[np.ix_(slope.free, slope.free)] / np.outer(errors, errors))
    whitener = np.zeros((len(errors), len(slope.free)))
    whitener[:, slope.free] = vectors.T / np.sqrt(values.clip(1e-14))[:, None] / errors
    return whitener


def _noise(scores: Floats, slope: Slope, offsets: Floats | None = None) -> Floats:
    """For each free coordinate, the variance that one draw leaves in it, over that of the estimate and allowing for
    autocorrelation. `offsets` say where the draws were made."""
    n_groups, size, _ = scores.shape
    estimates = scores @ slope.gain[slope.free].T
    if offsets is not None:
        estimates += offsets[:, slope.free] / n_groups
    estimates -= estimates.mean(axis=1, keepdims=True)
    times = autocorrelation_time(estimates).clip(1)
    times /= np.maximum(1 - 2 * times / size, 0.4)  # what centring takes from a short series
    return (estimates**2).mean(axis=1).sum(axis=0) * times / np.diag(slope.covariance)[slope.free]
