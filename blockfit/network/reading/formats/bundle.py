"""The archives that Blockfit writes. Nothing about them needs to be inferred."""

from dataclasses import replace

import polars as pl

from blockfit.export.spreadsheets import unescaped
from blockfit.network.network import GAPS
from blockfit.network.reading.files import File, parsing, utf8
from blockfit.network.reading.formats.graphs import listed_graph
from blockfit.network.reading.formats.pajek import read_pajek
from blockfit.network.reading.formats.tables import read_parquet
from blockfit.network.reading.options import DTYPES, AttributeType, Reading
from blockfit.network.reading.table import GraphFile, Table
from blockfit.schema import Schema

MANIFEST = "blockfit.json"
OWN_TABLES = "pairs", *GAPS


class Manifest(Schema):
    """What the tables cannot say themselves."""

    directed: bool
    attribute_types: dict[str, AttributeType]
    wave_order: list[str] | None = None
    n_first: int | None = None
    """With two modes: the nodes of the first."""


def read_bundle(origin: str, files: dict[str, File], reading: Reading) -> GraphFile:
    def cells(name: str, types: dict[str, AttributeType]) -> pl.DataFrame:
        if file := files.get(f"{name}.parquet"):
            return read_parquet(file, reading)
        return read_own_csv(files[f"{name}.csv"], types, reading)

    with parsing(origin, f"an archive of Blockfit's; if it was edited, remove {MANIFEST} from it"):
        manifest = Manifest.model_validate_json(files[MANIFEST].data)
        if net := files.get("network.net"):
            literally = replace(reading, options=reading.options.model_copy(update={"literal_codes": True}))
            ties = read_pajek(File(net.name, utf8(net, reading)), literally).ties.cells.drop("undirected", strict=False)
        else:
            ties = cells("edges", {})
        nodes = cells("nodes", manifest.attribute_types)
        graph = listed_graph(origin, nodes.to_dict(), ties.to_dict(), manifest.directed, reading)
        own = {name: cells(name, {}) for name in OWN_TABLES if files.keys() & {f"{name}.csv", f"{name}.parquet"}}
        return with_own_parts(replace(graph, n_first=manifest.n_first or 0), own, manifest.wave_order)


def with_own_parts(graph: GraphFile, own: dict[str, pl.DataFrame], wave_order: list[str] | None) -> GraphFile:
    tables = {name: Table.of(graph.ties.origin, cells, named=True, typed=True) for name, cells in own.items()}
    return replace(graph, pairs=tables.pop("pairs", None), gaps=tables, wave_order=wave_order)


def read_own_csv(file: File, types: dict[str, AttributeType], reading: Reading) -> pl.DataFrame:
    n_rows, header = file.data.count(b"\n"), file.data.partition(b"\n")[0]
    reading.check_rows(file.name, n_rows - 1)
    reading.check_size(file.name, cells=n_rows * (header.count(b",") + 1))
    # Polars leaves doubled quotes in a header as they are.
    rows = pl.read_csv(file.data, has_header=False, infer_schema=False)
    cells = unescaped(rows.slice(1).rename(dict(zip(rows.columns, rows.row(0), strict=True))))
    typed = [
        cells[name].replace_strict({"true": True, "false": False}, return_dtype=pl.Boolean)
        if kind == "boolean"
        else cells[name].cast(DTYPES[kind])
        for name, kind in types.items()
    ]
    return cells.with_columns(typed)
