"""Shuffles, half-samples and folds that keep each subject's rows together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, check_count
from simmap._core.features import Features
from simmap._core.labels import Labels
from simmap._core.notes import option
from simmap.targets import ClassTarget, LabelledTarget, Target

Rows = NDArray[np.intp]
Drawn = TypeVar("Drawn")

MOST_REDRAWS = 100
# As in `from_matrix`: distances computed in float32 agree only to their own rounding.
MATRIX_TOLERANCE = 1e-6


def usable_draw(draw: Callable[[np.random.Generator], Drawn], seed: int, number: int) -> Drawn:
    """Draw number `number` of a seed, the same wherever and whenever it is made.

    One that cannot be searched, say with a constant target, is drawn again. The data as given can
    be, so it is still just one among equally likely draws.
    """
    rng = np.random.default_rng((seed, number))
    for _ in range(MOST_REDRAWS):
        try:
            return draw(rng)
        except InputError as error:
            cause = error
    raise InputError(f"There are too few rows or subjects to resample. In a resample: {cause}")


def group_means(values: NDArray[np.float64], codes: Rows) -> NDArray[np.float64]:
    """The mean row of each group. Codes run from 0 with no gaps."""
    counts = np.bincount(codes)
    in_order = values[np.argsort(codes, kind="stable")]
    return np.add.reduceat(in_order, np.cumsum(counts) - counts) / counts[:, None]


@dataclass(frozen=True, eq=False)
class Subjects:
    """The independent units of a table: its subjects or, if none are named, its rows."""

    labels: Labels
    first_rows: Rows

    @classmethod
    def of(cls, features: Features, subjects: ArrayLike | Labels | None) -> Self:
        given = np.arange(features.n_samples) if subjects is None else subjects
        labels = features.labels(given, "subjects")
        if len(labels.levels) < 2:
            raise InputError(f"{labels.name!r} holds a single subject; two or more are needed.")
        # Numbered by first appearance, so that renaming the subjects changes no draw.
        first_rows = np.unique(labels.codes, return_index=True)[1]
        order = np.argsort(first_rows)
        return cls(labels.reordered(order), first_rows[order])

    def __len__(self) -> int:
        return len(self.first_rows)

    @property
    def codes(self) -> Rows:
        """Each row's subject."""
        return self.labels.codes

    def _name(self, row: int) -> str:
        return f"subject {self.labels.values[row : row + 1].tolist()[0]!r} of {self.labels.name!r}"

    def codes_of(self, labels: Labels) -> Rows:
        """Each subject's code under `labels`, which must not vary within a subject."""
        codes = labels.codes[self.first_rows]
        if len(differing := np.flatnonzero(labels.codes != codes[self.codes])):
            row = differing[0]
            first, other = labels.values[[self.first_rows[self.codes[row]], row]].tolist()
            raise InputError(
                f"{labels.name!r} varies within {self._name(row)}: it is both {first!r} and "
                f"{other!r}. Whole subjects are shuffled, so each must have one value. "
                "`simmap.run_study` tests a label that changes within subjects."
            )
        return codes

    def with_changes_in(self, labels: Labels) -> NDArray[np.bool_]:
        """For each subject, whether its rows differ in `labels`."""
        differs = labels.codes != labels.codes[self.first_rows][self.codes]
        return np.bincount(self.codes, differs) > 0

    def check_one_value_each(self, target: Target) -> None:
        if isinstance(target, LabelledTarget):
            self.codes_of(target.labels)
            return
        everyone = np.arange(len(target))
        for row in np.setdiff1d(everyone, self.first_rows):
            own, first = target.block([row, self.first_rows[self.codes[row]]], everyone)
            if np.abs(own - first).max() > MATRIX_TOLERANCE * first.max():
                raise InputError(
                    f"The target matrix varies within {self._name(row)}. Whole subjects are "
                    "shuffled, so all of a subject's rows in the matrix must be equal. "
                    f"Loading the table with {option('per_subject', 'mean')} averages them."
                )

    def _in_target_order(self, target: Target, rng: np.random.Generator, bins: Rows | None) -> Rows:
        """The subjects by their (mean) class or score, then by their bin, ties in random order."""
        order = rng.permutation(len(self))
        if bins is not None:
            order = order[np.argsort(bins[self.first_rows][order], kind="stable")]
        if not isinstance(target, LabelledTarget):
            return order
        means = np.bincount(self.codes, target.labels.codes) / self.labels.counts
        return order[np.argsort(means[order], kind="stable")]

    def half(self, target: Target, rng: np.random.Generator) -> Rows:
        """The rows of a random half of the subjects, rounded up, taken from each class."""
        groups = np.zeros(len(self), dtype=np.intp)
        if isinstance(target, ClassTarget):
            groups = target.labels.codes[self.first_rows]
        order = np.lexsort((rng.random(len(self)), groups))
        sizes = np.bincount(groups)
        places = np.arange(len(self)) - (np.cumsum(sizes) - sizes)[groups[order]]
        return np.flatnonzero(np.isin(self.codes, order[2 * places < sizes[groups[order]]]))

    def check_folds(self, n_folds: int) -> None:
        if check_count("n_folds", n_folds, 2) > len(self):
            raise InputError(f"{len(self)} rows or subjects cannot fill {n_folds} folds.")

    def folds(
        self, target: Target, n_folds: int, rng: np.random.Generator, bins: Rows | None = None
    ) -> Rows:
        """Each row's fold. Subjects are dealt out so that every fold spans the target's range."""
        self.check_folds(n_folds)
        folds = np.empty(len(self), dtype=np.intp)
        rounds = [rng.permutation(n_folds) for _ in range(0, len(self), n_folds)]
        # Classes go round in one fixed order, which spreads even the smallest as far as it goes.
        dealt = np.tile(rounds[0], len(rounds)) if isinstance(target, ClassTarget) else rounds
        folds[self._in_target_order(target, rng, bins)] = np.ravel(dealt)[: len(self)]
        return folds[self.codes]


