"""The kind `hergm`: an ERGM inside each block, and independent ties between blocks."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.cluster import BlocksSpec
from blockfit.analyses.figures import block_plots, fit_plots
from blockfit.analyses.findings import counted, of_coefficients
from blockfit.analyses.fitting import (
    check_has_ties,
    design_warnings,
    fit_tables,
    fitting_cost,
    misfit_warnings,
    stored_parameters,
    with_imputed_ties,
)
from blockfit.analyses.formulas import FittingSpec
from blockfit.analyses.sources import Wanted
from blockfit.blocks.automatic import fit_automatically
from blockfit.blocks.estimation import HierarchicalFit, fit_hierarchy
from blockfit.blocks.hierarchy import Dependence, Hierarchy, check_dependence
from blockfit.blocks.recovery import Clustering, ClusteringSummary
from blockfit.blocks.uncertainty import FEW_RECOVERIES, allow_for_blocks, recover_often
from blockfit.ergms.estimation import check_fit, check_method
from blockfit.ergms.estimation.mixed import check_effects
from blockfit.ergms.fit import Fit, Method
from blockfit.ergms.model import Model
from blockfit.ergms.parameters import BlockTerms, block_specific
from blockfit.ergms.resemblance import spanning_share
from blockfit.ergms.statistics import MAX_STATISTICS, check_size
from blockfit.errors import InputError
from blockfit.example import EXAMPLE_FORMULA
from blockfit.network.levels import Levels
from blockfit.progress import Progress, Quiet
from blockfit.schema import Common
from blockfit.simulation.ergms import LocalErgm, MixedErgm, Part
from blockfit.simulation.models import FittedBlockModel, NetworkModel
from blockfit.threads import side_by_side


class HergmSpec(BlocksSpec, FittingSpec):
    kind: Literal["hergm"]
    method: Common[Literal["auto"] | Method] = "auto"
    """`auto` is maximum likelihood with random effects of nodes and blocks, tapered if need be. The others fit the
    formula as written: by pseudolikelihood, Monte Carlo maximum likelihood, contrastive divergence, or exactly."""
    dependence: Dependence = "within"
    """`everywhere` counts the dependent terms over the whole network, so that triangles may close across blocks."""
    block_intercepts: bool | Literal["covariates"] = False
    """Give each block and each pair of blocks its own `edges`; with "covariates", all its dyad-independent terms."""

    @property
    def block_terms(self) -> BlockTerms:
        if self.block_intercepts == "covariates":
            return "covariates"
        return "intercepts" if self.block_intercepts else "none"

    def hierarchy(self, model: Model, clustering: Clustering) -> Hierarchy:
        """As far as the options fix it."""
        has_effects = bool(self.node_effects) and self.method != "auto"
        return Hierarchy(model, membership_of(clustering), self.block_terms, self.dependence, has_effects, self.spread)

    def fit(self, hierarchy: Hierarchy, progress: Progress) -> tuple[HierarchicalFit, str | None]:
        if self.method == "auto":
            return fit_automatically(hierarchy, self, self.seed, progress)
        return fit_hierarchy(hierarchy, self, self.seed, progress), None

    def refitted_with_likelihood(self, fit_id: str, inputs: Inputs, progress: Progress) -> Fit:
        """The same seed and blocks lead to the same estimate."""
        model = self.model(inputs, self.blocks)
        hierarchy = self.hierarchy(model, self.stored_clustering(fit_id, model.network, model.match_codes, inputs))
        return self.model_copy(update={"log_likelihood": True}).fit(hierarchy, progress)[0].whole.summary

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        fit, model = inputs.job(wanted.fit_id), self.model(inputs, self.blocks)
        clustering = self.stored_clustering(wanted.fit_id, model.network, model.match_codes, inputs)
        if wanted.model == "block_model":
            return FittedBlockModel(model.network, clustering.blocks, wanted.scope, clustering.block_model)
        assert isinstance(fit.result, HergmResult)
        spread, effects = fit.result.within.spread, fit.result.within.effects
        hierarchy = replace(self.hierarchy(model, clustering), has_effects=bool(effects), spread=spread)
        *values, rest = np.split(
            stored_parameters(fit, "within", "between"), np.cumsum([len(part.names) for part in hierarchy.joint_parts])
        )
        between = Part(hierarchy.between, rest) if hierarchy.between and len(rest) and wanted.scope == "full" else None
        parts = [with_imputed_ties(part, fit) for part in hierarchy.joint_parts]
        plain = LocalErgm(model.network, clustering.blocks, wanted.scope, list(map(Part, parts, values)), between)
        return MixedErgm.stored(plain, hierarchy.structure, fit.tables, wanted.effects) if effects else plain


class HergmResult(Result):
    fitted_as: str | None = None
    """What the method `auto` chose, and why."""
    clustering: ClusteringSummary
    within: Fit
    """With the dependent terms, the effects and the check of the draws, even where those span both parts."""
    between: Fit
    triangles_across_blocks: float | None = None
    """The share of triangles that span blocks, where only `dependence: everywhere` has closure. Not for `mple`."""
    log_likelihood: float | None = None
    """Of both parts, given the blocks; null if the within part has none."""
    log_likelihood_error: float | None = None
    aic: float | None = None
    bic: float | None = None

    @property
    def whole(self) -> Fit:
        both = self.within.joined(self.between)
        if self.log_likelihood is not None and both.log_likelihood is None:
            both.set_log_likelihood(self.log_likelihood, self.log_likelihood_error or 0)
        return both

    def __str__(self) -> str:
        parts = [f"Within {self.clustering.n_blocks} blocks\n{self.within}", f"Between blocks\n{self.between}"]
        return "\n\n".join(filter(None, [self.fitted_as, *parts]))

    def _finding(self) -> str:
        return of_coefficients(
            self.within.coefficients, f"Within {counted(self.clustering.n_blocks, 'block')}, ties are"
        )


def membership_of(clustering: Clustering) -> Levels:
    return Levels(clustering.blocks, clustering.labels.cast(pl.String).to_list())


def check(spec: HergmSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs, spec.blocks)
    check_has_ties(model)
    check_method(model, spec)
    check_dependence(model, spec.block_terms, spec.dependence)
    check_effects(len(model.statistics) * bool(spec.node_effects))
    if spec.block_intercepts and "edges" not in model.statistics.names:
        raise InputError("`block_intercepts` gives each block its own `edges`. Add that term to the formula.")
    recovery = Cost(0, 0)
    if clustering := spec.given_clustering(model.network, model.match_codes, inputs):
        sizes = clustering.summary.block_sizes
        if spec.method == "exact" or spec.entropy_grid:
            check_fit(spec.hierarchy(model, clustering).inside, spec)
    else:
        recovery = spec.recovery_cost(model.network, model.match_codes, inputs)
        sizes = spec.likely_block_sizes(model.network.n_nodes)
    n_specific = int(block_specific(model, spec.block_terms).sum())
    n_coefficients = len(model.statistics) + n_specific * len(sizes) ** 2 // (1 if model.network.directed else 2)
    if clustering or isinstance(spec.n_blocks, int):
        check_size(n_coefficients)
    sizes = sizes if spec.dependence == "within" and not model.space.bounds else [model.network.n_nodes]
    fitting = fitting_cost(model, spec, sizes, min(n_coefficients, MAX_STATISTICS), model.network.n_edges)
    recoveries = FEW_RECOVERIES if spec.method == "auto" else 1
    return Cost(max(recovery.memory_bytes, fitting.memory_bytes), recoveries * recovery.seconds + fitting.seconds)


def _blocks(spec: HergmSpec, model: Model, inputs: Inputs, progress: Progress) -> list[Clustering]:
    """The blocks to fit; and, if `auto` recovers them afresh, its other recoveries."""
    if given := spec.given_clustering(model.network, model.match_codes, inputs):
        return [given]

    def recover(number: int, progress: Progress) -> Clustering:
        return spec.recover(model.network, model.match_codes, inputs, progress, number)

    return (
        recover_often(recover, progress)
        if spec.method == "auto" and not (spec.continue_from or spec.response)
        else [recover(0, progress)]
    )


def run(spec: HergmSpec, inputs: Inputs, progress: Progress) -> Outcome[HergmResult]:
    model = spec.model(inputs, spec.blocks)
    clustering, *others = _blocks(spec, model, inputs, progress)
    hierarchy, quiet = spec.hierarchy(model, clustering), Quiet(progress)
    fitted, tables = side_by_side(lambda: spec.fit(hierarchy, progress), lambda: clustering.tables(quiet))
    fit, fitted_as = fitted
    if others:
        fit = allow_for_blocks(fit, hierarchy, [clustering, *others], spec, spec.seed, progress)
    spanning = None if spec.method == "mple" else spanning_share(model.network, clustering.blocks, progress)
    whole = fit.whole.summary
    misfit = misfit_warnings(fit.within, spanning if fit.within.effects and spec.dependence == "within" else None)
    result = HergmResult(
        fitted_as=fitted_as,
        clustering=clustering.summary,
        within=fit.within,
        between=fit.between,
        triangles_across_blocks=spanning,
        warnings=misfit + model.warnings + design_warnings(model) + clustering.warnings + fit.whole.warnings,
        **whole.model_dump(include={"log_likelihood", "log_likelihood_error", "aic", "bic"}),
    )
    return Outcome(result, tables | fit_tables(fit.whole, len(fit.between.coefficients)))


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, HergmResult)
    parts = {"Within blocks": result.within, "Between blocks": result.between}
    return fit_plots(job, parts) | block_plots(job, result.clustering)


HERGM = Analysis(
    kind="hergm",
    title="Hierarchical ERGM",
    summary="Fit a hierarchical ERGM, with known, stored or freshly recovered blocks.",
    spec=HergmSpec,
    result=HergmResult,
    check=check,
    run=run,
    examples=[
        {
            "kind": "hergm",
            "network_id": "example",
            "formula": EXAMPLE_FORMULA,
            "n_blocks": 12,
            "compare_with": "classroom",
        },
        {
            "kind": "hergm",
            "network_id": "example",
            "formula": EXAMPLE_FORMULA,
            "blocks": "classroom",
            "method": "mple",
            "std_errors": "jackknife",
        },
        {"kind": "hergm", "network_id": "example", "formula": "edges + triangle", "blocks": "table", "method": "exact"},
    ],
    role="fit",
    plots=plots,
)
