"""The one runner of sizes x metrics and their tests."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from simmap._core.errors import InputError, check_count
from simmap._core.files import PathLike, check_output
from simmap._core.metrics import DEFAULT_METRICS
from simmap._core.notes import DesignWarning, Note, SimmapWarning, option, warn
from simmap._core.progress import Progress, announce
from simmap._core.results import Settings
from simmap._core.seeds import RngLike, draw_seed
from simmap._core.wording import DAY
from simmap.loading import Dataset
from simmap.search import HeldOutResult, PermutationResult, SearchInterrupted, SearchResult
from simmap.search._batches import Client, Running
from simmap.search._checkpoint import DEFAULTS, Checkpoint, defaults_of
from simmap.search._design import Design
from simmap.search._estimate import Reruns, check_time, time_limit
from simmap.search._frequencies import MAX_RESAMPLES, run_halves
from simmap.search._held_out import Folds
from simmap.search._plan import Search
from simmap.search._predictor import Predictor
from simmap.search._search_options import SearchOptions, takes_search_options
from simmap.search._significance import MAX_PERMUTATIONS
from simmap.search._subsets import run_search
from simmap.study import _schedule as schedule
from simmap.study._choice import chosen, n_independent
from simmap.study._confounding import covariates_alone, imbalances
from simmap.study._overall import reruns_of, run_together
from simmap.study._setting_up import design_of
from simmap.study._stand_ins import stand_ins_of
from simmap.study._study import Study
from simmap.study._validation import HeldOutChoice

Count = int | Literal["auto"]
N_FOLDS = 5


@takes_search_options("metric")
def run_study(
    data: Dataset,
    *,
    sizes: Count | Iterable[int] = "auto",
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    n_permutations: Count = "auto",
    n_folds: Count = "auto",
    n_resamples: int = 0,
    rng: RngLike = 0,
    checkpoint: PathLike | None = None,
    client: Client = None,
    max_seconds: float | None = DAY,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Study:
    """Search a dataset at several sizes under several metrics, choose one subset, and test it.

    Every figure allows for the dataset's subjects, strata and covariates. The other options are
    those of `search_subsets`. If the run is interrupted, the exception's `study` holds what ended.

    Args:
        data: From `load_dataset`, with a target.
        sizes: One size or several, each searched exactly. "auto" tries 1 to 5, and hands a size
            with too many subsets to a beam search.
        metrics: Any of "cosine", "magnitude" and "euclidean".
        n_permutations: Shuffles for the p-value; 0 for none. "auto" is 999, or 199 or 99 on a very
            large table. If it and `sizes` are both given, each shuffle repeats the whole search,
            however long that takes; otherwise a large search has a quick stand-in.
        n_folds: Folds for the held-out score; 0 for none. "auto" is 5.
        n_resamples: Halves of the subjects for `stability`; 0 for none.
        rng: Decides the shuffles, folds and halves, and never the lists or the choice.

    Returns:
        The study, with `best`, `p_value`, `held_out`, `effects()` and `place()`.

    Examples:
        >>> import simmap
        >>> data = simmap.load_dataset(simmap.datasets.synthetic_cohort(), classes="group",
        ...                            exclude="severity", adjust="sex")
        >>> study = run_study(data, sizes=3, n_permutations=99)
        >>> study.best.names[0], study.p_value
        (('f0_sd_semitones', 'jitter_percent', 'pause_mean_s'), 0.01)
    """
    if not isinstance(data, Dataset):
        raise InputError(f"data must come from simmap.load_dataset; got {type(data).__name__}.")
    asked = _asked(sizes, metrics, n_permutations, n_folds, n_resamples, rng)
    if checkpoint is not None:
        check_output(checkpoint, data.inputs)
    is_current = defaults_of(checkpoint) == DEFAULTS
    if not is_current and data._as_of_0_1:
        with warnings.catch_warnings(action="ignore", category=SimmapWarning):
            data = data._as_of_0_1()
    design, rows, notes = design_of(data, as_of_0_1=not is_current)
    options["include"] = _included(data, options.get("include", ()))
    given = SearchOptions.of(data.features.names, **options)
    if not is_current:
        given = given.as_of_0_1(design.target)
        untold = {name: 0 for name in ("n_permutations", "n_folds") if asked[name] == "auto"}
        asked = Settings(**{**asked, **untold})
        notes.append(Note("The checkpoint is from simmap 0.1, so that release's defaults apply."))
    wanted = None if asked.sizes == "auto" else asked.sizes
    searches, more = schedule.planned(design, wanted, asked.metrics, given)
    notes += more + imbalances(design, data.background.iloc[rows])
    if data.untestable and any((asked.n_permutations, asked.n_folds, asked.n_resamples)):
        notes.append(
            Note(f"No p-value or held-out score is given. {data.untestable}", DesignWarning)
        )
        asked = Settings(**{**asked, "n_permutations": 0, "n_folds": 0, "n_resamples": 0})
    warn(notes)

    saved = None if checkpoint is None else Checkpoint(checkpoint, searches)
    run = _Run(data, design, searches, asked, saved, Running(n_threads, client, progress), notes)
    run.check(time_limit(max_seconds, saved, client))
    if saved is not None and saved.has_begun:
        announce(progress, f"Resuming from {checkpoint}.")
    try:
        run.to_the_end()
    except (KeyboardInterrupt, InputError, OSError) as error:
        if isinstance(error, SearchInterrupted) and len(error.result):
            run.results.append(error.result)
        error.study = run.study() if run.results else None  # type: ignore[union-attr]
        raise
    return run.study()


def _asked(
    sizes: Any, metrics: Any, n_permutations: Count, n_folds: Count, n_resamples: int, rng: RngLike
) -> Settings:
    def count(name: str, value: Count, most: int | None) -> Count:
        return value if value == "auto" else check_count(name, value, 0, most)

    if not (isinstance(sizes, str) and sizes == "auto"):
        each = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
        sizes = tuple(dict.fromkeys(check_count("sizes", size) for size in each))
    metrics = metrics.replace(",", " ").split() if isinstance(metrics, str) else metrics
    metrics = tuple(dict.fromkeys(metrics))
    if not (sizes and metrics):
        raise InputError("A study needs at least one size and one metric.")
    return Settings(
        sizes=sizes,
        metrics=metrics,
        n_permutations=count("n_permutations", n_permutations, MAX_PERMUTATIONS),
        n_folds=count("n_folds", n_folds, None),
        n_resamples=check_count("n_resamples", n_resamples, 0, MAX_RESAMPLES),
        rng=draw_seed(rng),
    )


def _included(data: Dataset, include: Any) -> list[int]:
    """Positions stay as they are; names may be lists, wildcards or ranges."""
    items = (
        list(include)
        if isinstance(include, Iterable) and not isinstance(include, str)
        else [include]
    )
    names = [item for item in items if isinstance(item, str)]
    return [item for item in items if not isinstance(item, str)] + (
        data.positions(names) if names else []
    )


@dataclass
class _Run:
    """A study under way. Each part is kept as it ends, so that a stop loses nothing."""

    data: Dataset
    design: Design
    searches: Sequence[Search]
    asked: Settings
    checkpoint: Checkpoint | None
    running: Running
    notes: list[Note]
    results: list[SearchResult] = field(default_factory=list)
    tests: list[PermutationResult] = field(default_factory=list)
    parts: dict[str, Any] = field(default_factory=dict)

    def check(self, max_seconds: float | None) -> None:
        """Refuse, before any work, what was asked for and cannot be done."""
        asked = self.asked
        n_shuffles, n_folds = (
            0 if n == "auto" else n for n in (asked.n_permutations, asked.n_folds)
        )
        if n_shuffles:
            self.design.for_shuffles()
        if n_folds:
            self.design.subjects.check_folds(n_folds)
        if asked.sizes != "auto":
            reruns = Reruns(n_shuffles, asked.n_resamples, n_folds)
        elif self.searches[0].options.method == "exact":
            reruns = Reruns(folds=n_folds)
        else:
            return
        check_time(
            self.searches,
            self.running.n_threads,
            max_seconds,
            reruns,
            progress=self.running.progress,
        )

    def to_the_end(self) -> None:
        for search in self.searches:
            result = run_search(
                search, checkpoint=self.checkpoint, max_seconds=None, **vars(self.running)
            )
            self.results.append(result)
        self.parts |= self._choice()
        place = self.parts["choice"]
        self.parts["stand_ins"] = stand_ins_of(
            self.searches[place], self.results[place], self.design, self.running.n_threads
        )
        self._attempt("p-value", self.asked.n_permutations, self._shuffle)
        self._attempt("held-out score", self.asked.n_folds, self._hold_out)
        if n_resamples := self.asked.n_resamples:
            wanted = [self.searches[place]] if self.asked.sizes == "auto" else self.searches
            self.parts["stabilities"] = tuple(
                run_halves(search, self.design, n_resamples, self.asked.rng, self.running)
                for search in wanted
            )
        if not self.tests and not self.data.untestable and self.asked.n_permutations == 0:
            way_in = f"For a p-value, pass {option('n_permutations', 999)}."
            self.notes.append(
                Note(
                    "Not tested against chance: the best of many subsets looks good even on noise. "
                    + way_in
                )
            )

    def _attempt(self, what: str, count: Count, test: Callable[[Count], None]) -> None:
        """A test that nobody asked for by number may fail without costing the study."""
        try:
            if count:
                test(count)
        except InputError as error:
            if count != "auto":
                raise
            self.notes.append(note := Note(f"No {what} is given. {error}", DesignWarning))
            warn(note)

    def _choice(self) -> dict[str, Any]:
        predictors = [Predictor.of(each, n_threads=self.running.n_threads) for each in self.results]
        return {
            "choice": chosen(self.results, predictors, n_independent(self.design)),
            "explained": tuple(float(each.explained.mean()) for each in predictors),
        }

    def _shuffle(self, count: Count) -> None:
        steps = schedule.SHUFFLE_STEPS if self.asked.sizes == "auto" else None
        if count == "auto":
            count, steps = (
                schedule.default_shuffles(self.searches),
                steps or schedule.ASKED_SHUFFLE_STEPS,
            )
        reruns, notes = reruns_of(
            self.searches, self.results, self.design, self.asked.rng, steps, self.running.n_threads
        )
        self.notes += notes
        self.parts["n_as_good"] = run_together(
            reruns, self.results, count, self.checkpoint, self.running, self.tests
        )

    def _hold_out(self, count: Count) -> None:
        searches = self.searches
        if count == "auto":
            count = max(
                2, min(N_FOLDS, len(self.design.subjects) // (1 if self.design.within else 2))
            )
            searches = [schedule.affordable(search) for search in searches]
            pairs = zip(searches, self.searches, strict=True)
            if which := schedule.by_metric([each for each, own in pairs if each is not own]):
                way_in = f"For exact ones, pass {option('n_folds', count)}."
                self.notes.append(Note(f"In the folds, {which} took a beam search. {way_in}"))
        folds = Folds.of(self.design, count, self.asked.rng)
        trials = folds.trials(searches, self.running)
        self.parts["held_out"] = HeldOutChoice.of(searches[self.parts["choice"]], folds, trials)
        self.parts["covariates_score"] = covariates_alone(folds)
        self.parts["scores"] = tuple(
            HeldOutResult(**folds.summed_up(search, each))
            for search, each in zip(searches, zip(*trials, strict=True), strict=True)
        )

    def study(self) -> Study:
        return Study(
            **(self.parts or self._choice()),
            name=self.data.name,
            settings=self.asked,
            table_settings=self.data.settings,
            searches=tuple(self.results),
            tests=tuple(self.tests),
            notes=(*self.data.notes, *self.notes),
            design=self.design,
            data=self.data,
        )
