"""The kind `er`: one tie probability for all pairs."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Plots, Result, StaticSpec
from blockfit.analyses.findings import with_interval
from blockfit.analyses.sources import Wanted
from blockfit.blocks.sbm import Criteria, Sbm
from blockfit.network.network import Network
from blockfit.plots.block_models import degrees_against_binomial
from blockfit.progress import Progress
from blockfit.schema import Schema
from blockfit.simulation.block_models import fitted_block_model
from blockfit.simulation.models import NetworkModel


class LoopOptions(Schema):
    loops: bool = False
    """Count each node's pair with itself, and its loop if it has one."""

    def left_out(self, network: Network) -> list[str]:
        """Warnings of what the model leaves out of the network."""
        if self.loops and network.records is not None:
            network = replace(network, records=network.records.filter(pl.col("source") != pl.col("target")))
        return network.simplification_warnings()


class ErSpec(LoopOptions, StaticSpec):
    kind: Literal["er"]
    takes_two_modes = True
    network_id: NetworkId
    allows = ("unobserved",)

    def model(self, inputs: Inputs) -> Sbm:
        network = self.network(inputs)
        return Sbm(network, np.zeros(network.n_nodes, np.int32), 1, self.loops, degree_corrected=False)

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        return fitted_block_model(self.model(inputs), wanted.scope)


class ErResult(Criteria, Result):
    ties: int
    dyads: int
    probability: float
    ci_low: float
    """Of the exact 95% interval."""
    ci_high: float

    def __str__(self) -> str:
        return f"Tie probability {self.probability:.4g} (95% interval {self.ci_low:.4g} to {self.ci_high:.4g})"

    def _finding(self) -> str:
        return f"A pair is tied with probability {with_interval(self.probability, self.ci_low, self.ci_high)}."


def check(spec: ErSpec, inputs: Inputs) -> Cost:
    network = spec.model(inputs).network
    spec.left_out(network)
    return Cost(30 * network.n_edges, 3e-8 * network.n_edges)


def run(spec: ErSpec, inputs: Inputs, progress: Progress) -> Outcome[ErResult]:
    model = spec.model(inputs)
    estimate = model.table(pl.Series([1]), progress).drop("from", "to").row(0, named=True)
    return Outcome(ErResult(**estimate, **dict(model.criteria()), warnings=spec.left_out(model.network)))


def plots(job: FinishedJob) -> Plots:
    spec, result = job.spec, job.result
    assert isinstance(spec, ErSpec)
    assert isinstance(result, ErResult)
    return {"degrees": lambda inputs: degrees_against_binomial(spec.network(inputs), result.probability)}


ER = Analysis(
    kind="er",
    title="Erdős-Rényi model",
    summary="Fit the Erdos-Renyi model: one tie probability for all pairs.",
    spec=ErSpec,
    result=ErResult,
    check=check,
    run=run,
    examples=[{"kind": "er", "network_id": "example"}],
    role="fit",
    plots=plots,
)
