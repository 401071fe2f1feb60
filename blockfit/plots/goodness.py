"""Goodness of fit: the draws as box plots, under the observed line."""

import numpy as np
import polars as pl

from blockfit.plots.canvas import ACCENT, FILL, INK, PALE, Axes, Figure, label, panels, plain_numbers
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
        title = f"{label(behavior, 20)}: {title.lower()}" if behavior else title
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        if rows and isinstance(rows[0].value, str) and len(rows) > _MOST_NAMED:
            axes.set_title(f"{title} (the {_MOST_NAMED} worst of {len(rows):,})")
            rows = sorted(rows, key=lambda row: -abs(row.mean - row.observed))[:_MOST_NAMED]
        if rows:
            _draw(axes, rows, counts=name != "model_standardized")
    keys = {words: key for axes in grid for key, words in zip(*axes.get_legend_handles_labels(), strict=True)}
    whole.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=3)
    return whole


def distributions(table: pl.DataFrame) -> Figure:
    """The observed counts alone, from a table of statistic, value and count."""
    families = table.partition_by("statistic", as_dict=True)
    whole, grid = panels(len(families), height=3.3)
    for axes, ((name,), rows) in zip(grid, families.items(), strict=True):
        title, x_label, y_label = _AXES.get(name, (name, "Value", "Count"))
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        values = [int(value) if value.isdecimal() and name != "triad_census" else value for value in rows["value"]]
        order = sorted(range(len(values)), key=lambda place: values[place] == UNREACHABLE)
        places, counts = _place(axes, [values[place] for place in order]), rows["count"].to_numpy()[order]
        axes.vlines(places, 0, counts, color=FILL)
        axes.plot(places, counts, "o", color=INK, markersize=3)
        _scale_counts(axes, places, counts)
    return whole


def _draw(axes: Axes, rows: list[Comparison], counts: bool) -> None:
    places = _place(axes, [row.value for row in rows])
    low, lower, median, upper, high, observed = np.array(
        [(row.low, row.lower_quartile, row.median, row.upper_quartile, row.high, row.observed) for row in rows]
    ).T
    joined = len(rows) - (rows[-1].value == UNREACHABLE)
    few, spans = np.ptp(places) <= _MOST_BOXES, np.array([low, lower, upper, high, observed])
    across, (*bands, line) = _with_zeros(places[:joined], spans[:, :joined])
    boxed = slice(None) if few else slice(joined, None)
    if not few:
        axes.fill_between(across, bands[0], bands[3], color=FILL, linewidth=0)
        axes.fill_between(across, bands[1], bands[2], color=ACCENT, linewidth=0)
    axes.vlines(places[boxed], low[boxed], high[boxed], color=FILL, linewidth=3, label="Middle 95% of draws")
    axes.bar(places[boxed], (upper - lower)[boxed], 0.6, lower[boxed], color=ACCENT, edgecolor=ACCENT, zorder=2)
    axes.fill_between([], [], color=ACCENT, label="Middle 50%")
    axes.hlines(median[boxed], places[boxed] - 0.3, places[boxed] + 0.3, color=PALE, linewidth=0.7, zorder=2)
    axes.use_sticky_edges = False
    axes.plot(across, line, color=INK, linewidth=1.3, zorder=3, label="Observed")
    axes.plot(places[boxed], observed[boxed], "o", color=INK, markersize=3, zorder=3)
    if counts:
        _scale_counts(axes, places, np.maximum(high, observed))


def _with_zeros(places: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A value that no network has is not listed. Its count is 0, so a line must drop there and not run across."""
    across = np.unique(np.concatenate([places, places[:-1] + 1, places[1:] - 1]))
    filled = np.zeros((len(counts), len(across)))
    filled[:, np.searchsorted(across, places)] = counts
    return across, filled


def _scale_counts(axes: Axes, places: np.ndarray, heights: np.ndarray) -> None:
    tallest = np.sort(heights)[::-1]
    if len(tallest) > 2 and (tallest[0] > 8 * tallest[1] or np.ptp(places) > 5 * _MOST_BOXES):
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        axes.set(ylabel=f"{axes.get_ylabel()} (log scale)", ylim=(-0.3, 3 * tallest[0]))
        plain_numbers(axes.yaxis)
    elif tallest[0] >= 1e4:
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
