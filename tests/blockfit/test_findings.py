"""What results say that they found."""

import pytest

import blockfit
from blockfit.analyses.findings import of_coefficients
from blockfit.inference.coefficients import Coefficient, wald

FORMULA = 'edges + nodematch("gender")'


def test_only_clear_effects_are_claimed():
    blocks = [wald(f"nodematch.block.{block}", 1, 0.1) for block in range(9)]
    terms = [wald("nodematch.x", 0.5, 0.1), wald("absdiff.age", -2, 0.1), wald("mutual", 0.1, 1)]
    assert of_coefficients([wald("edges", -3, 0.1), *terms, Coefficient(term="triangle", estimate=None)]) == (
        "Ties are more likely with nodematch.x (+0.5); and less likely with absdiff.age (-2). "
        "There is no clear effect of mutual."
    )
    assert of_coefficients(blocks + terms) == of_coefficients(terms)


def test_a_ranking_and_its_refusals_name_the_fits():
    network = blockfit.example_network()
    fits = [blockfit.hergm(network, FORMULA, blocks=blocks, method="mple") for blocks in ("table", "classroom")]
    assert blockfit.compare(*fits).finding.startswith(f"'{FORMULA} (blocks classroom)' has the lowest AIC")
    with pytest.raises(blockfit.InputError, match="'Rough' has no log-likelihood"):
        blockfit.compare(blockfit.ergm(network, "edges + triangle", method="mple", label="Rough"))


def test_a_check_says_which_model_and_which_ties_it_is_of():
    fit = blockfit.hergm(blockfit.example_network(), FORMULA, blocks="classroom", method="mple")
    assert blockfit.gof(fit, model="block_model", n_simulations=3).finding.startswith("This checks the block model")
    fit.tables["parameters"][0, "value"] += 1
    assert "'edges' (the ties within blocks)" in blockfit.gof(fit, statistics=[], n_simulations=30).finding
