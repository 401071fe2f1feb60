"""Monte Carlo maximum likelihood.

Far from the maximum, small samples give Newton steps, each held to a trust region and taken back if it overshoots or
makes the chains degenerate. Once the observed statistics lie inside the simulated cloud, importance sampling finds the
maximum, and the sample grows until the Monte Carlo error is small enough.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from blockfit.arrays import Flags, Floats, NamedArrays
from blockfit.ergms.likelihood.ensemble import Ensemble
from blockfit.ergms.likelihood.importance import Reweighted, influence, maximise, reweight
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, linear
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.ergms.sampler.degeneracy import DegeneracyError
from blockfit.ergms.sampler.draws import CHAINS
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import inverse, solve
from blockfit.inference.mixing import effective_size, r_hat
from blockfit.progress import Progress
from blockfit.rng import derive_seed

MOST_ITERATIONS = 80
MOST_R_HAT = 1.05
_MOST_RETREATS = 6
_MOST_STALLS = 8
_NEAR, _VERY_NEAR = 3.0, 0.4  # in standard deviations, from the simulated mean to the observed statistics


@dataclass(frozen=True)
class MonteCarloFit:
    """`trace[chain, draw]` is the last sample's statistics less the observed ones."""

    estimate: Solution
    monte_carlo_errors: Floats
    trace: Floats
    iterations: int
    acceptance_rate: float
    ensemble: Ensemble

    @property
    def error_shares(self) -> Floats:
        """Each free coefficient's Monte Carlo error over its standard error."""
        free = self.estimate.free
        return self.monte_carlo_errors[free] / np.sqrt(np.diag(self.estimate.covariance)[free])


@dataclass
class _Search:
    """All that a checkpoint holds.

    `anchor` is the last point that sampled well, where the likelihood rose towards `values` at `slope`. `radius` is
    the most that a step may change any pair's log-odds. `kept[block, chain, draw]` is what has been drawn at `values`.
    """

    values: Floats
    anchor: Floats
    ensemble: Ensemble
    kept: Floats
    draws: int
    slope: float = math.inf
    radius: float = 2.0
    iteration: int = 0
    retreats: int = 0
    stalls: int = 0

    def go_to(self, values: Floats, slope: float) -> None:
        self.values, self.slope, self.kept = values, slope, self.kept[:, :, :0]
        self.draws = _least_draws(self.kept.shape[3])

    def step_back(self, share: float) -> None:
        self.go_to(self.anchor + share * (self.values - self.anchor), self.slope * share)
        self.radius /= 2

    def step_on(self, step: Floats, gradient: Floats, rows: Rows) -> None:
        reach = np.abs(linear(rows, step)).max(initial=0)
        if reach > self.radius:
            step, self.radius = step * self.radius / reach, 1.5 * self.radius
        self.anchor = self.values
        self.go_to(self.values + step, float(gradient @ step))

    def to_arrays(self) -> NamedArrays:
        plain = {name: np.array(value) for name, value in vars(self).items() if name != "ensemble"}
        return plain | self.ensemble.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        plain = {field.name: np.array(arrays[field.name]) for field in fields(cls) if field.name != "ensemble"}
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in plain.items()}
        return cls(ensemble=Ensemble.from_arrays(arrays), **values)


