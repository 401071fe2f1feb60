"""The observed statistics of a formula."""

from collections.abc import Callable

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.local import Block, localize
from blockfit.ergms.model import Model
from blockfit.progress import Progress


def observed_statistics(model: Model, progress: Progress) -> dict[str, float]:
    values = tie_counter(model)(np.column_stack([model.network.sources, model.network.targets]), progress)
    return {name: tidy(value) for name, value in zip(model.statistics.names, values.tolist(), strict=True)}


def tie_counter(model: Model) -> Callable[[Ints, Progress], Floats]:
    """A function that gives the formula's statistics for any simple graph on the model's nodes."""
    n_nodes, local = model.network.n_nodes, localize(model)
    scales = model.scales(np.array([n_nodes]))[0]
    whole = Block(0, np.arange(n_nodes), np.empty((0, 2), np.int32), np.arange(len(scales)), scales)
    return lambda ties, progress: local.measure(whole, ties, progress) * scales


def tidy(value: float) -> float:
    """Without the rounding noise that would show a count of 62 triangles as 61.99999999999999."""
    return value if value.is_integer() else float(f"{value:.14g}")
