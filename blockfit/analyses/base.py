"""What a job kind is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, Protocol, Self, TypeVar

import polars as pl
from pydantic import Field, computed_field, model_validator

from blockfit.dynamic.panel import PanelOptions
from blockfit.errors import InputError
from blockfit.network.gaps import refuse_gaps
from blockfit.network.network import Network
from blockfit.network.times import GivenWave, Moment, snapshot
from blockfit.plots.canvas import Figure
from blockfit.progress import Progress
from blockfit.schema import Common, Mark, Schema, in_words

if TYPE_CHECKING:
    from blockfit.mixed.survey import Survey


class Refers(Mark):
    """Marks a field of a spec that holds one or more ids, so that the service can guard and track them."""

    NETWORK = "network"
    SURVEY = "survey"
    JOB = "job"


NetworkId = Annotated[str, Refers.NETWORK]
OptionalNetworkId = Annotated[str | None, Refers.NETWORK]
OptionalSurveyId = Annotated[str | None, Refers.SURVEY]
JobId = Annotated[str, Refers.JOB]
OptionalJobId = Annotated[str | None, Refers.JOB]


class Spec(Schema):
    """What the user asks for. Each kind narrows `kind` to its own name."""

    kind: str
    seed: int = Field(default=1, ge=0, lt=2**53)
    """The same input and seed give the same result."""
    label: Common[str | None] = Field(default=None, max_length=200)
    """Your own name for the job."""
    allows: ClassVar[tuple[str, ...]] = ()  # of `Network.gaps`; the kind refuses a network with any other
    takes_two_modes: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """What messages call the job."""
        return self.label or getattr(self, "formula", None) or self.kind

    def checked(self, network: Network) -> Network:
        refuse_gaps(network, f"the kind '{self.kind}'", self.allows)
        if network.n_first and not self.takes_two_modes:
            raise InputError(
                f"The network has two modes, and the kind '{self.kind}' is for one. Use the kind 'project' first."
            )
        return network

    @property
    def inherits(self) -> bool:
        return False

    def completed(self, inputs: "Inputs") -> Self:
        """With any fields that it inherits from the jobs that it names. This is the spec that is stored and run."""
        return self

    def references(self, to: Refers) -> list[str]:
        """The ids of the networks, of the surveys or of the jobs that this spec names."""
        values = [getattr(self, name) for name, about in type(self).model_fields.items() if to in about.metadata]
        return [
            id_
            for value in values
            if value is not None
            for id_ in (value if isinstance(value, list) else [value])
            if id_ or not self.inherits
        ]


def told_apart(specs: Sequence[Spec]) -> list[str]:
    """Each job's label; or else its formula or kind, with the options in which it differs from any other."""
    fields = [spec.model_dump(mode="json", exclude={"label", "formula"}) for spec in specs]

    def name_of(spec: Spec, own: dict[str, Any]) -> str:
        chosen = {"kind", *spec.model_dump(exclude_defaults=True)}
        differing = [name for name in own if name in chosen and any(each.get(name) != own[name] for each in fields)]
        options = [
            own[name] if name == "kind" else f"stored {name[:-3]}" if name.endswith("_id") else f"{name} {own[name]}"
            for name in differing
            if name != "network_id"
        ]
        return spec.label or spec.name + f" ({', '.join(dict.fromkeys(options))[:200]})" * bool(options)

    return list(map(name_of, specs, fields))


class StaticSpec(Spec):
    """The spec of a kind that models one network, even if that was observed over time."""

    wave: GivenWave | None = None
    """Of a network with waves, the one to use; or "union", which pools all waves or times."""
    window: tuple[Moment, Moment] | None = None
    """Of a network with times: use the ties from the first time up to, but not at, the second."""

    def network(self, inputs: "Inputs") -> Network:
        network = inputs.network(self.references(Refers.NETWORK)[0])
        # A model of change also needs blocks for the nodes that this wave lacks.
        return self.checked(snapshot(network, self.wave, self.window, keep_absent=isinstance(self, PanelOptions)))


