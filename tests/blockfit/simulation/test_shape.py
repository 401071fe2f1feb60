import igraph
import numpy as np
import pytest

from blockfit import Progress
from blockfit.simulation import shape
from blockfit.simulation.shape import Shape
from tests.blockfit.ergms import dense

FAMILIES = ["degree", "esp", "geodesic", "triad_census"]


def measured(network, ties):
    measurer = Shape.like(ties, network, np.zeros(network.n_nodes, int), False, FAMILIES, 1)
    return measurer.measure(ties, Progress())


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n_nodes", "density"), [(3, 0), (30, 0.4), (90, 0.02), (600, 0.003)])
def test_distributions_equal_igraph_s(directed, n_nodes, density):
    network = dense.random_network(n_nodes, density, directed, 1)
    ties, matrix = np.column_stack([network.sources, network.targets]), dense.adjacency(network) * 1.0
    graph, counts = igraph.Graph(n_nodes, ties.tolist(), directed=directed), measured(network, ties)
    lengths = graph.path_length_hist(directed)
    assert counts["geodesic"].tolist() == [lengths.unconnected, *(count for _, _, count in lengths.bins() if count)]
    assert counts["esp"].tolist() == np.bincount((matrix @ matrix)[tuple(ties.T)].astype(int), minlength=1).tolist()
    if directed:
        assert counts["triad_census"].tolist() == list(graph.triad_census())
        assert counts["in_degree"].tolist() == np.bincount(graph.indegree()).tolist()
    assert counts["out_degree" if directed else "degree"].tolist() == np.bincount(graph.outdegree()).tolist()


def test_a_long_path_takes_many_searches():
    nodes = np.arange(5000, dtype=np.int32)
    ties = np.column_stack([nodes[:-1], nodes[1:]])
    counts = Shape(5000, False, ["geodesic"], nodes).measure(ties, Progress())["geodesic"]
    assert counts.tolist() == [0, *range(4999, 0, -1)]


def test_sampled_sources_estimate_all_pairs(monkeypatch):
    nodes = np.random.default_rng(1).integers(4000, size=(2, 12_000))
    network = dense.Network.from_ties(4000, *nodes, directed=False)
    ties = np.column_stack([network.sources, network.targets])
    exact = measured(network, ties)["geodesic"]
    monkeypatch.setattr(shape, "_EXACT_SEARCH_WORK", 0)
    sampled = measured(network, ties)["geodesic"]
    assert sampled.sum() == pytest.approx(exact.sum())
    assert sampled[1:7] == pytest.approx(exact[1:7], rel=0.1)
    assert (sampled[1:7] != exact[1:7]).any()
