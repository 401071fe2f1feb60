"""A network as a series of waves, given as such or cut from time-stamped events."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.arrays import Flags, Floats, Ints
from blockfit.errors import InputError, listing
from blockfit.formula import Call, Expression, Name, Operation
from blockfit.network.gaps import gaps_at
from blockfit.network.levels import r_text
from blockfit.network.network import Network
from blockfit.network.times import (
    PRESENCE,
    GivenWave,
    Moment,
    as_number,
    attributes_at,
    check_wave,
    ordered_waves,
    present_in,
    times_of,
    wave_labels,
    with_records,
)
from blockfit.schema import OptionalAttribute, Schema

MOST_WAVES = 500
_SECONDS_A_DAY = 86_400


class Windows(Schema):
    """How time-stamped ties become waves. Give one of `count`, `length` and `cuts`."""

    count: int | None = Field(default=None, ge=2, le=MOST_WAVES)
    """So many windows of equal length, from the first event to the last."""
    length: float | None = Field(default=None, gt=0)
    """Windows of this length from the first event on: in days if times are dates, and else in the times' own unit."""
    cuts: list[Moment] | None = Field(default=None, min_length=2, max_length=MOST_WAVES)
    """The times at which windows start and end; or, if cumulative, at which they end. A window excludes its end."""
    cumulative: bool = False
    """Whether a wave has all ties so far, not only those of its window."""


class PanelOptions(Schema):
    waves: list[GivenWave] | None = Field(default=None, min_length=2, max_length=MOST_WAVES)
    """The waves to use, in order. By default all, in the order that the network shows."""
    windows: Windows | None = None
    """For ties with times, not waves."""
    joins: OptionalAttribute = None
    """The node attribute with each node's first wave, or the time at which it joins. Missing means from the start."""
    leaves: OptionalAttribute = None
    """Likewise for its last wave, or the time at which it leaves."""


@dataclass(frozen=True)
class Panel:
    """Every wave has all the nodes, with their attributes and gaps at the time. `spans` describes each window, and
    `later` gives the stem of each column that belongs to a wave after the first."""

    labels: list[str]
    waves: list[Network]
    present: Flags
    warnings: list[str]
    spans: list[tuple[Moment | None, Moment]] | None = None
    later: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.waves)

    @property
    def n_nodes(self) -> int:
        return self.waves[0].n_nodes

    @property
    def directed(self) -> bool:
        return self.waves[0].directed

    def staying(self, wave: int) -> Flags:
        """The nodes that are in a wave and in the next; after the last wave, all of its nodes stay."""
        return self.present[wave] & self.present[min(wave + 1, len(self) - 1)]

    def ties(self, wave: int, among: Flags | None = None) -> Ints:
        ties = np.column_stack([self.waves[wave].sources, self.waves[wave].targets])
        return ties if among is None or among.all() else ties[among[ties[:, 0]] & among[ties[:, 1]]]

    def transition(self, wave: int) -> tuple[Ints, Ints]:
        """The ties of a wave and of the next, among the nodes that are in both."""
        return self.ties(wave, self.staying(wave)), self.ties(wave + 1, self.staying(wave))

    def union(self) -> Network:
        """Every tie of any wave, with the nodes' attributes in the first. What no wave shows is unobserved."""
        ties, first = np.concatenate([self.ties(wave) for wave in range(len(self))]), self.waves[0]
        pooled = Network.from_ties(self.n_nodes, ties[:, 0], ties[:, 1], directed=self.directed)
        tables = [wave.unobserved for wave in self.waves if wave.unobserved is not None]
        always = pl.concat(tables).filter(pl.len().over("source", "target") == len(self)).unique() if tables else None
        return replace(first, sources=pooled.sources, targets=pooled.targets, unobserved=always, structural=None)

    def checked(self, formula: Expression) -> Expression:
        """Refuses a formula that would explain change by what was measured after it."""
        for name in (word for word in words_in(formula) if word in self.later):
            raise InputError(
                f"'{name}' belongs to a later wave, so it cannot explain the change from wave {self.labels[0]} on. "
                f"Write '{self.later[name]}', which is its value at the start of each period; or, if its ending names "
                "no wave, rename it."
            )
        return formula

    def without_last(self) -> Self:
        if len(self) < 3:
            raise InputError("Holding out the last wave needs three waves or more. Turn `holdout` off.")
        return replace(self, labels=self.labels[:-1], waves=self.waves[:-1], present=self.present[:-1], spans=None)


