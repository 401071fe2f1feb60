import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize
from scipy.special import logit, logsumexp, softmax

import blockfit
from blockfit import InputError, Progress
from blockfit.dynamic.forecast import Run
from blockfit.dynamic.panel import PanelOptions, build_panel
from blockfit.dynamic.tergm import Tergm
from blockfit.dynamic.transitions import Transitions
from blockfit.ergms.sampler.draws import ChainOptions
from blockfit.network.levels import Levels
from tests.blockfit.dynamic.panels import matrix_of, noisy_waves, with_waves
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column
from tests.blockfit.ergms.test_sampler import chi_square_p

GWESP = 'gwesp(0.7, fixed=TRUE, type="OTP")'
SEPARABLE, UNSEPARATED = f"Form(~edges + {GWESP}) + Persist(~edges + twopath)", "edges + mutual + stability + delrecip"
DYADIC = "Form(~edges + mutual) + Persist(~edges + mutual)"
NETWORKS = {"Form": np.bitwise_or, "Persist": np.bitwise_and, "Change": np.bitwise_xor, "Cross": lambda _, b: b}
MIXED = {
    f"Form(~edges + {GWESP}) + Diss(~edges + twopath)": ["Form edges", f"Form {GWESP}", "Diss edges", "Diss twopath"],
    "Cross(~edges + twopath) + Change(~edges) + Diss(~mutual)": [
        "Cross edges",
        "Cross twopath",
        "Change edges",
        "Diss mutual",
    ],
    "Form(~edges) + Persist(~edges + twopath) + Cross(~mutual)": [
        "Form edges",
        "Persist edges",
        "Persist twopath",
        "Cross mutual",
    ],
    "Change(~mutual + twopath) + Form(~edges) + Diss(~edges)": [
        "Change mutual",
        "Change twopath",
        "Form edges",
        "Diss edges",
    ],
    "Change(~edges + mutual + twopath) + Cross(~edges)": [
        "Change edges",
        "Change mutual",
        "Change twopath",
        "Cross edges",
    ],
}


def statistics_of(network, formula):
    """Of a transition, straight from the definitions."""
    if formula in MIXED:
        pairs = [each.split(" ", 1) for each in MIXED[formula]]
        terms = [
            (name == "Diss", NETWORKS.get(name, np.bitwise_and), dense.statistics_of(network, [term]))
            for name, term in pairs
        ]
        return lambda a, b: np.concatenate([(-1) ** is_reversed * count(of(a, b)) for is_reversed, of, count in terms])
    if formula == UNSEPARATED:
        own, off = dense.statistics_of(network, ["edges", "mutual"]), ~np.eye(network.n_nodes, dtype=bool)
        return lambda a, b: np.append(own(b), [(a == b)[off].sum(), (b * a.T).sum()])
    terms = ("mutual", "mutual") if formula == DYADIC else (GWESP, "twopath")
    form, persist = (dense.statistics_of(network, ["edges", term]) for term in terms)
    return lambda a, b: np.append(form(a | b), persist(a & b))


CASES = [(False, 4, SEPARABLE), (True, 3, SEPARABLE), (True, 3, UNSEPARATED), *((True, 3, each) for each in MIXED)]


