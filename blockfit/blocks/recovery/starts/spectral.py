"""Groups by k-means on the leading eigenvectors of a regularised adjacency matrix.

The matrix is A scaled on both sides by (degree + c - 1) ** -1/2, where c is the mean excess degree. Noise then gives
eigenvalues up to c ** -1/2, and each block gives one beyond (the Bethe Hessian of Saade, Krzakala and Zdeborova).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from blockfit.arrays import Floats, Ints, Singles
from blockfit.bits import prefetch
from blockfit.blocks.recovery.layout import neighbour_ahead
from blockfit.blocks.recovery.starts.graph import CoarseGraph
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress

ROUNDS = 7
FILTER_DEGREE = 5
SPARE_VECTORS = 3
K_MEANS_STEPS = 10
SAMPLE_A_CENTRE = 30


class Embedding(NamedTuple):
    """A point on the unit sphere for each node, and how many eigenvalues stand out from the noise."""

    points: Floats
    n_signals: int


def embed(
    graph: CoarseGraph, n_nodes: int, n_vectors: int, one_sided: bool, random: np.random.Generator, progress: Progress
) -> Embedding:
    """Negative eigenvalues count unless `one_sided`. A graph with two vertices a node gives it both their places."""
    # Weights are scaled so that their variance is their mean, as for counts.
    unit = float(graph.volumes.sum() / np.square(graph.weights).sum(dtype=float))
    degrees = unit * graph.volumes
    excess = max(float(np.square(degrees).sum() / degrees.sum()) - 1, 1.1)
    scales, noise = np.sqrt(unit / (degrees + excess - 1)), excess**-0.5
    values, vectors = _leading_pairs(graph, scales, n_vectors, -1.0 if one_sided else -noise, noise, random, progress)
    progress.check()
    strengths = values if one_sided else np.abs(values)
    leading = np.argsort(-strengths, kind="stable")[:n_vectors]
    heights = np.sqrt(np.maximum(strengths[leading] / noise - 1, 0.001))
    points = np.hstack(np.split(vectors[:, leading] * heights, graph.n_vertices // n_nodes))
    return Embedding(_on_sphere(points), int((strengths[leading] > noise).sum()))


def _leading_pairs(
    graph: CoarseGraph,
    scales: Floats,
    n_vectors: int,
    low: float,
    high: float,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """Subspace iteration with a Chebyshev filter that damps the eigenvalues from `low` to `high`."""

    def multiply(vectors: Singles, shift: float, factor: float, less: Singles) -> Singles:
        for first, last in chunks(len(vectors), len(graph.neighbours) * (1 + vectors.shape[1] / 4), progress):
            _multiply(first, last, graph, scales, vectors, shift, factor, less)
        return less

    centre, radius = (high + low) / 2, (high - low) / 2
    vectors = random.standard_normal((graph.n_vertices, min(n_vectors + SPARE_VECTORS, graph.n_vertices)), np.float32)
    for _ in range(ROUNDS):
        before = np.zeros_like(vectors)
        for degree in range(FILTER_DEGREE):
            before, vectors = vectors, multiply(vectors, centre, (2 if degree else 1) / radius, before)
        progress.check()
        vectors = np.ascontiguousarray(linalg.lu(vectors, permute_l=True, overwrite_a=True, check_finite=False)[0])
    progress.check()
    images, basis = multiply(vectors, 0.0, 1.0, np.zeros_like(vectors)), vectors.astype(np.float64)
    values, rotation = linalg.eigh(basis.T @ images, basis.T @ basis)
    return values, basis @ rotation


@lean_kernel
def _multiply(
    first: int,
    last: int,
    graph: CoarseGraph,
    scales: Floats,
    vectors: Singles,
    shift: float,
    factor: float,
    less: Singles,
) -> None:
    """Overwrite rows of `less` with factor * (M - shift) vectors - less, where M is the scaled weights."""
    for vertex in range(first, last):
        row, own, shifted = less[vertex], vectors[vertex], np.float32(factor * shift)
        for column in range(len(row)):
            row[column] = -row[column] - shifted * own[column]
        for link in range(graph.starts[vertex], graph.starts[vertex + 1]):
            soon = int(neighbour_ahead(graph.neighbours, link, 4)) * len(row)
            for column in range(0, len(row), 16):
                prefetch(vectors, soon + column)
            other = graph.neighbours[link]
            weight, added = np.float32(factor * scales[vertex] * graph.weights[link] * scales[other]), vectors[other]
            for column in range(len(row)):
                row[column] += weight * added[column]


def k_means(points: Floats, n_centres: int, random: np.random.Generator, progress: Progress) -> Ints:
    """On the unit sphere, from centres that are drawn far apart (k-means++)."""
    n_centres = min(n_centres, len(points))
    sample = points[random.choice(len(points), min(SAMPLE_A_CENTRE * n_centres, len(points)), replace=False)]
    centres, distances = np.empty((n_centres, points.shape[1])), np.ones(len(sample))
    for centre in centres:
        progress.check()
        centre[:] = sample[random.choice(len(sample), p=distances / distances.sum())]
        distances = np.clip(1 - sample @ centre, 1e-12, distances)
    labels, singles = np.zeros(len(points), np.int32), points.astype(np.float32)
    for _ in range(K_MEANS_STEPS):
        for first, last in chunks(len(points), len(points) * n_centres, progress):
            labels[first:last] = (singles[first:last] @ centres.T.astype(np.float32)).argmax(axis=1)
        members = sparse.csr_array((np.ones(len(points)), (labels, np.arange(len(points)))), (n_centres, len(points)))
        centres = _on_sphere(members @ points)
    return labels


def _on_sphere(points: Floats) -> Floats:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
