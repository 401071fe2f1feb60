import itertools
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import stats

import blockfit
from blockfit import InputError
from blockfit.blocks.recovery.agreement import adjusted_rand


def small(directed):
    """24 nodes in three named blocks, with loops and repeats, and the set of its ties."""
    random = np.random.default_rng(3)
    ends = random.integers(24, size=(150, 2))
    nodes = pl.DataFrame({"id": np.arange(24), "team": ["x"] * 12 + ["y"] * 11 + ["z"]})
    network = blockfit.read_network(pl.DataFrame(ends, ["source", "target"]), nodes, directed=directed)
    return network, {tuple(pair if directed else sorted(pair)) for pair in ends.tolist()}, nodes["team"].to_list()


def pairs_of(n_nodes, directed, loops):
    every = itertools.product(range(n_nodes), repeat=2)
    return [(i, j) for i, j in every if (directed or i <= j) and (loops or i != j)]


@pytest.mark.parametrize(("directed", "loops"), list(itertools.product([False, True], repeat=2)))
def test_estimates_intervals_and_likelihoods_are_those_of_a_count_over_all_pairs(directed, loops):
    network, ties, team = small(directed)
    pairs = pairs_of(24, directed, loops)
    tied = np.array([pair in ties for pair in pairs])
    cells = [(team[i], team[j]) for i, j in pairs]

    er = blockfit.er(network, loops=loops)
    assert (er.ties, er.dyads, er.probability) == (tied.sum(), len(pairs), tied.mean())
    assert er.log_likelihood == pytest.approx(stats.bernoulli.logpmf(tied, tied.mean()).sum())
    assert any("loops" in warning for warning in er.warnings) != loops

    fit = blockfit.sbm(network, blocks="team", loops=loops)
    rows = {(row["from"], row["to"]): row for row in fit.tables["block_pairs"].iter_rows(named=True)}
    assert {cell: row["dyads"] for cell, row in rows.items()} == Counter(cells)
    for cell, row in rows.items():
        assert row["ties"] == sum(tie for tie, its in zip(tied, cells, strict=True) if its == cell)
        interval = stats.binomtest(row["ties"], row["dyads"]).proportion_ci()
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(interval, abs=1e-9)
    likelihood = stats.bernoulli.logpmf(tied, [rows[cell]["probability"] for cell in cells]).sum()
    bic = -2 * likelihood + len(rows) * np.log(len(pairs))
    icl = bic - 2 * sum(np.log(team.count(name) / 24) for name in team) + 2 * np.log(24)
    assert (fit.log_likelihood, fit.bic, fit.icl) == pytest.approx((likelihood, bic, icl))

    corrected = blockfit.sbm(network, blocks="team", loops=loops, degree_corrected=True)
    rows = {(row["from"], row["to"]): row for row in corrected.tables["block_pairs"].iter_rows(named=True)}
    sent, received = (np.bincount(end, minlength=24) for end in np.array(pairs)[tied].T)
    sent, received = (sent, received) if directed else (sent + received,) * 2
    products = np.array([sent[i] * received[j] / (1 + (i == j and not directed)) for i, j in pairs])
    means = products * [rows[cell]["rate"] or 0 for cell in cells]
    assert means.sum() == pytest.approx(tied.sum())
    assert corrected.log_likelihood == pytest.approx(stats.poisson.logpmf(tied, means).sum())
    row = rows["x", "y"]
    assert stats.poisson.cdf(row["ties"], row["rate_high"] * row["exposure"]) == pytest.approx(0.025)
    assert stats.poisson.sf(row["ties"] - 1, row["rate_low"] * row["exposure"]) == pytest.approx(0.025)


@pytest.mark.parametrize("directed", [False, True])
def test_each_pair_is_drawn_at_its_probability(directed):
    matrix = np.array([[0.8, 0.1], [0.5 if directed else 0.1, 0.3]])
    spec = {"block_sizes": [2, 3], "block_matrix": matrix.tolist(), "directed": directed, "loops": True}
    drawn = blockfit.simulate(n_simulations=400, **spec)
    seen = Counter(drawn.tables["edges"].select(pl.col("source", "target").cast(int) - 1).iter_rows())
    assert set(seen) == set(pairs_of(5, directed, loops=True))
    for (i, j), count in seen.items():
        assert stats.binomtest(count, 400, matrix[int(i > 1), int(j > 1)]).pvalue > 1e-4
    refit = blockfit.er(drawn.drawn_network(1), loops=True)
    assert refit.ties == len(drawn.tables["edges"].filter(simulation=1))


