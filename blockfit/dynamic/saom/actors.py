"""A panel as effects see it: the actors' attributes and behaviors as rows of values, centred as RSiena does."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Floats, Ints
from blockfit.dynamic.panel import Panel
from blockfit.dynamic.saom.kernels.state import N_DEGREES
from blockfit.dynamic.saom.quantities import Quantity, alter, ego, is_zero, of_pair
from blockfit.errors import InputError, listing, suggestion
from blockfit.network.levels import Levels, levels_of

MOST_LEVELS = 100


class Cohort(NamedTuple):
    """The nodes of one network that are in a wave and in the next."""

    wave: int
    network: int
    nodes: Ints


@dataclass(frozen=True)
class Attribute:
    """Its `row` has the values less their mean, which are 0 where they are missing. `seen` are the distinct values."""

    name: str
    row: int
    mean: float
    seen: Floats
    mean_similarity: float

    @property
    def ego(self) -> Quantity:
        return ego(self.row)

    @property
    def alter(self) -> Quantity:
        return alter(self.row)

    def similarity(self, distance: Quantity, count: Quantity | float = 1) -> Quantity:
        """The centred similarities of so many pairs, whose distances add up to this."""
        return count * (1 - self.mean_similarity) - distance / float(np.ptp(self.seen))


@dataclass(frozen=True)
class Behavior(Attribute):
    """`levels[wave, node]` count from the least value, and are imputed where they are not `observed`. The row
    `followed` flags the actors whom a statistic counts. If it only ever rises, or only falls, `drift` is 1 or -1."""

    levels: Floats
    observed: Flags
    followed: int
    drift: int

    @property
    def centre(self) -> float:
        return self.mean - self.seen[0]


class Actors:
    """Each row of `simulated` and `measured` is by wave and node: statistics leave out what runs impute.

    `known` gives each incomplete row the one that flags where it is known.
    """

    def __init__(self, panel: Panel, networks: str | None) -> None:
        self.panel, self.directed = panel, panel.directed
        self.networks = _networks(panel, networks)
        self.cohorts = [cohort for wave in range(len(panel) - 1) for cohort in self.cohorts_of(wave)]
        self.simulated = [np.zeros((len(panel), panel.n_nodes))] * N_DEGREES
        self.measured = list(self.simulated)
        self.known: dict[int, int] = {}
        self.attributes: dict[str, Attribute] = {}
        self.behaviors: list[Behavior] = []
        self.pair_columns: list[str] = []
        self.warnings: list[str] = []
        self._rows: dict[Hashable, int] = {}

    def cohorts_of(self, wave: int) -> list[Cohort]:
        """Those in which there can be a tie."""
        nodes = np.flatnonzero(self.panel.staying(wave)).astype(np.int32)
        nodes = nodes[np.argsort(self.networks.codes[nodes], kind="stable")]
        parts = np.split(nodes, np.flatnonzero(np.diff(self.networks.codes[nodes])) + 1)
        return [Cohort(wave, int(self.networks.codes[part[0]]), part) for part in parts if len(part) > 1]

    def row(self, key: Hashable, values: Floats, measured: Floats | None = None) -> int:
        if key not in self._rows:
            self._rows[key], shape = len(self.simulated), self.simulated[0].shape
            self.simulated.append(np.broadcast_to(values, shape))
            self.measured.append(np.broadcast_to(values if measured is None else measured, shape))
        return self._rows[key]

    def by_cohort(self, key: Hashable, values: dict[tuple[int, int], float]) -> Quantity:
        """A number for each wave and network."""
        table = np.zeros((len(self.panel), len(self.networks.labels)))
        table[tuple(zip(*values, strict=True))] = list(values.values())
        return ego(self.row(key, table[:, self.networks.codes]))

    def all_cohorts(self) -> list[Cohort]:
        """With those that a forecast starts from."""
        return self.cohorts + self.cohorts_of(len(self.panel) - 1)

    def attribute(self, name: str) -> Attribute:
        if name not in self.attributes:
            values = self._numbers(name)
            used = np.concatenate([values[cohort.wave, cohort.nodes] for cohort in self.cohorts])
            seen = _distinct(name, used[~np.isnan(used)])
            row = self._add(name, np.nan_to_num(values - (mean := np.nanmean(used))), ~np.isnan(values))
            self.attributes[name] = Attribute(name, row, mean, seen, self._mean_similarity(values, seen))
        return self.attributes[name]

    def match(self, name: str) -> Quantity:
        """Whether the actor and the alter have the same value. A missing one matches none."""
        if name in (behavior.name for behavior in self.behaviors):
            return is_zero(self.attributes[name].ego - self.attributes[name].alter)
        codes = levels_of(self._series(name)).codes.reshape(len(self.panel), -1)
        row = self._add(name, codes.astype(float), codes >= 0, "levels")
        return is_zero(ego(row) - alter(row)) * (ego(self.known[row]) if row in self.known else 1)

    def of_pairs(self, name: str) -> Quantity:
        """A column of the table of pairs, less its mean in each network over all periods."""
        if name not in self.pair_columns:
            self.pair_columns.append(name)
        sums, counts = np.zeros((2, len(self.networks.labels)))
        for cohort in self.cohorts:
            sums[cohort.network] += self.pair_values(cohort, [name])[1].sum()
            counts[cohort.network] += len(cohort.nodes) * (len(cohort.nodes) - 1)
        means = self.row(("mean", name), (sums / counts.clip(1))[self.networks.codes])
        return of_pair(self.pair_columns.index(name)) - ego(means)

    def pair_values(self, cohort: Cohort, names: list[str]) -> tuple[Ints, Floats]:
        """The listed pairs as the cohort numbers them, both ways if undirected, and a row of values for each name."""
        if not names:
            return np.empty((0, 2), np.int32), np.empty((0, 0))
        if (table := self.panel.waves[cohort.wave].pairs) is None:
            raise InputError("X needs a table of pairs, and this network has none. Upload one as the file `pairs`.")
        known = table.drop("source", "target").columns
        for name in set(names) - set(known):
            raise InputError(f"The table of pairs has no column '{name}'. {suggestion(name, known)}")
        pairs = self.numbers_in(cohort)[table.select("source", "target").to_numpy()]
        inside = (pairs >= 0).all(axis=1)
        pairs, values = pairs[inside], np.array([table[name].to_numpy()[inside] for name in names])
        return (pairs, values) if self.directed else (np.vstack([pairs, pairs[:, ::-1]]), np.tile(values, 2))

    def numbers_in(self, cohort: Cohort) -> Ints:
        """Each node's number in the cohort, or -1."""
        numbers = np.full(self.panel.n_nodes, -1, np.int32)
        numbers[cohort.nodes] = np.arange(len(cohort.nodes))
        return numbers

    def add_behavior(self, name: str) -> Behavior:
        """Its mean is that of the waves' means."""
        for label in self.panel.labels:
            if (column := f"{name}_{label}") not in self.panel.waves[0].attributes:
                hint = suggestion(column, self.panel.waves[0].attributes)
                raise InputError(f"The behavior '{name}' needs a column for each wave, and '{column}' is none. {hint}")
        values = np.where(self.panel.present, self._numbers(name), np.nan)
        seen, observed = _distinct(name, values[~np.isnan(values)]), ~np.isnan(values)
        if (seen % 1).any() or np.ptp(seen) >= MOST_LEVELS:
            raise InputError(
                f"The behavior '{name}' must be in whole numbers, on a scale of at most {MOST_LEVELS} steps. Round it "
                "to a few levels, such as 1 to 5."
            )
        for wave in np.flatnonzero(~observed.any(axis=1)):
            raise InputError(f"The behavior '{name}' is missing for all in wave {self.panel.labels[wave]}.")
        levels, mean = _imputed(values) - seen[0], float(np.nanmean(values, axis=1).mean())
        row = self._add(name, levels - (mean - seen[0]), observed, imputed=True)
        followed = self.row(("followed", name), np.ones(1), observed & np.vstack([observed[1:], observed[-1]]))
        steps = np.diff(values, axis=0)
        drift = int((steps > 0).any()) - int((steps < 0).any())
        similarity = self._mean_similarity(values, seen)
        self.attributes[name] = behavior = Behavior(
            name, row, mean, seen, similarity, levels, observed, followed, drift
        )
        self.behaviors.append(behavior)
        return behavior

    def _add(self, name: str, values: Floats, known: Flags, form: str = "numbers", *, imputed: bool = False) -> int:
        row = self.row((form, name), values, values * known if imputed else None)
        if (lacking := ~known & self.panel.present).any():
            self.known[row] = self.row(("known", name), known.astype(float))
        if count := lacking[: None if imputed else -1].any(axis=0).sum():
            stand_in = "the node's last value" if imputed else "the mean" if form == "numbers" else "no match"
            warning = f"'{name}' is missing for {count:,} nodes. Runs use {stand_in}, and statistics leave them out."
            self.warnings += [warning] * (warning not in self.warnings)
        return row

    def _series(self, name: str) -> pl.Series:
        waves = [wave.attribute(name).alias("value").to_frame() for wave in self.panel.waves]
        return pl.concat(waves, how="vertical_relaxed").to_series()

    def _numbers(self, name: str) -> Floats:
        if (series := self._series(name)).dtype == pl.String:
            raise InputError(f"The attribute '{name}' holds text, and the effect needs numbers. Try sameX.")
        return series.cast(pl.Float64).to_numpy().reshape(len(self.panel), -1)

    def _mean_similarity(self, values: Floats, seen: Floats) -> float:
        """Over the pairs that periods start from."""
        parts = [values[cohort.wave, cohort.nodes] for cohort in self.cohorts]
        ordered = [np.sort(part[~np.isnan(part)]) - seen[0] for part in parts]
        distances = sum(2 * each @ (2 * np.arange(len(each)) - len(each) + 1) for each in ordered)
        return 1 - distances / np.ptp(seen) / max(sum(len(each) * (len(each) - 1) for each in ordered), 1)


