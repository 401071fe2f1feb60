"""The method of moments: the parameters at which simulated periods match the observed statistics on average.

The statistics' derivatives come from their covariance with the runs' scores. The last batch of runs is drawn at the
estimate, and checks it.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.dynamic.saom.periods import Period, Process
from blockfit.errors import BlockfitError, listing
from blockfit.inference.algebra import drop_aliased
from blockfit.inference.approximation import Batch, Equations, Slope, approximate
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

MOST_T_RATIO, MOST_OVERALL_RATIO = 0.1, 0.25
MOST_RATE = 200
_PIECES = 4
_MOST_DIVERGENCE = 0.15  # how much a step may change an actor's choice, as twice the Kullback-Leibler divergence


@dataclass(frozen=True)
class Moments:
    """`parameters` holds each period's log rate, and then the effects' coefficients."""

    parameters: Floats
    covariance: Floats
    t_ratios: Floats
    overall_ratio: float
    iterations: int
    n_runs: int


def columns_of(period: int, n_periods: int, n_parameters: int) -> Ints:
    return np.array([period, *range(n_periods, n_parameters)])


def fit_by_moments(
    periods: list[Period], targets: Floats, start: Floats, names: list[str], n_runs: int, seed: int, progress: Progress
) -> Moments:
    """`n_runs` is the size of the batch that checks the estimate."""
    equations = _MomentEquations(periods, targets, names, seed, progress)
    equations.least_check = max(n_runs, 70 * len(start))
    root = approximate(equations, start, 1 / np.sqrt(equations.least_check), "method of moments", progress, patience=20)
    return Moments(root.checked, root.slope.covariance, *_ratios(root.check), root.n_batches, root.n_draws)


def _ratios(batch: Batch) -> tuple[Floats, float]:
    """Each statistic's mean less its target in standard deviations, and the most that any combination's is."""
    excess, covariance = -batch.score, batch.moments["covariance"]
    return excess / np.sqrt(np.diag(covariance)), float(np.sqrt(excess @ np.linalg.solve(covariance, excess)))


class _MomentEquations(Equations):
    def __init__(self, periods: list[Period], targets: Floats, names: list[str], seed: int, progress: Progress) -> None:
        self._periods, self._targets, self._names, self._seed, self._progress = periods, targets, names, seed, progress
        self.least_size, self._information = max(64, 10 * len(names)), np.empty(0)

    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        rates = point[: len(self._periods)]
        if rates.max() > np.log(MOST_RATE):
            raise BlockfitError(
                f"'{self._names[rates.argmax()]}' grows past {MOST_RATE}: the waves differ more than this model can "
                "explain as gradual change. Use waves that lie closer, or a tergm."
            )
        batch = _simulate(
            self._periods, point, self._targets, size, derive_seed(self._seed, self.next_run()), self._progress
        )
        _check_identified(batch, self._names)
        self._information = batch.moments["information"]
        return batch._replace(
            moments=batch.moments | {"lean": np.array(min(0.2, 0.04 * max(_ratios(batch)[1] - 1, 0)))}
        )

    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope:
        """A small batch's derivative is noisy, so far off it leans to its diagonal."""
        derivative, lean = moments["derivative"], moments["lean"]
        gain = np.linalg.inv((1 - lean) * derivative + lean * np.diag(np.abs(np.diag(derivative))))
        return Slope(gain, gain @ moments["covariance"] @ gain.T, np.ones(len(point), bool))

    def reach(self, point: Floats, step: Floats) -> float:
        choices = np.exp(point[: len(self._periods)]) @ [period.n_actors for period in self._periods]
        return float(np.sqrt(max(step @ self._information @ step, 0) / choices / _MOST_DIVERGENCE))

    def shortfall(self, average: Batch, check: Batch) -> float:
        t_ratios, overall = _ratios(check)
        has_failed = overall >= MOST_OVERALL_RATIO or np.abs(t_ratios).max() >= MOST_T_RATIO
        return 1.5 * has_failed

    def failure(self, point: Floats, batch: Batch) -> BlockfitError:
        t_ratios, overall = _ratios(batch)
        worst = int(np.abs(t_ratios).argmax())
        return BlockfitError(
            f"The estimate did not converge: the overall ratio stays at {overall:.2f}, and the t-ratio of "
            f"'{self._names[worst]}' at {t_ratios[worst]:.2f}. The model cannot reproduce that statistic. Remove or "
            "replace the effect; gwespFF is steadier than transTrip."
        )


def _simulate(
    periods: list[Period], parameters: Floats, targets: Floats, size: int, seed: int, progress: Progress
) -> Batch:
    """Its `information` is the covariance of the runs' scores."""
    columns = [columns_of(number, len(periods), len(parameters)) for number in range(len(periods))]
    processes = parallel_map(lambda k: Process(periods[k], parameters[columns[k]], progress), range(len(periods)))

    def run(unit: tuple[int, int]) -> Floats:
        number, piece = unit
        return np.hstack(processes[number].simulate(len(range(piece, size, _PIECES)), derive_seed(seed, *unit))[:2])

    runs = parallel_map(run, itertools.product(range(len(periods)), range(_PIECES)))
    gaps, (covariance, derivative, information) = np.tile(targets, (size, 1)), np.zeros((3, *[len(parameters)] * 2))
    for number, own in enumerate(columns):
        # Periods are independent, so only the covariances inside each are more than noise.
        drawn, cells = np.vstack(runs[number * _PIECES :][:_PIECES]), np.ix_(own, own)
        (statistics, scores), moments = np.hsplit(drawn, 2), np.cov(drawn.T).reshape(2, len(own), 2, -1)
        covariance[cells] += moments[0, :, 0]
        derivative[cells] += moments[0, :, 1]
        information[cells] += moments[1, :, 1]
        # Scores have mean 0, so what they explain of the statistics is noise.
        gaps[:, own] -= statistics - scores @ _solve(moments[1, :, 1], moments[1, :, 0])
    return Batch(gaps[None], {"covariance": covariance, "derivative": derivative, "information": information})


def _solve(covariance: Floats, values: Floats) -> Floats:
    """Leaves out the directions that vary by rounding alone, as when an attribute is constant in one period."""
    scales = np.sqrt(np.diag(covariance)).clip(1e-5)[:, None]
    return np.linalg.lstsq(covariance / (scales * scales.T), values / scales, rcond=1e-9)[0] / scales


def _check_identified(batch: Batch, names: list[str]) -> None:
    for matrix in (batch.moments["covariance"], batch.moments["information"]):
        for column, others in drop_aliased(
            np.where(np.abs(matrix) < 1e-20, 0, matrix), np.ones(len(names), bool)
        ).items():
            cause = f"is collinear with {listing(names[other] for other in others)}" if others else "never varies"
            raise BlockfitError(f"'{names[column]}' {cause} in simulation, so it cannot be estimated. Remove it.")
