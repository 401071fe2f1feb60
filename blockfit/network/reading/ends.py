"""Which columns of a table are the two ends of its ties, and the signs that it is no edge list at all."""

import itertools
import re

import numpy as np
import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.headers import are_twins, is_unnamed
from blockfit.network.reading.matrices import TWO_MODE
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Row, Table, key, shown
from blockfit.network.reading.values import MISSING, NO_ANSWER, as_ids, looks_numeric

USUAL_ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("ego", "alter"),
    ("tail", "head"),
    ("origin", "destination"),
    ("citing", "cited"),
    ("follower", "followee"),
    ("node1", "node2"),
    ("vertex1", "vertex2"),
]
MEASURES = {
    "weight": [
        "weight",
        "weights",
        "count",
        "counts",
        "value",
        "strength",
        "frequency",
        "freq",
        "n",
        "w",
        "sign",
        "rating",
    ],
    "wave": ["wave", "period"],
    "time": ["time", "timestamp", "datetime", "date", "year"],
}
SAMPLE_ROWS = 10_000
SECOND_MODES = re.compile(r"(event|group|club|movie|film|item|product|board|committee|affiliation|project)(id|name)?")


def names_ends(row: Row) -> bool:
    return usual_ends(row) is not None


def usual_ends(row: Row) -> tuple[str, str] | None:
    """The cells that name a tie's two ends, such as `source` and `target`, or `from_id` and `to_id`."""
    names = {key(cell): cell for cell in reversed(row) if cell}
    for suffix in ("", "id", "node", "nodeid", "name"):
        for source, target in USUAL_ENDS:
            if source + suffix in names and target + suffix in names:
                return names[source + suffix], names[target + suffix]
    return None


def end_columns(table: Table, reading: Reading) -> dict[str, str]:
    options, names = reading.options, table.cells.columns
    source, target = (choice and table.column(choice) for choice in (options.source_column, options.target_column))
    if source and source == target:
        raise table.error("`source_column` and `target_column` are the same column. Choose two.")
    if source and target:
        return {"source": source, "target": target}
    measures = {name for usual in MEASURES.values() for name in usual}
    free = [name for name in names if not is_unnamed(name) and key(name) not in measures]
    if len(free) > 2:
        free = [name for name in free if key(name) not in ("id", "edgeid", "index", "row", "no", "nr", "x", "")]
    twins = next(((one, other) for one, other in itertools.pairwise(free) if are_twins(one, other)), None)
    usual = usual_ends(names) or (twins if table.named else None)
    rest = [name for name in usual or free if name not in (source, target)]
    if len(rest) < (not source) + (not target):
        raise table.error(
            f"an edge list needs two columns of ids, and this has {listing(names) or 'none'}. Check `separator`, or "
            "set `source_column` and `target_column`."
        )
    source = source or rest.pop(0)
    target = target or rest.pop(0)
    if not usual:
        _check_third_column(table, [source, target, *rest[:1]])
    if not usual and options.layout != "edge_list":
        _refuse_nominations(table, [source, target, *rest[:1]], options.weight_column)
        _refuse_two_modes(table, source, target)
    return {"source": source, "target": target}


def _top_values(table: Table, names: list[str]) -> list[pl.Series]:
    """The first rows of three columns as text, or none if there are no three plain columns."""
    if len(names) < 3 or any(table[name].dtype.is_nested() for name in names):
        return []
    return [table[name].head(SAMPLE_ROWS).cast(pl.String, strict=False) for name in names]


def _check_third_column(table: Table, names: list[str]) -> None:
    """The first two columns may not be the ends: one could hold times, rows' numbers or a relation's name."""
    if not (top := _top_values(table, names)):
        return
    first, second, third = (set(column.drop_nulls()) for column in top)
    shared = (first | second) & third
    # In a short table, weights may equal ids by chance.
    long = len(table) > 20
    third_has_ids = not all(map(looks_numeric, shared)) or (long and 2 * len(shared) > len(third) > 5)
    counts_rows = long and first == set(map(str, range(1, len(top[0]) + 1)))
    if third_has_ids and (counts_rows or first.isdisjoint(second)):
        raise table.error(
            f"any two of {listing(names)} could be the ends. Set `source_column` and `target_column`. If rows list an "
            "ego's alters, set `layout` to nominations."
        )


