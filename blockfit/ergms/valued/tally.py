"""A block's counts as kernels hold them, with running statistics; and how a new count changes those."""

import math
from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.features import Features, feature_of
from blockfit.ergms.statistics import Statistics
from blockfit.ergms.valued.forms import NONZERO, Join, Kind
from blockfit.network.graph import IN, OUT, Graph, add_tie, build_graph, free_space, list_common, remove_tie, row_of
from blockfit.progress import Progress
from blockfit.rng import scramble

N_TIES, N_KEYS = range(2)
_KIND, _COLUMN, _SETTINGS = range(3)
_TIES_A_CALL = 1 << 14


class Forms(NamedTuple):
    """Statistic s gives a count y the value `tables[table_of[s], y]`. `about` has a row for each dependent one."""

    table_of: Ints
    tables: Floats
    about: Ints

    @classmethod
    def of(cls, statistics: Statistics, top: int) -> Self:
        """For counts up to `top`."""
        forms = [statistics.forms.get(column, NONZERO) for column in range(len(statistics))]
        places = {function: place for place, function in enumerate(dict.fromkeys(form.of_count for form in forms))}
        tables = np.array([function(np.arange(top + 1.0)) for function in places], float).reshape(-1, top + 1)
        about = [(form.kind, column, *form.settings, *[0] * 5)[:7] for column, form in enumerate(forms) if form.kind]
        table_of = np.array([places[form.of_count] for form in forms], np.int64)
        return cls(table_of, tables - tables[:, :1], np.array(about, np.int64).reshape(-1, 7))


class Tally(NamedTuple):
    """The first `sizes[N_TIES]` rows of `ties` are the pairs whose count is not 0.

    `slots` is a hash table of each pair's key and its row there, or -1; a key stays until the table is built again.
    `strengths[term]` has each node's sum of values, and last their sum. `changes` to `totals[columns]` are scratch.
    """

    graph: Graph
    features: Features
    forms: Forms
    ties: Ints
    slots: Ints
    sizes: Ints
    strengths: Floats
    totals: Floats
    columns: Ints
    changes: Floats
    found: Ints

    @classmethod
    def of(cls, features: Features, forms: Forms, directed: bool, ties: Ints, progress: Progress) -> Self:
        """With room for as many ties again. `features` are those of the block's nodes."""
        n_nodes, room, width = len(features.node_values), 2 * len(ties) + 64, features.width + len(forms.about)
        tally = cls(
            build_graph(n_nodes, ties[:0, :2], directed, 6 * len(ties) + 16 * n_nodes + 64, room_for=ties[:, :2]),
            features,
            forms,
            np.empty((room, 3), np.int32),
            np.full((1 << (min(6 * room, 2 * n_nodes**2) + 4).bit_length(), 2), -1),
            np.zeros(2, np.int64),
            np.zeros((len(forms.about), n_nodes + 1)),
            np.zeros(len(forms.table_of)),
            np.zeros(width, np.int64),
            np.zeros(width),
            np.zeros((2, n_nodes + 1), np.int32),
        )
        for start in range(0, len(ties), _TIES_A_CALL):
            progress.check()
            _add_ties(tally, np.require(ties[start : start + _TIES_A_CALL], np.int32, ["C", "W"]))
        return tally

    @property
    def held(self) -> Ints:
        return self.ties[: self.sizes[N_TIES]].copy()


@lean_kernel
def _add_ties(tally: Tally, ties: Ints) -> None:
    for tie in range(len(ties)):
        i, j, count = ties[tie, 0] + 0, ties[tie, 1] + 0, ties[tie, 2] + 0
        list_changes(tally, i, j, 0 * count, count)
        set_count(tally, i, j, 0 * count, count)


@inlined
def has_room(tally: Tally) -> bool:
    """For any further tie."""
    fits_graph = free_space(tally.graph) >= 4 * tally.graph.n_nodes + 8
    return tally.sizes[N_TIES] < len(tally.ties) and 2 * tally.sizes[N_KEYS] < len(tally.slots) and fits_graph


@inlined
def key_of(tally: Tally, i: int, j: int) -> int:
    return i << 32 | j if tally.graph.in_offset or i < j else j << 32 | i


@inlined
def _slot(tally: Tally, key: int) -> int:
    slot = np.int64(scramble(np.uint64(key)) >> np.uint64(1)) & (len(tally.slots) - 1)
    while tally.slots[slot, 0] != key and tally.slots[slot, 0] >= 0:
        slot = (slot + 1) & (len(tally.slots) - 1)
    return int(slot)


@inlined
def count_at(tally: Tally, i: int, j: int) -> int:
    place = tally.slots[_slot(tally, key_of(tally, i, j)), 1]
    return tally.ties[place, 2] + 0 if place >= 0 else 0


