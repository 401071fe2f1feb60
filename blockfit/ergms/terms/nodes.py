"""A network's nodes as terms see them: attributes as numbers or levels, under a rule for missing values."""

from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field

from blockfit.arrays import Floats, Ints
from blockfit.ergms.arguments import Verbatim, as_list
from blockfit.errors import InputError, listing, suggestion
from blockfit.network.levels import Levels, levels_of, r_text
from blockfit.network.network import Network

Missing = Literal["refuse", "drop", "never_match", "level"]
Attributes = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1, max_length=20)]
Choice = Any  # R's ways to choose levels; see `choose`


class Nodes:
    """`incomplete` collects, for each attribute that was asked for, the nodes that lack it."""

    def __init__(self, network: Network, missing: Missing) -> None:
        self.network, self.missing, self.directed = network, missing, network.directed
        self.incomplete: dict[str, np.ndarray] = {}

    def numbers(self, name: str) -> Floats:
        values = self.attribute(name, allowed=["drop"])
        if values.dtype == pl.String:
            raise InputError(f"The attribute '{name}' holds text, and the term needs numbers. Try nodefactor.")
        numbers = values.cast(pl.Float64).fill_null(0.0).to_numpy()
        if not (np.abs(numbers) < 1e50).all():
            raise InputError(f"The attribute '{name}' holds a value that is infinite or beyond 1e50. Correct it.")
        return numbers

    def levels(self, names: list[str], *, for_matching: bool = False) -> Levels:
        """The levels of one attribute, or the combinations of several, which R names by joining them with dots."""
        allowed: list[Missing] = ["drop", "level", "never_match"] if for_matching else ["drop", "level"]
        codes, labels = self._levels(names[0], allowed)
        for name in names[1:]:
            more = self._levels(name, allowed)
            joint = pl.Series(codes.astype(np.int64) * len(more.labels) + more.codes)
            codes, numbers = levels_of(joint.scatter(np.flatnonzero((codes < 0) | (more.codes < 0)), None))
            parts = [divmod(int(number), len(more.labels)) for number in numbers]
            order, labels = levels_of(pl.Series([f"{labels[a]}.{more.labels[b]}" for a, b in parts], dtype=pl.String))
            if len(labels) < len(parts):
                raise InputError(f"Joining the values of {listing(names)} with dots is ambiguous. Rename some levels.")
            codes = np.append(order, -1)[codes]
        return Levels(codes, labels)

    def attribute(self, name: str, allowed: list[Missing]) -> pl.Series:
        """An attribute, if it is complete or the rule for missing values is one that its use allows."""
        values = self.network.attribute(name)
        if values.null_count():
            lacking = values.is_null().to_numpy()
            if self.missing not in allowed:
                raise InputError(
                    f"The attribute '{name}' is missing for the nodes {listing(self.network.ids.filter(lacking))}. "
                    f"Fill it in, or set `missing` to {' or '.join(map(repr, allowed))}."
                )
            self.incomplete[name] = lacking
        return values

    def _levels(self, name: str, allowed: list[Missing]) -> Levels:
        codes, labels = levels_of(self.attribute(name, allowed))
        if self.missing == "level" and name in self.incomplete:
            return Levels(np.where(codes < 0, len(labels), codes), [*labels, "<NA>" if "NA" in labels else "NA"])
        return Levels(codes, labels)


def choose(levels: Levels, choice: Choice) -> Levels:
    """The chosen levels, in the order chosen; a node of any other gets the code -1."""
    places = chosen_places(levels.labels, choice)
    renumbered = np.full(len(levels.labels) + 1, -1, np.int32)
    renumbered[places] = np.arange(len(places))
    return Levels(renumbered[levels.codes], [levels.labels[place] for place in places])


def chosen_places(labels: list[str], choice: Choice) -> Ints:
    """As in R: all for TRUE or NULL; places from 1, or negative to leave out; text or `I(...)` for values; or flags."""
    everything = np.arange(len(labels))
    wanted = choice.values if isinstance(choice, Verbatim) else as_list(True if choice is None else choice)
    if isinstance(choice, Verbatim) or any(isinstance(item, str) for item in wanted):
        place_of = {label: place for place, label in enumerate(labels)}
        for label in map(r_text, wanted):
            if label not in place_of:
                raise InputError(f"There is no level '{label}'. {suggestion(label, labels)}")
        return np.array(list(dict.fromkeys(place_of[r_text(item)] for item in wanted)), np.int64)
    if all(isinstance(item, bool) for item in wanted):
        return everything[np.resize(np.array(wanted, bool), len(labels))]
    numbers = [item for item in wanted if isinstance(item, int | float) and 1 <= abs(item) <= len(labels)]
    if len(numbers) < len(wanted) or any(number % 1 or number * numbers[0] < 0 for number in numbers):
        raise InputError(
            f"Numbers choose levels by their place, from 1 to {len(labels)}, or leave them out if all are negative. "
            "To choose by value, wrap them as in I(c(7, 8))."
        )
    places = np.array(list(dict.fromkeys(int(abs(number)) - 1 for number in numbers)))
    return np.delete(everything, places) if numbers[0] < 0 else places
