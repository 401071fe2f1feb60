"""The kernels of actor-oriented models against their twins on matrices."""

import itertools
import re

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import expm_multiply
from scipy.spatial import KDTree
from scipy.special import expit, softmax

from blockfit import Progress
from blockfit.dynamic.saom import periods
from blockfit.dynamic.saom.effects.definition import EFFECTS
from blockfit.dynamic.saom.periods import Process
from blockfit.errors import DegeneracyError
from blockfit.network.gaps import gap_rows, with_gaps
from tests.blockfit.dynamic.dense_actors import Twin, model_of, network_of, toggled
from tests.blockfit.dynamic.panels import matrix_of, noisy_waves
from tests.blockfit.ergms import dense

N = 14
LEVELS = np.array([[1, 3, 2, 2, 1, 3, 3, 2, 1, 1, 2, 3, 1, 2], [2, 3, 1, 2, 3, 2, 3, 2, 1, 2, 1, 3, 1, 3]])
ONE_WAY = ["creation(inPop)", "endowment(transTies)", 'endowment(simX("x"))']
ONE_WAY_LEVELS = ["creation(linear)", "endowment(avSim)"]
ON_DEGREES = "Pop|balance|nbrDist2|inAct:"


@pytest.fixture(params=["on bits", "by walking"])
def walking(request, monkeypatch):
    if request.param == "by walking":
        monkeypatch.setattr(periods, "_MOST_WHOLE", 0)
    return request.param == "by walking"


def test_every_effect_has_a_twin():
    twins = [Twin(np.zeros((N, N), int), LEVELS, directed) for directed in (True, False)]
    for family, field in ("network", "ties"), ("behavior", "behavior"), ("rate", "rates"):
        names = {re.split("[(:]", name)[0] for twin in twins for name in getattr(twin, field)}
        assert names == EFFECTS[family].keys()


@pytest.mark.parametrize("directed", [True, False])
def test_statistics_equal_their_definitions(directed, walking):
    before, after = noisy_waves(N, directed, 2, seed=1, density=0.2)
    twin = Twin(before, LEVELS, directed)
    ties, levels = [*twin.ties, *ONE_WAY, *twin.rates], [*twin.behavior, *ONE_WAY_LEVELS, *twin.rates]
    model = model_of(network_of([before, after], LEVELS, directed), " + ".join(ties), " + ".join(levels))
    expected = [(before != after).sum(), *(twin.tie_statistic(name, before, after) for name in ties)]
    expected += [
        abs(np.diff(LEVELS, axis=0)).sum(),
        *(twin.level_statistic(name, before, LEVELS[1]) for name in levels),
    ]
    names = [column.name for column in model.columns]
    assert dict(zip(names, model.targets[0], strict=True)) == pytest.approx(dict(zip(names, expected, strict=True)))


def check_single_steps(process, column, own, exact, chances):
    """Runs of just one step, whose `own` scores must be among the `exact` ones, and as often as their chances say."""
    scores = process.simulate(40_000, 1)[1]
    choices = KDTree(exact)
    distances, seen = choices.query(scores[abs(scores[:, column]) < 0.5][:, own])
    assert len(seen) > 10_000
    assert distances.max() < 1e-8
    alike = choices.query(exact.round(9), k=len(exact), distance_upper_bound=1e-6)[1].min(axis=1)
    expected = np.bincount(alike, chances / chances.sum() * len(seen), len(exact))
    counts = np.bincount(alike[seen], minlength=len(exact))
    assert (abs(counts - expected) <= 4.5 * expected**0.5 + 2 * (expected > 0)).all()


STEPS = {
    "all effects": {"left_out": 'simX\\("z|sameX\\("z'},
    "profiles that stay": {"left_out": f'{ON_DEGREES}|"z"'},
    "profiles of behavior": {"left_out": "^$", "directed": False},
    "strangers outweighed": {"left_out": "^$", "density": 12},
    "no profiles": {"left_out": "^$", "more": 'egoX("x"):inPop'},
    "capped and fixed": {"left_out": '"z"', "max_degree": 4},
    "confirmed": {"left_out": '"z"', "max_degree": 4, "directed": False, "model_type": "confirmation"},
}


