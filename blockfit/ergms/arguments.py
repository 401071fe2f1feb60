"""The values that a term's arguments may spell: constants, vectors, ranges and a little arithmetic."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockfit.arrays import Floats
from blockfit.errors import InputError
from blockfit.formula import Call, Expression, Name, Operation, spelled

MAX_VECTOR = 10_000

_CONSTANTS = {"TRUE": True, "T": True, "FALSE": False, "F": False, "NULL": None, "Inf": math.inf}
_FUNCTIONS = {"-": np.negative, "log": np.log, "exp": np.exp, "sqrt": np.sqrt, "I": np.positive}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


@dataclass(frozen=True)
class Verbatim:
    """`I(...)`: levels named by their values, where bare numbers would be their places."""

    values: list[Any]


@dataclass(frozen=True)
class BySize:
    """`LARGEST(count)` or `SMALLEST(count)`: the levels with the most or the fewest nodes; negated, all the others."""

    is_largest: bool
    count: int = 1
    is_negated: bool = False


def value_of(expression: Expression) -> Any:
    """A bool, number or text, or a list of them; None, Verbatim, BySize or a matrix; or a formula, as it is."""
    match expression:
        case str(text) | Call("~", (Name(text),)):
            return text
        case Call("~" | "COLLAPSE_SMALLEST"):
            return expression
        case Operation((attr, Call("COLLAPSE_SMALLEST", arguments, keywords)), ("%>%",)):
            return Call("COLLAPSE_SMALLEST", (attr, *arguments), keywords)
        case Name("LARGEST" | "SMALLEST" as end):
            return BySize(end == "LARGEST")
        case Call("LARGEST" | "SMALLEST" as end, (float(count),), ()) if 1 <= count < MAX_VECTOR:
            return BySize(end == "LARGEST", int(count))
        case Call("matrix" | "cbind" | "rbind"):
            return _matrix(expression)
        case Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case Name(name):
            raise InputError(f"'{name}' has no value here. If it names an attribute or a level, put it in quotes.")
        case Call("c" | "list", items, ()):
            values: list[Any] = []
            for item in items:
                values += as_list(value_of(item))
                _check_length(len(values))
            return values
        case Call("I", (item,), ()):
            return Verbatim(as_list(value_of(item)))
        case Call("-", (item,)):
            if isinstance(value := value_of(item), BySize):
                return replace(value, is_negated=not value.is_negated)
            return [-_number(each, item) for each in value] if isinstance(value, list) else -_number(value, item)
        case Operation((start, end), (":",)):
            first, last = _number(value_of(start), start), _number(value_of(end), end)
            _check_length(abs(last - first))
            step = 1 if last >= first else -1
            return np.arange(first, last + step * 1e-9, step).tolist()
    return float(arithmetic(expression, {}))


def arithmetic(expression: Expression, variables: dict[str, Floats]) -> Any:
    """The value of sums, products, powers, log, exp and sqrt of numbers and variables."""
    with np.errstate(all="ignore"):
        match expression:
            case float():
                return np.float64(expression)
            case Name(name) if name in variables:
                return variables[name]
            case Call(name, (argument,), ()) if name in _FUNCTIONS:
                return _FUNCTIONS[name](arithmetic(argument, variables))
            case Operation((first, *rest), operators) if set(operators) <= _OPERATORS.keys():
                total = arithmetic(first, variables)
                for operator, operand in zip(operators, rest, strict=True):
                    total = _OPERATORS[operator](total, arithmetic(operand, variables))
                return total
    allowed = ", ".join([*variables, "numbers", "+ - * / ^", "log, exp and sqrt"])
    raise InputError(f"'{spelled(expression)}' cannot be worked out: formulas are not run as R code. Use {allowed}.")


def _matrix(call: Call) -> np.ndarray:
    def entries(expression: Expression) -> list[Any]:
        values = as_list(value_of(expression))
        return values if all(isinstance(value, str | bool) for value in values) else [_number(v, call) for v in values]

    given = dict(zip(("data", "nrow", "ncol", "byrow"), call.arguments, strict=False)) | dict(call.keywords)
    try:
        if call.name != "matrix":
            _check_length(len(call.arguments) * 50)
            rows = np.array(list(map(entries, call.arguments)), ndmin=2)
            return rows if call.name == "rbind" else rows.T
        shape = [int(entries(given[side])[0]) if side in given else -1 for side in ("nrow", "ncol")]
        data = entries(given["data"])
        if min(shape) > 0 and len(data) == 1:
            _check_length(shape[0] * shape[1])
            data *= shape[0] * shape[1]
        return np.reshape(data, shape, order="C" if value_of(given.get("byrow", 0.0)) else "F")
    except (KeyError, IndexError, OverflowError, ValueError) as error:
        raise InputError(
            f"'{spelled(call)[:80]}' is no matrix. Write one as in matrix(c(1, 2, 3, 4), nrow=2) or rbind(1:2, 3:4)."
        ) from error


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _number(value: Any, source: Expression) -> float:
    if not isinstance(value, float):
        raise InputError(f"'{spelled(source)}' is used as a number, but is none.")
    return value


def _check_length(length: float) -> None:
    if not length < MAX_VECTOR:
        raise InputError(f"A vector in the formula is too long; the limit is {MAX_VECTOR:,} values.")
