"""The parts of a start against obvious twins."""

import numpy as np
import pytest
from scipy.special import xlogy

from blockfit import Progress
from blockfit.blocks.recovery import RecoveryOptions
from blockfit.blocks.recovery.labels import renumber, split_by
from blockfit.blocks.recovery.layout import lay_out
from blockfit.blocks.recovery.starts.assortative_groups import AssortativeGroups
from blockfit.blocks.recovery.starts.general_groups import GeneralGroups
from blockfit.blocks.recovery.starts.graph import contract
from blockfit.blocks.recovery.starts.spectral import embed
from blockfit.blocks.recovery.starts.views import tie_graph
from tests.blockfit.blocks.recovery.networks import planted


def graph_and_matrix(network):
    matrix = np.zeros((network.n_nodes,) * 2)
    matrix[network.sources, network.targets] = 1
    graph = tie_graph(lay_out(network, [], RecoveryOptions(), Progress()), 0)
    return graph, matrix if network.directed else (matrix + matrix.T) / 2


def dense_score(ties, labels, general, corrected):
    """The Poisson log-likelihood of the ties and the groups, less a constant."""
    members = np.eye(labels.max() + 1)[labels]
    ties = ties if general else (ties + ties.T) / 2
    sent, received = (ties.sum(axis) if corrected else np.ones(len(ties)) for axis in (1, 0))
    counts, pairs = members.T @ ties @ members, np.outer(sent @ members, received @ members)
    if not general:
        counts, pairs = (np.append(np.diag(cells), cells.sum() - np.trace(cells)) for cells in (counts, pairs))
    return xlogy(counts, counts / pairs).sum() + xlogy(members.sum(0), members.sum(0)).sum()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("corrected", [True, False])
@pytest.mark.parametrize("general", [False, True])
def test_a_merge_gains_the_change_in_likelihood(general, corrected, directed):
    network = planted([20] * 3, directed=directed)
    graph, ties = graph_and_matrix(network)
    labels = (3 * network.attribute("truth").to_numpy() + np.arange(60) % 3).astype(np.int32)
    if general:
        groups = GeneralGroups.of(network, labels, corrected, Progress())
    else:
        groups = AssortativeGroups(contract(graph, labels, 9, Progress()), corrected, Progress())
    partners, gains = groups.best_partners()
    assert np.isfinite(gains).sum() == 8
    before = dense_score(ties, labels, general, corrected)
    for group in np.flatnonzero(np.isfinite(gains)):
        joined, _ = renumber(np.where(np.arange(9) == group, partners[group], np.arange(9)))
        assert gains[group] == pytest.approx(dense_score(ties, joined[labels], general, corrected) - before)
        scores = [
            each.log_likelihood() + xlogy(each.sizes, each.sizes).sum() for each in (groups, groups.merged(joined, 8))
        ]
        assert gains[group] == pytest.approx(scores[1] - scores[0])


def test_the_embedding_counts_the_negative_eigenvalues_of_the_bethe_hessian():
    graph, halves = graph_and_matrix(planted([60] * 5, 0.15, 0.01))
    degrees = 2 * halves.sum(axis=1)
    excess = (degrees**2).sum() / degrees.sum() - 1
    hessian = np.diag(degrees + excess - 1) - np.sqrt(excess) * 2 * halves
    embedding = embed(graph, 300, 10, True, np.random.default_rng(0), Progress())
    assert embedding.n_signals == (np.linalg.eigvalsh(hessian) < 0).sum() == 5


def test_splitting_keeps_stray_nodes_with_most_of_their_group():
    labels, others = np.repeat([0, 0, 0, 1, 1], [1, 5, 9, 1, 1]), np.repeat([0, 1, 2, 0, 1], [1, 5, 9, 1, 1])
    assert renumber(split_by(labels, others))[0].tolist() == np.repeat([1, 0, 1, 2, 3], [1, 5, 9, 1, 1]).tolist()
