"""Which columns of a table are the two ends of its ties, and the signs that it is no edge list at all."""

import itertools
import re
from typing import cast

import numpy as np
import polars as pl

from blockfit.errors import listing
from blockfit.network.reading.headers import are_twins, is_unnamed
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import TWO_MODES, Row, Table, key, shown
from blockfit.network.reading.values import MISSING, NO_ANSWER, as_ids, is_plain

USUAL_ENDS = re.findall(
    r"(\w+)>(\w+)",
    "source>target from>to src>dst sender>receiver sender>recipient ego>alter tail>head origin>destination "
    "citing>cited follower>followee node1>node2 vertex1>vertex2",
)
MEASURES = {
    "weight": "weight weights count counts value strength frequency freq n w sign rating".split(),  # noqa: SIM905
    "wave": ["wave", "period"],
    "time": ["time", "timestamp", "datetime", "date", "year"],
}
GROUP = re.compile(r"(class(room)?|klasse|school|group|team|village|cohort|site|net(work)?|graph|form)(id|no|nr|name)?")
ROW_NUMBER = re.compile("id|edgeid|index|row|no|nr|x|")
SECOND_MODES = re.compile(r"(event|group|club|movie|film|item|product|board|committee|affiliation|project)(id|name)?")
SAMPLE_ROWS = 10_000
NOMINATIONS = {"each row lists a node and all whom it names": {"layout": "nominations"}}


def names_ends(row: Row) -> bool:
    return usual_ends(row) is not None


def usual_ends(row: Row) -> tuple[str, str] | None:
    """The cells that name a tie's two ends, such as `source` and `target`, or `from_id` and `to_id`."""
    names = {key(cell): cell for cell in reversed(row) if cell}
    for suffix, (source, target) in itertools.product(("", "id", "node", "nodeid", "name"), USUAL_ENDS):
        if source + suffix in names and target + suffix in names:
            return names[source + suffix], names[target + suffix]
    return None


def end_columns(table: Table, reading: Reading) -> list[str]:
    """As chosen, or by their names, or else the first two that could be."""
    options, names = reading.options, table.cells.columns
    source, target = (choice and table.column(choice) for choice in (options.source_column, options.target_column))
    if source and source == target:
        raise table.error("`source_column` and `target_column` are the same column. Choose two.")
    free = [name for name in _free_columns(table, reading) if not is_unnamed(name)]
    for aside in (ROW_NUMBER, GROUP):
        others = [name for name in free if not aside.fullmatch(key(name))]
        free = others if len(others) > 1 else free
    twins = next((pair for pair in itertools.pairwise(free) if table.named and are_twins(*pair)), None)
    rest = [name for name in usual_ends(names) or twins or free if name not in (source, target)]
    if len(rest) < (not source) + (not target):
        raise table.error(
            f"an edge list needs two columns of ids, and this has {listing(names) or 'none'}. Check `separator`, or "
            "set `source_column` and `target_column`."
        )
    return [source or rest.pop(0), target or rest.pop(0)]


def check_ends(table: Table, ends: list[str], reading: Reading) -> None:
    """Ask unless just these two columns hold nodes, and nodes of one kind."""
    options = reading.options
    if (options.source_column and options.target_column) or table.directed is not None or table.two_mode:
        return
    top, is_list = table.cells.head(SAMPLE_ROWS), options.layout == "edge_list"
    for name in _free_columns(table, reading):
        if name not in ends and is_plain(top[name]) and _could_be_an_end(top, name, ends, is_list=is_list):
            three = [column for column in top.columns if column in (*ends, name)]
            ties = {
                f"each row is a tie from {shown(one)} to {shown(other)}": {"source_column": one, "target_column": other}
                for one, other in itertools.combinations(three, 2)
            }
            raise table.error(f"all of the columns {listing(three)} could hold nodes.", choices=NOMINATIONS | ties)
    if names_ends(ends) or is_list:
        return
    if not table.named and (last := table.cells.to_series(-1)).has_nulls() and table.cells.width > 2:
        ragged, fault = last.is_null() != (last[0] is None), "the row of {} is not as long as the first."
        table.refuse(ragged, table[ends[0]], fault, NOMINATIONS | {"each row is one tie": {"layout": "edge_list"}})
    if options.two_mode is None and not (table.named and are_twins(*ends)):
        _question_two_modes(table, *ends)


