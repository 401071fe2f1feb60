"""Dates in their usual spellings."""

import itertools
from datetime import datetime, time

import polars as pl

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


def readings_of(text: str) -> set[datetime]:
    """The dates that a text may stand for, of which 01/02/2024 has two. They are in UTC if it names a zone."""
    cells = respelt(pl.Series([text.strip()[:100]]))
    return {dates_in(cells, days)[0] for days in (CLEAR_DAYS, *UNCLEAR_DAYS.values())} - {None}


def date_text(moment: datetime) -> str:
    """Without the time of day, if that is midnight."""
    return str(moment.date() if moment.time() == time() else moment)


def respelt(cells: pl.Series) -> pl.Series:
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


def dates_in(text: pl.Series, days: dict[str, list[str]]) -> pl.Series:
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
