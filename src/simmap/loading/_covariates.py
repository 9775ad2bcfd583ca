"""The columns that describe people: covariates and strata."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from simmap._core.labels import Labels
from simmap.io._columns import holds_numbers, is_whole
from simmap.loading._tables import spelled


def described(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers as floats, and categories as text, even those that are coded by numbers."""
    columns = {
        name: each.to_numpy(np.float64) if _is_quantity(each) else as_category(each).array
        for name, each in frame.items()
    }
    return pd.DataFrame(columns, index=frame.index)


def as_category(column: pd.Series) -> pd.Series:
    return pd.Series(spelled(column), column.index, name=column.name).where(
        column.notna().to_numpy()
    )


def _is_quantity(column: pd.Series) -> bool:
    if not holds_numbers(column):
        return False
    return not is_whole(column) or Labels.from_values(column.dropna(), "").is_graded


def combined(columns: Sequence[pd.Series]) -> pd.Series | None:
    """One label for each combination of the columns' values."""
    if len(columns) < 2:
        return next(iter(columns), None)
    texts = (column.astype(str) for column in columns)
    name = ", ".join(str(column.name) for column in columns)
    return reduce(lambda left, right: left + ", " + right, texts).rename(name)
