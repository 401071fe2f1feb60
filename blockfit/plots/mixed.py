"""Plots of mixed memberships. Weights are shades, since no palette tells twenty communities apart."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.mixed.choice import TriedCount
from blockfit.mixed.stored import stored_matrix, stored_means
from blockfit.plots.block_models import block_matrix
from blockfit.plots.blocks import MOST_NAMED, name_ticks
from blockfit.plots.canvas import ACCENT, Axes, Figure, panel, whole_numbers

_MOST_ROWS = 600


def memberships(tables: Mapping[str, pl.DataFrame], width: int) -> Figure:
    assigned = tables["blocks"].drop_nulls("block")
    step = -(-len(assigned) // _MOST_ROWS)
    means = stored_means({"blocks": assigned, "memberships": tables["memberships"]}, width, step)
    return _mixes(means, assigned["node"].gather_every(step), "node", step)


def group_mixes(table: pl.DataFrame) -> Figure:
    groups = table["group"].unique(maintain_order=True)
    step = -(-len(groups) // _MOST_ROWS)
    return _mixes(table["weight"].to_numpy().reshape(len(groups), -1)[::step], groups.gather_every(step), "group", step)


def community_matrix(tables: Mapping[str, pl.DataFrame]) -> Figure:
    matrix = stored_matrix(tables)
    shown = matrix[:MOST_NAMED, :MOST_NAMED]
    title = "The block matrix B" + (
        f" (the {MOST_NAMED} largest of {len(matrix):,})" if len(matrix) > MOST_NAMED else ""
    )
    labels, directed = [str(number + 1) for number in range(len(shown))], not np.allclose(shown, shown.T, atol=0)
    return block_matrix(shown, labels, title, "community", "Tie probability", directed)


def by_sweep(values: list[float], what: str) -> Figure:
    whole, axes = panel(f"{what}, by sweep", "Sweep", what)
    axes.plot(np.arange(len(values)) + 1, values, color=ACCENT, marker="o" if len(values) <= 60 else "", markersize=3.5)
    whole_numbers(axes.xaxis)
    return whole


def counts_tried(tried: list[TriedCount]) -> Figure:
    """The few that are far behind would flatten the rest, so the scale is logarithmic beyond the errors."""
    whole, axes = panel("Held-out likelihood by number of communities", "Communities", "Log-likelihood, less the best")
    counts, losses, errors = np.array([(each.n_communities, each.loss, each.std_error) for each in tried]).T
    axes.errorbar(counts, -losses, errors, color=ACCENT, marker="o", markersize=3.5)
    axes.set_yscale("symlog", linthresh=float(np.median(errors)) or 1.0)
    whole_numbers(axes.xaxis)
    return whole


def _mixes(weights: Floats, names: pl.Series, noun: str, step: int) -> Figure:
    order: Ints = np.lexsort((-weights.max(axis=1), weights.argmax(axis=1)))
    named = len(names) <= MOST_NAMED
    title = f"Each {noun}'s mix of communities" + (f" (one {noun} in {step:,})" if step > 1 else "")
    height = max(3, 1.2 + 0.14 * len(names)) if named else 6
    whole, axes = panel(title, "Community", f"{noun.capitalize()}s, by their largest community", height=height)
    _shade(axes, weights[order])
    if named:
        name_ticks(axes, names.gather(order).to_list(), "y")
    else:
        axes.set_yticks([])
    return whole


def _shade(axes: Axes, weights: Floats) -> None:
    extent = (0.5, weights.shape[1] + 0.5, len(weights) - 0.5, -0.5)
    image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    axes.figure.colorbar(image, label="Weight", shrink=0.8)
    axes.spines[:].set_visible(True)
    whole_numbers(axes.xaxis)
