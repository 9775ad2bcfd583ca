"""Reading rows that a finished study has not seen."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from simmap._core.errors import InputError
from simmap._core.notes import warn
from simmap._core.results import Settings
from simmap._core.wording import listed, numbered, quoted
from simmap.io._columns import holds_numbers
from simmap.io._table import Table
from simmap.loading import _roles as roles
from simmap.loading._codes import refuse_codes, without_codes
from simmap.loading._covariates import combined
from simmap.loading._keywords import checked
from simmap.loading._load import load_dataset
from simmap.loading._meta import with_meta
from simmap.loading._names import ColumnNames
from simmap.loading._subjects import matched
from simmap.loading._tables import TableSource, as_category, paths_among, read_tables, unlabelled


def read_new_rows(
    source: TableSource,
    settings: Mapping[str, Any],
    numbers: Sequence[str],
    categories: Sequence[str] = (),
) -> pd.DataFrame:
    """Read some columns of new rows, as a dataset with these `settings` was read.

    One row is enough, and no label is needed. A column that the rows lack is looked for in the
    dataset's `meta` files.

    Returns:
        A frame indexed by id, with `numbers` as floats and then `categories` as text.

    Examples:
        >>> from simmap import load_dataset
        >>> data = load_dataset(pd.DataFrame({"F0": [110.5, 98.2], "HNR": [21.3, 18.9]}))
        >>> new = pd.DataFrame({"id": ["ann"], "F0": [201]})
        >>> read_new_rows(new, data.settings, ["F0"]).to_dict()
        {'F0': {'ann': 201.0}}
    """
    wanted = [*numbers, *categories]
    source = _as_rows(source, wanted)
    options = checked({**settings, "source": source, "missing": "error"})
    table = _table_with(wanted, options)
    names = ColumnNames(table.names, table.name)
    table = without_codes(table, options.missing_code, strict=False)
    table = unlabelled(table, [names.one(name, "") for name in numbers])
    ids = names.named(options.id or "") or roles.id_columns(table)
    ids = [name for name in ids if name not in numbers]
    columns: dict[str, Any] = {}
    for name in wanted:
        parts = [table.frame[part] for part in _columns_of(name, names)]
        column = next((part for part in parts if part.hasnans), combined(parts))
        assert column is not None
        if name in numbers and not holds_numbers(column):
            roles.check_fault(table, str(column.name), ())
            raise InputError(f"{table.name}: column {quoted(name)} is not numbers.")
        columns[name] = column.astype(np.float64) if name in numbers else as_category(column)
        if options.subject_pattern and column.name in names.named(options.subjects):
            columns[name] = matched(column, options.subject_pattern).subjects
        gaps = ~np.isfinite(columns[name]) if name in numbers else column.isna()
        if gaps.any():
            raise InputError(
                f"{table.name}: column {quoted(name)} has no value in "
                f"{numbered('row', column.index[gaps])}. Fill it in, or leave the row out."
            )
    refuse_codes(table, [names.one(name, "") for name in numbers], options, advise=False)
    warn(table.notes)
    index = roles.row_labels(table.frame, ids[:1])
    return pd.DataFrame(columns).set_axis(
        index if index is table.frame.index else index.rename(ids[0])
    )


def _as_rows(source: Any, wanted: Sequence[str]) -> Any:
    """One row may come as a Series or a mapping, and several as a list of mappings."""
    if isinstance(source, pd.Series) and source.name not in wanted:
        index = [source.name] if source.name is not None else None
        return pd.DataFrame([source.to_dict()], index)
    if isinstance(source, Mapping) and not any(map(np.ndim, source.values())):
        return pd.DataFrame([source])
    if isinstance(source, list) and source and isinstance(source[0], Mapping):
        return pd.DataFrame(source)
    return source


def check_saved(settings: Mapping[str, Any]) -> None:
    """Refuse a dataset's settings, as a file gave them, if rows could not be read by them."""
    options = checked(settings)
    for name in ("encoding", "decimal", "id", "subjects", "subject_pattern", "join"):
        if not isinstance(options[name], str if name == "encoding" else str | None):
            raise TypeError(f"{name!r} is not text")
    for name in set(signature(load_dataset).parameters) - {"source", *options}:
        raise KeyError(name)


def _table_with(wanted: Sequence[str], options: Settings) -> Table:
    """The new file may be laid out as the first was, or be a plain table."""
    usual = {"sheet": None, "header_row": None, "transpose": False, "encoding": "utf-8"}
    plain = Settings(**{**options, **usual, "decimal": None})
    problems = []
    for form in (options, plain):
        try:
            table = read_tables(form)
            if _absent(wanted, table) and paths_among(form.meta) and not form.by_position:
                table = with_meta(table, form)
        except InputError as error:
            problems.append(error)
            continue
        if not (absent := _absent(wanted, table)):
            return table
        lack = f"{table.name} lacks {listed(map(quoted, absent))}, which the study needs."
        problems.insert(0, InputError(lack))
    raise problems[0]


def _absent(wanted: Sequence[str], table: Table) -> list[str]:
    names = ColumnNames(table.names, table.name)
    return [name for name in wanted if not _columns_of(name, names)]


def _columns_of(name: str, names: ColumnNames) -> list[str]:
    """The column of this name or, for strata such as "sex, site", those that make it up."""
    if names.named(name):
        return [names.one(name, "")]
    with suppress(InputError):
        return names.many(name, "") if ", " in name else []
    return []
