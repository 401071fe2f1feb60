"""The syntax of R's formulas. Text becomes a tree here, and is never run as code."""

import functools
import itertools
import re
from dataclasses import dataclass, field, replace
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from blockfit.errors import InputError

MAX_LENGTH = 20_000
MAX_DEPTH = 20

_TEXT = r"""("(\\.|[^"\\])*"|'(\\.|[^'\\])*')"""
_GRAMMAR = rf"""
    start: either | either? "~" either
    ?value: either | "~" either -> formula | either "~" either -> formula
          | "function" "(" NAME ")" either -> function
    ?either: both | both (OR both)+ -> chain
    ?both: negated | negated (AND negated)+ -> chain
    ?negated: compared | NOT compared -> sign
    ?compared: sum | sum COMPARE sum -> chain
    ?sum: product | product (ADD product)+ -> chain
    ?product: special | special (MULTIPLY special)+ -> chain
    ?special: colon | colon (SPECIAL colon)+ -> chain
    ?colon: signed | signed (COLON signed)+ -> chain
    ?signed: power | ADD power -> sign
    ?power: atom | atom POWER signed_atom -> chain
    ?signed_atom: atom | ADD atom -> sign
    ?atom: NUMBER -> number | TEXT -> text | NAME -> name | "(" value ")" -> bracketed
         | NAME "(" (argument ("," argument)*)? ")" -> call
    argument: (NAME "=")? value

    OR: /\|\|?/
    AND: /&&?/
    NOT: "!"
    COMPARE: /[=!<>]=|[<>]/
    SPECIAL: /%[^%\s]*%/
    ADD: "+" | "-"
    MULTIPLY: "*" | "/"
    COLON: ":"
    POWER: "^"
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?L?/
    NAME: /[^\W\d][\w.]*|\.(?![0-9])[\w.]*/ | /`[^`]+`/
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
    """`name(arguments)`. A leading "-" or "!" is a call of that sign, and a formula a call of "~" with its sides."""

    name: str
    arguments: tuple["Expression", ...] = ()
    keywords: tuple[tuple[str, "Expression"], ...] = ()

    def __str__(self) -> str:
        return self.written(spaced=False)

    def written(self, spaced: bool) -> str:
        parts = [spelled(argument, spaced) for argument in self.arguments]
        if self.name in ("-", "!", "~"):
            return "".join([*parts[:-1], self.name, parts[-1]])
        inside = ", ".join([*parts, *(f"{key} = {spelled(value, spaced)}" for key, value in self.keywords)])
        return f"{self.name}({inside})"


@dataclass(frozen=True)
class Operation:
    """Operands joined by operators of one rank, to be read from the left. R's names keep any brackets around them."""

    operands: tuple["Expression", ...]
    operators: tuple[str, ...]
    is_bracketed: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return self.written(spaced=False)

    def written(self, spaced: bool) -> str:
        signs = [f" {sign} " if spaced and sign not in "/^:" else sign for sign in self.operators]
        parts = [spelled(operand, spaced) for operand in self.operands]
        if self.operators == ("^",) and parts[0].startswith("-"):
            parts[0] = f"({parts[0]})"
        text = "".join(part + sign for part, sign in zip(parts, [*signs, ""], strict=True))
        return f"({text})" if self.is_bracketed else text


Expression = float | str | Name | Call | Operation


def spelled(expression: Expression, spaced: bool = False) -> str:
    """If `spaced`, operators have the spaces that R prints around them."""
    if isinstance(expression, Call | Operation):
        return expression.written(spaced)
    if isinstance(expression, float):
        return f"{expression:.15g}"
    return f'"{expression}"' if isinstance(expression, str) else str(expression)


def label_of(expression: Expression) -> str:
    """As it stands in the name of a coefficient."""
    return "".join(spelled(expression).split())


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

    def formula(self, *sides: Expression) -> Call:
        return Call("~", sides)

    def function(self, variable: Token, body: Expression) -> Call:
        return Call("function", (Name(str(variable)), body))

    def bracketed(self, inside: Expression) -> Expression:
        return replace(inside, is_bracketed=True) if isinstance(inside, Operation) else inside

    def chain(self, *parts: Any) -> Operation:
        return Operation(parts[::2], tuple(map(str, parts[1::2])))

    def sign(self, sign: Token, operand: Expression) -> Expression:
        return operand if sign == "+" else Call(str(sign), (operand,))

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
