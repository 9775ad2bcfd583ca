"""Choosing one size and metric. Errors of different metrics, or sizes, do not compare.

So each search's best subset is judged by the share of the label's variance that its map explains,
less a price for each feature, as in Akaike's criterion.
"""

from collections.abc import Sequence

import numpy as np

from simmap.search import SearchResult
from simmap.search._design import Design
from simmap.search._predictor import Predictor
from simmap.search._resampling import Rows

PRICE_OF_A_FEATURE = 2
# The best of n noise features gains about 2 log n. A feature pays that too if it could be one: if
# alone it gains no more than noise does 19 times in 20, and far less than its strongest partner.
NOISE_MARGIN, SHARE_OF_STRONGEST = 3, 1 / 3
# Visits of one subject are far from independent.
MOST_CHANGES_COUNTED = 3


def n_independent(design: Design, rows: Rows | slice = slice(None)) -> int:
    counts = np.unique(design.subjects.codes[rows], return_counts=True)[1]
    return int(np.minimum(counts - 1, MOST_CHANGES_COUNTED).sum()) if design.within else len(counts)


def chosen(results: Sequence[SearchResult], predictors: Sequence[Predictor], n_units: int) -> int:
    """The place of the subset whose map explains the most of the label, for its price."""
    if len(results) == 1:
        return 0
    merits = [_merit(*pair, n_units) for pair in zip(results, predictors, strict=True)]
    return int(np.round(merits, 6).argmax())


def _merit(result: SearchResult, predictor: Predictor, n_units: int) -> float:
    gain, alone = (
        -n_units * np.log(np.maximum(1 - shares, 1e-9))
        for shares in (predictor.explained, predictor.explained_alone)
    )
    luck = 2 * np.log(len(result.feature_names) - len(result.constant_columns))
    could_be_noise = (alone < luck + NOISE_MARGIN) & (alone < SHARE_OF_STRONGEST * alone.max())
    return float(gain.mean() - PRICE_OF_A_FEATURE * len(alone) - luck * could_be_noise.sum())
