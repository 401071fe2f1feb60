import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfit import InputError, Network
from blockfit.blocks.recovery import Clustering, RecoveryOptions, check_recovery, draw_block_model
from tests.blockfit.blocks.recovery.networks import planted, recover


@st.composite
def tiny_problems(draw):
    n_nodes = draw(st.integers(2, 14))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    tied = random.random((n_nodes, n_nodes)) < draw(st.sampled_from([0, 0.05, 0.3, 1]))
    tied[0, 1] = True
    network = Network.from_ties(n_nodes, *np.nonzero(tied), directed=draw(st.booleans()))
    levels = draw(st.lists(st.sampled_from([0, 1, 2, 20]), max_size=2))
    covariates = {f"x{bit}": random.integers(-1, count, n_nodes, np.int32) for bit, count in enumerate(levels)}
    n_blocks = draw(st.sampled_from(["auto", n_nodes]) | st.integers(1, n_nodes))
    options = {
        "structure": draw(st.sampled_from(["assortative", "general"])),
        "degree_corrected": draw(st.booleans()),
        "covariate_effects": draw(st.sampled_from(["shared", "by_block"])),
        "init": "multilevel" if n_blocks == "auto" else draw(st.sampled_from(["multilevel", "spectral", "random"])),
    }
    return network, n_blocks, covariates, options


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, derandomize=True, deadline=None)
@given(tiny_problems())
def test_any_tiny_network_gets_a_sound_answer(problem):
    network, n_blocks, covariates, options = problem
    found = recover(network, n_blocks, covariates, max_iterations=10, trace_blocks=True, **options)
    summary, tables = found.summary, found.tables()
    assert n_blocks in ("auto", summary.n_blocks)
    assert summary.block_sizes == np.bincount(found.blocks, minlength=summary.n_blocks).tolist()
    assert np.isfinite(summary.lower_bound).all()
    assert (np.diff(summary.lower_bound) >= 0).all()
    assert tables["blocks"]["node"].equals(network.ids)
    assert tables["memberships"].group_by("node").agg(pl.sum("probability"))["probability"].max() <= 1 + 1e-12
    assert tables["block_rates"]["ties"].sum() == network.n_edges
    assert dict(tables["block_trace"].select("node", "block").rows()) == dict(
        tables["blocks"].select("node", "block").rows()
    )
    sources, targets = draw_block_model(found.block_model(), 1)
    assert (sources != targets).all()


def test_isolates_are_spread_by_the_blocks_shares_and_change_nothing_else():
    core = planted([90, 30])
    found = recover(Network.from_ties(2120, core.sources, core.targets, directed=False), 2)
    assert found.summary.lower_bound == recover(core, 2).summary.lower_bound
    assert found.summary.n_isolates == 2000
    assert "Isolates (2,000)" in found.warnings[0]
    assert found.blocks[120:].mean() == pytest.approx(0.25, abs=0.03)
    assert found.tables()["memberships"].filter(node="2120").rows() == [("2120", 1, 0.75), ("2120", 2, 0.25)]


def test_empty_and_one_node_blocks_are_reported():
    found = recover(planted([8, 8], 1, 0), 16, structure="general")
    assert found.summary.block_sizes[-1] == 0
    assert "ended empty" in found.warnings[0]
    star = Network.from_ties(30, np.zeros(29, int), np.arange(1, 30), directed=False)
    found = recover(star, 2, structure="general", degree_corrected=False)
    assert found.summary.block_sizes == [29, 1]
    assert "one node" in found.warnings[0]


def path(n_nodes):
    return Network.from_ties(n_nodes, np.arange(n_nodes - 1), np.arange(1, n_nodes), directed=False, side=[0] * n_nodes)


@pytest.mark.parametrize(
    ("n_nodes", "n_blocks", "options", "message"),
    [
        (1, 1, {}, "no ties"),
        (10, 11, {}, "has 10 nodes"),
        (600, 501, {"structure": "general"}, "at most 500 blocks"),
        (600, 501, {"init": "spectral"}, "at most 500 blocks"),
        (30_001, 2, {"init": "walktrap"}, "at most 30,000 nodes"),
        (10, "auto", {"init": "random"}, "needs a number"),
        (10, 2, {"init": "attribute"}, "init_attribute"),
        (10, 2, {"init": "spectral", "init_attribute": "side"}, "one of them"),
        (10, 2, {"init_attribute": "sid"}, "Did you mean 'side'"),
        (10, 2, {"compare_with": "sid"}, "Did you mean 'side'"),
    ],
)
def test_what_cannot_be_done_is_refused(n_nodes, n_blocks, options, message):
    with pytest.raises(InputError, match=message):
        check_recovery(path(n_nodes), n_blocks, RecoveryOptions(**options), {})


def test_too_many_covariates_are_refused_only_if_they_are_used():
    covariates = {str(number): np.zeros(10, np.int32) for number in range(9)}
    with pytest.raises(InputError, match="use_covariates"):
        recover(path(10), 2, covariates)
    assert recover(path(10), 2, covariates, use_covariates=False).summary.covariates == []
    assert "leave out" in Clustering.known(path(10), "side", covariates=covariates).warnings[0]


@pytest.mark.parametrize("structure", ["assortative", "general"])
def test_blocks_that_the_ties_do_not_support_come_with_a_warning(structure):
    found = recover(planted([200], 0.1), 3, structure=structure, restarts=2)
    assert found.summary.hard_memberships
    assert "may be noise" in found.warnings[0]
    assert min(found.summary.block_sizes) > 20
    continued = recover(found.network, 3, structure=structure, start=found).summary
    assert continued.hard_memberships
    assert continued.lower_bound[0] == pytest.approx(found.summary.lower_bound[-1], rel=1e-5)
    assert (np.diff(found.summary.lower_bound) >= 0).all()
