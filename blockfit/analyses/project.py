"""The kind `project`: a two-mode network as one of a single mode, whose ties count shared partners."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Result, StaticSpec
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.progress import Meter, Progress
from blockfit.schema import Common

_PATHS_A_CALL = 1 << 22


class ProjectSpec(StaticSpec):
    kind: Literal["project"]
    network_id: NetworkId
    mode: Common[Literal[1, 2]] = 1
    """The mode whose nodes are kept."""
    least_shared: Common[int] = Field(default=1, ge=1)
    """Two of them are tied if they share so many partners or more."""
    takes_two_modes = True

    def sides(self, inputs: Inputs) -> tuple[Network, sparse.csr_array, list[str]]:
        """The nodes that are kept, a row of each one's partners, and warnings."""
        network = self.network(inputs)
        if not network.n_first:
            raise InputError("The network has one mode, so there is nothing to project. Upload it with `two_mode`.")
        kept = network.modes == self.mode - 1
        nodes = replace(network.keep_nodes(kept), n_first=0, pairs=None)
        return nodes, network.adjacency()[kept], network.simplification_warnings()


class ProjectResult(Result):
    n_nodes: int
    n_edges: int
    """They are in the table `edges`, whose `weight` counts shared partners. Keep it as a network as the draw 1."""

    def _finding(self) -> str:
        return f"The projection has {self.n_nodes:,} nodes and {self.n_edges:,} ties."


def check(spec: ProjectSpec, inputs: Inputs) -> Cost:
    nodes, partners, _ = spec.sides(inputs)
    paths = float((partners.sum(axis=0) ** 2).sum())
    return Cost(60 * min(paths, nodes.n_nodes**2) / 2 + 100 * partners.nnz, 3e-8 * paths)


def run(spec: ProjectSpec, inputs: Inputs, progress: Progress) -> Outcome[ProjectResult]:
    nodes, partners, warnings = spec.sides(inputs)
    back, paths = partners.T.tocsr(), np.cumsum(partners @ partners.sum(axis=0))
    starts, tables = np.flatnonzero(np.diff(paths // _PATHS_A_CALL, prepend=-1)).tolist(), []
    meter = Meter(progress, "projecting", len(starts))
    for start, stop in zip(starts, [*starts[1:], nodes.n_nodes], strict=True):
        meter.advance()
        shared = (partners[start:stop] @ back).sorted_indices().tocoo()
        kept = (shared.row + start < shared.col) & (shared.data >= spec.least_shared)
        ends = {"source": nodes.ids.gather(shared.row[kept] + start), "target": nodes.ids.gather(shared.col[kept])}
        tables.append(pl.DataFrame(ends | {"weight": shared.data[kept].astype(np.int64)}))
    edges = pl.concat(tables)
    return Outcome(ProjectResult(n_nodes=nodes.n_nodes, n_edges=len(edges), warnings=warnings), {"edges": edges})


def drawn_network(job: FinishedJob, number: int, inputs: Inputs) -> Network:
    assert isinstance(job.spec, ProjectSpec)
    if number != 1:
        raise InputError("A projection is one network. Choose the draw 1.")
    return job.spec.sides(inputs)[0].with_edges(job.tables["edges"])


PROJECT = Analysis(
    kind="project",
    title="Projection to one mode",
    summary="Tie the nodes of one of two modes by the partners that they share.",
    spec=ProjectSpec,
    result=ProjectResult,
    check=check,
    run=run,
    examples=[{"kind": "project", "network_id": "example-clubs", "mode": 2}],
    drawn_network=drawn_network,
)
