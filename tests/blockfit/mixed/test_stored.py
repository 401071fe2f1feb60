"""Fits that were stored without degree factors, intervals or an estimated drift keep their meaning."""

import numpy as np
import pytest
from scipy.special import softmax

import blockfit
from blockfit.analysed import Analysed
from blockfit.example import example_waves
from tests.blockfit.mixed.planted import dense

OPTIONAL = {"block_matrix_low", "block_matrix_high", "counts_tried", "effective_draws", "concentration", "structure"}
OPTIONAL |= {"drift", "drift_low", "drift_high"}


def stripped(fit, fields, columns):
    result = fit.result.model_validate(fit.result.model_dump(exclude=OPTIONAL | fields))
    tables = {name: table.drop("ci_low", "ci_high", *columns, strict=False) for name, table in fit.tables.items()}
    tables.pop("degree_factors", None)
    plain = Analysed(fit.spec, result, tables, fit.objects)
    assert all(plain.plot(name).axes for name in plain.plots)
    return plain


def test_a_fit_to_ties():
    fit = stripped(blockfit.mmsb(blockfit.example_network(), 3, max_iterations=9), {"degree_shape"}, ["degree_factor"])
    chances = blockfit.predict(fit, pairs=[(1, 2), (1, 99)]).tables["predictions"]["probability"].to_numpy()
    assert chances == pytest.approx((dense(fit) @ fit.block_matrix @ dense(fit).T)[0, [1, 98]], abs=0.003)


def test_a_fit_to_counts():
    network = blockfit.example_network()
    fit = stripped(blockfit.ard_mmsb(network, 3, groups="classroom", max_iterations=40), set(), ["expected_count"])
    totals = blockfit.gof(fit, n_simulations=5).statistics["group_totals"]
    assert sum(row.mean for row in totals) == pytest.approx(2 * network.n_edges, rel=0.15)


def test_a_fit_to_waves():
    waves = example_waves()
    fit = blockfit.dynamic_mmsb(waves, 2, drift=0.5, degree_corrected=False, max_iterations=12)
    fit = stripped(fit, {"degree_shape", "n_communities"}, ["^draw_.*$"])
    last = fit.tables["positions"].tail(2 * waves.n_nodes).head(4)
    draws = np.random.default_rng(0).normal(last["mean"], np.hypot(last["sd"], 0.5), (20_000, 4)).reshape(-1, 2, 2)
    first, second = softmax(draws, axis=2).mean(axis=0)
    chance = blockfit.predict(fit, pairs=[waves.ids[:2].to_list()]).tables["predictions"]["probability"].item()
    assert chance == pytest.approx(first @ fit.block_matrix @ second, rel=0.1)
    assert blockfit.simulate(fit).mean_statistics["formed"] > 0
