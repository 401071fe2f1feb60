"""Whether a network has two modes, and which node is of which. Readers only pass on what their files say."""

from dataclasses import replace

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Ints
from blockfit.errors import listing
from blockfit.network.reading.edge_lists import in_group
from blockfit.network.reading.nodes import node_table
from blockfit.network.reading.numbering import are_distinct, places_of
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import ENDS, GraphFile, Table, key

MODE = "mode"
Ends = list[tuple[Ints, Ints]]

_ONE_MODE = {"the nodes are of one kind": {"two_mode": False}}


def with_ids_apart(graphs: list[GraphFile], table: Table | None, reading: Reading) -> tuple[list[GraphFile], Reading]:
    """Where each mode has ids of its own, such as users 1 to 9 and films 1 to 5, those become 1/1 and 2/1.

    The node table's become so too, under the reading that is returned, if its column `mode` tells them apart.
    """
    if not _by_columns(graphs, reading) or any(graph.nodes is not None for graph in graphs):
        return graphs, reading
    sources, targets = (pl.concat([graph.ties[end].cast(pl.String) for graph in graphs]) for end in ENDS)
    listed = None
    if (table := table or graphs[0].node_table) is not None:
        sample = pl.concat([sources[:50_000], targets[:50_000]])
        listed = node_table(table, sample, Reading(reading.options, reading.limits))
    if are_distinct(listed.cells.to_series()) if listed else not sources.is_in(targets.implode()).any():
        return graphs, reading
    if listed and not listed.find([MODE]):
        return graphs, reading
    reading.note(graphs[0].ties.origin, "both modes use the same ids, so each now begins with its mode, as in 2/7.")

    def apart(ties: Table) -> Table:
        ends = (in_group(pl.Series([mode]), ties[end]) for mode, end in enumerate(ENDS, 1))
        return ties.holding(ties.cells.with_columns(ends))

    options = reading.options.model_copy(update={"group_column": MODE})
    return [replace(graph, ties=apart(graph.ties)) for graph in graphs], replace(reading, options=options)


def first_mode(
    graphs: list[GraphFile], ids: pl.Series, attributes: dict[str, pl.Series], ends: Ends, reading: Reading
) -> Flags | None:
    """Flags the nodes of mode 1; None if there is only one mode."""
    if reading.options.two_mode is False:
        return None
    ties, (sources, targets) = graphs[0].ties, map(np.concatenate, zip(*ends, strict=True))
    if any(graph.n_first for graph in graphs):
        firsts = pl.concat([graph.nodes.cells.to_series()[: graph.n_first] for graph in graphs if graph.nodes])
        first = places_of(ids, firsts.unique()).is_not_null().to_numpy()
    elif (marked := _marked(attributes, sources, targets, _by_columns(graphs, reading))) is not None:
        first = marked
    elif _by_columns(graphs, reading):
        first, second = (np.bincount(end, minlength=len(ids)) > 0 for end in (sources, targets))
        for flags, fault in ((first & second, "are both sources and targets"), (~first & ~second, "have no ties")):
            if flags.any():
                raise ties.error(
                    f"the nodes {listing(ids.filter(flags))} {fault}, so their mode is unknown. Give the node table a "
                    f"column `{MODE}`, with 1 or 2 for each node."
                )
    else:
        return None
    for graph, (its_sources, its_targets) in zip(graphs, ends, strict=True):
        inside = pl.Series(first[its_sources] == first[its_targets])
        graph.ties.refuse(inside, graph.ties["source"], "the tie of {} stays within one of the two modes.", _ONE_MODE)
    if first.all() or not first.any():
        raise ties.error("all nodes are of one of the two modes.", choices=_ONE_MODE)
    if reading.options.directed:
        choices = {"it has two modes": {"directed": False}} | _ONE_MODE
        raise ties.error("this is a two-mode network, whose ties have no direction.", choices=choices)
    reading.note(ties.origin, f"read as two modes, of {first.sum():,} and {(~first).sum():,} nodes.")
    return first


def in_order_of_modes(
    first: Flags, ids: pl.Series, attributes: dict[str, pl.Series], ends: Ends
) -> tuple[pl.Series, dict[str, pl.Series], Ends]:
    """Mode 1 first. Unless the name is taken, the attribute `mode` says which is which."""
    order = np.argsort(~first, kind="stable")
    number = np.argsort(order).astype(np.int32)
    attributes = attributes | {MODE: attributes.get(MODE, pl.Series(MODE, 2 - first, pl.Int64))}
    ordered = {name: values.gather(order) for name, values in attributes.items()}
    return ids.gather(order), ordered, [(number[sources], number[targets]) for sources, targets in ends]


def _by_columns(graphs: list[GraphFile], reading: Reading) -> bool:
    """Whether sources are said to be of mode 1, and targets of mode 2."""
    asked = reading.options.two_mode
    return any(graph.ties.two_mode for graph in graphs) if asked is None else asked


def _marked(attributes: dict[str, pl.Series], sources: Ints, targets: Ints, is_asked: bool) -> Flags | None:
    """NetworkX marks the modes by the attribute `bipartite`, and igraph by a true or false `type`."""
    for name, marks in attributes.items():
        if marks.has_nulls() or marks.n_unique() != 2:
            continue
        first = (marks == marks.min()).to_numpy()
        parts_ties = len(sources) > 0 and (first[sources] != first[targets]).all()
        if is_asked and key(name) == MODE and (parts_ties or set(marks.unique()) == {1, 2}):
            return first if marks.dtype != pl.String or first[sources[0]] else ~first
        if parts_ties and (name == "bipartite" or (name == "type" and marks.dtype == pl.Boolean)):
            return first
    return None
