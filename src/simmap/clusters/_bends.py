"""Tell a valley from the shadow of a bend.

Seen from the side, an S or a ring piles up where it turns, and so shows peaks with valleys
between them. Those valleys are crossed by a narrow ridge, which shows in a second direction.
"""

import numpy as np
from scipy.special import chdtrc, digamma, ndtr

from simmap._core.arrays import Floats, Positions
from simmap.clusters._sample import Sample, product
from simmap.clusters._valleys import Valley, depth

# The chance that one sign of a bend shows, in any direction, between two plain groups.
# The signs of a real bend grow with the rows, so past this many the chance can be made smaller.
_LEVEL, _AMPLE_ROWS = 0.03, 130
_ENOUGH_ROWS, _MOST_ROWS, _MOST_VALUES, _MOST_LINES = 500, 3000, 400_000, 32
_FEWEST_ROWS = 10
# A direction that the line explains this well has nothing of its own to show.
_OWN_SPREAD = 0.02
_N_AHEAD, _N_STRETCHES = 4, 6
# A folded piece keeps about this share of a line's mean count, and a valley with a quarter of
# that is as good as empty. A neck falls to the same share of its peaks.
_THINNEST_RIDGE, _NECK_IN_A_PLANE = 1 / 3, 1 / 2
# Depths in standard errors. The second is higher, as a ridge's width is estimated too; and as
# that estimate is rough, it is measured from this share of the peak.
_BELOW_ANY_RIDGE, _BELOW_THIS_RIDGE, _MARGIN = 3.2, 4.0, 0.75


