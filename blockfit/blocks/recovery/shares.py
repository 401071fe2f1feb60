"""The blocks' shares of the nodes. A Dirichlet prior keeps large blocks from swallowing small ones by size alone.

That prior would also break up a real giant, so one block may stand outside it, at a cost.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats

MOST_PRIOR_NODES = 50.0
GIANT_COST = 0.15  # nats a node; a block that only collects the doubtful nodes gains less


class Shares(NamedTuple):
    """`bound` is their part of the lower bound. It has the log prior less its peak, and so stays a lower bound."""

    logs: Floats
    bound: float


def prior_nodes(n_nodes: float, n_blocks: int) -> float:
    """How many nodes the prior adds to each block. Few blocks get few, since their shares may differ greatly."""
    return min(2 * n_nodes / n_blocks, n_blocks, MOST_PRIOR_NODES)


def fit_shares(sizes: Floats) -> Shares:
    """The better of those with and without a giant."""
    n_nodes, giant = round(sizes.sum()), sizes.argmax()
    prior = prior_nodes(n_nodes, len(sizes))
    alike = _alike(sizes, prior)
    if len(sizes) == 1:
        return alike
    others = np.delete(sizes, giant)
    share, rest = min(sizes[giant] / n_nodes, 1 - 1e-12), _alike(others, prior)
    bound = rest.bound + sizes[giant] * np.log(share) + others.sum() * np.log1p(-share) - GIANT_COST * n_nodes
    if bound <= alike.bound:
        return alike
    return Shares(np.insert(rest.logs + np.log1p(-share), giant, np.log(share)), float(bound))


def _alike(sizes: Floats, prior: float) -> Shares:
    logs = np.log((sizes + prior) / (sizes + prior).sum())
    return Shares(logs, float(np.sum(sizes * logs + prior * (logs + np.log(len(sizes))))))
