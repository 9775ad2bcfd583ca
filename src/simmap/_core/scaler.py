"""Scaling that is fitted to some rows, and can then be applied to others or undone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.errors import check_choice
from simmap._core.metrics import SCALES
from simmap._kernels.pairwise.maps import scale_rows

# Scaled values below this are rounding noise, which cosine would turn into a direction.
NOISE = 1e-12
# Across a smaller span, the squares in a standard deviation underflow.
TINY_SPAN = 1e-140


@dataclass(frozen=True, eq=False)
class Scaler:
    """For each column, ((x - origin) / unit - centre) * stretch. A constant column becomes 0."""

    scale: str
    low: Floats
    high: Floats
    origin: Floats
    unit: Floats
    centre: Floats | float = 0.0
    stretch: float = 1.0

    @classmethod
    def fit(cls, values: Floats, scale: str) -> Self:
        check_choice("scale", scale, SCALES)
        low, high = values.min(axis=0), values.max(axis=0)
        span = np.where(high > low, high - low, 1)
        if scale == "none":
            return cls(scale, low, high, np.zeros_like(low), np.ones_like(low))
        if scale == "standard":
            mean, spread = values.mean(axis=0), values.std(axis=0)
            tiny = span < TINY_SPAN
            spread[tiny] = ((values[:, tiny] - mean[tiny]) / span[tiny]).std(axis=0) * span[tiny]
            return cls(scale, low, high, mean, np.where(high > low, spread, 1))
        if scale == "unit":
            return cls(scale, low, high, low, span)
        if scale == "symmetric":
            return cls(scale, low, high, low, span, 0.5, 2.0)
        units = values - low
        units /= span
        return cls(scale, low, high, low, span, units.mean(axis=0), 2.0)

    def apply(self, values: Floats) -> Floats:
        """The scaled rows. "none" returns these very values."""
        if self.scale == "none":
            return values
        terms = np.empty((3, values.shape[1]))
        terms[0], terms[1], terms[2] = self.origin, self.unit, self.centre
        scaled = scale_rows(np.ascontiguousarray(values, np.float64), terms, self.stretch, NOISE)
        scaled[:, self.high == self.low] = 0
        return scaled

    def apply_within_range(self, values: Floats) -> Floats:
        """New rows on this scale, held to the range of those that it was fitted to."""
        return self.apply(np.clip(values, self.low, self.high))

    def undo(self, scaled: Floats) -> Floats:
        """Scaled points in the original units."""
        values = (scaled / self.stretch + self.centre) * self.unit + self.origin
        return np.where(self.high > self.low, values, self.low)
