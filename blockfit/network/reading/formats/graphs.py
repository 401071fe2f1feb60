"""Graphs that come as a list of nodes and a list of ties: igraph's, NetworkX's, and those of graph formats."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.edge_lists import complete_ties
from blockfit.network.reading.formats.tables import column_of, typed_table
from blockfit.network.reading.measures import measure_columns, note_unused
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import ENDS, GraphFile, differ_only_untidily, shown
from blockfit.network.reading.values import as_ids

Columns = Mapping[str, Sequence[Any] | pl.Series]


def listed_graph(origin: str, nodes: Columns, ties: Columns, directed: bool | None, reading: Reading) -> GraphFile:
    """`nodes` starts with the ids, and `ties` has `source` and `target`."""
    node_cells, tie_cells = (pl.DataFrame([column_of(*named) for named in one.items()]) for one in (nodes, ties))
    verbatim = [node_cells.columns[0], *ENDS] if differ_only_untidily(node_cells.to_series()) else []
    node_table = typed_table(origin, node_cells, reading, "node", verbatim)
    table = typed_table(origin, tie_cells, reading, "tie", verbatim)
    node_table = node_table.holding(node_table.cells.with_columns(as_ids(node_table, node_table.cells.to_series())))
    measures = measure_columns(table, ENDS, reading)
    measures.pop("group", None)
    if "weight" in measures and table[weight := measures["weight"]].has_nulls():
        reading.note(origin, f"ties without a {shown(weight)} ({table[weight].null_count():,}) have the weight 1.")
        table = table.holding(table.cells.with_columns(table[weight].fill_null(pl.lit(1).cast(table[weight].dtype))))
    for role, column in measures.items():
        reading.note(origin, f"the ties' {shown(column)} is their {role}.")
    note_unused(table, [*ENDS, *measures.values()], reading)
    return GraphFile(complete_ties(table, ENDS, measures, reading), node_table, directed)


def columns_of(origin: str, records: Sequence[Mapping[Any, Any]], reading: Reading) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    reading.check_size(origin, cells=len(names) * len(records))
    return {str(name): [record.get(name) for record in records] for name in names}


def with_ids(ids: Sequence[Any] | pl.Series, attributes: Columns) -> Columns:
    """The ids, under a name that no attribute has, and then the attributes."""
    name = "id"
    while name in attributes:
        name = f"node_{name}"
    return {name: ids, **attributes}


def with_ends(sources: Sequence[Any] | pl.Series, targets: Sequence[Any] | pl.Series, attributes: Columns) -> Columns:
    return {**attributes, "source": sources, "target": targets}


def naming_attribute(origin: str, attributes: Columns, usual: Iterable[str], reading: Reading) -> str | None:
    """The first of the usual attributes that gives each node a name of its own."""
    for name in (name for name in usual if name in attributes):
        values = column_of(name, attributes[name])
        if not values.dtype.is_nested() and values.drop_nulls().n_unique() == len(values):
            reading.note(origin, f"the nodes' ids are their {shown(name)}.")
            return name
        reading.note(origin, f"{shown(name)} does not tell all nodes apart, so it is an attribute and not the id.")
    return None


def from_networkx(graph: Any, reading: Reading) -> GraphFile:
    origin, ties = "the NetworkX graph", list(graph.edges(data=True))
    if len(set(map(str, graph))) < len(graph):
        raise InputError(f"{origin}: some nodes, such as 1 and '1', are the same as text. Relabel them.")
    nodes = with_ids([str(node) for node in graph], columns_of(origin, [graph.nodes[node] for node in graph], reading))
    ends = [str(tie[0]) for tie in ties], [str(tie[1]) for tie in ties]
    columns = with_ends(*ends, columns_of(origin, [tie[2] for tie in ties], reading))
    return listed_graph(origin, nodes, columns, graph.is_directed(), reading)


def from_igraph(graph: Any, reading: Reading) -> GraphFile:
    origin, attributes = "the igraph graph", {name: graph.vs[name] for name in graph.vs.attributes()}
    naming = naming_attribute(origin, attributes, ["name"], reading)
    ids = column_of("id", attributes.pop(naming) if naming else range(graph.vcount()))
    ends = pl.DataFrame(graph.get_edgelist(), dict.fromkeys(ENDS, pl.Int64), orient="row")
    ties = with_ends(ids[ends["source"]], ids[ends["target"]], {name: graph.es[name] for name in graph.es.attributes()})
    return listed_graph(origin, with_ids(ids, attributes), ties, graph.is_directed(), reading)