def _networks(panel: Panel, name: str | None) -> Levels:
    if name is None:
        return Levels(np.zeros(panel.n_nodes, np.int32), [""])
    values, ids = panel.waves[0].attribute(name), panel.waves[0].ids
    if values.null_count():
        raise InputError(f"The nodes {listing(ids.filter(values.is_null()))} are in no network: '{name}' is missing.")
    networks = levels_of(values)
    for wave, label in enumerate(panel.labels):
        ties = panel.ties(wave)
        for source, target in ties[np.not_equal(*networks.codes[ties.T])][:1].tolist():
            raise InputError(
                f"In wave {label}, '{ids[source]}' is tied to '{ids[target]}', who has another value of '{name}'. "
                "Separate networks have no ties between them: remove those, or leave out `networks`."
            )
    return networks


def _distinct(name: str, values: Floats) -> Floats:
    if len(seen := np.unique(values)) < 2 or not np.abs(seen).max() < 1e50:
        raise InputError(f"The attribute '{name}' is the same for all nodes, or not finite. Remove its effects.")
    return seen


def _imputed(values: Floats) -> Floats:
    """A node's last value before, or else its next, or else the wave's most common one."""
    filled = values.copy()
    for waves in (filled, filled[::-1]):
        for known, wave in itertools.pairwise(waves):
            np.copyto(wave, known, where=np.isnan(wave))
    for observed, wave in zip(values, filled, strict=True):
        seen, counts = np.unique(observed[~np.isnan(observed)], return_counts=True)
        wave[np.isnan(wave)] = seen[counts.argmax()]
    return filled
