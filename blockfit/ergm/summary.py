"""The observed statistics of a formula."""

import numpy as np

from blockfit.ergm.local import Block, localize
from blockfit.ergm.model import Model
from blockfit.progress import Progress


def observed_statistics(model: Model, progress: Progress) -> dict[str, float]:
    network = model.network
    ties = np.column_stack([network.sources, network.targets])
    scales = model.scales(np.array([network.n_nodes]))[0]
    whole = Block(0, np.arange(network.n_nodes), ties, np.arange(len(scales)), scales)
    values = localize(model).measure(whole, ties, progress) * scales
    return {name: tidy(value) for name, value in zip(model.statistics.names, values.tolist(), strict=True)}


def tidy(value: float) -> float:
    """Without the rounding noise that would show a count of 62 triangles as 61.99999999999999."""
    return value if value.is_integer() else float(f"{value:.14g}")
