"""Graphs that come as a list of nodes and a list of ties: igraph's, NetworkX's and GML."""

import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.edge_lists import measure_columns, note_unused, ties_from
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.formats.tables import column_of, typed_table
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import ENDS, GraphFile, shown
from blockfit.network.reading.values import as_ids

Columns = Mapping[str, Sequence[Any] | pl.Series]


def listed_graph(origin: str, nodes: Columns, ties: Columns, directed: bool | None, reading: Reading) -> GraphFile:
    """`nodes` starts with the ids, and `ties` has `source` and `target`."""
    node_table, table = (
        typed_table(origin, pl.DataFrame([column_of(*named) for named in columns.items()]), reading, unit)
        for columns, unit in ((nodes, "node"), (ties, "tie"))
    )
    node_table = node_table.holding(node_table.cells.with_columns(as_ids(node_table, node_table.cells.to_series())))
    measures = measure_columns(table, ENDS, reading)
    if "weight" in measures and table[weight := measures["weight"]].has_nulls():
        reading.note(origin, f"ties without a {shown(weight)} ({table[weight].null_count():,}) have the weight 1.")
        table = table.holding(table.cells.with_columns(table[weight].fill_null(pl.lit(1).cast(table[weight].dtype))))
    for role, column in measures.items():
        reading.note(origin, f"the ties' {shown(column)} is their {role}.")
    note_unused(table, [*ENDS, *measures.values()], reading)
    return GraphFile(ties_from(table, "source", "target", measures, reading), node_table, directed)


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


def from_igraph(
    graph: Any, reading: Reading, origin: str = "the igraph graph", names: Sequence[str] = ("name",)
) -> GraphFile:
    attributes = {name: graph.vs[name] for name in graph.vs.attributes()}
    naming = naming_attribute(origin, attributes, names, reading)
    ids = column_of("id", attributes.pop(naming) if naming else range(graph.vcount()))
    ends = pl.DataFrame(graph.get_edgelist(), dict.fromkeys(ENDS, pl.Int64), orient="row")
    ties = with_ends(ids[ends["source"]], ids[ends["target"]], {name: graph.es[name] for name in graph.es.attributes()})
    return listed_graph(origin, with_ids(ids, attributes), ties, graph.is_directed(), reading)


def read_gml(file: File, reading: Reading) -> GraphFile:
    import igraph

    reading.check_size(file.name, ties=file.data.count(b"source "))
    with parsing(file.name, "GML"), tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (path := Path(folder, "network.gml")).write_bytes(file.data)
        graph = igraph.Graph.Read_GML(str(path))
        for items in (graph.vs, graph.es):
            for name in items.attributes():
                items[name] = [_gml_value(value) for value in items[name]]
    reading.note(file.name, "read as GML, without any nested attributes, such as graphics.")
    found = from_igraph(graph, reading, file.name, ("name", "label", "id"))
    assert found.nodes is not None
    # The file's own numbering is no attribute.
    numbering = set(found.nodes.cells.columns[1:]) & {"id"}
    return GraphFile(found.ties, found.nodes.holding(found.nodes.cells.drop(numbering)), found.directed)


def with_characters(text: str) -> str:
    """Text with references such as &#233; spelt out."""
    return re.sub(r"&#(\d{1,6});", lambda code: chr(int(code[1])).encode(errors="replace").decode(), text)


def _gml_value(value: Any) -> Any:
    """igraph gives every number as a float, and a missing text as an empty one."""
    if isinstance(value, str):
        return with_characters(value) or None
    if value != value:
        return None
    return int(value) if abs(value) < 2**53 and value == int(value) else value
