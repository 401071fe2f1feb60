"""Ties from a table: an edge list, a matrix or nominations."""

import itertools
import re
from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.dates import times_in
from blockfit.network.reading.headers import are_twins, is_unnamed, refuse_unnamed_cells, with_header
from blockfit.network.reading.matrices import MISSING_TIE, TWO_MODE, graph_of, matrix_in, refuse_missing_codes
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import Graph, Row, Table, key, shown
from blockfit.network.reading.values import MISSING, aligned_ids, as_ids, looks_numeric, numbers_in

ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("ego", "alter"),
    ("tail", "head"),
    ("origin", "destination"),
    ("citing", "cited"),
    ("follower", "followee"),
    ("node1", "node2"),
    ("vertex1", "vertex2"),
]
MEASURES = {
    "weight": [
        "weight",
        "weights",
        "count",
        "counts",
        "value",
        "strength",
        "frequency",
        "freq",
        "n",
        "w",
        "sign",
        "rating",
    ],
    "wave": ["wave", "period"],
    "time": ["time", "timestamp", "datetime", "date", "year"],
}
SECOND_MODES = re.compile(r"(event|group|club|movie|film|item|product|board|committee|affiliation|project)(id|name)?")
ALTER = re.compile(r"(alter|friend|nomination|nominee|nom|choice|contact)(id)?\d+(id)?")
NO_ANSWER = r"^(0|-\d+|9{2,}|[78]{3,}|9{2,}[78])$"


def graph_in(table: Table, reading: Reading) -> Graph:
    options = reading.options
    layout = options.layout
    top = table.top_rows()
    if layout is None and not options.target_column and any(map(names_alters, top)):
        layout = "nominations"
    if layout == "nominations":
        return _nominations(table, reading)
    if layout == "matrix" or not (layout or options.source_column or any(map(names_ends, top))):
        matrix = matrix_in(table, reading, sure=layout == "matrix")
        if matrix:
            return graph_of(matrix, reading)
    chosen = {key(name) for name in (options.source_column, options.target_column) if name and not name.isdigit()}

    def is_header(row: Row) -> bool:
        return names_ends(row) or bool(chosen and chosen <= set(map(key, row)))

    return edge_list(with_header(table, is_header, options.header, "header", 2, reading), reading)


def names_ends(row: Row) -> bool:
    return usual_ends(row) is not None


def usual_ends(row: Row) -> tuple[str, str] | None:
    """The cells that name a tie's two ends, such as `source` and `target`, or `from_id` and `to_id`."""
    names = {key(cell): cell for cell in reversed(row) if cell}
    for suffix in ("", "id", "node", "nodeid", "name"):
        for source, target in ENDS:
            if source + suffix in names and target + suffix in names:
                return names[source + suffix], names[target + suffix]
    return None


def edge_list(table: Table, reading: Reading) -> Graph:
    refuse_unnamed_cells(table)
    columns = _end_columns(table, reading)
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
        undirected = (
            table[kind].str.to_lowercase().replace_strict({"directed": False, "undirected": True}, default=None)
        )
        if not undirected.has_nulls():
            ties, directed = ties.holding(ties.cells.with_columns(undirected=undirected)), not undirected.all()
            columns["type"] = kind
    note_unused(table, list(columns.values()), reading)
    return Graph(ties, directed=directed)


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
    """The table as a Graph's ties."""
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


