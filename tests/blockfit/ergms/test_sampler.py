from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import signal, stats
from scipy.special import expit, softmax

import blockfit
from blockfit import Progress
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.sampler import proposals
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.independent import IndependentTies
from blockfit.ergms.space import SampleSpace
from blockfit.errors import DegeneracyError
from blockfit.inference.mixing import effective_size, r_hat
from blockfit.network import graph
from tests.blockfit.ergms import dense

GWESP = 'gwesp(0.7, fixed=TRUE, type="{}")'.format
MODELS = {
    "weighted pairs": (False, {"edges": -0.5, 'nodematch("g")': 1.5, 'edgecov("w")': 0.6, "isolates": 0.7}),
    "matching": (False, {"edges": -1.5, 'nodematch("g")': 1.5, 'nodematch("h")': 1.2, "triangle": 0.3}),
    "listed": (True, {"edges": -0.5, "stability": 1.0, 'nodematch("g")': 1.2}),
    "closing": (False, {"edges": -1.0, 'absdiff("x")': -0.4, GWESP("OTP"): 0.6}),
    "closing triangles": (False, {"edges": -0.6, "triangle": 0.8, "cycle(4)": -0.5}),
    "directed weighted pairs": (True, {"edges": -1.0, 'nodeocov("x")': 0.5, "twopath": -0.2}),
    "reversing": (True, {"edges": -1.2, "mutual": 1.5}),
    **{f"closing {kind}": (True, {"edges": -1.0, GWESP(kind): 0.5}) for kind in ("OTP", "ITP", "OSP", "ISP")},
    "all three": (True, {"edges": -1.3, 'nodematch("g")': 0.8, "mutual": 0.7, "ttriple": 0.4}),
}


def chain_of(network, model, seed=1):
    local = localize(build_model(network, " + ".join(model)))
    sampler = Sampler(local, np.array(list(model.values())), Progress())
    return Chains(sampler, local.blocks).start([local.blocks[0].ties], seed)


def chi_square_p(seen, chances):
    """Rare outcomes are pooled."""
    expected = chances * seen.sum()
    groups = np.where(expected < 8, 0, np.arange(len(seen)) + 1)
    seen, expected = np.bincount(groups, seen), np.bincount(groups, expected)
    return stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue


@pytest.mark.parametrize("most_classes", [0, 4, 100], ids=["by features", "by patterns", "by classes"])
@pytest.mark.parametrize("name", MODELS)
def test_the_chain_has_the_exact_distribution(name, most_classes, monkeypatch):
    """A pair covariate of powers of two, with coefficient 0, names each graph."""
    for limit in ("_FEW_CLASSES", "_MOST_CLASSES"):
        monkeypatch.setattr(proposals, limit, most_classes)
    directed, model = MODELS[name]
    network = dense.random_network(4 if directed else 5, 0.4, directed, 1)
    statistics, pairs = dense.statistics_of(network, model), dense.pairs_of(network.n_nodes, directed)
    chances = softmax(
        [statistics(matrix) @ list(model.values()) for matrix in dense.all_graphs(network.n_nodes, directed)]
    )
    names = pl.DataFrame(
        {"source": np.int32(pairs)[:, 0], "target": np.int32(pairs)[:, 1], "name": 2.0 ** np.arange(len(pairs))[::-1]}
    )
    named = blockfit.Network(
        **vars(network) | {"pairs": names.join(network.pairs, ["source", "target"], "left").fill_null(0)}
    )
    drawn = chain_of(named, model | {'edgecov("name")': 0.0}).sample(30_000, 150)[0, :, len(model)]
    assert chi_square_p(np.bincount(drawn.astype(int), minlength=len(chances)), chances) > 1e-4


@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_of_lists_stays_true_as_it_grows_and_shrinks(directed, monkeypatch):
    model = {"edges": -5.2, GWESP("OTP"): 0.3, 'gwdsp(0.7, fixed=TRUE, type="OTP")': 0.01}
    network = dense.random_network(700, 0.0005, directed, 1)
    with_matrix = chain_of(network, model).sample(60, 20_000)[0, 10:]
    monkeypatch.setattr(graph, "_FEW_WORDS", 0)
    monkeypatch.setattr(graph, "_WORDS_A_SEARCH", 0)
    chain = chain_of(network, model, seed=2)
    with_lists = chain.sample(60, 20_000)[0, 10:]
    assert chain._walks[0].graph.bits.size == 0
    assert len(np.unique(chain.ties[0], axis=0)) == len(chain.ties[0])
    assert with_lists[-1, :3] == pytest.approx(
        dense.statistics_of(network, model)(dense.adjacency(network, chain.ties[0]) * 1.0)
    )
    assert (stats.ttest_ind(with_lists[:, :3], with_matrix[:, :3]).pvalue > 1e-4).all()


