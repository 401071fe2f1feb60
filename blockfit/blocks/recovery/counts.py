"""The expected numbers of ties and of pairs under the memberships.

A cell is what has a rate: under the general structure each ordered pair of blocks, row by row; under the assortative
one each block, and last all pairs between blocks.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.blocks.recovery.layout import Layout, Nodes, Ties
from blockfit.blocks.recovery.masses import KEY, Masses, find_row, gather_masses
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress
from blockfit.threads import side_by_side

WORTH_A_THREAD = 500_000  # steps


class CellCounts(NamedTuple):
    """`ties` and `pairs` are by cell and pattern, and a pair counts as the product of its activities.

    The two cells of an undirected pair of blocks hold half each. `within` flags the cells inside a block.
    """

    ties: Floats
    pairs: Floats
    within: Flags
    block_sizes: Floats
    entropy: float


def tally(layout: Layout, memberships: Memberships, n_blocks: int, progress: Progress) -> tuple[Masses, CellCounts]:
    shape: tuple[int, ...] = (n_blocks, n_blocks if layout.general else 1, layout.n_patterns)
    ties, pairs, block_sizes, entropy = np.zeros(shape), np.zeros(shape), np.zeros(n_blocks), np.zeros(1)
    gaps, even = np.zeros(shape if len(layout.gaps.weights) else (0, 0, 0)), np.empty(0)

    def gather() -> Masses:
        return gather_masses(layout, memberships, n_blocks, progress)

    def count() -> None:
        for first, last in chunks(len(layout.tie_list.sources), layout.steps(1), progress):
            _count_ties(first, last, layout.tie_list, even, memberships, layout.general, ties)
        for first, last in chunks(len(layout.gaps.weights), 2 * len(layout.gaps.weights), progress):
            _count_ties(first, last, layout.gaps.pairs, layout.gaps.weights, memberships, layout.general, gaps)
        for first, last in chunks(layout.n_nodes, layout.steps(1), progress):
            _count_nodes(first, last, layout.nodes, memberships, layout.general, pairs, block_sizes, entropy)

    if layout.steps(1) > WORTH_A_THREAD:
        masses, _ = side_by_side(gather, count)
    else:
        masses = gather()
        count()
    subsets = np.repeat(np.arange(layout.n_patterns, dtype=np.int16), layout.group_counts)
    for first, last in chunks(len(masses.table), len(masses.table) * shape[1], progress):
        _count_pairs(first, last, masses, subsets, layout.general, pairs)
    return masses, _by_cell(layout, ties, pairs, gaps, block_sizes, float(entropy[0]))


def _by_cell(
    layout: Layout, ties: Floats, pairs: Floats, gaps: Floats, block_sizes: Floats, entropy: float
) -> CellCounts:
    def cells(counts: Floats, totals: Floats) -> Floats:
        if not layout.general:
            return np.vstack([counts[:, 0], np.maximum(totals - counts.sum(axis=0), 0)])
        return (counts if layout.nodes.directed else (counts + counts.swapaxes(0, 1)) / 2).reshape(-1, len(totals))

    n_blocks, ties = len(block_sizes), cells(ties, layout.ties)
    pairs = layout.seen_pairs(cells(pairs, layout.pairs), cells(gaps, layout.gap_totals) if len(gaps) else np.zeros(1))
    within = np.eye(n_blocks, dtype=bool).ravel() if layout.general else np.arange(n_blocks + 1) < n_blocks
    return CellCounts(ties, np.maximum(pairs, ties), within, block_sizes, entropy)


@lean_kernel
def _count_ties(
    first: int, last: int, tie_list: Ties, sizes: Floats, memberships: Memberships, general: bool, ties: Floats
) -> None:
    """ties[k, l, pattern] += P(source in k) P(target in l), times any size of the tie.

    Unless general, only k = l is kept, at [k, 0].
    """
    for tie in range(np.uint64(first), np.uint64(last)):
        source, target = np.uint32(tie_list.sources[tie]), np.uint32(tie_list.targets[tie])
        block, other_block, pattern = memberships.sure[source], memberships.sure[target], tie_list.patterns[tie]
        size = sizes[tie] if len(sizes) else 1.0
        if block >= 0 and other_block >= 0:
            ties[block, other_block * general, pattern] += size * (general | (block == other_block))
            continue
        for slot in range(memberships.counts[source]):
            block, weight = memberships.blocks[source, slot], size * memberships.weights[source, slot]
            for other_slot in range(memberships.counts[target]):
                other_block = memberships.blocks[target, other_slot]
                if general or block == other_block:
                    ties[block, other_block * general, pattern] += weight * memberships.weights[target, other_slot]


@lean_kernel
def _count_pairs(first: int, last: int, masses: Masses, subsets: Ints, general: bool, pairs: Floats) -> None:
    """pairs[k, l, subset] += a group's activity out of k times its activity into l, for some rows of the masses."""
    for row in range(first, last):
        sent = masses.table[row, 0]
        if sent == 0:
            continue
        group, block = divmod(row if row < masses.n_direct else int(masses.table[row, KEY]) - 1, masses.n_blocks)
        for column in range(pairs.shape[1]):
            other_row = find_row(masses, group, column) if general else row
            pairs[block, column, subsets[group]] += sent * masses.table[other_row, 1]


@lean_kernel
def _count_nodes(
    first: int,
    last: int,
    nodes: Nodes,
    memberships: Memberships,
    general: bool,
    pairs: Floats,
    block_sizes: Floats,
    entropy: Floats,
) -> None:
    """Add nodes to the block sizes and the entropy, and take their pairs with themselves out of `pairs`."""
    for node in range(first, last):
        for slot in range(memberships.counts[node]):
            block, weight = memberships.blocks[node, slot], memberships.weights[node, slot]
            block_sizes[block] += weight
            if weight < 1:
                entropy[0] -= weight * np.log(weight)
            for other_slot in range(0 if general else slot, memberships.counts[node] if general else slot + 1):
                column = memberships.blocks[node, other_slot] if general else 0
                own = (
                    weight * nodes.activity[node, 0] * (memberships.weights[node, other_slot] * nodes.activity[node, 1])
                )
                for subset in range(pairs.shape[2]):
                    pairs[block, column, subset] -= own * (nodes.groups[node, subset] >= 0)
