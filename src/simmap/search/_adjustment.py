"""Taking out of the features what covariates such as age and sex explain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap._core.features import winsor_share
from simmap._core.wording import listed, quoted

# Each refit leaves about a twentieth of the tilt that pulling wild values in gave the last.
REFITS = 2
# What is left of a column that is wholly explained is rounding, at most this share of its range.
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Covariates:
    """Named columns: floats are numbers, and anything else is a category."""

    columns: Mapping[str, NDArray[Any]]

    @classmethod
    def of(cls, columns: Any) -> Self:
        """From a frame or a mapping."""
        arrays = {str(name): np.asarray(column) for name, column in columns.items()}
        return cls(
            {name: a if a.dtype.kind == "f" else a.astype(str) for name, a in arrays.items()}
        )

    def __bool__(self) -> bool:
        return bool(self.columns)

    def take(self, rows: NDArray[np.intp]) -> Self:
        return type(self)({name: column[rows] for name, column in self.columns.items()})

    def terms(self, others: "Covariates | None" = None) -> Floats:
        """Rows x terms, for these rows or `others`: each number and its square, and each level."""
        terms = []
        for name, own in self.columns.items():
            given = (others or self).columns[name]
            levels = np.unique(own)
            if own.dtype.kind == "f":
                standard = (given - own.mean()) / (own.std() or 1)
                terms += [standard, standard**2] if len(levels) > 2 else [standard]
                continue
            if len(unknown := np.setdiff1d(given, levels)):
                raise InputError(
                    f"{quoted(name)} is {quoted(unknown[0])} in a new row, and the study knows "
                    f"only {listed(map(quoted, levels))}, so it cannot adjust for that."
                )
            terms += [given == level for level in levels]
        return np.column_stack(terms).astype(np.float64)


def basis_of(terms: Floats) -> Floats:
    """Orthonormal columns that span the centred terms."""
    left, lengths, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    return left[:, lengths > ROUNDING * np.sqrt(len(terms))]


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Each feature's regression on the terms. It never sees the label."""

    centre: Floats
    slopes: Floats
    """Terms x features."""
    left_over: Floats
    """NaN, or the one value that is left of a feature which the terms wholly explain."""

    @classmethod
    def fit(cls, terms: Floats, values: Floats) -> Self:
        centre, means = terms.mean(axis=0), values.mean(axis=0)
        centred, spans = terms - centre, np.ptp(values, axis=0)
        basis = basis_of(terms)
        solver = np.linalg.pinv(basis.T @ centred) @ basis.T
        residuals = values - means - basis @ (basis.T @ (values - means))
        left_over = np.where(np.ptp(residuals, axis=0) <= ROUNDING * spans, means, np.nan)
        # One wild value would tilt a plain fit, and so put the covariate into every other row.
        tamed = _pulled_in(values) - means
        varies = np.ptp(tamed, axis=0) > 0
        slopes = solver @ tamed
        for _ in range(REFITS):
            slopes += solver @ _pulled_in(values - means - centred @ slopes)
        return cls(centre, slopes * varies, left_over)

    def apply(self, terms: Floats, values: Floats) -> Floats:
        """The values that these rows would have with average covariates."""
        adjusted = values - np.einsum("it,tf->if", terms - self.centre, self.slopes)
        return np.where(np.isnan(self.left_over), adjusted, self.left_over)


def _pulled_in(values: Floats) -> Floats:
    count = winsor_share(len(values))
    ordered = np.sort(values, axis=0)
    return np.clip(values, ordered[count], ordered[-1 - count])
