"""Counts as ties: every term against its definition, and the sampler and estimators against a sum over all networks."""

import itertools
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from scipy.special import gammaln, logsumexp, softmax

import blockfit
from blockfit import InputError, Progress
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.summary import constants
from blockfit.ergms.terms.definition import OF_COUNTS
from blockfit.ergms.valued.chain import CountSampler
from blockfit.ergms.valued.reference import Reference
from blockfit.errors import DegeneracyError
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column
from tests.blockfit.ergms.test_exactness import assert_means

JOINS = {"min": np.minimum, "geomean": lambda a, b: np.sqrt(a * b), "max": np.max, "sum": np.sum}


def weighted(nodes, counts):
    """The nodes, with the ties of a matrix."""
    sources, targets = (end.astype(np.int32) for end in np.nonzero(counts if nodes.directed else np.triu(counts)))
    records = pl.DataFrame({"source": sources, "target": targets, "weight": counts[sources, targets]})
    return replace(nodes, sources=sources, targets=targets, records=records)


def twins(nodes):
    n, x, h = nodes.n_nodes, nodes.attributes["x"].to_numpy(), nodes.attributes["h"].to_numpy()
    others = ~np.eye(n, dtype=bool)
    every = others if nodes.directed else np.triu(others)

    def over_pairs(of_count):
        return lambda y: of_count(y)[every].sum()

    def covariance(values, center):
        rows = values[others].reshape(n, -1) - center * values[others].mean()
        return sum(a * b for row in rows for a, b in itertools.combinations(row, 2)) * (1 + nodes.directed) / (n - 2)

    def closure(y, legs, along, across, affect):
        return JOINS[affect](y, JOINS[across](JOINS[along](legs[:, :, None], legs), axis=1))[every].sum()

    terms = {
        "sum": over_pairs(lambda y: y),
        "sum(pow=0.5)": over_pairs(np.sqrt),
        "nonzero": over_pairs(np.sign),
        "CMP": over_pairs(lambda y: gammaln(y + 1)),
        "atleast(2)": over_pairs(lambda y: y >= 2),
        "atmost(1)": over_pairs(lambda y: y <= 1),
        "greaterthan(1)": over_pairs(lambda y: y > 1),
        "smallerthan(2)": over_pairs(lambda y: y < 2),
        "equalto(1)": over_pairs(lambda y: y == 1),
        "ininterval(0, 2, c(FALSE, TRUE))": over_pairs(lambda y: y < 2),
        'nodecov("x")': over_pairs(lambda y: y * (x[:, None] + x)),
        'nodematch("h", form="nonzero")': over_pairs(lambda y: (y > 0) * (h[:, None] == h)),
        "transitiveweights": lambda y: closure(y, y, "min", "max", "min"),
        'transitiveweights("geomean", "sum", "geomean")': lambda y: closure(y, y, "geomean", "sum", "geomean"),
        'cyclicalweights("geomean", "max", "min")': lambda y: closure(y, y.T, "geomean", "max", "min"),
    }
    if not nodes.directed:
        return terms | {"nodecovar": lambda y: covariance(y, 0), "nodesqrtcovar": lambda y: covariance(np.sqrt(y), 1)}
    return terms | {
        "mutual": lambda y: np.minimum(y, y.T).sum() / 2,
        'mutual("nabsdiff")': lambda y: -abs(y - y.T).sum() / 2,
        'mutual("product")': lambda y: (y * y.T).sum() / 2,
        'mutual("geometric")': lambda y: np.sqrt(y * y.T).sum() / 2,
        "nodeocovar(TRUE)": lambda y: covariance(y, 1),
        'nodeicovar(transform="sqrt")': lambda y: covariance(np.sqrt(y.T), 0),
    }


CASES = [(directed, term) for directed in (False, True) for term in twins(dense.random_network(4, 0.5, directed, 0))]


def random_counts(nodes, mean, seed, most=99):
    counts = np.random.default_rng(seed).poisson(mean, (nodes.n_nodes,) * 2).clip(max=most)
    return counts * ~np.eye(len(counts), dtype=bool) if nodes.directed else np.triu(counts, 1) + np.triu(counts, 1).T


def all_networks(nodes, most):
    """Each matrix of counts, and its pairs' counts."""
    pairs = [
        (i, j) for i, j in dense.pairs_of(nodes.n_nodes, nodes.directed) if not nodes.n_first or i < nodes.n_first <= j
    ]
    counts = np.array(list(itertools.product(range(most + 1), repeat=len(pairs))))
    matrices = np.zeros((len(counts), nodes.n_nodes, nodes.n_nodes), int)
    matrices[:, *np.transpose(pairs)] = counts
    return matrices if nodes.directed else matrices + matrices.mT, counts


