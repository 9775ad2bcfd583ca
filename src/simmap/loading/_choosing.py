"""Choosing the rows to study, and pooling their classes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.notes import Note, option
from simmap._core.results import Settings
from simmap._core.wording import counted, quoted
from simmap.io._table import Table
from simmap.loading._names import ColumnNames
from simmap.loading._tables import as_category, unlabelled
from simmap.loading._where import rows_where


def filtered(table: Table, conditions: Sequence[str]) -> tuple[Table, NDArray[np.intp]]:
    """The rows that meet every condition, and their positions in `table`."""
    positions = np.arange(len(table.frame))
    if not conditions:
        return table, positions
    verdicts, unknown, used = zip(*(rows_where(each, table) for each in conditions), strict=True)
    positions = positions[np.all(verdicts, axis=0)]
    given = " ".join(option("where", each) for each in conditions)
    kept = f"{given} keeps {len(positions):,} of {counted(len(table.frame), 'row')}"
    if len(positions) < 2:
        raise InputError(f"{table.name}: {kept}, and two or more are needed.")
    if any(unknown):
        kept += f"; {max(unknown):,} of the others have no value to tell by"
    frame, faults = table.frame.take(positions), dict(table.faults)
    for name in table.faults:
        # The words that spoilt a column of numbers may have left with their rows.
        with suppress(ValueError, TypeError):
            frame[name] = frame[name].astype(np.float64)
            del faults[name]
    settled = [name for name in table.names if name in set().union(*used)]
    return replace(
        table,
        frame=frame,
        faults=faults,
        notes=(*table.notes, Note(f"{kept}.")),
        label_columns=(*table.label_columns, *(n for n in settled if frame[n].nunique() == 1)),
    ), positions


def with_scores(table: Table, options: Settings) -> Table:
    """A labelled scale that is asked for as the score or as a feature counts by its numbers."""
    if not table.codes:
        return table
    names = ColumnNames(table.names, table.name)
    asked = names.spelled_out(options.features) - set(names.named(options.classes or ""))
    return unlabelled(table, [*asked, *names.named(options.graded or "")])


def pooled(column: pd.Series, pools: Sequence[str]) -> pd.Series:
    """Rename classes by rules such as "ill=PD,MSA". A wildcard takes what earlier rules left.

    >>> pooled(pd.Series(["HC", "PD", "MSA"]), ["well=HC", "ill=*"]).tolist()
    ['well', 'ill', 'ill']
    """
    if not pools:
        return column
    cells = as_category(column)
    levels = ColumnNames(sorted(cells.unique()), quoted(column.name), noun="value")
    new_names: dict[str, str] = {}
    for pool in pools:
        name, _, members = (part.strip() for part in pool.partition("="))
        if not (name and members):
            example = "pooled=" + ",".join(list(levels.positions)[-2:])
            raise InputError(f"A pool is a name and its classes, as in {option('pool', example)}.")
        if twice := sorted(levels.spelled_out(members) & set(new_names)):
            raise InputError(f"{quoted(twice[0])} is in two pools. Leave it out of one.")
        new_names = dict.fromkeys(levels.many(members, "pool"), name) | new_names
    return cells.map(lambda level: new_names.get(level, level))