def words_in(formula: Expression) -> Iterator[str]:
    """Its names, texts and terms."""
    if isinstance(formula, Call):
        yield formula.name
        parts = *formula.arguments, *dict(formula.keywords).values()
        yield from (word for part in parts for word in words_in(part))
    elif isinstance(formula, Operation):
        yield from (word for part in formula.operands for word in words_in(part))
    elif isinstance(formula, str | Name):
        yield str(formula)


def build_panel(network: Network, options: PanelOptions) -> Panel:
    if options.windows is not None and options.waves is not None:
        raise InputError("Give `waves` or `windows`, not both.")
    if options.windows is None and (network.records is None or "wave" not in network.records):
        raise InputError(
            "This model needs waves. Upload ties with a `wave` column, or one file a wave; or, if the ties have a "
            "`time`, cut them with `windows`."
        )
    panel = _by_window(network, options, options.windows) if options.windows else _by_wave(network, options)
    for number, label in enumerate(panel.labels):
        if panel.present[number].all():
            continue
        ends = panel.ties(number).ravel()
        if len(absent := np.unique(ends[~panel.present[number][ends]])):
            raise InputError(
                f"The nodes {listing(network.ids.gather(absent))} have ties in wave {label}, where `joins`, `leaves` "
                f"or '{PRESENCE}_{label}' says that they are absent. Correct one or the other."
            )
    return panel


def _simple_waves(
    network: Network, labels: list[str], kept: Iterator[Flags | pl.Series]
) -> tuple[list[Network], list[str]]:
    """One at a time, since the records of overlapping windows would together take many times the network's memory."""
    waves, simplified = [], False
    for label, keep in zip(labels, kept, strict=True):
        wave = gaps_at(with_records(network, keep), label)
        simplified |= wave.records is not None
        waves.append(replace(wave, attributes=attributes_at(network, label), records=None))
    return _by_stems(waves, labels), [
        "Each wave is a simple graph: loops, repeated ties and weights are left out."
    ] * simplified


def _by_stems(waves: list[Network], labels: list[str]) -> list[Network]:
    """With each changing covariate of pairs under its stem. No period starts at the last wave, so where that has no
    column for a covariate or an attribute, it keeps the one before."""
    waves[-1] = replace(waves[-1], attributes=waves[-2].attributes | waves[-1].attributes)
    if (pairs := waves[0].pairs) is not None:
        ending = f"_{labels[0]}"
        stems = [name.removesuffix(ending) for name in pairs.columns if name.endswith(ending)]
        stems = [
            stem
            for stem in stems
            if stem not in ("source", "target") and all(f"{stem}_{label}" in pairs for label in labels[:-1])
        ]
        for number, label in enumerate(labels):
            pairs = pairs.with_columns(**{stem: f"{stem}_{label}" for stem in stems if f"{stem}_{label}" in pairs})
            waves[number] = replace(waves[number], pairs=pairs)
    return waves


def _by_wave(network: Network, options: PanelOptions) -> Panel:
    of_records = wave_labels(network)
    known, in_order = ordered_waves(network)
    if options.waves is None and not in_order:
        raise InputError(f"The order of the waves {listing(known, most=12)} is unclear. List them in `waves`.")
    labels = [check_wave(str(label), known) for label in options.waves] if options.waves else known
    if len(set(labels)) < len(labels) or not 2 <= len(labels) <= MOST_WAVES:
        raise InputError(f"A model of change needs from 2 to {MOST_WAVES} different waves, not {listing(labels)}.")

    calendar = known if in_order else labels + [label for label in known if label not in labels]
    places = np.array([calendar.index(label) for label in labels])[:, None]

    def place(name: str | None, default: float) -> Floats:
        values = network.attribute(name).to_list() if name else [None]
        found = {value: calendar.index(check_wave(r_text(value), known)) for value in set(values) - {None}}
        return np.array([found.get(value, default) for value in values])

    present = (place(options.joins, -math.inf) <= places) & (places <= place(options.leaves, math.inf))
    waves, warnings = _simple_waves(network, labels, (of_records == label for label in labels))
    present = present & np.array([present_in(network, label) for label in labels])
    return Panel(labels, waves, present, warnings, later=_columns_of(network, calendar[places[0, 0] + 1 :]))


