"""Text in columns: CSV, TSV and space-aligned."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.ends import names_ends
from blockfit.network.reading.files import File
from blockfit.network.reading.formats.words import WORD, lines_of, words
from blockfit.network.reading.numbering import count_digits
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Table, tidied, without_empty_rows
from blockfit.network.reading.values import decimal_mark_in

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
# A mark that touches a word may start an id, such as a hashtag.
COMMENT = r"(?:[#%]+(?: [^\n]*)?|```\w*)"
PREAMBLE = re.compile(rf'(?:#[^\n]*\n(?=# ))?(?:(?>(?:{COMMENT}|"?sep=."?|[ \t]*)\n))*+'.encode())
QUOTED_CELL = re.compile(r'(?<![^\n,;\t|])"(?:(?>[^"]|""))*+"')
NUMBER = r"-?\d+(?:[.,]\d+)?"
SAMPLE_BYTES, SAMPLE_LINES = 1 << 18, 200
MAX_COLUMNS = 50_000


def read_delimited(file: File, reading: Reading) -> Table:
    data = file.data
    preamble = data[: match.end()].decode() if (match := PREAMBLE.match(data)) else ""
    konect = "".join(re.findall(r"^%+ *(bip|sym|asym)\b", preamble))
    data, first_row = data[len(preamble.encode()) :], preamble.count("\n") + 1
    reading.skip(file.name, first_row - 1, "comments or empty lines at the top")

    sample = QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), data[:SAMPLE_BYTES].decode(errors="ignore"))
    lines = [line for line in sample.split("\n")[:SAMPLE_LINES] if line.strip()]
    if not lines:
        raise InputError(f"{file.name}: the file is empty. Export it again.")
    name = reading.options.separator or _separator(lines)
    separator = SEPARATORS[name]
    width = max(len(_fields(line, separator)) for line in lines)
    _check_shape(file.name, data, width, reading)

    if width > 1:
        reading.note(file.name, f"read as {name}-separated text.")
    comments = re.findall(r"^[#%]+ (.*)", preamble, re.MULTILINE)
    comment = _fields(comments[-1], separator) if comments else []
    directed = {"sym": False, "asym": True}.get(konect)
    if integers := _integers(file.name, data, separator, comment, first_row, reading):
        return replace(integers, directed=directed, two_mode=konect == "bip")

    cells = _split(file.name, data, separator, width, first_row, reading)
    table = Table.of(
        file.name,
        cells,
        first_row,
        comment="\t".join(comment),
        directed=directed,
        two_mode=konect == "bip",
        # Spreadsheets that have decimal commas separate by semicolons or tabs.
        decimal_mark=decimal_mark_in(cells) or ("point" if separator in ", " else None),
        quotes_text=all('"' in line for line in lines) and b'"NA"' not in data,
        has_plus=b"+" in data,
    )
    if separator == " " and cells.width == 3 and cells["3"].str.starts_with("{").all(ignore_nulls=False):
        reading.note(file.name, "of the attributes in braces, read the weight alone.")
        table = table.holding(cells.with_columns(cells["3"].str.extract(r"'weight': ([^,}]+)").fill_null("1")))
    blanks = (blank for blank in b' \t"\x0b\x0c' if blank != ord(separator))
    if not data.isascii() or any(blank in data for blank in blanks):
        table = tidied(table, reading)
    if b"#" in data or b"`" in data or separator == "|":
        table = _without_comments(table, separator, reading)
    return without_empty_rows(table, reading)


def _spread(origin: str, lists: pl.Series, reading: Reading) -> pl.DataFrame:
    """Lists of any lengths as the rows of a table."""
    width = max(lists.list.len().to_numpy().max(initial=0), 1)
    _check_cells(origin, len(lists), width, reading)
    return lists.to_frame().select(
        pl.first().list.get(index, null_on_oob=True).alias(str(index + 1)) for index in range(width)
    )


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.findall(WORD, line)
    if '"' not in line:
        return line.split(separator)
    return re.sub(r'"[^"]*"', lambda quoted: quoted[0].replace(separator, " "), line).split(separator)


def _separator(lines: list[str]) -> str:
    """The punctuation that splits the most lines alike, or else spaces. csv.Sniffer splits 1;2;0,5 at the comma."""
    widths = {name: [len(_fields(line, mark)) for line in lines] for name, mark in SEPARATORS.items()}
    splits = {name: Counter(width for width in found if width > 1) for name, found in widths.items()}
    spaced = splits.pop("space")
    best = max(splits, key=lambda name: max(splits[name].values(), default=0))
    numbers = [line for line in lines if re.fullmatch(rf"\s*{NUMBER}(\s+{NUMBER})+\s*", line)]
    if 2 * len(numbers) > len(lines) and all(" " in line.strip() for line in numbers):
        return "space"
    # Commas may all be decimal marks, or inside the attributes that NetworkX puts in braces.
    regular = len(set(widths["space"])) == 1 and widths["space"][0] > 2
    if best == "comma" and regular and not any("," in re.sub(r"\d,\d|\{[^{}]*\}", "", line) for line in lines):
        return "space"
    split = splits[best].total()
    if split >= spaced.total() or 2 * split > len(lines) or min(widths[best][-2:]) > 1:
        return best
    return "tab" if re.fullmatch(r'(?i)"?(id|name|node|label)"?\s*', lines[0]) else "space"


def _check_shape(origin: str, data: bytes, width: int, reading: Reading) -> None:
    """Refuse too many lines before they are parsed. Only a large file can have so many, so only then count them."""
    limits = reading.limits
    most_rows = max(limits.max_ties, limits.max_nodes) + SAMPLE_LINES
    n_rows = data.count(b"\n") if len(data) > min(most_rows, limits.max_bytes // 4 // width) else 0
    reading.check_size(origin, ties=n_rows if n_rows > most_rows else 0)
    _check_cells(origin, n_rows, width, reading)


def _check_cells(origin: str, n_rows: int, width: int, reading: Reading) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{origin}: a row has over {MAX_COLUMNS:,} columns. Give the network as an edge list.")
    reading.check_size(origin, cells=n_rows * width)


def _integers(
    origin: str, data: bytes, separator: str, comment: list[str], first_row: int, reading: Reading
) -> Table | None:
    """The usual large file, a known header over whole numbers, without the cost of text. The result is the same."""
    header = data[: data.find(b"\n") + 1] if not data[:1].isdigit() else b""
    names = [name.strip('"# \n') for name in (_fields(header.decode(), separator) if header else comment)]
    distinct = len(set(names)) == len(names) < 100 and all(name.isidentifier() for name in names)
    headless = False in (reading.options.header, reading.options.nodes_header)
    if headless or not distinct or not (names_ends(names) or names[:1] == ["id"]):
        return None
    if not re.fullmatch(rf"[\d\n{separator}]+".encode(), data[len(header) : len(header) + SAMPLE_BYTES]):
        return None
    try:
        schema = dict.fromkeys(names, pl.Int32)
        cells = pl.read_csv(data, has_header=False, skip_lines=int(bool(header)), separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if any(column.has_nulls() for column in cells):
        return None
    size = len(header) + count_digits(cells) + cells.height * cells.width
    shortest = size == len(data) + (not data.endswith(b"\n"))
    return Table.of(origin, cells, first_row + bool(header), named=True) if shortest else None


def _split(origin: str, data: bytes, separator: str, width: int, first_row: int, reading: Reading) -> pl.DataFrame:
    if separator == " " and (data.startswith(b" ") or any(odd in data for odd in (b"\t", b"  ", b"\n ", b'"', b"{"))):
        return _spread(origin, words(lines_of(data)), reading)
    if b'"' not in data or f'{separator} "'.encode() not in data:
        try:
            schema = {str(number + 1): pl.String for number in range(width)}
            return pl.read_csv(data, has_header=False, separator=separator, schema=schema, missing_columns="insert")
        except pl.exceptions.PolarsError:
            pass
    return _spread(origin, _irregular_rows(origin, data, separator, first_row), reading)


def _irregular_rows(origin: str, data: bytes, separator: str, first_row: int) -> pl.Series:
    """Polars takes neither ragged rows nor stray quotes, and does not say where they are."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    batches: list[pl.Series] = []
    batch: list[list[str]] = []
    try:
        for cells in reader:
            batch.append(cells)
            if len(batch) < 50_000:
                continue
            batches.append(pl.Series(batch, dtype=pl.List(pl.String)))
            batch.clear()
    except csv.Error:
        row = first_row + sum(map(len, batches)) + len(batch)
        raise InputError(
            f"{origin}, row {row}: a quotation mark opens a cell and does not close it. Close it, or remove it."
        ) from None
    batches.append(pl.Series(batch, dtype=pl.List(pl.String)))
    return pl.concat(batches).list.eval(pl.element().replace("", None))


def _without_comments(table: Table, separator: str, reading: Reading) -> Table:
    comment = pl.first().str.contains(r"^(#+( |$)|```$)")
    if separator != " ":
        comment &= pl.sum_horizontal(pl.all().is_not_null()) == 1
    if separator == "|":
        comment |= pl.all_horizontal(pl.all().str.contains("^:?--+:?$").fill_null(True))
    kept = table.filter(~table.cells.select(comment.fill_null(False)).to_series())
    reading.skip(table.origin, len(table) - len(kept), "comments")
    return kept
