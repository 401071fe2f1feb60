"""Reading a survey: a table of counts, wide or long, and a table of the groups' sizes."""

import logging
import re
from collections import Counter
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field, field_validator
from scipy import sparse

from blockfit.errors import listing, suggestion
from blockfit.mixed.survey import Survey
from blockfit.network.reading.headers import with_header, without_stray_columns
from blockfit.network.reading.margins import is_label, without_margins
from blockfit.network.reading.nodes import ID_NAMES
from blockfit.network.reading.numbering import distinct_ids, places_of
from blockfit.network.reading.options import Reading, ReadLimits, ReadOptions, TextOptions, counted
from blockfit.network.reading.sources import Source, table_in
from blockfit.network.reading.table import Table, key, shown
from blockfit.network.reading.values import MISSING, as_ids, is_plain, numbers_in
from blockfit.schema import Common

logger = logging.getLogger(__name__)

_RESPONDENTS = ["respondent", "respondentid", *ID_NAMES]
_GROUPS = ["group", "groupname", "subpopulation", "population", "name"]
_SIZES = ["size", "groupsize", "knownsize", "total", "n"]
_COUNTS = ["count", "counts", "known", "value", "ties", "n"]
_WEIGHTS = ["weight", "surveyweight", "samplingweight"]
_GROUPED = r"\s*\d{1,3}([,.'\u2019\s])(\d{2,3}\1)*\d{3}\s*"
MOST_COUNT = 1_000_000
MOST_PEOPLE = 10**12


class SurveyOptions(TextOptions):
    """How to read a survey. A column is chosen by its name, or by its number from 1."""

    population_size: Common[int | None] = Field(default=None, ge=1, le=MOST_PEOPLE)
    """The size of the whole population, which `scale_up` needs."""
    id_column: str | None = None
    """The column of respondents' ids. By default `respondent` or `id`; wide rows without one count from 1."""
    weight_column: str | None = None
    """The column of survey weights. By default `weight`, if there is one."""
    own_group_column: str | None = None
    """The column of the group that each respondent is in. By default `own_group`, if there is one."""
    layout: Literal["wide", "long"] | None = None
    """A column for each group; or the columns `group` and `count`, where a pair without a row is a zero."""
    missing_values: str | None = None
    """Further codes for no answer, as in `-99,refused`."""

    @field_validator("population_size", mode="before")
    @classmethod
    def _without_grouping(cls, size: Any) -> Any:
        return re.sub(r"\D", "", size) if isinstance(size, str) and re.fullmatch(_GROUPED, size) else size


def read_survey(counts: Source, groups: Source, **options: Any) -> Survey:
    """From files or data frames. `options` are the fields of `SurveyOptions`, and the notes are logged."""
    survey, notes = read_survey_files(counts, groups, SurveyOptions(**options), ReadLimits())
    for note in notes:
        logger.info(note)
    return survey