def test_every_term_of_counts_has_a_twin():
    assert {term.name for term in OF_COUNTS.values() if term.of_counts} <= {term.partition("(")[0] for _, term in CASES}


@pytest.mark.parametrize(("directed", "term"), CASES)
def test_statistics_equal_their_definitions(directed, term):
    nodes = dense.random_network(9, 0.5, directed, 0)
    for mean in (0.4, 3):
        counts = random_counts(nodes, mean, 1)
        (found,) = blockfit.statistics(weighted(nodes, counts), term, response="weight").values()
        assert found == pytest.approx(twins(nodes)[term](counts))


def test_r_s_figures():
    """From ergm 4.12.0."""
    counts = np.array([[0, 2, 0, 1, 3], [1, 0, 0, 4, 0], [0, 2, 0, 1, 1], [3, 0, 2, 0, 0], [1, 1, 0, 5, 0]])
    formula = (
        'edges + ininterval(1, 3) + mutual("geometric") + nodeocovar(TRUE) + cyclicalweights("geomean") + sender(2:4)'
    )
    expected = {
        "nonzero": 13, "ininterval(1,3)": 3, "mutual.geom.mean": 6.2925287399, "nodeocovar": -11.7833333333,
        "cyclicalweights.geomean.max.min": 20.4494897428, "sender.sum1": 6, "sender.sum5": 7,
    }  # fmt: skip
    network = weighted(dense.random_network(5, 0.5, True, 0), counts)
    assert blockfit.statistics(network, formula, response="weight") == pytest.approx(expected)


@pytest.mark.parametrize(("directed", "term"), [*CASES, (dense.TWO_MODES, "atleast(2)")])
def test_the_chain_has_the_exact_distribution(directed, term):
    nodes = dense.network_of(directed, 3 if directed is True else 4, 0.5, 1)
    (matrices, counts), terms = all_networks(nodes, 2), list(dict.fromkeys(["sum", term]))
    text, logs = ("Binomial(2)", np.log([1, 2, 1])) if len(term) % 2 else ("DiscUnif(0, 2)", np.zeros(3))
    model = build_model(weighted(nodes, matrices[50]).counted(), " + ".join(terms))
    local = localize(replace(model, space=replace(model.space, reference=Reference.of(text, model.network))))
    known, values = twins(nodes), np.array([-0.3, 0.5])[: len(terms)]
    statistics = np.array([[known[each](matrix) for each in terms] for matrix in matrices]) - constants(local)
    chain = CountSampler(local, values, Progress()).chains(local.blocks).start([local.blocks[0].ties], 1)
    drawn = chain.sample(8000, 30)[..., : len(terms)]
    assert_means(drawn, statistics, softmax(statistics @ values + logs[counts].sum(axis=1)))


@pytest.mark.parametrize(
    ("reference", "distribution"), [("Poisson", stats.poisson(60)), ("Geometric", stats.geom(0.1, -1))]
)
def test_unbounded_counts_outgrow_their_tables(reference, distribution):
    value = math.log(60 if reference == "Poisson" else 0.9)
    drawn = blockfit.simulate(
        n_nodes=30, formula="sum", coefficients=[value], response="weight", reference=reference, n_simulations=8
    )
    counts = drawn.tables["edges"]["weight"].to_numpy()
    counts = np.append(counts, np.zeros(8 * 435 - len(counts)))
    assert counts.mean() == pytest.approx(distribution.mean(), abs=5 * distribution.std() / len(counts) ** 0.5)
    assert counts.std() == pytest.approx(distribution.std(), rel=0.1)


@pytest.mark.parametrize("terms", [["sum", "nonzero"], ["sum", "mutual"], ["nonzero", "transitiveweights"]])
def test_the_fit_is_the_maximum_of_the_exact_likelihood(terms):
    nodes, observed = dense.random_network(3, 0.5, True, 1), np.array([[0, 3, 1], [2, 0, 0], [0, 1, 0]])
    (matrices, counts), known, logs = all_networks(nodes, 3), twins(nodes), np.log([1, 3, 3, 1])
    gaps = np.array([[known[term](matrix) - known[term](observed) for term in terms] for matrix in matrices])
    weights = logs[counts].sum(axis=1) - logs[observed].sum()
    best = optimize.minimize(lambda values: logsumexp(gaps @ values + weights), np.zeros(2), tol=1e-9)
    fit = blockfit.ergm(weighted(nodes, observed), " + ".join(terms), response="weight", reference="Binomial(3)")
    slack = 1e-4 + 4 * np.nan_to_num(column(fit.coefficients, "monte_carlo_error"))
    assert (abs(column(fit.coefficients) - best.x) < slack).all()
    errors = np.diag(np.linalg.inv(np.cov(gaps.T, aweights=softmax(gaps @ best.x + weights), ddof=0))) ** 0.5
    assert column(fit.coefficients, "std_error") == pytest.approx(errors, rel=0.15)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-6 + 4 * fit.log_likelihood_error)


