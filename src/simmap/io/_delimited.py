"""Delimited text: CSV, TSV and whitespace tables. The first rows set the form; pandas reads."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import pandas as pd

from simmap._core.errors import InputError
from simmap._core.wording import counted, quoted
from simmap.io._cells import MISSING, decimal_mark, is_number, is_word
from simmap.io._columns import are_codes, is_plain_text, is_untyped, may_hold_codes
from simmap.io._layout import (
    HEAD_COLUMNS,
    HEAD_ROWS,
    Layout,
    Row,
    find_layout,
    typical_rows,
    usual_width,
)
from simmap.io._rows import empty_rows, without_rows
from simmap.io._source import Source
from simmap.io._table import Table, tidy

SPACES = " "
DELIMITERS = ("\t", ";", "|", ",")
# Past this many characters, a few more rows of a wide table are enough to see its form.
HEAD_SIZE = 2**16
WIDE_HEAD_ROWS = 8
HEAD_CELLS = 2000
# Before 3.1, pandas' default parser may be wrong in a number's last bit.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_text(source: Source) -> Table:
    lines = _first_lines(source)
    delimiter = _find_delimiter(lines, source)
    rows = list(split_rows(lines, delimiter, source))
    layout = find_layout(rows, source)
    data = rows[layout.start :]
    if not any(map(any, data)):
        raise source.error("there are no rows of data.")
    names, notes = _aligned_names(layout, data, delimiter, lines, source)
    width = usual_width(typical_rows(data)) if names is None else len(names)
    mark = decimal_mark(
        islice(chain.from_iterable(data), HEAD_CELLS), source, doubt_points=delimiter == ";"
    )
    options = {
        "sep": r"\s+" if delimiter == SPACES else delimiter,
        "decimal": "." if delimiter == "," else mark,
        # These two slow pandas down, so they are set only when needed.
        "dtype": dict.fromkeys(_code_columns(data, names), str) or None,
        "skipinitialspace": any(' "' in line for line in lines),
    }
    body, gaps = read_rows(source, delimiter, layout.start, width, max(map(len, data)), options)
    return tidy(body, names, source, mark=mark, notes=(*layout.notes, *notes, *gaps))


def _first_lines(source: Source) -> list[str]:
    lines: list[str] = []
    size, above = 0, source.header_row or 0
    with source.text() as text:
        for line in islice(text, above + HEAD_ROWS):
            lines.append(line)
            size += len(line)
            if size > HEAD_SIZE and len(lines) > above:
                lines += islice(text, WIDE_HEAD_ROWS)
                break
    if 10 * sum(line.count("\0") for line in lines) > size:
        raise source.not_text()
    return lines


def split_rows(lines: Iterable[str], delimiter: str, source: Source) -> Iterator[Row]:
    """The stripped cells of each row."""
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield list(map(str.strip, row))
    except csv.Error:
        raise source.error(
            f"line {reader.line_num} is in a cell too long for a table. Is a quote left open?"
        ) from None


class _Fit(NamedTuple):
    """How well a delimiter splits some rows."""

    n_numbers: int
    n_even_rows: int
    n_words: int

    def beats(self, other: "_Fit") -> bool:
        """Spaces also occur inside names, so they must be no worse on any count."""
        return (
            self.n_numbers >= max(other.n_numbers, 1)
            and self.n_even_rows >= other.n_even_rows
            and self.n_words <= other.n_words
            and (self.n_even_rows, self.n_words) != (other.n_even_rows, other.n_words)
        )


def _fit(lines: list[str], delimiter: str, source: Source) -> _Fit | None:
    try:
        rows = [row for row in split_rows(lines, delimiter, source) if any(row)]
    except InputError:
        return None
    typical = typical_rows(rows)
    if not rows or 2 * sum(len(row) > 1 for row in typical) < len(typical):
        return None
    cells = [cell for row in rows[len(rows) // 2 :][-5:] for cell in row[:HEAD_COLUMNS]]
    n_even_rows = max(Counter(map(len, rows)).values())
    return _Fit(sum(map(is_number, cells)), n_even_rows, sum(map(is_word, cells)))


def _find_delimiter(lines: list[str], source: Source) -> str:
    """The delimiter that sets the most numbers free."""
    text = "".join(lines)
    present = [each for each in DELIMITERS if each in text]
    if " " in text or "\t" in text:
        present.append(SPACES)
    if source.decimal in present and '"' not in text:
        present.remove(source.decimal)
    if len(present) == 1 and present != [SPACES] and all(present[0] in line for line in lines):
        return present[0]
    fits = {each: fit for each in present if (fit := _fit(lines, each, source))}
    spaces = fits.pop(SPACES, None)
    if not fits:
        return SPACES if spaces else "\t"
    best = max(fits, key=lambda delimiter: fits[delimiter][:2])
    return SPACES if spaces and spaces.beats(fits[best]) else best


def _aligned_names(
    layout: Layout, data: list[Row], delimiter: str, lines: list[str], source: Source
) -> tuple[Row | None, list[str]]:
    """The names, each above its own column, and a note if that took a shift."""
    if layout.names is None:
        return None, []
    names, typical = list(layout.names), typical_rows(data)
    width = usual_width(typical)
    # numpy.savetxt writes its header as a comment.
    if delimiter == SPACES and names[0] == "#" and len(names) == width + 1:
        del names[0]
    names[0] = re.sub(r"^# (?=\S)", "", names[0])
    if len(names) == width - 1 and any(row[-1] for row in typical):
        first = [row[0] for row in data if any(row)]
        are_names = len(set(first)) == len(first) and all(
            cell.isdigit() or is_word(cell) for cell in first
        )
        is_quoted = sum(line.lstrip().startswith('"') for line in lines) > len(first)
        # In a CSV file, a decimal comma or a comma in a name would give the same extra cell.
        if are_names and (is_quoted or delimiter != "," or _is_counted_and_uncut(first, typical)):
            return ["", *names], ["The first column has no name, and is taken as R's row names."]
    if delimiter == SPACES and len(names) != width:
        raise source.error(
            f"there are {counted(len(names), 'name')} above {counted(width, 'column')}. Put quotes "
            "around names that hold spaces, or separate the columns with tabs or commas."
        )
    return names, []


def _is_counted_and_uncut(first: Row, typical: list[Row]) -> bool:
    """Whether rows start 1, 2, 3, with points for decimals and no two words that may be one."""
    cells = typical[-1]
    return (
        first == [str(number) for number in range(1, len(first) + 1)]
        and any("." in cell and is_number(cell) for cell in cells)
        and not any(is_word(left) and is_word(right) for left, right in pairwise(cells))
    )


def _code_columns(data: list[Row], names: Row | None) -> list[int]:
    """The columns of codes such as 007, which pandas must leave as they are spelled."""
    first = next(filter(any, data))
    return [
        at
        for at, name in enumerate(names or [""])
        if "".join(first[at : at + 1]).isdigit()
        and may_hold_codes(name, at)
        and are_codes([row[at] for row in data if any(row[at : at + 1])])
    ]


def read_rows(
    source: Source,
    delimiter: str,
    start: int,
    width: int,
    widest: int,
    options: dict[str, Any],
) -> tuple[pd.DataFrame, list[str]]:
    """The filled rows from position `start` on, under their numbers, and a note on empty ones."""
    try:
        body = _parse(source, delimiter, start, max(width, widest), options)
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        widest = _check_lengths(source, delimiter, start, 0, width)
        with source.damage("a table (is a quote left open?)", pd.errors.ParserWarning):
            body = _parse(source, delimiter, start, max(width, widest), options)
    body.index = pd.RangeIndex(start + 1, start + 1 + len(body))
    empty = empty_rows(body)
    if empty.any():
        # pandas gives a row of "NA" as it gives an empty one, but that is a sample.
        empty &= ~body.index.isin(_spelled_rows(source, delimiter, body.index[empty]))
    body, notes = without_rows(body, empty)

    # pandas pads a short row, which would put the cells after a lost one under the wrong names.
    # That shows as a gap in the last well-filled column; without one, no row needs a look.
    needed = width
    while needed > 1 and delimiter != SPACES and 2 * body[needed - 1].count() < len(body):
        needed -= 1
    if body[needed - 1].hasnans or any(body[extra].count() for extra in body.columns[width:]):
        _check_lengths(source, delimiter, start, needed, width)
    _check_quotes(body, delimiter, source)
    return body, notes


def _spelled_rows(source: Source, delimiter: str, numbers: pd.Index) -> list[int]:
    """Those of the numbered rows that have any text."""
    wanted = set(numbers.tolist())
    with source.text() as text:
        # Only a quote can carry a row over to the next line, and only blanks need be kept whole.
        lines = (line if '"' in line or not line[0].isalnum() else "x" for line in text)
        rows = enumerate(split_rows(lines, delimiter, source), 1)
        return [number for number, row in rows if number in wanted and any(row)]


def _parse(
    source: Source, delimiter: str, start: int, width: int, options: dict[str, Any]
) -> pd.DataFrame:
    options = {
        **_EXACT_FLOATS,
        "header": None,
        "names": range(width),
        "index_col": False,
        "skip_blank_lines": False,
        "keep_default_na": False,
        "na_values": MISSING,
        **options,
    }
    with source.text() as text, warnings.catch_warnings():
        # Columns of mixed cells are typed later. The other warning is of cells being dropped.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in islice(split_rows(text, delimiter, source), start):
            pass
        is_plain = source.content is None and source.is_utf8 and "\r" not in _line_ends(text)
        if is_plain and start <= 1:
            # Only given a path does pandas read on several threads.
            return pd.read_csv(source.path.absolute(), skiprows=start, compression=None, **options)
        return pd.read_csv(text, **options)


def _line_ends(text: Any) -> tuple[str, ...]:
    return text.newlines if isinstance(text.newlines, tuple) else (text.newlines,)


def _check_lengths(source: Source, delimiter: str, start: int, needed: int, width: int) -> int:
    """Refuse a row of under `needed` cells or over `width` filled ones. Gives the longest."""
    widest = 0
    with source.text() as text:
        for number, row in enumerate(split_rows(text, delimiter, source), 1):
            if number <= start:
                continue
            widest = max(widest, len(row))
            if any(row[width:]) or (len(row) < needed and any(row)):
                cause = (
                    "A cell or a separator is missing, or the row is not data."
                    if len(row) < width
                    else "Name every column, R's row names too, and put quotes around cells that "
                    "hold the separator."
                )
                raise source.error(
                    f"row {number} ({quoted(row[0], 30)}, ...) has {counted(len(row), 'cell')}, "
                    f"but the table has {counted(width, 'column')}. {cause}"
                )
    return widest


def _check_quotes(body: pd.DataFrame, delimiter: str, source: Source) -> None:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
    for position, dtype in body.dtypes.items():
        if is_untyped(dtype) and not is_plain_text(body[position]):
            column = body[position].astype("str")
            for number, cell in column[column.str.contains("\n", regex=False, na=False)].items():
                if cell.count(delimiter) >= max(body.shape[1] - 1, 2):
                    raise source.error(
                        f"a quote in row {number} is not closed until a later row, which makes "
                        "one cell of the rows between. Remove it."
                    )
