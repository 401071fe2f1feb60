"""Score-type tests (Schweinberger 2012): whether the fit's runs reproduce statistics that it did not aim at.

Those are the statistics of effects that were left out; or those of the fitted effects in one period or network alone,
which tests whether the effects differ there (Lospinoso, Schweinberger, Snijders and Ripley 2011).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from blockfit.arrays import Ints, NamedArrays
from blockfit.dynamic.saom.formulas import Column
from blockfit.dynamic.saom.parameters import HELD, Parameters, pooled, totals
from blockfit.schema import Schema

ALL = "(all)"
MOST_DIFFERENCES = 2000
_LEAST_VARIANCE = 1e-8  # as a share of the statistic's own; below it, the fitted ones determine it


class ScoreTest(Schema):
    """What the data leave no room to test has 0 degrees of freedom, and null for the rest."""

    term: str
    chi_squared: float | None = None
    degrees_of_freedom: int = 0
    p_value: float | None = None
    z: float | None = None
    """Of one coefficient; positive if the data ask for a positive one."""
    one_step_estimate: float | None = None
    """A first guess of that coefficient, from one Newton step."""

    def __str__(self) -> str:
        if self.p_value is None:
            return "none, since the fitted effects determine the statistic"
        return f"chi-squared {self.chi_squared:.2f} on {self.degrees_of_freedom} df, p = {self.p_value:.2g}"


class Difference(ScoreTest):
    """Whether an effect differs in one period or network from what it is in the others."""

    within: str


class _Scores:
    """The statistics that `places` pick, less what an error in the estimate would do to them."""

    def __init__(self, parameters: Parameters, moments: NamedArrays, places: Ints) -> None:
        both, n = (parameters.places, places), len(parameters)
        derivative, covariance = (
            np.block([[pooled(rows, columns, moments[name]) for columns in both] for rows in both])
            for name in ("derivative", "covariance")
        )
        excess = np.concatenate([totals(each, moments["excess"]) for each in both])
        explained = np.linalg.solve(derivative[:n, :n].T, derivative[n:, :n].T).T
        scales = np.sqrt(np.diag(covariance)[n:])
        residual = np.hstack([-explained, np.eye(len(explained))]) / np.where(scales > 0, scales, np.inf)[:, None]
        self._shortfalls, self._slopes = (
            -residual @ excess,
            np.diag(residual @ derivative[:, n:]),
        )
        self._covariance = residual @ covariance @ residual.T

    def test(self, term: str, chosen: Sequence[int]) -> ScoreTest:
        variances, directions = np.linalg.eigh(self._covariance[np.ix_(chosen, chosen)])
        if not (kept := variances > _LEAST_VARIANCE).any():
            return ScoreTest(term=term)
        chi_squared = ((self._shortfalls[chosen] @ directions[:, kept]) ** 2 / variances[kept]).sum()
        found = ScoreTest(
            term=term, chi_squared=chi_squared, degrees_of_freedom=kept.sum(), p_value=chdtrc(kept.sum(), chi_squared)
        )
        if len(chosen) == 1:
            shortfall, slope = float(self._shortfalls[chosen[0]]), float(self._slopes[chosen[0]])
            found.z, found.one_step_estimate = (
                shortfall / float(variances[0]) ** 0.5,
                shortfall / slope if slope > 0 else None,
            )
        return found


def tests_of_held(columns: list[Column], parameters: Parameters, moments: NamedArrays) -> list[ScoreTest]:
    """Of each effect that is held at 0, and of all together if they are several."""
    is_held = np.array([column.is_tested for column in columns])
    if not (names := [column.name for column in columns if column.is_tested]):
        return []
    places = np.tile(np.where(is_held, is_held.cumsum() - 1, HELD), (len(parameters.places), 1))
    scores = _Scores(parameters, moments, places)
    each = [scores.test(name, [place]) for place, name in enumerate(names)]
    return each + [scores.test(ALL, range(len(names)))] * (len(names) > 1)


def tests_of_constancy(
    columns: list[Column], parameters: Parameters, moments: NamedArrays, parts: list[str]
) -> tuple[list[ScoreTest], list[Difference]]:
    """Whether each effect, and whether all, are the same in the `parts` to which the cohorts belong."""
    labels = list(dict.fromkeys(parts))
    is_fitted = np.array([not (column.is_tested or column.is_basic_rate) for column in columns])
    names = [column.name for column, fitted in zip(columns, is_fitted, strict=True) if fitted]
    if len(labels) < 2 or len(labels) * len(names) > MOST_DIFFERENCES:
        return [], []
    codes, grid = (
        np.array([labels.index(part) for part in parts]),
        np.arange(len(names) * len(labels)).reshape(len(names), -1),
    )
    scores = _Scores(parameters, moments, np.where(is_fitted, grid[is_fitted.cumsum() - 1][:, codes].T, HELD))
    differences = [
        Difference(within=label, **dict(scores.test(name, [place])))
        for name, places in zip(names, grid.tolist(), strict=True)
        for label, place in zip(labels, places, strict=True)
    ]
    return [*map(scores.test, names, grid.tolist()), scores.test(ALL, range(grid.size))], differences
