"""Reading networks as people keep them. Every format becomes tables, and one path leads from those to a Network."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.network.reading.additions import with_attributes, with_node_table, with_pairs
from blockfit.network.reading.assembly import assemble
from blockfit.network.reading.egocentric import read_egocentric
from blockfit.network.reading.files import File
from blockfit.network.reading.formats.clusters import is_clustering, read_clustering
from blockfit.network.reading.gaps import check_gaps, with_respondents, with_unobserved_table
from blockfit.network.reading.options import ImportReport, Reading, ReadLimits, ReadOptions, TableOptions
from blockfit.network.reading.pairs import network_as_pairs
from blockfit.network.reading.separate import side_by_side, with_network_names
from blockfit.network.reading.sources import Source, files_in, graphs_in, table_in
from blockfit.network.reading.table import GraphFile
from blockfit.network.reading.waves import files_in_order

__all__ = ["ImportReport", "ReadLimits", "ReadOptions", "TableOptions", "add_files", "read_files", "read_network"]

logger = logging.getLogger(__name__)


def read_network(
    edges: Source,
    nodes: Source = None,
    *,
    directed: bool | None = None,
    pairs: Source = None,
    unobserved: Source = None,
    **options: Any,
) -> Network:
    """The network in a file, a data frame, an igraph or NetworkX graph, or a NumPy or SciPy matrix.

    A list of them is the network's waves. `options` are the fields of `ReadOptions`. The import report's notes are
    logged; `read_files` returns the whole report. `pairs` may also be a dict of matrices or networks, by name.
    """
    try:
        checked = ReadOptions(directed=directed, **options)
    except ValidationError as error:
        problems = (f"`{problem['loc'][0]}`: {problem['msg']}." for problem in error.errors())
        raise InputError(" ".join(problems)) from None
    waves = edges if isinstance(edges, list | tuple) else [edges]
    network, report = read_files(waves, nodes, pairs, checked, ReadLimits(), unobserved)
    for note in report.notes:
        logger.info(note)
    return network


def read_files(
    edges: Sequence[Source],
    nodes: Source,
    pairs: Source,
    options: ReadOptions,
    limits: ReadLimits,
    unobserved: Source = None,
) -> tuple[Network, ImportReport]:
    """The network in these files. Several files of ties are its waves, in order. Errors name files by `Path.name`."""
    if not edges:
        raise InputError("There is no file of ties. Give one as `edges`.")
    reading = Reading(options, limits)
    if options.egocentric:
        if len(edges) > 1 or unobserved is not None or options.respondents:
            raise InputError("An egocentric survey has one table of alters, and no `unobserved` or `respondents`.")
        return read_egocentric(edges[0], nodes, pairs, reading), reading.report
    graphs: dict[str, GraphFile] = {}
    if options.separate_networks:  # the files are the groups, which only the other tables have to name
        reading.options = options.model_copy(update={"group_column": "none"})
    for source in edges:
        for name, graph in graphs_in(source, reading).items():
            graphs[f"{name} ({len(graphs) + 1})" if name in graphs else name] = graph
    graphs = (side_by_side if options.separate_networks else files_in_order)(graphs, reading)
    reading.options = options
    nodes, table = files_in(nodes, reading), None
    if nodes is not None and not _clustering_in(nodes):
        table, nodes = table_in(nodes, "nodes", reading), None
    network = assemble(graphs, table, reading)
    if options.separate_networks:
        network = with_network_names(network, reading)
    for graph in graphs.values():
        if graph.pairs is not None:
            network = with_pairs(network, graph.pairs, reading)
    network = with_respondents(_with_files(network, nodes, pairs, reading), reading)
    if unobserved is not None:
        network = with_unobserved_table(network, table_in(unobserved, "unobserved pairs", reading), reading)
    check_gaps(network)
    return network, reading.report


def add_files(
    network: Network, nodes: Source, pairs: Source, options: TableOptions, limits: ReadLimits
) -> tuple[Network, ImportReport]:
    """A new network with a node table's attributes or a .clu file's modules, and with covariates of pairs."""
    if nodes is None and pairs is None:
        raise InputError("There is nothing to add. Give a file as `nodes` or as `pairs`.")
    reading = Reading(ReadOptions(**options.model_dump()), limits)
    return _with_files(network, files_in(nodes, reading), pairs, reading), reading.report


def _with_files(network: Network, nodes: Source, pairs: Source, reading: Reading) -> Network:
    if file := _clustering_in(nodes):
        network = with_attributes(network, [read_clustering(file, network, reading)], file.name, reading)
    elif nodes is not None:
        network = with_node_table(network, table_in(nodes, "nodes", reading), reading)
    reading = replace(reading, options=reading.options.model_copy(update={"two_mode": network.n_first > 0}))
    for name, source in pairs.items() if isinstance(pairs, dict) else [("", pairs)] * (pairs is not None):
        if isinstance(source, Network):
            network = with_pairs(network, network_as_pairs(name or "network", source, network.directed), reading)
        else:
            network = with_pairs(network, table_in(source, "pairs", reading), reading, name)
    return network


def _clustering_in(files: Source) -> File | None:
    return files[0] if isinstance(files, list) and len(files) == 1 and is_clustering(files[0]) else None
