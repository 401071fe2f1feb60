"""Dyad-independent statistics packed into arrays, and what one pair of nodes adds to them."""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.statistics import Feature, Of
from blockfit.network.network import Network

_FACTOR = np.dtype([("kind", "i8"), ("variable", "i8"), ("stride", "i8"), ("first", "f8"), ("second", "f8")])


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
        numbers = self.node_values[:, self.variables_of(Of.PAIR)[0]]
        ends = np.column_stack([self.pair_keys >> 32, self.pair_keys & 0xFFFFFFFF])
        places = np.searchsorted(numbers, ends).clip(max=len(numbers) - 1).astype(np.int32)
        return places[(numbers[places] == ends).all(axis=1) & (directed | (ends[:, 0] < ends[:, 1]))]

    def variables_of(self, *kinds: Of) -> Ints:
        return np.unique(self.factors["variable"][np.isin(self.factors["kind"], kinds)])

    def with_reverse(self) -> "Features":
        """These features, and then each once more as it is for the pair's reverse."""
        mirrored, kinds = self.factors.copy(), self.factors["kind"]
        mirrored["kind"][kinds == Of.SOURCE_LEVEL] = Of.TARGET_LEVEL
        mirrored["kind"][kinds == Of.TARGET_LEVEL] = Of.SOURCE_LEVEL
        for one, other in (("first", "second"), ("second", "first")):
            mirrored[one][kinds == Of.SUM] = self.factors[other][kinds == Of.SUM]
        mirrored["first"][kinds == Of.PAIR] += self.pair_values.shape[1]
        both_ways = [self.pair_keys, self.pair_keys << 32 | self.pair_keys >> 32]
        keys = np.union1d(*both_ways)
        values = np.zeros((len(keys), 2 * self.pair_values.shape[1]))
        for half, listed in zip(np.hsplit(values, 2), both_ways, strict=True):
            half[keys.searchsorted(listed)] = self.pair_values
        factors, spans = (
            np.concatenate([self.factors, mirrored]),
            np.vstack([self.spans, self.spans[1:] + self.spans[-1]]),
        )
        return Features(self.node_values, factors, spans, np.tile(self.columns, 2), keys, values)

    def plus_sums(self, of_source: Floats, of_target: Floats, columns: Ints) -> "Features":
        """With a further feature `of_source[i, k] + of_target[j, k]` for each statistic `columns[k]`."""
        count, n_variables = len(columns), self.node_values.shape[1]
        factors = np.array([(Of.SUM, n_variables + 2 * k, 1, 1.0, 1.0) for k in range(count)], _FACTOR)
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
            is_level = factor.kind in (Of.SOURCE_LEVEL, Of.TARGET_LEVEL)
            axis += is_level
            stride = math.prod(feature.columns.shape[axis:]) if is_level else 0
            factors.append((factor.kind, variables[id(factor.values)], stride, factor.first, factor.second))
        spans.append((len(factors), spans[-1][1] + feature.columns.size))
    node_values = np.column_stack(values).astype(float, copy=False) if values else np.empty((network.n_nodes, 0))
    columns = np.concatenate([np.empty(0), *(feature.columns.ravel() for feature in features)]).astype(np.int32)
    uses_pairs = any(factor[0] == Of.PAIR for factor in factors)
    return Features(node_values, np.array(factors, _FACTOR), np.array(spans), columns, *_pairs(network, uses_pairs))


def _pairs(network: Network, used: bool) -> tuple[Ints, Floats]:
    """Sorted keys `source << 32 | target`, both ways round if undirected, and the values of each."""
    if network.pairs is None or not used:
        return np.empty(0, np.int64), np.empty((0, 0))
    sources, targets = (network.pairs[end].to_numpy().astype(np.int64) for end in ("source", "target"))
    keys, values = sources << 32 | targets, network.pairs.drop("source", "target").to_numpy()
    if not network.directed:
        keys, values = np.concatenate([keys, targets << 32 | sources]), np.vstack([values, values])
    order = np.argsort(keys)
    return keys[order], np.ascontiguousarray(values[order], float)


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
        kind, variable = factor.kind, np.uint64(factor.variable)
        x, y = features.node_values[np.uint64(source), variable], features.node_values[np.uint64(target), variable]
        if kind == Of.MATCH:
            value *= (x == y) & (x >= 0)
        elif kind == Of.SUM:
            # A stride gives the target a variable of its own.
            value *= factor.first * x + factor.second * features.node_values[target, factor.variable + factor.stride]
        elif kind == Of.DISTANCE:
            value *= abs(x - y) if factor.first == 1 else abs(x - y) ** factor.first
        elif kind == Of.PAIR:
            value *= _pair_value(features, int(x) << 32 | int(y), int(factor.first))
        else:
            level = x if kind == Of.SOURCE_LEVEL else y
            value *= level >= 0
            place += int(max(level, 0.0)) * factor.stride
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
