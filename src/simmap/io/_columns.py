"""Giving a column its type, and finding the words that spoil a column of numbers."""

import re
import sys
from collections import Counter
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from simmap._core.wording import numbered, quoted
from simmap.io import _cells as cells
from simmap.io._source import Source

_UNIT = "subject|subj|speaker|spk|patient|participant|person|case|sample|record|utterance|utt|row"
_TAG = "id|index|idx|number|num|no|nr|code|name|names"
_ID_NAME = re.compile(
    rf"(?:{_UNIT}|file) ?(?:{_TAG})?|{_TAG}|(?:.* )?id|id (?:{_UNIT})"
    r"|frame ?index|unnamed \d+|level 0"
)
_COUNTER_NAME = re.compile(
    rf"row ?(?:{_TAG})?|index|idx|number|num|no|nr|frame ?index|unnamed \d+|level 0|"
)
# Only cells that match can be changed by `clean_text`, and most columns have none.
_NEEDS_CLEANING = r"^[ ']| $|[^ -~]"
_SAMPLE_SIZE = 100


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it identifies samples or subjects.

    >>> [is_id_name(name) for name in ("subject#", "PatientID", "centroid", "severity_index")]
    [True, True, False, False]
    """
    return name == "#" or _ID_NAME.fullmatch(" ".join(words_of(name))) is not None


def is_counter_name(name: str) -> bool:
    """Whether a column's name says that it numbers the rows of its own file.

    >>> [is_counter_name(name) for name in ("Unnamed: 0", "No.", "#", "patient no")]
    [True, True, True, False]
    """
    return _COUNTER_NAME.fullmatch(" ".join(words_of(name))) is not None


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def is_untyped(dtype: Any) -> bool:
    return isinstance(dtype, pd.StringDtype | np.dtypes.ObjectDType)


def is_plain_text(column: pd.Series) -> bool:
    """A quick proof that text has no space, quote, control or non-ASCII character to clean."""
    if not isinstance(column.dtype, pd.StringDtype):
        return False
    if column.dtype.storage == "pyarrow":
        chunks = cast(Any, column.array).__arrow_array__().chunks
        buffers = [chunk.buffers()[2] or b"" for chunk in chunks]
    else:
        buffers = ["".join(column.dropna().tolist()).encode()]
    codes = (np.frombuffer(buffer, np.int8) for buffer in buffers)
    # As signed bytes, those of non-ASCII characters are negative.
    return all(each.min(initial=127) > ord("'") for each in codes)


def is_whole(column: pd.Series) -> bool:
    """Whether a column of numbers has only whole ones, apart from missing values."""
    values = column.to_numpy()
    return column.dtype.kind != "f" or not any(
        (part > np.floor(part)).any() for part in (values[:_SAMPLE_SIZE], values)
    )


def may_hold_codes(name: str, position: int) -> bool:
    return position == 0 or is_id_name(name)


def are_codes(values: list[Any]) -> bool:
    """Whether these are digits that a number would not keep: 007, or more than a float holds."""
    return all(isinstance(each, str) and each.isdigit() for each in values) and any(
        len(each) > sys.float_info.dig or (len(each) > 1 and each[0] == "0") for each in values
    )


def cleaned(column: pd.Series) -> pd.Series:
    """A column of text or of mixed cells, with its text cleaned and its missing values as NaN."""
    if is_plain_text(column):
        return column
    if isinstance(column.dtype, pd.StringDtype):
        dirty = column.str.contains(_NEEDS_CLEANING, na=False)
        column = column.mask(dirty, column[dirty].map(_cleaned_cell))
    else:
        column = pd.Series(map(_cleaned_cell, column), index=column.index, dtype=object)
    return _without_single_quotes(column)


def _cleaned_cell(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell if pd.api.types.is_scalar(cell) else str(cell)
    text = cells.clean_text(cell)
    return np.nan if text in cells.MISSING else text


def _without_single_quotes(column: pd.Series) -> pd.Series:
    """openSMILE writes every name in single quotes."""
    filled = column.dropna()
    if len(filled) and all(isinstance(cell, str) and re.match("'.+'$", cell) for cell in filled):
        return column.str[1:-1]
    return column


def typed(
    column: pd.Series, name: str, position: int, mark: str, source: Source
) -> tuple[pd.Series, str | None]:
    """A cleaned column as numbers, truth values, dates or text; and its fault, if it has one."""
    sample = column.iloc[:: max(1, len(column) // _SAMPLE_SIZE)].dropna().tolist()
    sample = sample or column.dropna().tolist()
    if sample and all(isinstance(cell, date) for cell in column):
        return pd.to_datetime(column), None
    if sample and all(str(cell).lower() in ("true", "false") for cell in column):
        return column.astype(str).str.lower() == "true", None
    if (may_hold_codes(name, position) and are_codes(sample)) or not _may_be_numbers(sample):
        return _as_text(column), None

    codes, levels = pd.factorize(column)
    distinct = levels.tolist()
    parsed = [_value(cell, mark, source) for cell in distinct]
    if None not in parsed:
        # The code of a missing value is -1, which takes the NaN at the end.
        return narrowed(pd.Series(np.array([*parsed, np.nan])[codes], index=column.index)), None

    alike = np.array([*map(_resembles_number, distinct), False])[codes].sum()
    stray = np.array([*(value is None for value in parsed), False])[codes]
    # Ids such as 12 and 12b mix freely, and so do the few entries in a column of remarks.
    are_ids = is_id_name(name) and is_whole(pd.Series(parsed, dtype=np.float64))
    if are_ids or 2 * alike < column.count() or 2 * column.count() < len(column):
        return _as_text(column), None
    return _as_text(column), _describe_fault(column[stray], name, mark, source)


def narrowed(numbers: pd.Series) -> pd.Series:
    """Floats as integers, if all are: an empty row or a workbook should not turn 1 into 1.0."""
    fits = is_whole(numbers) and (numbers.abs() < 2**53).all()
    return numbers.astype(np.int64) if fits else numbers


def _may_be_numbers(sample: list[Any]) -> bool:
    """A generous first look, which spares a long column of names a cell-by-cell one."""
    kinds = Counter(
        "number" if _resembles_number(cell) else "word" if cells.is_word(str(cell)) else "none"
        for cell in sample
    )
    return kinds["word"] <= 3 * kinds["number"] and (kinds["number"] > 0 or not sample)


def _is_real(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def _resembles_number(cell: Any) -> bool:
    return cells.resembles_number(cell) if isinstance(cell, str) else _is_real(cell)


def _value(cell: Any, mark: str, source: Source) -> float | None:
    if isinstance(cell, str):
        return cells.parse_number(cell, mark, allow_groups=source.decimal is not None)
    return float(cell) if _is_real(cell) else None


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").where(column.notna()) if column.dtype == object else column


def _describe_fault(stray: pd.Series, name: str, mark: str, source: Source) -> str:
    first = str(stray.iloc[0])
    problem = (
        f"column {quoted(name)} holds numbers, but has {quoted(first)} in row {stray.index[0]}"
    )
    if len(stray) > 1:
        problem += f", and other text in {numbered('row', stray.index[1:], most=3)}"
    if cells.is_grouped(first, mark):
        return f"{problem}. If that marks thousands, pass {source.option('decimal', mark)}."
    if cells.is_number(first):
        problem += f", where the decimal mark was taken to be {mark!r}. Use one mark throughout"
        if_comma = f", and pass {source.option('decimal', ',')} if it is a comma"
        return f"{problem}{if_comma if mark == '.' else ''}."
    return f"{problem}. Make {'it a plain number' if len(stray) == 1 else 'them plain numbers'}."
