"""What a table says of its ties besides their ends: weights, waves, times and groups."""

import math
import re

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.dates import times_in
from blockfit.network.reading.ends import GROUP, MEASURES, SAMPLE_ROWS
from blockfit.network.reading.headers import is_unnamed
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import GAP, Table, key, shown
from blockfit.network.reading.values import MISSING, as_ids, is_plain, looks_numeric, numbers_in, yes_or_no
from blockfit.network.times import MONTH_AND_YEAR

CODES = [9.0, 10.0, 11.0, 99.0, 999.0, 9999.0]
STRUCTURAL = 10.0, 11.0  # absent, and present
LEAVE_OUT = "the column is to be left out"


def measure_columns(table: Table, ends: list[str], reading: Reading) -> dict[str, str]:
    """The columns of weight, wave and time: as chosen, or else by their usual names."""
    choices = {role: getattr(reading.options, f"{role}_column") for role in (*MEASURES, "group")}
    columns = {role: table.column(choice) for role, choice in choices.items() if choice and choice != "none"}
    for role in (role for role in MEASURES if not choices[role]):
        free = [column for column in table.cells if column.name not in (*ends, *columns.values()) and column.count()]
        unnamed = (column.name for column in free[:2] if _unnamed_role(column) == role)
        if found := table.holding(pl.DataFrame(free)).find(MEASURES[role]) if table.named else next(unnamed, None):
            columns[role] = found
    return columns


def measures_of(table: Table, columns: dict[str, str], reading: Reading) -> dict[str, pl.Series]:
    readers = {"weight": _weights, "wave": _waves, "time": _times}
    return {role: read(table, table[columns[role]], reading) for role, read in readers.items() if role in columns}


def note_unused(table: Table, used: list[str], reading: Reading) -> None:
    if unused := [column for column in table.cells.columns if column not in used]:
        remedy = "To use one, set `weight_column`, `wave_column` or `time_column`."
        reading.note(table.origin, f"left out the ties' {listing(unused)}. {remedy}")


