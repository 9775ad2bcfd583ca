"""Excel workbooks."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from simmap._core.resources import require_memory
from simmap._core.wording import listed, quoted
from simmap.io._cells import decimal_mark
from simmap.io._layout import HEAD_ROWS, find_layout
from simmap.io._rows import empty_rows, refuse_summary_rows, without_rows
from simmap.io._source import Source
from simmap.io._table import Table, tidy

Grid = list[tuple[Any, ...]]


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
    import openpyxl

    # XML parsers' errors are SyntaxErrors; a missing part of the archive is a KeyError.
    damage = source.damage("an Excel workbook", KeyError, SyntaxError, TypeError)
    with source.open() as file, damage, warnings.catch_warnings():
        # openpyxl warns of the styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore", UserWarning)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        titles = [sheet.title for sheet in book.worksheets]
        if source.sheet is None:
            title, grid = _first_table(book, source)
        else:
            title = choose_sheet(titles, source)
            grid = _cells(book[title])

    notes = []
    if others := [each for each in titles if each != title]:
        if source.sheet is None:
            notes.append(
                f"The workbook also has {listed(map(quoted, others))}. To read the table from "
                f"another sheet, pass {source.option('sheet', others[0])}."
            )
        source = replace(source, part=title)
    width = max(map(len, grid), default=0)
    require_memory(24 * width * len(grid), f"Reading {source.name}")
    grid = [row + (None,) * (width - len(row)) for row in grid]
    head = grid[: (source.header_row or 0) + HEAD_ROWS]
    rows = [["" if cell is None else str(cell).strip() for cell in row] for row in head]
    layout = find_layout(rows, source)
    data = grid[layout.start :]
    mark = decimal_mark((c.strip() for row in data for c in row if isinstance(c, str)), source)
    body = pd.DataFrame(data, index=range(layout.start + 1, len(grid) + 1), dtype=object)
    body, gaps = without_rows(body, empty_rows(body))
    table = tidy(body, layout.names, source, mark=mark, notes=(*notes, *layout.notes, *gaps))
    refuse_summary_rows(table.frame, source)
    return replace(table, other_sheets=tuple(others))


def _cells(sheet: Any) -> Grid:
    """The sheet's rows, each up to its last filled cell."""
    # Some programs state a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    grid = []
    for row in sheet.iter_rows(values_only=True):
        end = len(row)
        while end and row[end - 1] is None:
            end -= 1
        grid.append(tuple(row[:end]))
    while grid and not grid[-1]:
        grid.pop()
    return grid


def _first_table(book: Any, source: Source) -> tuple[str, Grid]:
    """The first visible sheet that has more than a single column of remarks."""
    for sheet in book.worksheets:
        grid = _cells(sheet) if sheet.sheet_state == "visible" else []
        filled = [[cell for cell in row if cell is not None] for row in grid]
        if sum(len(row) > 1 or not isinstance(row[0], str) for row in filled if row) > 1:
            return sheet.title, grid
    if not book.worksheets:
        raise source.error("the workbook has no sheet of cells.")
    return book.worksheets[0].title, _cells(book.worksheets[0])