@pytest.mark.parametrize("mean", [0.05, 400])
def test_independent_poisson_and_geometric_counts_have_their_known_estimates(mean):
    nodes = dense.random_network(40, 0.5, True, 1)
    counts = random_counts(nodes, mean, 1, most=9999)
    average = counts.sum() / (40 * 39)
    for reference, estimate in ("Poisson", math.log(average)), ("Geometric", math.log(average / (1 + average))):
        fit = blockfit.ergm(weighted(nodes, counts), "sum", response="weight", reference=reference)
        assert fit.coefficients[0].estimate == pytest.approx(estimate, abs=1e-7)


def test_a_level_without_counts_has_an_infinite_estimate_and_a_repeated_term_none():
    nodes = dense.random_network(12, 0.5, False, 1)
    others = nodes.attributes["g"].to_numpy() != "c"
    network = weighted(nodes, random_counts(nodes, 2, 1) * np.outer(others, others))
    fit = blockfit.ergm(network, 'sum + nodefactor("g") + nodecov(~1)', response="weight", reference="Poisson")
    assert [row.std_error is not None for row in fit.coefficients] == [True, True, False, False]
    assert "minus infinity" in fit.coefficients[2].note
    assert "collinear" in fit.coefficients[3].note


def test_counts_reveal_blocks_that_ties_do_not_and_the_hierarchical_fit_draws_their_like():
    nodes, blocks = dense.random_network(60, 0.5, True, 1), np.arange(60) // 15
    counts = 1 + random_counts(nodes, np.where(blocks[:, None] == blocks, 6, 0.3), 1)
    counts *= random_counts(nodes, 0.5, 2) > 0
    network = replace(weighted(nodes, counts), attributes={"truth": pl.Series(blocks)})
    spec = {"n_blocks": 4, "compare_with": "truth", "response": "weight"}
    fit = blockfit.hergm(network, "sum + nonzero + mutual", reference="Poisson", **spec)
    assert fit.clustering.agreement.adjusted_rand == 1
    assert fit.within.coefficients[0].estimate == pytest.approx(math.log(7), abs=0.15)
    assert abs(fit.within.coefficients[2].estimate) < 3 * fit.within.coefficients[2].std_error
    found = blockfit.gof(fit, n_simulations=40, statistics=["degree"]).statistics
    assert {"counts", "in_degree"} <= found.keys()
    assert all(abs(row.observed - row.mean) < 0.7 * row.sd for row in found["model"])
    draws = blockfit.simulate(fit)
    totals = blockfit.statistics(draws.drawn_network(), "sum", response="weight")["sum"]
    assert totals == draws.mean_statistics["sum"] + draws.mean_statistics["between.sum"]


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("sum", {"response": None, "reference": None}, "term of counts"),
        ("sum", {"reference": None}, "needs a `reference`"),
        ("edges", {"response": None}, "`response`"),
        ("sum + triangle", {}, "not supported for counts"),
        ("sum", {"reference": "Binomial(2)"}, "does not allow"),
        ("sum", {"reference": "StdNormal"}, "not supported"),
        ("sum + mutual", {"method": "mple"}, "cannot fit dependent counts"),
        ("sum", {"node_effects": True}, "without `node_effects`"),
        ("sum", {"constraints": "~edges"}, "constraints"),
    ],
)
def test_what_counts_do_not_allow_is_refused_by_name(formula, options, cause):
    nodes = dense.random_network(6, 0.5, True, 1)
    with pytest.raises(InputError, match=cause):
        blockfit.ergm(
            weighted(nodes, random_counts(nodes, 3, 1)),
            formula,
            **{"response": "weight", "reference": "Poisson"} | options,
        )


def test_weights_that_are_no_counts_and_models_without_a_bound_are_refused():
    nodes = dense.random_network(6, 0.5, True, 1)
    with pytest.raises(InputError, match=r"the weight \d\.5"):
        blockfit.statistics(weighted(nodes, random_counts(nodes, 3, 1) / 2), "sum", response="weight")
    with pytest.raises(DegeneracyError):
        blockfit.simulate(n_nodes=6, formula="sum(2)", coefficients=[1], response="weight", reference="Poisson")
