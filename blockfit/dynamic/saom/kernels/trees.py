"""Binary trees of sums, for drawing an actor in proportion to a weight that keeps changing.

A tree of `size` leaves has the rows from `base + 1`, its root, up to `base + 2 * size`. A leaf holds the exponential of
a program's utility, and then that times each of its outputs. Sums are taken anew, so no rounding error builds up.
"""

import numpy as np

from blockfit.arrays import Bits, Floats
from blockfit.compiled import inlined
from blockfit.dynamic.saom.kernels.programs import Programs, n_outputs, output
from blockfit.rng import uniform


@inlined
def set_leaf(
    trees: Floats, base: int, size: int, place: int, weight: float, programs: Programs, program: int, rows: Floats
) -> None:
    node, width = size + place, 1 + n_outputs(programs, program)
    trees[np.uint64(base + node), 0] = weight
    for k in range(1, width):
        trees[np.uint64(base + node), k] = weight * rows[output(programs, program, k - 1)[0], 0]
    while node > 1:
        node >>= 1
        left, right = np.uint64(base + 2 * node), np.uint64(base + 2 * node + 1)
        for k in range(width):
            trees[np.uint64(base + node), k] = trees[left, k] + trees[right, k]


@inlined
def draw_leaf(trees: Floats, base: int, size: int, random: Bits) -> int:
    left, node = uniform(random) * trees[np.uint64(base + 1), 0], 1
    while node < size:
        first = trees[np.uint64(base + 2 * node), 0]
        passes = (left >= first) & (trees[np.uint64(base + 2 * node + 1), 0] > 0)
        left, node = left - first * passes, 2 * node + passes
    return node - size
