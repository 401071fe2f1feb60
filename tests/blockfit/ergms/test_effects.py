import itertools

import numpy as np
import pytest
from scipy import linalg, optimize
from scipy.special import expit, logsumexp

import blockfit
from blockfit import InputError, Network, Progress
from blockfit.ergms.effects.gaussian import Gaussian
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.sampler.chain import Chains, FixedEffects, Sampler
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column
from tests.blockfit.ergms.planted import FORMULA, with_effects
from tests.blockfit.ergms.test_exactness import Case, assert_means


@pytest.mark.parametrize("space", ["every graph", "held ties", "between groups"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_chain_with_effects_on_both_sides_has_the_exact_distribution(directed, space):
    case = Case(directed, ["edges", "triangle", 'nodematch("h")'], space)
    structure = Structure.of(directed, np.arange(case.network.n_nodes) // 2, has_between=True)
    values = np.random.default_rng(1).normal(size=(structure.n_rows, structure.width))
    side, (i, j) = case.pairs[:, 0] // 2 != case.pairs[:, 1] // 2, case.pairs.T
    gains = values[i, 2 * side] + values[j, 2 * side + 1] if directed else values[i, 1 * side] + values[j, 1 * side]
    coefficients, (block,) = np.array([-0.8, 0.3, 1.2]), case.local.blocks
    sampler = Sampler(case.local, coefficients, Progress(), FixedEffects(structure.ends, values))
    drawn = Chains(sampler, [block]).start([block.space.held_first(block.ties)], 1).sample(20_000, 30)[..., :3]
    energies = case.statistics @ coefficients + case.tied @ gains
    assert_means(drawn, case.statistics, np.exp(energies - logsumexp(energies)))


def test_the_gaussian_stand_in_equals_dense_algebra():
    random, blocks = np.random.default_rng(1), np.array([0, 0, 1, 2, 1, 0, 2])
    structure, roots = Structure.of(False, blocks, has_between=True), random.normal(size=(7, 2, 2))
    variances, residuals, pull = (
        np.array([0.5, 0.2, 0.3, 0.4, 0.7]),
        random.normal(size=(7, 2)),
        random.normal(size=(10, 2)),
    )
    gaussian, curvature = Gaussian(structure, variances, roots @ roots.mT), linalg.block_diag(*roots @ roots.mT)
    of_nodes, of_blocks = structure.roots(variances)
    loading = np.hstack([np.kron(np.eye(7), of_nodes), np.kron(np.eye(3)[blocks], of_blocks)])
    covariance = np.linalg.inv(np.eye(20) + loading.T @ curvature @ loading)
    whitened = covariance @ (loading.T @ residuals.ravel() + pull.ravel())
    assert [each.ravel() for each in gaussian.solve(residuals, pull)] == [
        pytest.approx(whitened),
        pytest.approx(loading @ whitened),
    ]

    answers, totals = curvature @ loading @ covariance, np.kron(np.eye(3)[blocks].T, np.eye(2))
    squares = (answers @ answers.T).reshape(7, 2, 7, 2)[range(7), :, range(7)]
    assert gaussian.prior_squares[0] == pytest.approx(gaussian.by_block(squares))
    assert gaussian.prior_squares[1] == pytest.approx(
        (totals @ answers @ answers.T @ totals.T).reshape(3, 2, 3, 2)[range(3), :, range(3)]
    )
    own = linalg.block_diag(*[of_nodes] * 7, *[of_blocks] * 3)
    assert gaussian.posterior(residuals)[1].ravel() == pytest.approx(np.diag(own @ covariance @ own.T))


def tiny_blocks(n_blocks, values, seed):
    """Blocks of four, with the exact marginal likelihood of edges, triangle and the variances of nodes and blocks."""
    graphs = np.array(list(dense.all_graphs(4, False)))
    degrees, triangles = graphs.sum(axis=1), np.trace(graphs @ graphs @ graphs, axis1=1, axis2=2) / 6
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    grid, masses = (
        np.array(list(itertools.product(nodes, repeat=4))),
        np.prod(list(itertools.product(weights, repeat=4)), axis=1),
    )

    def log_chances(values):
        effects = grid @ linalg.sqrtm(abs(values[2]) * np.eye(4) + abs(values[3]) / 4).real
        energies = effects @ degrees.T + values[0] * degrees.sum(axis=1) / 2 + values[1] * triangles
        return logsumexp(
            energies - logsumexp(energies, axis=1, keepdims=True), b=masses[:, None] / masses.sum(), axis=0
        )

    chosen = np.random.default_rng(seed).choice(64, n_blocks, p=np.exp(log_chances(values)))
    block, i, j = np.nonzero(graphs[chosen])
    network = Network.from_ties(
        4 * n_blocks, 4 * block + i, 4 * block + j, directed=False, team=np.arange(4 * n_blocks) // 4
    )
    return network, lambda values: -log_chances(values)[chosen].sum()


@pytest.mark.validation
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_on_tiny_blocks_the_default_equals_numerical_integration(seed):
    truth, steps = [-0.6, 0.4, 0.7, 0.5], 0.01 * np.eye(4)
    network, loss = tiny_blocks(400, truth, seed)
    best = optimize.minimize(loss, truth, bounds=[(None, None)] * 2 + [(1e-6, None)] * 2)
    corners = [(a, b) for a in (1, -1) for b in (1, -1)]
    hessian = [[sum(a * b * loss(best.x + a * x + b * y) for a, b in corners) / 4e-4 for x in steps] for y in steps]
    errors = np.sqrt(np.diag(np.linalg.inv(hessian)))

    fit = blockfit.hergm(network, "edges + triangle", blocks="team", log_likelihood=True)
    rows = fit.within.coefficients + fit.within.effects.node_variances + fit.within.effects.block_variances
    print(f"\nin standard errors {((column(rows) - best.x) / errors).round(2)}; {fit.log_likelihood + best.fun:.2f}")
    assert (abs(column(rows) - best.x) < 3.5 * np.array([0.1, 0.1, 0.2, 0.2]) * errors).all()  # the default tolerances
    assert column(rows, "std_error") == pytest.approx(errors, rel=0.2)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=0.5 + 4 * fit.log_likelihood_error)


def test_tiny_blocks_get_effects_by_default_only_if_they_are_many():
    few, many = (
        blockfit.hergm(
            tiny_blocks(count, [-0.6, 0.4, 0.7, 0.5], 1)[0], "edges", blocks="team", monte_carlo_tolerance=0.5
        )
        for count in (30, 100)
    )
    assert few.within.effects is None
    assert "too small and too few" in few.fitted_as
    assert many.within.effects.node_variances[0].estimate > 0.2


@pytest.fixture(scope="module")
def hubs():
    network, _ = with_effects([40] * 20, degree=8, closure=0, spread=0.7, seed=1)
    return network, blockfit.hergm(network, FORMULA, blocks="team", monte_carlo_tolerance=0.25)


def test_hubs_are_not_taken_for_closure_and_their_effects_are_found(hubs):
    network, fit = hubs
    assert abs(fit.within.coefficients[2].z) < 3
    as_written = blockfit.hergm(
        network, FORMULA, blocks="team", method="mle", log_likelihood=False, monte_carlo_tolerance=0.3
    )
    assert as_written.within.coefficients[2].z > 5
    assert "far from the data within blocks: spread of degrees" in as_written.warnings[0]
    assert not fit.warnings
    for variance in fit.within.effects.node_variances:
        assert variance.estimate == pytest.approx(0.49, abs=3.5 * variance.std_error)
    table, truth = fit.tables["node_effects"], network.attribute("a").to_numpy()
    assert ((table["within"].to_numpy() - truth) / table["within.sd"].to_numpy()).std() == pytest.approx(1, abs=0.15)


def test_draws_have_these_nodes_degrees_or_new_ones(hubs):
    network, fit = hubs

    def degrees(drawn):
        return np.bincount(np.r_[drawn.sources, drawn.targets], minlength=800)

    for effects, least, most in (("fitted", 0.6, 0.95), ("new", -0.15, 0.15)):
        drawn = degrees(blockfit.simulate(fit, effects=effects).drawn_network())
        assert least < np.corrcoef(drawn, degrees(network))[0, 1] < most
        assert drawn.std() == pytest.approx(degrees(network).std(), rel=0.2)
    checked = blockfit.gof(fit, n_simulations=30, statistics=["degree", "esp"])
    assert "Nothing fits clearly badly" in checked.verdict
    assert "fitted to these same ties" in checked.reuse_note


def test_predictions_add_the_effects_or_average_over_them(hubs):
    network, fit = hubs
    group, nodes, blocks = (
        network.attribute("group").to_numpy(),
        fit.tables["node_effects"],
        fit.tables["block_effects"],
    )
    odds = column(fit.between.coefficients) @ [1, group[0] == group[799]]
    own, averaged = (
        blockfit.predict(fit, pairs=[("1", "800")], effects=which).tables["predictions"]["probability"][0]
        for which in ("fitted", "new")
    )
    assert own == pytest.approx(expit(odds + nodes["between"][[0, 799]].sum() + blocks["between"][[0, 19]].sum()))
    variance = fit.within.effects.node_variances[1].estimate + fit.within.effects.block_variances[1].estimate
    assert averaged == pytest.approx(expit(odds + variance), rel=0.02)


def test_compare_estimates_the_likelihood_that_the_default_left_out(hubs):
    network, fit = hubs
    assert fit.aic is None
    best, plain = blockfit.compare(blockfit.hergm(network, "edges", blocks="team", method="mle"), fit).fits
    assert (best.formula, best.n_parameters) == (FORMULA, 10)
    assert plain.aic_difference > 500 > 20 * plain.aic_difference_error


def test_a_directed_ergm_finds_correlated_senders_and_receivers():
    random = np.random.default_rng(1)
    sends, receives = random.multivariate_normal([0, 0], [[0.6, -0.3], [-0.3, 0.4]], 500).T
    tied = random.random((500, 500)) < expit(sends[:, None] + receives - 4.3)
    fit = blockfit.ergm(
        Network.from_ties(500, *np.nonzero(tied), directed=True),
        "edges + mutual",
        node_effects=True,
        log_likelihood=False,
        monte_carlo_tolerance=0.25,
    )
    rows = fit.coefficients + fit.effects.node_variances + fit.effects.node_correlations
    assert (abs(column(rows) - [-4.3, 0, 0.6, 0.4, -0.3 / 0.24**0.5]) < 3.5 * column(rows, "std_error")).all()
    assert blockfit.simulate(fit, n_simulations=6).mean_statistics["edges"] == pytest.approx(tied.sum(), rel=0.05)


def test_a_tergm_s_nodes_keep_their_effects_from_wave_to_wave_and_it_can_be_tapered():
    formula = "Form(~edges + triangle) + Persist(~edges)"
    options = {"node_effects": True, "taper": True, "log_likelihood": False, "monte_carlo_tolerance": 0.4}
    fit = blockfit.tergm(waves := blockfit.example_waves(), formula, blocks="classroom", **options)
    assert [row.name for row in fit.effects.node_variances][::2] == ["Form~within.sender", "Persist~within.sender"]
    assert fit.tables["node_effects_form"]["node"].equals(waves.ids, check_names=False)
    assert fit.taper.statistics == ["Form~edges", "Form~triangle", "Persist~edges"]
    for row in blockfit.gof(fit, n_simulations=8, statistics=[]).statistics["model"]:
        assert row.mean == pytest.approx(row.observed, rel=0.15)


def test_effects_are_refused_where_they_cannot_be_fitted():
    network = blockfit.example_network()
    with pytest.raises(InputError, match="need maximum likelihood"):
        blockfit.hergm(network, "edges", n_blocks=3, method="mple", node_effects=True)
    with pytest.raises(InputError, match="may have 150 coefficients"):
        blockfit.ergm(network, "edges + sociality", node_effects=True)
