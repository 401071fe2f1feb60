"""Small networks over time."""

from dataclasses import replace

import numpy as np
import polars as pl

from blockfit import Network


def with_waves(network, matrices):
    """The nodes of `network`, with a wave for each adjacency matrix."""
    tables = [
        pl.DataFrame(
            np.argwhere(matrix if network.directed else np.triu(matrix)).astype(np.int32),
            ["source", "target"],
            orient="row",
        ).with_columns(wave=pl.lit(wave, pl.Int64))
        for wave, matrix in enumerate(matrices, 1)
    ]
    records = pl.concat(tables)
    union = Network.from_ties(network.n_nodes, records["source"], records["target"], directed=network.directed)
    return replace(network, sources=union.sources, targets=union.targets, records=records, pairs=None)


def noisy_waves(n_nodes, directed, n_waves, seed, density=0.35, change=0.45):
    random = np.random.default_rng(seed)
    matrices = [random.random((n_nodes, n_nodes)) < density]
    for _ in range(n_waves - 1):
        fresh = random.random((2, n_nodes, n_nodes))
        matrices.append(np.where(fresh[0] < change, fresh[1] < density, matrices[-1]))
    matrices = [matrix & ~np.eye(n_nodes, dtype=bool) for matrix in matrices]
    return [(matrix if directed else np.triu(matrix) | np.triu(matrix).T).astype(int) for matrix in matrices]


def matrix_of(ties, n_nodes, directed=True):
    matrix = np.zeros((n_nodes, n_nodes), int)
    matrix[tuple(ties.T)] = 1
    return matrix if directed else matrix | matrix.T
