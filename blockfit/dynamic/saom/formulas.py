"""From the formulas of the network and of the behaviors to the columns of a period's statistics and scores."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from blockfit.dynamic.saom.actors import Actors, Behavior
from blockfit.dynamic.saom.effects.absent import ABSENT
from blockfit.dynamic.saom.effects.definition import EFFECTS, Behaving, Family, OfBehavior, OfTies
from blockfit.dynamic.saom.kernels.programs import Op
from blockfit.dynamic.saom.quantities import IN_OTHER_WAVE, ONE, TIED, ZERO, Quantity, alter, ego
from blockfit.ergms.arguments import value_of
from blockfit.errors import InputError, listing, suggestion
from blockfit.formula import Call, Expression, Name, Operation, parse, spelled
from blockfit.network.levels import r_text

MOST_EFFECTS = 100
_RULE_FOR_TIES = "one that also weighs the actor's other ties, as transTrip does, interacts only with those of the ego"
_MOST_FACTORS = 3
_DIRECTIONS = {"creation": 1, "endowment": -1}
_TEST = "test"


@dataclass(frozen=True)
class Column:
    """`variable` is 0 for the network, and counts the behaviors from 1. A run weighs `value`, in a choice or in a rate.

    The network's statistic adds up `at_end` over all pairs at the end of the period, and `at_start` at its start. An
    effect that `is_tested` is held at 0.
    """

    name: str
    variable: int
    value: Quantity
    is_rate: bool = False
    is_tested: bool = False
    at_end: Quantity = ZERO
    at_start: Quantity = ZERO

    @property
    def is_basic_rate(self) -> bool:
        return self.is_rate and self.value == ONE


class _Term(NamedTuple):
    factors: tuple[Call, ...]
    direction: str = ""
    is_tested: bool = False


def read_columns(actors: Actors, formula: str, behaviors: dict[str, str]) -> list[Column]:
    """Each variable's basic rate, and then its effects."""
    owners, columns = [None, *map(actors.add_behavior, behaviors)], list[Column]()
    for variable, (behavior, text) in enumerate(zip(owners, [formula, *behaviors.values()], strict=True)):
        terms = _terms(actors.panel.checked(parse(text))) if text.strip() else []
        if len(columns) + len(terms) > MOST_EFFECTS:
            raise InputError(f"An actor-oriented model takes at most {MOST_EFFECTS} effects.")
        own = [_column(actors, behavior, variable, term) for term in terms]
        _check_names(own, behavior)
        prefix = f"{behavior.name}~" if behavior else ""
        columns += [replace(each, name=prefix + each.name) for each in [Column("rate", variable, ONE, True), *own]]
    return columns


def _terms(tree: Expression) -> list[_Term]:
    """As in R, `a:b` is an interaction, `a*b` is `a + b + a:b`, and a term that comes twice counts once."""
    match tree:
        case Operation(operands, operators) if set(operators) == {"+"}:
            return list(dict.fromkeys(term for operand in operands for term in _terms(operand)))
        case Operation(operands, operators) if set(operators) in ({":"}, {"*"}):
            return list(_products([_terms(operand) for operand in operands], whole_only=operators[0] == ":"))
        case Call(name, (inside,), ()) if name == _TEST:
            return [term._replace(is_tested=True) for term in _terms(inside)]
        case Call(name, (inside,), ()) if name in _DIRECTIONS:
            terms = _terms(inside)
            if not any(term.direction for term in terms):
                return [term._replace(direction=name) for term in terms]
        case Name(name) | Call(name) if name not in (_TEST, *_DIRECTIONS, "-"):
            return [_Term((tree if isinstance(tree, Call) else Call(name),))]
    raise InputError(f"'{spelled(tree)[:80]}' is no effect. Write, say: density + recip + simX(\"age\").")


def _products(sums: list[list[_Term]], *, whole_only: bool) -> Iterator[_Term]:
    if any(term.direction or term.is_tested for terms in sums for term in terms):
        raise InputError('Put creation(), endowment() and test() around an interaction: creation(egoX("x"):recip).')
    if sum(max(len(term.factors) for term in terms) for terms in sums) > _MOST_FACTORS:
        raise InputError(f"An interaction has at most {_MOST_FACTORS} effects.")
    for size in range(len(sums) if whole_only else 1, len(sums) + 1):
        products = (terms for some in itertools.combinations(sums, size) for terms in itertools.product(*some))
        for terms in itertools.islice(products, MOST_EFFECTS + 1):
            yield _Term(tuple(factor for term in terms for factor in term.factors))


