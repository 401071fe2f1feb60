"""Any kind's result, sorted by the shapes of its values into what a page can show."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel

from blockfit.analyses.base import Result
from blockfit.export.paper_tables import PARTS
from blockfit.inference.coefficients import Coefficient, general_first
from blockfit.schema import Shown, in_words

SENTENCE_WORDS = 6
LONGEST_NAME = 80
LARGEST_MATRIX = 20


class Fact(NamedTuple):
    title: str
    value: Any
    about: str = ""


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[Any]]
    about: str = ""


class Estimates(NamedTuple):
    title: str
    coefficients: list[Coefficient]
    method: str
    std_error_method: str


@dataclass
class Group:
    title: str
    about: str = ""
    facts: list[Fact] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    entries: list["Group"] = field(default_factory=list)  # the items of a list that is too nested for a table
    groups: list["Group"] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.facts or self.tables or self.entries or self.groups)


@dataclass(frozen=True)
class Outline:
    finding: str
    warnings: list[str]
    sentences: list[Fact]
    figures: list[Fact]
    estimates: list[Estimates]
    rest: Group


def outline_of(result: Result) -> Outline:
    rest = group_of("", result, skip=("warnings",))
    sentences = [fact for fact in rest.facts if _is_sentence(fact.value) and fact.value not in result.finding]
    minor = {in_words(name) for name, about in type(result).model_fields.items() if Shown.LAST in about.metadata}
    plain = [fact for fact in rest.facts if not _is_sentence(fact.value)]
    figures = [fact for fact in plain if not isinstance(fact.value, list) and fact.title not in minor]
    rest.facts = [fact for fact in plain if fact not in figures]
    by_part = {name: list(_headline(value)) for name, value in result if isinstance(value, BaseModel)}
    titles = Counter(fact.title for facts in (figures, *by_part.values()) for fact in facts)
    nested = [
        fact._replace(title=f"{fact.title} ({in_words(part).lower()})") if titles[fact.title] > 1 else fact
        for part, facts in by_part.items()
        for fact in facts
    ]
    estimates = _estimates(PARTS["within"] if getattr(result, "between", None) else "Coefficients", result)
    return Outline(result.finding, result.warnings, sentences, nested + figures, list(estimates), rest)


def group_of(title: str, holder: BaseModel | dict[str, Any], about: str = "", skip: tuple[str, ...] = ()) -> Group:
    """Coefficients are left out: they have tables of their own."""
    group = Group(title, about)
    for fact in _facts(holder, (*skip, "std_error_method")):
        name, value, description = fact
        if isinstance(value, dict) and _is_flat(value):
            group.tables.append(Table(name, ["Name", "Value"], [list(pair) for pair in value.items()], description))
        elif isinstance(value, BaseModel | dict):
            group.groups += filter(None, [group_of(name, value, description)])
        elif _is_small_matrix(value):
            rows = [[number, *row] for number, row in enumerate(value, 1)]
            group.tables.append(Table(name, ["", *map(str, range(1, len(value[0]) + 1))], rows, description))
        elif not isinstance(value, list) or not isinstance(value[0], BaseModel):
            group.facts.append(fact)
        elif not all(map(_is_flat, value)):
            group.entries += [group_of(_named(name, place, item), item) for place, item in enumerate(value, 1)]
        elif not isinstance(value[0], Coefficient):
            group.tables.append(_table(name, value, description))
    return group


def _table(title: str, items: list[BaseModel], about: str) -> Table:
    """Columns of text come first, as they name the rows. Empty ones are left out."""
    names = [name for name in _shown_fields(items[0]) if any(getattr(item, name) is not None for item in items)]
    names.sort(key=lambda name: not isinstance(getattr(items[0], name), str))
    return Table(title, list(map(in_words, names)), [[getattr(item, name) for name in names] for item in items], about)


def _facts(holder: BaseModel | dict[str, Any], skip: tuple[str, ...]) -> list[Fact]:
    """The keys of a dictionary may be the user's names, so they stay as they are."""
    if isinstance(holder, dict):
        facts = [Fact(str(key), value) for key, value in holder.items()]
    else:
        fields = type(holder).model_fields
        facts = [
            Fact(PARTS.get(name) or in_words(name), value, fields[name].description or "")
            for name, value in holder
            if name not in skip and name in _shown_fields(holder)
        ]
    return [fact for fact in facts if fact.value not in (None, [], {})]


def _shown_fields(holder: BaseModel) -> list[str]:
    return [name for name, about in type(holder).model_fields.items() if Shown.NEVER not in about.metadata]


def _is_small_matrix(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(row, list) and len(row) == len(value[0]) for row in value):
        return False
    return 0 < len(value[0]) <= LARGEST_MATRIX >= len(value) and isinstance(value[0][0], int | float)


def _is_flat(holder: BaseModel | dict[str, Any]) -> bool:
    return not any(isinstance(value, BaseModel | dict | list) for value in dict(holder).values())


def _named(title: str, place: int, item: BaseModel) -> str:
    """With the item's first value, which tends to tell it from the others."""
    _, first = next(iter(item))
    return f"{title}: {first}" if len(str(first)) < LONGEST_NAME else f"{title}, {place}"


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and len(value.split()) >= SENTENCE_WORDS


def _headline(holder: BaseModel) -> Iterator[Fact]:
    for name, value in holder:
        about = type(holder).model_fields[name]
        if isinstance(value, BaseModel):
            yield from _headline(value)
        elif Shown.FIRST in about.metadata and value is not None:
            yield Fact(in_words(name), value, about.description or "")


def _estimates(title: str, holder: BaseModel) -> Iterator[Estimates]:
    for name, value in holder:
        if isinstance(value, BaseModel):
            yield from _estimates(PARTS.get(name) or in_words(name), value)
        elif isinstance(value, list) and value and isinstance(value[0], Coefficient):
            heading = title if name == "coefficients" else in_words(name)
            methods = getattr(holder, "method", ""), getattr(holder, "std_error_method", "")
            yield Estimates(heading, general_first(value), *methods)
