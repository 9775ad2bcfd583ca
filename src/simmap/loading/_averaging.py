"""One row for each subject, or for each of a subject's labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.notes import DesignWarning, Note, option
from simmap._core.wording import counted, quoted
from simmap.io._columns import holds_numbers
from simmap.loading._dataset import Dataset
from simmap.targets import ClassTarget, LabelledTarget, MatrixTarget, Target, from_matrix

# Means of this many times more rows are steadier by enough for a map to show it.
UNEVEN_COUNTS = 2


def averaged(data: Dataset) -> Dataset:
    if (subjects := data.subjects) is None:
        raise InputError(
            f"{data.name}: no id shows whose rows these are. {option('per_subject')} needs "
            f"{option('subjects', 'COL')}."
        )
    target = data.target
    groups = pd.factorize(subjects)[0]
    if isinstance(target, LabelledTarget):
        groups = pd.factorize(groups * len(target.labels.levels) + target.labels.codes)[0]
    firsts = np.unique(groups, return_index=True)[1]
    index = pd.Index(subjects.iloc[firsts])

    def means(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values).groupby(groups).mean().to_numpy()

    def is_steady(column: pd.Series) -> bool:
        return bool(column.groupby(groups).nunique().max() <= 1)

    def first(column: pd.Series) -> pd.Series:
        return column.iloc[firsts].set_axis(index)

    def one_each(column: pd.Series, *, is_number: bool) -> pd.Series:
        if is_steady(column):
            return first(column)
        if is_number:
            return column.groupby(groups).mean().set_axis(index)
        raise InputError(
            f"{data.name}: {quoted(column.name)} varies within a subject, so it has no mean. "
            f"Leave it out, or choose one of its values with {option('where')}."
        )

    def each_of(frame: pd.DataFrame) -> pd.DataFrame:
        columns = {n: one_each(c, is_number=holds_numbers(c)).array for n, c in frame.items()}
        return pd.DataFrame(columns, index=index)

    if isinstance(target, LabelledTarget):
        target = replace(target, labels=replace(target.labels.take(firsts), index=index))
    elif isinstance(target, MatrixTarget):
        target = from_matrix(means(means(target.matrix).T) * (1 - np.eye(len(index))))
    usable = [n for n, c in data.background.items() if holds_numbers(c) or is_steady(c)]
    note = f"Averaged them to {counted(len(index), 'row')}, of {subjects.nunique():,} subjects."
    values = Features(means(data.features.values), data.features.names, index)
    return replace(
        data,
        features=Features.from_table(values),
        target=target,
        subjects=first(subjects),
        strata=None if data.strata is None else one_each(data.strata, is_number=False),
        covariates=each_of(data.covariates),
        background=each_of(data.background[usable]),
        sort_keys=[one_each(key, is_number=holds_numbers(key)) for key in data.sort_keys],
        ids=(first(subjects),),
        row_numbers=data.row_numbers[firsts],
        ordered=False,
        notes=(*data.notes, Note(note), *_uneven_counts(target, np.bincount(groups))),
    )


def _uneven_counts(target: Target | None, counts: np.ndarray) -> list[Note]:
    if not isinstance(target, ClassTarget):
        return []
    usual = target.labels.counts / np.bincount(target.labels.codes, 1 / counts)
    if usual.max() < UNEVEN_COUNTS * usual.min():
        return []
    text = (
        f"One class averages about {usual.max():.0f} rows a subject and another {usual.min():.0f}. "
        "Means of more rows vary less, and that alone can tell the classes apart. "
        f"Leave out {option('per_subject')}, which no test needs."
    )
    return [Note(text, DesignWarning)]
