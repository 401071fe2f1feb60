"""Fit a local model by the method asked for."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from blockfit.arrays import Floats
from blockfit.ergm.coefficients import Coefficient
from blockfit.ergm.likelihood import path
from blockfit.ergm.likelihood.divergence import divergence_errors, fit_by_divergence
from blockfit.ergm.likelihood.enumeration import check_enumerable, enumerate_blocks
from blockfit.ergm.likelihood.exact import ExactModel
from blockfit.ergm.likelihood.monte_carlo import fit_by_monte_carlo
from blockfit.ergm.likelihood.start import find_start
from blockfit.ergm.local import LocalModel
from blockfit.ergm.options import EntropyAxis, FitOptions
from blockfit.ergm.pseudolikelihood.design import Design, build_design, sampling_warnings
from blockfit.ergm.pseudolikelihood.regression import Estimate, regress
from blockfit.ergm.pseudolikelihood.sandwich import ENOUGH_BLOCKS, Errors, godambe, jackknife
from blockfit.ergm.results import (
    INFORMATION,
    Diagnostics,
    Fit,
    Fitted,
    describe,
    independent_fit,
    lost_terms_warnings,
    mixing_of,
)
from blockfit.ergm.sampler.degeneracy import DegeneracyError
from blockfit.errors import InputError, suggestion
from blockfit.progress import Progress
from blockfit.rng import derive_seed

JACKKNIFE = "a jackknife over blocks, with t quantiles"
GODAMBE = "Godambe's sandwich, from networks simulated at the estimate"
UNAVAILABLE = "none: simulation from the estimate degenerates"


def check_fit(local: LocalModel, options: FitOptions) -> None:
    options.fixed_values(local.model)
    if options.method == "exact":
        check_enumerable(local)
    for axis in options.entropy_grid or []:
        if axis.term not in local.names:
            raise InputError(f"`entropy_grid` names no coefficient '{axis.term}'. {suggestion(axis.term, local.names)}")


def fit_local(local: LocalModel, options: FitOptions, seed: int, progress: Progress, where: str) -> Fitted:
    """`where` names the pairs in warnings, as in "within blocks"."""
    check_fit(local, options)
    job = _Estimation(local, options, seed, progress, [])
    if options.method == "exact" and local.blocks:
        fitted = job.exactly()
    else:
        if not (local.dependent & ~job.mple.collinear).any() or not local.n_ties:
            fitted = independent_fit(local.names, job.design.rows, job.mple, local.offsets, options.method)
        else:
            fitted = {"mple": job.by_pseudolikelihood, "mle": job.by_likelihood, "cd": job.by_divergence}[
                options.method
            ]()
        job.warnings += sampling_warnings(job.design.rows, where)
    fitted.warnings = lost_terms_warnings(fitted.summary.coefficients, where) + job.warnings
    return fitted


@dataclass
class _Estimation:
    local: LocalModel
    options: FitOptions
    seed: int
    progress: Progress
    warnings: list[str]

    @cached_property
    def fixed(self) -> Floats:
        return self.options.fixed_values(self.local.model)[self.local.statistic_of]

    @cached_property
    def design(self) -> Design:
        return build_design(self.local, self.seed, self.progress)

    @cached_property
    def mple(self) -> Estimate:
        rows = self.design.rows
        self.progress.report("pseudolikelihood", 0)
        return regress(rows, self.local.names, self.fixed, ~self.local.offsets, self.progress)

    def by_pseudolikelihood(self) -> Fitted:
        self.progress.report("standard errors", 0)
        errors, method = self._robust_errors()
        naive = np.sqrt(np.diag(self.mple.covariance))
        coefficients = self._describe(self.mple, errors.variances, errors.degrees_of_freedom, naive_std_error=naive)
        note = "A pseudolikelihood is no likelihood, and gives no AIC or BIC. Use method 'mle' for those."
        return self._fitted(
            self.mple, coefficients, method, log_pseudolikelihood=self.mple.log_likelihood, log_likelihood_note=note
        )

    def _robust_errors(self) -> tuple[Errors, str]:
        local, wanted = self.local, self.options.std_errors
        specific = np.bincount(local.statistic_of)[local.statistic_of] > 1
        by_blocks = jackknife(self.design, self.mple, specific, self.progress)
        reported = self.mple.free & ~np.isin(np.arange(len(specific)), list(self.mple.notes))
        freedom = by_blocks.degrees_of_freedom[reported]
        enough = (freedom + 1 >= ENOUGH_BLOCKS).all()
        if wanted == "godambe" or (wanted == "auto" and not enough):
            try:
                seed = derive_seed(self.seed, "godambe")
                return godambe(local, self.design, self.mple, self.options.error_draws, seed, self.progress), GODAMBE
            except DegeneracyError as error:
                fallback = "the jackknife's are given" if freedom.any() else "there are none"
                self.warnings.append(f"Standard errors could not be simulated, so {fallback}. {error}")
        if freedom.any() and freedom[freedom > 0].min() + 1 < ENOUGH_BLOCKS:
            least = freedom[freedom > 0].min() + 1
            self.warnings.append(
                f"The jackknife rests on as few as {least:.1f} effective blocks, so its errors are rough."
            )
        return by_blocks, JACKKNIFE if freedom.any() or wanted == "jackknife" else UNAVAILABLE

    def by_likelihood(self) -> Fitted:
        local, rows, progress = self.local, self.design.rows, self.progress
        start = find_start(local, rows, self.mple, progress)
        found = fit_by_monte_carlo(local, rows, start, self.options.monte_carlo_tolerance, self.seed, progress)
        chains, draws, _ = found.trace.shape
        diagnostics = Diagnostics(
            iterations=found.iterations,
            chains=chains,
            draws=chains * draws,
            acceptance_rate=found.acceptance_rate,
            mixing=mixing_of(local.names, found.trace),
        )
        errors = found.monte_carlo_errors
        coefficients = self._describe(
            found.estimate, np.diag(found.estimate.covariance) + errors**2, monte_carlo_error=errors
        )
        method = f"{INFORMATION}, from the last sample, plus the Monte Carlo error"
        note = "It was not asked for."
        fitted = self._fitted(found.estimate, coefficients, method, diagnostics=diagnostics, log_likelihood_note=note)
        places = pl.DataFrame(np.indices((chains, draws)).reshape(2, -1).T + 1, ["chain", "draw"], orient="row")
        fitted.tables["trace"] = places.hstack(pl.DataFrame(np.vstack(found.trace), local.names, orient="row"))
        if self.options.log_likelihood:
            try:
                seed = derive_seed(self.seed, "path")
                fitted.summary.set_log_likelihood(
                    *path.log_likelihood(local, start, found.estimate.values, found.ensemble, seed, progress)
                )
            except DegeneracyError:
                fitted.summary.log_likelihood_note = "The path from the dyad-independent model crosses degenerate ones."
                self.warnings.append(f"There is no log-likelihood. {fitted.summary.log_likelihood_note}")
        return fitted

    def by_divergence(self) -> Fitted:
        local, rows, options, progress = self.local, self.design.rows, self.options, self.progress
        start = find_start(local, rows, self.mple, progress)
        estimate, noise = fit_by_divergence(
            local, rows, start, options.cd_moves, options.monte_carlo_tolerance, self.seed, progress
        )
        try:
            seed, method = derive_seed(self.seed, "godambe"), GODAMBE
            errors = divergence_errors(local, estimate, options.cd_moves, options.error_draws, seed, progress)
        except DegeneracyError as error:
            errors, method = Errors(np.full(len(noise), np.nan), np.zeros(len(noise))), UNAVAILABLE
            self.warnings.append(f"Standard errors could not be simulated, so there are none. {error}")
        variances = errors.variances + noise**2
        coefficients = self._describe(estimate, variances, errors.degrees_of_freedom, monte_carlo_error=noise)
        note = "Contrastive divergence gives no likelihood, AIC or BIC. Use method 'mle' for those."
        return self._fitted(estimate, coefficients, method, log_likelihood_note=note)

    def exactly(self) -> Fitted:
        local = self.local
        exact = ExactModel(local, enumerate_blocks(local, self.progress), local.observed(self.progress))
        estimate = exact.fit(self.fixed, self.progress)
        fitted = self._fitted(estimate, self._describe(estimate, np.diag(estimate.covariance)), INFORMATION)
        if estimate.direction.any():
            proof = dict(zip(local.names, (estimate.direction.round(9) + 0.0).tolist(), strict=True))
            fitted.summary.diagnostics = Diagnostics(converged=False, nonexistence_direction=proof)
            fitted.summary.log_likelihood_note, fitted.values = "The likelihood has no maximum.", None
        else:
            fitted.summary.set_log_likelihood(estimate.log_likelihood)
        fitted.tables["distribution"] = exact.distribution(fitted.values)
        if len(local.names) > 1:
            second = max(int(local.dependent.argmax()), 1)
            axes = self.options.entropy_grid or [EntropyAxis(term=local.names[column]) for column in (0, second)]
            if axes[0].term == axes[1].term:
                raise InputError("`entropy_grid` needs two different coefficients.")
            grid = np.array(list(itertools.product(*(np.linspace(axis.low, axis.high, axis.points) for axis in axes))))
            points = np.tile(estimate.values, (len(grid), 1))
            points[:, [local.names.index(axis.term) for axis in axes]] = grid
            table = pl.DataFrame(grid, [axis.term for axis in axes], orient="row")
            fitted.tables["entropy"] = table.with_columns(entropy=exact.entropy(points, self.progress))
        return fitted

    def _describe(self, estimate: Estimate, *spread: Floats, **other_errors: Floats) -> list[Coefficient]:
        return describe(self.local.names, estimate, self.local.offsets, *spread, **other_errors)

    def _fitted(self, estimate: Estimate, coefficients: list[Coefficient], errors: str, **more: Any) -> Fitted:
        summary = Fit(
            method=self.options.method,
            coefficients=coefficients,
            std_error_method=errors,
            n_parameters=int((~self.local.offsets & ~estimate.collinear).sum()),
            n_pairs=int(self.local.pairs.sum()),
            n_ties=self.local.n_ties,
            **more,
        )
        return Fitted(summary, estimate.values)