def question_unused(table: Table, ends: list[str], measures: dict[str, str], reading: Reading) -> None:
    """A column may be left out unasked unless it could say which rows are ties, or which belong together."""
    options, names = reading.options, table.cells.columns
    others = [name for name in names if name not in (*ends, *measures.values()) and not is_unnamed(name)]
    rest = pl.int_range(SAMPLE_ROWS, len(table), len(table) // SAMPLE_ROWS + 1, eager=True)
    sample = pl.concat([table.cells.head(SAMPLE_ROWS), table.cells[rest]])
    may_be_weights = len(ends) == 2 and not options.weight_column
    for name in (name for name in others if is_plain(table[name])):
        choices, unused = {}, {}
        if may_be_weights and _share_of_noes(sample[name]) > 0.5 * ("weight" in measures):
            choices["it says which rows are ties"] = {"weight_column": name}
            unused["weight_column"] = measures.get("weight", "none")
        if not options.group_column and _divides_rows(sample, name, ends, measures):
            choices["each value is a group whose ids start again"] = {"group_column": name}
            unused["group_column"] = "none"
            if "wave" not in measures:
                choices["each value is a wave"] = {"wave_column": name}
        if choices:
            choices["all rows are ties of one network"] = unused
            raise table.error(f"the column {shown(name)} could change what the rows mean.", choices=choices)


def with_codes_read(ties: Table, reading: Reading) -> Table:
    """NaN is an unobserved tie. Above a short scale and a gap, 9 or 99 may be one too, and 10 and 11 structural."""
    weights, states = ties["weight"], {math.nan: "unobserved"}
    if reading.options.tie_codes:
        states |= {code: "structural" if code in STRUCTURAL else "unobserved" for code in CODES}
    elif not reading.options.literal_codes and weights.max() in CODES:
        coded = weights.is_in(CODES)
        scale = weights.filter(~coded & weights.is_not_nan())
        choices = {"it is such a code": {"tie_codes": True}, "it is a weight": {"literal_codes": True}}
        if scale.sum() > 0 and scale.is_in([*map(float, range(8))]).all():
            fault = "{} stands apart from the other weights, like a code for a missing or structural tie."
            ties.refuse(coded, weights, fault, choices)
    if not weights.is_in(list(states)).any():
        return ties
    gaps = weights.replace_strict(states, default=None, return_dtype=pl.String).alias(GAP)
    for state, count in gaps.drop_nulls().value_counts().sort(GAP).rows():
        reading.note(ties.origin, f"read {counted(count, 'value')} as {state}.")
    must = (weights == STRUCTURAL[1]).cast(weights.dtype)
    return ties.holding(ties.cells.with_columns(weights.zip_with(gaps.is_null(), must), gaps))


def _share_of_noes(cells: pl.Series) -> float:
    """In a column of yes and no, or in one of counts of which many are 0."""
    answers = yes_or_no(cells)
    if answers.count() == cells.count() and answers.sum():
        return 1 - float(answers.sum()) / len(cells)
    n_zeros = int((answers == 0).sum())
    return n_zeros / len(cells) if len(cells) > n_zeros > len(cells) / 4 and looks_numeric(str(cells.max())) else 0


def _divides_rows(sample: pl.DataFrame, name: str, ends: list[str], measures: dict[str, str]) -> bool:
    """Whether the same senders come under several of the column's values, and those set whole lists apart."""
    n_levels, source = sample[name].n_unique(), ends[0]
    if not 2 <= n_levels <= len(sample) / 2 or sample[name].has_nulls():
        return False
    values_a_sender = sample.n_unique([source, name]) / sample[source].n_unique()
    if GROUP.fullmatch(key(name)) or sample.columns.index(name) < sample.columns.index(source) or len(ends) > 2:
        return values_a_sender > 1
    tie = [*ends, *(measures[role] for role in ("wave", "time") if role in measures)]
    repeats_pairs = sample.n_unique(tie) < 0.95 * len(sample) and sample.n_unique([*tie, name]) == len(sample)
    return values_a_sender > 1.3 and (repeats_pairs or len(sample[name].rle()) == n_levels)


def _unnamed_role(column: pl.Series) -> str | None:
    """Without a header, a third column of numbers holds weights, unless they are dates or Unix times."""
    first = column[0] or ""
    if re.match(r"\d{9,}$|\d{1,4}([-/.])\d\d?\1\d", first):
        return "time"
    return "weight" if column.name == "3" and (looks_numeric(first) or first in MISSING) else None


def _weights(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    weights = numbers_in(table, cells, reading).cast(pl.Float64)
    if not weights.has_nulls():
        return weights
    answers = yes_or_no(cells)
    # In a column of ticks, an empty cell is the only way to say no.
    are_ticks = reading.options.weight_column and answers.min()
    if answers.count() == cells.count() and (are_ticks or not cells.has_nulls()):
        return answers.fill_null(0)
    choices = {LEAVE_OUT: {"weight_column": "none"}}
    missing = weights.is_null() & (cells.is_null() | cells.cast(pl.String, strict=False).is_in(list(MISSING)))
    if reading.options.tie_codes:
        weights = weights.set(missing, math.nan)
    else:
        table.refuse(
            missing, cells, "the weight {} is missing.", {"the tie is unobserved": {"tie_codes": True}} | choices
        )
    table.refuse(weights.is_null(), cells, "the weight {} is not a number. Correct it.", choices)
    return weights


def _waves(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    if cells.dtype.is_integer() and not cells.has_nulls():
        return cells.cast(pl.Int64)
    text = as_ids(table, cells)
    levels = text.unique()
    if levels.has_nulls() or not MISSING.isdisjoint(levels):
        missing = text.is_null() | text.is_in(list(MISSING))
        table.refuse(missing, text, "the wave {} is missing. Give each tie its wave.")
    waves = times_in(table, cells, reading)
    # As numbers, 1.2020 would come before 12.2019, and 2019.10 would be 2019.1.
    are_months = cells.dtype == pl.String and levels.str.contains(MONTH_AND_YEAR).all()
    return text if waves.has_nulls() or are_months else waves


def _times(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    times = times_in(table, cells, reading)
    fault = "the time {} is neither a number nor a date like the others. Write it as in 2024-01-31."
    table.refuse(times.is_null(), cells, fault, {LEAVE_OUT: {"time_column": "none"}})
    return times
