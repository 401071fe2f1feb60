"""How a term is declared, called from a formula, and described."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from blockfit.ergms.arguments import value_of
from blockfit.ergms.statistics import Statistics
from blockfit.ergms.terms.nodes import Nodes
from blockfit.errors import InputError, suggestion
from blockfit.formula import Call, spelled
from blockfit.network.levels import r_text
from blockfit.schema import Schema

Builder = TypeVar("Builder", bound=Callable[..., Statistics])
Networks = Literal["any", "directed", "undirected"]


class TermDescription(Schema):
    name: str
    usage: str
    """The term as it is written in a formula, with its arguments and their defaults."""
    networks: Networks
    dyad_independent: bool
    """Whether the term also enters the between-block part of a hierarchical ERGM."""
    aliases: list[str]
    description: str


@dataclass(frozen=True)
class Term:
    """A builder takes the `Nodes` and then R's arguments, which are checked against its annotations."""

    name: str
    build: Callable[..., Statistics]
    networks: Networks
    instead: str
    aliases: tuple[str, ...]
    models_degrees: bool

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.Signature(list(inspect.signature(self.build).parameters.values())[1:])

    @cached_property
    def checkers(self) -> dict[str, TypeAdapter[Any]]:
        return {name: TypeAdapter(about.annotation) for name, about in self.signature.parameters.items()}

    @property
    def usage(self) -> str:
        def written(about: inspect.Parameter) -> str:
            default = spelled(about.default) if isinstance(about.default, str) else r_text(about.default)
            return about.name.rstrip("_") + (
                "" if about.default is about.empty else f"={default.replace('inf', 'Inf')}"
            )

        arguments = ", ".join(map(written, self.signature.parameters.values()))
        return f"{self.name}({arguments})" if arguments else self.name

    def statistics(self, nodes: Nodes, call: Call) -> Statistics:
        if self.networks not in ("any", "directed" if nodes.directed else "undirected"):
            remedy = f"Use {self.instead} instead." if self.instead else "Remove it from the formula."
            raise InputError(f"'{self.name}' is for {self.networks} networks, and this one is not. {remedy}")
        keywords = {f"{key}_" if f"{key}_" in self.checkers else key: value for key, value in call.keywords}
        for key in keywords.keys() - self.checkers.keys():
            raise InputError(f"'{self.name}' has no argument '{key}' here. Write it as {self.usage}.")
        try:
            given = self.signature.bind(*call.arguments, **keywords).arguments
        except TypeError as error:
            raise InputError(f"'{self.name}': {error}. Write it as {self.usage}.") from None
        return self.build(nodes, **{key: self._checked(key, value_of(value)) for key, value in given.items()})

    def _checked(self, key: str, value: Any) -> Any:
        try:
            return self.checkers[key].validate_python(value)
        except ValidationError as error:
            raise InputError(
                f"The argument '{key.rstrip('_')}' of '{self.name}': {error.errors()[0]['msg']}."
            ) from None


TERMS: dict[str, Term] = {}


def term(
    networks: Networks = "any",
    *,
    name: str = "",
    instead: str = "",
    aliases: tuple[str, ...] = (),
    models_degrees: bool = False,
) -> Callable[[Builder], Builder]:
    """Register a term. Its docstring is its manual; `instead` is what the other kind of network would use.

    A term that `models_degrees` accounts for their spread, as node effects would.
    """

    def register(build: Builder) -> Builder:
        definition = Term(name or build.__name__, build, networks, instead, aliases, models_degrees)
        TERMS.update(dict.fromkeys((definition.name, *aliases), definition))
        return build

    return register


def find_term(name: str) -> Term:
    if name not in TERMS:
        raise InputError(f"There is no term '{name}'. {suggestion(name, TERMS)}")
    return TERMS[name]


def catalogue() -> list[TermDescription]:
    """Every term, dyad-independent ones first."""
    return [
        TermDescription(
            name=name,
            usage=definition.usage,
            networks=definition.networks,
            dyad_independent=definition.build.__module__.endswith(".dyadic"),
            aliases=list(definition.aliases),
            description=" ".join((definition.build.__doc__ or "").split()),
        )
        for name, definition in TERMS.items()
        if name == definition.name
    ]
