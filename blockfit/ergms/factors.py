"""The factors that a dyad-independent statistic multiplies: what each takes from the values x of a pair i, j.

A new kind needs a class here, whose abstract methods say what the rest of the code asks of it, and a branch in
`features.feature_of`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import ClassVar, Self

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints


class Opcode(IntEnum):
    """How a kernel tells the kinds apart."""

    SUM, DISTANCE, MATCH, MISMATCH, SOURCE_LEVEL, TARGET_LEVEL, PAIR_VALUE, PARTS = range(8)


class Keep(IntEnum):
    """What a kernel keeps of a factor: its value, or whether that is in a range."""

    VALUE, INSIDE, OUTSIDE = range(3)


class Use(IntEnum):
    """What matters of a factor's values, and so how pairs can be counted without visiting them."""

    MAGNITUDE = 0  # may be rounded
    EQUALITY = 1
    LEVEL = 2
    NODE_NUMBER = 3


@dataclass(frozen=True, eq=False)
class Factor(ABC):
    values: np.ndarray
    opcode: ClassVar[Opcode]
    use: ClassVar[Use]

    @property
    def constants(self) -> tuple[float, float]:
        """What the kernel needs besides the values."""
        return 0.0, 0.0

    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """No pair has less, or more."""

    @abstractmethod
    def reversed(self) -> "Factor":
        """The factor that gives each pair what this one gives its reverse."""

    def among(self, values: np.ndarray) -> Self:
        """For some of the nodes, which have these of the values and are numbered anew."""
        return replace(self, values=values)


@dataclass(frozen=True, eq=False)
class Sum(Factor):
    """`of_source * x[i] + of_target * x[j]`."""

    of_source: float
    of_target: float
    opcode, use = Opcode.SUM, Use.MAGNITUDE

    @property
    def constants(self) -> tuple[float, float]:
        return self.of_source, self.of_target

    def bounds(self) -> tuple[float, float]:
        low, high = np.sort(np.outer(self.constants, [self.values.min(), self.values.max()])).sum(axis=0)
        return low, high

    def reversed(self) -> Factor:
        return Sum(self.values, self.of_target, self.of_source)


@dataclass(frozen=True, eq=False)
class Distance(Factor):
    """`|x[i] - x[j]| ** power`."""

    power: float
    opcode, use = Opcode.DISTANCE, Use.MAGNITUDE

    @property
    def constants(self) -> tuple[float, float]:
        return self.power, 0.0

    def bounds(self) -> tuple[float, float]:
        return 0, float(np.ptp(self.values)) ** self.power

    def reversed(self) -> Factor:
        return self


@dataclass(frozen=True, eq=False)
class _Comparison(Factor):
    name: str = ""
    use = Use.EQUALITY

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def reversed(self) -> Factor:
        return self


class Match(_Comparison):
    """Whether `x[i] == x[j] >= 0`."""

    opcode = Opcode.MATCH


class Mismatch(_Comparison):
    """1 less `Match`."""

    opcode = Opcode.MISMATCH


class Level(Factor):
    """One node's value picks the statistic; -1 picks none."""

    use = Use.LEVEL

    def bounds(self) -> tuple[float, float]:
        return 0, 1


class SourceLevel(Level):
    opcode = Opcode.SOURCE_LEVEL

    def reversed(self) -> Factor:
        return TargetLevel(self.values)


class TargetLevel(Level):
    opcode = Opcode.TARGET_LEVEL

    def reversed(self) -> Factor:
        return SourceLevel(self.values)


@dataclass(frozen=True, eq=False)
class PairValue(Factor):
    """A column made from the network's table of pairs, at the pair or at its reverse; 0 for a pair without a row.

    The values are the nodes' numbers. No entry of the column is further from 0 than the `limit`.
    """

    column: Callable[[pl.DataFrame], Floats]
    limit: float = math.inf
    of_reverse: bool = False
    opcode, use = Opcode.PAIR_VALUE, Use.NODE_NUMBER

    def bounds(self) -> tuple[float, float]:
        return -self.limit, self.limit

    def reversed(self) -> Factor:
        return replace(self, of_reverse=not self.of_reverse)

    def among(self, values: Ints) -> Self:
        return replace(self, values=np.arange(len(values)))


@dataclass(frozen=True, eq=False)
class InRange(Factor):
    """Whether another factor lies from `low` to `high`; or, if `is_negated`, whether it does not."""

    inner: Factor
    low: float
    high: float
    is_negated: bool = False
    use = Use.LEVEL  # rounding would move pairs across the limits

    @classmethod
    def of(cls, inner: Factor, sign: str, threshold: float) -> Self:
        """Whether `inner sign threshold`, for a sign such as "<=" or "!="."""
        low = -math.inf if sign in ("<=", ">") else threshold
        high = math.inf if sign in (">=", "<") else threshold
        return cls(inner.values, inner, low, high, sign in ("<", ">", "!="))

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def reversed(self) -> Factor:
        return replace(self, inner=self.inner.reversed())

    def among(self, values: np.ndarray) -> Self:
        inner = self.inner.among(values)
        return replace(self, values=inner.values, inner=inner)
