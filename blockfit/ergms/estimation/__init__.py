"""Fit a local model by the method asked for, and report it."""

from blockfit.ergms.estimation.enumerated import by_enumeration
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.estimation.pseudo import by_pseudolikelihood
from blockfit.ergms.estimation.simulated import by_divergence, by_likelihood
from blockfit.ergms.likelihood.enumeration import check_enumerable
from blockfit.ergms.local import LocalModel
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome, independent_fit, lost_terms_warnings
from blockfit.errors import InputError, suggestion
from blockfit.progress import Progress

_ESTIMATORS = {"mple": by_pseudolikelihood, "mle": by_likelihood, "cd": by_divergence}


def check_fit(local: LocalModel, options: FitOptions) -> None:
    options.fixed_values(local.model)
    if options.method == "exact":
        check_enumerable(local)
    axes = [axis.term for axis in options.entropy_grid or []]
    for term in axes:
        if term not in local.names:
            raise InputError(f"`entropy_grid` names no coefficient '{term}'. {suggestion(term, local.names)}")
    if len(set(axes)) == 1:
        raise InputError("`entropy_grid` needs two different coefficients.")


def fit_local(local: LocalModel, options: FitOptions, seed: int, progress: Progress, where: str) -> PartOutcome:
    check_fit(local, options)
    problem = Estimation(local, options, seed, progress, where)
    if options.method == "exact" and local.blocks:
        fitted = by_enumeration(problem)
    else:
        if 0 < local.n_free[1] < local.n_free[0] and (local.dependent & ~problem.mple.collinear).any():
            fitted = _ESTIMATORS[options.method](problem)
        else:
            fitted = independent_fit(local.names, problem.design.rows, problem.mple, local.offsets, options.method)
        fitted.warnings = list(
            dict.fromkeys(fitted.warnings + problem.design.shortcut.warnings(problem.design.rows, where))
        )
    fitted.warnings += lost_terms_warnings(fitted.summary.coefficients, where)
    return fitted
