"""Dates that a file spells as text, such as 31/01/2024, which must not sort as text."""

import re
from collections.abc import Iterator
from itertools import product

import pandas as pd

from simmap.errors import InputError
from simmap.wording import quoted

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?:\d\d? \d\d? (?:{_YEAR}|\d\d)|{_YEAR} \d\d?(?: \d\d?)?|\d\d? {_YEAR}"
    rf"|(?:\d\d? {_MONTH}|{_MONTH}(?: \d\d?)?) (?:{_YEAR}|\d\d))(?: \d\d?:.*)?"
)
_ORDERS = ("{Y} {m} %d", "%d {m} {Y}", "{m} %d {Y}", "{m} {Y}", "{Y} {m}")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def in_time_order(column: pd.Series) -> pd.Series:
    """Text that spells dates, as categories in the order of time. Any other column as it is.

    >>> in_time_order(pd.Series(["01/02/2024", "31/01/2024"])).cat.categories.tolist()
    ['31/01/2024', '01/02/2024']
    """
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    spelled = pd.Index(column.unique()).sort_values()
    plain = spelled.str.lower().str.replace(r"[-/.,\s]+", " ", regex=True).str.strip()
    if 2 * sum(_DATE.fullmatch(text) is not None for text in plain) <= len(plain):
        return column
    orders = {tuple(spelled[times.argsort(kind="stable")]) for times in _readings(spelled, plain)}
    if len(orders) == 1:
        return column.astype(pd.CategoricalDtype(list(orders.pop()), ordered=True))
    problem = (
        "their order depends on which number is the day, the month or the year"
        if orders
        else "they are not all dates of one form"
    )
    raise InputError(
        f"column {quoted(column.name)} holds dates such as {quoted(column.iloc[0])}, and "
        f"{problem}. Write them as 2024-01-31, or pass --allow-text {quoted(column.name)} to "
        "sort them as text."
    )


def _readings(spelled: pd.Index, plain: pd.Index) -> Iterator[pd.Index]:
    """The times under each format that fits every one of the dates."""
    if spelled.str.match(r"\d{4}-").all():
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
        if year == "%y":
            # Recordings and births lie in the past: 55 is 1955.
            times = times.where(times <= pd.Timestamp.now(), times - pd.DateOffset(years=100))
        yield times
