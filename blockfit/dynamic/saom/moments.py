"""The method of moments: the parameters at which simulated periods match the observed statistics on average.

The statistics' derivatives come from their covariance with the runs' scores. The last batch of runs checks the
estimate, and then refines it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from blockfit.arrays import Floats, NamedArrays
from blockfit.dynamic.saom.parameters import HELD, Parameters
from blockfit.dynamic.saom.periods import Period, Process
from blockfit.errors import BlockfitError, DegeneracyError, listing
from blockfit.inference.algebra import drop_aliased
from blockfit.inference.approximation import Batch, Equations, Slope, approximate
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

MOST_T_RATIO, MOST_OVERALL_RATIO = 0.1, 0.25
MOST_RATE = 200
_PIECES = 8  # of a batch, at the least
_COHORTS_AT_ONCE = 64
_MOST_DIVERGENCE = 0.15  # how much a step may change an actor's choice, as twice the Kullback-Leibler divergence
_BOLD_FOR_A_RATE = 0.7
_MATRICES = "derivative", "covariance", "information"


@dataclass(frozen=True)
class Moments:
    """`point` has the logarithms of basic rates. `by_cohort` has, for all columns, the statistics' mean `excess` over
    their targets, their `covariance` and their `derivative`."""

    point: Floats
    covariance: Floats
    monte_carlo_errors: Floats
    t_ratios: Floats
    overall_ratio: float
    iterations: int
    n_runs: int
    by_cohort: NamedArrays


def fit_by_moments(
    periods: list[Period],
    parameters: Parameters,
    targets: Floats,
    start: Floats,
    n_runs: int,
    seed: int,
    progress: Progress,
) -> Moments:
    """`targets` are by cohort and column, and `n_runs` is the size of the batch that checks the estimate."""
    equations = _MomentEquations(periods, parameters, targets, seed, progress)
    equations.least_check = max(n_runs, 70 * len(start))
    root = approximate(equations, start, 1 / np.sqrt(equations.least_check), "method of moments", progress, patience=20)
    for side, shares in zip(("less", "more"), root.average.moments["sides"], strict=True):
        for place in np.flatnonzero(shares == 0):
            raise BlockfitError(
                f"'{parameters.names[place]}' has no finite estimate: no run has {side} of its statistic than the "
                "data. Remove the effect, or put it in test()."
            )
    ratios, errors = equations.ratios(root.check), root.monte_carlo_errors
    covariance = root.slope.covariance * (1 + (errors**2 / np.diag(root.slope.covariance)).max())
    return Moments(root.estimate, covariance, errors, *ratios, root.n_batches, root.n_draws, root.average.moments)


class _MomentEquations(Equations):
    def __init__(
        self, periods: list[Period], parameters: Parameters, targets: Floats, seed: int, progress: Progress
    ) -> None:
        self._periods, self._parameters, self._targets = periods, parameters, targets
        self._seed, self._progress = seed, progress
        self.least_size, self._information = max(64, 10 * targets.shape[1]), np.empty(0)

    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        parameters = self._parameters
        if (rates := np.where(parameters.is_basic_rate, point, 0)).max() > np.log(MOST_RATE):
            several = " Or, if one small network is to blame, set `shared_rates`." * any(self._networks)
            raise BlockfitError(
                f"'{parameters.names[rates.argmax()]}' grows past {MOST_RATE}: the waves differ more than this model "
                f"can explain as gradual change. Use waves that lie closer, or a tergm.{several}"
            )
        batch = self._simulate(point, size, derive_seed(self._seed, self.next_run()))
        self._information = parameters.pooled(batch.moments["information"])
        for matrix in (parameters.pooled(batch.moments["covariance"]), self._information):
            _check_identified(matrix, parameters.names, point if self.n_runs > 1 else None)
        lean = min(0.2, 0.04 * max(self.ratios(batch)[1] - 1, 0))
        return batch._replace(moments=batch.moments | {"lean": np.array(lean)})

    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope:
        """A small batch's derivative is noisy, so far off it leans to a steady guess."""
        derivative, covariance, information = (self._parameters.pooled(moments[name]) for name in _MATRICES)
        if lean := moments["lean"]:
            derivative += lean * (_steady_guess(derivative, covariance, information) - derivative)
        gain: Any = np.linalg.inv(derivative)
        return Slope(gain, gain @ covariance @ gain.T, np.ones(len(point), bool))

    def reach(self, point: Floats, step: Floats) -> float:
        """The boldest for any variable. The information about a rate's logarithm is the number of its choices."""
        is_rate, variables = self._parameters.is_basic_rate, self._parameters.variables
        choices = np.bincount(variables, np.diag(self._information) * is_rate)
        divergences = np.bincount(variables, step * ((self._information * (variables[:, None] == variables)) @ step))
        bold = np.sqrt((divergences / choices).max(initial=0) / _MOST_DIVERGENCE)
        return float(max(bold, np.abs(step[is_rate]).max() / _BOLD_FOR_A_RATE))

    def shortfall(self, average: Batch, check: Batch) -> float:
        t_ratios, overall = self.ratios(check)
        has_failed = overall >= MOST_OVERALL_RATIO or np.abs(t_ratios).max() >= MOST_T_RATIO
        return 1.5 * has_failed

    def failure(self, point: Floats, batch: Batch) -> BlockfitError:
        t_ratios, overall = self.ratios(batch)
        worst = int(np.abs(t_ratios).argmax())
        return BlockfitError(
            f"The estimate did not converge: the overall ratio stays at {overall:.2f}, and the t-ratio of "
            f"'{self._parameters.names[worst]}' at {t_ratios[worst]:.2f}. The model cannot reproduce that statistic. "
            "Remove or replace an effect, or put it in test(); gwespFF is steadier than transTrip."
        )

    def ratios(self, batch: Batch) -> tuple[Floats, float]:
        """Each statistic's mean less its target in standard deviations, and the most that any combination's is."""
        excess, covariance = -batch.score, self._parameters.pooled(batch.moments["covariance"])
        return excess / np.sqrt(np.diag(covariance)), float(np.sqrt(excess @ np.linalg.solve(covariance, excess)))

    @property
    def _networks(self) -> set[int]:
        return {period.passage.cohort.network for period in self._periods}

    def _simulate(self, point: Floats, size: int, seed: int) -> Batch:
        """Its `information` is the covariance of the runs' scores, and its `sides` the shares of runs that fall short
        of each target and that pass it."""
        coefficients, n_pieces = self._parameters.spread(point), -(-_PIECES // len(self._periods))

        def of_cohort(number: int) -> tuple[Floats, Floats]:
            process = Process(self._periods[number], coefficients[number], self._progress)

            def piece(place: int) -> Floats:
                count = len(range(place, size, n_pieces))
                return np.hstack(process.simulate(count, derive_seed(seed, number, place)))

            drawn = np.vstack(parallel_map(piece, range(n_pieces)))
            (statistics, scores), moments = np.hsplit(drawn, 2), np.cov(drawn.T).reshape(2, drawn.shape[1] // 2, 2, -1)
            # Scores have mean 0, so what they explain of the statistics is noise.
            excess = statistics - self._targets[number]
            return np.array([excess - scores @ _solve(moments[1, :, 1], moments[1, :, 0]), excess]), moments

        gaps, by_cohort = np.zeros((2, size, len(point))), []
        for numbers in np.array_split(np.arange(len(self._periods)), -(-len(self._periods) // _COHORTS_AT_ONCE)):
            found = parallel_map(of_cohort, numbers.tolist())
            for places, (excess, moments) in zip(self._parameters.places[numbers], found, strict=True):
                gaps[..., places[places != HELD]] -= excess[..., places != HELD]
                by_cohort.append((excess[0].mean(axis=0), moments[0, :, 1], moments[0, :, 0], moments[1, :, 1]))
        stacked = map(np.array, zip(*by_cohort, strict=True))
        sides = (np.array([gaps[1], -gaps[1]]) > 1e-8 * gaps[1].std(axis=0)).mean(axis=1)
        return Batch(gaps[:1], dict(zip(("excess", *_MATRICES), stacked, strict=True)) | {"sides": sides})


def _steady_guess(derivative: Floats, covariance: Floats, information: Floats) -> Floats:
    """The derivative, were each statistic correlated with its own score alone, and all equally, once both are made
    independent. That is a multiple of the two matrices' geometric mean. A diagonal would creep along ridges."""
    ratios, directions = linalg.eigh(information, covariance)
    roots, duals = np.sqrt(ratios.clip(1e-12)), covariance @ directions
    return duals * roots * np.abs(np.diag(directions.T @ derivative @ directions) / roots).mean() @ duals.T


def _solve(covariance: Floats, values: Floats) -> Floats:
    """Leaves out the directions that vary by rounding alone, as when an attribute is constant in one period."""
    scales = np.sqrt(np.diag(covariance)).clip(1e-5)[:, None]
    return np.linalg.lstsq(covariance / (scales * scales.T), values / scales, rcond=1e-9)[0] / scales


def _check_identified(matrix: Floats, names: list[str], reached: Floats | None) -> None:
    """What varied freely at the start, and does not at a point that the fit has `reached`, has run off."""
    for column, others in drop_aliased(np.where(np.abs(matrix) < 1e-20, 0, matrix), np.ones(len(names), bool)).items():
        if reached is not None:
            partners = f", with {listing(names[other] for other in others)}" * bool(others)
            raise DegeneracyError(
                f"The estimate of '{names[column]}' runs off to {reached[column]:.3g}{partners}. The data may have no "
                "finite one, as when no returned tie ever ends. Remove the effect, or put it in test()."
            )
        cause = f"is collinear with {listing(names[other] for other in others)}" if others else "never varies"
        raise BlockfitError(f"'{names[column]}' {cause} in simulation, so it cannot be estimated. Remove it.")
