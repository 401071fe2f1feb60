"""The statistics against NetworkX, and p-values against enumeration and under the null."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import blockfit
from blockfit import InputError, Progress
from blockfit.nulls.spaces import graph_in_space
from tests.blockfit.nulls import exact
from tests.blockfit.nulls.exact import SIMPLE, SPACES, STUB_ANY, network_of

EVERYTHING = {
    "statistics": ["degree_assortativity", "transitivity"],
    "assortativity_by": ["group"],
    "numeric_assortativity_by": ["age"],
    "modularity_of": ["group"],
}


def uneven(n_nodes, n_ties, directed, seed=1):
    """A loopy multigraph with a few hubs."""
    random = np.random.default_rng(seed)
    ties = (n_nodes * random.random((n_ties, 2)) ** 2).astype(int)
    return network_of(n_nodes, ties, directed, group=random.integers(3, size=n_nodes), age=random.random(n_nodes) + 1e6)


def by_name(test, field):
    return {each.name: getattr(each, field) for each in test.statistics}


@pytest.mark.parametrize("directed", [False, True])
def test_observed_statistics_are_those_of_their_definitions(directed):
    network = uneven(30, 120, directed)
    ties, (group, age) = network.records.to_numpy(), (values.to_numpy() for values in network.attributes.values())
    sources, targets = (ties if directed else np.vstack([ties, ties[:, ::-1]])).T
    graph = nx.empty_graph(30, nx.MultiDiGraph if directed else nx.MultiGraph)
    graph.add_edges_from(ties.tolist())
    mixing = np.histogram2d(group[sources], group[targets], 3)[0] / len(sources)
    chance = (mixing @ mixing).sum()
    truth = {
        "degree_assortativity": stats.pearsonr(np.bincount(sources)[sources], np.bincount(targets)[targets])[0],
        "transitivity": nx.transitivity(nx.Graph(ties[ties[:, 0] != ties[:, 1]].tolist())),
        "assortativity.group": (mixing.trace() - chance) / (1 - chance),
        "numeric_assortativity.age": stats.pearsonr(age[sources], age[targets])[0],
        "modularity.group": nx.community.modularity(graph, [np.flatnonzero(group == level) for level in range(3)]),
    }
    result = blockfit.null_test(network, space=STUB_ANY, n_samples=5, **EVERYTHING)
    assert by_name(result.tests[0], "observed") == pytest.approx(truth, abs=1e-8)


def test_p_values_are_those_of_enumeration_in_each_space_of_one_job():
    ties, group = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)], np.array([0, 0, 0, 1, 1])
    network = network_of(5, ties, group=group)
    result = blockfit.null_test(
        network, space=SPACES[0], other_spaces=SPACES[1:], assortativity_by=["group"], n_samples=4000
    )
    for space, test in zip(SPACES, result.tests, strict=True):
        chances = exact.chances(((2, 2, 3, 2, 1),), space)
        matches = np.array([sum(group[i] == group[j] for i, j in graph) for graph in chances])
        (found,) = test.statistics
        assert found.p_greater == pytest.approx(np.dot(matches >= 4, list(chances.values())), abs=0.03)
        assert found.p_less == pytest.approx(np.dot(matches <= 4, list(chances.values())), abs=0.03)
        drawn = result.tables["null"].filter(space=str(space))["assortativity.group"]
        assert found.z == pytest.approx((found.observed - drawn.mean()) / drawn.std())


@pytest.mark.parametrize("directed", [False, True])
def test_a_formula_counts_what_statistics_counts_in_the_same_samples(directed):
    network, formula = (
        blockfit.example_network(directed=directed),
        'edges + nodematch("hobby") + gwesp(0.5, fixed=TRUE)',
    )
    result = blockfit.null_test(network, space=SIMPLE, formula=formula, n_samples=19)
    assert by_name(result.tests[0], "observed") == blockfit.statistics(network, formula)
    sample = blockfit.null_sample(network, space=SIMPLE, n_samples=19).drawn_network(12)
    row = result.tables["null"].drop("space", "sample").row(11, named=True)
    assert row == pytest.approx(blockfit.statistics(sample, formula))
    edges, _, partners = result.tests[0].statistics
    assert (edges.z, edges.p_value, partners.p_greater, partners.p_value) == (None, 1, 0.05, 0.1)
    assert "'edges', so there is no z-score" in result.warnings[0]


def test_missing_values_are_refused_or_their_nodes_dropped():
    network = uneven(30, 120, False)
    group = network.attributes["group"].clone().scatter(0, None)
    lacking = replace(network, attributes={"group": group})
    options = {"space": STUB_ANY, "assortativity_by": ["group"], "n_samples": 9}
    with pytest.raises(InputError, match="'group' is missing for the nodes '1'"):
        blockfit.null_test(lacking, **options)
    dropped = blockfit.null_test(lacking, missing="drop", **options)
    assert dropped.tests == blockfit.null_test(network.keep_nodes(np.arange(30) > 0), **options).tests
    assert "1 nodes that lack an attribute" in dropped.warnings[0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "'degree_assortativity' is undefined"),
        ({"assortativity_by": ["same"]}, "all nodes with ties have one value"),
        ({"numeric_assortativity_by": ["same"]}, "does not hold finite numbers"),
        ({"modularity_of": ["sme"]}, "Did you mean 'same'"),
        ({"formula": "triangle", "other_spaces": [STUB_ANY]}, "ERGM terms count simple graphs"),
        ({"other_spaces": [SIMPLE]}, "named twice"),
    ],
)
def test_questions_without_an_answer_are_refused(options, reason):
    ring = network_of(4, [(0, 1), (1, 2), (2, 3), (0, 3)], same=["a"] * 4)
    with pytest.raises(InputError, match=reason):
        blockfit.null_test(ring, space=SIMPLE, **options)


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("directed", [False, True])
def test_every_sample_keeps_every_degree_and_stays_in_its_space(space, directed):
    network = uneven(200, 600, directed)
    start, _ = graph_in_space(network, space, "counts", simplify=True)
    for keep_components in (False, True):
        options = {"keep_components": keep_components, "spacing": 2000, "burn_in": 0, "n_samples": 3}
        result = blockfit.null_sample(network, space=space, simplify=True, **options)
        sample, _ = graph_in_space(result.drawn_network(3), space, "counts", simplify=False)
        assert np.array_equal(sample.degrees, start.degrees)
        assert len({*map(tuple, sample.ties)} & {*map(tuple, start.ties)}) < 0.4 * start.n_ties
        components = [exact.count_components(graph.ties.tolist(), graph.degrees) for graph in (start, sample)]
        assert components[0] == components[1] or not keep_components


def test_results_depend_on_the_seed_and_not_on_threads(monkeypatch):
    def table(threads, seed):
        monkeypatch.setenv("BLOCKFIT_THREADS", str(threads))
        return blockfit.null_test(uneven(50, 200, False), space=exact.VERTEX_ANY, n_samples=100, seed=seed).tables[
            "null"
        ]

    assert table(1, 1).equals(table(3, 1))
    assert not table(1, 1).equals(table(1, 2))


def test_correlated_or_identical_samples_are_pointed_out():
    crowded = blockfit.null_test(blockfit.example_network(), space=SIMPLE, spacing=20, n_samples=500)
    assert "worth only" in crowded.warnings[0]
    star = blockfit.null_sample(degrees=[3, 1, 1, 1], space=SIMPLE, n_samples=10)
    assert "all samples have one shape" in star.warnings[0]
    triangle = network_of(3, [(0, 1), (1, 2), (0, 2)])
    there_and_back = blockfit.null_sample(triangle, space=exact.VERTEX_LOOPY, keep_components=True)
    assert "all samples have one shape" in there_and_back.warnings[0]


def test_heavy_multi_edges_mix_under_vertex_labels():
    """On four nodes of degree 300 a pair's multiplicity w has a chance in proportion to 301 - w, and a mean of 100."""
    result = blockfit.null_sample(degrees=[300] * 4, space=exact.VERTEX_MULTI, n_samples=400)
    assert len(result.tables["edges"].filter(source="1", target="2")) / 400 == pytest.approx(100, abs=14)
    assert result.mixing.effective_sample_size > 200


