"""From what an estimator found to a report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
import polars as pl
from scipy import linalg

from blockfit.arrays import Flags, Floats
from blockfit.ergms.fit import Diagnostics, Fit, Method, Tapering, TermMixing
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution
from blockfit.ergms.resemblance import Resemblance
from blockfit.errors import listing
from blockfit.inference.coefficients import Coefficient, wald
from blockfit.inference.mixing import effective_size, r_hat

INFORMATION = "the inverse of the Fisher information"
UNAVAILABLE = "none: simulation from the estimate degenerates"
UNCOUNTED = "The networks that meet these constraints on degrees cannot be counted, so it is not known."
_NO_ERROR = "No standard error: it rests on one block, and simulation from the fit was not possible or not asked for."
_UNCHECKED = "This fit simulated no networks, so it has not been checked against the data. Run gof on it."


@dataclass
class Finding:
    """What an estimator found for one model. `other_errors` are by the field of `Coefficient` that shows them.

    The log-likelihood is a value and its Monte Carlo error, or the reason that there is none.
    """

    method: Method
    solution: Solution
    errors: Errors
    log_likelihood: tuple[float, float] | str
    other_errors: dict[str, Floats] = field(default_factory=dict)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    resemblance: Resemblance | None = None
    tapering: Tapering | None = None
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def curved(self, values: Floats, slopes: Floats, notes: dict[int, str]) -> Self:
        """From the tangent model at these values."""
        scales = np.abs(np.where(self.solution.free, slopes, 1))
        signed = np.copysign(scales, slopes)
        return replace(
            self,
            solution=replace(self.solution, values=values, notes=self.solution.notes | notes),
            errors=replace(self.errors, covariance=self.errors.covariance / np.outer(signed, signed)),
            other_errors={name: errors / scales for name, errors in self.other_errors.items()},
        )


@dataclass
class PartOutcome:
    """`values` are the coefficients to simulate from: all finite, with a far-out value for an infinite estimate."""

    summary: Fit
    values: Floats | None
    errors: Errors
    warnings: list[str] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    def with_errors(self, errors: Errors) -> Self:
        rows = zip(self.summary.coefficients, errors.variances, errors.degrees_of_freedom.tolist(), strict=True)
        coefficients = [_with_error(row, variance, freedom) for row, variance, freedom in rows]
        summary = self.summary.model_copy(update={"coefficients": coefficients, "std_error_method": errors.method})
        return replace(self, summary=summary, errors=errors)

    def among(self, chosen: Flags) -> Self:
        rows = [row for row, kept in zip(self.summary.coefficients, chosen, strict=True) if kept]
        values = None if self.values is None else self.values[chosen]
        summary = self.summary.model_copy(update={"coefficients": rows})
        return replace(self, summary=summary, values=values, errors=self.errors.among(chosen))


def joined(parts: list[PartOutcome]) -> PartOutcome:
    """Of parts that are independent given the data."""
    summary, errors = parts[0].summary, [part.errors for part in parts]
    for part in parts[1:]:
        summary = summary.joined(part.summary)
    values = [part.values for part in parts if part.values is not None]
    freedom = np.concatenate([each.degrees_of_freedom for each in errors])
    return PartOutcome(
        summary,
        np.concatenate(values) if len(values) == len(parts) else None,
        Errors(linalg.block_diag(*(each.covariance for each in errors)), freedom, summary.std_error_method),
        [warning for part in parts for warning in part.warnings],
        {name: table for part in parts for name, table in part.tables.items()},
    )


def report(parts: Sequence[LocalModel], finding: Finding, where: str, n_variances: int = 0) -> PartOutcome:
    """Of the parts' coefficients, end to end."""
    solution, offsets = finding.solution, np.concatenate([part.offsets for part in parts])
    names = [name for part in parts for name in part.names]
    roles = [part.model.roles[statistic] for part in parts for statistic in part.parameters.statistic_of]
    coefficients = []
    for column, (name, value) in enumerate(zip(names, solution.values.tolist(), strict=True)):
        if roles[column].is_infinite:
            note = f"Fixed at {'minus' if value < 0 else 'plus'} infinity by an offset."
            coefficients.append(Coefficient(term=name, estimate=None, note=note))
        elif offsets[column] or column in solution.notes:
            note = solution.notes.get(column, "Fixed by an offset.")
            coefficients.append(Coefficient(term=name, estimate=value if offsets[column] else None, note=note))
        else:
            others = {key: float(errors[column]) for key, errors in finding.other_errors.items()}
            coefficients.append(Coefficient(term=name, estimate=value, note=_NO_ERROR).model_copy(update=others))
    summary = Fit(
        method=finding.method,
        coefficients=coefficients,
        std_error_method=finding.errors.method,
        n_parameters=int((~offsets & ~solution.collinear).sum()) + n_variances,
        n_pairs=sum(part.n_free[0] for part in parts),
        n_ties=sum(part.n_free[1] for part in parts),
        diagnostics=finding.diagnostics,
        taper=finding.tapering,
        check=finding.resemblance.reported(where) if finding.resemblance else None,
        check_note=None if finding.resemblance else _UNCHECKED,
    )
    if isinstance(finding.log_likelihood, str):
        summary.log_likelihood_note = finding.log_likelihood
    else:
        summary.set_log_likelihood(*finding.log_likelihood)
    if finding.method == "mple" and summary.log_likelihood is None:
        summary.log_pseudolikelihood = float(solution.log_likelihood)
    values = None if finding.diagnostics.nonexistence_direction else solution.values
    warnings = (
        finding.warnings + finding.errors.warnings + lost_terms_warnings(list(compress(coefficients, ~offsets)), where)
    )
    return PartOutcome(summary, values, finding.errors, warnings, finding.tables).with_errors(finding.errors)


def _with_error(row: Coefficient, variance: float, degrees_of_freedom: float) -> Coefficient:
    if row.estimate is None or row.note not in (None, _NO_ERROR) or not variance > 0:
        return row
    others = row.model_dump(include={"naive_std_error", "monte_carlo_error"})
    return wald(row.term, row.estimate, math.sqrt(variance), degrees_of_freedom).model_copy(update=others)


def lost_terms_warnings(coefficients: list[Coefficient], where: str) -> list[str]:
    lost = [coefficient.term for coefficient in coefficients if coefficient.estimate is None]
    return [f"There is no estimate {where} for {listing(lost)}; each one's note says why."] if lost else []


def mixing_of(names: list[str], series: Floats) -> list[TermMixing]:
    """From statistics by chain and draw."""
    agreement = r_hat(series).tolist() if series.shape[1] >= 4 else [None] * len(names)
    rows = zip(names, effective_size(series).tolist(), agreement, strict=True)
    return [TermMixing(term=name, effective_sample_size=size, r_hat=ratio) for name, size, ratio in rows]
