"""The kind `tergm`: a temporal ERGM, with or without blocks."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots
from blockfit.analyses.cluster import BlocksSpec
from blockfit.analyses.figures import fit_plots
from blockfit.analyses.findings import of_coefficients
from blockfit.analyses.fitting import fit_tables, fitting_cost, misfit_warnings, stored_parameters
from blockfit.analyses.hergm import membership_of
from blockfit.analyses.temporal import TemporalResult, TemporalSpec
from blockfit.blocks.between import PREFIX
from blockfit.blocks.recovery import ClusteringSummary
from blockfit.dynamic.forecast import Dynamics
from blockfit.dynamic.panel import Panel
from blockfit.dynamic.tergm import Tergm, fit_tergm, options_by_part
from blockfit.dynamic.transitions import Transitions
from blockfit.ergms.constraints import ConstraintOptions
from blockfit.ergms.estimation import check_method
from blockfit.ergms.estimation.mixed import check_effects
from blockfit.ergms.fit import Fit
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import joined
from blockfit.errors import InputError
from blockfit.network.network import GAPS, Network
from blockfit.progress import Progress


class TergmSpec(ConstraintOptions, TemporalSpec, FitOptions, BlocksSpec):
    """Blocks are recovered from the union of the fitted waves, unless `wave` or `window` chooses other ties."""

    kind: Literal["tergm"]
    allows = GAPS
    formula: str = Field(examples=["Form(~edges + mutual) + Persist(~edges)", "edges + mutual + stability + delrecip"])
    """`Form(~terms) + Persist(~terms)`, or with `Diss` for `Persist`. For an unseparated model: `Cross(~terms)` or
    plain terms, with `Change(~terms)`, `stability` or `delrecip`."""
    method: Literal["mle", "mple"] = "mle"
    """Conditional maximum likelihood, or pseudolikelihood."""
    missing: Literal["refuse", "never_match", "level"] = "refuse"
    """What to do with nodes that lack an attribute of the model."""

    @property
    def has_blocks(self) -> bool:
        return any([self.blocks, self.clustering_id, self.n_blocks, self.continue_from])

    def network_of_blocks(self, panel: Panel, inputs: Inputs) -> Network:
        return panel.union() if self.wave is None and self.window is None else self.network(inputs)

    def dynamics(self, fit_id: str, inputs: Inputs) -> Dynamics:
        fit, panel, blocks = inputs.job(fit_id), self.panel(inputs), None
        if self.has_blocks:
            blocks = membership_of(self.stored_clustering(fit_id, panel.waves[0], {}, inputs))
        assert isinstance(fit.result, TergmResult)
        coefficients = stored_parameters(fit, "within"), stored_parameters(fit, "between")
        return Tergm(
            Transitions(panel, self.formula, self.missing, self.constraints),
            blocks,
            *coefficients,
            fit.result.taper,
            fit.tables,
        )


class TergmResult(Fit, TemporalResult):
    """With blocks, the coefficients and the likelihood are those within them."""

    between: Fit | None = None
    clustering: ClusteringSummary | None = None

    def __str__(self) -> str:
        return Fit.__str__(self) + (f"\n\nBetween blocks\n{self.between}" if self.between else "")

    def _finding(self) -> str:
        return of_coefficients(self.coefficients, "In the next wave, ties are") + self.of_holdout()


def check(spec: TergmSpec, inputs: Inputs) -> Cost:
    panel = spec.panel(inputs)
    transitions, costs, sizes = Transitions(panel, spec.formula, spec.missing, spec.constraints), [], [panel.n_nodes]
    network = spec.network_of_blocks(panel, inputs)
    if spec.has_blocks:
        if clustering := spec.given_clustering(network, {}, inputs):
            sizes = clustering.summary.block_sizes
        else:
            costs.append(spec.recovery_cost(network, {}, inputs))
            sizes = spec.likely_block_sizes(panel.n_nodes)
    ties = sum(wave.n_edges for wave in panel.waves)
    for part, options in options_by_part(transitions, spec).items():
        model = transitions.parts[part].with_offsets(options.offset_coefficients)
        if spec.constraints or transitions.has_unobserved:
            check_method(observed := transitions.observed(part), options)
            if observed.space.bounds and spec.has_blocks:
                raise InputError("A temporal model takes bounds on degrees only without blocks.")
        check_effects(len(model.statistics) * bool(spec.node_effects))
        costs.append(fitting_cost(model, options, sizes * (len(panel) - 1), len(model.statistics), ties))
    return Cost(2 * max(cost.memory_bytes for cost in costs), sum(cost.seconds for cost in costs))


def run(spec: TergmSpec, inputs: Inputs, progress: Progress) -> Outcome[TergmResult]:
    panel, clustering, blocks = spec.panel(inputs), None, None
    transitions = Transitions(panel, spec.formula, spec.missing, spec.constraints)
    if spec.has_blocks:
        network = spec.network_of_blocks(panel, inputs)
        clustering = spec.given_clustering(network, {}, inputs) or spec.recover(network, {}, inputs, progress)
        blocks = membership_of(clustering)
    found = fit_tergm(transitions, blocks, spec, spec.seed, progress)
    apart = [replace(part, summary=part.summary.renamed(PREFIX.__add__)) for part in filter(None, [found.between])]
    whole = joined([found.within, *apart])
    tables = fit_tables(whole, sum(len(part.summary.coefficients) for part in apart))
    values = (tables["parameters"].filter(part=part)["value"].to_numpy(writable=True) for part in ("within", "between"))
    dynamics = Tergm(transitions, blocks, next(values), next(values), found.within.summary.taper, tables)

    warnings = panel.warnings + transitions.warnings + (clustering.warnings if clustering else []) + whole.warnings
    result = TergmResult(
        **dict(found.within.summary),
        between=found.between.summary if found.between else None,
        clustering=clustering.summary if clustering else None,
        waves=panel.labels,
        holdout=spec.scored(dynamics, inputs, progress),
        warnings=list(dict.fromkeys(misfit_warnings(found.within.summary) + warnings)),
    )
    return Outcome(result, tables | (clustering.node_tables() if clustering else {}))


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, TergmResult)
    parts: dict[str, Fit] = {"Coefficients": result}
    if result.between:
        parts = {"Within blocks": result, "Between blocks": result.between}
    return fit_plots(job, parts) | result.holdout_plots()


TERGM = Analysis(
    kind="tergm",
    title="Temporal ERGM",
    summary="Fit a temporal ERGM to a network's waves.",
    spec=TergmSpec,
    result=TergmResult,
    check=check,
    run=run,
    examples=[
        {
            "kind": "tergm",
            "network_id": "example-panel",
            "formula": 'Form(~edges + mutual + nodematch("classroom")) + Persist(~edges)',
        },
        {"kind": "tergm", "network_id": "example-panel", "formula": "edges + stability + delrecip", "holdout": True},
    ],
    role="fit",
    plots=plots,
)
