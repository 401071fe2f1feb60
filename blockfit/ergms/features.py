"""Dyad-independent statistics packed into arrays, and what one pair of nodes adds to them."""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.factors import Level, Opcode, PairValue, Use
from blockfit.ergms.statistics import Feature
from blockfit.network.network import Network

_FACTOR = np.dtype(
    [("opcode", "i4"), ("use", "i4"), ("variable", "i8"), ("stride", "i8"), ("first", "f8"), ("second", "f8")]
)


class Features(NamedTuple):
    """Feature f multiplies the factors from `spans[f, 0]` to `spans[f + 1, 0]`, and finds its statistic in
    `columns` from `spans[f, 1]` on. A factor reads one variable, which is a column of `node_values`.
    """

    node_values: Floats
    factors: np.ndarray
    spans: Ints
    columns: Ints
    pair_keys: Ints
    pair_values: Floats

    @property
    def width(self) -> int:
        return len(self.spans) - 1

    def among(self, nodes: Ints) -> "Features":
        """The features of some nodes, given in order and numbered anew. The table of pairs keeps only their rows."""
        chosen = self._replace(node_values=self.node_values[nodes])
        if not len(self.pair_keys):
            return chosen
        first, stop = (self.pair_keys.searchsorted(nodes.astype(np.int64) + end << 32) for end in (0, 1))
        rows = np.repeat(stop - np.cumsum(stop - first), stop - first) + np.arange((stop - first).sum())
        return chosen._replace(pair_keys=self.pair_keys[rows], pair_values=self.pair_values[rows])

    def listed_pairs(self, directed: bool) -> Ints:
        """The pairs of these nodes that have a row in the table of pairs."""
        if not len(self.pair_keys):
            return np.empty((0, 2), np.int32)
        numbers = self.node_values[:, self.variables_of(Use.NODE_NUMBER)[0]]
        ends = np.column_stack([self.pair_keys >> 32, self.pair_keys & 0xFFFFFFFF])
        places = np.searchsorted(numbers, ends).clip(max=len(numbers) - 1).astype(np.int32)
        return places[(numbers[places] == ends).all(axis=1) & (directed | (ends[:, 0] < ends[:, 1]))]

    def variables_of(self, *uses: Use) -> Ints:
        return np.unique(self.factors["variable"][np.isin(self.factors["use"], uses)])

    @property
    def only_matched(self) -> Ints:
        """The variables of which nothing matters but whether a pair matches on them."""
        others = self.variables_of(*(use for use in Use if use != Use.EQUALITY))
        return np.setdiff1d(self.variables_of(Use.EQUALITY), others)

    def stand_ins(self, examples: Ints, matched: Ints) -> "Features":
        """A node for each pattern of bits and each example, which matches those of the last pattern on just its own
        bits of the `matched` variables."""
        patterns = np.arange(1 << len(matched))[:, None] >> np.arange(len(matched)) & 1
        values = np.tile(self.node_values[examples], (len(patterns), 1))
        values[:, matched] = np.repeat(patterns, len(examples), axis=0)
        return self._replace(node_values=values)

    def plus_sums(self, of_source: Floats, of_target: Floats, columns: Ints) -> "Features":
        """With a further feature `of_source[i, k] + of_target[j, k]` for each statistic `columns[k]`."""
        count, n_variables = len(columns), self.node_values.shape[1]
        factors = np.array(
            [(Opcode.SUM, Use.MAGNITUDE, n_variables + 2 * k, 1, 1.0, 1.0) for k in range(count)], _FACTOR
        )
        interleaved = np.stack([of_source, of_target], axis=2).reshape(len(of_source), 2 * count)
        return self._replace(
            node_values=np.hstack([self.node_values, interleaved]),
            factors=np.concatenate([self.factors, factors]),
            spans=np.vstack([self.spans, self.spans[-1] + np.arange(1, count + 1)[:, None]]),
            columns=np.concatenate([self.columns, columns]).astype(np.int32),
        )


def pack_features(features: list[Feature], network: Network) -> Features:
    variables: dict[int, int] = {}
    values: list[np.ndarray] = []
    factors, spans = [], [(0, 0)]
    for feature in features:
        axis = 0
        for factor in feature.factors:
            if variables.setdefault(id(factor.values), len(values)) == len(values):
                values.append(factor.values)
            is_level = isinstance(factor, Level)
            axis += is_level
            stride = math.prod(feature.columns.shape[axis:]) if is_level else 0
            factors.append((factor.opcode, factor.use, variables[id(factor.values)], stride, *factor.constants))
        spans.append((len(factors), spans[-1][1] + feature.columns.size))
    node_values = np.column_stack(values).astype(float, copy=False) if values else np.empty((network.n_nodes, 0))
    columns = np.concatenate([np.empty(0), *(feature.columns.ravel() for feature in features)]).astype(np.int32)
    listed = [factor for feature in features for factor in feature.factors if isinstance(factor, PairValue)]
    return Features(node_values, np.array(factors, _FACTOR), np.array(spans), columns, *_pairs(network, listed))


