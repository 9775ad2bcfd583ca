"""How well does the chosen subset do on subjects that the search never saw?"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError
from simmap._core.features import TableLike
from simmap._core.labels import average_ranks, read_only
from simmap._core.progress import Progress
from simmap._core.resources import require_memory
from simmap._core.seeds import RngLike, draw_seed
from simmap._core.storage import Record, stored_value
from simmap._core.wording import YEAR
from simmap.maps import SimilarityMap, similarity_map
from simmap.search._batches import Client, all_values
from simmap.search._estimate import Reruns, check_time, time_limit
from simmap.search._plan import Search
from simmap.search._resampling import Rows, Subjects
from simmap.search._result import ResampledResult
from simmap.targets import ClassTarget, GradedTarget, Target

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

CHANCE = {"AUC": 0.5, "rank correlation": 0.0}
CELLS_AT_A_TIME = 2**20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HeldOutResult(ResampledResult):
    """Each fold's best subset, and its score on the fold's rows. Made by `held_out_score`."""

    KIND = "held-out score"

    measure: str
    """ "AUC" for classes, otherwise "rank correlation"."""
    scores: Floats
    """One a fold; NaN where the fold cannot be scored, as when it holds a single class."""

    @property
    def score(self) -> float:
        """The mean over the folds."""
        return float(np.nanmean(self.scores))

    @property
    def chance(self) -> float:
        return CHANCE[self.measure]

    @property
    def summary(self) -> str:
        """One line: the score, and its range over the folds."""
        scored = self.scores[~np.isnan(self.scores)]
        some = f"{len(scored)} of " if len(scored) < len(self.scores) else ""
        return (
            f"held-out {self.measure} {self.score:.3f} (chance is {self.chance:g}; "
            f"{scored.min():.3f} to {scored.max():.3f} in {some}{len(self.scores)} folds "
            f"of {self._units})"
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row a fold: its `score`, and the `features` that were chosen without it."""
        import pandas as pd

        features = [" + ".join(self.feature_names[c] for c in row) for row in self.subsets]
        folds = range(len(features))
        return pd.DataFrame({"fold": folds, "score": self.scores, "features": features})

    def _to_record(self) -> Record:
        scores = [None if np.isnan(score) else score for score in self.scores.tolist()]
        return {**super()._to_record(), "measure": self.measure, "scores": scores}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        scores = np.array(stored_value(record, "scores", list), dtype=np.float64)
        if scores.shape != (len(record["subsets"]),) or record["measure"] not in CHANCE:
            raise ValueError("'scores' or 'measure' does not fit the folds")
        return cls(
            **cls._stored_fields(record), measure=record["measure"], scores=read_only(scores)
        )


