"""Coefficients as they are reported."""

import math
from collections.abc import Sequence

from pydantic import Field

from blockfit.schema import Schema


class Coefficient(Schema):
    """A value that cannot be given is null, and `note` says why."""

    term: str
    estimate: float | None
    std_error: float | None = None
    z: float | None = None
    p_value: float | None = None
    ci_low: float | None = None
    """The interval, at 95% unless the result gives a level."""
    ci_high: float | None = None
    degrees_of_freedom: float | None = Field(default=None, ge=0)
    """Of the t distribution behind the p-value and the interval; null where it is the normal."""
    naive_std_error: float | None = None
    """From the inverse Hessian of the pseudolikelihood, as R prints it. Too small when ties are dependent."""
    monte_carlo_error: float | None = None
    """How far the estimate would move with another seed."""
    note: str | None = None


def wald(
    term: str,
    estimate: float,
    error: float,
    degrees_of_freedom: float = math.inf,
    null: float = 0.0,
    *,
    level: float = 0.95,
) -> Coefficient:
    """With the test and the interval of a t distribution, or by default of the normal."""
    from scipy.special import stdtr, stdtrit  # printing a table does without SciPy

    margin = error * float(stdtrit(degrees_of_freedom, (1 + level) / 2))
    return Coefficient(
        term=term,
        estimate=estimate,
        std_error=error,
        z=(estimate - null) / error,
        p_value=2 * stdtr(degrees_of_freedom, -abs((estimate - null) / error)),
        ci_low=estimate - margin,
        ci_high=estimate + margin,
        degrees_of_freedom=degrees_of_freedom if math.isfinite(degrees_of_freedom) else None,
    )


def is_specific(row: Coefficient) -> bool:
    """Whether it is one block's or one node's own."""
    return row.term.rpartition("~")[2].startswith(("nodematch.block.", "mix.block.", "sender", "receiver", "sociality"))


def general_first(coefficients: Sequence[Coefficient]) -> list[Coefficient]:
    return sorted(coefficients, key=is_specific)


def coefficient_table(coefficients: Sequence[Coefficient], level: float = 0.95) -> str:
    """A plain-text table, like R's summary."""

    def shown(value: float | None, form: str = ".4f") -> str:
        return "NA" if value is None else format(value, form if value == 0 or 1e-3 <= abs(value) < 1e6 else ".2e")

    rows = [["", "Estimate", "Std. error", "z", "p", f"{50 - 50 * level:g}%", f"{50 + 50 * level:g}%"]]
    for c in coefficients:
        p_value = "<1e-04" if c.p_value is not None and c.p_value < 1e-4 else shown(c.p_value)
        numbers = [shown(c.estimate), shown(c.std_error), shown(c.z, ".2f"), p_value, shown(c.ci_low), shown(c.ci_high)]
        rows.append([c.term, *numbers])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    return "\n".join(lines + [f"{c.term}: {c.note}" for c in coefficients if c.note])
