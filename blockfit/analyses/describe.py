"""The kind `describe`: a first look at a network, by the measures that goodness of fit later compares."""

from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Plots, Result, StaticSpec
from blockfit.analyses.findings import counted, joined
from blockfit.ergms.model import build_model
from blockfit.ergms.summary import observed_statistics
from blockfit.plots.goodness import distributions
from blockfit.progress import Progress
from blockfit.simulation.shape import Family, Shape, values_of


class DescribeSpec(StaticSpec):
    kind: Literal["describe"]
    network_id: NetworkId
    takes_two_modes = True


class DescribeResult(Result):
    isolates: int
    components: int
    """Whatever the ties' directions; an isolate is one."""
    largest_component: int
    transitivity: float | None
    """The share of the paths i -> k -> j that a tie i -> j closes; null with two modes. `null_test` ignores the ties'
    directions, so in a directed network its transitivity differs."""
    reciprocity: float | None
    """The share of directed ties that are returned."""
    mean_distance: float | None
    """Over the pairs that a path joins."""

    def _finding(self) -> str:
        parts = f"has {self.components:,} components, the largest of {counted(self.largest_component, 'node')}"
        paths = "two-paths" if self.reciprocity is None else "directed two-paths"
        measures = [
            self.transitivity is not None and f"{self.transitivity:.0%} of its {paths} are closed",
            self.reciprocity is not None and f"{self.reciprocity:.0%} of its ties are returned",
            self.mean_distance is not None and f"joined nodes are {self.mean_distance:.1f} steps apart on average",
        ]
        shape = joined([each for each in measures if each])
        opening = f"The network {parts if self.components > 1 else 'is connected'}."
        return opening + (f" {shape[:1].upper()}{shape[1:]}." if shape else "")


def check(spec: DescribeSpec, inputs: Inputs) -> Cost:
    network = spec.network(inputs)
    network.simplification_warnings()
    size = network.n_edges + network.n_nodes
    return Cost(memory_bytes=200 * size, seconds=1e-6 * size)


def run(spec: DescribeSpec, inputs: Inputs, progress: Progress) -> Outcome[DescribeResult]:
    progress.report("counting", 0)
    network = spec.network(inputs)
    model = build_model(network, "isolates + twopath" + " + mutual" * network.directed)
    totals, ties = observed_statistics(model, progress), np.column_stack([network.sources, network.targets])
    one_block = np.zeros(network.n_nodes, np.int32)
    families: list[Family] = ["degree", "dsp" if network.n_first else "esp", "geodesic", "triad_census"]
    shape = Shape.like(ties, network, one_block, False, families, spec.seed)
    counts = shape.measure(ties, progress)
    sizes = np.bincount(connected_components(network.adjacency(), directed=False)[1])
    partners, distances = counts.get("esp", np.empty(0)), counts["geodesic"]
    result = DescribeResult(
        isolates=round(totals["isolates"]),
        components=len(sizes),
        largest_component=int(sizes.max()),
        transitivity=_ratio(np.dot(partners, range(len(partners))), totals["twopath"] * (not network.n_first)),
        reciprocity=_ratio(2 * totals["mutual"], network.n_edges) if network.directed else None,
        mean_distance=_ratio(np.dot(distances, range(len(distances))), distances[1:].sum()),
        warnings=model.warnings + shape.warnings,
    )
    rows = [
        (name, str(value), float(count))
        for name, of_family in counts.items()
        for value, count in zip(values_of(name, len(of_family)), of_family, strict=True)
        if count
    ]
    return Outcome(result, {"distributions": pl.DataFrame(rows, ["statistic", "value", "count"], orient="row")})


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def plots(job: FinishedJob) -> Plots:
    return {"distributions": lambda _: distributions(job.tables["distributions"])}


DESCRIBE = Analysis(
    kind="describe",
    title="Description",
    summary="Measure a network's components, clustering, degrees and distances.",
    spec=DescribeSpec,
    result=DescribeResult,
    check=check,
    run=run,
    examples=[{"kind": "describe", "network_id": "example"}],
    plots=plots,
)
