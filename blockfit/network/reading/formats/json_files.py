"""JSON: node-link graphs, and tables as records, rows, columns or a record a line."""

import json
import re
from typing import Any

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.ends import names_ends, usual_ends
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.formats.graphs import columns_of, listed_graph, with_ends, with_ids
from blockfit.network.reading.formats.tables import column_of, typed_table
from blockfit.network.reading.nodes import ID_NAMES
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import GraphFile, Part, Table, key, tidied, without_empty_rows


def read_json(file: File, reading: Reading) -> list[Part]:
    with parsing(file.name, "JSON"):
        reading.check_rows(file.name, max(file.data.count(b"{"), file.data.count(b"[")) // 2)
        one_a_line = re.match(rb"\s*[\[{].*[\]}][ \t]*\n\s*[\[{]", file.data)
        content = (
            [json.loads(line) for line in file.data.splitlines() if line.strip()]
            if one_a_line
            else json.loads(file.data)
        )
        if isinstance(content, dict):
            content = content.get("elements", content)
        if isinstance(content, dict) and content.keys() & {"links", "edges"}:
            return [Part(file.name, _node_link(file.name, content, reading))]
        return [Part(file.name, _table(file.name, content, reading))]


def _node_link(origin: str, content: dict[str, Any], reading: Reading) -> GraphFile | Table:
    links = content["links" if "links" in content else "edges"]
    if "nodes" not in content:
        return _table(origin, links, reading)
    nodes, ties = (
        _columns(origin, content["nodes"], ["id"], reading),
        _columns(origin, links, ["source", "target"], reading),
    )
    ends = usual_ends(list(ties)) if ties else ("source", "target")
    naming = next((name for usual in ["id", "key", *ID_NAMES] for name in nodes if key(name) == usual), None)
    if ends is None or naming is None:
        raise InputError(f"{origin}: each node needs an `id`, and each link a `source` and a `target`. Add them.")
    ids, (sources, targets) = nodes.pop(naming), (ties.pop(end, []) for end in ends)
    if all(type(name) is str and not name.isdigit() for name in ids) and set(map(type, sources + targets)) == {int}:
        reading.note(origin, "the links give their nodes by position, from 0.")
        at = dict(enumerate(ids))
        sources, targets = ([at.get(place, place) for place in end] for end in (sources, targets))
    reading.note(origin, "read as node-link JSON.")
    directed = content["directed"] if isinstance(content.get("directed"), bool) else None
    return listed_graph(origin, with_ids(ids, nodes), with_ends(sources, targets, ties), directed, reading)


def _columns(origin: str, items: list[Any], names: list[str], reading: Reading) -> dict[str, list[Any]]:
    """Records as columns. Cytoscape wraps each in `data`, and a bare value or list has the given names."""
    records = [
        (item["data"] if isinstance(item.get("data"), dict) else item)
        if isinstance(item, dict)
        else dict(zip([*names, "weight"], item if isinstance(item, list) else [item], strict=False))
        for item in items
    ]
    return columns_of(origin, records, reading)


def _table(origin: str, content: Any, reading: Reading) -> Table:
    if isinstance(content, dict) and {"columns", "data"} <= content.keys():
        content = [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
    if isinstance(content, list) and content and all(isinstance(row, list) for row in content):
        grid = columns_of(origin, [dict(enumerate(row, 1)) for row in content], reading)
        if not any(isinstance(cell, list | dict) for row in content for cell in row):
            text = {name: [None if cell is None else str(cell) for cell in cells] for name, cells in grid.items()}
            table = Table.of(origin, pl.DataFrame(text, dict.fromkeys(text, pl.String)))
            return without_empty_rows(tidied(table, reading), reading)
    elif isinstance(content, list) and content and all(isinstance(row, dict) for row in content):
        return _named(origin, columns_of(origin, content, reading), reading)
    elif isinstance(content, dict) and _are_column_names(list(content), reading):
        if all(isinstance(column, dict) for column in content.values()):
            rows = dict.fromkeys(row for column in content.values() for row in column)
            reading.check_size(origin, cells=len(rows) * len(content))
            return _named(origin, {name: list(map(column.get, rows)) for name, column in content.items()}, reading)
        is_record = not any(isinstance(column, list) for column in content.values())
        return _named(origin, {name: [value] for name, value in content.items()} if is_record else content, reading)
    raise InputError(
        f"{origin}: this JSON is no table and no graph. Give a list of records with `source` and `target`, or an "
        "object with `nodes` and `links`."
    )


def _are_column_names(names: list[str], reading: Reading) -> bool:
    """The keys could also be nodes, each with its neighbours."""
    chosen = {reading.options.source_column, reading.options.id_column} & set(names)
    return names_ends(names) or bool(chosen) or any(key(name) in ID_NAMES for name in names)


def _named(origin: str, columns: dict[str, list[Any]], reading: Reading) -> Table:
    reading.note(origin, "read as a table in JSON.")
    return typed_table(origin, pl.DataFrame([column_of(*named) for named in columns.items()]), reading, "record")
