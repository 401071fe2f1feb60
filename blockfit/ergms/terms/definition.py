"""How a term is declared, called from a formula, and described."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from blockfit.ergms.arguments import as_list, value_of
from blockfit.ergms.statistics import Statistics
from blockfit.ergms.terms.nodes import Nodes
from blockfit.errors import InputError, suggestion
from blockfit.formula import Call, Expression, spelled
from blockfit.network.levels import r_text
from blockfit.schema import Schema

Builder = TypeVar("Builder", bound=Callable[..., Statistics])
Networks = Literal["any", "directed", "undirected", "two-mode"]
Written = Annotated[Any, "an argument that the term reads itself"]

_RENAMED = {"attrname": "attr", "attrnames": "attr", "alpha": "decay", "b1attrname": "b1attr", "b2attrname": "b2attr"}
_DEPENDENT_OF_COUNTS = "mutual, transitiveweights, cyclicalweights, nodecovar, nodeicovar and nodeocovar"
_UNSUPPORTED = {
    "B", "Curve", "Exp", "For", "I", "Label", "Log", "Offset", "Parametrise", "Parametrize", "Prod", "Proj1", "Proj2",
    "Project", "Taper", "Passthrough", "cdf", "coincidence", "hammingmix", "tripercent", "CMB",
    "EdgeAges", "edge.ages", "edges.ageinterval", "edgecov.ages", "edgecov.mean.age", "mean.age",
    "degree.mean.age", "degrange.mean.age", "nodefactor.mean.age", "nodemix.mean.age", "L", "b1dspL", "b2dspL", "despL",
    "dspL", "espL", "gwdspL", "gwespL", "gwnspL", "nspL", "mutualL", "twostarL",
}  # fmt: skip


class TermDescription(Schema):
    name: str
    usage: str
    """The term as it is written in a formula, with its arguments and their defaults."""
    networks: Networks
    dyad_independent: bool
    """Whether the term also enters the between-block part of a hierarchical ERGM."""
    of_counts: bool
    """Whether it is for a model with a `response`. So are most dyad-independent terms, with a further `form`."""
    aliases: list[str]
    description: str


@dataclass(frozen=True)
class Term:
    """A builder takes the `Nodes` and then R's arguments, which are checked against its annotations.

    `order` lists R's arguments by position, where R has some that the builder lacks: `base`, `keep` and `cutoff`.
    `instead` is what the other kind of network would use. A term that `models_degrees` accounts for their spread.
    """

    name: str
    build: Callable[..., Statistics]
    networks: Networks = "any"
    instead: str = ""
    aliases: tuple[str, ...] = ()
    order: str = ""
    independent: bool = False
    models_degrees: bool = False
    of_counts: bool = False

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """By R's names."""
        own = list(inspect.signature(self.build).parameters.values())[1:]
        return {about.name.rstrip("_").replace("_", "."): about for about in own}

    @cached_property
    def checkers(self) -> dict[str, TypeAdapter[Any]]:
        return {name: TypeAdapter(about.annotation) for name, about in self.parameters.items()}

    @property
    def usage(self) -> str:
        def written(name: str, default: Any) -> str:
            text = spelled(default) if isinstance(default, str) else r_text(default).replace("inf", "Inf")
            return name if default is inspect.Parameter.empty else f"{name}={'NULL' if default is None else text}"

        arguments = ", ".join(written(name, about.default) for name, about in self.parameters.items())
        return f"{self.name}({arguments})" if arguments else self.name

    def statistics(self, nodes: Nodes, call: Call) -> Statistics:
        fits = nodes.modes if self.networks == "two-mode" else nodes.directed == (self.networks == "directed")
        if self.networks != "any" and not fits:
            remedy = f"Use {self.instead} instead." if self.instead else "Remove it from the formula."
            raise InputError(f"'{self.name}' is for {self.networks} networks, and this one is not. {remedy}")
        return self.build(nodes, **self.arguments(call))

    def arguments(self, call: Call) -> dict[str, Any]:
        """Checked, and by the builder's names."""
        given = self._matched(call)
        if "cutoff" not in self.parameters:  # R's bound on a count, where no count is too large here
            given.pop("cutoff", None)
        former: dict[str, Any] = {name: value_of(given.pop(name)) for name in ("base", "keep") if name in given}
        values = {name: self._checked(name, expression) for name, expression in given.items()}
        for old, places in former.items():
            chooser = next(each for each in ("levels2", "nodes", "levels") if each in self.parameters)
            values.setdefault(chooser, places if old == "keep" else _all_but(places))
        for name, about in self.parameters.items():
            if name not in values and about.default is about.empty:
                raise InputError(f"'{self.name}' is missing a required argument, '{name}'. Write it as {self.usage}.")
        return {self.parameters[name].name: value for name, value in values.items()}

    def _matched(self, call: Call) -> dict[str, Expression]:
        """As in R: by name or its beginning, and the rest by position."""
        known, given = list(dict.fromkeys([*self.order.split(), *self.parameters])), dict[str, Expression]()
        for key, value in call.keywords:
            names = [name for name in (key, _RENAMED.get(key)) if name in known][:1]
            names = names or [name for name in known if name.startswith(key)]
            if len(names) != 1 or names[0] in given:
                raise InputError(f"'{self.name}' has no argument '{key}' here. Write it as {self.usage}.")
            given[names[0]] = value
        others = [name for name in known if name not in given]
        if len(call.arguments) > len(others):
            raise InputError(f"'{self.name}' has too many arguments. Write it as {self.usage}.")
        return given | dict(zip(others, call.arguments, strict=False))

    def _checked(self, name: str, expression: Expression) -> Any:
        if self.parameters[name].annotation is Written:
            return expression
        try:
            return self.checkers[name].validate_python(value_of(expression))
        except ValidationError as error:
            raise InputError(f"The argument '{name}' of '{self.name}': {error.errors()[0]['msg']}.") from None


