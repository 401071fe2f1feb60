"""From the ids in a table of ties to the numbers of nodes.

Most large networks have small whole numbers as ids. For those an array replaces the hash table, and a column of ties
may stay Int32, standing for each number's shortest spelling.
"""

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Ints
from blockfit.network.reading.table import Table
from blockfit.threads import parallel_map

HASHED_FROM = 1_000_000
"""Fewer cells are not worth the loading of a kernel."""


def number_ids(columns: list[pl.Series]) -> tuple[pl.Series, list[Ints]]:
    """The distinct ids, and each cell's place among them.

    They are sorted, so that the order of rows changes nothing: by value if all are plain whole numbers, else as text.
    """
    numbers = _integer_columns(columns)
    if numbers and _is_compact(highest := max(values.max(initial=0) for values in numbers), sum(map(len, numbers))):
        present = np.logical_or.reduce(parallel_map(lambda values: _marked(values, highest), numbers))
        ids = pl.Series("id", np.flatnonzero(present)).cast(pl.String)
        return ids, _looked_up(np.cumsum(present, dtype=np.int32) - 1, numbers)
    distinct, codes = _coded(columns)
    ids = (distinct.cast(pl.Int32) if numbers else distinct).sort().cast(pl.String)
    return ids, _looked_up(_places([distinct], ids)[0], codes)


def distinct_ids(columns: list[pl.Series]) -> pl.Series:
    return number_ids(columns)[0]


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


def count_digits(numbers: pl.DataFrame) -> int:
    """In the shortest spellings. Any other spelling, such as 007, +7 or -7, is longer than this count."""
    powers = range(1, len(str(max(numbers.max().fill_null(0).row(0)))))
    longer = [(pl.all() >= 10**power).sum().name.suffix(f" {power}") for power in powers]
    return numbers.height * numbers.width + (sum(numbers.select(longer).row(0)) if longer else 0)


def _places(columns: list[pl.Series], ids: pl.Series) -> list[Ints]:
    """-1 for an id that is not there."""
    known = _plain_integers(ids)
    if known is not None and _is_compact(known.max(initial=0), len(known)) and (numbers := _integer_columns(columns)):
        return _looked_up(_inverse(known, known.max(initial=0) + 2), numbers)
    distinct, (known, *wanted) = _coded([ids, *columns])
    return _looked_up(_inverse(known, len(distinct)), wanted)


def _coded(columns: list[pl.Series]) -> tuple[pl.Series, list[Ints]]:
    """The distinct texts in any order, and each cell's place among them."""
    text = pl.concat([column.cast(pl.String).alias("id").fill_null("") for column in columns])
    if len(text) < HASHED_FROM:
        distinct = text.unique()
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).to_numpy()
    else:
        from blockfit.network.reading.hashing import hashed_codes

        distinct, codes = hashed_codes(text)
    return distinct, np.split(codes, np.cumsum([len(column) for column in columns[:-1]], dtype=int))


def _marked(values: Ints, highest: int) -> Flags:
    present = np.zeros(highest + 1, bool)
    present[values] = True
    return present


def _inverse(values: Ints, size: int) -> Ints:
    places = np.full(size, -1, np.int32)
    places[values] = np.arange(len(values), dtype=np.int32)
    return places


def _looked_up(table: Ints, columns: list[Ints]) -> list[Ints]:
    """An index past the table's end gives its last entry."""

    def look_up(indices: Ints) -> Ints:
        # NumPy widens the indices first, which costs little while they fit in the cache.
        found = np.empty(len(indices), np.int32)
        for part in (slice(start, start + 65_536) for start in range(0, len(indices), 65_536)):
            table.take(indices[part], out=found[part], mode="clip")
        return found

    return parallel_map(look_up, columns)


def _is_compact(highest: int, count: int) -> bool:
    return highest < 20 * count + 1000


def _integer_columns(columns: list[pl.Series]) -> list[Ints]:
    """All of them, or none."""
    numbers = [values for values in parallel_map(_plain_integers, columns) if values is not None]
    return numbers if len(numbers) == len(columns) else []


def _plain_integers(ids: pl.Series) -> Ints | None:
    """The ids' values, if each is the shortest spelling of a whole number from 0."""
    if ids.dtype == pl.Int32:
        return ids.to_numpy()
    if (
        ids.head(100).cast(pl.Int32, strict=False).has_nulls()
        or (parsed := ids.cast(pl.Int32, strict=False)).has_nulls()
    ):
        return None
    n_bytes = ids.str.len_bytes().cast(pl.Int64).sum()
    return parsed.to_numpy() if count_digits(parsed.to_frame("id")) == n_bytes else None
