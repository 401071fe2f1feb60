"""The kind `hergm`: an ERGM inside each block, and independent ties between blocks."""

from typing import Literal

import polars as pl

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, OptionalJobId, Outcome, Plots, Result
from blockfit.analyses.cluster import RecoverySpec
from blockfit.analyses.figures import block_plots, fit_plots
from blockfit.analyses.fitting import check_has_ties, fitting_cost, parameters_table
from blockfit.analyses.formulas import FormulaSpec
from blockfit.blocks.between import between_model, fit_between
from blockfit.blocks.recovery import Clustering, ClusteringSummary
from blockfit.ergm.estimation import check_fit, fit_local
from blockfit.ergm.fit import Fit, Method
from blockfit.ergm.local import BlockTerms, block_specific, localize
from blockfit.ergm.model import Model
from blockfit.ergm.options import FitOptions
from blockfit.ergm.statistics import MAX_STATISTICS, check_size
from blockfit.errors import InputError
from blockfit.example import EXAMPLE_FORMULA
from blockfit.network.levels import Levels
from blockfit.progress import Progress


class HergmSpec(FitOptions, RecoverySpec, FormulaSpec):
    kind: Literal["hergm"]
    method: Method = "mple"
    """For the within part: pseudolikelihood, Monte Carlo maximum likelihood, contrastive divergence, or exact."""
    blocks: str | None = None
    """The node attribute that holds known blocks. Give this, `n_blocks`, `continue_from` or `clustering_id`."""
    clustering_id: OptionalJobId = None
    """An earlier job on this network, whose blocks are taken as they are."""
    block_intercepts: bool | Literal["covariates"] = False
    """Give each block and each pair of blocks its own `edges`; with "covariates", all its dyad-independent terms."""

    @property
    def block_terms(self) -> BlockTerms:
        if self.block_intercepts == "covariates":
            return "covariates"
        return "intercepts" if self.block_intercepts else "none"

    def given_clustering(self, model: Model, inputs: Inputs) -> Clustering | None:
        """The blocks, unless they are yet to be recovered."""
        sources = (self.blocks, self.clustering_id, self.n_blocks or self.continue_from)
        if sum(source is not None for source in sources) != 1:
            raise InputError(
                "Give exactly one of `blocks` (a node attribute), `n_blocks` (a number, or 'auto'; with or without "
                "`continue_from`) and `clustering_id` (an earlier job)."
            )
        if self.blocks is not None:
            return Clustering.known(model.network, self.blocks, self, model.match_codes)
        if self.clustering_id is not None:
            return self.stored_clustering(self.clustering_id, model.network, model.match_codes, inputs)
        return None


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
    recovery, n_nodes = Cost(0, 0), model.network.n_nodes
    if clustering := spec.given_clustering(model, inputs):
        sizes = clustering.summary.block_sizes
        if spec.method == "exact" or spec.entropy_grid:
            check_fit(localize(model, membership_of(clustering), spec.block_terms), spec)
    else:
        recovery = spec.recovery_cost(model.network, model.match_codes, inputs)
        n_blocks = spec.n_blocks if isinstance(spec.n_blocks, int) else int(n_nodes**0.5 / 3) + 1
        sizes = [-(-n_nodes // n_blocks)] * n_blocks
    n_specific = int(block_specific(model, spec.block_terms).sum())
    n_coefficients = len(model.statistics) + n_specific * len(sizes) ** 2 // (1 if model.network.directed else 2)
    if clustering or isinstance(spec.n_blocks, int):
        check_size(n_coefficients)
    fitting = fitting_cost(model, spec, sizes, min(n_coefficients, MAX_STATISTICS))
    return Cost(max(recovery.memory_bytes, fitting.memory_bytes), recovery.seconds + fitting.seconds)


def run(spec: HergmSpec, inputs: Inputs, progress: Progress) -> Outcome[HergmResult]:
    model = spec.model(inputs, spec.blocks)
    clustering = spec.given_clustering(model, inputs) or spec.recover(
        model.network, model.match_codes, inputs, progress
    )
    membership = membership_of(clustering)
    between = fit_between(
        between_model(model, membership, spec.block_terms), spec.fixed_values(model), spec.seed, progress
    )
    within = fit_local(localize(model, membership, spec.block_terms), spec, spec.seed, progress, "within blocks")

    warnings = model.warnings + clustering.warnings + within.warnings + between.warnings
    result = HergmResult(
        clustering=clustering.summary, within=within.summary, between=between.summary, warnings=warnings
    )
    both = within.summary.joined(between.summary)
    result.log_likelihood, result.aic, result.bic = both.log_likelihood, both.aic, both.bic
    progress.report("tables", 0)
    parameters = parameters_table(within=within, between=between)
    return Outcome(result, clustering.tables(progress) | within.tables | {"parameters": parameters})


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, HergmResult)
    parts = {"Within blocks": result.within, "Between blocks": result.between}
    return fit_plots(job, parts) | block_plots(job, result.clustering)


HERGM = Analysis(
    kind="hergm",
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
