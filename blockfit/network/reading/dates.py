"""Times of ties: numbers, or dates in their usual spellings."""

import itertools

import polars as pl

from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Table
from blockfit.network.reading.values import numbers_in

CLOCKS = ["", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p"]
CLEAR_DAYS = {
    r"^\d{4}-": ["%Y-%m-%d", "%Y-%B-%d"],
    r"^\d\d?-[a-zA-Z]+-\d{4}": ["%d-%B-%Y"],
    r"^\d\d?-[a-zA-Z]+-\d\d( |$)": ["%d-%B-%y"],
    r"^[a-zA-Z]+-\d\d?-\d{4}": ["%B-%d-%Y"],
}
UNCLEAR_DAYS = {
    order: {r"^\d\d?-\d\d?-\d{4}": [f"{start}-%Y"], r"^\d\d?-\d\d?-\d\d( |$)": [f"{start}-%y"]}
    for order, start in (("day_first", "%d-%m"), ("month_first", "%m-%d"))
}
TIME = pl.Datetime("us")


def times_in(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    """Numbers stay numbers. Dates become Datetime, in UTC if they name a zone. Null where a cell is neither."""
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return cells.cast(TIME)
    if cells.dtype != pl.String or numbers_in(table, cells.head(1), reading).count():
        return numbers_in(table, cells, reading)
    text = _respelt(cells)
    clear = _dates(text, CLEAR_DAYS)
    if not clear.has_nulls():
        return clear
    readings = {order: clear.fill_null(_dates(text, days)) for order, days in UNCLEAR_DAYS.items()}
    likeliest = max(readings, key=lambda order: readings[order].count())
    order = reading.options.date_order or likeliest
    day_first, month_first = readings.values()
    if not reading.options.date_order and day_first.count() == month_first.count():
        choices = {f"the {part} comes first": {"date_order": f"{part}_first"} for part in ("day", "month")}
        table.refuse(day_first != month_first, cells, "the date {} is ambiguous.", choices)
    if readings[order].count() > clear.count():
        reading.note(table.origin, f"the dates have the {order.replace('_', ' ')}.")
    return readings[order]


def _respelt(cells: pl.Series) -> pl.Series:
    """Without weekdays, with dashes within the date, a space before the time of day, and the zone in numbers."""
    text = cells.str.replace(r" ?(?:Z|UTC|GMT)$", "+00:00")
    if text.str.contains(r"^\d{4}-\d\d-\d\d(?:[T ]\d|$)").all():
        return text.str.replace("T", " ", literal=True)
    return (
        text.str.replace(r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
        .str.replace(r"^(\d{4})[-/](\d\d?)$", "$1-$2-01")
        .str.replace(r"^(\w+?)(?:st|nd|rd|th)?[-/., ]+(\w+?)(?:st|nd|rd|th)?[-/., ]+(\d+)(?:[T, ]+|$)", "$1-$2-$3 ")
        .str.strip_chars_end()
    )


def _dates(text: pl.Series, days: dict[str, list[str]]) -> pl.Series:
    dates = pl.Series(text.name, dtype=TIME).extend_constant(None, len(text))
    for pattern, spellings in days.items():
        pending = text.str.contains(pattern).arg_true()
        first = text[pending[:1]]
        formats = [day + clock for day, clock in itertools.product(spellings, CLOCKS) if len(pending)]
        # The first row's format is probably that of all.
        for format in sorted(formats, key=lambda format: _parsed(first, format).has_nulls()):
            if len(pending):
                dates.scatter(pending, parsed := _parsed(text[pending], format))
                pending = pending.filter(parsed.is_null())
    return dates


def _parsed(text: pl.Series, format: str) -> pl.Series:
    return text.str.to_datetime(format, time_unit="us", strict=False).cast(TIME)
