"""Numbers and ids, as people spell them."""

import re
from typing import Literal

import polars as pl

from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Table, shown

SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"}
MISSING = {"NA", "N/A", "n/a", "na", "NaN", "nan", "<NA>", "NULL", "null", "None", ".", "-", "?"} | SPREADSHEET_ERRORS
"""What stands for a missing value among numbers."""
NO_ANSWER = r"^(0|-\d+|9{2,}|[78]{3,}|9{2,}[78])$"
"""A survey's usual codes for a missing answer."""
THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
TRUTH = {"true": True, "false": False}
WIDER_TRUTH = TRUTH | {"t": True, "f": False, "yes": True, "no": False, "1": True, "0": False}


def _spelling(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"  # noqa: RUF001
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}


def is_plain(cells: pl.Series) -> bool:
    return not cells.dtype.is_nested() and cells.dtype not in (pl.Object, pl.Binary)


def looks_numeric(cell: str | None) -> bool:
    return cell is not None and len(cell) < 100 and any(re.match(spelling, cell) for spelling in SPELLINGS.values())


def numbers_in(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    """Int64 if all are written as whole numbers, else Float64, with null for whatever is no finite number."""
    if cells.dtype == pl.String:
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == cells.null_count():
            return whole
        cells = _parsed(table, cells, reading)
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Int64, strict=False)
    if not cells.dtype.is_numeric():
        return pl.Series(cells.name, dtype=pl.Float64).extend_constant(None, len(cells))
    numbers = cells.cast(pl.Float64)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def yes_or_no(cells: pl.Series) -> pl.Series:
    """As 1 and 0, and null for whatever is neither."""
    spellings = WIDER_TRUTH | {"y": True, "n": False, "x": True, "1.0": True, "0.0": False}
    return truth_values(cells.cast(pl.String, strict=False), spellings).cast(pl.Float64)


def decimal_mark_in(cells: pl.DataFrame) -> Literal["point", "comma"] | None:
    """The one mark that the first rows' numbers have where it cannot group thousands."""
    text = pl.concat([column.alias("cell") for column in cells[:200, :50]])
    point, comma = (text.str.contains(rf"^-?(\d+{mark}(\d\d?|\d{{4,}})|0{mark}\d+)$").any() for mark in (r"\.", ","))
    return None if point == comma else "point" if point else "comma"


def truth_values(text: pl.Series, spellings: dict[str, bool] = WIDER_TRUTH) -> pl.Series:
    """Null for whatever is none."""
    return text.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Boolean)


def required_numbers(table: Table, cells: pl.Series, what: str, remedy: str, reading: Reading) -> pl.Series:
    numbers = numbers_in(table, cells, reading)
    table.refuse(numbers.is_null(), cells, f"the {what} {{}} is not a number. {remedy}")
    return numbers


def as_ids(table: Table, cells: pl.Series) -> pl.Series:
    """Ids as text. A format with types may hold the id 7 as 7.0."""
    if not is_plain(cells):
        raise table.error(f"the ids in '{cells.name}' are neither text nor numbers. Give each node a plain id.")
    if not cells.dtype.is_float():
        return cells.cast(pl.String)
    cells = cells.fill_nan(None)
    exact_below = 2**24 if cells.dtype == pl.Float32 else 2**53
    table.refuse(cells.abs() >= exact_below, cells, "the id {} is a rounded number. Store the ids as text.")
    return cells.cast(pl.Int64).cast(pl.String).zip_with(cells == cells.floor(), cells.cast(pl.String))


def aligned_ids(table: Table, names: list[str], reading: Reading) -> list[pl.Series]:
    """Several columns of ids. pandas writes 7 as 7.0 in a column that once had a gap, and as 7 in the others."""
    columns = [_without_exponents(table, as_ids(table, table[name]), reading) for name in names]
    pointed = [column.count() and _all_match(column, r"^\d+\.0$") for column in columns]
    plain = [column for column, has_points in zip(columns, pointed, strict=True) if not has_points]
    if table.typed or not any(pointed) or not plain or not all(_all_match(column, r"^\d+$") for column in plain):
        return columns
    reading.note(table.origin, "ids end in .0 in some columns and not in the others, so 7.0 is read as 7.")
    return [column.str.strip_suffix(".0") for column in columns]


