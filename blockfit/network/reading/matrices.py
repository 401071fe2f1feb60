"""Adjacency matrices, labelled or bare."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.errors import listing
from blockfit.network.reading.headers import below_titles, count_titles
from blockfit.network.reading.margins import SUMMARY, is_label
from blockfit.network.reading.measures import with_codes_read
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.questions import DIRECTIONS
from blockfit.network.reading.table import TWO_MODES, GraphFile, Row, Table, shown
from blockfit.network.reading.values import MISSING, SPREADSHEET_ERRORS, looks_numeric, numbers_in

MARKS = {"TRUE": "1", "True": "1", "true": "1", "x": "1", "X": "1", "FALSE": "0", "False": "0", "false": "0"}
EXTRA_ROWS = 50


class Matrix(NamedTuple):
    """The cells that are not 0; NaN if unobserved. `labels` has a row a node, and is `named` if the file has ids.

    If rows and columns are two modes, the `n_first` rows are the first nodes, and the columns follow.
    """

    labels: Table
    sources: Ints
    targets: Ints
    values: Floats
    n_first: int = 0


def numbered(origin: str, n_nodes: int, reading: Reading, first: int = 1) -> Table:
    """Nodes without names, as the rows of a matrix."""
    reading.check_size(origin, nodes=n_nodes)
    ids = pl.int_range(first, first + n_nodes, eager=True).cast(pl.String)
    return Table.of(origin, ids.to_frame("id"), first, named=True, typed=True, unit="node")


def of_both_modes(rows: list[Any], columns: list[Any]) -> list[str]:
    """The ids of rows and then columns, each after its mode if some are the same."""
    if set(rows).isdisjoint(columns):
        return rows + columns
    return [f"{mode}/{label}" for mode, labels in enumerate((rows, columns), 1) for label in labels]


def graph_of(matrix: Matrix, reading: Reading) -> GraphFile:
    """A symmetric matrix is an undirected network, and any other a directed one."""
    labels, sources, targets, values, n_first = matrix
    forward, backward = np.lexsort((values, targets, sources)), np.lexsort((values, sources, targets))
    symmetric = all(
        np.array_equal(one[forward], other[backward], equal_nan=True)
        for one, other in ((sources, targets), (targets, sources), (values, values))
    )
    above, below = (side[~np.isnan(values)].any() for side in (sources < targets, sources > targets))
    if above != below and reading.options.directed is None and not n_first:
        raise labels.error("only one triangle of the matrix has ties.", choices=DIRECTIONS)
    kept = forward[sources[forward] <= targets[forward]] if symmetric else forward
    kind = "a two-mode" if n_first else "a symmetric adjacency" if symmetric else "an asymmetric adjacency"
    reading.note(labels.origin, f"read as {kind} matrix.")
    ids = labels.cells.to_series()
    cells = pl.DataFrame({"source": ids[sources[kept]], "target": ids[targets[kept]], "weight": values[kept]})
    ties = replace(labels, cells=cells, rows=labels.rows[sources[kept]], typed=True)
    return GraphFile(with_codes_read(ties, reading), labels, directed=not (symmetric or n_first), n_first=n_first)


def matrix_in(table: Table, reading: Reading, *, sure: bool, is_whole: bool = False) -> Matrix | None:
    """The matrix that a table holds. Unless `sure`, None where the table could be an edge list."""
    trial, two_mode = Reading(reading.options, reading.limits), bool(reading.options.two_mode)
    # Of a table too long to be square, the top is enough to tell a two-mode matrix from an edge list.
    most_rows = len(table) + 2 if two_mode and is_whole else table.cells.width + EXTRA_ROWS
    grid = _as_grid(table, most_rows) if table.named else table
    grid = _without_margins(grid, most_rows, trial) if two_mode or not table.named else grid
    if not len(grid) or (not sure and grid.cells.width < 3):
        return None
    is_cut, grid = len(grid) >= most_rows, grid.slice(0, most_rows)
    top, side = list(grid.cells.row(0)), grid.cells.to_series().to_list()
    if top[0] and top[-1] is None and (len(top) == len(side) or two_mode):
        top = [None, *top[:-1]]
    has_top, has_side = _labelled_sides(top, grid.cells.head(2).row(-1), side, table.named, reading.options.header)
    has_side |= two_mode and _are_ids(side[has_top:], grid.cells.row(-1))
    body = grid.slice(has_top).holding(grid.cells[has_top:, has_side:])
    top, side = top[has_side:] if has_top else [], side[has_top:] if has_side else []
    if not sure and not _could_only_be_matrix(body, top, side):
        return None
    if two_mode and is_cut:
        return matrix_in(table, reading, sure=sure, is_whole=True)
    n_first, numbers = (
        len(body) * two_mode,
        numbered(table.origin, len(body) + body.cells.width, reading)["id"].to_list(),
    )
    if len(body) != body.cells.width and not two_mode:
        if _share_labels(top, side):
            odd = [label or "" for label in top + side if label not in set(top) & set(side)]
            raise table.error(f"{listing(odd)} must be both a row and a column of the matrix. Add or remove them.")
        shape = f"{'over ' * is_cut}{len(body):,} rows and {body.cells.width:,} columns"
        choices: dict[str, Any] = {
            "rows and columns are two modes": {"two_mode": True},
            "it is no matrix": {"layout": "edge_list"},
        }
        raise table.error(f"this is a matrix of {shape}, as in two-mode data.", choices=choices)
    ids, rows = side or top or numbers[: len(body)], body.rows
    if two_mode:
        ids = of_both_modes(side or numbers[:n_first], top or numbers[n_first:])
        rows = rows.extend_constant(grid.rows[0], body.cells.width)
    labels = replace(body, cells=pl.Series("id", ids, pl.String).to_frame(), rows=rows, named=bool(side or top))
    labels.refuse(
        ~labels["id"].is_first_distinct(), labels["id"], "the label {} is used twice. Give each node its own."
    )
    column_nodes = _column_nodes(labels, top) if top and side and not two_mode else np.arange(n_first, len(ids))
    reading.report.notes += trial.report.notes
    reading.report.skipped_rows += trial.report.skipped_rows
    return _filled_cells(body, labels, column_nodes, reading)._replace(n_first=n_first)


def _are_ids(side: Row, last_row: Row) -> bool:
    """Whether a first column of numbers labels the rows."""
    return len(set(side)) == len(side) > 2 and (len(side) > 9 or all(map(_is_binary, last_row[1:])))


def _without_margins(table: Table, most_rows: int, reading: Reading) -> Table:
    """Without titles, and without the last rows and columns that are labelled as totals or notes."""
    side = table.cells.head(table.cells.width + EXTRA_ROWS).to_series().to_list() if table.cells.width else []
    starts = (index for index, row in enumerate(table.top_rows()) if _share_labels(row[1:], side[index + 1 :]))
    table = below_titles(table, next(starts, count_titles(table)), reading)
    if table.cells.width < 3 or len(table) >= most_rows:
        return table
    top, side = list(table.cells.row(0)), table.cells.to_series().to_list()
    while len(side) > 2 and side[-1] and (row := table.cells.row(len(side) - 1)):
        is_total = is_label(side[-1]) and (side[-1] not in top or _is_sum(table, len(side) - 1))
        if not is_total and (side[-1] in top or any(row[1:]) or _is_value(side[-1])):
            break
        reading.skip(table.origin, 1, f"{shown(side.pop())}, below the matrix")
    while len(top) > 2 and SUMMARY.search(top[-1] or "") and top[-1] not in side:
        reading.note(table.origin, f"left out the column {shown(top.pop())}.")
    table = table.slice(0, len(side))
    return below_titles(table.holding(table.cells[:, : len(top)]), 0, reading)


def _is_sum(table: Table, index: int) -> bool:
    """A node could be called Total, too."""
    numbers = table.cells[1 : index + 1, 1:index].select(pl.all().str.replace(",", ".").cast(pl.Float64, strict=False))
    above, last = np.nan_to_num(numbers[:-1].to_numpy()), np.nan_to_num(numbers[-1].to_numpy())
    return bool(above.any()) and any(np.allclose(last, figure, atol=0.051) for figure in (above.sum(0), above.mean(0)))


def _share_labels(top: Row, side: Row) -> bool:
    """Whether most of these labels are words that also label a row."""
    shared = {label for label in set(top) & set(side) if not _is_value(label)}
    return len(shared) > 1 and 2 * len(shared) > len(top) and 2 * len(shared) >= len(side) - EXTRA_ROWS // 10


def _as_grid(table: Table, most_rows: int) -> Table:
    """A table with names, with those names as its first row."""
    if table.cells.width < 3 or table.cells.select(pl.selectors.nested()).width:
        return table.holding(pl.DataFrame())
    columns = [pl.Series([column.name]).append(_as_text(column)) for column in table.cells.head(most_rows)]
    cells = pl.DataFrame([column.alias(str(number + 1)) for number, column in enumerate(columns)])
    return Table.of(table.origin, cells, first_row=0)


def _as_text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String, strict=False)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _is_value(cell: str | None) -> bool:
    return cell is None or cell in MARKS or cell in MISSING or looks_numeric(cell)


def _labelled_sides(top: Row, second: Row, side: Row, named: bool, header: bool | None) -> tuple[int, int]:
    """Whether the first row, and the first column, hold labels."""
    fits_corner = not looks_numeric(top[0]) or (len(top) > 4 and all(map(_is_binary, second[1:]))) if top else False
    distinct = len(set(top[1:])) == len(top) - 1 > 1 and None not in top[1:]
    if header is not False and distinct and (top[0] is None or (set(top[1:]) == set(side[1:]) and fits_corner)):
        return 1, 1
    has_top = header if header is not None else named or not all(map(_is_value, top[1:]))
    has_side = not all(map(_is_value, side[1:]))
    if has_top and not has_side and len(top) == len(side):
        return 1, 1
    if has_top == has_side == 0 and abs(len(top) - len(side)) == 1:
        longer = top if len(side) > len(top) else side
        if len(set(longer)) == len(longer) > 2:
            return int(len(side) > len(top)), int(len(top) > len(side))
    return int(has_top), int(has_side)


def _could_only_be_matrix(body: Table, top: list[str | None], side: list[str | None]) -> bool:
    height, width = body.cells.shape
    corner = {cell for row in body.cells[:50, :50].rows() for cell in row}
    if top and (set(top) == set(side) or (_share_labels(top, side) and any(map(looks_numeric, corner)))):
        return True
    if min(height, width) < 2 or not all(map(_is_value, corner)) or (None in corner and not top):
        return False
    binary = all(map(_is_binary, corner))
    if height != width:
        return (binary and height + width > 4) or (width > 5 and any(map(_is_zero, corner)))
    hollow = all(_is_zero(body.cells.item(index, index)) for index in range(width))
    return (width > 4 and not top) or (width > 2 and (binary or hollow)) or (binary and bool(top and side))


def _is_zero(cell: str | None) -> bool:
    return cell is None or cell in MISSING or re.fullmatch(r"0([.,]0*)?(e\+00)?", MARKS.get(cell, cell)) is not None


def _is_binary(cell: str | None) -> bool:
    return _is_zero(cell) or _is_zero(re.sub("^1", "0", MARKS.get(cell or "", cell or "")))


def _column_nodes(labels: Table, top: list[str | None]) -> Ints:
    """The node of each column. R may have respelt the columns' labels, or made them up."""
    side = labels["id"].to_list()
    place = {label: index for index, label in enumerate(side)}
    if set(top) == set(side):
        return np.array([place[label] for label in top])
    for index, (above, beside) in enumerate(zip(top, side, strict=True)):
        respelt = re.sub(r"\W", ".", beside or "")
        if (above or "").lower() not in {
            (beside or "").lower(),
            respelt.lower(),
            f"x{respelt.lower()}",
            f"v{index + 1}",
        }:
            raise labels.error(
                f"the row {shown(beside)} faces the column {shown(above)}. Correct the labels, unless this is "
                "two-mode data.",
                index,
                choices=TWO_MODES,
            )
    return np.arange(len(side))


