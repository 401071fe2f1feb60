"""How far two partitions of the nodes agree on which pairs belong together."""

import math

import numpy as np

from blockfit.arrays import Ints
from blockfit.schema import Common, Schema


class Agreement(Schema):
    """Both measures are 1 for equal partitions and near 0 for unrelated ones."""

    attribute: str
    n_nodes: int
    """The nodes that have a value. The others are left out."""
    adjusted_rand: Common[float]
    yule: float | None
    """Yule's phi: the correlation, over pairs, of sharing a block and sharing a value. Null if either never varies."""


def agreement(blocks: Ints, attribute: str, codes: Ints) -> Agreement:
    known = codes >= 0
    first, second, both, pairs = _pair_counts(blocks[known], codes[known])
    spread = math.sqrt(first * (pairs - first) * second * (pairs - second))
    return Agreement(
        attribute=attribute,
        n_nodes=int(known.sum()),
        adjusted_rand=adjusted_rand(blocks[known], codes[known]),
        yule=(both * pairs - first * second) / spread if spread else None,
    )


def adjusted_rand(labels: Ints, others: Ints) -> float:
    first, second, both, pairs = _pair_counts(labels, others)
    greatest = (first + second) * pairs - 2 * first * second
    return 2 * (both * pairs - first * second) / greatest if greatest else 1.0


def _pair_counts(labels: Ints, others: Ints) -> tuple[int, int, int, int]:
    """The pairs that are together in the first, in the second and in both; and all pairs."""

    def together(keys: Ints) -> int:
        sizes = np.unique_counts(keys).counts
        return int((sizes * (sizes - 1) // 2).sum())

    return (
        together(labels),
        together(others),
        together(labels.astype(np.int64) << 32 | others),
        math.comb(len(labels), 2),
    )