class ResponseSpec(StaticSpec):
    """The spec of a kind whose ties may be counts."""

    response: Literal["weight"] | None = None
    """Model each pair's count: the sum of its rows' weights, or the number of its rows."""
    takes_two_modes = True

    def network(self, inputs: "Inputs") -> Network:
        network = super().network(inputs)
        if self.response and network.gaps:
            raise InputError("A model of counts cannot allow for unobserved or structural pairs. Leave out `response`.")
        return network.counted() if self.response else network


class ReferenceSpec(ResponseSpec):
    reference: str | None = Field(default=None, max_length=100, examples=["Poisson"])
    """With `response`, a count's distribution where all coefficients are 0: `Poisson`, `Geometric`, `Binomial(n)` or
    `DiscUnif(a, b)`."""


class Result(Schema):
    """The small part of an answer. The service adds the names of the tables, and the provenance."""

    warnings: list[str] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def finding(self) -> str:
        """What was found, in a sentence or two."""
        return self._finding()

    def _finding(self) -> str:
        """Each kind writes its own, from its fields alone, so that a stored result has one too."""
        return ""

    @model_validator(mode="before")
    @classmethod
    def _without_finding(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if name != "finding"} if isinstance(given, dict) else given

    def __str__(self) -> str:
        plain = {name: value for name, value in self if isinstance(value, int | float | str)}
        return "\n".join(
            f"{in_words(name)}: {value:{'.6g' * isinstance(value, float)}}" for name, value in plain.items()
        )


SpecT = TypeVar("SpecT", bound=Spec)
ResultT = TypeVar("ResultT", bound=Result)


@dataclass(frozen=True)
class Outcome(Generic[ResultT]):
    """A result, with a table for everything that has a row for each node, tie or draw."""

    result: ResultT
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class FinishedJob:
    """A job that succeeded. Its tables are read when they are asked for."""

    spec: Spec
    result: Result
    tables: Mapping[str, pl.DataFrame]


class Inputs(Protocol):
    """Where a job finds what its spec names."""

    def network(self, network_id: str) -> Network: ...

    def survey(self, survey_id: str) -> "Survey": ...

    def job(self, job_id: str) -> FinishedJob: ...


Plots = dict[str, Callable[[Inputs], Figure]]


@dataclass(frozen=True)
class Cost:
    """A rough forecast of a job, for refusing what cannot fit in memory and for keeping a slot for quick jobs."""

    memory_bytes: float
    seconds: float
    draws: int = 0


@dataclass(frozen=True)
class Analysis(Generic[SpecT, ResultT]):
    """A job kind.

    `check` runs at submission: it raises InputError for all that can be known then, compiles nothing, and forecasts
    the cost. `examples` are specs on the bundled example network, whose id is "example"; an example may name the
    first example of an earlier kind as "example-<kind>". OpenAPI shows them, and the worker runs them to compile the
    kernels; `warm_up` reaches any that they do not. A diagnostic's spec has a `fit_id`, and it is stored with that
    fit. `drawn_network` turns a draw, counted from 1, into a network. `plots` names the plots that a job has, and
    draws none until asked.
    """

    kind: str
    summary: str
    spec: type[SpecT]
    result: type[ResultT]
    check: Callable[[SpecT, Inputs], Cost]
    run: Callable[[SpecT, Inputs, Progress], Outcome[ResultT]]
    examples: list[dict[str, Any]]
    title: str = ""
    role: Literal["fit", "diagnostic", "other"] = "other"
    plots: Callable[[FinishedJob], Plots] = lambda _: {}
    warm_up: Callable[[], object] = lambda: None
    drawn_network: Callable[[FinishedJob, int, Inputs], Network] | None = None

    @property
    def heading(self) -> str:
        """What pages call the kind."""
        return self.title or in_words(self.kind)