def fit_by_monte_carlo(
    local: LocalModel, rows: Rows, start: Start, tolerance: float, seed: int, progress: Progress
) -> MonteCarloFit:
    """Stop when each coefficient's Monte Carlo error is at most `tolerance` times its standard error."""
    free, (n_blocks, width) = start.guess.free, start.observed.shape
    search = _Search(
        values=start.guess.values,
        anchor=np.where(free, start.independent.values, start.guess.values),
        ensemble=Ensemble.observed(local),
        kept=np.empty((n_blocks, CHAINS, 0, width)),
        draws=_least_draws(width),
    )
    if saved := progress.restore("mle"):
        search = _Search.from_arrays(saved)
    distance, done = None, 0.0
    while search.iteration < MOST_ITERATIONS and search.stalls < _MOST_STALLS:
        progress.checkpoint("mle", search.to_arrays)
        progress.report("Monte Carlo MLE", done, iteration=search.iteration, distance=distance)
        search.iteration += 1
        adding = search.kept.size > 0
        try:
            sample, ensemble = search.ensemble.sample(
                local, search.values, search.draws, derive_seed(seed, search.iteration), progress, burn_in=not adding
            )
        except DegeneracyError:
            if search.retreats == _MOST_RETREATS:
                raise
            search.retreats += 1
            search.step_back(0.5)
            continue

        search.kept = np.concatenate([search.kept, sample.statistics - start.observed[:, None, None]], axis=2)
        deviations, drawn = search.kept.reshape(n_blocks, -1, width), search.kept.shape[2]
        sampled = reweight(local, deviations, np.zeros(len(free)))
        step = _newton_step(sampled, free)
        distance = math.sqrt(abs(float(step @ sampled.excess)))
        slope = float(sampled.excess @ (search.anchor - search.values))
        if distance > _NEAR and slope < -1.5 * search.slope:
            search.step_back(max(0.2, search.slope / (search.slope - slope)))
            continue

        search.ensemble = ensemble
        maximum = maximise(local, deviations, sampled, free) if distance < _NEAR else None
        if maximum is None:
            search.stalls += distance < _VERY_NEAR
            search.step_on(step, -sampled.excess, rows)
            continue
        found = _assess(local, start.guess, search, maximum, sample.acceptance_rate)
        shortfall = np.max(found.error_shares**2, initial=0) / tolerance**2
        if shortfall <= 1 and r_hat(found.trace).max() <= MOST_R_HAT:
            return found
        if adding or distance**2 < _VERY_NEAR**2 + free.sum() / drawn:
            search.draws, done = int(drawn * np.clip(shortfall - 0.95, 0.15, 3)), max(done, min(1, 1 / shortfall))
        else:
            search.step_on(maximum.shift, -sampled.excess, rows)
    raise _no_maximum(local, rows, start.guess, search)


def _least_draws(n_statistics: int) -> int:
    return max(48, 2 * n_statistics)


def _assess(local: LocalModel, guess: Solution, search: _Search, maximum: Reweighted, accepted: float) -> MonteCarloFit:
    covariance = inverse(maximum.covariance, guess.free)
    estimate = replace(guess, values=search.values + maximum.shift, covariance=covariance)
    trace, deviations = local.total(search.kept), search.kept.reshape(len(search.kept), -1, search.kept.shape[3])
    pulls = influence(local, deviations, maximum, guess.free).reshape(trace.shape)
    errors = np.sqrt(pulls.var(axis=(0, 1)) / effective_size(pulls))
    return MonteCarloFit(estimate, errors, trace, search.iteration, accepted, search.ensemble)


def _newton_step(sampled: Reweighted, free: Flags) -> Floats:
    """A statistic that did not vary in the sample is given a little variance, so that its step stays finite."""
    variances = np.diag(sampled.covariance)
    floor = np.where(variances > 0, 1e-9 * variances, 1e-2)
    return solve(sampled.covariance + np.diag(floor), -sampled.excess, free)


def _no_maximum(local: LocalModel, rows: Rows, guess: Solution, search: _Search) -> BlockfitError:
    spread = np.sqrt(np.bincount(rows.columns.ravel(), rows.values.ravel() ** 2, len(local.names)))
    name = local.names[int(np.argmax(np.where(local.dependent, np.abs(search.values - guess.values) * spread, -1)))]
    if search.stalls >= _MOST_STALLS:
        return BlockfitError(
            "The MLE does not seem to exist: the observed statistics lie on the edge of what is possible, and the "
            f"coefficient of '{name}' runs off. Remove that term; in a tiny network, method 'exact' gives a proof."
        )
    return DegeneracyError(
        f"The MLE did not converge in {MOST_ITERATIONS} iterations: simulated networks do not settle around the "
        f"observed one, which is a sign of degeneracy. Remove or replace the term '{name}', or lower its decay."
    )
