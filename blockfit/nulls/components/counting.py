"""The components of a list of ties, by union and find."""

import numpy as np

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel


def component_labels(n_nodes: int, ties: Ints) -> Ints:
    """Each node's component, counted from 0."""
    roots = np.empty(n_nodes, np.int32)
    join_components(ties.ravel(), roots, np.ones(n_nodes, np.int32))
    while (roots != roots[roots]).any():
        roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)


@lean_kernel
def join_components(stubs: Ints, roots: Ints, sizes: Ints) -> None:
    """Point each node towards its component's root, which points to itself and takes over all the nodes' `sizes`."""
    for node in range(len(roots)):
        roots[node] = node
    for place in range(0, len(stubs), 2):
        source, target = np.uint32(stubs[place]), np.uint32(stubs[place + 1])
        if roots[source] != roots[target]:
            one, other = _root(roots, source), _root(roots, target)
            larger, smaller = (one, other) if sizes[one] >= sizes[other] else (other, one)
            roots[smaller] = roots[source] = roots[target] = larger
            sizes[smaller], sizes[larger] = 0, sizes[larger] + sizes[smaller] * (one != other)


@inlined
def _root(roots: Ints, node: np.uint32) -> np.uint32:
    root = np.uint32(roots[np.uint32(roots[node])])
    while roots[root] != root:
        root = np.uint32(roots[root])
    return root
