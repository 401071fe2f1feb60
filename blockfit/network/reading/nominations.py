"""Survey nominations: a row for each ego, followed by the alters."""

import re
from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.edge_lists import complete_ties, in_group
from blockfit.network.reading.ends import GROUP, NOMINATIONS, holds_nodes
from blockfit.network.reading.headers import ROLE_NAME, is_unnamed, shape_of, with_header
from blockfit.network.reading.margins import without_margins
from blockfit.network.reading.measures import measure_columns, measures_of, note_unused, question_unused
from blockfit.network.reading.options import Reading, as_names, counted, names_in
from blockfit.network.reading.questions import Choices
from blockfit.network.reading.table import ENDS, GraphFile, Row, Table, key, shown
from blockfit.network.reading.values import MISSING, NO_ANSWER, aligned_ids, is_plain, looks_numeric

ALTER = re.compile(r"(?i)(alter|friend|nominee|nom(ination)?|choice|contact)(.?id)?([\W_]*\d+|[\W_]+[a-z])(.?id)?\W*")
EGOS = ["ego", "egoid", "id", "respondent", "source", "from", "sender"]


def names_alters(row: Row) -> bool:
    alters = [ALTER.fullmatch(cell or "") is not None for cell in row]
    return sum(alters) > 1 and ("ego" in map(key, row) or not alters[0])


def nominations(table: Table, reading: Reading) -> GraphFile:
    options = reading.options
    chosen = [options.source_column or "", *names_in(options.target_column or "")]
    starts = tuple(key(name) for name in chosen if key(name) and not name.isdigit())

    def is_header(row: Row) -> bool:
        names = [key(cell) for cell in row if cell]
        return len(names) > 1 and (names_alters(row) or any(name in EGOS or name.startswith(starts) for name in names))

    table = with_header(table, is_header, options.header, "header", max(table.cells.width, 3), reading)
    measures = measure_columns(table, [], reading) if table.named else {}
    names = [name for index, name in enumerate(table.cells.columns) if index or not is_unnamed(name)]
    if not (names := [name for name in names if name not in measures.values() and is_plain(table[name])]):
        raise table.error("there are no nominations. Export the file again.")
    ego = table.column(options.source_column) if options.source_column else _ego_column(table, names)
    alters = _alter_columns(table, ego, [name for name in names if name != ego], reading)
    table = without_margins(table, [ego, *alters], reading)
    question_unused(table, [ego, *alters], measures, reading)
    egos, *named = aligned_ids(table, [ego, *alters], reading)
    table.refuse(egos.is_null(), egos, "the row has no ego. Give it one, or remove it.")
    slots = pl.concat([column.alias("target") for column in named])
    if not options.layout and len(egos) > 2 and not slots.is_in(egos.implode()).any():
        tie = {"each row is a tie between the next two": {"source_column": alters[0], "target_column": alters[-1]}}
        raise table.error(f"nobody in {shown(ego)} is named in {listing(alters)}.", choices=NOMINATIONS | tie)
    reading.note(table.origin, f"read as nominations, with {shown(ego)} as ego and {listing(alters)} as alters.")
    note_unused(table, [ego, *alters, *measures.values()], reading)

    rows = table.cells.select(egos.alias("source"), *(table[name].alias(role) for role, name in measures.items()))
    places = slots.is_not_null().arg_true()
    of_row = places % len(table)
    long = replace(table, cells=rows[of_row].with_columns(slots[places]), rows=table.rows[of_row])
    long = _answered(_one_alter_a_row(long, egos, reading) if len(alters) == 1 else long, egos, reading)
    ties = complete_ties(long, ENDS, {role: role for role in measures}, reading)

    # The egos come first, and then the other alters.
    group = {"group": measures["group"]} if "group" in measures else {}
    listed = pl.concat([rows.select(*group, id="source"), long.cells.select(*group, id="target")])
    ids = in_group(listed["group"], listed["id"]) if group else listed["id"]
    nodes = replace(table, cells=listed.select(ids, *group).rename(group), rows=pl.concat([table.rows, long.rows]))
    waves = measures_of(table, {"wave": measures["wave"]} if "wave" in measures else {}, reading)
    return GraphFile(ties, nodes.filter(ids.is_first_distinct()), egos=pl.DataFrame({"id": ids[: len(rows)], **waves}))


