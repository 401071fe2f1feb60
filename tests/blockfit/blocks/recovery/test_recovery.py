"""Known blocks are found, with the default settings."""

import numpy as np
import pytest

from blockfit import Network
from tests.blockfit.blocks.recovery.networks import accuracy, from_chances, from_rates, planted, recover

UNEVEN = [60, 40, 40, 30, 25, 20]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("corrected", [True, False])
@pytest.mark.parametrize("structure", ["assortative", "general"])
@pytest.mark.parametrize("n_blocks", [6, "auto"])
def test_every_model_finds_plain_blocks(n_blocks, structure, corrected, directed):
    found = recover(planted(UNEVEN, directed=directed), n_blocks, structure=structure, degree_corrected=corrected)
    assert accuracy(found) == 1
    assert found.summary.block_sizes == UNEVEN
    assert found.summary.converged
    assert found.warnings == []


@pytest.mark.parametrize("init", ["infomap", "walktrap", "spectral", "random"])
def test_every_start_finds_plain_blocks(init):
    assert accuracy(recover(planted([40] * 4), 4, init=init, restarts=4 if init == "random" else 1)) == 1


@pytest.mark.parametrize("values", [lambda truth: truth // 3, lambda truth: 3 * truth + np.arange(len(truth)) % 3])
def test_an_attribute_is_split_or_merged_to_make_a_start(values):
    network = planted(UNEVEN)
    truth = network.attribute("truth").to_numpy()
    network = Network.from_ties(
        network.n_nodes, network.sources, network.targets, directed=False, truth=truth, guess=values(truth)
    )
    assert accuracy(recover(network, 6, init_attribute="guess")) == 1


@pytest.mark.parametrize("auto", [False, True])
@pytest.mark.parametrize(
    ("rates", "directed"),
    [
        (0.3 - 0.29 * np.eye(4), False),
        (0.01 + 0.3 * np.eye(6)[::-1], False),
        (0.01 + 0.2 * np.roll(np.eye(5), 1, axis=1), True),
    ],
    ids=["multipartite", "paired", "cycle"],
)
def test_the_general_structure_finds_blocks_without_ties_inside(rates, directed, auto):
    network = from_rates([70] * len(rates), rates, directed=directed)
    assert accuracy(recover(network, "auto" if auto else len(rates), structure="general")) > 0.98


def test_degree_correction_sees_past_hubs():
    truth, activity = np.arange(400) % 2, np.where(np.arange(400) < 60, 6.0, 1.0)
    network = from_chances(np.outer(activity, activity) * np.where(truth[:, None] == truth, 0.025, 0.006), truth=truth)
    assert accuracy(recover(network, 2, structure="general")) > 0.8
    hubs = recover(network, 2, structure="general", degree_corrected=False).blocks
    assert (hubs == (activity > 1)).all()


def test_covariates_keep_homophily_from_passing_for_blocks():
    truth, party = np.arange(400) % 2, (np.arange(400) // 200).astype(np.int32)
    chances = 0.01 * np.where(truth[:, None] == truth, 4, 1) * np.where(party[:, None] == party, 8, 1)
    network = from_chances(chances, truth=truth)
    assert accuracy(recover(network, 2, {"party": party})) > 0.98
    assert accuracy(recover(network, 2, {"party": party}, use_covariates=False)) < 0.02


@pytest.mark.parametrize("n_blocks", [2, "auto"])
def test_two_large_sparse_blocks_are_found(n_blocks):
    assert accuracy(recover(planted([1200, 1200], 6 / 1200, 1.5 / 1200), n_blocks)) > 0.6


@pytest.mark.parametrize("n_blocks", [201, "auto"])
def test_a_giant_block_stays_whole_beside_tiny_ones(n_blocks):
    sizes = np.array([1600] + [8] * 200)
    rates = np.where(np.eye(201), np.where(sizes > 8, 0.005, 0.8), 0.0008)
    assert accuracy(recover(from_rates(sizes, rates), n_blocks)) > 0.95


@pytest.mark.parametrize("structure", ["assortative", "general"])
def test_auto_finds_one_block_in_a_random_graph(structure):
    assert recover(planted([500], 0.02), "auto", structure=structure).summary.block_sizes == [500]
