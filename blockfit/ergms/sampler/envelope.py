"""A Poisson process on pairs of nodes that is quick to draw, and at least as busy as a model's odds.

Its rate is exp(u_i + v_j + the boosts of the covariates on which i and j match). That expands into a sum over subsets
of those covariates, and each summand can be drawn group by group.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.factors import Level, SourceLevel, Sum
from blockfit.ergms.features import refine
from blockfit.ergms.statistics import Feature

EVENTS_A_CALL = 1 << 21
_MOST_BOOSTS = 5


class _Boost(NamedTuple):
    """What a match on the codes adds at most, by the receiving node."""

    amounts: Floats
    codes: Ints


class _Summand(NamedTuple):
    """`senders[k]` starts events at `rates[k]`. Each ends at the receiver on whose rung of the `ladder` a point between
    `low[k]` and `high[k]` falls. Rounding may lose a rung that is too narrow to be hit in any case."""

    senders: Ints
    rates: Floats
    low: Floats
    high: Floats
    receivers: Ints
    ladder: Floats


class Envelope:
    """On ordered pairs, from the flagged senders to the flagged receivers; at half the rate if undirected."""

    def __init__(
        self, features: list[Feature], coefficients: Floats, directed: bool, senders: Flags, receivers: Flags
    ) -> None:
        self.senders, self._sends, self._receives = np.flatnonzero(senders).astype(np.int32), senders, receivers
        self._of_source, self._of_target = np.zeros((2, len(senders)))
        self._boosts: list[_Boost] = []
        for feature in features:
            self._cover(feature, np.append(coefficients, 0.0)[feature.columns])
        self._boosts.sort(key=lambda boost: -boost.amounts.max())
        while len(self._boosts) > _MOST_BOOSTS:
            self._of_target += self._boosts.pop().amounts
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            subsets = itertools.product((False, True), repeat=len(self._boosts))
            chosen = (list(itertools.compress(self._boosts, subset)) for subset in subsets)
            self._summands = [self._summand(boosts, 1.0 if directed else 0.5) for boosts in chosen]
            self.expected = sum(summand.rates.sum() for summand in self._summands)

    def events(self, random: np.random.Generator) -> Iterator[Ints]:
        for summand in self._summands:
            rounds = int(np.ceil(summand.rates.sum() / EVENTS_A_CALL))
            for _ in range(rounds):
                starts = np.repeat(np.arange(len(summand.senders)), random.poisson(summand.rates / rounds))
                ends = summand.ladder.searchsorted(random.uniform(summand.low[starts], summand.high[starts]), "right")
                yield np.column_stack([summand.senders[starts], summand.receivers.take(ends, mode="clip")])

    def log_rate(self, sources: Ints, targets: Ints) -> Floats:
        total = self._of_source[sources] + self._of_target[targets]
        for amounts, codes in self._boosts:
            total += amounts[targets] * ((codes[sources] == codes[targets]) & (codes[sources] >= 0))
        return total

    def _cover(self, feature: Feature, effects: Floats) -> None:
        """Raise the rate by at least what this feature can add to any pair."""
        match feature.factors:
            case (Sum(values, first, second),):
                self._of_source += effects * first * values
                self._of_target += effects * second * values
            case (SourceLevel(codes),):
                self._of_source += np.append(effects, 0)[codes]
            case _:
                most = _most_by_target(feature, effects, len(self._of_target))
                if not feature.matches:
                    self._of_target += most
                elif (most := most * self._receives).max() > 0:
                    self._boosts.append(_Boost(most.clip(0), feature.matches[0].values.astype(np.int64)))

    def _summand(self, boosts: list[_Boost], share: float) -> _Summand:
        nodes, groups = np.arange(len(self._sends), dtype=np.int32), np.zeros(len(self._sends), np.int64)
        logs = np.where(self._receives, self._of_target, -np.inf)
        for amounts, codes in boosts:
            can = codes[nodes] >= 0
            nodes, groups = nodes[can], refine(groups[can], codes[nodes[can]])
            logs = logs + amounts + np.log(-np.expm1(-amounts))
        order = np.argsort(groups, kind="stable")
        nodes, groups, top = nodes[order], groups[order], max(logs.max(), -1e300)
        ladder, sizes = np.concatenate([[0], np.cumsum(np.exp(logs[nodes] - top))]), np.bincount(groups)
        senders, groups = nodes[self._sends[nodes]], groups[self._sends[nodes]]
        high, low = ladder[np.cumsum(sizes)][groups], ladder[np.cumsum(sizes) - sizes][groups]
        rates = share * np.exp(self._of_source[senders] + top) * (high - low)
        return _Summand(senders, rates, low, high, nodes, ladder[1:])


def _most_by_target(feature: Feature, effects: Floats, n_nodes: int) -> Floats:
    """For each target, the most that a feature adds to the log-odds of a tie to it."""
    levels = feature.levels
    padded = np.pad(effects, [(0, int(factor.values.min() < 0)) for factor in levels]) if levels else effects
    of_source = tuple(axis for axis, factor in enumerate(levels) if isinstance(factor, SourceLevel))
    at_targets = tuple(factor.values for factor in levels if not isinstance(factor, SourceLevel))
    ends = [np.broadcast_to(extreme(padded, of_source)[at_targets], n_nodes) for extreme in (np.min, np.max)]
    for factor in feature.factors:
        if not isinstance(factor, Level):
            products = [end * bound for end in ends for bound in factor.bounds()]
            ends = [np.min(products, axis=0), np.max(products, axis=0)]
    return ends[1]
