"""Errors whose messages are written for the user: each names the cause and the remedy."""

import difflib
from collections.abc import Iterable


class BlockfitError(Exception):
    """A failure that the user can act on. Any other exception is a bug."""


class InputError(BlockfitError, ValueError):
    """The data, the formula or an option is at fault."""


class DegeneracyError(BlockfitError):
    """The model puts its weight on networks that are nothing like the data."""

    symptom = ""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    names = {name.casefold(): name for name in known}
    if nearest := difflib.get_close_matches(word[:100].casefold(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from {listing(names.values(), most=12)}." if names else "There are none to choose from."


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted, and how many more there are."""
    every = list(items)
    shown = ", ".join(f"'{item}'" for item in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"
