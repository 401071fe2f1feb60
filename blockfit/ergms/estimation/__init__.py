"""Fit a local model by the method asked for, and report it."""

from dataclasses import replace

import numpy as np

from blockfit.ergms.estimation.counted import by_counts, check_counted
from blockfit.ergms.estimation.enumerated import by_enumeration
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.estimation.pseudo import by_pseudolikelihood, independent_finding
from blockfit.ergms.estimation.simulated import by_divergence, by_likelihood
from blockfit.ergms.likelihood.completion import imputed_table
from blockfit.ergms.likelihood.enumeration import check_enumerable
from blockfit.ergms.local import LocalModel
from blockfit.ergms.model import Model
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome, report
from blockfit.errors import InputError, suggestion
from blockfit.progress import Progress

_ESTIMATORS = {"mple": by_pseudolikelihood, "mle": by_likelihood, "auto": by_likelihood, "cd": by_divergence}


def check_method(model: Model, options: FitOptions) -> None:
    """Refuse what an estimator cannot allow for."""
    if model.network.counts is not None:
        check_counted(model, options)
    space, is_dependent = model.space, bool(model.statistics.counts)
    if options.method in ("mple", "cd") and (space.bounds or (space.unobserved and is_dependent)):
        obstacle = "constraints on degrees" if space.bounds else "unobserved pairs beside dependent terms"
        raise InputError(f"Method '{options.method}' cannot allow for {obstacle}. Use method 'mle'.")
    if options.node_effects and space.keeps_ties:
        raise InputError("Node effects cannot be fitted where constraints fix the degrees or the number of ties.")


def check_offsets(local: LocalModel, progress: Progress) -> None:
    forbidding = np.array([role.is_infinite and role.value < 0 for role in local.model.roles])
    if forbidding.any() and local.model.targets is None:
        held = sum(local.measure(block, block.space.held, progress) for block in local.blocks)
        for column in np.flatnonzero(forbidding & (local.observed(progress).sum(axis=0) > held)):
            raise InputError(
                f"The offset of minus infinity for '{local.model.statistics.names[column]}' rules out ties that the "
                "network has. Remove those ties, or give a finite coefficient."
            )


def check_fit(local: LocalModel, options: FitOptions) -> None:
    if options.method == "exact" and not local.model.space.reference:
        check_enumerable(local)
    axes = [axis.term for axis in options.entropy_grid or []]
    for term in axes:
        if term not in local.names:
            raise InputError(f"`entropy_grid` names no coefficient '{term}'. {suggestion(term, local.names)}")
    if len(set(axes)) == 1:
        raise InputError("`entropy_grid` needs two different coefficients.")


def fit_as_written(problem: Estimation) -> PartOutcome:
    check_method(problem.local.model, problem.options)
    check_fit(problem.local, problem.options)
    check_offsets(problem.local, problem.progress)
    problem = problem.completed()
    local, method = problem.local, problem.options.method
    if local.model.space.reference:
        finding = by_counts(problem)
    elif method == "exact" and local.blocks:
        finding = by_enumeration(problem)
    else:
        finding = _ESTIMATORS[method](problem) if problem.has_dependence else independent_finding(problem)
        shortcuts = problem.design.shortcut.warnings(problem.design.rows, problem.where)
        finding.warnings = list(dict.fromkeys(finding.warnings + shortcuts))
    return report([local], replace(finding, tables=imputed_table([local]) | finding.tables), problem.where)
