"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from itertools import chain
from typing import TYPE_CHECKING, Any

from simmap._core.files import PathLike, atomic_path

if TYPE_CHECKING:
    import pandas as pd

FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")
"""Text that a spreadsheet would run, with any apostrophes that were put before it to stop that."""

_FORM: dict[str, Any] = {"index": False, "quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _guarded_frame(frame: "pd.DataFrame") -> "pd.DataFrame":
    safe = frame.set_axis([_guarded(str(name)) for name in frame.columns], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_guarded).to_numpy())
    return safe


def csv_text(frame: "pd.DataFrame") -> str:
    """The text that `write_csv` writes."""
    return _guarded_frame(frame).to_csv(**_FORM)


def write_csv(frame: "pd.DataFrame", path: PathLike) -> None:
    """Write a frame's columns, but not its index. A failure leaves an earlier file whole.

    Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe
    in front, which `read_table` takes off again.

    >>> import pandas as pd
    >>> print(csv_text(pd.DataFrame({"id": ["=1+1"], "F0": [-0.1]})), end="")
    "id","F0"
    "'=1+1",-0.1
    """
    safe = _guarded_frame(frame)
    texts = chain(safe.columns, *(column for _, column in safe.items() if column.dtype.kind == "O"))
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    encoding = "utf-8" if all(str(text).isascii() for text in texts) else "utf-8-sig"
    with atomic_path(path) as draft:
        safe.to_csv(draft, encoding=encoding, compression=None, **_FORM)
