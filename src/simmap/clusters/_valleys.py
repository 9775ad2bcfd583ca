"""Valleys in the density of rows along a line, and how unlikely they are by chance.

Rows are counted in a sliding Gaussian window, which cannot turn one peak into two. A valley's
depth is the lower of the highest counts on its two sides, less its own, in standard errors.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.special import log_ndtr

from simmap._core.arrays import Flags, Floats
from simmap.clusters._sample import Sample

# The bulk of a line leaves out a few rows at each end, so that strays do not set its length.
_FEWEST_STRAYS, _STRAY_SHARE, _PADDING = 2, 0.002, 0.25
_N_BINS = 256
_BULK_BINS = _N_BINS / (1 + 2 * _PADDING)
# How many standard deviations of each window make up the bulk.
_FINENESS = tuple(11 * 2 ** (step / 2) for step in range(7))
_ROWS_PER_DEVIATION = 3
# However many rows there are, a valley must fall to this share of its peak. A narrow one must
# fall further, since uneven rounding leaves ripples.
_SHALLOWEST, _SHALLOWEST_NARROW, _NARROW = 0.9, 0.5, 24
# Evenly spread rows, the one-peaked case nearest to a valley, have this many chances of one at
# the widest window. tests/clusters/test_valleys.py holds the p-values to it.
_CHANCES = 14.0
_AMPLE_SIDE, _LEAST_ROOM = 100, 0.1
_END_SHARE, _THINNEST_ENDS = 1 / 6, 0.35
# In standard errors: a bell's skewness or flatness gets this far once in a thousand times.
_NO_BELL = 3.3
# A valley is narrow up to this many times its peaks' width. A window's own width at half
# height is 2.35 standard deviations.
_NECK, _HALF_HEIGHT = 1.4, 2.35
# No valley is significant at this depth, however little room there is.
_SLIGHT = 1.2
_LINES_AT_ONCE = 2000


@dataclass(frozen=True)
class Valley:
    """A low place on a line, between two peaks."""

    line: int
    peaks: tuple[float, float]
    bottom: float
    cut: float
    """The middle of the stretch that is nearly as low as the bottom."""
    width: float
    """The standard deviation of the window that shows it."""
    fineness: float
    counts: tuple[float, float, float]
    """The rows in the window at the first peak, the bottom and the second peak."""
    mean_count: float
    """In the same window, over the bulk of the line."""
    narrow: bool
    """Whether, halfway down, it is hardly wider than the peaks are."""

    @property
    def lower_peak(self) -> float:
        return min(self.counts[::2])

    def votes(self, places: Floats) -> list[Floats]:
        """For each peak, what each row adds to its lead over the bottom."""
        first, low, second = (
            np.exp(-0.5 * ((places - at) / self.width) ** 2)
            for at in (self.peaks[0], self.bottom, self.peaks[1])
        )
        return [first - low, second - low]

    def log_p(self, sample: Sample, places: Floats) -> float:
        """The log of the chance of such a valley on one line that has none."""
        depths = (
            min(
                depth(peak, self.counts[1]) / sample.design_effect(votes) ** 0.5,
                sample.steadiness(votes),
            )
            for peak, votes in zip(self.counts[::2], self.votes(places), strict=True)
        )
        # Chance needs a level stretch. A side with few rows has little room for one, and so has
        # a line that thins out towards its ends.
        below = np.mean(places < self.bottom)
        room = min(below, 1 - below) * max(1, sample.n_units / _AMPLE_SIDE)
        low, high = (each.item() for each in bulk(places[None], padding=0))
        outwards = np.abs(2 * places - low - high) / (high - low)
        ends = np.mean((outwards > 1 - _END_SHARE) & (outwards <= 1 + 1e-9)) / _END_SHARE
        level_share = np.clip(room, _LEAST_ROOM, 1) * np.clip(ends, _THINNEST_ENDS, 1)
        return float(_log_p(min(depths), self.fineness) + np.log(level_share))


def depth(peak: Floats | float, bottom: Floats | float) -> Floats:
    """The difference of two counts in standard errors. A count's root has a variance of 1/4.

    >>> round(float(depth(25, 4)), 1)
    4.2
    """
    return np.sqrt(2 * peak + 0.5) - np.sqrt(2 * bottom + 0.5)


def _log_p(depths: Floats | float, fineness: float) -> Floats:
    # Chances grow in proportion to the fineness. A second factor of it shares the error rate out
    # among the windows, and leaves most to the wide ones.
    return log_ndtr(-depths) + np.log(_CHANCES * (fineness / _FINENESS[0]) ** 2)


def bulk(lines: Floats, padding: float = _PADDING) -> tuple[Floats, Floats]:
    """Each line's padded ends, as columns."""
    n_strays = max(_FEWEST_STRAYS, int(_STRAY_SHARE * lines.shape[1]))
    low, high = np.sort(lines, axis=1)[:, [n_strays, -1 - n_strays]].T[:, :, None]
    return low - padding * (high - low), high + padding * (high - low)


