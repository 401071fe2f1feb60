import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import blockfit
from blockfit import InputError

FORMULA = 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'
NETWORK = blockfit.example_network()


@pytest.fixture(scope="module")
def fit():
    return blockfit.hergm(NETWORK, FORMULA, blocks="classroom", method="mle", log_likelihood=False)


def ties_of(network):
    return set(zip(network.sources.tolist(), network.targets.tolist(), strict=True))


def test_a_draw_s_statistics_are_those_of_its_ties(fit):
    drawn = blockfit.simulate(fit, n_simulations=3)
    network, row = drawn.drawn_network(3), drawn.tables["statistics"].row(2, named=True)
    parts = [network.keep_nodes(network.attributes["classroom"].to_numpy() == room) for room in range(1, 13)]
    within = np.sum([list(blockfit.statistics(part, FORMULA).values()) for part in parts], axis=0)
    assert [row["edges"], row["nodematch.gender"], row["gwesp.fixed.0.5"]] == pytest.approx(within)
    assert row["edges"] + row["between.edges"] == network.n_edges


def test_draws_from_the_mle_centre_on_the_observed_statistics(fit):
    checked = blockfit.gof(fit, n_simulations=300)
    assert all(abs(row.mean) < 0.25 and row.observed == 0 for row in checked.statistics["model_standardized"])
    assert all(row.effective_sample_size > 150 and row.p_value > 0.5 for row in checked.statistics["model"])
    assert "its own statistics" not in checked.verdict
    degrees = checked.statistics["degree"]
    assert sum(row.observed for row in degrees) == 240 == pytest.approx(sum(row.mean for row in degrees))
    drawn = checked.tables["simulated"].filter(statistic="degree", value="5")["count"]
    row = next(row for row in degrees if row.value == 5)
    assert row.p_value == min(1, 2 * (1 + min((drawn >= row.observed).sum(), (drawn <= row.observed).sum())) / 301)


def test_the_verdict_names_what_a_poor_model_misses():
    checked = blockfit.gof(blockfit.ergm(NETWORK, "edges"), n_simulations=40)
    assert "misses shared partners" in checked.verdict
    assert checked.statistics["esp"][2].p_value == pytest.approx(2 / 41)


def test_a_directed_network_gets_both_degrees_and_the_triad_census():
    found = blockfit.hergm(blockfit.example_network(directed=True), "edges", blocks="classroom", method="mple")
    statistics = blockfit.gof(found, n_simulations=4, scope="within").statistics
    assert list(statistics) == [
        "model",
        "model_standardized",
        "out_degree",
        "in_degree",
        "esp",
        "dsp",
        "geodesic",
        "triad_census",
    ]
    assert statistics["geodesic"][0].observed == found.within.n_ties
    assert statistics["geodesic"][-1].value == "unreachable"


@pytest.mark.parametrize("start", ["observed", "empty"])
def test_by_default_a_draw_forgets_where_it_started(start):
    options = {"formula": "edges", "coefficients": [-1.0], "blocks": "classroom", "scope": "within", "start": start}
    drawn = blockfit.simulate(NETWORK, n_simulations=8, **options)
    classroom = NETWORK.attributes["classroom"].to_numpy()
    observed = {(i, j) for i, j in ties_of(NETWORK) if classroom[i] == classroom[j]}
    first, second = ties_of(drawn.drawn_network(1)), ties_of(drawn.drawn_network(2))
    assert len(observed & first) / len(observed) == pytest.approx(expit(-1), abs=0.06)
    assert len(first & second) / len(first) == pytest.approx(expit(-1), abs=0.09)


def test_burn_in_and_spacing_can_be_set_and_poor_mixing_is_reported(fit):
    drawn = blockfit.simulate(fit, n_simulations=100, burn_in=0, spacing=1, scope="within")
    assert len(ties_of(drawn.drawn_network(1)) - ties_of(NETWORK)) <= 12
    assert "Set a larger `spacing`" in drawn.warnings[0]


def test_from_scratch_with_blocks_and_named_coefficients():
    drawn = blockfit.simulate(
        n_nodes=60,
        attributes={"team": ["a", "b", "c"] * 20},
        blocks="team",
        formula="edges + mutual",
        directed=True,
        coefficients={"mutual": 1.0, "edges": -2.0},
        between_coefficients=[-3.0],
        n_simulations=400,
        output="statistics",
    )
    states = np.exp([0, -2, -2, -3]) / np.exp([0, -2, -2, -3]).sum()
    expected = {"edges": 570 * states @ [0, 1, 1, 2], "mutual": 570 * states[3], "between.edges": 2400 * expit(-3)}
    assert drawn.mean_statistics == pytest.approx(expected, rel=0.04)
    assert list(drawn.tables) == ["statistics"]


def test_the_block_model_of_a_fit_or_a_clustering_keeps_the_expected_ties(fit):
    observed = {"edges": fit.within.n_ties, "between.edges": fit.between.n_ties}
    assert blockfit.simulate(fit, model="block_model", n_simulations=50).mean_statistics == pytest.approx(
        observed, rel=0.06
    )
    clustering = blockfit.analyse("cluster", network_id=NETWORK, n_blocks=12)
    assert all(row.p_value > 0.1 for row in blockfit.gof(clustering, n_simulations=30).statistics["model"])


def test_ids_in_drawn_ties_are_the_user_s_own():
    named = blockfit.Network(pl.Series(["007", "NA", "=x"]), np.int32([0]), np.int32([1]), directed=False)
    edges = blockfit.simulate(named, formula="edges", coefficients=[30]).tables["edges"]
    assert edges.rows() == [(1, "007", "NA"), (1, "007", "=x"), (1, "NA", "=x")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give `fit_id`"),
        ({"n_nodes": 5, "formula": "edges + triangle", "coefficients": [1]}, "each of 'edges', 'triangle'"),
        ({"n_nodes": 5, "formula": "edges", "coefficients": {"edge": 1}}, "Did you mean 'edges'"),
        ({"n_nodes": 5, "formula": "edges", "coefficients": [1], "attributes": {"a": [1]}}, "1 values for 5 nodes"),
        (
            {"n_nodes": 2, "formula": "edges", "coefficients": [1], "attributes": {"a": [1, 2]}, "blocks": "a"},
            "between_",
        ),
        ({"n_nodes": 5, "formula": "edges", "coefficients": [1], "n_simulation": 3}, "n_simulation"),
    ],
)
def test_a_bad_request_names_its_fault(options, cause):
    with pytest.raises(InputError, match=cause):
        blockfit.simulate(**options)


def test_the_verdict_seldom_condemns_a_true_model_even_with_few_draws():
    drawn = blockfit.simulate(n_nodes=60, directed=True, formula="edges", coefficients=[-3], n_simulations=10)
    fits = [blockfit.ergm(drawn.drawn_network(number + 1), "edges") for number in range(10)]
    assert sum("Nothing fits" not in blockfit.gof(fit, n_simulations=6).verdict for fit in fits) <= 1
