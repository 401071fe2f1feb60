import numpy as np
import pytest
from scipy.linalg import expm
from scipy.spatial import KDTree
from scipy.special import softmax

import blockfit
from blockfit import BlockfitError, InputError, Network, Progress
from blockfit.dynamic.panel import PanelOptions, build_panel
from blockfit.dynamic.saom import strangers
from blockfit.dynamic.saom.effects import Effect, read_effects
from blockfit.dynamic.saom.periods import Period, Process
from tests.blockfit.dynamic.panels import noisy_waves, with_waves
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

X = np.array([0.0, 3.0, 1.0, 1.0, 4.0, 2.0, 0.0, 3.0, 5.0, 1.0, 1.0, 0.0, 1.0, 6.0])


def definitions(n):
    """Each actor's effect, as a function of the adjacency matrix."""
    x = X[:n] - X[:n].mean()
    similar = 1 - abs(x[:, None] - x) / np.ptp(x)
    return {
        "density": lambda a: 1,
        "recip": lambda a: a.T,
        "transTrip": lambda a: a @ a,
        "cycle3": lambda a: (a @ a).T,
        "transTies": lambda a: a @ a > 0,
        "gwespFF": lambda a: np.exp(0.69) * (1 - (1 - np.exp(-0.69)) ** (a @ a)),
        "inPop": lambda a: a.sum(axis=0),
        "outAct": lambda a: a.sum(axis=1)[:, None],
        "outPop": lambda a: a.sum(axis=1),
        'egoX("x")': lambda a: x[:, None],
        'altX("x")': lambda a: x,
        'egoXaltX("x")': lambda a: np.outer(x, x),
        'sameX("x")': lambda a: x[:, None] == x,
        'simX("x")': lambda a: similar - similar[~np.eye(n, dtype=bool)].mean(),
    }


def toggled(a, i, j):
    b = a.copy()
    b[i, j] ^= i != j
    return b


def gains(effect, of_ties, a, i):
    """What each toggle adds to actor i's effect. An elementary effect counts the toggled tie alone."""
    if effect == "gwespFF":
        return of_ties(a)[i] * (1 - 2 * a[i]) * (np.arange(len(a)) != i)
    return np.array(
        [(b * of_ties(b))[i].sum() - (a * of_ties(a))[i].sum() for b in (toggled(a, i, j) for j in range(len(a)))]
    )


def period_of(start, formula):
    network = with_waves(Network.from_ties(len(start), [], [], directed=True, x=X[: len(start)]), [start, start])
    panel = build_panel(network, PanelOptions())
    return Period(panel.ties(0), read_effects(formula, panel)[1][0])


def test_every_effect_has_a_definition_here():
    assert {name.partition("(")[0] for name in definitions(3)} == set(Effect.__members__)


def test_statistics_equal_their_definitions():
    before, after = noisy_waves(8, True, 2, seed=1)
    effects = definitions(8)
    expected = [(after * of_ties(after)).sum() / (3 if name == "cycle3" else 1) for name, of_ties in effects.items()]
    measured = period_of(before, " + ".join(effects)).measure(np.argwhere(after).astype(np.int32))
    assert measured == pytest.approx([(before != after).sum(), *expected])


@pytest.mark.parametrize("effect", list(definitions(3))[1:])
def test_runs_have_the_exact_means_and_derivatives_of_the_continuous_time_chain(effect):
    graphs, of_ties = list(dense.all_graphs(3, True)), definitions(3)
    place, names = {graph.tobytes(): k for k, graph in enumerate(graphs)}, ["density", effect]
    start, period = graphs[0b101100], period_of(graphs[0b101100], " + ".join(names))
    statistics = np.array([period.measure(np.argwhere(graph).astype(np.int32)) for graph in graphs])
    changes = np.array([[[gains(name, of_ties[name], a, i) for name in names] for i in range(3)] for a in graphs])
    ends = [[[place[toggled(a, i, j).tobytes()] for j in range(3)] for i in range(3)] for a in graphs]

    def exact_means(parameters):
        rates = np.zeros((64, 64))
        np.add.at(rates, (np.arange(64)[:, None, None], ends), softmax(parameters[1:] @ changes, axis=-1))
        return expm(np.exp(parameters[0]) * (rates - 3 * np.eye(64)))[place[start.tobytes()]] @ statistics

    parameters, runs = np.array([0.5, -0.3, 0.7]), 30_000
    drawn, scores, _ = Process(period, parameters, Progress()).simulate(runs, 1)
    assert (abs(drawn.mean(axis=0) - exact_means(parameters)) <= 4.5 * drawn.std(axis=0) / runs**0.5).all()
    derivative = [(exact_means(parameters + step) - exact_means(parameters - step)) / 2e-4 for step in 1e-4 * np.eye(3)]
    products = scores[:, :, None] * (drawn - drawn.mean(axis=0))[:, None]
    assert (abs(products.mean(axis=0) - derivative) <= 4.5 * products.std(axis=0) / runs**0.5 + 1e-9).all()


