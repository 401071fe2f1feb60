"""The distributions by which networks are compared: degrees, shared partners, distances and triads."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from blockfit.arrays import Ints, NamedArrays
from blockfit.ergms.histograms import Over
from blockfit.ergms.resemblance import partner_histogram
from blockfit.network.geodesics import SOURCES_A_SEARCH, distance_counts
from blockfit.network.graph import Graph, build_graph, out_lists
from blockfit.network.network import Network
from blockfit.network.triads import TRIAD_TYPES, triad_census
from blockfit.progress import Progress
from blockfit.rng import derive_seed

Family = Literal["degree", "esp", "dsp", "geodesic", "triad_census"]
UNREACHABLE = "unreachable"

_EXACT_SEARCH_WORK = 5e6


@dataclass(frozen=True)
class Shape:
    """Measures networks on one set of nodes. Distances are from `sources`, and scaled up if those are a sample.

    With two modes, of which the first has `n_first` nodes, degrees and shared partners are by mode.
    """

    n_nodes: int
    directed: bool
    families: list[Family]
    sources: Ints
    layers: int = 1
    n_first: int = 0

    @classmethod
    def like(
        cls, ties: Ints, network: Network, blocks: Ints, apart: bool, families: list[Family], seed: int, layers: int = 1
    ) -> Self:
        """For networks about as dense as `ties`, whose blocks are `apart` if no tie joins them."""
        n_nodes = len(blocks) // layers
        reach = np.bincount(blocks)[blocks[ties[:, 0]]].sum() if apart else n_nodes * len(ties)
        sources = np.arange(n_nodes)
        if reach / SOURCES_A_SEARCH > max(_EXACT_SEARCH_WORK, 4 * len(ties)):
            sources = np.random.default_rng(derive_seed(seed, "sources")).choice(n_nodes, SOURCES_A_SEARCH, False)
        sources = sources[np.argsort(blocks[sources], kind="stable")]
        return cls(n_nodes, network.directed, families, sources, layers, network.n_first)

    @property
    def warnings(self) -> list[str]:
        if "geodesic" not in self.families or len(self.sources) == self.n_nodes:
            return []
        return [
            f"Distances are estimated from {len(self.sources)} randomly chosen source nodes, the same in every "
            "network measured, and scaled up to all pairs."
        ]

    def measure(self, ties: Ints, progress: Progress) -> NamedArrays:
        """Counts, at the places that `values_of` names, added up over the layers."""
        if self.layers == 1:
            return self._measure(ties, progress)
        layer, inside = np.divmod(ties, np.int32(self.n_nodes))
        parts = [self._measure(inside[layer[:, 0] == number], progress) for number in range(self.layers)]
        return {name: padded([part[name] for part in parts]).sum(axis=0) for name in parts[0]}

    def _measure(self, ties: Ints, progress: Progress) -> NamedArrays:
        counts: NamedArrays = {"counts": np.bincount(ties[:, 2], minlength=1)} if ties.shape[1] > 2 else {}
        ties = ties[:, :2]
        if "degree" in self.families and self.n_first:
            degrees = np.split(np.bincount(ties.ravel(), minlength=self.n_nodes), [self.n_first])
            counts |= {f"b{mode}degree": np.bincount(own) for mode, own in enumerate(degrees, 1)}
        elif "degree" in self.families:
            ends = {"out_degree": ties[:, 0], "in_degree": ties[:, 1]} if self.directed else {"degree": ties.ravel()}
            counts |= {name: np.bincount(np.bincount(end, minlength=self.n_nodes)) for name, end in ends.items()}
        graph = build_graph(self.n_nodes, ties, self.directed)
        if "esp" in self.families and not self.n_first:
            counts["esp"] = partner_histogram(graph, Over.TIE_PARTNERS, progress)
        if "dsp" in self.families and self.n_first:
            for mode, nodes in enumerate((range(self.n_first), range(self.n_first, self.n_nodes)), 1):
                counts[f"b{mode}dsp"] = partner_histogram(graph, Over.PAIR_PARTNERS, progress, nodes)
        elif "dsp" in self.families:
            counts["dsp"] = partner_histogram(graph, Over.PAIR_PARTNERS, progress)
        if "geodesic" in self.families:
            counts["geodesic"] = self._distances(graph, progress)
        if "triad_census" in self.families and self.directed:
            counts["triad_census"] = np.array(triad_census(self.n_nodes, ties, progress), float)
        return counts

    def _distances(self, graph: Graph, progress: Progress) -> np.ndarray:
        counts = distance_counts(*out_lists(graph), self.sources, progress)
        counts[0] = len(self.sources) * (self.n_nodes - 1) - counts.sum()
        return counts * (self.n_nodes / len(self.sources) / (1 if self.directed else 2))


def padded(arrays: list[np.ndarray]) -> np.ndarray:
    """The arrays as rows of one length."""
    rows = np.zeros((len(arrays), max(map(len, arrays))))
    for row, array in zip(rows, arrays, strict=True):
        row[: len(array)] = array
    return rows


def values_of(name: str, length: int) -> list[int | str]:
    """What each place of a distribution counts."""
    if name == "triad_census":
        return list(TRIAD_TYPES)
    return [UNREACHABLE, *range(1, length)] if name == "geodesic" else list(range(length))
