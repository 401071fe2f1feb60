"""What every term is made of. The kernels know these few shapes, and nothing about any one term.

A dyad-independent statistic adds up a `Feature` over the ties. Any other is a weighted `Histogram` of a `View`
of the graph.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.factors import Factor, Level, Match, PairValue, Sum
from blockfit.ergms.histograms import BOTH, DIGIT_BITS, Histogram, Over, RealTotal, TieValues
from blockfit.ergms.valued.forms import Form, Kind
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

    def times(self, other: "Feature | None", stride: int = 0) -> "Feature":
        """Statistic a here and b there give statistic `a + b * stride`."""
        if other is None:
            return self
        if self.columns.size * other.columns.size > 10_000_000:
            raise InputError("An interaction combines too many levels. Choose fewer with `levels`.")
        columns = np.add.outer(self.columns, other.columns * stride)
        both = np.logical_and.outer(self.columns >= 0, other.columns >= 0)
        return Feature(self.factors + other.factors, np.where(both, columns, -1))


def product(*factors: Factor) -> Feature:
    return Feature(factors, np.array(0))


def of_each_node(values: np.ndarray) -> Feature:
    return product(Sum(values, 1, 0))


@dataclass(frozen=True)
class View:
    """What a histogram sees of a graph: the ties for which `keeps` is 1, and of those nodes or pairs of nodes that are
    counted, only the `members`. They may be a whole `mode`, 1 or 2, of a two-mode network.

    With a `symmetry` of EITHER or BOTH it is undirected, and has a tie where the graph has one in that many directions.
    Some histograms also read `values` of the ties or nodes.
    """

    keeps: Feature | None = None
    members: Feature | None = None
    values: Feature | None = None
    symmetry: int = 0
    mode: int = 0

    @property
    def flags(self) -> Flags:
        assert self.members
        return self.members.factors[0].values

    def within(self, outer: "View") -> "View":
        """This view of another."""
        members, mode = self.members or outer.members, self.mode or outer.mode
        if self.members and outer.members:
            members, mode = of_each_node(self.flags & outer.flags), 0
        keeps = self.keeps.times(outer.keeps) if self.keeps else outer.keeps
        return View(keeps, members, self.values, self.symmetry or outer.symmetry, mode)


WHOLE = View()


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
    sign: float = 1
    is_curved: bool = False
    view: View = WHOLE

    @property
    def is_plain(self) -> bool:
        """Whether it is of a common kind, and sees all ties as they are."""
        sees_all = self.view == WHOLE or (self.view.mode > 0 and not self.view.keeps and not self.view.symmetry)
        return sees_all and self.histogram.over <= Over.PAIR_PARTNERS and BOTH not in self.histogram.sides

    def of_full_graph(self, n_nodes: int, directed: bool, n_first: int) -> float:
        """What it adds in the complete graph, of two modes if so many nodes are of the first; NaN if unknown."""
        if not self.is_plain:
            return math.nan
        cells = [self.histogram.of_full_graph(n_nodes, directed)]
        if n_first:
            sizes = {1: (n_first, n_nodes - n_first), 2: (n_nodes - n_first, n_first)}
            cells = [self.histogram.of_full_mode(*sizes[mode]) for mode in sizes if self.view.mode in (0, mode)]
        units, bins = np.array(cells, float).T
        return self.sign * float(units @ self.weight(bins))

    @property
    def is_derivative(self) -> bool:
        return isinstance(self.weight, CurvedWeight) and self.weight.is_derivative

    @property
    def can_run_away(self) -> bool:
        return not (self.histogram.stays_in_dyad or self.is_derivative)


@dataclass(frozen=True)
class Statistics:
    """Named statistics, and the features and counts that add up to them. Some have `constants` added, by column.

    Statistics of a model of counts have `forms`, by column too, in place of any histogram.
    """

    names: list[str] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    counts: list[Count] = field(default_factory=list)
    constants: dict[int, float] = field(default_factory=dict)
    forms: dict[int, Form] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Statistics") -> "Statistics":
        check_size(len(self) + len(other))
        if len(self.counts) + len(other.counts) > MAX_STATISTICS:
            raise InputError(f"The dependent terms have over {MAX_STATISTICS:,} parts, the limit. Use fewer levels.")
        places = np.arange(len(other)) + len(self)
        return Statistics(
            self.names + other.names,
            self.features + [feature.moved(places) for feature in other.features],
            self.counts + [replace(count, column=count.column + len(self)) for count in other.counts],
            self.constants | {column + len(self): value for column, value in other.constants.items()},
            self.forms | {column + len(self): form for column, form in other.forms.items()},
        )

    @property
    def dependent(self) -> np.ndarray:
        """Flags the statistics whose change depends on other ties."""
        of_counts = [column for column, form in self.forms.items() if form.kind != Kind.PAIRS]
        return np.isin(np.arange(len(self)), [count.column for count in self.counts] + of_counts)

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
        chosen: dict[int, np.ndarray] = {}

        def of_factor(factor: Factor) -> Factor:
            if id(factor.values) not in chosen:
                chosen[id(factor.values)] = factor.values[nodes]
            return factor.among(chosen[id(factor.values)])

        def of_feature(feature: Feature) -> Feature:
            return Feature(tuple(map(of_factor, feature.factors)), feature.columns)

        def of_view(view: View) -> View:
            keeps, members, values = (each and of_feature(each) for each in (view.keeps, view.members, view.values))
            return View(keeps, members, values, view.symmetry)

        return replace(self._with_views(of_view), features=list(map(of_feature, self.features)))

    def seen_in(self, view: View, is_one_way: bool = False) -> "Statistics":
        """The same statistics of a view of the graph. If it keeps no tie's reverse too, no symmetry joins two ties."""
        if self.constants:
            raise InputError(f"'{self.names[min(self.constants)]}' cannot be filtered. Use edgecov in its place.")
        whole = self.as_counts(np.ones(len(self), bool)) if view.symmetry and not is_one_way else self
        features = [feature.times(view.keeps) for feature in whole.features]
        return replace(whole._with_views(lambda inner: inner.within(view)), features=features)

    def _with_views(self, changed: Callable[[View], View]) -> "Statistics":
        once = cache(changed)  # counts share their work only if their views are the same
        return replace(self, counts=[replace(count, view=once(count.view)) for count in self.counts])

    def as_counts(self, chosen: Flags) -> "Statistics":
        """The chosen statistics' features as counts, which can see a view."""
        counts, places = list(self.counts), np.arange(len(self))
        for feature in self.features:
            for column in np.intersect1d(feature.columns, places[chosen]).tolist():
                values = feature.moved(np.where(places == column, 0, -1))
                limit = math.prod(max(map(abs, factor.bounds())) for factor in values.factors)
                counts += real_counts(TieValues(), limit, View(values=values), column)
        features = [feature.moved(np.where(chosen, -1, places)) for feature in self.features]
        return replace(self, features=[each for each in features if (each.columns >= 0).any()], counts=counts)

    def combined(self, names: list[str], weights: Floats, n_nodes: int) -> "Statistics":
        """New statistics: each row of `weights` times these."""
        if self.decays:
            raise InputError("A term whose decay is estimated cannot be summed or scaled. Give it fixed=TRUE.")
        if np.count_nonzero(weights) > MAX_STATISTICS:
            raise InputError(f"A sum has more than {MAX_STATISTICS:,} parts, which is the limit.")
        features, counts, ones = list[Feature](), list[Count](), np.ones(n_nodes)
        for column, row in enumerate(weights):
            for weight in np.unique(row[row != 0]).tolist():
                moved = [feature.moved(np.where(row == weight, column, -1)) for feature in self.features]
                scale = None if weight == 1 else product(Sum(ones, weight, 0))
                features += [feature.times(scale) for feature in moved if (feature.columns >= 0).any()]
            counts += [replace(c, column=column, sign=c.sign * row[c.column]) for c in self.counts if row[c.column]]
        added = weights[:, list(self.constants)] @ np.array(list(self.constants.values()))
        whole = Statistics(names, features, counts, {place: value for place, value in enumerate(added) if value})
        return whole.as_counts(whole.dependent)

    def renamed(self, template: Callable[[str], str]) -> "Statistics":
        return replace(self, names=[template(name) for name in self.names])

    def select(self, keep: np.ndarray) -> "Statistics":
        places = np.where(keep, np.cumsum(keep) - 1, -1)
        features = [feature.moved(places) for feature in self.features]
        return Statistics(
            [name for name, kept in zip(self.names, keep, strict=True) if kept],
            [feature for feature in features if (feature.columns >= 0).any()],
            [replace(count, column=int(places[count.column])) for count in self.counts if keep[count.column]],
            {int(places[column]): value for column, value in self.constants.items() if keep[column]},
            {int(places[column]): form for column, form in self.forms.items() if keep[column]},
        )

    def times(self, other: "Statistics") -> "Statistics":
        """The interaction: each product of a statistic here with one there, the first running fastest."""
        for part in (self, other):
            if part.forms:
                raise InputError("Terms of counts cannot interact. Use nodemix, or edgecov of a product.")
            if part.counts:
                name = part.names[part.counts[0].column]
                raise InputError(f"Only dyad-independent terms can interact, and '{name}' depends on other ties.")
        check_size(len(self) * len(other))
        if len(self.features) * len(other.features) > 256:
            raise InputError("An interaction multiplies too many terms. Use fewer in one product.")
        features = [left.times(right, len(self)) for left in self.features for right in other.features]
        return Statistics([f"{left}:{right}" for right in other.names for left in self.names], features)


