"""The kind `contrast`: linear combinations of a fit's coefficients, at any confidence level, and their Wald test."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import chdtrc, fdtrc

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, JobId, Outcome, Result, Spec
from blockfit.analyses.findings import p_value, with_interval
from blockfit.blocks.between import PREFIX
from blockfit.errors import InputError, listing, suggestion
from blockfit.inference.algebra import drop_aliased, solve
from blockfit.inference.coefficients import Coefficient, coefficient_table, wald
from blockfit.progress import Progress
from blockfit.schema import Common, Schema

FitWithCovariance = Annotated[JobId, Field(json_schema_extra={"x-needs-table": "covariance"})]


class ContrastSpec(Spec):
    kind: Literal["contrast"]
    fit_id: FitWithCovariance
    terms: Common[list[str]] = Field(default_factory=list, max_length=6000)
    """Coefficients to test together. Those between blocks begin with "between.". By default, all."""
    contrasts: Common[list[dict[str, float]]] = Field(default_factory=list, max_length=1000)
    """Weighted sums to estimate and test: `{"nodematch.x": 1, "nodematch.y": -1}` is a difference."""
    null_values: list[float] | None = Field(default=None, max_length=7000)
    """What the `terms` and then the `contrasts` are tested against; by default 0."""
    level: Common[float] = Field(default=0.95, gt=0, lt=1)
    """The confidence level of the intervals."""


class WaldTest(Schema):
    """That all the rows equal their null values."""

    statistic: float
    degrees_of_freedom: int
    denominator_degrees_of_freedom: float | None
    """If the errors rest on few blocks, the statistic over its degrees of freedom is referred to Hotelling's F with so
    many; else the statistic is a chi-square."""
    p_value: Common[float]


class ContrastResult(Result):
    level: float
    coefficients: list[Coefficient]
    """A row for each term or contrast, with its interval at that level."""
    wald_test: WaldTest | None

    def __str__(self) -> str:
        table, test = coefficient_table(self.coefficients, self.level), self.wald_test
        if test is None:
            return table
        freedom = f"{test.degrees_of_freedom} degrees of freedom"
        return f"{table}\nWald test: {test.statistic:.2f} on {freedom}, p = {test.p_value:.3g}"

    def _finding(self) -> str:
        if len(self.coefficients) == 1:
            (row,) = self.coefficients
            estimate = with_interval(row.estimate, row.ci_low, row.ci_high, self.level)
            return f"{row.term} is {estimate}, with {p_value(row.p_value or 0)}."
        if self.wald_test is None:
            return f"The {len(self.coefficients):,} estimates cannot be tested together."
        verb = "differ" if self.wald_test.p_value < 1 - self.level else "do not clearly differ"
        rows = f"Together, the {len(self.coefficients):,} estimates"
        return f"{rows} {verb} from their null values ({p_value(self.wald_test.p_value)})."


def coefficients_by_name(fit: FinishedJob) -> dict[str, Coefficient]:
    within, between = getattr(fit.result, "within", fit.result), getattr(fit.result, "between", None)
    slope = getattr(getattr(within, "effects", None), "size_slope", None)
    named = {row.term: row for row in [*getattr(within, "coefficients", []), *filter(None, [slope])]}
    return named | {PREFIX + row.term: row for row in (between.coefficients if between else [])}


def _label(weights: dict[str, float]) -> str:
    parts = [
        f"{'-+'[weight > 0]} {'' if abs(weight) == 1 else f'{abs(weight):g} '}{name}"
        for name, weight in weights.items()
    ]
    return " ".join(parts).removeprefix("+ ")


def _rows(spec: ContrastSpec, inputs: Inputs) -> list[dict[str, float]]:
    fit = inputs.job(spec.fit_id)
    if "covariance" not in fit.tables:
        raise InputError(
            f"The job '{fit.spec.name}' has no covariance matrix. Name a fit of kind hergm, ergm, tergm or saom; one "
            "that was stored without its matrix must be run again."
        )
    known = {name: row for name, row in coefficients_by_name(fit).items() if row.std_error is not None}
    rows = [{name: 1.0} for name in (spec.terms if spec.terms or spec.contrasts else known)] + spec.contrasts
    for name in (name for row in rows for name in row if name not in known):
        raise InputError(f"The fit has no estimate with an error for '{name}'. {suggestion(name, known)}")
    if not rows or not all(any(row.values()) and max(map(abs, row.values())) < 1e50 for row in rows):
        raise InputError("Each contrast needs a coefficient with an error, and a weight that is neither 0 nor vast.")
    if spec.null_values is not None and len(spec.null_values) != len(rows):
        raise InputError(f"`null_values` needs one value for each of {listing(map(_label, rows))}.")
    return rows


def check(spec: ContrastSpec, inputs: Inputs) -> Cost:
    width = max(len(_rows(spec, inputs)), len(coefficients_by_name(inputs.job(spec.fit_id))))
    return Cost(memory_bytes=60 * width**2, seconds=1e-10 * width**3)


def run(spec: ContrastSpec, inputs: Inputs, progress: Progress) -> Outcome[ContrastResult]:
    fit, rows = inputs.job(spec.fit_id), _rows(spec, inputs)
    table, by_name = fit.tables["covariance"], coefficients_by_name(fit)
    places = {name: place for place, name in enumerate(table["term"])}
    weights = np.zeros((len(rows), len(places)))
    for number, row in enumerate(rows):
        weights[number, [places[name] for name in row]] = list(row.values())
    estimates = weights @ np.array([by_name[name].estimate for name in places])
    covariance, nulls = (
        weights @ table.drop("term").to_numpy() @ weights.T,
        np.array(spec.null_values or [0.0] * len(rows)),
    )
    freedom = [min(by_name[name].degrees_of_freedom or math.inf for name in row) for row in rows]
    found = zip(map(_label, rows), estimates, np.sqrt(np.diag(covariance).clip(1e-300)), freedom, nulls, strict=True)
    coefficients = [wald(*row, level=spec.level) for row in found]

    drop_aliased(covariance, free := np.ones(len(rows), bool))
    statistic, count = float((estimates - nulls) @ solve(covariance, estimates - nulls, free)), int(free.sum())
    left = min(freedom) - count + 1
    if left < 1:
        warning = f"The errors have {min(freedom):.1f} degrees of freedom, too few to test {count} things together."
        return Outcome(ContrastResult(level=spec.level, coefficients=coefficients, wald_test=None, warnings=[warning]))
    p_value = (
        chdtrc(count, statistic) if math.isinf(left) else fdtrc(count, left, statistic / count * left / min(freedom))
    )
    test = WaldTest(
        statistic=statistic,
        degrees_of_freedom=count,
        denominator_degrees_of_freedom=None if math.isinf(left) else left,
        p_value=p_value,
    )
    return Outcome(ContrastResult(level=spec.level, coefficients=coefficients, wald_test=test))


CONTRAST = Analysis(
    kind="contrast",
    title="Contrasts and Wald tests",
    summary="Estimate and test weighted sums of a fit's coefficients, at any confidence level.",
    spec=ContrastSpec,
    result=ContrastResult,
    check=check,
    run=run,
    examples=[
        {"kind": "contrast", "fit_id": "example-hergm", "contrasts": [{"nodematch.gender": 1, "nodematch.hobby": -1}]}
    ],
    role="diagnostic",
)
