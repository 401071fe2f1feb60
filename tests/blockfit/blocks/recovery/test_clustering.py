"""Known and stored blocks, their rates, draws from them, and their agreement with an attribute."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from blockfit import InputError, Network
from blockfit.blocks.recovery import Clustering, RecoveryOptions, draw_block_model
from blockfit.blocks.recovery.agreement import agreement
from tests.blockfit.blocks.recovery.networks import planted, recover


def test_known_blocks_keep_their_labels_and_have_plain_rates():
    network = Network.from_ties(5, [0, 0, 1, 3], [1, 2, 3, 4], directed=False, team=list("bbbaa"))
    options = RecoveryOptions(structure="general", degree_corrected=False)
    known = Clustering.known(network, "team", options)
    assert known.blocks.tolist() == [1, 1, 1, 0, 0]
    assert known.summary.lower_bound == []
    assert known.tables()["blocks"]["block"].to_list() == list("bbbaa")
    rates = known.tables()["block_rates"]
    assert rates.drop("rate").rows() == [("a", "a", 1, 1), ("a", "b", 1, 6), ("b", "b", 2, 3)]
    assert rates["rate"].to_list() == pytest.approx([1, 1 / 6, 2 / 3])
    assert Clustering.stored(network, known.summary, known.tables()).blocks.tolist() == known.blocks.tolist()


def test_known_blocks_need_a_value_for_every_node_but_no_ties():
    network = Network.from_ties(3, np.empty(0, int), np.empty(0, int), directed=True, team=[1, 1, 2])
    assert len(draw_block_model(Clustering.known(network, "team").block_model(), 1)[0]) == 0
    with pytest.raises(InputError, match="missing for '2'"):
        Clustering.known(replace(network, attributes={"team": pl.Series([1, None, 2])}), "team")


def test_a_stored_clustering_is_the_one_that_was_found():
    network, covariates = planted([30] * 4, 0.2, 0.03), {"x": np.arange(120, dtype=np.int32) % 3}
    found = recover(network, 4, covariates)
    stored = Clustering.stored(network, found.summary, found.tables(), covariates)
    assert all(table.equals(stored.tables()[name]) for name, table in found.tables().items())
    assert np.array_equal(draw_block_model(stored.block_model(), 1), draw_block_model(found.block_model(), 1))
    kept = np.arange(120) % 5 > 0
    fewer = Clustering.stored(network.keep_nodes(kept), found.summary, found.tables())
    assert fewer.blocks.tolist() == found.blocks[kept].tolist()
    assert sum(fewer.summary.block_sizes) == 96
    with pytest.raises(InputError, match="no block for the nodes '1'"):
        Clustering.stored(network, fewer.summary, fewer.tables())


@pytest.mark.parametrize(
    ("structure", "corrected", "directed"), list(itertools.product(["assortative", "general"], *[[True, False]] * 2))
)
def test_draws_have_each_pairs_probability(structure, corrected, directed):
    network = planted([14, 10, 6], 0.5, 0.1, directed=directed)
    codes = {
        name: np.random.default_rng(levels).integers(-1, levels, 30, np.int32) for name, levels in [("x", 2), ("y", 3)]
    }
    options = RecoveryOptions(structure=structure, degree_corrected=corrected)
    model = Clustering.known(network, "truth", options, codes).block_model()
    blocks = model.blocks
    cells = 3 * blocks[:, None] + blocks if model.general else np.where(blocks[:, None] == blocks, blocks, 3)
    patterns = sum(((values[:, None] == values) & (values >= 0)) << bit for bit, values in enumerate(codes.values()))
    possible = 1 - np.eye(30) if directed else np.triu(np.ones((30, 30)), 1)
    means = np.outer(*model.activity.T) * model.rates[cells, patterns] * possible
    assert means.sum() == pytest.approx(network.n_edges, rel=1e-4)

    chances, seen, n_draws = np.minimum(means, 1), np.zeros((30, 30)), 150
    for seed in range(n_draws):
        np.add.at(seen, draw_block_model(model, seed), 1)
    variances = n_draws * chances * (1 - chances)
    assert (seen == n_draws * chances)[variances == 0].all()
    errors = (seen - n_draws * chances)[variances > 1] / np.sqrt(variances[variances > 1])
    assert abs(errors.mean()) < 4 / np.sqrt(len(errors))
    assert errors.var() == pytest.approx(1, abs=0.25)


def test_agreement_is_that_of_all_pairs():
    random = np.random.default_rng(0)
    blocks = random.integers(4, size=60)
    codes = np.where(random.random(60) < 0.6, blocks, random.integers(-1, 6, 60))
    pairs = list(itertools.combinations(np.flatnonzero(codes >= 0), 2))
    first, second = (np.array([labels[i] == labels[j] for i, j in pairs]) for labels in (blocks, codes))
    by_chance = first.mean() * second.mean()
    found = agreement(blocks, "x", codes)
    assert found.n_nodes == (codes >= 0).sum() < 60
    assert found.yule == pytest.approx(np.corrcoef(first, second)[0, 1])
    most = (first.mean() + second.mean()) / 2
    assert found.adjusted_rand == pytest.approx(((first & second).mean() - by_chance) / (most - by_chance))
    assert agreement(blocks, "x", np.zeros(60, int)).yule is None
