"""From the ids in a table of ties to the numbers of nodes.

Most large networks have small whole numbers as ids. For those an array replaces the hash table, and a column of ties
may stay Int32, standing for each number's shortest spelling.
"""

import itertools

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.network.reading.table import Table


def distinct_ids(columns: list[pl.Series]) -> pl.Series:
    """Sorted, so that the order of rows changes nothing: by value if all are plain whole numbers, else as text."""
    numbers = [values for column in columns if (values := _plain_integers(column)) is not None]
    if len(numbers) < len(columns):
        # Hashes compare faster than text. Should two ids share all 64 bits, one is refused as unknown.
        text = pl.concat([column.cast(pl.String).alias("id") for column in columns])
        return text[text.hash().arg_unique()].sort()
    if not all(map(_is_compact, numbers)):
        return pl.Series("id", np.concatenate(numbers)).unique().sort().cast(pl.String)
    present = np.zeros(max(values.max(initial=0) for values in numbers) + 1, bool)
    for values in numbers:
        present[values] = True
    return pl.Series("id", np.flatnonzero(present)).cast(pl.String)


def are_distinct(ids: pl.Series) -> bool:
    values = _plain_integers(ids)
    return (ids if values is None else pl.Series(values)).n_unique() == len(ids)


def node_numbers(table: Table, ids: pl.Series, listed_in: str) -> tuple[Ints, Ints]:
    """The places in `ids` of a table's sources and targets."""
    sources, targets = _places([table["source"], table["target"]], ids)
    if len(table) and min(sources.min(), targets.min()) < 0:
        lacking = pl.Series(sources < 0)
        table.refuse(
            lacking | pl.Series(targets < 0),
            table["source"].zip_with(lacking, table["target"]),
            f"the node {{}} is not in {listed_in}. Add it there, or correct the id: ids must match letter for letter.",
        )
    return sources, targets


def places_of(wanted: pl.Series, ids: pl.Series) -> pl.Series:
    """Null for an id that is not there."""
    return pl.Series(_places([wanted], ids)[0]).replace(-1, None)


def count_digits(values: Ints) -> int:
    """In the shortest spellings. Any other spelling, such as 007, +7 or -7, is longer than this count."""
    powers = range(1, len(str(values.max(initial=0))))
    return len(values) + sum(int(np.count_nonzero(values >= 10**power)) for power in powers)


def _places(columns: list[pl.Series], ids: pl.Series) -> list[Ints]:
    known = _plain_integers(ids)
    if known is not None and _is_compact(known):
        numbers = [values for column in columns if (values := _plain_integers(column)) is not None]
        if len(numbers) == len(columns):
            last = known.max(initial=0) + 1
            place = np.full(last + 1, -1, np.int32)
            place[known] = np.arange(len(ids), dtype=np.int32)
            return [place[values if values.max(initial=0) < last else values.clip(max=last)] for values in numbers]
    return [_hashed_places(column.cast(pl.String), ids.rechunk()) for column in columns]


def _hashed_places(wanted: pl.Series, ids: pl.Series) -> Ints:
    """Hashing in rounds, which is several times as fast as a join.

    Each id claims the slot of its hash. Those that lose theirs go on to the next round, and so does whatever is
    wanted and is not its slot's winner.
    """
    places = np.full(len(wanted), -1, np.int32)
    rows, left = np.arange(len(wanted), dtype=np.uint32), np.arange(len(ids), dtype=np.int32)
    for seed in itertools.count():
        if not len(left) or not len(rows):
            break
        size = 4 << len(left).bit_length()
        winners = np.full(size, left[0])
        winners[claims := _slots(ids[left], seed, size)] = left
        found = winners[_slots(wanted, seed, size)]
        missed = (ids[found] != wanted).fill_null(True)
        places[rows] = found
        rows, wanted, left = rows[missed.to_numpy()], wanted.filter(missed), left[winners[claims] != left]
    places[rows] = -1
    return places


def _slots(text: pl.Series, seed: int, size: int) -> Ints:
    return (text.hash(seed) & (size - 1)).to_numpy().view(np.int64)


def _is_compact(values: Ints) -> bool:
    return values.max(initial=0) < 20 * len(values) + 1000


def _plain_integers(ids: pl.Series) -> Ints | None:
    """The ids' values, if each is the shortest spelling of a whole number from 0."""
    if ids.dtype == pl.Int32:
        return ids.to_numpy()
    if (
        ids.head(100).cast(pl.Int32, strict=False).has_nulls()
        or (parsed := ids.cast(pl.Int32, strict=False)).has_nulls()
    ):
        return None
    values = parsed.to_numpy()
    return values if count_digits(values) == ids.str.len_bytes().to_numpy().sum(dtype=np.int64) else None
