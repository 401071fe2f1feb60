"""Tables whose cells have types: Parquet, workbooks and data frames."""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.headers import UNNAMED
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Part, Table, tidied, without_empty_rows

BYTES_A_CELL = 32
"""What calamine spends on each cell up to a sheet's last, used or not."""


def typed_table(origin: str, cells: pl.DataFrame, reading: Reading, unit: str = "row") -> Table:
    table = Table.of(origin, cells, named=True, typed=True, unit=unit)
    levels = pl.selectors.categorical() | pl.selectors.enum()
    return tidied(table.holding(cells.with_columns(levels.cast(pl.String))), reading)


def column_of(name: str, values: Sequence[Any] | pl.Series) -> pl.Series:
    """Python's values as a column. Mixed kinds become text, and values that are not single an empty list."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, np.generic) for kind in kinds):
        return column_of(name, [value.item() if isinstance(value, np.generic) else value for value in values])
    if any(issubclass(kind, list | tuple | dict | set | np.ndarray) for kind in kinds):
        return pl.Series(name, dtype=pl.List(pl.Null)).extend_constant(None, len(values))
    if kinds in ({bool}, {datetime.datetime}, {datetime.date}):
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


def read_parquet(file: File, reading: Reading) -> Table:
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
    return without_empty_rows(typed_table(file.name, cells, reading), reading)


def read_workbook(file: File, reading: Reading) -> list[Part]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    parts = []
    with parsing(file.name, "an xlsx workbook"):
        reading.spend(file.name, _size_in_memory(zipfile.ZipFile(io.BytesIO(file.data))))
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            columns = (list(map(_cell_text, column)) for column in zip(*rows, strict=True))
            cells = pl.DataFrame([pl.Series(str(number), text, pl.String) for number, text in enumerate(columns, 1)])
            table = without_empty_rows(tidied(Table.of(f"{file.name}, sheet {name}", cells), reading), reading)
            parts += [Part(name, table)] if len(table) else []
    if not parts:
        raise InputError(f"{file.name}: the workbook is empty. Export it again.")
    return parts


def _cell_text(value: object) -> str:
    """A spreadsheet holds 7 as 7.0, and no more than 15 digits."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _size_in_memory(archive: zipfile.ZipFile) -> int:
    """A small workbook can be huge in memory: by one far cell, or by one long text that many cells share."""
    size = 0
    names = archive.namelist()
    shared = b"".join(archive.read(name) for name in names if name.casefold().endswith("sharedstrings.xml"))
    lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si[ >/]", shared)[1:]]
    for sheet in (archive.read(name) for name in names if "sheets/" in name and name.endswith(".xml")):
        rows = (int(found[1]) for found in re.finditer(rb""" r=["'][A-Z]*(\d{1,12})""", sheet))
        letters = max((b"", *set(re.findall(rb""" r=["']([A-Z]{1,9})""", sheet))), key=lambda one: (len(one), one))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        size += max(rows, default=0) * width * BYTES_A_CELL
        if max(lengths, default=0) > 1000:
            uses = (int(found[1]) for found in re.finditer(rb"""t=["']s["'][^<]*<[\w:]+>(\d{1,12})<""", sheet))
            size += sum(lengths[use] for use in uses if use < len(lengths))
    return size
