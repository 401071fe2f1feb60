"""Times of ties: numbers, or dates in their usual spellings."""

import polars as pl

from blockfit.network.dates import CLEAR_DAYS, TIME, UNCLEAR_DAYS, dates_in, respelt
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Table
from blockfit.network.reading.values import numbers_in


def times_in(table: Table, cells: pl.Series, reading: Reading) -> pl.Series:
    """Numbers stay numbers. Dates become Datetime, in UTC if they name a zone. Null where a cell is neither."""
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return cells.cast(TIME)
    if cells.dtype != pl.String or numbers_in(table, cells.head(1), reading).count():
        return numbers_in(table, cells, reading)
    text = respelt(cells)
    clear = dates_in(text, CLEAR_DAYS)
    if not clear.has_nulls():
        return clear
    readings = {order: clear.fill_null(dates_in(text, days)) for order, days in UNCLEAR_DAYS.items()}
    likeliest = max(readings, key=lambda order: readings[order].count())
    order = reading.options.date_order or likeliest
    day_first, month_first = readings.values()
    if not reading.options.date_order and day_first.count() == month_first.count():
        choices = {f"the {part} comes first": {"date_order": f"{part}_first"} for part in ("day", "month")}
        table.refuse(day_first != month_first, cells, "the date {} is ambiguous.", choices)
    if readings[order].count() > clear.count():
        reading.note(table.origin, f"the dates have the {order.replace('_', ' ')}.")
    return readings[order]
