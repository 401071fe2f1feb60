"""Edge lists: their ends, weights, waves and times."""

import re

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.dates import times_in
from blockfit.network.reading.ends import MEASURES, end_columns
from blockfit.network.reading.headers import refuse_unnamed_cells
from blockfit.network.reading.matrices import MISSING_TIE, refuse_missing_codes
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import GraphFile, Table, shown
from blockfit.network.reading.values import MISSING, aligned_ids, as_ids, looks_numeric, numbers_in, truth_values


def edge_list(table: Table, reading: Reading) -> GraphFile:
    refuse_unnamed_cells(table)
    columns = end_columns(table, reading)
    columns |= measure_columns(table, list(columns.values()), reading)
    ties = ties_from(table, columns["source"], columns["target"], columns, reading)
    if "weight" in columns:
        refuse_missing_codes(ties, ties["weight"], reading, has_zeros=(ties["weight"] == 0).any())
    roles = ", ".join(f"{shown(column)} as {role}" for role, column in columns.items())
    reading.note(table.origin, f"read as an edge list, with column {roles}.")
    directed = None
    kind = table.find(["type"])
    if kind and len(table) and table[kind].dtype == pl.String:
        # Gephi's column says which ties are directed.
        undirected = truth_values(table[kind], {"directed": False, "undirected": True})
        if not undirected.has_nulls():
            ties, directed = ties.holding(ties.cells.with_columns(undirected=undirected)), not undirected.all()
            columns["type"] = kind
    note_unused(table, list(columns.values()), reading)
    return GraphFile(ties, directed=directed)


def measure_columns(table: Table, ends: list[str], reading: Reading) -> dict[str, str]:
    """The columns of weight, wave and time: as chosen, or else by their usual names."""
    choices = {role: getattr(reading.options, f"{role}_column") for role in MEASURES}
    columns = {role: table.column(choice) for role, choice in choices.items() if choice and choice != "none"}
    free = table.holding(table.cells.select(table[name] for name in table.cells.columns if name not in ends))
    for role in (role for role, choice in choices.items() if not choice):
        column = free.find(MEASURES[role]) if table.named else _unnamed_measure(free, role)
        if column and column not in columns.values() and table[column].count():
            columns[role] = column
    return columns


def ties_from(table: Table, source: str, target: str, measures: dict[str, str], reading: Reading) -> Table:
    """The table as a GraphFile's ties."""
    reading.check_size(table.origin, ties=len(table))
    ends = [table[name].cast(pl.Int32, strict=False) for name in (source, target) if table[name].dtype.is_integer()]
    if len(ends) < 2 or any(end.has_nulls() or (end < 0).any() for end in ends):
        ends = aligned_ids(table, [source, target], reading)
    cells = {"source": ends[0], "target": ends[1]}
    for end, other in (("source", "target"), ("target", "source")):
        table.refuse(
            cells[end].is_null(),
            cells[other],
            f"the row with {{}} has no {end}. Complete or remove it. If it lists a node without ties, set `layout` to "
            "nominations.",
        )
    for role, read in (("weight", _weights), ("wave", _waves), ("time", _times)):
        if role in measures:
            cells[role] = read(table, table[measures[role]], reading)
    return table.holding(pl.DataFrame(cells))


def note_unused(table: Table, used: list[str], reading: Reading) -> None:
    if unused := [column for column in table.cells.columns if column not in used]:
        reading.note(
            table.origin,
            f"left out the ties' {listing(unused)}. To use one, set `weight_column`, `wave_column` or `time_column`.",
        )


def _unnamed_measure(free: Table, role: str) -> str | None:
    """Without a header, a third column of numbers holds weights, unless they are dates or Unix times."""
    for column in free.cells.get_columns()[:2]:
        first = (column[0] if len(column) else None) or ""
        is_time = re.match(r"\d{9,}$|\d{1,4}([-/.])\d\d?\1\d", first) is not None
        is_weight = not is_time and column.name == "3" and (looks_numeric(first) or first in MISSING)
        if (role == "time" and is_time) or (role == "weight" and is_weight):
            return column.name
    return None


def _weights(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    weights = numbers_in(table, cells, reading).cast(pl.Float64)
    if weights.has_nulls():
        missing = weights.is_null() & (cells.is_null() | cells.cast(pl.String, strict=False).is_in(list(MISSING)))
        table.refuse(missing, cells, f"the weight {{}} is missing. {MISSING_TIE} Or set `weight_column` to none.")
        table.refuse(
            weights.is_null(), cells, "the weight {} is not a number. Correct it, or set `weight_column` to none."
        )
    return weights


def _waves(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    text = as_ids(table, cells)
    table.refuse(text.is_null() | text.is_in(list(MISSING)), text, "the wave {} is missing. Give each tie its wave.")
    waves = times_in(table, cells, reading)
    return text if waves.has_nulls() else waves


def _times(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    times = times_in(table, cells, reading)
    table.refuse(
        times.is_null(),
        cells,
        "the time {} is neither a number nor a date like the others. Write it as in 2024-01-31, or set `time_column` "
        "to none.",
    )
    return times
