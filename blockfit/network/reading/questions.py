"""What a reader asks where a file could give different networks."""

from collections.abc import Mapping

from blockfit.errors import InputError
from blockfit.schema import Schema

Choices = Mapping[str, Mapping[str, str | bool]]
"""Each reading in plain words, with the options that choose it."""
DIRECTIONS: Choices = {"ties go from one node to another": {"directed": True}, "ties are mutual": {"directed": False}}


class Excerpt(Schema):
    """A few rows of a table, as text."""

    columns: list[str]
    rows: list[list[str | None]]
    numbers: list[int]
    """The rows' numbers in their table."""


class Choice(Schema):
    label: str
    fields: dict[str, str | bool]
    """What to add to the upload's fields for this reading."""


class Question(Schema):
    text: str
    rows: Excerpt | None = None
    choices: list[Choice]


class AmbiguityError(InputError):
    """The file does not settle how it is to be read. `question` has the rows in doubt and the choices."""

    question: Question


def asking(text: str, choices: Choices, rows: Excerpt | None = None) -> AmbiguityError:
    def setting(name: str, value: str | bool) -> str:
        word = str(value).lower() if isinstance(value, bool) else value
        return f"`{name}` to {word if word.isidentifier() else repr(word)}"

    remedies = (f"If {label}, set {' and '.join(map(setting, one, one.values()))}." for label, one in choices.items())
    error = AmbiguityError(" ".join([text, *remedies]))
    offered = [Choice(label=label[0].upper() + label[1:], fields=dict(one)) for label, one in choices.items()]
    error.question = Question(text=text, rows=rows, choices=offered)
    return error
