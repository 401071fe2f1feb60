"""The activity that each match group has in each block, which stands in for all sums over pairs of nodes."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.bits import prefetch
from blockfit.blocks.recovery.layout import Layout, Nodes
from blockfit.blocks.recovery.memberships import SLOTS, Memberships
from blockfit.chunks import chunks
from blockfit.compiled import inlined, lean_kernel
from blockfit.progress import Progress
from blockfit.rng import scramble

KEY = 2
SPARE_ROWS = 20_000


class Masses(NamedTuple):
    """A table whose rows hold the activity out, the activity in, and one more than group * n_blocks + block.

    The first `n_direct` keys have rows of their own. The rest, whose groups are too small to meet most blocks, share
    an open-addressed table after them, which can take `room[0]` more keys.
    """

    table: Floats
    n_blocks: int
    n_direct: int
    room: Ints


def gather_masses(layout: Layout, memberships: Memberships, n_blocks: int, progress: Progress) -> Masses:
    entries = int(memberships.counts.sum())
    n_direct = n_hashed = 0
    spare = SPARE_ROWS * (n_blocks if layout.general else 1) // layout.n_patterns  # general sweeps read whole groups
    for n_groups, n_matched in zip(layout.group_counts, layout.matched_counts, strict=True):
        n_keys, most_used = n_groups * n_blocks, min(n_matched * SLOTS, n_matched + entries - layout.n_nodes)
        if n_hashed == 0 and n_keys <= 2 * most_used + n_blocks + spare:
            n_direct += n_keys
        else:
            n_hashed += min(n_keys, most_used)
    n_shared = 2 * (n_hashed + SLOTS * layout.n_patterns)
    masses = Masses(np.zeros((n_direct + n_shared, 3)), n_blocks, n_direct, np.array([n_shared * 7 // 8]))
    for first, last in chunks(layout.n_nodes, 4 * entries * layout.n_patterns, progress):
        _deposit_all(first, last, layout.nodes, memberships, masses)
    return masses


@inlined
def find_row(masses: Masses, group: int, block: int) -> int:
    """The row of a group and a block, or else the empty row where it would go."""
    key = group * masses.n_blocks + block
    row = _home(masses, key)
    while key >= masses.n_direct and masses.table[row, KEY] != 0 and masses.table[row, KEY] != key + 1:
        row = row + 1 if row + 1 < len(masses.table) else masses.n_direct
    return row


@inlined
def _home(masses: Masses, key: int) -> int:
    if key < masses.n_direct:
        return key
    hashed = int(np.int64(scramble(np.uint64(key)) >> np.uint64(33)))
    return masses.n_direct + (hashed * (len(masses.table) - masses.n_direct) >> 31)


@inlined
def deposit(node: int, sign: float, nodes: Nodes, memberships: Memberships, masses: Masses) -> None:
    """Add a node's activity to the table, or with a sign of -1 take it out."""
    for subset in range(nodes.groups.shape[1]):
        group = nodes.groups[node, subset]
        if group < 0:
            continue
        for slot in range(memberships.counts[node]):
            block, weight = memberships.blocks[node, slot], sign * memberships.weights[node, slot]
            row = find_row(masses, group, block)
            if row >= masses.n_direct and masses.table[row, KEY] == 0:
                masses.table[row, KEY] = group * masses.n_blocks + block + 1
                masses.room[0] -= 1
            masses.table[row, 0] += weight * nodes.activity[node, 0]
            masses.table[row, 1] += weight * nodes.activity[node, 1]


@lean_kernel
def _deposit_all(first: int, last: int, nodes: Nodes, memberships: Memberships, masses: Masses) -> None:
    for node in range(first, last):
        soon = min(node + 4, last - 1)
        for subset in range(1, nodes.groups.shape[1]):
            key = max(nodes.groups[soon, subset], 0) * masses.n_blocks + memberships.blocks[soon, 0]
            prefetch(masses.table, masses.table.shape[1] * _home(masses, key))
        deposit(node, 1.0, nodes, memberships, masses)
