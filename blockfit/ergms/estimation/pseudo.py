"""The method `mple`, and the choice of its standard errors."""

from dataclasses import replace

import numpy as np

from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.jackknife import MOST_ENTRIES, Errors, Jackknife, with_variances
from blockfit.ergms.pseudolikelihood.design import likelihood_covariance
from blockfit.ergms.pseudolikelihood.godambe import godambe
from blockfit.ergms.pseudolikelihood.interactions import observed_godambe
from blockfit.ergms.pseudolikelihood.regression import Solution, evaluate_blocks
from blockfit.ergms.resemblance import Resemblance
from blockfit.ergms.results import INFORMATION, UNAVAILABLE, UNCOUNTED, Finding
from blockfit.ergms.sampler.probe import probe
from blockfit.errors import DegeneracyError
from blockfit.rng import derive_seed

ENOUGH_BLOCKS = 10
ENOUGH_FREEDOM = 10
MANY_TIES = 2_000  # fewer are quickly simulated
_NO_LIKELIHOOD = "A pseudolikelihood is no likelihood, and gives no AIC. Use method 'mle'."


def independent_finding(problem: Estimation) -> Finding:
    """Without dependence the pseudolikelihood is the likelihood, and every method gives its maximum."""
    mple, naive = problem.mple, {"naive_std_error": np.sqrt(np.diag(problem.mple.covariance))}
    errors = Errors.normal(likelihood_covariance(problem.design.rows, mple), INFORMATION)
    likelihood = UNCOUNTED if problem.local.model.space.bounds else (mple.log_likelihood, 0)
    return Finding(problem.options.estimator, mple, errors, likelihood, naive)


def by_pseudolikelihood(problem: Estimation) -> Finding:
    return problem.by_tangents(lambda linear: linear.mple, _with_errors)


def _with_errors(problem: Estimation, mple: Solution) -> Finding:
    problem.progress.report("standard errors", 0)
    errors, resemblance = _robust_errors(problem)
    naive = {"naive_std_error": np.sqrt(np.diag(mple.covariance))}
    return Finding("mple", mple, errors, _NO_LIKELIHOOD, naive, resemblance=resemblance)


def _robust_errors(problem: Estimation) -> tuple[Errors, Resemblance | None]:
    mple, wanted, jackknife = problem.mple, problem.options.std_errors, _jackknife(problem)
    errors, blocks = jackknife.errors(), jackknife.blocks[mple.reported]
    has_errors = (blocks > 1).any()
    if wanted == "godambe" or (wanted == "auto" and (blocks < ENOUGH_BLOCKS).any()):
        try:
            sandwich, resemblance = _godambe_errors(problem)
        except DegeneracyError as error:
            fallback = "the jackknife's are given" if has_errors else "there are none"
            errors.warnings.append(f"Standard errors could not be simulated, so {fallback}. {error}")
        else:
            return _at_least(sandwich, jackknife) if wanted == "auto" else sandwich, resemblance
    if has_errors and (fewest := blocks[blocks > 1].min()) < ENOUGH_BLOCKS:
        # A few blocks may agree by chance, and the naive errors are too small if anything.
        is_rough = (jackknife.blocks > 1) & (jackknife.blocks < ENOUGH_BLOCKS)
        lacking = (np.diag(mple.covariance) - errors.variances).clip(0) * is_rough
        method = errors.method + ", and no less than the naive errors" * bool(lacking.any())
        errors = replace(errors, covariance=errors.covariance + with_variances(mple.covariance, lacking), method=method)
        errors.warnings.append(f"The jackknife rests on as few as {fewest:.1f} effective blocks, so it is rough.")
    return errors if has_errors or wanted == "jackknife" else replace(errors, method=UNAVAILABLE), None


def _at_least(sandwich: Errors, jackknife: Jackknife) -> Errors:
    """The jackknife's excess is over the naive variance, of which the sandwich has already explained some."""
    explained = (sandwich.variances - jackknife.naive).clip(0)
    return replace(jackknife, excess=(jackknife.excess - explained).clip(0)).widen(sandwich)


def _jackknife(problem: Estimation) -> Jackknife:
    local, design, mple = problem.local, problem.design, problem.mple
    if len(local.blocks) < 2 or len(local.blocks) * len(local.model.statistics) ** 2 > MOST_ENTRIES:
        return Jackknife.of(np.empty((1, 0)), np.empty(0), np.empty(0), len(local.names))
    places = local.parameters.statistic_of
    scores, hessians = evaluate_blocks(design.rows, design.starts, mple.values, places, problem.progress)
    return Jackknife.of_statistics(local.parameters, scores, hessians, mple.free)


def _godambe_errors(problem: Estimation) -> tuple[Errors, Resemblance | None]:
    local, mple, progress = problem.local, problem.mple, problem.progress
    seed = derive_seed(problem.seed, "godambe")
    # A term that is fixed or infinite may keep two ties from ever being seen together.
    may_exclude = np.delete(local.dependent & (mple.values != 0), mple.reported).any()
    is_local = all(count.histogram.interacts_nearby for count in local.model.statistics.counts)
    if problem.options.std_errors == "auto" and local.n_free[1] >= MANY_TIES and is_local and not may_exclude:
        warnings = probe(local, mple.values, seed, progress)
        observed = observed_godambe(local, problem.design, mple, seed, progress)
        if (observed.degrees_of_freedom[mple.reported] >= ENOUGH_FREEDOM).all():
            return replace(observed, warnings=warnings), None
    return godambe(local, problem.design, mple, problem.options.error_draws, seed, progress)
