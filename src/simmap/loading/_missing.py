"""Missing and infinite values: an error, unless `missing` says what to do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.features import LARGEST_VALUE
from simmap._core.notes import Note, option
from simmap._core.wording import counted, listed, numbered, quoted
from simmap.io._table import Table


class Complete(NamedTuple):
    values: NDArray[np.float64]
    names: list[str]
    rows: NDArray[np.intp]
    notes: list[Note]


def completed(
    table: Table, features: list[str], labels: Sequence[str], policy: str, ids: Sequence[str]
) -> Complete:
    """The features' values with no gaps left, in the rows that also have every label."""
    frame = table.frame
    values = frame[features].to_numpy(np.float64)
    gaps = ~((values >= -LARGEST_VALUE) & (values <= LARGEST_VALUE))
    lacking = gaps.any(axis=0)
    spoilt = [features[at] for at in np.flatnonzero(lacking)]
    unlabelled = frame[list(labels)].isna()
    rows = np.arange(len(frame))

    def places(mask: NDArray[np.bool_]) -> str:
        numbers = frame.index[mask].tolist()
        if ids:
            numbers = [
                number if pd.isna(name) else f"{number} ({quoted(name, 30)})"
                for number, name in zip(numbers, frame[ids[0]][mask], strict=True)
            ]
        return numbered("row", numbers)

    if policy == "drop-rows":
        dropped = gaps.any(axis=1) | unlabelled.any(axis=1).to_numpy(bool)
        if not dropped.any():
            return Complete(values, features, rows, [])
        if (~dropped).sum() < 2:
            raise InputError(
                f"{table.name}: {_ways('drop-rows')} would leave "
                f"{counted((~dropped).sum(), 'row')}. Try {_ways('drop-columns', 'median')}."
            )
        note = f"Dropped {counted(dropped.sum(), 'row')} with missing values: {places(dropped)}."
        return Complete(values[~dropped], features, rows[~dropped], [Note(note)])

    for name, column in unlabelled.items():
        if column.any():
            raise InputError(
                f"{table.name}: column {quoted(name)} has no value in {places(column.to_numpy())}. "
                f"A label cannot be guessed: fill it in, or pass {_ways('drop-rows')}."
            )
    if not spoilt:
        return Complete(values, features, rows, [])
    names = listed(map(quoted, spoilt), 12)
    if policy == "drop-columns" and not lacking.all():
        kept = [features[at] for at in np.flatnonzero(~lacking)]
        note = f"Dropped {counted(len(spoilt), 'column')} with missing values: {names}."
        return Complete(values[:, ~lacking], kept, rows, [Note(note)])
    if policy == "median" and not gaps.all(axis=0).any():
        values = np.where(gaps, np.nan, values)
        values = np.where(gaps, np.nanmedian(values, axis=0), values)
        note = f"Filled {counted(gaps.sum(), 'missing value')} with the column's median in {names}."
        return Complete(values, features, rows, [Note(note)])

    # Under "median", only a column with no value at all gets here.
    first = int((gaps.all(axis=0) if policy == "median" else lacking).argmax())
    problem = "no value" if np.isnan(values[gaps[:, first], first]).all() else "no finite value"
    others = f" In all, {names} have gaps." if len(spoilt) > 1 else ""
    choices = [each for each in ("drop-rows", "drop-columns", "median") if each != policy]
    raise InputError(
        f"{table.name}: column {quoted(features[first])} has {problem} in "
        f"{places(gaps[:, first])}.{others} Fill them in, or pass {_ways(*choices)}."
    )


def _ways(*policies: str) -> str:
    return listed((option("missing", policy) for policy in policies), last="or")
