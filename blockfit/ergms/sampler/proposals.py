"""How a chain picks the tie to add, and the chance that it picks a given one.

A move removes a tie picked evenly, or adds one: any pair, weighted by its dyad-independent odds; a
pair that closes a two-path; the reverse of a tie; a pair from a pool, such as the nodes that match on a covariate; or
one that a table or the sample space lists. The nearer these chances are to the model's odds, the more moves are
accepted; but any chances are right for any coefficients.
"""

import itertools
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import UNLISTED
from blockfit.ergms.factors import Opcode
from blockfit.ergms.features import Features, log_odds, log_odds_of, profiles
from blockfit.ergms.local import Block
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.statistics import Count
from blockfit.network.graph import IN, OUT, Graph, build_graph, degree, holds, list_common, neighbour, row_of
from blockfit.network.pair_sets import NO_PAIRS, PairSet
from blockfit.network.pairs import among
from blockfit.rng import below, uniform

_FEW_CLASSES, _MOST_CLASSES = 96, 512
_MOST_MATCHED, _FEW_KINDS = 6, 16
_FAVOURED = 1.0  # log-odds by which some pairs must lead the rest to get moves of their own
_SPOTS = np.random.default_rng(0).random((256, 2))
_CELL = np.dtype([("chance", "f8"), ("cut", "f8"), ("alias", "i4"), ("source", "i2"), ("target", "i2")])
_MEMBER = np.dtype([("group", "i4"), ("low", "i4"), ("high", "i4"), ("sends", "f4"), ("receives", "f4")])


class Moves(NamedTuple):
    """The shares of the kinds of move that add a tie, and the sides on which two-paths are closed."""

    closing_share: float
    reversing_share: float
    pool_share: float
    listed_share: float
    first_side: int
    second_side: int


class Pool(NamedTuple):
    """Pairs inside groups, picked in proportion to their nodes' whole numbers of tickets. `wish` is its weight."""

    groups: Ints
    sends: Ints
    receives: Ints
    wish: float


class Activity(list[Pool]):
    """Where nodes have effects: pools in which each has a ticket for every tie that it is likely to have."""

    @classmethod
    def of(cls, block: Block, groups: Ints, directed: bool, effects: Floats | None) -> Self:
        """By the `effects[node, side, end]` if they are fixed, and else by the observed ties."""
        ties, everyone, pools = block.space.free_ties(block.ties), np.zeros(len(block.nodes), np.int32), cls()
        crossing = groups[ties[:, 0]] != groups[ties[:, 1]] if len(groups) else np.zeros(len(ties), bool)
        for side in [0] * (not len(block.space.groups)) + [1] * (len(groups) > 0):
            grouping, its_ties = groups if len(groups) and side == 0 else everyone, ties[crossing == side]
            degrees = [
                np.bincount(end, minlength=len(everyone))
                for end in (its_ties.T if directed else [its_ties.ravel()] * 2)
            ]
            if effects is not None:
                weights = np.exp(effects[:, side].T - effects[:, side].max())
                degrees = list((weights * degrees[0].sum() / weights.sum(axis=1, keepdims=True)).astype(np.int64))
            # Effects are drawn in towards their mean, so a node without ties is likely to have a few.
            sends, receives = np.array(degrees) + 1 + int(min(degrees[0].mean(), 4) / 2 + 0.25)
            pools.append(Pool(grouping, sends, receives, (len(its_ties) + 1) / (len(ties) + 1)))
        return pools


class Pools(NamedTuple):
    """Pool p is chosen if a uniform number first falls short of `cuts[p]`. Its senders' tickets lie in `tickets` from
    `spans[p, 0]` to `spans[p, 1]`, and those of a sender's partners from its `low` to its `high` in `members[p]`.
    """

    cuts: Floats
    spans: Ints
    tickets: Ints
    members: np.ndarray


class Proposals(NamedTuple):
    """Nodes with equal attributes form a class, whose members lie in `members` from `starts[class]` on.

    `cells` has an entry for each ordered pair of classes: the chance that one of its pairs is picked, and Walker's
    alias table. `log_odds[pattern, cell]` is that of its pairs which match on just the pattern's `codes`; those are
    attributes that would make too many classes. If the others do too, there is one class and no pattern.
    """

    classes: Ints
    members: Ints
    starts: Ints
    cells: np.ndarray
    codes: Ints
    stand_ins: Features
    log_odds: Floats
    moves: Moves
    pools: Pools
    listed: Ints
    listed_graph: Graph


