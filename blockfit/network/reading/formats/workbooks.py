"""Workbooks: xlsx, xls and ods."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.files import ZIP, File, parsing
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Part, Table, tidied, without_empty_rows
from blockfit.network.reading.values import THOUSANDS

BYTES_A_CELL = 32
"""What calamine spends on each cell up to a sheet's last, used or not."""


def read_workbook(file: File, reading: Reading) -> list[Part]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    parts = []
    with parsing(file.name, "a workbook"):
        if file.data.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(file.data))
            reading.spend(file.name, _ods_size(archive) if "content.xml" in archive.namelist() else _xlsx_size(archive))
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            # By default an error such as #N/A would be an empty cell, which in a matrix is 0.
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            columns = (list(map(_cell_text, column)) for column in zip(*rows, strict=True))
            cells = pl.DataFrame([pl.Series(str(number), text, pl.String) for number, text in enumerate(columns, 1)])
            table = Table.of(f"{file.name}, sheet {name}", cells)
            if any(
                type(cell) is str and cell[-4:-3] == "." and re.match(THOUSANDS, cell)
                for row in rows[:1000]
                for cell in row
            ):
                table = replace(table, decimal_mark=None)  # it was typed or pasted as text
            table = without_empty_rows(tidied(table, reading), reading)
            parts += [Part(name, table)] if len(table) else []
    if not parts:
        raise InputError(f"{file.name}: the workbook is empty. Export it again.")
    return parts


def _cell_text(cell: Any) -> str:
    """A spreadsheet holds 7 as 7.0, and no more than 15 digits. An error's text is its `value`."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(getattr(cell, "value", cell))


def _xlsx_size(archive: zipfile.ZipFile) -> int:
    """A small workbook can be huge in memory: by one far cell, or by one long text that many cells share."""
    size = 0
    names = archive.namelist()
    shared = b"".join(archive.read(name) for name in names if name.casefold().endswith("sharedstrings.xml"))
    lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si[ >/]", shared)[1:]]
    for sheet in (archive.read(name) for name in names if "sheets/" in name and name.endswith(".xml")):
        rows = map(int, set(re.findall(rb""" r=["'][A-Z]*(\d{1,12})""", sheet)))
        letters = max((b"", *set(re.findall(rb""" r=["']([A-Z]{1,9})""", sheet))), key=lambda one: (len(one), one))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        size += max(rows, default=0) * width * BYTES_A_CELL
        if max(lengths, default=0) > 1000:
            uses = (int(found[1]) for found in re.finditer(rb"""t=["']s["'][^<]*<[\w:]+>(\d{1,12})<""", sheet))
            size += sum(lengths[use] for use in uses if use < len(lengths))
    return size


def _ods_size(archive: zipfile.ZipFile) -> int:
    """Rows and cells may be repeated any number of times. The empty ones after the last value cost nothing."""

    def count(xml: bytes, tag: bytes, repeated: bytes) -> int:
        used = xml.rpartition(b"office:value-type")[0]
        return used.count(tag) + sum(map(int, re.findall(repeated + rb"""=["'](\d{1,12})""", used)))

    size = 0
    for sheet in archive.read("content.xml").split(b"<table:table "):
        width = max(count(row, b"<table:table-cell", b"columns-repeated") for row in sheet.split(b"<table:table-row"))
        size += count(sheet, b"<table:table-row", b"rows-repeated") * width * BYTES_A_CELL
    return size
