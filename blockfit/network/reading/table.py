"""The two forms that every format is brought to: a table that remembers its rows' numbers, and a graph of tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import polars as pl

from blockfit.errors import InputError, listing, suggestion
from blockfit.network.reading.options import Reading, counted

Choice = TypeVar("Choice")
Row = Sequence[str | None]
TOP_ROWS = 30
MAY_JOIN = r"[^\x00-\u02FF]"
"""Text without these letters has its accents in one form."""
ENDS = ["source", "target"]


@dataclass(frozen=True)
class Table:
    """Cells, with null for an empty one. Until a header is found, the columns are named by their numbers from 1."""

    origin: str
    cells: pl.DataFrame
    rows: pl.Series
    named: bool = False
    typed: bool = False
    """The format has types of its own, so its text is text."""
    comment: str = ""
    """The last comment above the table, which may name the columns."""
    decimal_commas: bool = False
    quotes_text: bool = False
    """The file quotes its text and never NA, as R does when NA is a missing value."""
    has_plus: bool = True
    """False spares the search for exponents."""
    unit: str = "row"

    def __post_init__(self) -> None:
        # Polars would take these for patterns of names.
        for name in self.cells.columns if self.named else []:
            if name == "*" or (name.startswith("^") and name.endswith("$")):
                raise self.error(f"a column cannot be named {shown(name)}. Rename it.")

    @classmethod
    def of(cls, origin: str, cells: pl.DataFrame, first_row: int = 1, **traits: Any) -> Self:
        return cls(
            origin, cells, pl.int_range(first_row, first_row + len(cells), dtype=pl.UInt32, eager=True), **traits
        )

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, column: str) -> pl.Series:
        return self.cells[column]

    def top_rows(self) -> Sequence[Row]:
        """The rows that could be the header."""
        return [self.cells.columns] if self.named else self.cells.head(TOP_ROWS).rows()

    def holding(self, cells: pl.DataFrame) -> Self:
        return replace(self, cells=cells)

    def filter(self, keep: pl.Series) -> Self:
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), rows=self.rows.filter(keep))

    def slice(self, start: int, length: int | None = None) -> Self:
        return replace(self, cells=self.cells.slice(start, length), rows=self.rows.slice(start, length))

    def error(self, message: str, index: int | None = None) -> InputError:
        place = "" if index is None else f", {self.unit} {self.rows[index]}"
        return InputError(f"{self.origin}{place}: {message}")

    def refuse(self, faulty: pl.Series, values: pl.Series, message: str) -> None:
        """Raise for the first faulty row, with its value in place of `{}`."""
        if faulty.any():
            indices = faulty.arg_true()
            others = f" The same goes for {counted(len(indices) - 1, 'more ' + self.unit)}." if len(indices) > 1 else ""
            value = values[indices[0]]
            raise self.error(message.replace("{}", shown("" if value is None else value), 1) + others, indices[0])

    def column(self, choice: str) -> str:
        """The column that an option chooses, by name or number."""
        columns = self.cells.columns
        matches = [name for name in columns if name == choice] or [name for name in columns if key(name) == key(choice)]
        if matches:
            return matches[0]
        if choice in (numbers := [str(number + 1) for number in range(len(columns))]):
            return columns[numbers.index(choice)]
        raise self.error(f"there is no column {shown(choice)}. {suggestion(choice, columns)}")

    def find(self, names: Iterable[str]) -> str | None:
        """The column with the first of these usual names."""
        columns = {key(column): column for column in reversed(self.cells.columns)}
        return next((columns[name] for name in names if name in columns), None)


@dataclass(frozen=True)
class GraphFile:
    """A network as one file gives it.

    `ties` has the ids `source` and `target`, and any of `weight`, `wave`, `time` and the flag `undirected`.
    `nodes` has the ids in its first column, and attributes in the others.
    """

    ties: Table
    nodes: Table | None = None
    directed: bool | None = None
    pairs: Table | None = None


class Part(NamedTuple):
    """A file's content, or one of its sheets or objects."""

    name: str
    content: GraphFile | Table


def selected(origin: str, choices: dict[str, Choice], what: str, reading: Reading) -> Choice:
    """The only choice, or the one that the option `select` names."""
    name = next(iter(choices)) if len(choices) == 1 else reading.options.select
    if name is None or name not in choices:
        raise InputError(f"{origin}: it holds several {what}: {listing(choices, most=12)}. Set `select` to one.")
    if len(choices) > 1:
        reading.note(origin, f"of its {len(choices):,} {what}, read {shown(name)}.")
    return choices[name]


def key(name: str | None) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", (name or "").casefold())


def shown(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return f"'{text if len(text) <= 80 else text[:77] + '...'}'"


def tidied(table: Table, reading: Reading) -> Table:
    """Text without spaces around it, with accents in one form, and null where nothing is left."""
    columns, changed = [], 0
    for before in table.cells.select(pl.selectors.string()):
        if (
            before.str.contains(r"^(\s|$)").any()
            or before.str.contains(r"\s$").any()
            or before.str.contains(MAY_JOIN).any()
        ):
            after = before.str.strip_chars().str.normalize("NFC")
            changed += int((before != after).sum())
            columns.append(after.replace("", None))
    if changed:
        reading.note(table.origin, f"removed outer spaces or joined accents to letters in {counted(changed, 'cell')}.")
    return table.holding(table.cells.with_columns(columns))


def lower_end_first(pairs: pl.DataFrame) -> pl.DataFrame:
    """The one form of an undirected pair."""
    return pairs.with_columns(source=pl.min_horizontal(ENDS), target=pl.max_horizontal(ENDS))


def without_empty_rows(table: Table, reading: Reading) -> Table:
    if not table.cells.width or not table.cells.to_series().has_nulls():
        return table
    kept = table.filter(table.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
    reading.skip(table.origin, len(table) - len(kept), "empty")
    return kept
