"""What every term is made of. The kernels know these few shapes, and nothing about any one term.

A dyad-independent statistic adds up a `Feature` over the ties. Any other is a weighted `Histogram` of the graph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.factors import Factor, Level, Match, PairValue
from blockfit.ergms.histograms import Histogram
from blockfit.errors import InputError

MAX_STATISTICS = 6_000

Weight = Callable[[Floats], np.ndarray]


@dataclass(frozen=True, eq=False)
class Feature:
    """A product of factors. `columns` has an axis for each level factor, and holds the statistic's place or -1."""

    factors: tuple[Factor, ...]
    columns: Ints

    @property
    def levels(self) -> list[Level]:
        return [factor for factor in self.factors if isinstance(factor, Level)]

    @property
    def matches(self) -> list[Match]:
        return [factor for factor in self.factors if isinstance(factor, Match)]

    @property
    def is_listed(self) -> bool:
        """Whether it is 0 but for the pairs of the network's table."""
        return any(isinstance(factor, PairValue) for factor in self.factors)

    def moved(self, places: Ints) -> "Feature":
        """The same feature, with statistic c at `places[c]`."""
        return Feature(self.factors, np.asarray(np.append(places, -1)[self.columns]))

    def reversed(self) -> "Feature":
        return Feature(tuple(factor.reversed() for factor in self.factors), self.columns)


@dataclass(frozen=True)
class CurvedWeight:
    """A weight whose decay is to be estimated, from the given one. Its term's next statistic `is_derivative`."""

    function: Callable[[float, Floats], Floats]
    decay: float
    is_derivative: bool

    def __call__(self, bins: Floats) -> Floats:
        return self.function(self.decay, bins)


@dataclass(frozen=True)
class Count:
    """Adds the sum over k of `sign * weight(k) * histogram[k]` to a statistic. `is_curved` outlasts fixing a decay."""

    histogram: Histogram
    weight: Weight
    column: int = 0
    sign: int = 1
    is_curved: bool = False

    @property
    def is_derivative(self) -> bool:
        return isinstance(self.weight, CurvedWeight) and self.weight.is_derivative

    @property
    def can_run_away(self) -> bool:
        return not (self.histogram.stays_in_dyad or self.is_derivative)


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

    @property
    def decays(self) -> dict[int, float]:
        """The statistics that stand for a decay to be estimated, each with its first value."""
        curved = [(count.column, count.weight) for count in self.counts if isinstance(count.weight, CurvedWeight)]
        return {column: weight.decay for column, weight in curved if weight.is_derivative}

    def at(self, decays: dict[int, float]) -> "Statistics":
        """With the decays fixed."""

        def fixed(count: Count) -> Count:
            if not isinstance(count.weight, CurvedWeight):
                return count
            return replace(count, weight=partial(count.weight.function, decays[count.column + 1 - count.is_derivative]))

        return replace(self, counts=list(map(fixed, self.counts)))

    def among(self, nodes: Ints) -> "Statistics":
        """The same statistics on some of the nodes, which are numbered anew, also in the table of pairs."""
        chosen = {id(factor.values): factor.values[nodes] for feature in self.features for factor in feature.factors}
        features = [
            Feature(tuple(factor.among(chosen[id(factor.values)]) for factor in feature.factors), feature.columns)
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


def counted(histogram: Histogram, weights: Sequence[tuple[str, Weight]]) -> Statistics:
    """A statistic for each named weighting of one histogram."""
    counts = [
        Count(histogram, weight, column, 1, isinstance(weight, CurvedWeight))
        for column, (_, weight) in enumerate(weights)
    ]
    return Statistics([name for name, _ in weights], counts=counts)


def check_size(n_statistics: int) -> None:
    if n_statistics > MAX_STATISTICS:
        raise InputError(
            f"The model would have {n_statistics:,} coefficients or more; the limit is {MAX_STATISTICS:,}. "
            "Use fewer levels, or fewer terms that are specific to nodes or blocks."
        )
