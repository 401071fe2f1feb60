"""Egocentric surveys: a table of egos, one of alters, and maybe one of the ties among each ego's alters."""

from dataclasses import replace

import polars as pl

from blockfit.errors import InputError, listing
from blockfit.network.egos import EGO
from blockfit.network.network import Network
from blockfit.network.reading.assembly import assemble
from blockfit.network.reading.edge_lists import in_group
from blockfit.network.reading.headers import is_unnamed, with_header
from blockfit.network.reading.nodes import node_table, one_row_a_node
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.sources import Source, table_in
from blockfit.network.reading.table import GraphFile, Table, key, shown
from blockfit.network.reading.values import aligned_ids

_EGO_NAMES = ["ego", "egoid", "respondent", "respondentid", "egonumber"]
_ALTER_NAMES = ["alter", "alterid", "altid", "alternumber", "alternum"]


def read_egocentric(alters: Source, egos: Source, alter_ties: Source, reading: Reading) -> Network:
    if egos is None or reading.options.directed:
        raise InputError("An egocentric survey is undirected. Give its alters as `edges`, and its egos as `nodes`.")
    named, owners = _by_ego(table_in(alters, "nodes", reading), reading)
    listed = one_row_a_node(node_table(table_in(egos, "nodes", reading), owners, reading), reading)
    ids = listed.cells.to_series().cast(pl.String)
    named.refuse(~owners.is_in(ids.implode()), owners, f"the ego {{}} is not in {listed.origin}. Add it there.")
    chosen = reading.options.target_column
    column = named.column(chosen) if chosen else named.find(_ALTER_NAMES)
    in_turn = owners.to_frame().select(pl.int_range(1, pl.len() + 1).over(owners.name)).to_series()
    own_ids = in_group(owners, aligned_ids(named, [column], reading)[0] if column else in_turn)
    named.refuse(own_ids.is_null() | ~own_ids.is_first_distinct(), own_ids, "the alter {} needs a number of its own.")

    ties = named.holding(pl.DataFrame({"source": owners, "target": own_ids}))
    if alter_ties is not None:
        among = _alter_ties(table_in(alter_ties, "pairs", reading), own_ids, reading)
        ties = replace(ties, cells=pl.concat([ties.cells, among.cells]), rows=pl.concat([ties.rows, among.rows]))
    of_egos, of_alters = listed.cells[:, 1:], named.cells.select(each for each in named.cells if each.name != column)
    if unmatched := [name for name in of_alters.columns if name not in of_egos.columns]:
        reading.note(named.origin, f"the egos have no column {listing(unmatched)}, so no model can use it.")
    parts = (
        pl.DataFrame({"(id)": each, EGO: ego}).hstack(cells)
        for each, ego, cells in ((ids, ids, of_egos), (own_ids, owners, of_alters))
    )
    cells, rows = pl.concat(parts, how="diagonal_relaxed"), pl.concat([listed.rows, named.rows])
    nodes = replace(listed, origin=f"{listed.origin} and {named.origin}", cells=cells.drop(EGO), rows=rows)
    network = assemble({named.origin: GraphFile(ties, nodes, directed=False)}, None, reading)
    reading.note(named.origin, f"read {counted(len(owners), 'alter')} of {counted(len(ids), 'ego')}.")
    return replace(network, attributes=network.attributes | {EGO: cells[EGO]})


def _by_ego(table: Table, reading: Reading) -> tuple[Table, pl.Series]:
    """The table without its column of egos, and that."""
    chosen = reading.options.source_column
    names = [key(chosen)] if chosen else _EGO_NAMES
    table = with_header(table, lambda row: any(key(cell) in names for cell in row), True, "header", 1, reading)
    if not (column := table.find(names)):
        raise table.error(f"there is no column {shown(chosen or 'ego')} of egos. Name it in `source_column`.")
    owners = aligned_ids(table, [column], reading)[0].cast(pl.String)
    table.refuse(owners.is_null(), owners, "the row has no ego. Complete or remove it.")
    kept = [each for each in table.cells if each.name != column and not is_unnamed(each.name)]
    return table.holding(pl.DataFrame(kept)), owners


def _alter_ties(table: Table, alters: pl.Series, reading: Reading) -> Table:
    table, owners = _by_ego(table, reading)
    if table.cells.width != 2:
        raise table.error("the ties among alters need three columns: the ego, and the numbers of two of its alters.")
    source, target = (in_group(owners, ids) for ids in aligned_ids(table, table.cells.columns, reading))
    for end in (source, target):
        table.refuse(~end.is_in(alters.implode()).fill_null(False), end, "there is no alter {}. Correct the row.")
    return table.holding(pl.DataFrame({"source": source, "target": target}))
