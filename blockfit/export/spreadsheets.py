"""Tables for spreadsheets, in which text stays text."""

import io
import re
import zipfile
from pathlib import Path
from typing import IO

import polars as pl

from blockfit.errors import InputError

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
EXACT_IN_XLSX = 10**15
XML_REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
XLSX_REFERENCES = {chr(code): f"_x{code:04X}_" for code in [*range(32), 0xFFFE, 0xFFFF]} | XML_REFERENCES
SHEET = "xl/worksheets/sheet1.xml"
DAYS_BEFORE_1970 = 25_569


def escaped(table: pl.DataFrame) -> pl.DataFrame:
    """The table for a CSV file, with an apostrophe before each cell or name that could run as a formula."""
    return _with_text(table, pl.when(_is_formula()).then("'" + pl.first()).otherwise(pl.first()))


def unescaped(table: pl.DataFrame) -> pl.DataFrame:
    return _with_text(table, pl.when(_is_formula()).then(pl.first().str.strip_prefix("'")).otherwise(pl.first()))


def write_xlsx(table: pl.DataFrame, file: Path | IO[bytes]) -> None:
    """XlsxWriter takes a call for each cell. So it writes the header alone, and the rows go in a column at a time."""
    from xlsxwriter.utility import xl_col_to_name

    check_xlsx_shape(*table.shape)
    letters = [xl_col_to_name(index) for index in range(max(table.width, 1))]
    table = pl.DataFrame([_for_xlsx(column) for column in table])
    with _header_only(table) as blank, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in sorted(set(blank.namelist()) - {SHEET}):
            book.writestr(name, blank.read(name))
        xml = blank.read(SHEET).decode()
        xml = re.sub(r'(?<=<dimension ref=")[^"]*', f"A1:{letters[-1]}{len(table) + 1}", xml)
        top, end, bottom = xml.partition("</sheetData>")
        date_style = "".join(re.findall(r'<col [^>]*style="(\d+)"', xml)[:1])
        cells = [_cell(letter, kind, date_style) for letter, kind in zip(letters, table.dtypes, strict=False)]
        row = pl.concat_str(pl.format('<row r="{}">', "row"), *cells, pl.lit("</row>"), ignore_nulls=True)
        table = table.rename(dict(zip(table.columns, letters, strict=False))).with_row_index("row", 2)
        # Excel takes the zip64 form only where the size needs it.
        is_huge = 6 * table.estimated_size() + 100 * table.height * table.width > zipfile.ZIP64_LIMIT
        with book.open(SHEET, "w", force_zip64=is_huge) as sheet:
            sheet.write(top.encode())
            for rows in table.iter_slices(1 + 500_000 // table.width):
                rows.select(row).write_csv(sheet, include_header=False, quote_style="never")
            sheet.write((end + bottom).encode())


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


def _header_only(table: pl.DataFrame) -> zipfile.ZipFile:
    import xlsxwriter

    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        dates = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.freeze_panes(1, 0)
        for index, column in enumerate(table):
            sheet.write_string(0, index, column.name, bold)
            if column.dtype == pl.Datetime:
                sheet.set_column(index, index, 19, dates)
    return zipfile.ZipFile(data)


def _cell(letter: str, kind: pl.DataType, date_style: str) -> pl.Expr:
    """The XML of a column's cells, null where one is empty."""
    values = pl.col(letter)
    if kind == pl.String:
        text = values.str.replace_all(r"_(x[0-9A-Fa-f]{4})", "_x005F_$1").str.replace_many(XLSX_REFERENCES)
        return pl.format(
            f'<c r="{letter}{{}}" t="inlineStr"><is><t xml:space="preserve">{{}}</t></is></c>', "row", text
        )
    traits = ""
    if kind == pl.Boolean:
        values, traits = values.cast(pl.Int8), ' t="b"'
    elif kind == pl.Datetime:
        values, traits = values.dt.epoch("ms") / 86_400_000 + DAYS_BEFORE_1970, f' s="{date_style}"'
    return pl.format(f'<c r="{letter}{{}}"{traits}><v>{{}}</v></c>', "row", values)


def _for_xlsx(column: pl.Series) -> pl.Series:
    """As text, numbers, truth values or times. What a spreadsheet would change is text."""
    if column.dtype in (pl.Date, pl.Datetime):
        is_early = (column.dt.year() <= 1900).any()
        return column.cast(pl.String if is_early else pl.Datetime("ms"))
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        column = column.cast(pl.String)
    if column.dtype.is_float():
        return column.set(~column.is_finite().fill_null(True), None)
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= EXACT_IN_XLSX).any():
        return column.cast(pl.String)
    if column.dtype == pl.String and (column.str.len_chars() > XLSX_CHARACTERS).any():
        raise InputError(f"'{column.name}' has text of over {XLSX_CHARACTERS:,} characters. Choose CSV or Parquet.")
    return column
