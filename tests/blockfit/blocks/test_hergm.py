import itertools
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import InputError, Network
from blockfit.ergms.pseudolikelihood import pairs
from blockfit.ergms.pseudolikelihood import regression as pseudolikelihood_regression
from blockfit.ergms.sampler.independent import IndependentTies
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

SIZES = [9, 12, 14, 10, 1]
BLOCKS = np.repeat(np.arange(len(SIZES)), SIZES)
FORMULA = 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'


by_pseudolikelihood = partial(blockfit.hergm, method="mple")


def blocked(directed):
    network = dense.random_network(len(BLOCKS), 0.3, directed, 2)
    return replace(network, attributes=network.attributes | {"team": pl.Series(BLOCKS)})


def fit(network, formula, **options):
    return by_pseudolikelihood(network, formula, blocks="team", std_errors="jackknife", **options)


def within_rows(network, terms):
    parts = [network.keep_nodes(block == BLOCKS) for block in range(4)]
    return [dense.change_statistics(part, dense.statistics_of(part, terms)) for part in parts]


def regression(parts, offset=0.0):
    return dense.logistic_regression(*map(np.concatenate, zip(*parts, strict=True)), offset)


@pytest.mark.parametrize("by_pattern", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_both_parts_equal_dense_regressions(directed, by_pattern, monkeypatch):
    network, independent = blocked(directed), ["edges", 'nodematch("g")', 'nodecov("x")', 'edgecov("w")']
    if by_pattern:
        monkeypatch.setattr(pairs, "FEW_PAIRS", 0)
        monkeypatch.setattr(pairs, "_WORTHWHILE", 1e9)
    found = fit(network, " + ".join([*independent, "triangle"]))
    estimates, errors, _ = regression(within_rows(network, [*independent, "triangle"]))
    assert column(found.within.coefficients) == pytest.approx(estimates)
    assert column(found.within.coefficients, "naive_std_error") == pytest.approx(errors, rel=1e-5)

    rows, tied = dense.change_statistics(network, dense.statistics_of(network, independent))
    apart = [BLOCKS[i] != BLOCKS[j] for i, j in dense.pairs_of(len(BLOCKS), directed)]
    estimates, errors, value = dense.logistic_regression(rows[apart], tied[apart])
    assert column(found.between.coefficients) == pytest.approx(estimates)
    assert column(found.between.coefficients, "std_error") == pytest.approx(errors, rel=1e-5)
    assert found.between.log_likelihood == pytest.approx(value)
    assert found.log_likelihood is None


def test_the_jackknife_is_close_to_refitting_without_each_block():
    network = blockfit.example_network()
    classroom = network.attributes["classroom"].to_numpy()
    refits = [
        column(
            by_pseudolikelihood(
                network.keep_nodes(classroom != left_out), FORMULA, blocks="classroom", std_errors="jackknife"
            ).within.coefficients
        )
        for left_out in range(1, 13)
    ]
    found = by_pseudolikelihood(network, FORMULA, blocks="classroom").within
    assert "jackknife" in found.std_error_method
    assert column(found.coefficients, "std_error") == pytest.approx(np.sqrt(11 * np.var(refits, axis=0)), rel=0.03)
    assert all(9 < coefficient.degrees_of_freedom <= 11 for coefficient in found.coefficients)


def test_size_dependent_terms_and_offsets():
    network = blocked(False)
    parts = within_rows(network, ["edges", "triangle"])
    sized = [
        (np.column_stack([rows, rows[:, 0] * np.log(n)]), tied) for (rows, tied), n in zip(parts, SIZES, strict=False)
    ]
    found = fit(network, "edges + triangle + N(~edges, ~log(n) - 1)")
    assert column(found.within.coefficients) == pytest.approx(regression(sized)[0])
    assert [coefficient.term for coefficient in found.between.coefficients] == ["edges"]

    found = fit(network, "edges + triangle + offset(N(~edges, ~log(n) - 1))", offset_coefficients=[-1])
    expected = regression(parts, offset=-np.concatenate([rows[:, 2] for rows, _ in sized]))[0]
    assert column(found.within.coefficients) == pytest.approx([*expected, -1])
    assert fit(network, 'N(~edges, ~log(n)) + nodematch("g")').between.coefficients[0].term == "edges"


@pytest.mark.parametrize("directed", [False, True])
def test_block_intercepts_are_each_cell_s_log_odds(directed):
    network = blocked(directed)
    matrix, found = dense.adjacency(network), fit(network, 'edges + nodematch("h")', block_intercepts="covariates")
    same = network.attributes["h"].to_numpy()[:, None] == network.attributes["h"].to_numpy()
    estimates = {c.term: c.estimate for c in found.within.coefficients + found.between.coefficients}
    for name, a, b in (("nodematch.block.2", 2, 2), ("mix.block.0.1", 0, 1), ("mix.block.1.3", 1, 3)):
        cell = np.outer(a == BLOCKS, b == BLOCKS) & ~np.eye(len(BLOCKS), dtype=bool)
        unlike, alike = (np.log(p / (1 - p)) for p in (matrix[cell & ~same].mean(), matrix[cell & same].mean()))
        assert (estimates[name], estimates[f"{name}:nodematch.h"]) == pytest.approx((unlike, alike - unlike), abs=1e-8)


def test_block_specific_terms_get_simulated_errors_or_none_with_the_reason():
    network = blockfit.example_network()
    simulated = by_pseudolikelihood(network, FORMULA, blocks="classroom", block_intercepts=True, error_draws=40).within
    assert "Godambe" in simulated.std_error_method
    assert all(coefficient.std_error for coefficient in simulated.coefficients)
    *intercepts, match, _ = by_pseudolikelihood(
        network, FORMULA, blocks="classroom", block_intercepts=True, std_errors="jackknife"
    ).within.coefficients
    assert all(c.std_error is None and "one block" in c.note for c in intercepts)
    assert match.std_error == pytest.approx(simulated.coefficients[-2].std_error, rel=0.5)


def test_degenerate_simulation_falls_back_on_the_jackknife_and_says_so():
    random = np.random.default_rng(1)
    corners = np.concatenate([100 * block + random.integers(100, size=(25, 3)) for block in range(3)])
    ends = np.vstack([corners[:, [0, 1]], corners[:, [1, 2]], corners[:, [0, 2]]])
    network = Network.from_ties(300, *ends.T, directed=False, team=np.arange(300) // 100)
    found = by_pseudolikelihood(network, "edges + triangle", blocks="team")
    assert "jackknife" in found.within.std_error_method
    assert any("degenerate" in warning and "triangle" in warning for warning in found.warnings)


@pytest.mark.parametrize("directed", [False, True])
def test_relabelling_nodes_and_blocks_changes_no_estimate(directed):
    network = blockfit.example_network(directed=directed)
    place = np.random.default_rng(1).permutation(240)
    attributes = {name: values.to_numpy()[np.argsort(place)] for name, values in network.attributes.items()}
    attributes["classroom"] = np.array([f"room {7 * room % 13}" for room in attributes["classroom"]])
    attributes["gender"], attributes["hobby"] = attributes["gender"].astype(str), attributes["hobby"].astype(str)
    shuffled = Network.from_ties(240, place[network.sources], place[network.targets], directed=directed, **attributes)
    first, second = (by_pseudolikelihood(each, FORMULA, blocks="classroom") for each in (network, shuffled))
    for part in ("within", "between"):
        for field in ("estimate", "std_error"):
            expected = column(getattr(first, part).coefficients, field)
            assert column(getattr(second, part).coefficients, field) == pytest.approx(expected, rel=1e-9)


def test_stored_blocks_give_the_fit_that_recovered_them():
    network = blockfit.example_network()
    fresh = by_pseudolikelihood(network, FORMULA, n_blocks=12)
    assert by_pseudolikelihood(network, FORMULA, clustering_id=fresh).within == fresh.within


@pytest.mark.parametrize("method", ["mple", "mle", "cd", "auto"])
def test_the_result_does_not_depend_on_the_number_of_threads(method, monkeypatch):
    network, results = blockfit.example_network(), []
    for threads in ("1", "3"):
        monkeypatch.setenv("BLOCKFIT_THREADS", threads)
        options = {"method": method, "monte_carlo_tolerance": 0.4, "error_draws": 20, "log_likelihood": False}
        found = blockfit.hergm(network, FORMULA, n_blocks=6, **options)
        results.append((found.result, blockfit.gof(found, n_simulations=6).result))
    assert results[0] == results[1]


class TestAwkwardBlocks:
    ties = ([0, 0, 1, 3, 4, 4], [1, 2, 2, 4, 5, 6])

    def fit(self, teams, method="mple"):
        return blockfit.hergm(
            Network.from_ties(len(teams), *self.ties, directed=False, team=teams),
            "edges + twopath",
            blocks="team",
            method=method,
            std_errors="jackknife",
        )

    def test_no_ties_between_blocks_is_probability_zero_also_in_draws(self):
        found = self.fit([0, 0, 0, 1, 1, 1, 1, 1, 0, 0])
        assert found.between.coefficients[0].estimate is None
        assert any("no ties between blocks" in warning for warning in found.warnings)
        assert blockfit.simulate(found, n_simulations=20).mean_statistics["between.edges"] == 0

    def test_one_block(self):
        found = self.fit([0] * 8)
        assert "only one block" in found.between.coefficients[0].note
        assert found.within.n_pairs == 28
        assert blockfit.simulate(found).mean_statistics["between.edges"] == 0

    @pytest.mark.parametrize("method", ["mple", "mle", "cd", "exact", "auto"])
    def test_only_one_node_blocks(self, method):
        found = self.fit(list(range(8)), method)
        assert all(coefficient.estimate is None for coefficient in found.within.coefficients)
        assert found.between.coefficients[0].estimate == pytest.approx(np.log(6 / 22))
        assert blockfit.gof(found, n_simulations=5).statistics["model"][0].mean == 0

    @pytest.mark.parametrize("method", ["mple", "mle", "cd", "exact", "auto"])
    def test_no_ties_within_blocks(self, method):
        found = self.fit([0, 1, 2, 0, 1, 2, 0], method)
        assert all(coefficient.estimate is None for coefficient in found.within.coefficients)

    @pytest.mark.parametrize(
        ("network", "options", "cause"),
        [
            (Network.from_ties(3, [], [], directed=False), {"n_blocks": 2}, "no ties"),
            (Network.from_ties(3, [0], [1], directed=False), {"n_blocks": 4}, "has 3 nodes"),
            (Network.from_ties(3, [0], [1], directed=False), {}, "exactly one of"),
            (Network.from_ties(3, [0], [1], directed=False), {"blocks": "team"}, "no node attribute 'team'"),
            (Network.from_ties(300, [0], [1], directed=False), {"n_blocks": 200, "block_intercepts": True}, "limit"),
        ],
    )
    def test_what_cannot_be_fitted_is_refused(self, network, options, cause):
        with pytest.raises(InputError, match=cause):
            by_pseudolikelihood(network, "edges", **options)

    def test_nodes_without_a_block_are_refused_or_dropped(self):
        network = replace(blocked(False), attributes={"team": pl.Series(BLOCKS).scatter([0, 1], None)})
        with pytest.raises(InputError, match="'team' is missing for the nodes '1', '2'"):
            fit(network, "edges")
        found = fit(network, "edges", missing="drop")
        assert found.clustering.block_sizes == [7, *SIZES[1:]]
        assert blockfit.simulate(found).drawn_network().n_nodes == len(BLOCKS) - 2


@pytest.mark.parametrize("block_intercepts", [True, "covariates"])
def test_sparse_algebra_for_many_intercepts_gives_what_dense_algebra_gives(block_intercepts, monkeypatch):
    network, formula = blockfit.example_network(), FORMULA + ' + nodecov("classroom")'
    options = {"blocks": "classroom", "block_intercepts": block_intercepts, "std_errors": "jackknife"}
    expected = by_pseudolikelihood(network, formula, **options)
    monkeypatch.setattr(pseudolikelihood_regression, "_MOST_DENSE", 0)
    found = by_pseudolikelihood(network, formula, **options)
    for part, field in itertools.product(("within", "between"), ("estimate", "std_error")):
        values = (column(getattr(each, part).coefficients, field) for each in (found, expected))
        np.testing.assert_allclose(*values, rtol=1e-5, atol=1e-7)
    assert np.isnan(column(found.between.coefficients)).sum() > 10


def test_edges_inside_an_offset_of_sizes_still_gives_the_between_part_an_intercept():
    found = fit(blocked(False), 'offset(N(~edges, ~log(n) - 1)) + nodematch("g")', offset_coefficients=[-0.5])
    assert [coefficient.term for coefficient in found.between.coefficients] == ["edges", "nodematch.g"]


@pytest.mark.parametrize("directed", [False, True])
def test_draws_with_a_coefficient_for_each_pair_of_blocks_centre_on_the_data_and_skip_most_pairs(directed, monkeypatch):
    random = np.random.default_rng(1)
    ends = np.hstack([random.integers(1500, size=(2, 1500)), random.integers(40, size=(2, 200))])
    attributes = {"team": np.searchsorted([20, 40, 700], np.arange(1500), "right"), "g": random.integers(2, size=1500)}
    network = Network.from_ties(1500, *ends, directed=directed, **attributes)
    found = fit(network, 'edges + nodematch("g")', block_intercepts="covariates")
    monkeypatch.delattr(IndependentTies, "_all_pairs")
    rows = blockfit.gof(found, n_simulations=100, statistics=[]).statistics["model"]
    assert all(abs(row.mean - row.observed) <= 0.45 * row.observed**0.5 for row in rows)
