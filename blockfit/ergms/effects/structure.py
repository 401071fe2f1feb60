"""Which effects there are, and their distribution.

A node has an effect for each end of a tie (one, if undirected) on each side: within its block, and between blocks. They
are jointly normal. Each block adds independent effects to all its nodes: one within, and one for each end between.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.chain import Ends

_LEAST_BLOCKS_WITHIN, _LEAST_BLOCKS_BETWEEN = 2, 3  # with fewer, a block's effect is the intercept


@dataclass(frozen=True, eq=False)
class Structure:
    """A network's node takes its effects from row `holders[node]`, which is in `blocks[row]`.

    Block effect e adds `loadings[:, e]` to its nodes' effects. The variances are a vector: the upper triangle of the
    nodes' covariance matrix, and then those of the blocks' effects.
    """

    names: list[str]
    is_between: Flags
    ends: Ends
    holders: Ints
    blocks: Ints
    n_blocks: int
    block_names: list[str]
    loadings: Floats
    of_nodes: bool = True  # or else their variances are held at 0

    @classmethod
    def of(cls, directed: bool, blocks: Ints, has_between: bool, holders: Ints | None = None) -> Self:
        ends = ["sender", "receiver"] if directed else [""]
        sides = ["within", "between"] if has_between else ["within"] if blocks.any() else [""]
        names = [".".join(filter(None, [side, end])) or "node" for side in sides for end in ends]
        is_between = np.arange(len(names)) >= len(ends)
        columns = np.arange(len(names)).reshape(len(sides), -1)[[0, -1]][:, [0, -1]].copy()
        sizes, loadings = np.bincount(blocks), {}
        if (sizes > 1).sum() >= _LEAST_BLOCKS_WITHIN:
            loadings["within"] = 0.5 * ~is_between
        if (sizes > 0).sum() >= _LEAST_BLOCKS_BETWEEN:
            loadings |= {names[column]: np.eye(len(names))[column] for column in np.flatnonzero(is_between)}
        blocks, groups = blocks.astype(np.int64), (blocks if has_between else blocks[:0]).astype(np.int32)
        holders = np.arange(len(blocks)) if holders is None else holders
        matrix = np.reshape(list(loadings.values()), (-1, len(names))).T
        return cls(
            names, is_between, Ends(columns, len(names), groups), holders, blocks, len(sizes), list(loadings), matrix
        )

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def n_rows(self) -> int:
        return len(self.blocks)

    @property
    def n_of_nodes(self) -> int:
        """How many of the variances belong to the nodes."""
        return self.width * (self.width + 1) // 2

    @cached_property
    def directions(self) -> Floats:
        """For each variance, the derivative in it of its level's covariance matrix."""
        of_nodes = np.zeros((self.n_of_nodes, self.width, self.width))
        for direction, row, column in zip(of_nodes, *np.triu_indices(self.width), strict=True):
            direction[row, column] = direction[column, row] = 1
        return np.concatenate([of_nodes, np.einsum("ae,be->eab", self.loadings, self.loadings)])

    def node_covariance(self, variances: Floats) -> Floats:
        return self.directions[: self.n_of_nodes].T @ variances[: self.n_of_nodes]

    def roots(self, variances: Floats) -> tuple[Floats, Floats]:
        """What turns standard normal numbers into a node's effects, and into what its block adds to them."""
        values, vectors = np.linalg.eigh(self.node_covariance(variances))
        of_blocks = self.loadings * np.sqrt(variances[self.n_of_nodes :].clip(0))
        return vectors * np.sqrt(values.clip(0)) @ vectors.T, np.pad(
            of_blocks, [(0, 0), (0, self.width - of_blocks.shape[1])]
        )

    @cached_property
    def _upper(self) -> tuple[Ints, Ints]:
        return np.triu_indices(self.width)

    def packed(self, node_covariance: Floats, block_variances: Floats) -> Floats:
        return np.concatenate([node_covariance[self._upper], block_variances])

    def along_directions(self, of_nodes: Floats, of_blocks: Floats) -> Floats:
        """Half the trace of each direction times its level's matrix, which is on the last two axes."""
        flat, shape = self.directions.reshape(len(self.directions), -1).T / 2, (*of_nodes.shape[:-2], -1)
        parts = (
            of_nodes.reshape(shape) @ flat[:, : self.n_of_nodes],
            of_blocks.reshape(shape) @ flat[:, self.n_of_nodes :],
        )
        return np.concatenate(parts, axis=-1)

    @cached_property
    def _rows_are_nodes(self) -> bool:
        return np.array_equal(self.holders, np.arange(self.n_rows))

    def by_node(self, by_row: Floats) -> Floats:
        return by_row if self._rows_are_nodes else by_row[self.holders]

    def by_row(self, by_node: Floats) -> Floats:
        if self._rows_are_nodes:
            return by_node
        return np.column_stack([np.bincount(self.holders, column, self.n_rows) for column in by_node.T])

    def degrees(self, parts: list[LocalModel]) -> Floats:
        """Each row's observed ties that the sample space leaves free, by the effect that they take."""
        ties = np.concatenate(
            [part.whole([block.space.free_ties(block.ties) for block in part.blocks]) for part in parts]
        )
        cells = self.holders[ties] * self.width + self.ends.of(ties)
        return np.bincount(cells.ravel(), minlength=self.n_rows * self.width).reshape(-1, self.width).astype(float)

    def unobserved_shares(self, parts: list[LocalModel]) -> Floats:
        """Roughly, for each row and effect, the share of its likely ties that would be unobserved."""
        missed, totals = np.zeros((2, len(self.holders), self.width))
        for number, part in enumerate(parts):
            sides = self.ends.columns if len(parts) == 1 else self.ends.columns[[number]]
            for block in part.blocks:
                if pairs := block.space.unobserved:
                    weights = np.bincount(block.ties.ravel(), minlength=len(block.nodes)).astype(float) + 1
                    for columns, own in zip(sides.T, (pairs, pairs.reversed()), strict=True):
                        sums = own.partner_sums(weights, np.zeros(len(weights), int), np.ones((1, 1)))
                        cells = np.ix_(block.nodes, columns)
                        missed[cells], totals[cells] = sums[:, None], (weights.sum() - weights)[:, None]
        return self.by_row(missed) / self.by_row(totals).clip(1)

    def drawn(self, variances: Floats, seed: int) -> Floats:
        """The effects of new nodes in new blocks, by node."""
        (of_nodes, of_blocks), random = self.roots(variances), np.random.default_rng(seed)
        shared = random.standard_normal((self.n_blocks, self.width)) @ of_blocks.T
        return (random.standard_normal((self.n_rows, self.width)) @ of_nodes + shared[self.blocks])[self.holders]
