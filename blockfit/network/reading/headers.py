"""Where a table starts, and what its columns are called."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Row, Table, key, shown
from blockfit.network.reading.values import MISSING, looks_numeric

UNNAMED = "(column {})"
TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt)\b")
NO_VALUE = re.compile(r"[-\u2013\u2014]*|\(.*\)|\[.*\]|<.*>")
TYPE_NAME = re.compile(r"(?i)id|name|text|str(ing)?|char(acter)?|int(eger)?|num(ber|eric)?|float|double|date|units?")
ROLE_NAME = re.compile(
    r"(?i)(.*[\W_])?(id|name|node|person|people|student|pupil|child|respondent|participant|member|employee|user|actor"
    r"|(co.?)?author|friend|partner|colleague|advis[eo]r|advisee|mentor|mentee|nominator|nominee|giver|taker|caller|callee"
    r"|lender|borrower|buyer|seller|exporter|importer|country|firm|company|gene|protein|predator|prey|whom?)s?([\W_].*)?"
)


def with_header(
    table: Table,
    is_header: Callable[[Row], bool],
    said: bool | None,
    option: str,
    n_ids: int,
    reading: Reading,
    *,
    ragged: bool = False,
) -> Table:
    """The rows of data, under their columns' names if they have any. The first `n_ids` columns usually hold ids.

    `is_header` recognises usual names, and `said` is the user's word, given by the option named `option`.
    """
    if table.named or not len(table):
        return table
    top = table.top_rows()
    start = None if said is False else next((index for index, row in enumerate(top) if is_header(row)), None)
    if start is not None and not _is_among_data(table, start, n_ids):
        return _without_units(_named(below_titles(table, start, reading), reading), said, option, reading)
    if said is not False and is_header(names := table.comment.split("\t")) and len(names) == table.cells.width:
        return _renamed(table, names)
    table = below_titles(table, 0 if ragged else count_titles(table), reading)
    if said if said is not None else _starts_with_names(table, option, n_ids):
        return _without_units(_named(table, reading), said, option, reading)
    reading.note(table.origin, f"the first row is data, not column names. If not, set `{option}` to true.")
    return table


def _is_among_data(table: Table, index: int, n_ids: int) -> bool:
    """In a network of words, `from` may be tied to `to`. Then the full rows above have ids that recur below."""
    above = [row[:n_ids] for row in table.cells.head(index).rows() if all(row)]
    below = {cell for row in table.cells.slice(index + 1, 1000).rows() for cell in row[:n_ids]} if above else set()
    return any(cell in below and not looks_numeric(cell) for row in above for cell in row)


def count_titles(table: Table) -> int:
    """A title has fewer cells than the table: just one, or else an empty row sets it apart."""
    top = table.top_rows()
    filled = [sum(cell is not None for cell in row) for row in top]
    usual = Counter(reversed(filled)).most_common(1)[0][0] if top else 0
    count = 0
    for index, row in enumerate(top[:-1]):
        marked = (row[0] or "").startswith(("#", "%")) and filled[index] != usual
        above_row_names = filled[index] + 1 == usual == len(row) and (row[0] is None or table.quotes_text)
        if above_row_names:
            break
        if marked or (filled[index] == 1 < usual and count == index):
            count = index + 1
        elif filled[index] == usual:
            break
        elif table.rows[index + 1] > table.rows[index] + 1 and not looks_numeric(row[0]):
            count = index + 1
    return count


def below_titles(table: Table, count: int, reading: Reading) -> Table:
    """The table without its first rows, and without the columns that only they use."""
    first = " ".join(filter(None, table.cells.row(0))) if count else ""
    reading.skip(table.origin, count, f"above the table, from {shown(first)}")
    table = table.slice(count)
    used = [column for column in table.cells if column.null_count() < len(column)]
    return table.holding(pl.DataFrame([column.alias(str(number + 1)) for number, column in enumerate(used)]))


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"\(column \d+\)|Unnamed: \d+|__index_level_0__|\.\.\.\d+|", column) is not None


def refuse_unnamed_cells(table: Table) -> None:
    """A cell past the last name means that a separator has split some cell, and shifted the rest."""
    if table.named and table.cells.width and is_unnamed(last := table.cells.columns[-1]):
        table.refuse(
            table[last].is_not_null(),
            table[last],
            "the cell {} has no column name above it. Name its column, or put quotes around a cell that holds the "
            "separator.",
        )


def _named(table: Table, reading: Reading) -> Table:
    names, body = list(table.cells.row(0)), table.slice(1)
    # R's write.table gives the column of row names no cell in the header.
    if len(body) and names[0] and not names[-1] and all(names[:-1]) and _has_row_names(body):
        names = [None, *names[:-1]]
    body = without_total(_without_footer(body, reading), reading)
    if body.cells.to_series().eq_missing(names[0]).any():
        repeats = pl.all_horizontal(pl.nth(index).eq_missing(name) for index, name in enumerate(names))
        kept = body.filter(~body.cells.select(repeats).to_series())
        if len(names) > 1:
            reading.skip(table.origin, len(body) - len(kept), "the header again")
            body = kept
    return _renamed(body, names)


def _without_units(table: Table, said: bool | None, option: str, reading: Reading) -> Table:
    """A row below the header may give units or types: marks such as `-` and `(kg)`, and words above numbers."""
    if len(table) < 3 or table.cells.width < 2:
        return table
    row, below = [cell or "" for cell in table.cells.row(0)], _values_below_first(table)
    numeric = [cell for cell, values in zip(row, below, strict=True) if _are_numbers(values)]
    words = {cell for cell in numeric if _is_word(cell)}
    describes = all(cell in words or NO_VALUE.fullmatch(cell) or TYPE_NAME.fullmatch(cell) for cell in row)
    if any(NO_VALUE.fullmatch(cell) for cell in below[0]) or row[0] in below[0]:
        return table
    if describes and NO_VALUE.fullmatch(row[0]):
        reading.skip(table.origin, 1, "the units below the header")
        return table.slice(1)
    if not said and (describes or len(words) == len(numeric) > 1):
        raise table.error(
            f"{listing(filter(None, row))} could be units or a second header. Remove the row; if it is data, set "
            f"`{option}` to true.",
            0,
        )
    return table


def _values_below_first(table: Table) -> list[set[str]]:
    """A sample of each column."""
    return [set(column.drop_nulls()) - MISSING for column in table.cells.slice(1, 1000)]


def _are_numbers(values: set[str]) -> bool:
    return bool(values) and all(map(looks_numeric, values))


def _is_word(cell: str | None) -> bool:
    return bool(cell) and cell not in MISSING and not looks_numeric(cell)


def _without_footer(table: Table, reading: Reading) -> Table:
    """Remarks below the table and an empty row: each starts as in `Source:`, or is one cell of several words."""
    tail = table.slice(max(len(table) - 6, 0))
    for index in range(len(tail) - 1, 0, -1):
        first, *others = (cell or "" for cell in tail.cells.row(index))
        if not re.match(r"(?i)(source|note)s?:", first) and not (first.count(" ") > 2 and others and not any(others)):
            break
        if tail.rows[index] > tail.rows[index - 1] + 1:
            reading.skip(table.origin, len(tail) - index, f"below the table, from {shown(first)}")
            return table.slice(0, len(table) - len(tail) + index)
    return table


def _has_row_names(body: Table) -> bool:
    return body.quotes_text and not body.cells.to_series(-1).has_nulls() and body.cells.to_series().is_unique().all()


def _renamed(table: Table, names: Row) -> Table:
    columns = [(name or "").strip() or UNNAMED.format(index + 1) for index, name in enumerate(names)]
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise table.error(f"several columns are named {listing(repeated)}. Give each its own name.")
    return replace(table, cells=table.cells.rename(dict(zip(table.cells.columns, columns, strict=True))), named=True)


def without_total(table: Table, reading: Reading, first_row: int = 0) -> Table:
    """Total can be a node's name, so the row must also hold a column's sum."""
    if len(table) < 2 or not any(map(TOTAL.match, filter(None, table.cells.row(-1)))):
        return table
    for column in table.cells[first_row:].select(pl.all().str.replace(",", ".").cast(pl.Float64, strict=False)):
        if column[-1] and math.isclose(column[-1], column[:-1].sum(), rel_tol=1e-4):
            reading.skip(table.origin, 1, "the totals")
            return table.slice(0, len(table) - 1)
    return table


def _starts_with_names(table: Table, option: str, n_ids: int) -> bool:
    """Whether a first row without any usual name is a header all the same."""
    first, below = table.cells.row(0), table.cells.slice(1)
    if not len(below):
        return False
    sample = _values_below_first(table)
    if first[-1] is None and _has_row_names(table.slice(1)):
        return True
    # pandas numbers the columns that have no names.
    if first[0] is None or (first == tuple(map(str, range(len(first)))) and not any(map(looks_numeric, sample[0]))):
        return True
    ids = pl.concat([column.alias("id") for column in below.get_columns()[:n_ids]])
    if any(cell and (looks_numeric(cell) or cell in ids) for cell in first[:n_ids]):
        return False
    if any(_is_word(cell) and _are_numbers(values) for cell, values in zip(first, sample, strict=True)):
        return True
    recurs = any(cell in values for cell, values in zip(first, sample, strict=True))
    if recurs or any(map(looks_numeric, first)) or _shape(first[0]) in set(map(_shape, sample[0])) - {None}:
        return False
    names_roles = all(ROLE_NAME.fullmatch(cell or "") for cell in first[:n_ids])
    if names_roles and not any(map(ROLE_NAME.fullmatch, set().union(*sample[:n_ids]))):
        return True
    if len(first) > 1 and (are_twins(first[0], first[1]) or _others_recur(below, n_ids)):
        return True
    raise table.error(
        f"{listing(filter(None, first))} could be column names or data. Set `{option}` to true or false.", 0
    )


def _others_recur(rows: pl.DataFrame, n_ids: int) -> bool:
    """Whether each of many rows shares a value with another, so that a row of values found nowhere else is no data."""
    columns = rows.get_columns()[:n_ids] if n_ids > 1 else rows.get_columns()[1:]
    shared = pl.concat([column.alias("cell") for column in columns]).hash().is_duplicated().to_numpy()
    return len(rows) >= 4 * n_ids and shared.reshape(len(columns), -1).any(axis=0).mean() > 0.99


def are_twins(first: str | None, second: str | None) -> bool:
    """Names such as author1 and author2, or gene_a and gene_b."""
    one, other = key(first), key(second)
    return one[:-1] == other[:-1] and one[-1:] + other[-1:] in ("12", "ab", "ij", "xy")


def _shape(cell: str | None) -> str | None:
    """What ids of one series share: s1 and s22, or two single letters."""
    if cell and len(cell) == 1:
        return "letter"
    return re.sub(r"\d+", "0", cell) if cell and re.search(r"\d", cell) else None
