"""Where a table starts, and what its columns are called."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.margins import kind_of
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Row, Table, key, shown
from blockfit.network.reading.values import MISSING, looks_numeric

UNNAMED = "(column {})"
ROLE_NAME = re.compile(
    r"(?i)(.*[\W_])?(id|name|node|person|people|student|pupil|child|respondent|participant|member|employee|user|actor"
    r"|(co.?)?author|friend|partner|colleague|advis[eo]r|advisee|mentor|mentee|nominator|nominee|giver|taker|caller|callee"
    r"|lender|borrower|buyer|seller|exporter|importer|country|firm|company|gene|protein|predator|prey|whom?|choice)s?"
    r"([\W_].*)?"
)


def with_header(
    table: Table,
    is_header: Callable[[Row], bool],
    said: bool | None,
    option: str,
    n_ids: int,
    reading: Reading,
    known: pl.Series | None = None,
) -> Table:
    """The rows of data, under their columns' names if they have any. The first `n_ids` columns usually hold ids.

    The header is among the rows above the first whose nodes occur again, or are `known`. `is_header` recognises usual
    names, and `said` is the user's word, given by the option named `option`.
    """
    if table.named or not len(table):
        return table
    top = table.top_rows()
    start = None if said is False else next((index for index, row in enumerate(top) if is_header(row)), None)
    # In a network of words, `from` may be tied to `to`. Then the full rows above have ids that recur.
    if start and any(all(top[index]) and _recurs(table, index, n_ids, known, start) for index in range(start)):
        start = None
    if start is None and said is not False:
        if is_header(names := table.comment.split("\t")) and len(names) == table.cells.width:
            return _renamed(table, names)
        start = _unusual_header(table, said, option, n_ids, known, reading)
    if start is not None:
        return _named(below_titles(table, start, reading), reading)
    reading.note(table.origin, f"the first row is data, not column names. If not, set `{option}` to true.")
    return below_titles(table, count_titles(table) if n_ids <= 2 else 0, reading)


def count_titles(table: Table) -> int:
    """Of the first rows, those that are marked as comments or have one cell where the others have more."""
    top = table.top_rows()
    usual = Counter(_n_filled(row) for row in reversed(top)).most_common(1)[0][0] if top else 0

    def is_title(row: Row) -> bool:
        is_marked = (row[0] or "").startswith(("#", "%"))
        return _n_filled(row) != usual and (is_marked or (_n_filled(row) == 1 and not _is_above_row_names(table, row)))

    return len(list(itertools.takewhile(is_title, top[:-1])))


def below_titles(table: Table, count: int, reading: Reading) -> Table:
    """The table without its first rows, and without the columns that only they use."""
    first = " ".join(filter(None, table.cells.row(0))) if count else ""
    reading.skip(table.origin, count, f"above the table, from {shown(first)}")
    table = table.slice(count)
    used = [column for column in table.cells if column.null_count() < len(column)]
    return table.holding(pl.DataFrame([column.alias(str(number + 1)) for number, column in enumerate(used)]))


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"\(column \d+\)|Unnamed: \d+|__index_level_0__|\.\.\.\d+|", column) is not None


def without_stray_columns(table: Table) -> Table:
    """Only a note may reach past the last name. In a row of data, a separator has split a cell and shifted the rest."""
    names = table.cells.columns
    while len(names) > 2 and (is_unnamed(names[-1]) or not table.named) and not table[names[-1]].count():
        names.pop()
    if table.named and names and is_unnamed(names[-1]):
        table.refuse(
            table[names[-1]].is_not_null(),
            table[names[-1]],
            "the cell {} has no column name above it. Name its column, or put quotes around a cell that holds the "
            "separator.",
        )
    return table.holding(table.cells[names])


def are_twins(first: str | None, second: str | None) -> bool:
    """Names such as author1 and author2, or gene_a and gene_b."""
    one, other = key(first), key(second)
    return one[:-1] == other[:-1] and one[-1:] + other[-1:] in ("12", "ab", "ij", "xy")


def shape_of(cell: str | None) -> str | None:
    """What values of one series share: s1 and s22, or two dates."""
    return re.sub(r"\d+", "0", cell) if cell and re.search(r"\d", cell) else None


def _unusual_header(
    table: Table, said: bool | None, option: str, n_ids: int, known: pl.Series | None, reading: Reading
) -> int | None:
    """The row that names the columns, if any does."""
    top, titles = table.top_rows(), count_titles(table)
    # pandas numbers the columns that have no names.
    counts_columns = top[0] == tuple(map(str, range(len(top[0])))) and not any(looks_numeric(row[0]) for row in top[1:])
    if len(table) > titles + 1 and (counts_columns or _is_above_row_names(table, top[titles])):
        return titles

    possible = _possible_headers(table, titles, n_ids, known)
    if not possible:
        return titles if said else None
    n_ends = min(n_ids, 2)
    n_roles = {index: _count_roles(top[index][:n_ends], below) for index, below in possible.items()}
    best = [index for index in possible if n_roles[index] == max(n_roles.values())]
    # A title has fewer cells than the header below it.
    start, *others = (index for index in best if _n_filled(top[index]) >= _n_filled(top[best[-1]]))
    if said and (start == 0 or not others):
        return start
    names = top[start]
    numeric = [name for name, values in zip(names, possible[start], strict=True) if _are_numbers(values)]
    is_clear = n_roles[start] == n_ends or (len(names) > 1 and are_twins(*names[:2]))
    is_clear |= any(name and not looks_numeric(name) for name in numeric)
    if not others and (is_clear or _others_recur(table.cells.slice(start + 1), n_ends)):
        return start
    choices = {
        f"row {table.rows[index]} has the names": {option: True}
        | (reading.options.adding("skip_rows", table.origin, table.rows[:index]) if index else {})
        for index in list(possible)[:3]
    }
    choices |= {} if said else {"the table has no column names": {option: False}}
    raise table.error(f"{listing(filter(None, names))} could be column names or data.", start, choices)


def _possible_headers(table: Table, first: int, n_ids: int, known: pl.Series | None) -> dict[int, list[set[str]]]:
    """The rows above the data that could be names, each with a sample of the columns below it."""
    possible = {}
    for index, row in list(enumerate(table.top_rows()))[first : len(table) - 1]:
        # Two titles may share a word.
        beyond = index + 2 * (len(table) > 10)
        if all(map(looks_numeric, filter(None, row[:n_ids]))) or _recurs(table, index, n_ids, known, beyond):
            break
        below = [set(column) - {None, *MISSING} for column in table.cells.slice(index + 1, 300)]
        if _could_be_names(row, below, n_ids):
            possible[index] = below
    return possible


def _n_filled(row: Row) -> int:
    return len(row) - row.count(None)


def _are_numbers(values: set[str]) -> bool:
    return bool(values) and all(map(looks_numeric, values))


def _recurs(table: Table, index: int, n_ids: int, known: pl.Series | None, beyond: int) -> bool:
    """Whether a word among the row's ids is known, or is an id in a different row after the row `beyond`."""
    row = table.cells.row(index)[:n_ids]
    words = [cell for cell in row if cell and not looks_numeric(cell)]
    if known is not None and any(word in known for word in words):
        return True
    for length in (1000, len(table)) if words else ():
        below = table.cells.slice(beyond + 1, length)[:, :n_ids]
        if set(below.filter(pl.any_horizontal(pl.all().is_in(words))).head(100).rows()) - {row}:
            return True
    return False


