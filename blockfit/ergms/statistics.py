"""What every term is made of. The kernels know these few shapes, and nothing about any one term.

A dyad-independent statistic adds up a `Feature` over the ties. Any other is a weighted `Histogram` of the graph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.errors import InputError
from blockfit.network.graph import IN, OUT

MAX_STATISTICS = 6_000


class Of(IntEnum):
    """What a factor takes from the values x of a pair i, j."""

    SUM = 0  # first * x[i] + second * x[j]
    DISTANCE = 1  # |x[i] - x[j]| ** first
    MATCH = 2  # whether x[i] == x[j] >= 0
    SOURCE_LEVEL = 3  # x[i] picks the statistic; -1 picks none
    TARGET_LEVEL = 4
    PAIR = 5  # column `first` of the network's table of pairs; x is the node's number


@dataclass(frozen=True, eq=False)
class Factor:
    kind: Of
    values: np.ndarray
    first: float = 0.0
    second: float = 0.0
    name: str = ""


@dataclass(frozen=True, eq=False)
class Feature:
    """A product of factors. `columns` has an axis for each level factor, and holds the statistic's place or -1."""

    factors: tuple[Factor, ...]
    columns: Ints

    def moved(self, places: Ints) -> "Feature":
        """The same feature, with statistic c at `places[c]`."""
        return Feature(self.factors, np.asarray(np.append(places, -1)[self.columns]))


class Over(IntEnum):
    """What a histogram counts."""

    DEGREES = 0  # nodes, by their ties on one side
    DYADS = 1  # unordered pairs, by their 0, 1 or 2 arcs
    TIE_PARTNERS = 2  # ties i -> j, by the nodes on the first side of i and the second side of j
    PAIR_PARTNERS = 3  # all pairs, likewise


@dataclass(frozen=True)
class Histogram:
    over: Over
    sides: tuple[int, int] = (OUT, IN)


@dataclass(frozen=True)
class Count:
    """Adds the sum over k of `weight(k) * histogram[k]` to a statistic."""

    histogram: Histogram
    weight: Callable[[Floats], np.ndarray]
    column: int = 0


@dataclass(frozen=True)
class Statistics:
    """Named statistics, and the features and counts that add up to them."""

    names: list[str] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    counts: list[Count] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Statistics") -> "Statistics":
        check_size(len(self) + len(other))
        places = np.arange(len(other)) + len(self)
        return Statistics(
            self.names + other.names,
            self.features + [feature.moved(places) for feature in other.features],
            self.counts + [replace(count, column=count.column + len(self)) for count in other.counts],
        )

    @property
    def dependent(self) -> np.ndarray:
        """Flags the statistics whose change depends on other ties."""
        return np.isin(np.arange(len(self)), [count.column for count in self.counts])

    def among(self, nodes: Ints) -> "Statistics":
        """The same statistics on some of the nodes, which are numbered anew, also in the table of pairs."""
        chosen = {
            id(factor.values): np.arange(len(nodes)) if factor.kind == Of.PAIR else factor.values[nodes]
            for feature in self.features
            for factor in feature.factors
        }
        features = [
            Feature(
                tuple(replace(factor, values=chosen[id(factor.values)]) for factor in feature.factors), feature.columns
            )
            for feature in self.features
        ]
        return replace(self, features=features)

    def renamed(self, template: Callable[[str], str]) -> "Statistics":
        return replace(self, names=[template(name) for name in self.names])

    def select(self, keep: np.ndarray) -> "Statistics":
        places = np.where(keep, np.cumsum(keep) - 1, -1)
        features = [feature.moved(places) for feature in self.features]
        return Statistics(
            [name for name, kept in zip(self.names, keep, strict=True) if kept],
            [feature for feature in features if (feature.columns >= 0).any()],
            [replace(count, column=int(places[count.column])) for count in self.counts if keep[count.column]],
        )

    def times(self, other: "Statistics") -> "Statistics":
        """The interaction: each product of a statistic here with one there, the first running fastest."""
        for part in (self, other):
            if part.counts:
                name = part.names[part.counts[0].column]
                raise InputError(f"Only dyad-independent terms can interact, and '{name}' depends on other ties.")
        check_size(len(self) * len(other))
        if len(self.features) * len(other.features) > 256:
            raise InputError("An interaction multiplies too many terms. Use fewer in one product.")
        features = [_product(left, right, len(self)) for left in self.features for right in other.features]
        return Statistics([f"{left}:{right}" for right in other.names for left in self.names], features)


def _product(left: Feature, right: Feature, stride: int) -> Feature:
    if left.columns.size * right.columns.size > 10_000_000:
        raise InputError("An interaction combines too many levels. Choose fewer with `levels`.")
    columns = np.add.outer(left.columns, right.columns * stride)
    both = np.logical_and.outer(left.columns >= 0, right.columns >= 0)
    return Feature(left.factors + right.factors, np.where(both, columns, -1))


def single(name: str, *factors: Factor) -> Statistics:
    """One statistic: the sum over ties of a product of factors."""
    return Statistics([name], [Feature(factors, np.array(0))])


def counted(histogram: Histogram, weights: Sequence[tuple[str, Callable[[Floats], np.ndarray]]]) -> Statistics:
    """A statistic for each named weighting of one histogram."""
    counts = [Count(histogram, weight, column) for column, (_, weight) in enumerate(weights)]
    return Statistics([name for name, _ in weights], counts=counts)


def check_size(n_statistics: int) -> None:
    if n_statistics > MAX_STATISTICS:
        raise InputError(
            f"The model would have {n_statistics:,} coefficients or more; the limit is {MAX_STATISTICS:,}. "
            "Use fewer levels, or fewer terms that are specific to nodes or blocks."
        )