def _ego_column(table: Table, names: list[str]) -> str:
    """The likeliest, unless nobody in it is named and another column's are, as after a form's own ids."""
    free = [name for name in names if not GROUP.fullmatch(key(name))] or names
    likeliest = table.find(EGOS) or free[0]
    alters = table[next(filter(ALTER.fullmatch, free), free[-1])].cast(pl.String)
    if not table.named or table[likeliest].cast(pl.String).is_in(alters.implode()).any():
        return likeliest
    others = (table[name].cast(pl.String) for name in free[: free.index(alters.name)])
    return next((ids.name for ids in others if ids.is_unique().all() and holds_nodes(alters, ids)), likeliest)


def _answered(ties: Table, egos: pl.Series, reading: Reading) -> Table:
    """Without the cells that stand for no nomination."""
    options, alters = reading.options, ties["target"]
    outside = ~alters.is_in(egos.implode())
    unused = alters.is_in(options.missing_codes) | (outside & alters.is_in(list(MISSING)))
    if unused.any():
        codes = listing(alters.filter(unused).unique(maintain_order=True))
        reading.note(ties.origin, f"read {codes} as no nomination, in {counted(int(unused.sum()), 'cell')}.")
    coded = outside & ~unused & _like_codes(alters, egos) & (not options.literal_codes)
    found = as_names([*options.missing_codes, *alters.filter(coded).unique().sort()[:20]])
    choices: Choices = {"it means no nomination": {"missing_values": found}, "it is a node": {"literal_codes": True}}
    ties.refuse(coded, alters, "the alter {} is no ego, and looks like a code for a missing answer.", choices)
    return ties.filter(~unused)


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


def _alter_columns(table: Table, ego: str, names: list[str], reading: Reading) -> list[str]:
    """Those that are chosen; or else those with usual names; or else those that hold nodes."""
    choice = reading.options.target_column
    if choice and choice not in names and len(chosen := names_in(choice)) > 1:
        return [table.column(name) for name in chosen]
    if start := key(choice):
        alters = [name for name in names if key(name).startswith(start)]
        alters = [name for name in alters if key(name) == start or key(name).removeprefix(start).isdigit()] or alters
    elif table.named and len(names) > 1:
        alters = _likely_alters(table, table[ego].cast(pl.String, strict=False), names)
    else:
        alters = names
    if not alters:
        raise table.error("there is no column of alters. Check `separator` and `target_column`.")
    return alters


def _likely_alters(table: Table, egos: pl.Series, names: list[str]) -> list[str]:
    """Ask where they are in several numbered series, or where a column that is left out could hold alters too."""
    top = {name: table[name].head(1000).cast(pl.String).drop_nulls() for name in names}
    shapes = set(map(shape_of, egos.head(100))) - {None, "0"}
    usual = [name for name in names if ALTER.fullmatch(name) or re.fullmatch("alters?|target|to|receiver", key(name))]
    by_value = [name for name in names if holds_nodes(top[name], egos) or shapes & set(map(shape_of, top[name][:50]))]
    series = {name: re.sub(r"\d+", "#", key(name)) for name in names}
    found = {series[name] for name in usual or by_value or [name for name in names if "#" in series[name]]}
    alters = [name for name in names if series[name] in found or is_unnamed(name)]
    readings = [[name for name in names if series[name] == one] for one in sorted(found) if "#" in one]

    def could_be_alters(name: str) -> bool:
        is_number = looks_numeric(top[name][0])
        if usual:
            return name in by_value and not is_number
        return is_number == looks_numeric(egos[0]) and bool(ROLE_NAME.fullmatch(name) or top[name].is_unique().all())

    if len(readings) < 2:
        others = [name for name in names if name not in alters and len(top[name]) and could_be_alters(name)]
        readings = [alters, alters + others] if alters and others else []
    if readings:
        choices = {f"they are {listing(one)}": {"target_column": as_names(one)} for one in readings}
        raise table.error("several series of columns could hold the alters.", choices=choices)
    return alters or names
