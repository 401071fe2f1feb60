import igraph
import numpy as np
import pytest

import blockfit
from tests.blockfit.ergms import dense


@pytest.mark.parametrize("directed", [False, True])
def test_a_description_agrees_with_igraph(directed):
    network = dense.random_network(80, 0.02 if directed else 0.04, directed, 1)
    graph = igraph.Graph(80, np.c_[network.sources, network.targets], directed=directed)
    found, sizes = blockfit.analyse("describe", network_id=network), graph.components("weak").sizes()
    assert (found.components, found.largest_component, found.isolates) == (len(sizes), max(sizes), sizes.count(1))
    assert found.mean_distance == pytest.approx(graph.average_path_length())
    assert found.reciprocity == (pytest.approx(graph.reciprocity()) if directed else None)
    ties = dense.adjacency(network)
    paths = ties @ ties * (1 - np.eye(80))
    assert found.transitivity == pytest.approx((paths * ties).sum() / paths.sum())
    degrees = found.tables["distributions"].filter(statistic="out_degree" if directed else "degree")
    assert degrees["count"].to_list() == np.unique(graph.outdegree(), return_counts=True)[1].tolist()


def test_a_network_without_ties_has_no_shares_or_distances():
    found = blockfit.analyse("describe", network_id=blockfit.Network.from_ties(3, [], [], directed=True))
    assert (found.components, found.transitivity, found.reciprocity, found.mean_distance) == (3, None, None, None)
