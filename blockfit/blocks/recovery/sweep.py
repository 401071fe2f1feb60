"""Update each node's memberships in turn, given the rates and all the other nodes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockfit.arrays import Floats, Ints
from blockfit.bits import dot, prefetch
from blockfit.blocks.recovery.counts import CellCounts
from blockfit.blocks.recovery.layout import LOOK_AHEAD, Gaps, Layout, Nodes, neighbour_ahead
from blockfit.blocks.recovery.masses import Masses, deposit, find_row
from blockfit.blocks.recovery.memberships import SLOTS, Memberships
from blockfit.blocks.recovery.patterns import increments
from blockfit.blocks.recovery.rates import pair_costs
from blockfit.blocks.recovery.shares import fit_shares
from blockfit.chunks import chunks
from blockfit.compiled import inlined, lean_kernel
from blockfit.progress import Progress

NEGLIGIBLE = np.log(1e4)  # a block is dropped if the likeliest is this much ahead


class Terms(NamedTuple):
    """A node's score for block k is `log_shares[k]`, plus its ties' gains, less its pairs' costs.

    A tie to block l gains `gains[kind, l, k]`. A unit of pairs with l that match on a subset costs
    `costs[side, subset, k, l]`, out on side 0 and in on side 1. Unless `general`, the last axis of both holds only
    k = l, less the value between blocks. `usual_costs[side, k]` is the mean cost of a unit of activity.
    A unit of the `gaps` has the `refunds`, which are laid out as the gains are.
    """

    gains: Floats
    costs: Floats
    usual_costs: Floats
    log_shares: Floats
    general: bool
    gaps: Gaps
    refunds: Floats


class Scratch(NamedTuple):
    """`tie_gains` and `is_listed` are by block, and zero between nodes. `scores` are those of the `finalists`.

    Under the general structure, `met` lists the kinds and blocks of a node's ties, and `met_weights` sums them.
    `masses` are those of one match group, by block.
    """

    tie_gains: Floats
    is_listed: Ints
    listed: NDArray[np.uint32]
    finalists: Ints
    scores: Floats
    met: Ints
    met_weights: Floats
    masses: Floats


def sweep(
    layout: Layout,
    memberships: Memberships,
    slots: int,
    masses: Masses,
    counts: CellCounts,
    rates: Floats,
    progress: Progress,
) -> None:
    """Each node keeps up to `slots` blocks."""
    n_blocks = masses.n_blocks
    terms = _terms(layout, counts, rates, masses)
    by_block = (np.zeros(n_blocks), np.zeros(n_blocks, np.int8), np.zeros(n_blocks + 1, np.uint32))
    n_met = len(terms.gains) * n_blocks * layout.general + 1
    finalists = np.zeros(2 * SLOTS + 1, np.int32), np.zeros(2 * SLOTS + 1)
    scratch = Scratch(*by_block, *finalists, np.zeros(n_met, np.int32), np.zeros(n_met), np.zeros(n_blocks))
    for first, last in chunks(layout.n_nodes, 2 * layout.steps(n_blocks), progress):
        _sweep(first, last, layout.nodes, memberships, slots, masses, terms, scratch)


def _terms(layout: Layout, counts: CellCounts, rates: Floats, masses: Masses) -> Terms:
    n_blocks, sides = masses.n_blocks, 2 if layout.nodes.directed else 1
    pair_cost = pair_costs(rates, layout)
    pair_cost = pair_cost * (np.arange(layout.n_patterns) < layout.n_seen)
    activity = masses.table[:n_blocks, :2].T  # the first group is that of all nodes
    mean_costs = np.einsum("cp,cp->c", pair_cost, counts.pairs) / np.maximum(np.einsum("cp->c", counts.pairs), 1e-9)

    def by_side(values: Floats) -> Floats:
        """By side, pattern, the node's own block and the other's."""
        if not layout.general:
            return np.stack([(values[:-1] - values[-1]).T[..., None]] * sides)
        values = values.reshape(n_blocks, n_blocks, -1)
        return np.stack([values.transpose(2, 0, 1), values.transpose(2, 1, 0)][:sides])

    def by_kind(values: Floats) -> Floats:
        values = np.concatenate(by_side(values))
        return (values.mT if layout.general else values).copy()

    if layout.general:
        mean_costs = mean_costs.reshape(n_blocks, n_blocks)
        usual = np.stack([(mean_costs * activity[1]).sum(axis=1), (mean_costs.T * activity[0]).sum(axis=1)])
    else:
        usual = (mean_costs[:-1] - mean_costs[-1]) * activity[::-1]
    usual[sides:] = 0
    gains, costs, logs = (
        by_kind(np.log(rates)),
        by_side(increments(pair_cost)).copy(),
        fit_shares(counts.block_sizes).logs,
    )
    refunds = by_kind(pair_cost) if len(layout.gaps.weights) else np.empty((0, 0, 0))
    return Terms(gains, costs, usual.copy(), logs, layout.general, layout.gaps, refunds)


@lean_kernel
def _sweep(
    first: int,
    last: int,
    nodes: Nodes,
    memberships: Memberships,
    slots: int,
    masses: Masses,
    terms: Terms,
    scratch: Scratch,
) -> None:
    for node in range(first, last):
        if masses.room[0] < SLOTS * nodes.groups.shape[1]:
            return  # the next iteration's table is larger
        n_listed = _gather_ties(node, nodes, memberships, terms, scratch)
        n_finalists = _choose_finalists(node, n_listed, nodes, memberships, terms, scratch)
        if n_finalists > 1:
            deposit(node, -1.0, nodes, memberships, masses)
            for place in range(n_finalists):
                block = scratch.finalists[place]
                scratch.scores[place] = terms.log_shares[block] + scratch.tie_gains[block]
            for subset in range(nodes.groups.shape[1]):
                if nodes.groups[node, subset] >= 0:
                    _charge_pairs(node, subset, n_finalists, nodes, masses, terms, scratch)
            if len(terms.refunds):
                _refund_gaps(node, n_finalists, nodes, memberships, terms, scratch)
            _update(node, n_finalists, memberships, slots, scratch)
            deposit(node, 1.0, nodes, memberships, masses)
        for place in range(n_listed):
            scratch.tie_gains[scratch.listed[place]] = 0
            scratch.is_listed[scratch.listed[place]] = 0


@inlined
def _gather_ties(node: int, nodes: Nodes, memberships: Memberships, terms: Terms, scratch: Scratch) -> int:
    """Sum the gains of a node's ties, and list its candidates: all blocks, or if they are many its neighbours'."""
    n_blocks, n_listed = len(terms.log_shares), 0
    if terms.general or n_blocks <= SLOTS:
        for block in range(n_blocks):
            scratch.listed[block], scratch.is_listed[block] = block, 1
        n_listed = n_blocks
    n_met = 0
    for tie in range(np.uint64(nodes.starts[node]), np.uint64(nodes.starts[node + 1])):
        prefetch(memberships.sure, neighbour_ahead(nodes.neighbours, tie, 2 * LOOK_AHEAD))
        other, kind = np.uint32(nodes.neighbours[tie]), np.uint16(nodes.kinds[tie])
        sure = memberships.sure[other]
        for slot in range(1 if sure >= 0 else memberships.counts[other]):
            other_block = np.uint32(sure if sure >= 0 else memberships.blocks[other, slot])
            weight = 1.0 if sure >= 0 else memberships.weights[other, slot]
            if terms.general:
                scratch.met[n_met] = key = np.uint32(kind * n_blocks + other_block)
                n_met += scratch.met_weights[key] == 0
                scratch.met_weights[key] += weight
            else:
                scratch.tie_gains[other_block] += weight * terms.gains[kind, other_block, 0]
                scratch.listed[np.uint32(n_listed)] = other_block
                n_listed += 1 - scratch.is_listed[other_block]
                scratch.is_listed[other_block] = 1
    for place in range(n_met):
        key = np.uint32(scratch.met[place])
        weight, gains = scratch.met_weights[key], terms.gains[key // np.uint32(n_blocks), key % np.uint32(n_blocks)]
        for block in range(n_blocks):
            scratch.tie_gains[block] += weight * gains[block]
        scratch.met_weights[key] = 0
    return n_listed


@inlined
def _choose_finalists(
    node: int, n_listed: int, nodes: Nodes, memberships: Memberships, terms: Terms, scratch: Scratch
) -> int:
    """The node's present blocks, then the best others by a rough score that needs no look at the masses."""
    n_own = n_finalists = int(memberships.counts[node])
    for slot in range(n_own):
        scratch.finalists[slot] = memberships.blocks[node, slot]
        scratch.is_listed[memberships.blocks[node, slot]] = 0
    leeway = NEGLIGIBLE + 0.25 * (nodes.starts[node + 1] - nodes.starts[node])
    least = _rough_score(node, memberships.blocks[node, 0], nodes, terms, scratch) - leeway
    for candidate in range(n_listed):
        block = scratch.listed[candidate]
        score = _rough_score(node, block, nodes, terms, scratch)
        if score > least and scratch.is_listed[block]:
            _insert(block, score, n_own, n_finalists, scratch)
            n_finalists = min(n_finalists + 1, n_own + SLOTS)
    return n_finalists


