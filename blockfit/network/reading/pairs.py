"""Covariates of pairs of nodes."""

import re

import numpy as np
import polars as pl

from blockfit.errors import InputError, listing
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


def pair_covariates(table: Table, network: Network, reading: Reading, name: str = "") -> pl.DataFrame:
    """`Network.pairs`, from two columns of ids and columns of numbers, or from a matrix, which its file names.

    A single covariate takes the `name`, if there is one.
    """
    table = _from_matrix(table, network, reading) or _from_columns(table, reading)
    if name not in ("", *ENDS) and table.cells.width == 3:
        table = table.holding(table.cells.rename({table.cells.columns[2]: name}))
    sources, targets = node_numbers(table, network.ids, "the network")
    pairs = table.cells.with_columns(source=sources, target=targets)
    if not network.directed:
        pairs = lower_end_first(pairs)
    loops = pairs["source"] == pairs["target"]
    if network.n_first:
        loops = (pairs["source"] < network.n_first) == (pairs["target"] < network.n_first)
    first = pairs.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    table.refuse(
        first & ~loops & ~pairs.select(pl.struct(ENDS).is_first_distinct()).to_series(),
        table["source"].cast(pl.String) + "' and '" + table["target"].cast(pl.String),
        "the pair {} has other values above. Give each pair once; in an undirected network its order does not count.",
    )
    kept = pairs.filter(first & ~loops).sort(ENDS)
    left_out = (
        f", and left out {len(pairs) - len(kept):,} repeats or impossible pairs" if len(kept) < len(pairs) else ""
    )
    reading.note(
        table.origin,
        f"read {listing(kept.columns[2:])} for {counted(len(kept), 'pair')}{left_out}. Other pairs have 0.",
    )
    return kept


def network_as_pairs(name: str, other: Network, directed: bool) -> Table:
    """Its ties as the covariate `name`, and any weights as `name.weight`, which is R's `edgecov(name, "weight")`."""
    if other.directed and not directed:
        raise InputError(f"The network '{name}' is directed, and this one is not. Upload it again as undirected.")
    if other.gaps or name in ENDS:
        raise InputError(
            f"The network '{name}' cannot be a covariate: some of its pairs are unknown, or its name is taken."
        )
    other.simplification_warnings()  # refuses several waves
    cells = pl.DataFrame({"source": other.sources, "target": other.targets, name: np.ones(other.n_edges)})
    if other.records is not None and "weight" in other.records:
        weights = other.records.group_by(ENDS).agg(pl.col("weight").sum().cast(pl.Float64).alias(f"{name}.weight"))
        cells = cells.join(weights, on=ENDS, maintain_order="left")
    if directed and not other.directed:
        cells = pl.concat([cells, cells.with_columns(source="target", target="source")])
    cells = cells.with_columns(source=other.ids.gather(cells["source"]), target=other.ids.gather(cells["target"]))
    return Table.of(f"the network '{name}'", cells, named=True, typed=True, unit="tie")


def _from_matrix(table: Table, network: Network, reading: Reading) -> Table | None:
    # The two modes share no labels by which to know a matrix, but its columns are named after nodes.
    second_mode = set(network.ids[network.n_first :].cast(pl.String)) if network.n_first else set()
    sure = any(len(row) > 2 and set(row[1:]) <= second_mode for row in table.top_rows()[:1])
    matrix = None if any(map(names_ends, table.top_rows())) else matrix_in(table, reading, sure=sure)
    if matrix is None:
        return None
    labels, sources, targets, values, _ = matrix
    if np.isnan(values).any():
        raise table.error("a covariate of pairs is missing. Give every pair a value.")
    if not labels.named:
        raise table.error("a matrix of covariates needs the nodes' ids as its labels. Add them.")
    if not network.directed and (sources < targets).any() and (sources > targets).any():
        # Unless one triangle is left empty, a 0 that faces another value contradicts it.
        facing = ~np.isin(targets << 32 | sources, sources << 32 | targets)
        sources, targets = np.r_[sources, targets[facing]], np.r_[targets, sources[facing]]
        values = np.r_[values, np.zeros(facing.sum())]
    name = re.sub(r"\W+", "_", re.sub(r".*, sheet |\..*", "", table.origin)).strip("_")
    if table.typed and table.origin.startswith("the "):  # a data frame has no name, but its column of labels may
        name = "" if is_unnamed(table.cells.columns[0]) else table.cells.columns[0]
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
