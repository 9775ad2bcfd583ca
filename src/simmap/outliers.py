"""Which samples are unlike their own class in a map, and which features make them so."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.arrays import Floats
from simmap._core.errors import InputError, check_count
from simmap._core.labels import Labels, distinct_ids, read_only
from simmap._core.results import Result, Settings
from simmap._core.storage import (
    Record,
    stored_names,
    stored_numbers,
    stored_positions,
    stored_value,
)
from simmap._core.stored_rows import plain_values
from simmap.maps import SimilarityMap

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Outliers", "explain_outliers"]


SMALLEST_CLASS = 3
# A median over this many classmates is steady, and keeps the cost linear in the rows.
MOST_CLASSMATES = 512
ROWS_AT_A_TIME = 4096
# Being a tenth further out than usual is unremarkable, however uniform the rest are.
LEAST_SPREAD = 0.1
# For normal data, in standard deviations: the upper quartile, and the root mean square of
# deviations that are capped at their 90th percentile.
NORMAL_QUARTILE = 0.6745
NORMAL_CAPPED_RMS = 0.9117


@dataclass(frozen=True, eq=False, repr=False)
class Outliers(Result):
    """The samples most unlike their class, the worst first. Made by `explain_outliers`.

    Attributes:
        rows: Each sample's position in the input.
        row_labels: Its name. If any name repeats, each has its position too: "S1, row 4".
        classes: Its class.
        map_scores: How unusual its distance to its classmates in the map is.
        value_scores: How unusual its most extreme single value is.
        features: The names of the features responsible, the most responsible first.
        values: Its values of those features, in the original units.
        typical: Its class's medians of those features.
        skipped_classes: The classes too small to judge.
        labels_name: The name of the labels that gave the classes.
        metric: The map's metric.
        scale: The map's scaling.
    """

    KIND = "outliers"

    rows: NDArray[np.intp]
    row_labels: tuple[str, ...]
    classes: tuple[object, ...]
    map_scores: Floats
    value_scores: Floats
    features: tuple[tuple[str, ...], ...]
    values: Floats
    typical: Floats
    skipped_classes: tuple[object, ...]
    labels_name: str
    metric: str
    scale: str

    @property
    def settings(self) -> Settings:
        """The map's `metric` and `scale`, and the name of the `labels`."""
        return Settings(metric=self.metric, scale=self.scale, labels=self.labels_name)

    @property
    def scores(self) -> Floats:
        """What the samples are ranked by: the larger of their two scores."""
        return np.maximum(self.map_scores, self.value_scores)

    def __len__(self) -> int:
        return len(self.rows)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each sample, with `feature_1`, `value_1`, `typical_1` and so on."""
        import pandas as pd

        columns: dict[str, object] = {
            "sample": self.row_labels,
            "class": self.classes,
            "score": self.scores,
            "map_score": self.map_scores,
            "value_score": self.value_scores,
        }
        for place, names in enumerate(zip(*self.features, strict=True)):
            columns[f"feature_{place + 1}"] = names
            columns[f"value_{place + 1}"] = self.values[:, place]
            columns[f"typical_{place + 1}"] = self.typical[:, place]
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(self) + 1, name="rank"))

    @property
    def summary(self) -> str:
        return f"Samples most unlike their own {self.labels_name} ({self.metric} map)"

    def __repr__(self) -> str:
        lines = [self.summary]
        for rank, score in enumerate(self.scores):
            causes = zip(self.features[rank], self.values[rank], self.typical[rank], strict=True)
            sample = f"{self.row_labels[rank]} ({self.classes[rank]})"
            lines.append(
                f"{rank + 1:>3}. {sample}, score {score:.1f}: "
                + ", ".join(f"{name} {x:.4g} (typical {usual:.4g})" for name, x, usual in causes)
            )
        if self.skipped_classes:
            lines.append(f"Too small to judge: {', '.join(map(str, self.skipped_classes))}")
        return "\n".join(lines)

    def _to_record(self) -> Record:
        return vars(self) | {
            "classes": plain_values(np.array(self.classes, object)),
            "skipped_classes": plain_values(np.array(self.skipped_classes, object)),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        rows = stored_positions(record, "rows", None, below=np.iinfo(np.intp).max)
        values = stored_numbers(record, "values", len(rows), None)
        features = tuple(map(tuple, record["features"]))
        names, classes = stored_names(record, "row_labels"), tuple(record["classes"])
        if np.shape(features) != values.shape or not len(names) == len(classes) == len(rows):
            raise ValueError("its lists differ in length")
        return cls(
            rows=rows,
            row_labels=names,
            classes=classes,
            map_scores=stored_numbers(record, "map_scores", len(rows)),
            value_scores=stored_numbers(record, "value_scores", len(rows)),
            features=features,
            values=values,
            typical=stored_numbers(record, "typical", *values.shape),
            skipped_classes=tuple(record["skipped_classes"]),
            **{key: stored_value(record, key, str) for key in ("labels_name", "metric", "scale")},
        )


def explain_outliers(
    similarity_map: SimilarityMap,
    labels: ArrayLike | Labels | None = None,
    *,
    top: int = 10,
    n_features: int = 3,
) -> Outliers:
    """Rank the samples that are unlike their own class, and name the features responsible.

    A sample stands out by its median distance to its classmates in the map, or by one wild value,
    which a map can hide since it flattens its own column. Both are scored in robust standard
    deviations, and the larger score counts. Scores rank samples and are no test: something always
    comes first, and clean data reaches about 3.

    Args:
        similarity_map: The map to explain.
        labels: Each sample's class, in the input's row order. By default the map's first sort key,
            if a figure would draw that as classes; otherwise all samples are one class.
        top: How many samples to list.
        n_features: How many features to name for each.

    Returns:
        The samples, the worst first, each with its scores and features.

    Examples:
        >>> import simmap
        >>> X = np.random.default_rng(0).normal(size=(40, 5))
        >>> X[7, 2] = 12
        >>> found = explain_outliers(simmap.similarity_map(X, order_by=[0, 1] * 20))
        >>> found.row_labels[0], found.features[0][0]
        ('7', 'x2')
    """
    if not isinstance(similarity_map, SimilarityMap):
        raise InputError(
            f"Pass the result of simmap.similarity_map(X); got {type(similarity_map).__name__}."
        )
    top, n_features = check_count("top", top), check_count("n_features", n_features)
    original = similarity_map.original
    classes = _classes(similarity_map, labels)
    members = np.split(np.argsort(classes.codes, kind="stable"), np.cumsum(classes.counts)[:-1])
    judged = [rows for rows in members if len(rows) >= SMALLEST_CLASS]
    if not judged:
        raise InputError(
            f"Outliers need a class of at least {SMALLEST_CLASS} samples, "
            f"and {classes.name!r} has none."
        )

    positions = np.argsort(similarity_map.order)
    medians, spreads = np.empty((2, len(members), original.n_features))
    extremes = []
    for rows in judged:
        code = classes.codes[rows[0]]
        medians[code], spreads[code], extreme = _deviations(original.values[rows])
        extremes.append(extreme)
    map_scores = _scores([_median_distances(similarity_map, positions[rows]) for rows in judged])
    value_scores = _scores(extremes)
    worst = np.argsort(-np.maximum(map_scores, value_scores), kind="stable")[:top]
    rows = np.concatenate(judged)[worst]

    codes, by_map = classes.codes[rows], (map_scores > value_scores)[worst]
    typical = medians[codes]
    blame = np.abs(original.values[rows] - typical) / spreads[codes]
    for code in np.unique(codes[by_map]):
        listed, classmates = by_map & (codes == code), members[code]
        shares = _shares(similarity_map.features.values[classmates], similarity_map.metric)
        blame[listed] = shares[np.searchsorted(classmates, rows[listed])]
    columns = np.argsort(-blame, axis=1, kind="stable")[:, :n_features]

    row_labels = distinct_ids(original.row_labels)
    return Outliers(
        rows=read_only(rows),
        row_labels=tuple(row_labels[row] for row in rows),
        classes=tuple(classes.values[rows].tolist()),
        map_scores=read_only(map_scores[worst]),
        value_scores=read_only(value_scores[worst]),
        features=tuple(tuple(original.names[column] for column in some) for some in columns),
        values=read_only(original.values[rows[:, None], columns]),
        typical=read_only(np.take_along_axis(typical, columns, axis=1)),
        skipped_classes=tuple(classes.levels[classes.counts < SMALLEST_CLASS].tolist()),
        labels_name=classes.name,
        metric=similarity_map.metric,
        scale=similarity_map.scale,
    )


def _classes(similarity_map: SimilarityMap, labels: ArrayLike | Labels | None) -> Labels:
    if labels is not None:
        return similarity_map.original.labels(labels, "class")
    if similarity_map.keys and not similarity_map.keys[0].is_graded:
        return similarity_map.keys[0]
    return Labels("class", np.array(["all"]), np.zeros(len(similarity_map), np.intp))


def _median_distances(similarity_map: SimilarityMap, positions: NDArray[np.intp]) -> Floats:
    """Each of these samples' median map value against the others."""
    classmates = positions
    if len(positions) > MOST_CLASSMATES:
        classmates = np.random.default_rng(0).choice(positions, MOST_CLASSMATES, replace=False)
    # A sample's own 0 sorts first, which makes this the lower median of the rest.
    middle = len(classmates) // 2
    medians = np.empty(len(positions))
    for start in range(0, len(positions), ROWS_AT_A_TIME):
        rows = slice(start, start + ROWS_AT_A_TIME)
        distances = similarity_map.block(positions[rows], classmates)
        distances.partition(middle)
        medians[rows] = distances[:, middle]
    return medians


