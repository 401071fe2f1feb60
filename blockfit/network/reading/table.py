"""The two forms that every format is brought to: a table that remembers its rows' numbers, and a graph of tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeVar

import polars as pl

from blockfit.errors import InputError, listing, suggestion
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.questions import Choices, Excerpt, asking

Choice = TypeVar("Choice")
Row = Sequence[str | None]
TOP_ROWS = 30
MAY_JOIN = r"[^\x00-\u02FF]"
"""Text without these letters has its accents in one form."""
ENDS = ["source", "target"]
END_ROWS, SHOWN_ROWS, SHOWN_COLUMNS = 3, 5, 12
TWO_MODES = {"they are two modes": {"two_mode": True}}
GAP = "gap"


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
    directed: bool | None = None
    two_mode: bool = False
    """What a comment says."""
    decimal_mark: Literal["point", "comma", "fixed"] | None = "fixed"
    """What the file as a whole suggests. It is `fixed` where the format leaves no choice."""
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

    def without(self, indices: list[int]) -> Self:
        return self.filter(pl.repeat(True, len(self), eager=True).scatter(sorted(indices), False)) if indices else self

    def slice(self, start: int, length: int | None = None) -> Self:
        return replace(self, cells=self.cells.slice(start, length), rows=self.rows.slice(start, length))

    def excerpt(self, indices: Sequence[int]) -> Excerpt:
        cells = self.cells[list(indices), :SHOWN_COLUMNS]
        rows = [[None if cell is None else clipped(cell) for cell in row] for row in cells.rows()]
        return Excerpt(columns=cells.columns, rows=rows, numbers=self.rows[list(indices)].to_list())

    def error(self, message: str, at: int | Sequence[int] = (), choices: Choices | None = None) -> InputError:
        """About the rows `at`, or the whole table. With `choices` it is a question, which shows those rows."""
        at = [at] if isinstance(at, int) else at
        place = f", {self.unit} {self.rows[at[0]]}" if len(at) else ""
        others = f" The same goes for {counted(len(at) - 1, 'more ' + self.unit)}." if len(at) > 1 else ""
        text = f"{self.origin}{place}: {message}{others}"
        if not choices:
            return InputError(text)
        return asking(text, choices, self.excerpt(at[: 2 * SHOWN_ROWS] if len(at) else range(len(self))[:SHOWN_ROWS]))

    def refuse(self, faulty: pl.Series, values: pl.Series, message: str, choices: Choices | None = None) -> None:
        """Raise for the faulty rows, with the first one's value in place of `{}`."""
        if faulty.any():
            indices = faulty.arg_true().to_list()
            value = values[indices[0]]
            raise self.error(message.replace("{}", shown("" if value is None else value), 1), indices, choices)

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

    `ties` has the ids `source` and `target`, and any of `weight`, `wave`, `time`, the flag `undirected`, and a
    `gap`, which marks a row's pair as "unobserved" or "structural".
    `nodes` has the ids in its first column, and attributes in the others.
    """

    ties: Table
    nodes: Table | None = None
    directed: bool | None = None
    pairs: Table | None = None
    node_table: Table | None = None
    """A table of nodes that came in the same workbook or archive."""
    lists_everyone: bool = True
    """Whether a node that `nodes` lacks is absent from this network."""
    wave_order: list[str] | None = None
    egos: pl.DataFrame | None = None
    """Of a survey: the `id` of each who has a row, and any `wave`."""
    gaps: dict[str, Table] = field(default_factory=dict)
    """The tables `unobserved` and `structural`, as Blockfit writes them."""
    n_first: int = 0
    """If the file says that it has two modes: how many of the `nodes`, from the first, are of mode 1."""

    def with_directions(self, directed: pl.Series) -> Self:
        """Each tie's own, where null means that of the file."""
        if not directed.count() or (self.directed is None and directed.has_nulls()):
            return self
        directed = directed.fill_null(bool(self.directed))
        ties = self.ties.holding(self.ties.cells.with_columns(undirected=~directed))
        return replace(self, ties=ties, directed=directed.any())


class Part(NamedTuple):
    """A file's content, or one of its sheets or objects."""

    name: str
    content: GraphFile | Table


def selected(
    origin: str, parts: dict[str, Choice], what: str, reading: Reading, others: Choices | None = None
) -> Choice:
    """The only part, or the one that the option `select` names. `others` are further ways to read them."""
    name = next(iter(parts)) if len(parts) == 1 else reading.options.select
    if name is None or name not in parts:
        choices = {f"the network is {shown(name)}": {"select": name} for name in list(parts)[:12]}
        raise asking(f"{origin}: it holds several {what}: {listing(parts, most=12)}.", {**choices, **(others or {})})
    if len(parts) > 1:
        reading.note(origin, f"of its {len(parts):,} {what}, read {shown(name)}.")
    return parts[name]


def ends_of(first: Table, last: Table) -> Excerpt:
    """The first rows of one table, and the last of the same or another."""
    head, tail = first.slice(0, END_ROWS), last.slice(max(len(last) - END_ROWS, END_ROWS * (first is last)))
    both = replace(
        head, cells=pl.concat([head.cells, tail.cells], how="diagonal_relaxed"), rows=pl.concat([head.rows, tail.rows])
    )
    return both.excerpt(range(len(both)))


def key(name: str | None) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", (name or "").casefold())


def clipped(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 80 else text[:77] + "..."


def shown(value: object) -> str:
    return f"'{clipped(value)}'"


def tidied(table: Table, reading: Reading, verbatim: Sequence[str] = ()) -> Table:
    """Text without spaces around it, with accents in one form, and null where nothing is left."""
    columns, changed = [], 0
    for before in (column for column in table.cells if column.dtype == pl.String and column.name not in verbatim):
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


def differ_only_untidily(ids: pl.Series) -> bool:
    """Whether tidying would merge nodes that a file declares as two."""
    if ids.dtype != pl.String or not ids.str.contains(rf"^\s|\s$|{MAY_JOIN}").any():
        return False
    return ids.str.strip_chars().str.normalize("NFC").n_unique() < ids.n_unique()


def lower_end_first(pairs: pl.DataFrame) -> pl.DataFrame:
    """The one form of an undirected pair."""
    return pairs.with_columns(source=pl.min_horizontal(ENDS), target=pl.max_horizontal(ENDS))


def without_empty_rows(table: Table, reading: Reading) -> Table:
    if not table.cells.width or not table.cells.to_series().has_nulls():
        return table
    kept = table.filter(table.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
    reading.skip(table.origin, len(table) - len(kept), "empty")
    return kept
