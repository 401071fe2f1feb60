"""The order of waves, whether they are files, sheets or a column's values."""

import re
from dataclasses import replace

import polars as pl

from blockfit.errors import InputError, listing
from blockfit.network.network import Network
from blockfit.network.reading.options import Reading, as_names, names_in
from blockfit.network.reading.questions import asking
from blockfit.network.reading.table import GraphFile
from blockfit.network.times import MONTH, in_order_of_time, ordered_waves, wave_labels

TIME_IN_NAME = r"(?i)(wave|welle|time|period|year|round|week|(?<![a-z])[qtw])[ _-]?\d|(?<!\d)(19|20)\d\d(?!\d)"


def order_by_names(names: list[str]) -> list[str] | None:
    """Of files or sheets whose names differ only in time, as in wave1 and wave2, or Q4 2019 and Q1 2020."""
    stems = {re.sub(rf"{MONTH}|spring|summer|autumn|fall|winter|[\W\d_]", "", name.lower()) for name in names}
    return in_order_of_time(names) if len(stems) == 1 and all(re.search(TIME_IN_NAME, one) for one in names) else None


def files_in_order(graphs: dict[str, GraphFile], reading: Reading) -> dict[str, GraphFile]:
    """As `wave_order` lists them, or else as given, unless their names say otherwise."""
    names, chosen = list(graphs), names_in(reading.options.wave_order or "")
    if any("wave" in graph.ties.cells for graph in graphs.values()):
        return graphs
    if chosen:
        return {name: graphs[name] for name in _checked(chosen, names)}
    if (by_name := order_by_names(names)) and by_name != names:
        choices = {f"the order is {listing(order)}": {"wave_order": as_names(order)} for order in (by_name, names)}
        raise asking(f"{names[0]}: the files of the waves are not in the order that their names suggest.", choices)
    return graphs


def stacked(graphs: list[GraphFile], waves: list[pl.DataFrame]) -> pl.DataFrame:
    """The records of several files. Unless they have waves of their own, the files are the waves 1, 2 and so on."""
    if any("weight" in records for records in waves):
        waves = [records if "weight" in records else records.with_columns(weight=1.0) for records in waves]
    for graph, records in zip(graphs, waves, strict=True):
        if dict(records.schema) != dict(waves[0].schema):
            raise graph.ties.error("its waves or times are not like the first file's. Give all files the same columns.")
        if not len(records):
            raise graph.ties.error("this wave has no ties. Export it again, or leave it out.")
    if "wave" not in waves[0]:
        waves = [records.with_columns(wave=pl.lit(number, pl.Int64)) for number, records in enumerate(waves, 1)]
    names = [name for name in ("source", "target", "weight", "wave", "time") if name in waves[0]]
    return pl.concat(waves, how="diagonal").select(names)


def with_wave_order(network: Network, order: list[str] | None) -> Network:
    """Where the labels do not give this order, the type of their column keeps it."""
    if not order or network.records is None:
        return network
    labels, is_known = ordered_waves(network)
    if _checked(order, labels) == labels and is_known:
        return network
    return replace(network, records=network.records.with_columns(wave_labels(network).cast(pl.Enum(order))))


def _checked(order: list[str], waves: list[str]) -> list[str]:
    if sorted(order) != sorted(waves):
        raise InputError(f"`wave_order` must list each of the waves once: {listing(waves, most=12)}.")
    return order
