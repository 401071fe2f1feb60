import numpy as np
import pytest
from scipy.special import expit

import blockfit
from blockfit import InputError

PUPILS = blockfit.example_network()


def chances(fit, pairs, **options):
    return blockfit.predict(fit, pairs=pairs, **options).tables["predictions"]["probability"].to_numpy()


def test_a_hergm_predicts_by_the_change_that_a_tie_makes():
    fit = blockfit.hergm(
        PUPILS, 'edges + nodematch("gender") + triangle', blocks="classroom", method="mple", std_errors="jackknife"
    )
    within, between = ([each.estimate for each in part.coefficients] for part in (fit.within, fit.between))
    tied, gender = PUPILS.adjacency().toarray(), PUPILS.attribute("gender").to_list()
    pairs = [(25, j) for j in range(15, 45) if j != 25]
    odds = [
        np.dot(within, [1, gender[i] == gender[j], tied[i, 20:40] @ tied[j, 20:40]])
        if 20 <= j < 40
        else np.dot(between, [1, gender[i] == gender[j]])
        for i, j in pairs
    ]
    table = blockfit.predict(fit, pairs=[(i + 1, j + 1) for i, j in pairs]).tables["predictions"]
    assert table["probability"].to_numpy() == pytest.approx(expit(odds))
    assert table["observed"].to_list() == [bool(tied[pair]) for pair in pairs]


def test_families_that_are_one_model_agree():
    pairs, density = [("1", "2"), ("240", "3")], PUPILS.n_edges / (240 * 239 / 2)
    assert chances(blockfit.er(PUPILS), pairs) == pytest.approx(density)
    assert chances(blockfit.ergm(PUPILS, "edges"), pairs) == pytest.approx(density)
    one_block = blockfit.analyse("cluster", network_id=PUPILS, n_blocks=1, degree_corrected=False)
    assert chances(one_block, pairs) == pytest.approx(density)


@pytest.mark.parametrize("direction", ["out", "in"])
def test_the_likeliest_ties_are_the_best_of_the_absent_ones(direction):
    network = blockfit.example_network(directed=True)
    fit = blockfit.sbm(network, blocks="classroom", degree_corrected=True)
    pairs = [(9, other) if direction == "out" else (other, 9) for other in range(1, 241) if other != 9]
    every = blockfit.predict(fit, pairs=pairs).tables["predictions"]
    best = every.filter(observed=False).sort("probability", descending=True, maintain_order=True).head(4)
    found = blockfit.predict(fit, nodes=["9"], top=4, direction=direction).tables["predictions"]
    assert found.drop("rank").equals(best.drop("observed"))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [({"nodes": ["Zed"]}, "no node 'Zed'"), ({"pairs": [("3", "3")]}, "'3' twice"), ({}, "either `pairs`")],
)
def test_faulty_requests_are_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        blockfit.predict(blockfit.er(PUPILS), **spec)


def test_a_forecast_names_its_wave_and_marks_nothing_as_observed():
    fit = blockfit.tergm(blockfit.example_waves(), "edges + stability", holdout=True)
    found = blockfit.predict(fit, pairs=[(1, 2), (1, 3)])
    assert f"in the wave after '{fit.waves[-1]}'" in found.finding
    assert "was held out" in found.finding
    assert found.tables["predictions"].columns == ["source", "target", "probability", "in_wave_before"]
