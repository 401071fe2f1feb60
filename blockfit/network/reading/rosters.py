"""One list of nodes from all that the files give: a node table, and each wave's own list."""

from typing import NamedTuple

import polars as pl

from blockfit.network.reading.nodes import attributes_of, node_table, one_row_a_node
from blockfit.network.reading.numbering import distinct_ids, places_of
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import ENDS, GraphFile, Table
from blockfit.network.times import PRESENCE


class _List(NamedTuple):
    wave: int
    table: Table
    is_complete: bool
    """Whether the nodes that it lacks are not in its wave."""


def listed_nodes(
    graphs: list[GraphFile], table: Table | None, reading: Reading
) -> tuple[pl.Series, dict[str, pl.Series], str]:
    """The ids, the attributes, and the name of the list that every tie's ends must be in."""
    lists, table = _lists(graphs, table, reading)
    if table is not None:
        ids, attributes, listed_in = _ids(table), attributes_of(table, reading), table.origin
    else:
        unlisted = [graph.ties[end] for graph in graphs if graph.nodes is graph.node_table is None for end in ENDS]
        ids = pl.concat([_ids(one.table) for one in lists] + ([distinct_ids(unlisted)] if unlisted else []))
        ids = ids.unique(maintain_order=True) if len(graphs) > 1 else ids
        attributes, listed_in = {}, "the file's list of nodes"

    seen = pl.repeat(table is not None, len(ids), eager=True)
    for wave, listed, is_complete in lists:
        rows = pl.int_range(len(ids), eager=True)
        if not _ids(listed).equals(ids):
            fault = f"the node {{}} is not in {listed_in}. Add it there, or correct the id."
            listed.refuse(places_of(_ids(listed), ids).is_null(), _ids(listed), fault)
            rows = places_of(ids, _ids(listed))
        here = rows.is_not_null()
        for name, values in attributes_of(listed, reading).items():
            values, earlier, both = values.gather(rows), attributes.get(name), seen & here
            # Lists that agree on the nodes that they share give one attribute.
            if earlier is not None and earlier.filter(both).equals(values.filter(both), check_dtypes=True):
                values = earlier.fill_null(values)
            elif earlier is not None:
                reading.note(listed.origin, f"its '{name}' differs from the one before, and is named '{name}_{wave}'.")
                name = f"{name}_{wave}"
            attributes[name] = values.alias(name)
        seen |= here
        if is_complete and rows.has_nulls():
            attributes[f"{PRESENCE}_{wave}"] = here.alias(f"{PRESENCE}_{wave}")
            remedy = "If they only have no ties, set `always_present` to true."
            reading.note(listed.origin, f"nodes that it lacks ({rows.null_count():,}) are not in this wave. {remedy}")
    return ids, attributes, listed_in


def _lists(graphs: list[GraphFile], table: Table | None, reading: Reading) -> tuple[list[_List], Table | None]:
    """The waves' own lists, and the table for all waves. The only node table in a workbook or archive is that."""
    are_waves = len(graphs) > 1 and "wave" not in graphs[0].ties.cells and not reading.options.always_present
    sheets = {wave: graph.node_table for wave, graph in enumerate(graphs, 1) if graph.node_table is not None}
    if table is None and len(sheets) == 1:
        table = sheets.popitem()[1]
    lists = [
        _List(wave, one_row_a_node(graph.nodes, reading), are_waves and graph.lists_everyone and wave not in sheets)
        for wave, graph in enumerate(graphs, 1)
        if graph.nodes is not None
    ]
    known = [graph.ties[end] for graph in graphs if graph.nodes is None for end in ENDS]
    known += [_ids(one.table) for one in lists]

    def read(sheet: Table) -> Table:
        sample = pl.concat([ids.head(50_000).cast(pl.String).alias("id") for ids in known])
        return one_row_a_node(node_table(sheet, sample, reading), reading)

    lists += [_List(wave, read(sheet), are_waves and len(sheets) > 1) for wave, sheet in sheets.items()]
    return lists, None if table is None else read(table)


def _ids(listed: Table) -> pl.Series:
    return listed.cells.to_series().alias("id")
