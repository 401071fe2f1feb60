"""Tables whose cells have types: Parquet and data frames."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.headers import UNNAMED
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Table, tidied


def typed_table(
    origin: str, cells: pl.DataFrame, reading: Reading, unit: str = "row", verbatim: Sequence[str] = ()
) -> Table:
    table = Table.of(origin, cells, named=True, typed=True, unit=unit, decimal_mark="point")
    if durations := cells.select(pl.selectors.duration()).columns:
        reading.note(origin, f"read the durations in {listing(durations)} as seconds.")
        cells = cells.with_columns(pl.selectors.duration().dt.total_seconds(fractional=True))
    levels = pl.selectors.categorical() | pl.selectors.enum()
    return tidied(table.holding(cells.with_columns(levels.cast(pl.String))), reading, verbatim)


def column_of(name: str, values: Sequence[Any] | pl.Series) -> pl.Series:
    """Python's values as a column. Mixed kinds become text, and values that are not single an empty list."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, np.generic) for kind in kinds):
        return column_of(name, [value.item() if isinstance(value, np.generic) else value for value in values])
    if any(issubclass(kind, list | tuple | dict | set | np.ndarray) for kind in kinds):
        return pl.Series(name, dtype=pl.List(pl.Null)).extend_constant(None, len(values))
    if kinds in ({bool}, {datetime.datetime}, {datetime.date}, {datetime.timedelta}):
        return pl.Series(name, values)
    if kinds and kinds <= {int, float}:
        exact_below = 2**63 if kinds == {int} else 2**53
        if all(abs(value) < exact_below for value in values if type(value) is int):
            return pl.Series(name, values, pl.Int64 if kinds == {int} else pl.Float64)
    return pl.Series(name, [None if value is None or value != value else str(value) for value in values], pl.String)


def from_pandas(frame: Any) -> pl.DataFrame:
    """The frame, with its index first unless that only counts rows."""
    named = [(str(name), frame.iloc[:, index]) for index, name in enumerate(frame.columns)]
    if type(frame.index).__name__ != "RangeIndex" or frame.index.name:
        name = frame.index.name
        named.insert(0, (UNNAMED.format(1) if name is None or name in frame else str(name), frame.index.to_series()))
    return pl.DataFrame(
        pl.Series(name, values.to_numpy())
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
        else column_of(name, values.astype(object).where(values.notna(), None).tolist())
        for name, values in named
    )


def read_parquet(file: File, reading: Reading) -> pl.DataFrame:
    with parsing(file.name, "Parquet"):
        scan = pl.scan_parquet(file.data)
        n_rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        reading.check_rows(file.name, n_rows)
        reading.check_size(file.name, cells=n_rows * width)
        lengths = scan.select(pl.selectors.string().str.len_bytes().cast(pl.Int64).sum()).collect(engine="streaming")
        reading.spend(file.name, int(lengths.to_numpy().sum()))
        cells = scan.select(~pl.selectors.nested() & ~pl.selectors.binary()).collect()
    others = f", without {width - cells.width} columns of lists or bytes" if cells.width < width else ""
    reading.note(file.name, f"read as Parquet{others}.")
    return cells
