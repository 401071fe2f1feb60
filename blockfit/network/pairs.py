"""Pairs of nodes, a row each."""

from typing import Any

import numpy as np

from blockfit.arrays import Flags, Ints


def pair_count(n_nodes: Any, directed: bool) -> Any:
    return n_nodes * (n_nodes - 1) // (1 if directed else 2)


def keys_of(pairs: Ints) -> Ints:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def among(pairs: Ints, others: Ints) -> Flags:
    """Flags the pairs that are also rows of `others`."""
    keys, known = keys_of(pairs), np.append(np.sort(keys_of(others)), -1)
    return known[known[:-1].searchsorted(keys)] == keys