def read_survey_files(
    counts: Source, groups: Source, options: SurveyOptions, limits: ReadLimits
) -> tuple[Survey, list[str]]:
    """The survey, with its respondents sorted by id, and notes on how the files were understood."""
    reading = Reading(ReadOptions(**options.model_dump(include={*TextOptions.model_fields, "missing_values"})), limits)
    table = table_in(counts, "counts", reading)
    names, sizes = _groups(table_in(groups, "groups", reading), table, options.population_size, reading)
    table = _with_names(table, "counts", [*_RESPONDENTS, "group", key(options.id_column), key(names[0])], reading)
    spelt = _as_spelt(columns := pl.Series(table.cells.columns), names)
    respelt = dict(zip(columns, spelt.zip_with(spelt.is_unique(), columns), strict=True))
    table = table.holding(table.cells.rename(respelt))
    others = [column for column in table.cells.columns if column not in names]
    about = table.holding(table.cells.select(others))
    chosen = options.id_column, options.weight_column, options.own_group_column
    id_column, weight_column, own_column = (
        table.column(choice) if choice else about.find(usual)
        for choice, usual in zip(chosen, (_RESPONDENTS, _WEIGHTS, ["owngroup"]), strict=True)
    )
    is_long = options.layout == "long" if options.layout else bool(about.find(["group"]) and about.find(_COUNTS))
    if is_long and not id_column:
        raise table.error("a long table needs the respondents' ids. Name their column in `id_column`.")
    table = without_stray_columns(without_margins(table, [id_column or table.cells.columns[0]], reading))
    given = as_ids(table, table[id_column] if id_column else pl.int_range(1, len(table) + 1, eager=True))
    table.refuse(given.is_null(), given, "the respondent has no id. Give one, or remove the row.")
    ids = distinct_ids([given]).cast(pl.String).rename("id")
    reading.check_size(table.origin, nodes=len(ids))
    rows = places_of(given, ids)

    cells, used = (_long if is_long else _wide)(table, given, rows, names, reading)
    if left_out := [column for column in others if column not in (id_column, weight_column, own_column, *used)]:
        reading.note(table.origin, f"left out {listing(left_out, most=12)}, which the table of groups does not name.")
    reading.check_size(table.origin, ties=len(cells))
    if excessive := int((cells["count"].to_numpy() > sizes[cells["group"].to_numpy()]).sum()):
        reading.note(table.origin, f"{counted(excessive, 'count')} above the group's size, kept as given.")

    def matrix(part: pl.DataFrame) -> sparse.csr_array:
        ends = part["row"].to_numpy(), part["group"].to_numpy()
        return sparse.csr_array((part["count"].fill_null(1).cast(pl.Float64).to_numpy(), ends), (len(ids), len(names)))

    weights, own_groups = None, np.full(len(ids), -1, np.int32)
    if weight_column:
        numbers = numbers_in(table, table[weight_column], reading).cast(pl.Float64)
        faulty = ~numbers.is_between(1e-12, 1e12).fill_null(False)
        table.refuse(
            faulty, table[weight_column], "the weight {} is not a positive number. Mend it, or remove the row."
        )
        weights = _one_each(table, rows, numbers, "weight")
        reading.note(table.origin, f"the survey weights are in column {shown(weight_column)}.")
    if own_column:
        own_groups = _one_each(table, rows, _group_numbers(table, own_column, names).fill_null(-1), "own group")
    answers, missing = matrix(cells.drop_nulls()), matrix(cells.filter(pl.col("count").is_null()))
    survey = Survey(ids, names, sizes, answers, missing, own_groups.astype(np.int32), weights, options.population_size)
    return survey, reading.report.notes


def _with_names(table: Table, role: str, usual: list[str], reading: Reading) -> Table:
    names = set(usual) - {""}
    table = with_header(
        table,
        lambda row: any(key(cell) in names for cell in row) and sum(map(bool, row)) > 1,
        True,
        "header",
        1,
        reading,
    )
    if not len(table):
        raise table.error(f"the table of {role} has no rows under its column names. Export it again.")
    return table


def _groups(table: Table, counts: Table, population: int | None, reading: Reading) -> tuple[pl.Series, np.ndarray]:
    table = _with_names(table, "groups", _GROUPS, reading)
    name_column, size_column = table.find(_GROUPS), table.find(_SIZES)
    if not name_column or not size_column:
        raise table.error("it needs the columns `group` and `size`. Leave the size of a hidden group empty.")
    # A row is a group, however odd its name, if the counts have it: in their header, or in a long table's column.
    columns = [column.head(50_000).unique() for column in counts.cells[:, :6] if column.dtype == pl.String]
    asked = {key(cell) for cells in [*counts.top_rows(), *columns] for cell in cells if cell and not cell.isdigit()}
    known = pl.Series(
        [name for name in as_ids(table, table[name_column]) if key(name) in asked and not is_label(name)],
        dtype=pl.String,
    )
    table = without_stray_columns(without_margins(table, [name_column], reading, known))
    names = as_ids(table, table[name_column]).rename("group")
    table.refuse(names.is_null(), names, "the group has no name. Give it one, or remove the row.")
    table.refuse(~names.is_first_distinct(), names, "the group {} has a row above. Keep one row for each group.")
    sizes = _whole_numbers(table, size_column, 1, population or MOST_PEOPLE, "Leave it empty if hidden.", reading)
    return names, sizes.cast(pl.Float64).to_numpy(writable=True)


