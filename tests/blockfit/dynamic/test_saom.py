from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import BlockfitError, InputError, Network
from blockfit.dynamic.saom.effects.__main__ import table
from blockfit.dynamic.saom.effects.definition import EFFECTS
from blockfit.network.gaps import gap_rows, silent_rows, with_gaps
from tests.blockfit.dynamic.dense_actors import simulated_panel
from tests.blockfit.dynamic.panels import noisy_waves, with_waves
from tests.blockfit.ergms.dense import column

TIES, SHAPE = 'density + recip + simX("z")', {"z": "linear + quad + avAlt"}


@pytest.fixture(scope="module")
def panel():
    """Ties are returned and follow z, which follows the alters' mean."""
    return simulated_panel(80, TIES, SHAPE, [3, -2.2, 2, 3, 2, 0, -0.5, 1.5], seed=1)


@pytest.fixture(scope="module")
def fit(panel):
    return blockfit.saom(panel, f"{TIES} + test(outAct)", behaviors=SHAPE)


def by_term(rows):
    return {row.term: row for row in rows}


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


def test_selection_and_influence_are_recovered(fit):
    assert list(by_term(fit.coefficients))[4:] == ["simX.z", "z~rate.1", "z~rate.2", "z~linear", "z~quad", "z~avAlt"]
    gaps = column(fit.coefficients, "estimate") - [3, 3, -2.2, 2, 3, 2, 2, 0, -0.5, 1.5]
    assert (abs(gaps) < 3 * column(fit.coefficients, "std_error")).all()
    assert min(test.p_value for test in [*fit.score_tests, fit.time_tests[-1]]) > 0.01
    assert [test.degrees_of_freedom for test in fit.time_tests] == [1] * 6 + [6]


def test_the_tables_of_selection_and_influence_add_up_the_effects(panel, fit):
    beta = {row.term: row.estimate for row in fit.coefficients}
    mean = np.mean([panel.attributes[f"z_{wave}"] for wave in (1, 2, 3)])
    ego, alter, utility = fit.tables["influence"].select("ego", "alter", "utility").to_numpy().T
    slopes = beta["z~linear"] + beta["z~quad"] * (ego - mean) + beta["z~avAlt"] * (alter - mean)
    assert utility == pytest.approx((ego - mean) * slopes)
    ego, alter, utility, errors = fit.tables["selection"].drop("attribute").to_numpy().T
    assert utility - utility[0] == pytest.approx(-beta["simX.z"] * abs(ego - alter) / 4)
    assert errors == pytest.approx(abs(utility) / by_term(fit.coefficients)["simX.z"].z)
    assert all(fit.plot(name).axes for name in ("coefficients", "selection", "influence"))


def test_a_score_test_finds_an_effect_that_was_left_out_and_goodness_of_fit_its_traces(panel, fit):
    lacking = blockfit.saom(panel, 'density + recip + test(simX("z"))', behaviors={"z": "linear + quad + test(avAlt)"})
    tests = by_term(lacking.score_tests)
    assert tests["simX.z"].z > 3
    assert tests["z~avAlt"].z > 2
    assert 1.5 < tests["simX.z"].one_step_estimate < 4.5
    assert (tests["(all)"].degrees_of_freedom, tests["(all)"].p_value < 1e-3) == (2, True)
    good, bad = (blockfit.gof(each, n_simulations=199, statistics=["degree"]) for each in (fit, lacking))
    assert min(good.joint_p_values.values()) > 0.01
    assert bad.joint_p_values["z~differences"] == 1 / 200
    assert "differences along ties of 'z'" in bad.verdict
    seen = np.bincount(np.concatenate([panel.attributes["z_2"], panel.attributes["z_3"]]))
    assert {row.value: row.observed for row in good.statistics["z~levels"]} == dict(list(enumerate(seen))[1:])
    assert good.plot("gof").axes


def test_an_effect_that_changes_between_periods_is_found_and_can_be_freed():
    formula = "density + recip + period(2):recip"
    changing = simulated_panel(80, formula, {}, [4, -2, 0.5, 2], seed=1)
    constant = blockfit.saom(changing, "density + recip")
    assert by_term(constant.time_tests)["recip"].p_value < 1e-4
    assert constant.tables["differences"].filter(term="recip", within="period 2")["z"].item() > 4
    freed = blockfit.saom(changing, formula)
    assert freed.coefficients[-1].ci_low < 2 < freed.coefficients[-1].ci_high
    assert [test.degrees_of_freedom for test in freed.time_tests] == [1, 0, 0, 1]