def held_out_score(
    X: TableLike,
    target: Target,
    size: int,
    *,
    n_folds: int = 5,
    subjects: ArrayLike | None = None,
    rng: RngLike = None,
    client: Client = None,
    max_seconds: float | None = YEAR,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> HeldOutResult:
    """Cross-validate a search: scale and search without a fold, then score that fold.

    A held-out row is judged by its map values to the searched rows alone, so no classifier is
    involved. The score is the AUC for classes (each against the rest, averaged), and a rank
    correlation otherwise. A subject's rows stay in one fold. The other options are those of
    `search_subsets`.

    >>> from simmap import targets
    >>> labels = np.repeat([0, 1], 15)
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> X[:, :2] += 6 * labels[:, None]
    >>> held_out_score(X, targets.classes(labels), 2, rng=0).score
    1.0
    """
    search = Search.prepare(X, target, size, **options)
    units = Subjects.of(search.features, subjects)
    seed, limit = draw_seed(rng), time_limit(max_seconds, None, client)
    folds = units.folds(target, n_folds, np.random.default_rng(seed))
    check_time(search, n_threads, limit, Reruns(folds=n_folds))
    job = partial(_scored_folds, search, units, folds)
    scored = all_values(
        job, range(n_folds), n_threads, client, progress, label=search.label, unit="folds"
    )
    subsets, scores = (read_only(np.array(each)) for each in zip(*scored, strict=True))
    if np.isnan(scores).all():
        raise InputError(
            f"None of the {n_folds} folds can be scored, since the target does not vary within "
            "any of them. Use fewer folds."
        )
    return HeldOutResult(
        subsets=subsets,
        feature_names=search.features.names,
        settings=search.settings,
        n_samples=search.features.n_samples,
        n_subjects=len(units),
        seed=seed,
        measure="AUC" if isinstance(target, ClassTarget) else "rank correlation",
        scores=scores,
    )


def _scored_folds(
    search: Search, subjects: Subjects, folds: Rows, numbers: range, n_threads: int | None
) -> list[tuple[Rows, float]]:
    scored = []
    for number in numbers:
        seen, held = np.flatnonzero(folds != number), np.flatnonzero(folds == number)
        try:
            trained = search.on_rows(seen)
        except InputError as error:
            raise InputError(f"Without one of the folds, the search fails: {error}") from None
        subset = trained.best(n_threads).subsets[0]
        rows = _scaled_as_trained(search.features.values, trained, subset)
        whole = similarity_map(
            rows, metric=search.objective.metric, scale="none", n_threads=n_threads
        )
        if isinstance(search.target, ClassTarget):
            score = _mean_auc(whole, search.target.labels.codes, seen, held)
        elif isinstance(search.target, GradedTarget):
            score = _graded_correlation(whole, search.target, trained.target, seen, held)
        else:
            score = _pair_correlation(whole, search.target, subjects, held)
        scored.append((subset, score))
    return scored


def _scaled_as_trained(values: Floats, trained: Search, subset: Rows) -> Floats:
    """All rows on the trained search's scale, and held to its range.

    Winsorizing and scaling are linear between the values that they saw, so they interpolate.
    """
    columns = []
    for column in subset:
        before, rows = np.unique(trained.features.values[:, column], return_index=True)
        after = trained.objective.features.values[rows, column]
        columns.append(np.interp(values[:, column], before, after))
    return np.column_stack(columns)


def _weighted_sums(whole: SimilarityMap, held: Rows, seen: Rows, weights: Floats) -> Floats:
    """Each held-out row's map values to the seen rows, times `weights`."""
    step = max(1, CELLS_AT_A_TIME // len(seen))
    blocks = (whole.block(held[at : at + step], seen) for at in range(0, len(held), step))
    # Not `@`, since BLAS's threads would ignore `n_threads` and spin against OpenMP's.
    by_row = np.ascontiguousarray(weights.T)
    sums: Floats = np.concatenate([np.einsum("ij,...j->i...", block, by_row) for block in blocks])
    # Sums that are equal but for rounding must tie.
    return (sums / float(np.abs(sums).max() or 1)).round(10)


def _mean_auc(whole: SimilarityMap, codes: Rows, seen: Rows, held: Rows) -> float:
    classes = np.unique(codes[seen])
    members = codes[seen, None] == classes
    means = members / members.sum(axis=0)
    # A row speaks for a class by being nearer to it than to the average class.
    evidence = _weighted_sums(whole, held, seen, means.mean(axis=1, keepdims=True) - means)
    areas = []
    for code, column in zip(classes, evidence.T, strict=True):
        is_member = codes[held] == code
        if 0 < (n_members := is_member.sum()) < len(held):
            mean_rank = average_ranks(column)[is_member].mean()
            areas.append((mean_rank - (n_members + 1) / 2) / (len(held) - n_members))
    return float(np.mean(areas)) if areas else np.nan


def _graded_correlation(
    whole: SimilarityMap, target: GradedTarget, trained: Target, seen: Rows, held: Rows
) -> float:
    # A row speaks for a high score by matching the target's row for the highest score better
    # than that for the lowest. This holds for every shape.
    codes = target.labels.codes
    lowest, highest = trained.block(
        [codes[seen].argmin(), codes[seen].argmax()], np.arange(len(seen))
    )
    return _rank_correlation(_weighted_sums(whole, held, seen, highest - lowest), codes[held])


def _pair_correlation(
    whole: SimilarityMap, target: Target, subjects: Subjects, held: Rows
) -> float:
    require_memory(50 * len(held) ** 2, f"Scoring a fold of {len(held):,} rows", "Use more folds.")
    # Two rows of one subject are alike under any features, so such pairs do not count.
    pairs = np.less.outer(subjects.codes[held], subjects.codes[held])
    return _rank_correlation(whole.block(held, held)[pairs], target.block(held, held)[pairs])


def _rank_correlation(predicted: Floats, truth: NDArray[Any]) -> float:
    if len(truth) < 2 or np.ptp(truth) == 0:
        return np.nan
    if np.ptp(predicted) == 0:
        return 0.0
    return float(np.corrcoef(average_ranks(predicted), average_ranks(truth))[0, 1])
