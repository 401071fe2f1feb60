"""The method of moments: the parameters at which simulated periods match the observed statistics on average.

Robbins-Monro steps are taken on batches of runs, which grow as the estimate settles. The statistics' derivatives come
from their covariance with the runs' scores. The last batch is drawn at the estimate, and checks it.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.dynamic.saom.periods import Period, Process
from blockfit.errors import BlockfitError, listing
from blockfit.inference.algebra import drop_aliased
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

MOST_T_RATIO, MOST_OVERALL_RATIO = 0.1, 0.25
MOST_RATE = 200
_MOST_ITERATIONS = 60
_MOST_CHECKS = 6
_PIECES = 4
_MOST_DIVERGENCE = 0.15  # how much a step may change an actor's choice, as twice the Kullback-Leibler divergence


@dataclass(frozen=True)
class Batch:
    """`excess` is the mean statistics less the targets; `information` is the covariance of the scores."""

    excess: Floats
    covariance: Floats
    derivative: Floats
    information: Floats
    n_runs: int

    @property
    def t_ratios(self) -> Floats:
        return self.excess / np.sqrt(np.diag(self.covariance))

    @property
    def overall_ratio(self) -> float:
        return float(np.sqrt(self.excess @ np.linalg.solve(self.covariance, self.excess)))


@dataclass(frozen=True)
class Moments:
    """`parameters` holds each period's log rate, and then the effects' coefficients."""

    parameters: Floats
    covariance: Floats
    check: Batch
    iterations: int
    n_runs: int


def columns_of(period: int, n_periods: int, n_parameters: int) -> Ints:
    return np.array([period, *range(n_periods, n_parameters)])


def fit_by_moments(
    periods: list[Period], targets: Floats, start: Floats, names: list[str], n_runs: int, seed: int, progress: Progress
) -> Moments:
    """`n_runs` is the size of the batch that checks the estimate."""
    parameters, few, checks, total = start, max(64, 10 * len(start)), 0, 0
    size, derivative, n_actors = few, None, np.array([period.n_actors for period in periods])
    n_runs = max(n_runs, 70 * len(start))
    for iteration in range(1, _MOST_ITERATIONS + 1):
        batch = _simulate(periods, parameters, targets, size, derive_seed(seed, iteration), progress)
        _check_identified(batch, names)
        total, ratio = total + size, batch.overall_ratio
        progress.report("method of moments", 1 - 0.85**iteration, iteration=iteration, overall_ratio=ratio)
        if size >= n_runs:
            if ratio < MOST_OVERALL_RATIO and np.abs(batch.t_ratios).max() < MOST_T_RATIO:
                inverse = np.linalg.inv(batch.derivative)
                return Moments(parameters, inverse @ batch.covariance @ inverse.T, batch, iteration, total)
            if (checks := checks + 1) == _MOST_CHECKS:
                break
        # A small batch's derivative is noisy, so it is pooled with the last ones, and far off it leans to its diagonal.
        lean = min(0.2, 0.04 * ratio)
        rough = (1 - lean) * batch.derivative + lean * np.diag(np.abs(np.diag(batch.derivative)))
        derivative = batch.derivative if size > few else rough if derivative is None else (rough + derivative) / 2
        step = -np.linalg.solve(derivative, batch.excess)
        divergence = step @ batch.information @ step / (np.exp(parameters[: len(periods)]) @ n_actors)
        parameters = parameters + step * min(1, np.sqrt(_MOST_DIVERGENCE / max(divergence, 1e-300)))
        if parameters[: len(periods)].max() > np.log(MOST_RATE):
            raise BlockfitError(
                f"'{names[parameters[: len(periods)].argmax()]}' grows past {MOST_RATE}: the waves differ more than "
                "this model can explain as gradual change. Use waves that lie closer, or a tergm."
            )
        if size > few:
            size = min(3 * size, n_runs) if checks == 0 else min(size * 3 // 2, 3 * n_runs)
        elif ratio < 0.5 + np.sqrt(2 * len(start) / size) or iteration >= _MOST_ITERATIONS // 2:
            size = -(-n_runs // 6)
    worst = int(np.abs(batch.t_ratios).argmax())
    raise BlockfitError(
        f"The estimate did not converge: the overall ratio stays at {ratio:.2f}, and the t-ratio of '{names[worst]}' "
        f"at {batch.t_ratios[worst]:.2f}. The model cannot reproduce that statistic. Remove or replace the effect; "
        "gwespFF is steadier than transTrip."
    )


def _simulate(
    periods: list[Period], parameters: Floats, targets: Floats, size: int, seed: int, progress: Progress
) -> Batch:
    columns = [columns_of(number, len(periods), len(parameters)) for number in range(len(periods))]
    processes = parallel_map(lambda k: Process(periods[k], parameters[columns[k]], progress), range(len(periods)))

    def run(unit: tuple[int, int]) -> Floats:
        number, piece = unit
        return np.hstack(processes[number].simulate(len(range(piece, size, _PIECES)), derive_seed(seed, *unit))[:2])

    runs = parallel_map(run, itertools.product(range(len(periods)), range(_PIECES)))
    excess, (covariance, derivative, information) = -targets, np.zeros((3, len(parameters), len(parameters)))
    for number, own in enumerate(columns):
        # Periods are independent, so only the covariances inside each are more than noise.
        drawn, cells = np.vstack(runs[number * _PIECES :][:_PIECES]), np.ix_(own, own)
        (statistics, scores), moments = np.split(drawn.mean(axis=0), 2), np.cov(drawn.T).reshape(2, len(own), 2, -1)
        covariance[cells] += moments[0, :, 0]
        derivative[cells] += moments[0, :, 1]
        information[cells] += moments[1, :, 1]
        # Scores have mean 0, so what their mean in these runs explains of the statistics' is noise.
        excess[own] += statistics - moments[0, :, 1] @ _solve(moments[1, :, 1], scores)
    return Batch(excess, covariance, derivative, information, size)


def _solve(covariance: Floats, values: Floats) -> Floats:
    """Leaves out the directions that vary by rounding alone, as when an attribute is constant in one period."""
    scales = np.sqrt(np.diag(covariance)).clip(1e-5)
    return np.linalg.lstsq(covariance / np.outer(scales, scales), values / scales, rcond=1e-9)[0] / scales


def _check_identified(batch: Batch, names: list[str]) -> None:
    for matrix in (batch.covariance, batch.information):
        for column, others in drop_aliased(
            np.where(np.abs(matrix) < 1e-20, 0, matrix), np.ones(len(names), bool)
        ).items():
            cause = f"is collinear with {listing(names[other] for other in others)}" if others else "never varies"
            raise BlockfitError(f"'{names[column]}' {cause} in simulation, so it cannot be estimated. Remove it.")
