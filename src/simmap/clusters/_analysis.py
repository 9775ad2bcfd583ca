"""Is the data clustered, and into how many clusters?"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.arrays import Floats, Positions
from simmap._core.errors import check_count
from simmap._core.features import Features, TableLike
from simmap._core.labels import read_only
from simmap._core.notes import Note, SimmapWarning, option, warn
from simmap._core.progress import Progress
from simmap._core.results import Result, Settings
from simmap._core.scaler import Scaler
from simmap._core.seeds import RngLike
from simmap._core.storage import Record, stored_names, stored_numbers, stored_positions
from simmap._core.stored_rows import index_record, stored_index
from simmap._core.wording import counted
from simmap.clusters._gaps import Gap, describe_gaps
from simmap.clusters._groups import MIN_LEVELS, MIN_UNITS, SIGNIFICANCE, GapTest, find_groups
from simmap.clusters._kmeans import sweep
from simmap.clusters._sample import Sample, squares
from simmap.clusters._solutions import (
    Clustering,
    Sweep,
    f_ratios,
    nearest_centroids,
    settings_record,
    stored_settings,
)

if TYPE_CHECKING:
    import pandas as pd

# The F-ratio falls again as the count nears the number of rows.
ROWS_PER_CLUSTER = 5
DEFAULT_MAX_CLUSTERS = 32
_N_LOWEST, _N_GAPS = 5, 8
# With fewer, two equal Gaussians 4 SD apart are mostly missed.
_WEAK_BELOW = 150


class MinimumAtLimitWarning(SimmapWarning):
    """The F-ratio curve ends, still falling, short of the clusters that were found."""


@dataclass(frozen=True, eq=False, repr=False)
class ClusterAnalysis(Result):
    """The verdict, the groups that valleys separate, and the k-means curves over `counts`."""

    KIND = "cluster analysis"

    original: Features
    """A copy of X."""
    sweep: Sweep
    gap: GapTest
    labels: NDArray[np.int32]
    """Each row's cluster. The largest is 0."""
    settings: Settings

    @cached_property
    def _scaler(self) -> Scaler:
        return Scaler.fit(self.original.values, self.settings.scale)

    @cached_property
    def features(self) -> Features:
        """The rows as they were clustered: scaled."""
        return replace(self.original, values=read_only(self._scaler.apply(self.original.values)))

    @property
    def counts(self) -> Positions:
        return self.sweep.counts

    @property
    def sse(self) -> Floats:
        """The sum of squared errors at each count, on the scaled rows."""
        return self.sweep.sse

    @cached_property
    def wb_index(self) -> Floats:
        """M * SSW / SSB at each count M; NaN at 1."""
        between = self.sse[0] - self.sse
        return read_only(self.counts * self.sse / np.where(between > 0, between, np.nan))

    @cached_property
    def f_ratio(self) -> Floats:
        """[SSW / (N - M)] / [SSB / (M - 1)] at each count M; NaN at 1 and at N."""
        return read_only(f_ratios(self.sse, self.original.n_samples))

    @property
    def largest_eligible(self) -> int:
        """The minimum is sought up to this count: `max_clusters`, or a fifth of the rows."""
        return min(len(self.sse), max(2, self.features.n_samples // ROWS_PER_CLUSTER))

    @property
    def minimum(self) -> int:
        """The count with the lowest F-ratio. It is not a verdict: every curve has a minimum."""
        curve = self.f_ratio[1 : self.largest_eligible]
        return 2 + int(np.nan_to_num(curve, nan=np.inf).argmin())

    @property
    def minimum_at_limit(self) -> bool:
        """Whether the curve was still falling at the largest eligible count."""
        return self.minimum == self.largest_eligible and bool(self.sse[self.minimum - 1] > 0)

    @property
    def clustered(self) -> bool | None:
        """Whether the density has a significant gap; None if the data is too little to tell."""
        return self.gap.found

    @property
    def n_clusters(self) -> int:
        """How many groups valleys separate; 1 unless the data is clustered."""
        return int(self.labels.max()) + 1

    @cached_property
    def _means(self) -> Floats:
        values = self.features.values
        return np.array(
            [values[self.labels == each].mean(axis=0) for each in range(self.n_clusters)]
        )

    @cached_property
    def best(self) -> Clustering:
        """The clusters with their means. Unless they are round, a row's nearest may be another."""
        sse = squares(self.features.values - self._means[self.labels]).sum()
        return self._clustering(self._means, self.labels, sse, "valleys")

    @property
    def centroids(self) -> Floats:
        """The clusters' means, clusters x features, in the units of X."""
        return self.best.centroids

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        """The features or direction that show each gap: one fewer than there are clusters."""
        return describe_gaps(self.original, self.labels.astype(np.intp), self._means)

    def solution(self, n_clusters: int) -> Clustering:
        """The k-means solution at any count.

        Returns:
            Its centroids in the units of X, its labels, and its SSE as in `sse`.
        """
        position = check_count("n_clusters", n_clusters, 1, len(self.sse)) - 1
        centroids = self.sweep.centroids[position]
        labels, _ = nearest_centroids(self.features.values, centroids)
        return self._clustering(centroids, labels, self.sse[position], "sweep")

    def _clustering(
        self, centroids: Floats, labels: NDArray[np.int32], sse: float, method: str
    ) -> Clustering:
        return Clustering(
            read_only(self._scaler.undo(centroids)),
            read_only(labels),
            float(sse),
            0,
            self.features.names,
            self.features.index,
            Settings(method=method, **self.settings),
        )

    @property
    def verdict(self) -> str:
        """The finding, in sentences that can be quoted."""
        if self.clustered is None:
            return self._why_undecided()
        if self.gap.p_value is None:
            limit = ", the largest count tried," if self.minimum == len(self.sse) else ""
            weak = self.gap.n_units < _WEAK_BELOW
            return (
                f"Not clustered: no gap in the density is significant at {SIGNIFICANCE:.0%}. "
                f"The F-ratio's minimum at {self.minimum}{limit} is no evidence of clusters."
                + (" In so little data, only a wide gap would show." if weak else "")
            )
        # The first power of ten above it. The p-values were not checked any further out.
        bound = min(SIGNIFICANCE, 10 ** np.ceil(np.log10(max(self.gap.p_value, 1e-3))))
        return (
            f"Clustered: valleys in the density separate {self.n_clusters} clusters "
            f"(p < {bound:g}). {self.gaps[0]}"
        )

    def _why_undecided(self) -> str:
        if self.gap.n_units >= MIN_UNITS:
            return (
                f"Too coarse to tell: no column has {MIN_LEVELS} distinct values, "
                "so clusters cannot be told from rounding."
            )
        units = "independent rows"
        if self.settings["subjects"] is not None:
            units = "subjects"
        elif self.settings["ordered"]:
            units = "independent stretches of time"
        return (
            f"Too few rows to tell: the test needs {MIN_UNITS} {units}, "
            f"and the data has {self.gap.n_units}."
        )

    def to_frame(self) -> "pd.DataFrame":
        """The SSE, F-ratio and WB index at each count."""
        return self.sweep.to_frame().assign(f_ratio=self.f_ratio, wb_index=self.wb_index)

    @property
    def summary(self) -> str:
        return self.verdict

    def __str__(self) -> str:
        lines = [self.verdict]
        if self.clustered:
            lines += map(str, self.gaps[1:_N_GAPS])
            if len(self.gaps) > _N_GAPS:
                lines.append(f"And {counted(len(self.gaps) - _N_GAPS, 'more gap')}.")
            lines.append(f"Rows in each cluster: {', '.join(map(str, self.best.sizes))}")
        lines += ["", "The lowest F-ratios of k-means:"]
        lines.append("  clusters     F-ratio    WB index         SSE")
        curves = (self.f_ratio, self.wb_index, self.sse)
        for at in 1 + np.argsort(self.f_ratio[1 : self.largest_eligible])[:_N_LOWEST]:
            lines.append(f"{at + 1:>10}" + "".join(f"{curve[at]:>12.5g}" for curve in curves))
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """The findings and the curves by name, without the rows."""
        findings = ("clustered", "n_clusters", "verdict", "minimum", "minimum_at_limit")
        arrays = ("centroids", "counts", "sse", "f_ratio", "wb_index")
        return {
            **{name: getattr(self, name) for name in findings},
            "p_value": self.gap.p_value,
            "n_rows": self.original.n_samples,
            "n_independent": self.gap.n_units,
            "settings": dict(self.settings),
            "features": self.original.names,
            "sizes": self.best.sizes,
            "gaps": [asdict(gap) for gap in self.gaps],
            **{name: getattr(self, name) for name in arrays},
        }

    def _to_record(self) -> Record:
        return {
            "settings": settings_record(self.settings),
            "gap": asdict(self.gap),
            "labels": self.labels,
            "sweep": self.sweep._to_record(),
            "feature_names": self.original.names,
            **index_record(self.original.index),
            "values": self.original.values,
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        names = stored_names(record, "feature_names")
        values = stored_numbers(record, "values", None, len(names))
        labels = stored_positions(record, "labels", len(values), below=len(values))
        gap = GapTest(**record["gap"])
        if not np.bincount(labels).all() or labels.any() != bool(gap.found):
            raise ValueError("its 'labels' do not match its verdict")
        return cls(
            Features(values, names, stored_index(record, len(values))),
            Sweep._from_record(record["sweep"]),
            gap,
            read_only(labels.astype(np.int32)),
            stored_settings(record["settings"], "scale"),
        )


def analyze_clusters(
    X: TableLike,
    max_clusters: int | None = None,
    *,
    scale: str = "standard",
    ordered: bool = False,
    subjects: ArrayLike | None = None,
    rng: RngLike = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> ClusterAnalysis:
    """Test whether X is clustered, and find the groups that valleys in its density separate.

    The groups may have any shape, and do not depend on `max_clusters`. That is where the curves
    of k-means end: by default at 32, or at a fifth of the rows if that is less.

    Rows count as independent, in any order. Pass `ordered=True` for consecutive frames, or
    `subjects` (one id a row) for repeated measurements; given both, the subjects decide.

    Returns:
        A `ClusterAnalysis`: the verdict, the clusters and the curves.

    Examples:
        >>> noise = np.random.default_rng(0).normal(size=(300, 2))
        >>> analyze_clusters(noise, rng=0).clustered
        False
        >>> corners = np.repeat([[0, 0], [10, 0], [0, 10]], 100, axis=0)
        >>> result = analyze_clusters(corners + noise, rng=0)
        >>> result.clustered, result.n_clusters
        (True, 3)
    """
    original = Features.from_table(X)
    # The result reads its rows later, by when the caller may have changed them.
    original = replace(original, values=read_only(original.values.copy()))
    people = None if subjects is None else original.labels(subjects, "subjects")
    features = original.scaled(scale)
    if max_clusters is None:
        max_clusters = _supported_count(features)
    max_clusters = check_count("max_clusters", max_clusters, 2)

    solutions = sweep(features, max_clusters, rng=rng, n_threads=n_threads, progress=progress)
    seed = solutions.settings["rng"]
    # A stream of its own, in case the caller drew the data from this very seed.
    generator = np.random.default_rng(seed).spawn(1)[0]
    codes = None if people is None else people.codes
    sample = Sample.from_rows(features.values, ordered=ordered, subjects=codes, rng=generator)
    gap, labels = find_groups(sample, rng=generator, n_threads=n_threads)

    settings = Settings(
        max_clusters=max_clusters,
        scale=scale,
        ordered=bool(ordered),
        subjects=None if people is None else people.name,
        rng=seed,
    )
    result = ClusterAnalysis(original, solutions, gap, read_only(labels.astype(np.int32)), settings)
    if result.minimum_at_limit and result.n_clusters > max_clusters:
        text = f"The F-ratio curve ends short of the {result.n_clusters} clusters: raise "
        warn(Note(f"{text}{option('max_clusters')} to see its minimum.", MinimumAtLimitWarning))
    return result


def _supported_count(features: Features) -> int:
    # A spread of rows shows that most tables have enough distinct ones.
    spread = features.values[:: 1 + features.n_samples // 5000]
    n_distinct = len(np.unique(spread, axis=0))
    return max(2, min(DEFAULT_MAX_CLUSTERS, features.n_samples // ROWS_PER_CLUSTER, n_distinct))
