"""R's .rds and .RData files: statnet networks, data frames and matrices. They are parsed as data; nothing is run."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.formats.graphs import columns_of, listed_graph, naming_attribute, with_ends, with_ids
from blockfit.network.reading.formats.tables import column_of, typed_table
from blockfit.network.reading.headers import UNNAMED
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import GAP, GraphFile, Part, Table, selected
from blockfit.network.reading.waves import order_by_names

RObject = Any
BYTES_A_VALUE = 8


def read_r_data(file: File, reading: Reading) -> list[Part]:
    with parsing(file.name, "R data"):
        root = _parsed(file, reading)
        objects = dict(_tagged(root)) if root.info.type.name == "LIST" else {file.name: root}
        networks = {name: found for name, value in objects.items() if (found := _networks_in(value))}
        if networks and reading.options.select not in objects.keys() - networks.keys():
            chosen = selected(file.name, networks, "networks", reading)
            reading.note(file.name, "read as a statnet network." if len(chosen) == 1 else "read as a list of waves.")
            return [
                Part(
                    f"wave {number}",
                    _network(file.name if len(chosen) == 1 else f"{file.name}, network {number}", one, reading),
                )
                for number, one in enumerate(chosen, 1)
            ]
        tables = {
            name: _table(file.name if len(objects) == 1 else f"{file.name}, object {name}", value, reading)
            for name, value in objects.items()
        }
    if parts := [Part(name, table) for name, table in tables.items() if table is not None]:
        return parts
    raise InputError(
        f"{file.name}: it holds no statnet network, data frame or matrix. Convert an igraph graph with "
        "intergraph::asNetwork, or write it as GraphML."
    )


def _parsed(file: File, reading: Reading) -> RObject:
    import rdata.parser

    from blockfit.network.reading.formats.r_parser import parse_r_data

    def bounded(name: bytes) -> Any:
        """R stores 1:n as its length, which could be any."""

        def expand(state: RObject) -> Any:
            reading.spend(file.name, BYTES_A_VALUE * max(int(state.value[0]), 0))
            return rdata.parser.DEFAULT_ALTREP_MAP[name](state)

        return expand

    sequences = {name: bounded(name) for name in (b"compact_intseq", b"compact_realseq")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return parse_r_data(file.data, {**rdata.parser.DEFAULT_ALTREP_MAP, **sequences}, reading.options.encoding)


def _tagged(pairs: RObject) -> Iterator[tuple[str, RObject]]:
    while pairs is not None and pairs.info.type.name == "LIST":
        yield _text((pairs.tag.referenced_object or pairs.tag).value) or "", pairs.value[0]
        pairs = pairs.value[1]


def _text(characters: RObject) -> str | None:
    return None if characters.value is None else characters.value.decode()


def _attribute(value: RObject, name: str) -> list[Any]:
    return _attribute_in(value.attributes, name)


def _attribute_in(attributes: RObject, name: str) -> list[Any]:
    return next((_vector(found) for tag, found in _tagged(attributes) if tag == name), [])


def _once_each(convert: Callable[[RObject], Any], values: list[RObject]) -> list[Any]:
    """The parser gives the same object for the same bytes."""
    distinct = {id(value): value for value in values}
    converted = {key: convert(value) for key, value in distinct.items()}
    return [converted[id(value)] for value in values]


def _vector(value: RObject) -> list[Any]:
    """Python's values, with None for NA. A list's items stay R objects."""
    kind = value.info.type.name
    if kind not in ("INT", "REAL", "LGL"):
        return [_text(item) for item in value.value] if kind == "STR" else value.value if kind == "VEC" else []
    items = [None if item != item else item for item in value.value.tolist()]
    if value.attributes is None:
        return items
    if levels := _attribute(value, "levels"):
        return [item and levels[item - 1] for item in items]
    classes = _attribute(value, "class")
    if "integer64" in classes:  # whole numbers in the bytes of doubles, of which the least is NA
        return [None if item == -(2**63) else item for item in np.ma.getdata(value.value).view(np.int64).tolist()]
    if seconds := 86400 if "Date" in classes else "POSIXct" in classes:
        return (pl.Series(items, dtype=pl.Float64) * seconds * 1e6).cast(pl.Datetime("us")).to_list()
    return items


def _fields(value: RObject) -> dict[str, RObject]:
    return dict(zip(_attribute(value, "names"), _vector(value), strict=False))


def _record(value: RObject) -> dict[str, Any]:
    """A named list's single values. Anything else is a list."""
    vectors = {
        name: _vector(field) if field.info.type.name != "VEC" else [[]] for name, field in _fields(value).items()
    }
    return {name: vector[0] if len(vector) == 1 else vector or None for name, vector in vectors.items()}


