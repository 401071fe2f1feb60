"""The coefficients of several fits, side by side."""

from app.dashboard.finished import Finished
from app.dashboard.rendering import render
from blockfit.analyses.base import told_apart
from blockfit.export.paper_tables import about, cautions
from blockfit.inference.coefficients import Coefficient


def comparison_page(fits: list[Finished]) -> str:
    """Columns are headed as in the table for a paper."""
    heads = [fit.spec.label or f"Model {number}" for number, fit in enumerate(fits, 1)]
    heads = [f"{head} ({number})" if heads.count(head) > 1 else head for number, head in enumerate(heads, 1)]
    results = {head: fit.as_json for head, fit in zip(heads, fits, strict=True)}
    names = told_apart([fit.spec.model_copy(update={"label": None}) for fit in fits])
    columns = list(zip(fits, heads, names, strict=True))
    values = {"parts": side_by_side(fits), "foot": about(results), "cautions": cautions(results)}
    return render("comparison.html", columns=columns, **values)


def side_by_side(fits: list[Finished]) -> dict[str, dict[str, list[Coefficient | None]]]:
    """By part of the model and by term, each fit's coefficient."""
    parts: dict[str, dict[str, list[Coefficient | None]]] = {}
    for place, fit in enumerate(fits):
        for part in fit.outline.estimates:
            terms = parts.setdefault(part.title, {})
            for coefficient in part.coefficients:
                terms.setdefault(coefficient.term, [None] * len(fits))[place] = coefficient
    return parts
