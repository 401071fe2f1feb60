"""Plots of change: turnover between waves, drifting memberships, and the scores of a forecast."""

from typing import Any

import numpy as np
import polars as pl

from blockfit.dynamic.holdout import Holdout
from blockfit.dynamic.summary import Wave
from blockfit.plots.canvas import (
    ACCENT,
    COLOURS,
    DASHES,
    FILL,
    GREY,
    INK,
    MARKERS,
    Axes,
    Figure,
    figure,
    label,
    panels,
    whole_numbers,
)

_MOST_PATHS = 30
_MOST_ATTRIBUTES = 8
_SIDES = {"selection": ("alter", "ego"), "influence": ("ego", "alter")}
_WHOSE = {"ego": "Own", "alter": "Alters'"}
_HATCHES = ["", "///", "...", "\\\\\\", "xxx"]


def turnover(waves: list[Wave]) -> Figure:
    whole, (ties, overlap) = panels(2, columns=1, height=2.5)
    later, places = waves[1:], np.arange(1, len(waves))
    formed, kept, dissolved = np.array([(wave.formed, wave.kept, wave.dissolved) for wave in later], float).T
    ties.bar(0, waves[0].n_edges, color=GREY)
    ties.bar(places, kept, color=ACCENT, label="Kept")
    ties.bar(places, formed, bottom=kept, color=FILL, label="Formed")
    ties.bar(places, -dissolved, color="white", edgecolor=GREY, hatch="///", label="Dissolved")
    ties.set(title="Ties since the wave before", ylabel="Ties")
    ties.legend(loc="upper left", bbox_to_anchor=(1, 1))
    whole_numbers(ties.yaxis)
    overlap.sharex(ties)
    overlap.plot(places, np.array([wave.jaccard for wave in later], float), "o-", color=ACCENT, markersize=4)
    overlap.set(xlabel="Wave", ylabel="Jaccard index", ylim=(0, 1))
    _name_waves(overlap, [wave.wave for wave in waves], most=12)
    return whole


def membership_paths(table: pl.DataFrame, waves: list[str]) -> Figure:
    """A panel for each node, with its memberships stacked by wave. Of many nodes, those that move the most."""
    moves = table.group_by("node", "community", maintain_order=True).agg(pl.col("weight").diff().abs().sum())
    nodes = moves.group_by("node", maintain_order=True).agg(pl.col("weight").sum())
    shown = nodes.sort("weight", descending=True, maintain_order=True).head(_MOST_PATHS)["node"]
    parts = table.filter(pl.col("node").is_in(shown.implode())).partition_by("node", maintain_order=True)
    count = table["community"].n_unique()
    paths = [(part, part["weight"].to_numpy().reshape(-1, count).T) for part in parts]
    paths.sort(key=lambda path: (path[1].sum(axis=1).argmax(), -path[1].sum(axis=1).max()))

    columns = min(6, len(paths))
    rows = -(-len(paths) // columns)
    whole = figure(8, 1.25 * rows + 1.3)
    for place, (part, weights) in enumerate(paths):
        axes = whole.add_subplot(rows, columns, place + 1, ylim=(0, 1), xlim=(-0.5, len(waves) - 0.5), yticks=[0, 1])
        places = [waves.index(wave) for wave in part["wave"].gather_every(count)]
        edges = np.append(places, places[-1] + 1) - 0.5
        for number, (top, bottom) in enumerate(zip(weights.cumsum(0), weights.cumsum(0) - weights, strict=True)):
            style: dict[str, Any] = {
                "facecolor": COLOURS[number % len(COLOURS)],
                "hatch": _HATCHES[number % len(_HATCHES)],
            }
            axes.stairs(top, edges, baseline=bottom, fill=True, edgecolor=INK, lw=0, label=str(number + 1), **style)
        axes.set_title(label(part["node"][0], 16), fontsize=8)
        _name_waves(axes, waves, most=4)
    which = "each node" if len(nodes) == len(paths) else f"the {len(paths)} of {len(nodes):,} nodes that move the most"
    whole.suptitle(f"Memberships of {which}", fontsize=10)
    whole.supxlabel("Wave", fontsize=9)
    whole.supylabel("Membership", fontsize=9)
    handles = whole.axes[0].get_legend_handles_labels()
    whole.legend(*handles, title="Community", loc="outside right center", ncols=-(-count // 20))
    return whole


def preferences(table: pl.DataFrame, topic: str) -> Figure:
    """A panel for each attribute. Selection has a curve for each own value, and influence one for the alters'."""
    parts, (across, by) = table.partition_by("attribute", maintain_order=True)[:_MOST_ATTRIBUTES], _SIDES[topic]
    whole, grid = panels(len(parts), height=3.3)
    for axes, part in zip(grid, parts, strict=True):
        for number, curve in enumerate(part.partition_by(by, maintain_order=True)):
            style: dict[str, Any] = {
                "color": COLOURS[number % len(COLOURS)],
                "marker": MARKERS[number % len(MARKERS)],
                "markersize": 4,
            }
            axes.plot(
                curve[across], curve["utility"], DASHES[number % len(DASHES)], label=f"{curve[by][0]:.3g}", **style
            )
        name = label(part["attribute"][0], 24)
        axes.set(title=f"{topic.capitalize()}: {name}", xlabel=f"{_WHOSE[across]} value", ylabel="Utility")
        axes.legend(title=f"{_WHOSE[by]} value", loc="upper left", bbox_to_anchor=(1, 1))
        if not (part[across] % 1).sum():
            whole_numbers(axes.xaxis)
    return whole


def holdout_scores(holdout: Holdout) -> Figure:
    whole, grid = panels(3, columns=3, width=2.4, height=3)
    names = {"log_score": "Log score (nats a pair)", "auc": "AUC", "average_precision": "Average precision"}
    for axes, (score, name) in zip(grid, names.items(), strict=True):
        values = [getattr(scores, score) for scores in (holdout.model, holdout.no_change)]
        axes.bar_label(axes.bar(["Model", "No change"], values, color=[ACCENT, GREY]), fmt="%.3g", padding=2)
        axes.set(xlabel="Forecast", ylabel=name, ymargin=0.12)
    whole.suptitle(f"Forecasts of wave {label(holdout.wave)}: higher is better", fontsize=10)
    return whole


def _name_waves(axes: Axes, labels: list[str], most: int) -> None:
    places = range(0, len(labels), -(-len(labels) // most))
    axes.set_xticks(places, [label(labels[place], 10) for place in places])
