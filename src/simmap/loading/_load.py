"""`load_dataset`: the steps from a user's table to a `Dataset`, in order."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import pandas as pd

from simmap import targets
from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.labels import level_text
from simmap._core.notes import Note, warn
from simmap._core.results import Settings
from simmap._core.wording import counted, listed, quoted
from simmap.loading import _roles as roles
from simmap.loading._averaging import averaged
from simmap.loading._choosing import filtered, pooled, with_scores
from simmap.loading._codes import refuse_codes, without_codes
from simmap.loading._copies import copy_warnings, recodings_of, without_recodings
from simmap.loading._covariates import (
    background,
    check_strata,
    combined,
    covariate_notes,
    described,
    split_score_warnings,
)
from simmap.loading._dataset import Dataset
from simmap.loading._keywords import Names, checked, plain
from simmap.loading._matrix import matrix_target
from simmap.loading._meta import hint_for_absent, with_meta
from simmap.loading._missing import completed
from simmap.loading._names import ColumnNames
from simmap.loading._namesakes import parted
from simmap.loading._subjects import find_subjects
from simmap.loading._tables import TableSource, paths_among, read_tables

_SPOKEN_FOR = ("classes", "graded", "subjects", "adjust", "strata")


def load_dataset(
    source: TableSource | Iterable[TableSource],
    *,
    classes: str | None = None,
    graded: str | None = None,
    matrix: TableSource | None = None,
    shape: str | None = None,
    pool: Names | Mapping[str, Iterable[Any]] = (),
    subjects: str | None = None,
    subject_pattern: str | None = None,
    independent_rows: bool = False,
    per_subject: str | None = None,
    adjust: Names = (),
    strata: Names = (),
    sort: Names = (),
    features: Names = None,
    exclude: Names = (),
    where: Names = None,
    id: str | None = None,
    missing: str = "error",
    missing_code: float | str | Iterable[float | str] = (),
    allow_text: Names = (),
    transpose: bool = False,
    sheet: str | int | None = None,
    header_row: int | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    meta: TableSource | Iterable[TableSource] | None = None,
    join: str | None = None,
    by_position: bool = False,
    meta_sheet: str | int | Iterable[str | int] = (),
    meta_header_row: int | None = None,
) -> Dataset:
    """Read a table, and tell its features from its labels, ids and the rest.

    Each keyword is the command line's option of the same name. Columns are named without regard
    to case. A list of them is a sequence or a string such as "PPE,MFCC*,x1..x26".

    Args:
        source: A file, a pandas or polars frame or an array; or several with the same columns.
            A frame's index is an id column if it has a name or holds text.
        classes: The column of classes that the target is made of.
        graded: Or the column of scores.
        matrix: Or distances between the rows, paired with them by name if they have names.
        shape: That of a graded target; see `targets.graded`.
        pool: Classes to take as one, as in "ill=PD,MSA" or {"ill": ["PD", "MSA"]}.
        subjects: The column that says whose row it is. By default the ids are searched for it.
        subject_pattern: A regular expression for the part of `subjects` to use.
        independent_rows: Take each row for a subject, whatever the ids suggest.
        per_subject: "mean" averages the rows of each subject and label.
        adjust: Covariates, such as age, sex and site, whose effects a study removes.
        strata: Groups within which labels are shuffled.
        sort: The columns that maps are sorted by.
        features: Use only these columns. One that is named in full is never set aside.
        exclude: Do not use these columns.
        where: Use only the rows that meet this, as in 'status == "PD" and age < 70'.
        id: The column that names the rows.
        missing: "error", "drop-rows", "drop-columns" or "median".
        missing_code: Numbers that mean "no value": -999, or "age=99" for one column.
            A usual code far outside its column is refused, unless this is "none".
        allow_text: Columns that may mix numbers and words, and are then text.
        transpose: The source has a column for each sample.
        sheet: As in `read_table`, like `header_row`, `encoding` and `decimal`.
        meta: Files, frames or sheets of the source with more columns, such as the labels.
        join: The id column that `meta` is joined on, or "ours=theirs".
        by_position: Join `meta` row by row instead.
        meta_sheet: As `sheet`, for each of `meta`; `meta_header_row` likewise.

    Returns:
        A `Dataset`. Those of its `notes` that need attention are raised as warnings too.

    Examples:
        >>> table = pd.DataFrame({"id": [7, 8, 9, 12], "F0": [110.5, 98.2, 201.0, 187.3]})
        >>> data = load_dataset(table.assign(sex=list("mmff")), classes="sex")
        >>> list(data.X), data.target
        (['F0'], classes(sex: 2 classes, 4 rows))
    """
    options = checked(locals())
    whole = without_codes(with_meta(read_tables(options), options), options.missing_code)
    table, positions = filtered(whole, options.where)
    table = with_scores(table, options)
    columns = roles.assign_roles(table, whole, options, hint_for_absent(table, [classes, graded]))
    named, label = columns.named, columns.label
    refuse_codes(
        table,
        [*columns.features, *(n for n in columns.labels if n not in named["subjects"])],
        options,
    )
    complete = completed(table, columns, missing)

    kept = table.frame.drop(columns=columns.features).iloc[complete.rows]
    row_numbers = kept.index.to_numpy()
    kept = kept.set_axis(roles.row_labels(kept, columns.ids[:1]))
    values = Features(complete.values, tuple(complete.names), kept.index)
    strata_columns = [kept[name] for name in named["strata"]]
    others = kept.drop(columns=[name for key in _SPOKEN_FOR for name in named[key]])
    with _blaming(table.name):
        Features.from_table(values)
        for name in columns.labels[label is not None :]:
            roles.checked_labels(kept[name])
        sort_keys = [roles.sort_key(kept[n], as_text=n in columns.text) for n in named["sort"]]
        demanded = ColumnNames(values.names, table.name).spelled_out(options.features)
        is_score = graded is not None
        recodings = recodings_of(kept[label], values, demanded, graded=is_score) if label else []
        values, on_recodings = without_recodings(values, recodings, str(label), graded=is_score)
        labels = None if label is None else pooled(kept[label], options.pool)
        target, on_target = _labelled_target(values, labels, others, options)
        covariates = described(kept[named["adjust"]], columns.text)
        on_covariates = covariate_notes(covariates)
        found = find_subjects(kept, columns, labels, options, ordered=table.ordered)
        found = parted(found, kept, values.values, labels, options)
        check_strata(strata_columns, labels, found.subjects)
    if matrix is not None:
        target, on_target = matrix_target(options, whole, positions[complete.rows], columns.ids)

    size = f"{counted(values.n_samples, 'row')}, {counted(values.n_features, 'feature')}"
    notes = (Note(f"{table.name}: {size}."), *table.notes, *columns.notes, *complete.notes)
    settings = {key: plain(each) for key, each in options.items() if key != "source"}
    if found.pattern and found.subjects is not None:
        settings |= {"subjects": found.subjects.name, "subject_pattern": found.pattern}
    once_features = [*columns.personal, *recodings]
    widened = {**options, "features": (*(options.features or ["*"]), *once_features)}
    data = Dataset(
        name=table.name,
        features=values,
        target=target,
        subjects=found.subjects,
        strata=combined(strata_columns),
        covariates=covariates,
        background=background(others),
        sort_keys=sort_keys,
        ids=tuple(kept[name] for name in columns.ids),
        row_numbers=row_numbers,
        ordered=table.ordered,
        inputs=paths_among([*options.source, *options.meta, matrix]),
        notes=(*notes, *on_recodings, *on_target, *on_covariates, *found.notes),
        untestable=found.untestable,
        settings=Settings(**settings),
        _as_of_0_1=partial(load_dataset, **widened) if once_features else None,
    )
    data = averaged(data) if per_subject else data
    warn(data.notes)
    return data


def _labelled_target(
    features: Features, label: pd.Series | None, others: pd.DataFrame, options: Settings
) -> tuple[targets.Target | None, list[Note]]:
    if label is None:
        return None, []
    labels: Any = roles.checked_labels(label)
    if options.graded is not None:
        scores = targets.graded(label, shape=options.shape or "distance")
        copies = copy_warnings(features, scores.labels, graded=True)
        return scores, [*copies, *split_score_warnings(label, others)]
    target = targets.classes(labels)
    sizes = zip(
        map(quoted, map(level_text, target.labels.levels)), target.labels.counts, strict=True
    )
    note = Note(f"Classes: {listed(f'{level} ({n:,})' for level, n in sizes)}.")
    return target, [note, *copy_warnings(features, target.labels, graded=False)]


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    """Put the file's name before the library's complaint about its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
