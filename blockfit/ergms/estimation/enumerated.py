"""The method `exact`."""

import itertools

import numpy as np
import polars as pl

from blockfit.arrays import Floats
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Diagnostics
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.likelihood.exact import ExactModel
from blockfit.ergms.options import EntropyAxis
from blockfit.ergms.pseudolikelihood.regression import Solution
from blockfit.ergms.results import INFORMATION, Finding


def by_enumeration(problem: Estimation, with_tables: bool = True) -> Finding:
    listed: list[ExactModel] = []

    def solve(linear: Estimation) -> Solution:
        local, progress = linear.local, linear.progress
        listed[:] = [ExactModel.of(local, progress)]
        return listed[0].fit(linear.first, linear.movable, progress)

    return problem.by_tangents(solve, lambda linear, solution: _finding(linear, listed[0], solution, with_tables))


def _finding(problem: Estimation, exact: ExactModel, solution: Solution, with_tables: bool) -> Finding:
    names, exists = problem.local.names, not solution.direction.any()
    finding = Finding("exact", solution, Errors.normal(solution.covariance, INFORMATION), (solution.log_likelihood, 0))
    if not exists:
        proof = dict(zip(names, (solution.direction.round(9) + 0.0).tolist(), strict=True))
        finding.diagnostics = Diagnostics(converged=False, nonexistence_direction=proof)
        finding.log_likelihood = "The likelihood has no maximum."
    if not with_tables:
        return finding
    finding.tables["distribution"] = exact.distribution(solution.values if exists else None)
    if len(names) > 1:
        finding.tables["entropy"] = _entropy_table(problem, exact, solution.values)
    return finding


def _entropy_table(problem: Estimation, exact: ExactModel, others: Floats) -> pl.DataFrame:
    names, first_dependent = problem.local.names, max(int(problem.local.dependent.argmax()), 1)
    axes = problem.options.entropy_grid or [EntropyAxis(term=names[0]), EntropyAxis(term=names[first_dependent])]
    grid = np.array(list(itertools.product(*(np.linspace(axis.low, axis.high, axis.points) for axis in axes))))
    points = np.tile(others, (len(grid), 1))
    points[:, [names.index(axis.term) for axis in axes]] = grid
    table = pl.DataFrame(grid, [axis.term for axis in axes], orient="row")
    return table.with_columns(entropy=exact.entropy(points, problem.progress))
