"""Positive semi-definite systems, scaled so that the units of their columns do not matter.

A matrix may be sparse, as it is when each pair of blocks has an intercept. Those columns come first and meet only the
few that all blocks share, so eliminating in order adds no entries.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from blockfit.arrays import Flags, Floats

Matrix = Any  # a NumPy array, or a SciPy sparse one


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def solve(matrix: Matrix, right: Floats, free: Flags) -> Floats:
    """The solution on the free columns, and 0 on the others."""
    result = np.zeros(right.shape)
    if free.any():
        scale, _, solver = _factorise(matrix, free, ridge=0.0)
        result[free] = (solver((right[free].T / scale).T).T / scale).T
    return result


def inverse(matrix: Matrix, free: Flags) -> Floats:
    return solve(matrix, np.eye(len(free)), free)


def definite(first: Floats, crossed: Floats, second: Floats, most_correlation: float = 0.9) -> Floats:
    """The matrix of two blocks and what joins them, if need be with less of that: the three are only approximate."""
    explained = inverse(first, np.diag(first) > 0) @ crossed @ inverse(second, np.diag(second) > 0) @ crossed.T
    crossed = crossed / max(1, np.abs(np.linalg.eigvals(explained)).max(initial=0) ** 0.5 / most_correlation)
    return np.block([[first, crossed], [crossed.T, second]])


def drop_aliased(gram: Matrix, free: Flags) -> dict[int, list[int]]:
    """Unflag each column that earlier free ones determine, as R does, and return which those are."""
    sizes = np.sqrt(gram.diagonal())
    aliased: dict[int, list[int]] = {int(column): [] for column in np.flatnonzero(free & (sizes == 0))}
    free &= sizes > 0
    if not free.any():
        return aliased
    ridge = 1e-14 * (10 + free.sum() ** 0.5)
    dropped = np.flatnonzero(free)[_factorise(gram, free, ridge)[1] < 100 * ridge]
    free[dropped] = False
    if len(dropped):
        parts = np.abs(solve(gram, dense(gram[:, dropped]), free)) * sizes[:, None] / sizes[dropped]
        aliased |= {int(column): np.flatnonzero(parts[:, k] > 1e-6).tolist() for k, column in enumerate(dropped)}
    return aliased


def is_singular(covariance: Floats, free: Flags) -> bool:
    return bool(drop_aliased(covariance, free.copy()))


def _factorise(matrix: Matrix, free: Flags, ridge: float) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
    """The free columns' scales; and, for the matrix scaled to a unit diagonal, its pivots in order and a solver."""
    part = matrix[free][:, free]
    scale = np.sqrt(np.maximum(part.diagonal(), 1e-300))
    if sparse.issparse(part) and part.nnz < 20 * len(scale):
        from scipy.sparse.linalg import splu  # slow to import, and rarely needed

        shrink = sparse.diags_array(1 / scale)
        unit = sparse.csc_array(shrink @ part @ shrink + max(ridge, 1e-15) * sparse.eye_array(len(scale)))
        factors = splu(unit, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return scale, factors.U.diagonal()[factors.perm_c], factors.solve
    lower = _cholesky(dense(part) / np.outer(scale, scale), ridge)
    return scale, np.diag(lower) ** 2, lambda right: linalg.cho_solve((lower, True), right, check_finite=False)


def _cholesky(unit: Floats, ridge: float) -> Floats:
    """With the least ridge, from the given one up, that rounding allows."""
    try:
        return linalg.cholesky(unit + ridge * np.eye(len(unit)), lower=True, check_finite=False)
    except linalg.LinAlgError:
        if ridge > 1:
            raise
        return _cholesky(unit, max(4 * ridge, 1e-15))
