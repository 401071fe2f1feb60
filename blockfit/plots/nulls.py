"""Plots of null models: distributions by space, expected ties, and two sets of communities side by side."""

import numpy as np
import polars as pl

from blockfit.arrays import Floats
from blockfit.nulls.significance import NullStatistic, SpaceTest
from blockfit.nulls.spaces import Space
from blockfit.plots.canvas import (
    ACCENT,
    FILL,
    GREY,
    INK,
    Axes,
    Figure,
    heat_map,
    label,
    panel,
    panels,
    plain_numbers,
    whole_numbers,
)

_MOST_STATISTICS = 12
_MOST_COMMUNITIES = 30
_BANDS = 32


def null_distributions(tests: list[SpaceTest], table: pl.DataFrame) -> Figure:
    """A panel for each statistic, with a histogram for each space on one axis."""
    names = [each.name for each in tests[0].statistics]
    shown = names[:_MOST_STATISTICS]
    whole, grid = panels(len(shown), columns=1 if len(shown) < 4 else 2, width=5.5, height=1 + 0.8 * len(tests))
    by_space = table.partition_by("space")
    for place, axes in enumerate(grid):
        for row, (test, values) in enumerate(zip(tests, by_space, strict=True)):
            _distribution(axes, -row, values[names[place]].to_numpy(), test.statistics[place])
        spaces = [str(test.space).replace(" ", "\n", 1) for test in tests]
        axes.set_yticks(0.35 - np.arange(len(tests)), spaces)
        axes.set(xlabel=label(names[place], 60), ylim=(0.95 - len(tests), 1))
        if not any(test.statistics[place].sd for test in tests):
            axes.margins(x=4)
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
    handles, labels = grid[0].get_legend_handles_labels()
    whole.legend(handles[:2], labels[:2], loc="outside lower center", ncols=2)
    some = f" (the first {len(shown)} of {len(names):,} statistics)" if len(shown) < len(names) else ""
    whole.suptitle(f"The network among graphs with its degrees{some}", fontsize=10)
    return whole


def _distribution(axes: Axes, floor: int, values: Floats, statistic: NullStatistic) -> None:
    counts, edges = np.histogram(values, _bins(values, statistic))
    heights = floor + 0.75 * counts / counts.max()
    axes.axhline(floor, color=GREY, linewidth=0.5)
    axes.stairs(
        heights, edges, baseline=floor, fill=True, facecolor=FILL, edgecolor=ACCENT, linewidth=0.8, label="Samples"
    )
    axes.plot([statistic.observed] * 2, [floor, floor + 0.75], color=INK, marker="v", markevery=[1], label="Observed")
    z = "" if statistic.z is None else f"z = {statistic.z:,.1f}\n"
    text = f"{z}p = {statistic.p_value:.2g}"
    axes.text(1.01, floor + 0.35, text, transform=axes.get_yaxis_transform(), va="center", fontsize=8)


def _bins(values: Floats, statistic: NullStatistic) -> Floats:
    """Counts get bins of a whole width, so that none holds more possible values than its neighbours."""
    low, high, most = values.min(), values.max(), min(40, 4 + int(len(values) ** 0.5))
    if max(-low, high) < 1e12 and np.array_equal(values.round(6), values.round()) and values.round().any():
        width = np.ceil((high - low + 1) / most)
        return np.arange(low - 0.5, high + width, width)
    return np.linspace(low, high, most) if statistic.sd else low + np.array([-1, 1]) * (abs(low) or 50) / 100


def expected_ties(table: pl.DataFrame, space: Space, n_samples: int) -> Figure:
    """How far the space departs from the standard formula, in bands of what that formula expects."""
    x_label, y_label = "Ties a pair expects by the standard formula", "Ties a pair expects in the space"
    whole, axes = panel(f"Expected ties in {space}", x_label, y_label, height=4.8)
    standard, pairs = table["standard_expected"].to_numpy(), table["pairs"].to_numpy()
    bands = np.digitize(standard, np.geomspace(standard.min(), standard.max(), _BANDS))
    weights = np.bincount(bands, pairs)
    x, y = (
        np.bincount(bands, pairs * rates)[weights > 0] / weights[weights > 0]
        for rates in (standard, table["expected"].to_numpy())
    )
    measured = table.filter(pl.col("expected") * pl.col("pairs") * n_samples >= 20)
    measured = measured.gather_every(1 + len(measured) // 20_000)
    axes.plot(*measured.select("standard_expected", "expected"), ".", color=FILL, markersize=3, rasterized=True)
    axes.lines[0].set_label("A pair of degrees, if well sampled")
    axes.plot(x[y > 0], y[y > 0], "o-", color=ACCENT, markersize=4, label="Mean over a band of pairs")
    axes.plot(x, x, "--", color=INK, linewidth=0.8, label="The standard formula")
    axes.set(xscale="log", yscale="log")
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)
    axes.legend()
    return whole


def community_overlap(table: pl.DataFrame, space: Space) -> Figure:
    """The nodes that the largest communities of the two kinds share."""
    generic, standard = table["community"].to_numpy(), table["standard_community"].to_numpy()
    shape = min(generic.max(), _MOST_COMMUNITIES), min(standard.max(), _MOST_COMMUNITIES)
    shared = np.histogram2d(generic, standard, shape, [(0.5, size + 0.5) for size in shape])[0]
    title = "Nodes shared by the " + ("largest " if shared.sum() < len(table) else "") + "communities"
    whole, axes = panel(title, "Community by standard modularity", f"Community in {space}", height=5.4)
    heat_map(axes, shared, "Nodes", extent=(0.5, shape[1] + 0.5, shape[0] + 0.5, 0.5), aspect="auto")
    whole_numbers(axes.xaxis)
    whole_numbers(axes.yaxis)
    return whole
