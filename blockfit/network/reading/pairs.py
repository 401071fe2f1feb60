"""Covariates of pairs of nodes."""

import re

import numpy as np
import polars as pl

from blockfit.errors import listing
from blockfit.network.network import Network
from blockfit.network.reading.edge_lists import complete_ties
from blockfit.network.reading.ends import names_ends, usual_ends
from blockfit.network.reading.headers import is_unnamed, with_header, without_stray_columns
from blockfit.network.reading.margins import without_margins
from blockfit.network.reading.matrices import matrix_in
from blockfit.network.reading.numbering import node_numbers
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import ENDS, Table, key, lower_end_first
from blockfit.network.reading.values import looks_numeric, required_numbers


def pair_covariates(table: Table, network: Network, reading: Reading) -> pl.DataFrame:
    """`Network.pairs`, from two columns of ids and columns of numbers, or from a matrix, which its file names."""
    table = _from_matrix(table, network.directed, reading) or _from_columns(table, reading)
    sources, targets = node_numbers(table, network.ids, "the network")
    pairs = table.cells.with_columns(source=sources, target=targets)
    if not network.directed:
        pairs = lower_end_first(pairs)
    loops = pairs["source"] == pairs["target"]
    first = pairs.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    table.refuse(
        first & ~loops & ~pairs.select(pl.struct(ENDS).is_first_distinct()).to_series(),
        table["source"].cast(pl.String) + "' and '" + table["target"].cast(pl.String),
        "the pair {} has other values above. Give each pair once; in an undirected network its order does not count.",
    )
    kept = pairs.filter(first & ~loops).sort(ENDS)
    left_out = f", and left out {len(pairs) - len(kept):,} repeats or loops" if len(kept) < len(pairs) else ""
    reading.note(
        table.origin,
        f"read {listing(kept.columns[2:])} for {counted(len(kept), 'pair')}{left_out}. Other pairs have 0.",
    )
    return kept


def _from_matrix(table: Table, directed: bool, reading: Reading) -> Table | None:
    matrix = None if any(map(names_ends, table.top_rows())) else matrix_in(table, reading, sure=False)
    if matrix is None:
        return None
    labels, sources, targets, values = matrix
    if np.isnan(values).any():
        raise table.error("a covariate of pairs is missing. Give every pair a value.")
    if not labels.named:
        raise table.error("a matrix of covariates needs the nodes' ids as its labels. Add them.")
    if not directed and (sources < targets).any() and (sources > targets).any():
        # Unless one triangle is left empty, a 0 that faces another value contradicts it.
        facing = ~np.isin(targets << 32 | sources, sources << 32 | targets)
        sources, targets = np.r_[sources, targets[facing]], np.r_[targets, sources[facing]]
        values = np.r_[values, np.zeros(facing.sum())]
    name = re.sub(r"\W+", "_", re.sub(r".*, sheet |\..*", "", table.origin)).strip("_")
    ids = labels["id"]
    cells = pl.DataFrame(
        {"source": ids[sources], "target": ids[targets], "value" if name in ["", *ENDS] else name: values}
    )
    return Table(table.origin, cells, labels.rows[sources])


def _from_columns(table: Table, reading: Reading) -> Table:
    table = with_header(table, names_ends, True, "header", 2, reading)
    group = table.find([key(reading.options.group_column)]) if reading.options.group_column else None
    names = [name for name in table.cells.columns if not is_unnamed(name) and name != group]
    if len(names) < 3 or any(map(looks_numeric, names[2:])):
        raise table.error("covariates of pairs need a header, two columns of ids and a column of numbers. Add them.")
    source, target = usual_ends(names) or names[:2]
    table = without_stray_columns(table if table.typed else without_margins(table, [source, target], reading))
    remedy = "Give every pair that is listed a value."
    covariates = [
        required_numbers(table, table[name], f"value of '{name}'", remedy, reading).cast(pl.Float64)
        for name in names
        if name not in (source, target)
    ]
    if clashing := [column.name for column in covariates if column.name in ENDS]:
        raise table.error(f"a covariate cannot be named {listing(clashing)}. Rename it.")
    ties = complete_ties(table, [source, target], {"group": group} if group else {}, reading)
    return table.holding(ties.cells.with_columns(covariates))
