"""Keeping variances possible: the nodes' covariance matrix positive semi-definite, and the blocks' at least 0."""

import numpy as np
from scipy import optimize

from blockfit.arrays import Floats
from blockfit.ergms.effects.structure import Structure


def nearest_possible(structure: Structure, point: Floats, covariance: Floats) -> Floats:
    """In standard errors. The point ends with the variances, which are written as squares to find the nearest."""
    own, n_of_nodes = slice(len(point) - len(structure.directions), None), structure.n_of_nodes
    wanted = point[own]
    values, vectors = np.linalg.eigh(structure.node_covariance(wanted))
    if values.min() >= 0 and (wanted[n_of_nodes:] >= 0).all():
        return point
    if not structure.of_nodes:  # there is just the blocks' variance
        return point - covariance[:, -1] / covariance[-1, -1] * point[-1]
    whitener, cells = np.linalg.inv(np.linalg.cholesky(covariance[own, own])), vectors.size

    def squared(roots: Floats) -> Floats:
        root = roots[:cells].reshape(vectors.shape)
        return structure.packed(root @ root.T, roots[cells:] ** 2)

    def distance(roots: Floats) -> tuple[float, Floats]:
        gap = whitener @ (squared(roots) - wanted)
        pull = 2 * whitener.T @ gap
        matrix = structure.node_covariance(pull)
        of_root = (matrix + np.diag(np.diag(matrix))) @ roots[:cells].reshape(vectors.shape)
        return float(gap @ gap), np.append(of_root, 2 * roots[cells:] * pull[n_of_nodes:])

    floor = np.sqrt(np.diag(covariance)[own]).min()
    first = np.append(vectors * np.sqrt(values.clip(floor)), np.sqrt(wanted[n_of_nodes:].clip(floor)))
    nearest = squared(optimize.minimize(distance, first, jac=True, options={"gtol": 1e-3}).x)
    return point + covariance[:, own] @ np.linalg.solve(covariance[own, own], nearest - wanted)
