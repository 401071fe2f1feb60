"""The kind `dynamic_mmsb`: mixed memberships that drift from wave to wave."""

from typing import Literal

import numpy as np
import polars as pl

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots
from blockfit.analyses.findings import counted, of_communities
from blockfit.analyses.mmsb import chain_plots
from blockfit.analyses.temporal import TemporalResult, TemporalSpec
from blockfit.blocks.recovery import RecoveryOptions, check_recovery
from blockfit.dynamic.drifting import TRIAL_SWEEPS, Drifting, DriftOptions, fit_drifting
from blockfit.dynamic.forecast import Dynamics
from blockfit.dynamic.langevin import draw_count, sweep_work
from blockfit.mixed.choice import LIKELY_COUNT, LIKELY_TRIES
from blockfit.mixed.stored import Sampled, factor_columns, matrix_warnings, sampled, stored_factors
from blockfit.plots.waves import membership_paths
from blockfit.progress import Progress
from blockfit.threads import one_blas_thread


class DynamicMmsbSpec(DriftOptions, TemporalSpec):
    kind: Literal["dynamic_mmsb"]

    def dynamics(self, fit_id: str, inputs: Inputs) -> Dynamics:
        fit, panel = inputs.job(fit_id), self.panel(inputs)
        assert isinstance(fit.result, DynamicMmsbResult)
        table, shape = fit.tables["positions"], (len(panel), panel.n_nodes, len(fit.result.block_matrix))
        if (draws := table.select("^draw_.*$")).width:
            centres, spreads = draws.to_numpy().T.reshape(-1, *shape), np.zeros(shape)
        else:
            centres, spreads = table["mean"].to_numpy().reshape(1, *shape), table["sd"].to_numpy().reshape(shape)
        factors = stored_factors(fit.tables.get("degree_factors", panel.waves[0].ids.to_frame()))
        drift = fit.result.drift or self.drift
        assert drift is not None
        return Drifting(panel, centres, spreads, np.array(fit.result.block_matrix), drift, factors)


class DynamicMmsbResult(Sampled, TemporalResult):
    n_communities: int | None = None
    block_matrix: list[list[float]]
    """B: the probability of a tie from a pure member of each community (a row) to one of each."""
    community_sizes: list[list[float]]
    """By wave: the sum of the memberships in each community."""
    n_switches: int
    """How often a node's largest community differs from that in the wave before: the posterior mean of that count."""
    drift: float | None = None
    drift_low: float | None = None
    drift_high: float | None = None
    """The ends of its 95% interval."""

    def _finding(self) -> str:
        switches = (
            f" Over {counted(len(self.waves), 'wave')}, nodes change their main one {counted(self.n_switches, 'time')}."
        )
        return of_communities(self.community_sizes[-1], self.block_matrix) + switches + self.of_holdout()


def check(spec: DynamicMmsbSpec, inputs: Inputs) -> Cost:
    panel, asked = spec.panel(inputs), spec.n_communities
    width, tries = (min(LIKELY_COUNT, panel.n_nodes), LIKELY_TRIES) if asked == "auto" else (asked, 1)
    check_recovery(panel.union(), width, RecoveryOptions(structure=spec.structures(width)[0]), {})
    values, ties = len(panel) * panel.n_nodes * width, sum(wave.n_edges for wave in panel.waves)
    work = sweep_work(panel, width)
    return Cost(
        (300 + 20 * draw_count(values)) * values + 200 * ties,
        1e-9 * work * (tries * TRIAL_SWEEPS + spec.most_sweeps(work) / 2),
    )


def run(spec: DynamicMmsbSpec, inputs: Inputs, progress: Progress) -> Outcome[DynamicMmsbResult]:
    panel = spec.panel(inputs)
    with one_blas_thread():
        fit = fit_drifting(panel, spec, spec.seed, progress)
    progress.report("tables", 0)
    model, (memberships, means, squares, *_) = fit.model, fit.chain.kept
    draws = {f"draw_{number}": draw.ravel() for number, draw in enumerate(model.centres, 1)}
    largest = memberships.argmax(axis=2)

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
        "positions": keys.with_columns(mean=means.ravel(), sd=np.sqrt((squares - means**2).clip(0)).ravel(), **draws),
        "degree_factors": pl.DataFrame({"node": panel.waves[0].ids, **factor_columns(model.factors)}),
    }
    result = DynamicMmsbResult(
        **dict(sampled(fit.trace, fit.rates, fit.chain.degree_shape, fit.tried)),
        n_communities=len(model.rates),
        block_matrix=model.rates.tolist(),
        community_sizes=memberships.sum(axis=1).tolist(),
        n_switches=round(fit.chain.n_switches),
        drift=model.drift,
        drift_low=fit.drift.low[0],
        drift_high=fit.drift.high[0],
        waves=panel.labels,
        holdout=spec.scored(model, inputs, progress),
        warnings=panel.warnings + matrix_warnings(fit.trace, fit.rates),
    )
    return Outcome(result, tables)


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, DynamicMmsbResult)
    own: Plots = {"paths": lambda _: membership_paths(job.tables["memberships"], result.waves)}
    return own | result.holdout_plots() | chain_plots(result)


DYNAMIC_MMSB = Analysis(
    kind="dynamic_mmsb",
    title="Dynamic mixed membership",
    summary="Fit mixed memberships that drift from wave to wave.",
    spec=DynamicMmsbSpec,
    result=DynamicMmsbResult,
    check=check,
    run=run,
    examples=[{"kind": "dynamic_mmsb", "network_id": "example-panel", "n_communities": 2, "max_iterations": 12}],
    role="fit",
    plots=plots,
)
