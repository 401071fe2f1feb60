"""What a reader is told, what it may spend, and what it reports."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from blockfit.errors import InputError
from blockfit.network.reading.questions import Excerpt
from blockfit.network.times import WaveSize
from blockfit.schema import Schema

AttributeType = Literal["text", "integer", "number", "boolean"]
DTYPES: dict[AttributeType, type[pl.DataType]] = {
    "text": pl.String,
    "integer": pl.Int64,
    "number": pl.Float64,
    "boolean": pl.Boolean,
}
NAMES = TypeAdapter(list[str])
ROW_SPAN = r"\d{1,9}(?:-\d{1,9})?"
FOR_FILES = {"decimal_mark": "point|comma", "skip_rows": ROW_SPAN, "keep_rows": ROW_SPAN}
"""The options that may differ by file, and their values."""


class TextOptions(Schema):
    """How to read a text file."""

    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = None
    """What separates the columns of a text file."""
    encoding: str | None = None
    """The encoding of text that is neither Unicode nor Windows-1252, as in `cp1251` or `shift_jis`."""
    decimal_mark: Literal["point", "comma"] | str | None = None
    """Settles numbers such as 1,234 and 1.000: `point` or `comma`, or for one file `pupils.csv:comma`."""
    skip_rows: str | None = None
    """Rows that are no data, as in `ties.csv:1-2; ties.csv:40`. Bare numbers count in every table."""
    keep_rows: str | None = None
    """Rows that are data, although they look like totals or notes."""

    @field_validator(*FOR_FILES)
    @classmethod
    def _check_entries(cls, text: str | None, about: ValidationInfo) -> str | None:
        _entries(about.field_name or "", text or "")
        return text

    def of_file(self, option: str, origin: str) -> list[str]:
        """An option's values for this file or for all, from a list such as `1-2; ties.csv:40`."""
        return [value for file, value in _entries(option, getattr(self, option) or "") if file in (None, origin)]

    def rows(self, option: str, origin: str) -> list[range]:
        spans = (span.split("-") for span in self.of_file(option, origin))
        return [range(int(ends[0]), int(ends[-1]) + 1) for ends in spans]

    def adding(self, option: str, origin: str, values: Iterable[object]) -> dict[str, str | bool]:
        """The option, with these values for this file too."""
        return {option: "; ".join(filter(None, [getattr(self, option), *(f"{origin}:{one}" for one in values)]))}

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            b" ".decode(name or "utf-8", "ignore")
        except LookupError:
            raise ValueError("there is no encoding of this name") from None
        return name


class TableOptions(TextOptions):
    """How to read a table of nodes or pairs. A column is chosen by its name, or by its number from 1."""

    id_column: str | None = None
    """The node table's column of ids."""
    group_column: str | None = None
    """The column of classes or other groups, in each of which the ids start again; or `none`."""
    nodes_header: bool | None = None
    """Whether the node table starts with column names."""
    attribute_types: str | None = None
    """Types in place of the inferred ones, as in `zip:text,age:number`, or as a JSON object. The types are `text`,
    `integer`, `number` and `boolean`."""
    missing_values: str | None = None
    """Further codes for a missing attribute or an unused nomination, as in `-99,refused`."""
    na_is_missing: bool | None = None
    """Whether `NA` in a text attribute is a missing value. By default it is, except among two-letter codes."""
    literal_codes: bool = False
    """Take as typed what looks like a code: 99 as a weight or an alter, and 1e+05 as an id."""

    @field_validator("attribute_types", mode="before")
    @classmethod
    def _check_types(cls, value: Any) -> Any:
        text = json.dumps(value) if isinstance(value, dict) else value
        if isinstance(text, str):
            _types_in(text)
        return text

    @property
    def types(self) -> dict[str, AttributeType]:
        return _types_in(self.attribute_types or "")

    @property
    def missing_codes(self) -> list[str]:
        return names_in(self.missing_values or "")


class ReadOptions(TableOptions):
    """How to read a network. Whatever is left out is found from the files, and the report says what was found."""

    directed: bool | None = None
    """Whether ties have a direction. Required where the file does not say."""
    two_mode: bool | None = None
    """Whether sources, or a matrix's rows, are one kind of node and targets another. A node table's column `mode`, of 1
    or 2, places nodes without ties. By default, as the file says."""
    layout: Literal["edge_list", "matrix", "nominations"] | None = None
    """A row a tie; an adjacency matrix; or a row for each ego, followed by the alters."""
    header: bool | None = None
    """Whether the table of ties starts with column names."""
    source_column: str | None = None
    """The column of senders, or of egos."""
    target_column: str | None = None
    """The column of receivers. For nominations, how the names of the alters' columns begin, or a list of them."""
    missing_ends: Literal["nobody", "node"] | None = None
    """What an empty end of a tie, or one such as `NA`, means: that the row names nobody, or a node with this id."""
    weight_column: str | None = None
    """The column of weights or counts, or `none`. A weight of 0 is no tie."""
    wave_column: str | None = None
    """The column of waves, or `none`."""
    wave_order: str | None = None
    """The waves, sheets or files from first to last, as in `autumn,winter,spring`, or as a JSON list."""
    always_present: bool = False
    """Whether a node is in every wave, even where a wave's own list of nodes lacks it."""
    time_column: str | None = None
    """The column of times, as numbers or dates, or `none`."""
    date_order: Literal["day_first", "month_first"] | None = None
    """Settles dates such as 01/02/2024."""
    respondents: str | None = None
    """The true-or-false attribute that says who answered. A pair is observed if its source did or, if undirected,
    either end. `all` says that those without a row in a table of nominations named nobody."""
    tie_codes: bool = False
    """Read a weight that is missing, 9, 99, 999 or 9999 as an unobserved tie; and, as RSiena does, 10 as a tie that
    cannot be and 11 as one that must."""
    separate_networks: bool = False
    """Several files, or those of an archive, are networks of their own and not waves. Ids become `file/id`, and the
    attribute `network` holds the file's name."""
    egocentric: bool = False
    """`nodes` lists the egos of a survey, `edges` has a row for each one's anonymous alters, and any `pairs` the ties
    among those."""
    select: str | None = None
    """The name of the sheet, R object or relation to read, where a file holds several."""


