"""A table as it was read, and the tidying that every format shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simmap._core.notes import DataWarning, Note
from simmap._core.wording import listed, quoted
from simmap.io._cells import clean_text
from simmap.io._columns import cleaned, holds_numbers, is_untyped, is_whole, typed
from simmap.io._rows import refuse_repeated_names
from simmap.io._source import Source

ROW_NAMES = "row_names"


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns under distinct names, and what the reader noticed."""

    frame: pd.DataFrame
    """Its index is the row numbers that a spreadsheet or an editor shows for the file."""
    name: str
    notes: tuple[Note, ...] = ()
    faults: Mapping[str, str] = field(default_factory=dict)
    """What is wrong in each column of numbers that also has words, and so was kept as text."""
    row_names: str | None = None
    """The column that the file itself gives as the rows' names."""
    label_columns: tuple[str, ...] = ()
    """Columns that came from beside the feature matrix."""
    other_sheets: tuple[str, ...] = ()
    has_header: bool = True
    ordered: bool = False
    """Whether the format says that the rows are consecutive frames."""
    codes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The number that each label stands for, in the columns that have value labels."""

    @property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()


def tidy(
    frame: pd.DataFrame,
    names: Sequence[object] | None,
    source: Source,
    *,
    mark: str = ".",
    notes: Iterable[str] = (),
) -> Table:
    """Drop the unnamed empty columns of a frame, and name and type the rest, in place.

    The index holds the rows' numbers, and `mark` is the decimal mark of numbers still in text.
    """
    # Only text columns are touched: a table may have thousands of others.
    untyped = [is_untyped(dtype) for dtype in frame.dtypes]
    for at in np.flatnonzero(untyped).tolist():
        frame.isetitem(at, cleaned(frame.iloc[:, at]).array)
    given = [_clean_name(str(name)) for name in names or ()]
    given += [""] * (frame.shape[1] - len(given))
    kept = [at for at, name in enumerate(given) if name or frame.iloc[:, at].count()]
    if not kept or frame.empty:
        raise source.error("there are no rows of data.")
    if len(kept) < len(given):
        frame = frame.iloc[:, kept]
        given, untyped = [given[at] for at in kept], [untyped[at] for at in kept]

    if names and 2 * sum(untyped) > len(untyped):
        refuse_repeated_names(frame, given, source)
    unique, renamed = _distinct_names(given)
    faults = {}
    for at in np.flatnonzero(untyped).tolist():
        column, fault = typed(frame.iloc[:, at], unique[at], at, mark, source)
        frame.isetitem(at, column.array)
        if fault:
            faults[unique[at]] = fault
    if given[0] and not given[-1]:
        _refuse_shifted_names(frame, given[0], source)
    row_names = None
    if names and not given[0] and ROW_NAMES not in unique and _may_name_rows(frame.iloc[:, 0]):
        faults.pop(unique[0], None)
        unique[0] = row_names = ROW_NAMES
    frame.columns = pd.Index(unique)

    said = [note if isinstance(note, Note) else Note(note) for note in notes]
    if names is None:
        said.append(Note(f"The columns have no names, and are called x0 to {unique[-1]}."))
    if renamed:
        repeats = f"Column names repeat. The later ones are called {listed(renamed)}."
        said.append(Note(repeats, DataWarning))
    return Table(frame, source.name, tuple(said), faults, row_names, has_header=names is not None)


def _clean_name(name: str) -> str:
    is_clean = name.isascii() and name.isidentifier()
    return name if is_clean else " ".join(clean_text(name).split())


def _may_name_rows(column: pd.Series) -> bool:
    return not holds_numbers(column) or is_whole(column)


def _refuse_shifted_names(frame: pd.DataFrame, first_name: str, source: Source) -> None:
    """R's write.table has no cell above the row names, and a spreadsheet adds it at the far end."""
    first, last = frame.iloc[:, 0], frame.iloc[:, -1]
    if 2 * last.count() > len(last) and first.is_unique and _may_name_rows(first):
        raise source.error(
            "the last column has values but no name, so every name may stand one column too far "
            f"left, as R's write.table puts them. If {quoted(first_name)} is not the first "
            "column's name, insert an empty cell before it. Otherwise name the last column."
        )


def _distinct_names(given: list[str]) -> tuple[list[str], list[str]]:
    """A name for each column, and the names that were made because one repeated."""
    taken, names, renamed = set(given), [], []
    if len(taken - {""}) == len(given):
        return list(given), []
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