def _networks_in(value: RObject) -> list[RObject]:
    """The network, or the networks of a list that holds nothing else."""
    if "network" in _attribute(value, "class"):
        return [value]
    items = _vector(value) if value.info.type.name == "VEC" else []
    if order := order_by_names(names := [name or "" for name in _attribute(value, "names")]):
        items = [items[names.index(name)] for name in order] if items else []
    return items if all("network" in _attribute(item, "class") for item in items) else []


def _network(origin: str, value: RObject, reading: Reading) -> GraphFile:
    fields = _fields(value)
    settings = _record(fields["gal"])
    if settings.get("hyper") or "networkDynamic" in _attribute(value, "class"):
        raise InputError(f"{origin}: hypergraphs and networkDynamic objects are not read. Save a list of networks.")
    attributes = columns_of(origin, _once_each(_record, _vector(fields["val"])), reading)
    attributes.pop("na", None)
    naming = naming_attribute(origin, attributes, ["vertex.names"], reading)
    ids = column_of("id", attributes.pop(naming) if naming else range(1, int(settings["n"]) + 1))

    # A deleted tie leaves NULL in its place.
    ties = [tie for tie in _vector(fields["mel"]) if tie.value is not None]
    names = _once_each(lambda attributes: _attribute_in(attributes, "names"), [tie.attributes for tie in ties])
    senders, receivers, records = (
        [tie.value[own.index(name)] for tie, own in zip(ties, names, strict=True)] for name in ("outl", "inl", "atl")
    )
    sources, targets = (
        ids[np.array([node.value[0] for node in end], np.uint32) - np.uint32(1)] for end in (senders, receivers)
    )
    values = columns_of(origin, _once_each(_record, records), reading)
    missing = pl.Series(values.pop("na", []), dtype=pl.Boolean)
    graph = listed_graph(
        origin, with_ids(ids, attributes), with_ends(sources, targets, values), bool(settings["directed"]), reading
    )
    graph = replace(graph, n_first=int(settings.get("bipartite") or 0))
    if not missing.any():
        return graph
    reading.note(origin, f"read {counted(int(missing.sum()), 'tie')} marked NA as unobserved.")
    weights = pl.col("weight") if "weight" in graph.ties.cells else pl.lit(1.0)
    marked = {"weight": pl.when(missing).then(0.0).otherwise(weights), GAP: pl.when(missing).then(pl.lit("unobserved"))}
    return replace(graph, ties=graph.ties.holding(graph.ties.cells.with_columns(**marked)))


def _table(origin: str, value: RObject, reading: Reading) -> Table | None:
    shape = _attribute(value, "dim")
    if "data.frame" in _attribute(value, "class"):
        side = _attribute(value, "row.names")
        columns = {name: _vector(column) for name, column in _fields(value).items()}
    elif len(shape) == 2 and value.info.type.name != "VEC":
        reading.check_size(origin, cells=max(shape[0], 1) * shape[1])
        side, top = map(_vector, _attribute(value, "dimnames")) if _attribute(value, "dimnames") else ([], [])
        cells = _vector(value)
        if len(set(top)) < len(top):
            raise InputError(f"{origin}: several columns have the same name. Give each its own.")
        names = top or [f"V{number + 1}" if side else str(number + 1) for number in range(shape[1])]
        columns = {name: cells[index * shape[0] : (index + 1) * shape[0]] for index, name in enumerate(names)}
        if shape[0] == shape[1] > 2 or (side and top and min(shape) > 2):
            # In a matrix of ties, NA is a missing tie, and an empty cell would be none.
            columns = {name: ["NA" if cell is None else cell for cell in column] for name, column in columns.items()}
    else:
        return None
    if side and isinstance(side[0], str):
        columns = {UNNAMED.format(1): side, **columns}
    return typed_table(origin, pl.DataFrame([column_of(*named) for named in columns.items()]), reading)
