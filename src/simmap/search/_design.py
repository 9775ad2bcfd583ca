"""What a study must allow for: subjects, strata, covariates, and labels that change in time."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.features import Features
from simmap._core.labels import Labels, average_ranks
from simmap.search._adjustment import ROUNDING, Adjustment, Covariates, basis_of
from simmap.search._predictor import label_columns
from simmap.search._resampling import Relabellings, Rows, Shuffles, Subjects, group_means
from simmap.targets import ClassTarget, GradedTarget, LabelledTarget, MatrixTarget, Target

# Smaller bins would leave few ways to shuffle, and larger ones some of the confounding.
SUBJECTS_PER_BIN = 15
# The halves of a smaller stratum, such as a matched pair, could hardly be shuffled.
FEWEST_TO_SPLIT = 6


@dataclass(frozen=True, eq=False)
class Design:
    """A table and its label as they were given, and the form in which they are searched."""

    given: Features
    given_target: Target
    subjects: Subjects
    strata: Labels | None = None
    covariates: Covariates = field(default_factory=lambda: Covariates({}))
    within: bool = False
    """Whether each subject is compared only with itself."""

    @cached_property
    def target(self) -> Target:
        target = self.given_target
        if not (self.within and isinstance(target, GradedTarget)):
            return target
        labels = target.labels
        scores = labels.values if labels.are_numbers else target.positions
        return target_of_changes(self.centred(scores[:, None] * 1.0)[:, 0], target)

    @cached_property
    def features(self) -> Features:
        return self.fitted_on(slice(None))

    def fitted_on(self, rows: Rows | slice) -> Features:
        """All rows' features, adjusted by a fit that saw only these rows."""
        values = self._centred_values
        if self.covariates:
            values = self.adjustment(rows).apply(self.terms, values)
        return replace(self.given, values=values)

    def adjustment(self, rows: Rows | slice) -> Adjustment:
        return Adjustment.fit(self.terms[rows], self._centred_values[rows])

    @cached_property
    def _centred_values(self) -> Floats:
        return self.centred(self.given.values)

    @cached_property
    def terms(self) -> Floats:
        """The covariates as columns of numbers."""
        if not self.covariates:
            return np.empty((self.given.n_samples, 0))
        return self.centred(self.covariates.terms())

    def centred(self, values: Floats) -> Floats:
        """Less each subject's mean, if the study is within subjects."""
        if not self.within:
            return values
        changes = values - group_means(values, self.subjects.codes)[self.subjects.codes]
        # Rounding must not make a constant column vary.
        return np.where(np.abs(changes) > 1e-13 * np.abs(values), changes, 0)

    def on_columns(self, columns: Rows) -> Self:
        return replace(self, given=self.given.take_columns(columns))

    @cached_property
    def bins(self) -> Rows:
        """Each row's group of rows that the strata and covariates give the same expected label."""
        bins = np.zeros(self.given.n_samples, np.intp) if self.strata is None else self.strata.codes
        if not self.covariates:
            return bins
        # A subject's rows must share a bin, unless the label changes among them.
        units = np.arange(len(bins)) if self.within else self.subjects.codes
        first_rows = np.unique(units, return_index=True)[1]
        terms = group_means(self.terms, units)
        expected = _expected_label(terms, self.target.take(first_rows))
        bins = bins[first_rows]
        finer = np.empty_like(bins)
        for stratum in np.unique(bins):
            members = bins == stratum
            finer[members] = _quantile_bins(expected[members])
        return np.unique(np.column_stack([bins, finer]), axis=0, return_inverse=True)[1].ravel()[
            units
        ]

    @cached_property
    def trends_in_bins(self) -> Floats:
        """Orthonormal columns that span what the bins leave of the terms."""
        return basis_of(self.terms - group_means(self.terms, self.bins)[self.bins])

    def for_shuffles(self) -> tuple[Features, Shuffles | Relabellings]:
        """The rows that a permutation test searches, and the shuffles of their target."""
        if not self.within:
            self.subjects.check_one_value_each(self.target)
            if self.strata is not None:
                self.subjects.codes_of(self.strata)
            strata = self.bins[self.subjects.first_rows]
            return self.features, Shuffles(self.target, self.subjects, strata)
        assert isinstance(self.target, LabelledTarget)
        pairs = np.column_stack([self.subjects.codes, self.target.labels.codes])
        cells, first_rows, codes, counts = np.unique(
            pairs, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        is_even = (
            counts == group_means(counts[:, None].astype(np.float64), cells[:, 0])[cells[:, 0], 0]
        ).all()
        if is_even or isinstance(self.target, GradedTarget):
            return self.features, Relabellings(self.target, self.subjects.codes)
        # Swapping one baseline with five later visits would change the class sizes, and the errors
        # with them. So the test takes each subject's mean in each class.
        means = group_means(self.features.values, codes.ravel())
        means -= group_means(means, cells[:, 0])[cells[:, 0]]
        shuffles = Relabellings(ClassTarget(self.target.labels.take(first_rows)), cells[:, 0])
        return Features(means, self.given.names), shuffles


def target_of_changes(changes: Floats, like: GradedTarget) -> GradedTarget:
    """A target for the departures of scores from their subjects' means."""
    # Departures that are equal but for rounding must tie.
    step = 2.0 ** np.floor(np.log2(np.abs(changes).max() * ROUNDING))
    labels = Labels.from_values((changes / step).round() * step + 0.0, like.labels.name)
    return GradedTarget(labels, like.shape)


def _expected_label(terms: Floats, target: Target) -> Floats:
    """The label's fitted value. Many classes, or a matrix, count along their clearest direction."""
    basis = basis_of(terms)
    if not basis.shape[1]:
        return np.zeros(len(terms))
    labels = target.matrix if isinstance(target, MatrixTarget) else label_columns(target)
    fitted = basis.T @ labels
    if isinstance(target, MatrixTarget):
        fitted -= fitted.mean(axis=1, keepdims=True)
    direction = np.linalg.svd(fitted, full_matrices=False)[0][:, 0]
    expected = np.einsum("it,t->i", basis, direction).round(9)
    # The direction's sign is arbitrary, and must not move a bound.
    return expected * (np.sign(np.sum(expected**3).round(9)) or 1)


def _quantile_bins(values: Floats) -> Rows:
    if len(values) < FEWEST_TO_SPLIT:
        return np.zeros(len(values), np.intp)
    n_bins = max(2, len(values) // SUBJECTS_PER_BIN)
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) <= 2 * n_bins and len(values) >= 4 * len(levels):
        return codes
    return ((average_ranks(values) - 0.5) * n_bins / len(values)).astype(np.intp)
