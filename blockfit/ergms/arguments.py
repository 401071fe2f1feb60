"""The values that a term's arguments may spell: constants, vectors, ranges and a little arithmetic."""

import math
from dataclasses import dataclass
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


def value_of(expression: Expression) -> Any:
    """A bool, number, text, None, Verbatim, or a list of the first three."""
    match expression:
        case str(text) | Call("~", (Name(text),)):
            return text
        case Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case Name(name):
            raise InputError(f"'{name}' has no value here. If it names an attribute or a level, put it in quotes.")
        case Call("c", items, ()):
            values: list[Any] = []
            for item in items:
                values += as_list(value_of(item))
                _check_length(len(values))
            return values
        case Call("I", (item,), ()):
            return Verbatim(as_list(value_of(item)))
        case Call("-", (item,)):
            value = value_of(item)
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
            case Operation((first, *rest), operators) if ":" not in operators:
                total = arithmetic(first, variables)
                for operator, operand in zip(operators, rest, strict=True):
                    total = _OPERATORS[operator](total, arithmetic(operand, variables))
                return total
    allowed = ", ".join([*variables, "numbers", "+ - * / ^", "log, exp and sqrt"])
    raise InputError(f"'{spelled(expression)}' cannot be worked out: formulas are not run as R code. Use {allowed}.")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _number(value: Any, source: Expression) -> float:
    if not isinstance(value, float):
        raise InputError(f"'{spelled(source)}' is used as a number, but is none.")
    return value


def _check_length(length: float) -> None:
    if not length < MAX_VECTOR:
        raise InputError(f"A vector in the formula is too long; the limit is {MAX_VECTOR:,} values.")