@pytest.mark.parametrize(
    ("left_out", "cells", "density"),
    [("", 100, -1.5), ("inPop outPop", 100, -1.5), ("inPop outPop", 20, -1.5), ("", 100, 5)],
    ids=["popularity", "tabled", "in runs of profiles", "all listed"],
)
def test_a_step_among_strangers_has_the_chances_and_scores_of_the_full_logit(left_out, cells, density, monkeypatch):
    monkeypatch.setattr(strangers, "_MOST_CELLS", cells)
    n, start = len(X), noisy_waves(len(X), True, 1, seed=2, density=0.1)[0]
    start[0, 1:] = 1
    effects = {name: of_ties for name, of_ties in definitions(n).items() if name not in left_out}
    coefficients = np.append(density, np.random.default_rng(1).normal(0, 0.15, len(effects) - 1))
    changes = np.array([[gains(*effect, start, i) for effect in effects.items()] for i in range(n)])
    chances = softmax(coefficients @ changes, axis=-1)
    exact = (changes - changes @ chances[..., None]).transpose(0, 2, 1).reshape(n * n, -1)

    process = Process(period_of(start, " + ".join(effects)), np.append(-np.log(n), coefficients), Progress())
    scores = process.simulate(60_000, 1)[1]
    choices = KDTree(exact)
    distances, seen = choices.query(scores[abs(scores[:, 0]) < 0.5, 1:])
    assert distances.max() < 1e-9
    alike = choices.query(exact.round(9), k=n * n, distance_upper_bound=1e-6)[1].min(axis=1)
    expected = np.bincount(alike, chances.ravel() / n * len(seen), n * n)
    assert (abs(np.bincount(alike[seen], minlength=n * n) - expected) <= 4.5 * expected**0.5 + 2).all()


def test_the_fit_converges_reproduces_its_targets_and_is_the_same_on_any_threads(monkeypatch):
    network, formula = blockfit.example_waves(), 'density + recip + sameX("classroom")'
    fit = blockfit.saom(network, formula)
    assert max(map(abs, fit.t_ratios.values())) < 0.1
    assert fit.overall_ratio < 0.25
    assert [c.term for c in fit.coefficients] == ["rate.1", "rate.2", "density", "recip", "sameX.classroom"]
    assert (column(fit.coefficients, "ci_low")[3:] > 0).all()
    rows = blockfit.gof(fit, n_simulations=150, statistics=[]).statistics["model_standardized"]
    assert max(abs(row.mean) for row in rows[:3]) < 0.4
    monkeypatch.setenv("BLOCKFIT_THREADS", "3")
    assert blockfit.saom(network, formula).result == fit.result


def test_a_held_out_wave_is_foreseen_better_than_by_no_change():
    holdout = blockfit.saom(blockfit.example_waves(), 'density + recip + sameX("classroom")', holdout=True).holdout
    assert holdout.model.auc > holdout.no_change.auc


@pytest.mark.parametrize(
    ("formula", "error", "cause"),
    [
        ("density + recipe", InputError, "Did you mean 'recip'"),
        ("recip", InputError, "needs the effect density"),
        ("density + simX", InputError, "is no effect"),
        ('density + altX("gender")', InputError, "holds text"),
        ('density + sameX("classroom") + simX("classroom")', BlockfitError, "'simX.classroom' is collinear"),
    ],
)
def test_what_cannot_be_fitted_is_named(formula, error, cause):
    with pytest.raises(error, match=cause):
        blockfit.saom(blockfit.example_waves(), formula)


def test_waves_that_have_nothing_in_common_say_why_they_cannot_be_fitted():
    first = noisy_waves(12, True, 1, seed=1)[0]
    network = with_waves(Network.from_ties(12, [], [], directed=True), [first, 1 - first - np.eye(12, dtype=int)])
    with pytest.raises(BlockfitError, match=r"rate\.1"):
        blockfit.saom(network, "density")