def _end_columns(table: Table, reading: Reading) -> dict[str, str]:
    options, names = reading.options, table.cells.columns
    source, target = (choice and table.column(choice) for choice in (options.source_column, options.target_column))
    if source and source == target:
        raise table.error("`source_column` and `target_column` are the same column. Choose two.")
    if source and target:
        return {"source": source, "target": target}
    measures = {name for usual in MEASURES.values() for name in usual}
    free = [name for name in names if not is_unnamed(name) and key(name) not in measures]
    if len(free) > 2:
        free = [name for name in free if key(name) not in ("id", "edgeid", "index", "row", "no", "nr", "x", "")]
    twins = next(((one, other) for one, other in itertools.pairwise(free) if are_twins(one, other)), None)
    usual = usual_ends(names) or (twins if table.named else None)
    rest = [name for name in usual or free if name not in (source, target)]
    if len(rest) < (not source) + (not target):
        raise table.error(
            f"an edge list needs two columns of ids, and this has {listing(names) or 'none'}. Check `separator`, or "
            "set `source_column` and `target_column`."
        )
    source = source or rest.pop(0)
    target = target or rest.pop(0)
    if not usual:
        _check_unusual_ends(table, source, target, rest)
    return {"source": source, "target": target}


def _check_unusual_ends(table: Table, source: str, target: str, rest: list[str]) -> None:
    remedy = "If they are a tie's two ends, set `source_column` and `target_column`."
    if rest and not table[rest[0]].dtype.is_nested():
        first, second, third = (
            set(table[name].head(10_000).cast(pl.String).drop_nulls()) for name in (source, target, rest[0])
        )
        counts_rows = (
            len(table) > 20 and first == set(map(str, range(1, len(first) + 1))) and table[source].is_unique().all()
        )
        # A few weights may equal ids by chance.
        shared = {cell for cell in (first | second) & third if len(table) > 20 or not looks_numeric(cell)}
        if (first.isdisjoint(second) or counts_rows) and (
            2 * len(shared) > len(third) > 5 or not all(map(looks_numeric, shared))
        ):
            raise table.error(
                f"any two of {listing([source, target, rest[0]])} could be a tie's ends. Set `source_column` and `target_column`."
            )
    if not table.named:
        if table.cells.width > 2 and table.cells.to_series(-1).has_nulls():
            last = table.cells.to_series(-1)
            table.refuse(
                last.is_null() != (last[0] is None),
                table[source],
                "the row of {} is not as long as the first. If rows list an ego's alters, set `layout` to nominations. "
                "Otherwise check `separator`, or set `source_column` and `target_column`.",
            )
        return
    ones, others = as_ids(table, table[source]), as_ids(table, table[target])
    apart = len(table) > 3 and not ones.head(100_000).is_in(others.implode()).any()
    if apart or bool(SECOND_MODES.fullmatch(key(source))) != bool(SECOND_MODES.fullmatch(key(target))):
        raise table.error(f"{shown(source)} and {shown(target)} seem to hold different things: {TWO_MODE}. {remedy}")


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


def names_alters(row: Row) -> bool:
    names = list(map(key, row))
    alters = sum(ALTER.fullmatch(name) is not None for name in names)
    return alters > 1 and ("ego" in names or not ALTER.fullmatch(names[0]))