def test_a_forecast_draws_the_behavior_too(panel, fit):
    drawn = blockfit.simulate(fit, n_simulations=20, steps=2)
    values = drawn.tables["behaviors"]
    assert (len(values), values["value"].min(), values["value"].max()) == (20 * 80, 1, 5)
    assert 0.2 < (values["value"].to_numpy().reshape(20, 80) != panel.attributes["z_3"].to_numpy()).mean() < 0.9
    assert drawn.drawn_network(3).attributes["z"].to_list() == values.filter(simulation=3)["value"].to_list()


def test_several_networks_share_effects_and_have_rates_of_their_own():
    options = {"networks": "class"}
    network = simulated_panel(120, "density + recip", {}, [2, -1.5, 2], seed=1, n_classes=3, **options)
    fit = blockfit.saom(network, "density + recip", **options)
    assert list(by_term(fit.coefficients))[:4] == ["rate.1.1", "rate.2.1", "rate.3.1", "rate.1.2"]
    assert (
        abs(column(fit.coefficients, "estimate")[6:] - [-1.5, 2]) < 3 * column(fit.coefficients, "std_error")[6:]
    ).all()
    assert (fit.network_tests[-1].degrees_of_freedom, fit.network_tests[-1].p_value > 0.01) == (4, True)
    shared = blockfit.saom(network, "density + recip", shared_rates=True, **options)
    assert list(by_term(shared.coefficients)) == ["rate.1", "rate.2", "density", "recip"]
    holdout = blockfit.saom(network, "density + recip", holdout=True, **options).holdout
    assert holdout.n_pairs == holdout.n_scored == 3 * 40 * 39
    classes = network.attributes["class"].to_numpy()
    drawn = blockfit.simulate(fit).drawn_network(1)
    assert (classes[drawn.sources] == classes[drawn.targets]).all()


@pytest.mark.parametrize("model_type", ["forcing", "confirmation"])
def test_undirected_panels_with_a_cap(model_type):
    formula, options = "density + transTriads", {"model_type": model_type, "max_degree": 7}
    network = simulated_panel(100, formula, {}, [1.5, -1, 0.9], seed=1, directed=False, **options)
    fit = blockfit.saom(network, formula, **options)
    assert (
        abs(column(fit.coefficients, "estimate") - [1.5, 1.5, -1, 0.9]) < 3 * column(fit.coefficients, "std_error")
    ).all()
    assert blockfit.gof(fit, n_simulations=20, statistics=["degree"]).statistics["degree"][-1].value == 7


def test_nodes_that_did_not_answer_are_not_taken_to_name_nobody(panel):
    answered = np.arange(80) % 5 > 0
    kept = (panel.records["wave"] != 2).to_numpy() | answered[panel.records["source"]]
    gaps = with_gaps(replace(panel, records=panel.records.filter(kept)), "unobserved", [silent_rows(answered, "2")])
    fit = blockfit.saom(with_gaps(gaps, "structural", [gap_rows(np.array([1]), np.array([2]))]), TIES, behaviors=SHAPE)
    assert (
        abs(column(fit.coefficients, "estimate")[:4] - [3, 3, -2.2, 2]) < 3 * column(fit.coefficients, "std_error")[:4]
    ).all()
    turnover = blockfit.analyse("waves", network_id=gaps).waves[1]
    assert turnover.kept + turnover.dissolved == answered[panel.records.filter(wave=1)["source"]].sum()
    assert "1,264 pairs in all waves are unobserved" in fit.warnings[0]
    assert blockfit.gof(fit, n_simulations=99, statistics=["degree"]).joint_p_values["out_degree"] > 0.01


def test_an_attribute_gives_the_same_fit_in_any_unit(panel):
    found = []
    for unit in (1, 1e-6, 1e9):
        network = replace(panel, attributes={"income": panel.attributes["z_1"] * unit})
        fit = blockfit.saom(network, 'density + recip + altX("income") + RateX("income") + test(egoSqX("income"))')
        found.append([*column(fit.coefficients, "z")[2:], fit.score_tests[0].z])
    assert found[1:] == [pytest.approx(found[0], rel=0.15, abs=0.15)] * 2


