"""The templates, and how they write values. Whatever they are given is escaped."""

import math
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pydantic import BaseModel

from blockfit.schema import in_words

STATIC = Path(__file__).parent / "static"
MOST_LISTED = 30
LARGEST_LOG = 700  # the exponential of more is no float


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def shown(value: Any) -> str:
    match value:
        case None:
            return "\N{EN DASH}"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float() if value.is_integer() and abs(value) < 1e15:
            return f"{value:,.0f}"
        case float() if abs(value) < 0.1:
            return f"{value:.3g}"
        case float():
            return decimal(value, 1 if abs(value) >= 1000 else 3)
        case [list() as row, *_] if len(value) * len(row) > MOST_LISTED:
            return f"{len(value):,} rows, which are in the result's JSON"
        case list():
            more = f", and {len(value) - MOST_LISTED:,} more" if len(value) > MOST_LISTED else ""
            separator = "; " if value and isinstance(value[0], list | dict | BaseModel | float) else ", "
            return separator.join(map(shown, value[:MOST_LISTED])) + more
        case dict() | BaseModel():
            return ", ".join(f"{key}: {shown(item)}" for key, item in dict(value).items())
    return str(value)


def decimal(value: float | None, digits: int = 3) -> str:
    """A value too small or too large for that many decimals gets an exponent."""
    if value is None:
        return shown(None)
    return f"{value:,.{digits}f}" if value == 0 or 10**-digits <= abs(value) < 1e12 else f"{value:.1e}"


def odds(log_odds: float | None) -> str:
    """The odds ratio, to three figures."""
    if log_odds is None or abs(log_odds) > LARGEST_LOG:
        return shown(None)
    ratio = math.exp(log_odds)
    return f"{ratio:,.0f}" if 99.5 <= ratio < 1e6 else f"{ratio:#.3g}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value)


def prose(text: str) -> Markup:
    """For our own descriptions, where backticks mark code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def stylesheet(name: str) -> Markup:
    return Markup((STATIC / "css" / name).read_text())


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {each.__name__: each for each in (shown, decimal, odds, p_value, prose, in_words, stylesheet)}
