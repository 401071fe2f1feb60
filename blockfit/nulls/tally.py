"""How many ties each pair of nodes has: a hash table with linear probing, and no tombstones."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Ints
from blockfit.bits import prefetch
from blockfit.compiled import inlined

_SLOTS_A_TIE = 4


class Tally(NamedTuple):
    """`keys` (int64) has a power of two of slots, with 0 in the free ones. `counts` is empty if none can exceed 1."""

    keys: Ints
    counts: Ints
    shift: int


def empty_tally(n_ties: int, multi_edges: bool) -> Tally:
    bits = (_SLOTS_A_TIE * n_ties + 16).bit_length()
    return Tally(np.zeros(1 << bits, np.int64), np.zeros(multi_edges << bits, np.int32), 64 - bits)


@inlined
def pair_key(source: int, target: int, directed: bool) -> int:
    first, second = (source, target) if directed else (min(source, target), max(source, target))
    return (first + 1) << 32 | second


@inlined
def _home(tally: Tally, key: int) -> np.uint64:
    return np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(tally.shift & 63)


@inlined
def _after(tally: Tally, slot: np.uint64) -> np.uint64:
    return (slot + np.uint64(1)) & np.uint64(len(tally.keys) - 1)


@inlined
def _find(tally: Tally, key: int) -> np.uint64:
    """The key's slot, or the free one that it would take."""
    slot = _home(tally, key)
    while tally.keys[slot] != key and tally.keys[slot] != 0:
        slot = _after(tally, slot)
    return slot


@inlined
def expect(tally: Tally, key: int) -> None:
    """Say that a pair will soon be looked up."""
    slot = np.int64(_home(tally, key))
    prefetch(tally.keys, slot)
    if len(tally.counts):
        prefetch(tally.counts, slot)


@inlined
def count(tally: Tally, key: int) -> int:
    slot = _find(tally, key)
    return tally.counts[slot] if len(tally.counts) else int(tally.keys[slot] != 0)


@inlined
def add(tally: Tally, key: int) -> None:
    slot = _find(tally, key)
    tally.keys[slot] = key
    if len(tally.counts):
        tally.counts[slot] += 1


@inlined
def remove(tally: Tally, key: int) -> None:
    """Take away one tie. If it was the pair's last, later keys move back to close the gap."""
    gap = _find(tally, key)
    if len(tally.counts):
        tally.counts[gap] -= 1
        if tally.counts[gap]:
            return
    slot, mask = _after(tally, gap), np.uint64(len(tally.keys) - 1)
    while tally.keys[slot] != 0:
        if (slot - _home(tally, tally.keys[slot])) & mask >= (slot - gap) & mask:
            tally.keys[gap] = tally.keys[slot]
            if len(tally.counts):
                tally.counts[gap], tally.counts[slot] = tally.counts[slot], 0
            gap = slot
        slot = _after(tally, slot)
    tally.keys[gap] = 0
