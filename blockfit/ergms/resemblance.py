"""A fit's first check of itself: its draws beside the data, in ties, the spread of degrees and triangles."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.counts import COLUMN, IGNORED_MODE, N_FIRST, NO_MARKS, add_histogram, workspace
from blockfit.ergms.fit import CheckedCount, SelfCheck
from blockfit.ergms.histograms import Over
from blockfit.network.graph import IN, OUT, Graph, build_graph
from blockfit.network.network import Network, simple_ties
from blockfit.progress import Progress
from blockfit.threads import parallel_map

MOST_DRAWS = 16
_FAR_RATIOS = {"ties": 1.1, "spread of degrees": 1.25, "triangles": 1.5}
_FAR_DEVIATIONS = 4
_NODES_A_CALL = 1 << 13


class Resemblance(NamedTuple):
    """The outlines of the data, and of some draws."""

    observed: Floats
    drawn: Floats

    def reported(self, where: str) -> SelfCheck:
        means = self.drawn.mean(axis=0)
        # Two or three draws may agree by chance, so counts vary at least as Poisson's do.
        deviations = np.maximum(self.drawn.std(axis=0, ddof=1), np.sqrt(np.maximum(means, 1)) * [1, 0, 1])
        counts = [
            CheckedCount(
                name=name,
                observed=observed,
                simulated=mean,
                ratio=mean / observed if observed else None,
                far_apart=abs(mean - observed) > _FAR_DEVIATIONS * deviation and not mean / far < observed < mean * far,
            )
            for (name, far), observed, mean, deviation in zip(
                _FAR_RATIOS.items(), self.observed, means, deviations, strict=True
            )
        ]
        return SelfCheck(scope=where, n_draws=len(self.drawn), counts=counts)


def outline(network: Network, ties: Ints, progress: Progress) -> Floats:
    """The number of ties; and, with direction ignored, the degrees' standard deviation and the triangles."""
    links = undirected(ties) if network.directed else ties[:, :2]
    degrees = np.bincount(links.ravel(), minlength=network.n_nodes)
    return np.array([len(ties), degrees.std(), count_triangles(network.n_nodes, links, progress)])


def spanning_share(network: Network, blocks: Ints, progress: Progress) -> float | None:
    """Of the triangles, with direction ignored, those that are not inside one block; None if there are none."""
    links = undirected(np.column_stack([network.sources, network.targets]))
    inside = links[blocks[links[:, 0]] == blocks[links[:, 1]]]
    every, within = parallel_map(lambda some: count_triangles(network.n_nodes, some, progress), [links, inside])
    return 1 - within / every if every else None


def undirected(ties: Ints) -> Ints:
    return np.column_stack(simple_ties(ties[:, 0], ties[:, 1], directed=False))


def count_triangles(n_nodes: int, links: Ints, progress: Progress) -> int:
    histogram = partner_histogram(build_graph(n_nodes, links, directed=False), Over.TIE_PARTNERS, progress)
    return int(histogram @ np.arange(len(histogram))) // 3


def partner_histogram(graph: Graph, over: Over, progress: Progress, mode: range | None = None) -> Ints:
    """Ties or pairs by their shared partners, which lie on outgoing two-paths if the graph is directed.

    Only those of one of two modes, if its nodes are given.
    """
    about, scratch = np.array([over, OUT, IN, *[0] * COLUMN]), workspace(graph)
    histogram = np.zeros(graph.n_nodes + 1, np.int64)
    if mode:
        about[[IGNORED_MODE, N_FIRST]] = (1, mode.start) if mode.start else (2, mode.stop)
    for start in range(0, graph.n_nodes, _NODES_A_CALL):
        progress.check()
        add_histogram(graph, NO_MARKS, about, start, min(start + _NODES_A_CALL, graph.n_nodes), histogram, scratch)
    return histogram[: np.flatnonzero(histogram).max(initial=0) + 1].copy()