@pytest.mark.parametrize(("directed", "n_nodes", "formula"), CASES)
def test_draws_and_predictions_have_the_exact_transition_probabilities(directed, n_nodes, formula):
    nodes, coefficients = dense.random_network(n_nodes, 0.5, directed, 1), np.array([-0.8, 0.6, 0.7, -0.4])
    waves = noisy_waves(n_nodes, directed, 2, seed=4, density=0.5)
    statistics, graphs = statistics_of(nodes, formula), list(dense.all_graphs(n_nodes, directed))
    chances = softmax([statistics(waves[1], graph) @ coefficients for graph in graphs])
    panel = build_panel(with_waves(nodes, waves), PanelOptions())
    model = Tergm(Transitions(panel, formula, "refuse"), None, coefficients, np.empty(0))
    places = {graph.tobytes(): place for place, graph in enumerate(graphs)}
    drawn = model.step(1, panel.ties(1), Run(2500, 1, ChainOptions(), Progress()))
    seen = np.bincount([places[matrix_of(ties, n_nodes, directed).tobytes()] for ties in drawn], minlength=len(graphs))
    assert 0 < waves[1].sum() < n_nodes * (n_nodes - 1)
    assert chi_square_p(seen, chances) > 1e-4
    pairs = np.array(dense.pairs_of(n_nodes, directed), np.int32).T
    assert model.predictor(Progress())(*pairs) == pytest.approx(
        np.tensordot(chances, graphs, 1)[tuple(pairs)], abs=0.04
    )


@pytest.mark.parametrize(
    ("directed", "n_nodes", "formula"), [(False, 5, SEPARABLE), (True, 3, UNSEPARATED), (True, 4, DYADIC)]
)
def test_the_mle_and_the_mple_equal_their_exact_values(directed, n_nodes, formula):
    nodes, waves = dense.random_network(n_nodes, 0.5, directed, 1), noisy_waves(n_nodes, directed, 9, 2, 0.5, 0.7)
    waves = [wave for wave in waves if wave.any()]
    statistics, graphs = statistics_of(nodes, formula), list(dense.all_graphs(n_nodes, directed))
    steps = list(itertools.pairwise(waves))
    excess = [np.array([statistics(a, graph) for graph in graphs]) - statistics(a, b) for a, b in steps]
    best = optimize.minimize(lambda values: sum(logsumexp(each @ values) for each in excess), np.zeros(4))
    fit = blockfit.tergm(with_waves(nodes, waves), formula, monte_carlo_tolerance=0.05)
    noise = np.nan_to_num(column(fit.coefficients, "monte_carlo_error"), nan=1e-4)
    assert (abs(column(fit.coefficients) - best.x) < 4 * noise).all()
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=4 * fit.log_likelihood_error + 1e-6)
    if formula == DYADIC:
        return

    later = [with_waves(nodes, [b]) for _, b in steps]
    rows = [dense.change_statistics(b, lambda m, a=a: statistics(a, m)) for b, (a, _) in zip(later, steps, strict=True)]
    estimates, errors, _ = dense.logistic_regression(*map(np.concatenate, zip(*rows, strict=True)))
    fit = blockfit.tergm(with_waves(nodes, waves), formula, method="mple", std_errors="jackknife")
    assert column(fit.coefficients) == pytest.approx(estimates)
    assert column(fit.coefficients, "naive_std_error") == pytest.approx(errors, rel=1e-4)


@pytest.mark.parametrize("formula", list(MIXED)[1:])
def test_the_mle_of_mixed_operators_equals_its_exact_value(formula):
    nodes, waves = dense.random_network(3, 0.5, True, 1), noisy_waves(3, True, 30, 2, 0.5, 0.7)
    steps, statistics = (
        list(itertools.pairwise(waves := [wave for wave in waves if wave.any()])),
        statistics_of(nodes, formula),
    )
    excess = [
        np.array([statistics(a, graph) for graph in dense.all_graphs(3, True)]) - statistics(a, b) for a, b in steps
    ]
    best = optimize.minimize(lambda values: sum(logsumexp(each @ values) for each in excess), np.zeros(4))
    fit = blockfit.tergm(with_waves(nodes, waves), formula)
    assert [row.term for row in fit.coefficients] == [each.replace(" ", "~") for each in MIXED[formula]]
    assert column(fit.coefficients) == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"method": "mple"}, {"blocks": "classroom"}, {"node_effects": True}, {"taper": True}]
)
def test_diss_is_persist_with_the_signs_reversed(options):
    persist, diss = (
        blockfit.tergm(blockfit.example_waves(), f"Form(~edges) + {operator}(~edges + twopath)", **options)
        for operator in ("Persist", "Diss")
    )
    for one, other in [(persist, diss), *[(persist.between, diss.between)] * ("blocks" in options)]:
        assert [row.term.replace("Persist", "Diss") for row in one.coefficients] == [
            row.term for row in other.coefficients
        ]
        gaps = column(one.coefficients)[1:] + column(other.coefficients)[1:]
        assert (abs(gaps) < 0.4 * column(one.coefficients, "std_error")[1:]).all()


