"""The kind `dynamic_mmsb`: mixed memberships that drift from wave to wave."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots
from blockfit.analyses.temporal import TemporalResult, TemporalSpec
from blockfit.blocks.recovery import RecoveryOptions, check_recovery, recover_blocks
from blockfit.blocks.recovery.options import Structure
from blockfit.dynamic.drifting import Drifting, fit_drifting
from blockfit.dynamic.forecast import Dynamics
from blockfit.plots.waves import membership_paths
from blockfit.progress import Progress


class DynamicMmsbSpec(TemporalSpec):
    kind: Literal["dynamic_mmsb"]
    n_communities: int = Field(ge=2, le=100)
    drift: float = Field(default=0.5, ge=0.01, le=10)
    """The standard deviation of a wave's step in the random walk, on the scale of log memberships."""
    start: Structure = "assortative"
    """The block model that is recovered from the union of the waves, to start from. B is always a full matrix."""
    max_iterations: int = Field(default=2000, ge=1, le=100_000)

    def dynamics(self, fit_id: str, inputs: Inputs) -> Dynamics:
        fit, panel = inputs.job(fit_id), self.panel(inputs)
        assert isinstance(fit.result, DynamicMmsbResult)
        means, spreads = (
            fit.tables["positions"][name].to_numpy().reshape(len(panel), panel.n_nodes, -1) for name in ("mean", "sd")
        )
        return Drifting(panel, means, spreads, np.array(fit.result.block_matrix), self.drift)


class DynamicMmsbResult(TemporalResult):
    block_matrix: list[list[float]]
    """B: the probability of a tie from a pure member of each community (a row) to one of each."""
    community_sizes: list[list[float]]
    """By wave: the sum of the memberships in each community."""
    n_switches: int
    """How often a node's largest community differs from that in the wave before."""
    lower_bound: list[float]
    """The mean of its noisy estimates over each 25 steps."""
    converged: bool


def check(spec: DynamicMmsbSpec, inputs: Inputs) -> Cost:
    panel = spec.panel(inputs)
    check_recovery(panel.union(), spec.n_communities, RecoveryOptions(structure=spec.start), {})
    values, ties = len(panel) * panel.n_nodes * spec.n_communities, sum(wave.n_edges for wave in panel.waves)
    return Cost(300 * values + 200 * ties, min(spec.max_iterations, 500) * (1e-7 * (values + ties) + 3e-4 * len(panel)))


def run(spec: DynamicMmsbSpec, inputs: Inputs, progress: Progress) -> Outcome[DynamicMmsbResult]:
    panel, count = spec.panel(inputs), spec.n_communities
    blocks = recover_blocks(panel.union(), count, RecoveryOptions(structure=spec.start), {}, spec.seed, progress).blocks
    climb = fit_drifting(panel, blocks, count, spec.drift, spec.max_iterations, spec.seed, progress)
    model, weights = climb.model, []
    for number in range(len(panel)):
        progress.report("memberships", number / len(panel))
        weights.append(model.memberships(number, progress))
    memberships, largest = np.array(weights), np.argmax(weights, axis=2)

    wave, node, community = np.indices(memberships.shape).reshape(3, -1)
    keys = pl.DataFrame(
        {
            "node": panel.waves[0].ids.gather(node),
            "wave": pl.Series(panel.labels).gather(wave),
            "community": community + 1,
        }
    )
    present = keys.with_columns(weight=memberships.ravel()).filter(panel.present[wave, node])
    tables = {
        "memberships": present,
        "blocks": present.filter((community == largest[wave, node])[panel.present[wave, node]]).rename(
            {"community": "block"}
        ),
        "positions": keys.with_columns(mean=model.means.ravel(), sd=model.spreads.ravel()),
    }
    unfinished = [f"The lower bound was still rising after {spec.max_iterations:,} steps. Raise `max_iterations`."]
    result = DynamicMmsbResult(
        block_matrix=model.rates.tolist(),
        community_sizes=(memberships * panel.present[..., None]).sum(axis=1).tolist(),
        n_switches=int(((largest[1:] != largest[:-1]) & panel.present[1:] & panel.present[:-1]).sum()),
        lower_bound=climb.lower_bound,
        converged=climb.converged,
        waves=panel.labels,
        holdout=spec.scored(model, inputs, progress),
        warnings=panel.warnings + unfinished * (not climb.converged),
    )
    return Outcome(result, tables)


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, DynamicMmsbResult)
    return {"paths": lambda _: membership_paths(job.tables["memberships"], result.waves)} | result.holdout_plots()


DYNAMIC_MMSB = Analysis(
    kind="dynamic_mmsb",
    title="Dynamic mixed membership",
    summary="Fit mixed memberships that drift from wave to wave.",
    spec=DynamicMmsbSpec,
    result=DynamicMmsbResult,
    check=check,
    run=run,
    examples=[{"kind": "dynamic_mmsb", "network_id": "example-panel", "n_communities": 2, "max_iterations": 50}],
    role="fit",
    plots=plots,
)
