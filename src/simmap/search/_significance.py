"""Is the best subset better than the best that shuffled labels give?"""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import check_count
from simmap._core.features import TableLike
from simmap._core.files import PathLike
from simmap._core.labels import read_only
from simmap._core.progress import Progress, progress_reporter
from simmap._core.results import Result
from simmap._core.seeds import RngLike, draw_seed
from simmap._core.storage import Record, stored_numbers, stored_value
from simmap._core.wording import YEAR
from simmap.search._batches import Client, in_batches
from simmap.search._checkpoint import Checkpoint, digest
from simmap.search._estimate import Reruns, check_time, time_limit
from simmap.search._plan import Search
from simmap.search._resampling import Shuffles, usable_draw
from simmap.search._result import SearchResult, SearchSettings
from simmap.search._subsets import run_search
from simmap.targets import LabelledTarget, Target

if TYPE_CHECKING:
    import pandas as pd

MAX_PERMUTATIONS = 10_000_000
# A shuffle that only renames the classes has the observed error, but for rounding. It is a tie.
RELATIVE_TIE, ABSOLUTE_TIE = 1e-9, 1e-13
# Shuffled matrices are large, so only this many cells of targets are held at a time.
CELLS_AT_A_TIME = 2**22
# Under cosine, shuffled classes share most of their work, so they go in large batches. Progress is
# saved only between batches, so one holds at most this many rows x subsets: some tens of minutes.
SHARED_BATCH, LONGEST_BATCH_WORK = 256, 5 * 10**13


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PermutationResult(Result):
    """A search, and the same search under shuffled labels. Made by `permutation_test`."""

    KIND = "permutation test"

    result: SearchResult
    """The search under the true labels."""
    null_errors: NDArray[np.float64]
    """The best error under each shuffle."""
    n_subjects: int
    """How many units were shuffled: subjects, or else rows."""
    n_strata: int
    seed: int
    """Give it as `rng` to draw the same shuffles."""

    @property
    def settings(self) -> SearchSettings:
        return self.result.settings

    @property
    def n_permutations(self) -> int:
        return len(self.null_errors)

    @property
    def observed_error(self) -> float:
        return float(self.result.errors[0])

    @property
    def n_as_good(self) -> int:
        """How many shuffles did at least as well as the true labels."""
        limit = self.observed_error * (1 + RELATIVE_TIE) + ABSOLUTE_TIE
        return int(np.count_nonzero(self.null_errors <= limit))

    @property
    def p_value(self) -> float:
        """(b + 1)/(n + 1), where b of the n shuffles did at least as well."""
        return (self.n_as_good + 1) / (self.n_permutations + 1)

    @property
    def summary(self) -> str:
        """One line: the p-value and how it came about."""
        units = "rows" if self.n_subjects == len(self.result.target) else "subjects"
        strata = f" within {self.n_strata} strata" if self.n_strata > 1 else ""
        return (
            f"p = {self.p_value:.3g} ({self.n_as_good:,} of {self.n_permutations:,} shuffles "
            f"of {self.n_subjects:,} {units}{strata} did as well)"
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row: the search, its best subset and error, and the p-value."""
        import pandas as pd

        row = {
            "metric": self.settings.metric,
            "size": self.settings.size,
            "features": " + ".join(self.result.names[0]),
            "error": self.observed_error,
            "median_null_error": np.median(self.null_errors),
            "n_permutations": self.n_permutations,
            "p_value": self.p_value,
        }
        return pd.DataFrame([row])

    def _headline(self) -> str:
        return f"{self.summary}, for {self.result.summary}"

    def _to_record(self) -> Record:
        return {
            "n_subjects": self.n_subjects,
            "n_strata": self.n_strata,
            "seed": str(self.seed),
            "null_errors": self.null_errors,
            "result": self.result._to_record(),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        return cls(
            result=SearchResult._from_record(record["result"]),
            null_errors=stored_numbers(record, "null_errors", None),
            n_subjects=stored_value(record, "n_subjects", int),
            n_strata=stored_value(record, "n_strata", int),
            seed=int(stored_value(record, "seed", str)),
        )


def permutation_test(
    X: TableLike,
    target: Target,
    size: int,
    *,
    n_permutations: int = 999,
    subjects: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    rng: RngLike = None,
    checkpoint: PathLike | Checkpoint | None = None,
    client: Client = None,
    max_seconds: float | None = YEAR,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> PermutationResult:
    """Test a search against chance, by rerunning all of it under shuffled labels.

    The p-value is for this one metric and size. The other options are those of `search_subsets`.

    Args:
        subjects: Each row's speaker or patient. Give it whenever a subject has several rows: labels
            then move between whole subjects. Without it, such a table gives p-values that are too
            small.
        strata: Each row's group, such as sex. Labels move only within a group, so a link that the
            groups alone explain does not count.
        checkpoint, client: As in `search_subsets`; they cover the shuffles too.

    Examples:
        >>> from simmap import targets
        >>> labels = np.repeat([0, 1], 15)
        >>> X = np.random.default_rng(0).normal(size=(30, 8))
        >>> X[:, :2] += 3 * labels[:, None]
        >>> permutation_test(X, targets.classes(labels), 2, n_permutations=99, rng=0).p_value
        0.01
    """
    n_permutations = check_count("n_permutations", n_permutations, high=MAX_PERMUTATIONS)
    search = Search.prepare(X, target, size, **options)
    shuffles = Shuffles.of(search.features, target, subjects, strata)
    seed, errors = draw_seed(rng), list[float]()
    saving: AbstractContextManager[Callable[[], None]] = nullcontext(lambda: None)
    if checkpoint is not None:
        checkpoint = Checkpoint.of(checkpoint, search)
        seed, errors = _resumed(checkpoint, search, shuffles, seed, any_seed=rng is None)
        saving = checkpoint.saving(update=lambda: None)
    limit = time_limit(max_seconds, checkpoint, client)
    check_time(search, n_threads, limit, Reruns(permutations=max(n_permutations - len(errors), 0)))
    result = run_search(
        search,
        checkpoint=checkpoint,
        client=client,
        max_seconds=None,
        n_threads=n_threads,
        progress=progress is True,
    )
    job, numbers = partial(_null_errors, search, shuffles, seed), range(len(errors), n_permutations)
    batches = in_batches(
        job, numbers, n_threads=n_threads, client=client, shortest=_shortest_batch(search)
    )
    with (
        progress_reporter(progress, n_permutations, label=search.label, unit="shuffles") as report,
        saving as save_if_due,
        closing(batches),
    ):
        for _, batch_errors in batches:
            errors += batch_errors
            save_if_due()
            report(len(errors))
    return PermutationResult(
        result=result,
        null_errors=read_only(np.array(errors[:n_permutations])),
        n_subjects=len(shuffles.subjects),
        n_strata=int(shuffles.strata.max()) + 1,
        seed=seed,
    )


def _resumed(
    checkpoint: Checkpoint, search: Search, shuffles: Shuffles, seed: int, *, any_seed: bool
) -> tuple[int, list[float]]:
    """The seed to go on with, and the checkpoint's own list of errors to add to."""
    standing = checkpoint.standing(search)
    fingerprint = digest(shuffles.subjects.codes, shuffles.strata)
    if not standing.null_errors:
        standing.shuffles, standing.seed = fingerprint, str(seed)
    if standing.shuffles != fingerprint:
        raise checkpoint.refusal("subjects or strata")
    if not any_seed and standing.seed != str(seed):
        raise checkpoint.refusal("random seed")
    return int(standing.seed), standing.null_errors


def _shortest_batch(search: Search) -> int:
    if not search.shares_shuffles:
        return 1
    return max(1, min(SHARED_BATCH, LONGEST_BATCH_WORK // (search.count * len(search.target))))


def _null_errors(
    search: Search, shuffles: Shuffles, seed: int, numbers: range, n_threads: int | None
) -> list[float]:
    n_rows = len(search.target)
    cells = n_rows if isinstance(search.target, LabelledTarget) else n_rows**2
    step = max(1, CELLS_AT_A_TIME // cells)
    errors: list[float] = []
    for start in range(0, len(numbers), step):
        targets = [usable_draw(shuffles.draw, seed, each) for each in numbers[start : start + step]]
        errors += search.best_errors(targets, n_threads)
    return errors