@pytest.mark.parametrize("case", STEPS)
def test_a_choice_of_a_tie_has_the_chances_and_scores_of_the_full_logit(case, walking):
    options = dict(STEPS[case])
    directed, left_out, density = options.pop("directed", True), options.pop("left_out"), options.pop("density", -1.5)
    a, fixed = noisy_waves(N, directed, 1, seed=2, density=0.12)[0], np.zeros((N, N), bool)
    cap, twin = options.get("max_degree", N), Twin(a, LEVELS, directed)
    network = network_of([a, a], LEVELS, directed)
    if cap < N:
        cap = options["max_degree"] = int(a.sum(axis=1).max())
        listed = np.vstack([np.argwhere(np.triu(a))[:3], [[0, 5], [2, 9]]]).astype(np.int32)
        network = with_gaps(network, "structural", [gap_rows(*listed.T), gap_rows(None, np.array([7]))])
        fixed[tuple(listed.T)] = fixed[:, 7] = True
        fixed |= fixed.T * (not directed)
    names = [name for name in [*twin.ties, *ONE_WAY] if not re.search(left_out, name)]
    if more := options.pop("more", ""):
        names.append(more)
        twin.ties[more] = lambda b, z: twin.ties["inPop"](b, z) * twin.values['egoX("x")'](b, z)[:, 0]
    coefficients = np.append(density, np.random.default_rng(1).normal(0, 0.08, len(names) - 1))

    gains, is_full = np.array([twin.tie_gains(names, a, LEVELS[0], i) for i in range(N)]), a.sum(axis=1) >= cap
    barred = (fixed | (a == 0) & (is_full[:, None] | is_full * (not directed))) & ~np.eye(N, dtype=bool)
    chances = softmax(np.where(barred, -np.inf, gains @ coefficients), axis=1)
    exact = gains - chances[:, None] @ gains
    if "model_type" in options:
        is_asked, theirs = (a + np.eye(N) == 0), gains.transpose(1, 0, 2)
        agree = np.where(is_asked, expit(theirs @ coefficients), 1)
        exact = np.array([exact + ((answer - agree) * is_asked)[..., None] * theirs for answer in (1, 0)])
        chances = np.array([chances * agree, chances * (1 - agree)])

    (period,) = model_of(network, " + ".join(names), "linear", **options).periods
    assert (period.strangers.n_profiles > 0) == (walking and not more)
    process = Process(period, np.array([-np.log(N), *coefficients, -100, 0]), Progress())
    check_single_steps(process, 0, slice(1, -2), exact.reshape(-1, len(names)), chances.ravel())


@pytest.mark.parametrize("directed", [True, False])
def test_a_choice_of_a_level_has_the_chances_and_scores_of_its_logit(directed):
    a = noisy_waves(N, directed, 1, seed=2, density=0.12)[0]
    twin = Twin(a, LEVELS, directed)
    names = [*twin.behavior, *ONE_WAY_LEVELS]
    coefficients = np.random.default_rng(1).normal(0, 0.3, len(names))
    gains = [twin.level_gains(names, a, LEVELS[0], i)[1] for i in range(N)]
    chances = [softmax(own @ coefficients) for own in gains]
    exact = np.vstack([own - chance @ own for own, chance in zip(gains, chances, strict=True)])
    (period,) = model_of(network_of([a, a], LEVELS, directed), "density", " + ".join(names)).periods
    process = Process(period, np.array([-100, 0, -np.log(N), *coefficients]), Progress())
    check_single_steps(process, 2, slice(3, None), exact, np.concatenate(chances))


