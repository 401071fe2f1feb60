"""Tables for spreadsheets, in which text stays text."""

from pathlib import Path
from typing import IO

import polars as pl

from blockfit.errors import InputError

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
EXACT_IN_XLSX = 10**15


def escaped(table: pl.DataFrame) -> pl.DataFrame:
    """The table for a CSV file, with an apostrophe before each cell or name that could run as a formula."""
    return _with_text(table, pl.when(_is_formula()).then("'" + pl.first()).otherwise(pl.first()))


def unescaped(table: pl.DataFrame) -> pl.DataFrame:
    return _with_text(table, pl.when(_is_formula()).then(pl.first().str.strip_prefix("'")).otherwise(pl.first()))


def write_xlsx(table: pl.DataFrame, file: Path | IO[bytes]) -> None:
    import xlsxwriter

    check_xlsx_shape(*table.shape)
    table = pl.DataFrame([_for_xlsx(column) for column in table])
    with xlsxwriter.Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        # By default, text that looks like a formula or an address becomes one.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for index, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(index, 0, row)


def check_xlsx_shape(n_rows: int, n_columns: int) -> None:
    if n_rows > XLSX_ROWS or n_columns > XLSX_COLUMNS:
        raise InputError(
            f"A sheet holds {XLSX_ROWS:,} rows and {XLSX_COLUMNS:,} columns, and this table has {n_rows:,} and "
            f"{n_columns:,}. Choose CSV or Parquet."
        )


def _is_formula() -> pl.Expr:
    """Plain numbers and @names run nothing. Text that already looks escaped is escaped again, so that none is lost."""
    harmless = r"^'*([+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@\w[\w.]*|[@+-])$"
    return pl.first().str.contains(r"^'*(\s*[=+\-@\uFF1D\uFF0B\uFF0D\uFF20]|[\t\r])") & ~pl.first().str.contains(
        harmless
    )


def _with_text(table: pl.DataFrame, change: pl.Expr) -> pl.DataFrame:
    def changed(text: pl.Series) -> pl.Series:
        return text.cast(pl.String).to_frame().select(change).to_series().alias(text.name)

    text = table.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum())
    names = changed(pl.Series(table.columns, dtype=pl.String))
    return table.with_columns(map(changed, text)).rename(dict(zip(table.columns, names, strict=True)))


def _for_xlsx(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.set(~column.is_finite().fill_null(True), None)
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= EXACT_IN_XLSX).any():
        return column.cast(pl.String)
    if column.dtype == pl.String and (column.str.len_chars() > XLSX_CHARACTERS).any():
        raise InputError(f"'{column.name}' has text of over {XLSX_CHARACTERS:,} characters. Choose CSV or Parquet.")
    return column
