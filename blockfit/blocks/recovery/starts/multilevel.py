"""Groups of high modularity, by local moves on ever coarser graphs (Louvain) and again on the way back."""

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.blocks.recovery.labels import group_sums, renumber
from blockfit.blocks.recovery.starts.graph import Graph, contract
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress

MOST_PASSES = 30
SETTLED = 0.01  # passes end when no greater share of the vertices moves


def multilevel_groups(graph: Graph, resolution: float, random: np.random.Generator, progress: Progress) -> Ints:
    labels = np.arange(graph.n_vertices, dtype=np.int32)
    move_vertices(graph, labels, resolution, random, progress)
    labels, n_groups = renumber(labels)
    if n_groups == graph.n_vertices:
        return labels
    labels = multilevel_groups(contract(graph, labels, n_groups, progress), resolution, random, progress)[labels]
    move_vertices(graph, labels, resolution, random, progress)
    return renumber(labels)[0]


def move_vertices(
    graph: Graph, labels: Ints, resolution: float, random: np.random.Generator, progress: Progress
) -> None:
    """Move vertices, in place, to the neighbouring group that raises modularity most."""
    n_vertices = graph.n_vertices
    group_volumes = group_sums(labels, graph.volumes)
    order, waiting = _local_shuffle(n_vertices, random), np.ones(n_vertices, np.bool_)
    totals, listed = np.zeros(len(group_volumes)), np.empty(len(group_volumes) + 1, np.int32)
    penalty = resolution / max(float(graph.volumes.sum()), 1e-9)
    for _ in range(MOST_PASSES):
        moved = sum(
            _move(order[first:last], graph, penalty, labels, group_volumes, waiting, totals, listed)
            for first, last in chunks(n_vertices, 2 * len(graph.neighbours), progress)
        )
        if moved <= SETTLED * n_vertices:
            break


def _local_shuffle(count: int, random: np.random.Generator) -> Ints:
    """A random order that, if it is long, reads memory in runs."""
    run = 1 + count // 4096
    order = (random.permutation(-(-count // run))[:, None] * run + np.arange(run)).ravel()
    return order[order < count].astype(np.int32)


@lean_kernel
def _move(
    order: Ints,
    graph: Graph,
    penalty: float,
    labels: Ints,
    group_volumes: Floats,
    waiting: Flags,
    totals: Floats,
    listed: Ints,
) -> int:
    """A vertex's score for a group is the weight of its links there, less penalty * its volume * the group's."""
    moved = 0
    for vertex in order:
        if not waiting[vertex]:
            continue
        waiting[vertex] = False
        n_listed = 0
        for link in range(graph.starts[vertex], graph.starts[vertex + 1]):
            group = labels[graph.neighbours[link]]
            listed[n_listed] = group
            n_listed += totals[group] == 0
            totals[group] += graph.weights[link]
        own = best = labels[vertex]
        volume = graph.volumes[vertex]
        group_volumes[own] -= volume
        best_score = totals[own] - penalty * volume * group_volumes[own] + 1e-9
        for place in range(n_listed):
            group = listed[place]
            if totals[group] > best_score:
                score = totals[group] - penalty * volume * group_volumes[group]
                if score > best_score:
                    best, best_score = group, score
            totals[group] = 0
        group_volumes[best] += volume
        if best != own:
            labels[vertex] = best
            moved += 1
            for link in range(graph.starts[vertex], graph.starts[vertex + 1]):
                waiting[graph.neighbours[link]] |= labels[graph.neighbours[link]] != best
    return moved