def test_long_work_can_be_canceled():
    class Impatient(Progress):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks > 3:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blockfit.null_test(blockfit.example_network(), space=SIMPLE, spacing=10**12, burn_in=0, progress=Impatient())


@pytest.mark.validation
@pytest.mark.parametrize(
    ("space", "directed", "keep_components"),
    [*((space, directed, False) for space in SPACES[1:] for directed in (False, True)), (SIMPLE, False, True)],
    ids=str,
)
def test_p_values_are_uniform_on_networks_from_the_null(space, directed, keep_components):
    options = {"space": space, "keep_components": keep_components}
    far_apart = {"spacing": 100_000, "burn_in": 100_000, "n_samples": 200}
    drawn = blockfit.null_sample(uneven(60, 150, directed), simplify=True, **options, **far_apart)
    p_values = []
    for number in range(1, 201):
        network = drawn.drawn_network(number)
        (test,) = blockfit.null_test(network, n_samples=99, seed=number, **options, **EVERYTHING).tests
        p_values.append([(each.p_greater, each.p_less) for each in test.statistics])
    greater, less = np.array(p_values).T
    # Samples that equal the observed value count on both sides. Sharing them out at random makes a p-value uniform.
    shared_out = greater - np.random.default_rng(1).random(greater.shape) * (greater + less - 1)
    assert min(stats.kstest(each, "uniform").pvalue for each in shared_out) > 1e-4
