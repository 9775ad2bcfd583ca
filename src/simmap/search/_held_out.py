"""How well does the chosen subset do on subjects that the search never saw?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap._core.features import TableLike
from simmap._core.labels import read_only
from simmap._core.progress import Progress
from simmap._core.resources import require_memory
from simmap._core.seeds import RngLike, draw_seed
from simmap._core.storage import Record, stored_value
from simmap._core.wording import YEAR
from simmap.search._batches import Client, Running
from simmap.search._design import Design
from simmap.search._estimate import Reruns, check_time, time_limit
from simmap.search._plan import Search, rebuilt
from simmap.search._predictor import Predictor
from simmap.search._resampling import Rows, Subjects
from simmap.search._result import ResampledResult, SearchResult
from simmap.search._scoring import CHANCE, label_scores, measure_of, pair_score
from simmap.search._search_options import takes_search_options
from simmap.targets import ClassTarget, LabelledTarget, Target

if TYPE_CHECKING:
    import pandas as pd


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
    def _stored_fields(cls, record: Record) -> Record:
        scores = np.array(stored_value(record, "scores", list), dtype=np.float64)
        if scores.shape != (len(record["subsets"]),) or record["measure"] not in CHANCE:
            raise ValueError("'scores' or 'measure' does not fit the folds")
        return super()._stored_fields(record) | {
            "measure": record["measure"],
            "scores": read_only(scores),
        }


@takes_search_options()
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

    Returns:
        Each fold's subset and score, and their mean as `score`.

    >>> from simmap import targets
    >>> labels = np.repeat([0, 1], 15)
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> X[:, :2] += 6 * labels[:, None]
    >>> held_out_score(X, targets.classes(labels), 2, rng=0).score
    1.0
    """
    search = Search.prepare(X, target, size, **options)
    design = Design(search.features, target, Subjects.of(search.features, subjects))
    folds = Folds.of(design, n_folds, draw_seed(rng))
    check_time([search], n_threads, time_limit(max_seconds, None, client), Reruns(folds=n_folds))
    trials = folds.trials([search], Running(n_threads, client, progress))
    return HeldOutResult(**folds.summed_up(search, [each for [each] in trials]))


@dataclass(frozen=True, eq=False)
class Trial:
    """What one search found without a fold, and what that says of the fold's rows."""

    result: SearchResult
    predictor: Predictor
    score: float
    evidence: Floats | None
    """For the fold's rows; None under a matrix target."""


@dataclass(frozen=True, eq=False)
class Folds:
    """A design's subjects, dealt into folds."""

    design: Design
    numbers: Rows
    """Each row's fold."""
    seed: int

    @classmethod
    def of(cls, design: Design, n_folds: int, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        return cls(design, design.subjects.folds(design.target, n_folds, rng, design.bins), seed)

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    def split(self, number: int) -> tuple[Rows, Rows]:
        """The rows outside a fold, and those in it."""
        return np.flatnonzero(self.numbers != number), np.flatnonzero(self.numbers == number)

    def trials(self, searches: Sequence[Search], running: Running) -> list[list[Trial]]:
        """For each fold, each search's trial."""
        job = partial(self._trials, searches)
        return running.values(job, range(len(self)), label="held out", unit="folds")

    def summed_up(self, search: Search, trials: Sequence[Trial]) -> Record:
        """The fields of a `HeldOutResult`, from one trial for each fold."""
        scores = read_only(np.array([trial.score for trial in trials]))
        if np.isnan(scores).all():
            raise InputError(
                f"None of the {len(self)} folds can be scored, since the target does not vary "
                "within any of them. Use fewer folds."
            )
        subsets = [trial.result.subsets[0] for trial in trials]
        return {
            "subsets": read_only(np.array(subsets))
            if len(set(map(len, subsets))) == 1
            else subsets,
            "feature_names": search.features.names,
            "settings": search.settings,
            "n_samples": search.features.n_samples,
            "n_subjects": len(self.design.subjects),
            "seed": self.seed,
            "measure": measure_of(search.target),
            "scores": scores,
        }

    def _trials(
        self, searches: Sequence[Search], numbers: range, n_threads: int | None
    ) -> list[list[Trial]]:
        trials = []
        for number in numbers:
            seen, held = self.split(number)
            features = self.design.fitted_on(seen)
            try:
                trained = rebuilt(searches, features.take_rows(seen), self.design.target.take(seen))
            except InputError as error:
                raise InputError(f"Without one of the folds, the search fails: {error}") from None
            results = (each.result(each.best(n_threads), complete=True) for each in trained)
            rows = features.values[held]
            trials.append([self._trial(each, rows, seen, held, n_threads) for each in results])
        return trials

    def _trial(
        self, result: SearchResult, rows: Floats, seen: Rows, held: Rows, n_threads: int | None
    ) -> Trial:
        design, predictor = self.design, Predictor.of(result, n_threads=n_threads)
        scaled = predictor.scaled(rows[:, result.subsets[0]])
        if not isinstance(design.target, LabelledTarget):
            require_memory(80 * len(held) ** 2, f"A fold of {len(held):,} rows", "Use more folds.")
            score = pair_score(design, held, predictor.between(scaled, scaled))
            return Trial(result, predictor, score, None)
        evidence = predictor.evidence(scaled)
        if isinstance(design.target, ClassTarget):
            # A class that lies wholly in this fold has no evidence.
            known, evidence = (
                evidence,
                np.full((len(held), len(design.target.labels.levels)), np.nan),
            )
            evidence[:, np.unique(design.target.labels.codes[seen])] = known
        score = float(label_scores(design, held, evidence)[0])
        return Trial(result, predictor, score, evidence)
