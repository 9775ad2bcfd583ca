"""From a dataset to the design of its study."""

from typing import Any

import numpy as np

from simmap._core.errors import InputError
from simmap._core.notes import DesignWarning, Note, option
from simmap._core.wording import counted, listed, quoted
from simmap.loading import Dataset
from simmap.search._adjustment import Covariates, basis_of
from simmap.search._design import Design
from simmap.search._predictor import label_columns
from simmap.search._resampling import Rows, Subjects
from simmap.targets import LabelledTarget

# A label that changes in fewer of the subjects who have several rows is likelier a slip.
LEAST_SHARE_CHANGING = 0.25


def design_of(data: Dataset, *, adjusts_strata: bool) -> tuple[Design, Rows, list[Note]]:
    """The design, the dataset's rows that it holds, and what the user must be told of it."""
    if data.target is None:
        ways = [option(name) for name in ("classes", "graded", "matrix")]
        raise InputError(f"A study needs a target: load the table with {listed(ways, last='or')}.")
    features, target, notes = data.features, data.target, []
    subjects = Subjects.of(features, data.subjects)
    strata = None if data.strata is None else features.labels(data.strata, "strata")
    columns: dict[Any, Any] = dict(data.covariates.items())
    if strata is not None and adjusts_strata:
        columns.setdefault(strata.name, strata.values.astype(str))
    covariates, rows = Covariates.of(columns), np.arange(features.n_samples)

    within = False
    if isinstance(target, LabelledTarget):
        changes = subjects.with_changes_in(target.labels)
        n_repeated = np.count_nonzero(subjects.labels.counts > 1)
        within = changes.sum() >= max(2, LEAST_SHARE_CHANGING * n_repeated)
    if within:
        assert isinstance(target, LabelledTarget)
        label = quoted(target.labels.name)
        text = f"{label} changes within subjects, so each subject is compared with itself."
        if not changes.all():
            text += f" Left out, since theirs does not: {counted((~changes).sum(), 'subject')}."
            rows = np.flatnonzero(changes[subjects.codes])
            features, target = features.take_rows(rows), target.take(rows)
            subjects = Subjects.of(features, subjects.labels.take(rows))
            strata, covariates = strata and strata.take(rows), covariates.take(rows)
        notes.append(Note(text, None if changes.mean() > 0.5 else DesignWarning))
    design = Design(features, target, subjects, strata, covariates, bool(within))
    if covariates:
        _check_room(design)
        notes.append(Note(f"Every figure allows for {listed(map(quoted, covariates.columns))}."))
    return design, rows, notes


def _check_room(design: Design) -> None:
    """Refuse covariates that leave nothing to study."""
    basis, names = basis_of(design.terms), listed(map(quoted, design.covariates.columns))
    if 2 * basis.shape[1] >= len(basis):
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
