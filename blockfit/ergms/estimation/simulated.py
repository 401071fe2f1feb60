"""The methods `mle` and `cd`."""

import math

import numpy as np
import polars as pl

from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Diagnostics, Fit
from blockfit.ergms.likelihood.divergence import divergence_errors, fit_by_divergence
from blockfit.ergms.likelihood.dyads import Dyads, fit_dyads, has_independent_dyads
from blockfit.ergms.likelihood.monte_carlo import MonteCarloFit, fit_by_monte_carlo
from blockfit.ergms.likelihood.path import log_likelihood
from blockfit.ergms.likelihood.start import Start, find_start
from blockfit.ergms.pseudolikelihood.sandwich import Errors
from blockfit.ergms.results import GODAMBE, INFORMATION, UNAVAILABLE, PartOutcome, mixing_of
from blockfit.ergms.sampler.degeneracy import DegeneracyError, metastability
from blockfit.rng import derive_seed


def by_likelihood(problem: Estimation) -> PartOutcome:
    local, rows, progress = problem.local, problem.design.rows, problem.progress
    start = find_start(local, rows, problem.mple, progress)
    if has_independent_dyads(local) and (fitted := _by_dyads(problem, start)):
        return fitted
    found = fit_by_monte_carlo(local, rows, start, problem.options.monte_carlo_tolerance, problem.seed, progress)
    estimate, noise = found.estimate, found.monte_carlo_errors
    method = f"{INFORMATION}, from the last sample, plus the Monte Carlo error"
    fitted = problem.solved(estimate, method, np.diag(estimate.covariance) + noise**2, monte_carlo_error=noise)

    chains, draws, _ = found.trace.shape
    fitted.summary.diagnostics = Diagnostics(
        iterations=found.iterations,
        chains=chains,
        draws=chains * draws,
        acceptance_rate=found.acceptance_rate,
        mixing=mixing_of(local.names, found.trace),
    )
    places = pl.DataFrame(np.indices((chains, draws)).reshape(2, -1).T + 1, ["chain", "draw"], orient="row")
    trace = pl.DataFrame(found.trace.reshape(chains * draws, -1), local.names, orient="row")
    fitted.tables["trace"] = places.hstack(trace)

    fitted.warnings += metastability(local, estimate.values, [block.ties for block in local.blocks], progress)
    if fitted.warnings:
        fitted.summary.log_likelihood_note = "The model is degenerate, so its true likelihood is next to nothing."
    elif problem.options.log_likelihood:
        _add_log_likelihood(fitted.summary, problem, start, found)
    else:
        fitted.summary.log_likelihood_note = "It was not asked for."
    return fitted


def _by_dyads(problem: Estimation, start: Start) -> PartOutcome | None:
    dyads = Dyads.of(problem.local, problem.seed, problem.progress)
    if not (estimate := fit_dyads(dyads, start.guess, problem.progress)):
        return None
    fitted = problem.solved(estimate, INFORMATION, np.diag(estimate.covariance))
    fitted.summary.set_log_likelihood(estimate.log_likelihood)
    fitted.warnings += dyads.shortcut.warnings(dyads.rows, problem.where)
    return fitted


def _add_log_likelihood(fit: Fit, problem: Estimation, start: Start, found: MonteCarloFit) -> None:
    estimate, seed = found.estimate, derive_seed(problem.seed, "path")
    try:
        value, error = log_likelihood(problem.local, start, estimate.values, found.ensemble, seed, problem.progress)
    except DegeneracyError:
        fit.log_likelihood_note = "The path to it from the dyad-independent model crosses degenerate models."
    else:
        # Monte Carlo error also keeps the estimate, and so its likelihood, a little short of the maximum.
        fit.set_log_likelihood(value, math.hypot(error, 0.7 * (found.error_shares**2).sum()))


def by_divergence(problem: Estimation) -> PartOutcome:
    local, rows, options, progress = problem.local, problem.design.rows, problem.options, problem.progress
    start, moves = find_start(local, rows, problem.mple, progress), options.cd_moves
    estimate, noise = fit_by_divergence(
        local, rows, start, moves, options.monte_carlo_tolerance, problem.seed, progress
    )
    try:
        seed, method = derive_seed(problem.seed, "godambe"), GODAMBE
        errors = divergence_errors(local, estimate, moves, options.error_draws, seed, progress)
    except DegeneracyError as error:
        warning = f"Standard errors could not be simulated, so there are none. {error}"
        errors, method = Errors(np.full(len(noise), np.nan), np.zeros(len(noise)), [warning]), UNAVAILABLE
    variances = errors.variances + noise**2
    fitted = problem.solved(estimate, method, variances, errors.degrees_of_freedom, monte_carlo_error=noise)
    fitted.summary.log_likelihood_note = "Contrastive divergence gives no likelihood or AIC. Use method 'mle'."
    fitted.warnings += errors.warnings
    return fitted
