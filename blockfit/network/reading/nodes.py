"""Node tables, and the types of their attributes."""

from collections.abc import Mapping

import polars as pl

from blockfit.errors import listing, suggestion
from blockfit.network.reading.edge_lists import in_group
from blockfit.network.reading.headers import is_unnamed, with_header, without_stray_columns
from blockfit.network.reading.margins import without_margins
from blockfit.network.reading.numbering import are_distinct
from blockfit.network.reading.options import AttributeType, Reading, counted
from blockfit.network.reading.table import Row, Table, key, shown
from blockfit.network.reading.values import (
    MISSING,
    SPREADSHEET_ERRORS,
    TRUTH,
    aligned_ids,
    as_ids,
    is_plain,
    numbers_in,
    truth_values,
)

ID_NAMES = ["id", "nodeid", "node", "vertexid", "vertex", "vertexnames", "name", "nodename", "label", "actor", "ego"]


def node_table(table: Table, known_ids: pl.Series, reading: Reading) -> Table:
    """The table with its ids first. Of the columns that could hold them, that with most of `known_ids` does."""
    options = reading.options
    names = {*ID_NAMES, key(options.id_column)} - {""} - set(map(str, range(100)))

    def is_header(row: Row) -> bool:
        if not any(key(cell) in names for cell in row) or (key(row[0]) not in names and row[0] and row[0] in known_ids):
            return False
        return table.cells.width == 1 or sum(map(bool, row)) > 1

    # Ids alone that hold spaces look like columns.
    joined = pl.concat_str(pl.all(), separator=" ", ignore_nulls=True).alias("1")
    top = table.cells.head(30)
    if not table.named and top.width > 1 and top.drop_nulls("2").select(joined)["1"].is_in(known_ids.implode()).any():
        table = table.holding(table.cells.select(joined))
    table = with_header(table, is_header, options.nodes_header, "nodes_header", 1, reading, known_ids)
    if not table.cells.width:
        raise table.error("the node table is empty. Export it again.")
    group = table.find([key(options.group_column)]) if options.group_column not in (None, "none") else None
    known_ids = known_ids.str.replace(".*?/", "") if group else known_ids
    column = table.column(options.id_column) if options.id_column else _id_column(table, known_ids, group)
    table = without_stray_columns(without_margins(table, [column], reading, known_ids))
    others = [name for name in table.cells.columns if name != column and not is_unnamed(name)]
    if left_out := [name for name in table.cells.columns if name != column and is_unnamed(name)]:
        reading.note(table.origin, f"left out {listing(left_out)}, for want of a name.")
    reading.note(table.origin, f"the nodes' ids are in column {shown(column)}.")
    reading.report.node_rows_read = len(table)
    (ids,) = aligned_ids(table, [column], reading)
    cells = table.cells.select(
        in_group(as_ids(table, table[group]), ids) if group else ids, *map(table.__getitem__, others)
    )
    return table.holding(cells if table.named else cells.rename(lambda number: f"column_{number}"))