@dataclass(frozen=True, eq=False)
class Shuffles:
    """The ways to hand each subject another's label, within its stratum."""

    target: Target
    subjects: Subjects
    strata: Rows
    """Each subject's stratum."""

    @property
    def owners(self) -> Rows:
        return self.subjects.codes

    def draw(self, rng: np.random.Generator) -> Target:
        # A label goes to all of its new subject's rows, so subjects may differ in their number.
        donors = np.empty_like(self.strata)
        by_stratum = np.argsort(self.strata, kind="stable")
        donors[by_stratum] = np.lexsort((rng.random(len(donors)), self.strata))
        return self.target.take(self.subjects.first_rows[donors][self.subjects.codes])


@dataclass(frozen=True, eq=False)
class Relabellings:
    """Shuffles for a label that changes within subjects. Each subject is relabelled whole.

    Shuffling a subject's visits one by one would take any drift over time for an effect.
    """

    target: LabelledTarget
    owners: Rows
    """Each row's subject."""

    @property
    def strata(self) -> Rows:
        return np.zeros(1, np.intp)

    def draw(self, rng: np.random.Generator) -> Target:
        labels = self.target.labels
        if isinstance(self.target, ClassTarget):
            # Each subject's own classes change places.
            cells, codes = np.unique(
                self.owners * len(labels.levels) + labels.codes, return_inverse=True
            )
            owners, classes = np.divmod(cells, len(labels.levels))
            swapped = classes[np.lexsort((rng.random(len(cells)), owners))]
            return ClassTarget(replace(labels, codes=swapped[codes], index=None))
        # The scores are centred on each subject, so a change of sign reflects them about its mean.
        signs = rng.choice([-1, 1], self.owners.max() + 1)[self.owners]
        return replace(self.target, labels=Labels.from_values(labels.values * signs, labels.name))
