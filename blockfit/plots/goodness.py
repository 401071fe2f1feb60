"""Goodness of fit: the draws as box plots, under the observed line."""

import numpy as np

from blockfit.plots.canvas import ACCENT, FILL, INK, Axes, Figure, label, panels, plain_numbers
from blockfit.simulation.goodness import Comparison
from blockfit.simulation.shape import UNREACHABLE

_MOST_BOXES = 40
_MOST_NAMED = 24
_AXES = {
    "model_standardized": ("The model's statistics", "", "Standard deviations from observed"),
    "degree": ("Degrees", "Degree", "Nodes"),
    "in_degree": ("In-degrees", "In-degree", "Nodes"),
    "out_degree": ("Out-degrees", "Out-degree", "Nodes"),
    **{f"b{mode}degree": (f"Degrees in mode {mode}", "Degree", "Nodes") for mode in (1, 2)},
    **{f"b{mode}dsp": (f"Shared partners in mode {mode}", "Shared partners", "Pairs") for mode in (1, 2)},
    "counts": ("Counts", "Count", "Ties"),
    "esp": ("Edgewise shared partners", "Shared partners", "Ties"),
    "dsp": ("Dyadwise shared partners", "Shared partners", "Pairs"),
    "geodesic": ("Geodesic distances", "Distance", "Pairs"),
    "triad_census": ("Triad census", "Type of triad", "Triads"),
    "row_totals": ("Respondents' totals", "Ties into all groups", "Respondents"),
    "group_totals": ("Groups' totals", "Group", "Ties"),
    "zeros": ("Zeros", "Group", "Respondents with no tie"),
    "overdispersion": ("Overdispersion", "Group", "Variance over mean"),
    "levels": ("Levels", "Level", "Nodes"),
    "changes": ("Changes", "Change in a period", "Nodes"),
    "differences": ("Differences along ties", "Difference", "Ties"),
}


def comparisons(families: dict[str, list[Comparison]]) -> Figure:
    whole, grid = panels(len(families), height=3.3)
    for axes, (name, rows) in zip(grid, families.items(), strict=True):
        behavior, _, kind = name.rpartition("~")
        title, x_label, y_label = _AXES.get(kind, (kind.replace("_", " ").capitalize(), "Value", "Count"))
        title += f" of {label(behavior, 20)}" * bool(behavior)
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        if rows and isinstance(rows[0].value, str) and len(rows) > _MOST_NAMED:
            axes.set_title(f"{title} (the {_MOST_NAMED} worst of {len(rows):,})")
            rows = sorted(rows, key=lambda row: -abs(row.mean - row.observed))[:_MOST_NAMED]
        if rows:
            _draw(axes, rows, counts=name != "model_standardized")
    whole.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return whole


def _draw(axes: Axes, rows: list[Comparison], counts: bool) -> None:
    places = _place(axes, [row.value for row in rows])
    low, lower, median, upper, high, observed = np.array(
        [(row.low, row.lower_quartile, row.median, row.upper_quartile, row.high, row.observed) for row in rows]
    ).T
    few = np.ptp(places) <= _MOST_BOXES
    if few:
        axes.vlines(places, low, high, color=ACCENT, linewidth=0.9, label="Middle 95% of draws")
        axes.bar(places, upper - lower, 0.6, lower, color=FILL, edgecolor=ACCENT, zorder=2, label="Middle 50%")
        axes.hlines(median, places - 0.3, places + 0.3, color=ACCENT, zorder=2)
        axes.use_sticky_edges = False
    else:
        axes.fill_between(places, low, high, color=FILL, label="Middle 95% of draws")
        axes.fill_between(places, lower, upper, color=ACCENT, label="Middle 50%")
    joined = len(rows) - (rows[-1].value == UNREACHABLE)
    axes.plot(places[:joined], observed[:joined], color=INK, linewidth=1.3, zorder=3, label="Observed")
    dotted = slice(None) if few else slice(joined, None)
    axes.plot(places[dotted], observed[dotted], "o", color=INK, markersize=3, zorder=3)
    tallest = np.sort(np.maximum(high, observed))[::-1]
    if counts and len(tallest) > 2 and (tallest[0] > 8 * tallest[1] or np.ptp(places) > 5 * _MOST_BOXES):
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        axes.set(ylabel=f"{axes.get_ylabel()} (log scale)", ylim=(-0.3, 3 * tallest[0]))
        plain_numbers(axes.yaxis)
    elif counts and tallest[0] >= 1e4:
        plain_numbers(axes.yaxis)


def _place(axes: Axes, values: list[int | str]) -> np.ndarray:
    """Numbers stand at their values, with unreachable pairs just after the last; names stand in a row."""
    numbers = [value for value in values if isinstance(value, int)]
    if not numbers:
        names = [label(value, 28) for value in values]
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor", fontsize=8)
        return np.arange(len(names))
    step = max(1, -(-(numbers[-1] - numbers[0]) // 12))
    places = numbers + [numbers[-1] + step] * (len(values) - len(numbers))
    if len(numbers) < len(values):
        ticks = range(numbers[0], numbers[-1] + 1, step)
        axes.set_xticks([*ticks, places[-1]], [*map(str, ticks), "∞"])
    elif np.ptp(places) > 5 * _MOST_BOXES:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set(xlabel=f"{axes.get_xlabel()} (log scale)", xlim=(-0.2, 1.2 * places[-1]))
        plain_numbers(axes.xaxis)
    else:
        axes.locator_params(axis="x", integer=True)
    return np.array(places)
