"""The coefficients of several fits, side by side."""

from app.dashboard.finished import Finished
from blockfit.inference.coefficients import Coefficient


def side_by_side(fits: list[Finished]) -> dict[str, dict[str, list[Coefficient | None]]]:
    """By part of the model and by term, each fit's coefficient."""
    parts: dict[str, dict[str, list[Coefficient | None]]] = {}
    for place, fit in enumerate(fits):
        for part in fit.outline.estimates:
            terms = parts.setdefault(part.title, {})
            for coefficient in part.coefficients:
                terms.setdefault(coefficient.term, [None] * len(fits))[place] = coefficient
    return parts
