"""The method `mple`, and the choice of its standard errors."""

from dataclasses import replace

import numpy as np

from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.pseudolikelihood.interactions import observed_godambe
from blockfit.ergms.pseudolikelihood.sandwich import Errors, godambe, jackknife
from blockfit.ergms.results import GODAMBE, JACKKNIFE, OBSERVED_GODAMBE, UNAVAILABLE, PartOutcome
from blockfit.ergms.sampler.degeneracy import DegeneracyError
from blockfit.ergms.sampler.probe import probe
from blockfit.rng import derive_seed

ENOUGH_BLOCKS = 10
ENOUGH_FREEDOM = 10
MANY_TIES = 2_000  # fewer are quickly simulated


def by_pseudolikelihood(problem: Estimation) -> PartOutcome:
    mple = problem.mple
    problem.progress.report("standard errors", 0)
    errors, method = _robust_errors(problem)
    naive = np.sqrt(np.diag(mple.covariance))
    fitted = problem.solved(mple, method, errors.variances, errors.degrees_of_freedom, naive_std_error=naive)
    fitted.summary.log_pseudolikelihood = float(mple.log_likelihood)
    fitted.summary.log_likelihood_note = "A pseudolikelihood is no likelihood, and gives no AIC. Use method 'mle'."
    fitted.warnings += errors.warnings
    return fitted


def _robust_errors(problem: Estimation) -> tuple[Errors, str]:
    mple, wanted = problem.mple, problem.options.std_errors
    by_blocks = jackknife(problem.local, problem.design, mple, problem.progress)
    blocks = by_blocks.degrees_of_freedom[mple.reported] + 1
    has_errors = (blocks > 1).any()
    if wanted == "godambe" or (wanted == "auto" and (blocks < ENOUGH_BLOCKS).any()):
        try:
            return _godambe_errors(problem)
        except DegeneracyError as error:
            fallback = "the jackknife's are given" if has_errors else "there are none"
            by_blocks.warnings.append(f"Standard errors could not be simulated, so {fallback}. {error}")
    if has_errors and (fewest := blocks[blocks > 1].min()) < ENOUGH_BLOCKS:
        by_blocks.warnings.append(f"The jackknife rests on as few as {fewest:.1f} effective blocks, so it is rough.")
    return by_blocks, JACKKNIFE if has_errors or wanted == "jackknife" else UNAVAILABLE


def _godambe_errors(problem: Estimation) -> tuple[Errors, str]:
    local, mple, progress = problem.local, problem.mple, problem.progress
    seed = derive_seed(problem.seed, "godambe")
    # A term that is fixed or infinite may keep two ties from ever being seen together.
    may_exclude = np.delete(local.dependent & ~mple.collinear, mple.reported).any()
    if problem.options.std_errors == "auto" and local.n_free[1] >= MANY_TIES and not may_exclude:
        warnings = probe(local, mple.values, seed, progress)
        observed = observed_godambe(local, problem.design, mple, seed, progress)
        if (observed.degrees_of_freedom[mple.reported] >= ENOUGH_FREEDOM).all():
            return replace(observed, warnings=warnings), OBSERVED_GODAMBE
    return godambe(local, problem.design, mple, problem.options.error_draws, seed, progress), GODAMBE
