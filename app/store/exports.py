"""Writing the files that users download. This runs in the sandbox, and needs no database."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from app.store.network_files import read_network
from blockfit.export.spreadsheets import check_xlsx_shape, write_xlsx
from blockfit.network.writing import NetworkFormat, free_name, write_network


def export_network(folder: Path, format: NetworkFormat, blocks_table: Path | None, file: Path) -> None:
    network = read_network(folder)
    blocks = None
    if blocks_table:
        table, nodes = pl.read_parquet(blocks_table, glob=False), network.ids.to_frame("node")

        def of_nodes(rows: pl.DataFrame) -> pl.Series:
            return nodes.join(rows, on="node", how="left", maintain_order="left")["block"]

        if "wave" in table:
            for (wave,), rows in table.group_by("wave", maintain_order=True):
                name = free_name(f"block_{wave}", network)
                network = replace(
                    network, attributes=network.attributes | {name: of_nodes(rows).cast(int).rename(name)}
                )
        else:
            blocks = of_nodes(table)
    write_network(network, file, format, blocks=blocks)


def export_xlsx(table_file: Path, file: Path) -> None:
    table = pl.scan_parquet(table_file, glob=False)
    check_xlsx_shape(table.select(pl.len()).collect().item(), len(table.collect_schema()))
    write_xlsx(table.collect(), file)
