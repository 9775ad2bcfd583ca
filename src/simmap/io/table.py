"""A table as it was read, and the tidying that every format shares."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simmap.io.cells import clean_text
from simmap.io.columns import cleaned, holds_numbers, is_whole, narrowed, typed
from simmap.io.source import Source
from simmap.io.wording import listed, quoted

ROW_NAMES = "row_names"
_SUMMARY_WORD = re.compile(r"(?:grand )?(?:totals?|sum|mean|average|avg)\W*", re.IGNORECASE)
_SUMMARY_ROWS = 6


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns under distinct names, and what the reader noticed."""

    frame: pd.DataFrame
    """Its index is the row numbers that a spreadsheet or an editor shows for the file."""
    name: str
    notes: tuple[str, ...] = ()
    faults: Mapping[str, str] = field(default_factory=dict)
    """What is wrong in each column of numbers that also has words, and so was kept as text."""
    row_names: str | None = None
    """The column that the file itself gives as the rows' names."""
    label_columns: tuple[str, ...] = ()
    """Columns that came from beside the feature matrix."""
    has_header: bool = True
    ordered: bool = False
    """Whether the format says that the rows are consecutive frames."""

    @property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()


def tidy(
    body: pd.DataFrame,
    names: Sequence[object] | None,
    source: Source,
    *,
    mark: str = ".",
    notes: Iterable[str] = (),
) -> Table:
    """Drop empty rows and unnamed empty columns, and name and type the rest.

    `body` holds the rows of data under their row numbers; `mark` is the decimal mark of its text.
    """
    columns = [column for _, column in body.items()]
    columns = [cleaned(column) if _is_untyped(column) else column for column in columns]
    given = [" ".join(clean_text(str(name)).split()) for name in names or ()]
    given += [""] * (len(columns) - len(given))
    kept = [at for at, name in enumerate(given) if name or columns[at].notna().any()]
    given, columns = [given[at] for at in kept], _without_empty_rows([columns[at] for at in kept])
    if not columns or columns[0].empty:
        raise source.error("there are no rows of data.")

    unique, renamed = _distinct_names(given)
    faults = {}
    for at, name in enumerate(unique):
        if _is_untyped(columns[at]):
            columns[at], fault = typed(columns[at], name, mark, source)
            if fault:
                faults[name] = fault
    row_names = None
    if names and not given[0] and ROW_NAMES not in unique and _may_name_rows(columns[0]):
        faults.pop(unique[0], None)
        unique[0] = row_names = ROW_NAMES
    frame = pd.DataFrame(dict(zip(unique, columns, strict=True)), copy=False)
    _refuse_summary_rows(columns, source)

    notes = list(notes)
    if names is None:
        notes.append(f"The columns have no names, and are called x0 to {unique[-1]}.")
    if renamed:
        notes.append(f"Warning: column names repeat. The later ones are called {listed(renamed)}.")
    return Table(frame, source.name, tuple(notes), faults, row_names, has_header=names is not None)


def _is_untyped(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def _may_name_rows(column: pd.Series) -> bool:
    return not holds_numbers(column) or is_whole(column)


def _without_empty_rows(columns: list[pd.Series]) -> list[pd.Series]:
    empty = np.ones(len(columns[0]) if columns else 0, dtype=bool)
    for column in columns:
        empty = empty & column.isna().to_numpy()
        if not empty.any():
            return columns
    columns = [column[~empty] for column in columns]
    return [narrowed(column) if column.dtype.kind == "f" else column for column in columns]


def _distinct_names(given: list[str]) -> tuple[list[str], list[str]]:
    """A name for each column, and the names that were made because one repeated."""
    taken, names, renamed = set(given), [], []
    uses: dict[str, int] = {}
    for at, original in enumerate(given):
        name = stem = original or f"x{at}"
        while name in uses or (name != original and name in taken):
            uses[stem] = uses.get(stem, 0) + 1
            name = f"{stem}.{uses[stem]}"
        uses[name] = 0
        names.append(name)
        if original and name != original:
            renamed.append(quoted(name))
    return names, renamed


def _refuse_summary_rows(columns: list[pd.Series], source: Source) -> None:
    """A row of totals or means under the data would pass for a sample."""
    n_rows = len(columns[0])
    numbers = [column.to_numpy() for column in columns if column.dtype.kind == "f"][:4]
    numbers = numbers or [column.to_numpy() for column in columns if holds_numbers(column)][-4:]
    tails = [column.iloc[-_SUMMARY_ROWS:].tolist() for column in columns[:3]]
    for at in range(max(n_rows - _SUMMARY_ROWS, 2), n_rows):
        words = [tail[at - n_rows] for tail in tails if isinstance(tail[at - n_rows], str)]
        word = next(filter(_SUMMARY_WORD.fullmatch, words), None)
        # Without the word, it takes a long, exact coincidence; with it, the figures may be rounded.
        if word is None and (at < n_rows - 1 or at < 8 or len(numbers) < 2):
            continue
        agree = [_summarises(values[at], values[:at], 0.02 if word else 1e-6) for values in numbers]
        if 2 * sum(agree) > len(agree) or (word and "total" in word.lower() and any(agree)):
            raise source.error(
                f"row {columns[0].index[at]}{f' ({quoted(word)})' if word else ''} holds the "
                "totals or means of the rows above it, and would count as a sample. Delete it."
            )


def _summarises(value: float, above: np.ndarray, tolerance: float) -> bool:
    with np.errstate(all="ignore"):
        total, count = above.sum(dtype=np.float64), len(above)
        if np.isnan(total):
            total, count = np.nansum(above, dtype=np.float64), np.isfinite(above).sum()
        is_near = any(abs(value - each) < tolerance * abs(each) for each in (total, total / count))
    # In a column that hardly varies, every value is near the mean.
    return is_near and np.nanstd(above) > 1e-4 * abs(total / count)
