"""Attributes and covariates added to a network that is already read."""

from dataclasses import replace

import polars as pl

from blockfit.errors import listing
from blockfit.network.network import Network
from blockfit.network.reading.nodes import attributes_of, check_type_choices, node_table, one_row_a_node
from blockfit.network.reading.numbering import places_of
from blockfit.network.reading.options import Reading
from blockfit.network.reading.pairs import pair_covariates
from blockfit.network.reading.table import ENDS, Table, shown


def with_node_table(network: Network, table: Table, reading: Reading) -> Network:
    """The table may lack some nodes, or have more. If it does both, its ids are probably misspelt."""
    table = one_row_a_node(node_table(table, network.ids, reading), reading)
    listed, attributes = table.cells.to_series().alias("id"), attributes_of(table, reading)
    check_type_choices(table, attributes, reading)
    new = places_of(listed, network.ids).is_null()
    ids = pl.concat([network.ids, listed.filter(new)])
    reading.check_size(table.origin, nodes=len(ids))
    rows = places_of(ids, listed)
    if len(lacking := ids.filter(rows.is_null())):
        table.refuse(
            new,
            listed,
            f"the node {{}} is not in the network, whose node {shown(lacking[0])} has no row. Correct the ids.",
        )
        reading.note(
            table.origin, f"nodes without a row ({len(lacking):,}) have missing values: {listing(lacking[:5])}."
        )
    if n_new := int(new.sum()):
        reading.note(table.origin, f"added nodes without ties ({n_new:,}): {listing(listed.filter(new)[:5])}.")
    earlier = {name: values.extend_constant(None, n_new) for name, values in network.attributes.items()}
    added = [values.gather(rows) for values in attributes.values()]
    return with_attributes(replace(network, ids=ids, attributes=earlier), added, table.origin, reading)


def with_attributes(network: Network, added: list[pl.Series], origin: str, reading: Reading) -> Network:
    _note_replaced(origin, [values.name for values in added if values.name in network.attributes], reading)
    return replace(network, attributes=network.attributes | {values.name: values for values in added})


def with_pairs(network: Network, table: Table, reading: Reading) -> Network:
    pairs = pair_covariates(table, network, reading)
    if network.pairs is not None:
        replaced = [name for name in pairs.columns[2:] if name in network.pairs]
        _note_replaced(table.origin, replaced, reading)
        pairs = network.pairs.drop(replaced).join(pairs, on=ENDS, how="full", coalesce=True).fill_null(0).sort(ENDS)
    return replace(network, pairs=pairs)


def _note_replaced(origin: str, names: list[str], reading: Reading) -> None:
    if names:
        reading.note(origin, f"replaced the earlier {listing(names)}.")
