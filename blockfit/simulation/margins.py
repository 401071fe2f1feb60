"""Average marginal effects and predicted probabilities of an ERGM, with the delta method's errors (Duxbury 2023).

Each pair's probability is given the rest of the observed network. Its change statistics are read off the log-odds,
which are linear in the coefficients, so this holds for whatever a model can predict.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from blockfit.arrays import Floats, Ints
from blockfit.network.network import Network

MOST_PAIRS = 400_000
MOST_DIRECTIONS = 64
_STEP = 1e-3  # of a standard error
_MOST_VALUES = 9
_SURE = 30.0  # log-odds, beyond which a probability no longer shows them


class Pairs(NamedTuple):
    """Each row of `ends` stands for `weights` pairs."""

    ends: Ints
    weights: Floats
    tied: np.ndarray


class Average(NamedTuple):
    estimate: float
    std_error: float


class Effect(NamedTuple):
    """`probabilities` are by a value of the statistic's change: the mean probability, were that every pair's."""

    average: Average
    probabilities: dict[float, Average]


def pairs_of(network: Network, blocks: Ints, within: bool, random: np.random.Generator) -> Pairs:
    """The pairs within blocks, or between them; or of too many, a sample of the tied and one of the untied."""
    groups = blocks if within else np.zeros_like(blocks)
    members, sizes = np.argsort(groups, kind="stable"), np.bincount(groups).astype(np.int64)
    ends = np.cumsum(sizes**2)
    cells, weight = _some(int(ends[-1]), random)
    group = np.searchsorted(ends, cells, side="right")
    places = np.column_stack(np.divmod(cells - (ends - sizes**2)[group], sizes[group]))
    pairs = members[places + (np.cumsum(sizes) - sizes)[group, None]].astype(np.int32)
    pairs = pairs[pairs[:, 0] != pairs[:, 1] if network.directed else pairs[:, 0] < pairs[:, 1]]
    untied = pairs[~network.holds(*pairs.T)]
    chosen, tie_weight = _some(network.n_edges, random)
    every = np.concatenate([untied, np.column_stack([network.sources[chosen], network.targets[chosen]])])
    tied, kept = np.arange(len(every)) >= len(untied), (blocks[every[:, 0]] == blocks[every[:, 1]]) == within
    return Pairs(every[kept], np.where(tied, tie_weight, weight)[kept], tied[kept])


def _some(count: int, random: np.random.Generator) -> tuple[Ints, float]:
    if count <= MOST_PAIRS:
        return np.arange(count), 1.0
    return np.sort(random.integers(count, size=MOST_PAIRS)), count / MOST_PAIRS


def directions_of(covariance: Floats, random: np.random.Generator) -> Floats:
    """Columns whose outer products add up to the covariance; or, of very many coefficients, do so on average."""
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(values.clip(0))
    if len(root) <= MOST_DIRECTIONS:
        return root
    return root @ random.standard_normal((len(root), MOST_DIRECTIONS)) / np.sqrt(MOST_DIRECTIONS)


@dataclass(frozen=True)
class Margins:
    """`chances` gives the `pairs`' probabilities under any coefficients."""

    pairs: Pairs
    chances: Callable[[Floats], Floats]
    estimates: Floats
    directions: Floats

    @cached_property
    def log_odds(self) -> Floats:
        return self._log_odds_at(self.estimates)

    @property
    def mean_probability(self) -> float:
        return float(np.average(expit(self.log_odds), weights=self.pairs.weights))

    def changes(self, place: int) -> Floats:
        """What each pair's tie adds to a coefficient's statistic."""
        error = np.linalg.norm(self.directions[place])
        return self._slopes_along(error * (np.arange(len(self.estimates)) == place)) / error

    def effect(self, place: int, decay: int | None) -> Effect:
        """Of a statistic whose change is 0 or 1, the mean step in the probability; of any other, its mean slope."""
        changes, found = self.changes(place), dict[float, tuple[Floats, Floats]]()
        without = self._log_odds_at(self.estimates * (np.arange(len(self.estimates)) != place))
        own = [(changes, self.directions[place])]
        own += [] if decay is None else [(self.changes(decay), self.directions[decay])]
        for value in self._values_of(changes):
            chances = expit(without + self.estimates[place] * value)
            spreads = chances * (1 - chances)
            slopes = self._mean(self._slopes, spreads) + value * self._mean(spreads) * self.directions[place]
            found[value] = chances, slopes - sum(self._mean(x, spreads) * along for x, along in own)
        if list(found) == [0, 1]:
            average = self._average(found[1][0] - found[0][0], found[1][1] - found[0][1])
        else:
            average = self._mean_slope(place)
        return Effect(average, {value: self._average(*each) for value, each in found.items()})

    def _mean_slope(self, place: int) -> Average:
        """The coefficient times p (1 - p)."""
        chances, value = expit(self.log_odds), self.estimates[place]
        spreads = chances * (1 - chances)
        by_spreads = self._mean(self._slopes, spreads * (1 - 2 * chances))
        return self._average(value * spreads, self.directions[place] * self._mean(spreads) + value * by_spreads)

    def _values_of(self, changes: Floats) -> list[float]:
        """All, if they are few; or else evenly spaced, over the middle 98% of the tied pairs and of the untied."""
        if len(values := np.unique(changes.round(4))) > _MOST_VALUES:
            parts = [changes[part] for part in (self.pairs.tied, ~self.pairs.tied) if part.any()]
            ends = np.array([np.quantile(part, [0.01, 0.99]) for part in parts])
            spanned = ends if np.ptp(ends) else values
            values = np.linspace(spanned.min(), spanned.max(), _MOST_VALUES)
        return [float(f"{value + 0:.4g}") for value in values]

    @cached_property
    def _slopes(self) -> Floats:
        """By direction and pair."""
        return np.array([self._slopes_along(direction) for direction in self.directions.T], np.float32)

    def _slopes_along(self, direction: Floats) -> Floats:
        return (self._log_odds_at(self.estimates + _STEP * direction) - self.log_odds) / _STEP

    def _log_odds_at(self, coefficients: Floats) -> Floats:
        return logit(self.chances(coefficients)).clip(-10 * _SURE, _SURE)

    def _mean(self, values: Floats, times: Floats | float = 1.0) -> Floats:
        return np.einsum("...i,i->...", values, self.pairs.weights * times) / self.pairs.weights.sum()

    def _average(self, values: Floats, slopes: Floats) -> Average:
        """The error of sampling the pairs is part of the standard error."""
        mean, weights = float(self._mean(values)), self.pairs.weights
        sampling = self._mean((values - mean) ** 2, weights * (weights > 1)) / weights.sum()
        return Average(mean, float(np.sqrt(slopes @ slopes + sampling)))
