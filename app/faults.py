"""What is wrong with a request, in plain words."""

import re
from typing import Any

from app.kinds import KINDS
from blockfit.errors import suggestion
from blockfit.schema import Schema

MOST_FAULTS = 5
_SHOULD = "Input should be "
_MEMBER = re.compile(r"\[|constrained-|^(bool|int|float|str)$")
NOT_AN_OBJECT = "The body must be a JSON object, sent with 'Content-Type: application/json'."


class Fault(Schema):
    field: str | None = None
    """The field of the spec that is at fault, where that is known."""
    detail: str


def faults_of_spec(errors: list[Any]) -> list[Fault]:
    """A value that fits no member of a union is one fault, which lists what would do."""
    faults: dict[str, Fault] = {}
    for error in errors:
        kind, *path = error["loc"] or [None]
        detail = explain(error, path, KINDS[kind].spec if kind else None)
        subject, should, rest = detail.partition(_SHOULD)
        if earlier := faults.get(subject):
            earlier.detail = earlier.detail.rstrip(".") + f", or {rest}" if should else earlier.detail
        else:
            faults[subject] = Fault(field=str(path[0])[:100] if path else None, detail=detail)
    return list(faults.values())


def explain(fault: dict[str, Any], path: list[Any], model: Any) -> str:
    """One of pydantic's errors in plain words. `path` leads to the fault from the top of `model`."""
    # Pydantic names the members of a union in the path too, as in "n_blocks.constrained-int".
    name = ".".join(str(step)[:100] for step in path if step == path[0] or not _MEMBER.search(str(step)))
    match fault["type"]:
        case "extra_forbidden":
            known = getattr(model, "model_fields", []) if len(path) == 1 else []
            return f"There is no field '{name}'. {suggestion(name, known) if known else ''}".strip()
        case "union_tag_invalid" if not path:
            return f"There is no job kind '{fault['ctx']['tag'][:100]}'. {suggestion(fault['ctx']['tag'], KINDS)}"
        case "union_tag_not_found" if not path:
            return f"The field 'kind' is required. {suggestion('', KINDS)}"
        case "missing":
            return f"The field '{name}' is required." if name else "The request needs a body."
        case "model_attributes_type" | "model_type" if not path:
            return NOT_AN_OBJECT
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    message = re.sub(r", (unable to|got a).*", "", message).replace("a valid integer", "a whole number")
    return f"'{name}': {message}." if name else f"{message}."
