"""How a statistic depends on the counts. A new kind needs a branch in `tally.list_changes`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from blockfit.arrays import Floats


class Kind(IntEnum):
    """PAIRS weights each pair's value by the statistic's features. The others make pairs depend on each other."""

    PAIRS, MUTUAL, COVARIANCE, CLOSURE = range(4)


class Join(IntEnum):
    """Ways to make one value of two."""

    MIN, MAX, SUM, GEOMEAN, PRODUCT, NABSDIFF = range(6)


@dataclass(frozen=True)
class Form:
    """A pair's value is `of_count` less that of 0. The `settings` of a kind are

    - MUTUAL: the Join of a value and its reverse's;
    - COVARIANCE: the side of a node whose values are multiplied, and whether they are centred;
    - CLOSURE: the sides of a tie's nodes on which partners lie; and the Joins along a two-path, across two-paths, and
      of that with the tie.
    """

    of_count: Callable[[Floats], np.ndarray]
    kind: Kind = Kind.PAIRS
    settings: tuple[int, ...] = ()


SUM, NONZERO = Form(np.positive), Form(np.sign)
