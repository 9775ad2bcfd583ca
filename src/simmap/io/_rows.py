"""The rows of a text file or sheet that are not samples: empty ones, and totals."""

import re
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.wording import numbered, quoted
from simmap.io._columns import holds_numbers, is_plain_text, is_untyped, narrowed
from simmap.io._source import Source

_SUMMARY_WORD = re.compile(r"(?:grand )?(?:totals?|sum|mean|average|avg)\W*", re.IGNORECASE)
_SUMMARY_ROWS, _SUMMARY_COLUMNS = 6, 4
_FEWEST_ROWS_UNLABELLED = 8


def empty_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Which rows have nothing but NaN and blank text."""
    empty = np.ones(len(frame), dtype=bool)
    for _, column in frame.items():
        blank = column.isna()
        if is_untyped(column.dtype) and not is_plain_text(column):
            blank |= column.astype("str").str.strip() == ""
        empty &= blank.to_numpy()
        if not empty.any():
            break
    return empty


def without_rows(frame: pd.DataFrame, empty: NDArray[np.bool_]) -> tuple[pd.DataFrame, list[str]]:
    """The frame without its empty rows, and a note on those that stood among the others."""
    if not empty.any():
        return frame, []
    kept = frame[~empty].apply(lambda each: narrowed(each) if each.dtype.kind == "f" else each)
    inside = [
        row for row in frame.index[empty] if len(kept) and kept.index[0] < row < kept.index[-1]
    ]
    return kept, [f"Skipped the empty {numbered('row', inside)}."] if inside else []


def refuse_summary_rows(frame: pd.DataFrame, source: Source) -> None:
    """A row of totals or means under the data would pass for a sample."""
    n_rows = len(frame)
    # From the right, to pass over ids and labels.
    columns = (frame.iloc[:, at] for at in reversed(range(frame.shape[1])))
    varied = (each for each in columns if holds_numbers(each) and each.iloc[:20].nunique() > 2)
    numbers = [each.to_numpy(np.float64) for each in islice(varied, _SUMMARY_COLUMNS)]
    first = max(n_rows - _SUMMARY_ROWS, 2)
    for at, cells in enumerate(frame.iloc[first:, :3].to_numpy().tolist(), first):
        word = next((cell for cell in cells if _SUMMARY_WORD.fullmatch(str(cell))), None)
        # Without the word, it takes a long, exact coincidence; with it, the figures may be rounded.
        if word is None and (at < max(n_rows - 1, _FEWEST_ROWS_UNLABELLED) or len(numbers) < 2):
            continue
        agree = [_summarises(values[at], values[:at], 0.02 if word else 1e-6) for values in numbers]
        if 2 * sum(agree) > len(agree) or (word and "total" in word.lower() and any(agree)):
            raise source.error(
                f"row {frame.index[at]}{f' ({quoted(word)})' if word else ''} holds the "
                "totals or means of the rows above it, and would count as a sample. Delete it."
            )


def _summarises(value: float, above: NDArray[np.float64], tolerance: float) -> bool:
    with np.errstate(all="ignore"):
        if not np.isfinite(total := above.sum()):
            above = above[np.isfinite(above)]
            total = above.sum()
        mean = total / len(above)
        is_near = any(abs(value - each) < tolerance * abs(each) for each in (total, mean))
        # In a column that hardly varies, every value is near the mean.
        return is_near and above.std() > 1e-4 * abs(mean)
