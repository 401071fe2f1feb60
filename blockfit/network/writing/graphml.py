"""GraphML, built a column at a time."""

import json
from typing import IO

import polars as pl

from blockfit.errors import InputError
from blockfit.export.spreadsheets import XML_REFERENCES, escaped
from blockfit.network.network import Network
from blockfit.network.reading.formats.xml_graphs import OWN_KEY, WAVES_KEY
from blockfit.network.writing.tables import given_wave_order, node_table, numbered_ties, pair_tables, with_ids

TYPES = {pl.Int64: "long", pl.Float64: "double", pl.Boolean: "boolean"}


def write_graphml(network: Network, file: IO[bytes]) -> None:
    ties, nodes = numbered_ties(network), node_table(network)
    ids = _as_xml(network.ids)
    values = {"node": nodes.get_columns()[1:], "edge": ties.get_columns()[2:]}
    file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for kind, columns in values.items():
        for index, column in enumerate(columns):
            name, declared = _as_xml(pl.Series([column.name]))[0], TYPES.get(type(column.dtype), "string")
            file.write(
                f'<key id="{kind[0]}{index}" for="{kind}" attr.name="{name}" attr.type="{declared}"/>\n'.encode()
            )
    # GraphML has no place for the waves' order, modes, or pairs that are not tied. They go in as JSON and as CSV.
    own = {WAVES_KEY: json.dumps(order)} if (order := given_wave_order(network)) else {}
    own |= {OWN_KEY.format("n_first"): str(network.n_first)} if network.n_first else {}
    own |= {OWN_KEY.format(name): escaped(table).write_csv() for name, table in pair_tables(network).items()}
    for key in own:
        file.write(f'<key id="{key}" for="graph" attr.name="{key.partition(".")[2]}" attr.type="string"/>\n'.encode())
    file.write(f'<graph edgedefault="{"directed" if network.directed else "undirected"}">\n'.encode())
    for key, text in own.items():
        file.write(f'<data key="{key}">{_as_xml(pl.Series([text]))[0]}</data>\n'.encode())
    _write_elements("node", {"id": ids}, values["node"], file)
    _write_elements("edge", with_ids(ties.select("source", "target"), ids).to_dict(), values["edge"], file)
    file.write(b"</graph>\n</graphml>\n")


def _write_elements(kind: str, fields: dict[str, pl.Series], values: list[pl.Series], file: IO[bytes]) -> None:
    data = {f"{kind[0]}{index}": _as_xml(column) for index, column in enumerate(values)}
    line = pl.concat_str(
        pl.lit(f"<{kind}"),
        *(pl.format(f' {name}="{{}}"', name) for name in fields),
        pl.lit(">"),
        *(pl.format(f'<data key="{key}">{{}}</data>', key) for key in data),
        pl.lit(f"</{kind}>"),
        ignore_nulls=True,
    )
    for rows in pl.DataFrame(fields | data).iter_slices(200_000):
        rows.select(line).write_csv(file, include_header=False, quote_style="never")


def _as_xml(values: pl.Series) -> pl.Series:
    text = values.cast(pl.String)
    if values.dtype != pl.String:
        return text
    if len(illegal := text.filter(text.str.contains(r"[\x00-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF]"))):
        raise InputError(f"GraphML cannot hold the control character in {illegal[0][:80]!r}. Choose CSV or Parquet.")
    return text.str.replace_many(XML_REFERENCES)
