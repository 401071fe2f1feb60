"""The kind `mmsb`: each node's weights over communities, from the ties."""

from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Plots, Result, StaticSpec
from blockfit.analyses.findings import of_communities
from blockfit.analyses.sources import Wanted
from blockfit.blocks.recovery import RecoveryOptions, check_recovery, forecast_recovery
from blockfit.blocks.recovery.options import Structure
from blockfit.errors import InputError
from blockfit.mixed.choice import LIKELY_COUNT, LIKELY_TRIES
from blockfit.mixed.held_out import HeldOutScore
from blockfit.mixed.kinds import check_whole_nodes
from blockfit.mixed.mmsb import TRIAL_SWEEPS, MmsbOptions, fit_mmsb
from blockfit.mixed.pairs import SparseRates, draw_ties
from blockfit.mixed.stored import Communities, Sampled, StoredFit, factor_columns, stored_blocks
from blockfit.mixed.ties import SPARE_SLOTS, sweep_work
from blockfit.plots import mixed
from blockfit.progress import Progress
from blockfit.schema import Schema
from blockfit.simulation.mixed import MixedModel
from blockfit.simulation.models import NetworkModel
from blockfit.threads import one_blas_thread

_MOST_BRIDGES = 20
_MOST_SATURATED = 0.02


class MmsbSpec(MmsbOptions, StaticSpec):
    kind: Literal["mmsb"]
    network_id: NetworkId
    allows = ("unobserved",)

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        network, tables = self.network(inputs), inputs.job(wanted.fit_id).tables
        return MixedModel(network, stored_blocks(tables), wanted.scope, tables, network.n_edges)


class Bridge(Schema):
    node: str
    degree: int
    bridging: float
    """The degree times the chance that two of the node's ties come from different communities."""


class MmsbResult(Communities, Result):
    structure: Structure | None = None
    """That of B."""
    held_out: HeldOutScore | None
    """Of the trial that the fit went on from, before it saw those ties. Null if none was held out."""
    held_out_trace: list[float]
    """The held-out log-likelihood after each sweep of that trial."""
    bridges: list[Bridge]
    """The nodes that bridge communities most. The table `blocks` has every node's value."""

    def __str__(self) -> str:
        return f"{self.n_communities} communities" + (
            f": held-out AUC {self.held_out.auc:.3f}" if self.held_out else ""
        )

    def _finding(self) -> str:
        ranking = (
            f" A held-out tie outranks an untied pair {self.held_out.auc:.0%} of the time." if self.held_out else ""
        )
        return of_communities(self.community_sizes, self.block_matrix) + ranking


def check(spec: MmsbSpec, inputs: Inputs) -> Cost:
    network, asked = spec.network(inputs), spec.n_communities
    width, tries = (min(LIKELY_COUNT, network.n_nodes), LIKELY_TRIES) if asked == "auto" else (asked, 1)
    network.simplification_warnings()
    check_whole_nodes(network)
    if width > network.n_nodes:
        raise InputError(f"n_communities is {width:,}, but the network has only {network.n_nodes:,} nodes.")
    search = RecoveryOptions(structure=spec.structures(width, network.n_edges)[-1])
    check_recovery(network, width, search, {})
    memory, seconds = forecast_recovery(network, width, search, {})
    slots = min(network.n_nodes * width, 2 * network.n_edges + SPARE_SLOTS * network.n_nodes)
    work = sweep_work(network, width, search.structure == "general")
    sweeps = 3 * tries * TRIAL_SWEEPS + spec.most_sweeps(work) / 2
    return Cost(
        max(memory, 100 * slots + 60 * network.n_edges) + 200 * width**2, tries * seconds + 1e-9 * work * sweeps
    )


def run(spec: MmsbSpec, inputs: Inputs, progress: Progress) -> Outcome[MmsbResult]:
    network = spec.network(inputs)
    with one_blas_thread():
        fit = fit_mmsb(network, spec, spec.seed, progress)
    degrees = np.bincount(np.append(network.sources, network.targets), minlength=network.n_nodes)
    stored = StoredFit(network.ids, fit.means, degrees, fit.concentration, fit.rates.estimate, fit.rates, progress)
    bridging = degrees * (1 - fit.means.power(2).sum(axis=1)).clip(0)
    nodes = stored.tables["blocks"].with_columns(degree=degrees, bridging=bridging, **factor_columns(fit.factors))
    bridges = nodes.sort("bridging", descending=True, maintain_order=True).head(_MOST_BRIDGES)
    result = MmsbResult(
        **dict(stored.summary(fit.trace, fit.degree_shape, fit.tried)),
        structure=fit.structure,
        held_out=fit.scores[-1] if fit.scores else None,
        held_out_trace=[score.log_likelihood for score in fit.scores],
        bridges=[
            Bridge(**row) for row in bridges.filter(pl.col("bridging") > 0).select(*Bridge.model_fields).to_dicts()
        ],
        warnings=network.simplification_warnings() + stored.warnings(fit.trace, "Nodes"),
    )
    if result.held_out and result.held_out.log_likelihood <= result.held_out.baseline_log_likelihood:
        result.warnings.append(
            "The communities predict held-out ties no better than one probability, and may be noise."
        )
    if (share := fit.saturated_share(network)) > _MOST_SATURATED:
        result.warnings.append(
            f"For {share:.0%} of the ties the degree factors leave next to no chance of being absent, so the model "
            "is at its cap there. B is then too even, and its intervals do not allow for that."
        )
    return Outcome(result, stored.tables | {"blocks": nodes})


def chain_plots(result: Sampled) -> Plots:
    what = "Log-likelihood" if result.effective_draws else "Lower bound"
    found: Plots = {"lower_bound": lambda _: mixed.by_sweep(result.lower_bound, what)}
    if result.counts_tried:
        found["counts_tried"] = lambda _: mixed.counts_tried(result.counts_tried)
    return found


def community_plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, Communities)
    return {
        "memberships": lambda _: mixed.memberships(job.tables, result.n_communities),
        "block_matrix": lambda _: mixed.community_matrix(job.tables),
    } | chain_plots(result)


def plots(job: FinishedJob) -> Plots:
    assert isinstance(job.result, MmsbResult)
    trace = job.result.held_out_trace
    held_out: Plots = {"held_out": lambda _: mixed.by_sweep(trace, "Held-out log-likelihood of a pair")}
    return community_plots(job) | (held_out if trace else {})


def _warm_up() -> None:
    pure = sparse.csr_array(np.eye(2))
    draw_ties(np.eye(2), np.eye(2), True, 0, Progress())
    SparseRates(pure, np.ones((2, 2)), pure, Progress()).draw(True, 0)


MMSB = Analysis(
    kind="mmsb",
    title="Mixed membership",
    summary="Fit a mixed-membership block model: each node's weights over overlapping communities.",
    spec=MmsbSpec,
    result=MmsbResult,
    check=check,
    run=run,
    examples=[{"kind": "mmsb", "network_id": "example", "n_communities": 12, "max_iterations": 30}],
    role="fit",
    plots=plots,
    warm_up=_warm_up,
)
