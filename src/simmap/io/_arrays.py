"""Formats that store typed arrays: NumPy, MATLAB and Parquet."""

from collections.abc import Mapping
from dataclasses import replace
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import import_extra
from simmap._core.wording import listed, quoted
from simmap.io._source import Source
from simmap.io._table import Table, tidy
from simmap.io._workbook import choose_sheet


def table_of_array(array: NDArray[Any], source: Source) -> Table:
    """A matrix or a vector of numbers as columns x0, x1, ...; a record array by its fields."""
    if array.dtype.names and array.ndim == 1:
        return table_of_columns(
            pd.DataFrame.from_records(array.tolist(), columns=array.dtype.names), source
        )
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise source.error(
            f"the array has shape {array.shape} and type {array.dtype}, "
            "but a table is real numbers, samples x features."
        )
    values = array.reshape(len(array), -1).astype(np.float64, copy=False)
    names = [f"x{column}" for column in range(values.shape[1])]
    frame = pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1), names, copy=False)
    return Table(frame, source.name, has_header=False)


def table_of_columns(frame: pd.DataFrame, source: Source) -> Table:
    # Nullable and Arrow-backed numbers become plain ones, with NaN for a missing value.
    nullable = [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.kind in "iuf" and not isinstance(dtype, np.dtype)
    ]
    if nullable:
        frame = frame.astype(dict.fromkeys(nullable, np.float64))
    return tidy(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), list(frame.columns), source)


def read_npy(source: Source) -> Table:
    with source.open() as file, source.damage("a NumPy array", TokenError, SyntaxError):
        return table_of_array(np.load(file, allow_pickle=False), source)


def read_npz(source: Source) -> Table:
    with source.open() as file, source.damage("NumPy arrays"):
        return _table_of_variables(dict(np.load(file, allow_pickle=False)), source)


def read_mat(source: Source) -> Table:
    from scipy.io.matlab import MatReadError, loadmat

    if source.first_bytes(10) == b"MATLAB 7.3":
        raise source.error("MATLAB's -v7.3 files are not read. Save it with save(..., '-v7').")
    with source.open() as file, source.damage("a MATLAB file", MatReadError, TypeError, IndexError):
        stored = loadmat(file)
    variables: dict[str, Any] = {}
    for name, value in stored.items():
        if name.startswith("__") or type(value) is not np.ndarray:
            continue
        if value.dtype.names and value.size == 1:
            fields = value.reshape(-1)[0]
            variables |= {f"{name}.{field}": fields[field] for field in value.dtype.names}
        else:
            variables[name] = value
    return _table_of_variables(variables, source)


def _table_of_variables(variables: Mapping[str, Any], source: Source) -> Table:
    """One matrix, with each vector that has a value for every row as a column beside it."""
    arrays = {name: each for name, each in variables.items() if type(each) is np.ndarray}
    numeric = {name: each for name, each in arrays.items() if each.dtype.kind in "biufc"}
    if not numeric:
        raise source.error(
            "it holds no full matrix of numbers. Save a MATLAB table with writetable, as CSV."
        )
    vectors = {name: each for name, each in arrays.items() if each.size in each.shape}
    matrices = [name for name, each in numeric.items() if name not in vectors and each.size > 1]
    if source.sheet is not None:
        matrices = [choose_sheet(list(numeric), source, "variable")]
    if len(matrices) > 1:
        raise source.error(
            f"it holds the matrices {listed(map(quoted, matrices))}. "
            f"Choose one, as in {source.option('sheet', matrices[0])}."
        )
    if not matrices:
        n_rows = max(each.size for each in numeric.values())
        return table_of_columns(_columns_of(vectors, n_rows), source)
    vectors.pop(matrices[0], None)
    table = table_of_array(numeric[matrices[0]], source)
    beside = _columns_of(vectors, len(table.frame))
    beside = beside.drop(columns=table.frame.columns, errors="ignore")
    if beside.empty:
        return table
    labels = table_of_columns(beside, source).frame
    return replace(table, frame=table.frame.join(labels), label_columns=tuple(labels.columns))


def _columns_of(vectors: Mapping[str, NDArray[Any]], n_rows: int) -> pd.DataFrame:
    def unwrapped(cell: Any) -> Any:
        """MATLAB keeps each cell of a cell array as an array of its own."""
        if not isinstance(cell, np.ndarray):
            return cell
        return cell.item() if cell.size == 1 else None

    return pd.DataFrame(
        {
            name: [unwrapped(cell) for cell in vector.ravel().tolist()]
            for name, vector in vectors.items()
            if vector.size == n_rows
        }
    )


def read_parquet(source: Source) -> Table:
    arrow = import_extra("pyarrow", "parquet")
    with source.open() as file, source.damage("Parquet", arrow.ArrowException):
        frame = pd.read_parquet(file, engine="pyarrow")
    return table_of_frame(frame, source)


def table_of_frame(frame: pd.DataFrame, source: Source) -> Table:
    """A frame's columns, after those of its index unless that only counts the rows."""
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return table_of_columns(frame, source)
    n_levels = frame.index.nlevels
    names = [name or "" for name in frame.index.names]
    table = table_of_columns(frame.reset_index(names=names, allow_duplicates=True), source)
    index = tuple(table.frame.columns[:n_levels])
    return replace(table, row_names=index[0], label_columns=index[1:])
