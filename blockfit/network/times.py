"""A network's ties by wave or time, and the network at one of them."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from blockfit.arrays import Flags
from blockfit.errors import InputError, suggestion
from blockfit.network.levels import r_text
from blockfit.network.network import Network, simple_ties

Moment = float | datetime
UNION = "union"


def records_with(network: Network, column: str) -> pl.DataFrame:
    if network.records is None or column not in network.records:
        raise InputError(f"The network's ties have no {column}. Upload them with a `{column}` column.")
    return network.records


def wave_labels(network: Network) -> pl.Series:
    """Each record's wave, as text."""
    waves = records_with(network, "wave")["wave"]
    distinct = waves.unique().to_list()
    return waves.replace_strict(distinct, [r_text(wave) for wave in distinct], return_dtype=pl.String)


def check_wave(label: str, known: list[str]) -> str:
    if label not in known:
        raise InputError(f"The network has no wave '{label}'. {suggestion(label, known)}")
    return label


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


def snapshot(network: Network, wave: str | int | None, window: tuple[Moment, Moment] | None) -> Network:
    """One wave, the ties from one time up to another, or the union of all. Neither is needed of a static network."""
    if wave is not None and window is not None:
        raise InputError("Give `wave` or `window`, not both.")
    if window is not None:
        times, (start, end) = times_of(network)[0], map(as_number, window)
        return with_records(network, times.is_between(start, end, closed="left"))
    if wave == UNION:
        return network if network.records is None else with_records(network, np.ones(len(network.records), bool))
    if wave is not None:
        labels = wave_labels(network)
        label = check_wave(str(wave), labels.unique().sort().to_list())
        return replace(with_records(network, labels == label), attributes=attributes_at(network, label))
    return network
