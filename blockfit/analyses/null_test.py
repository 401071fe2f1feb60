"""The kind `null_test`: could the degrees alone explain a network's statistics?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.findings import figure, joined, p_value
from blockfit.analyses.fixed_degrees import SIMPLE, NetworkSpaceSpec
from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.model import build_model
from blockfit.errors import InputError, listing
from blockfit.nulls import measures
from blockfit.nulls.sampling import SwapMixing, clearly_correlated
from blockfit.nulls.significance import NullStatistic, SpaceTest, against_null
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.plots.nulls import null_distributions
from blockfit.progress import Progress
from blockfit.schema import Common, Names, Shown

Attributes = Annotated[list[str], Names.ATTRIBUTE]
_WORDS = {"transitivity": "clustering", "degree_assortativity": "degree assortativity"}


class NullTestSpec(NetworkSpaceSpec):
    kind: Literal["null_test"]
    takes_two_modes = True
    n_samples: Common[int] = Field(default=999, ge=2, le=1_000_000)
    """In each space. No p-value is below 1 / (n_samples + 1)."""
    other_spaces: list[Space] = Field(default_factory=list, max_length=7)
    """More spaces, to compare with the first."""
    statistics: Common[list[Literal["degree_assortativity", "transitivity"]]] = Field(default=[], max_length=2)
    """Transitivity is clustering: the share of two-paths that are closed, whatever the ties' directions. Degree
    assortativity is whether hubs are tied to hubs. By default both, unless other statistics are asked for below."""
    assortativity_by: Common[Attributes] = Field(default_factory=list, max_length=100)
    """Attributes whose values are categories."""
    numeric_assortativity_by: Attributes = Field(default_factory=list, max_length=100)
    """Attributes whose values are numbers."""
    modularity_of: Attributes = Field(default_factory=list, max_length=100)
    """Attributes that hold partitions. One that was found in these very ties is bound to look significant."""
    formula: str | None = Field(default=None, examples=["triangle + gwesp(0.5, fixed=TRUE)"])
    """ERGM terms, for spaces without loops and multi-edges."""


def _verdict(statistic: NullStatistic) -> str:
    name = _WORDS.get(statistic.name, statistic.name)
    side = "higher than" if statistic.p_greater < statistic.p_less else "lower than"
    numbers = f"{figure(statistic.observed)} against {figure(statistic.mean)}, {p_value(statistic.p_value)}"
    return f"{name} is {side if statistic.p_value <= 0.05 else 'not clearly different from'} chance ({numbers})"


class NullTestResult(Result):
    n_samples: Annotated[int, Shown.LAST]
    tests: list[SpaceTest]
    """One for each space. The samples' statistics are in the table `null`."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.tests))

    def _finding(self) -> str:
        first, *others = ([each.p_value <= 0.05 for each in test.statistics] for test in self.tests)
        spaces = (
            " Other spaces " + ("agree." if all(each == first for each in others) else "disagree.") if others else ""
        )
        clearest = sorted(self.tests[0].statistics, key=lambda each: each.p_value)
        few = f" With {self.n_samples} samples no p-value can reach 0.05." * (self.n_samples < 39)
        return f"Given the degrees, {joined(list(map(_verdict, clearest)))}.{spaces}{few}"


@dataclass(frozen=True)
class _Question:
    """The network as a member of one space, and what is to be measured there."""

    space: Space
    graph: Multigraph
    measures: list[measures.Measure]

    @property
    def names(self) -> list[str]:
        return [name for measure in self.measures for name in measure.names]

    def values(self, samples: Ints, progress: Progress) -> Floats:
        return np.column_stack([measure.of(samples, progress) for measure in self.measures])


