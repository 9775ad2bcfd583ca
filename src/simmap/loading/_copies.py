"""Features that nearly copy the label, and would win any search for that reason alone."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.arrays import Floats, Positions
from simmap._core.features import Features
from simmap._core.labels import Labels, average_ranks
from simmap._core.notes import DataWarning, Note, option
from simmap._core.wording import listed, quoted
from simmap.io._columns import holds_numbers

FEWEST_ROWS, MOST_ROWS, MOST_CLASSES, SMALLEST_CLASS = 10, 500, 10, 5
MOST_WARNINGS = 3
RANK_CORRELATION = 0.9
VARIANCE_EXPLAINED = 0.95
# A value marks a class if this share of the class has it, and at most the second of other rows.
INSIDE, OUTSIDE = 0.9, 0.25
# A measurement misses the score by far more than this share of its range, and a saved copy by less.
ROUNDING = 1e-4
# These rows rule out nearly every column.
_FIRST = slice(FEWEST_ROWS * MOST_CLASSES)


def recodings_of(
    label: pd.Series, features: Features, demanded: Collection[str], *, graded: bool
) -> list[str]:
    """The features that are the label again, unless the user named them or nothing else is left."""
    if len(label) < FEWEST_ROWS:
        return []
    find = _scores_again if graded else _classes_again
    found = [features.names[at] for at in find(label, features.values)]
    found = [name for name in found if name not in demanded]
    return found if len(found) < features.n_features else []


def _classes_again(classes: pd.Series, values: Floats) -> list[int]:
    """The columns in which each class has a single value."""
    codes, levels = pd.factorize(classes)
    if len(levels) > MOST_CLASSES or np.bincount(codes).min() < 2:
        return []
    own = values[np.unique(codes, return_index=True)[1]]
    may_be = (values[_FIRST] == own[codes[_FIRST]]).all(axis=0) & (np.ptp(own, axis=0) > 0)
    return [at for at in np.flatnonzero(may_be).tolist() if (values[:, at] == own[codes, at]).all()]


def _scores_again(scores: pd.Series, values: Floats) -> list[int]:
    """The columns that are the score in another unit, from another zero, or reversed."""
    if not holds_numbers(scores) or not 0 < np.ptp(score := scores.to_numpy(np.float64)) < np.inf:
        return []
    low, span = values[score.argmin()], values[score.argmax()] - values[score.argmin()]
    shares = (score - score.min())[:, None] / np.ptp(score)

    def on_the_line(rows: slice, columns: Positions) -> Positions:
        misses = values[rows, columns] - low[columns] - shares[rows] * span[columns]
        return columns[(np.abs(misses) <= ROUNDING * np.abs(span[columns])).all(axis=0)]

    return on_the_line(slice(None), on_the_line(_FIRST, np.flatnonzero(span))).tolist()


def without_recodings(
    features: Features, recodings: list[str], label: str, *, graded: bool
) -> tuple[Features, list[Note]]:
    if not recodings:
        return features, []
    why = "it differs at most in unit and zero" if graded else "each class has a single value of it"
    notes = [
        f"{quoted(name)} looks like a copy of the label {quoted(label)}: {why}. "
        f"So it is set aside, as by {option('exclude', name)}. "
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
