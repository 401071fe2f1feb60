"""A first guess at each row's community, from a matrix of counts.

A row's shares of counts by column are, in expectation, a mixture of the communities' shares. So along the leading
singular vectors the rows fill a simplex, whose corners are the communities (as in Jin, Ke and Luo's Mixed-SCORE).
"""

import numpy as np
from scipy import linalg, sparse

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.starts.spectral import k_means
from blockfit.progress import Progress

_ROUNDS = 6
_SPARE_VECTORS = 10
_CENTRES_A_CORNER = 4


def corner_of_rows(counts: sparse.csr_array, width: int, random: np.random.Generator, progress: Progress) -> Ints:
    totals, popularity = np.maximum(counts.sum(axis=1), 1), counts.sum(axis=0)
    scaled = counts.copy()
    scaled.data *= np.repeat(totals**-0.5, np.diff(counts.indptr))
    scaled.data *= ((popularity + popularity.mean() / 4) ** -0.5)[counts.indices]
    points = scaled @ _leading_vectors(scaled, width, random, progress) / np.sqrt(totals)[:, None]
    return _nearest_corners(points, width, random, progress)


def _leading_vectors(matrix: sparse.csr_array, count: int, random: np.random.Generator, progress: Progress) -> Floats:
    vectors = random.standard_normal((matrix.shape[1], min(count + _SPARE_VECTORS, matrix.shape[1])))
    for _ in range(_ROUNDS):
        for factor in (matrix, matrix.T):
            progress.check()
            vectors = factor @ vectors
        progress.check()
        vectors = linalg.qr(vectors, mode="economic", check_finite=False)[0]
    progress.check()
    images = matrix @ vectors
    progress.check()
    return vectors @ linalg.eigh(images.T @ images)[1][:, -count:]


def _nearest_corners(points: Floats, width: int, random: np.random.Generator, progress: Progress) -> Ints:
    """Many small clusters average out the noise, and successive projection picks the corners among their centres."""
    progress.check()
    directions = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
    clusters = k_means(directions, _CENTRES_A_CORNER * width, random, progress)
    sizes = np.bincount(clusters)
    sums = sparse.csr_array((np.ones(len(points)), (clusters, np.arange(len(points))))) @ points
    centres = (sums / np.maximum(sizes, 1)[:, None])[sizes >= sizes.mean() / 5]
    corners = centres[linalg.qr(centres.T, mode="r", pivoting=True)[1][:width]]
    return (points @ linalg.pinv(corners)).argmax(axis=1)