@lean_kernel
def set_count(tally: Tally, i: int, j: int, old: int, new: int) -> None:
    """Make the change that was just listed."""
    ties, slots, sizes, (table_of, tables, about) = tally.ties, tally.slots, tally.sizes, tally.forms
    for place in range(len(tally.columns)):
        tally.totals[tally.columns[place]] += tally.changes[place]
    for term in range(len(about)):
        values = tables[table_of[about[term, _COLUMN]]]
        for end in range(2 if about[term, _KIND] == Kind.COVARIANCE else 0):
            if not tally.graph.in_offset or about[term, _SETTINGS] == end:
                tally.strengths[term, j if end else i] += values[new] - values[old]
                tally.strengths[term, tally.graph.n_nodes] += values[new] - values[old]
    key = key_of(tally, i, j)
    slot = _slot(tally, key)
    if old == 0:
        sizes[N_KEYS] += slots[slot, 0] < 0
        slots[slot, 0], slots[slot, 1] = key, sizes[N_TIES]
        ties[sizes[N_TIES], 0], ties[sizes[N_TIES], 1] = key >> 32, key & 0xFFFFFFFF
        sizes[N_TIES] += 1
        add_tie(tally.graph, i, j)
    place = slots[slot, 1]
    ties[place, 2] = new
    if new == 0:
        sizes[N_TIES] -= 1
        for column in range(3):
            ties[place, column] = ties[sizes[N_TIES], column]
        slots[_slot(tally, key_of(tally, ties[place, 0] + 0, ties[place, 1] + 0)), 1] = place
        slots[slot, 1] = -1
        remove_tie(tally.graph, i, j)


@lean_kernel
def list_changes(tally: Tally, i: int, j: int, old: int, new: int) -> None:
    """Write what each feature and dependent statistic gains if the pair's count goes from `old` to `new`."""
    (table_of, tables, about), n_features = tally.forms, len(tally.features.spans) - 1
    for feature in range(n_features):
        column, value = feature_of(tally.features, feature, i, j)
        tally.columns[feature] = column
        tally.changes[feature] = value * (tables[table_of[column], new] - tables[table_of[column], old])
    for term in range(len(about)):
        kind, values, settings = about[term, _KIND], tables[table_of[about[term, _COLUMN]]], about[term, _SETTINGS:]
        before, after = values[old], values[new]
        if kind == Kind.MUTUAL:
            back = values[count_at(tally, j, i)]
            change = _joined(settings[0], after, back) - _joined(settings[0], before, back)
        elif kind == Kind.COVARIANCE:
            change = _covariance_change(tally.graph, tally.strengths[term], settings, i, j, before, after)
        else:
            change = _closure_change(tally, values, settings, i, j, before, after)
        tally.columns[n_features + term], tally.changes[n_features + term] = about[term, _COLUMN], change


@inlined
def _joined(join: int, x: float, y: float) -> float:
    if join == Join.MIN or join == Join.MAX:
        return min(x, y) if join == Join.MIN else max(x, y)
    if join == Join.GEOMEAN or join == Join.PRODUCT:
        return x * y if join == Join.PRODUCT else math.sqrt(x * y)
    return x + y if join == Join.SUM else -abs(x - y)


@inlined
def _covariance_change(
    graph: Graph, strengths: Floats, settings: Ints, i: int, j: int, before: float, after: float
) -> float:
    """The products of each two values at a node are the square of their sum, less their own squares."""
    n_nodes, gain, ends = graph.n_nodes, after - before, 1 if graph.in_offset else 2
    at_nodes = strengths[j if settings[0] == IN else i] if graph.in_offset else strengths[i] + strengths[j]
    products = 2 * gain * at_nodes + ends * (gain**2 - after**2 + before**2)
    of_total = ends * gain * (2 * strengths[n_nodes] + ends * gain)
    return (products - settings[1] * of_total * (n_nodes - 2) / n_nodes / (n_nodes - 1)) / ends / max(n_nodes - 2, 1)


@inlined
def _closure_change(tally: Tally, values: Floats, settings: Ints, i: int, j: int, before: float, after: float) -> float:
    """The tie's own term, and those of the ties to which it is one leg of a two-path."""
    graph, along, across, affect = tally.graph, settings[2], settings[3], settings[4]
    paths = _two_paths(tally, values, settings, i, j, i)
    change = _joined(affect, after, paths) - _joined(affect, before, paths)
    for position in range(2):
        own, far = settings[position], settings[1 - position]
        node, partner = (i, j) if own == OUT else (j, i)
        for place in range(
            list_common(graph, row_of(graph, 1 - far, partner), row_of(graph, position, node), tally.found[0])
        ):
            other = tally.found[0, place] + 0
            source, target = (other, node) if position else (node, other)
            tie, leg = values[count_at(tally, source, target)], _leg(tally, values, far, other, partner)
            rest = _two_paths(tally, values, settings, source, target, partner)
            change += _joined(affect, tie, _joined(across, rest, _joined(along, after, leg)))
            change -= _joined(affect, tie, _joined(across, rest, _joined(along, before, leg)))
    return change


@lean_kernel
def _two_paths(tally: Tally, values: Floats, settings: Ints, source: int, target: int, left_out: int) -> float:
    graph, first, second, total = tally.graph, settings[0], settings[1], 0.0
    for place in range(list_common(graph, row_of(graph, first, source), row_of(graph, second, target), tally.found[1])):
        partner = tally.found[1, place] + 0
        if partner != left_out:
            legs = _leg(tally, values, first, source, partner), _leg(tally, values, second, target, partner)
            total = _joined(settings[3], total, _joined(settings[2], legs[0], legs[1]))
    return total


@inlined
def _leg(tally: Tally, values: Floats, side: int, node: int, partner: int) -> float:
    return values[count_at(tally, node if side == OUT else partner, partner if side == OUT else node)]