def test_a_held_out_wave_is_foreseen_better_than_by_no_change():
    holdout = blockfit.saom(blockfit.example_waves(), 'density + recip + sameX("classroom")', holdout=True).holdout
    assert holdout.model.auc > holdout.no_change.auc


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("density + recipe", {}, "Did you mean 'recip'"),
        ("density + transTrip1", {}, "RSiena's effect 'transTrip1' is not supported"),
        ('density + simRecipX("z")', {}, r'Write simX\("v"\):recip'),
        ("recip", {}, "needs the effect density"),
        ("density + recip*density", {}, "'recip:density' is collinear"),
        ("density + recip + test(recip)", {}, "'recip' twice"),
        ("density - recip", {}, "is no effect"),
        ("density + simX", {}, r"Write it as simX\(attr\)"),
        ("density + gwespFF(0.69)", {}, "'parameter' of 'gwespFF'"),
        ("density + transTriads", {}, "Use transTrip"),
        ('density + altX("name")', {}, "holds text"),
        ('density + altX("z_2")', {}, "belongs to a later wave.*Write 'z'"),
        ("density + transTrip:recip", {}, "cannot interact"),
        ("density + recip:recip:recip:recip", {}, "at most 3"),
        ("density + creation(nbrDist2)", {}, "no sum over ties"),
        ("density + creation(outRate)", {}, "stands alone"),
        ('density + X("w")', {}, "needs a table of pairs"),
        ("density + period(3)", {}, "no period 3"),
        ("density + avSim", {}, "effect on a behavior"),
        ("density", {"behaviors": {"z": "avSim"}}, "needs the effect linear"),
        ("density", {"behaviors": {"z": "linear + quad:avSim"}}, "cannot interact"),
        ("density", {"behaviors": {"z": 'linear + effFrom("z")'}}, "Use quad"),
        ("density", {"behaviors": {"name": "linear"}}, "needs a column for each wave"),
        ("density", {"behaviors": {"half": "linear"}}, "whole numbers"),
        ("density", {"behaviors": {"ever": "linear"}}, "never falls"),
        ("density", {"behaviors": {"ever": "avSim"}}, "Nothing changes between the waves 2 and 3.*'ever~rate.2'"),
        ("density", {"max_degree": 2}, "more ties than `max_degree`"),
        ("density", {"networks": "z_1"}, "no ties between them"),
        ("density", {"model_type": "confirmation"}, "needs no confirmation"),
    ],
)
def test_what_cannot_be_fitted_is_named(panel, formula, options, cause):
    z = {wave: panel.attributes[f"z_{wave}"] for wave in (1, 2, 3)}
    more = {f"half_{wave}": z[wave] / 2 for wave in z} | {f"ever_{wave}": z[1] > 2 - (wave > 1) for wave in z}
    network = replace(panel, attributes=panel.attributes | more | {"name": z[1].cast(pl.String)})
    with pytest.raises(BlockfitError if "collinear" in cause else InputError, match=cause):
        blockfit.saom(network, formula, **options)


def test_waves_that_have_nothing_in_common_say_why_they_cannot_be_fitted():
    first = noisy_waves(12, True, 1, seed=1)[0]
    network = with_waves(Network.from_ties(12, [], [], directed=True), [first, 1 - first - np.eye(12, dtype=int)])
    with pytest.raises(BlockfitError, match=r"rate\.1"):
        blockfit.saom(network, "density")


def test_an_estimate_that_runs_off_is_named():
    first, second = noisy_waves(30, True, 2, seed=1, density=0.15)
    network = with_waves(
        Network.from_ties(30, [], [], directed=True), [first, second * (1 - second.T * np.tri(30, dtype=int))]
    )
    with pytest.raises(BlockfitError, match=r"'recip' (has no finite estimate: no run has less|runs off)"):
        blockfit.saom(network, "density + recip")


def test_the_manual_lists_every_effect_as_it_is_defined():
    manual = (Path(__file__).parents[3] / "docs" / "actors.md").read_text(encoding="utf-8")
    assert all(table(family) in manual for family in EFFECTS)
