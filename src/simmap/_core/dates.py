"""Dates spelled as text, such as 31/01/2024, which must not sort as text."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from simmap._core.errors import InputError
from simmap._core.wording import quoted

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?:\d\d? \d\d? (?:{_YEAR}|\d\d)|{_YEAR} \d\d?(?: \d\d?)?|\d\d? {_YEAR}"
    rf"|(?:\d\d? {_MONTH}|{_MONTH}(?: \d\d?)?) (?:{_YEAR}|\d\d))(?: \d\d?:.*)?"
)
_SEPARATORS = re.compile(r"[-/.,\s]+")
_ORDERS = ("{Y} {m} %d", "%d {m} {Y}", "{m} %d {Y}", "{m} {Y}", "{Y} {m}")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# Dates within this many years need no century. Births may lie further apart.
_LONGEST_STUDY, _EXCELS_FIRST_YEAR = 25, 30


def time_order(levels: "Sequence[Any] | NDArray[Any]", name: str, way_out: str) -> list[int] | None:
    """The positions of sorted, distinct labels in the order of time; None unless they spell dates.

    >>> time_order(["01/02/2024", "31/01/2024"], "visit", "")
    [1, 0]
    """
    if not isinstance(levels[0], str):
        return None
    plain = [_SEPARATORS.sub(" ", text.lower()).strip() for text in levels]
    dates = [text for text, form in zip(levels, plain, strict=True) if _DATE.fullmatch(form)]
    if 2 * len(dates) <= len(levels):
        return None
    orders = {
        tuple(times.argsort(kind="stable").tolist()) for times in _readings(list(levels), plain)
    }
    if len(orders) == 1:
        return list(orders.pop())
    problem = (
        "their order depends on which number is the day, the month or the year, or on the century"
        if orders
        else "they are not all dates of one form"
    )
    raise InputError(
        f"{quoted(name)} holds dates such as {quoted(dates[0])}, and {problem}. "
        f"Write them as 2024-01-31, or {way_out}."
    )


def _readings(spelled: list[str], plain: list[str]) -> "Iterator[pd.DatetimeIndex]":
    """The times under each format that fits every one of the dates."""
    import pandas as pd

    if all(re.match(r"\d{4}-", text) for text in spelled):
        times = pd.to_datetime(spelled, format="ISO8601", utc=True, errors="coerce")
        if not times.hasnans:
            yield times
            return
    for order, year, month, time in product(_ORDERS, ("%Y", "%y"), ("%m", "%b", "%B"), _TIMES):
        # Nobody means 2013 by the 13 in 13.02.24 or 13-Feb-24.
        if order.startswith("{Y}") and year == "%y" and (month != "%m" or "." in spelled[0]):
            continue
        try:
            times = pd.to_datetime(plain, format=order.format(Y=year, m=month) + time)
        except ValueError:
            continue
        yield from _in_centuries(times) if year == "%y" else [times]


def _in_centuries(times: "pd.DatetimeIndex") -> "Iterator[pd.DatetimeIndex]":
    """Two-digit years as close together as they can lie; if that is far, also as Excel has them."""
    import pandas as pd

    years = sorted(set(times.year % 100))
    span, first = min(((years[at - 1] - year) % 100, year) for at, year in enumerate(years))
    century = pd.DateOffset(years=100)
    # strptime gives 1969 to 2068.
    in_1900s = times.where(times.year < 2000, times - century)
    for start in [first] if span <= _LONGEST_STUDY else [first, _EXCELS_FIRST_YEAR]:
        yield in_1900s.where(in_1900s.year % 100 >= start, in_1900s + century)
