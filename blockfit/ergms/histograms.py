"""The histograms of a graph that dependent statistics weight.

A new kind needs a class here, which says what the rest of the code asks of it, and a branch in `views.list_steps_in`.
The four commonest have quicker branches in `counts.py` too, for when they see the whole graph.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from blockfit.network.graph import EITHER, IN, OUT
from blockfit.network.pairs import pair_count

BOTH = 3  # the side of a node on which its mutual ties are
UNBOUNDED = 1 << 20  # the reach of a histogram that any two nodes may change in a way of their own

# What kernels know about a histogram and its view, and the layout of what a tie does to it.
OVER, FIRST_SIDE, SECOND_SIDE, PROPORTIONAL, DETAIL, EXPONENT, IS_FINE, SYMMETRY, KEEPS, MEMBERS, VALUES = range(11)
N_MEMBERS, N_TRAITS = 11, 12
N_STEPS, ENTERING, IN_BULK, FIRST_STEP = range(4)
DIGIT_BITS = 28


class Over(IntEnum):
    """How a kernel tells the kinds apart."""

    DEGREES, DYADS, TIE_PARTNERS, PAIR_PARTNERS, TRIADS, CYCLES, TRAILS, ISOLATED_TIES = range(8)
    TIE_VALUES, RANGES, DEGREE_PRODUCTS = range(8, 11)


@dataclass(frozen=True)
class Histogram:
    """Beyond `reach` steps, a tie changes the histogram only through its two nodes' degrees and neighbours."""

    sides: tuple[int, int] = (OUT, IN)
    detail: int = 0
    over: ClassVar[Over]
    stays_in_dyad: ClassVar[bool] = False  # a tie depends on its reverse alone, so nothing can run away

    @property
    def reach(self) -> int:
        return UNBOUNDED

    @property
    def closes_paths(self) -> bool:
        return False

    @property
    def interacts_nearby(self) -> bool:
        """Whether a tie alters the change statistics only of ties that touch it or join its nodes' neighbours."""
        return True

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        """How many things it counts in the complete graph, and the one bin that they are in; NaN if that is unknown."""
        return math.nan, 0

    def of_full_mode(self, n_own: int, n_others: int) -> tuple[float, int]:
        """Likewise for one mode of a complete two-mode graph."""
        return math.nan, 0

    def tamed(self, directed: bool) -> str:
        """The geometrically weighted term on this histogram, if there is one."""
        return ""


class Degrees(Histogram):
    """Nodes, by their ties on one side."""

    over, reach = Over.DEGREES, 0

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return n_nodes, (n_nodes - 1) * (2 if EITHER in self.sides else 1)

    def of_full_mode(self, n_own: int, n_others: int) -> tuple[float, int]:
        return n_own, n_others

    def tamed(self, directed: bool) -> str:
        return "gwdegree" if not directed else "gwidegree" if IN in self.sides else "gwodegree"


class Dyads(Histogram):
    """Unordered pairs, by their 0, 1 or 2 arcs."""

    over, reach, stays_in_dyad = Over.DYADS, 1, True

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return pair_count(n_nodes, directed=False), 2


class TiePartners(Histogram):
    """Ties i -> j, by the nodes on the first side of i and the second side of j."""

    over, reach = Over.TIE_PARTNERS, 2

    @property
    def closes_paths(self) -> bool:
        return BOTH not in self.sides

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return pair_count(n_nodes, directed), n_nodes - 2

    def tamed(self, directed: bool) -> str:
        return "gwesp"


class PairPartners(Histogram):
    """All pairs, likewise."""

    over, reach = Over.PAIR_PARTNERS, 3

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return pair_count(n_nodes, directed), n_nodes - 2

    def of_full_mode(self, n_own: int, n_others: int) -> tuple[float, int]:
        return pair_count(n_own, directed=False), n_others

    def tamed(self, directed: bool) -> str:
        return "gwdsp"


class Total(Histogram):
    """A single number, which stands in bin 1."""


class Triads(Total):
    """Triads of the types whose bits are set in `detail`."""

    over, reach = Over.TRIADS, 2


class Cycles(Total):
    """Cycles of `detail` ties."""

    over = Over.CYCLES

    @property
    def reach(self) -> int:
        return self.detail - 1

    @property
    def interacts_nearby(self) -> bool:
        return self.detail <= 4


class Trails(Total):
    """Ties i -> j, each with another tie on the first side of i and a third on the second side of j."""

    over, reach, interacts_nearby = Over.TRAILS, 1, False


class IsolatedTies(Total):
    """Ties whose nodes have no other."""

    over, reach, interacts_nearby = Over.ISOLATED_TIES, 1, False


@dataclass(frozen=True)
class RealTotal(Total):
    """A chain's running totals are whole numbers, so that they never drift. A real one is therefore counted twice: in
    units of 2^`exponent`, and what is left of it in units that are DIGIT_BITS finer."""

    exponent: int = 0
    is_fine: bool = False

    @property
    def unit(self) -> float:
        return 2.0 ** (self.exponent - DIGIT_BITS * self.is_fine)


class TieValues(RealTotal):
    """The sum of the view's values over its ties."""

    over, reach, stays_in_dyad = Over.TIE_VALUES, 1, True


class Ranges(RealTotal):
    """The sum over nodes of the range of the view's values among their neighbours on one side."""

    over = Over.RANGES


class DegreeProducts(RealTotal):
    """The mean product of the degrees at a tie's ends; or, if `detail` is 1, their correlation."""

    over, interacts_nearby = Over.DEGREE_PRODUCTS, False
