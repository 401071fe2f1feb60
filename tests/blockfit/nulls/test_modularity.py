"""Generic modularity against enumeration of graphs and of partitions."""

import itertools

import networkx as nx
import numpy as np
import pytest

import blockfit
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.nulls.expected import ClassTable
from tests.blockfit.nulls import exact
from tests.blockfit.nulls.exact import SIMPLE, SPACES, network_of

TIES = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (0, 3)]


def adjacency(ties, n_nodes, directed):
    matrix = np.zeros((n_nodes, n_nodes))
    np.add.at(matrix, tuple(np.array(ties).T), 1)
    return matrix if directed else matrix + matrix.T


def surplus(ties, n_nodes, directed, space):
    """The observed less the expected ties, as shares, with the expected ones averaged by the degrees of their ends."""
    observed = adjacency(ties, n_nodes, directed)
    out, into = (observed.sum(axis=axis).astype(int) for axis in (1, 0))
    degrees = (tuple(out), tuple(into))[: 1 + directed]
    mean = sum(chance * adjacency(graph, n_nodes, directed) for graph, chance in exact.chances(degrees, space).items())
    expected = [[mean[np.ix_(out == sent, into == received)].mean() for received in into] for sent in out]
    return (observed - expected) / observed.sum()


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("directed", [False, True])
def test_a_partition_scores_as_enumerated(space, directed):
    group = np.array(["b", "b", "b", "a", "a"])
    network = network_of(5, TIES, directed, group=group)
    result = blockfit.modularity(network, space=space, partition="group", n_samples=5000)
    truth, score = surplus(TIES, 5, directed, space)[group[:, None] == group].sum(), result.communities
    assert score.generic_modularity == pytest.approx(truth, abs=0.006)
    assert score.generic_modularity == pytest.approx(truth, abs=6 * score.monte_carlo_error + 1e-12)
    graph = nx.DiGraph(TIES) if directed else nx.Graph(TIES)
    assert score.standard_modularity == pytest.approx(nx.community.modularity(graph, [{0, 1, 2}, {3, 4}]))
    table = result.tables["community_ties"]
    assert table.select("community", "nodes", "ties").rows() == [("a", 2, 1), ("b", 3, 3)]
    assert (table["ties"] - table["expected"]).sum() / 6 == pytest.approx(score.generic_modularity)


@pytest.mark.parametrize("space", [SIMPLE, exact.VERTEX_MULTI, exact.VERTEX_ANY], ids=str)
@pytest.mark.parametrize("directed", [False, True])
def test_the_search_finds_the_best_of_all_partitions(space, directed):
    ties = [*TIES, (4, 5)]
    gains = surplus(ties, 6, directed, space)
    partitions = np.array(list(itertools.product(*(range(node + 1) for node in range(6)))))
    best = max(gains[labels[:, None] == labels].sum() for labels in partitions)
    found = blockfit.modularity(network_of(6, ties, directed), space=space, n_samples=5000).tables["communities"]
    labels = found["community"].to_numpy()
    assert gains[labels[:, None] == labels].sum() == pytest.approx(best, abs=0.005)


@pytest.mark.parametrize("directed", [False, True])
def test_the_factors_give_back_the_expected_ties(directed):
    random = np.random.default_rng(1)
    table = ClassTable(exact.Multigraph(20, random.integers(20, size=(40, 2), dtype=np.int32), directed))
    expectation = table.sampled(table.count(iter([table.graph.ties[None]]))["ties"], 1)
    expected, (vectors, signs) = expectation.rates[np.ix_(table.out.of_node, table.into.of_node)], expectation.factors()
    assert (vectors * signs) @ vectors.T == pytest.approx(expected + expected.T if directed else expected, abs=1e-9)


@pytest.mark.parametrize("directed", [False, True])
def test_classrooms_are_found_and_each_kind_wins_by_its_own_measure(directed):
    network = blockfit.example_network(directed=directed)
    result = blockfit.modularity(network, space=exact.VERTEX_MULTI)
    found, generic, standard = result.tables["communities"], result.communities, result.standard
    assert adjusted_rand(found["community"].to_numpy(), network.attributes["classroom"].to_numpy()) > 0.9
    assert generic.generic_modularity >= standard.generic_modularity
    assert standard.standard_modularity >= generic.standard_modularity
    graph = (nx.DiGraph if directed else nx.Graph)(zip(network.sources.tolist(), network.targets.tolist(), strict=True))
    peer = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=1))
    assert standard.standard_modularity >= peer - 1e-3


def test_the_space_changes_the_communities():
    """Hubs 0 and 1 share 14 ties: more than stub labels expect, and fewer than vertex labels do."""
    leaves = [(hub, leaf) for hub in (0, 1) for leaf in range(2 + 12 * hub, 14 + 12 * hub)]
    others = [(node, node + 1) for node in range(26, 126, 2)]
    network = network_of(127, [(0, 1)] * 14 + leaves + others + [(0, 126)])
    for space, together in ((exact.STUB_MULTI, True), (exact.VERTEX_MULTI, False)):
        community = blockfit.modularity(network, space=space).tables["communities"]["community"]
        assert (community[0] == community[1]) == together
