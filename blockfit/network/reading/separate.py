"""Several networks, a file each, as one in which no tie joins two of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from blockfit.errors import listing
from blockfit.network.network import Network
from blockfit.network.reading.additions import with_attributes
from blockfit.network.reading.nodes import node_table
from blockfit.network.reading.numbering import distinct_ids
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import ENDS, GAP, GraphFile, Table

NETWORK = "network"


def side_by_side(graphs: dict[str, GraphFile], reading: Reading) -> dict[str, GraphFile]:
    """Each id gains its file's name, as in `class3/17`."""
    names = [PurePath(name).name.partition(".")[0] for name in graphs]
    names = names if len(set(names)) == len(names) else [name.replace("/", " ") for name in graphs]
    said = {graph.directed for graph in graphs.values()}
    directed = None if None in said and (reading.options.directed is None or True not in said) else True in said
    parts, origin = (
        [
            _named(name, graph if directed is False else _tie_by_tie(graph), reading)
            for name, graph in zip(names, graphs.values(), strict=True)
        ],
        listing(graphs),
    )
    gaps = {name: _stacked(origin, [part.gaps.get(name) for part in parts]) for part in parts for name in part.gaps}
    egos = pl.concat([part.egos for part in parts if part.egos is not None], how="diagonal")
    ties, nodes = (
        _stacked(origin, tables) for tables in ([part.ties for part in parts], [part.nodes for part in parts])
    )
    is_survey = any(graph.egos is not None for graph in graphs.values())
    return {origin: GraphFile(ties, nodes, directed, egos=egos if is_survey else None, gaps=gaps)}


def with_network_names(network: Network, reading: Reading) -> Network:
    names = network.ids.str.extract("^(.*?)/").alias(NETWORK)
    reading.note(
        NETWORK, f"this attribute tells the {names.n_unique():,} networks apart. Give it to `ergm` as `networks`."
    )
    return with_attributes(network, [names], NETWORK, reading)


def _tie_by_tie(graph: GraphFile) -> GraphFile:
    """Beside directed files, each row says whether it goes both ways, and a gap is given in each direction."""
    ties = graph.ties
    if "undirected" not in ties.cells:
        ties = ties.holding(ties.cells.with_columns(undirected=graph.directed is False))
    if graph.directed is False and GAP in ties.cells:
        marks = ties.filter(ties[GAP].is_not_null())
        back = marks.cells.with_columns(source="target", target="source", weight=pl.col("weight") * 0)
        ties = _stacked(ties.origin, [ties, marks.holding(back)])
    return replace(graph, ties=ties)


def _named(name: str, graph: GraphFile, reading: Reading) -> GraphFile:
    def prefixed(table: Table, columns: list[str]) -> Table:
        return table.holding(
            table.cells.with_columns(pl.concat_str(pl.lit(f"{name}/"), each).alias(each) for each in columns)
        )

    if graph.pairs is not None:
        raise graph.ties.error("covariates of pairs must come as one table for all the networks, `pairs`.")
    ends = distinct_ids([graph.ties[end] for end in ENDS])
    nodes = graph.nodes or Table.of(graph.ties.origin, ends.to_frame("id"), named=True, unit="node")
    if graph.node_table is not None:
        nodes = node_table(graph.node_table, ends.cast(pl.String), reading)
    nodes = prefixed(nodes.holding(nodes.cells.rename({nodes.cells.columns[0]: "(id)"})), ["(id)"])
    egos = nodes.cells.select(id="(id)") if graph.egos is None else prefixed(nodes.holding(graph.egos), ["id"]).cells
    gaps = {kind: prefixed(table, ENDS) for kind, table in graph.gaps.items()}
    return replace(graph, ties=prefixed(graph.ties, ENDS), nodes=nodes, egos=egos, gaps=gaps)


def _stacked(origin: str, tables: Sequence[Table | None]) -> Table:
    given = [table for table in tables if table is not None]
    cells = pl.concat([table.cells for table in given], how="diagonal_relaxed")
    if "weight" in cells and any("weight" not in table.cells for table in given) and "target" in cells:
        ones = (table.cells if "weight" in table.cells else table.cells.with_columns(weight=1.0) for table in given)
        cells = pl.concat(ones, how="diagonal_relaxed")
    rows, typed = pl.concat([table.rows for table in given]), all(table.typed for table in given)
    return replace(given[0], origin=origin, cells=cells, rows=rows, typed=typed)
