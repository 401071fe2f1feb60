"""Reading networks as people keep them. Every format becomes tables, and one path leads from those to a Network."""

from dataclasses import replace
from pathlib import Path

from blockfit.network.network import Network
from blockfit.network.reading.assembly import assemble
from blockfit.network.reading.delimited import read_delimited
from blockfit.network.reading.files import open_files
from blockfit.network.reading.layouts import graph_in
from blockfit.network.reading.options import ImportReport, Reading, ReadLimits, ReadOptions
from blockfit.network.reading.pairs import pair_covariates

__all__ = ["ImportReport", "ReadLimits", "ReadOptions", "read_files"]


def read_files(
    edges: list[Path], nodes: Path | None, pairs: Path | None, options: ReadOptions, limits: ReadLimits
) -> tuple[Network, ImportReport]:
    """The network in these files. Several files of ties are its waves, in order. Errors name files by `Path.name`."""
    reading = Reading(options, limits)
    graphs = [graph_in(read_delimited(file, reading), reading) for path in edges for file in open_files(path, reading)]
    network = assemble(graphs, nodes and read_delimited(open_files(nodes, reading)[0], reading), reading)
    if pairs:
        table = read_delimited(open_files(pairs, reading)[0], reading)
        network = replace(network, pairs=pair_covariates(table, network, reading))
    return network, reading.report
