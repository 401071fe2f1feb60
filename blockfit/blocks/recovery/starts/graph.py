"""The weighted, undirected graphs on which starts are found."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints, Singles
from blockfit.bits import prefetch
from blockfit.blocks.recovery.labels import group_sums
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress


class CoarseGraph(NamedTuple):
    """Each vertex stands for `sizes` nodes, whose weighted degrees sum to `volumes`, of which `inside` stays in it.

    Vertex v's links are `starts[v]:starts[v + 1]` of `neighbours` and `weights`. Each is listed at both its ends.
    """

    starts: Ints
    neighbours: Ints
    weights: Singles
    volumes: Floats
    inside: Floats
    sizes: Floats

    @property
    def n_vertices(self) -> int:
        return len(self.volumes)

    def owners(self) -> Ints:
        """The vertex at which each link is listed."""
        return np.repeat(np.arange(self.n_vertices, dtype=np.int32), np.diff(self.starts))


def graph_of_nodes(starts: Ints, neighbours: Ints, weights: Singles) -> CoarseGraph:
    n_nodes = len(starts) - 1
    volumes = np.zeros(n_nodes)
    _sum_weights(starts, weights, volumes)
    return CoarseGraph(starts, neighbours, weights, volumes, np.zeros(n_nodes), np.ones(n_nodes))


def contract(graph: CoarseGraph, labels: Ints, n_groups: int, progress: Progress) -> CoarseGraph:
    """The graph with a vertex for each group."""
    most_links = min(len(graph.neighbours), n_groups**2) + 1
    coarse = CoarseGraph(
        np.zeros(n_groups + 1, np.int64),
        np.empty(most_links, np.int32),
        np.empty(most_links, np.float32),
        *(group_sums(labels, values) for values in (graph.volumes, graph.inside, graph.sizes)),
    )
    members = (np.sort(labels.astype(np.int64) << 32 | np.arange(len(labels)))).astype(np.int32)
    totals, n_links = np.zeros(n_groups), 0
    for first, last in chunks(len(members), 2 * len(graph.neighbours), progress):
        n_links = _contract(first, last, graph, labels, members, coarse, totals, n_links)
    return coarse._replace(neighbours=coarse.neighbours[:n_links], weights=coarse.weights[:n_links])


@lean_kernel
def _sum_weights(starts: Ints, weights: Singles, volumes: Floats) -> None:
    for vertex in range(len(volumes)):
        for link in range(starts[vertex], starts[vertex + 1]):
            volumes[vertex] += weights[link]


@lean_kernel
def _contract(
    first: int,
    last: int,
    graph: CoarseGraph,
    labels: Ints,
    members: Ints,
    coarse: CoarseGraph,
    totals: Floats,
    n_links: int,
) -> int:
    """Add the links of some `members`, which are in order of group. `totals` holds the open group's weights."""
    for place in range(first, last):
        # Members lie anywhere in memory, and each of these reads needs the one before it.
        prefetch(graph.starts, members[min(place + 8, len(members) - 1)])
        later = graph.starts[members[min(place + 4, len(members) - 1)]]
        for ahead in (later, later + 16):
            prefetch(graph.neighbours, ahead)
            prefetch(graph.weights, ahead)
        vertex = members[place]
        group = labels[vertex]
        totals[group] += 1e-300  # never listed as its own neighbour
        for link in range(np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1])):
            other = np.uint32(labels[np.uint32(graph.neighbours[link])])
            coarse.neighbours[np.uint64(n_links)] = other
            n_links += totals[other] == 0
            totals[other] += graph.weights[link]
        if place + 1 == len(members) or labels[members[place + 1]] != group:
            coarse.inside[group] += totals[group]
            totals[group] = 0
            for link in range(coarse.starts[group], n_links):
                coarse.weights[link] = totals[coarse.neighbours[link]]
                totals[coarse.neighbours[link]] = 0
            coarse.starts[group + 1] = n_links
    return n_links
