"""Pajek's .net and .clu files."""

from typing import IO

import polars as pl

from blockfit.errors import InputError
from blockfit.network.levels import levels_of
from blockfit.network.network import Network
from blockfit.network.writing.tables import numbered_ties

REFERENCES = {'"': "&#34;", "\\": "&#92;", "\n": "&#10;", "\r": "&#13;", "&#": "&#38;#"}


def write_net(network: Network, file: IO[bytes]) -> None:
    ties = numbered_ties(network)
    if "wave" in ties or "time" in ties:
        raise InputError("A Pajek file cannot hold this network's waves or times. Choose GraphML, CSV or Parquet.")
    labels = '"' + network.ids.str.replace_many(REFERENCES) + '"'
    heading = f"*Vertices {network.n_nodes} {network.n_first or ''}".rstrip()
    _write_section(heading, labels.to_frame("label").with_row_index(offset=1), file)
    _write_section("*Arcs" if network.directed else "*Edges", ties.with_columns(pl.col("source", "target") + 1), file)


def write_partition(values: pl.Series, file: IO[bytes]) -> None:
    """Pajek's clusters are whole numbers, so other labels become their ranks. 0 is no cluster."""
    numbers = values.fill_null(0) if values.dtype.is_integer() else pl.Series(levels_of(values).codes + 1)
    _write_section(f"*Vertices {len(values)}", numbers.to_frame(), file)


def _write_section(heading: str, rows: pl.DataFrame, file: IO[bytes]) -> None:
    file.write(f"{heading}\r\n".encode())
    rows.write_csv(file, include_header=False, separator=" ", quote_style="never", line_terminator="\r\n")
