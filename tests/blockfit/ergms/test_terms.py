from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import blockfit
from blockfit import Progress
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.pseudolikelihood import pairs
from blockfit.ergms.pseudolikelihood.design import build_design
from blockfit.ergms.terms import TERMS, catalogue
from blockfit.ergms.terms.__main__ import markdown_table
from blockfit.network import graph
from tests.blockfit.ergms import dense

CASES = [(d, term) for d in (False, True) for term in dense.definitions(dense.random_network(4, 0.5, d, 0))]


def tallied(network, formula):
    """The pairs and ties of each distinct row of change statistics."""
    local = localize(build_model(network, formula))
    rows = build_design(local, 1, Progress()).rows
    full = np.zeros((rows.size, len(local.names)))
    np.add.at(full, (np.arange(rows.size)[:, None], rows.columns), rows.values)
    return by_row(full, rows.tallies[:, 0], rows.tallies[:, 1])


def by_row(rows, n_pairs, n_ties):
    counts = Counter()
    for row, pairs_, ties in zip((rows.round(7) + 0.0).tolist(), n_pairs, n_ties, strict=True):
        counts[*row, "pairs"] += pairs_
        counts[*row, "ties"] += ties
    return +counts


def test_every_term_has_a_dense_twin():
    assert {term.partition("(")[0] for _, term in CASES} == {term.name for term in TERMS.values()}


@pytest.mark.parametrize(("directed", "term"), CASES)
def test_statistics_and_their_changes_equal_brute_force(directed, term):
    for seed, density in enumerate((0.15, 0.6)):
        network = dense.random_network(9, density, directed, seed)
        statistics = dense.statistics_of(network, [term])
        assert list(blockfit.statistics(network, term).values()) == pytest.approx(statistics(dense.adjacency(network)))
        rows, tied = dense.change_statistics(network, statistics)
        assert tallied(network, term) == by_row(rows, np.ones(len(tied)), tied)


@pytest.mark.parametrize("directed", [False, True])
def test_lists_and_pattern_counts_equal_visiting_every_pair(directed, monkeypatch):
    network = dense.random_network(700, 0.0015 if directed else 0.003, directed, 1)
    network = blockfit.Network(**vars(network) | {"pairs": network.pairs.gather_every(40)})
    terms = [term for term in dense.definitions(network) if "0:2, type" not in term]
    counted_by_pattern = []
    count_all_pairs = pairs.count_all_pairs
    monkeypatch.setattr(
        pairs, "count_all_pairs", lambda *a: counted_by_pattern.append(count_all_pairs(*a)) or counted_by_pattern[-1]
    )
    for term in terms:
        formula = f'{term} + nodematch("x")'
        with monkeypatch.context() as patched:
            patched.setattr(pairs, "FEW_PAIRS", 10**6)
            expected = tallied(network, formula), blockfit.statistics(network, formula)
        with monkeypatch.context() as patched:
            patched.setattr(graph, "_FEW_WORDS", 0)
            patched.setattr(graph, "_WORDS_A_SEARCH", 0)
            assert (tallied(network, formula), blockfit.statistics(network, formula)) == expected, term
    assert len(counted_by_pattern) == len(terms)
    assert all(rows is not None for rows in counted_by_pattern)


def test_catalogue_says_which_terms_are_dyad_independent():
    described = {term.name: term for term in catalogue()}
    for directed, term in CASES:
        model = build_model(dense.random_network(5, 0.5, directed, 0), term)
        about = described[term.partition("(")[0]]
        assert about.dyad_independent == (not model.statistics.counts)
        assert about.description


def test_the_manual_s_table_is_the_generated_one():
    manual = Path(__file__).parents[3] / "docs" / "terms.md"
    assert markdown_table() in manual.read_text(), "paste in the output of: python -m blockfit.ergms.terms"


@pytest.mark.parametrize("directed", [False, True])
def test_long_lists_give_what_the_matrix_gives(directed, monkeypatch):
    weights = np.random.default_rng(1).pareto(1.0, 200)
    tied = np.random.default_rng(2).random((200, 200)) < np.outer(weights, weights) / 40
    network = blockfit.Network.from_ties(200, *np.nonzero(tied), directed=directed)
    formula = "triangle + gwesp(0.5, TRUE) + gwdsp(0.5, TRUE)"
    expected = tallied(network, formula)
    monkeypatch.setattr(graph, "_FEW_WORDS", 0)
    monkeypatch.setattr(graph, "_WORDS_A_SEARCH", 0)
    assert np.bincount(network.sources).max() > 64
    assert tallied(network, formula) == expected
