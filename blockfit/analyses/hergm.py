"""The kind `hergm`: an ERGM inside each block, and independent ties between blocks."""

from typing import Literal

import polars as pl

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.cluster import BlocksSpec
from blockfit.analyses.figures import block_plots, fit_plots
from blockfit.analyses.fitting import check_has_ties, fitting_cost, parameters_table, stored_parameters
from blockfit.analyses.formulas import FormulaSpec
from blockfit.analyses.sources import Wanted
from blockfit.blocks.between import between_model, fit_between
from blockfit.blocks.recovery import Clustering, ClusteringSummary
from blockfit.ergms.estimation import check_fit, fit_local
from blockfit.ergms.fit import Fit, Method
from blockfit.ergms.local import BlockTerms, block_specific, localize
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome
from blockfit.ergms.statistics import MAX_STATISTICS, check_size
from blockfit.errors import InputError
from blockfit.example import EXAMPLE_FORMULA
from blockfit.network.levels import Levels
from blockfit.progress import Progress, Quiet
from blockfit.schema import Common
from blockfit.simulation.models import FittedBlockModel, LocalErgm, NetworkModel
from blockfit.threads import side_by_side


class HergmSpec(FitOptions, BlocksSpec, FormulaSpec):
    kind: Literal["hergm"]
    method: Common[Method] = "mple"
    """For the within part: pseudolikelihood, Monte Carlo maximum likelihood, contrastive divergence, or exact."""
    block_intercepts: bool | Literal["covariates"] = False
    """Give each block and each pair of blocks its own `edges`; with "covariates", all its dyad-independent terms."""

    @property
    def block_terms(self) -> BlockTerms:
        if self.block_intercepts == "covariates":
            return "covariates"
        return "intercepts" if self.block_intercepts else "none"

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        fit, model = inputs.job(wanted.fit_id), self.model(inputs, self.blocks)
        clustering = self.stored_clustering(wanted.fit_id, model.network, model.match_codes, inputs)
        if wanted.model == "block_model":
            return FittedBlockModel(model.network, clustering.blocks, wanted.scope, clustering.block_model)
        membership = membership_of(clustering)
        between = between_model(model, membership, self.block_terms) if wanted.scope == "full" else None
        coefficients = stored_parameters(fit, "within"), between, stored_parameters(fit, "between")
        local = localize(model, membership, self.block_terms)
        return LocalErgm(model.network, clustering.blocks, wanted.scope, local, *coefficients, fitted=True)


class HergmResult(Result):
    clustering: ClusteringSummary
    within: Fit
    between: Fit
    log_likelihood: float | None = None
    """Of both parts, given the blocks; null if the within part has none."""
    aic: float | None = None
    bic: float | None = None

    def __str__(self) -> str:
        return f"Within {self.clustering.n_blocks} blocks\n{self.within}\n\nBetween blocks\n{self.between}"


def membership_of(clustering: Clustering) -> Levels:
    return Levels(clustering.blocks, clustering.labels.cast(pl.String).to_list())


def check(spec: HergmSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs, spec.blocks)
    check_has_ties(model)
    spec.fixed_values(model)
    if spec.block_intercepts and "edges" not in model.statistics.names:
        raise InputError("`block_intercepts` gives each block its own `edges`. Add that term to the formula.")
    recovery = Cost(0, 0)
    if clustering := spec.given_clustering(model.network, model.match_codes, inputs):
        sizes = clustering.summary.block_sizes
        if spec.method == "exact" or spec.entropy_grid:
            check_fit(localize(model, membership_of(clustering), spec.block_terms), spec)
    else:
        recovery = spec.recovery_cost(model.network, model.match_codes, inputs)
        sizes = spec.likely_block_sizes(model.network.n_nodes)
    n_specific = int(block_specific(model, spec.block_terms).sum())
    n_coefficients = len(model.statistics) + n_specific * len(sizes) ** 2 // (1 if model.network.directed else 2)
    if clustering or isinstance(spec.n_blocks, int):
        check_size(n_coefficients)
    fitting = fitting_cost(model, spec, sizes, min(n_coefficients, MAX_STATISTICS), model.network.n_edges)
    return Cost(max(recovery.memory_bytes, fitting.memory_bytes), recovery.seconds + fitting.seconds)


def run(spec: HergmSpec, inputs: Inputs, progress: Progress) -> Outcome[HergmResult]:
    model = spec.model(inputs, spec.blocks)
    clustering = spec.given_clustering(model.network, model.match_codes, inputs) or spec.recover(
        model.network, model.match_codes, inputs, progress
    )
    membership = membership_of(clustering)

    def fit_inside() -> PartOutcome:
        return fit_local(localize(model, membership, spec.block_terms), spec, spec.seed, progress, "within blocks")

    def fit_the_rest() -> tuple[PartOutcome, dict[str, pl.DataFrame]]:
        apart, quiet = between_model(model, membership, spec.block_terms), Quiet(progress)
        return fit_between(apart, spec.fixed_values(model), spec.seed, quiet), clustering.tables(quiet)

    within, the_rest = side_by_side(fit_inside, fit_the_rest)
    between, tables = the_rest
    warnings = model.warnings + clustering.warnings + within.warnings + between.warnings
    result = HergmResult(
        clustering=clustering.summary, within=within.summary, between=between.summary, warnings=warnings
    )
    both = within.summary.joined(between.summary)
    result.log_likelihood, result.aic, result.bic = both.log_likelihood, both.aic, both.bic
    parameters = parameters_table(within=within, between=between)
    return Outcome(result, tables | within.tables | {"parameters": parameters})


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
            "std_errors": "jackknife",
        },
        {"kind": "hergm", "network_id": "example", "formula": "edges + triangle", "blocks": "table", "method": "exact"},
    ],
    role="fit",
    plots=plots,
)