class Profiles:
    """The histograms of lines: of the rows' places along each of them."""

    def __init__(self, lines: Floats, n_units: int) -> None:
        low, high = bulk(lines)
        step = np.where(high > low, (high - low) / _N_BINS, np.inf)
        bins = np.clip((lines - low) / step + 1, 0, _N_BINS + 1).astype(np.intp)
        bins += (_N_BINS + 2) * np.arange(len(lines))[:, None]
        counts = np.bincount(bins.ravel(), minlength=len(lines) * (_N_BINS + 2))
        self._counts: NDArray[Any] = counts.reshape(len(lines), -1)[:, 1:-1].astype(np.float32)
        self._low, self._step = low[:, 0], step[:, 0]
        self._n_units, self._share = n_units, n_units / lines.shape[1]

    def valleys(self, most: int) -> list[Valley]:
        """The least likely valley of each line, for the `most` lines where that is least likely."""
        windows = [
            each
            for each in _FINENESS
            if each <= max(self._n_units / _ROWS_PER_DEVIATION, _FINENESS[1])
        ]
        log_p = np.hstack(
            [
                [_log_p(self._depths(batch, each)[1].max(axis=1), each) for each in windows]
                for batch in self._batches()
            ]
        )
        best, window = log_p.min(axis=0), log_p.argmin(axis=0)
        # Dependent rows were counted as the fewest units that they can be, so their depths may be
        # too low by the root of the share.
        lines = np.flatnonzero(best < _log_p(_SLIGHT * self._share**0.5, windows[0]))
        return [
            self._valley(line, windows[window[line]])
            for line in lines[best[lines].argsort()][:most]
        ]

    def lumpy(self) -> Flags:
        """Which lines differ from a bell as two groups would: flat, or skewed with no tail."""
        found = []
        for counts in self._batches():
            n = counts.sum(axis=1, dtype=float) + 1e-9
            x = np.arange(_N_BINS) - ((counts * np.arange(_N_BINS)).sum(axis=1) / n)[:, None]
            terms = counts * x * x
            variance, third, fourth = (
                np.sum(each, axis=1) / n + 1e-9 for each in (terms, terms * x, terms * x * x)
            )
            skewness, kurtosis = np.abs(third) / variance**1.5, fourth / variance**2
            n = n * self._share
            flat = (9 / kurtosis - 3) * np.sqrt(n / 24) > _NO_BELL
            # Kurtosis less squared skewness is 1 for two points, 3 for a bell, more with a tail.
            short = kurtosis - skewness**2 < np.maximum(3.5, 0.6 * kurtosis)
            found.append(flat | (short & (skewness * np.sqrt(n / 6) > _NO_BELL)))
        return np.concatenate(found)

    def _batches(self) -> list[Floats]:
        return np.split(self._counts, range(_LINES_AT_ONCE, len(self._counts), _LINES_AT_ONCE))

    def _depths(self, counts: Floats, fineness: float) -> tuple[Floats, Floats]:
        """The count in the window at each place, and the depth of the valley there."""
        sigma = _BULK_BINS / fineness
        while sigma > 3:
            counts, sigma = counts[:, ::2] + counts[:, 1::2], sigma / 2
        # Scaled so that a count's variance equals its mean, as in a window with sharp edges.
        smooth = gaussian_filter1d(counts * (2 * np.pi**0.5 * sigma), sigma, mode="constant")
        left, right = (np.maximum.accumulate(each, axis=1) for each in (smooth, smooth[:, ::-1]))
        peaks = np.minimum(left, right[:, ::-1])
        low = smooth < peaks * (_SHALLOWEST if fineness < _NARROW else _SHALLOWEST_NARROW)
        return smooth, low * depth(peaks * self._share, smooth * self._share)

    def _valley(self, line: int, fineness: float) -> Valley:
        counts, depths = (each[0] for each in self._depths(self._counts[line, None], fineness))
        bottom = int(depths.argmax())
        shallower = np.r_[-1, np.flatnonzero(depths < depths[bottom] - 1), len(depths)]
        after = np.searchsorted(shallower, bottom)
        cut = (shallower[after - 1] + shallower[after]) / 2
        level = min(counts[:bottom].max(), counts[bottom:].max())
        first, second = (
            bottom - _first_peak(counts[bottom::-1], level),
            bottom + _first_peak(counts[bottom:], level),
        )
        high = counts > (level + counts[bottom]) / 2
        runs = np.r_[0, np.cumsum(high[1:] != high[:-1])]
        valley_width, *peak_widths = np.bincount(runs)[runs[[bottom, first, second]]]
        blur = _HALF_HEIGHT * len(counts) / (1 + 2 * _PADDING) / fineness
        step = self._step[line] * _N_BINS / len(counts)
        x = (self._low[line] + (np.array([first, second, bottom, cut]) + 0.5) * step).tolist()
        return Valley(
            int(line),
            (x[0], x[1]),
            x[2],
            x[3],
            self._step[line] * _BULK_BINS / fineness,
            fineness,
            (counts[first], counts[bottom], counts[second]),
            2 * np.pi**0.5 * self._counts[line].sum() / fineness,
            valley_width**2 < _NECK**2 * (min(peak_widths) ** 2 - blur**2),
        )


def _first_peak(counts: Floats, level: float) -> int:
    return int(((counts >= level) & (np.diff(counts, append=0) <= 0)).argmax())