def _without_exponents(table: Table, ids: pl.Series, reading: Reading) -> pl.Series:
    """R writes 100000 as 1e+05, and NumPy 7 as 7.000e+00. A spreadsheet's 1.23E+05 has lost digits."""
    if table.typed or not table.has_plus or reading.options.literal_codes:
        return ids
    if not (found := ids.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$").fill_null(False)).any():
        return ids
    text = ids.filter(found)
    numbers = text.str.replace(",", ".").cast(pl.Float64)
    plain = numbers.cast(pl.Int64, strict=False).cast(pl.String)
    has_all_digits = text.str.replace_all(r"[.,]|[eE].*", "").str.len_bytes() >= plain.str.len_bytes()
    as_r_writes = text.str.contains("e") & (text.str.len_bytes() < plain.str.len_bytes())
    table.filter(found).refuse(
        (numbers >= 1e15) | ~(has_all_digits | as_r_writes),
        text,
        "the id {} is a rounded number, which may stand for several nodes. Export the ids again, as text.",
        {"it is meant as typed": {"literal_codes": True}},
    )
    reading.note(table.origin, f"read ids with an exponent, such as {shown(text[0])}, as the numbers that they spell.")
    return ids.clone().scatter(found.arg_true(), plain.zip_with(numbers == numbers.floor(), text))


def _all_match(text: pl.Series, pattern: str) -> bool:
    return text.head(100).str.contains(pattern).all() and text.str.contains(pattern).all()


def _parsed(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    """By the mark with which more cells are numbers. If both do as well, the file or the user must settle it."""
    plain, first = cells.cast(pl.Float64, strict=False), cells.head(1000)
    has_decimal_point = (first.str.contains(".", literal=True) & ~first.str.contains(THOUSANDS)).any()
    if plain.count() == cells.count() and (has_decimal_point or table.decimal_mark == "fixed"):
        return plain
    text = cells.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    point, comma = (_with_mark(text, name) for name in SPELLINGS)
    mark: str | None = "comma" if comma.count() > point.count() else "point"
    if point.count() == comma.count() > cells.count() / 2 and (differ := point != comma).any():
        options, examples = reading.options, {"point": point.filter(differ)[0], "comma": comma.filter(differ)[0]}
        mark = [_usual_mark(table, text), *options.of_file("decimal_mark", table.origin)][-1]
        choices = {
            f"it is {examples[one]:.15g}": options.adding("decimal_mark", table.origin, [one]) for one in examples
        }
        table.refuse(differ & (mark is None), cells, f"{{}} is ambiguous in {shown(cells.name)}.", choices)
    if mark == "comma" and comma.count() == cells.count():
        reading.note(table.origin, f"{shown(cells.name)} has decimal commas, and any points group thousands.")
    return comma if mark == "comma" else point


def _usual_mark(table: Table, text: pl.Series) -> str | None:
    """With decimal points, a program writes 900.000 and 1.100, or 900 and 1.1. It never writes 900 and 1.100."""
    if table.decimal_mark in (None, "comma"):
        return table.decimal_mark
    is_uneven = text.str.contains(r"\.\d\d0$").any() and text.str.contains(r"^-?\d+$").any()
    return None if is_uneven or text.str.contains(",").any() else "point"


def _with_mark(text: pl.Series, mark: str) -> pl.Series:
    bare = text.str.replace_all(r"[^\d,eE+-]" if mark == "comma" else r"[^\d.eE+-]", "").str.replace(",", ".")
    bare = bare.set(~text.str.contains(SPELLINGS[mark]).fill_null(False), None)
    whole = bare.cast(pl.Int64, strict=False)
    return whole if whole.count() == bare.count() else bare.cast(pl.Float64, strict=False)
