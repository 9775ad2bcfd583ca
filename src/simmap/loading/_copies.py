"""Features that nearly copy the label, and would win any search for that reason alone."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.features import Features
from simmap._core.labels import Labels, average_ranks
from simmap._core.notes import DataWarning, Note, option
from simmap._core.wording import listed, quoted

FEWEST_ROWS, MOST_ROWS, MOST_CLASSES, SMALLEST_CLASS = 10, 500, 10, 5
MOST_WARNINGS = 3
RANK_CORRELATION = 0.9
VARIANCE_EXPLAINED = 0.95
# A value marks a class if this share of the class has it, and at most the second of other rows.
INSIDE, OUTSIDE = 0.9, 0.25


def recodings_of(classes: pd.Series, features: Features, demanded: Collection[str]) -> list[str]:
    """The features that are the classes again, as numbers: each class has a single value."""
    codes, levels = pd.factorize(classes)
    if len(codes) < FEWEST_ROWS or len(levels) > MOST_CLASSES or np.bincount(codes).min() < 2:
        return []
    own = features.values[np.unique(codes, return_index=True)[1]]
    first = slice(FEWEST_ROWS * MOST_CLASSES)
    may_be = (features.values[first] == own[codes[first]]).all(axis=0) & (np.ptp(own, axis=0) > 0)
    found = [
        features.names[at]
        for at in np.flatnonzero(may_be)
        if (features.values[:, at] == own[codes, at]).all() and features.names[at] not in demanded
    ]
    return found if len(found) < features.n_features else []


def without_recodings(
    features: Features, recodings: list[str], label: str
) -> tuple[Features, list[Note]]:
    if not recodings:
        return features, []
    notes = [
        f"{quoted(name)} looks like a copy of the label {quoted(label)}: each class has a single "
        f"value of it. So it is set aside, as by {option('exclude', name)}. "
        f"To use it, pass {option('features', f'*,{name}')}."
        for name in recodings[:MOST_WARNINGS]
    ]
    if more := recodings[MOST_WARNINGS:]:
        notes.append(f"Also set aside as copies of the label: {listed(map(quoted, more), 20)}.")
    rest = np.flatnonzero(~np.isin(features.names, recodings))
    return features.take_columns(rest), [Note(text, DataWarning) for text in notes]


def copy_warnings(features: Features, labels: Labels, *, graded: bool) -> list[Note]:
    if features.n_samples < FEWEST_ROWS or len(labels.levels) < 2:
        return []
    rows = np.random.default_rng(0).choice(len(labels), min(len(labels), MOST_ROWS), replace=False)
    sample, labels = features.take_rows(rows), labels.take(rows)
    find = _copies_of_scores if graded else _copies_of_classes
    found = sorted(find(sample, labels).items())
    warnings = [
        f"{quoted(features.names[column])} looks like a copy of the label "
        f"{quoted(labels.name)}: {evidence}. If it is, pass "
        f"{option('exclude', features.names[column])}."
        for column, evidence in found[:MOST_WARNINGS]
    ]
    if more := [quoted(features.names[column]) for column, _ in found[MOST_WARNINGS:]]:
        warnings.append(f"Also like the label: {listed(more, 20)}.")
    return [Note(text, DataWarning) for text in warnings]


def _copies_of_scores(features: Features, labels: Labels) -> dict[int, str]:
    ranks = np.column_stack([average_ranks(each) for each in (labels.codes, *features.values.T)])
    ranks = Features(ranks, ()).scaled("standard").values
    correlations = ranks[:, 0] @ ranks[:, 1:] / len(ranks)
    return {
        column: f"their rank correlation is {correlation:.2f}"
        for column, correlation in enumerate(correlations)
        if abs(correlation) >= RANK_CORRELATION
    }


def _marks_of_class(
    values: NDArray[np.float64], members: NDArray[np.bool_], level: str
) -> dict[int, str]:
    own = values[members]
    # Only a column whose neighbours mostly agree can have one value in nearly all of the class.
    columns = np.flatnonzero((own[1:] == own[:-1]).mean(axis=0) > 0.5)
    usual = np.median(own[:, columns], axis=0)
    is_usual = values[:, columns] == usual
    inside, outside = is_usual[members].mean(axis=0), is_usual[~members].mean(axis=0)
    return {
        int(columns[at]): f"it is {usual[at]:g} in {inside[at]:.0%} of class {level} "
        f"and in {outside[at]:.0%} of the other rows"
        for at in np.flatnonzero((inside >= INSIDE) & (outside <= OUTSIDE))
    }


def _copies_of_classes(features: Features, labels: Labels) -> dict[int, str]:
    if len(labels.levels) > min(MOST_CLASSES, len(labels) // 3):
        return {}
    values = features.values
    # Less its first value, a constant column is exactly zero, and has no variance to explain.
    centred = values - values[0]
    centred -= centred.mean(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    found: dict[int, str] = {}
    between = np.zeros(features.n_features)
    for code, level in enumerate(labels.levels):
        members = labels.codes == code
        between += np.einsum("i,ij->j", members.astype(np.float64), centred) ** 2 / members.sum()
        if members.sum() >= SMALLEST_CLASS:
            found |= _marks_of_class(values, members, quoted(level))
    explained = np.divide(between, total, out=np.zeros_like(total), where=total > 0)
    for column in np.flatnonzero(explained >= VARIANCE_EXPLAINED).tolist():
        found.setdefault(column, f"the classes explain {explained[column]:.0%} of its variance")
    return found
