"""The rates that maximise the lower bound given the memberships, and that bound."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Floats
from blockfit.blocks.recovery.counts import Counts
from blockfit.blocks.recovery.layout import Layout
from blockfit.progress import Progress

# The limits keep logarithms finite. The least rate is relative to the network's density, however low that is.
LEAST_RELATIVE_RATE = 1e-6
GREATEST_RATE = 1e9
GREATEST_EFFECT = 1e4
MOST_ROUNDS = 100


class Rates(NamedTuple):
    """A cell's rate at a pattern is `base[cell]` times `effects[within, covariate, matched]` for each covariate.

    Rates are Poisson means under degree correction, and odds otherwise. If effects are by block, `base` has a column
    for each pattern and `effects` has no covariates.
    """

    base: Floats
    effects: Floats

    def table(self, counts: Counts) -> Floats:
        """The rates by cell and pattern."""
        by_pattern = np.ones((2, 1))
        for covariate in range(self.effects.shape[1]):
            by_pattern = (self.effects[:, covariate, :, None] * by_pattern[:, None]).reshape(2, -1)
        return self.base * by_pattern[counts.within.view(np.int8)]


def tie_means(rates: Floats, layout: Layout) -> Floats:
    """The expected ties for a unit of pairs."""
    return rates if layout.options.degree_corrected else rates / (1 + rates)


def pair_costs(rates: Floats, layout: Layout) -> Floats:
    """What a unit of pairs takes from the log-likelihood, tied or not."""
    return rates if layout.options.degree_corrected else np.log1p(rates)


def fit_rates(layout: Layout, counts: Counts, previous: Rates | None, progress: Progress) -> tuple[Rates, float]:
    """Iterative proportional fitting from the previous rates. No step of it lowers the bound, which is returned too."""
    density = max(counts.ties.sum(), 1) / max(counts.pairs.sum(), 1)
    shared = layout.options.covariate_effects == "shared"
    n_covariates = layout.n_patterns.bit_length() - 1 if shared else 0
    if previous is None:
        previous = Rates(
            np.full((len(counts.ties), 1 if shared else layout.n_patterns), density), np.ones((2, n_covariates, 2))
        )
    rates = Rates(previous.base.copy(), previous.effects.copy())
    classes = np.stack([~counts.within, counts.within]).astype(np.float64)

    def by_cell(values: Floats) -> Floats:
        return np.einsum("cp->c", values)[:, None] if shared else values

    def by_match(values: Floats, covariate: int) -> Floats:
        return np.einsum("wc,cp->wp", classes, values).reshape(2, -1, 2, 1 << covariate).sum(axis=(1, 3))

    def expected() -> Floats:
        progress.check()
        return counts.pairs * tie_means(rates.table(counts), layout)

    def rescale(factor: Floats, seen: tuple[Floats, ...], fitted: Floats, least: float, most: float) -> float:
        """Scale by a margin's ratio of seen to fitted ties, or odds, which never overshoots. Returns the misfit."""
        ties, pairs = seen
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            step = ties / fitted
            if not layout.options.degree_corrected:
                step *= np.maximum(pairs - fitted, 0) / np.maximum(pairs - ties, 0)
            moved = np.clip(factor * np.where(np.isnan(step), 1, step), least, most)
        misfit = float(np.abs(np.log(moved / factor) * (ties - fitted)).sum())
        factor[:] = moved
        return misfit

    cell_margins = (by_cell(counts.ties), by_cell(counts.pairs))
    match_margins = [(by_match(counts.ties, q), by_match(counts.pairs, q)) for q in range(n_covariates)]
    for _ in range(MOST_ROUNDS if n_covariates else 1):
        misfit = rescale(rates.base, cell_margins, by_cell(expected()), LEAST_RELATIVE_RATE * density, GREATEST_RATE)
        for covariate, seen in enumerate(match_margins):
            fitted = by_match(expected(), covariate)
            misfit += rescale(rates.effects[:, covariate], seen, fitted, 1 / GREATEST_EFFECT, GREATEST_EFFECT)
        if misfit <= 1e-9 * layout.ties.sum():
            break
    return rates, _lower_bound(layout, counts, rates.table(counts))


def _lower_bound(layout: Layout, counts: Counts, rates: Floats) -> float:
    likelihood = np.sum(counts.ties * np.log(rates) - counts.pairs * pair_costs(rates, layout)) + layout.log_activity
    return float(likelihood + xlogy(counts.block_sizes, counts.block_sizes / layout.n_nodes).sum() + counts.entropy)
