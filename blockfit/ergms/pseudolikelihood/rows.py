"""Distinct rows of change statistics, with how many pairs and ties have each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.features import Features, feature_of
from blockfit.rng import scramble

PAIRS, TIES, SAMPLING = range(3)


class Rows(NamedTuple):
    """A sparse matrix of fixed width: row r has `values[r, k]` in column `columns[r, k]`, and repeats add up.

    `tallies[r]` holds its PAIRS, its TIES, and the variance that SAMPLING put into its count of pairs.
    """

    columns: Ints
    values: Floats
    tallies: Floats

    @property
    def size(self) -> int:
        return len(self.tallies)

    def select(self, which: np.ndarray | slice) -> "Rows":
        return Rows(self.columns[which], self.values[which], self.tallies[which])


class RowTable(NamedTuple):
    """Rows under a hash table. `slots` holds row numbers from 1; its last entry is how many rows are in use."""

    rows: Rows
    slots: Ints

    def finish(self) -> Rows:
        """A copy of the rows in use, unless they fill most of the table."""
        used = self.rows.select(slice(self.slots[-1]))
        return (
            used
            if 2 * used.size > self.rows.size
            else Rows(used.columns.copy(), used.values.copy(), used.tallies.copy())
        )


def empty_rows(size: int, width: int) -> Rows:
    return Rows(np.empty((size, width), np.int32), np.empty((size, width)), np.empty((size, 3)))


def new_table(most_rows: int, width: int) -> RowTable:
    return RowTable(
        empty_rows(most_rows + 1, width), np.zeros((1 << int(1.3 * most_rows + 1).bit_length()) + 1, np.int32)
    )


def stack(parts: Sequence[Rows]) -> Rows:
    return parts[0] if len(parts) == 1 else Rows(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def merge(parts: Sequence[Rows]) -> Rows:
    """Equal rows as one, without those whose pairs cancel."""
    tally = new_table(sum(part.size for part in parts), parts[0].columns.shape[1])
    for part in parts:
        _tally_rows(part, tally)
    rows = tally.finish()
    return rows.select(rows.tallies[:, PAIRS] > 0)


@inlined
def draft(tally: RowTable, slot: int, column: int, value: float) -> None:
    """Set one entry of the next row."""
    row = np.uint64(tally.slots[len(tally.slots) - 1])
    tally.rows.columns[row, np.uint64(slot)], tally.rows.values[row, np.uint64(slot)] = column, value


@inlined
def draft_features(tally: RowTable, features: Features, source: int, target: int) -> None:
    for feature in range(len(features.spans) - 1):
        column, value = feature_of(features, feature, source, target)
        draft(tally, feature, column, value)


@inlined
def commit(tally: RowTable, pairs: float, ties: float, sampling: float) -> None:
    """Count the drafted row under an equal one, or keep it if it is new."""
    columns, values, tallies = tally.rows
    last = len(tally.slots) - 1
    new = np.uint64(tally.slots[last])
    digest = np.uint64(0)
    for slot in range(columns.shape[1]):
        entry = np.float64(values[new, slot]).view(np.uint64) + np.uint64(columns[new, slot])
        digest = ((digest >> np.uint64(29) | digest << np.uint64(35)) ^ entry) * np.uint64(0x9E3779B97F4A7C15)
    place = scramble(digest)
    while True:
        place &= np.uint64(last - 1)
        if tally.slots[place] == 0:
            tally.slots[last] += 1
            tally.slots[place] = tally.slots[last]
            tallies[new, PAIRS], tallies[new, TIES], tallies[new, SAMPLING] = pairs, ties, sampling
            return
        row = np.uint64(tally.slots[place] - 1)
        equal = True
        for slot in range(columns.shape[1]):
            equal &= (values[row, slot] == values[new, slot]) & (columns[row, slot] == columns[new, slot])
        if equal:
            tallies[row, PAIRS] += pairs
            tallies[row, TIES] += ties
            tallies[row, SAMPLING] += sampling
            return
        place += np.uint64(1)


@lean_kernel
def _tally_rows(rows: Rows, tally: RowTable) -> None:
    for row in range(len(rows.tallies)):
        for slot in range(rows.columns.shape[1]):
            draft(tally, slot, rows.columns[row, slot] + 0, rows.values[row, slot])
        commit(tally, rows.tallies[row, PAIRS], rows.tallies[row, TIES], rows.tallies[row, SAMPLING])
