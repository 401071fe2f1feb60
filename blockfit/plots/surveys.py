"""Plots of surveys and of scale-up estimates."""

import numpy as np
import polars as pl

from blockfit.plots.canvas import ACCENT, FILL, INK, Figure, label, panel, plain_numbers, whole_numbers

_MOST_GROUPS = 50
_MOST_BARS = 50


def row_totals(counts: pl.DataFrame) -> Figure:
    totals = counts.group_by("respondent").agg(pl.col("count").sum())["count"]
    return _histogram(totals, "Ties counted for each respondent", "Ties into all groups")


def degrees(estimates: pl.Series) -> Figure:
    return _histogram(estimates.drop_nulls(), "Personal network sizes (unweighted)", "Estimated degree")


def sizes(groups: pl.DataFrame, known: bool) -> Figure:
    """Of many groups, evenly spaced ones are shown."""
    groups = groups.filter(pl.col("known_size").is_not_null() == known).drop_nulls("estimate")
    step = -(-len(groups) // _MOST_GROUPS)
    shown = groups.sort("known_size", "estimate", "group").gather_every(step)
    title = "Known groups, each estimated as if hidden" if known else "Sizes of hidden groups"
    title += f" (one in {step:,})" if step > 1 else ""
    whole, axes = panel(title, "Size", "Group", height=1.8 + 0.2 * len(shown))
    places = np.arange(len(shown))
    axes.hlines(places, shown["ci_low"].to_numpy(), shown["ci_high"].to_numpy(), color=ACCENT, label="95% interval")
    axes.plot(shown["estimate"], places, "o", color=ACCENT, markersize=4, label="Estimate")
    if known:
        axes.plot(shown["known_size"], places, "x", color=INK, markersize=5, label="Known size")
    ends = shown.select("ci_low", "estimate", "known_size" if known else "ci_high").to_numpy().astype(float)
    if 0 < 30 * np.nanmin(ends) < np.nanmax(ends):
        axes.set(xscale="log", xlabel="Size (log scale)")
        plain_numbers(axes.xaxis)
    else:
        axes.set_xlim(left=0)
    axes.set_yticks(places, [label(name, 28) for name in shown["group"]])
    axes.set_ylim(-0.7, len(shown) - 0.3)
    whole.legend(loc="outside lower center", ncols=3)
    return whole


def _histogram(values: pl.Series, title: str, what: str) -> Figure:
    """The top half percent would squeeze the rest, so it is counted in the label."""
    numbers = values.to_numpy()
    top = int(np.quantile(numbers, 0.995, method="higher")) + 1
    # Estimates are scaled counts, and bars that are no whole number of their steps wide would show false gaps.
    steps = np.diff(np.unique(numbers.round(6)))
    step = steps.min() if len(steps) else 1
    width = step * max(1, np.ceil(top / _MOST_BARS / step))
    bounds = np.arange(0, top + step + width, width) - step / 2
    beyond = int((numbers > bounds[-1]).sum())
    whole, axes = panel(title, what + (f" ({beyond:,} respondents lie beyond)" if beyond else ""), "Respondents")
    axes.stairs(np.histogram(numbers, bounds)[0], bounds, fill=True, facecolor=FILL, edgecolor=ACCENT, linewidth=1)
    whole_numbers(axes.xaxis)
    whole_numbers(axes.yaxis)
    return whole
