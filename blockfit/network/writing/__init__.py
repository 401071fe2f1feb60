"""Writing networks, in forms that read back equal."""

import os
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal, get_args

import polars as pl

from blockfit.errors import InputError, suggestion
from blockfit.export.spreadsheets import escaped
from blockfit.network.network import Network
from blockfit.network.reading.formats.bundle import MANIFEST, Manifest
from blockfit.network.reading.options import type_of
from blockfit.network.writing.graphml import write_graphml
from blockfit.network.writing.pajek import write_net, write_partition
from blockfit.network.writing.tables import edge_table, free_name, given_wave_order, node_table, pair_tables

__all__ = ["NetworkFormat", "edge_table", "node_table", "write_network"]

NetworkFormat = Literal["csv", "parquet", "graphml", "pajek"]


def write_network(
    network: Network,
    path: str | os.PathLike[str],
    format: NetworkFormat | None = None,
    *,
    blocks: Iterable[int | str] | None = None,
) -> None:
    """Write one GraphML file, or a zip archive of CSV, Parquet or Pajek files, as a name like `school.csv.zip` says.

    `blocks`, a label for each node, becomes the attribute `block`, with a number if the network has one already.
    """
    path = Path(path)
    chosen = format or path.name.lower().removesuffix(".zip").rpartition(".")[2]
    if chosen not in get_args(NetworkFormat):
        raise InputError(f"There is no format '{chosen}'. {suggestion(chosen, get_args(NetworkFormat))}")
    if (chosen == "graphml") == (path.suffix.lower() == ".zip"):
        raise InputError(
            f"{path.name}: GraphML is one file, and the other formats are archives, whose names end in .zip."
        )
    labels = None if blocks is None else pl.Series(free_name("block", network), blocks)
    if labels is not None:
        if len(labels) != network.n_nodes:
            raise InputError(f"There are {len(labels):,} blocks' labels for {network.n_nodes:,} nodes. Give one each.")
        labels = labels.cast(pl.Int64 if labels.dtype.is_integer() else pl.String)
        network = replace(network, attributes=network.attributes | {labels.name: labels})
    # A failure leaves an earlier file of the same name whole.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with (partial := Path(folder, "partial")).open("wb") as file:
            if chosen == "graphml":
                write_graphml(network, file)
            else:
                _write_bundle(network, chosen, labels, file)
        partial.replace(path)


def _write_bundle(network: Network, format: str, blocks: pl.Series | None, file: IO[bytes]) -> None:
    types = {name: type_of(values) for name, values in network.attributes.items()}
    tables = {"nodes": node_table(network)} | ({} if format == "pajek" else {"edges": edge_table(network)})
    manifest = Manifest(
        directed=network.directed,
        attribute_types=types,
        wave_order=given_wave_order(network),
        n_first=network.n_first or None,
    )
    tables |= pair_tables(network)
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_STORED if format == "parquet" else zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2, exclude_none=True))
        for name, table in tables.items():
            with archive.open(f"{name}.{'parquet' if format == 'parquet' else 'csv'}", "w", force_zip64=True) as member:
                if format == "parquet":
                    table.write_parquet(member)
                else:
                    escaped(table).write_csv(member)
        if format == "pajek":
            with archive.open("network.net", "w", force_zip64=True) as member:
                write_net(network, member)
            if blocks is not None:
                with archive.open("blocks.clu", "w") as member:
                    write_partition(blocks, member)
