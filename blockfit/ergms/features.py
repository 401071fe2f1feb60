"""Dyad-independent statistics packed into arrays, and what one pair of nodes adds to them."""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.branches import seldom
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.factors import InRange, Keep, Level, Opcode, PairValue, Use
from blockfit.ergms.statistics import Feature
from blockfit.network.network import Network

_FACTOR = np.dtype(
    [("opcode", "i2"), ("keep", "i2"), ("use", "i4"), ("variable", "i4"), ("stride", "i4")]
    + [(name, "f8") for name in ("first", "second", "low", "high")]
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

    def plus_parts(self, gates: "Features", chosen: Ints, parts: Floats, columns: Ints) -> "Features":
        """With a further feature for each statistic `columns[k]`: the product of `gates`' feature `chosen[k]` and
        `a[i] + b[j] + c[i] * d[j]`, where `parts[k]` has the rows a, b, c and d. No pair is in the table."""
        (n_nodes, n_own), n_gated = self.node_values.shape, gates.node_values.shape[1]
        factors, places, spans = [self.factors], [self.columns], self.spans.tolist()
        for k, gate in enumerate(chosen.tolist()):
            (start, first), (stop, last) = gates.spans[gate : gate + 2]
            sum_ = (Opcode.PARTS, Keep.VALUE, Use.MAGNITUDE, n_gated + 4 * k, 0, 0, 0, 0, 0)
            factors.append(np.append(gates.factors[start:stop], np.array([sum_], _FACTOR)))
            factors[-1]["variable"] += n_own
            places.append(np.where(gates.columns[first:last] < 0, -1, columns[k]))
            spans.append([spans[-1][0] + len(factors[-1]), spans[-1][1] + len(places[-1])])
        gated = gates.node_values.reshape(n_nodes, n_gated)
        values = np.ascontiguousarray(np.hstack([self.node_values, gated, parts.reshape(-1, n_nodes).T]))
        whole = self._replace(
            node_values=values,
            factors=np.concatenate(factors),
            spans=np.array(spans),
            columns=np.concatenate(places).astype(np.int32),
        )
        values[:, whole.variables_of(Use.NODE_NUMBER)] = -1
        return whole


def pack_features(features: list[Feature], network: Network) -> Features:
    variables: dict[tuple[int, bool], int] = {}
    values: list[np.ndarray] = []
    listed: dict[PairValue, int] = {}
    factors, spans = [], [(0, 0)]
    for feature in features:
        axis = 0
        for outer in feature.factors:
            factor, keep, limits, use = outer, Keep.VALUE, (0.0, 0.0), outer.use
            if isinstance(outer, InRange):
                factor, keep, limits = outer.inner, Keep(Keep.INSIDE + outer.is_negated), (outer.low, outer.high)
                use = use if factor.use == Use.MAGNITUDE else factor.use
            variable = variables.setdefault((id(factor.values), use == Use.MAGNITUDE), len(values))
            values += [factor.values] * (variable == len(values))
            is_level, constants = isinstance(factor, Level), factor.constants
            axis += is_level
            stride = math.prod(feature.columns.shape[axis:]) if is_level else 0
            if isinstance(factor, PairValue):
                constants = listed.setdefault(factor, len(listed)), 0
            factors.append((factor.opcode, keep, use, variable, stride, *constants, *limits))
        spans.append((len(factors), spans[-1][1] + feature.columns.size))
    node_values = np.column_stack(values).astype(float, copy=False) if values else np.empty((network.n_nodes, 0))
    columns = np.concatenate([np.empty(0), *(feature.columns.ravel() for feature in features)]).astype(np.int32)
    return Features(node_values, np.array(factors, _FACTOR), np.array(spans), columns, *_pairs(network, list(listed)))


def _pairs(network: Network, factors: list[PairValue]) -> tuple[Ints, Floats]:
    """Sorted keys `source << 32 | target`, and each factor's value there."""
    if network.pairs is None or not factors:
        return np.empty(0, np.int64), np.empty((0, 0))
    sources, targets = (network.pairs[end].to_numpy().astype(np.int64) for end in ("source", "target"))
    forth, back = sources << 32 | targets, targets << 32 | sources
    both_ways = not network.directed or any(factor.of_reverse for factor in factors)
    keys = np.union1d(forth, back) if both_ways else np.sort(forth)
    values, ways = np.zeros((len(keys), len(factors))), [keys.searchsorted(way) for way in (forth, back)]
    for place, factor in enumerate(factors):
        for rows in [ways[factor.of_reverse]] if network.directed else ways:
            values[rows, place] = factor.column(network.pairs)
    used = values.any(axis=1)
    return keys[used], values[used]


def profiles(values: Floats) -> tuple[Ints, Ints]:
    """The class of each row, where equal rows share one, and a row of each class."""
    classes = np.zeros(len(values), np.int64)
    for column in values.T:
        if (column != column[:1]).any():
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
            part = 1.0 * ((x == y) & (x >= 0))
        elif opcode == Opcode.SUM:
            part = factor.first * x + factor.second * y
        elif opcode == Opcode.PARTS:
            values, a = features.node_values, factor.variable
            part = x + values[target, a + 1] + values[source, a + 2] * values[target, a + 3]
        elif opcode == Opcode.DISTANCE:
            part = abs(x - y) if factor.first == 1 else abs(x - y) ** factor.first
        elif opcode == Opcode.PAIR_VALUE:
            part = _pair_value(features, int(x) << 32 | int(y), int(factor.first))
        elif opcode == Opcode.MISMATCH:
            part = 1.0 * ((x != y) | (x < 0))
        elif opcode == Opcode.SOURCE_LEVEL or opcode == Opcode.TARGET_LEVEL:
            level = x if opcode == Opcode.SOURCE_LEVEL else y
            part = 1.0 * (level >= 0)
            place += int(max(level, 0.0)) * factor.stride
        else:
            part = math.nan
        if seldom(factor.keep != Keep.VALUE):
            part = 1.0 * (((factor.low <= part) & (part <= factor.high)) == (factor.keep == Keep.INSIDE))
        value *= part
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