def _questions(spec: NullTestSpec, inputs: Inputs) -> tuple[list[_Question], list[str]]:
    spaces = [spec.space, *spec.other_spaces]
    if len(set(map(str, spaces))) < len(spaces):
        raise InputError("A space is named twice. Remove it from `other_spaces`.")
    by_attribute = [
        *((measures.categorical_assortativity, name) for name in dict.fromkeys(spec.assortativity_by)),
        *((measures.numeric_assortativity, name) for name in dict.fromkeys(spec.numeric_assortativity_by)),
        *((measures.partition_modularity, name) for name in dict.fromkeys(spec.modularity_of)),
    ]
    network, warnings = spec.complete_network(inputs, [name for _, name in by_attribute])
    of_formula = []
    if spec.formula is not None:
        if not all(space.simple for space in spaces):
            raise InputError("ERGM terms count simple graphs. With `formula`, allow neither loops nor multi-edges.")
        model = build_model(network, spec.formula, spec.missing)
        network, of_formula = model.network, [measures.formula_statistics(model)]
        warnings += [warning for warning in model.warnings if warning not in network.simplification_warnings()]
    plain = {"degree_assortativity": measures.degree_assortativity, "transitivity": measures.transitivity}
    chosen: list[str] = [*spec.statistics] or ([] if by_attribute or of_formula else list(plain))
    questions = []
    for space in spaces:
        graph, notes = spec.graph(network, space)
        asked = [measure(graph) for name, measure in plain.items() if name in chosen]
        asked += [measure(graph, name, network.attribute(name)) for measure, name in by_attribute]
        questions.append(_Question(space, graph, asked + of_formula))
        warnings += notes
    return questions, list(dict.fromkeys(warnings))


def check(spec: NullTestSpec, inputs: Inputs) -> Cost:
    questions, _ = _questions(spec, inputs)
    costs = [spec.sampling_cost(each.graph.n_nodes, each.graph.n_ties, each.space) for each in questions]
    ties, n_statistics = [each.graph.n_ties for each in questions], len(questions[0].names)
    counts = (spec.formula is not None) + 0.25 * ("transitivity" in questions[0].names)  # in counts of a formula
    memory = 8 * sum(ties) + 300 * min(counts, 1) * max(ties) + 64 * spec.n_samples * n_statistics * len(questions)
    seconds = spec.n_samples * sum(counts * (2e-4 + 3e-7 * each) + 2e-9 * n_statistics * each for each in ties)
    return Cost(
        memory + max(cost.memory_bytes for cost in costs), seconds + sum(cost.seconds for cost in costs), spec.n_samples
    )


def run(spec: NullTestSpec, inputs: Inputs, progress: Progress) -> Outcome[NullTestResult]:
    questions, warnings = _questions(spec, inputs)
    tests, tables = zip(*(_test(spec, question, warnings, progress) for question in questions), strict=True)
    result = NullTestResult(n_samples=spec.n_samples, tests=list(tests), warnings=warnings)
    return Outcome(result, {"null": pl.concat(tables)})


def _test(
    spec: NullTestSpec, question: _Question, warnings: list[str], progress: Progress
) -> tuple[SpaceTest, pl.DataFrame]:
    def measure(batches: Iterator[Ints]) -> NamedArrays:
        return {"values": np.concatenate([question.values(batch, progress) for batch in batches])}

    space, graph = question.space, question.graph
    sampled = spec.sample(graph, space, measure, progress)
    observed, values = question.values(graph.ties[None], progress)[0], sampled.joined("values")
    magnitudes = np.concatenate([measure.magnitudes(progress) for measure in question.measures])
    statistics = against_null(question.names, observed, values, sampled.by_chain("values"), magnitudes)
    warnings += sampled.warnings or _doubts(statistics, space, sampled.mixing, spec.n_samples)
    columns = {"space": str(space), "sample": np.arange(spec.n_samples) + 1}
    table = pl.DataFrame(columns | dict(zip(question.names, values.T, strict=True)))
    return SpaceTest(space=space, n_ties=graph.n_ties, statistics=statistics, mixing=sampled.mixing), table


def _doubts(statistics: list[NullStatistic], space: Space, mixing: SwapMixing, n_samples: int) -> list[str]:
    constant = [each.name for each in statistics if each.z is None]
    judged = statistics if mixing.method == "swaps" else []
    slow = [each.name for each in judged if clearly_correlated(each.effective_sample_size, n_samples)]
    doubts = {
        f"No sample of {space} differs from another in {listing(constant)}, so there is no z-score.": constant,
        f"The samples of {space} are correlated in {listing(slow)}. Raise `spacing`.": slow,
    }
    return [doubt for doubt, names in doubts.items() if names]


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, NullTestResult)
    return {"null": lambda _: null_distributions(result.tests, job.tables["null"])}


NULL_TEST = Analysis(
    kind="null_test",
    summary="Test whether degrees alone could explain clustering, assortativity, modularity or ERGM statistics.",
    spec=NullTestSpec,
    result=NullTestResult,
    check=check,
    run=run,
    examples=[
        {
            "kind": "null_test",
            "network_id": "example",
            "space": SIMPLE,
            "statistics": ["degree_assortativity", "transitivity"],
            "assortativity_by": ["gender"],
            "n_samples": 19,
        }
    ],
    plots=plots,
)