def _all_but(base: Any) -> Any:
    places = [] if base is None else as_list(base)
    if not all(isinstance(place, float) for place in places):
        raise InputError("`base` takes the places of the levels to leave out. To choose by value, use `levels`.")
    return [-place for place in places if place] or True


TERMS: dict[str, Term] = {}
OF_COUNTS: dict[str, Term] = {}


def register(definition: Term) -> None:
    (OF_COUNTS if definition.of_counts else TERMS).update(
        dict.fromkeys((definition.name, *definition.aliases), definition)
    )


def term(networks: Networks = "any", *, name: str = "", **traits: Any) -> Callable[[Builder], Builder]:
    """Register a term, with any other `traits` of a `Term`. Its docstring is its manual."""

    def registered(build: Builder) -> Builder:
        register(Term(name or build.__name__, build, networks, **traits))
        return build

    return registered


def find_term(name: str, of_counts: bool = False) -> Term:
    known = OF_COUNTS if of_counts else TERMS
    if name in known:
        return known[name]
    if name in OF_COUNTS:
        raise InputError(f"'{name}' is a term of counts. Give `response: \"weight\"`, and a `reference` to fit it.")
    if name in TERMS:
        raise InputError(f"'{name}' is not supported for counts. Their dependent terms are {_DEPENDENT_OF_COUNTS}.")
    if name in ("Form", "Persist", "Diss", "Cross", "Change"):
        raise InputError(f"'{name}' is for a model of change. Use the kind tergm.")
    if name in _UNSUPPORTED:
        raise InputError(f"R's term '{name}' is not supported here. `GET /v1/terms` lists those that are.")
    raise InputError(f"There is no term '{name}'. {suggestion(name, [*known, *sorted(_UNSUPPORTED)])}")


def catalogue() -> list[TermDescription]:
    """Every term, dyad-independent ones first; and then those of counts."""
    named = [*TERMS.items(), *(each for each in OF_COUNTS.items() if each[1].of_counts)]
    return [
        TermDescription(
            name=name,
            usage=definition.usage,
            networks=definition.networks,
            dyad_independent=definition.independent,
            of_counts=definition.of_counts,
            aliases=list(definition.aliases),
            description=" ".join((definition.build.__doc__ or "").split()),
        )
        for name, definition in sorted(named, key=lambda each: (each[1].of_counts, not each[1].independent))
        if name == definition.name
    ]