def test_a_sweep_finds_the_number_of_blocks_and_blocks_that_avoid_themselves():
    matrix = [[0.01, 0.3, 0.02], [0.3, 0.01, 0.02], [0.02, 0.02, 0.3]]
    network = blockfit.simulate(block_sizes=[50, 40, 30], block_matrix=matrix).drawn_network()
    fit = blockfit.sbm(network, sweep=[1, 2, 3, 4], degree_corrected=False)
    assert fit.clustering.n_blocks == 3
    assert fit.icl == min(tried.icl for tried in fit.sweep)
    assert fit.sweep[0].log_likelihood == pytest.approx(blockfit.er(network).log_likelihood)
    assert adjusted_rand(fit.tables["blocks"]["block"].to_numpy(), network.attribute("block").to_numpy()) > 0.97
    assert fit.plot("sweep").axes[0].get_xlabel() == "Blocks"
    assert blockfit.gof(fit, n_simulations=30).verdict.startswith("Nothing fits clearly badly")


@pytest.mark.parametrize("spec", [{"n_blocks": 2}, {"sweep": [1, 2, 3, 4]}])
def test_by_default_hubs_hide_no_blocks(spec):
    random, blocks = np.random.default_rng(0), np.arange(400) % 2
    factors = random.lognormal(-0.3, 0.8, 400)
    chances = np.outer(factors, factors) * np.where(blocks[:, None] == blocks, 0.08, 0.015)
    network = blockfit.Network.from_ties(400, *np.nonzero(np.triu(random.random((400, 400)) < chances)), directed=False)
    fit = blockfit.sbm(network, **spec)
    assert adjusted_rand(fit.tables["blocks"]["block"].to_numpy(), blocks) > 0.8
    assert (fit.spec.degree_corrected, blockfit.sbm(network, clustering_id=fit).spec.degree_corrected) == (True, False)


def test_many_blocks_list_only_pairs_with_ties():
    nodes = np.arange(1202)
    ring = blockfit.Network.from_ties(1202, nodes, np.roll(nodes, 1), directed=True, couple=nodes // 2)
    fit = blockfit.sbm(ring, blocks="couple")
    assert Counter(fit.tables["block_pairs"]["probability"]) == {0.5: 601, 0.25: 601}
    assert "only the pairs that have ties" in fit.warnings[-1]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"block_sizes": [2, 2], "block_matrix": [[0.1, 0.2], [0.3, 0.1]]}, "not symmetric at row 1, column 2"),
        ({"block_sizes": [2, 2], "block_matrix": [[0.1]]}, "a row and a column for each"),
        ({"block_sizes": [10**30], "block_matrix": [[0.1]]}, "limit"),
        ({"block_sizes": [2], "block_matrix": [[0.1]], "formula": "edges"}, "or a formula"),
    ],
)
def test_a_faulty_matrix_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        blockfit.simulate(**spec)


def test_through_http(user, pupils):
    assert user.run("er", network_id=pupils)[1]["dyads"] == 240 * 239 // 2
    fit_id, result = user.run("sbm", network_id=pupils, blocks="classroom", degree_corrected=True)
    assert len(user.table(fit_id, "block_pairs")) == 78
    assert user.get(f"/v1/jobs/{fit_id}/plots/tie_probabilities?format=svg").is_success
    assert "block_matrix" in result["plots"]
    predicted, _ = user.run("predict", fit_id=fit_id, nodes=["7"], top=3)
    assert all(int(row["target"]) <= 20 for row in user.table(predicted, "predictions"))
    assert user.run("sbm", network_id=pupils, sweep=[1, 2])[1]["clustering"]["n_blocks"] in (1, 2)
    refused = user.post("/v1/jobs", json={"kind": "sbm", "network_id": pupils, "sweep": [2], "blocks": "classroom"})
    assert refused.status_code == 422
