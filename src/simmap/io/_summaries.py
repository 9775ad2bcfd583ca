"""Rows of means, totals and the like, told by their values, which would pass for samples.

Each row is compared with the statistics of the rows above it: all of them, those of one group, and
those since the last summary. A row that agrees in most columns, up to its rounding, is a summary if
a sample would hardly ever agree so well by chance.
"""

import re
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.arrays import Flags, Floats, Positions
from simmap._core.errors import InputError
from simmap._core.wording import numbered, quoted

# How much of a table is looked at. A longer one than TALL was not written by hand, and gets only
# the look for means and totals of all its rows.
COLUMNS, LABEL_COLUMNS, GROUPS, FIRST_ROWS, LAST_ROWS, MEDIAN_ROWS = 8, 6, 12, 500, 24, 8
TALL, TALL_COLUMNS = 10_000, 3
FEWEST_ROWS = 3
# Rows of an unknown statistic, such as a quartile, may stand between the data and a known one.
LAGS = np.arange(3)
# The chance that is allowed for calling a sample a summary: for any row, for one that stands out
# by its labels, or as the last by its size; and for one that is called "Total" or "Mean".
CHANCE, CHANCE_IF_ODD, CHANCE_IF_NAMED = 1e-5, 1e-3, np.inf
# Half a unit of the last digit, and a little for data that was rounded after it was summarised.
ROUNDING, ROUNDING_IF_NAMED = 0.7, 0.02
_NAMED = re.compile(r"(?:grand )?(?:totals?|sum|mean|average|avg)\W*", re.IGNORECASE)
# In the order of `_statistics`. A sample may well hold every minimum, so the last three, the
# extremes and the count, tell only in a row whose labels are odd.
_TOTAL, _MEDIAN, _TELLING = 1, 6, 7


def refuse_summary_rows(frame: pd.DataFrame, name: str) -> None:
    """Refuse a table with rows that summarise others. The message gives them by their index."""
    if rows := summary_rows(frame):
        words = [cell for cell in frame.iloc[rows[0], :LABEL_COLUMNS] if isinstance(cell, str)]
        places = numbered("row", frame.index[rows].tolist(), most=12)
        raise InputError(
            f"{name}: {places}{f' ({quoted(words[0])})' if words else ''} "
            f"{'holds' if len(rows) == 1 else 'hold'} totals, means or other statistics of the "
            "other rows, and would count as data. Delete every row that is not a sample."
        )


def summary_rows(frame: pd.DataFrame) -> list[int]:
    """The positions of the rows that summarise others.

    >>> voices = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)))
    >>> summary_rows(pd.concat([voices, voices.agg(["mean", "std"]).round(3)]))
    [20, 21]
    """
    numeric = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"][::-1]
    is_wide = len(numeric) >= 4 * COLUMNS
    rows = _summaries_in(frame, numeric[::2] if is_wide else numeric)
    # A wide table has other columns to confirm it on, and two slips of chance do not coincide.
    if rows and is_wide and set(rows).isdisjoint(_summaries_in(frame, numeric[1::2])):
        return []
    return rows


def _summaries_in(frame: pd.DataFrame, numeric: list[int]) -> list[int]:
    values = _varied_columns(frame, numeric)
    if not len(values) or len(frame) <= FEWEST_ROWS:
        return []
    n_rows, labels = len(frame), frame.iloc[:, :LABEL_COLUMNS]
    if frame.index.dtype.kind == "O":
        labels = labels.assign(**{"": frame.index.to_flat_index()})
    with np.errstate(all="ignore"):
        if n_rows > TALL:
            return _Search(values, labels).all_rows(np.ones((1, n_rows), bool))
        groups = _groups(frame)
        found = _Search(values, labels).all_rows(groups)
        from_top = found or _Search(values[:, ::-1], labels[::-1]).all_rows(groups[:1])
    return found or sorted(n_rows - 1 - at for at in from_top)


