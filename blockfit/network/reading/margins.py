"""Rows among a table's data that are no data: titles, units, totals and notes.

One rule judges them all. A row whose node occurs elsewhere is data. Any other row near the table's top or bottom gets
points for each way in which it differs from the rest. With many it is skipped, and with some the user is asked.
"""

import math
import re
from functools import cached_property

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Row, Table
from blockfit.network.reading.values import MISSING, is_plain, looks_numeric

SUMMARY = re.compile(
    r"(?i)\b((sub|grand )?tota(l|ls|le|al|ux)|sum(me|ma)?|(ins)?gesamt|average|avg|mean|median|durchschnitt|mittelwert"
    r"|moyenne|promedio|count|anzahl|minimum|maximum|std|stdev|sd|(in|out)?.?degree|итого|合計|合计)\b:?"
)
NOTE = re.compile(r"(?i)[*†‡©]|[#%]+ |\(?\d\) |n=|[\w ]{1,20}(:| =)( |$)|(notes?|sources?|legend)$")
MARK = re.compile(r"[-\u2013\u2014]+|\(.*\)|\[.*\]|<.*>|(?i:text|str(ing)?|char(acter)?|int(eger)?|units?)")
DOUBTFUL, SURE = 2, 4
FIRST_ROWS, LAST_ROWS, SAMPLE = 2, 15, 30
SUBTOTAL, SHORT_TABLE = "otal|OTAL", 50_000


def without_margins(table: Table, ids: list[str], reading: Reading, known: pl.Series | None = None) -> Table:
    """`ids` are the columns that hold nodes, and `known` are nodes that another table has."""
    if not len(table) or table[ids[0]].dtype != pl.String or not all(is_plain(table[name]) for name in ids):
        return table
    points = _OuterRows(table, ids[:SAMPLE], known).points(reading.options.rows("keep_rows", table.origin))
    if not points:
        return table
    doubtful = sorted(index for index in points if points[index] < SURE)
    first = listing(filter(None, table.cells.row(min(doubtful or points))))
    if doubtful:
        answers = {"that is no data": "skip_rows", "it is data": "keep_rows"}
        adding, rows = reading.options.adding, table.rows[doubtful]
        choices = {label: adding(option, table.origin, rows) for label, option in answers.items()}
        raise table.error(f"{first} could be a title, units, a total or a note.", doubtful, choices)
    reading.skip(table.origin, len(points), f"units, totals or notes, from {first} in row {table.rows[min(points)]}")
    return table.without(list(points))


def is_label(cell: str | None) -> bool:
    return bool(cell and (SUMMARY.search(cell) or NOTE.match(cell)))


def kind_of(cell: str | None) -> str:
    if not cell or MARK.fullmatch(cell):
        return "mark" if cell else "empty"
    if cell in MISSING or looks_numeric(cell):
        return "empty" if cell in MISSING else "number"
    return "sentence" if cell.count(" ") > 2 else "words"


def _label_points(row: Row) -> int:
    """Total is a label. Total Energies may be."""
    first, *_ = cells = [cell for cell in row if cell] or [""]
    if SUMMARY.fullmatch(first) or NOTE.match(first) or all(map(MARK.fullmatch, cells)):
        return SURE - 1
    return DOUBTFUL * bool(SUMMARY.search(first))


