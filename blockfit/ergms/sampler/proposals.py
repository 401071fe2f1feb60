"""How a chain picks the tie to add, and the chance that it picks a given one.

A move removes a tie picked evenly, or adds one: any pair, weighted by its dyad-independent odds; a
pair that closes a two-path; the reverse of a tie; a pair that matches on a covariate; or one that a table or a
restriction lists. The nearer these chances are to the model's odds, the more moves are accepted.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import COLUMN, FIRST_SIDE, OVER, SECOND_SIDE, UNLISTED, Counts
from blockfit.ergms.features import Features, log_odds, profiles
from blockfit.ergms.restriction import Restriction
from blockfit.ergms.statistics import Of, Over
from blockfit.network.graph import IN, OUT, Graph, build_graph, degree, holds, list_common, neighbour, row_of
from blockfit.rng import below, uniform

_FEW_CLASSES, _MOST_CLASSES = 96, 512
_FAVOURED = 1.0  # log-odds by which some pairs must lead the rest to get moves of their own
_CELL = np.dtype(
    [("log_odds", "f8"), ("chance", "f8"), ("cut", "f8"), ("alias", "i4"), ("source", "i2"), ("target", "i2")]
)


class Moves(NamedTuple):
    """The shares of the kinds of move that add a tie, and the sides on which two-paths are closed."""

    closing_share: float
    reversing_share: float
    group_share: float
    listed_share: float
    first_side: int
    second_side: int


class Proposals(NamedTuple):
    """Nodes with equal attributes form a class, whose members lie in `members` from `starts[class]` on.

    `cells` has an entry for each ordered pair of classes: its log-odds, the chance that one of its pairs is picked,
    and Walker's alias table. Where classes are too many there is one, and `untabulated` holds the features.
    """

    classes: Ints
    members: Ints
    starts: Ints
    cells: np.ndarray
    untabulated: Features
    coefficients: Floats
    moves: Moves
    groupings: Ints
    listed: Ints
    listed_graph: Graph


def build_proposals(
    features: Features, counts: Counts, coefficients: Floats, directed: bool, restriction: Restriction
) -> Proposals:
    classes, examples = profiles(features.node_values)
    # A large table crowds the cache, and pays only by steering the proposals to where the odds are high.
    some_odds = log_odds(features, coefficients, np.random.default_rng(0).choice(examples, (256, 2)))
    if len(examples) <= (_MOST_CLASSES if some_odds.std() > 1 else _FEW_CLASSES):
        grid = np.column_stack([np.repeat(examples, len(examples)), np.tile(examples, len(examples))])
        cell_odds, untabulated = log_odds(features, coefficients, grid), features._replace(spans=features.spans[:1])
    else:
        classes, cell_odds, untabulated = np.zeros_like(classes), np.zeros(1), features
    sizes = np.bincount(classes)
    pairs = np.outer(sizes, sizes).ravel()
    weights = expit(cell_odds.clip(-500))
    weights += 0.05 * np.average(weights, weights=pairs)  # other terms may favour a pair that these rule out
    weights /= weights @ pairs

    active = counts.about[coefficients[counts.about[:, COLUMN]] > 0]
    closing = active[active[:, OVER] == Over.TIE_PARTNERS]
    listed, groupings = restriction.pairs, np.empty((0, 3, 0), np.int32)
    if not restriction.only:
        listed = features.listed_pairs(directed)
        listed = listed[log_odds(features, coefficients, listed) > np.median(some_odds) + _FAVOURED]
        groupings = _groupings(untabulated, coefficients)
    reciprocal = (counts.about[:, OVER] == Over.DYADS).any()
    wishes = np.array([len(closing) > 0, 0.4 * reciprocal, len(groupings) > 0, len(listed) > 0, 1])
    closing_share, reversing_share, group_share, listed_share, any_share = (
        [0.0, 0.0, 0.0, 1.0, 0.0] if restriction.only else (wishes / wishes.sum()).tolist()
    )
    cells = np.empty(len(pairs), _CELL)
    cells["source"], cells["target"] = np.divmod(np.arange(len(pairs)), len(sizes))
    cells["log_odds"], cells["cut"] = cell_odds, weights * pairs * len(pairs)
    cells["chance"] = weights * any_share * (1 if directed else 2)
    _pair_up(cells, np.argsort(cells["cut"] >= 1, kind="stable"), int((cells["cut"] < 1).sum()))
    first_side, second_side = closing[0, [FIRST_SIDE, SECOND_SIDE]].tolist() if len(closing) else (OUT, IN)
    members, starts = np.argsort(classes, kind="stable"), np.concatenate([[0], np.cumsum(sizes)])
    listed_graph = build_graph(len(classes) * (len(listed) > 0), listed, directed)
    moves = Moves(closing_share, reversing_share, group_share, listed_share, first_side, second_side)
    return Proposals(classes, members, starts, cells, untabulated, coefficients, moves, groupings, listed, listed_graph)


def _groupings(features: Features, coefficients: Floats) -> Ints:
    """For each matched covariate that favours ties: the nodes by group, and where each node's group starts and ends.

    Each row has one more entry, and that of the first is how many nodes match another. Those come first.
    """
    found, n_nodes = [], len(features.node_values)
    for (start, first), (stop, last) in itertools.pairwise(features.spans.tolist()):
        columns, factors = features.columns[first:last], features.factors[start:stop]
        favours = coefficients[columns[columns >= 0]].max(initial=0) > _FAVOURED
        for variable in factors["variable"][favours & (factors["kind"] == Of.MATCH)]:
            codes = features.node_values[:, variable].astype(np.int64)
            alone = (codes < 0) | (np.bincount(codes + 1)[codes + 1] < 2)
            codes[alone] = codes.max() + 1 + np.flatnonzero(alone)
            order = np.argsort(codes, kind="stable")
            ends = [codes[order].searchsorted(codes, side) for side in ("left", "right")]
            found += [np.column_stack([[order, *ends], [(~alone).sum(), 0, 0]])] * bool(not alone.all())
    return np.array(found, np.int32).reshape(len(found), 3, n_nodes + 1)


@lean_kernel
def _pair_up(cells: np.ndarray, order: Ints, n_light: int) -> None:
    """Fill each light cell of an alias table from a heavy one. `order` lists the light cells first."""
    heavy = n_light
    for place in range(len(order)):
        cell = cells[order[place]]
        cell.alias = order[place]
        if place < heavy < len(order):
            donor = cells[order[heavy]]
            cell.alias = order[heavy]
            donor.cut -= 1 - cell.cut
            heavy += donor.cut < 1


@inlined
def propose(graph: Graph, ties: Ints, n_ties: int, proposals: Proposals, state: Bits) -> tuple[int, int]:
    """A pair to tie, by a move of a random kind. It may be a loop or tied already."""
    kind = uniform(state)
    if kind >= 1 - proposals.moves.listed_share:
        if len(proposals.listed) == 0:
            return 0, 0
        pick = below(state, len(proposals.listed))
        return proposals.listed[pick, 0] + 0, proposals.listed[pick, 1] + 0
    if kind >= 1 - proposals.moves.listed_share - proposals.moves.group_share:
        grouping = proposals.groupings[below(state, len(proposals.groupings))]
        node = grouping[0, below(state, grouping[0, graph.n_nodes] + 0)] + 0
        return node, grouping[0, grouping[1, node] + below(state, grouping[2, node] - grouping[1, node] + 0)] + 0
    if kind >= proposals.moves.closing_share + proposals.moves.reversing_share:
        spot = uniform(state) * len(proposals.cells)
        cell = proposals.cells[np.uint64(spot)]
        cell = proposals.cells[np.uint64(spot) if spot - int(spot) < cell.cut else np.uint64(cell.alias)]
        return _member(proposals, cell.source + 0, state), _member(proposals, cell.target + 0, state)
    if n_ties == 0:
        return 0, 0
    pick = below(state, 2 * n_ties)
    if kind >= proposals.moves.closing_share:
        return ties[pick >> 1, 1] + 0, ties[pick >> 1, 0] + 0
    end = proposals.moves.first_side if graph.in_offset else pick & 1
    onward = row_of(graph, 1 - proposals.moves.second_side, ties[pick >> 1, 1 - end] + 0)
    choices = degree(graph, onward)
    node = ties[pick >> 1, end] + 0
    return node, neighbour(graph, onward, below(state, choices)) if choices else node


@inlined
def _member(proposals: Proposals, group: int, state: Bits) -> int:
    start = proposals.starts[np.uint64(group)]
    return proposals.members[np.uint64(start + below(state, proposals.starts[np.uint64(group + 1)] - start))]


@inlined
def cell_of(proposals: Proposals, i: int, j: int) -> np.record:
    first, second = proposals.classes[np.uint64(i)], proposals.classes[np.uint64(j)]
    return proposals.cells[np.uint64(first * (len(proposals.starts) - 1) + second)]


@inlined
def chance_of(graph: Graph, n_others: int, proposals: Proposals, i: int, j: int, partners: Ints) -> tuple[float, int]:
    """The chance that `propose` picks the pair, in the graph of `n_others` ties that lacks it; and how many
    `partners` it listed on the way, or UNLISTED."""
    through_ties, listed = 0.0, UNLISTED
    if proposals.moves.closing_share:
        first, second = row_of(graph, proposals.moves.first_side, i), row_of(graph, proposals.moves.second_side, j)
        listed = list_common(graph, first, second, partners)
        for place in range(listed):
            onward = row_of(graph, 1 - proposals.moves.second_side, partners[place] + 0)
            through_ties += proposals.moves.closing_share / degree(graph, onward)
    if proposals.moves.reversing_share:
        through_ties += proposals.moves.reversing_share * holds(graph, j, i)
    chance = cell_of(proposals, i, j).chance + through_ties / max(n_others, 1)
    if len(proposals.listed) and holds(proposals.listed_graph, i, j):
        chance += proposals.moves.listed_share / len(proposals.listed)
    for number in range(len(proposals.groupings)):
        grouping = proposals.groupings[number]
        if grouping[1, i] == grouping[1, j]:
            choices = len(proposals.groupings) * grouping[0, graph.n_nodes] * (grouping[2, i] - grouping[1, i])
            chance += proposals.moves.group_share * (1 if graph.in_offset else 2) / choices
    return chance, listed
