"""Clusterings as .clu files: Infomap's, and Pajek's."""

import re
from pathlib import Path

import polars as pl

from blockfit.network.reading.files import File, utf8
from blockfit.network.reading.formats.delimited import lines_of
from blockfit.network.reading.formats.pajek import node_indices, read_partition, word_at, word_rows
from blockfit.network.reading.nodes import one_row_a_node
from blockfit.network.reading.numbering import places_of
from blockfit.network.reading.options import Reading
from blockfit.network.reading.values import required_numbers


def is_clustering(file: File) -> bool:
    return ".clu" in Path(file.name.lower()).suffixes or b"\n# node_id module" in file.data[:4096]


def read_clustering(file: File, ids: pl.Series, reading: Reading) -> pl.Series:
    """Each node's cluster, as the attribute `module`."""
    file = File(file.name, utf8(file, reading))
    if re.search(rb"(?im)^\*vertices", file.data):
        reading.note(file.name, "read as a Pajek partition, in the order of the nodes, into 'module'.")
        return read_partition(file, len(ids), reading).alias("module")
    table = word_rows(file.name, lines_of(file.data))
    comments = b"\n".join(re.findall(rb"(?m)^#.*", file.data[:4096]))
    if b"state_id" in comments or not len(table):
        raise table.error("this is no list of nodes, each with one module. Run Infomap on a plain network, with --clu.")
    modules = required_numbers(table, word_at(table, 1), "module", "Give each row a node and its module.", reading)
    table = one_row_a_node(table.holding(pl.DataFrame({"id": word_at(table, 0), "module": modules})), reading)
    places = places_of(table["id"], ids)
    # Infomap knows the nodes of a Pajek file by their numbers, and those of a link list by their ids.
    if re.search(rb"\.net\b", comments) or ids.cast(pl.UInt64, strict=False).has_nulls():
        places = node_indices(table, table["id"], len(ids))
        reading.note(file.name, "the nodes are numbered from 1 in the network's order, as in its Pajek download.")
    table.refuse(
        places.is_null(), table["id"], "the node {} is not in the network. Run Infomap on this network's ties."
    )
    values = pl.Series("module", dtype=modules.dtype).extend_constant(None, len(ids)).scatter(places, table["module"])
    reading.report.node_rows_read += len(table)
    reading.note(file.name, f"read Infomap's modules ({table['module'].n_unique():,}) into 'module'.")
    if values.has_nulls():
        reading.note(file.name, f"nodes that it lacks ({values.null_count():,}) each have a module of their own.")
    return values.fill_null(values.is_null().cum_sum().cast(values.dtype) + table["module"].max())