def _filled_cells(body: Table, labels: Table, column_nodes: Ints, reading: Reading) -> Matrix:
    text = pl.concat([column.alias("cell") for column in body.cells]) if len(body) else pl.Series(dtype=pl.String)
    places = (text != "0").arg_true().to_numpy().astype(np.int64)
    sources, targets = places % max(len(body), 1), column_nodes[places // max(len(body), 1)]
    cells = text[places].replace(MARKS)
    on_diagonal = pl.Series(sources == targets)
    kept = ~(on_diagonal & cells.is_in(list(MISSING)))
    filled = replace(body, cells=cells.to_frame(), rows=body.rows[sources]).filter(kept)
    cells = filled.cells.to_series()
    unobserved = cells.is_in(list(MISSING - SPREADSHEET_ERRORS))
    if not reading.options.tie_codes:
        fault = "{} could be no tie, or an unobserved one. Write 0 for no tie."
        filled.refuse(cells.is_in([".", "-"]), cells, fault, {"it is unobserved": {"tie_codes": True}})
    values = numbers_in(filled, cells.set(unobserved, "0"), reading).cast(pl.Float64).set(unobserved, np.nan)
    filled.refuse(values.is_null(), cells, "the matrix's cell {} is not a number. Correct it.")
    if text.has_nulls():
        reading.note(body.origin, f"read {counted(text.null_count(), 'empty cell')} as 0.")
    nonzero, kept_places = values.to_numpy() != 0, kept.to_numpy()
    return Matrix(labels, sources[kept_places][nonzero], targets[kept_places][nonzero], values.to_numpy()[nonzero])