class _OuterRows:
    """A sample from both ends of a table, with the ids first."""

    def __init__(self, table: Table, ids: list[str], known: pl.Series | None) -> None:
        others = [column.name for column in table.cells if column.name not in ids and is_plain(column)]
        self.table, self.n_ids, self.known = table.holding(table.cells[ids + others[:SAMPLE]]), len(ids), known
        every = range(len(table))
        # A spreadsheet puts subtotals anywhere. A long table is searched only if it ends in one, or in their sum.
        is_searched = len(table) < SHORT_TABLE or table[ids[0]].tail(LAST_ROWS).str.contains(SUBTOTAL).any()
        subtotals = [*table[ids[0]].str.contains(SUBTOTAL).arg_true()[:1000]] if is_searched else []
        self.lower = sorted({*every[-LAST_ROWS:], *subtotals} - {*every[:FIRST_ROWS]})
        sample = sorted({*every[:SAMPLE], *every[-SAMPLE:], *self.lower})
        text = self.table.cells[sample].cast(pl.String, strict=False)
        self.rows: dict[int, Row] = dict(zip(sample, text.rows(), strict=True))
        self.kinds = {index: tuple(map(kind_of, row)) for index, row in self.rows.items()}
        labels = {index: points for index, row in self.rows.items() if (points := _label_points(row))}
        # Where most rows have labels, those are ids.
        self.labels = labels if len(labels) < min(len(sample), max(len(sample) / 2, 6)) else {}

    def points(self, kept: list[range]) -> dict[int, int]:
        """Of each row that may be no data. It is compared with the rows on its inner side."""
        points: dict[int, int] = {}
        numbers, height = self.table.rows, len(self.table)
        is_spaced = numbers[-1] - numbers[0] > 1.5 * height
        for index in [*self.lower, *range(height)[:FIRST_ROWS][::-1]]:
            inward = 1 if index < FIRST_ROWS else -1
            peers = [other for other in self.rows.keys() - self.labels - points.keys() if (other - index) * inward > 0]
            count = self.labels.get(index, 0) + (self._differences(index, peers) if len(peers) > 1 else 0)
            if inward < 0 and index - 1 in points:
                count = count + DOUBTFUL if points[index - 1] >= SURE else max(count, DOUBTFUL)
            elif peers and not is_spaced and abs(numbers[index + inward] - numbers[index]) > 1:
                # After an empty row, a tie between two newcomers is rare.
                count += 1 + (self.kinds[index][: self.n_ids][:2] == ("words", "words"))
            if count and inward < 0 and index >= height - LAST_ROWS:
                count += self._sums_up(index, list(points))
            count = max(count, DOUBTFUL * self._is_suspect(index, peers))
            if count >= DOUBTFUL and not self._recurs(index) and not any(numbers[index] in span for span in kept):
                points[index] = count
        return points

    def _differences(self, index: int, peers: list[int]) -> int:
        """An id of another kind counts twice. An empty cell, or a word among numbers, counts once."""
        own, n_ids = self.kinds[index], self.n_ids
        usual = [set(column) for column in zip(*{self.kinds[peer] for peer in peers}, strict=True)]
        new = {place: kind for place, kind in enumerate(own) if kind not in usual[place]}
        words = [
            place for place in new if new[place] == "sentence" or ("number" in usual[place] and new[place] != "empty")
        ]
        has_odd_id = bool((set(own[:n_ids]) - {"empty"} or {"empty"}).difference(*usual[:n_ids]))
        is_prose = own[0] == "sentence" and (
            self._alone_has_spaces(index, peers) or str(self.rows[index][0]).endswith(".")
        )
        return DOUBTFUL * has_odd_id + ("empty" in new.values()) + any(place >= n_ids for place in words) + is_prose

    def _alone_has_spaces(self, index: int, peers: list[int]) -> bool:
        spaced = (" " in "".join(filter(None, self.rows[one][: self.n_ids])) for one in [index, *peers])
        return next(spaced) and not any(spaced)

    def _is_suspect(self, index: int, peers: list[int]) -> bool:
        """Signs that are worth a question, and never enough to skip a row: Max may be a pupil."""
        first, *others = (cell or "" for cell in self.rows[index])
        is_title = index == 0 and not self.table.named and first.isalpha() and bool(others) and not any(others)
        is_figure = first in ("Min", "Max", "N", "All", "Overall") and any(map(looks_numeric, others))
        return is_title or is_figure or (len(peers) > 5 and self._alone_has_spaces(index, peers))

    def _sums_up(self, index: int, margins: list[int]) -> bool:
        """Whether a cell is the sum, mean or count of what is above it. Without a label, an id is none."""
        above, is_labelled = self.table.slice(0, index).without(margins).cells, index in self.labels
        for cell, column in list(zip(self.rows[index], above, strict=True))[0 if is_labelled else self.n_ids :]:
            if cell and (found := re.fullmatch(r"-?\d+[.,]?(\d*)", cell)):
                value, slack = float(cell.replace(",", ".")), 0.51 * 10 ** -len(found[1])
                numbers = column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
                figures = [len(above), column.count(), numbers.sum(), numbers.sum() / max(numbers.count(), 1)]
                is_figure = any(math.isclose(value, figure, abs_tol=slack) for figure in figures)
                if is_figure and (is_labelled or value not in numbers):
                    return True
        return False

    def _recurs(self, index: int) -> bool:
        """Total can be a firm's name, if its partner is known. A number may recur by chance."""
        ids = [cell for cell in self.rows[index][: self.n_ids] if cell]
        words = [cell for cell in ids if not looks_numeric(cell)]
        own = [] if index in self.labels else ids
        recurs = [self._counts.get(cell, 0) > own.count(cell) for cell in words or ids]
        if words:
            return recurs[0] if NOTE.match(words[0]) else any(recurs)
        return bool(ids) and all(recurs)

    @cached_property
    def _counts(self) -> dict[str, int]:
        wanted = list({cell for row in self.rows.values() for cell in row[: self.n_ids] if cell})
        columns = self.table.without(list(self.labels)).cells[:, : self.n_ids].cast(pl.String).get_columns()
        columns += [] if self.known is None else [self.known]
        found = pl.concat([column.filter(column.is_in(wanted)).alias("id") for column in columns])
        return dict(found.value_counts().rows())
