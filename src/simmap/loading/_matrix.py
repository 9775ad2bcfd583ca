"""The target of `matrix`: a square, a triangle or a condensed vector, with or without names."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.arrays import Positions
from simmap._core.errors import InputError
from simmap._core.notes import Note, option
from simmap._core.results import Settings
from simmap._core.squares import as_square
from simmap._core.wording import counted, quoted
from simmap.io._cells import MISSING, is_number, parse_number
from simmap.io._columns import holds_numbers, is_whole
from simmap.io._reading import load_table
from simmap.io._source import Source
from simmap.io._table import ROW_NAMES, Table
from simmap.loading._meta import id_form
from simmap.loading._tables import path_of, spelled
from simmap.targets import MatrixTarget, from_matrix


class _Matrix(NamedTuple):
    values: NDArray[np.float64]
    down: list[str] | None = None
    across: list[str] | None = None


def matrix_target(
    options: Settings, table: Table, rows: Positions, ids: Sequence[str]
) -> tuple[MatrixTarget, list[Note]]:
    """The target for these row positions of the whole table, and a note on how they pair."""
    path, size = path_of(options.matrix), len(table.frame)
    source = Source(path or Path("matrix"), encoding=options.encoding, decimal=options.decimal)
    if path:
        source = source.unpacked()
        matrix = _triangle(source, size) or _from_table(source, size)
        matrix = matrix._replace(values=as_square(matrix.values)[0])
    else:
        matrix = _from_object(options.matrix)
    values, pairing = _paired(matrix, table, rows, ids, options, source)
    try:
        return from_matrix(values), [Note(f"Matched the rows of {source.name} by {pairing}.")]
    except InputError as error:
        raise source.error(str(error)) from None


def _from_object(given: Any) -> _Matrix:
    values, index = as_square(given)
    is_named = index is not None and not isinstance(index, pd.RangeIndex)
    return _Matrix(values, spelled(pd.Series(index)) if is_named else None)


def _triangle(source: Source, size: int) -> _Matrix | None:
    """A lower triangle in text, as R, PHYLIP and mothur write it. No table has such lines."""
    if b"\0" in source.first_bytes(2**10) and source.is_utf8:
        return None
    with source.text() as text:
        lines = [line for line in text.read().splitlines() if line.strip()]
    if lines and lines[0].strip() == str(size) and len(lines) > size:
        del lines[0]
    mark = next((each for each in "\t;," if lines and each in lines[-1]), " ")
    if not size - 1 <= len(lines) <= size + 1 or size < 3:
        return None

    def split(line: str) -> list[str]:
        cells = map(str.strip, next(csv.reader([line], delimiter=mark)))
        return [cell for cell in cells if cell not in MISSING]

    if (longest := len(split(lines[-1]))) != len(split(lines[-2])) + 1:
        return None
    rows = list(map(split, lines))
    header = rows.pop(0) if len(rows[0]) > len(rows[1]) else []
    if [*map(len, rows)] != [*range(longest - len(rows) + 1, longest + 1)]:
        return None
    has_diagonal = all(re.fullmatch(r"0?[.,]?0+", row[-1]) for row in rows) or longest > size
    has_names = longest > size - (not has_diagonal)
    if len(rows) < size - (not has_diagonal):
        return None
    values = np.zeros((size, size))
    decimal = source.decimal or ("," if mark != "," and "," in lines[-1] else ".")
    for at, row in enumerate(rows[-size:], max(size - len(rows), 0)):
        numbers = [parse_number(cell, decimal, allow_groups=False) for cell in row[has_names:]]
        if None in numbers or len(numbers) != at + has_diagonal:
            return None
        values[at, : len(numbers)] = values[: len(numbers), at] = numbers
    names = header[: size - len(rows)] + [row[0] for row in rows] if has_names else header
    return _Matrix(values, names if len(names) == size else None)


def _from_table(source: Source, size: int) -> _Matrix:
    """The table's size settles whether a first row of numbers is names."""
    problems = []
    for header_row in (None, 1, 0):
        try:
            table = load_table(replace(source, header_row=header_row), samples=False)
        except InputError as error:
            problems.append(error)
            continue
        frame = table.frame.drop(columns=list(table.label_columns))
        n_rows, n_columns = frame.shape
        first = spelled(frame.iloc[:, 0])
        # A number in the corner means a larger matrix, not one with names on both sides.
        has_names = n_columns == n_rows + 1 and not is_number(table.names[0])
        if has_names and (n_rows == size or first == table.names[1:]):
            across = table.names[1:] if table.has_header else None
            return _Matrix(_numbers(frame.iloc[:, 1:], table, source), first, across)
        if n_rows == n_columns == size:
            across = table.names if table.has_header else None
            return _Matrix(_numbers(frame, table, source), None, across)
        pairs = frame.iloc[:, int(table.row_names is not None) :]
        if 1 in pairs.shape and pairs.size == size * (size - 1) // 2:
            return _Matrix(as_square(_numbers(pairs, table, source).ravel())[0])
        shape = f"{counted(n_rows, 'row')} and {counted(n_columns, 'column')}"
        problems.append(_misfit(source, shape, size))
    # There is no option for this file's header, so that question is not passed on.
    question = source.option("header_row", 0)
    raise next((each for each in problems if question not in str(each)), problems[-1])


