"""A network's nodes as terms see them: attributes as numbers or levels, under a rule for missing values."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Floats
from blockfit.ergms.arguments import BySize, as_list, value_of
from blockfit.ergms.expressions import evaluate
from blockfit.ergms.factors import InRange, Match, Sum
from blockfit.ergms.statistics import Feature, Statistics, View, of_each_node, product
from blockfit.ergms.terms.choices import Choice, choose
from blockfit.errors import InputError, listing
from blockfit.formula import Call, Expression, Name, label_of
from blockfit.network.levels import Levels, levels_of
from blockfit.network.network import Network
from blockfit.network.pairs import pair_count

Missing = Literal["refuse", "drop", "never_match", "level"]
Attribute = Any  # a name, a one-sided formula, or several of those

_MOST_ATTRIBUTES = 20
_MOST_LEVELS, _MOST_FLAGS = 200, 100_000_000  # of a term that looks at each level's nodes in turn


@dataclass(frozen=True, eq=False)
class Nodes:
    """Those in the `scope`, or all. An operator may show a term fewer nodes, no directions, or `modes` of its own.

    `read` gives the statistics of an operator's formula. `incomplete` collects, for each attribute that was asked for,
    the nodes that lack it.
    """

    network: Network
    missing: Missing
    read: Callable[[Expression, "Nodes"], Statistics]
    directed: bool
    modes: tuple[Flags, Flags] | None = None
    scope: Flags | None = None
    incomplete: dict[str, Flags] = field(default_factory=dict)
    serial: Iterator[int] = field(default_factory=lambda: itertools.count(1))  # for terms that R names by number

    @classmethod
    def of(cls, network: Network, missing: Missing, read: Callable[[Expression, "Nodes"], Statistics]) -> "Nodes":
        first = np.arange(network.n_nodes) < network.n_first
        return cls(network, missing, read, network.directed, (first, ~first) if network.n_first else None)

    @cached_property
    def members(self) -> Flags:
        return np.ones(self.network.n_nodes, bool) if self.scope is None else self.scope

    @property
    def n_pairs(self) -> int:
        if self.modes:
            return int((self.members & self.modes[0]).sum()) * int((self.members & self.modes[1]).sum())
        return int(pair_count(self.members.sum(), self.directed))

    def among(self, flags: Flags) -> "Nodes":
        return replace(self, scope=self.members & flags)

    def of_mode(self, mode: int) -> "Nodes":
        """All of them, if there is only one mode."""
        return self.among(self.modes[mode - 1]) if self.modes else self

    def view_of_mode(self, mode: int) -> View:
        return self._views_of_modes[mode - 1]

    @cached_property
    def _views_of_modes(self) -> list[View]:
        numbers = (1, 2) if self.network.n_first else (0, 0)
        return [View(members=of_each_node(flags), mode=n) for flags, n in zip(self.modes or (), numbers, strict=True)]

    def constant(self, value: float) -> Sum:
        return Sum(self._ones, value, 0)

    @cached_property
    def _ones(self) -> Floats:
        return np.ones(self.network.n_nodes)

    def numbers(self, attr: Attribute) -> Floats:
        """0 for the nodes outside the scope."""
        (expression,), name = _expressions(attr, most=1), name_of(attr)
        values = self._values(expression, ["drop"])
        if values.dtype == pl.String:
            raise InputError(f"The attribute '{name}' holds text, and the term needs numbers. Try nodefactor.")
        numbers = values.cast(pl.Float64).fill_null(0.0).to_numpy()
        if not (np.abs(numbers) < 1e50).all():
            raise InputError(f"The attribute '{name}' has a value that is undefined or beyond 1e50. Correct it.")
        return self._of_all(numbers, 0)

    def levels(self, attr: Attribute, choice: Choice = True, *, for_matching: bool = False) -> Levels:
        """The levels of one attribute, or the combinations of several, which R names by joining them with dots."""
        if isinstance(attr, Call) and attr.name == "COLLAPSE_SMALLEST":
            return choose(self._collapsed(attr, for_matching), choice)
        allowed: list[Missing] = ["drop", "level", "never_match"] if for_matching else ["drop", "level"]
        (codes, labels), *others = (self._levels(expression, allowed) for expression in _expressions(attr))
        for more in others:
            joint = pl.Series(codes.astype(np.int64) * len(more.labels) + more.codes)
            codes, numbers = levels_of(joint.scatter(np.flatnonzero((codes < 0) | (more.codes < 0)), None))
            parts = [divmod(int(number), len(more.labels)) for number in numbers]
            order, labels = levels_of(pl.Series([f"{labels[a]}.{more.labels[b]}" for a, b in parts], dtype=pl.String))
            if len(labels) < len(parts):
                raise InputError(f"Joining the values of '{name_of(attr)}' with dots is ambiguous. Rename some levels.")
            codes = np.append(order, -1)[codes]
        return choose(Levels(self._of_all(codes, -1), labels), choice)

    def each_level(self, attr: Attribute, choice: Choice = True, *, for_matching: bool = False) -> dict[str, Flags]:
        """The nodes of each chosen level."""
        codes, labels = self.levels(attr, choice, for_matching=for_matching)
        self.check_levels(len(labels), name_of(attr))
        return {label: codes == code for code, label in enumerate(labels)}

    def check_levels(self, count: int, name: str) -> None:
        if count > (limit := min(_MOST_LEVELS, _MOST_FLAGS // max(self.network.n_nodes, 1))):
            raise InputError(f"'{name}' has {count:,} levels, and this term takes {limit}. Choose fewer with `levels`.")

    def matching(self, attr: Attribute, choice: Choice = True) -> Feature:
        """The pairs of one chosen level."""
        return product(Match(self.levels(attr, choice, for_matching=True).codes, name_of(attr)))

    def attribute(self, name: str, allowed: list[Missing]) -> pl.Series:
        """For the nodes in the scope, if they all have it or the rule for missing values is one that its use allows."""
        values = self.network.ids if name == "vertex.names" else self.network.attribute(name)
        if values.null_count() and (lacking := values.is_null().to_numpy() & self.members).any():
            if self.missing not in allowed:
                raise InputError(
                    f"The attribute '{name}' is missing for the nodes {listing(self.network.ids.filter(lacking))}. "
                    f"Fill it in, or set `missing` to {' or '.join(map(repr, allowed))}."
                )
            self.incomplete[name] = lacking | self.incomplete.get(name, False)
        return values if self.scope is None else values.filter(self.scope)

    def _values(self, expression: Expression, allowed: list[Missing]) -> pl.Series:
        values = evaluate(expression, lambda name: self.attribute(name, allowed))
        return values if len(values) == self.members.sum() else values.new_from_index(0, int(self.members.sum()))

    def _levels(self, expression: Expression, allowed: list[Missing]) -> Levels:
        values = self._values(expression, allowed)
        if values.dtype.is_float() and values.is_nan().any():
            raise InputError(f"'{label_of(expression)}' is undefined for some nodes. Correct it.")
        codes, labels = levels_of(values)
        if self.missing == "level" and values.null_count():
            return Levels(np.where(codes < 0, len(labels), codes), [*labels, "<NA>" if "NA" in labels else "NA"])
        return Levels(codes, labels)

    def _collapsed(self, call: Call, for_matching: bool) -> Levels:
        match [value_of(each) for each in (*call.arguments, *dict(call.keywords).values())]:
            case [attr, float(count), str(into)] if 1 <= count < 1e9:
                levels = self.levels(attr, for_matching=for_matching)
                smallest = choose(levels, BySize(is_largest=False, count=int(count))).labels
                codes, labels = levels_of(pl.Series([into if label in smallest else label for label in levels.labels]))
                return Levels(np.append(codes, -1)[levels.codes], labels)
        raise InputError('Write it as in COLLAPSE_SMALLEST("race", 2, "other").')

    def _of_all(self, values: np.ndarray, others: int) -> np.ndarray:
        if self.scope is None:
            return values
        every = np.full(len(self.scope), others, values.dtype)
        every[self.scope] = values
        return every


def with_ends(flags: Flags, least: int) -> Feature:
    """The pairs of which at least one node is flagged, or both."""
    return product(InRange.of(Sum(flags, 1, 1), ">=", least))


def name_of(attr: Attribute) -> str:
    if isinstance(attr, Call) and attr.name == "COLLAPSE_SMALLEST" and attr.arguments:
        return name_of(value_of(attr.arguments[0]))
    return ".".join(each.text if isinstance(each, Name) else label_of(each) for each in _expressions(attr))


def each_of(attr: Attribute) -> list[Attribute]:
    """The attributes of `c("a", "b")` or `~cbind(a, b)`, one by one."""
    return [Call("~", (expression,)) for expression in _expressions(attr)]


def _expressions(attr: Attribute, most: int = _MOST_ATTRIBUTES) -> list[Expression]:
    found: list[Expression] = []
    for each in as_list(attr):
        match each:
            case str(name):
                found.append(Name(name))
            case Call("~", (Call("cbind", columns, ()),)):
                found += columns
            case Call("~", (expression,)):
                found.append(expression)
            case _:
                raise InputError('An attribute is a name in quotes or a formula, as in "age" or ~log(age).')
    if not 1 <= len(found) <= most:
        raise InputError(f"The term takes {'one attribute' if most == 1 else f'from 1 to {most} attributes'}.")
    return found
