"""The files of the statistics packages SPSS, Stata and SAS, with their value labels."""

from collections.abc import Mapping
from dataclasses import replace
from struct import error as StructError
from typing import Any

import pandas as pd

from simmap._core.errors import import_extra
from simmap._core.notes import Note
from simmap._core.wording import listed, quoted
from simmap.io._arrays import table_of_columns
from simmap.io._columns import holds_numbers, narrowed
from simmap.io._source import Source
from simmap.io._table import Table

XPORT_RECORD = 80


def read_spss(source: Source) -> Table:
    return _through_readstat(source, "read_sav", "an SPSS file")


def read_sas(source: Source) -> Table:
    return _through_readstat(source, "read_sas7bdat", "a SAS file")


def read_sas_transport(source: Source) -> Table:
    # The format states no number of rows, so this is the only sign of a cut.
    if source.size % XPORT_RECORD:
        raise source.error("this SAS transport file is cut short. Copy or export it again.")
    return _through_readstat(source, "read_xport", "a SAS transport file")


def _through_readstat(source: Source, call: str, kind: str) -> Table:
    readstat = import_extra("pyreadstat", "spss")
    errors = readstat.ReadstatError, readstat.PyreadstatError
    with source.open() as file, source.damage(kind, *errors):
        frame, about = getattr(readstat, call)(file)
    return _labelled(frame, about.variable_value_labels, source)


def read_stata(source: Source) -> Table:
    with source.open() as file, source.damage("a Stata file", StructError, KeyError):
        frame = pd.read_stata(file, convert_categoricals=False, preserve_dtypes=False)
    # pandas gives a column's numbers or its labels, and does not say which goes with which.
    with source.open() as file:
        try:
            worded = pd.read_stata(file).select_dtypes("category")
        except ValueError:
            raise source.error("two values of a variable share a label. Rename one.") from None
    pairs = {name: zip(frame[name], column, strict=True) for name, column in worded.items()}
    labels = {
        name: {code: label for code, label in each if isinstance(label, str)}
        for name, each in pairs.items()
    }
    return _labelled(frame, labels, source)


def _labelled(
    frame: pd.DataFrame, labels: Mapping[Any, Mapping[Any, str]], source: Source
) -> Table:
    """Columns with a label for every value become categories, in the order of their numbers."""
    frame = frame.apply(lambda column: narrowed(column) if column.dtype.kind == "f" else column)
    codes, in_part = {}, []
    for name, label_of in labels.items():
        column = frame[name]
        used = sorted(set(column.dropna()) - {""})
        words = {code: label_of[code] for code in used if code in label_of}
        if words and len(words) == len(used):
            levels = list(dict.fromkeys(words.values()))
            frame[name] = pd.Categorical(column.map(words), levels, ordered=True)
            if holds_numbers(column) and len(levels) == len(used):
                codes[name] = {word: float(code) for code, word in words.items()}
        elif words:
            code, word = next(iter(words.items()))
            in_part.append(f"{quoted(name)} ({code} is {quoted(word)})")
    table = table_of_columns(frame, source)
    notes = [Note(f"Only some values have labels, so none is used, in {listed(in_part)}.")]
    return replace(table, codes=codes, notes=(*table.notes, *(notes if in_part else ())))
