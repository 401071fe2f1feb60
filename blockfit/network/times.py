"""A network's ties by wave or time, and the network at one of them."""

import itertools
import operator
import re
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Annotated, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BeforeValidator

from blockfit.arrays import Flags
from blockfit.errors import InputError, suggestion
from blockfit.network.dates import date_text, readings_of
from blockfit.network.gaps import gaps_at
from blockfit.network.levels import r_text
from blockfit.network.network import Network, simple_ties
from blockfit.schema import Schema


def _as_typed(moment: object) -> object:
    """A date may be spelt as in a file."""
    if not isinstance(moment, str) or re.match(r"\d{4}-\d\d-\d\d", moment):
        return moment
    if len(dates := sorted(readings_of(moment))) > 1:
        raise ValueError(f"the date '{moment}' is ambiguous. Write {' or '.join(map(date_text, dates))}")
    return dates[0] if dates else moment


def _as_label(wave: object) -> object:
    return wave.isoformat() if isinstance(wave, date) else wave


Moment = Annotated[float | datetime, BeforeValidator(_as_typed)]
GivenWave = Annotated[str | int, BeforeValidator(_as_label)]
UNION = "union"
PRESENCE = "in_wave"
"""The attribute `in_wave_2` says which nodes are in the wave 2. Without it, all are."""
MONTH_AND_YEAR = r"^((0?[1-9]|1[0-2])\.(19|20)\d\d|(19|20)\d\d\.(0?[1-9]|1[0-2]))$"
MONTH = (
    r"(?<![a-z])(?:(jan)(?:uary)?|(feb)(?:ruary)?|(mar)(?:ch)?|(apr)(?:il)?|(may)|(june?)|(july?)|(aug)(?:ust)?"
    r"|(sep)(?:t|tember)?|(oct)(?:ober)?|(nov)(?:ember)?|(dec)(?:ember)?)(?![a-z])"
)


class WaveSize(Schema):
    label: str
    """What jobs call it."""
    file: str | None = None
    """The file or sheet that it came from, if each wave had its own."""
    n_nodes: int
    n_edges: int


class _Label(NamedTuple):
    text: str
    form: str
    """The words, with # for each number and M# for a month."""
    year: int | None
    numbers: list[float]

    @classmethod
    def of(cls, text: str) -> Self:
        plain = re.sub(MONTH, lambda month: f"M{month.lastindex}", text.lower())
        is_date = re.match(MONTH_AND_YEAR, text) or re.search(r"\d\.\d+\.\d", text)
        number = r"\d+" if is_date else r"(?:^-)?\d+(?:\.\d+)?"
        numbers = [float(digits) for digits in re.findall(number, plain)]
        year = next((int(numbers.pop(place)) for place, one in enumerate(numbers) if one in range(1800, 2100)), None)
        return cls(text, re.sub(r"[\s_]*#", "#", re.sub(number, "#", plain)), year, numbers)


def records_with(network: Network, column: str) -> pl.DataFrame:
    if network.records is None or column not in network.records:
        raise InputError(f"The network's ties have no {column}. Upload them with a `{column}` column.")
    return network.records


def wave_text(wave: object) -> str:
    return date_text(wave) if isinstance(wave, datetime) else r_text(wave)


def wave_labels(network: Network) -> pl.Series:
    """Each record's wave, as text."""
    waves = records_with(network, "wave")["wave"]
    distinct = waves.unique().to_list()
    waves = waves.cast(pl.String) if isinstance(waves.dtype, pl.Enum) else waves
    return waves.replace_strict(distinct, [wave_text(wave) for wave in distinct], return_dtype=pl.String)


def ordered_waves(network: Network) -> tuple[list[str], bool]:
    """The waves' labels, and whether their order in time is known. Waves of the type Enum were given their order."""
    waves = records_with(network, "wave")["wave"]
    distinct = waves.unique(maintain_order=True)
    if waves.dtype != pl.String:
        return [wave_text(wave) for wave in distinct.sort()], True
    ordered = in_order_of_time(distinct.to_list())
    return ordered or distinct.to_list(), ordered is not None


