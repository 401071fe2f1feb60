"""What `hergm` does by default, and how a fit leads on to the next."""

import numpy as np
import pytest
from scipy import stats

import blockfit
from blockfit import InputError, Network, Progress
from blockfit.errors import DegeneracyError
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

PUPILS = blockfit.example_network()
FORMULA = 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'
ROUGH = {"monte_carlo_tolerance": 0.3}


def triangles(n_nodes, count, n_teams, seed=1):
    """Triangles strewn at random, whatever the teams."""
    corners = np.random.default_rng(seed).integers(n_nodes, size=(count, 3))
    ends = np.vstack([corners[:, [0, 1]], corners[:, [1, 2]], corners[:, [0, 2]]])
    extra = np.random.default_rng(seed + 1).integers(n_nodes, size=(3 * count, 2))
    return Network.from_ties(n_nodes, *np.vstack([ends, extra]).T, directed=False, team=np.arange(n_nodes) % n_teams)


def test_the_default_says_what_it_fitted_and_shows_the_pseudolikelihood_meanwhile():
    seen = []

    class Watching(Progress):
        def report(self, stage, fraction, **live):
            seen.append(live.get("pseudolikelihood"))

    fit = blockfit.hergm(PUPILS, FORMULA, blocks="classroom", progress=Watching(), **ROUGH)
    quick = blockfit.hergm(PUPILS, FORMULA, blocks="classroom", method="mple")
    assert "random effects of nodes and blocks" in fit.fitted_as
    assert list(seen[-1].values()) == pytest.approx(column(quick.within.coefficients), abs=1e-4)
    assert [count.ratio for count in fit.within.check.counts] == pytest.approx([1, 1, 1], abs=0.15)
    assert "has not been checked" in quick.within.check_note
    matrix, same = dense.adjacency(PUPILS), np.equal.outer(*[PUPILS.attribute("classroom").to_numpy()] * 2)
    closed = [np.trace(np.linalg.matrix_power(each, 3)) for each in (matrix * same, matrix)]
    assert fit.triangles_across_blocks == pytest.approx(1 - closed[0] / closed[1])


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("edges + gwdegree(0.5, TRUE)", {}, "'gwdeg.fixed.0.5' already models the degrees"),
        (FORMULA, {"node_effects": False}, "they were refused"),
        (FORMULA, {"block_intercepts": True}, "random effects"),
        (FORMULA, {"block_intercepts": "covariates", "std_errors": "jackknife"}, "random effects"),
        ('edges + nodematch("gender")', {}, "random effects"),
        ("edges + triangle + offset(N(~edges, ~log(n) - 1))", {"offset_coefficients": [-1]}, "random effects"),
        ("edges + gwesp + N(~edges, ~log(n) - 1)", {"dependence": "everywhere"}, "random effects"),
    ],
)
def test_every_kind_of_spec_is_fitted_and_drawn_from(formula, options, reason):
    network = PUPILS.keep_nodes(np.arange(240) % 20 < 12 + np.arange(240) // 30)
    fit = blockfit.hergm(network, formula, blocks="classroom", monte_carlo_tolerance=0.5, **options)
    assert reason in fit.fitted_as
    drawn = blockfit.simulate(fit, n_simulations=6).tables["edges"]
    assert len(drawn) / 6 == pytest.approx(network.n_edges, rel=0.1)


def test_an_unstable_model_is_tapered_by_default_and_the_remedy_for_degeneracy_works():
    network = triangles(100, 25, 1)
    with pytest.raises(DegeneracyError, match="`taper: true`"):
        blockfit.ergm(network, "edges + triangle")
    asked = blockfit.ergm(network, "edges + triangle", taper=True, **ROUGH)
    chosen = blockfit.hergm(network, "edges + triangle", blocks="team", **ROUGH)
    assert asked.taper.statistics == chosen.within.taper.statistics == ["edges", "triangle"]
    assert "The plain model is unstable" in chosen.fitted_as
    assert asked.log_likelihood > blockfit.ergm(network, "edges").log_likelihood
    checked = blockfit.gof(asked, n_simulations=200, statistics=[])
    assert "The taper holds" in checked.reuse_note
    assert all(row.mean == pytest.approx(row.observed, rel=0.1) for row in checked.statistics["model"])


def test_closure_across_blocks_is_reported_suggested_and_fitted():
    fit = blockfit.hergm(triangles(400, 200, 4), "edges + gwesp(0.2, TRUE)", blocks="team", **ROUGH)
    assert fit.triangles_across_blocks > 0.8
    assert "`dependence: everywhere`" in fit.warnings[0]
    checked = blockfit.gof(fit, n_simulations=20, statistics=["esp"])
    assert checked.distances["esp"] > 0.3
    assert checked.suggestions[0].spec["dependence"] == "everywhere"
    better = checked.follow(1)
    assert better.within.check.counts[2].ratio == pytest.approx(1, abs=0.2)
    assert blockfit.gof(better, n_simulations=20, statistics=["esp"]).distances["esp"] < 0.1


def test_dependence_everywhere_has_the_change_statistics_of_the_whole_network():
    network = triangles(24, 14, 2)
    pairs = np.array(dense.pairs_of(24, False))
    rows, tied = dense.change_statistics(network, lambda a: np.array([np.trace(a @ a @ a) / 6]))
    same = pairs[:, 0] % 2 == pairs[:, 1] % 2
    fit = blockfit.hergm(
        network, "edges + triangle", blocks="team", dependence="everywhere", method="mple", std_errors="jackknife"
    )
    expected = dense.logistic_regression(np.c_[same, rows, ~same], tied)[0]
    assert column(fit.within.coefficients + fit.between.coefficients) == pytest.approx(expected)


def test_errors_grow_by_what_recoveries_disagree_on():
    network = triangles(200, 130, 1)
    fit = blockfit.hergm(network, "edges", n_blocks=5, **ROUGH)
    given = blockfit.hergm(network, "edges", clustering_id=fit, **ROUGH)
    assert "recoveries of the blocks" in fit.within.std_error_method
    assert fit.within.coefficients[0].estimate == given.within.coefficients[0].estimate
    assert fit.within.coefficients[0].std_error > given.within.coefficients[0].std_error


def test_two_blocks_that_agree_by_chance_give_no_tiny_error():
    one = blockfit.example_network().keep_nodes(np.arange(240) < 40)
    ends = [np.r_[end, end + 40] for end in (one.sources, one.targets)]
    twins = Network.from_ties(80, *ends, directed=False, team=np.arange(80) // 40)
    for row in blockfit.hergm(
        twins, "edges + triangle", blocks="team", method="mple", std_errors="jackknife"
    ).within.coefficients:
        assert row.std_error >= row.naive_std_error * (1 - 1e-9)


def test_a_continued_job_inherits_the_network_and_the_formula():
    first = blockfit.hergm(PUPILS, FORMULA, n_blocks=12, max_iterations=1, method="mple")
    spelled_out = blockfit.hergm(PUPILS, FORMULA, continue_from=first, method="mple")
    assert blockfit.analyse("hergm", continue_from=first, method="mple").result == spelled_out.result
    with pytest.raises(InputError, match="has no `formula` to inherit"):
        blockfit.analyse("hergm", continue_from=blockfit.cluster(PUPILS, 12))


def test_contrasts_and_wald_tests_follow_from_the_covariance_of_a_dense_regression():
    network, terms = dense.random_network(40, 0.2, True, 1), ["edges", 'nodeofactor("g")', 'absdiff("x")']
    rows, tied = dense.change_statistics(network, dense.statistics_of(network, terms))
    estimates = dense.logistic_regression(rows, tied)[0]
    covariance = np.linalg.inv(rows.T / (2 + 2 * np.cosh(rows @ estimates)) @ rows)
    fit = blockfit.ergm(network, " + ".join(terms))
    assert fit.tables["covariance"].drop("term").to_numpy() == pytest.approx(covariance, rel=1e-4)

    names, weights = ["nodeofactor.g.b", "nodeofactor.g.c"], np.array([0, 1, -1, 0])
    found = blockfit.contrast(fit, terms=names, contrasts=[dict(zip(names, [1, -1], strict=True))], level=0.9)
    difference = found.coefficients[2]
    assert difference.term == "nodeofactor.g.b - nodeofactor.g.c"
    interval = stats.norm.interval(0.9, weights @ estimates, np.sqrt(weights @ covariance @ weights))
    assert (difference.ci_low, difference.ci_high) == pytest.approx(interval, rel=1e-4)
    statistic = estimates[1:3] @ np.linalg.solve(covariance[1:3, 1:3], estimates[1:3])
    assert (found.wald_test.degrees_of_freedom, found.wald_test.p_value) == (
        2,
        pytest.approx(stats.chi2.sf(statistic, 2), rel=1e-4),
    )
    with pytest.raises(InputError, match="Did you mean 'edges'"):
        blockfit.contrast(fit, terms=["edge"])


def test_attributes_in_tiny_units_change_no_verdict():
    sizes = {unit: unit * np.random.default_rng(1).random(240) for unit in (1, 1e-170)}
    verdicts = []
    for size in sizes.values():
        network = Network.from_ties(240, PUPILS.sources, PUPILS.targets, directed=False, size=size)
        verdicts.append(
            blockfit.gof(blockfit.ergm(network, 'edges + nodecov("size")'), n_simulations=20, statistics=[]).verdict
        )
    assert verdicts[0] == verdicts[1]
