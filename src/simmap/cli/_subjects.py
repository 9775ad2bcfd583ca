"""Which rows of a table belong to one subject, so that no test counts them as independent."""

import re
from dataclasses import dataclass
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

import click

from simmap._core.errors import InputError
from simmap.cli._dataset import Dataset
from simmap.cli._options import note
from simmap.search._resampling import Subjects
from simmap.targets import ClassTarget, Target

if TYPE_CHECKING:
    import pandas as pd

# Ids such as S01_1, S01_2 hint at subjects only if there are this many stems, unlike PD_1, HC_1.
FEWEST_STEMS = 5
NUMBERED_ID = r"^(.+)[-_. ]\d+(?:\.\w+)?$"


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's subject, and what the user must be told: see the same fields of `Study`."""

    subjects: "pd.Series | None"
    untestable: str | None = None
    doubt: str | None = None


def named_subjects(dataset: Dataset, pattern: str | None) -> "pd.Series | None":
    """The column of --subjects, or the part of each id in it that --subject-pattern matches."""
    ids = dataset.column("subjects")
    if pattern is None:
        return ids
    if ids is None:
        raise click.UsageError("--subject-pattern goes with --subjects.")
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--subject-pattern is not a regular expression: {error}.") from None

    def part(value: object) -> str:
        if not (match := compiled.search(str(value))):
            raise InputError(f"--subject-pattern matches nothing in {value!r} of {ids.name!r}.")
        return match[min(compiled.groups, 1)]

    subjects = ids.map(part)
    note(f"--subject-pattern finds {subjects.nunique():,} subjects in {ids.name!r}.")
    return subjects


def grouping_by_ids(dataset: Dataset, target: Target, named: "pd.Series | None") -> Grouping:
    """What the id columns say, when the user has `named` no column that groups any rows."""
    label = getattr(target, "labels", None)
    ids = [column for column in dataset.ids if label is None or column.name != label.name]
    for column in ids:
        if not column.is_unique:
            return Grouping(
                named,
                untestable=f"Column {column.name!r} repeats ({column.nunique():,} values in "
                f"{len(column):,} rows), so the rows are not independent and a test on them would "
                f"flatter the result. Pass --subjects {quote(str(column.name))}, or "
                "--independent-rows if that column does not identify subjects.",
            )
    for column in ids:
        if found := _by_stems(column, dataset, target):
            return found
    return Grouping(named)


class Stems(NamedTuple):
    """The subjects that ids such as S01_1 and S01_2 hint at."""

    subjects: "pd.Series"
    evidence: str
    options: str
    """What the user would pass to name them."""


def numbered_stems(ids: "pd.Series") -> Stems | None:
    if ids.dtype.kind != "O":
        return None
    stems = ids.astype(str).str.extract(NUMBERED_ID, expand=False).fillna(ids.astype(str))
    if not FEWEST_STEMS <= (n_stems := stems.nunique()) < len(stems):
        return None
    example = stems[stems.duplicated().to_numpy()].iloc[0]
    return Stems(
        stems,
        f"{ids.name!r} seems to number the rows of {n_stems:,} subjects, such as {example!r}",
        f"--subjects {quote(str(ids.name))} --subject-pattern '(.+)[-_. ][0-9]'",
    )


def _by_stems(ids: "pd.Series", dataset: Dataset, target: Target) -> Grouping | None:
    # Keeping independent rows together costs only power, so a wrong guess does little harm.
    if (found := numbered_stems(ids)) is None:
        return None
    stems, seen, options = found
    try:
        Subjects.of(dataset.features, stems).check_one_value_each(target)
    except InputError:
        return Grouping(
            None,
            untestable=f"{seen}, so a test on single rows could flatter the result. Pass "
            f"{options}, or --independent-rows if those are not subjects.",
        )
    if isinstance(target, ClassTarget) and stems.nunique() == len(target.labels.levels):
        return None
    return Grouping(
        stems,
        doubt=f"Warning: {seen}, so tests keep each one's rows together. If that is wrong, pass "
        "--subjects COL or --independent-rows.",
    )