def test_a_model_that_never_sees_the_earlier_wave_says_so():
    for formula, is_blind in [("edges + mutual", True), ("Cross(~edges)", True), ("edges + stability", False)]:
        assert (
            any("No term sees" in text for text in blockfit.tergm(blockfit.example_waves(), formula).warnings)
            == is_blind
        )


def test_a_changing_covariate_of_pairs_has_its_value_at_the_start_of_each_period():
    waves, (first, second) = noisy_waves(20, True, 3, seed=1), noisy_waves(20, True, 2, seed=2)
    sources, targets = np.nonzero(1 - np.eye(20))
    ends = {"source": sources.astype(np.int32), "target": targets.astype(np.int32)}
    pairs = pl.DataFrame(ends | {"w_1": 1.0 * first[sources, targets], "w_2": 1.0 * second[sources, targets]})
    network = replace(with_waves(blockfit.Network.from_ties(20, [], [], directed=True), waves), pairs=pairs)
    later, flags = np.array(waves[1:])[:, sources, targets], np.array([first, second])[:, sources, targets] > 0
    fit = blockfit.tergm(network, 'edges + edgecov("w")')
    assert column(fit.coefficients).cumsum() == pytest.approx(logit([later[~flags].mean(), later[flags].mean()]))
    assert blockfit.saom(network, 'density + X("w")').targets["X.w"] == pytest.approx(
        (later * (flags - flags.mean())).sum()
    )


def test_a_changing_attribute_is_offered_by_its_stem_and_needs_no_last_column():
    moods = {f"mood_{wave}": pl.Series(np.arange(24) % (wave + 1)) for wave in (1, 2)}
    network = replace(blockfit.example_waves(), attributes=moods)
    assert blockfit.tergm(network, 'edges + stability + nodematch("mood") + nodecov("mood_1")').coefficients
    assert blockfit.tergm(network, 'edges + stability + nodecov("mood_2")', waves=[2, 3]).coefficients
    for term, cause in (
        ('nodecov("mood_2")', "later wave.*Write 'mood'"),
        ("nodecov(~mood_2 > 1)", "later wave"),
        ('nodecov("mod")', "mean 'mood'"),
    ):
        with pytest.raises(InputError, match=cause):
            blockfit.tergm(network, f"edges + stability + {term}")


@pytest.mark.parametrize("directed", [False, True])
def test_with_blocks_joiners_and_changing_attributes_each_rate_is_its_share_of_pairs(directed):
    n, waves = 500, noisy_waves(500, directed, 3, seed=1, density=0.02)
    team, joins, mood = (
        np.arange(n) % 3,
        np.where(np.arange(n) < 50, 2, 1),
        np.random.default_rng(1).integers(2, size=(3, n)),
    )
    waves[0][:50] = waves[0][:, :50] = 0
    attributes = {"team": team, "joins": joins} | {f"mood_{wave + 1}": mood[wave] for wave in range(3)}
    network = with_waves(blockfit.Network.from_ties(n, [], [], directed=directed, **attributes), waves)
    fit = blockfit.tergm(network, 'Form(~edges + nodematch("mood")) + Persist(~edges)', blocks="team", joins="joins")
    assert [c.term for c in fit.between.coefficients] == ["Form~edges", "Form~nodematch.mood", "Persist~edges"]
    before, after, here = np.array(waves[:2]), np.array(waves[1:]), joins <= np.array([[1], [2]])
    counted = here[:, :, None] & here[:, None] & ~np.eye(n, dtype=bool)
    alike = mood[:2, :, None] == mood[:2, None]
    for part, where in ((fit, team[:, None] == team), (fit.between, team[:, None] != team)):
        rates = [
            logit(after[counted & where & kind].mean())
            for kind in ((before == 0) & ~alike, (before == 0) & alike, before == 1)
        ]
        assert column(part.coefficients) == pytest.approx([rates[0], rates[1] - rates[0], rates[2]])
    rows = blockfit.gof(fit, n_simulations=12, statistics=["degree"]).statistics["model_standardized"]
    assert max(abs(row.mean) for row in rows) < 1.3


