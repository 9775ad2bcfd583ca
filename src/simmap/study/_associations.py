"""How a feature goes with the label, and how sure that is, by leaving out each subject."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.labels import average_ranks
from simmap.search._adjustment import basis_of
from simmap.search._design import Design
from simmap.search._predictor import MOST_PAIRED_ROWS, label_columns
from simmap.search._resampling import Rows
from simmap.targets import ClassTarget, GradedTarget

# A value further from the median than this many times the 10-90% range is held there. Normal data
# never gets that far (7.7 SD).
FENCE = 3
# About a class's own median it may stand closer (3.8 SD), since no effect lies between.
CLASS_FENCE = 1.5


@dataclass(frozen=True)
class Effect:
    size: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Observations:
    """Features and label as they are compared: row by row or, under a matrix, pair by pair."""

    design: Design
    features: Floats
    labels: Floats
    terms: Floats
    owners: Rows
    """One or two rows, of each observation's subjects."""

    @classmethod
    def of(cls, design: Design, columns: Rows) -> Self:
        target, codes = design.target, design.subjects.codes
        given = design.given.values.take(columns, axis=1)
        if isinstance(target, ClassTarget):
            for members in label_columns(target).T > 0:
                given[members] = _fenced(given[members], CLASS_FENCE)
            values = design.centred(given)
            return cls(
                design, values, design.centred(label_columns(target)), design.terms, codes[None]
            )
        if isinstance(target, GradedTarget):
            values = design.centred(_fenced(given))
            ranks = np.column_stack([average_ranks(column) for column in values.T])
            return cls(design, ranks, label_columns(target), design.terms, codes[None])
        some = np.arange(0, len(codes), 1 + len(codes) // MOST_PAIRED_ROWS)
        first, second = (some[side] for side in np.nonzero(np.less.outer(codes[some], codes[some])))
        values = _fenced(design.features.values[:, columns])
        gaps, truth = np.abs(values[first] - values[second]), target.values[first, second]
        return cls(design, gaps, truth[:, None], gaps[:, :0], codes[np.array([first, second])])

    def link(self, feature: int, label: int, given: list[int] | None = None) -> float:
        """The correlation in standard errors, with covariates and `given` features fixed."""
        z, error, n_subjects = self._jackknife(feature, label, given or [], as_difference=False)
        return _as_normal(z / error, n_subjects - 1) if error > 0 else float(np.sign(z) * 1e9)

    def effect(self, feature: int, label: int) -> Effect:
        """Hedges' g of a class against the rest, or else a correlation."""
        from scipy.special import stdtrit

        is_difference = isinstance(self.design.target, ClassTarget)
        size, error, n_subjects = self._jackknife(feature, label, [], as_difference=is_difference)
        degrees = n_subjects - 1.0
        if is_difference and not self.design.within:
            # Welch's, since the spread of a class of three is hardly known.
            n_own = self.labels[self.design.subjects.first_rows, label].sum()
            sizes = np.maximum([n_own, n_subjects - n_own], 2)
            degrees = np.sum(1 / sizes) ** 2 / np.sum(1 / sizes**2 / (sizes - 1))
        ends = size + stdtrit(degrees, 0.975) * error * np.array([0, -1, 1])
        return Effect(*(ends if is_difference else np.tanh(ends)).tolist())

    def _jackknife(
        self, feature: int, label: int, given: list[int], *, as_difference: bool
    ) -> tuple[float, float, int]:
        x, y = self.features[:, feature], self.labels[:, label]
        x, y = ((each - each.mean()) / unit for each, unit in ((x, np.ptp(x) or 1), (y, 1)))
        others = self.features[:, given]
        held = np.column_stack([self.terms, others / np.maximum(np.ptp(others, axis=0), 1e-300)])
        basis = basis_of(held) if held.shape[1] else held
        x, y = (each - basis @ (basis.T @ each) for each in (x, y))
        terms = np.array([np.ones_like(x), x, y, x * x, x * y, y * y])
        n_subjects = len(self.design.subjects)
        own = sum(np.array([np.bincount(o, t, n_subjects) for t in terms]) for o in self.owners)
        own = np.asarray(own)[:, np.asarray(own)[0] > 0]
        total, n_subjects = terms.sum(axis=1, keepdims=True), own.shape[1]
        n, sx, sy, xx, xy, yy = np.hstack([total, total - own])
        with np.errstate(all="ignore"):
            xx, xy, yy = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n
            if as_difference:
                n_means = n_subjects - np.minimum(np.arange(len(n)), 1) if self.design.within else 1
                free = np.maximum(n - n_means - 1 - basis.shape[1], 1)
                values = xy / yy / np.sqrt(np.maximum(xx - xy * xy / yy, 1e-24) / free)
                values *= 1 - 3 / (4 * max(n_subjects - 2, 2) - 1)
            else:
                values = np.arctanh(
                    np.clip(xy / np.sqrt(np.maximum(xx * yy, 1e-24)), -0.999999, 0.999999)
                )
        values = np.nan_to_num(values, posinf=0, neginf=0)
        # Each fixed term was fitted with the left-out subject in, and so hides some spread.
        hidden = n[0] / max(n[0] - basis.shape[1], 1)
        return (
            float(values[0]),
            float(np.sqrt(hidden * (n_subjects - 1) * values[1:].var())),
            n_subjects,
        )


def _fenced(values: Floats, fence: float = FENCE) -> Floats:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0)
    reach = np.where(high > low, fence * (high - low), np.inf)
    return np.clip(values, middle - reach, middle + reach)


def _as_normal(t: float, degrees: int) -> float:
    """The normal score that is as rare as this value of Student's t."""
    from scipy.special import ndtri, stdtr

    return float(-np.sign(t) * ndtri(max(stdtr(degrees, -abs(t)), 1e-300)))
