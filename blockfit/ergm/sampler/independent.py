"""Draw independent ties in O(ties), whatever the features.

A pair with log-odds e is tied if a Poisson process of rate log(1 + exp(e)) has an event. That rate is below
exp(constant + u_i + v_j + the boosts of the covariates that match), which expands into a sum over subsets of those
covariates, and each summand can be drawn group by group. Thinning those events leaves the exact model.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from blockfit.arrays import Floats, Ints
from blockfit.ergm.features import log_odds, pack_features, refine
from blockfit.ergm.graph import pair_count
from blockfit.ergm.sampler.degeneracy import MOST_TIES
from blockfit.ergm.statistics import Factor, Feature, Of
from blockfit.errors import InputError
from blockfit.network.network import Network, simple_ties
from blockfit.progress import Progress

_MOST_BOOSTS = 5
_MOST_TRIALS = 5e9
_TRIALS_A_CALL = 1 << 21
_LEVELS = (Of.SOURCE_LEVEL, Of.TARGET_LEVEL)


@dataclass(frozen=True)
class _Summand:
    """Node `nodes[k]` starts events at `rates[k]`; each ends at the node where a point between `low[k]` and
    `high[k]` falls in `ladder`."""

    nodes: Ints
    rates: Floats
    ladder: Floats
    low: Floats
    high: Floats


class IndependentTies:
    """Draws ties between nodes that differ on `apart`."""

    def __init__(self, network: Network, features: list[Feature], coefficients: Floats, apart: Ints) -> None:
        self._network, self._coefficients, self._apart = network, coefficients, apart
        self._features = pack_features(features, network)
        self._of_source, self._of_target = np.zeros((2, network.n_nodes))
        self._boosts: list[tuple[float, Ints]] = []
        for feature in features:
            self._bound(feature, np.append(coefficients, 0.0)[feature.columns])
        self._boosts.sort(key=lambda boost: -boost[0])
        while len(self._boosts) > _MOST_BOOSTS:
            self._of_source += self._boosts.pop()[0]
        with np.errstate(over="ignore", invalid="ignore"):
            subsets = itertools.product((False, True), repeat=len(self._boosts))
            self._summands = [self._summand(list(itertools.compress(self._boosts, subset))) for subset in subsets]
            trials = sum(summand.rates.sum() for summand in self._summands)
        pairs = pair_count(network.n_nodes, network.directed)
        # The ladder loses nodes whose weight is far below the rest, so such bounds do not serve either.
        self._try_all = not trials < pairs / 2 or (pairs < _MOST_TRIALS and np.ptp(self._of_target) > 20)
        if pairs > _MOST_TRIALS and not trials < _MOST_TRIALS:
            raise InputError("These coefficients allow too many ties between blocks to draw. Use less extreme ones.")

    def draw(self, seed: int, progress: Progress) -> Ints:
        random = np.random.default_rng(seed)
        kept, total = [np.empty((0, 2), np.int32)], 0
        for pairs in self._all_pairs() if self._try_all else self._events(random):
            progress.check()
            pairs = pairs.compress(self._apart[pairs[:, 0]] != self._apart[pairs[:, 1]], axis=0)
            odds = log_odds(self._features, self._coefficients, pairs)
            chances = expit(odds) if self._try_all else np.logaddexp(0, odds) * np.exp(-self._log_bound(*pairs.T))
            kept.append(pairs.compress(random.random(len(pairs)) < chances, axis=0))
            if (total := total + len(kept[-1])) > MOST_TIES:
                raise InputError(f"A draw passed {MOST_TIES:,} ties, which is the limit. Use lower coefficients.")
        sources, targets = np.concatenate(kept).T
        return np.column_stack(simple_ties(sources, targets, self._network.directed))

    def _bound(self, feature: Feature, effects: Floats) -> None:
        """Raise the bound by at least what this feature can add to any pair."""
        match feature.factors:
            case (Factor(Of.SUM, values, first, second),):
                self._of_source += effects * first * values
                self._of_target += effects * second * values
            case (Factor(kind, codes),) if kind in _LEVELS:
                (self._of_source if kind == Of.SOURCE_LEVEL else self._of_target)[:] += np.append(effects, 0)[codes]
            case (Factor(Of.MATCH, codes), *rest) if all(factor.kind in _LEVELS for factor in rest):
                if effects.max() > 0:
                    self._boosts.append((float(effects.max()), codes.astype(np.int64)))
            case factors:
                extremes = np.array([effects.min(), effects.max()])
                for factor in factors:
                    products = np.outer(extremes, self._range_of(factor))
                    extremes = np.array([products.min(), products.max()])
                self._of_source += extremes[1]

    def _range_of(self, factor: Factor) -> tuple[float, float]:
        low, high = float(factor.values.min()), float(factor.values.max())
        if factor.kind == Of.SUM:
            return (factor.first + factor.second) * low, (factor.first + factor.second) * high
        if factor.kind == Of.DISTANCE:
            return 0, (high - low) ** factor.first
        if factor.kind == Of.PAIR:
            column = self._features.pair_values[:, int(factor.first)]
            return column.min(initial=0), column.max(initial=0)
        return float(factor.kind in _LEVELS and low >= 0), 1

    def _summand(self, boosts: list[tuple[float, Ints]]) -> _Summand:
        nodes, groups = np.arange(self._network.n_nodes), np.zeros(self._network.n_nodes, np.int64)
        factor = 1.0 if self._network.directed else 0.5
        for boost, codes in boosts:
            can = codes[nodes] >= 0
            nodes, groups, factor = nodes[can], refine(groups[can], codes[nodes[can]]), factor * np.expm1(boost)
        order = np.argsort(groups, kind="stable")
        nodes, groups = nodes[order].astype(np.int32), groups[order]
        top = self._of_target.max()
        ladder = np.concatenate([[0], np.cumsum(np.exp(self._of_target[nodes] - top))])
        sizes = np.bincount(groups)
        high, low = ladder[np.cumsum(sizes)][groups], ladder[np.cumsum(sizes) - sizes][groups]
        return _Summand(nodes, factor * np.exp(self._of_source[nodes] + top) * (high - low), ladder[1:], low, high)

    def _log_bound(self, sources: Ints, targets: Ints) -> Floats:
        bound = self._of_source[sources] + self._of_target[targets]
        for boost, codes in self._boosts:
            bound += boost * ((codes[sources] == codes[targets]) & (codes[sources] >= 0))
        return bound

    def _events(self, random: np.random.Generator) -> Iterator[Ints]:
        for summand in self._summands:
            rounds = int(summand.rates.sum() // _TRIALS_A_CALL) + 1
            for _ in range(rounds):
                starts = np.repeat(np.arange(len(summand.nodes)), random.poisson(summand.rates / rounds))
                ends = summand.ladder.searchsorted(random.uniform(summand.low[starts], summand.high[starts]), "right")
                yield np.column_stack([summand.nodes[starts], summand.nodes.take(ends, mode="clip")])

    def _all_pairs(self) -> Iterator[Ints]:
        nodes = np.arange(self._network.n_nodes, dtype=np.int32)
        for sources in np.array_split(nodes, len(nodes) ** 2 // _TRIALS_A_CALL + 1):
            pairs = np.column_stack([np.repeat(sources, len(nodes)), np.tile(nodes, len(sources))])
            yield pairs if self._network.directed else pairs.compress(pairs[:, 0] < pairs[:, 1], axis=0)