def test_a_lone_tie_at_even_odds_persists_in_half_of_the_draws():
    wave = np.array([[0, 1], [1, 0]])
    panel = build_panel(with_waves(blockfit.Network.from_ties(2, [], [], directed=False), [wave, wave]), PanelOptions())
    model = Tergm(Transitions(panel, "Form(~edges) + Persist(~edges)", "refuse"), None, np.zeros(2), np.empty(0))
    drawn = model.step(1, panel.ties(1), Run(400, 1, ChainOptions(), Progress()))
    assert np.mean(list(map(len, drawn))) == pytest.approx(0.5, abs=0.08)


def test_stability_between_blocks_keeps_ties_at_its_exact_rate():
    waves = noisy_waves(300, True, 2, seed=1, density=0.02)
    panel = build_panel(with_waves(blockfit.Network.from_ties(300, [], [], directed=True), waves), PanelOptions())
    coefficients, blocks = np.array([-2.0, 3.0]), Levels(np.arange(300) % 5, list("abcde"))
    model = Tergm(Transitions(panel, "edges + stability", "refuse"), blocks, coefficients, coefficients)
    drawn = np.mean(
        [matrix_of(ties, 300) for ties in model.step(1, panel.ties(1), Run(8, 1, ChainOptions(), Progress()))], axis=0
    )
    assert logit(drawn[waves[1] == 1].mean()) == pytest.approx(1, abs=0.08)
    assert logit(drawn[waves[1] == 0].mean()) == pytest.approx(-5, abs=0.06)


def test_forecasts_go_on_for_several_steps_and_a_held_out_wave_is_not_seen():
    network = blockfit.example_waves()
    fit = blockfit.tergm(network, "Form(~edges) + Persist(~edges)", holdout=True)
    assert fit.coefficients == blockfit.tergm(network, "Form(~edges) + Persist(~edges)", waves=[1, 2]).coefficients
    assert fit.holdout.model.auc == pytest.approx(fit.holdout.no_change.auc)
    assert fit.holdout.model.log_score == pytest.approx(fit.holdout.no_change.log_score, rel=0.01)
    (form, persist), ties = 1 / (1 + np.exp(-column(fit.coefficients))), len(network.records.filter(wave=2))
    for _ in range(3):
        ties = form * (24 * 23 - ties) + persist * ties
    means = blockfit.simulate(fit, steps=3, n_simulations=12).mean_statistics
    assert means["formed"] + means["kept"] == pytest.approx(ties, abs=4 * (ties / 12) ** 0.5)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("Form(~edges)", "both parts"),
        ("Form(~edges + mutual) + Cross(~edges)", "'Form~mutual' cannot depend on other ties"),
        ("Form(edges) + Diss(~edges)", "takes one formula"),
        ("Form(~edges + stability) + Persist(~edges)", "outside Form and Persist"),
        ('edges + nodematch("partly")', "missing for the nodes '1'"),
    ],
)
def test_a_bad_formula_names_its_fault(formula, cause):
    network = replace(blockfit.example_waves(), attributes={"partly": pl.Series([None] + [1] * 23)})
    with pytest.raises(InputError, match=cause):
        blockfit.tergm(network, formula)