def is_bend(
    valley: Valley, sample: Sample, x: Floats, others: Floats, *, suspected: bool, wary: bool = True
) -> bool:
    """Whether a ridge may cross the valley in `x`, in the plane of x and any of the `others`.

    `suspected` says that this sample has shown a bend before. If `wary`, a ridge is taken to be
    two standard errors narrower than it seems.
    """
    share = 1 / max(map(sample.design_effect, valley.votes(x)))
    peak, bottom = valley.lower_peak * share, valley.counts[1] * share
    ridge = min(peak, _THINNEST_RIDGE * valley.mean_count * share)
    if bottom < ridge / 4 and depth(ridge, bottom) > _BELOW_ANY_RIDGE:
        return False
    # A ridge is longer than the folds are thick. A short, deep valley is a neck between two parts.
    # With a third direction to turn in, a coil can look the same, so the neck must be thinner.
    neck = _NECK_IN_A_PLANE if sample.points.shape[1] <= 2 and not suspected else _THINNEST_RIDGE
    if valley.narrow and depth(neck * peak, bottom) > _BELOW_ANY_RIDGE:
        return False
    rows = sample.evenly(share)[: np.clip(_MOST_VALUES // len(others), _ENOUGH_ROWS, _MOST_ROWS)]
    rows = rows[x[rows].argsort()]
    x, others = x[rows], others[:, rows]
    y = _about_line(others, x)
    own = np.flatnonzero(y.std(axis=1) > _OWN_SPREAD * others.std(axis=1))
    if not len(own):
        return False
    level = _LEVEL / len(own) * min(1, _AMPLE_ROWS / len(x)) ** 2
    own = own[_most_dependent(y[own])]
    others, y = others[own], y[own]
    bent = np.minimum(_sides_are_curved(valley, x, y), _middle_stands_out(valley, x, y)) < level
    if not bent.any() and not suspected:
        return False
    gain, error = _narrowing(valley, x, others[bent] if bent.any() else others)
    narrowing = np.exp(np.clip(gain, np.log(_MARGIN), 100) + 2 * error * wary)
    return bool(depth(_MARGIN * peak / narrowing, bottom) < _BELOW_THIS_RIDGE)


def _most_dependent(y: Floats) -> Positions:
    """The few lines whose level or spread changes most from one stretch of the rows to another."""
    starts = np.linspace(0, y.shape[1], _N_STRETCHES, endpoint=False).astype(np.intp)
    change = np.zeros(len(y))
    for each in (y, np.abs(y - y.mean(axis=1, keepdims=True))):
        sums = np.add.reduceat(each - each.mean(axis=1, keepdims=True), starts, axis=1)
        change += (sums**2).sum(axis=1) / (each.var(axis=1) + 1e-300)
    return np.argsort(-change)[:_MOST_LINES]


def _sides_are_curved(valley: Valley, x: Floats, y: Floats) -> Floats:
    """For each y, a p-value: on a side of the valley, does y follow x, but not in a line?"""
    curvature, n_terms, closeness, n_rows = np.zeros(len(y)), 0, np.zeros(len(y)), 0
    for side in (x < valley.cut, x >= valley.cut):
        if (n := int(side.sum())) < _FEWEST_ROWS:
            continue
        ranks, along = _ranks(_about_line(y[:, side], x[side])), (np.arange(n) + 0.5) / n
        # Cosines of ranks are uncorrelated. These pairs show an arch, a fork, and a ring.
        for a, b in ((2, 1), (1, 2), (2, 2)):
            curvature += 4 * product(np.cos(np.pi * b * ranks), np.cos(np.pi * a * along)) ** 2 / n
            n_terms += 1
        # On thin strands, however many, one of the next few rows is close by.
        ahead = np.lib.stride_tricks.sliding_window_view(ranks, _N_AHEAD + 1, axis=1)
        nearest = np.abs(ahead[..., 1:] - ahead[..., :1]).min(axis=2)
        by_chance = (_N_AHEAD + 3) / (2 * (_N_AHEAD + 1) * (_N_AHEAD + 2)) + 0.5 / n
        closeness += (1 - nearest / by_chance).sum(axis=1)
        n_rows += n - _N_AHEAD
    if not n_rows:
        return np.ones(len(y))
    return np.minimum(chdtrc(n_terms, curvature), ndtr(-closeness / n_rows**0.5))


def _middle_stands_out(valley: Valley, x: Floats, y: Floats) -> Floats:
    """For each y, a p-value: do the rows between the peaks lie apart, or closer together?"""
    first, second = valley.peaks
    middle = np.abs(x - (first + second) / 2) < (second - first) / 3
    n = int(middle[:-1].sum())
    if not 3 < n < len(x) - 3:
        return np.ones(len(y))
    weight = n / (1 - n / len(x))
    waves = np.cos(np.pi * np.arange(1, 5)[:, None, None] * _ranks(y)[:, middle]).mean(axis=2)
    steps = _ranks(np.abs(np.diff(y)))[:, middle[:-1]].mean(axis=1) - 0.5
    # A rank's variance is 1/12, and successive steps, which share a row, add a third to it.
    return np.minimum(
        chdtrc(len(waves), 2 * weight * (waves**2).sum(axis=0)), ndtr(steps * (9 * weight) ** 0.5)
    )


def _narrowing(valley: Valley, x: Floats, others: Floats) -> tuple[float, float]:
    """The log of how much closer packed the valley's rows are than a peak's, and its error."""
    spreads, sizes = [], []
    for at in (valley.peaks[0], valley.bottom, valley.peaks[1]):
        away = np.abs(x - at)
        zone = away <= max(valley.width, np.sort(away)[_FEWEST_ROWS - 1])
        y = np.sort([others[:, zone], _about_line(others[:, zone], x[zone])])
        # The mean log spacing measures the entropy, which also suits rows on several strands.
        spacing = np.log(np.maximum(np.diff(y), 1e-300)).mean(axis=2).min(axis=0)
        spreads.append(spacing + digamma(zone.sum() + 1))
        sizes.append(zone.sum())
    densities = np.log(valley.counts[::2])[:, None] - spreads[::2]
    gain = (np.log(valley.lower_peak) - densities.min(axis=0) - spreads[1]).max()
    return gain, (1 / sizes[1] + 1 / min(sizes[::2])) ** 0.5


def _about_line(y: Floats, x: Floats) -> Floats:
    x = x - x.mean()
    return y - np.outer(product(y, x) / ((x * x).sum() or 1), x)


def _ranks(y: Floats) -> Floats:
    ranks = np.empty(y.shape)
    np.put_along_axis(ranks, y.argsort(axis=1), (np.arange(y.shape[1]) + 0.5) / y.shape[1], axis=1)
    return ranks
