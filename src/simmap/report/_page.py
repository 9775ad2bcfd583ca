"""Gathering what a report says, and filling in its template."""

import platform
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, FunctionLoader, StrictUndefined
from numpy.typing import ArrayLike
from plotly.offline import get_plotlyjs

from simmap import plot
from simmap._core.errors import InputError
from simmap._core.features import Features, TableLike
from simmap._core.files import PathLike, atomic_path, check_output
from simmap._core.labels import Labels, check_aligned, distinct_ids, level_text
from simmap._core.notes import Note
from simmap._core.progress import Progress
from simmap._core.seeds import RngLike
from simmap.clusters._analysis import MinimumAtLimitWarning, analyze_clusters
from simmap.maps import SimilarityMap, similarity_map
from simmap.outliers import SMALLEST_CLASS, Outliers, explain_outliers
from simmap.plot._interactive import MOST_SAMPLES
from simmap.plot._map_figures import NOTABLE_SCORE
from simmap.plot._output import img_attributes
from simmap.search import PermutationResult, SearchResult
from simmap.targets import ClassTarget, Target

TEMPLATES = files("simmap.report") / "templates"
N_OUTLIERS = 5
LIBRARIES = ("simmap", "numpy", "scipy", "pandas", "matplotlib", "plotly")
# Plotly's own choice of buttons could include one that uploads the data.
PLOTLY_CONFIG = {
    "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    "displaylogo": False,
    "responsive": True,
}


@dataclass(frozen=True)
class Finding:
    result: SearchResult
    test: PermutationResult | None


def write_report(
    path: PathLike,
    X: TableLike,
    searches: Iterable[SearchResult | PermutationResult] = (),
    *,
    order_by: Any = None,
    subjects: ArrayLike | None = None,
    ordered: bool = False,
    ids: Sequence[str] | None = None,
    title: str = "Similarity map report",
    notes: Sequence[str] = (),
    rng: RngLike = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> None:
    """Write one HTML file that needs no network. It holds the samples' ids and their distances.

    Args:
        path: The file to write.
        X: The table that was searched.
        searches: Results of `search_subsets` or `permutation_test` for one target. Each of their
            metrics gets a map of all features; with none, cosine and magnitude do.
        order_by: The maps' sort keys, as in `similarity_map`; by default the target's labels.
        subjects: Each row's speaker or patient, for the cluster test.
        ordered: Whether the rows are consecutive frames, for the cluster test.
        ids: What to call the samples; by default X's row labels. If any repeats, each gets its
            position too.
        title: The page's heading.
        notes: Sentences for the top of the page. Of a dataset's notes, only warnings go there.
        rng: The seed of the clustering, which the page records.

    >>> import simmap, tempfile
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> X, group = cohort.iloc[:, 3:], simmap.targets.classes(cohort["group"])
    >>> test = simmap.permutation_test(X, group, 2, n_permutations=99, rng=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(f"{folder}/report.html", X, [test])
    """
    check_output(path)
    found = [
        Finding(each.result, each) if isinstance(each, PermutationResult) else Finding(each, None)
        for each in searches
    ]
    target = found[0].result.target if found else None
    scales = {each.result.settings.metric: each.result.settings.scale for each in found}
    keys = getattr(target, "labels", None) if order_by is None else order_by
    maps = [
        similarity_map(X, metric=metric, scale=scale, order_by=keys, n_threads=n_threads)
        for metric, scale in (scales or {"cosine": "auto", "magnitude": "auto"}).items()
    ]
    features = maps[0].original
    _check_searches(found, features)
    ids = distinct_ids(features.row_labels if ids is None else ids)
    check_aligned("ids", len(ids), None, features.n_samples, None)
    classes = target.labels if isinstance(target, ClassTarget) else None
    # The page quotes the verdict, which says all that this warning would.
    with warnings.catch_warnings(action="ignore", category=MinimumAtLimitWarning):
        clusters = analyze_clusters(
            features,
            ordered=ordered,
            subjects=subjects,
            rng=rng,
            n_threads=n_threads,
            progress=progress,
        )
    notes = [notes] if isinstance(notes, str) else notes
    page = _render(
        title=title,
        remarks=[note for note in notes if not isinstance(note, Note)],
        notes=[note for note in notes if isinstance(note, Note)],
        features=features,
        target=target,
        classes=classes,
        maps=maps,
        ids=ids,
        searches=found,
        outliers=_outliers(maps, classes),
        clusters=clusters,
        seed=clusters.settings["rng"],
    )
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _check_searches(searches: Sequence[Finding], features: Features) -> None:
    """The page describes one table and one target, so every search must be of those."""
    for search in searches:
        result = search.result
        if result.feature_names != features.names or not np.array_equal(
            result.listed_features.values, features.values[:, np.unique(result.subsets)]
        ):
            raise InputError("One of the searches was not made on this X.")
        if not _same_target(result.target, searches[0].result.target):
            raise InputError("The searches have different targets. Write a report for each.")


def _same_target(one: Target, other: Target) -> bool:
    everyone = np.arange(len(one))
    some = everyone[:: len(one) // 64 + 1]
    return one is other or np.array_equal(one.block(some, everyone), other.block(some, everyone))


def _outliers(maps: Sequence[SimilarityMap], classes: Labels | None) -> dict[str, Outliers]:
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


def _render(**content: Any) -> str:
    environment = Environment(
        loader=FunctionLoader(lambda name: (TEMPLATES / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "picture": img_attributes,
        "hover_map": _hover_map,
        "level": level_text,
        "grouped": "{:,}".format,
        "short": "{:.4g}".format,
    }
    versions = {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return environment.get_template("page.html").render(
        plot=plot,
        zip=zip,
        notable_score=NOTABLE_SCORE,
        most_hover_samples=MOST_SAMPLES,
        plotly_js=get_plotlyjs(),
        versions=versions,
        **content,
    )


def _hover_map(result: SimilarityMap, ids: Sequence[str]) -> str:
    return plot.interactive_map(result, ids=ids).to_html(
        config=PLOTLY_CONFIG, include_plotlyjs=False, full_html=False, div_id=f"{result.metric}-map"
    )