def _nominations(table: Table, reading: Reading) -> Graph:
    options = reading.options
    egos_names = {"ego", "egoid", "id", "respondent", "source", "from", "sender", key(options.source_column)} - {
        "",
        "1",
    }

    def is_header(row: Row) -> bool:
        start = key(options.target_column)
        names_chosen = bool(start) and any(key(cell).startswith(start) for cell in row)
        return names_chosen or names_alters(row) or not egos_names.isdisjoint(map(key, row))

    table = with_header(table, is_header, options.header, "header", table.cells.width, reading, ragged=True)
    names = [name for index, name in enumerate(table.cells.columns) if index or not is_unnamed(name)]
    if not names:
        raise table.error("there are no nominations. Export the file again.")
    ego = table.column(options.source_column) if options.source_column else table.find(sorted(egos_names)) or names[0]
    measures = measure_columns(table, [ego], reading) if table.named else {}
    alters = _alter_columns(table, [name for name in names if name not in (ego, *measures.values())], reading)
    egos, *named = aligned_ids(table, [ego, *alters], reading)
    table.refuse(egos.is_null(), egos, "the row has no ego. Give it one, or remove it.")
    reading.note(table.origin, f"read as nominations, with {shown(ego)} as ego and {listing(alters)} as alters.")
    note_unused(table, [ego, *alters, *measures.values()], reading)

    slots = pl.concat([column.alias("target") for column in named])
    places = slots.is_not_null().arg_true()
    cells = table.cells.select(egos.alias("source"), *(table[name].alias(role) for role, name in measures.items()))
    cells = cells[places % len(table)].with_columns(slots[places])
    long = replace(table, cells=cells, rows=table.rows[places % len(table)])
    long = _one_alter_a_row(long, egos, reading) if len(alters) == 1 else long
    outside = ~long["target"].is_in(egos.implode())
    unused = long["target"].is_in(options.missing_codes) | (outside & long["target"].is_in(list(MISSING)))
    if unused.any():
        codes = listing(long["target"].filter(unused).unique(maintain_order=True))
        reading.note(table.origin, f"read {codes} as no nomination, in {counted(int(unused.sum()), 'cell')}.")
    long.refuse(
        outside & ~unused & _like_codes(long["target"], egos) & (not options.literal_codes),
        long["target"],
        "the alter {} is no ego, and looks like a code for a missing answer. If it means no nomination, list it in "
        "`missing_values`; if it is a node, set `literal_codes` to true.",
    )
    ties = ties_from(long.filter(~unused), "source", "target", {role: role for role in measures}, reading)
    ids = pl.concat([egos.alias("id"), ties["target"].alias("id")])
    nodes = replace(table, cells=ids.to_frame(), rows=pl.concat([table.rows, ties.rows]))
    return Graph(ties, nodes.filter(ids.is_first_distinct()))


def _one_alter_a_row(ties: Table, egos: pl.Series, reading: Reading) -> Table:
    """A single column of alters may list several in a cell, unless the egos' own ids have such marks."""
    for mark in ";,|":
        if ties["target"].str.contains(mark, literal=True).any() and not egos.str.contains(mark, literal=True).any():
            reading.note(ties.origin, f"split the alters at each '{mark}'.")
            cells = ties.cells.with_columns(pl.col("target").str.split(mark), row=ties.rows).explode("target")
            cells = cells.with_columns(pl.col("target").str.strip_chars()).filter(pl.col("target") != "")
            return replace(ties, cells=cells, rows=cells["row"])
    return ties


def _like_codes(alters: pl.Series, egos: pl.Series) -> pl.Series:
    """Such as 0, -9 or 999, outside the range of the other ids."""
    coded, numbers = alters.str.contains(NO_ANSWER), alters.cast(pl.Int64, strict=False)
    highest = pl.concat([numbers.filter(~coded), egos.cast(pl.Int64, strict=False).alias(numbers.name)]).max()
    return coded & ((numbers <= 0) | (numbers > (highest or 0)))


def _alter_columns(table: Table, names: list[str], reading: Reading) -> list[str]:
    """The columns that begin as chosen; or else a numbered series; or else all."""
    if start := key(reading.options.target_column):
        alters = [name for name in names if key(name).startswith(start)]
        alters = [name for name in alters if key(name).removeprefix(start).isdigit()] or alters
    else:
        numbered = [name for name in names if re.search(r"\d", name) and not is_unnamed(name)]
        alters = [name for name in numbered if ALTER.fullmatch(key(name))] or numbered
        alters = alters or [name for name in names if key(name) in ("alter", "alters", "target", "to", "receiver")]
        if len(series := {re.sub(r"\d+", "", key(name)) for name in alters}) > 1:
            raise table.error(
                f"there are several series, {listing(sorted(series))}. Set `target_column` to the alters'."
            )
        alters = [name for name in names if not alters or name in alters or is_unnamed(name)]
    if not alters:
        raise table.error("there is no column of alters. Check `separator` and `target_column`.")
    return alters
