import zipfile
from datetime import datetime

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from blockfit import InputError
from blockfit.export.spreadsheets import escaped, unescaped, write_xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "-A1", "@SUM(A1)", " =1", "\t1", "\r1", "\uff1d1", "'=1", "@a\n=1"]
PLAIN = ["@name", "-1", "+1.5e3", "007", "a=b", "-", "'tis", None]


def test_csv_escapes_formulas_and_nothing_else():
    table = pl.DataFrame({"=name": FORMULAS + PLAIN}).with_columns(number=-1)
    safe = escaped(table)
    assert safe.columns == ["'=name", "number"]
    assert safe.to_series().to_list() == [f"'{cell}" for cell in FORMULAS] + PLAIN
    assert unescaped(safe).equals(table)
    assert escaped(pl.DataFrame({"x": ["=1"]}, {"x": pl.Enum(["=1"])})).item() == "'=1"


def test_xlsx_keeps_text_as_text_and_numbers_exact(tmp_path):
    text = ["=1+1", "{=A1}", "007", "https://example.org", "<r>x</r>"]
    table = pl.DataFrame(
        {"=id": text, "p": [0.5, None, float("nan"), 1, 2], "code": [2**53 + 1, 1, 2, 3, 4]}, strict=False
    )
    write_xlsx(table, path := tmp_path / "table.xlsx")
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert (header, [row[0] for row in rows], rows[0][1:]) == (table.columns, text, [0.5, str(2**53 + 1)])
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_xlsx_holds_every_kind_of_value(tmp_path):
    rows = [
        ['a&b "c"\r\n', True, datetime(2024, 2, 1, 14, 30), -3, 1e-300, "x"],
        [" _x0041_\x01李 ", False, datetime(1960, 1, 1, 0, 0, 1), 10**14, 0.1 + 0.2, "y"],
    ]
    table = pl.DataFrame([*rows, [None] * 5 + ["x"]], ["row", "A", "time", "n", "p", "level"], orient="row")
    for height in (3, 0):
        write_xlsx(table.cast({"level": pl.Categorical}).head(height), path := tmp_path / "table.xlsx")
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        assert sheet.to_python() == [table.columns, *rows, [""] * 5 + ["x"]][: height + 1]


@pytest.mark.parametrize("column", [pl.repeat(1, 1_048_576), pl.lit("x" * 40_000)])
def test_what_a_sheet_would_cut_short_is_refused(tmp_path, column):
    with pytest.raises(InputError, match="Choose CSV or Parquet"):
        write_xlsx(pl.select(column), tmp_path / "table.xlsx")
