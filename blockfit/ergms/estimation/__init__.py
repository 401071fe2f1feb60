"""Fit a local model by the method asked for, and report it."""

from dataclasses import replace

from blockfit.ergms.estimation.enumerated import by_enumeration
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.estimation.pseudo import by_pseudolikelihood, independent_finding
from blockfit.ergms.estimation.simulated import by_divergence, by_likelihood
from blockfit.ergms.likelihood.enumeration import check_enumerable
from blockfit.ergms.local import LocalModel
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome, report
from blockfit.errors import InputError, suggestion

_ESTIMATORS = {"mple": by_pseudolikelihood, "mle": by_likelihood, "auto": by_likelihood, "cd": by_divergence}


def check_fit(local: LocalModel, options: FitOptions) -> None:
    if options.method == "exact":
        check_enumerable(local)
    axes = [axis.term for axis in options.entropy_grid or []]
    for term in axes:
        if term not in local.names:
            raise InputError(f"`entropy_grid` names no coefficient '{term}'. {suggestion(term, local.names)}")
    if len(set(axes)) == 1:
        raise InputError("`entropy_grid` needs two different coefficients.")


def fit_as_written(problem: Estimation) -> PartOutcome:
    local, method = problem.local, problem.options.method
    check_fit(local, problem.options)
    if method == "exact" and local.blocks:
        return report([local], by_enumeration(problem), problem.where)
    finding = _ESTIMATORS[method](problem) if problem.has_dependence else independent_finding(problem)
    shortcuts = problem.design.shortcut.warnings(problem.design.rows, problem.where)
    return report([local], replace(finding, warnings=list(dict.fromkeys(finding.warnings + shortcuts))), problem.where)
