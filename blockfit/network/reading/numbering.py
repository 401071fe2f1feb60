"""From the ids in a table of ties to the numbers of nodes."""

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.network.reading.table import Table


def distinct_ids(columns: list[pl.Series]) -> pl.Series:
    """Sorted, so that the order of rows changes nothing: by value if all are plain whole numbers, else as text."""
    ids = pl.concat([column.unique().alias("id") for column in columns]).unique()
    values = _plain_integers(ids)
    return ids.sort() if values is None else ids[values.argsort()]


def node_numbers(table: Table, ids: pl.Series, listed_in: str) -> tuple[Ints, Ints]:
    """The places in `ids` of a table's sources and targets."""
    sources, targets = (places_of(table[end], ids) for end in ("source", "target"))
    if len(table) and min(sources.min(), targets.min()) < 0:
        lacking = pl.Series(sources < 0)
        table.refuse(
            lacking | pl.Series(targets < 0),
            table["source"].zip_with(lacking, table["target"]),
            f"the node {{}} is not in {listed_in}. Add it there, or correct the id: ids must match letter for letter.",
        )
    return sources, targets


def places_of(wanted: pl.Series, ids: pl.Series) -> Ints:
    """-1 for an id that is not there."""
    known = _plain_integers(ids)
    if known is not None and (size := int(known.max(initial=0)) + 2) < 20 * len(ids) + 1000:
        values = _plain_integers(wanted)
        if values is not None:
            place = np.full(size, -1, np.int32)
            place[known] = np.arange(len(ids), dtype=np.int32)
            return place.take(values, mode="clip")
    places = wanted.cast(pl.Enum(ids), strict=False).to_physical()
    return places.cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def _plain_integers(ids: pl.Series) -> Ints | None:
    """The ids' values, if each is the shortest spelling of a whole number: an array then replaces a hash table."""
    if ids.head(100).cast(pl.Int32, strict=False).has_nulls():
        return None
    parsed = ids.cast(pl.Int32, strict=False)
    if parsed.has_nulls():
        return None
    values = parsed.to_numpy()
    powers = range(1, len(str(values.max(initial=0))))
    digits = len(values) + sum(np.count_nonzero(values >= 10**power) for power in powers)
    return values if digits == ids.str.len_bytes().cast(pl.Int64).sum() else None