def _whole_numbers(table: Table, column: str, least: int, most: int, remedy: str, reading: Reading) -> pl.Series:
    """Null for an empty cell, or a code for no answer."""
    cells, codes = table[column], reading.options.missing_codes
    if not is_plain(cells):
        raise table.error(f"the column {shown(column)} does not hold single numbers.")
    if cells.dtype == pl.String or codes:
        cells = cells.set(cells.cast(pl.String).str.strip_suffix(".0").is_in([*MISSING, *codes]).fill_null(False), None)
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    # Of a whole number, 2.000 is as likely to mean 2000 as 2, whatever separates the columns.
    numbers = numbers_in(replace(table, decimal_mark=None) if table.decimal_mark == "point" else table, cells, reading)
    whole = ((numbers == numbers.floor()) & numbers.is_between(least, most)).fill_null(False)
    fault = f"{{}} under {shown(column)} is not a whole number from {least} to {most:,}. {remedy}"
    table.refuse(cells.is_not_null() & ~whole, cells, fault)
    return numbers.cast(pl.Int64)


def _counts(table: Table, column: str, reading: Reading) -> pl.Series:
    return _whole_numbers(table, column, 0, MOST_COUNT, "If it means no answer, list it in `missing_values`.", reading)


def _wide(
    table: Table, given: pl.Series, rows: pl.Series, names: pl.Series, reading: Reading
) -> tuple[pl.DataFrame, list[str]]:
    """The row, group and count of each cell that is not zero, and the further columns that were used."""
    table.refuse(~rows.is_first_distinct(), given, "the respondent {} has a row above. Keep one row for each.")
    parts, columns = [], set(table.cells.columns)
    for number, name in enumerate(names):
        if name not in columns:
            raise table.error(
                f"there is no column for the group {shown(name)}. {suggestion(name, columns - set(names))}"
            )
        cells = pl.DataFrame({"row": rows, "group": number, "count": _counts(table, name, reading)})
        parts.append(cells.filter(pl.col("count").ne_missing(0)))
    return pl.concat(parts), []


def _long(
    table: Table, given: pl.Series, rows: pl.Series, names: pl.Series, reading: Reading
) -> tuple[pl.DataFrame, list[str]]:
    group_column, count_column = table.column("group"), table.find(_COUNTS) or table.column("count")
    groups = _group_numbers(table, group_column, names)
    table.refuse(groups.is_null(), groups, "the count has no group. Give it one, or remove the row.")
    repeated = ~(rows.cast(pl.Int64) * len(names) + groups).is_first_distinct()
    table.refuse(repeated, given, "the respondent {} has a count for this group above. Keep one.")
    if absent := (rows.n_unique() * len(names) - len(table)):
        reading.note(table.origin, f"{counted(absent, 'pair')} of respondent and group without a row, read as zeros.")
    cells = pl.DataFrame({"row": rows, "group": groups, "count": _counts(table, count_column, reading)})
    return cells.filter(pl.col("count").ne_missing(0)), [group_column, count_column]


def _group_numbers(table: Table, column: str, names: pl.Series) -> pl.Series:
    given = _as_spelt(as_ids(table, table[column]), names)
    numbers = given.replace_strict(names, range(len(names)), default=None, return_dtype=pl.Int32)
    unknown = numbers.is_null() & given.is_not_null() & ~given.is_in(list(MISSING))
    table.refuse(unknown.fill_null(False), given, "the table of groups has no group {}. Add it, or mend the spelling.")
    return numbers


def _as_spelt(given: pl.Series, names: pl.Series) -> pl.Series:
    """With the spelling of the table of groups, where only capitals, spaces or punctuation differ."""
    keys, exact = Counter(map(key, names)), set(names)
    spelling = {key(name): name for name in names if key(name) and keys[key(name)] == 1}
    return given.replace({one: spelling.get(key(one), one) for one in given.drop_nulls().unique() if one not in exact})


def _one_each(table: Table, rows: pl.Series, values: pl.Series, what: str) -> np.ndarray:
    """Each respondent's value, which all their rows share."""
    places, given = rows.to_numpy(), values.to_numpy()
    firsts = given[np.unique(places, return_index=True)[1]]
    table.refuse(pl.Series(firsts[places] != given), values, f"the respondent has another {what} above. Give one.")
    return firsts
