"""Small statistics, and a record of features that says why any of them is missing."""

from dataclasses import dataclass, field
from functools import lru_cache
from math import isnan, nan, sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simmap._core.arrays import Floats, Positions

if TYPE_CHECKING:
    import pandas as pd

# Two points always lie on a line.
FEWEST_FOR_A_FIT = 3


def mean(values: Floats) -> float:
    return float(values.sum()) / len(values) if len(values) else nan


def sd(values: Floats) -> float:
    """The sample standard deviation."""
    if len(values) < 2:
        return nan
    deviations = values - mean(values)
    return sqrt(float((deviations * deviations).sum()) / (len(values) - 1))


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else nan


STATISTICS = {
    "mean": mean,
    "sd": sd,
    "max": lambda values: values.max() if len(values) else nan,
    "min": lambda values: values.min() if len(values) else nan,
}


@dataclass
class Measures:
    """Named values in order. Each NaN among them has a reason."""

    values: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: float, reason_if_nan: str) -> None:
        self.values[name] = float(value)
        if isnan(value):
            self.reasons[name] = reason_if_nan

    def describe(self, pattern: str, values: Floats, what: str, *statistics: str) -> None:
        """Add statistics of `values`, which are `what`; `pattern` has {} for each one's name."""
        reason = f"fewer than two {what}" if len(values) else f"no {what}"
        for statistic in statistics:
            self.add(pattern.format(statistic), STATISTICS[statistic](values), reason)

    def update(self, other: "Measures", prefix: str = "") -> None:
        for name, value in other.values.items():
            self.add(prefix + name, value, other.reasons.get(name, ""))

    def blame(self, reason: str) -> None:
        """Put every missing value down to one underlying cause."""
        self.reasons = dict.fromkeys(self.reasons, reason)

    def to_series(self, **settings: object) -> "pd.Series":
        import pandas as pd

        series = pd.Series(np.array(list(self.values.values())), index=_index(*self.values).copy())
        series.attrs = {"reasons": self.reasons, "settings": settings}
        return series


# Making an index of names takes a tenth as long as analysing a short recording.
@lru_cache(maxsize=8)
def _index(*names: str) -> "pd.Index":
    import pandas as pd

    return pd.Index(names)


class Lines(NamedTuple):
    """One least-squares line for each group; NaN where it has too few points."""

    slope: Floats
    error: Floats
    """The root mean square of the residuals."""


@dataclass(frozen=True)
class Groups:
    """Items that belong to numbered groups, such as frames to words. Empty groups give NaN."""

    ids: Positions
    """Each item's group, ascending."""
    sizes: Positions

    @classmethod
    def of_sizes(cls, sizes: Positions) -> "Groups":
        return cls(np.arange(len(sizes)).repeat(sizes), sizes)

    def mean(self, values: Floats) -> Floats:
        sums = np.bincount(self.ids, values, len(self.sizes))
        return sums / np.where(self.sizes, self.sizes, nan)

    def first(self, values: Floats) -> Floats:
        return self._at(values, self.sizes.cumsum() - self.sizes)

    def last(self, values: Floats) -> Floats:
        return self._at(values, self.sizes.cumsum() - 1)

    def at_highest(self, values: Floats, key: Floats) -> Floats:
        """Each group's value at the item where `key` is highest."""
        return self.last(values[np.lexsort((key, self.ids))])

    def lines(self, x: Floats, y: Floats) -> Lines:
        x, y = x - self.mean(x)[self.ids], y - self.mean(y)[self.ids]
        slope = self.mean(x * y) / np.where(self.sizes >= FEWEST_FOR_A_FIT, self.mean(x * x), nan)
        return Lines(slope, np.sqrt(self.mean((y - slope[self.ids] * x) ** 2)))

    def _at(self, values: Floats, positions: Positions) -> Floats:
        return np.append(values, nan)[np.where(self.sizes, positions, -1)]


def trend(x: Floats, y: Floats) -> tuple[float, float, float]:
    """The slope of y over x, the root mean square error of that line, and the correlation."""
    if len(x) < FEWEST_FOR_A_FIT:
        return nan, nan, nan
    # Starting from the first value makes a constant exactly zero, so that it has no correlation.
    x, y = x - mean(x), y - y[0]
    y -= mean(y)
    xx, xy, yy = mean(x * x), mean(x * y), mean(y * y)
    return xy / xx, sqrt(max(yy - xy * xy / xx, 0)), ratio(xy, sqrt(xx * yy))
