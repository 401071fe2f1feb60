"""Unobserved pairs, constraints, targets and many networks, through the kinds that users run."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize
from scipy.special import expit, logit, logsumexp, softmax

import blockfit as bf
from blockfit import InputError, Network, Progress
from blockfit.analysed import Objects
from blockfit.analyses.registry import ANALYSES
from blockfit.ergms.estimation import fit_as_written
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.options import FitOptions
from blockfit.example import example_clubs
from blockfit.network.gaps import gap_rows, silent_rows, unobserved_pairs, with_gaps
from blockfit.network.pair_sets import PairSet
from blockfit.network.sampling import as_reported
from tests.blockfit.dynamic.panels import noisy_waves, with_waves
from tests.blockfit.ergms.dense import column
from tests.blockfit.ergms.test_exactness import Case
from tests.blockfit.ergms.test_spaces import confined, partly_observed

CLOSURE = 'edges + nodematch("classroom") + gwesp(0.25, fixed=TRUE)'
QUICK = {"log_likelihood": False, "monte_carlo_tolerance": 0.2}
PUPILS, NOMINATIONS = bf.example_network(), bf.example_network(directed=True)


def silenced(network, share=0.3, seed=0):
    return as_reported(network, np.random.default_rng(seed).random(network.n_nodes) > share, among_respondents=False)


def draws_of(job):
    return [job.drawn_network(number + 1) for number in range(job.n_simulations)]


@pytest.mark.parametrize("method", ["exact", "mle"])
@pytest.mark.parametrize(
    ("rule", "hides"), [("", True), ("kinds", True), ("most", True), ("most", False), ("sent", False), ("ties", False)]
)
@pytest.mark.parametrize("directed", [False, True])
def test_each_estimator_finds_the_maximum_of_the_observed_likelihood(directed, rule, hides, method):
    terms = [
        "triangle" if rule in ("sent", "ties") else "edges",
        "twopath" if directed else 'gwdsp(0.7, fixed=TRUE, type="OTP")',
    ]
    for seed in range(200):  # until the data are well inside what is possible
        case = Case(directed, terms, "every graph", seed)
        local, inside = confined(case, rule) if rule else (case.local, np.ones(len(case.tied), bool))
        agrees = (case.tied == case.observed).all(axis=1)
        if hides:
            local, agrees = partly_observed(
                case, local, PairSet.of_pairs(case.network.n_nodes, case.pairs[[0, 7]], directed)
            )
        every, given = case.statistics[inside], case.statistics[inside & agrees]
        best = optimize.minimize(lambda v, a=every, b=given: logsumexp(a @ v) - logsumexp(b @ v), np.zeros(2), tol=1e-9)
        information = sum(
            sign * np.cov(s.T, aweights=softmax(s @ best.x), ddof=0) for sign, s in ((1, every), (-1, given))
        )
        if abs(best.x).max() < 2.5 and np.linalg.eigvalsh(information).min() > 0.08:
            break
    fit = fit_as_written(Estimation(local, FitOptions(method=method), 1, Progress(), "")).summary
    errors = np.sqrt(np.diag(np.linalg.inv(information)))
    assert (abs(column(fit.coefficients) - best.x) < (1e-4 if method == "exact" else 0.15) * errors).all()
    assert column(fit.coefficients, "std_error") == pytest.approx(errors, rel=1e-3 if method == "exact" else 0.2)
    if method == "exact" or not local.model.space.bounds:
        assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-6 + 4 * fit.log_likelihood_error)
    else:
        assert "cannot be counted" in fit.log_likelihood_note


@pytest.mark.parametrize("name", ["unobserved", "structural"])
def test_every_kind_allows_for_gaps_or_refuses_by_name(name):
    """A kind that accepts them is listed here, and has a test of its own."""
    allowing = {"ergm", "hergm", "tergm", "saom", "waves"} | (
        {"cluster", "er", "sbm"} if name == "unobserved" else set()
    )
    objects = Objects()
    for key, network in {
        "example": PUPILS,
        "example-panel": bf.example_waves(),
        "example-clubs": example_clubs(),
    }.items():
        absent = np.argwhere((network.adjacency() + network.adjacency().T).toarray()[:1] == 0)[-3:]
        objects.by_id[key] = with_gaps(network, name, [gap_rows(*absent.T)])
    for kind, analysis in ANALYSES.items():
        for example in [each for each in analysis.examples if "network_id" in each and kind not in allowing][:1]:
            spec = analysis.spec(**example)
            with pytest.raises(  # noqa: PT012 (a kind may refuse at either step)
                InputError, match=f"3 {name} pairs, and the kind '{kind}' cannot|'{kind}' leaves out .* cannot"
            ):
                analysis.check(spec, objects)
                analysis.run(spec, objects, Progress())


@pytest.mark.parametrize("network", [PUPILS, NOMINATIONS])
def test_independent_models_count_the_observed_pairs_alone(network):
    seen = silenced(network)
    pairs = network.n_pairs - unobserved_pairs(seen).count()
    assert bf.er(seen).probability == pytest.approx(seen.n_edges / pairs)
    fit = bf.ergm(seen, "edges")
    assert (fit.coefficients[0].estimate, fit.n_pairs) == pytest.approx((logit(seen.n_edges / pairs), pairs))
    both = bf.hergm(seen, "edges", blocks="classroom", method="mple")
    cells = bf.sbm(seen, blocks="classroom").tables["block_pairs"]
    for part, chosen in ((both.within, cells["from"] == cells["to"]), (both.between, cells["from"] != cells["to"])):
        ties, dyads = cells.filter(chosen).select("ties", "dyads").sum().row(0)
        assert (part.n_ties, part.n_pairs, expit(part.coefficients[0].estimate)) == pytest.approx(
            (ties, dyads, ties / dyads)
        )


@pytest.mark.parametrize("network", [PUPILS, NOMINATIONS])
@pytest.mark.parametrize(
    "fit", [lambda seen: bf.sbm(seen, blocks="classroom", degree_corrected=True), lambda seen: bf.cluster(seen, 12)]
)
def test_block_models_draw_as_many_ties_as_the_whole_network_has(network, fit):
    drawn = bf.simulate(fit(silenced(network, 0.4)), n_simulations=10, output="statistics").mean_statistics
    assert sum(drawn.values()) == pytest.approx(network.n_edges, rel=0.12)


@pytest.mark.parametrize(
    "fit",
    [
        lambda seen: bf.ergm(seen, CLOSURE, **QUICK),
        lambda seen: bf.ergm(seen, CLOSURE, taper=True, **QUICK),
        lambda seen: bf.hergm(seen, "edges + gwesp(0.25, fixed=TRUE)", blocks="classroom", method="mle", **QUICK),
        lambda seen: bf.sbm(seen, blocks="classroom"),
    ],
)
def test_imputations_keep_what_was_observed_and_agree_with_predictions(fit):
    seen = silenced(PUPILS, 0.5)
    fitted, hidden = fit(seen), unobserved_pairs(seen)
    networks = draws_of(bf.simulate(fitted, impute=True, n_simulations=30))
    for network in networks:
        assert network.unobserved is None
        assert np.array_equal(network.ties[~hidden.has(network.ties)], seen.ties)
    imputed = np.mean([network.n_edges for network in networks]) - seen.n_edges
    predicted = bf.predict(fitted, unobserved=True).tables["predictions"]
    assert (len(predicted), predicted["observed"].count()) == (hidden.count(), 0)
    assert predicted["probability"].sum() == pytest.approx(imputed, rel=0.1)
    assert imputed == pytest.approx(PUPILS.n_edges - seen.n_edges, rel=0.25)
    checked = bf.gof(fitted, n_simulations=30, statistics=["degree"])
    assert "imputations" in checked.reuse_note
    assert all(abs(row.mean) < 1 for row in checked.statistics["model_standardized"])


@pytest.mark.parametrize("method", ["mple", "cd"])
def test_estimators_that_cannot_allow_for_a_design_refuse_it(method):
    with pytest.raises(InputError, match="cannot allow for unobserved pairs"):
        bf.ergm(silenced(PUPILS), CLOSURE, method=method)
    with pytest.raises(InputError, match="cannot allow for constraints on degrees"):
        bf.ergm(PUPILS, CLOSURE, method=method, constraints="~bd(maxout=99)")


@pytest.fixture(scope="module")
def capped():
    formula = 'edges + mutual + nodematch("classroom")'
    return bf.simulate(
        NOMINATIONS, formula=formula, coefficients=[-5, 1.5, 3.5], constraints="~bd(maxout=5)", start="empty"
    ).drawn_network()


@pytest.mark.parametrize("method", ["auto", "mle"])
def test_a_cap_on_nominations_holds_across_blocks(capped, method):
    assert "bd(maxout=5)" in " ".join(bf.ergm(capped, "edges").warnings)
    fit = bf.hergm(capped, "edges + mutual", blocks="classroom", constraints="~bd(maxout=5)", method=method, **QUICK)
    for row, truth in zip([*fit.within.coefficients, *fit.between.coefficients], [-1.5, 1.5, -5], strict=True):
        assert abs(row.estimate - truth) < 3.5 * row.std_error
    assert all(np.bincount(each.sources).max() == 5 for each in draws_of(bf.simulate(fit, n_simulations=3)))
    full = capped.ids[int(np.bincount(capped.sources).argmax())]
    assert bf.predict(fit, nodes=[full]).tables["predictions"]["probability"].max() == 0


def test_a_term_that_a_constraint_holds_constant_is_named():
    fit = bf.ergm(
        PUPILS, 'edges + nodefactor("gender") + kstar(2) + nodematch("classroom")', constraints="~degrees", **QUICK
    )
    assert ["hold it constant" in (row.note or "") for row in fit.coefficients] == [True, True, True, False]
    for drawn in draws_of(bf.simulate(fit, n_simulations=2)):
        assert np.array_equal(np.bincount(drawn.ties.ravel()), np.bincount(PUPILS.ties.ravel()))
        assert not np.array_equal(drawn.ties, PUPILS.ties)


def test_all_ways_to_rule_pairs_out_agree():
    rooms = PUPILS.attribute("classroom").rank("dense").to_numpy()
    inside = PUPILS.with_ties(PUPILS.ties[np.equal(*rooms[PUPILS.ties].T)])
    sources, targets = np.nonzero(np.triu(rooms[:, None] != rooms))
    table = pl.DataFrame({"source": sources, "target": targets}).cast(pl.Int32).with_columns(barred=1.0)
    inside, formula = replace(inside, pairs=table), 'edges + nodematch("gender")'
    fits = [
        bf.ergm(inside, formula, networks="classroom"),
        *(
            bf.ergm(inside, formula, constraints=each)
            for each in (
                '~blockdiag("classroom")',
                '~fixedas(absent="barred")',
                '~Dyads(vary=~nodematch("classroom"))',
                '~Dyads(fix=~edgecov("barred"))',
            )
        ),
        bf.ergm(with_gaps(inside, "structural", [gap_rows(sources, targets)]), formula),
        bf.ergm(inside, formula + ' + offset(edgecov("barred"))', offset_coefficients=["-Inf"]),
    ]
    for fit in fits[1:]:
        assert column(fit.coefficients[:2]) == pytest.approx(column(fits[0].coefficients), abs=1e-6)
        assert fit.log_likelihood == pytest.approx(fits[0].log_likelihood)
        assert np.equal(*rooms[bf.simulate(fit).drawn_network().ties].T).all()
    with pytest.raises(InputError, match="rules out ties that the network has"):
        bf.ergm(replace(PUPILS, pairs=table), 'edges + offset(edgecov("barred"))', offset_coefficients=[-np.inf])


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ("~bd(maxout=2)", "lie outside the bounds"),
        ("~bd(maxout=1.5)", "whole numbers"),
        ("~bd(most=3)", "Its arguments are: maxout"),
        ("~degree", "Did you mean"),
        ("~odegrees", "for directed networks"),
        ("~b1degrees", "two-mode"),
        ('~blocks("gender")', "needs `levels2`"),
        ("~Dyads(fix=~triangle)", "dyad-independent"),
        ('~fixedas(present="x")', "no column 'x'"),
        ("~edges * degrees", "is no constraint"),
    ],
)
def test_a_faulty_constraint_is_named(constraints, message):
    with pytest.raises(InputError, match=message):
        bf.ergm(PUPILS, "edges", constraints=constraints)


@pytest.mark.parametrize("formula", ['edges + nodematch("classroom") + absdiff("age")', CLOSURE, "edges + degree(1:2)"])
def test_a_fit_to_a_network_s_statistics_is_the_fit_to_the_network(formula):
    direct, targets = bf.ergm(PUPILS, formula), bf.statistics(PUPILS, formula)
    aimed = bf.ergm(PUPILS.with_ties(PUPILS.ties[:0]), formula, target_stats=targets)
    errors = column(direct.coefficients, "std_error")
    assert (abs(column(aimed.coefficients) - column(direct.coefficients)) < 0.3 * errors).all()
    assert column(aimed.coefficients, "std_error") == pytest.approx(errors, rel=0.2)
    checked = bf.gof(aimed, n_simulations=40)
    assert [row.observed for row in checked.statistics["model"]] == pytest.approx(list(targets.values()))
    assert "degree" not in checked.statistics
    assert checked.verdict.startswith("Nothing")


def test_impossible_targets_are_refused():
    with pytest.raises(InputError, match="No network has these"):
        bf.ergm(PUPILS, 'edges + nodematch("gender")', target_stats=[100, 120])


@pytest.fixture(scope="module")
def households():
    sizes = np.resize([3, 4, 5], 150)
    home = np.repeat(np.arange(len(sizes)), sizes)
    nodes = Network.from_ties(
        len(home),
        [],
        [],
        directed=False,
        home=home,
        day=np.array(["mon", "sat", "sun"])[home // 3 % 3],
        age=np.arange(len(home)),
    )
    formula = "N(~edges, ~log(n) + day) + triangle"
    return bf.simulate(
        nodes, formula=formula, coefficients=[1, -1, 0.5, -0.5, 0.6], blocks="home", scope="within"
    ).drawn_network()


def test_tiny_networks_get_the_exact_likelihood_of_a_model_in_their_attributes(households):
    fit = bf.ergm(households, "N(~edges, ~log(n) + day) + triangle", networks="home")
    assert fit.method == "exact"
    assert [row.term for row in fit.coefficients][1:4] == ["N(log(n))~edges", "N(daysat)~edges", "N(daysun)~edges"]
    assert (abs(column(fit.coefficients) - [1, -1, 0.5, -0.5, 0.6]) < 3 * column(fit.coefficients, "std_error")).all()
    with pytest.raises(InputError, match="constant within each network"):
        bf.ergm(households, "N(~edges, ~age)", networks="home")
    with pytest.raises(InputError, match="not separate networks"):
        bf.ergm(PUPILS, "edges", networks="classroom")


@pytest.mark.parametrize("hidden", [pytest.param(0, marks=pytest.mark.validation), 0.3])
def test_random_intercepts_agree_with_quadrature(hidden):
    random, home = np.random.default_rng(1), np.repeat(np.arange(120), 7)
    pairs = np.argwhere(np.triu(home[:, None] == home, 1))
    tied = random.random(len(pairs)) < expit(-0.5 + 0.8 * random.standard_normal(120))[home[pairs[:, 0]]]
    network = silenced(Network.from_ties(len(home), *pairs[tied].T, directed=False, home=home), hidden**0.5)
    seen = ~unobserved.has(pairs) if (unobserved := unobserved_pairs(network)) else np.ones(len(pairs), bool)
    ties, trials = (np.bincount(home[pairs[:, 0]], each)[:, None] for each in (tied & seen, seen))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)

    def loss(point):
        odds = point[0] + abs(point[1]) ** 0.5 * nodes
        return -logsumexp(ties * odds - trials * np.logaddexp(0, odds), axis=1, b=weights).sum()

    best = optimize.minimize(loss, [0, 0.5])
    fit = bf.ergm(network, "edges", networks="home", network_effects=True, log_likelihood=False)
    rows, errors = [*fit.coefficients, *fit.effects.block_variances], np.sqrt(np.diag(best.hess_inv))
    assert (fit.effects.node_variances, fit.n_parameters) == ([], 2)
    assert (abs(column(rows) - best.x) < 0.6 * errors).all()
    assert column(rows, "std_error") == pytest.approx(errors, rel=0.3)
    assert len(bf.gof(fit, n_simulations=5).tables["networks"]) == len(fit.tables["block_effects"]) == 120


@pytest.mark.parametrize("network", [PUPILS, pytest.param(NOMINATIONS, marks=pytest.mark.validation)])
def test_the_default_fit_allows_for_silence_with_node_effects(network):
    formula, seen = 'edges + nodematch("gender") + gwesp(0.25, fixed=TRUE)', silenced(network)
    whole, fit = (bf.hergm(each, formula, blocks="classroom", **QUICK) for each in (network, seen))
    rows = [each.within.coefficients + each.between.coefficients for each in (whole, fit)]
    assert fit.within.effects
    assert (abs(column(rows[0]) - column(rows[1])) < 2.5 * column(rows[1], "std_error")).all()
    imputed, hidden = bf.simulate(fit, impute=True).drawn_network(), unobserved_pairs(seen)
    assert np.array_equal(imputed.ties[~hidden.has(imputed.ties)], seen.ties)
    assert imputed.n_edges == pytest.approx(network.n_edges, rel=0.08)


def test_a_temporal_model_counts_the_pairs_that_both_waves_show():
    matrices, random = noisy_waves(30, True, 3, seed=1), np.random.default_rng(0)
    answered = random.random((3, 30)) < 0.75
    network = with_waves(
        Network.from_ties(30, [], [], directed=True), [m * a[:, None] for m, a in zip(matrices, answered, strict=True)]
    )
    network = with_gaps(network, "unobserved", [silent_rows(each, str(wave)) for wave, each in enumerate(answered, 1)])
    seen = (answered[:-1] & answered[1:])[:, :, None] & ~np.eye(30, dtype=bool)
    before, after = np.array(matrices[:-1])[seen], np.array(matrices[1:])[seen]
    fit = bf.tergm(network, "Form(~edges) + Persist(~edges)")
    assert column(fit.coefficients) == pytest.approx([logit(after[before == tied].mean()) for tied in (0, 1)])
    closed = bf.tergm(network, "Form(~edges + mutual + ttriple) + Persist(~edges + mutual)", **QUICK)
    assert closed.n_pairs == seen.sum()
    checked = bf.gof(closed, n_simulations=40).statistics
    assert [row.observed for row in checked["model"][-3:]] == [
        (after > before).sum(),
        (after & before).sum(),
        (after < before).sum(),
    ]
    assert all(abs(row.mean) < 1 for row in checked["model_standardized"])


def test_a_temporal_model_keeps_to_a_cap_only_if_it_is_unseparated():
    waves, cap = bf.example_waves(), "~bd(maxout={})"
    most = waves.records.group_by("wave", "source").len()["len"].max()
    fit = bf.tergm(waves, "edges + mutual + stability", constraints=cap.format(most), **QUICK)
    assert all(np.bincount(each.sources).max() <= most for each in draws_of(bf.simulate(fit, n_simulations=20)))
    with pytest.raises(InputError, match="only if it is unseparated"):
        bf.tergm(waves, "Form(~edges) + Persist(~edges)", constraints=cap.format(most))


def test_goodness_of_fit_finds_the_network_that_is_unlike_the_others():
    rooms = PUPILS.attribute("classroom")
    codes = rooms.rank("dense").to_numpy()
    crowded = np.argwhere((codes[:, None] == 3) & (codes == 3))[::3]
    network = PUPILS.with_ties(np.concatenate([PUPILS.ties[np.equal(*codes[PUPILS.ties].T)], crowded]))
    checked = bf.gof(bf.ergm(network, 'edges + nodematch("gender")', networks="classroom"), n_simulations=40)
    assert checked.worst_networks[0] == str(rooms.filter(codes == 3)[0])
    assert len(checked.tables["networks"]) == 12
