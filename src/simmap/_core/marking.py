"""How a table says which of its columns are labels or flags, and never features.

The names stand in a text column, which lasts through spreadsheets, sorting and row filters
and leaves the columns their plain names.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

MARKER = "not_features"
SUBJECT = "subject"
_BETWEEN = " | "


def marked(frame: "pd.DataFrame", names: Iterable[str]) -> "pd.DataFrame":
    """The frame with a last column that names these columns; unchanged if there are none."""
    cell = _BETWEEN.join(names)
    return frame.assign(**{MARKER: cell}) if cell else frame


def marked_names(frame: "pd.DataFrame") -> list[str]:
    """The columns that the marker names, and the marker itself.

    >>> import pandas as pd
    >>> marked_names(marked(pd.DataFrame({"age": [60], "f0": [120]}), ["age"]))
    ['age', 'not_features']
    """
    if MARKER not in frame.columns:
        return []
    cells = _BETWEEN.join(["", *map(str, frame[MARKER].dropna().unique()), MARKER, ""])
    return [name for name in frame.columns if f"{_BETWEEN}{name}{_BETWEEN}" in cells]
