"""The blocks of a network's nodes, recovered or known, as a result and as tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.arrays import Flags, Floats, Ints
from blockfit.blocks.recovery.agreement import Agreement, agreement
from blockfit.blocks.recovery.block_model import BlockModel, fit_block_model
from blockfit.blocks.recovery.limits import MOST_COVARIATES, check_block_model
from blockfit.blocks.recovery.options import CovariateEffects, RecoveryOptions, Structure
from blockfit.errors import InputError, listing
from blockfit.network.levels import levels_of
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.schema import Common, Schema


class ClusteringSummary(Schema):
    """The blocks in brief."""

    n_blocks: Common[int]
    block_sizes: list[int]
    """In the order of the blocks. A block that ended empty has size 0."""
    block_labels: list[str] | None = None
    """The values of the attribute, if the blocks were known. Recovered blocks are numbered from 1."""
    lower_bound: list[float] = Field(default_factory=list)
    """After each iteration of the best start. Empty if the blocks were known."""
    nodes_moved: list[int] = Field(default_factory=list)
    """How many nodes changed their likeliest block in each iteration."""
    converged: bool = True
    hard_memberships: bool = False
    """Whether each node was held in one block, because free membership probabilities washed out."""
    restart_bounds: list[float] = Field(default_factory=list)
    """The last lower bound of each start, also of those that were given up."""
    n_isolates: int
    structure: Structure
    degree_corrected: bool
    covariates: list[str]
    """The attributes whose matches the rates depend on."""
    covariate_effects: CovariateEffects
    agreement: Agreement | None = None
    """With the attribute `compare_with`."""

    def switches(self) -> dict[str, Any]:
        """The options that shape the block model."""
        return self.model_dump(include={"structure", "degree_corrected", "covariate_effects"})


class MembershipRows(NamedTuple):
    """Each node's number of rows, and all nodes' blocks and probabilities end to end."""

    counts: Ints
    blocks: Ints
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Clustering:
    """`blocks[node]` (int32) counts from 0. `trace` holds rows of iteration, node and block."""

    network: Network = field(repr=False)
    covariates: Mapping[str, Ints] = field(repr=False)
    blocks: Ints
    memberships: MembershipRows = field(repr=False)
    summary: ClusteringSummary
    warnings: list[str] = field(default_factory=list)
    trace: Ints | None = field(default=None, repr=False)

    @classmethod
    def known(
        cls,
        network: Network,
        attribute: str,
        options: RecoveryOptions | None = None,
        covariates: Mapping[str, Ints] | None = None,
    ) -> Self:
        """The blocks that an attribute names. The options and covariates shape only the block model."""
        options = options or RecoveryOptions()
        covariates = covariates if covariates and options.use_covariates else {}
        blocks, labels = levels_of(network.attribute(attribute))
        if (blocks < 0).any():
            raise InputError(
                f"Every node needs a block, but '{attribute}' is missing for {listing(network.ids.filter(blocks < 0))}."
            )
        warnings = []
        if len(covariates) > MOST_COVARIATES:
            warnings.append(f"The block rates leave out the nodematch attributes, which are over {MOST_COVARIATES}.")
            covariates = {}
        check_block_model(network, len(labels), options, covariates)
        summary = summarise(network, blocks, len(labels), options, covariates)
        summary.block_labels = labels
        memberships = MembershipRows(np.ones(len(blocks), np.int32), blocks, np.ones(len(blocks)))
        return cls(network, covariates, blocks, memberships, summary, warnings_of(summary) + warnings)

    @classmethod
    def stored(
        cls,
        network: Network,
        summary: ClusteringSummary,
        tables: Mapping[str, pl.DataFrame],
        covariates: Mapping[str, Ints] | None = None,
    ) -> Self:
        """Rebuild a clustering from its summary and tables. Its block model keeps the covariates that are given.

        The network may have lost nodes since, and the clustering is then of those that are left.
        """
        labels = _labels(summary)
        numbers = pl.DataFrame({"node": network.ids}).with_row_index("number")

        def read(name: str) -> pl.DataFrame:
            block = pl.col("block").cast(labels.dtype).replace_strict(labels, range(len(labels)), return_dtype=pl.Int32)
            return numbers.join(tables[name], on="node", how="left", maintain_order="left_right").with_columns(block)

        chosen, rows = read("blocks"), read("memberships")
        if len(lacking := chosen.filter(pl.col("block").is_null())):
            raise InputError(f"The earlier clustering has no block for the nodes {listing(lacking['node'])}.")
        blocks = chosen["block"].to_numpy(writable=True)
        counts = np.bincount(rows["number"].to_numpy()).astype(np.int32)
        memberships = MembershipRows(counts, rows["block"].to_numpy(), rows["probability"].to_numpy())
        kept = {name: covariates[name] for name in summary.covariates if covariates and name in covariates}
        sizes = np.bincount(blocks, minlength=summary.n_blocks).tolist()
        summary = summary.model_copy(update={"block_sizes": sizes})
        warnings = warnings_of(summary)
        if lost := [name for name in summary.covariates if name not in kept]:
            warnings.append(f"The blocks allow for {listing(lost)}, but the block rates do not: no nodematch names it.")
        return cls(network, kept, blocks, memberships, summary, warnings)

    @property
    def labels(self) -> pl.Series:
        """What tables call each block: its number from 1, or the user's label."""
        return _labels(self.summary)

    def block_model(self, progress: Progress | None = None) -> BlockModel:
        """The model that is likeliest if every node is in its block for certain."""
        options, n_blocks = RecoveryOptions(**self.summary.switches()), self.summary.n_blocks
        return fit_block_model(self.network, self.blocks, n_blocks, options, self.covariates, progress or Progress())

    def tables(self, progress: Progress | None = None) -> dict[str, pl.DataFrame]:
        """`blocks`, `memberships`, `block_rates` and, if it was asked for, `block_trace`."""
        return self.node_tables() | {"block_rates": self.block_model(progress).table(self.labels)}

    def node_tables(self) -> dict[str, pl.DataFrame]:
        ids, labels, (counts, blocks, probabilities) = self.network.ids, self.labels, self.memberships
        nodes = np.repeat(np.arange(len(counts)), counts)
        memberships = pl.DataFrame(
            {"node": ids.gather(nodes), "block": labels.gather(blocks), "probability": probabilities}
        )
        tables = {
            "blocks": memberships.filter(blocks == self.blocks[nodes]),
            "memberships": memberships,
        }
        if self.trace is not None:
            iterations, movers, moved_to = self.trace.T
            columns = {"iteration": iterations, "node": ids.gather(movers), "block": moved_to + 1}
            tables["block_trace"] = pl.DataFrame(columns)
        return tables


