"""Is the best subset better than the best that shuffled labels give?"""

from collections.abc import Callable, Sequence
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
from simmap.search._batches import Client, Running, in_batches
from simmap.search._checkpoint import Checkpoint, digest, resumable
from simmap.search._design import Design
from simmap.search._estimate import Reruns, check_time, time_limit
from simmap.search._plan import Search
from simmap.search._resampling import Relabellings, Shuffles, Subjects, usable_draw
from simmap.search._result import SearchResult, SearchSettings
from simmap.search._search_options import takes_search_options
from simmap.search._shortlist import Shortlisted
from simmap.search._subsets import run_search
from simmap.targets import LabelledTarget, Target

if TYPE_CHECKING:
    import pandas as pd

MAX_PERMUTATIONS = 10_000_000
# A shuffle that only renames the classes has the observed error, but for rounding. It is a tie.
RELATIVE_TIE, ABSOLUTE_TIE = 1e-9, 1e-13
# Shuffled matrices are large, so only this many cells of targets are held at a time.
CELLS_AT_A_TIME = 2**22
# Shuffled classes share most of their work, so they go in large batches. Progress is saved only
# between batches, so one holds at most this many rows x subsets: some tens of minutes.
SHARED_BATCH, LONGEST_BATCH_WORK = 1024, 5 * 10**13


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PermutationResult(Result):
    """A search, and the same search under shuffled labels. Made by `permutation_test`."""

    KIND = "permutation test"

    result: SearchResult
    """The search under the true labels."""
    null_errors: NDArray[np.float64]
    """The best error found under each shuffle, whose search stops once it is clear on which side
    of `observed_error` the lowest lies. So these tell only that."""
    observed_error: float
    """What the shuffles had to match: the same search's best error under the true labels."""
    shortlist: int = 0
    """If not 0, that search was among only this many features, those that did best alone."""
    within: bool = False
    """Whether subjects were relabelled within themselves, not handed each other's labels."""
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
    def n_as_good(self) -> int:
        """How many shuffles did at least as well as the true labels."""
        return int(np.count_nonzero(self.null_errors <= with_ties(self.observed_error)))

    @property
    def p_value(self) -> float:
        """(b + 1)/(n + 1), where b of the n shuffles did at least as well."""
        return (self.n_as_good + 1) / (self.n_permutations + 1)

    @property
    def summary(self) -> str:
        """One line: the p-value and how it came about."""
        return self.describe(self.n_as_good)

    def describe(self, n_as_good: int, groups: str = "strata") -> str:
        units = "rows" if self.n_subjects == len(self.result.target) else "subjects"
        strata = f" within {self.n_strata} {groups}" if self.n_strata > 1 else ""
        return (
            f"p = {(n_as_good + 1) / (self.n_permutations + 1):.3g} ({n_as_good:,} of "
            f"{self.n_permutations:,} shuffles {'within' if self.within else 'of'} "
            f"{self.n_subjects:,} {units}{strata} did as well)"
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
            "observed_error": self.observed_error,
            "shortlist": self.shortlist,
            "within": self.within,
            "result": self.result._to_record(),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        return cls(
            result=SearchResult._from_record(record["result"]),
            null_errors=stored_numbers(record, "null_errors", None),
            observed_error=stored_value(record, "observed_error", float),
            shortlist=stored_value(record, "shortlist", int),
            within=stored_value(record, "within", bool),
            n_subjects=stored_value(record, "n_subjects", int),
            n_strata=stored_value(record, "n_strata", int),
            seed=int(stored_value(record, "seed", str)),
        )


@takes_search_options()
def permutation_test(
    X: TableLike,
    target: Target,
    size: int,
    *,
    n_permutations: int = 999,
    subjects: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    rng: RngLike = None,
    checkpoint: PathLike | None = None,
    client: Client = None,
    max_seconds: float | None = YEAR,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> PermutationResult:
    """Test a search against chance, by rerunning all of it under shuffled labels.

    The p-value is for this one metric and size; `run_study` gives one for several. The other
    options are those of `search_subsets`.

    Args:
        subjects: Each row's speaker or patient. Give it whenever a subject has several rows: labels
            then move between whole subjects. Without it, such a table gives p-values that are too
            small.
        strata: Each row's group, such as sex. Labels move only within a group, so a link that the
            groups alone explain does not count.
        checkpoint, client: As in `search_subsets`; they cover the shuffles too.

    Returns:
        The `p_value`, with the search under the true labels as `result`.

    Examples:
        >>> from simmap import targets
        >>> labels = np.repeat([0, 1], 15)
        >>> X = np.random.default_rng(0).normal(size=(30, 8))
        >>> X[:, :2] += 3 * labels[:, None]
        >>> permutation_test(X, targets.classes(labels), 2, n_permutations=99, rng=0).p_value
        0.01
    """
    n_permutations = check_count("n_permutations", n_permutations, high=MAX_PERMUTATIONS)
    search, saved = resumable(Search.prepare(X, target, size, **options), checkpoint)
    given = search.features
    groups = None if strata is None else given.labels(strata, "strata")
    _, shuffles = Design(given, target, Subjects.of(given, subjects), groups).for_shuffles()
    standing = None if saved is None else saved.standing(search)
    n_done = 0 if standing is None else len(standing.null_errors)
    limit = time_limit(max_seconds, saved, client)
    check_time([search], n_threads, limit, Reruns(permutations=max(n_permutations - n_done, 0)))
    result = run_search(
        search,
        checkpoint=saved,
        client=client,
        max_seconds=None,
        n_threads=n_threads,
        progress=progress is True,
    )
    seed = int(standing.seed) if standing and n_done and rng is None else draw_seed(rng)
    test = Rerun(search, search, shuffles, seed, float(result.errors[0]))
    return test.run(result, n_permutations, (), saved, Running(n_threads, client, progress))


def with_ties(error: float) -> float:
    """The highest error that is as good as this one."""
    return error + abs(error) * RELATIVE_TIE + ABSOLUTE_TIE


@dataclass(frozen=True, eq=False)
class Rerun:
    """One search's permutation test, ready to run."""

    search: Search
    repeated: Search | Shortlisted
    """What the shuffles repeat: the search itself, or a stand-in."""
    shuffles: Shuffles | Relabellings
    seed: int
    observed_error: float

    def run(
        self,
        result: SearchResult,
        n_permutations: int,
        further_thresholds: Sequence[float],
        checkpoint: Checkpoint | None,
        running: Running,
    ) -> PermutationResult:
        thresholds = sorted({with_ties(self.observed_error), *further_thresholds})
        errors: list[float] = []
        saving: AbstractContextManager[Callable[[], None]] = nullcontext(lambda: None)
        if checkpoint is not None:
            errors, saving = self._resumed(checkpoint, thresholds), checkpoint.saving(lambda: None)
        batches = in_batches(
            partial(self.null_errors, thresholds),
            range(len(errors), n_permutations),
            n_threads=running.n_threads,
            client=running.client,
            shortest=_shortest_batch(self.repeated),
        )
        bar = progress_reporter(
            running.progress, n_permutations, label=self.search.label, unit="shuffles"
        )
        with bar as report, saving as save_if_due, closing(batches):
            for _, batch_errors in batches:
                errors += batch_errors
                save_if_due()
                report(len(errors))
        return PermutationResult(
            result=result,
            null_errors=read_only(np.array(errors[:n_permutations])),
            observed_error=self.observed_error,
            shortlist=self._shortlist,
            within=isinstance(self.shuffles, Relabellings),
            n_subjects=int(self.shuffles.owners.max()) + 1,
            n_strata=int(self.shuffles.strata.max()) + 1,
            seed=self.seed,
        )

    def null_errors(
        self, thresholds: Sequence[float], numbers: range, n_threads: int | None
    ) -> list[float]:
        n_rows = len(self.shuffles.target)
        cells = n_rows if isinstance(self.shuffles.target, LabelledTarget) else n_rows**2
        step = max(1, CELLS_AT_A_TIME // cells)
        errors: list[float] = []
        for start in range(0, len(numbers), step):
            some = numbers[start : start + step]
            targets = [usable_draw(self.shuffles.draw, self.seed, number) for number in some]
            errors += self.repeated.best_errors(targets, n_threads, thresholds)
        return errors

    @property
    def _shortlist(self) -> int:
        return self.repeated.length if isinstance(self.repeated, Shortlisted) else 0

    def _resumed(self, checkpoint: Checkpoint, thresholds: list[float]) -> list[float]:
        """The checkpoint's own list of errors, to add to."""
        standing = checkpoint.standing(self.search)
        fingerprint = digest(self.shuffles.owners, self.shuffles.strata)
        if standing.null_errors and standing.shuffles != fingerprint:
            raise checkpoint.refusal("subjects or strata")
        if standing.null_errors and standing.seed != str(self.seed):
            raise checkpoint.refusal("random seed")
        # Errors that answer another question are of no use. Exact ones answer any.
        still_hold = not standing.thresholds or set(thresholds) <= set(standing.thresholds)
        if not still_hold or standing.shortlist != self._shortlist:
            standing.null_errors = []
        standing.shuffles, standing.seed = fingerprint, str(self.seed)
        standing.thresholds, standing.shortlist = thresholds, self._shortlist
        return standing.null_errors


def _shortest_batch(search: Search | Shortlisted) -> int:
    if isinstance(search, Shortlisted) or not search.shares_shuffles:
        return 1
    return max(1, min(SHARED_BATCH, LONGEST_BATCH_WORK // (search.count * len(search.target))))
