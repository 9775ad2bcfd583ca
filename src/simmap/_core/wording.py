"""Counts, lists, sizes and durations as they read in a message."""

from collections.abc import Iterable

MINUTE, HOUR, DAY = 60, 3600, 86_400
YEAR = 365 * DAY


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8, *, last: str = "and") -> str:
    """
    >>> listed([14, 90]), listed("abcd", most=2)
    ('14 and 90', 'a, b and 2 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(cell: object, most: int = 60) -> str:
    """A user's text in quotes, cut short and with its control characters made visible."""
    text = str(cell)
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def numbered(noun: str, items: Iterable[object], most: int = 5) -> str:
    """
    >>> numbered("row", [14]), numbered("row", [14, 90])
    ('row 14', 'rows 14 and 90')
    """
    items = list(items)
    return f"{noun}{'' if len(items) == 1 else 's'} {listed(items, most)}"


def duration_text(seconds: float) -> str:
    """A rough duration in words.

    >>> duration_text(9000), duration_text(1e10)
    ('about 2.5 hours', 'about 320 years')
    """
    if seconds < 2:
        return "under 2 seconds"
    if seconds > 1e9 * YEAR:
        return "over a billion years"
    units = {"years": YEAR, "days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1}
    unit = next(unit for unit, length in units.items() if seconds >= 2 * length)
    return f"about {float(f'{seconds / units[unit]:.2g}'):,.10g} {unit}"


def size_text(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
