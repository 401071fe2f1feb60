"""Which degrees a space has, and how a network is read into one."""

import itertools

import numpy as np
import pytest

import blockfit
from blockfit import InputError, Progress
from blockfit.nulls.spaces import graph_in_space
from tests.blockfit.nulls import exact
from tests.blockfit.nulls.exact import SIMPLE, SPACES, STUB_ANY, VERTEX_MULTI, network_of


@pytest.mark.parametrize("space", SPACES[1::2], ids=str)
def test_a_sequence_is_refused_just_when_no_graph_has_it(space):
    random, refused = np.random.default_rng(1), 0
    sizes = [(4, 4, False), (3, 3, True)] if space.multi_edges else [(5, 6, False), (3, 4, True), (4, 2, True)]
    for ordered in itertools.chain.from_iterable(itertools.starmap(exact.small_sequences, sizes)):
        degrees = tuple(map(tuple, random.permutation(ordered, axis=1).tolist()))
        sequence = exact.sequence_of(degrees)
        if graphs := exact.graphs_with(degrees, space.loops, space.multi_edges):
            sequence.check(space)
            assert exact.tallied(sequence.realise(space, Progress()).ties[None], sequence.directed).keys() <= {*graphs}
        else:
            refused += 1
            with pytest.raises(InputError, match="has these degrees"):
                sequence.check(space)
    assert refused or (space.loops and space.multi_edges)


@pytest.mark.parametrize("space", SPACES[1::2], ids=str)
@pytest.mark.parametrize("directed", [False, True])
def test_the_degrees_of_dense_random_graphs_are_realised(space, directed):
    random = np.random.default_rng(2)
    for _ in range(40):
        pull = random.normal(0, 3, (2, 25))
        tied = random.logistic(size=(25, 25)) < pull[0][:, None] + pull[int(directed)]
        tied = (tied if directed else np.triu(tied)) & (space.loops | ~np.eye(25, dtype=bool))
        degrees = exact.Multigraph(25, np.argwhere(tied), directed).degrees
        sequence = exact.DegreeSequence(*degrees, directed)
        sequence.check(space)
        built = sequence.realise(space, Progress())
        assert np.array_equal(built.degrees, degrees)
        graph_in_space(network_of(25, built.ties, directed), space, "counts", simplify=False)


@pytest.mark.parametrize(
    ("given", "space", "reason"),
    [
        ({"degrees": [2, 1]}, STUB_ANY, "sum to 3, which is odd"),
        ({"degrees": [4, 1, 1]}, VERTEX_MULTI, "node 1 has 4 ends of only 3 ties"),
        ({"degrees": [3, 3, 1, 1]}, SIMPLE, "the 2 largest degrees sum to 6"),
        ({"degrees": [0, 0]}, SIMPLE, "no ties"),
        ({"degrees": [10**9, 10**9]}, STUB_ANY, "the limit is"),
        ({"degrees": [-1, 1]}, SIMPLE, "greater than or equal to 0"),
        ({"out_degrees": [2, 1], "in_degrees": [1, 1]}, STUB_ANY, "sum to 3 and the in-degrees to 2"),
        ({"out_degrees": [1, 1], "in_degrees": [2]}, STUB_ANY, "2 out-degrees and 1 in-degrees"),
        ({"out_degrees": [1, 1]}, SIMPLE, "just one of"),
        ({"degrees": [1, 1], "keep_components": True}, SIMPLE, "no number of components"),
        ({"degrees": [1, 1]}, None, "loop.*make sense.*multi-edge.*make sense.*distinguishable"),
        ({"degrees": [1, 1]}, {"loops": True}, "three questions"),
    ],
)
def test_refusals_give_the_reason(given, space, reason):
    with pytest.raises(InputError, match=reason):
        blockfit.null_sample(space=space, **given)


def ties_in(network, space, weights="counts", simplify=False):
    graph, notes = graph_in_space(network, space, weights, simplify)
    return graph.ties.tolist(), " ".join(notes)


def test_counts_repeats_and_loops_are_kept_refused_or_left_out_as_asked():
    network = network_of(3, [(0, 1), (1, 0), (1, 2), (2, 2)], weights=[2.0, 1.0, 1.0, 2.0])
    assert ties_in(network, STUB_ANY)[0] == [[0, 1]] * 3 + [[1, 2]] + [[2, 2]] * 2
    assert ties_in(network, STUB_ANY, "ignore")[0] == [[0, 1]] * 2 + [[1, 2], [2, 2]]
    assert ties_in(network, exact.STUB_LOOPY, simplify=True)[0] == [[0, 1], [1, 2], [2, 2]]
    ties, notes = ties_in(network, VERTEX_MULTI, simplify=True)
    assert ties == [[0, 1]] * 3 + [[1, 2]]
    assert "leaves out 2 loops" in notes
    with pytest.raises(InputError, match=r"2 loops \(one at '3'\)"):
        ties_in(network, VERTEX_MULTI)
    with pytest.raises(InputError, match=r"3 ties that repeat a pair \(one between '1' and '2'\)"):
        ties_in(network, exact.STUB_LOOPY)


@pytest.mark.parametrize(("weight", "reason"), [(0.5, "0.5 is not a whole number"), (1e300, "the limit is")])
def test_weights_that_are_not_counts_are_refused_unless_ignored(weight, reason):
    network = network_of(3, [(0, 1), (1, 2)], weights=[weight, 1.0])
    with pytest.raises(InputError, match=f"{reason}.*'ignore'"):
        ties_in(network, STUB_ANY)
    assert ties_in(network, STUB_ANY, "ignore")[0] == ties_in(network, SIMPLE, simplify=True)[0] == [[0, 1], [1, 2]]
