"""Graph spaces by brute force. A graph is a sorted tuple of pairs, and degrees are one tuple, or two if directed."""

import functools
import itertools
import math
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
from scipy import stats

from blockfit import Network, Progress
from blockfit.nulls.chain import SwapChain
from blockfit.nulls.components.chain import KeepingChain
from blockfit.nulls.sampling import SwapOptions, sample_space
from blockfit.nulls.sequences import DegreeSequence
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.rng import stream

SPACES = [
    Space(loops=loops, multi_edges=multi_edges, labels=labels)
    for loops, multi_edges, labels in itertools.product((False, True), (False, True), ("stub", "vertex"))
]
_, SIMPLE, STUB_MULTI, VERTEX_MULTI, STUB_LOOPY, VERTEX_LOOPY, STUB_ANY, VERTEX_ANY = SPACES


@functools.cache
def graphs_with(degrees, loops, multi_edges):
    """Tries every number of ties on each pair in turn."""
    n_nodes, directed = len(degrees[0]), len(degrees) == 2
    pairs = [(i, j) for i in range(n_nodes) for j in range(0 if directed else i, n_nodes) if loops or i != j]
    left = [list(side) for side in degrees]

    def extend(place, ties):
        if place == len(pairs):
            if not any(map(any, left)):
                yield ties
            return
        i, j = pairs[place]
        if any(left[0][:i]):
            return
        most = left[0][i] // 2 if i == j and not directed else min(left[0][i], left[-1][j])
        for count in range((most if multi_edges else min(most, 1)) + 1):
            left[0][i] -= count
            left[-1][j] -= count
            yield from extend(place + 1, ties + ((i, j),) * count)
            left[0][i] += count
            left[-1][j] += count

    return list(extend(0, ()))


def chances(degrees, space, components=None):
    """Under stub labels a graph counts once for each way to match the stubs that gives it."""
    graphs = graphs_with(degrees, space.loops, space.multi_edges)
    graphs = [graph for graph in graphs if components in (None, components and count_components(graph, degrees))]
    weights = [1 / symmetries(graph, len(degrees) == 2) if space.labels == "stub" else 1 for graph in graphs]
    return dict(zip(graphs, np.array(weights) / sum(weights), strict=True))


def symmetries(graph, directed):
    flips = 1 if directed else 2 ** sum(i == j for i, j in graph)
    return flips * math.prod(map(math.factorial, Counter(graph).values()))


def count_components(graph, degrees):
    whole = nx.empty_graph(len(degrees[0]))
    whole.add_edges_from(graph)
    return nx.number_connected_components(whole)


def small_sequences(n_nodes, largest, directed):
    """Every sequence of at most so many nodes and so large a degree, in one order."""
    kinds = list(itertools.product(range(largest + 1), repeat=1 + directed))
    for nodes in itertools.combinations_with_replacement(kinds, n_nodes):
        degrees = tuple(zip(*nodes, strict=True))
        if sum(degrees[0]) and (sum(degrees[0]) == sum(degrees[1]) if directed else sum(degrees[0]) % 2 == 0):
            yield degrees


def sequence_of(degrees):
    return DegreeSequence(np.array(degrees[0]), np.array(degrees[-1]), len(degrees) == 2)


def multigraph(graph, degrees):
    return Multigraph(len(degrees[0]), np.array(graph, np.int32), len(degrees) == 2)


def tallied(samples, directed):
    ordered = samples if directed else np.sort(samples, axis=2)
    keys = np.sort(ordered[..., 0] * 16 + ordered[..., 1]).astype(np.uint8)
    rows = Counter(keys.view(f"V{keys.shape[1]}").ravel().tolist())
    return Counter({tuple(divmod(key, 16) for key in row): count for row, count in rows.items()})


def drawn(start, space, n_samples, **options):
    """By the whole procedure, with automatic spacing."""

    def keep(batches):
        return {"ties": np.concatenate(list(batches))}

    return sample_space(start, space, SwapOptions(**options), n_samples, keep, 1, Progress()).joined("ties")


def sampled(start, space, n_samples, **options):
    return tallied(drawn(start, space, n_samples, **options), start.directed)


def chain_from(start, space, tuning=None):
    parts = start, space, stream(1), lambda _: None
    return KeepingChain(*parts, tuning) if tuning else SwapChain(*parts)


def walked(chain, n_samples, spacing):
    return tallied(np.concatenate(list(chain.samples(n_samples, spacing))), chain.graph.directed)


def p_value(seen, exact):
    """Of the chi-squared test, with rare graphs pooled; 0 if a sample lies outside the space."""
    if not seen.keys() <= exact.keys():
        return 0
    observed, expected = np.array([[seen[graph], chance * seen.total()] for graph, chance in exact.items()]).T
    order = np.argsort(expected, kind="stable")
    pools = np.unique(np.minimum(expected[order].cumsum() // 20, seen.total() // 20 - 1), return_inverse=True)[1]
    observed, expected = (np.bincount(pools, values[order]) for values in (observed, expected))
    return stats.chisquare(observed, expected).pvalue if len(observed) > 1 else 1


def network_of(n_nodes, ties, directed=False, weights=None, **attributes):
    """With its loops and repeats as records."""
    sources, targets = (np.array(ties, np.int32) if directed else np.sort(np.array(ties, np.int32))).T
    records = pl.DataFrame({"source": sources, "target": targets} | ({"weight": weights} if weights else {}))
    return replace(Network.from_ties(n_nodes, sources, targets, directed=directed, **attributes), records=records)
