"""How many ties each pair of nodes has: a hash table whose buckets are cache lines, searched without branching."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Ints
from blockfit.bits import ENTRIES_AT_ONCE, lowest_bit, matches, prefetch
from blockfit.compiled import inlined

_LINE_BYTES = 64
_PASSED = ENTRIES_AT_ONCE - 1


class Tally(NamedTuple):
    """A bucket is 16 `entries` (int32): for each of `width` pairs the first node plus 1, or else 0; then their second
    nodes; then, if `counted`, their ties. Its last entry counts the pairs that found it full and lie further on."""

    entries: Ints
    width: int
    counted: bool


def empty_tally(n_ties: int, multi_edges: bool) -> Tally:
    width, pairs_a_bucket = (5, 1.8) if multi_edges else (7, 2.8)  # so that 1 bucket in 100 overflows
    size = (int(n_ties / pairs_a_bucket) + 64) * ENTRIES_AT_ONCE
    entries = np.zeros(size + ENTRIES_AT_ONCE, np.int32)
    return Tally(entries[-entries.ctypes.data % _LINE_BYTES // entries.itemsize :][:size], width, multi_edges)


@inlined
def pair_key(source: int, target: int, directed: bool) -> int:
    first, second = (source, target) if directed else (min(source, target), max(source, target))
    return (first + 1) << 32 | second


@inlined
def _home(tally: Tally, key: int) -> int:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    return (int(np.int64(mixed)) * (len(tally.entries) >> 4) >> 32) * ENTRIES_AT_ONCE


@inlined
def _after(tally: Tally, bucket: int) -> int:
    return (bucket + ENTRIES_AT_ONCE) % len(tally.entries)


@inlined
def _slots_with(tally: Tally, bucket: int, first: int) -> int:
    return matches(tally.entries, bucket, np.int32(first)) & (1 << (tally.width & 7)) - 1


@inlined
def _find(tally: Tally, key: int) -> tuple[int, int]:
    """The last bucket searched, and a bit for the pair's slot in it; 0 if it has no ties."""
    bucket = _home(tally, key)
    while True:
        seconds = matches(tally.entries, bucket, np.int32(key)) >> (tally.width & 7)
        found = _slots_with(tally, bucket, key >> 32) & seconds
        if (found != 0) | (tally.entries[np.uint64(bucket + _PASSED)] == 0):
            return bucket, found
        bucket = _after(tally, bucket)


@inlined
def _entry(tally: Tally, bucket: int, slots: int, field: int) -> np.uint64:
    """Of the first of these slots: field 0 is its first node, 1 its second, and 2 its ties."""
    return np.uint64(bucket + lowest_bit(np.uint64(slots)) + field * tally.width)


@inlined
def expect(tally: Tally, key: int) -> None:
    """Say that a pair will soon be looked up."""
    prefetch(tally.entries, _home(tally, key))


@inlined
def count(tally: Tally, key: int) -> int:
    bucket, found = _find(tally, key)
    return tally.entries[_entry(tally, bucket, found, 2)] if tally.counted and found else int(found != 0)


@inlined
def add(tally: Tally, key: int) -> None:
    """Unless ties are counted, the pair must have none."""
    if tally.counted:
        bucket, found = _find(tally, key)
        if found:
            tally.entries[_entry(tally, bucket, found, 2)] += 1
            return
    bucket = _home(tally, key)
    while not _slots_with(tally, bucket, 0):
        tally.entries[bucket + _PASSED] += 1
        bucket = _after(tally, bucket)
    free = _slots_with(tally, bucket, 0)
    tally.entries[_entry(tally, bucket, free, 0)] = key >> 32
    tally.entries[_entry(tally, bucket, free, 1)] = key & 0xFFFFFFFF
    if tally.counted:
        tally.entries[_entry(tally, bucket, free, 2)] = 1


@inlined
def remove(tally: Tally, key: int) -> None:
    """Take away one of the pair's ties."""
    bucket, found = _find(tally, key)
    if tally.counted and tally.entries[_entry(tally, bucket, found, 2)] > 1:
        tally.entries[_entry(tally, bucket, found, 2)] -= 1
        return
    tally.entries[_entry(tally, bucket, found, 0)] = 0
    passed = _home(tally, key)
    while passed != bucket:
        tally.entries[passed + _PASSED] -= 1
        passed = _after(tally, passed)
