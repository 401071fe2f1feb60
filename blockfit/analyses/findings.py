"""The phrases from which the kinds say what they found."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from blockfit.inference.coefficients import Coefficient, is_specific

if TYPE_CHECKING:
    from blockfit.blocks.recovery import ClusteringSummary

_MOST_NAMED = 4
_BASELINES = ("edges", "density", "sum", "nonzero")


def figure(value: float | None) -> str:
    """To three significant figures, or whole."""
    if value is None:
        return "no estimate"
    return f"{value:,.0f}" if 99.5 <= abs(value) < 1e12 else f"{value:.3g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def joined(phrases: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    *first, last = [
        *phrases[:_MOST_NAMED],
        *[f"{len(phrases) - _MOST_NAMED:,} more"] * (len(phrases) > _MOST_NAMED),
    ] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def with_interval(estimate: float | None, low: float | None, high: float | None, level: float = 0.95) -> str:
    interval = "" if low is None else f" ({100 * level:g}% interval {figure(low)} to {figure(high)})"
    return figure(estimate) + interval


def of_values(values: Mapping[str, float]) -> str:
    return joined([f"{name} = {figure(value)}" for name, value in values.items()])


def of_coefficients(coefficients: Sequence[Coefficient], subject: str = "Ties are") -> str:
    """Which terms have intervals that exclude 0, and which way. Baselines and decays are no findings."""
    terms = [
        row
        for row in coefficients
        if row.term.rpartition("~")[2] not in _BASELINES and not row.term.endswith(".decay") and not is_specific(row)
    ]
    tested = [row for row in terms if row.p_value is not None and row.estimate is not None]
    if not tested:
        estimates = {row.term: row.estimate for row in coefficients if row.estimate is not None}
        return f"No effect could be tested. The estimates are {of_values(estimates) or 'not finite'}."

    def named(sign: int) -> str:
        clear = [row for row in tested if (row.p_value or 0) < 0.05 and math.copysign(1, row.estimate or 0) == sign]
        return joined([f"{row.term} ({row.estimate:+.3g})" for row in clear])

    sides = [f"{way} likely with {names}" for way, names in (("more", named(1)), ("less", named(-1))) if names]
    unclear = joined([row.term for row in tested if (row.p_value or 0) >= 0.05])
    sentences = [sides and f"{subject} {'; and '.join(sides)}.", unclear and f"There is no clear effect of {unclear}."]
    return " ".join(str(sentence) for sentence in sentences if sentence)


def of_blocks(summary: "ClusteringSummary") -> str:
    sizes, agreement = [size for size in summary.block_sizes if size], summary.agreement
    span = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
    blocks = f"The nodes fall into {counted(len(sizes), 'block')} of {span}."
    if agreement is None:
        return blocks
    return f"{blocks} Their adjusted Rand index with '{agreement.attribute}' is {agreement.adjusted_rand:.2f}."


def of_communities(sizes: Sequence[float], matrix: Sequence[Sequence[float]] | None) -> str:
    if len(sizes) == 1:
        return "There is one community."
    found = f"There are {len(sizes):,} communities, of {figure(min(sizes))} to {figure(max(sizes))} members."
    if matrix is None:
        return found
    pairs, same = np.outer(sizes, sizes) + 1e-12, np.eye(len(sizes), dtype=bool)
    within, between = (np.average(np.array(matrix)[cells], weights=pairs[cells]) for cells in (same, ~same))
    return f"{found} A tie's probability is {figure(within)} within one, and {figure(between)} between two."