def _medians(values: Floats) -> Floats:
    """Each column's median. NumPy's vectorised sort is quicker than its `median`."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _deviations(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's median and robust standard deviation, and each row's farthest value in them."""
    columns = values.T.copy()
    medians = _medians(columns.T)
    columns -= medians[:, None]
    gaps = np.abs(columns, out=columns)
    ordered = np.sort(gaps)
    caps = ordered[:, int(0.9 * (len(values) - 1)), None]
    # Where nearly all values are equal, the few others are all that there is to go by.
    capped = np.minimum(ordered, np.where(caps > 0, caps, np.inf), out=ordered)
    spreads = np.sqrt(np.vecdot(capped, capped) / len(values)) / NORMAL_CAPPED_RMS
    spreads[spreads == 0] = 1
    gaps /= spreads[:, None]
    return medians, spreads, gaps.max(axis=0)


def _scores(by_class: list[Floats]) -> Floats:
    """Robust z-scores of distances. On logarithms, tight and loose classes share one spread."""
    excesses = []
    for distances in by_class:
        # The offset keeps duplicates, which are at 0, finite.
        logs = np.log(distances + 0.01 * (np.median(distances) or distances.mean() or 1))
        excesses.append(logs - np.median(logs))
    excess = np.concatenate(excesses)
    return excess / max(np.quantile(excess, 0.75) / NORMAL_QUARTILE, LEAST_SPREAD)


def _shares(scaled: Floats, metric: str) -> Floats:
    """Each feature's part in each sample's distance from the middle of these samples."""
    ways = {"cosine": _angle_shares, "magnitude": _norm_shares, "euclidean": _gap_shares}
    return ways[metric](scaled)


def _gap_shares(scaled: Floats) -> Floats:
    return (scaled - _medians(scaled)) ** 2


def _angle_shares(scaled: Floats) -> Floats:
    norms = np.linalg.norm(scaled, axis=1, keepdims=True)
    return _gap_shares(scaled / np.where(norms > 0, norms, 1))


def _norm_shares(scaled: Floats) -> Floats:
    squares = scaled**2
    squared_norms = squares.sum(axis=1, keepdims=True)
    return np.sign(squared_norms - np.median(squared_norms)) * (squares - _medians(squares))
