"""The job kinds on two-mode networks."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import blockfit
from blockfit import InputError, Network
from blockfit.example import example_clubs
from tests.blockfit.ergms.dense import column

CLUBS = example_clubs()
SIMPLE = {"loops": False, "multi_edges": False, "labels": "vertex"}


def incidence(network):
    return network.adjacency().toarray()[: network.n_first, network.n_first :]


def assert_across(network):
    assert network.n_first == CLUBS.n_first
    assert incidence(network).sum() == network.n_edges > 0


def test_the_intercept_and_the_tie_probability_are_those_of_the_pairs_across():
    density = incidence(CLUBS).mean()
    fit = blockfit.ergm(CLUBS, "edges")
    assert (fit.coefficients[0].estimate, fit.n_pairs) == pytest.approx((math.log(density / (1 - density)), 120 * 24))
    assert blockfit.er(CLUBS).probability == pytest.approx(density)


@pytest.mark.parametrize("options", [{}, {"degree_corrected": False}, {"structure": "general"}, {"n_blocks": "auto"}])
def test_blocks_hold_both_modes(options):
    found = blockfit.cluster(CLUBS, **{"n_blocks": 4} | options, compare_with="town")
    if "structure" not in options:  # under which any block of one mode may go with any of the other
        assert found.clustering.agreement.adjusted_rand > 0.85
    drawn = blockfit.simulate(found, n_simulations=20)
    assert len(drawn.tables["edges"]) / 20 == pytest.approx(CLUBS.n_edges, rel=0.06)
    assert_across(drawn.drawn_network())


def test_a_block_model_has_a_cell_from_each_block_s_first_mode_to_each_s_second():
    fit, towns = blockfit.sbm(CLUBS, blocks="town"), CLUBS.attributes["town"].to_numpy()
    for row in fit.tables["block_pairs"].iter_rows(named=True):
        cell = incidence(CLUBS)[towns[:120] == int(row["from"])][:, towns[120:] == int(row["to"])]
        assert (row["ties"], row["dyads"]) == (cell.sum(), cell.size)
    assert fit.n_parameters == 16
    chances = blockfit.predict(fit, pairs=[(1, 121), (121, 1), (1, 2)]).tables["predictions"]["probability"]
    assert chances.to_list() == pytest.approx([*[fit.tables["block_pairs"]["probability"][0]] * 2, 0])
    assert all(fit.plot(name) for name in fit.plots)


@pytest.mark.parametrize("method", ["auto", "mle", "mple"])
def test_a_hierarchical_fit_finds_no_dependence_where_there_is_none_and_its_draws_fit(method):
    fit = blockfit.hergm(CLUBS, 'edges + b1factor("gender") + gwb1dsp(0.5, fixed=TRUE)', blocks="town", method=method)
    assert (fit.within.n_pairs, fit.between.n_pairs) == (4 * 30 * 6, 12 * 30 * 6)
    assert (fit.within.effects is not None) == (method == "auto")
    assert abs(column(fit.within.coefficients)[2]) < 3 * column(fit.within.coefficients, "std_error")[2]
    checked = blockfit.gof(fit, n_simulations=30)
    assert {"b1degree", "b2degree", "b1dsp", "b2dsp", "geodesic"} <= checked.statistics.keys()
    assert sum(row.observed for row in checked.statistics["b2dsp"]) == 24 * 23 / 2
    assert checked.verdict.startswith("Nothing fits")
    assert_across(blockfit.simulate(fit).drawn_network())


def test_null_samples_are_uniform_on_the_graphs_with_both_modes_degrees():
    network = replace(Network.from_ties(6, [0, 0, 1, 2], [3, 4, 3, 5], directed=False), n_first=3)
    margins = [incidence(network).sum(axis).tolist() for axis in (0, 1)]
    matrices = np.reshape(list(itertools.product((0, 1), repeat=9)), (-1, 3, 3))
    n_graphs = sum([matrix.sum(axis).tolist() for axis in (0, 1)] == margins for matrix in matrices)
    edges = blockfit.null_sample(network, space=SIMPLE, n_samples=2000).tables["edges"]
    seen = Counter(str(sample.drop("sample").rows()) for sample in edges.partition_by("sample"))
    assert len(seen) == n_graphs
    assert list(seen.values()) == pytest.approx([2000 / n_graphs] * n_graphs, rel=0.2)
    test = blockfit.null_test(CLUBS, space=SIMPLE, formula="cycle(4) + b2star(2)", n_samples=99).tests[0]
    assert test.statistics[0].z > 5
    assert test.statistics[1].z is None


@pytest.mark.parametrize("mode", [1, 2])
def test_a_projection_counts_shared_partners(mode):
    partners = incidence(CLUBS) if mode == 1 else incidence(CLUBS).T
    shared = np.triu(partners @ partners.T, 1)
    projected = blockfit.analyse("project", network_id=CLUBS, mode=mode, least_shared=2).drawn_network()
    assert (projected.n_first, projected.n_nodes) == (0, len(partners))
    assert projected.counted().counts.tolist() == shared[shared >= 2].tolist()


def test_a_kind_of_one_mode_refuses_two():
    with pytest.raises(InputError, match="two modes, and the kind 'mmsb'"):
        blockfit.mmsb(CLUBS, 2)