@inlined
def _rough_score(node: int, block: int, nodes: Nodes, terms: Terms, scratch: Scratch) -> float:
    cost = nodes.activity[node, 0] * terms.usual_costs[0, block] + nodes.activity[node, 1] * terms.usual_costs[1, block]
    return terms.log_shares[block] + scratch.tie_gains[block] - cost


@inlined
def _insert(block: int, score: float, first: int, last: int, scratch: Scratch) -> None:
    """Put a block among the finalists from `first` up to `last`, which are in falling order of score."""
    place = last
    while place > first and scratch.scores[place - 1] < score:
        scratch.finalists[place], scratch.scores[place] = scratch.finalists[place - 1], scratch.scores[place - 1]
        place -= 1
    scratch.finalists[place], scratch.scores[place] = block, score


@inlined
def _charge_pairs(
    node: int, subset: int, n_finalists: int, nodes: Nodes, masses: Masses, terms: Terms, scratch: Scratch
) -> None:
    """Take from each finalist's score the cost of the pairs that the node would have in one of its match groups."""
    group, sides = nodes.groups[node, subset], len(terms.costs)
    if not terms.general:
        for place in range(n_finalists):
            block = scratch.finalists[place]
            row = find_row(masses, group, block)
            for side in range(sides):
                pairs = nodes.activity[node, side] * masses.table[row, 1 - side]
                scratch.scores[place] -= pairs * terms.costs[side, subset, block, 0]
        return
    for side in range(sides):
        for block in range(masses.n_blocks):
            scratch.masses[block] = masses.table[find_row(masses, group, block), 1 - side]
        for place in range(n_finalists):
            costs = terms.costs[side, subset, scratch.finalists[place]]
            scratch.scores[place] -= nodes.activity[node, side] * dot(costs, scratch.masses)


