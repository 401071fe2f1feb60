"""GraphML and GEXF, streamed through expat.

igraph rounds GraphML's long integers, takes a missing value for false, and ignores a tie's own direction.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, NoReturn
from xml.parsers import expat

import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.formats.bundle import OWN_TABLES, read_own_csv, with_own_parts
from blockfit.network.reading.formats.graphs import listed_graph, naming_attribute, with_ends, with_ids
from blockfit.network.reading.options import Reading, names_in
from blockfit.network.reading.table import GraphFile, Table, shown
from blockfit.network.reading.values import truth_values

MAX_DEPTH = 50
TYPES = dict.fromkeys(["byte", "short", "int", "integer", "long", "biginteger"], pl.Int64) | dict.fromkeys(
    ["float", "double", "bigdecimal"], pl.Float64
)
GEXF_TIMES = {"start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals"}
OWN_KEY, WAVES_KEY = "blockfit.{}", "blockfit.waves"


def read_xml(file: File, reading: Reading) -> GraphFile:
    document = (_Gexf if re.search(rb"<gexf[\s>]", file.data[:2000]) else _GraphML)(file.name, reading)
    with parsing(file.name, document.format):
        document.parser.Parse(file.data, True)
    if document.edge_default is None:
        raise InputError(f"{file.name}: this XML holds no graph. Export the network as GraphML.")
    reading.note(file.name, f"read as {document.format}.")

    ids, sources, targets = (
        pl.Series(ends, dtype=pl.String) for ends in (document.ids, document.sources, document.targets)
    )
    attributes = document.columns("node", len(ids))
    if b"Created by igraph" in file.data[:1000] and naming_attribute(file.name, attributes, ["name"], reading):
        names = attributes.pop("name").cast(pl.String)
        ids, sources, targets = names, sources.replace(ids, names), targets.replace(ids, names)
    if isinstance(document, _Gexf) and "label" in attributes and attributes["label"].equals(ids):
        del attributes["label"]
    ties = with_ends(sources, targets, document.columns("edge", len(sources)))
    directed = {"directed": True, "undirected": False}.get(document.edge_default)
    graph = listed_graph(file.name, with_ids(ids, attributes), ties, directed, reading)
    texts = {name: document.values["graph"][OWN_KEY.format(name)].get(0) for name in OWN_TABLES}
    with parsing(file.name, "GraphML"):
        own = {name: read_own_csv(File(file.name, text.encode()), {}, reading) for name, text in texts.items() if text}
        graph = replace(graph, n_first=int(document.values["graph"][OWN_KEY.format("n_first")].get(0) or 0))
        graph = with_own_parts(graph, own, names_in(document.values["graph"][WAVES_KEY].get(0) or ""))
    return graph.with_directions(truth_values(pl.Series(document.directions, dtype=pl.String)))


class _GraphML:
    """Collects what the elements say. `values[kind][key][index]` is the text of a node's or an edge's data."""

    format = "GraphML"

    def __init__(self, origin: str, reading: Reading) -> None:
        self.origin, self.reading = origin, reading
        self.ids: list[str | None] = []
        self.sources: list[str | None] = []
        self.targets: list[str | None] = []
        self.directions: list[str | None] = []
        self.keys: dict[str, dict[str, str]] = {}
        self.values: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
        self.edge_default: str | None = None
        self.open: list[tuple[str, dict[str, str]]] = []
        self.text: list[str] = []
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self.refuse_entity

    def start(self, tag: str, fields: dict[str, str]) -> None:
        if not self.open and tag != self.format.lower():
            self.refuse(f"this is {shown(tag)} XML, not GraphML. Export the network as GraphML.")
        self.open.append((tag, fields))
        self.text.clear()
        if tag == "edge":
            self.sources.append(fields.get("source"))
            self.targets.append(fields.get("target"))
            self.directions.append(fields.get("directed"))
            if len(self.sources) > self.reading.limits.max_ties:
                self.reading.check_size(self.origin, ties=len(self.sources))
        elif tag == "node":
            self.ids.append(fields.get("id"))
            self.reading.check_size(self.origin, nodes=len(self.ids))
        elif tag == "key":
            self.keys[fields.get("id", "")] = fields
        elif tag == "hyperedge" or (tag == "graph" and self.edge_default is not None):
            self.refuse("hyperedges, nested graphs and a second graph are not read. Export one plain graph.")
        elif tag == "graph":
            self.edge_default = fields.get("edgedefault", "")
        if len(self.open) > MAX_DEPTH:
            self.refuse("the elements are nested too deeply. Export the network again.")

    def end(self, tag: str) -> None:
        fields = self.open.pop()[1]
        if tag == "data":
            self.give(self.open[-1][0], fields.get("key", ""), "".join(self.text))
        elif tag == "default":
            self.open[-1][1]["default"] = "".join(self.text)
        self.text.clear()

    def give(self, kind: str, key: str, text: str) -> None:
        """A value of the latest node or edge, or of the graph."""
        index = len(self.ids) - 1 if kind == "node" else len(self.sources) - 1 if kind == "edge" else 0
        self.values[kind][key][index] = text

    def refuse_entity(self, *_: Any) -> None:
        self.refuse("XML entities are never resolved. Write their text in their place.")

    def refuse(self, message: str) -> NoReturn:
        raise InputError(f"{self.origin}, row {self.parser.CurrentLineNumber}: {message}")

    def columns(self, kind: str, length: int) -> dict[str, pl.Series]:
        declared = [name for name, key in self.keys.items() if key.get("for") == kind or "default" in key]
        names = [name for name in declared if self.keys[name].get("for", "all") in (kind, "all")]
        names = list(dict.fromkeys([*names, *self.values[kind]]))
        self.reading.check_size(self.origin, cells=len(names) * length)
        columns: dict[str, pl.Series] = {}
        for name in names:
            key, given = self.keys.get(name, {}), self.values[kind][name]
            if "yfiles.type" not in key:
                text = pl.Series([given.get(index, key.get("default")) for index in range(length)], dtype=pl.String)
                values = self.typed(text.alias(key.get("attr.name", name)), key.get("attr.type", "string"), kind)
                # NetworkX declares a key for each type that an attribute's values have. Blanks have none.
                twins = [columns.get(values.name, values), values]
                filled = [one for one in twins if one.cast(pl.String).str.contains(r"\S").any()] or twins[:1]
                columns[values.name] = pl.select(pl.coalesce(filled)).to_series() if values.name in columns else values
        return columns

    def typed(self, text: pl.Series, declared: str, kind: str) -> pl.Series:
        table = Table.of(self.origin, text.to_frame(), unit=kind, named=True)
        bare = text.str.strip_chars().replace("", None)
        if declared == "boolean":
            values = truth_values(bare)
        elif declared in TYPES and not (TYPES[declared] == pl.Int64 and bare.str.contains(r"^-?\d{20}").any()):
            values = bare.cast(TYPES[declared], strict=False)
        else:
            return text
        table.refuse(
            values.is_null() & bare.is_not_null(), text, f"{{}} in {shown(text.name)} is no {declared}. Correct it."
        )
        return values


class _Gexf(_GraphML):
    """GEXF says the same in other words."""

    format = "GEXF"

    def start(self, tag: str, fields: dict[str, str]) -> None:
        if tag in ("node", "edge", "attvalue", "spell", "slice") and not GEXF_TIMES.isdisjoint(fields):
            self.refuse("time intervals are not read. Export each wave apart.")
        if tag == "nodes" and self.open[-1][0] == "node":
            self.refuse("nested nodes are not read. Export one plain graph.")
        if tag == "graph":
            fields["edgedefault"] = "directed" if fields.get("defaultedgetype") == "directed" else "undirected"
        elif tag == "edge" and "type" in fields:
            fields["directed"] = str(fields["type"] == "directed")
        elif tag == "attribute":
            kind, name = self.open[-1][1].get("class", "node"), fields.get("title", fields["id"])
            tag = "key"
            fields = {
                "id": f"{kind} {fields['id']}",
                "for": kind,
                "attr.name": name,
                "attr.type": fields.get("type", "").lower(),
            }
        super().start(tag, fields)
        if tag == "attvalue":
            kind = self.open[-3][0]
            self.give(kind, f"{kind} {fields.get('for') or fields['id']}", fields["value"])
        elif (name := {"node": "label", "edge": "weight"}.get(tag, "")) in fields:
            self.give(tag, name, fields[name])
