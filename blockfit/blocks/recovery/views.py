"""Graphs on a network's nodes, each of which shows one sort of block as a densely linked group."""

import numpy as np

from blockfit.arrays import Ints
from blockfit.blocks.recovery.chunks import chunks
from blockfit.blocks.recovery.graph import Graph, graph_of_nodes
from blockfit.blocks.recovery.layout import Layout, list_ties
from blockfit.blocks.recovery.patterns import exactly
from blockfit.progress import Progress

LINKS_A_TIE = 2


def tie_graph(layout: Layout, *, discount_matches: bool) -> Graph:
    """The ties, whatever their direction. A discounted tie weighs less the more its match pattern explains it."""
    nodes = layout.nodes
    if not discount_matches or layout.n_patterns == 1:
        return graph_of_nodes(nodes.starts, nodes.neighbours, np.ones(len(nodes.neighbours), np.float32))
    expected = np.maximum(exactly(layout.pairs), 0) * layout.ties.sum() / layout.pairs[0]
    weights = np.clip((expected + 5) / (layout.ties + 5), 0.01, 2).astype(np.float32)
    return graph_of_nodes(nodes.starts, nodes.neighbours, np.tile(weights, 2)[nodes.kinds])


def shared_neighbour_graph(layout: Layout, random: np.random.Generator, progress: Progress) -> Graph:
    """Links between a sample of the pairs that are tied to one node in the same direction.

    The nodes of a block share neighbours even if they are never tied to each other.
    """
    nodes = layout.nodes
    firsts, seconds = [], []
    for first, last in chunks(layout.n_nodes, 8 * len(nodes.neighbours), progress):
        ties = slice(nodes.starts[first], nodes.starts[last])
        owners = np.repeat(np.arange(last - first), np.diff(nodes.starts[first : last + 1]))
        fans = 2 * owners + (nodes.kinds[ties] >= layout.n_patterns)
        order = np.argsort(fans + random.random(len(fans)))
        fans, ends = fans[order], nodes.neighbours[ties][order]
        for gap in range(1, LINKS_A_TIE + 1):
            same = fans[gap:] == fans[:-gap]
            firsts.append(ends[gap:][same])
            seconds.append(ends[:-gap][same])
    return _graph_of_links(layout.n_nodes, np.concatenate(firsts), np.concatenate(seconds), progress)


def links_within(graph: Graph, labels: Ints, progress: Progress) -> Graph:
    """The graph without its links between groups."""
    owners = graph.owners()
    kept = (owners < graph.neighbours) & (labels[owners] == labels[graph.neighbours])
    return _graph_of_links(graph.n_vertices, owners[kept], graph.neighbours[kept], progress)


def _graph_of_links(n_nodes: int, firsts: Ints, seconds: Ints, progress: Progress) -> Graph:
    degrees = np.bincount(firsts, minlength=n_nodes) + np.bincount(seconds, minlength=n_nodes)
    starts = np.concatenate([[0], np.cumsum(degrees)])
    ends, neighbours, kinds = starts[:-1].copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16)
    for first, last in chunks(len(firsts), 2 * len(firsts), progress):
        list_ties(firsts[first:last], seconds[first:last], np.zeros(last - first, np.int16), 0, ends, neighbours, kinds)
    return graph_of_nodes(starts, neighbours, np.ones(len(neighbours), np.float32))
