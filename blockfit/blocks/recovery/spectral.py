"""Groups by k-means on the leading singular vectors of the regularised adjacency matrix (Qin and Rohe 2013)."""

import numpy as np
from scipy import linalg, sparse

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.chunks import chunks
from blockfit.network.network import Network
from blockfit.progress import Progress

POWER_STEPS = 12
SPARE_VECTORS = 10
K_MEANS_STEPS = 15


def spectral_groups(
    network: Network, n_blocks: int, assortative: bool, random: np.random.Generator, progress: Progress
) -> Ints:
    """About twice as many groups as blocks, since k-means seldom gives each block exactly one centre."""
    points = _embed(network, n_blocks, assortative, random, progress)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return _k_means(points, min(2 * n_blocks, len(points)), random, progress)


def _embed(
    network: Network, n_blocks: int, assortative: bool, random: np.random.Generator, progress: Progress
) -> Floats:
    """Subspace iteration. Adding the identity leaves out the negative eigenvalues, which disassortative blocks have."""
    n_nodes = network.n_nodes
    matrix = sparse.csr_array((np.ones(network.n_edges), (network.sources, network.targets)), (n_nodes, n_nodes))
    if assortative or not network.directed:
        matrix = matrix + matrix.T
    left, right = (sparse.diags_array((sums + sums.mean()) ** -0.5) for sums in (matrix.sum(1), matrix.sum(0)))
    matrix = left @ matrix @ right
    if assortative:
        matrix = matrix + sparse.eye_array(n_nodes) / 2
    vectors = random.standard_normal((n_nodes, min(n_blocks + SPARE_VECTORS, n_nodes)))
    for _ in range(POWER_STEPS):
        progress.check()
        vectors = linalg.lu(matrix.T @ (matrix @ vectors), permute_l=True, check_finite=False)[0]
    vectors = linalg.qr(vectors, mode="economic", check_finite=False)[0]
    progress.check()
    images = matrix @ vectors
    leading = np.linalg.eigh(images.T @ images)[1][:, -n_blocks:]
    senders = images @ leading
    return senders if assortative or not network.directed else np.hstack([senders, matrix.T @ senders])


def _k_means(points: Floats, n_centres: int, random: np.random.Generator, progress: Progress) -> Ints:
    """On the unit sphere, from centres that are drawn far apart (k-means++)."""
    centres, distances = np.empty((n_centres, points.shape[1])), np.ones(len(points))
    for centre in centres:
        progress.check()
        centre[:] = points[random.choice(len(points), p=distances / distances.sum())]
        distances = np.clip(1 - points @ centre, 1e-12, distances)
    labels = np.zeros(len(points), np.int32)
    for _ in range(K_MEANS_STEPS):
        for first, last in chunks(len(points), len(points) * n_centres, progress):
            labels[first:last] = (points[first:last] @ centres.T).argmax(axis=1)
        members = sparse.csr_array((np.ones(len(points)), (labels, np.arange(len(points)))), (n_centres, len(points)))
        centres = members @ points
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12)
    return labels
