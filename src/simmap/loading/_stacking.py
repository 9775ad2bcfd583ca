"""Reading one table, or several with the same columns as one."""

from dataclasses import replace

import pandas as pd

from simmap._core.errors import InputError
from simmap._core.wording import counted, quoted
from simmap.cli._table_options import TableOptions
from simmap.io._columns import holds_numbers
from simmap.io._reading import load_table
from simmap.io._source import Source
from simmap.io._table import Table

SOURCE_COLUMN = "source_file"


def read_tables(options: TableOptions) -> Table:
    form = (options.sheet, options.header_row, options.encoding, options.decimal)
    tables = [load_table(Source(path, *form)) for path in options.paths]
    first = tables[0]
    if len(tables) == 1:
        return first
    faults = {}
    for table in tables:
        if odd := sorted(set(table.names) ^ set(first.names)):
            raise InputError(
                f"{first.name} and {table.name} cannot be stacked: "
                f"only one of them has the column {quoted(odd[0])}."
            )
        for name in table.names:
            if name in table.faults:
                faults[name] = f"in {table.name}, {table.faults[name]}"
            elif holds_numbers(table.frame[name]) != holds_numbers(first.frame[name]):
                problem = f"is numbers in only one of {first.name} and {table.name}."
                faults.setdefault(name, f"column {quoted(name)} {problem}")
    frames = [
        table.frame.assign(**{SOURCE_COLUMN: str(path)})
        for table, path in zip(tables, options.paths, strict=True)
    ]
    return replace(
        first,
        frame=pd.concat(frames),
        name=f"{first.name} and {counted(len(tables) - 1, 'more file')}",
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        faults=faults,
        row_names=first.row_names or SOURCE_COLUMN,
    )
