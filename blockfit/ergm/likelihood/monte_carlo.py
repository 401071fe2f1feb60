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
from blockfit.ergm.likelihood.ensemble import Ensemble
from blockfit.ergm.likelihood.importance import Reweighted, influence, maximise, reweight
from blockfit.ergm.likelihood.start import Start
from blockfit.ergm.local import LocalModel
from blockfit.ergm.pseudolikelihood.regression import Estimate, linear, solve
from blockfit.ergm.pseudolikelihood.rows import Rows
from blockfit.ergm.sampler.degeneracy import DegeneracyError
from blockfit.ergm.sampler.draws import CHAINS
from blockfit.ergm.sampler.mixing import effective_size, r_hat
from blockfit.errors import BlockfitError
from blockfit.progress import Progress
from blockfit.rng import derive_seed

MOST_ITERATIONS = 80
MOST_R_HAT = 1.05
_MOST_RETREATS = 6
_MOST_STALLS = 8
_LEAST_DRAWS = 48


@dataclass(frozen=True)
class MonteCarloFit:
    """`trace[chain, draw]` is the last sample's statistics less the observed ones."""

    estimate: Estimate
    monte_carlo_errors: Floats
    trace: Floats
    iterations: int
    acceptance_rate: float
    ensemble: Ensemble


@dataclass(frozen=True)
class _Search:
    """`anchor` is the last point that sampled well, where the likelihood rose towards `values` at `slope`.

    `radius` is the most that a step may change any pair's log-odds.
    """

    values: Floats
    anchor: Floats
    ensemble: Ensemble
    draws: int
    slope: float = math.inf
    radius: float = 2.0
    iteration: int = 0
    retreats: int = 0
    stalls: int = 0

    def back(self, share: float) -> Self:
        values = self.anchor + share * (self.values - self.anchor)
        return replace(self, values=values, slope=self.slope * share, radius=self.radius / 2)

    def to_arrays(self) -> NamedArrays:
        plain = {field.name: np.asarray(getattr(self, field.name)) for field in fields(self) if field.type != Ensemble}
        return plain | self.ensemble.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        plain: dict[str, Any] = {
            field.name: np.array(arrays[field.name])[()] for field in fields(cls) if field.type != Ensemble
        }
        return cls(ensemble=Ensemble.from_arrays(arrays), **plain)


def fit_by_monte_carlo(
    local: LocalModel, rows: Rows, start: Start, tolerance: float, seed: int, progress: Progress
) -> MonteCarloFit:
    """Stop when each coefficient's Monte Carlo error is at most `tolerance` times its standard error."""
    free = start.guess.free
    least_draws = max(_LEAST_DRAWS, 2 * len(local.model.statistics))
    anchor = np.where(free, start.independent.values, start.guess.values)
    saved = progress.restore("mle")
    search = (
        _Search.from_arrays(saved)
        if saved
        else _Search(start.guess.values, anchor, Ensemble.observed(local), least_draws)
    )
    distance = None
    while search.iteration < MOST_ITERATIONS and search.stalls < _MOST_STALLS:
        progress.checkpoint("mle", search.to_arrays)
        progress.report(
            "Monte Carlo MLE", 1 - 0.8**search.iteration, iteration=int(search.iteration), distance=distance
        )
        search = replace(search, iteration=search.iteration + 1)
        try:
            sample_seed = derive_seed(seed, int(search.iteration))
            sample, ensemble = search.ensemble.sample(local, search.values, int(search.draws), sample_seed, progress)
        except DegeneracyError:
            if search.retreats == _MOST_RETREATS:
                raise
            search = replace(search.back(0.5), retreats=search.retreats + 1, draws=least_draws)
            continue

        deviations = sample.statistics - start.observed[:, None]
        sampled = reweight(local, deviations, np.zeros(len(free)))
        step = _newton_step(sampled, free)
        distance = math.sqrt(abs(float(step @ sampled.excess)))
        if distance > 3 and (slope := float(sampled.excess @ (search.anchor - search.values))) < -1.5 * search.slope:
            search = search.back(max(0.2, search.slope / (search.slope - slope)))
            continue

        draws, stalls = search.draws, search.stalls + (distance < 0.5)
        if distance < 3 and (maximum := maximise(local, deviations, sampled, free)):
            estimate = replace(start.guess, values=search.values + maximum.shift)
            estimate.covariance = solve(maximum.covariance, np.eye(len(free)), free)
            pulls = influence(local, deviations, maximum, free).reshape(CHAINS, search.draws, -1)
            errors = np.sqrt(pulls.var(axis=(0, 1)) / effective_size(pulls))
            shortfall = (errors[free] ** 2 / np.diag(estimate.covariance)[free]).max(initial=0) / tolerance**2
            trace = local.total(deviations).reshape(pulls.shape)
            if shortfall <= 1 and r_hat(trace).max() <= MOST_R_HAT:
                return MonteCarloFit(estimate, errors, trace, int(search.iteration), sample.acceptance_rate, ensemble)
            step, stalls = maximum.shift, search.stalls
            draws = int(np.clip(1.2 * shortfall * search.draws, 1.3 * search.draws, least_draws + 2 / tolerance**2))

        reach = np.abs(linear(rows, step)).max(initial=1e-300)
        step = step * min(1, search.radius / reach)
        radius = search.radius * (1.5 if reach > search.radius else 1)
        values, slope = search.values + step, -float(sampled.excess @ step)
        search = _Search(
            values, search.values, ensemble, draws, slope, radius, search.iteration, search.retreats, stalls
        )
    raise _no_maximum(local, rows, start.guess, search)


def _newton_step(sampled: Reweighted, free: Flags) -> Floats:
    """A statistic that did not vary in the sample is given a little variance, so that its step stays finite."""
    variances = np.diag(sampled.covariance)
    floor = np.where(variances > 0, 1e-9 * variances, 1e-2)
    return solve(sampled.covariance + np.diag(floor), -sampled.excess, free)


def _no_maximum(local: LocalModel, rows: Rows, guess: Estimate, search: _Search) -> BlockfitError:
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
