"""The method `exact`."""

import itertools

import numpy as np
import polars as pl

from blockfit.arrays import Floats
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Diagnostics
from blockfit.ergms.likelihood.enumeration import enumerate_blocks
from blockfit.ergms.likelihood.exact import ExactModel
from blockfit.ergms.options import EntropyAxis
from blockfit.ergms.results import INFORMATION, PartOutcome


def by_enumeration(problem: Estimation) -> PartOutcome:
    local, progress = problem.local, problem.progress
    exact = ExactModel(local, enumerate_blocks(local, progress), local.observed(progress))
    estimate = exact.fit(problem.fixed, progress)
    fitted = problem.solved(estimate, INFORMATION, np.diag(estimate.covariance))
    if estimate.direction.any():
        proof = dict(zip(local.names, (estimate.direction.round(9) + 0.0).tolist(), strict=True))
        fitted.summary.diagnostics = Diagnostics(converged=False, nonexistence_direction=proof)
        fitted.summary.log_likelihood_note, fitted.values = "The likelihood has no maximum.", None
    else:
        fitted.summary.set_log_likelihood(estimate.log_likelihood)
    fitted.tables["distribution"] = exact.distribution(fitted.values)
    if len(local.names) > 1:
        fitted.tables["entropy"] = _entropy_table(problem, exact, estimate.values)
    return fitted


def _entropy_table(problem: Estimation, exact: ExactModel, others: Floats) -> pl.DataFrame:
    names, first_dependent = problem.local.names, max(int(problem.local.dependent.argmax()), 1)
    axes = problem.options.entropy_grid or [EntropyAxis(term=names[0]), EntropyAxis(term=names[first_dependent])]
    grid = np.array(list(itertools.product(*(np.linspace(axis.low, axis.high, axis.points) for axis in axes))))
    points = np.tile(others, (len(grid), 1))
    points[:, [names.index(axis.term) for axis in axes]] = grid
    table = pl.DataFrame(grid, [axis.term for axis in axes], orient="row")
    return table.with_columns(entropy=exact.entropy(points, problem.progress))
