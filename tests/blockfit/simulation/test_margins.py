"""Marginal effects against sums over a dense matrix, with gradients by finite differences."""

import numpy as np
import pytest
from scipy.special import expit

import blockfit
from blockfit.simulation import margins


@pytest.fixture(scope="module")
def fit():
    formula = 'edges + nodematch("gender") + absdiff("age") + triangle'
    return blockfit.hergm(blockfit.example_network(), formula, blocks="classroom", method="mple")


def design(within):
    network = blockfit.example_network()
    ties = network.adjacency().toarray().astype(float)
    gender, age, room = (network.attribute(name).to_numpy() for name in ("gender", "age", "classroom"))
    same = room[:, None] == room
    columns = [1 + 0 * ties, gender[:, None] == gender, abs(age[:, None] - age), (ties * same) @ (ties * same)]
    return np.column_stack([column[np.triu(same == within, 1)] for column in columns[: 3 + within]])


def with_error(function, values, covariance):
    slopes = [(function(values + step) - function(values - step)) / 2e-5 for step in 1e-5 * np.eye(len(values))]
    return function(values), np.sqrt(slopes @ covariance @ slopes)


@pytest.mark.parametrize(("term", "place"), [("nodematch.gender", 1), ("triangle", 3), ("between.absdiff.age", 2)])
def test_effects_and_probabilities_are_those_of_their_definitions(fit, term, place):
    within = not term.startswith("between")
    rows, part = design(within), slice(4) if within else slice(4, 7)
    values, covariance = fit.tables["parameters"]["value"].to_numpy(), fit.tables["covariance"].drop("term").to_numpy()
    model = values[part], covariance[part, part]
    found = blockfit.margins(fit, terms=[term])

    def slope(of):
        return of[place] * np.mean(expit(rows @ of) * expit(-rows @ of))

    def step(of):
        without = rows @ of - rows[:, place] * of[place]
        return np.mean(expit(without + of[place]) - expit(without))

    expected = with_error(step if "match" in term else slope, *model)
    assert (found.effects[0].effect, found.effects[0].std_error) == pytest.approx(expected, rel=1e-3)

    _, value, chance, low, high = found.tables["probabilities"].row(1)
    rows[:, place] = value
    mean, error = with_error(lambda of: np.log(1 / expit(rows @ of).mean() - 1), *model)
    reach = (found.effects[0].ci_high - found.effects[0].effect) / found.effects[0].std_error
    assert [chance, low, high] == pytest.approx(expit(-mean + reach * error * np.array([0, -1, 1])), rel=1e-3)


def test_a_sample_of_pairs_agrees_with_all_of_them(fit, monkeypatch):
    exact = blockfit.margins(fit).effects
    monkeypatch.setattr(margins, "MOST_PAIRS", 600)
    for sampled, whole in zip(blockfit.margins(fit).effects, exact, strict=True):
        assert 0 < abs(sampled.effect - whole.effect) < 2 * sampled.std_error
        assert sampled.mean_probability == pytest.approx(whole.mean_probability, rel=0.2)


def test_the_plots_show_the_tables(fit):
    found = blockfit.margins(fit, terms=["absdiff.age", "nodematch.gender"])
    curve = found.tables["probabilities"].filter(term="absdiff.age").select("value", "probability").to_numpy()
    assert any(np.array_equal(line.get_xydata(), curve) for line in found.plot("margins").axes[0].lines)
    dots = [line.get_xdata()[0] for line in found.plot("effects").axes[0].lines if line.get_marker() == "o"]
    assert dots == [each.effect for each in found.effects]


def test_the_default_fit_has_them_and_other_models_are_refused():
    network = blockfit.example_network()
    formula = 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'
    found = blockfit.margins(blockfit.hergm(network, formula, blocks="classroom", monte_carlo_tolerance=0.3))
    assert [each.term for each in found.effects] == ["nodematch.gender", "gwesp.fixed.0.5", "between.nodematch.gender"]
    assert found.effects[0].mean_probability == pytest.approx(design(True).shape[0] ** -1 * 600, rel=0.25)
    with pytest.raises(blockfit.InputError, match="kind ergm or hergm"):
        blockfit.margins(blockfit.er(network))
