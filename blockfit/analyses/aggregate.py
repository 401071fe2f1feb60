"""The kind `aggregate`: a network as a survey would see it. Other kinds get their counts through `SurveySpec` too."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from blockfit.analyses.base import (
    Analysis,
    Cost,
    Inputs,
    NetworkId,
    OptionalNetworkId,
    OptionalSurveyId,
    Outcome,
    Result,
    StaticSpec,
)
from blockfit.analyses.findings import counted, figure
from blockfit.errors import InputError
from blockfit.mixed.survey import Survey, aggregate, grouping
from blockfit.plots.surveys import row_totals
from blockfit.progress import Progress
from blockfit.schema import Common, Names, OptionalAttribute


class Extent(NamedTuple):
    """A survey's size. `n_counts` bounds the non-zero ones."""

    n_rows: int
    n_groups: int
    n_counts: int
    memory_bytes: float


class Aggregation(StaticSpec):
    sample: float = Field(default=1, gt=0, le=1)
    """With `network_id`: the share of nodes, drawn at random, whose ties are counted."""

    def aggregated(self, groups: str, inputs: Inputs, progress: Progress) -> tuple[Survey, list[str]]:
        network = self.network(inputs)
        warnings = network.simplification_warnings()
        if lacking := network.attribute(groups).null_count():
            warnings.append(f"Ties into the nodes without a value of '{groups}' ({lacking:,}) are not counted.")
        return aggregate(network, groups, self.sample, self.seed, progress), warnings

    def aggregated_extent(self, groups: str, inputs: Inputs) -> Extent:
        network = self.network(inputs)
        network.simplification_warnings()
        n_groups, n_counts = grouping(network, groups).drop_nulls().n_unique(), network.n_edges * (2 - network.directed)
        return Extent(max(1, round(self.sample * network.n_nodes)), n_groups, n_counts, 60 * n_counts)


class SurveySpec(Aggregation):
    """The fields of every kind that takes counts."""

    survey_id: OptionalSurveyId = None
    """An uploaded survey. Or else give `network_id` and `groups`."""
    network_id: OptionalNetworkId = None
    groups: Common[OptionalAttribute] = None
    """With `network_id`: the node attribute whose values are the groups."""

    def survey(self, inputs: Inputs, progress: Progress) -> tuple[Survey, list[str]]:
        """With warnings of what it leaves out."""
        if self.survey_id is not None:
            return inputs.survey(self.survey_id), []
        return self.aggregated(self._groups(), inputs, progress)

    def extent(self, inputs: Inputs) -> Extent:
        """Checks the source of the counts, without making them."""
        if self.survey_id is None:
            return self.aggregated_extent(self._groups(), inputs)
        if self.sample < 1 or {self.network_id, self.groups, self.wave, self.window} != {None}:
            raise InputError("A survey brings its own counts. Leave out the fields that choose them from a network.")
        survey = inputs.survey(self.survey_id)
        if not survey.counts.data[survey.known[survey.counts.indices]].any():
            raise InputError("The survey has no count above 0 for a group of known size, so nothing can be estimated.")
        return Extent(len(survey.ids), len(survey.groups), survey.counts.nnz, 30 * survey.counts.nnz)

    def _groups(self) -> str:
        if self.network_id is None or self.groups is None:
            raise InputError("Give `survey_id`; or `network_id`, and in `groups` the attribute to count ties by.")
        return self.groups


class AggregateSpec(Aggregation):
    kind: Literal["aggregate"]
    network_id: NetworkId
    groups: Annotated[str, Names.ATTRIBUTE]
    """The node attribute whose values are the groups."""


class AggregateResult(Result):
    n_respondents: int
    n_groups: int
    population_size: int
    total_count: int

    def _finding(self) -> str:
        respondents, groups = counted(self.n_respondents, "respondent"), counted(self.n_groups, "group")
        return (
            f"{respondents} have {figure(self.total_count / self.n_respondents)} ties each into {groups}, on average."
        )


def check(spec: AggregateSpec, inputs: Inputs) -> Cost:
    extent = spec.aggregated_extent(spec.groups, inputs)
    return Cost(3 * extent.memory_bytes, 4e-7 * extent.n_counts)


def run(spec: AggregateSpec, inputs: Inputs, progress: Progress) -> Outcome[AggregateResult]:
    survey, warnings = spec.aggregated(spec.groups, inputs, progress)
    progress.report("tables", 0)
    result = AggregateResult(
        n_respondents=len(survey.ids),
        n_groups=len(survey.groups),
        population_size=spec.network(inputs).n_nodes,
        total_count=int(survey.counts.sum()),
        warnings=warnings,
    )
    return Outcome(result, survey.tables())


AGGREGATE = Analysis(
    kind="aggregate",
    title="Counts of ties into groups",
    summary="Count each node's ties into each group, as a survey would.",
    spec=AggregateSpec,
    result=AggregateResult,
    check=check,
    run=run,
    examples=[{"kind": "aggregate", "network_id": "example", "groups": "classroom"}],
    plots=lambda job: {"row_totals": lambda _: row_totals(job.tables["counts"])},
)
