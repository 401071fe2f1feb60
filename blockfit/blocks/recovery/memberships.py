"""Membership probabilities, a few for each node."""

from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.labels import group_sums

SLOTS = 8


class Memberships(NamedTuple):
    """Node i is in `blocks[i, s]` with probability `weights[i, s]`, for s below `counts[i]`, likeliest first.

    `sure[i]` is its block if it has only one, else -1: most neighbours are then read from one small array.
    """

    blocks: Ints
    weights: Floats
    counts: Ints
    sure: Ints

    @classmethod
    def certain(cls, blocks: Ints) -> Self:
        return cls.from_rows(np.ones(len(blocks), np.int32), blocks, np.ones(len(blocks)))

    @classmethod
    def from_rows(cls, counts: Ints, blocks: Ints, weights: Floats) -> Self:
        """From each node's number of blocks, and all nodes' blocks and weights end to end."""
        shape = (len(counts), SLOTS)
        filled = cls(np.zeros(shape, np.int32), np.zeros(shape), counts.astype(np.int32), np.empty(shape[0], np.int32))
        used = filled.used()
        filled.blocks[used], filled.weights[used] = blocks, weights
        filled.sure[:] = np.where(counts == 1, filled.blocks[:, 0], -1)
        return filled

    def rows(self) -> tuple[Ints, Ints, Floats]:
        """What `from_rows` takes."""
        used = self.used()
        return self.counts.copy(), self.blocks[used], self.weights[used]

    def sizes(self, n_blocks: int) -> Floats:
        return group_sums(*self.rows()[1:], n_blocks)

    def used(self) -> tuple[Ints, Ints]:
        nodes = np.repeat(np.arange(len(self.counts)), self.counts)
        return nodes, np.arange(len(nodes)) - (np.cumsum(self.counts) - self.counts)[nodes]