def _columns_of(network: Network, labels: list[str]) -> dict[str, str]:
    """The attributes and the covariates of pairs that belong to any of these waves, with their stems."""
    names = [*network.attributes, *([] if network.pairs is None else network.pairs.columns)]
    return {name: name.removesuffix(f"_{label}") for label in labels for name in names if name.endswith(f"_{label}")}


def _by_window(network: Network, options: PanelOptions, windows: Windows) -> Panel:
    series, dated = times_of(network)
    times = series.to_numpy()
    cuts, warnings = _cuts(windows, times.min(), times.max(), _SECONDS_A_DAY if dated else 1)
    starts, ends = np.full(len(cuts) - 1, -math.inf) if windows.cumulative else cuts[:-1], cuts[1:]
    if len(ends) < 2:
        raise InputError("The windows make only one wave. Use more cuts, or a shorter length.")
    if outside := int(((times < starts[0]) | (times >= ends[-1])).sum()):
        warnings.append(f"{outside:,} ties lie outside all windows, and are left out.")

    def moment(name: str | None, default: float) -> Floats:
        values = network.attribute(name) if name else pl.Series([None], dtype=pl.Float64)
        if values.dtype == pl.String:
            try:
                values = pl.Series(
                    [text and as_number(datetime.fromisoformat(text)) for text in values], dtype=pl.Float64
                )
            except ValueError as error:
                raise InputError(f"'{name}' must hold numbers, or dates such as 2024-01-31: {error}.") from None
        return values.cast(pl.Float64).fill_null(default).to_numpy()

    def shown(time: float) -> Moment:
        return datetime.fromtimestamp(time, UTC) if dated else float(time)

    present = (moment(options.joins, -math.inf) < ends[:, None]) & (moment(options.leaves, math.inf) >= cuts[:-1, None])
    present = np.broadcast_to(present, (len(ends), network.n_nodes))
    assert network.records is not None
    pairs = network.records.select("source", "target").to_numpy()
    # A cumulative wave drops the old ties of nodes that have left.
    kept = (
        (start <= times) & (times < end) & (here.all() or here[pairs].all(axis=1) | (times >= cut))
        for start, cut, end, here in zip(starts, cuts, ends, present, strict=False)
    )
    spans = [(shown(start) if start > -math.inf else None, shown(end)) for start, end in zip(starts, ends, strict=True)]
    labels = [str(number + 1) for number in range(len(ends))]
    waves, simplified = _simple_waves(network, labels, kept)
    return Panel(labels, waves, present, warnings + simplified, spans, _columns_of(network, labels[1:]))


def ties_by_window(network: Network, windows: Windows) -> Ints:
    """The most ties that each window can have, which takes one pass over the records, however many windows."""
    series, dated = times_of(network)
    times = np.sort(series.to_numpy())
    cuts, _ = _cuts(windows, times[0], times[-1], _SECONDS_A_DAY if dated else 1)
    before = np.searchsorted(times, cuts)
    return np.minimum(before[1:] if windows.cumulative else np.diff(before), network.n_edges)


def _cuts(windows: Windows, first: float, last: float, unit: float) -> tuple[Floats, list[str]]:
    """The windows' boundaries, and warnings."""
    if [windows.count, windows.length, windows.cuts].count(None) != 2:
        raise InputError("`windows` takes exactly one of `count`, `length` and `cuts`.")
    if windows.cuts:
        given = [as_number(cut) for cut in windows.cuts]
        if any(a >= b for a, b in itertools.pairwise(given)) or (unit > 1 and max(map(abs, given)) > 6e10):
            raise InputError("The `cuts` must rise, and be times like those of the ties.")
        return np.array([-math.inf] * windows.cumulative + given), []
    if windows.count:
        return np.linspace(first, np.nextafter(last, math.inf), windows.count + 1), []
    length = (windows.length or 0) * unit
    if not (last - first) / length < MOST_WAVES or length > last - first:
        raise InputError(f"That `length` must make from 2 to {MOST_WAVES} windows, over {(last - first) / unit:g}.")
    cuts = first + length * np.arange(int((last - first) // length) + 2)
    covered = (last - cuts[-2]) / length
    return cuts, [f"The ties end {covered:.0%} into the last window, so it has fewer."] * bool(covered < 0.9)
