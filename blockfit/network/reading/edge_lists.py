"""Edge lists: a row for each tie."""

from dataclasses import replace

import polars as pl

from blockfit.network.reading.ends import check_ends, end_columns
from blockfit.network.reading.headers import without_stray_columns
from blockfit.network.reading.margins import without_margins
from blockfit.network.reading.measures import (
    measure_columns,
    measures_of,
    note_unused,
    question_unused,
    with_codes_read,
)
from blockfit.network.reading.numbering import distinct_ids
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import ENDS, GraphFile, Table, shown
from blockfit.network.reading.values import MISSING, SPREADSHEET_ERRORS, aligned_ids, as_ids, truth_values

NOBODY = sorted(MISSING - SPREADSHEET_ERRORS)


def edge_list(table: Table, reading: Reading) -> GraphFile:
    ends = end_columns(table, reading)
    table = without_stray_columns(without_margins(table, ends, reading))
    check_ends(table, ends, reading)
    measures = measure_columns(table, ends, reading)
    # Gephi's column says which ties are directed.
    if (kind := table.find(["type"])) and len(table) and table[kind].dtype == pl.String:
        directions = truth_values(table[kind], {"directed": True, "undirected": False})
        measures |= {} if directions.has_nulls() else {"direction": kind}
    question_unused(table, ends, measures, reading)
    roles = dict(zip(ENDS, ends, strict=True)) | measures
    used = ", ".join(f"{shown(column)} as {role}" for role, column in roles.items())
    reading.note(table.origin, f"read as an edge list, with column {used}.")
    note_unused(table, list(roles.values()), reading)

    graph = graph_of_rows(table, _without_nobody(table, _ids(table, ends, reading), reading), measures, reading)
    if "weight" in measures:
        graph = replace(graph, ties=with_codes_read(graph.ties, reading))
    if "direction" in measures:
        return graph.with_directions(directions.filter(table.rows.is_in(graph.ties.rows.implode())))
    return replace(graph, directed=table.directed)


def graph_of_rows(table: Table, ends: list[pl.Series], measures: dict[str, str], reading: Reading) -> GraphFile:
    """A row with one end lists a node, and no tie."""
    nodes = None
    if group := measures.get("group"):
        groups = as_ids(table, table[group])
        table.refuse(groups.is_null(), groups, "the row has no group. Give it one.")
        ends = [in_group(groups, ids) for ids in ends]
    if group or any(ids.has_nulls() for ids in ends):
        listed = distinct_ids([ids.drop_nulls() for ids in ends]).to_frame("id")
        if group:
            members = pl.concat(pl.DataFrame({"id": ids, group: groups}) for ids in ends).unique()
            listed = listed.join(members, on="id", maintain_order="left")
        nodes = Table.of(table.origin, listed, named=True, unit="node")
        tied = ends[0].is_not_null() & ends[1].is_not_null()
        table, ends = table.filter(tied), [ids.filter(tied) for ids in ends]
    reading.check_size(table.origin, ties=len(table))
    cells = pl.DataFrame({"source": ends[0], "target": ends[1], **measures_of(table, measures, reading)})
    return GraphFile(table.holding(cells), nodes, lists_everyone=False)


def complete_ties(table: Table, ends: list[str], measures: dict[str, str], reading: Reading) -> Table:
    """Of a table in which every row must have both ends."""
    source, target = _ids(table, ends, reading)
    for end, other in ((source, target), (target, source)):
        table.refuse(end.is_null(), other, f"the row with {{}} has no {end.name}. Complete or remove it.")
    return graph_of_rows(table, [source, target], measures, reading).ties


def in_group(groups: pl.Series, ids: pl.Series) -> pl.Series:
    """Ids that start again in each group, made distinct."""
    return (groups.cast(pl.String) + "/" + ids.cast(pl.String)).alias(ids.name)


def _ids(table: Table, ends: list[str], reading: Reading) -> list[pl.Series]:
    numbers = [table[name].cast(pl.Int32, strict=False) for name in ends if table[name].dtype.is_integer()]
    if len(numbers) < 2 or reading.options.missing_codes or any(end.has_nulls() or (end < 0).any() for end in numbers):
        return aligned_ids(table, ends, reading)
    return numbers


def _without_nobody(table: Table, ends: list[pl.Series], reading: Reading) -> list[pl.Series]:
    """Null for the ends that name no node. R's bare NA is such, and NA among countries is not; the rest is asked."""
    if ends[0].dtype != pl.String:
        return ends
    options = reading.options
    codes = options.missing_codes + ["NA"] * (table.quotes_text and options.missing_ends != "node")
    are_countries = all((ids[:1000].str.contains("^[A-Z]{2}$") | ids[:1000].is_in(NOBODY)).all() for ids in ends)
    unclear = [] if options.missing_ends or table.typed or are_countries else [*{*NOBODY} - {*codes}]
    nobody = {"the row names nobody, and only lists a node": {"missing_ends": "nobody"}}
    for ids, other in (ends, ends[::-1]):
        if ids.has_nulls() and options.missing_ends != "nobody":
            skipping = options.adding("skip_rows", table.origin, table.rows.filter(ids.is_null())[:50])
            fault = f"the row with {{}} has no {shown(ids.name)}."
            table.refuse(ids.is_null(), other, fault, {**nobody, "that is no data": skipping})
        if ids.filter(ids.str.len_bytes() <= 4).is_in(unclear).any():
            choices = nobody | {"it is an id": {"missing_ends": "node"}}
            table.refuse(ids.is_in(unclear), ids, "{} could be a node's id, or no answer.", choices)
    codes += NOBODY * (options.missing_ends == "nobody")
    ends = [ids.set(ids.is_in(codes).fill_null(False), None) for ids in ends] if codes else ends
    if count := sum(ids.null_count() for ids in ends):
        reading.note(table.origin, f"{counted(count, 'end')} named nobody, so those rows list a node and no tie.")
    return ends