def _varied_columns(frame: pd.DataFrame, numeric: list[int]) -> Floats:
    """Some columns of measurements, a row each. From the right, to pass over ids and codes."""
    wanted = TALL_COLUMNS if len(frame) > TALL else COLUMNS
    columns = []
    for at in numeric[:: max(1, len(numeric) // (2 * wanted))]:
        column = frame.iloc[:, at].to_numpy(np.float64, na_value=np.nan)
        sample = column[:: max(1, len(column) // FIRST_ROWS)]
        if len(np.unique(sample[np.isfinite(sample)])) > 2:
            columns.append(column)
        if len(columns) == wanted:
            break
    values = np.array(columns)
    values[np.isinf(values)] = np.nan
    return values


def _groups(frame: pd.DataFrame) -> Flags:
    """All rows, then the rows of each value of the outer columns that have few values."""
    groups = [np.ones(len(frame), bool)]
    width = frame.shape[1]
    for at in sorted({*range(min(width, LABEL_COLUMNS)), width - 1}):
        codes, levels = pd.factorize(frame.iloc[:, at])
        common = np.flatnonzero(np.bincount(codes[codes >= 0]) >= FEWEST_ROWS)
        if len(levels) - len(common) <= LAST_ROWS and len(groups) + len(common) <= GROUPS:
            groups += [codes == code for code in common]
    return np.array(groups)


def _statistics(values: Floats, cuts: Positions) -> Floats:
    """Each statistic of values[..., :cut], for each of the rising cuts along the last axis."""

    def running(ufunc: np.ufunc, terms: NDArray[np.generic]) -> Floats:
        parts = ufunc.reduceat(terms[..., : cuts[-1]], [0, *cuts[:-1]], axis=-1, dtype=np.float64)
        return ufunc.accumulate(parts, axis=-1)

    known = ~np.isnan(values)
    # Measured from a value of their own, the squares do not cancel.
    origin = np.take_along_axis(values, known.argmax(axis=-1)[..., None], axis=-1)
    offsets = np.where(known, values - origin, 0)
    count, total = running(np.add, known), running(np.add, offsets)
    count[count < FEWEST_ROWS] = np.nan
    mean = origin + total / count
    variance = (running(np.add, offsets**2) - total**2 / count) / (count - 1)
    sd, median = np.sqrt(variance), np.full_like(mean, np.nan)
    for at in range(len(cuts))[-MEDIAN_ROWS:] if values.shape[-1] <= TALL else ():
        n_known = np.nan_to_num(count[..., at, None], nan=1).astype(np.intp)
        middle = np.concatenate([(n_known - 1) // 2, n_known // 2], axis=-1)
        median[..., at] = np.take_along_axis(np.sort(values[..., : cuts[at]]), middle, -1).mean(-1)
    of_population, of_mean = sd * np.sqrt(1 - 1 / count), sd / np.sqrt(count)
    extremes = running(np.fmin, values), running(np.fmax, values)
    return np.array(
        [mean, mean * count, sd, of_population, of_mean, variance, median, *extremes, count]
    )


def _last_digit(values: Floats) -> Floats:
    """The unit of the last digit that each number was written with; the seventh at the finest."""
    size = 10.0 ** np.floor(np.log10(np.abs(values) + (values == 0)))
    unit = size * 1e-6
    for digits in range(5, -1, -1):
        steps = values / size * 10**digits
        unit = np.where(np.abs(steps - np.round(steps)) < 1e-7, size / 10**digits, unit)
    return np.minimum(unit, np.maximum(1, size * 1e-6))


def _own_shares(values: Floats) -> Floats:
    """The share of each column's spread that those before it leave open: a copy tells nothing."""
    # Clipped, since a row of totals would make all columns look alike.
    low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=1, keepdims=True)
    clipped = np.where(np.isnan(values), middle, np.clip(values, low, high))
    centred = clipped - clipped.mean(axis=1, keepdims=True)
    units = np.nan_to_num(centred / np.linalg.norm(centred, axis=1, keepdims=True))
    shares = np.abs(np.diagonal(np.linalg.qr(units.T)[1]))
    return np.pad(shares, (0, len(values) - len(shares)))


class _Search:
    """`values` has a row for each column of the table."""

    def __init__(self, values: Floats, labels: pd.DataFrame) -> None:
        self.values, self.labels, self.n_rows = values, labels, values.shape[1]

    def all_rows(self, groups: Flags) -> list[int]:
        found: list[int] = []
        positions = np.arange(self.n_rows)
        last = positions[-LAST_ROWS:]
        while len(found) < LAST_ROWS:
            kept = ~np.isin(positions, found)
            start = found[-1] + 1 if found else 0
            near = np.union1d(positions[start:][:FIRST_ROWS], last)
            blocks = [kept & (positions >= at) for at in {0, start, self._block_start(found)}]
            rows = self.summaries(np.array(blocks), near[kept[near]], 1)
            if len(groups) > 1:
                rows += self.summaries(groups[1:] & kept, last[kept[last]], len(groups))
            if not rows:
                break
            found.append(min(rows))
        # Odd rows beside a summary hold statistics that are not known here.
        odd = set(last[self._look_of(last)[0]].tolist()) if found else set()
        while beside := {at for at in odd if at - 1 in found or at + 1 in found} - set(found):
            found += beside
        return sorted(found)

    @staticmethod
    def _block_start(found: list[int]) -> int:
        """Where the samples begin that the latest run of summaries follows."""
        return max(
            (at + 1 for at in found[:-1] if at + 1 not in found and at < found[-1]), default=0
        )

    def summaries(self, sets: Flags, rows: Positions, n_tried: int) -> list[int]:
        """Those of the rows that summarise the members above them of one of the sets."""
        rows = rows[rows >= FEWEST_ROWS]
        if not len(rows):
            return []
        ends = rows - LAGS[:, None]
        cuts = np.unique(ends)
        table = _statistics(np.where(sets[:, None], self.values, np.nan), cuts)
        # Statistic x set x column x lag x row.
        expected = table[..., np.searchsorted(cuts, ends)]
        cells = self.values[:, rows]
        odd, named = self._look_of(rows)
        slack = np.maximum(ROUNDING * _last_digit(cells), ROUNDING_IF_NAMED * np.abs(cells) * named)
        agree = np.abs(expected - cells[:, None]) <= slack[:, None]
        n_filled, n_agree = np.isfinite(cells).sum(axis=0), agree.sum(axis=2)
        likely = 2 * n_agree > n_filled
        likely[_TELLING:] &= odd
        statistic, among, lag, at = np.nonzero(likely)
        if not len(at):
            return []

        sample = self.values[:, :: max(1, self.n_rows // FIRST_ROWS)]
        mean, _, sd = expected[:3, among, :, lag, at].transpose(1, 2, 0)
        # Values crowd more closely than the SD says where a few lie far out.
        spread = np.ptp(np.nanquantile(sample, [0.1, 0.9], axis=1), axis=0)[:, None]
        sd = np.fmin(sd, spread)
        width, cell = 2 * slack[:, at], cells[:, at]
        # The peak of a bell, and for a total, which lies far out, the tail of Cauchy's; or else
        # the share of samples that are as near, but for the row, a median's and a second summary.
        is_far = (statistic == _TOTAL) & (np.abs(cell - mean) > 2 * spread) & (sd > 0)
        smooth = 0.4 * width / np.where(is_far, (cell - mean) ** 2 / spread, sd)
        n_near = (np.abs(sample[:, None] - cells[..., None]) <= slack[..., None]).sum(axis=-1)
        crowded = (n_near[:, at] - 3) / sample.shape[1]
        by_column = np.fmin(np.maximum(smooth, crowded) / _own_shares(sample)[:, None], 1)
        # Values at a floor or a ceiling tie in many columns at once, and can be the median of each.
        is_tied = (sample[:, None] == cells[..., None]).sum(axis=-1) > 2
        by_column[(is_tied & ~odd)[:, at] & (statistic == _MEDIAN)] = 1
        chance = by_column.prod(axis=0, where=agree[statistic, among, :, lag, at].T)
        chance *= list(map(comb, n_filled[at], n_agree[statistic, among, lag, at]))
        # Many rows were tried, but summaries are expected at the end and among odd rows.
        n_places = np.minimum(self.n_rows - rows, np.where(odd, odd.sum(), len(rows)))
        chance *= len(table) * n_tried * (1 + lag) * n_places[at]
        is_named = named[at] & (statistic <= _TOTAL)
        is_odd = odd[at] | (is_far.all(axis=0) & (n_places[at] == 1))
        allowed = np.select([is_named, is_odd], [CHANCE_IF_NAMED, CHANCE_IF_ODD], CHANCE)
        return [row for row in np.unique(rows[at[chance < allowed]]).tolist() if self._is_new(row)]

    def _is_new(self, row: int) -> bool:
        """A copy of an earlier sample agrees with that sample's block by more than chance."""
        return not (self.values[:, :row] == self.values[:, row, None]).all(axis=0).any()

    def _look_of(self, rows: Positions) -> tuple[Flags, Flags]:
        """Which rows have a name unlike most others', and which have a word for a summary."""
        seen = np.union1d(rows, np.arange(min(self.n_rows, LAST_ROWS * 4)))
        odd, named = np.zeros((2, len(seen)), bool)
        for _, column in self.labels.iloc[seen].select_dtypes(exclude="number").items():
            # A blank has the code -1, and so takes the entry that is added at the end.
            codes, levels = pd.factorize(column.to_numpy(object))
            words = [*map(str, levels), ""]
            once = np.append(np.bincount(codes[codes >= 0]) == 1, False)
            named |= (np.array([bool(_NAMED.fullmatch(word)) for word in words]) & once)[codes]
            no_digit = np.array([not re.search(r"\d", word) for word in words])
            # Among ids a blank or a mere word stands out; among classes, a label of its own.
            are_ids = 2 * len(levels) > len(seen)
            for trait in (codes < 0, no_digit[codes]) if are_ids else (once[codes],):
                odd |= trait & (3 * trait.sum() <= len(trait))
        return odd[np.searchsorted(seen, rows)], named[np.searchsorted(seen, rows)]
