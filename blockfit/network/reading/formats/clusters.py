"""Clusterings as .clu files: Infomap's, and Pajek's."""

import re
from pathlib import Path

import polars as pl

from blockfit.network.network import Network
from blockfit.network.reading.files import File, utf8
from blockfit.network.reading.formats.pajek import read_partition
from blockfit.network.reading.formats.words import lines_of, word_at, word_rows
from blockfit.network.reading.matrices import numbered
from blockfit.network.reading.nodes import one_row_a_node
from blockfit.network.reading.numbering import places_of
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import Table
from blockfit.network.reading.values import required_numbers


def is_clustering(file: File) -> bool:
    return ".clu" in Path(file.name.lower()).suffixes or b"\n# node_id module" in file.data[:4096]


def read_clustering(file: File, network: Network, reading: Reading) -> pl.Series:
    """Each node's cluster, as the attribute `module`."""
    file = File(file.name, utf8(file, reading))
    if re.search(rb"(?im)^\*vertices", file.data):
        reading.note(file.name, "read as a Pajek partition, in the order of the nodes, into 'module'.")
        return read_partition(file, network.n_nodes, reading).alias("module")
    table = word_rows(file.name, lines_of(file.data))
    if b"state_id" in file.data[:4096] or not len(table):
        raise table.error("this is no list of nodes, each with one module. Run Infomap on a plain network, with --clu.")
    modules = required_numbers(table, word_at(table, 1), "module", "Give each row a node and its module.", reading)
    table = one_row_a_node(table.holding(pl.DataFrame({"id": word_at(table, 0), "module": modules})), reading)
    numbering, values = _modules_by_node(table, network, reading)
    reading.report.node_rows_read = len(table)
    reading.note(file.name, f"read {counted(values.drop_nulls().n_unique(), 'module')} into 'module', by {numbering}.")
    if values.has_nulls():
        reading.note(file.name, f"nodes that it lacks ({values.null_count():,}) each have a module of their own.")
    return values.fill_null(values.is_null().cum_sum().cast(values.dtype) + table["module"].max())


def _modules_by_node(table: Table, network: Network, reading: Reading) -> tuple[str, pl.Series]:
    """Infomap numbers a link list's nodes by id, and a Pajek file's by position, and does not say which it read.

    Where both are possible, the right one is that which puts more ties within modules.
    """
    names = {
        "the nodes' ids": network.ids,
        "the nodes' positions": numbered(table.origin, network.n_nodes, reading)["id"],
    }
    rows = {numbering: places_of(ids, table["id"]) for numbering, ids in names.items()}
    possible = {numbering: table["module"].gather(at) for numbering, at in rows.items() if at.count() == len(table)}
    if not possible:
        unknown = places_of(table["id"], network.ids).is_null()
        table.refuse(unknown, table["id"], "the node {} is not in the network. Run Infomap on this network's ties.")
    return max(possible.items(), key=lambda found: (found[1][network.sources] == found[1][network.targets]).sum())
