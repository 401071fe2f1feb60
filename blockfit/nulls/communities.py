"""Communities of high generic modularity, by multilevel moves with a vector where each vertex's degree would be."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from blockfit.arrays import Flags, Floats, Ints
from blockfit.bits import dot, prefetch
from blockfit.blocks.recovery.labels import renumber
from blockfit.blocks.recovery.layout import LOOK_AHEAD, neighbour_ahead
from blockfit.blocks.recovery.starts.graph import CoarseGraph, contract, graph_of_nodes
from blockfit.blocks.recovery.starts.multilevel import local_shuffle
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.nulls.components.counting import component_labels
from blockfit.nulls.expected import Expectation, Factors
from blockfit.nulls.spaces import Multigraph
from blockfit.progress import Progress

_MOST_PASSES, _MOST_CYCLES = 30, 5
_SETTLED = 1e-4  # cycles end when one gains less modularity


def linked(graph: Multigraph, progress: Progress) -> CoarseGraph:
    """Links weighted by the ties in both directions. Loops lie within any community, and are left out."""
    ties = graph.ties[graph.ties[:, 0] != graph.ties[:, 1]]
    progress.check()
    one_way = sparse.csr_array((np.ones(len(ties), np.float32), tuple(ties.T)), (graph.n_nodes,) * 2)
    progress.check()
    links = one_way + one_way.T
    return graph_of_nodes(links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data)


class Search:
    """Moves are guided by the factors of the expected ties, and partitions are judged by their exact modularity."""

    def __init__(self, links: CoarseGraph, expectation: Expectation, progress: Progress) -> None:
        self._links, self._expectation, self._progress = links, expectation, progress
        progress.check()
        self._factors = expectation.factors()

    def climb(self, seed: int, start: Ints | None = None) -> Ints:
        """A partition that is no worse than the start, which by default has each node alone."""
        random = np.random.default_rng(seed)
        best = np.arange(self._links.n_vertices, dtype=np.int32) if start is None else start
        score = self._modularity(best)
        for _ in range(_MOST_CYCLES):
            labels = renumber(self._cycle(best.copy(), random))[0]
            gain = self._modularity(labels) - score
            if gain > 0:
                best, score = labels, score + gain
            if gain < _SETTLED:
                break
        return self._connected(best)

    def ranked(self, partitions: Sequence[Ints]) -> list[Ints]:
        return sorted(partitions, key=self._modularity, reverse=True)

    def _modularity(self, labels: Ints) -> float:
        self._progress.check()
        return self._expectation.modularity(labels)

    def _cycle(self, labels: Ints, random: np.random.Generator) -> Ints:
        """Move vertices; then, as in the Leiden method, find parts inside each community and move those as wholes."""
        graph, factors, vertex_of_node = self._links, self._factors, np.arange(len(labels), dtype=np.int32)
        while True:
            self._move_all(graph, factors, labels, np.zeros_like(labels), _MOST_PASSES, random)
            parts = np.arange(graph.n_vertices, dtype=np.int32)
            self._move_all(graph, factors, parts, labels, 1, random)
            parts, n_parts = renumber(parts)
            if n_parts == graph.n_vertices:
                return labels[vertex_of_node]
            owners = np.empty(n_parts, np.int32)
            owners[parts] = renumber(labels)[0]
            graph, labels = contract(graph, parts, n_parts, self._progress), owners
            factors, vertex_of_node = Factors(_group_vectors(parts, factors), factors.signs), parts[vertex_of_node]

    def _move_all(
        self, graph: CoarseGraph, factors: Factors, labels: Ints, fences: Ints, passes: int, random: np.random.Generator
    ) -> None:
        sums, waiting = _group_vectors(labels, factors), np.ones(graph.n_vertices, np.bool_)
        weights, signed = np.split(np.zeros(sum(sums.shape)), [len(sums)])
        order, listed = local_shuffle(graph.n_vertices, random), np.empty(len(sums) + 1, np.int32)
        for _ in range(passes):
            for first, last in chunks(len(order), 4 * len(graph.neighbours), self._progress):
                _move(order[first:last], graph, factors, labels, fences, sums, waiting, weights, listed, signed)
            if not waiting.any():
                break

    def _connected(self, labels: Ints) -> Ints:
        """Each community in its connected pieces, which never lowers modularity."""
        ties = self._expectation.table.graph.ties
        inside = ties[labels[ties[:, 0]] == labels[ties[:, 1]]]
        self._progress.check()
        return component_labels(len(labels), inside)


def by_size(labels: Ints) -> Ints:
    """The same communities, numbered from 0 from the largest down."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int32)[labels]


def _group_vectors(labels: Ints, factors: Factors) -> Floats:
    members = sparse.csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return np.ascontiguousarray(members @ factors.vectors)


@lean_kernel
def _move(
    order: Ints,
    graph: CoarseGraph,
    factors: Factors,
    labels: Ints,
    fences: Ints,
    sums: Floats,
    waiting: Flags,
    weights: Floats,
    listed: Ints,
    signed: Floats,
) -> None:
    """Move each vertex to the neighbouring group to which it has most ties beyond those expected, within its fence.

    `sums` holds each group's summed vectors, and the rest is room: `weights` for the vertex's ties to the groups that
    are `listed`, and `signed` for its vector times the signs.
    """
    for vertex in order:
        if not waiting[vertex]:
            continue
        links = range(np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1]))
        fence, n_listed = fences[vertex], 0
        for link in links:
            ahead = neighbour_ahead(graph.neighbours, link, 2 * LOOK_AHEAD)
            prefetch(labels, ahead)
            prefetch(fences, ahead)
            coming = labels[neighbour_ahead(graph.neighbours, link, LOOK_AHEAD)]
            prefetch(weights, coming)
            prefetch(sums, coming * sums.shape[1])
            neighbour = np.uint32(graph.neighbours[link])
            group, inside = np.uint32(labels[neighbour]), fences[neighbour] == fence
            listed[np.uint32(n_listed)] = group
            n_listed += inside & (weights[group] == 0)
            weights[group] += graph.weights[link] * inside
        best = own = labels[vertex]
        for axis in range(len(signed)):
            signed[axis] = factors.signs[axis] * factors.vectors[vertex, axis]
        most = weights[own] - dot(signed, sums[own]) + dot(signed, factors.vectors[vertex]) + 1e-9
        for place in range(n_listed):
            group = np.uint32(listed[place])
            if weights[group] > most and group != own:
                surplus = weights[group] - dot(signed, sums[group])
                best, most = (group, surplus) if surplus > most else (best, most)
            weights[group] = 0
        waiting[vertex] = False
        if best != own:
            labels[vertex] = best
            for axis in range(len(signed)):
                sums[own, axis] -= factors.vectors[vertex, axis]
                sums[best, axis] += factors.vectors[vertex, axis]
            for link in links:
                neighbour = np.uint32(graph.neighbours[link])
                waiting[neighbour] |= (labels[neighbour] != best) & (fences[neighbour] == fence)
