"""Numbers that stand for "no value", such as -999."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.notes import Note, option
from simmap._core.results import Settings
from simmap._core.wording import counted, listed, numbered, quoted
from simmap.io._cells import as_number, is_number
from simmap.io._table import Table
from simmap.loading._names import ColumnNames
from simmap.loading._roles import is_named_as_id
from simmap.loading._tables import unlabelled

NO_CODES = "none"
_NINES = [
    float(code)
    for n in range(2, 10)
    for code in ("8" * n, "7" * n, *("9" * (n - 1) + end for end in ("9", "8", "7", "9.9", "9.99")))
]
# Instruments, climate data, 16-bit files and well logs have their own.
_OTHERS = [9, -1, -7, -8, -9, 9.9e37, -9.9e37, 9.91e37, 1e20, 1e30, -1e30, -32768, -666, -999.25]
USUAL_CODES = np.r_[_NINES, np.negative(_NINES), _OTHERS]
FEWEST_OTHERS = 5
# How many codes may be expected by chance among the table's outlying whole numbers.
MOST_BY_CHANCE = 0.01


def without_codes(table: Table, given: Sequence[object], *, strict: bool = True) -> Table:
    """Make gaps of the codes: "-999" in any column, "age=99" in those named.

    Unless `strict`, the table may lack a column that is named.
    """
    if not given:
        return table
    frame, names, n_cells = table.frame.copy(), ColumnNames(table.names, table.name), 0
    for item in map(str, given):
        columns: str | None
        columns, _, codes = item.rpartition("=")
        words = [word.strip() for word in codes.split(",") if word.strip().lower() != NO_CODES]
        if not all(map(is_number, words)):
            raise InputError(f"{option('missing_code')} takes numbers or 'none', not {item!r}.")
        if not strict and columns:
            columns = ",".join(name for name in columns.split(",") if name in names) or None
        # Subject 99 is no gap.
        everywhere = [name for name in table.names if not is_named_as_id(name)]
        part = frame[everywhere if columns == "" else names.many(columns, "missing_code")]
        numbers = unlabelled(table, part.columns).frame[part.columns]
        coded = numbers.isin([*words, *map(as_number, words)])
        coded.loc[:, [dtype.kind == "b" for dtype in part.dtypes]] = False
        n_cells += int(coded.to_numpy().sum())
        for name in coded.columns[coded.any().to_numpy()]:
            frame[name] = frame[name].mask(coded[name])
    note = Note(f"Read {counted(n_cells, 'cell')} with a missing code as empty.")
    return replace(table, frame=frame, notes=(*table.notes, note) if n_cells else table.notes)


def refuse_codes(
    table: Table, names: Sequence[str], options: Settings, *, advise: bool = True
) -> None:
    """A usual code far outside its column would pass for a measurement."""
    if any(NO_CODES in str(item).lower().split(",") for item in options.missing_code):
        return
    frame = table.frame[list(names)].select_dtypes("number")
    values = frame.to_numpy(np.float64)
    ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    found: dict[float, list[str]] = {}
    for end, at in np.argwhere(np.isin(ends, USUAL_CODES)):
        code = float(ends[end, at])
        if _stands_apart(code, values[:, at]) and not _may_be_chance(code, values, at, ends[end]):
            found.setdefault(code, []).append(frame.columns[at])
    if not found:
        return
    code, (name, *others) = next(iter(found.items()))
    rest = frame[name][frame[name] != code]
    also = f" So do {listed(map(quoted, others))}." if others else ""
    way = option("missing_code", ",".join(_scoped(found, table)))
    way += f" with {option('missing', 'drop-rows')}" if options.missing == "error" else ""
    advice = f"pass {way}. If it was measured, pass {option('missing_code', NO_CODES)}"
    raise InputError(
        f"{table.name}: column {quoted(name)} has {code:.10g} in "
        f"{numbered('row', frame.index[frame[name] == code])}, far from its other values "
        f"({rest.min():g} to {rest.max():g}).{also} If that means 'no value', "
        f"{advice if advise else 'fill it in or leave the row out'}."
    )


def _scoped(found: dict[float, list[str]], table: Table) -> list[str]:
    """The codes as `missing_code` takes them: with their columns, if others use them as values."""
    codes = [f"{code:.10g}" for code in found]
    columns = list(dict.fromkeys(name for names in found.values() for name in names))
    others = table.frame.drop(columns=columns).select_dtypes("number").to_numpy(np.float64)
    if np.isin(others, [code for code in found if abs(code) != 999 and abs(code) < 9000]).any():
        return [*columns[:-1], f"{columns[-1]}={codes[0]}", *codes[1:]]
    return codes


def _stands_apart(code: float, column: NDArray[np.float64]) -> bool:
    column = column[np.isfinite(column)]
    # Codes come in families, such as 97, 98 and 99.
    family = [each for each in USUAL_CODES if abs(each - code) <= abs(code) / 4 or abs(each) >= 999]
    rest = column[~np.isin(column, family)]
    if len(rest) < FEWEST_OTHERS:
        return code <= -99
    low, high = rest.min(), rest.max()
    gap, span = max(low - code, code - high), high - low
    if span == 0:
        return abs(code) >= 999
    # Among fractions, a whole number is a coincidence in itself.
    is_odd = code % 1 == 0 and np.mean(rest % 1 != 0) > 0.8
    if code < 0 <= low:
        return bool(code <= -9 or (is_odd and len(rest) >= 20) or gap > max(span / 2, 1))
    if abs(code) < 10 and not is_odd:
        return bool(gap >= max(span, 4) and (column == code).sum() > 1)
    return bool(gap > (span / 2 if is_odd and abs(code) > 10 else span))


def _may_be_chance(
    code: float, values: NDArray[np.float64], at: int, ends: NDArray[np.float64]
) -> bool:
    """In a wide table of counts, some column's outlier is bound to be 99."""
    rivals = np.flatnonzero((abs(np.log2(np.maximum(ends / code, 1e-9))) <= 1) & (ends % 1 == 0))
    rivals = rivals[~np.isin(ends[rivals], USUAL_CODES)]
    if np.any(values[:, at] % 1 > 0) or (values[:, at] == code).sum() > 2 or not len(rivals):
        return False
    second, largest = np.sort(np.nan_to_num(abs(values[:, rivals])), axis=0)[-2:]
    # The rivals are spread over the whole numbers from half the code to twice it.
    return bool((largest > 2 * second).sum() / (1.5 * abs(code)) > MOST_BY_CHANCE)