def build_proposals(
    features: Features,
    counts: list[Count],
    coefficients: Floats,
    directed: bool,
    space: SampleSpace,
    activity: Activity | None,
    most_cells: int,
) -> Proposals:
    some_odds = log_odds(features, coefficients, (_SPOTS * len(features.node_values)).astype(int))
    free = space.free
    steers = activity is None and not space.is_listed
    # A large table crowds the cache, and pays only by steering the proposals to where the odds are high.
    most_cells = min((_MOST_CLASSES if steers and some_odds.std() > 1 else _FEW_CLASSES) ** 2, most_cells)
    by_kinds = free if free and steers and len(np.unique(free.kinds)) <= _FEW_KINDS else None
    values = np.column_stack([features.node_values, by_kinds.kinds]) if by_kinds else features.node_values
    matched, (classes, examples) = features.only_matched[:0], profiles(values)
    if len(examples) ** 2 > most_cells:
        matched = features.only_matched[:_MOST_MATCHED]
        classes, examples = profiles(np.delete(values, matched, axis=1))
    if len(examples) ** 2 << len(matched) > most_cells:
        matched, classes, examples = matched[:0], np.zeros_like(classes), examples[:0]
    stand_ins = features.stand_ins(examples, matched)
    table = np.zeros((bool(len(examples)) << len(matched), len(examples) ** 2))
    tabulate(table, stand_ins, coefficients)
    cell_odds = table[0] if len(table) else np.zeros(1)
    sizes = np.bincount(classes)
    pairs = np.outer(sizes, sizes).ravel()
    weights = expit(cell_odds.clip(-500))
    weights += 0.05 * (weights @ pairs) / pairs.sum()  # other terms may favour a pair that these rule out
    if by_kinds and len(examples) and (possible := by_kinds.among_kinds_of(examples).ravel()).any():
        weights *= possible
    weights /= weights @ pairs

    closing = [c.histogram for c in counts if c.histogram.closes_paths and c.sign * coefficients[c.column] > 0]
    listed, pools = free.additions if free else NO_PAIRS, list[Pool]()
    if not space.is_listed:
        if len(valued := features.listed_pairs(directed)):
            favoured = log_odds(features, coefficients, valued) > np.median(some_odds) + _FAVOURED
            listed = np.concatenate([listed, valued[favoured & ~among(valued, listed)]])
        matching = [] if steers and len(table) == 1 else _matching(features, coefficients, activity)
        pools = (activity or []) + matching
        if free:
            steered = not steers or (by_kinds and len(examples))
            pools = _among_free(pools, free, with_own=not steered)
    reciprocal = directed and any(count.histogram.stays_in_dyad for count in counts)
    wishes = np.array([len(closing) > 0, 0.4 * reciprocal, sum(pool.wish for pool in pools), len(listed) > 0, steers])
    closing_share, reversing_share, pool_share, listed_share, any_share = (
        [0.0, 0.0, 0.0, 1.0, 0.0] if not wishes[2:].any() or space.is_listed else (wishes / wishes.sum()).tolist()
    )
    both_orders = 1 if directed else 2
    cells = np.empty(len(pairs), _CELL)
    cells["source"], cells["target"] = np.divmod(np.arange(len(pairs)), len(sizes))
    cells["cut"] = weights * pairs * len(pairs)
    cells["chance"] = weights * any_share * both_orders
    _pair_up(cells, np.argsort(cells["cut"] >= 1, kind="stable"), int((cells["cut"] < 1).sum()))
    members, starts = np.argsort(classes, kind="stable"), np.concatenate([[0], np.cumsum(sizes)])
    listed_graph = build_graph(len(classes) * (len(listed) > 0), listed, directed)
    moves = Moves(
        closing_share, reversing_share, pool_share, listed_share, *(closing[0].sides if closing else (OUT, IN))
    )
    packed = _packed(pools, len(classes), pool_share * both_orders)
    codes = features.node_values[:, matched].astype(np.int32, order="C")
    return Proposals(classes, members, starts, cells, codes, stand_ins, table, moves, packed, listed, listed_graph)


def _matching(features: Features, coefficients: Floats, activity: Activity | None) -> list[Pool]:
    """A pool for each set of matched covariates that favours ties, or that parts blocks from the pairs between them."""
    everyone = np.ones(len(features.node_values), np.int64)
    _, sends, receives, _ = activity[0] if activity else Pool(everyone, everyone, everyone, 1)
    parting = features.factors["variable"][features.factors["opcode"] == Opcode.MISMATCH]
    sets = {} if activity or not len(parting) else {(int(parting[0]),): None}
    for (start, first), (stop, last) in itertools.pairwise(features.spans.tolist()):
        columns, factors = features.columns[first:last], features.factors[start:stop]
        if coefficients[columns[columns >= 0]].max(initial=0) > _FAVOURED:
            sets[tuple(factors["variable"][factors["opcode"] == Opcode.MATCH].tolist())] = None
    pools = []
    for variables in filter(None, sets):
        values = features.node_values[:, variables]
        groups = profiles(values)[0]
        matched = (values >= 0).all(axis=1) & (np.bincount(groups)[groups] > 1)
        pools += [Pool(groups, sends * matched, receives * matched, 1)] * bool(matched.any())
    return [pool._replace(wish=1 / len(pools)) for pool in pools]


