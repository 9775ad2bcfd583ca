"""The outliers that a report lists."""

from collections.abc import Sequence

import numpy as np

from simmap._core.labels import Labels
from simmap.maps import SimilarityMap
from simmap.outliers import SMALLEST_CLASS, Outliers, explain_outliers

N_OUTLIERS = 5


def outliers_of(maps: Sequence[SimilarityMap], classes: Labels | None) -> dict[str, Outliers]:
    """The lists by the maps that they are of: wild values often give every map the same one."""
    if classes is None:
        # A sort key only orders the picture, so without classes each sample is held against all.
        classes = Labels.from_values(np.full(len(maps[0]), "all"), "class")
    if classes.counts.max() < SMALLEST_CLASS:
        return {}
    lists = {f"the {m.metric} map": explain_outliers(m, classes, top=N_OUTLIERS) for m in maps}
    first, *others = lists.values()
    if others and all(_shown(each) == _shown(first) for each in others):
        return {"each map": first}
    return lists


def _shown(found: Outliers) -> tuple[object, ...]:
    return found.rows.tolist(), found.scores.tolist(), found.features
