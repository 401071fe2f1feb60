"""The syntax of R's formulas. Text becomes a tree here, and is never run as code."""

import functools
import itertools
import re
from dataclasses import dataclass
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from blockfit.errors import InputError

MAX_LENGTH = 20_000
MAX_DEPTH = 20

_TEXT = r"""("(\\.|[^"\\])*"|'(\\.|[^'\\])*')"""
_GRAMMAR = rf"""
    start: sum | sum? "~" sum
    ?value: sum | "~" sum -> formula
    ?sum: product | product (ADD product)+ -> chain
    ?product: colon | colon (MULTIPLY colon)+ -> chain
    ?colon: signed | signed (COLON signed)+ -> chain
    ?signed: power | ADD power -> sign
    ?power: atom | atom POWER signed_atom -> chain
    ?signed_atom: atom | ADD atom -> sign
    ?atom: NUMBER -> number | TEXT -> text | NAME -> name | "(" sum ")"
         | NAME "(" (argument ("," argument)*)? ")" -> call
    argument: (NAME "=")? value

    ADD: "+" | "-"
    MULTIPLY: "*" | "/"
    COLON: ":"
    POWER: "^"
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?L?/
    NAME: /[^\W\d][\w.]*/ | /`[^`]+`/
    TEXT: /{_TEXT}/
    %ignore /\s+|#[^\n]*/
"""


@dataclass(frozen=True)
class Name:
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Call:
    """`name(arguments)`. A leading minus is a call of "-", and a one-sided formula a call of "~"."""

    name: str
    arguments: tuple["Expression", ...] = ()
    keywords: tuple[tuple[str, "Expression"], ...] = ()

    def __str__(self) -> str:
        inside = ", ".join([*map(spelled, self.arguments), *(f"{k} = {spelled(v)}" for k, v in self.keywords)])
        return self.name + inside if self.name in ("-", "~") else f"{self.name}({inside})"


@dataclass(frozen=True)
class Operation:
    """Operands joined by operators of one rank, to be read from the left."""

    operands: tuple["Expression", ...]
    operators: tuple[str, ...]

    def __str__(self) -> str:
        parts = [f"({operand})" if isinstance(operand, Operation) else spelled(operand) for operand in self.operands]
        return "".join(part + operator for part, operator in zip(parts, (*self.operators, ""), strict=True))


Expression = float | str | Name | Call | Operation


def spelled(expression: Expression) -> str:
    if isinstance(expression, float):
        return f"{expression:.15g}"
    return f'"{expression}"' if isinstance(expression, str) else str(expression)


def parse(formula: str, max_length: int = MAX_LENGTH, max_depth: int = MAX_DEPTH) -> Expression:
    """The right side of a formula. Any left side, which in R names the network, is passed over."""
    if len(formula) > max_length:
        raise InputError(f"The formula has {len(formula):,} characters; the limit is {max_length:,}.")
    brackets = re.findall(rf"{_TEXT}|`[^`]+`|#[^\n]*|([()])", formula)
    depths = itertools.accumulate({"(": 1, ")": -1}.get(match[-1], 0) for match in brackets)
    if max(depths, default=0) > max_depth:
        raise InputError(f"The formula nests brackets more than {max_depth} deep, which is the limit.")
    try:
        tree: Any = _parser().parse(formula)
    except UnexpectedInput as error:
        raise InputError(_syntax_message(formula, error)) from None
    return tree


def _syntax_message(formula: str, error: UnexpectedInput) -> str:
    example = 'A formula looks like: edges + nodematch("grade") + gwesp(0.5, fixed=TRUE).'
    if getattr(getattr(error, "token", None), "type", None) == "$END":
        return f"The formula ends too early: a term or a closing bracket is missing. {example}"
    place = error.pos_in_stream or 0
    hint = " Use straight quotes, not curly ones." if formula[place] in "\u201c\u201d\u2018\u2019" else ""
    return f"The formula cannot be read from character {place + 1}, at '{formula[place : place + 20]}'.{hint} {example}"


@v_args(inline=True)
class _Tree(Transformer):
    def start(self, *sides: Expression) -> Expression:
        return sides[-1]

    def formula(self, side: Expression) -> Call:
        return Call("~", (side,))

    def chain(self, *parts: Any) -> Operation:
        return Operation(parts[::2], tuple(map(str, parts[1::2])))

    def sign(self, sign: Token, operand: Expression) -> Expression:
        return Call("-", (operand,)) if sign == "-" else operand

    def number(self, token: Token) -> float:
        return float(token.removesuffix("L"))

    def text(self, token: Token) -> str:
        return re.sub(r"\\(.)", r"\1", token[1:-1])

    def name(self, token: Token) -> Name:
        return Name(token.strip("`"))

    def argument(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    def call(self, name: Token, *arguments: tuple[Any, ...]) -> Call:
        keywords = tuple((str(parts[0]), parts[1]) for parts in arguments if len(parts) == 2)
        if len(dict(keywords)) < len(keywords):
            raise InputError(f"{name}() is given the same argument twice. Remove one.")
        return Call(str(name), tuple(parts[0] for parts in arguments if len(parts) == 1), keywords)


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Tree())
