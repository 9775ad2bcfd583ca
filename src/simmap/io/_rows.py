"""The rows of a text file or sheet that are not samples: empty ones, and repeated names."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.wording import numbered
from simmap.io._columns import is_plain_text, is_untyped, narrowed
from simmap.io._source import Source

_NAMES_TRIED = 20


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


def refuse_repeated_names(frame: pd.DataFrame, names: list[str], source: Source) -> None:
    """Tables that were pasted one under another bring their rows of names along."""
    worded = [column for _, column in frame.items() if is_untyped(column.dtype)]
    n_names = sum(column.isin(names).to_numpy(np.intp) for column in worded[:_NAMES_TRIED])
    n_tried = min(frame.shape[1], _NAMES_TRIED)
    if rows := frame.index[np.flatnonzero(2 * n_names > max(n_tried, 2))].tolist():
        raise source.error(
            f"{numbered('row', rows)} {'repeats' if len(rows) == 1 else 'repeat'} the column "
            "names. Keep only the first row of names, once the columns are in one order throughout."
        )
