"""Gathering what a report says."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from simmap import speech
from simmap._core.errors import InputError
from simmap._core.features import Features, TableLike
from simmap._core.files import PathLike, atomic_path, check_output
from simmap._core.labels import check_aligned, distinct_ids
from simmap._core.metrics import DEFAULT_METRICS
from simmap._core.notes import Note
from simmap._core.progress import Progress
from simmap._core.results import Result
from simmap._core.seeds import RngLike
from simmap.clusters._analysis import ClusterAnalysis, MinimumAtLimitWarning, analyze_clusters
from simmap.loading import Dataset
from simmap.maps import similarity_map
from simmap.outliers import Outliers
from simmap.report._finding import Finding
from simmap.report._odd_samples import outliers_of
from simmap.report._rendering import rendered
from simmap.search import PermutationResult, SearchResult
from simmap.study import Study, run_study
from simmap.targets import ClassTarget, Target

R = TypeVar("R", bound=Result)


def write_report(
    path: PathLike,
    X: Study | Dataset | Result | TableLike,
    searches: Result | Iterable[Result] = (),
    *,
    order_by: Any = None,
    subjects: ArrayLike | None = None,
    ordered: bool = False,
    ids: Sequence[str] | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    rng: RngLike = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> None:
    """Write one HTML file that needs no network. It holds the samples' ids, labels and distances.

    Args:
        path: The file to write.
        X: A study; a dataset, whose study is then run; a table; or any results. Where there is a
            table, the page also has its maps, outliers and cluster verdict.
        searches: Further results, of any kind. Searches must be of X, and for one target.
        order_by: The maps' sort keys, as in `similarity_map`; by default the target's labels.
        subjects: Each row's speaker or patient, for the cluster test; by default the dataset's.
        ordered: Whether the rows are consecutive frames, for the cluster test.
        ids: What to call the samples; by default X's row labels. If any repeats, each gets its
            row too.
        title: The page's heading; by default the table's name.
        notes: Sentences for the top of the page. Of a dataset's notes, only warnings go there.
        rng: The seed of whatever is run for the page, which records it.

    >>> import simmap, tempfile
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> data = simmap.load_dataset(cohort, classes="group", exclude="severity")
    >>> study = simmap.run_study(data, sizes=2, n_permutations=99)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(f"{folder}/report.html", study)
    """
    table, results = _table_and_results(X, searches)
    study = _only(results, Study)
    data = table if isinstance(table, Dataset) else study.data if study else None
    check_output(path, data.inputs if data else ())
    if data and data.target is not None and not results:
        study = run_study(data, rng=rng, n_threads=n_threads, progress=progress)
    tests = [each for each in results if isinstance(each, PermutationResult)]
    found: list[tuple[SearchResult, PermutationResult | None]] = [(t.result, t) for t in tests]
    found += [
        (each, None)
        for each in results
        if isinstance(each, SearchResult) and not any(each is test.result for test in tests)
    ]
    searched = [*(study.searches if study else ()), *(result for result, _ in found)]
    target = study.design.given_target if study else searched[0].target if searched else None
    if not all(_same_target(result.target, found[0][0].target) for result, _ in found):
        raise InputError("The searches have different targets. Write a report for each.")

    rows = None
    if data:
        table, target = data.features, target if data.target is None else data.target
        order_by = (data.sort_keys or None) if order_by is None else order_by
        subjects = data.subjects if subjects is None else subjects
        ordered, rows = ordered or data.ordered, data.row_numbers.tolist()
    classes = target.labels if isinstance(target, ClassTarget) else None
    scales = {result.settings.metric: result.settings.scale for result in searched}
    keys = getattr(target, "labels", None) if order_by is None else order_by
    maps = [
        similarity_map(table, metric=metric, scale=scale, order_by=keys, n_threads=n_threads)
        for metric, scale in (scales or dict.fromkeys(DEFAULT_METRICS, "auto")).items()
        if table is not None
    ]
    features, clusters = maps[0].original if maps else None, _only(results, ClusterAnalysis)
    if features:
        _check_made_on(features, [result for result, _ in found], study)
        ids = distinct_ids(features.row_labels, rows) if ids is None else distinct_ids(ids)
        check_aligned("ids", len(ids), None, features.n_samples, None)
        # The page shows no k-means curve, and the verdict does not depend on where that ends.
        with warnings.catch_warnings(action="ignore", category=MinimumAtLimitWarning):
            clusters = clusters or analyze_clusters(
                features,
                2,
                ordered=ordered,
                subjects=subjects,
                rng=rng,
                n_threads=n_threads,
                progress=progress,
            )

    told = [*([notes] if isinstance(notes, str) else notes)]
    told += study.notes if study else data.notes if data else ()
    name = study.name if study else data.name if data else "Similarity map report"
    outliers = outliers_of(maps, classes) if maps else {}
    # A study within subjects may have left rows out.
    has_all_rows = study and (not features or len(study.best.target) == features.n_samples)
    shown_elsewhere = Study | ClusterAnalysis | SearchResult | PermutationResult
    page = rendered(
        title=name if title is None else title,
        remarks=[note for note in told if not isinstance(note, Note)],
        notes=[*dict.fromkeys(note for note in told if isinstance(note, Note))],
        study=study,
        finding=study and Finding(study),
        best_map=study
        and study.best.map(
            order_by=order_by if has_all_rows and order_by is not None else "target"
        ),
        best_ids=ids if has_all_rows else None,
        searches=found,
        searched=searched,
        others=[each for each in results if not isinstance(each, shown_elsewhere)],
        features=features,
        target=target,
        classes=classes,
        maps=maps,
        ids=ids,
        outliers=outliers,
        clusters=clusters,
        glossary=speech.glossary(
            _named_features([study.best] if study else searched, outliers.values())
        ),
    )
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _table_and_results(X: Any, searches: Any) -> tuple[Any, list[Result]]:
    results = [searches] if isinstance(searches, Result) else list(searches)
    if isinstance(X, Result):
        X, results = None, [X, *results]
    elif isinstance(X, list | tuple) and X and isinstance(X[0], Result):
        X, results = None, [*X, *results]
    for result in results:
        if not isinstance(result, Result):
            raise InputError(f"A report takes simmap's results, not a {type(result).__name__}.")
    return X, results


def _only(results: Sequence[Result], kind: type[R]) -> R | None:
    found = [each for each in results if isinstance(each, kind)]
    if len(found) > 1:
        raise InputError(f"A report shows one {kind.KIND}. Write a report for each.")
    return found[0] if found else None


def _check_made_on(
    features: Features, searches: Sequence[SearchResult], study: Study | None
) -> None:
    for result in searches:
        if result.feature_names != features.names or not np.array_equal(
            result.listed_features.values, features.values[:, np.unique(result.subsets)]
        ):
            raise InputError("One of the searches was not made on this X.")
    if study and study.best.feature_names != features.names:
        raise InputError("The study was not made on this X: their features differ.")


def _same_target(one: Target, other: Target) -> bool:
    everyone = np.arange(len(one))
    some = everyone[:: len(one) // 64 + 1]
    return len(one) == len(other) and np.array_equal(
        one.block(some, everyone), other.block(some, everyone)
    )


def _named_features(searches: Sequence[SearchResult], outliers: Iterable[Outliers]) -> list[str]:
    """Those that the page's lists hold."""
    lists = [*(search.names for search in searches), *(each.features for each in outliers)]
    return sorted({name for rows in lists for row in rows for name in row})
