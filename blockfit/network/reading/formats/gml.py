"""GML. igraph refuses Gephi's ids, rounds long integers, and ignores a tie's own direction."""

import html
import re

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.files import File
from blockfit.network.reading.formats.graphs import listed_graph, naming_attribute, with_ends, with_ids
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import ENDS, GraphFile, Table

TOKEN = r'"[^"]*"|[\[\]]|#.*|[^\s\[\]"]+'


def read_gml(file: File, reading: Reading) -> GraphFile:
    reading.check_size(file.name, ties=file.data.count(b"source "))
    text = file.data.decode()
    if 'Creator "Gephi"' in text[:1000]:  # which leaves ids bare, even those with spaces
        text = re.sub(r'(?m)^( *(?:id|source|target) )([^"\n]*[^"\d\n][^"\n]*)$', r'\1"\2"', text)
    entries = _entries(file.name, text)
    nodes, ties = (_columns(file.name, entries, kind, reading) for kind in ("node", "edge"))
    reading.note(file.name, "read as GML, without any nested attributes, such as graphics.")
    empty = pl.Series(dtype=pl.String)
    naming = naming_attribute(file.name, nodes, ["name", "label"], reading)
    ids, ends = nodes.pop("id", empty).cast(pl.String), [ties.pop(end, empty).cast(pl.String) for end in ENDS]
    counts = [entries.filter(depth=1, key=kind).height for kind in ("node", "edge", "edge")]
    if [column.count() for column in (ids, *ends)] != counts or ids.n_unique() < len(ids):
        raise InputError(f"{file.name}: each node needs an id of its own, and each edge two ends. Add them.")
    for end in ends:
        table = Table.of(file.name, end.to_frame(), unit="edge")
        table.refuse(~end.is_in(ids.implode()), end, "no node has the id {}. Add it, or correct the edge.")
    if naming:
        names = nodes.pop(naming).cast(pl.String)
        ids, ends = names, [end.replace_strict(ids, names, return_dtype=pl.String) for end in ends]
    own = ties.pop("directed", empty).cast(pl.String) == "1"
    directed = "1" in entries.filter(depth=1, key="directed")["value"]
    graph = listed_graph(file.name, with_ids(ids, nodes), with_ends(ends[0], ends[1], ties), directed, reading)
    return graph.with_directions(own)


def _entries(origin: str, text: str) -> pl.DataFrame:
    """Each `key` with its `value`, which may open a list, and the number of lists around it as its `depth`."""
    tokens = pl.Series([text]).str.extract_all(TOKEN).explode()
    tokens = tokens.filter(~tokens.str.starts_with("#"))
    closes = tokens == "]"
    depths = ((tokens == "[").cast(pl.Int32) - closes.cast(pl.Int32)).cum_sum()
    words = tokens.filter(~closes)
    keys, values = words.gather_every(2), words.gather_every(2, offset=1)
    if depths[-1] or (depths < 0).any() or len(keys) != len(values) or keys.str.contains(r'^["\[\d]').any():
        raise InputError(f"{origin}: cannot be read as GML (a value or a bracket is missing). Export it again.")
    entries = pl.DataFrame({"key": keys, "value": values, "depth": depths.filter(~closes).gather_every(2)})
    if entries.filter(key="graph", value="[").height > 1:
        raise InputError(f"{origin}: nested graphs and a second graph are not read. Export one plain graph.")
    return entries


def _columns(origin: str, entries: pl.DataFrame, kind: str, reading: Reading) -> dict[str, pl.Series]:
    """The single values of each `node`, or of each `edge`."""
    is_item = pl.col("depth") == 1
    entries = entries.with_columns(
        item=(is_item & (pl.col("key") == kind)).cum_sum(), kind=pl.when(is_item).then("key").forward_fill()
    )
    n_items, fields = entries["item"][-1], entries.filter(pl.col("value") != "[", depth=2, kind=kind)
    reading.check_size(origin, cells=n_items * fields["key"].n_unique())
    columns = {}
    for (name,), given in fields.group_by("key", maintain_order=True):
        if given["item"].is_duplicated().any():
            reading.note(origin, f"left out '{name}', whose values are not single.")
        else:
            text = pl.repeat(None, n_items, dtype=pl.String, eager=True).scatter(given["item"] - 1, given["value"])
            columns[name] = _typed(text.alias(name), as_text=name in ("id", *ENDS))
    return columns


def _typed(text: pl.Series, *, as_text: bool) -> pl.Series:
    """Numbers are bare. Those too long to hold exactly stay text."""
    text = text.set(text.is_in(['""', "NaN", "NAN"]), None) if not as_text else text
    for dtype in () if as_text else (pl.Int64, pl.Float64):
        numbers = text.cast(dtype, strict=False)
        if numbers.count() == text.count() and (dtype == pl.Int64 or not text.str.contains(r"^-?\d{16,}$").any()):
            return numbers
    text = text.str.strip_chars('"')
    if not text.str.contains("&", literal=True).any():
        return text
    return text.map_elements(lambda one: re.sub(r"&#?\w+;", lambda code: html.unescape(code[0]), one), pl.String)
