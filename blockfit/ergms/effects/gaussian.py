"""A Gaussian stand-in for the effects' posterior. It steers the sampler and cancels noise, and biases nothing.

The effects are u = A z for standard normal z, which has a row for each node and then one for each block. If degrees
answer to u by a matrix H for each node, the posterior precision of z is M = I + A' H A: block-diagonal but for each
block's own row, so a solve is two passes over the nodes.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, kernel, lean_kernel
from blockfit.ergms.effects.structure import Structure
from blockfit.inference.algebra import definite


class _System(NamedTuple):
    """With L and F for the nodes' and the blocks' parts of A: `inner` is (I + L H L)^-1, `carried` is H L inner, and
    `outer` is the inverse of a block's own precision once its nodes are eliminated."""

    blocks: Ints
    node_root: Floats
    block_root: Floats
    inner: Floats
    carried: Floats
    outer: Floats


class Gaussian:
    def __init__(self, structure: Structure, variances: Floats, curvature: Floats) -> None:
        self.structure, self.curvature = structure, curvature
        (node_root, block_root), identity = structure.roots(variances), np.eye(structure.width)
        spread = curvature @ node_root
        inner = np.linalg.inv(identity + node_root @ spread).astype(float, copy=False)
        carried = spread @ inner
        self._alone = curvature - carried @ spread.mT  # (H^-1 + L L)^-1
        self._together = self.by_block(self._alone)
        outer = np.linalg.inv(identity + block_root.T @ self._together @ block_root).astype(float, copy=False)
        self._system = _System(structure.blocks, node_root, block_root, inner, carried, outer)
        self._no_pull = np.zeros((structure.n_rows + structure.n_blocks, structure.width))

    def solve(self, residuals: Floats, pull: Floats | None = None) -> tuple[Floats, Floats]:
        """z = M^-1 (A' residuals + pull), and its effects."""
        whitened, effects = np.empty(self._no_pull.shape), np.empty(residuals.shape)
        _solve(self._system, residuals, self._no_pull if pull is None else pull, whitened, effects)
        return whitened, effects

    def degrees_of(self, effects: Floats) -> Floats:
        return times(self.curvature, effects)

    def pull_of(self, residuals: Floats) -> Floats:
        """A' residuals. Of their posterior mean, that is the posterior mean of z."""
        system = self._system
        return np.vstack([residuals @ system.node_root, self.by_block(residuals) @ system.block_root])

    def unexplained(self, residuals: Floats) -> Floats:
        """W residuals, where W = (I + H A A')^-1: what is left of them once the effects have answered."""
        return residuals - self.degrees_of(self.solve(residuals)[1])

    def posterior(self, residuals: Floats) -> tuple[Floats, Floats]:
        """The nodes' and then the blocks' effects: their means, exactly, from the posterior mean of the `residuals`;
        and their variances in this stand-in."""
        blocks, node_root, block_root, inner, carried, outer = self._system
        shared, tied = block_root @ outer @ block_root.T, carried @ node_root
        means = [residuals @ node_root @ node_root, self.by_block(residuals) @ block_root @ block_root.T]
        covariances = np.concatenate([node_root @ inner @ node_root + tied.mT @ shared[blocks] @ tied, shared])
        return np.vstack(means), np.diagonal(covariances, axis1=1, axis2=2).copy()

    def by_block(self, values: Floats) -> Floats:
        sums = np.zeros((self.structure.n_blocks, values[0].size))
        _add_by_group(values.reshape(len(values), -1), self.structure.blocks, sums)
        return sums.reshape(-1, *values.shape[1:])

    @cached_property
    def prior_squares(self) -> tuple[Floats, Floats]:
        """The variance of W H u under the prior: the nodes' added up by block, and that of each block's total."""
        blocks, _, block_root, _, carried, outer = self._system
        own = carried @ carried.mT
        own_sums, shared = self.by_block(own), block_root @ outer @ block_root.T
        spread = block_root @ outer @ outer @ block_root.T + shared @ own_sums @ shared

        def variance(own: Floats, alone: Floats, shared: Floats, spread: Floats) -> Floats:
            crossed = own @ shared @ alone
            return own + alone @ spread @ alone - crossed - crossed.mT

        of_nodes = self.by_block(variance(own, self._alone, shared[blocks], spread[blocks]))
        return of_nodes, variance(own_sums, self._together, shared, spread)

    def variance_information(self, amplification: Floats) -> Floats:
        """Fisher's. A block's total degrees vary more than its nodes' would apart, by each effect's `amplification`."""
        structure, (blocks, _, block_root, _, _, outer) = self.structure, self._system
        of_nodes, loadings = structure.directions[: structure.n_of_nodes], structure.loadings
        shared = block_root @ outer @ block_root.T
        nodes = (self._alone - self._alone @ shared[blocks] @ self._alone).reshape(len(blocks), -1)
        squares = (nodes.T @ nodes).reshape([structure.width] * 4)
        by_node = np.einsum("abcd,pbc,qda->pq", squares, of_nodes, of_nodes)

        left = (np.eye(structure.width) - shared @ self._together) @ loadings
        totals = (loadings * (self._together @ left)).sum(axis=1)
        apart = (loadings * (self.by_block(self.curvature) @ loadings)).sum(axis=1)
        gains = 1 / (1 - totals / np.maximum(apart, 1e-300) * (1 - 1 / amplification))
        with_block = self._alone @ (left * gains[:, None])[blocks]
        crossed = np.einsum("pab,eab->pe", of_nodes, with_block.transpose(2, 1, 0) @ with_block.transpose(2, 0, 1))
        return definite(by_node, crossed, np.diag(((totals * gains) ** 2).sum(axis=0))) / 2

    @cached_property
    def leftover(self) -> Floats:
        """Each node's own part of W."""
        return np.eye(self.structure.width) - self._system.carried @ self._system.node_root