def _refuse_nominations(table: Table, names: list[str], weight_column: str | None) -> None:
    remedy = "If rows list an ego's alters, set `layout` to nominations."
    if not table.named and table.cells.width > 2 and (last := table.cells.to_series(-1)).has_nulls():
        table.refuse(
            last.is_null() != (last[0] is None),
            table[names[0]],
            f"the row of {{}} is not as long as the first. {remedy} Otherwise check `separator`, or set `layout` to "
            "edge_list.",
        )
    if not weight_column and (top := _top_values(table, names)) and _could_be_alters(top, table[names[0]]):
        raise table.error(
            f"no two rows start with the same node, and column {shown(names[2])} could hold nodes too. {remedy} If "
            "each row is one tie, set `layout` to edge_list."
        )


def _could_be_alters(top: list[pl.Series], egos: pl.Series) -> bool:
    """An ego has one row, and seldom names itself or one alter twice. Alters range over all the ids; weights do not."""
    first, second, third = top
    if len(first) < 3 or not first.is_unique().all():
        return False
    named = third.filter(third.is_in(egos.cast(pl.String).implode()) | third.is_in(second.implode()))
    answered = third.filter(~third.is_in(list(MISSING)) & ~third.str.contains(NO_ANSWER))
    repeats = ((third == first) | (third == second)).filter(third.is_in(answered.implode())).sum()
    enough = len(answered) if len(first) < 10 else len(answered) / 2
    if not 0 < enough <= len(named) or 20 * repeats > len(first):
        return False
    numbers, middle = answered.cast(pl.Float64, strict=False), first.cast(pl.Float64, strict=False).median()
    return middle is None or numbers.has_nulls() or 5 * (numbers >= middle).sum() >= len(numbers)


def _refuse_two_modes(table: Table, source: str, target: str) -> None:
    ones, others = as_ids(table, table[source]), as_ids(table, table[target])
    if table.named and bool(SECOND_MODES.fullmatch(key(source))) != bool(SECOND_MODES.fullmatch(key(target))):
        sign = "seem to hold different things"
    elif _are_apart(ones, others) and (table.named or not _is_star_or_pairs(ones, others)):
        sign = "have no id in common"
    elif _are_numbered_apart(ones, others):
        sign = "seem to be numbered separately"
    else:
        return
    raise table.error(
        f"the columns {shown(source)} and {shown(target)} {sign}, as in {TWO_MODE}. If they hold nodes of one kind, "
        "set `layout` to edge_list."
    )


def _are_apart(ones: pl.Series, others: pl.Series) -> bool:
    sample = ones.gather_every(len(ones) // SAMPLE_ROWS + 1)
    meet_at_once = others.head(10 * SAMPLE_ROWS).is_in(sample.implode()).any()
    return len(ones) > 2 and not meet_at_once and not others.is_in(ones.implode()).any()


def _is_star_or_pairs(ones: pl.Series, others: pl.Series) -> bool:
    return min(ones.n_unique(), others.n_unique()) in (1, len(ones))


def _are_numbered_apart(ones: pl.Series, others: pl.Series) -> bool:
    """Each column counts without a gap to an end of its own, and so some rows look like loops."""
    if len(ones) <= 20 or not (ones == others).any():
        return False
    columns = [column.cast(pl.Int32, strict=False) for column in (ones, others)]
    if any(column.has_nulls() for column in columns) or columns[0].min() != columns[1].min():
        return False
    spans = [int(np.ptp(column.to_numpy())) + 1 for column in columns]
    return 2 * max(spans) >= 3 * min(spans) and spans == [column.n_unique() for column in columns]