class ReadLimits(Schema):
    """Input past these is refused."""

    max_bytes: int = Field(2 * 1024**3, gt=0)
    """Of all files together, after decompression."""
    max_nodes: int = Field(20_000_000, gt=0, lt=2**31)
    max_ties: int = Field(100_000_000, gt=0)


class ImportReport(Schema):
    """What became of every row: `rows_read + reverse_edges_added` is the network's `n_edges` plus `duplicate_edges`,
    `self_loops` and `zero_weights`."""

    rows_read: int = 0
    """Ties as the files give them: rows of an edge list, nominations, or a matrix's non-zero cells."""
    duplicate_edges: int = 0
    """Rows that repeat a pair of nodes, in the same wave or another."""
    mirrored_edges: int = 0
    """Those of the duplicates that only give an undirected tie in its other direction, and were merged with it."""
    recurring_edges: int = 0
    """Those of the duplicates that are a pair's first tie in a later wave."""
    self_loops: int = 0
    """Rows that tie a node to itself."""
    zero_weights: int = 0
    """Rows with a weight of 0, which are no ties."""
    reverse_edges_added: int = 0
    """Ties added because an undirected tie in a directed network goes both ways."""
    node_rows_read: int = 0
    """Rows of the latest node table."""
    attributes_read: list[str] = Field(default_factory=list)
    """The attributes that the latest files gave."""
    skipped_rows: int = 0
    """Titles, comments, totals, repeated headers and empty rows, in all files."""
    notes: list[str] = Field(default_factory=list)
    """How the files were understood, and what deserves a look."""
    ties: Excerpt | None = None
    """The first and last ties, as they were understood."""
    waves: list[WaveSize] = Field(default_factory=list, exclude=True)

    def followed_by(self, later: Self) -> Self:
        sums = {name: getattr(self, name) + getattr(later, name) for name in ("skipped_rows", "notes")}
        nodes = {
            "node_rows_read": later.node_rows_read or self.node_rows_read,
            "attributes_read": later.attributes_read,
        }
        return self.model_copy(update=sums | nodes)


@dataclass
class Reading:
    """One import under way."""

    options: ReadOptions
    limits: ReadLimits
    report: ImportReport = field(default_factory=ImportReport)
    bytes_read: int = 0

    def note(self, origin: str, text: str) -> None:
        self.report.notes.append(f"{origin}: {text}")

    def skip(self, origin: str, count: int, what: str) -> None:
        if count:
            self.report.skipped_rows += count
            self.note(origin, f"skipped {counted(count, 'row')}: {what}.")

    @property
    def bytes_left(self) -> int:
        return self.limits.max_bytes - self.bytes_read

    def spend(self, origin: str, n_bytes: int) -> None:
        if n_bytes > self.bytes_left:
            raise _past_limit(origin, self.limits.max_bytes, "bytes, once unpacked")
        self.bytes_read += n_bytes

    def check_rows(self, origin: str, n_rows: int) -> None:
        """For a table that could be of ties or of nodes."""
        if n_rows > self.limits.max_nodes:
            self.check_size(origin, ties=n_rows)

    def check_size(self, origin: str, *, nodes: int = 0, ties: int = 0, cells: int = 0) -> None:
        for count, limit, what in (
            (nodes, self.limits.max_nodes, "nodes"),
            (ties, self.limits.max_ties, "ties"),
            (cells, self.limits.max_bytes // 4, "cells"),
        ):
            if count > limit:
                raise _past_limit(origin, limit, what)


def names_in(text: str) -> list[str]:
    """A JSON list, or names with commas between them."""
    with contextlib.suppress(ValueError):
        return NAMES.validate_json(text)
    return [name.strip() for name in text.split(",") if name.strip()]


def as_names(names: Iterable[str]) -> str:
    text = ",".join(names := list(names))
    return text if names_in(text) == names else json.dumps(names, ensure_ascii=False)


def type_of(values: pl.Series) -> AttributeType:
    return next(name for name, dtype in DTYPES.items() if values.dtype == dtype)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _entries(option: str, text: str) -> list[tuple[str | None, str]]:
    pattern, entries, start = re.compile(rf"\s*(?:(.{{1,200}}?):)??\s*({FOR_FILES[option]})\s*(?:[,;]|$)"), [], 0
    while entry := pattern.match(text, start):
        entries.append((entry[1], entry[2]))
        start = entry.end()
    if text[start:].strip():
        raise ValueError(
            "write it as in " + ("comma, or pupils.csv:comma" if "mark" in option else "3, or ties.csv:1-2")
        )
    return entries


def _past_limit(origin: str, limit: int, what: str) -> InputError:
    return InputError(f"{origin}: this is past the limit of {limit:,} {what}. Use a part of it, or raise the limit.")


def _types_in(text: str) -> dict[str, AttributeType]:
    adapter = TypeAdapter(dict[str, AttributeType])
    if text.lstrip().startswith("{"):
        return adapter.validate_json(text)
    choices = (choice.rpartition(":") for choice in text.split(",") if choice.strip())
    return adapter.validate_python({name.strip(): kind.strip() for name, _, kind in choices})
