"""What a path or an object holds, and which of its parts are the ties, the nodes and the pairs."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from blockfit.errors import InputError, listing
from blockfit.network.reading.ends import names_ends
from blockfit.network.reading.files import File, open_files, parsing
from blockfit.network.reading.formats import parts_of
from blockfit.network.reading.formats.bundle import MANIFEST, read_bundle
from blockfit.network.reading.formats.graphs import from_igraph, from_networkx
from blockfit.network.reading.formats.sparse import from_matrix
from blockfit.network.reading.formats.tables import from_pandas, typed_table
from blockfit.network.reading.layouts import graph_in
from blockfit.network.reading.nodes import ID_NAMES
from blockfit.network.reading.nominations import names_alters
from blockfit.network.reading.options import Reading, as_names, names_in
from blockfit.network.reading.table import ENDS, GraphFile, Part, Table, key, selected, shown
from blockfit.network.reading.waves import order_by_names

Source = Any
"""A path, a data frame, an igraph or NetworkX graph, or a NumPy or SciPy matrix."""

DOCUMENTS = re.compile(
    r"(?i)(read.?me|licen[cs]e|notes?|about|codebook|info|meta\w*)\b|.*\.(md|pdf|docx?|html?|png|r|py)$"
)
ROLE_NAMES = {
    "unobserved pairs": r"^unobserved\b",
    "pairs": r"^pairs\b|edgecov",
    "ties": r"edge|\bties?\b|link|arcs|adjacency|nomination",
    "nodes": r"node|vert(ex|ices)|attribute|actors|people",
}


def graphs_in(source: Source, reading: Reading) -> dict[str, GraphFile]:
    """One graph, or waves, by their names. A workbook or an archive may also hold tables of nodes and pairs."""
    origin, parts = _parts(source, "the data frame of ties", reading)
    roles = {"ties": parts} if len(parts) == 1 else _by_role(origin, parts, reading)
    ties = {part.name: part.content for part in roles["ties"]}
    if len(ties) < len(roles["ties"]):
        raise InputError(f"{origin}: several of its tables of ties have the same name. Give each its own.")
    chosen = names_in(reading.options.wave_order or "")
    if reading.options.separate_networks:
        ties = ties if len(parts) > 1 else {origin: parts[0].content}
    elif len(ties) > 1 and (order := chosen if chosen and set(chosen) <= set(ties) else order_by_names(list(ties))):
        if left_out := [name for name in ties if name not in order]:
            reading.note(origin, f"left out {listing(left_out)}.")
        ties = {name: ties[name] for name in order}
    else:
        waves = {f"they are waves, in the order {listing(ties)}": {"wave_order": as_names(ties)}}
        separate = {"they are separate networks": {"separate_networks": True}}
        ties = {origin: selected(origin, ties, "sets of ties", reading, {**waves, **separate})}
    nodes, pairs = (
        _only_table(origin, roles[role], role, reading) if roles.get(role) else None for role in ("nodes", "pairs")
    )
    for part in roles.get("unobserved pairs", []):
        raise InputError(f"{origin}: give {shown(part.name)} as a file of its own, `unobserved`.")
    graphs = {
        name: one if isinstance(one, GraphFile) else graph_in(_unskipped(one, reading), reading)
        for name, one in ties.items()
    }
    first = next(iter(graphs))
    return graphs | {first: replace(graphs[first], node_table=nodes, pairs=pairs or graphs[first].pairs)}


def table_in(source: Source, role: str, reading: Reading) -> Table:
    """The table of `nodes` or of `pairs`."""
    origin, parts = _parts(source, f"the data frame of {role}", reading)
    if len(parts) > 1:
        parts = [part for part in parts if _role(part, reading) == role] or parts
        reading.note(origin, f"the {role} are those of {shown(parts[0].name)}.")
    return _only_table(origin, parts, role, reading)


def files_in(source: Source, reading: Reading) -> Source:
    """A path's files, read once. Any other source stays as it is."""
    return open_files(Path(source), reading) if isinstance(source, str | os.PathLike) else source


def _parts(source: Source, frame_name: str, reading: Reading) -> tuple[str, list[Part]]:
    path, source = source, files_in(source, reading)
    if isinstance(source, list) and all(isinstance(file, File) for file in source):
        origin = source[0].name if path is source else Path(path).name
        if MANIFEST in (files := {file.name: file for file in source}):
            return origin, [Part(origin, read_bundle(origin, files, reading))]
        return origin, [part for file in _data_files(origin, source, reading) for part in parts_of(file, reading)]
    return frame_name, [Part(frame_name, _content_of(source, frame_name, reading))]


