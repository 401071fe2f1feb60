"""The kind `statistics`: what R's `summary(network ~ formula)` gives."""

from typing import Literal

from blockfit.analyses.base import Analysis, Cost, Inputs, Outcome, Result
from blockfit.analyses.findings import of_values
from blockfit.analyses.formulas import FormulaSpec
from blockfit.ergms.summary import observed_statistics
from blockfit.progress import Progress


class StatisticsSpec(FormulaSpec):
    kind: Literal["statistics"]


class StatisticsResult(Result):
    statistics: dict[str, float]
    """Each statistic of the formula, under R's name."""

    def _finding(self) -> str:
        return f"The network has {of_values(self.statistics)}."


def check(spec: StatisticsSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs)
    size = model.network.n_edges + model.network.n_nodes
    return Cost(memory_bytes=150 * size, seconds=3e-7 * size * (1 + len(model.statistics.counts)))


def run(spec: StatisticsSpec, inputs: Inputs, progress: Progress) -> Outcome[StatisticsResult]:
    model = spec.model(inputs)
    progress.report("counting", 0)
    return Outcome(StatisticsResult(statistics=observed_statistics(model, progress), warnings=model.warnings))


STATISTICS = Analysis(
    kind="statistics",
    summary="Count a formula's statistics in a network.",
    spec=StatisticsSpec,
    result=StatisticsResult,
    check=check,
    run=run,
    examples=[{"kind": "statistics", "network_id": "example", "formula": 'edges + nodematch("gender") + triangle'}],
)
