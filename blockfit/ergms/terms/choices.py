"""R's ways to choose among levels."""

from typing import Any

import numpy as np

from blockfit.arrays import Ints
from blockfit.ergms.arguments import BySize, Verbatim, as_list
from blockfit.errors import InputError, suggestion
from blockfit.network.levels import Levels, r_text

Choice = Any  # see `chosen_places`


def choose(levels: Levels, choice: Choice) -> Levels:
    """The chosen levels, in the order chosen; a node of any other gets the code -1."""
    places = _by_size(levels, choice) if isinstance(choice, BySize) else chosen_places(levels.labels, choice)
    return Levels(ranks(places, len(levels.labels) + 1)[levels.codes], [levels.labels[place] for place in places])


def ranks(places: Ints, length: int) -> Ints:
    """Where each number below the length stands among the places, or -1."""
    found = np.full(length, -1, np.int32)
    found[places] = np.arange(len(places))
    return found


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


def _by_size(levels: Levels, choice: BySize) -> Ints:
    """Of levels that are equally large, the first goes first."""
    sizes = np.bincount(levels.codes[levels.codes >= 0], minlength=len(levels.labels))
    extreme = np.argsort(-sizes if choice.is_largest else sizes, kind="stable")[: choice.count]
    return np.delete(np.arange(len(sizes)), extreme) if choice.is_negated else np.sort(extreme)
