"""Samples against exact enumeration, and that each correction and extra move is needed for that."""

import itertools

import networkx as nx
import numpy as np
import pytest

from blockfit import Progress
from blockfit.nulls.components.chain import Tuning
from blockfit.nulls.components.fragments import Guard
from blockfit.nulls.hubs import redraw_hubs
from blockfit.nulls.sampling import relabelled
from tests.blockfit.nulls import exact
from tests.blockfit.nulls.exact import SIMPLE, SPACES, chain_from, chances, multigraph, p_value, walked

UNLIKELY = 1e-4
TRIANGLE, CYCLE_INTO_SINK, DOUBLE_CYCLE = ((2, 2, 2),), ((2, 2, 2, 0), (1, 1, 1, 3)), ((2, 2, 2), (2, 2, 2))
SEQUENCES = [TRIANGLE, ((3, 3, 3, 3),), ((4, 2, 2, 1, 1),), CYCLE_INTO_SINK, DOUBLE_CYCLE, ((2, 1, 1, 1), (1, 2, 0, 2))]


def start_of(degrees, space):
    return exact.sequence_of(degrees).realise(space, Progress())


def test_the_weights_of_the_enumeration_are_those_of_matching_stubs():
    for degrees in (((3, 2, 1),), ((2, 2, 1), (1, 3, 1))):
        stubs = [np.repeat(range(3), side) for side in degrees]
        orders = np.array(list(itertools.permutations(stubs[-1])))
        ties = np.stack(np.broadcast_arrays(stubs[0], orders), 2) if len(degrees) == 2 else orders.reshape(-1, 3, 2)
        shares = {graph: count / len(ties) for graph, count in exact.tallied(ties, len(degrees) == 2).items()}
        assert shares == pytest.approx(chances(degrees, exact.STUB_ANY))


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("degrees", SEQUENCES, ids=str)
def test_every_space_is_sampled_as_enumerated(degrees, space):
    truth = chances(degrees, space)
    spacing = {"spacing": 10, "burn_in": 0} if len(truth) == 1 else {}
    assert p_value(exact.sampled(start_of(degrees, space), space, 6000, **spacing), truth) > UNLIKELY


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize(
    ("degrees", "graph"),
    [
        (((2,) * 6,), [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)]),
        (((3, 2, 2, 2, 1),), [(0, 1), (1, 2), (2, 3), (0, 3), (0, 4)]),
        (((1, 1, 1, 1, 0), (1, 1, 1, 0, 1)), [(0, 1), (1, 2), (2, 0), (3, 4)]),
    ],
    ids=["two triangles", "connected", "directed"],
)
def test_the_component_keeping_chain_is_sampled_as_enumerated(degrees, graph, space):
    truth = chances(degrees, space, exact.count_components(graph, degrees))
    seen = exact.sampled(multigraph(graph, degrees), space, 2500, keep_components=True)
    assert p_value(seen, truth) > UNLIKELY
    # Without the shuffling of nodes; plain, and with guards that see only some of the components.
    for tuning in (Tuning(), Tuning(6, Guard(4, 1, 0.7, 0.4)), Tuning(12, Guard(6, 2, 1.0, 0.3))):
        windows_alone = chain_from(multigraph(graph, degrees), space, tuning)
        assert p_value(walked(windows_alone, 1000, 800), truth) > UNLIKELY


@pytest.mark.parametrize("space", [SIMPLE, exact.STUB_MULTI, exact.VERTEX_ANY], ids=str)
def test_guarded_swaps_trade_cycles_for_pairs_of_leaves_as_enumerated(space):
    degrees, graph = ((3, 2, 2, 2, 1, 1, 1),), [(1, 2), (2, 3), (1, 3), (0, 4), (0, 5), (0, 6)]
    chain = chain_from(multigraph(graph, degrees), space, Tuning(30, Guard(6, 1, 2.0, 0.5)))
    assert p_value(walked(chain, 10_000, 400), chances(degrees, space, 2)) > UNLIKELY


def test_cliques_that_stand_apart_give_way_to_the_far_likelier_pairs_of_leaves():
    random = np.random.default_rng(1)
    ring = [(node, (node + step) % 600) for node in range(600) for step in (1, 2, 3)]
    leaves = [(leaf, random.integers(600)) for leaf in range(600, 900)]
    cliques = [pair for first in range(900, 1000, 5) for pair in itertools.combinations(range(first, first + 5), 2)]
    start = exact.Multigraph(1000, np.array(ring + leaves + cliques, np.int32), False)
    for ties in exact.drawn(start, SIMPLE, 4, keep_components=True):
        sizes = [len(nodes) for nodes in nx.connected_components(nx.Graph(ties.tolist()))]
        assert (len(sizes), sizes.count(2)) == (21, 20)


