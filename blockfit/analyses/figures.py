"""The plots that several kinds share."""

from collections.abc import Callable

import numpy as np
import polars as pl

from blockfit.analyses.base import FinishedJob, Inputs, Plots, StaticSpec
from blockfit.blocks.recovery import ClusteringSummary
from blockfit.ergms.fit import Fit
from blockfit.plots import blocks, estimates, network
from blockfit.plots.canvas import Figure


def block_plots(job: FinishedJob, summary: ClusteringSummary) -> Plots:
    """For a job on one network that has the table `blocks`."""
    labels = summary.block_labels or [str(block + 1) for block in range(summary.n_blocks)]

    def of_partition(draw: Callable[[blocks.Partition], Figure]) -> Callable[[Inputs], Figure]:
        return lambda inputs: draw(_partition(job, labels, inputs))

    plots: Plots = {
        "network": of_partition(network.network_by_block),
        "adjacency": of_partition(blocks.adjacency),
        "block_rates": of_partition(blocks.block_rates),
        "block_sizes": lambda _: blocks.block_sizes(summary.block_sizes, labels),
    }
    if summary.lower_bound:
        plots["lower_bound"] = lambda _: blocks.lower_bound(summary.lower_bound, summary.nodes_moved)
    return plots


def fit_plots(job: FinishedJob, parts: dict[str, Fit]) -> Plots:
    """The first part is the one that was simulated or enumerated, if any was."""
    coefficients = {title: fit.coefficients for title, fit in parts.items()}
    plots: Plots = {"coefficients": lambda _: estimates.coefficients(coefficients)}

    def trace(name: str) -> Callable[[Inputs], Figure]:
        return lambda _: estimates.traces(job.tables[name], "draw", "Simulated - observed", "chain")

    plots |= {name: trace(name) for name in job.tables if name.startswith("trace")}
    if "entropy" in job.tables:
        plots["entropy"] = lambda _: estimates.entropy(job.tables["entropy"], next(iter(coefficients.values())))
    return plots


def _partition(job: FinishedJob, labels: list[str], inputs: Inputs) -> blocks.Partition:
    """The table lists, in the network's order, the nodes that were not dropped."""
    assert isinstance(job.spec, StaticSpec)
    whole, table = job.spec.network(inputs), job.tables["blocks"]
    if len(table) < whole.n_nodes:
        whole = whole.keep_nodes(whole.ids.is_in(table["node"].implode()).to_numpy())
    codes = table["block"].cast(pl.String).cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.int32)
    return blocks.Partition(whole, codes, labels)
