"""Survey nominations: a row for each ego, followed by the alters."""

import re
from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.edge_lists import measure_columns, note_unused, ties_from
from blockfit.network.reading.headers import is_unnamed, with_header
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import GraphFile, Row, Table, key, shown
from blockfit.network.reading.values import MISSING, NO_ANSWER, aligned_ids

ALTER = re.compile(r"(alter|friend|nomination|nominee|nom|choice|contact)(id)?\d+(id)?")


def names_alters(row: Row) -> bool:
    names = list(map(key, row))
    alters = sum(ALTER.fullmatch(name) is not None for name in names)
    return alters > 1 and ("ego" in names or not ALTER.fullmatch(names[0]))


def nominations(table: Table, reading: Reading) -> GraphFile:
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
    return GraphFile(ties, nodes.filter(ids.is_first_distinct()))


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