@pytest.mark.parametrize("space", [exact.VERTEX_MULTI, exact.VERTEX_LOOPY, exact.VERTEX_ANY], ids=str)
def test_vertex_labels_need_their_correction(space):
    degrees = ((3, 3, 2, 2),)
    chain = chain_from(start_of(degrees, space), space)
    assert p_value(walked(chain, 6000, 50), chances(degrees, space)) > UNLIKELY
    chain.state = chain.state._replace(rules=chain.state.rules._replace(vertex_labels=False))
    assert p_value(walked(chain, 6000, 50), chances(degrees, space)) < 1e-20


@pytest.mark.parametrize(
    ("degrees", "space"),
    [
        (TRIANGLE, exact.STUB_LOOPY),
        (((3, 3, 3, 3),), exact.VERTEX_LOOPY),
        (CYCLE_INTO_SINK, SIMPLE),
        (DOUBLE_CYCLE, exact.VERTEX_MULTI),
    ],
    ids=str,
)
def test_swaps_need_the_triangle_moves(degrees, space):
    chain = chain_from(start_of(degrees, space), space)
    assert walked(chain, 500, 50).keys() == chances(degrees, space).keys()
    chain.state = chain.state._replace(circles=chain.state.circles[:0])
    assert walked(chain, 500, 50).keys() < chances(degrees, space).keys()


@pytest.mark.parametrize("space", [exact.VERTEX_MULTI, exact.VERTEX_ANY], ids=str)
@pytest.mark.parametrize("degrees", [((9, 8, 8, 3),), ((5, 4, 4, 1), (4, 4, 5, 1))], ids=str)
def test_redrawing_the_hubs_keeps_the_chances(degrees, space):
    chain = chain_from(start_of(degrees, space), space)
    assert len(chain.hubs.nodes) == 3
    assert p_value(walked(chain, 20_000, 10 * chain.graph.n_ties), chances(degrees, space)) > UNLIKELY


@pytest.mark.parametrize("space", [exact.VERTEX_MULTI, exact.VERTEX_ANY], ids=str)
def test_redrawing_alone_is_uniform_where_all_nodes_are_hubs(space):
    degrees, seen = ((8, 8, 8, 8),), []
    chain = chain_from(start_of(degrees, space), space)
    for _ in range(4000):
        for _ in range(8):
            redraw_hubs(chain.state, chain.hubs)
        seen.append(chain.graph.ties)
    assert p_value(exact.tallied(np.array(seen), False), chances(degrees, space)) > UNLIKELY


def reaches_every_graph(degrees, space, keep_components, most_graphs):
    graphs = exact.graphs_with(degrees, space.loops, space.multi_edges)
    groups, random = {}, np.random.default_rng(1)
    for graph in graphs if len(graphs) <= most_graphs else []:
        groups.setdefault(keep_components and exact.count_components(graph, degrees), set()).add(graph)
    for group in groups.values():
        chain, seen = chain_from(multigraph(min(group), degrees), space, keep_components and Tuning()), set()
        for _ in range(2000):
            samples = np.concatenate(list(chain.samples(10 * len(group), 16)))
            samples = relabelled(samples, chain.graph, random) if keep_components else samples
            seen |= exact.tallied(samples, len(degrees) == 2).keys()
            if seen >= group:
                break
        assert seen == group, (degrees, str(space))
    return sum(len(group) > 1 for group in groups.values())


@pytest.mark.parametrize("keep_components", [False, True])
@pytest.mark.parametrize("space", SPACES[1::2], ids=str)
@pytest.mark.parametrize(
    ("undirected", "directed", "most_graphs"),
    [((5, 4), (3, 2), 60), pytest.param((6, 5), (4, 3), 1500, marks=pytest.mark.validation)],
    ids=["small", "larger"],
)
def test_chains_reach_every_graph_of_every_small_sequence(undirected, directed, most_graphs, space, keep_components):
    if space.multi_edges:
        undirected = undirected[0] - 1, undirected[1]
    sequences = [*exact.small_sequences(*undirected, False), *exact.small_sequences(*directed, True)]
    assert sum(reaches_every_graph(degrees, space, keep_components, most_graphs) for degrees in sequences) >= 5


def test_a_directed_triangle_turns_inside_a_large_graph_that_swaps_freely():
    """Nodes 0 to 2 each send to all of 3 to 12, as do, at random, 60 others. No swap can touch the triangle."""
    random = np.random.default_rng(1)
    ties = [(0, 1), (1, 2), (2, 0), *itertools.product(range(3), range(3, 13))]
    ties += [(node, target) for node in range(13, 73) for target in random.choice(range(3, 13), 4, replace=False)]
    chain = chain_from(exact.Multigraph(73, np.array(ties, np.int32), True), SIMPLE)
    samples = np.concatenate(list(chain.samples(1000, len(ties))))
    assert (samples == (0, 1)).all(axis=2).any(axis=1).mean() == pytest.approx(0.5, abs=0.06)
