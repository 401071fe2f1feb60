"""Predicted ties."""

import polars as pl

from blockfit.plots.canvas import ACCENT, FILL, Figure, label, panel

_MOST_TIES = 30


def predictions(table: pl.DataFrame) -> Figure:
    shown = table.sort("probability", descending=True, maintain_order=True).head(_MOST_TIES)
    title = "Predicted ties" + (f" (the {len(shown)} likeliest of {len(table):,})" if len(shown) < len(table) else "")
    whole, axes = panel(title, "Probability", "Source, target", height=1.4 + 0.2 * len(shown))
    names = [
        f"{label(row['source'], 20)}, {label(row['target'], 20)}" + (" (observed)" if row.get("observed") else "")
        for row in shown.iter_rows(named=True)
    ]
    axes.barh(range(len(shown)), shown["probability"], color=FILL, edgecolor=ACCENT)
    axes.set_yticks(range(len(shown)), names)
    axes.invert_yaxis()
    return whole
