"""Choosing one size and metric. Errors of different metrics, or sizes, do not compare."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simmap.search._design import Design
from simmap.search._resampling import Rows

# Akaike's criterion charges 2 for a feature that was not picked from many. A search picks it.
PRICE_OF_A_FEATURE = 2.5
# Visits of one subject are far from independent.
MOST_CHANGES_COUNTED = 3


def n_independent(design: Design, rows: Rows | slice = slice(None)) -> int:
    counts = np.unique(design.subjects.codes[rows], return_counts=True)[1]
    return int(np.minimum(counts - 1, MOST_CHANGES_COUNTED).sum()) if design.within else len(counts)


def chosen(sizes: Sequence[int], explained: Sequence[NDArray[np.float64]], n_units: int) -> int:
    """The place of the subset whose map explains the most of the label, for its size."""
    fits = np.array([np.log(np.maximum(1 - shares, 1e-9)).mean() for shares in explained])
    return int((n_units * fits + PRICE_OF_A_FEATURE * np.array(sizes)).round(6).argmin())
