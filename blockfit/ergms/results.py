"""From an estimate and its variances to a report."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Floats
from blockfit.ergms.fit import Fit, Method, TermMixing
from blockfit.ergms.pseudolikelihood.design import likelihood_covariance
from blockfit.ergms.pseudolikelihood.regression import Solution
from blockfit.ergms.pseudolikelihood.rows import PAIRS, TIES, Rows
from blockfit.errors import listing
from blockfit.inference.coefficients import Coefficient, wald
from blockfit.inference.mixing import effective_size, r_hat

INFORMATION = "the inverse of the Fisher information"
JACKKNIFE = "a jackknife over blocks, with t quantiles"
GODAMBE = "Godambe's sandwich, from networks simulated at the estimate"
OBSERVED_GODAMBE = "Godambe's sandwich, from the observed ties that interact"
UNAVAILABLE = "none: simulation from the estimate degenerates"
_NO_ERROR = "No standard error: it rests on one block, and simulation from the fit was not possible or not asked for."


@dataclass
class PartOutcome:
    """`values` are the coefficients to simulate from: all finite, with a far-out value for an infinite estimate."""

    summary: Fit
    values: Floats | None
    warnings: list[str] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)


def describe(
    names: list[str],
    estimate: Solution,
    offsets: Flags,
    variances: Floats,
    degrees_of_freedom: Floats | None = None,
    **other_errors: Floats,
) -> list[Coefficient]:
    """Intervals and tests are from the t distribution if it has degrees of freedom, and else from the normal."""
    freedom = np.full(len(names), np.inf) if degrees_of_freedom is None else degrees_of_freedom
    coefficients = []
    for column, (name, value) in enumerate(zip(names, estimate.values.tolist(), strict=True)):
        if offsets[column] or column in estimate.notes:
            note = estimate.notes.get(column, "Fixed by an offset.")
            coefficients.append(Coefficient(term=name, estimate=value if offsets[column] else None, note=note))
            continue
        row = Coefficient(term=name, estimate=value, note=_NO_ERROR)
        if variances[column] > 0:
            row = wald(name, value, math.sqrt(variances[column]), float(freedom[column]))
        coefficients.append(row.model_copy(update={key: float(errors[column]) for key, errors in other_errors.items()}))
    return coefficients


def independent_fit(names: list[str], rows: Rows, estimate: Solution, offsets: Flags, method: Method) -> PartOutcome:
    """Without dependence the pseudolikelihood is the likelihood, and every method gives its maximum."""
    variances, naive = np.diag(likelihood_covariance(rows, estimate)), np.sqrt(np.diag(estimate.covariance))
    summary = Fit(
        method=method,
        coefficients=describe(names, estimate, offsets, variances, naive_std_error=naive),
        std_error_method=INFORMATION,
        n_parameters=int((~offsets & ~estimate.collinear).sum()),
        n_pairs=round(rows.tallies[:, PAIRS].sum()),
        n_ties=round(rows.tallies[:, TIES].sum()),
    )
    summary.set_log_likelihood(estimate.log_likelihood)
    return PartOutcome(summary, estimate.values)


def lost_terms_warnings(coefficients: list[Coefficient], where: str) -> list[str]:
    lost = [coefficient.term for coefficient in coefficients if coefficient.estimate is None]
    return [f"There is no finite estimate {where} for {listing(lost)}; each one's note says why."] if lost else []


def mixing_of(names: list[str], series: Floats) -> list[TermMixing]:
    """From statistics by chain and draw."""
    agreement = r_hat(series).tolist() if series.shape[1] >= 4 else [None] * len(names)
    rows = zip(names, effective_size(series).tolist(), agreement, strict=True)
    return [TermMixing(term=name, effective_sample_size=size, r_hat=ratio) for name, size, ratio in rows]