def holds_nodes(cells: pl.Series, ids: pl.Series) -> bool:
    """Whether a column's answers are among the ids. Numbers may be so by chance, and must also spread as widely."""
    text = cells.head(SAMPLE_ROWS).cast(pl.String)
    answers = text.filter(~text.is_in(list(MISSING)) & ~text.str.contains(NO_ANSWER))
    n_known, numbers = answers.is_in(ids.implode()).sum(), answers.cast(pl.Float64, strict=False)
    if not n_known or numbers.has_nulls():
        return n_known > 0.4 * len(answers)
    if len(answers) < min(4, len(text)):
        return n_known == len(answers)
    own, usual = (cast(float, one.cast(pl.Float64, strict=False).std(0) or 0) for one in (numbers, ids))
    return own >= usual / 2 and n_known >= len(answers) / (1 if len(answers) < 10 else 2)


def _could_be_an_end(top: pl.DataFrame, name: str, ends: list[str], *, is_list: bool) -> bool:
    """Either each row is an ego's, or one of the supposed ends holds times, groups or a relation's name."""
    first, second, third = (top[column].cast(pl.String) for column in top.columns if column in (*ends, name))
    sources, targets = (top[end].cast(pl.String).alias("id") for end in ends)
    if not (holds_nodes(top[name], pl.concat([sources, targets])) or holds_nodes(top[name], targets)):
        return False
    one_row_each = len(first) > 2 and first.is_unique().all() and not is_list
    apart = not first.is_in(second.implode()).any() or 2 * first.n_unique() <= second.n_unique()
    if 2 * top[name].cast(pl.Float64, strict=False).count() < top[name].count():
        return one_row_each or (not names_ends(ends) and (apart or not is_list))
    # Numbers are more often weights, unless they are named like the second end. An ego seldom repeats a node.
    in_series = key(name).rstrip("0123456789") == key(ends[1]).rstrip("0123456789")
    if is_unnamed(name) or GROUP.fullmatch(key(name)) or (names_ends(ends) and not in_series):
        return False
    repeats = 20 * ((third == first) | (third == second)).sum() > len(top)
    return (one_row_each and not repeats) or (apart and len(top) > 20)


def _free_columns(table: Table, reading: Reading) -> list[str]:
    """Those that are neither chosen nor named as a tie's weight, wave, time or group."""
    choices = (getattr(reading.options, f"{role}_column") for role in (*MEASURES, "group"))
    taken = [table.column(choice) for choice in choices if choice and choice != "none"]
    names = [name for name in table.cells.columns if name not in taken]
    return [name for name in names if not any(key(name) in usual for usual in MEASURES.values())]


def _question_two_modes(table: Table, source: str, target: str) -> None:
    ones, others = as_ids(table, table[source]), as_ids(table, table[target])
    if table.named and bool(SECOND_MODES.fullmatch(key(source))) != bool(SECOND_MODES.fullmatch(key(target))):
        sign = "seem to hold different things"
    elif _are_apart(ones, others) and (table.named or min(ones.n_unique(), others.n_unique()) not in (1, len(ones))):
        sign = "have no id in common"
    elif _are_numbered_apart(ones, others):
        sign = "seem to be numbered separately"
    else:
        return
    choices = {"they hold nodes of one kind": {"layout": "edge_list"}} | TWO_MODES
    raise table.error(f"the columns {shown(source)} and {shown(target)} {sign}, as in two-mode data.", choices=choices)


def _are_apart(ones: pl.Series, others: pl.Series) -> bool:
    sample = ones.gather_every(len(ones) // SAMPLE_ROWS + 1)
    meet_at_once = others.head(10 * SAMPLE_ROWS).is_in(sample.implode()).any()
    return len(ones) > 2 and not meet_at_once and not others.is_in(ones.implode()).any()


def _are_numbered_apart(ones: pl.Series, others: pl.Series) -> bool:
    """Each column counts without a gap to an end of its own, and so some rows look like loops."""
    if len(ones) <= 20 or not (ones == others).any():
        return False
    columns = [column.cast(pl.Int32, strict=False) for column in (ones, others)]
    if any(column.has_nulls() for column in columns) or columns[0].min() != columns[1].min():
        return False
    spans = [int(np.ptp(column.to_numpy())) + 1 for column in columns]
    return 2 * max(spans) >= 3 * min(spans) and spans == [column.n_unique() for column in columns]
