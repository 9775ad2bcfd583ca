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
from simmap.loading._roles import Columns

MOST_EXCLUDED = 50


class Complete(NamedTuple):
    values: NDArray[np.float64]
    names: list[str]
    rows: NDArray[np.intp]
    notes: list[Note]


def completed(table: Table, columns: Columns, policy: str) -> Complete:
    """The features' values with no gaps left, in the rows that also have every label."""
    features, labels, ids = columns.features, columns.labels, columns.ids
    has_label = columns.label is not None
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

    def refusal(problem: str) -> InputError:
        ways = _ways_out(gaps, features, frame[list(labels)], has_label=has_label)
        advice = f", or pass {listed(ways, last='or')}" if ways else ""
        return InputError(f"{table.name}: {problem} Fill in the gaps{advice}.")

    if policy == "drop-rows":
        dropped = gaps.any(axis=1) | unlabelled.any(axis=1).to_numpy(bool)
        if not dropped.any():
            return Complete(values, features, rows, [])
        if not _are_enough(frame[list(labels)][~dropped], has_label=has_label):
            left = counted((~dropped).sum(), "row") if (~dropped).sum() < 2 else "a single label"
            raise refusal(f"dropping the rows with gaps would leave {left}.")
        note = f"Dropped {counted(dropped.sum(), 'row')} with missing values: {places(dropped)}."
        return Complete(values[~dropped], features, rows[~dropped], [Note(note)])

    for name, column in unlabelled.items():
        if column.any():
            where = places(column.to_numpy())
            raise refusal(f"column {quoted(name)} has no value in {where}, and cannot be guessed.")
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
    where = places(gaps[:, first])
    raise refusal(f"column {quoted(features[first])} has {problem} in {where}.{others}")


def _are_enough(labels: pd.DataFrame, *, has_label: bool) -> bool:
    return (labels.iloc[:, 0].nunique() if has_label else len(labels)) >= 2


def _ways_out(
    gaps: NDArray[np.bool_], features: Sequence[str], labels: pd.DataFrame, *, has_label: bool
) -> list[str]:
    """The options that would work on this table."""
    labelled = labels.notna().all(axis=1).to_numpy(bool)
    works = {
        "drop-rows": _are_enough(labels[labelled & ~gaps.any(axis=1)], has_label=has_label),
        "drop-columns": labelled.all() and not gaps.any(axis=0).all(),
        "median": labelled.all() and not gaps.all(axis=0).any(),
    }
    if ways := [option("missing", policy) for policy, fits in works.items() if fits]:
        return ways
    by_gaps = np.argsort(gaps[labelled].sum(axis=0), kind="stable")
    spoilt = np.logical_or.accumulate(gaps[:, by_gaps], axis=1)
    for n_kept in range(len(features) - 1, max(len(features) - MOST_EXCLUDED - 1, 0), -1):
        if _are_enough(labels[labelled & ~spoilt[:, n_kept - 1]], has_label=has_label):
            worst = ",".join(features[at] for at in sorted(by_gaps[n_kept:]))
            return [f"{option('exclude', worst)} with {option('missing', 'drop-rows')}"]
    return []