def _could_be_names(row: Row, below: list[set[str]], n_ids: int) -> bool:
    """Names are distinct words, each unlike what stands below it. Those of a node table may be years."""
    names, fewest = [cell for cell in row if cell], min(2, sum(map(bool, below)))
    if len(set(names)) < max(len(names), fewest) or kind_of(names[0]) == "mark" or names[0].endswith(":"):
        return False
    if n_ids == 1 and len(names) > 2 and all(re.fullmatch(r"(19|20)\d\d", name) for name in names[1:]):
        return True
    if len(row[0] or "") == 1 and any(len(value) == 1 and value.isalpha() for value in below[0]):
        return False
    return not any(
        cell and (looks_numeric(cell) or cell in values or shape_of(cell) in set(map(shape_of, values)) - {None})
        for cell, values in zip(row, below, strict=True)
    )


def _count_roles(names: Row, below: list[set[str]]) -> int:
    """Names such as `pupil` and `best friend`, unless the ids are such words too."""
    if any(map(ROLE_NAME.fullmatch, set().union(*below[: len(names)]))):
        return 0
    return sum(ROLE_NAME.fullmatch(name or "") is not None for name in names)


def _others_recur(rows: pl.DataFrame, n_ids: int) -> bool:
    """Whether each of many rows shares a value with another, so that a row of values found nowhere else is no data."""
    columns = rows.get_columns()[:n_ids] if n_ids > 1 else rows.get_columns()[1:]
    if len(rows) < 4 * n_ids or not columns:
        return False
    shared = pl.concat([column.alias("cell") for column in columns]).hash().is_duplicated().to_numpy()
    return shared.reshape(len(columns), -1).any(axis=0).mean() > 0.99


def _is_above_row_names(table: Table, row: Row) -> bool:
    """The column of row names has an empty name, or by R's write.table no cell at all."""
    if row.count(None) != 1 or len(row) < 2:
        return False
    body = table.cells.slice(1)
    shifted = row[-1] is None and table.quotes_text and not body[:, -1].has_nulls() and body[:, 0].is_unique().all()
    return row[0] is None or shifted


def _named(table: Table, reading: Reading) -> Table:
    names, body = table.cells.row(0), table.slice(1)
    if len(body) and names[0] and _is_above_row_names(table, names):
        names = (None, *names[:-1])
    if len(names) > 1 and body.cells.to_series().eq_missing(names[0]).any():
        repeats = pl.all_horizontal(pl.nth(index).eq_missing(name) for index, name in enumerate(names))
        body = body.filter(~body.cells.select(repeats).to_series())
        reading.skip(table.origin, len(table) - 1 - len(body), "the header again")
    return _renamed(body, names)


def _renamed(table: Table, names: Row) -> Table:
    columns = [(name or "").strip() or UNNAMED.format(index + 1) for index, name in enumerate(names)]
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise table.error(f"several columns are named {listing(repeated)}. Give each its own name.")
    return replace(table, cells=table.cells.rename(dict(zip(table.cells.columns, columns, strict=True))), named=True)