def _content_of(source: Source, frame_name: str, reading: Reading) -> GraphFile | Table:
    """An object in memory is known by its library's name, so that none has to be imported."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "igraph" in libraries:
        return from_igraph(source, reading)
    if "networkx" in libraries:
        return from_networkx(source, reading)
    if isinstance(source, np.ndarray) and source.ndim == 2 and _holds_rows(source, reading):
        return typed_table("the array", pl.DataFrame(dict(zip([*ENDS, "weight"], source.T, strict=False))), reading)
    if libraries & {"numpy", "scipy"}:
        return from_matrix("the matrix", source, reading)
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or ("pandas" in libraries and source.ndim == 2):
        with parsing(frame_name, "a table"):
            cells = from_pandas(source) if "pandas" in libraries else source.lazy().collect()
            return typed_table(frame_name, cells, reading)
    raise InputError(f"Cannot read a {type(source).__name__}. Give a path, a data frame, a graph or a matrix.")


def _holds_rows(array: np.ndarray, reading: Reading) -> bool:
    height, width = array.shape
    return width in (2, 3) and (
        reading.options.layout == "edge_list" or (height != width and not reading.options.layout)
    )


def _data_files(origin: str, files: list[File], reading: Reading) -> list[File]:
    """An archive's files without its documents."""
    if len(files) == 1:
        return files
    kept = [file for file in files if not DOCUMENTS.match(file.name)]
    if documents := [file.name for file in files if DOCUMENTS.match(file.name)]:
        reading.note(origin, f"left out {listing(documents)}.")
    if not kept:
        raise InputError(f"{origin}: the archive holds no data. Pack the network's files.")
    return kept


def _by_role(origin: str, parts: list[Part], reading: Reading) -> dict[str, list[Part]]:
    roles = defaultdict(list)
    if reading.options.select in (names := [part.name for part in parts]):
        roles["ties"] = [parts[names.index(reading.options.select)]]
    for part in parts:
        role = _role(part, reading)
        if part.name != reading.options.select:
            roles["other" if reading.options.select in names and role in ("ties", "unclear") else role].append(part)
    if not roles["ties"]:
        roles["ties"] = roles.pop(next(role for role in ("unclear", "nodes", "pairs", "other") if roles[role]))
    elif not roles["nodes"] and len(roles["unclear"]) == 1:
        roles["nodes"] = roles.pop("unclear")
    if left_out := [part.name for part in roles["other"] + roles["unclear"]]:
        reading.note(origin, f"left out {listing(left_out)}.")
    return roles


def _role(part: Part, reading: Reading) -> str:
    """By the part's name, or else by its columns' names."""
    table = part.content
    if isinstance(table, GraphFile):
        return "ties"
    if DOCUMENTS.match(part.name):
        return "other"
    for role, pattern in ROLE_NAMES.items():
        if re.search(pattern, part.name.lower().replace("_", " ")):
            return role
    top = table.top_rows()
    if any(names_ends(row) or names_alters(row) or reading.options.source_column in set(row) - {None} for row in top):
        return "ties"
    if any(key(cell) in ID_NAMES for row in top for cell in row):
        return "nodes"
    return "unclear" if table.cells.width > 1 else "other"


def _unskipped(table: Table, reading: Reading) -> Table:
    if not (spans := reading.options.rows("skip_rows", table.origin)):
        return table
    skipped = pl.any_horizontal(pl.first().is_between(span.start, span.stop - 1) for span in spans)
    kept = table.filter(table.rows.to_frame().select(~skipped).to_series())
    reading.skip(table.origin, len(table) - len(kept), "as asked")
    return kept


def _only_table(origin: str, parts: list[Part], role: str, reading: Reading) -> Table:
    if len(parts) > 1:
        names = listing(part.name for part in parts)
        raise InputError(
            f"{origin}: any of {names} could be the table of {role}. Give that table as a file of its own."
        )
    content = parts[0].content
    table = content if isinstance(content, Table) else content.nodes if role == "nodes" else content.pairs
    if table is None:
        raise InputError(f"{origin}: this is a network, not a table of {role}. Give a table with a header.")
    return _unskipped(table, reading)