@inlined
def _refund_gaps(
    node: int, n_finalists: int, nodes: Nodes, memberships: Memberships, terms: Terms, scratch: Scratch
) -> None:
    for gap in range(terms.gaps.starts[node], terms.gaps.starts[node + 1]):
        other, kind = terms.gaps.neighbours[gap], terms.gaps.kinds[gap]
        side = kind // nodes.groups.shape[1]
        for slot in range(memberships.counts[other]):
            other_block = memberships.blocks[other, slot]
            pairs = nodes.activity[node, side] * nodes.activity[other, 1 - side] * memberships.weights[other, slot]
            for place in range(n_finalists):
                block = scratch.finalists[place]
                if terms.general or block == other_block:
                    scratch.scores[place] += pairs * terms.refunds[kind, other_block, block * terms.general]


@inlined
def _update(node: int, n_finalists: int, memberships: Memberships, slots: int, scratch: Scratch) -> None:
    """Take the softmax of the best scores, unless leaving the others out makes it worse than the present weights."""
    present = 0.0
    for slot in range(memberships.counts[node]):
        weight = memberships.weights[node, slot]
        present += weight * (scratch.scores[slot] - (np.log(weight) if weight < 1 else 0.0))
    for place in range(1, n_finalists):
        _insert(scratch.finalists[place], scratch.scores[place], 0, place, scratch)
    best, total, count = scratch.scores[0], 1.0, 1
    scratch.scores[0] = 1.0
    while count < min(n_finalists, slots) and scratch.scores[count] > best - NEGLIGIBLE:
        scratch.scores[count] = np.exp(scratch.scores[count] - best)
        total += scratch.scores[count]
        count += 1
    if best + np.log(total) <= present:
        return
    for slot in range(count):
        memberships.blocks[node, slot] = scratch.finalists[slot]
        memberships.weights[node, slot] = scratch.scores[slot] / total
    memberships.counts[node] = count
    memberships.sure[node] = scratch.finalists[0] if count == 1 else -1
