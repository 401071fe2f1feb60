"""B from counts: the regression of each community's rates into the groups on those groups' mixes of communities.

A mix is its posterior mean given the group's members. The truth then scatters about it, which does not bias a slope.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats

_MISFIT = 1e-3  # the least relative variance of a group's rates, which keeps any one group from deciding B
_ROUNDS = 100
_OFF_DIAGONAL = 0.01


class GroupSums(NamedTuple):
    """By group and community: the ties and the pairs from the community into the group; the group's mix, with its
    variance over p (1 - p); and the expected count from one member of the community."""

    ties: Floats
    pairs: Floats
    mixes: Floats
    doubts: Floats
    rates: Floats


class Regression:
    """Weighted least squares. Where the mixes say nothing, a weak prior leaves B `diagonal`."""

    def __init__(self, sums: GroupSums) -> None:
        self._sums, width, usual = sums, sums.ties.shape[1], (sums.ties.sum() + 1e-9) / sums.pairs.sum()
        means, pairs = sums.ties.sum(axis=0) / (sums.pairs.sum(axis=0) + 1e-9), sums.pairs + 1e-3 / usual
        self._observed = (sums.ties + 1e-3 * means / usual) / pairs
        self._noise = (self._observed + np.minimum(1 / pairs, width * usual)) / pairs
        self.diagonal = np.diag(means / np.average(sums.mixes, axis=0, weights=pairs.sum(axis=1)).clip(1e-9))
        weights = 1 / (width * usual / pairs.sum(axis=1) + usual**2 * (width * sums.doubts[:, 0] + _MISFIT))
        self._precision, weighted = (2 * width * usual) ** -2, sums.mixes.T * weights
        self._inverse = np.linalg.inv(weighted @ sums.mixes + self._precision * np.eye(width))
        self._influence = self._inverse @ weighted
        self.matrix = self.diagonal + (self._influence @ (self._observed - sums.mixes @ self.diagonal)).T

    def variances(self) -> tuple[Floats, Floats]:
        """Of B's entries, with their degrees of freedom. A residual counts as far as the fit has left it free, and
        the model's own variance for the rest."""
        mixes, squares, fitted = self._sums.mixes, self._influence**2, self._sums.mixes @ self.matrix.T
        leverages = np.einsum("gk,kg->g", mixes, self._influence).clip(0, 1)[:, None]
        expected = self._noise + self._sums.doubts * (mixes @ self.matrix.T**2 - fitted**2).clip(0)
        spreads = (self._observed - fitted) ** 2 + leverages * expected
        unknown = self._precision * (self._inverse**2).sum(axis=1)
        freedom = (squares @ expected) ** 2 / (squares**2 @ (expected * (1 - leverages)) ** 2 + 1e-300)
        return (squares @ spreads).T + unknown, freedom.T.clip(2, 1e6)


def group_mixes(sums: GroupSums, matrix: Floats, free: bool) -> tuple[Floats, Floats]:
    """Each group's mix, given also the ties into it, by EM. B comes back too, and is refitted if it is `free`."""
    width = len(matrix)
    strengths = np.ones_like(sums.doubts) if free else 1 / sums.doubts.clip(1e-9)
    matrix = matrix + _OFF_DIAGONAL * (matrix.mean() if free else 1e-6 * matrix.max())
    mixes, stated = (sums.mixes + 1e-6) / (1 + 1e-6 * width), strengths * sums.mixes
    for _ in range(_ROUNDS):
        ratios = sums.ties / (mixes @ matrix.T + 1e-300)
        counts, loads = stated + mixes * (ratios @ matrix), sums.pairs @ matrix
        if free:
            matrix = matrix * (ratios.T @ mixes + 1e-9) / (sums.pairs.T @ mixes + 1e-9)
        mixes = counts + mixes * (loads.max(axis=1, keepdims=True) - loads)
        mixes /= mixes.sum(axis=1, keepdims=True)
    return mixes, matrix
