"""Workbooks: .xlsx, .xlsb, .xls and .ods."""

from collections.abc import Sequence
from dataclasses import replace
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd

from simmap._core.resources import require_memory
from simmap._core.wording import listed, quoted
from simmap.io._cells import decimal_mark
from simmap.io._columns import narrowed
from simmap.io._layout import HEAD_ROWS, find_layout
from simmap.io._rows import empty_rows, without_rows
from simmap.io._source import Source
from simmap.io._table import Table, tidy

Grid = list[list[Any]]
# A Python float, and its places in a row and in a column.
CELL_BYTES = 40


def choose_sheet(names: Sequence[str], source: Source, kind: str = "sheet") -> str:
    """The name that the user means: by name, by position from 0, or by a typed number from 1."""
    wanted = source.sheet
    if isinstance(wanted, str):
        alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        if wanted in names or len(alike) == 1:
            return wanted if wanted in names else alike[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
    elif wanted is not None and wanted in range(len(names)):
        return names[wanted]
    raise source.error(f"there is no {kind} {wanted!r}; it has {listed(map(quoted, names), 20)}.")


def read_workbook(source: Source) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

    with source.open() as file, source.damage("a workbook", CalamineError):
        try:
            book = CalamineWorkbook.from_filelike(file)
        except PasswordError:
            raise source.error("it has a password. Save a copy without one.") from None
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        titles = [sheet.name for sheet in sheets]
        if source.sheet is None:
            title, grid = _first_table(book, sheets, source)
        else:
            title = choose_sheet(titles, source)
            grid = _cells(book, title, source)

    notes = []
    if others := [each for each in titles if each != title]:
        if source.sheet is None:
            notes.append(
                f"The workbook also has {listed(map(quoted, others))}. To read the table from "
                f"another sheet, pass {source.option('sheet', others[0])}."
            )
        source = replace(source, part=title)
    head = grid[: (source.header_row or 0) + HEAD_ROWS]
    rows = [["" if cell is None else str(_as_typed(cell)).strip() for cell in row] for row in head]
    layout = find_layout(rows, source)
    columns = [_column(cells) for cells in zip(*grid[layout.start :], strict=True)]
    mixed = (cell for column in columns if column.dtype == object for cell in column)
    mark = decimal_mark((cell.strip() for cell in mixed if isinstance(cell, str)), source)
    body = pd.DataFrame(dict(enumerate(columns)))
    body.index += layout.start + 1
    body, gaps = without_rows(body, empty_rows(body))
    table = tidy(body, layout.names, source, mark=mark, notes=(*notes, *layout.notes, *gaps))
    return replace(table, other_sheets=tuple(others))


def _cells(book: Any, title: str, source: Source) -> Grid:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    last_row, last_column = sheet.end or (0, 0)
    require_memory(CELL_BYTES * last_row * last_column, f"Reading {source.name}")
    return sheet.to_python(skip_empty_area=False, empty_as_none=True)


def _as_typed(cell: Any) -> Any:
    """A workbook keeps the 12 that was typed as 12.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _column(cells: tuple[Any, ...]) -> pd.Series:
    if set(map(type, cells)) <= {float, int, NoneType}:
        return narrowed(pd.Series(np.array(cells, np.float64)))
    return pd.Series(map(_as_typed, cells), dtype=object)


def _first_table(book: Any, sheets: list[Any], source: Source) -> tuple[str, Grid]:
    """The first visible sheet that has more than a single column of remarks."""
    from python_calamine import SheetVisibleEnum

    for sheet in sheets:
        grid = _cells(book, sheet.name, source) if sheet.visible == SheetVisibleEnum.Visible else []
        filled = ([cell for cell in row if cell is not None] for row in grid)
        if sum(len(row) > 1 or not isinstance(row[0], str) for row in filled if row) > 1:
            return sheet.name, grid
    if not sheets:
        raise source.error("the workbook has no sheet of cells.")
    return sheets[0].name, _cells(book, sheets[0].name, source)
