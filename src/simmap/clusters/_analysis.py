"""Is the data clustered, and into how many clusters?"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import check_count
from simmap._core.features import Features, TableLike
from simmap._core.labels import read_only
from simmap._core.notes import Note, SimmapWarning, option, warn
from simmap._core.progress import Progress
from simmap._core.results import Result, Settings
from simmap._core.scaler import Scaler
from simmap._core.seeds import RngLike
from simmap._core.storage import Record, stored_names, stored_numbers
from simmap._core.stored_rows import index_record, stored_index
from simmap.clusters._gaps import MIN_LEVELS, MIN_UNITS, SIGNIFICANCE, GapTest, find_gap
from simmap.clusters._kmeans import sweep
from simmap.clusters._sample import Floats, Positions, Sample
from simmap.clusters._solutions import (
    Clustering,
    Sweep,
    nearest_centroids,
    settings_record,
    stored_settings,
)

if TYPE_CHECKING:
    import pandas as pd

# The F-ratio falls again as the count nears the number of rows.
ROWS_PER_CLUSTER = 5
DEFAULT_MAX_CLUSTERS = 32
_N_LOWEST = 5
# With fewer, two equal Gaussians 4 SD apart are mostly missed.
_WEAK_BELOW = 500


class MinimumAtLimitWarning(SimmapWarning):
    """The data is clustered, but perhaps into more clusters than were tried."""


@dataclass(frozen=True, eq=False, repr=False)
class ClusterAnalysis(Result):
    """The curves over `counts`, the verdict, and the solution that it chooses."""

    KIND = "cluster analysis"

    original: Features
    """A copy of X."""
    sweep: Sweep
    gap: GapTest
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
        spare_rows = self.features.n_samples - self.counts
        freedom = (self.counts - 1) / np.where(spare_rows > 0, spare_rows, np.nan)
        return read_only(self.wb_index / self.counts * freedom)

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
        """The F-ratio's minimum if the data is clustered, otherwise 1."""
        return self.minimum if self.clustered else 1

    @cached_property
    def best(self) -> Clustering:
        """The solution with `n_clusters` clusters."""
        return self.solution(self.n_clusters)

    @property
    def labels(self) -> NDArray[np.int32]:
        return self.best.labels

    @property
    def centroids(self) -> Floats:
        """Clusters x features, in the units of X."""
        return self.best.centroids

    def solution(self, n_clusters: int) -> Clustering:
        """The solution at any count: centroids in the units of X, and the SSE as in `sse`."""
        position = check_count("n_clusters", n_clusters, 1, len(self.sse)) - 1
        centroids = self.sweep.centroids[position]
        labels, _ = nearest_centroids(self.features.values, centroids)
        return Clustering(
            read_only(self._scaler.undo(centroids)),
            read_only(labels),
            float(self.sse[position]),
            0,
            self.features.names,
            self.features.index,
            Settings(method="sweep", **self.settings),
        )

    @property
    def verdict(self) -> str:
        """The finding, in sentences that can be quoted."""
        if self.clustered is None:
            return self._why_undecided()
        if not self.clustered:
            limit = ", the largest count tried," if self.minimum == len(self.sse) else ""
            weak = self.gap.n_units < _WEAK_BELOW
            return (
                f"Not clustered: no gap in the density is significant at {SIGNIFICANCE:.0%}. "
                f"The F-ratio's minimum at {self.minimum}{limit} is no evidence of clusters."
                + (" In so little data, only a wide gap would show." if weak else "")
            )
        assert self.gap.p_value is not None
        # The first power of ten above the bound; beyond 1e-12 the digits mean nothing.
        bound = min(SIGNIFICANCE, 10 ** np.ceil(np.log10(max(self.gap.p_value, 1e-12))))
        return (
            f"Clustered: the density has a gap (p < {bound:g}), and the F-ratio is lowest at "
            f"{self.minimum} clusters. {self._limit_caveat()}"
        ).rstrip()

    def _limit_caveat(self) -> str:
        if not self.minimum_at_limit:
            return ""
        if self.minimum == len(self.sse):
            more = option("max_clusters")
            return f"That is the largest count tried, so there may be more: raise {more}."
        return "That is the most clusters that these rows can support, so there may be more."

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
            lines.append(f"Rows in each cluster: {', '.join(map(str, self.best.sizes))}")
        lines += ["", "The lowest F-ratios:", "  clusters     F-ratio    WB index         SSE"]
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
            **{name: getattr(self, name) for name in arrays},
        }

    def _to_record(self) -> Record:
        return {
            "settings": settings_record(self.settings),
            "gap": asdict(self.gap),
            "sweep": self.sweep._to_record(),
            "feature_names": self.original.names,
            **index_record(self.original.index),
            "values": self.original.values,
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        names = stored_names(record, "feature_names")
        values = stored_numbers(record, "values", None, len(names))
        return cls(
            Features(values, names, stored_index(record, len(values))),
            Sweep._from_record(record["sweep"]),
            GapTest(**record["gap"]),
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
    """Cluster X into 1 to `max_clusters` clusters, and test whether it is clustered at all.

    `clustered` comes from a test for a gap in the density, which does not depend on
    `max_clusters`. Only if it finds one is `n_clusters` the minimum of the F-ratio. The default
    is 32, or a fifth of the rows if that is less.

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
    gap = find_gap(sample, rng=generator, n_threads=n_threads)

    settings = Settings(
        max_clusters=max_clusters,
        scale=scale,
        ordered=bool(ordered),
        subjects=None if people is None else people.name,
        rng=seed,
    )
    result = ClusterAnalysis(original, solutions, gap, settings)
    if result.clustered and result.minimum_at_limit:
        warn(Note(result.verdict, MinimumAtLimitWarning))
    return result


def _supported_count(features: Features) -> int:
    # A spread of rows shows that most tables have enough distinct ones.
    spread = features.values[:: 1 + features.n_samples // 5000]
    n_distinct = len(np.unique(spread, axis=0))
    return max(2, min(DEFAULT_MAX_CLUSTERS, features.n_samples // ROWS_PER_CLUSTER, n_distinct))
