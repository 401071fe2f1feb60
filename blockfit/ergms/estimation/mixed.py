"""Maximum likelihood with node effects."""

from dataclasses import replace

import polars as pl

from blockfit.ergms.effects.likelihood import MOST_COEFFICIENTS, MixedLikelihood
from blockfit.ergms.effects.report import summary_of, tables_of
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.estimation import check_method, check_offsets
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.estimation.simulated import centred_maximum, with_log_likelihood
from blockfit.ergms.results import PartOutcome, report
from blockfit.errors import InputError


def check_effects(n_coefficients: int) -> None:
    if n_coefficients > MOST_COEFFICIENTS:
        raise InputError(
            f"A model with node effects may have {MOST_COEFFICIENTS} coefficients, and this has {n_coefficients:,}. "
            "Use fewer levels, or no terms for single nodes: the effects take their place."
        )


def fit_with_effects(
    problems: list[Estimation], structure: Structure, ids: pl.Series, labels: list[str]
) -> PartOutcome:
    """Of one part, and maybe the part between its blocks. `ids` and `labels` name the structure's rows and blocks."""
    check_effects(sum(len(each.local.names) for each in problems))
    for each in problems:
        check_method(each.local.model, each.options)
        check_offsets(each.local, each.progress)
    problems = [each.completed() for each in problems]
    problem, parts = problems[0], [each.local for each in problems]
    tolerance = problem.options.tolerance_for(sum(part.n_free[1] for part in parts))

    def equations_of(given: list[Estimation]) -> MixedLikelihood:
        return MixedLikelihood([each.start for each in given], structure, tolerance, problem.seed, given[0].progress)

    equations, root, finding = centred_maximum(equations_of, problems)
    finding = with_log_likelihood(finding, equations, root, problem)

    width, errors = equations.width, finding.errors
    outcome = report(
        parts, replace(finding, errors=errors.among(slice(width))), problem.where, int(equations.free[width:].sum())
    )
    outcome.summary.effects = summary_of(structure, root.estimate[width:], errors.covariance[width:, width:])
    outcome.tables |= tables_of(structure, root.estimate[width:], root.average.moments, ids, labels)
    return outcome
