"""The target and search options of `simmap search` and `simmap report`.

@click.command()
@table_options()
@target_options()
@search_options()
def command(table: TableOptions, labels: TargetOptions, searching: SearchOptions) -> None:
    study = load_study(table, labels)
    for size, options in searching.each(study.dataset):
        search_subsets(study.dataset.features, study.target, size, **options)
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simmap import targets
from simmap.cli._dataset import (
    Dataset,
    TableOptions,
    load_dataset,
    load_matrix,
    match_features,
)
from simmap.cli._options import (
    INPUT_FILE,
    CommaList,
    Decorator,
    chosen_scale,
    columns_option,
    gathered,
    metrics_option,
    scale_option,
    subject_pattern_option,
)
from simmap.cli._subjects import Grouping, grouping_by_ids, named_subjects
from simmap.search._plan import BEAM_WIDTH, MAX_BEAM_WIDTH, METHODS, Search

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TargetOptions:
    """What the user said about the labels, and about which rows belong together."""

    classes: str | None = None
    graded: str | None = None
    matrix: Path | None = None
    shape: str | None = None
    subjects: str | None = None
    subject_pattern: str | None = None
    independent_rows: bool = False
    strata: tuple[str, ...] = ()


@dataclass(frozen=True)
class SearchOptions:
    """What the user said about the searches."""

    sizes: tuple[int, ...]
    metrics: tuple[str, ...]
    loss: str
    scale: str
    balance: bool | None
    far: float | None
    paper: bool
    top: int
    include: tuple[str, ...]
    method: str
    beam_width: int

    def each(self, dataset: Dataset) -> Iterator[tuple[int, dict[str, Any]]]:
        """The size and the keywords of `search_subsets` for every search that was asked for."""
        include = match_features(self.include, dataset, "--include") if self.include else ()
        for metric in self.metrics:
            options = {
                "metric": metric,
                "loss": "absolute" if self.paper and self.loss == "auto" else self.loss,
                "scale": chosen_scale(self.scale, metric, paper=self.paper),
                "balance": not self.paper if self.balance is None else self.balance,
                "far": self.far,
                "top": self.top,
                "include": include,
                "method": self.method,
                "beam_width": self.beam_width,
            }
            for size in self.sizes:
                yield size, options

    def prepared(self, study: "Study") -> list[Search]:
        """The same searches, checked but not run."""
        return [
            Search.prepare(study.dataset.features, study.target, size, **options)
            for size, options in self.each(study.dataset)
        ]


@dataclass(frozen=True, eq=False)
class Study:
    """A table with its target, and with the subjects and strata that tests on it must respect."""

    dataset: Dataset
    target: targets.Target
    subjects: "pd.Series | None"
    strata: "pd.Series | None"
    inputs: tuple[Path, ...]
    """The files read, for `files.check_output`."""
    untestable: str | None
    """Why no p-value or other resampled figure may be given, if the rows are not independent."""
    doubt: str | None
    """A warning to give with such a figure, if the subjects were inferred from the ids."""


class _Sizes(CommaList):
    """`2,3` or `2-5`."""

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, ...]:
        if isinstance(value, str):
            value = re.sub(r"\b(\d{1,4})\s*-\s*(\d{1,4})\b", _spelled_out, value)
        return super().convert(value, param, ctx)


def _spelled_out(ends: re.Match[str]) -> str:
    low, high = sorted(map(int, ends.groups()))
    return ",".join(map(str, range(low, high + 1)))


def target_options() -> Decorator:
    """Add --classes and its fellows; the command gets them as `labels: TargetOptions`."""
    options = (
        click.option("--classes", metavar="COL", help="Match this column's classes."),
        click.option("--graded", metavar="COL", help="Match this column's scores."),
        click.option("--matrix", type=INPUT_FILE, help="Match this matrix of distances."),
        click.option(
            "--shape",
            type=click.Choice(list(targets.SHAPES)),
            help="The target's shape for --graded.  [default: distance]",
        ),
        click.option("--subjects", metavar="COL", help="The column that says whose row it is."),
        subject_pattern_option,
        click.option(
            "--independent-rows",
            is_flag=True,
            help="Test rows one by one whatever the ids suggest.",
        ),
        columns_option("--strata", help="Shuffle labels only within these groups, such as sex."),
    )
    return gathered(TargetOptions, "labels", options)


def search_options(*, default_size: int | None = None) -> Decorator:
    """Add --size and its fellows; the command gets them as `searching: SearchOptions`."""
    size_default: dict[str, Any] = {"required": True}
    if default_size is not None:
        size_default = {"default": str(default_size), "show_default": True}
    options = (
        click.option(
            "--size",
            "sizes",
            type=_Sizes(click.IntRange(min=1)),
            metavar="N,...",
            help="Features in a subset: 4, or 2,4 or 1-5.",
            **size_default,
        ),
        metrics_option,
        click.option(
            "--loss",
            type=click.Choice(["auto", "absolute", "pearson", "spearman"]),
            default="auto",
            show_default=True,
            help="auto is absolute for classes, otherwise pearson.",
        ),
        scale_option,
        click.option(
            "--balance/--no-balance",
            default=None,
            help="Weigh every class the same.  [default: balance]",
        ),
        click.option("--far", type=float, help="The map value that 'unlike' asks for."),
        click.option(
            "--paper", is_flag=True, help="The paper's loss, scaling and weights as the defaults."
        ),
        click.option(
            "--top",
            type=click.IntRange(min=1),
            default=10,
            show_default=True,
            metavar="N",
            help="Subsets to list.",
        ),
        columns_option("--include", help="Features that every subset must hold."),
        click.option(
            "--method",
            type=click.Choice(METHODS),
            default="exact",
            show_default=True,
            help="beam is far quicker at large sizes, but not proven best.",
        ),
        click.option(
            "--beam-width",
            type=click.IntRange(1, MAX_BEAM_WIDTH),
            default=BEAM_WIDTH,
            show_default=True,
            metavar="N",
            help="Subsets that the beam keeps.",
        ),
    )
    return gathered(SearchOptions, "searching", options)


def load_study(table: TableOptions, labels: TargetOptions, **named: Any) -> Study:
    """Read the table and build its target. `named` are further keywords of `load_dataset`."""
    _check_combination(labels)
    dataset = load_dataset(
        table,
        classes=labels.classes,
        graded=labels.graded,
        subjects=labels.subjects,
        strata=labels.strata,
        **named,
    )
    inputs = dataset.inputs
    if labels.matrix is not None:
        inputs = (*inputs, labels.matrix)
        target: targets.Target = load_matrix(labels.matrix, dataset, table)
    elif labels.classes is not None:
        [label] = dataset.columns("classes")
        target = targets.classes(label)
    else:
        [label] = dataset.columns("graded")
        target = targets.graded(label, shape=labels.shape or "distance")
    subjects = named_subjects(dataset, labels.subject_pattern)
    grouping = Grouping(subjects)
    if not labels.independent_rows and (subjects is None or subjects.is_unique):
        grouping = grouping_by_ids(dataset, target, subjects)
    strata = _combined(dataset.columns("strata"))
    return Study(
        dataset, target, grouping.subjects, strata, inputs, grouping.untestable, grouping.doubt
    )


def _check_combination(labels: TargetOptions) -> None:
    context = click.get_current_context()
    if [labels.classes, labels.graded, labels.matrix].count(None) != 2:
        context.fail("Give one of --classes COL, --graded COL and --matrix FILE.")
    if labels.shape is not None and labels.graded is None:
        context.fail("--shape goes with --graded.")
    if labels.independent_rows and labels.subjects is not None:
        context.fail("Give --subjects or --independent-rows, not both.")


def _combined(columns: "list[pd.Series]") -> "pd.Series | None":
    """One label for each combination of the columns' values."""
    if len(columns) < 2:
        return next(iter(columns), None)
    texts = (column.astype(str) for column in columns)
    name = ", ".join(str(column.name) for column in columns)
    return reduce(lambda left, right: left + ", " + right, texts).rename(name)