def test_the_path_does_not_depend_on_how_it_is_cut_into_calls():
    network = dense.random_network(30, 0.02, False, 1)
    chains = [chain_of(network, {"edges": -1.5, GWESP("OTP"): 0.2}) for _ in range(2)]
    whole = chains[0].sample(6, 5000)
    assert (np.hstack([chains[1].sample(1, 5000) for _ in range(6)]) == whole).all()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "terms",
    [
        {"edges": [-3.5], 'nodematch("g")': [1.2], 'nodematch(c("g", "h"))': [-0.7], 'nodecov("x")': [0.3]},
        {"edges": [-3.5], 'nodematch("g", diff=TRUE, levels=-2)': [1.5, -1], 'nodefactor("g")': [0.4, -0.5]},
        {"edges": [-3], 'absdiff("x")': [-0.8], 'edgecov("w")': [0.4], 'nodematch("h"):nodefactor("g")': [0.3, -0.6]},
        {"edges": [0.5], 'nodematch("g")': [1.0]},
    ],
)
def test_independent_ties_have_their_exact_probabilities(directed, terms):
    network, coefficients = dense.random_network(16, 0.2, directed, 1), np.concatenate(list(terms.values()))
    blocks, pairs = np.arange(16) // 4, dense.pairs_of(16, directed)
    apart = np.array([blocks[i] != blocks[j] for i, j in pairs])
    chances = expit(dense.change_statistics(network, dense.statistics_of(network, terms))[0] @ coefficients)[apart]
    ties = IndependentTies(
        network,
        build_model(network, " + ".join(terms)).statistics.features,
        coefficients,
        SampleSpace().between(blocks),
    )
    draws = 1200
    seen = Counter(tuple(tie) for seed in range(draws) for tie in ties.draw(seed, Progress()).tolist())
    counts = np.array([seen[pair] for pair in pairs])
    assert counts[apart].sum() == seen.total()
    scores = (counts[apart] - draws * chances) / np.sqrt(draws * chances * (1 - chances))
    assert stats.chi2.sf(scores @ scores, len(scores)) > 1e-4
    assert abs(scores.sum()) < 4 * np.sqrt(len(scores))


@pytest.mark.parametrize(
    ("n_nodes", "formula", "coefficients", "cause"),
    [
        (200, "edges + triangle", [-4, 2.5], "'triangle'.*replace the term with gwesp"),
        (5000, "edges + triangle", [-7, 7], "'triangle'.*replace the term with gwesp"),
        (200, "edges + gwesp(0.1, fixed=TRUE) + kstar(2)", [-4, 0.1, 0.3], "'kstar2'.*replace the term with gwdegree"),
    ],
)
def test_a_degenerate_simulation_stops_and_names_the_term(n_nodes, formula, coefficients, cause):
    with pytest.raises(DegeneracyError, match=cause):
        blockfit.simulate(n_nodes=n_nodes, formula=formula, coefficients=coefficients)


def test_a_chain_that_stays_sparse_under_a_degenerate_model_is_reported():
    (warning,) = blockfit.simulate(n_nodes=500, formula="edges + triangle", coefficients=[-5, 0.5]).warnings
    assert "almost complete graphs" in warning
    assert "'triangle'" in warning
    assert not blockfit.simulate(n_nodes=500, formula="edges + gwesp(0.5, TRUE)", coefficients=[-5, 0.5]).warnings


@pytest.mark.parametrize("term", ['nodematch("home")', 'edgecov("kin")'])
def test_a_rare_strong_covariate_mixes(term):
    couples = np.arange(200, dtype=np.int32).reshape(-1, 2)
    network = blockfit.Network.from_ties(3000, [], [], directed=False, home=[*np.arange(200) // 2, *range(200, 3000)])
    kin = pl.DataFrame({"source": couples[:, 0], "target": couples[:, 1], "kin": 1.0})
    options = {"formula": f"edges + {term}", "coefficients": [-8, 8], "n_simulations": 20, "output": "statistics"}
    drawn = blockfit.simulate(blockfit.Network(**vars(network) | {"pairs": kin}), **options)
    assert list(drawn.mean_statistics.values())[1] == pytest.approx(50, abs=5)


def test_a_set_burn_in_is_not_taken_for_metastability():
    options = {"formula": "edges + gwesp(0.5, TRUE)", "coefficients": [-1, 0.7], "burn_in": 50_000}
    assert not blockfit.simulate(n_nodes=30, **options).warnings


def test_effective_size_and_r_hat_on_series_with_a_known_autocorrelation_time():
    series = signal.lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(4, 20_000, 1)), axis=1)
    assert effective_size(series)[0] == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert r_hat(series)[0] < 1.01
    series[0] += 3
    assert r_hat(series)[0] > 1.2
    assert effective_size(series)[0] < 100
