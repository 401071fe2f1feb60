"""The kind `cluster`: block recovery alone. Other kinds get their blocks through `RecoverySpec` too."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import model_validator

from blockfit.analyses.base import (
    Analysis,
    Cost,
    FinishedJob,
    Inputs,
    NetworkId,
    OptionalJobId,
    Outcome,
    Plots,
    ResponseSpec,
    Result,
    StaticSpec,
)
from blockfit.analyses.figures import block_plots
from blockfit.analyses.findings import of_blocks
from blockfit.analyses.sources import Wanted
from blockfit.arrays import Ints
from blockfit.blocks.recovery import (
    BlockCount,
    Clustering,
    ClusteringSummary,
    RecoveryOptions,
    check_recovery,
    forecast_recovery,
    recover_blocks,
)
from blockfit.blocks.recovery.limits import check_continuation
from blockfit.ergms.model import Missing, Model, build_model
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.schema import Common, OptionalAttribute
from blockfit.simulation.models import FittedBlockModel, NetworkModel

# What a continued job inherits if it is left out, and the fields that go with each.
_INHERITED = {"network_id": ("wave", "window", "response"), "formula": ("missing", "offset_coefficients", "reference")}


class RecoverySpec(RecoveryOptions, StaticSpec):
    """The fields of every kind that may recover blocks."""

    network_id: NetworkId
    n_blocks: Common[BlockCount | None] = None
    """How many blocks to recover, or "auto" to choose by description length."""
    continue_from: OptionalJobId = None
    """An earlier job on this network, whose memberships are the start. `n_blocks` may then be left out, and so may
    `network_id` and `formula`, which are then that job's."""

    @model_validator(mode="before")
    @classmethod
    def _leave_blank_what_is_inherited(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not fields.get("continue_from"):
            return fields
        return {
            name: "" for name in _INHERITED if name in cls.model_fields and cls.model_fields[name].is_required()
        } | fields

    @property
    def inherits(self) -> bool:
        return bool(self.continue_from) and "" in (self.network_id, getattr(self, "formula", None))

    def completed(self, inputs: Inputs) -> Self:
        if not self.continue_from or not self.inherits:
            return self
        earlier, given = inputs.job(self.continue_from).spec, self.model_dump(exclude_unset=True)
        blank = [name for name in _INHERITED if name in type(self).model_fields and not getattr(self, name)]
        names = [name for each in blank for name in (each, *_INHERITED[each]) if name == each or name not in given]
        fields = {
            name: getattr(earlier, name)
            for name in names
            if name in type(self).model_fields and getattr(earlier, name, None)
        }
        for name in (name for name in blank if name not in fields and getattr(self, name) == ""):
            raise InputError(f"The job '{earlier.name}' has no `{name}` to inherit. Give one.")
        return self.model_copy(update=fields)

    def recovery_cost(self, network: Network, covariates: Mapping[str, Ints], inputs: Inputs) -> Cost:
        """Check all that can be known of the recovery at submission, and forecast it."""
        n_blocks = self._block_count(inputs)
        check_recovery(network, n_blocks, self, covariates)
        return Cost(*forecast_recovery(network, n_blocks, self, covariates))

    def likely_block_sizes(self, n_nodes: int) -> list[int]:
        """A guess, for forecasts of cost."""
        n_blocks = self.n_blocks if isinstance(self.n_blocks, int) else int(n_nodes**0.5 / 3) + 1
        return [-(-n_nodes // n_blocks)] * n_blocks

    def recover(
        self, network: Network, covariates: Mapping[str, Ints], inputs: Inputs, progress: Progress, attempt: int = 0
    ) -> Clustering:
        """Each further `attempt` is as if with another seed."""
        seed = derive_seed(self.seed, "recovery", attempt) if attempt else self.seed
        start = None if self.continue_from is None else self.stored_clustering(self.continue_from, network, {}, inputs)
        return recover_blocks(network, self._block_count(inputs), self, covariates, seed, progress, start)

    def stored_clustering(
        self, job_id: str, network: Network, covariates: Mapping[str, Ints], inputs: Inputs
    ) -> Clustering:
        """The blocks of an earlier job on this spec's network, which may since have lost nodes."""
        return Clustering.stored(network, self.stored_summary(job_id, inputs), inputs.job(job_id).tables, covariates)

    def stored_summary(self, job_id: str, inputs: Inputs) -> ClusteringSummary:
        job = inputs.job(job_id)
        if not isinstance(summary := getattr(job.result, "clustering", None), ClusteringSummary):
            raise InputError(
                f"The job '{job.spec.name}' is of kind '{job.spec.kind}', which has no blocks. Name a cluster job."
            )
        if getattr(job.spec, "network_id", None) != self.network_id:
            raise InputError(f"The blocks of the job '{job.spec.name}' are of another network. Name a job on this one.")
        return summary

    def _block_count(self, inputs: Inputs) -> int | Literal["auto"]:
        if self.continue_from is not None:
            return check_continuation(self.n_blocks, self.stored_summary(self.continue_from, inputs).n_blocks)
        if self.n_blocks is None:
            raise InputError("Give n_blocks: a number of blocks, or 'auto'.")
        return self.n_blocks


class BlocksSpec(RecoverySpec):
    """The fields of every kind whose blocks may be known, stored or recovered."""

    blocks: Common[OptionalAttribute] = None
    """The node attribute that holds known blocks. Give this, `n_blocks`, `continue_from` or `clustering_id`."""
    clustering_id: OptionalJobId = None
    """An earlier job on this network, whose blocks are taken as they are."""

    def given_clustering(self, network: Network, covariates: Mapping[str, Ints], inputs: Inputs) -> Clustering | None:
        """The blocks, unless they are yet to be recovered."""
        sources = (self.blocks, self.clustering_id, self.n_blocks or self.continue_from)
        if sum(source is not None for source in sources) != 1:
            raise InputError(
                "Give exactly one of `blocks` (a node attribute), `n_blocks` (a number, or 'auto'; with or without "
                "`continue_from`) and `clustering_id` (an earlier job)."
            )
        if self.blocks is not None:
            return Clustering.known(network, self.blocks, self, covariates)
        if self.clustering_id is not None:
            return self.stored_clustering(self.clustering_id, network, covariates, inputs)
        return None


class ClusterSpec(RecoverySpec, ResponseSpec):
    kind: Literal["cluster"]
    allows = ("unobserved",)
    formula: Common[str | None] = None
    """A model formula. Only its `nodematch` terms matter here: they name the covariates."""
    missing: Missing = "refuse"
    """What to do with nodes that lack an attribute of the formula."""

    def model(self, inputs: Inputs) -> Model:
        return build_model(self.network(inputs), "edges" if self.formula is None else self.formula, self.missing)

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        model = self.model(inputs)
        clustering = self.stored_clustering(wanted.fit_id, model.network, model.match_codes, inputs)
        return FittedBlockModel(model.network, clustering.blocks, wanted.scope, clustering.block_model)


class ClusterResult(Result):
    clustering: ClusteringSummary

    def _finding(self) -> str:
        return of_blocks(self.clustering)


def check(spec: ClusterSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs)
    return spec.recovery_cost(model.network, model.match_codes, inputs)


def run(spec: ClusterSpec, inputs: Inputs, progress: Progress) -> Outcome[ClusterResult]:
    model = spec.model(inputs)
    clustering = spec.recover(model.network, model.match_codes, inputs, progress)
    result = ClusterResult(clustering=clustering.summary, warnings=model.warnings + clustering.warnings)
    return Outcome(result, clustering.tables(progress))


def plots(job: FinishedJob) -> Plots:
    assert isinstance(job.result, ClusterResult)
    return block_plots(job, job.result.clustering)


CLUSTER = Analysis(
    kind="cluster",
    title="Block recovery",
    summary="Recover a network's blocks with a stochastic block model.",
    spec=ClusterSpec,
    result=ClusterResult,
    check=check,
    run=run,
    examples=[
        {
            "kind": "cluster",
            "network_id": "example",
            "n_blocks": 12,
            "formula": 'edges + nodematch("gender") + nodematch("hobby")',
            "compare_with": "classroom",
        },
        {"kind": "cluster", "network_id": "example", "n_blocks": "auto", "structure": "general"},
    ],
    role="fit",
    plots=plots,
)