def single(name: str, *factors: Factor) -> Statistics:
    """One statistic: the sum over ties of a product of factors."""
    return Statistics([name], [product(*factors)])


def joined(parts: Iterable[Statistics]) -> Statistics:
    return sum(parts, Statistics())


def counted(histogram: Histogram, weights: Sequence[tuple[str, Weight]], view: View = WHOLE) -> Statistics:
    """A statistic for each named weighting of one histogram."""
    counts = [
        Count(histogram, weight, column, 1, isinstance(weight, CurvedWeight), view)
        for column, (_, weight) in enumerate(weights)
    ]
    return Statistics([name for name, _ in weights], counts=counts)


def real_counts(total: RealTotal, limit: float, view: View = WHOLE, column: int = 0) -> list[Count]:
    """The two counts of a real total, whose parts are no further from 0 than the `limit`."""
    exponent = math.frexp(max(limit, 1))[1] - DIGIT_BITS
    digits = [replace(total, exponent=exponent, is_fine=is_fine) for is_fine in (False, True)]
    return [Count(digit, np.positive, column, digit.unit, view=view) for digit in digits]


def check_size(n_statistics: int) -> None:
    if n_statistics > MAX_STATISTICS:
        raise InputError(
            f"The model would have {n_statistics:,} coefficients or more; the limit is {MAX_STATISTICS:,}. "
            "Use fewer levels, or fewer terms that are specific to nodes or blocks."
        )