def in_order_of_time(labels: list[str]) -> list[str] | None:
    """Labels such as `wave 10`, `Q4 2019` or `March 2020` from first to last, or None if they do not say.

    Years count first. Within a year, labels must differ only in numbers that all rise together, or as ISO dates do.
    """
    parsed = [_Label.of(label) for label in labels]
    if len({label.year is None for label in parsed}) > 1:
        return None
    ordered = sorted(parsed, key=lambda label: (label.year or 0, label.numbers))
    for one, other in (pair for pair in itertools.pairwise(ordered) if pair[0].year == pair[1].year):
        rise = one.text.startswith(str(one.year)) or all(map(operator.le, one.numbers, other.numbers))
        if one.form != other.form or one.numbers == other.numbers or not rise:
            return None
    # Without a year, November may come before January, so the order given must agree.
    is_cyclic = any(re.search(r"(?<![a-z])[qM]#", label.form) and label.form.count("#") == 1 for label in parsed)
    return None if is_cyclic and ordered != parsed else [label.text for label in ordered]


def present_in(network: Network, label: str) -> Flags:
    flags = network.attributes.get(f"{PRESENCE}_{label}")
    if flags is None or flags.dtype != pl.Boolean:
        return np.ones(network.n_nodes, bool)
    return flags.fill_null(False).to_numpy(writable=True)


def wave_sizes(network: Network) -> list[WaveSize]:
    """In the order of time, if that is known."""
    if network.records is None or "wave" not in network.records:
        return []
    parts = network.records.select("source", "target", "wave").partition_by("wave", as_dict=True, include_key=False)
    sizes = {
        wave_text(wave): len(simple_ties(ties["source"].to_numpy(), ties["target"].to_numpy(), directed=True)[0])
        for (wave,), ties in parts.items()
    }
    return [
        WaveSize(label=label, n_nodes=int(present_in(network, label).sum()), n_edges=sizes[label])
        for label in ordered_waves(network)[0]
    ]


def check_wave(label: str, known: list[str]) -> str:
    """The known label, of which a date may be another spelling."""
    if label in known:
        return label
    spellings = {spelt(day) for day in readings_of(label) for spelt in (date_text, str)}
    if len(found := [wave for wave in known if wave in spellings]) > 1:
        raise InputError(f"The wave '{label}' is ambiguous. Write {' or '.join(found)}.")
    if not found:
        raise InputError(f"The network has no wave '{label}'. {suggestion(label, known)}")
    return found[0]


def times_of(network: Network) -> tuple[pl.Series, bool]:
    """Each record's time as a number, and whether those are the Unix times of dates."""
    times = records_with(network, "time")["time"]
    dated = times.dtype.is_temporal()
    return (times.cast(pl.Datetime("us")).dt.epoch("us") / 1e6 if dated else times.cast(pl.Float64)), dated


def as_number(moment: Moment) -> float:
    """A date is its Unix time, in UTC unless it names a zone."""
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return moment


def with_records(network: Network, keep: Flags | pl.Series) -> Network:
    """The network of some of the records, which no longer have waves or times."""
    assert network.records is not None
    records = network.records.filter(keep).drop("wave", "time", strict=False)
    sources, targets = simple_ties(records["source"].to_numpy(), records["target"].to_numpy(), network.directed)
    plain = records.width == 2 and len(records) == len(sources)
    return replace(network, sources=sources, targets=targets, records=None if plain else records)


def attributes_at(network: Network, label: str) -> dict[str, pl.Series]:
    """The attributes, and also as `name` each one that is called `name_<label>`."""
    suffix = f"_{label}"
    current = {
        name.removesuffix(suffix): values for name, values in network.attributes.items() if name.endswith(suffix)
    }
    return network.attributes | current


def snapshot(
    network: Network, wave: str | int | None, window: tuple[Moment, Moment] | None, *, keep_absent: bool = False
) -> Network:
    """One wave, the ties from one time up to another, or the union of all. Neither is needed of a static network."""
    if wave is not None and window is not None:
        raise InputError("Give `wave` or `window`, not both.")
    if window is not None:
        times, (start, end) = times_of(network)[0], map(as_number, window)
        if not (inside := times.is_between(start, end, closed="left")).any():
            given = records_with(network, "time")["time"]
            span = f"from {wave_text(given.min())} to {wave_text(given.max())}"
            raise InputError(f"No tie lies in the `window`, which excludes its end. The times run {span}.")
        return with_records(network, inside)
    if wave == UNION:
        return network if network.records is None else with_records(network, np.ones(len(network.records), bool))
    if wave is not None:
        labels = wave_labels(network)
        label = check_wave(str(wave), labels.unique().sort().to_list())
        present = present_in(network, label)
        attributes = attributes_at(network, label)
        network = replace(gaps_at(with_records(network, labels == label), label), attributes=attributes)
        present[network.sources] = present[network.targets] = True
        return network if keep_absent or present.all() else network.keep_nodes(present)
    return network