def _column(actors: Actors, behavior: Behavior | None, variable: int, term: _Term) -> Column:
    is_rate = any(call.name in EFFECTS["rate"] for call in term.factors)
    if is_rate and (term.direction or len(term.factors) > 1):
        raise InputError("An effect on a rate stands alone: it has no interaction, creation or endowment.")
    family: Family = "rate" if is_rate else "behavior" if behavior else "network"
    seen = Behaving(actors, behavior) if behavior and not is_rate else actors
    factors = [_built(family, seen, call) for call in term.factors]
    name = ":".join(map(_name, term.factors))
    column = Column(f"{term.direction}.{name}".removeprefix("."), variable, ZERO, is_rate, term.is_tested)
    if is_rate:
        return replace(column, value=factors[0])
    if (built := type(factors[0]).product(factors)) is None:
        rule = "all but one must be the behavior times something" if behavior else _RULE_FOR_TIES
        raise InputError(f"The effects in '{name}' cannot interact: {rule}.")
    if isinstance(built, OfBehavior):
        return replace(column, value=(built.only(_DIRECTIONS[term.direction]) if term.direction else built).value)
    return _of_ties(column, built, term.direction, actors.known)


def _of_ties(column: Column, built: OfTies, direction: str, known: dict[int, int]) -> Column:
    """Statistics leave out the pairs for which a value is missing."""
    statistic = TIED * built.share + (1 - TIED) * (built.of_untied or ZERO)
    for op, end in (Op.EGO, ego), (Op.ALTER, alter):
        for row in sorted(statistic.rows(op) & known.keys()):
            statistic *= end(known[row])
    if not direction:
        return replace(column, value=built.gain, at_end=statistic)
    if built.of_untied:
        raise InputError(f"'{column.name}' has no statistic, since the effect is no sum over ties. Remove it.")
    changed = statistic * (1 - IN_OTHER_WAVE)
    if direction == "creation":
        return replace(column, value=(1 - TIED) * built.gain, at_end=changed)
    return replace(column, value=TIED * built.gain, at_start=-changed)


def _built(family: Family, seen: Any, call: Call) -> Any:
    if call.name not in EFFECTS[family]:
        if family == "network" and call.name in EFFECTS["behavior"]:
            raise InputError(f"'{call.name}' is an effect on a behavior. Put it in a formula of `behaviors`.")
        if family == "behavior" and call.name in EFFECTS["network"]:
            raise InputError(f"'{call.name}' is an effect on ties. Put it in `formula`.")
        if call.name in ABSENT:
            instead = f" Write {ABSENT[call.name]}." * bool(ABSENT[call.name])
            raise InputError(f"RSiena's effect '{call.name}' is not supported.{instead}")
        known = [*EFFECTS[family], *EFFECTS["rate"], *_DIRECTIONS]
        raise InputError(f"There is no effect '{call.name}'. {suggestion(call.name, known)}")
    return EFFECTS[family][call.name].statistics(seen, call)


def _name(call: Call) -> str:
    return ".".join([call.name, *(r_text(value_of(each)) for each in (*call.arguments, *dict(call.keywords).values()))])


def _check_names(columns: list[Column], behavior: Behavior | None) -> None:
    names, needed = [column.name for column in columns], "linear" if behavior else "density"
    whose = f"The formula of '{behavior.name}'" if behavior else "The formula"
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"{whose} has the effect '{name}' twice. Remove one.")
    if behavior and behavior.drift and needed in names:
        raise InputError(
            f"'{behavior.name}' never {'falls' if behavior.drift > 0 else 'rises'}, so the model holds it to that, and "
            "its rates leave nothing for the effect linear. Remove linear."
        )
    estimated = {column.name for column in columns if not column.is_tested}
    if needed not in estimated and not (behavior and behavior.drift):
        raise InputError(f"{whose} needs the effect {needed}; it has {listing(names, 12)}.")
