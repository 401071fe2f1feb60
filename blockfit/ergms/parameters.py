"""The parameterisation: how a model's coefficients become those of its statistics in each block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.model import Model
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.ergms.statistics import Count, check_size
from blockfit.progress import Progress

BlockTerms = Literal["none", "intercepts", "covariates"]

USUAL_SPREAD = 2.0


@dataclass(frozen=True, eq=False)
class Taper:
    """In each block, the log-probability loses (s - observed)^2 / (spread^2 max(observed, 1)) for the number of ties
    and for each statistic that could run away. Those are the `counts` as written, whatever decays are estimated."""

    spread: float
    counts: list[Count]
    centres: Callable[[int, Progress], Floats]  # the observed values, by the block's code

    @cached_property
    def statistics(self) -> list[int]:
        return sorted({count.column for count in self.counts if count.can_run_away})

    @cached_property
    def rows(self) -> list[int]:
        """For each count, the place of its statistic among the tapered ones, from 1; or 0."""
        places = {column: place for place, column in enumerate(self.statistics, 1)}
        return [places.get(count.column, 0) for count in self.counts]

    def strengths(self, observed: Floats) -> Floats:
        return 1 / (self.spread**2 * np.maximum(np.abs(observed), 1))


@dataclass(frozen=True, eq=False)
class Parameterisation:
    """In block b, the formula's statistic s times `scales[b, s]` counts towards coefficient `columns[b, s]`.

    The coefficients at `decays` are the decays of the terms just before them. A decay's statistic is its term's
    derivative: it has no weight in the model, and its term's coefficient times it is the decay's score.
    """

    names: list[str]
    statistic_of: Ints
    columns: Ints
    scales: Floats
    decays: Ints
    taper: Taper | None = None

    @classmethod
    def of(cls, model: Model, labels: list[str], scales: Floats, block_terms: BlockTerms) -> Self:
        specific = block_specific(model, block_terms)
        copies = np.where(specific, len(labels), 1)
        check_size(int(copies.sum()))
        names = []
        for name, is_specific in zip(model.statistics.names, specific, strict=True):
            suffix = "" if name == "edges" else f":{name}"
            names += [f"nodematch.block.{label}{suffix}" for label in labels] if is_specific else [name]
        firsts = np.cumsum(copies) - copies
        columns = firsts + np.outer(np.arange(len(labels)), specific)
        decays = firsts[list(model.statistics.decays)]
        return cls(names, np.repeat(np.arange(len(copies)), copies), columns, scales, decays)

    @cached_property
    def specific(self) -> Flags:
        """Flags the coefficients that belong to one block."""
        return np.bincount(self.statistic_of)[self.statistic_of] > 1

    def linear(self, values: Floats) -> Floats:
        """The weights of the coefficients' statistics."""
        weights = values.copy()
        weights[self.decays] = 0
        return weights

    def slopes(self, values: Floats) -> Floats:
        """How fast each of those weights would have to grow, to do what its coefficient does."""
        slopes = np.ones(len(values))
        slopes[self.decays] = values[self.decays - 1]
        return slopes

    def canonical(self, values: Floats) -> Floats:
        """The weight of each of the formula's statistics, by block."""
        return self.linear(values)[self.columns] * self.scales

    def pooled(self, block: int, rows: Rows) -> Rows:
        """A block's rows of the formula's statistics, as rows of the coefficients' statistics."""
        columns, scales = self.columns[block], self.scales[block]
        if (columns == np.arange(len(columns))).all() and (scales == 1).all():
            return rows
        return Rows(columns.astype(np.int32)[rows.columns], rows.values * scales[rows.columns], rows.tallies)

    def total(self, by_block: Sequence[Floats] | Floats, blocks: slice = slice(None)) -> Floats:
        """Add up some blocks' statistics (on the last axis) into those of the coefficients."""
        totals = np.zeros((*np.shape(by_block[0] if len(by_block) else [0])[:-1], len(self.names)))
        for columns, scales, statistics in zip(self.columns[blocks], self.scales[blocks], by_block, strict=True):
            totals[..., columns] += statistics * scales
        return totals

    def total_matrix(self, by_block: Sequence[Floats] | Floats) -> Floats:
        """Likewise for all blocks' covariance matrices."""
        size = len(self.names)
        cells = self.columns[:, :, None] * size + self.columns[:, None]
        totals = np.bincount(cells.ravel(), self.scaled(np.asarray(by_block)).ravel(), size * size)
        return totals.reshape(size, size).astype(float, copy=False)

    def scaled(self, matrices: Floats) -> Floats:
        return matrices * self.scales[:, :, None] * self.scales[:, None]


def block_specific(model: Model, block_terms: BlockTerms) -> Flags:
    """Flags the statistics that get a coefficient for each block."""
    plain = ~(model.statistics.dependent | model.offsets | model.sized)
    if block_terms == "covariates":
        return plain
    return plain & (np.array(model.statistics.names) == "edges") & (block_terms == "intercepts")
