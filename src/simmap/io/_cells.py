"""What the text in one cell means: a number, a missing value or a word."""

import re
import unicodedata
from collections.abc import Iterable

from simmap._core.export import FORMULA
from simmap.io._source import Source

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "#N/A", "?", "--undefined--", "NULL")
"""These mean "no value" in any column."""

# These may be real labels ("None", "-"), and mean "no value" only among numbers.
_NO_NUMBER = {word.casefold() for word in MISSING} | {
    *("none", "undefined", "missing", "n.a.", "-nan", "nan(ind)", "-nan(ind)", "."),
    *("-", "--", "–", "—", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
}


def _number_pattern(mark: str) -> re.Pattern[str]:
    digits = rf"\d+(?:{mark}\d*)?|{mark}\d+"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:e[-+−]?\d+)?|inf|infinity)", re.IGNORECASE)


_ANY_NUMBER = _number_pattern("[.,]")
_NUMBER = {".": _number_pattern(r"\."), ",": _number_pattern(",")}
_GROUPED = {
    ".": re.compile(r"[-+−]?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+−]?[1-9]\d{0,2}(?:[.'’\s]\d{3})+(?:,\d*)?"),
}
_THOUSAND_OR_FRACTION = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
# "<0.01", "(4.8)", "4.8-", "12%", "119.9 Hz" and "1.5ms", but not the id "12a" or a date.
_DRESSED = re.compile(
    r"[(<>≤≥~≈$€£']?\s?[-+−]?(?:\d+(?:[.,'’\s]\d{3})*(?:[.,]\d+)?(?:[eEdD][-+]?\d+)?"
    r"(?:\s?[-)%*€°]|\s[^\d\s]{1,6})?|\d+[.,]\d+[^\W\d_]{1,3})"
)


def clean_text(cell: str) -> str:
    """A cell without surrounding space or `write_csv`'s guard, its accents spelled one way."""
    text = unicodedata.normalize("NFC", cell).strip().strip("\0\ufeff\u200b").strip()
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def is_number(text: str) -> bool:
    """Whether this is a number under either decimal mark."""
    return _ANY_NUMBER.fullmatch(text) is not None


def as_number(text: str) -> float:
    """The value of a text for which `is_number` holds."""
    return float(text.replace(",", ".").replace("−", "-"))


def is_word(text: str) -> bool:
    """Whether this is neither a number nor a way to say that a number is missing."""
    return not is_number(text) and text.casefold() not in _NO_NUMBER


def resembles_number(text: str) -> bool:
    """Whether this is a number, perhaps with a unit, brackets or thousands marks."""
    # pandas writes a time of zero as "0 days", as in the `start` of openSMILE's Python package.
    return is_number(text) or (text != "0 days" and _DRESSED.fullmatch(text) is not None)


def is_grouped(text: str, mark: str) -> bool:
    """Whether this is a number with its thousands marked, under the decimal mark `mark`."""
    return _GROUPED[mark].fullmatch(text) is not None


def parse_number(text: str, mark: str, *, allow_groups: bool) -> float | None:
    """The cell's value: NaN if it says that there is none, None if it is something else.

    >>> [parse_number(cell, ",", allow_groups=False) for cell in ("1,5", "?", "1.500")]
    [1.5, nan, None]
    """
    if allow_groups and is_grouped(text, mark):
        text = re.sub(rf"[^-−\d{mark}]", "", text)
    if _NUMBER[mark].fullmatch(text):
        return as_number(text)
    return float("nan") if text.casefold() in _NO_NUMBER else None


def decimal_mark(cells: Iterable[str], source: Source, *, doubt_points: bool = False) -> str:
    """The one decimal mark of a table with these cells. Refuses to guess what "1,234" means."""
    if source.decimal:
        return source.decimal
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not doubt_points and not any("," in cell for cell in marked):
        return "."
    numbers = list(filter(is_number, marked))
    doubtful = {cell for cell in numbers if _THOUSAND_OR_FRACTION.fullmatch(cell)}
    votes = {mark: sum(mark in cell for cell in numbers if cell not in doubtful) for mark in ".,"}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if examples := sorted(cell for cell in doubtful if doubt_points or "," in cell):
        raise source.error(
            f"the mark in {examples[0]!r} could set off decimals or thousands. Name the decimal "
            f"mark: pass {source.option('decimal', ',')} or {source.option('decimal', '.')}."
        )
    return "."
