"""Numbering millions of texts by a hash table, many times as fast as Polars' categories."""

from typing import cast

import numpy as np
import polars as pl

from blockfit.arrays import Bits, Ints
from blockfit.bits import prefetch
from blockfit.compiled import lean_kernel

LOOK_AHEAD = 24


def hashed_codes(text: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct values, and each row's place among them.

    A slot holds a text's hash, and then half of a second hash beside its code. With these 96 bits, the chance that any
    two of 20 million texts are taken for one is below 1e-14.
    """
    codes, first_rows = np.empty(len(text), np.int32), np.empty(len(text), np.int64)
    size = 1 << (3 * cast(int, text.approx_n_unique()) // 2 + 1000).bit_length()
    while True:
        slots, start, count = np.zeros((size, 2), np.uint64), 0, 0
        for chunk in text.get_chunks():
            count = _look_up(slots, chunk.hash(1).to_numpy(), chunk.hash(2).to_numpy(), start, count, codes, first_rows)
            start += len(chunk)
        if count < size - 1:
            return text[first_rows[:count]], codes
        size *= 4


def load_kernel() -> None:
    """Without Polars, so that the process may still be forked."""
    no_hashes = np.frombuffer(b"", np.uint64)  # read-only, as Polars gives them
    _look_up(np.zeros((1, 2), np.uint64), no_hashes, no_hashes, 0, 0, np.empty(0, np.int32), np.empty(0, np.int64))


@lean_kernel
def _look_up(slots: Bits, hashes: Bits, checks: Bits, start: int, count: int, codes: Ints, first_rows: Ints) -> int:
    """Returns the new count of texts. It stops if the table is full."""
    last, half = len(slots) - 1, np.uint64(32)
    for row in range(len(hashes)):
        if count == last:
            break
        prefetch(slots, 2 * (np.int64(hashes[min(row + LOOK_AHEAD, len(hashes) - 1)]) & last))
        slot, check = np.int64(hashes[row]) & last, checks[row] >> half
        while slots[slot, 1] and (slots[slot, 0] != hashes[row] or slots[slot, 1] >> half != check):
            slot = (slot + 1) & last
        if not slots[slot, 1]:
            first_rows[count] = start + row
            count += 1
            slots[slot, 0], slots[slot, 1] = hashes[row], check << half | np.uint64(count)
        codes[start + row] = np.int32(slots[slot, 1]) - 1
    return count