def one_row_a_node(table: Table, reading: Reading) -> Table:
    ids = table.cells.to_series()
    reading.check_size(table.origin, nodes=len(ids))
    table.refuse(ids.is_null(), ids, "the node has no id. Give it one, or remove the row.")
    if are_distinct(ids):
        return table
    plain = table.cells.select(~pl.selectors.nested())
    kept = table.filter(plain.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    ids = kept.cells.to_series()
    kept.refuse(~ids.is_first_distinct(), ids, "the node {} has a different row above. Keep one row for each node.")
    reading.note(table.origin, f"merged {counted(len(table) - len(kept), 'row')} with the same row above.")
    return kept


def attributes_of(
    table: Table, reading: Reading, usual: Mapping[str, AttributeType] | None = None
) -> dict[str, pl.Series]:
    """`usual` are types that hold unless the user chooses others."""
    attributes, types = {}, {**(usual or {}), **reading.options.types}
    for cells in table.cells.get_columns()[1:]:
        if not is_plain(cells):
            reading.note(table.origin, f"left out {shown(cells.name)}, whose values are not single.")
            continue
        values = attributes[cells.name] = typed(table, cells, types.get(cells.name), reading)
        if values.has_nulls():
            codes = cells.filter(values.is_null()).cast(pl.String).fill_null("").unique(maintain_order=True)
            missing = counted(values.null_count(), "missing value")
            reading.note(table.origin, f"{shown(cells.name)} has {missing}, given as {listing(codes)}.")
        if values.dtype == pl.String:
            levels = values.drop_nulls().unique(maintain_order=True)
            point_out_near_levels(table.origin, f"levels of {shown(values.name)}", levels, reading)
    reading.report.attributes_read = list(dict.fromkeys([*reading.report.attributes_read, *attributes]))
    return attributes


def check_type_choices(origin: Table, attributes: dict[str, pl.Series], reading: Reading) -> None:
    for name in reading.options.types.keys() - attributes.keys():
        raise origin.error(
            f"`attribute_types` names {shown(name)}, which is no attribute. {suggestion(name, attributes)}"
        )


def _id_column(table: Table, known_ids: pl.Series, group: str | None) -> str:
    usual = [column for name in ID_NAMES if (column := table.find([name]))]
    first = sorted(table.cells.columns[:2], key=is_unnamed) if is_unnamed(table.cells.columns[0]) else []
    candidates = list(dict.fromkeys([*usual, *first, *table.cells.columns[:20]]))
    wanted = known_ids.gather_every(len(known_ids) // 1000 + 1).implode()

    def fit(column: str) -> tuple[int, bool]:
        if column == group or not is_plain(table[column]):
            return -1, False
        ids = table[column].cast(pl.String)
        ids = ids.str.strip_suffix(".0") if table[column].dtype.is_float() else ids
        found = ids.filter(ids.is_in(wanted))
        return found.n_unique(), found.n_unique() == len(found)

    # Other columns are tried only if the likeliest lacks most ids: a rank may hold them all by chance.
    if 2 * fit(candidates[0])[0] >= wanted.explode().drop_nulls().n_unique():
        return candidates[0]
    return max(candidates, key=fit)


def typed(table: Table, cells: pl.Series, wanted: AttributeType | None, reading: Reading) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        if wanted is None and not reading.options.missing_codes and cells.dtype != pl.UInt64:
            return cells if cells.dtype == pl.Boolean else numbers_in(table, cells, reading)
        text = cells.cast(pl.String).str.strip_suffix(".0")
    else:
        text = cells.cast(pl.String)
        wanted = wanted or ("text" if table.typed else None)
    text = _without(text, reading.options.missing_codes)
    if wanted == "text":
        return _text(table, text, reading)
    present = _without(text, MISSING)
    if wanted is None:
        inferred = _inferred(table, present, reading)
        return _text(table, text, reading) if inferred is None else inferred
    if wanted == "boolean":
        values = truth_values(present)
    else:
        values = numbers_in(table, present, reading)
        values = values.cast(pl.Float64) if wanted == "number" else values.set(values != values.floor(), None)
        values = values.cast(pl.Int64, strict=False) if wanted == "integer" else values
    table.refuse(
        values.is_null() & present.is_not_null(),
        text,
        f"{{}} in {shown(cells.name)} is no {wanted}. Correct it, or list it in `missing_values`.",
    )
    return values


def _inferred(table: Table, present: pl.Series, reading: Reading) -> pl.Series | None:
    """The values as numbers or truth values, if they all are."""
    if not present.count():
        return None
    if present.drop_nulls()[0].lower() in TRUTH:
        truth = truth_values(present, TRUTH)
        return truth if truth.count() == present.count() else None
    # Codes such as 007, and numbers too long to hold exactly, would merge if they were read as numbers.
    if not present.head(1000).str.contains(r"\d").any() and present.head(1000).count():
        return None
    numbers = numbers_in(table, present, reading)
    if present.str.contains(r"^0\d" if numbers.dtype == pl.Int64 else r"^0\d|^-?\d{16,}$").any():
        return None
    if numbers.count() == present.count():
        return numbers
    if 2 * numbers.count() > present.count():
        index = (numbers.is_null() & present.is_not_null()).arg_true()[0]
        reading.note(
            table.origin,
            f"{shown(present.name)} is text because of {shown(present[index])} in {table.unit} {table.rows[index]}. "
            "If that is a missing number, list it in `missing_values`.",
        )
    return None


def _text(table: Table, text: pl.Series, reading: Reading) -> pl.Series:
    missing = reading.options.na_is_missing
    if missing is None and not table.typed and (text == "NA").any():
        others = _without(text, ["NA"]).drop_nulls()
        missing = table.quotes_text or not len(others) or not others.str.contains("^[A-Z]{2}$").all()
        verdict, other = ("a missing value", "false") if missing else ("a level like the other codes", "true")
        reading.note(table.origin, f"NA in {shown(text.name)} is {verdict}. If not, set `na_is_missing` to {other}.")
    if missing is None:
        return text if table.typed else _without(text, SPREADSHEET_ERRORS)
    return _without(text, ["NA", *SPREADSHEET_ERRORS]) if missing else text


def _without(text: pl.Series, codes: set[str] | list[str]) -> pl.Series:
    coded = text.is_in(list(codes)).fill_null(False) if codes else None
    return text.set(coded, None) if coded is not None and coded.any() else text


def point_out_near_levels(origin: str, what: str, levels: pl.Series, reading: Reading) -> None:
    """`levels` are distinct."""
    if not levels.str.contains(r"[^a-z0-9_@-]").any():
        return
    folded = levels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.0*$", "")
    if len(near := folded.filter(folded.hash().is_duplicated())):
        alike = listing(levels.filter(folded == near[0]))
        reading.note(
            origin, f"{len(near):,} {what} differ only in case, spaces or the like, such as {alike}, and stay apart."
        )
