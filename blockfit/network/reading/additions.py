"""Attributes and covariates added to a network that is already read."""

from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.network import Network
from blockfit.network.reading.nodes import attributes_of, check_type_choices, node_table, one_row_a_node, typed
from blockfit.network.reading.numbering import places_of
from blockfit.network.reading.options import AttributeType, Reading, type_of
from blockfit.network.reading.pairs import pair_covariates
from blockfit.network.reading.table import ENDS, Table, shown


def with_node_table(network: Network, table: Table, reading: Reading) -> Network:
    """The table may lack some nodes, or have more. If it does both, its ids are probably misspelt."""
    table = one_row_a_node(node_table(table, network.ids, reading), reading)
    listed = table.cells.to_series().alias("id")
    new = places_of(listed, network.ids).is_null()
    table.refuse(new & bool(network.n_first), listed, "the node {} is of neither mode. Upload it with the network.")
    ids = pl.concat([network.ids, listed.filter(new)])
    reading.check_size(table.origin, nodes=len(ids))
    rows = places_of(ids, listed)
    corrected = {}
    if len(lacking := ids.filter(rows.is_null())):
        fault = f"the node {{}} is not in the network, whose node {shown(lacking[0])} has no row. Correct the ids."
        table.refuse(new, listed, fault)
        fate = "keep any earlier values, and else have none"
        reading.note(table.origin, f"nodes without a row ({len(lacking):,}) {fate}: {listing(lacking[:5])}.")
        corrected = {name: values for name, values in network.attributes.items() if name in table.cells.columns[1:]}
    # A few corrections do not decide a type.
    types: dict[str, AttributeType] = {name: type_of(values) for name, values in corrected.items()}
    types |= {name: "number" for name in types if types[name] == "integer"}
    attributes = attributes_of(table, reading, types)
    check_type_choices(table, attributes, reading)
    if n_new := int(new.sum()):
        reading.note(table.origin, f"added nodes without ties ({n_new:,}): {listing(listed.filter(new)[:5])}.")
    added = [_with_earlier(one.gather(rows), corrected.get(name), rows, reading) for name, one in attributes.items()]
    earlier = {name: values.extend_constant(None, n_new) for name, values in network.attributes.items()}
    return with_attributes(replace(network, ids=ids, attributes=earlier), added, table.origin, reading)


def _with_earlier(values: pl.Series, earlier: pl.Series | None, rows: pl.Series, reading: Reading) -> pl.Series:
    """With the earlier values of the nodes that have no row."""
    if earlier is None:
        return values
    if earlier.dtype == pl.Int64 and values.name not in reading.options.types and (values == values.round()).all():
        values = values.cast(pl.Int64)
    if earlier.dtype != values.dtype:
        table = Table.of("the network", earlier.to_frame(), typed=True, unit="node")
        earlier = typed(table, earlier.set(rows.is_not_null(), None), type_of(values), reading)
    return values.zip_with(rows.is_not_null(), earlier)


def with_attributes(network: Network, added: list[pl.Series], origin: str, reading: Reading) -> Network:
    _note_replaced(origin, [values.name for values in added if values.name in network.attributes], reading)
    return replace(network, attributes=network.attributes | {values.name: values for values in added})


def with_pairs(network: Network, table: Table, reading: Reading, name: str = "") -> Network:
    pairs = pair_covariates(table, network, reading, name)
    if network.pairs is not None:
        replaced = [name for name in pairs.columns[2:] if name in network.pairs]
        _note_replaced(table.origin, replaced, reading)
        pairs = network.pairs.drop(replaced).join(pairs, on=ENDS, how="full", coalesce=True).fill_null(0).sort(ENDS)
    return replace(network, pairs=pairs)


def _note_replaced(origin: str, names: list[str], reading: Reading) -> None:
    if names:
        reading.note(origin, f"replaced the earlier {listing(names)}, where it has a row.")
