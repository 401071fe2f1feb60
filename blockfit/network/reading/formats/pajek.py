"""Pajek's .net and .paj files.

igraph takes a file with both arcs and edges as undirected, and fails on one with several relations.
"""

import itertools
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from blockfit.network.reading.files import File
from blockfit.network.reading.formats.graphs import naming_attribute
from blockfit.network.reading.formats.words import exploded, lines_of, node_indices, word_at, word_rows
from blockfit.network.reading.matrices import Matrix, graph_of, numbered
from blockfit.network.reading.measures import with_codes_read
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import GraphFile, Table, differ_only_untidily, selected, tidied
from blockfit.network.reading.values import required_numbers

TIE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")


class Section(NamedTuple):
    """A line such as `*Arcs :2 "likes"`, and the rows below it, each as a list of `words`."""

    kind: str
    arguments: list[str]
    heading: Table
    body: Table


def read_pajek(file: File, reading: Reading) -> GraphFile:
    sections = _sections(file)
    vertices = next((section for section in sections if section.kind == "vertices"), None)
    if vertices is None or not re.fullmatch(r"[0-9]{1,18}", "".join(vertices.arguments[:1])):
        raise (vertices or sections[0]).heading.error("the number of vertices is missing. Add it: *Vertices 20.", 0)
    nodes, second = _nodes(vertices, reading), "".join(vertices.arguments[1:2])
    ids, n_first = nodes["id"], int(second) if re.fullmatch(r"[0-9]{1,18}", second) else 0

    relations: dict[str, list[Section]] = {}
    names: dict[str, str] = {}
    for before, section in itertools.pairwise([sections[0], *sections]):
        if section.kind in TIE_SECTIONS:
            number, *name = section.arguments if "".join(section.arguments).startswith(":") else [":1"]
            names[number] = " ".join(name) or names.get(number, number[1:])
            relations.setdefault(number, []).append(section)
        elif section.kind == "vertices" and before.kind in ("partition", "vector"):
            values = _section_values(section, len(ids), reading).alias(" ".join(before.arguments) or before.kind)
            nodes = nodes.holding(nodes.cells.with_columns(values.alias("id_") if values.name == "id" else values))
        elif section is not vertices and section.kind not in ("network", "partition", "vector"):
            raise section.heading.error(f"this *{section.kind[:40]} section is not read. Save one network alone.", 0)
    reading.note(file.name, "read as Pajek, without positions, shapes and colours.")
    used = {names[number]: found for number, found in relations.items() if any(len(one.body) for one in found)}
    chosen = selected(file.name, used, "relations", reading) if used else [*itertools.chain(*relations.values())]

    ties = [_ties(section, nodes, n_first, reading) for section in chosen if len(section.body)]
    if not ties:
        cells = pl.DataFrame({"source": ids.clear(), "target": ids.clear()})
        has_arcs = any(section.kind.startswith("arcs") for section in chosen)
        return GraphFile(Table.of(file.name, cells), nodes, has_arcs, n_first=n_first)
    cells, rows = pl.concat([table.cells for table in ties]), pl.concat([table.rows for table in ties])
    table = with_codes_read(Table(file.name, cells, rows, typed=True), reading)
    return GraphFile(table, nodes, directed=not cells["undirected"].all(), n_first=n_first)


def read_partition(file: File, n_nodes: int, reading: Reading) -> pl.Series:
    """A .clu file: each vertex's cluster, in the order of the vertices."""
    return _section_values(_sections(file)[-1], n_nodes, reading)


def _section_values(section: Section, n_nodes: int, reading: Reading) -> pl.Series:
    if len(section.body) != n_nodes:
        raise section.heading.error(f"{len(section.body):,} values follow, for {n_nodes:,} nodes. Give each one.", 0)
    return required_numbers(section.body, section.body["words"].list.join(" "), "value", "Correct it.", reading)


def _sections(file: File) -> list[Section]:
    table = word_rows(file.name, lines_of(file.data))
    starts = [*word_at(table, 0).str.starts_with("*").arg_true(), len(table)]
    if not 1 < len(starts) < 10_000:
        raise table.error("a Pajek file has a few sections, such as *Vertices and *Arcs. Export it again.")
    sections = []
    for start, end in itertools.pairwise(starts):
        kind, *arguments = table["words"][start]
        sections.append(
            Section(kind[1:].lower(), arguments, table.slice(start, 1), table.slice(start + 1, end - start - 1))
        )
    return sections


def _nodes(vertices: Section, reading: Reading) -> Table:
    body = vertices.body
    nodes = numbered(body.origin, int(vertices.arguments[0]), reading)
    indices = node_indices(body, word_at(body, 0), len(nodes))
    body.refuse(~indices.is_first_distinct(), word_at(body, 0), "the vertex {} is listed twice. Keep one.")
    _refuse_intervals(body, 2)
    given = word_at(body, 1).replace("", None).fill_null(word_at(body, 0))
    if given.str.contains("&#", literal=True).any():
        given = pl.Series([re.sub(r"&#(\d{1,6});", _character, label) for label in given])
    labels = nodes["id"].clone().scatter(indices, given)
    labels = labels if differ_only_untidily(labels) else tidied(nodes.holding(labels.to_frame()), reading)["id"]
    if not len(body) or naming_attribute(body.origin, {"label": labels}, ["label"], reading):
        return nodes.holding(labels.to_frame())
    return nodes.holding(nodes.cells.with_columns(label=labels))


def _character(reference: re.Match[str]) -> str:
    return chr(int(reference[1])).encode(errors="replace").decode()


def _refuse_intervals(body: Table, first_word: int) -> None:
    last = body["words"].list.slice(first_word).list.last()
    body.refuse(
        last.str.contains(r"^\[?[\d,*-]+\]$"), last, "time intervals such as {} are not read. Save each wave apart."
    )


def _ties(section: Section, nodes: Table, n_first: int, reading: Reading) -> Table:
    body, ids = section.body, nodes["id"]
    if section.kind == "matrix":
        cells, width = exploded(body), len(ids) - n_first
        if len(cells) != (n_first or width) * width:
            raise section.heading.error(f"{len(cells):,} cells follow, for {len(ids):,} nodes. Complete the matrix.", 0)
        values = required_numbers(cells, cells["word"], "cell", "Correct it.", reading).cast(pl.Float64).to_numpy()
        sources, targets = np.divmod(np.flatnonzero(values), width)
        graph = graph_of(Matrix(nodes, sources, targets + n_first, values[values != 0], n_first), reading)
        return graph.ties.holding(graph.ties.cells.with_columns(undirected=not graph.directed))
    if section.kind.endswith("list"):
        body = exploded(body, skip=1)
        ends, weights = (body["first"], body["word"]), pl.repeat(1.0, len(body), eager=True)
    else:
        _refuse_intervals(body, 2)
        ends, third = (word_at(body, 0), word_at(body, 1)), word_at(body, 2)
        # Drawing parameters, such as `c Blue`, may stand in the weight's place.
        drawing = third.str.contains(r"^(?i:[wcpsal]|ap|l[cpr]|lphi|la|fos|font|[hak][12])$").fill_null(True)
        weights = required_numbers(body, third.set(drawing, "1"), "weight", "Correct it.", reading)
    reading.check_size(body.origin, ties=len(body))
    source, target = (ids[node_indices(body, end, len(ids))] for end in ends)
    ties = pl.DataFrame({"source": source, "target": target, "weight": weights.cast(pl.Float64)})
    return body.holding(
        ties.with_columns(undirected=pl.repeat(section.kind.startswith("edges"), len(ties), eager=True))
    )
