"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from typing import Any

import pandas as pd

from simmap.files import PathLike, atomic_path

FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")
"""Text that a spreadsheet would run, with any apostrophes that were put before it to stop that."""


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def csv_text(frame: pd.DataFrame) -> str:
    """The text that `write_csv` writes."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_guarded).to_numpy())
    names = [_guarded(str(name)) for name in frame.columns]
    return safe.to_csv(index=False, header=names, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame's columns, but not its index. A failure leaves an earlier file whole.

    Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe
    in front, which `read_table` takes off again.

    >>> print(csv_text(pd.DataFrame({"id": ["=1+1"], "F0": [-0.1]})), end="")
    "id","F0"
    "'=1+1",-0.1
    """
    text = csv_text(frame)
    with atomic_path(path) as draft:
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        draft.write_text(text, "ascii" if text.isascii() else "utf-8-sig", newline="")
