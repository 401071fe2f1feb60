"""The kind `null_sample`: graphs with given degrees, drawn uniformly from a space."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, OptionalNetworkId, Outcome, Result
from blockfit.analyses.findings import counted
from blockfit.analyses.fixed_degrees import SIMPLE, SpaceSpec
from blockfit.arrays import Ints, NamedArrays
from blockfit.errors import InputError
from blockfit.network.network import Network, simple_ties
from blockfit.nulls.sampling import SwapMixing
from blockfit.nulls.sequences import DegreeSequence
from blockfit.nulls.spaces import MOST_TIES
from blockfit.plots.estimates import traces
from blockfit.progress import Progress
from blockfit.schema import Common

Degrees = Annotated[list[Annotated[int, Field(ge=0, le=2 * MOST_TIES)]], Field(min_length=1, max_length=10_000_000)]


class NullSampleSpec(SpaceSpec):
    kind: Literal["null_sample"]
    takes_two_modes = True
    n_samples: Common[int] = Field(default=1, ge=1, le=1_000_000)
    network_id: Common[OptionalNetworkId] = None
    """The network whose degrees are kept. Or else give `degrees`, or `out_degrees` and `in_degrees`."""
    degrees: Degrees | None = None
    """Of an undirected graph, whose nodes then count from 1. A loop adds 2."""
    out_degrees: Degrees | None = None
    in_degrees: Degrees | None = None

    def source(self, inputs: Inputs) -> Network | DegreeSequence:
        match self.network_id, self.degrees, self.out_degrees, self.in_degrees:
            case str(), None, None, None:
                return self.network(inputs)
            case None, list(degrees), None, None:
                sequence = DegreeSequence(np.array(degrees), np.array(degrees), directed=False)
            case None, None, list(out), list(into):
                sequence = DegreeSequence(np.array(out), np.array(into), directed=True)
            case _:
                raise InputError("Give just one of: `network_id`; `degrees`; `out_degrees` with `in_degrees`.")
        if self.keep_components:
            raise InputError("Degrees alone have no number of components to keep. Give a network, in `network_id`.")
        sequence.check(self.space)
        return sequence


class NullSampleResult(Result):
    n_samples: int
    n_nodes: int
    n_ties: int
    """In every sample, counting loops and each parallel tie."""
    directed: bool
    mixing: SwapMixing

    def _finding(self) -> str:
        size = f"{counted(self.n_nodes, 'node')} and {counted(self.n_ties, 'tie')}"
        return f"The table `edges` holds {counted(self.n_samples, 'graph')} with these degrees, each of {size}."


def _nodes(source: Network | DegreeSequence) -> Network:
    if isinstance(source, Network):
        return source
    return Network.from_ties(len(source.out), [], [], directed=source.directed)


def check(spec: NullSampleSpec, inputs: Inputs) -> Cost:
    source = spec.source(inputs)
    if isinstance(source, Network):
        n_nodes, n_ties = source.n_nodes, spec.graph(source, spec.space)[0].n_ties
    else:
        n_nodes, n_ties = len(source.out), source.n_ties
    cost, rows = spec.sampling_cost(n_nodes, n_ties, spec.space), spec.n_samples * n_ties
    realised = 0 if isinstance(source, Network) or spec.space.multi_edges else n_ties
    return Cost(
        cost.memory_bytes + 70 * rows + 150 * realised, cost.seconds + 1e-7 * rows + 2e-6 * realised, cost.draws
    )


def run(spec: NullSampleSpec, inputs: Inputs, progress: Progress) -> Outcome[NullSampleResult]:
    source = spec.source(inputs)
    progress.report("building the first graph", 0)
    graph, notes = (
        spec.graph(source, spec.space) if isinstance(source, Network) else (source.realise(spec.space, progress), [])
    )

    def keep(batches: Iterator[Ints]) -> NamedArrays:
        return {"keys": np.concatenate([_sorted_keys(batch, graph.directed) for batch in batches])}

    sampled = spec.sample(graph, spec.space, keep, progress)
    progress.report("listing the ties", 0)
    keys, ids, numbers = sampled.joined("keys").ravel(), _nodes(source).ids, np.arange(1, spec.n_samples + 1)
    edges = {
        "sample": numbers.astype(np.int32).repeat(graph.n_ties),
        "source": ids.gather((keys >> 32).astype(np.uint32)),
        "target": ids.gather(keys.astype(np.uint32)),
    }
    result = NullSampleResult(
        n_samples=spec.n_samples,
        n_nodes=graph.n_nodes,
        n_ties=graph.n_ties,
        directed=source.directed,
        mixing=sampled.mixing,
        warnings=notes + sampled.warnings,
    )
    return Outcome(result, {"edges": pl.DataFrame(edges), "trace": sampled.trace()})


def _sorted_keys(samples: Ints, directed: bool) -> Ints:
    """Each sample's ties in order, as the source's number followed by the target's."""
    sources, targets = samples[..., 0], samples[..., 1]
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return np.sort(sources.astype(np.int64) << 32 | targets)


def drawn_network(job: FinishedJob, sample: int, inputs: Inputs) -> Network:
    """With the network's attributes, and with the sample's loops and parallel ties as its records."""
    spec = job.spec
    assert isinstance(spec, NullSampleSpec)
    if not 1 <= sample <= spec.n_samples:
        raise InputError(f"Choose a sample from 1 to {spec.n_samples}.")
    nodes = _nodes(spec.source(inputs))
    numbers = pl.int_range(nodes.n_nodes, dtype=pl.Int32, eager=True)
    ends = pl.col("source", "target").replace_strict(nodes.ids, numbers, return_dtype=pl.Int32)
    records = job.tables["edges"].filter(sample=sample).select(ends)
    sources, targets = simple_ties(records["source"].to_numpy(), records["target"].to_numpy(), nodes.directed)
    return replace(nodes, sources=sources, targets=targets, records=records if len(records) > len(sources) else None)


_SHORT = {"kind": "null_sample", "spacing": 3000, "burn_in": 10_000}

NULL_SAMPLE = Analysis(
    kind="null_sample",
    summary="Draw graphs uniformly from those with a network's degrees, or with given ones.",
    spec=NullSampleSpec,
    result=NullSampleResult,
    check=check,
    run=run,
    examples=[
        {"kind": "null_sample", "network_id": "example", "space": SIMPLE, "n_samples": 2},
        {**_SHORT, "degrees": [3, 2, 2, 2, 1], "space": SIMPLE, "n_samples": 10},
        {"kind": "null_sample", "degrees": [4, 2, 2], "space": {"loops": True, "multi_edges": True, "labels": "stub"}},
        {**_SHORT, "network_id": "example", "space": SIMPLE, "keep_components": True},
    ],
    plots=lambda job: {"trace": lambda _: traces(job.tables["trace"], "sample", "Correlation over ties", "chain")},
    drawn_network=drawn_network,
)
