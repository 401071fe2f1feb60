"""The blocks' shares of the nodes. A Dirichlet prior keeps large blocks from swallowing small ones by size alone."""

import numpy as np

from blockfit.arrays import Floats

MOST_PRIOR_NODES = 50.0


def prior_nodes(n_nodes: float, n_blocks: int) -> float:
    """How many nodes the prior adds to each block. Few blocks get few, since their shares may differ greatly."""
    return min(2 * n_nodes / n_blocks, n_blocks, MOST_PRIOR_NODES)


def log_shares(block_sizes: Floats) -> Floats:
    sizes = block_sizes + prior_nodes(round(block_sizes.sum()), len(block_sizes))
    return np.log(sizes / sizes.sum())


def share_term(block_sizes: Floats) -> float:
    """The shares' part of the lower bound, with the log prior less its peak, so that it stays a lower bound."""
    logs, n_blocks = log_shares(block_sizes), len(block_sizes)
    prior = prior_nodes(round(block_sizes.sum()), n_blocks) * np.sum(logs + np.log(n_blocks))
    return float(np.sum(block_sizes * logs) + prior)