def _pairs(network: Network, factors: list[PairValue]) -> tuple[Ints, Floats]:
    """Sorted keys `source << 32 | target`; and by turns each column's value for the pair and for its reverse."""
    if network.pairs is None or not factors:
        return np.empty(0, np.int64), np.empty((0, 0))
    sources, targets = (network.pairs[end].to_numpy().astype(np.int64) for end in ("source", "target"))
    forth, back, given = sources << 32 | targets, targets << 32 | sources, network.pairs.drop("source", "target")
    both_ways = not network.directed or any(factor.of_reverse for factor in factors)
    keys = np.union1d(forth, back) if both_ways else np.sort(forth)
    values = np.zeros((len(keys), given.width, 2))
    values[keys.searchsorted(forth), :, 0] = given.to_numpy()
    if both_ways:
        values[keys.searchsorted(back), :, int(network.directed)] = given.to_numpy()
    return keys, values.reshape(len(keys), 2 * given.width)


def profiles(values: Floats) -> tuple[Ints, Ints]:
    """The class of each row, where equal rows share one, and a row of each class."""
    classes = np.zeros(len(values), np.int64)
    for column in values.T:
        classes = refine(classes, np.unique(column, return_inverse=True)[1])
    return np.unique(classes, return_inverse=True, return_index=True)[:0:-1]


def refine(groups: Ints, codes: Ints) -> Ints:
    """Split groups by codes; the new numbers stay within a few times the count of nodes."""
    joint = groups * (codes.max(initial=0) + 1) + codes
    return joint if joint.max(initial=0) < 4 * len(joint) else np.unique(joint, return_inverse=True)[1]


@inlined
def feature_of(features: Features, feature: int, source: int, target: int) -> tuple[int, float]:
    """The statistic that a tie from source to target adds to, and how much: (0, 0.0) if it adds to none."""
    value, place = 1.0, features.spans[feature, 1]
    for index in range(features.spans[feature, 0], features.spans[feature + 1, 0]):
        factor = features.factors[np.uint64(index)]
        opcode, variable = factor.opcode, np.uint64(factor.variable)
        x, y = features.node_values[np.uint64(source), variable], features.node_values[np.uint64(target), variable]
        if opcode == Opcode.MATCH:
            value *= (x == y) & (x >= 0)
        elif opcode == Opcode.SUM:
            # A stride gives the target a variable of its own.
            value *= factor.first * x + factor.second * features.node_values[target, factor.variable + factor.stride]
        elif opcode == Opcode.DISTANCE:
            value *= abs(x - y) if factor.first == 1 else abs(x - y) ** factor.first
        elif opcode == Opcode.PAIR_VALUE:
            value *= _pair_value(features, int(x) << 32 | int(y), int(factor.first))
        elif opcode == Opcode.MISMATCH:
            value *= (x != y) | (x < 0)
        elif opcode == Opcode.SOURCE_LEVEL or opcode == Opcode.TARGET_LEVEL:
            level = x if opcode == Opcode.SOURCE_LEVEL else y
            value *= level >= 0
            place += int(max(level, 0.0)) * factor.stride
        else:
            value = math.nan
    column = features.columns[np.uint64(place)]
    counts = (column >= 0) & (value != 0)
    return column * counts, value if counts else 0.0


@inlined
def _pair_value(features: Features, key: int, column: int) -> float:
    low, high = 0, len(features.pair_keys)
    while low < high:
        middle = (low + high) >> 1
        if features.pair_keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return (
        features.pair_values[low, column] if low < len(features.pair_keys) and features.pair_keys[low] == key else 0.0
    )


@inlined
def log_odds_of(features: Features, coefficients: Floats, source: int, target: int) -> float:
    total = 0.0
    for feature in range(len(features.spans) - 1):
        column, value = feature_of(features, feature, source, target)
        total += coefficients[column] * value
    return total


@lean_kernel
def add_features(features: Features, ties: Ints, totals: Floats) -> None:
    """Add what the ties (int32, a row each) contribute to each statistic."""
    for tie in range(len(ties)):
        for feature in range(len(features.spans) - 1):
            column, value = feature_of(features, feature, int(ties[tie, 0]), int(ties[tie, 1]))
            totals[column] += value


def log_odds(features: Features, coefficients: Floats, pairs: Ints) -> Floats:
    """The dyad-independent log-odds of each pair (a row each)."""
    result = np.empty(len(pairs))
    _write_log_odds(features, coefficients, np.ascontiguousarray(pairs, np.int32), result)
    return result


@lean_kernel
def _write_log_odds(features: Features, coefficients: Floats, pairs: Ints, result: Floats) -> None:
    for pair in range(len(pairs)):
        result[pair] = log_odds_of(features, coefficients, int(pairs[pair, 0]), int(pairs[pair, 1]))
