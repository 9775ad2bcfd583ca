"""Counts and lists as they read in a message."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """
    >>> listed([14, 90]), listed("abcd", most=2)
    ('14 and 90', 'a, b and 2 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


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
