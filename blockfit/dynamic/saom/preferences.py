"""Tables of selection and influence: what all the effects of one attribute add up to, for each pair of its values."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from blockfit.arrays import Floats
from blockfit.dynamic.saom.actors import Actors, Attribute, Behavior
from blockfit.dynamic.saom.kernels.programs import Op
from blockfit.dynamic.saom.kernels.state import N_DEGREES
from blockfit.dynamic.saom.parameters import Parameters
from blockfit.dynamic.saom.quantities import Atom

_MOST_VALUES, _SPREAD_VALUES = 11, 7
Setting = Callable[[float, float, Atom], float | None]  # from two centred values to what a leaf then is


def selection_table(actors: Actors, parameters: Parameters, point: Floats, covariance: Floats) -> pl.DataFrame:
    """The `utility` of a tie for an actor with the value `ego` to one with the value `alter`, from the effects that
    read nothing but that attribute."""
    parts = []
    for attribute in actors.attributes.values():
        places = [
            place
            for place, column in enumerate(parameters.columns)
            if not (column.variable or column.is_rate)
            and {(leaf.is_input, leaf.detail) for leaf in column.value.leaves()} == {(False, attribute.row)}
        ]
        if places:
            parts.append(_table(attribute, parameters, point, covariance, places, _selecting))
    return pl.concat(parts) if parts else pl.DataFrame()


def influence_table(actors: Actors, parameters: Parameters, point: Floats, covariance: Floats) -> pl.DataFrame:
    """The `utility` of the value `ego` for an actor all of whose alters have the value `alter`. It has the mean number
    of them, and the mean of any other attribute. Creation and endowment are left out."""
    panel, parts = actors.panel, []
    n_ties = sum(wave.n_edges for wave in panel.waves) * (1 if panel.directed else 2)
    degree = max(round(n_ties / panel.present.sum()), 1)
    for variable, behavior in enumerate(actors.behaviors, 1):
        own = [(place, column) for place, column in enumerate(parameters.columns) if column.variable == variable]
        if any(behavior.row in column.value.rows(Op.TOTAL, Op.DISTANCE) for _, column in own):
            places = [place for place, column in own if not column.is_rate]
            parts.append(_table(behavior, parameters, point, covariance, places, partial(_following, behavior, degree)))
    return pl.concat(parts) if parts else pl.DataFrame()


def _selecting(ego: float, alter: float, leaf: Atom) -> float:
    return ego if leaf.op == Op.EGO else alter


def _following(behavior: Behavior, degree: int, ego: float, alter: float, leaf: Atom) -> float:
    if leaf.op == Op.TOTAL:
        return degree * {behavior.row: alter, behavior.followed: 1}.get(leaf.detail, 0)
    if leaf.op == Op.EGO:
        return degree * (leaf.detail < N_DEGREES)
    return ego if leaf.op == Op.OPTION else degree * abs(ego - alter)


def _table(
    attribute: Attribute, parameters: Parameters, point: Floats, covariance: Floats, places: list[int], setting: Setting
) -> pl.DataFrame:
    seen = attribute.seen
    values = seen if len(seen) <= _MOST_VALUES else np.linspace(seen[0], seen[-1], _SPREAD_VALUES)
    cells = np.array(list(itertools.product(values, values)))
    effects = np.array(
        [
            [parameters.columns[place].value.given(partial(setting, *cell)).constant for place in places]
            for cell in (cells - attribute.mean).tolist()
        ]
    )
    variances = (effects @ covariance[np.ix_(places, places)] * effects).sum(axis=1)
    numbers = {"ego": cells[:, 0], "alter": cells[:, 1], "utility": effects @ point[places]}
    return pl.DataFrame({"attribute": attribute.name, **numbers, "std_error": np.sqrt(variances.clip(0))})
