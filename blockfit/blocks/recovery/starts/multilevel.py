"""Groups of high modularity, by local moves on ever coarser graphs (Louvain) and again on the way back."""

import numpy as np
from numpy.typing import NDArray

from blockfit.arrays import Flags, Ints, Singles
from blockfit.bits import prefetch
from blockfit.blocks.recovery.labels import group_sums, renumber
from blockfit.blocks.recovery.layout import LOOK_AHEAD, neighbour_ahead
from blockfit.blocks.recovery.starts.graph import CoarseGraph, contract
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress

MOST_PASSES = 30
SETTLED = 0.05  # passes end when no greater share of the vertices moves


def multilevel_groups(graph: CoarseGraph, resolution: float, random: np.random.Generator, progress: Progress) -> Ints:
    labels = np.arange(graph.n_vertices, dtype=np.int32)
    move_vertices(graph, labels, resolution, random, progress)
    labels, n_groups = renumber(labels)
    if n_groups == graph.n_vertices:
        return labels
    labels = multilevel_groups(contract(graph, labels, n_groups, progress), resolution, random, progress)[labels]
    move_vertices(graph, labels, resolution, random, progress)
    return renumber(labels)[0]


def move_vertices(
    graph: CoarseGraph, labels: Ints, resolution: float, random: np.random.Generator, progress: Progress
) -> None:
    """Move vertices, in place, to the neighbouring group that raises modularity most."""
    n_vertices = graph.n_vertices
    volumes = group_sums(labels, graph.volumes)
    groups = np.column_stack([np.zeros(len(volumes), np.float32), volumes.astype(np.float32)]).ravel()
    order, waiting = local_shuffle(n_vertices, random), np.ones(n_vertices, np.bool_)
    listed = np.empty(len(volumes) + 1, np.uint32)
    penalty = resolution / max(float(graph.volumes.sum()), 1e-9)
    for _ in range(MOST_PASSES):
        moved = sum(
            _move(order[first:last], graph, penalty, labels, groups, waiting, listed)
            for first, last in chunks(n_vertices, 2 * len(graph.neighbours), progress)
        )
        if moved <= SETTLED * n_vertices:
            break


def local_shuffle(count: int, random: np.random.Generator) -> Ints:
    """A random order that, if it is long, reads memory in runs."""
    run = 1 + count // 4096
    order = (random.permutation(-(-count // run))[:, None] * run + np.arange(run)).ravel()
    return order[order < count].astype(np.int32)


@lean_kernel
def _move(
    order: Ints,
    graph: CoarseGraph,
    penalty: float,
    labels: Ints,
    groups: Singles,
    waiting: Flags,
    listed: NDArray[np.uint32],
) -> int:
    """A vertex's score for a group is the weight of its links there, less penalty * its volume * the group's.

    `groups` holds that weight and that volume side by side, so that one read from memory brings both.
    """
    moved, neighbours = 0, graph.neighbours
    for vertex in order:
        if not waiting[vertex]:
            continue
        waiting[vertex] = False
        links, n_listed = range(np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1])), 0
        for link in links:
            prefetch(labels, neighbour_ahead(neighbours, link, 2 * LOOK_AHEAD))
            prefetch(groups, 2 * labels[neighbour_ahead(neighbours, link, LOOK_AHEAD)])
            at = np.uint32(2 * labels[np.uint32(neighbours[link])])
            listed[np.uint32(n_listed)] = at
            n_listed += groups[at] == 0
            groups[at] += graph.weights[link]
        own = best = np.uint32(2 * labels[vertex])
        volume = graph.volumes[vertex]
        best_score = groups[own] - penalty * volume * (groups[own + 1] - volume) + 1e-9
        for place in range(n_listed):
            at = listed[place]
            score = groups[at] - penalty * volume * groups[at + 1]
            best, best_score = (at if score > best_score else best), max(score, best_score)
            groups[at] = 0
        if best != own:
            groups[own + 1] -= volume
            groups[best + 1] += volume
            labels[vertex] = label = best // 2
            moved += 1
            for link in links:
                other = np.uint32(neighbours[link])
                waiting[other] |= labels[other] != label
    return moved
