"""Writing the files that users download. This runs in the sandbox, and needs no database."""

from pathlib import Path

import polars as pl

from app.store.network_files import read_network
from blockfit.export.spreadsheets import check_xlsx_shape, write_xlsx
from blockfit.network.writing import NetworkFormat, write_network


def export_network(folder: Path, format: NetworkFormat, blocks_table: Path | None, file: Path) -> None:
    network = read_network(folder)
    blocks = None
    if blocks_table:
        table = pl.read_parquet(blocks_table, columns=["node", "block"], glob=False)
        blocks = network.ids.to_frame("node").join(table, on="node", how="left", maintain_order="left")["block"]
    write_network(network, file, format, blocks=blocks)


def export_xlsx(table_file: Path, file: Path) -> None:
    table = pl.scan_parquet(table_file, glob=False)
    check_xlsx_shape(table.select(pl.len()).collect().item(), len(table.collect_schema()))
    write_xlsx(table.collect(), file)