@inlined
def _row_times(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for k in range(len(vector)):
        total += matrix[row, k] * vector[k]
    return total


@kernel
def _solve(system: _System, residuals: Floats, pull: Floats, whitened: Floats, effects: Floats) -> None:
    width = residuals.shape[1]
    left = np.zeros((len(system.outer), width))
    _eliminate(system, residuals, pull, whitened, np.empty(width), left)
    _substitute(system, pull, whitened, effects, np.empty(width), left)


@lean_kernel
def _eliminate(system: _System, residuals: Floats, pull: Floats, whitened: Floats, right: Floats, left: Floats) -> None:
    """Solve each node as if its block's effects were 0, and add up by block what is `left` of the residuals."""
    for node in range(len(residuals)):
        for k in range(len(right)):
            right[k] = _row_times(system.node_root, k, residuals[node]) + pull[node, k]
        for k in range(len(right)):
            whitened[node, k] = _row_times(system.inner[node], k, right)
            left[np.uint64(system.blocks[node]), k] += residuals[node, k] - _row_times(system.carried[node], k, right)


@lean_kernel
def _substitute(system: _System, pull: Floats, whitened: Floats, effects: Floats, right: Floats, left: Floats) -> None:
    """Solve each block, whose effects then take the place of what was `left`; and correct its nodes."""
    n_rows, width = effects.shape
    for block in range(len(left)):
        for k in range(width):
            right[k] = _row_times(system.block_root.T, k, left[block]) + pull[n_rows + block, k]
        for k in range(width):
            whitened[n_rows + block, k] = _row_times(system.outer[block], k, right)
        for k in range(width):
            left[block, k] = _row_times(system.block_root, k, whitened[n_rows + block])
    for node in range(n_rows):
        shared = left[np.uint64(system.blocks[node])]
        for k in range(width):
            whitened[node, k] -= _row_times(system.carried[node].T, k, shared)
        for k in range(width):
            effects[node, k] = _row_times(system.node_root, k, whitened[node]) + shared[k]


@kernel
def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each row's matrix times its vector."""
    products = np.zeros(vectors.shape)
    for row in range(len(vectors)):
        for a in range(vectors.shape[1]):
            for b in range(vectors.shape[1]):
                products[row, a] += matrices[row, a, b] * vectors[row, b]
    return products


@lean_kernel
def _add_by_group(values: Floats, groups: Ints, sums: Floats) -> None:
    for row in range(len(values)):
        for k in range(values.shape[1]):
            sums[np.uint64(groups[row]), k] += values[row, k]


@kernel
def outer_sums(first: Floats, second: Floats, groups: Ints, n_groups: int) -> Floats:
    """The outer products of the rows, added up by group."""
    sums = np.zeros((n_groups, first.shape[1], second.shape[1]))
    for row in range(len(first)):
        for a in range(first.shape[1]):
            for b in range(second.shape[1]):
                sums[np.uint64(groups[row]), a, b] += first[row, a] * second[row, b]
    return sums


@kernel
def inner_sums(fields: Floats, values: Floats, groups: Ints, n_groups: int) -> Floats:
    """For each group and each of the `fields[row, :, k]`, its inner product with the values over the group's rows."""
    sums = np.zeros((n_groups, fields.shape[2]))
    for row in range(len(values)):
        for a in range(values.shape[1]):
            for k in range(fields.shape[2]):
                sums[np.uint64(groups[row]), k] += fields[row, a, k] * values[row, a]
    return sums
