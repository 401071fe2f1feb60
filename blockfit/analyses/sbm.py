"""The kind `sbm`: a tie probability for each pair of blocks."""

from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.cluster import BlocksSpec
from blockfit.analyses.er import LoopOptions
from blockfit.analyses.figures import block_plots
from blockfit.analyses.findings import of_blocks
from blockfit.analyses.sources import Wanted
from blockfit.arrays import NamedArrays
from blockfit.blocks.recovery import Clustering, ClusteringSummary
from blockfit.blocks.recovery.options import Structure
from blockfit.blocks.sbm import MOST_BLOCKS, MOST_LISTED_BLOCKS, Criteria, Sbm
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.plots import block_models
from blockfit.progress import Meter, Progress, Quiet
from blockfit.schema import Common
from blockfit.simulation.block_models import fitted_block_model
from blockfit.simulation.models import NetworkModel
from blockfit.threads import one_blas_thread, thread_count


class SbmSpec(LoopOptions, BlocksSpec):
    kind: Literal["sbm"]
    takes_two_modes = True
    allows = ("unobserved",)
    structure: Structure = "general"
    """The model under which blocks are recovered. The matrix that is then fitted has every pair of blocks."""
    degree_corrected: Common[bool | None] = None  # type: ignore[assignment]
    """Scale a pair's rate by both degrees. By default that is done if blocks are recovered, which would otherwise split
    hubs from the rest, and not if they are given."""
    sweep: list[Annotated[int, Field(ge=1, le=MOST_BLOCKS)]] | None = Field(default=None, min_length=1, max_length=200)
    """In place of `n_blocks`: numbers of blocks to try. The one with the lowest ICL is kept."""

    @model_validator(mode="after")
    def _correct_a_search(self) -> Self:
        if self.degree_corrected is None:
            self.degree_corrected = self.blocks is None and self.clustering_id is None
        return self

    def model(self, clustering: Clustering) -> Sbm:
        n_blocks = clustering.summary.n_blocks
        return Sbm(clustering.network, clustering.blocks, n_blocks, self.loops, bool(self.degree_corrected))

    def stored(self, fit_id: str, inputs: Inputs) -> Sbm:
        return self.model(self.stored_clustering(fit_id, self.network(inputs), {}, inputs))

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        return fitted_block_model(self.stored(wanted.fit_id, inputs), wanted.scope)

    def given(self, network: Network, inputs: Inputs) -> Clustering | None:
        """Known blocks are not held to recovery's limit on the general structure."""
        if self.blocks is None:
            return self.given_clustering(network, {}, inputs)
        clustering = self.model_copy(update={"structure": "assortative"}).given_clustering(network, {}, inputs)
        assert clustering is not None
        clustering.summary.structure = "general"
        return clustering

    def candidates(self) -> list["SbmSpec"]:
        """A spec for each number of blocks in the sweep, or else this one."""
        if self.sweep is None:
            return [self]
        if self.blocks or self.clustering_id or self.n_blocks or self.continue_from:
            raise InputError(
                "`sweep` recovers blocks. Leave out `blocks`, `n_blocks`, `continue_from`, `clustering_id`."
            )
        return [self.model_copy(update={"n_blocks": count, "sweep": None}) for count in sorted(set(self.sweep))]


class Tried(Criteria):
    n_blocks: int


class SbmResult(Criteria, Result):
    clustering: ClusteringSummary
    sweep: list[Tried] = Field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.clustering.n_blocks} blocks: log-likelihood {self.log_likelihood:,.1f}, ICL {self.icl:,.1f}"

    def _finding(self) -> str:
        return f"{of_blocks(self.clustering)} The model's ICL is {self.icl:,.1f}; lower is better."


def check(spec: SbmSpec, inputs: Inputs) -> Cost:
    network, costs = spec.network(inputs), [Cost(0, 0)]
    spec.left_out(network)
    for candidate in spec.candidates():
        if clustering := candidate.given(network, inputs):
            candidate.model(clustering)
        else:
            costs.append(candidate.recovery_cost(network, {}, inputs))
    memory = max(cost.memory_bytes for cost in costs) * min(len(costs) - 1, thread_count())
    return Cost(memory + 100 * network.n_edges, sum(cost.seconds for cost in costs) + 2e-7 * network.n_edges)


def run(spec: SbmSpec, inputs: Inputs, progress: Progress) -> Outcome[SbmResult]:
    network, candidates = spec.network(inputs), spec.candidates()
    tried = _sweep(candidates, network, inputs, progress) if spec.sweep else []
    best = min(range(len(tried)), key=lambda place: tried[place].icl, default=0)
    chosen = candidates[best]
    clustering = chosen.given(network, inputs) or chosen.recover(network, {}, inputs, progress)
    progress.report("tables", 0)
    model, warnings = spec.model(clustering), spec.left_out(network) + clustering.warnings
    if model.n_blocks > MOST_LISTED_BLOCKS:
        warnings.append(f"With over {MOST_LISTED_BLOCKS} blocks, `block_pairs` lists only the pairs that have ties.")
    if len(tried) > 1 and best == len(tried) - 1:
        warnings.append("The most blocks in the sweep did best, so more may do better. Extend `sweep`.")
    result = SbmResult(**dict(model.criteria()), clustering=clustering.summary, sweep=tried, warnings=warnings)
    return Outcome(result, clustering.node_tables() | {"block_pairs": model.table(clustering.labels, progress)})


def _sweep(candidates: list[SbmSpec], network: Network, inputs: Inputs, progress: Progress) -> list[Tried]:
    meter = Meter(progress, "sweep", len(candidates))

    def attempt(place: int) -> NamedArrays:
        meter.advance()
        spec = candidates[place]
        criteria = spec.model(spec.recover(network, {}, inputs, Quiet(progress))).criteria()
        return {name: np.array([value]) for name, value in [*criteria, ("n_blocks", spec.n_blocks)]}

    with one_blas_thread():
        pieces = progress.share("sweep", len(candidates), attempt)
    return [Tried(**{name: value.item() for name, value in piece.items()}) for piece in pieces]


def plots(job: FinishedJob) -> Plots:
    spec, result = job.spec, job.result
    assert isinstance(spec, SbmSpec)
    assert isinstance(result, SbmResult)

    def clustering(inputs: Inputs) -> Clustering:
        return Clustering.stored(spec.network(inputs), result.clustering, job.tables)

    def labels(found: Clustering) -> list[str]:
        return found.labels.cast(pl.String).to_list()

    found = {name: draw for name, draw in block_plots(job, result.clustering).items() if name != "block_rates"}
    own: Plots = {
        "block_matrix": lambda inputs: block_models.sbm_matrix(spec.model(of := clustering(inputs)), labels(of)),
        "tie_probabilities": lambda inputs: block_models.tie_probabilities(spec.model(clustering(inputs))),
    }
    if result.sweep:
        own["sweep"] = lambda _: block_models.sweep({tried.n_blocks: tried for tried in result.sweep})
    return own | found


SBM = Analysis(
    kind="sbm",
    title="Stochastic block model",
    summary="Fit a stochastic block model, with known or recovered blocks.",
    spec=SbmSpec,
    result=SbmResult,
    check=check,
    run=run,
    examples=[
        {"kind": "sbm", "network_id": "example", "blocks": "classroom"},
        {"kind": "sbm", "network_id": "example", "clustering_id": "example-cluster", "degree_corrected": True},
    ],
    role="fit",
    plots=plots,
)
