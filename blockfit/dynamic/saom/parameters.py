"""Which parameter each column has in each cohort's period. An effect has one for all, and a basic rate one for each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.dynamic.saom.actors import Actors
from blockfit.dynamic.saom.formulas import Column
from blockfit.errors import InputError

MOST_RATES = 1000
HELD = -1  # at 0, for a score test


@dataclass(frozen=True)
class Parameters:
    """`places[cohort, column]` is a place in `names`, or HELD. `columns` has each parameter's."""

    names: list[str]
    columns: list[Column]
    places: Ints

    @classmethod
    def of(cls, actors: Actors, columns: list[Column], shared_rates: bool) -> Self:
        labels = actors.networks.labels
        is_own = len(labels) > 1 and not shared_rates
        periods = [f".{labels[network]}" * is_own + f".{wave + 1}" for wave, network, _ in actors.cohorts]
        if (count := len(set(periods)) * (1 + len(actors.behaviors))) > MOST_RATES:
            raise InputError(f"The model would have {count:,} rates; the limit is {MOST_RATES:,}. Set `shared_rates`.")
        found: dict[str, tuple[int, Column]] = {}
        places = np.full((len(periods), len(columns)), HELD)
        for place, column in enumerate(columns):
            for cohort, period in enumerate(periods if not column.is_tested else []):
                name = column.name + period * column.is_basic_rate
                places[cohort, place] = found.setdefault(name, (len(found), column))[0]
        return cls(list(found), [column for _, column in found.values()], places)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def is_basic_rate(self) -> Flags:
        return np.array([column.is_basic_rate for column in self.columns])

    @cached_property
    def variables(self) -> Ints:
        return np.array([column.variable for column in self.columns])

    def totals(self, by_cohort: Floats) -> Floats:
        return totals(self.places, by_cohort)

    def pooled(self, by_cohort: Floats) -> Floats:
        return pooled(self.places, self.places, by_cohort)

    def spread(self, point: Floats) -> Floats:
        """By cohort and column."""
        return np.append(point, 0)[self.places]


def totals(places: Ints, by_cohort: Floats) -> Floats:
    """For each place, the sum over the cohorts' columns that have it."""
    return np.bincount(places.ravel() - HELD, by_cohort.ravel())[1:].astype(float)


def pooled(rows: Ints, columns: Ints, by_cohort: Floats) -> Floats:
    """From a matrix for each cohort, which are independent, to that of the `totals` by two sets of places."""
    width = columns.max() + 1
    is_held = (rows == HELD)[:, :, None] | (columns == HELD)[:, None]
    cells = np.where(is_held, HELD, rows[:, :, None] * width + columns[:, None])
    sums = np.bincount(cells.ravel() - HELD, by_cohort.ravel(), 1 + (rows.max() + 1) * width)
    return sums[1:].reshape(-1, width).astype(float)
