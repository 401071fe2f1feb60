"""The methods `mle` and `cd`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from blockfit.arrays import Floats
from blockfit.ergms.estimation.enumerated import by_enumeration
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Diagnostics, Tapering
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.likelihood.completion import imputed_table
from blockfit.ergms.likelihood.divergence import Divergence, divergence_errors
from blockfit.ergms.likelihood.dyads import DyadLikelihood, fit_dyads, has_independent_dyads
from blockfit.ergms.likelihood.enumeration import is_quickly_enumerated
from blockfit.ergms.likelihood.equations import ChainEquations
from blockfit.ergms.likelihood.monte_carlo import Likelihood
from blockfit.ergms.likelihood.path import log_likelihood
from blockfit.ergms.likelihood.search import find_maximum
from blockfit.ergms.resemblance import MOST_DRAWS, Resemblance, outline
from blockfit.ergms.results import INFORMATION, UNAVAILABLE, UNCOUNTED, Finding, mixing_of
from blockfit.ergms.sampler.degeneracy import metastability
from blockfit.errors import DegeneracyError
from blockfit.inference.approximation import Root, approximate
from blockfit.progress import Named, Progress
from blockfit.rng import derive_seed
from blockfit.threads import one_blas_thread, parallel_map

Chained = TypeVar("Chained", bound=ChainEquations)

_MONTE_CARLO = ", plus the Monte Carlo error"
_TIES_IN_CHECKS = 20_000
_LONGEST_TRACE = 1000


def by_likelihood(problem: Estimation) -> Finding:
    local = problem.local
    if not problem.options.spread and local.model.targets is None:
        if has_independent_dyads(local) and (finding := _by_dyads(problem)):
            return finding
        if local.model.space.layers and is_quickly_enumerated(local):
            return by_enumeration(problem, with_tables=False)
    equations, root, finding = centred_maximum(
        lambda each: Likelihood(each[0].start, each[0].seed, each[0].progress), [problem]
    )
    equations.check_exists(root)
    ties, progress = equations.ensemble.ties[0], problem.progress
    if warnings := metastability(equations.local, root.estimate, ties, progress):
        note = "The model is degenerate, so its true likelihood is next to nothing."
        return replace(finding, warnings=warnings, log_likelihood=note)
    return with_log_likelihood(finding, equations, root, problem)


def centred_maximum(
    equations_of: Callable[[list[Estimation]], Chained], problems: list[Estimation]
) -> tuple[Chained, Root, Finding]:
    """A taper is centred on the data. Where some were a rough guess, fit again around a draw from the first fit."""
    root, first = maximum_of(equations := equations_of(problems), problems[0])
    if not (first.tapering and problems[0].local.is_partly_observed):
        return equations, root, first
    progress = Named(problems[0].progress, "centred")
    problems = [
        replace(each.with_ties(ties), progress=progress)
        for each, ties in zip(problems, equations.completed(), strict=True)
    ]
    problems[0] = replace(problems[0], local=problems[0].local.tapered(first.tapering.spread))
    root, finding = maximum_of(equations := equations_of(problems), problems[0])
    return equations, root, replace(finding, tapering=first.tapering, warnings=first.warnings)


def maximum_of(equations: ChainEquations, problem: Estimation) -> tuple[Root, Finding]:
    """The finding's errors go on past the coefficients to any further parameters. It has no likelihood yet."""
    options, progress = problem.options, problem.progress
    tolerance = options.tolerance_for(sum(start.local.n_free[1] for start in equations.starts))
    with one_blas_thread():
        root, symptom = find_maximum(equations, tolerance, problem.may_taper, progress)
    covariance, noise = equations.covariance(root), root.monte_carlo_errors
    errors = equations.widened(Errors.normal(covariance, INFORMATION), root)
    errors = errors.plus(noise**2, covariance, math.inf, _MONTE_CARLO)

    names, trace = [name for start in equations.starts for name in start.local.names], equations.trace
    diagnostics = Diagnostics(
        iterations=root.n_batches,
        chains=len(trace),
        draws=len(trace) * root.average.size,
        acceptance_rate=equations.acceptance_rate,
        mixing=mixing_of(names, trace),
        distance=root.distance,
    )
    finding = Finding("mle", equations.solution(root, covariance), errors, "It was not asked for.")
    finding.other_errors, finding.diagnostics = {"monte_carlo_error": noise}, diagnostics
    finding.tables["trace"] = _trace_table(names, trace[:, :: -(-trace.shape[1] // _LONGEST_TRACE)])
    finding.tables |= imputed_table([start.local for start in equations.starts])
    if problem.local.model.targets is None:
        finding.resemblance = _resemblance(equations, root, progress)
    if taper := equations.local.parameters.taper:
        terms = ["edges", *(equations.local.model.statistics.names[column] for column in taper.statistics)]
        reason = f"The plain model is unstable: {symptom}." if symptom else "It was asked for."
        finding.tapering = Tapering(spread=taper.spread, statistics=terms, reason=reason)
        finding.warnings += [str(finding.tapering)] * (bool(symptom) and options.method != "auto")
    return root, finding


def with_log_likelihood(finding: Finding, equations: ChainEquations, root: Root, problem: Estimation) -> Finding:
    if not problem.options.wants_log_likelihood:
        return finding
    if problem.local.model.space.bounds:
        return replace(finding, log_likelihood=UNCOUNTED)
    try:
        with one_blas_thread():
            value, error = log_likelihood(
                equations, root.estimate, 2 * root.average.size, root.average.time, problem.progress
            )
    except DegeneracyError:
        return replace(
            finding, log_likelihood="The path to it from the dyad-independent model crosses degenerate models."
        )
    # Monte Carlo error also keeps the estimate, and so its likelihood, a little short of the maximum.
    shares = root.monte_carlo_errors[root.slope.free] ** 2 / np.diag(root.slope.covariance)[root.slope.free]
    return replace(finding, log_likelihood=(value, math.hypot(error, 0.7 * shares.sum())))


def _trace_table(names: list[str], trace: Floats) -> pl.DataFrame:
    places = pl.DataFrame(np.indices(trace.shape[:2]).reshape(2, -1).T + 1, ["chain", "draw"], orient="row")
    return places.hstack(pl.DataFrame(trace.reshape(len(places), -1), names, orient="row"))


def _resemblance(equations: ChainEquations, root: Root, progress: Progress) -> Resemblance:
    parts = [start.local for start in equations.starts]
    observed = np.concatenate([part.whole(ties) for part, ties in zip(parts, equations.completed(), strict=True)])
    draws = equations.draws(root.estimate, 0)
    while len(draws) < min(MOST_DRAWS, _TIES_IN_CHECKS / len(observed)):
        draws += equations.draws(root.estimate, math.ceil(root.average.time))
    outlines = parallel_map(lambda ties: outline(parts[0].model.network, ties, progress), [observed, *draws])
    return Resemblance(outlines[0], np.array(outlines[1:]))


def _by_dyads(problem: Estimation) -> Finding | None:
    dyads = DyadLikelihood.of(problem.local, problem.seed, problem.progress)
    if not (solution := fit_dyads(dyads, problem.start.guess, problem.progress)):
        return None
    errors, warnings = (
        Errors.normal(solution.covariance, INFORMATION),
        dyads.shortcut.warnings(dyads.rows, problem.where),
    )
    return Finding("mle", solution, errors, (solution.log_likelihood, 0), warnings=warnings)


def by_divergence(problem: Estimation) -> Finding:
    local, options, progress = problem.local, problem.options, problem.progress
    equations = Divergence(problem.start, options.cd_moves, problem.seed, progress)
    tolerance = options.tolerance_for(local.n_free[1])
    root = approximate(equations, problem.start.guess.values, tolerance, "contrastive divergence", progress)
    solution, noise, resemblance = equations.solution(root, equations.covariance(root)), root.monte_carlo_errors, None
    try:
        seed = derive_seed(problem.seed, "godambe")
        errors, resemblance = divergence_errors(local, solution, options.cd_moves, options.error_draws, seed, progress)
    except DegeneracyError as error:
        warning = f"Standard errors could not be simulated, so there are none. {error}"
        errors = Errors(0 * solution.covariance, 0 * noise, UNAVAILABLE, [warning])
    errors = errors.plus(noise**2, solution.covariance, math.inf, _MONTE_CARLO)
    note = "Contrastive divergence gives no likelihood or AIC. Use method 'mle'."
    return Finding("cd", solution, errors, note, {"monte_carlo_error": noise}, resemblance=resemblance)
