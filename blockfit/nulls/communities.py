"""Communities of high generic modularity, by multilevel moves with a vector where each vertex's degree would be."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from blockfit.arrays import Flags, Floats, Ints
from blockfit.blocks.recovery.labels import renumber
from blockfit.blocks.recovery.starts.graph import Graph, contract, graph_of_nodes
from blockfit.chunks import chunks
from blockfit.compiled import inlined, lean_kernel
from blockfit.nulls.expected import Expectation, Factors
from blockfit.nulls.spaces import Multigraph
from blockfit.progress import Progress

_MOST_PASSES, _MOST_CYCLES = 30, 5
_SETTLED = 1e-4  # cycles end when one gains less modularity


def linked(graph: Multigraph) -> Graph:
    """Links weighted by the ties in both directions. Loops lie within any community, and are left out."""
    ties = graph.ties[graph.ties[:, 0] != graph.ties[:, 1]]
    one_way = sparse.csr_array((np.ones(len(ties), np.float32), tuple(ties.T)), (graph.n_nodes,) * 2)
    links = one_way + one_way.T
    return graph_of_nodes(links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data)


class Search:
    """Moves are guided by the factors of the expected ties, and partitions are judged by their exact modularity."""

    def __init__(self, links: Graph, expectation: Expectation, progress: Progress) -> None:
        self._links, self._expectation, self._progress = links, expectation, progress
        self._factors = expectation.factors()

    def climb(self, seed: int, start: Ints | None = None) -> Ints:
        """A partition that is no worse than the start, which by default has each node alone."""
        random = np.random.default_rng(seed)
        best = np.arange(self._links.n_vertices, dtype=np.int32) if start is None else start
        score = self._expectation.modularity(best)
        for _ in range(_MOST_CYCLES):
            labels = self._connected(self._cycle(self._links, self._factors, best.copy(), random))
            gain = self._expectation.modularity(labels) - score
            if gain > 0:
                best, score = labels, score + gain
            if gain < _SETTLED:
                break
        return best

    def ranked(self, partitions: Sequence[Ints]) -> list[Ints]:
        return sorted(partitions, key=self._expectation.modularity, reverse=True)

    def _cycle(self, graph: Graph, factors: Factors, labels: Ints, random: np.random.Generator) -> Ints:
        """Move vertices; then, as in the Leiden method, find parts inside each community and move those as wholes."""
        self._move_all(graph, factors, labels, np.zeros_like(labels), random)
        parts = np.arange(graph.n_vertices, dtype=np.int32)
        self._move_all(graph, factors, parts, labels, random)
        parts, n_parts = renumber(parts)
        if n_parts == graph.n_vertices:
            return labels
        owners = np.empty(n_parts, np.int32)
        owners[parts] = renumber(labels)[0]
        summed = Factors(_group_vectors(parts, factors), factors.signs)
        return self._cycle(contract(graph, parts, n_parts, self._progress), summed, owners, random)[parts]

    def _move_all(
        self, graph: Graph, factors: Factors, labels: Ints, fences: Ints, random: np.random.Generator
    ) -> None:
        sums, waiting = _group_vectors(labels, factors), np.ones(graph.n_vertices, np.bool_)
        weights = np.zeros(len(sums))
        for _ in range(_MOST_PASSES):
            order = random.permutation(np.flatnonzero(waiting))
            for first, last in chunks(len(order), 4 * len(graph.neighbours), self._progress):
                _move(order[first:last], graph, factors, labels, fences, sums, waiting, weights)
            if not waiting.any():
                break

    def _connected(self, labels: Ints) -> Ints:
        """Each community in its connected pieces, which never lowers modularity."""
        links = self._links
        inside = labels[links.owners()] == labels[links.neighbours]
        kept = sparse.csr_array((inside, links.neighbours, links.starts), (links.n_vertices,) * 2, copy=True)
        kept.eliminate_zeros()
        return connected_components(kept, connection="strong")[1].astype(np.int32)


def by_size(labels: Ints) -> Ints:
    """The same communities, numbered from 0 from the largest down."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int32)[labels]


def _group_vectors(labels: Ints, factors: Factors) -> Floats:
    members = sparse.csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return np.ascontiguousarray(members @ factors.vectors)


@lean_kernel
def _move(
    order: Ints,
    graph: Graph,
    factors: Factors,
    labels: Ints,
    fences: Ints,
    sums: Floats,
    waiting: Flags,
    weights: Floats,
) -> None:
    """Move each vertex to the neighbouring group to which it has most ties beyond those expected, within its fence.

    `sums` holds each group's summed vectors, and `weights` is room for the vertex's ties to each group.
    """
    for vertex in order:
        links = range(graph.starts[vertex], graph.starts[vertex + 1])
        for link in links:
            weights[labels[graph.neighbours[link]]] += graph.weights[link]
        best = own = labels[vertex]
        for axis in range(sums.shape[1]):
            sums[own, axis] -= factors.vectors[vertex, axis]
        most = weights[own] - _expected(factors, vertex, sums, own) + 1e-9
        for link in links:
            group = labels[graph.neighbours[link]]
            if weights[group] > max(most, 0) and fences[graph.neighbours[link]] == fences[vertex]:
                surplus = weights[group] - _expected(factors, vertex, sums, group)
                if surplus > most:
                    best, most = group, surplus
            weights[group] = 0
        for axis in range(sums.shape[1]):
            sums[best, axis] += factors.vectors[vertex, axis]
        labels[vertex], waiting[vertex] = best, False
        if best != own:
            for link in links:
                waiting[graph.neighbours[link]] |= labels[graph.neighbours[link]] != best


@inlined
def _expected(factors: Factors, vertex: int, sums: Floats, group: int) -> float:
    total = 0.0
    for axis in range(sums.shape[1]):
        total += factors.signs[axis] * factors.vectors[vertex, axis] * sums[group, axis]
    return total