def _misfit(source: Source, shape: str, size: int) -> InputError:
    return source.error(f"it has {shape}, but a target for this table is {size:,} x {size:,}.")


def _numbers(frame: pd.DataFrame, table: Table, source: Source) -> NDArray[np.float64]:
    for name, column in frame.items():
        if not holds_numbers(column) and column.count():
            fault = table.faults.get(str(name), f"column {quoted(name)} is not numbers.")
            raise source.error(fault)
    values = frame.to_numpy(np.float64)
    gaps = np.isnan(values)
    if 1 not in gaps.shape:
        gaps &= gaps.T & ~np.eye(len(gaps), dtype=bool)
    for row, column in np.argwhere(gaps):
        raise source.error(
            f"column {quoted(frame.columns[column])} has no value in row {frame.index[row]}. "
            "Fill in every pair, in one half of the square or in both."
        )
    return values


def _paired(
    matrix: _Matrix,
    table: Table,
    rows: Positions,
    ids: Sequence[str],
    options: Settings,
    source: Source,
) -> tuple[NDArray[np.float64], str]:
    keys = _keys(table, ids, rows, is_frame=path_of(options.source[0]) is None)
    down, across = (_order(names, keys, rows) for names in (matrix.down, matrix.across))
    names = matrix.down or matrix.across or []
    if named := down or across:
        name, order = named
        is_moved = len(names) == len(table.frame) and (order != rows).any()
        if name == ROW_NAMES and name not in ids and is_moved and _are_numbered(names, 0):
            raise source.error(
                "its names 0, 1, 2 could be places in the table, or the table's own row numbers, "
                f"which are in another order. Pass {option('id', name)} for the latter, or save "
                "the matrix without names."
            )
        return matrix.values[np.ix_(order, (across or named)[1])], f"name ({quoted(name)})"
    are_words = any(character.isalpha() for name in names[:1] for character in name)
    if (
        names
        and not (_are_numbered(names, 0) or _are_numbered(names, 1))
        and (ids or not are_words)
    ):
        forms = set(map(id_form, names))
        lacking = [[text for text in key if id_form(text) not in forms] for key in keys.values()]
        fewest = min(filter(None, lacking), key=len, default=[])
        example = f" It lacks {quoted(fewest[0])}." if fewest else ""
        raise source.error(
            f"its names, such as {quoted(names[0])}, are not those of the table's rows.{example} "
            f"Name the table's column of ids with {option('id')}, or save the matrix without names."
        )
    if len(matrix.values) != len(table.frame):
        raise _misfit(source, counted(len(matrix.values), "row"), len(table.frame))
    whole = len(rows) == len(table.frame)
    return matrix.values if whole else matrix.values[np.ix_(rows, rows)], "position"


def _keys(
    table: Table, ids: Sequence[str], rows: Positions, *, is_frame: bool
) -> dict[str, list[str]]:
    """The columns that could name the rows: the ids, and any other without repeats."""
    frame = table.frame
    head = frame.iloc[:5].select_dtypes("float")
    fractions = set(head.columns[(head % 1 > 0).any().to_numpy()])
    others = (frame[name] for name in table.names if name not in fractions)
    usable = [c.name for c in others if c.is_unique and (not holds_numbers(c) or is_whole(c))]
    keys = {str(name): spelled(frame[name].iloc[rows]) for name in (*ids, *usable)}
    return keys | ({"index": spelled(pd.Series(frame.index[rows]))} if is_frame else {})


def _order(
    names: list[str] | None, keys: dict[str, list[str]], rows: Positions
) -> tuple[str, Positions] | None:
    """The first key whose every value is among the names, and where each of them is."""
    if names is None:
        return None
    # R puts an X before a column name that starts with a digit.
    places = {id_form(re.sub(r"^X(?=\d)", "", name)): at for at, name in enumerate(names)}
    places = places if len(places) == len(names) else {}
    exact = {name: at for at, name in enumerate(names)}
    for key, wanted in keys.items():
        if rows[-1] < len(names) and wanted == [names[row] for row in rows]:
            return key, rows
        order = [exact.get(text, places.get(id_form(text))) for text in wanted]
        # Rows may share a name only if the matrix is of just those names, such as the speakers.
        if (
            None not in order
            and len(exact) == len(names)
            and len(set(order)) in (len(order), len(names))
        ):
            return key, np.array(order)
    return None


def _are_numbered(names: list[str], start: int) -> bool:
    """Whether names only count: 0, 1, 2 from pandas, or V1, V2, V3 from R."""
    return [name.lstrip("VXx") for name in names] == [str(start + at) for at in range(len(names))]