def summarise(
    network: Network, blocks: Ints, n_blocks: int, options: RecoveryOptions, covariates: Mapping[str, Ints]
) -> ClusteringSummary:
    """All of a summary that the blocks alone decide."""
    summary = ClusteringSummary(
        n_blocks=n_blocks,
        block_sizes=np.bincount(blocks, minlength=n_blocks).tolist(),
        n_isolates=int((~has_ties(network)).sum()),
        structure=options.structure,
        degree_corrected=options.degree_corrected,
        covariates=list(covariates),
        covariate_effects=options.covariate_effects,
    )
    if (name := options.compare_with) is not None:
        summary.agreement = agreement(blocks, name, levels_of(network.attribute(name)).codes)
    return summary


def has_ties(network: Network) -> Flags:
    tied = np.zeros(network.n_nodes, np.bool_)
    tied[network.sources] = tied[network.targets] = True
    return tied


def warnings_of(summary: ClusteringSummary) -> list[str]:
    sizes, labels, warnings = np.array(summary.block_sizes), _labels(summary), []
    if len(empty := labels.filter(sizes == 0)):
        warnings.append(
            f"Of the {summary.n_blocks:,} blocks, {len(empty):,} ended empty ({listing(empty)}). The ties may support "
            "fewer blocks than were asked for: try n_blocks 'auto'."
        )
    if len(single := labels.filter(sizes == 1)):
        warnings.append(f"Blocks of one node hold no pair, and say nothing of ties within blocks: {listing(single)}.")
    if summary.hard_memberships:
        warnings.append(
            f"The ties give little evidence for {summary.n_blocks:,} blocks, and these may be noise. Free membership "
            "probabilities washed out, so each node was held in one block: its probability of 1 is no measure of "
            "certainty. Try n_blocks 'auto'."
        )
    if not summary.converged:
        warnings.append(
            f"Block recovery stopped at max_iterations ({len(summary.lower_bound):,}) while the lower bound was still "
            "rising. Raise it, or go on with continue_from."
        )
    if summary.n_isolates and summary.block_labels is None:
        warnings.append(
            f"Isolates ({summary.n_isolates:,}) say nothing of their blocks, which were drawn at random in proportion "
            "to the blocks' sizes."
        )
    return warnings


def _labels(summary: ClusteringSummary) -> pl.Series:
    if summary.block_labels is not None:
        return pl.Series("block", summary.block_labels, pl.String)
    return pl.int_range(1, summary.n_blocks + 1, eager=True).rename("block")
