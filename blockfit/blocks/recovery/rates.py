"""The rates that maximise the lower bound given the memberships, and that bound."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Flags, Floats
from blockfit.blocks.recovery.counts import CellCounts
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.shares import fit_shares
from blockfit.progress import Progress

# The limits keep logarithms finite. The least rate is relative to the network's density, however low that is.
LEAST_RELATIVE_RATE = 1e-6
GREATEST_RATE = 1e9
GREATEST_EFFECT = 1e4
MOST_ROUNDS = 100
PRIOR_TIES = 4.0


class Rates(NamedTuple):
    """A cell's rate at a pattern is `base[cell]` times `effects[within, covariate, matched]` for each covariate.

    Rates are Poisson means under degree correction, and odds otherwise. If effects are by block, `base` has a column
    for each pattern and `effects` has no covariates.
    """

    base: Floats
    effects: Floats

    def table(self, counts: CellCounts) -> Floats:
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


def prior_ties(layout: Layout) -> float:
    """The ties that a gamma prior adds to each cell between blocks, at those cells' mean rate.

    Most such cells hold a handful of ties. Left free, their rates follow chance, and the blocks follow them.
    """
    if not (layout.general and layout.options.degree_corrected):
        return 0.0
    return PRIOR_TIES / (1 if layout.nodes.directed else 2)


def log_prior(rates: Rates, prior: float) -> float:
    """Less its peak, and with the mean rate that suits it best."""
    if not prior or len(rates.base) == 1:
        return 0.0
    between = np.delete(rates.base, np.s_[:: math.isqrt(len(rates.base)) + 1], axis=0)
    return prior * float(np.log(between / between.mean(axis=0)).sum())


def fit_rates(
    layout: Layout, counts: CellCounts, previous: Rates | None, progress: Progress, prior: float = 0.0
) -> tuple[Rates, float]:
    """Iterative proportional fitting from the previous rates. No step of it lowers the bound, which is returned too."""
    corrected, shared = layout.options.degree_corrected, layout.options.covariate_effects == "shared"
    n_covariates = layout.n_patterns.bit_length() - 1 if shared else 0
    density = max(counts.ties.sum(), 1) / max(counts.pairs.sum(), 1)
    if previous is None:
        base = np.full((len(counts.ties), 1 if shared else layout.n_patterns), density)
        previous = Rates(base, np.ones((2, n_covariates, 2)))
    rates = Rates(previous.base.copy(), previous.effects.copy())
    classes = np.stack([~counts.within, counts.within]).astype(np.float64)

    def by_cell(values: Floats) -> Floats:
        return np.einsum("ocp->oc", values)[..., None] if shared else values

    def by_match(covariate: int, values: Floats) -> Floats:
        by_class = np.einsum("wc,ocp->owp", classes, values)
        return by_class.reshape(len(values), 2, -1, 2, 1 << covariate).sum(axis=(2, 4))

    def fitted() -> Floats:
        progress.check()
        table = rates.table(counts)
        if corrected:
            return (counts.pairs * table)[None]
        untied = counts.pairs / (1 + table)
        return np.stack([untied * table, untied])

    seen = counts.ties[None] if corrected else np.stack([counts.ties, counts.pairs - counts.ties])
    by_matches = [partial(by_match, covariate) for covariate in range(n_covariates)]
    cell_totals, match_totals = by_cell(seen), [margin(seen) for margin in by_matches]
    least, shrunk = LEAST_RELATIVE_RATE * density, prior > 0 and len(counts.ties) > 1
    for _ in range(MOST_ROUNDS if n_covariates or shrunk else 1):
        totals = cell_totals, by_cell(fitted())
        if shrunk:
            totals = _with_prior(rates.base, ~counts.within, *totals, prior, least)
        misfit = _rescale(rates.base, *totals, least, GREATEST_RATE)
        for covariate, margin in enumerate(by_matches):
            effects = rates.effects[:, covariate]
            misfit += _rescale(effects, match_totals[covariate], margin(fitted()), 1 / GREATEST_EFFECT, GREATEST_EFFECT)
        if misfit <= 1e-9 * layout.ties.sum():
            break
    return rates, _lower_bound(layout, counts, rates.table(counts)) + log_prior(rates, prior)


def _with_prior(
    base: Floats, between: Flags, seen: Floats, fitted: Floats, prior: float, least: float
) -> tuple[Floats, Floats]:
    """The seen and fitted ties with the prior's. It would drag on the rates' common level, so that is fitted first."""
    shares = between / between.sum()
    level = shares @ base
    refitted = level.copy()
    _rescale(refitted, shares @ seen, shares @ fitted, least, GREATEST_RATE)
    added, scale = prior * between[:, None], np.where(between[:, None], refitted / level, 1)
    base *= scale
    return seen + added, fitted * scale + added * base / refitted


def _rescale(factors: Floats, seen: Floats, fitted: Floats, least: float, most: float) -> float:
    """Scale factors, in place, by seen over fitted ties; or odds, if untied pairs are given too. Returns the misfit.

    The log-odds of a mean of probabilities moves no faster than theirs, so the step never overshoots.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratios = seen / fitted
        steps = ratios[0] / ratios[1] if len(ratios) > 1 else ratios[0]
        moved = np.clip(factors * np.where(np.isnan(steps), 1, steps), least, most)
    misfit = float(np.abs(np.log(moved / factors) * (seen[0] - fitted[0])).sum())
    factors[:] = moved
    return misfit


def _lower_bound(layout: Layout, counts: CellCounts, rates: Floats) -> float:
    likelihood = np.sum(counts.ties * np.log(rates) - counts.pairs * pair_costs(rates, layout)) + layout.log_activity
    return float(likelihood + fit_shares(counts.block_sizes).bound + counts.entropy)