def _among_free(pools: list[Pool], free: PairSet, with_own: bool) -> list[Pool]:
    """Without the nodes that have no free pair; and maybe with a pool that follows the free pairs' kinds."""
    sends, receives = free.ends()
    if with_own:
        is_diagonal = free.table.sum() == free.table.trace()
        everyone = np.ones(len(sends), np.int64)
        pools = [*pools, Pool(free.kinds * is_diagonal, everyone, everyone, 2)]
    kept = []
    for pool in pools:
        has_partner = np.bincount(pool.groups, pool.receives * receives)[pool.groups] > 0
        kept.append(pool._replace(sends=pool.sends * sends * has_partner, receives=pool.receives * receives))
    return [pool for pool in kept if pool.sends.any()]


def _packed(pools: list[Pool], n_nodes: int, share: float) -> Pools:
    wishes, members = np.array([pool.wish for pool in pools], float), np.zeros((len(pools), n_nodes), _MEMBER)
    tickets, spans, used = [np.empty(0, np.int32)], np.empty((len(pools), 2), np.int64), 0
    for (groups, sends, receives, wish), member, span in zip(pools, members, spans, strict=True):
        order, sizes = np.argsort(groups, kind="stable").astype(np.int32), np.bincount(groups, receives).astype(int)
        tickets += [np.repeat(order, sends[order]), np.repeat(order, receives[order])]
        span[:] = used, used + sends.sum()
        member["group"], member["high"] = groups, span[1] + np.cumsum(sizes)[groups]
        member["low"], member["receives"] = member["high"] - sizes[groups], receives / np.maximum(sizes[groups], 1)
        member["sends"], used = share * wish / wishes.sum() * sends / sends.sum(), span[1] + receives.sum()
    return Pools(np.cumsum(wishes) / (wishes.sum() or 1), spans, np.concatenate(tickets), members)


@lean_kernel
def tabulate(table: Floats, stand_ins: Features, coefficients: Floats) -> None:
    """A block's chains share the table, and each writes the same numbers."""
    n_classes = len(stand_ins.node_values) // max(len(table), 1)
    for pattern in range(len(table)):
        for cell in range(table.shape[1]):
            source, target = pattern * n_classes + cell // n_classes, (len(table) - 1) * n_classes + cell % n_classes
            table[pattern, cell] = log_odds_of(stand_ins, coefficients, source, target)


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
    in_pools = 1 - proposals.moves.listed_share - kind
    if in_pools < proposals.moves.pool_share:
        cuts, spans, tickets, members = proposals.pools
        pool = 0
        while pool < len(cuts) - 1 and in_pools >= cuts[pool] * proposals.moves.pool_share:
            pool += 1
        node = tickets[np.uint64(spans[pool, 0] + below(state, spans[pool, 1] - spans[pool, 0]))] + 0
        member = members[np.uint64(pool), np.uint64(node)]
        return node, tickets[np.uint64(member.low + below(state, member.high - member.low + 0))] + 0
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
def _cell_of(proposals: Proposals, i: int, j: int) -> np.uint64:
    if len(proposals.cells) == 1:
        return np.uint64(0)
    return np.uint64(proposals.classes[np.uint64(i)] * (len(proposals.starts) - 1) + proposals.classes[np.uint64(j)])


@inlined
def tabulated_log_odds(proposals: Proposals, i: int, j: int) -> float:
    pattern = 0
    for bit in range(proposals.codes.shape[1]):
        code = proposals.codes[np.uint64(i), bit]
        pattern |= ((code == proposals.codes[np.uint64(j), bit]) & (code >= 0)) << bit
    return proposals.log_odds[np.uint64(pattern), _cell_of(proposals, i, j)]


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
    chance = proposals.cells[_cell_of(proposals, i, j)].chance + through_ties / max(n_others, 1)
    if len(proposals.listed) and holds(proposals.listed_graph, i, j):
        chance += proposals.moves.listed_share / len(proposals.listed)
    for pool in range(len(proposals.pools.cuts)):
        source, target = proposals.pools.members[pool, np.uint64(i)], proposals.pools.members[pool, np.uint64(j)]
        chance += (source.group == target.group) * np.float64(source.sends) * target.receives
    return chance, listed
