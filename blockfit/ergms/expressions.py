"""R's expressions on the columns of a table, such as `log(age)` or `grade >= 10`. They are never run as code."""

import operator
from collections.abc import Callable
from typing import Any

import polars as pl

from blockfit.ergms.arguments import Verbatim, as_list, value_of
from blockfit.errors import InputError
from blockfit.formula import Call, Expression, Name, Operation, spelled

Columns = Callable[[str], pl.Series]

COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_ARITHMETIC = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow,
    "%%": operator.mod, "%/%": operator.floordiv,
}  # fmt: skip
_LOGIC = {"&": operator.and_, "&&": operator.and_, "|": operator.or_, "||": operator.or_}
_OF_EACH: dict[str, Callable[..., pl.Expr]] = {
    "-": operator.neg,
    "abs": pl.Expr.abs,
    "sign": pl.Expr.sign,
    "sqrt": pl.Expr.sqrt,
    "exp": pl.Expr.exp,
    "log": lambda x, base=None: x.log() if base is None else x.log() / base.log(),
    "log2": lambda x: x.log(2),
    "log10": pl.Expr.log10,
    "log1p": pl.Expr.log1p,
    "floor": pl.Expr.floor,
    "ceiling": pl.Expr.ceil,
    "round": lambda x, digits=None: x.round() if digits is None else (x * 10**digits).round() / 10**digits,
    "pmin": lambda x, y: pl.when(x < y).then(x).when(x >= y).then(y),
    "pmax": lambda x, y: pl.when(x > y).then(x).when(x <= y).then(y),
    "as.numeric": lambda x: x,
}
_OF_ALL: dict[str, Callable[..., pl.Expr]] = {
    "mean": pl.Expr.mean,
    "median": pl.Expr.median,
    "sd": lambda x: x.std(),
    "min": pl.Expr.min,
    "max": pl.Expr.max,
    "sum": pl.Expr.sum,
    "scale": lambda x: (x - x.mean()) / x.std(),
}
_UNCHANGED = ("I", "factor", "as.factor", "as.character", "as.matrix", "as.network")


def evaluate(expression: Expression, columns: Columns, has_all_rows: bool = True) -> pl.Series:
    """A value for each row, or one for all. A table that leaves rows out has no `mean` and the like."""

    def of(part: Expression) -> pl.Series:
        return evaluate(part, columns, has_all_rows)

    def numbers(part: Expression) -> pl.Series:
        return _as(pl.Float64, of(part), expression)

    functions = _OF_EACH | (_OF_ALL if has_all_rows else {})
    match expression:
        case float() | str() | Name("TRUE" | "FALSE"):
            return pl.Series([value_of(expression)])
        case Name(name):
            return columns(name)
        case Call(name, (inside,), ()) if name in _UNCHANGED:
            return of(inside)
        case Call("paste" | "paste0" as name, parts, keywords) if parts and dict(keywords).keys() <= {"sep"}:
            glue = str(dict(keywords).get("sep", " " * (name == "paste")))
            return _applied(lambda *texts: pl.concat_str(texts, separator=glue), *(_text(of(part)) for part in parts))
        case Call("!", (inside,)):
            return ~_as(pl.Boolean, of(inside), expression)
        case Call("ifelse", (test, yes, no), ()):
            flags, choices = _as(pl.Boolean, of(test), expression), _alike(of(yes), of(no))
            return _applied(lambda test, yes, no: pl.when(test).then(yes).when(~test).then(no), flags, *choices)
        case Call(name, arguments, keywords) if name in functions and dict(keywords).keys() <= {"na.rm"}:
            try:
                return _applied(functions[name], *map(numbers, arguments))
            except TypeError:
                raise InputError(f"'{spelled(expression)[:80]}' has too many arguments, or too few.") from None
        case Operation((left, right), ("%in%",)):
            listed = value_of(right)
            options = listed.values if isinstance(listed, Verbatim) else as_list(listed)
            if all(isinstance(option, str | float | bool) for option in options):
                values, known = _alike(of(left), pl.Series(options, strict=False))
                return values.is_in(known.implode())
        case Operation((first, *rest), signs) if set(signs) <= {*COMPARISONS, *_ARITHMETIC, *_LOGIC}:
            total = of(first)
            for sign, operand in zip(signs, map(of, rest), strict=True):
                if sign in COMPARISONS:
                    total = _applied(COMPARISONS[sign], *_alike(total, operand))
                else:
                    kind, function = (pl.Boolean, _LOGIC[sign]) if sign in _LOGIC else (pl.Float64, _ARITHMETIC[sign])
                    total = _applied(function, _as(kind, total, expression), _as(kind, operand, expression))
            return total
    raise InputError(
        f"'{spelled(expression)[:80]}' cannot be worked out: formulas are not run as R code. Use arithmetic, "
        f"comparisons, !, &, |, %in%, ifelse, paste, {', '.join(list(functions)[1:])}."
    )


def _applied(function: Callable[..., pl.Expr], *arguments: pl.Series) -> pl.Series:
    parts = [pl.lit(values).first() if len(values) == 1 else pl.lit(values) for values in arguments]
    return pl.select(function(*parts)).to_series()


def _as(kind: Any, values: pl.Series, source: Expression) -> pl.Series:
    if values.dtype == pl.String:
        raise InputError(f"'{spelled(source)[:80]}' calculates with text. Compare text, as in ~sex == \"F\".")
    return values.cast(kind)


def _alike(*both: pl.Series) -> list[pl.Series]:
    """As text if either is, as in R."""
    if all(values.dtype != pl.String for values in both):
        return [values.cast(pl.Float64) for values in both]
    return list(map(_text, both))


def _text(values: pl.Series) -> pl.Series:
    return values if values.dtype == pl.String else values.cast(pl.String).str.strip_suffix(".0").str.to_uppercase()
