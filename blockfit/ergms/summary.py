"""The observed statistics of a formula."""

from collections.abc import Callable

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.local import LocalModel, localize
from blockfit.ergms.model import Model
from blockfit.progress import Progress


def observed_statistics(model: Model, progress: Progress) -> dict[str, float]:
    """A curved term is counted at the decay that it is written with."""
    local = localize(model)
    values = local.parameters.total(local.observed(progress)) + constants(local)
    named = enumerate(zip(model.statistics.names, values.tolist(), strict=True))
    decays = model.statistics.decays
    return {name: tidy(value) for column, (name, value) in named if column not in decays}


def tie_counter(model: Model) -> Callable[[Ints, Progress], Floats]:
    """A function that gives the formula's statistics for any simple graph on the model's nodes."""
    local = localize(model)

    def count(ties: Ints, progress: Progress) -> Floats:
        return local.parameters.total([local.measure(each, ties, progress) for each in local.blocks]) + constants(local)

    return count


def constants(local: LocalModel) -> Floats:
    """What the coefficients' statistics have besides that which ties add. No estimate depends on it."""
    added, is_shared = local.model.statistics.constants, ~local.parameters.specific
    return np.array([added.get(statistic, 0.0) for statistic in local.parameters.statistic_of]) * is_shared


def tidy(value: float) -> float:
    """Without the rounding noise that would show a count of 62 triangles as 61.99999999999999."""
    return value if value.is_integer() else float(f"{value:.14g}")