@pytest.mark.parametrize(("directed", "closure"), [(True, "transTrip"), (False, "transTriads")])
def test_runs_have_the_exact_means_and_derivatives_of_the_continuous_time_chain(directed, closure, walking):
    levels, graphs = np.array([[0, 1, 1], [1, 0, 1]]), list(dense.all_graphs(3, directed))
    start, ties, shape = graphs[0b101], ["density", closure, "inPopSqrt", 'simX("z")'], ["linear", "avSim"]
    twin, states = Twin(start, levels, directed), list(itertools.product(graphs, map(np.array, np.ndindex(2, 2, 2))))
    place = {(a.tobytes(), z.tobytes()): number for number, (a, z) in enumerate(states)}
    formulas = " + ".join([*ties, "outRate"]), " + ".join([*shape, 'RateX("z")'])
    (period,) = model_of(network_of([start, start], levels, directed), *formulas).periods
    statistics = np.array(
        [
            np.append(
                [(a != start).sum(), *(twin.tie_statistic(name, start, a) for name in [*ties, "outRate"])],
                [abs(z - levels[0]).sum(), *(twin.level_statistic(name, start, z) for name in [*shape, 'RateX("z")'])],
            )
            for a, z in states
        ]
    )
    choices = []
    for (a, z), i in itertools.product(states, range(3)):
        steps, gains = twin.level_gains(shape, a, z, i)
        ends = [place[toggled(a, i, j, directed).tobytes(), z.tobytes()] for j in range(3)]
        ends += [place[a.tobytes(), (z + step * (np.arange(3) == i)).tobytes()] for step in steps]
        choices.append((ends, twin.tie_gains(ties, a, z, i), gains, a[i].sum(), z[i] - levels.mean()))
    ends, tie_gains, level_gains, degrees, values = map(np.array, zip(*choices, strict=True))

    def exact_means(point):
        to_ties = np.exp(point[0] + point[5] * degrees)[:, None] * softmax(tie_gains @ point[1:5], axis=1)
        to_levels = np.exp(point[6] + point[9] * values)[:, None] * softmax(level_gains @ point[7:9], axis=1)
        flows = sparse.csr_array((np.hstack([to_ties, to_levels]).ravel(), (np.arange(ends.size) // 15, ends.ravel())))
        first = np.arange(len(states)) == place[start.tobytes(), levels[0].tobytes()]
        return expm_multiply((flows - sparse.diags_array(flows.sum(axis=1))).T, 1.0 * first) @ statistics

    point, runs = np.array([0.3, -0.6, 0.7, 0.4, 1.1, 0.3, 0.2, -0.4, 1.5, 0.8]), 40_000
    drawn, scores = Process(period, point, Progress()).simulate(runs, 1)
    assert (abs(drawn.mean(axis=0) - exact_means(point)) <= 4.5 * drawn.std(axis=0) / runs**0.5).all()
    derivative = [(exact_means(point + step) - exact_means(point - step)) / 2e-4 for step in 1e-4 * np.eye(len(point))]
    products = scores[:, :, None] * (drawn - drawn.mean(axis=0))[:, None]
    assert (abs(products.mean(axis=0) - derivative) <= 4.5 * products.std(axis=0) / runs**0.5 + 1e-9).all()


@pytest.mark.parametrize("effects", ['sameX("team")', 'simX("z") + sameX("team") + outPopSqrt + altX("x")'])
def test_long_runs_agree_on_bits_and_among_strangers_also_when_the_graph_outgrows_its_room(effects, monkeypatch):
    n, random, found = 150, np.random.default_rng(1), []
    waves, levels = noisy_waves(n, True, 2, seed=1, density=0.005), random.integers(3, size=(2, n))
    network = network_of(waves, levels, x=random.normal(size=n), team=np.arange(n) % 40)
    monkeypatch.setattr(periods, "_WHOLE_UP_TO", n)
    for most in (n, 0):
        monkeypatch.setattr(periods, "_MOST_WHOLE", most)
        (period,) = model_of(network, f"density + transTies + nbrDist2 + {effects}", "linear + avSim").periods
        assert (period.strangers.n_profiles > 0) == (most == 0)
        point = np.array([2.5, -1, 0.5, 0, *[0.4] * (effects.count("+") + 1), 1, 0, 2])
        found.append(Process(period, point, Progress()).simulate(150, 1)[0])
    assert (abs(found[0].mean(axis=0) - found[1].mean(axis=0)) < 4.5 * (2 * found[0].var(axis=0) / 150) ** 0.5).all()


@pytest.mark.parametrize("directed", [True, False])
def test_gaps_are_carried_forward_held_and_left_out_as_in_rsiena(directed, walking):
    waves, random = noisy_waves(N, directed, 3, seed=3, density=0.25), np.random.default_rng(1)
    unobserved, structural = (np.array(noisy_waves(N, directed, 3, seed, 0.1, 0.7), bool) for seed in (4, 5))
    unobserved[1, :, 2] = unobserved[1, 2] = True
    unobserved &= ~structural & ~np.eye(N, dtype=bool)
    waves = waves * ~unobserved
    network = network_of(waves, random.integers(3, size=(3, N)), directed)
    for name, flags in ("unobserved", unobserved), ("structural", structural):
        rows = [gap_rows(*np.nonzero(m if directed else np.triu(m)), str(wave)) for wave, m in enumerate(flags, 1)]
        network = with_gaps(network, name, rows)
    model, start = model_of(network, "density + transTies + endowment(density)"), np.zeros((N, N), int)
    for wave, period in enumerate(model.periods):
        start, known = np.where(unobserved[wave], start, waves[wave]), ~(unobserved[wave] | unobserved[wave + 1])

        def expected(end, start=start, known=known, wave=wave):
            end = np.where(structural[wave], start, np.where(structural[wave + 1], waves[wave + 1], end)) * known
            return [
                (end != start * known).sum(),
                end.sum(),
                (end * (end @ end > 0)).sum(),
                -(start * known > end).sum(),
            ]

        assert (matrix_of(period.passage.start.ties, N, directed) == start).all()
        assert model.targets[wave] == pytest.approx(expected(waves[wave + 1]))
        process = Process(period, np.array([1.5, -0.5, 0.3, 0.2]), Progress())
        ends = [matrix_of(end.ties, N, directed) for end in process.ends(20, 1)]
        assert ((ends == start) | ~structural[wave]).all()
        assert ((ends != start) & unobserved[wave]).any()
        assert process.simulate(20, 1)[0] == pytest.approx(np.array([expected(end) for end in ends]))


def test_missing_values_are_imputed_in_runs_and_left_out_of_statistics():
    (before, after), x, levels = noisy_waves(N, True, 2, seed=1), np.arange(N) % 4 * 1.0, LEVELS * 1.0
    x[3] = levels[0, 4] = levels[1, 6] = levels[:, 7] = np.nan
    network = network_of([before, after], levels, x=x)
    model = model_of(network, 'density + altX("x") + sameX("x") + egoX("z")', "linear + avAlt")
    x, z, followed = x - np.nanmean(x), levels - np.nanmean(levels, axis=1).mean(), ~np.isnan(levels).any(axis=0)
    end = np.where(followed, z[1], 0)
    expected = [np.nansum(after * x), (after * (x[:, None] == x)).sum(), np.nansum(after.T * z[0])]
    expected += [np.nansum(abs(z[1] - z[0])), end.sum(), end @ (before @ end / np.maximum(before @ followed, 1))]
    assert model.targets[0, 2:] == pytest.approx(expected)
    assert model.values(model.start(0))[0, [4, 7]].tolist() == [LEVELS[1, 4], 1]
    assert model.values(model.start(1))[0, 6] == LEVELS[0, 6]


def test_a_behavior_that_never_falls_does_not_fall_in_runs():
    waves, levels = noisy_waves(N, True, 2, seed=1), np.array([LEVELS[0], LEVELS.max(axis=0)])
    (period,) = model_of(network_of(waves, levels), "density", "avSim").periods
    ends = np.array([end.levels[0] + 1 for end in Process(period, np.array([0, 0, 1, 0.5]), Progress()).ends(50, 1)])
    assert (ends >= levels[0]).all()
    assert (ends > levels[0]).any()


def test_rates_that_run_away_end_the_run():
    (period,) = model_of(network_of(noisy_waves(N, True, 2, seed=1), LEVELS), "density + outRate").periods
    with pytest.raises(DegeneracyError, match="grow without bound"):
        Process(period, np.array([-8, 3, 2.0]), Progress()).simulate(1, 1)


def test_each_behavior_is_measured_with_the_others_at_the_start():
    (before, after), other = noisy_waves(N, True, 2, seed=1), LEVELS[::-1, ::-1]
    network = network_of([before, after], LEVELS, y_1=other[0], y_2=other[1])
    behaviors = {"z": 'linear + effFrom("y")', "y": 'linear + effFrom("z")'}
    model = model_of(network, "density", behaviors=behaviors)
    z, y = LEVELS - LEVELS.mean(), other - other.mean()
    assert model.targets[0, [4, 7]] == pytest.approx([z[1] @ y[0], y[1] @ z[0]])
