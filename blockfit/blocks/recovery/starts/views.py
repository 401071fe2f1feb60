"""Graphs on a network's nodes, each of which shows one sort of block as a densely linked group."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from blockfit.arrays import Ints, Singles
from blockfit.blocks.recovery.layout import Layout, Ties, list_ties
from blockfit.blocks.recovery.patterns import exactly
from blockfit.blocks.recovery.starts.graph import CoarseGraph, graph_of_nodes
from blockfit.chunks import chunks
from blockfit.progress import Progress

LINKS_A_TIE = 2


def tie_graph(layout: Layout, discount: float) -> CoarseGraph:
    """The ties, whatever their direction. Each weighs its pattern's relative rate to the power of -`discount`."""
    nodes = layout.nodes
    weights = _kind_weights(layout, discount)[nodes.kinds] if discount else np.ones(len(nodes.kinds), np.float32)
    return graph_of_nodes(nodes.starts, nodes.neighbours, weights)


def sender_receiver_graph(layout: Layout, discount: float, progress: Progress) -> CoarseGraph:
    """Directed ties, weighed as in `tie_graph`, from vertex i to vertex n + j."""
    ties = layout.tie_list._replace(targets=layout.tie_list.targets + layout.n_nodes)
    starts, neighbours, kinds = list_ties(2 * layout.n_nodes, ties, progress)
    return graph_of_nodes(starts, neighbours, _kind_weights(layout, discount)[kinds])


def _kind_weights(layout: Layout, discount: float) -> Singles:
    expected = np.maximum(exactly(layout.pairs), 0) * layout.ties.sum() / layout.pairs[0]
    return np.tile(np.clip((expected + 5) / (layout.ties + 5), 0.01, 2) ** discount, 2).astype(np.float32)


def shared_neighbour_graph(layout: Layout, random: np.random.Generator, progress: Progress) -> CoarseGraph:
    """Links between a sample of the pairs that are tied to one node in the same direction.

    The nodes of a block share neighbours even if they are never tied to each other.
    """
    nodes = layout.nodes
    links = []
    for first, last in chunks(layout.n_nodes, 8 * len(nodes.neighbours), progress):
        ties = slice(nodes.starts[first], nodes.starts[last])
        owners = np.repeat(np.arange(last - first), np.diff(nodes.starts[first : last + 1]))
        fans = 2 * owners + (nodes.kinds[ties] >= layout.n_patterns)
        order = np.argsort(fans << 31 | random.integers(2**31, size=len(fans)), kind="stable")
        fans, ends = np.append(fans[order], [-1] * LINKS_A_TIE), nodes.neighbours[ties][order]
        places, gaps = np.nonzero(sliding_window_view(fans[1:], LINKS_A_TIE) == fans[:-LINKS_A_TIE, None])
        links.append((ends[places], ends[places + gaps + 1]))
    firsts, seconds = np.hstack(links)
    return _graph_of_links(layout.n_nodes, firsts, seconds, progress)


def links_within(graph: CoarseGraph, labels: Ints, progress: Progress) -> CoarseGraph:
    """The graph without its links between groups."""
    owners = graph.owners()
    kept = (owners < graph.neighbours) & (labels[owners] == labels[graph.neighbours])
    return _graph_of_links(graph.n_vertices, owners[kept], graph.neighbours[kept], progress)


def _graph_of_links(n_nodes: int, firsts: Ints, seconds: Ints, progress: Progress) -> CoarseGraph:
    starts, neighbours, _ = list_ties(n_nodes, Ties(firsts, seconds, np.zeros(len(firsts), np.int16)), progress)
    return graph_of_nodes(starts, neighbours, np.ones(len(neighbours), np.float32))
