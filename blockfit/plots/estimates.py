"""Plots of a fit: coefficients, the traces of its chains, and the entropy surface."""

from typing import Any

import numpy as np
import polars as pl

from blockfit.inference.coefficients import Coefficient, general_first
from blockfit.plots.canvas import (
    ACCENT,
    COLOURS,
    DASHES,
    FILL,
    GREY,
    INK,
    Axes,
    Figure,
    figure,
    label,
    panel,
    panels,
    shades,
)

_MOST_COEFFICIENTS = 30
_MOST_TRACES = 12


def coefficients(parts: dict[str, list[Coefficient]]) -> Figure:
    """A panel for each part. Of a long list, the terms that all blocks and nodes share are shown first."""
    shown = {title: _most_general(rows) for title, rows in parts.items()}
    heights = [len(rows) + 1 for rows in shown.values()]
    whole = figure(7, 0.9 * len(parts) + 0.26 * sum(heights) + 0.3)
    grid = whole.subplots(len(parts), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, (title, rows) in zip(grid, shown.items(), strict=True):
        some = f" ({len(rows)} of {len(parts[title]):,} terms)" if len(rows) < len(parts[title]) else ""
        axes.set(title=title + some, ylim=(len(rows) - 0.4, -0.6))
        _intervals(axes, rows)
    grid[-1].set_xlabel("Coefficient (log-odds), with its 95% interval")
    return whole


def marginal_effects(rows: list[Coefficient], level: float) -> Figure:
    x_label = f"Change in a tie's probability for one unit, with its {100 * level:g}% interval"
    whole, axes = panel("Average marginal effects", x_label, "", 7, 1.4 + 0.26 * len(rows))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    _intervals(axes, rows)
    return whole


def predicted_probabilities(table: pl.DataFrame, level: float) -> Figure:
    """A panel for each term. One that is either present or absent has two points, and any other a band."""
    terms = table.partition_by("term")
    whole, grid = panels(min(len(terms), _MOST_TRACES), height=2.6)
    for axes, rows in zip(grid, terms, strict=False):
        if len(rows) > 2:
            axes.fill_between(rows["value"], rows["ci_low"], rows["ci_high"], color=FILL)
        else:
            axes.vlines(rows["value"], rows["ci_low"], rows["ci_high"], color=ACCENT, linewidth=1.8)
            axes.set_xticks(rows["value"])
            axes.margins(x=0.5)
        axes.plot(rows["value"], rows["probability"], "o-" if len(rows) > 2 else "o", color=INK, markersize=3.5)
        axes.set(title=label(rows["term"][0]), xlabel="What the tie adds to the statistic", ylabel="Mean probability")
        axes.set_ylim(bottom=0)
    some = f", for the first {_MOST_TRACES} of {len(terms)} terms" if len(terms) > _MOST_TRACES else ""
    whole.suptitle(f"Predicted probabilities with {100 * level:g}% intervals{some}", fontsize=10)
    return whole


def _most_general(rows: list[Coefficient]) -> list[Coefficient]:
    return rows if len(rows) <= _MOST_COEFFICIENTS else general_first(rows)[:_MOST_COEFFICIENTS]


def _intervals(axes: Axes, rows: list[Coefficient]) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(rows)), [label(row.term) for row in rows])
    axes.tick_params(left=False, labelbottom=True)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", color="#eef1f4")
    for place, row in enumerate(rows):
        remark = "no finite estimate" if row.estimate is None else "no interval" if row.ci_low is None else ""
        if row.estimate is not None:
            axes.plot(np.array([row.ci_low, row.ci_high], float), [place, place], color=ACCENT, linewidth=1.8)
            axes.plot(row.estimate, place, "o", color=INK, markersize=4, markerfacecolor="white" if remark else INK)
        axes.text(1.01, place, remark, transform=axes.get_yaxis_transform(), va="center", color=GREY, fontsize=8)


def traces(table: pl.DataFrame, x: str, y_label: str, chain: str | None = None) -> Figure:
    """Each other column of the table against `x`, with a line for each chain."""
    names = [name for name in table.columns if name not in (x, chain)]
    whole, grid = panels(min(len(names), _MOST_TRACES), height=2.0)
    chains = table.partition_by(chain) if chain else [table]
    for axes, name in zip(grid, names, strict=False):
        for number, drawn in enumerate(chains):
            drawn = drawn.gather_every(-(-len(drawn) // 1000))
            style: dict[str, Any] = {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}
            marker = "o" if len(drawn) <= 30 else ""
            axes.plot(
                drawn[x], drawn[name], linewidth=0.7, marker=marker, markersize=3, label=f"Chain {number + 1}", **style
            )
        if chain:
            axes.axhline(0, color=INK, linewidth=0.8)
        axes.set(title=label(name), xlabel=x.capitalize(), ylabel=y_label)
        axes.locator_params(axis="x", integer=True)
    if chain:
        whole.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(chains))
    if len(names) > _MOST_TRACES:
        whole.suptitle(f"The first {_MOST_TRACES} of {len(names):,} statistics", fontsize=10)
    return whole


def entropy(table: pl.DataFrame, fitted: list[Coefficient]) -> Figure:
    first, second = table.columns[:2]
    xs, ys = (table[name].unique(maintain_order=True).to_numpy() for name in (first, second))
    values = table["entropy"].to_numpy()[: len(xs) * len(ys)].reshape(len(xs), len(ys)).T
    x_label, y_label = (f"Coefficient of {label(name)}" for name in (first, second))
    whole, axes = panel("Entropy: near 0, the model is degenerate", x_label, y_label, 6.5, 5.2)
    surface = axes.pcolormesh(xs, ys, values, cmap=shades(), vmin=0, rasterized=True)
    whole.colorbar(surface, label="Entropy over graphs (nats)")
    estimates = {row.term: row.estimate for row in fitted}
    if None not in (point := (estimates[first], estimates[second])):
        axes.plot(*np.array(point), "*", markersize=13, markerfacecolor="white", markeredgecolor=INK, label="The MLE")
        axes.legend(frameon=True, loc="upper right")
    return whole
