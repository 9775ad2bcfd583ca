"""From a dataset to the design of its study."""

from typing import Any

import numpy as np

from simmap._core.errors import InputError
from simmap._core.labels import level_text
from simmap._core.notes import DesignWarning, Note, option
from simmap._core.wording import counted, listed, quoted
from simmap.loading import Dataset
from simmap.loading._tables import as_category
from simmap.search._adjustment import Covariates, basis_of
from simmap.search._design import Design
from simmap.search._predictor import label_columns
from simmap.search._resampling import Rows, Subjects
from simmap.targets import ClassTarget, LabelledTarget

# A label that changes in fewer of the subjects is a slip, or a few who came back.
LEAST_SHARE_CHANGING = 0.25


def design_of(data: Dataset, *, as_of_0_1: bool) -> tuple[Design, Rows, list[Note]]:
    """The design, the dataset's rows that it holds, and what the user must be told of it.

    simmap 0.1 searched the features as they were given, and its checkpoints go on so.
    """
    if data.target is None:
        ways = [option(name) for name in ("classes", "graded", "matrix")]
        raise InputError(f"A study needs a target: load the table with {listed(ways, last='or')}.")
    features, target = data.features, data.target
    subjects = Subjects.of(features, data.subjects)
    strata = None if data.strata is None else features.labels(data.strata, "strata")
    columns: dict[Any, Any] = dict(data.covariates.items())
    if data.strata is not None and not as_of_0_1:
        columns.setdefault(str(data.strata.name), as_category(data.strata).to_numpy(str))
    covariates, rows, within = Covariates.of(columns), np.arange(len(target)), False
    notes: list[Note] = []

    if isinstance(target, LabelledTarget) and not as_of_0_1:
        within, rows, notes = _comparison(target, subjects)
    if len(rows) < len(target):
        features, target = features.take_rows(rows), target.take(rows)
        subjects = Subjects.of(features, subjects.labels.take(rows))
        strata, covariates = strata and strata.take(rows), covariates.take(rows)
    if strata is not None and covariates and not within and subjects.with_changes_in(strata).any():
        # Whole subjects are shuffled, so one that does several tasks is in no single stratum.
        strata = None
    design = Design(features, target, subjects, strata, covariates, within)
    if covariates:
        _check_room(design)
        notes.append(Note(f"Every figure allows for {listed(map(quoted, covariates.columns))}."))
    return design, rows, notes


def _comparison(target: LabelledTarget, subjects: Subjects) -> tuple[bool, Rows, list[Note]]:
    """Whether subjects are compared with themselves, and the rows that can be compared so."""
    labels, changes = target.labels, subjects.with_changes_in(target.labels)
    changing, steady = (np.flatnonzero(each[subjects.codes]) for each in (changes, ~changes))
    label, n_changing = quoted(labels.name), int(changes.sum())
    n_needed = len(labels.levels) if isinstance(target, ClassTarget) else 2
    if (
        0 < n_changing < max(2, LEAST_SHARE_CHANGING * len(subjects))
        and len(np.unique(labels.codes[steady])) >= n_needed
    ):
        names = listed(map(quoted, map(level_text, subjects.labels.levels[changes])), 5)
        text = (
            f"{label} changes within only {n_changing:,} of {len(subjects):,} subjects, so "
            f"subjects are compared with each other. Left out, until each has one value: {names}."
        )
        return False, steady, [Note(text, DesignWarning)]
    if n_changing < 2:
        return False, np.arange(len(target)), []
    text = f"{label} changes within subjects, so each subject is compared with itself."
    if len(steady):
        text += f" Left out, since theirs does not: {counted((~changes).sum(), 'subject')}."
    return True, changing, [Note(text, None if changes.mean() > 0.5 else DesignWarning)]


def _check_room(design: Design) -> None:
    """Refuse covariates that leave nothing to study."""
    basis, names = basis_of(design.terms), listed(map(quoted, design.covariates.columns))
    # Matched pairs take half of the rows, and leave the other half to work with.
    n_matched = 0 if design.strata is None or design.within else len(design.strata.levels) - 1
    if 2 * (basis.shape[1] - n_matched) >= len(basis) - n_matched:
        raise InputError(
            f"{len(basis):,} rows are too few to allow for {names}, which take "
            f"{basis.shape[1]:,} terms. Use fewer covariates, or ones with fewer levels."
        )
    if isinstance(design.target, LabelledTarget):
        labels = label_columns(design.target)
        labels = labels - labels.mean(axis=0)
        if np.abs(labels - basis @ (basis.T @ labels)).max() < 1e-6:
            raise InputError(
                f"{quoted(design.target.labels.name)} follows wholly from {names}, so no feature's "
                "link to it can be told from theirs. That needs rows that differ only in the label."
            )
