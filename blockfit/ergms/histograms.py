"""The histograms of a graph that dependent statistics weight.

A new kind needs a class here, which says what the rest of the code asks of it, and a branch in each of
`counts.list_steps` and `counts.add_histogram`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from blockfit.network.graph import EITHER, IN, OUT
from blockfit.network.pairs import pair_count


class Over(IntEnum):
    """How a kernel tells the kinds apart."""

    DEGREES, DYADS, TIE_PARTNERS, PAIR_PARTNERS = range(4)


@dataclass(frozen=True)
class Histogram(ABC):
    """Beyond `reach` steps, a tie changes the histogram only through its two nodes' degrees."""

    sides: tuple[int, int] = (OUT, IN)
    over: ClassVar[Over]
    reach: ClassVar[int]
    stays_in_dyad: ClassVar[bool] = False  # a tie depends on its reverse alone, so nothing can run away
    closes_paths: ClassVar[bool] = False

    @abstractmethod
    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        """How many things it counts in the complete graph, and the one bin that they are in."""

    @abstractmethod
    def tamed(self, directed: bool) -> str:
        """The geometrically weighted term on this histogram."""


class Degrees(Histogram):
    """Nodes, by their ties on one side."""

    over, reach = Over.DEGREES, 0

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return n_nodes, (n_nodes - 1) * (2 if EITHER in self.sides else 1)

    def tamed(self, directed: bool) -> str:
        return "gwdegree" if not directed else "gwidegree" if IN in self.sides else "gwodegree"


class Dyads(Histogram):
    """Unordered pairs, by their 0, 1 or 2 arcs."""

    over, reach, stays_in_dyad = Over.DYADS, 1, True

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return pair_count(n_nodes, directed=False), 2

    def tamed(self, directed: bool) -> str:
        return ""


class TiePartners(Histogram):
    """Ties i -> j, by the nodes on the first side of i and the second side of j."""

    over, reach, closes_paths = Over.TIE_PARTNERS, 2, True

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return pair_count(n_nodes, directed), n_nodes - 2

    def tamed(self, directed: bool) -> str:
        return "gwesp"


class PairPartners(Histogram):
    """All pairs, likewise."""

    over, reach = Over.PAIR_PARTNERS, 3

    def of_full_graph(self, n_nodes: int, directed: bool) -> tuple[float, int]:
        return pair_count(n_nodes, directed), n_nodes - 2

    def tamed(self, directed: bool) -> str:
        return "gwdsp"
