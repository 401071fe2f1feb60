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
from tests.blockfit.ergms.dense import CASES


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


@pytest.mark.parametrize(("kind", "term"), CASES)
def test_statistics_and_their_changes_equal_brute_force(kind, term):
    for seed, density in enumerate((0.15, 0.6)):
        network = dense.network_of(kind, 9 - 2 * ("cycle" in term), density, seed)
        statistics = dense.statistics_of(network, [term])
        assert list(blockfit.statistics(network, term).values()) == pytest.approx(statistics(dense.adjacency(network)))
        rows, tied = dense.change_statistics(network, statistics)
        assert tallied(network, term) == by_row(rows, np.ones(len(tied)), tied)


@pytest.mark.parametrize("kind", [False, True, dense.TWO_MODES])
def test_lists_and_pattern_counts_equal_visiting_every_pair(kind, monkeypatch):
    network = dense.network_of(kind, 500, 0.0015 if kind is True else 0.003, 1)
    network = blockfit.Network(**vars(network) | {"pairs": network.pairs.gather_every(40)})
    # By definition, the last three have no pattern.
    left_out = "0:2, type", "degc", "covrange(~", 'covrange("x', "lower", "dyadcov"
    terms = [term for term in dense.twins(network) if not any(part in term for part in left_out)]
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
        assert counted_by_pattern.pop() is not None, term


def test_r_s_figures():
    """From ergm 4.12.0, for a ring of ten in which each node also names the third after it, and some name back."""
    nodes = np.arange(10)
    sources, targets = np.r_[nodes, nodes, 1, 2, 3, 2], np.r_[(nodes + 1) % 10, (nodes + 3) % 10, 0, 1, 0, 0]
    network = blockfit.Network.from_ties(10, sources, targets, directed=True, x=nodes % 4)
    expected = {
        "threetrail.RRR": 134,
        "threetrail.RRL": 99,
        "balance": 6,
        "cycle5": 1,
        "nodecovrange.x": 35,
        "diff2.posonly.h-t.x": 27,
        "ideg2.x>1.FALSE": 4,
        "ideg2.x>1.TRUE": 4,
        "Symmetrize(weak)~gwesp.fixed.1": 8.03169696,
        'F(absdiff("x")<=1)~twopath': 29,
    }
    formula = (
        'threetrail(levels=1:2) + balance + cycle(5) + nodecovrange("x") + diff("x", 2, "h-t", "posonly") + '
        'idegree(2, ~x > 1) + Symmetrize(~gwesp(1, TRUE)) + F(~twopath, ~absdiff("x") <= 1)'
    )
    assert blockfit.statistics(network, formula) == pytest.approx(expected)


def test_catalogue_says_which_terms_are_dyad_independent():
    described = {term.name: term for term in catalogue() if not term.of_counts}
    for kind, term in CASES:
        model = build_model(dense.network_of(kind, 9, 0.5, 0), term)
        about = described[term.partition("(")[0]]
        assert about.dyad_independent == (not model.statistics.counts) or about.name == "dyadcov"
        assert about.description


@pytest.mark.parametrize("page", ["terms.md", "counts.md"])
def test_the_manual_s_table_is_the_generated_one(page):
    manual = Path(__file__).parents[3] / "docs" / page
    assert markdown_table(of_counts=page == "counts.md") in manual.read_text(), (
        "paste in the output of: python -m blockfit.ergms.terms"
    )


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
