"""`load_dataset`: the steps from a user's table to a `Dataset`, in order."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from simmap import targets
from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.labels import level_text
from simmap._core.notes import Note, option, warn
from simmap._core.results import Settings
from simmap._core.wording import counted, listed, quoted
from simmap.loading import _roles as roles
from simmap.loading._averaging import averaged
from simmap.loading._choosing import filtered, pooled
from simmap.loading._codes import refuse_codes, without_codes
from simmap.loading._copies import copy_warnings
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
from simmap.loading._subjects import find_subjects
from simmap.loading._tables import TableSource, paths_among, read_tables

# The keywords whose columns are never features, and those of them that only group rows.
_LABELS = ("classes", "graded", "subjects", "strata", "adjust", "sort")
_GROUPINGS = ("subjects", "strata")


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
    names = ColumnNames(table.names, table.name, hint=hint_for_absent(table, [classes, graded]))
    chosen = {keyword: names.of_option(keyword, options[keyword]) for keyword in _LABELS}
    labels = list(dict.fromkeys(name for each in chosen.values() for name in each))
    label = next(iter(chosen["classes"] + chosen["graded"]), None)
    text = names.many(options.allow_text, "allow_text")
    text += [name for keyword in _GROUPINGS for name in chosen[keyword]]
    for name in labels:
        roles.check_fault(table, name, text, f"Or pass {option('allow_text', name)}.")
    if label in chosen["adjust"] + chosen["strata"]:
        raise InputError(f"{quoted(label)} is the label, so it cannot be a covariate or strata.")

    own_id = names.of_option("id", options.id)
    judged = table
    if label and missing == "drop-rows" and table.frame[label].hasnans:
        judged = replace(table, frame=table.frame.dropna(subset=label))
    measured, set_aside = roles.choose_features(judged, whole, options, names, labels, own_id)
    id_names = own_id + [name for name in roles.id_columns(whole) if name not in (*own_id, label)]
    id_names = [name for name in id_names if name in own_id or name not in measured]
    refuse_codes(table, [*measured, *(n for n in labels if n not in chosen["subjects"])], options)
    complete = completed(table, measured, labels, missing, id_names[:1], has_label=bool(label))

    kept = table.frame.drop(columns=[name for name in measured if name not in id_names])
    kept = kept.iloc[complete.rows].copy()
    row_numbers = kept.index.to_numpy()
    kept.index = roles.row_labels(kept, id_names[:1])
    values = Features(complete.values, tuple(complete.names), kept.index)
    columns = {keyword: [kept[name] for name in each] for keyword, each in chosen.items()}
    ids = tuple(kept[name] for name in id_names)
    with _blaming(table.name):
        Features.from_table(values)
        for name in labels:
            roles.checked_labels(kept[name])
        sort_keys = [roles.sort_key(key, as_text=key.name in text) for key in columns["sort"]]
        label_column = kept[label] if label else None
        if options.pool:
            label_column = pooled(kept[label], options.pool)
        others = kept.drop(columns=[*filter(None, [label]), *chosen["adjust"], *chosen["strata"]])
        target, on_target = _labelled_target(values, label_column, others, options)
        covariates = described(kept[chosen["adjust"]], text)
        on_covariates = covariate_notes(covariates)
    if matrix is not None:
        target, on_target = matrix_target(options, whole, positions[complete.rows], id_names)
    named = next(iter(columns["subjects"]), None)
    found = find_subjects(
        named,
        [each for each in ids if each.name not in chosen["adjust"]],
        label_column,
        options,
        ordered=table.ordered,
    )
    with _blaming(table.name):
        check_strata(columns["strata"], label_column, found.subjects)

    size = f"{counted(values.n_samples, 'row')}, {counted(values.n_features, 'feature')}"
    notes = (Note(f"{table.name}: {size}."), *table.notes, *set_aside, *complete.notes)
    data = Dataset(
        name=table.name,
        features=values,
        target=target,
        subjects=found.subjects,
        strata=combined(columns["strata"]),
        covariates=covariates,
        background=background(others.drop(columns=chosen["subjects"], errors="ignore")),
        sort_keys=sort_keys,
        ids=ids,
        row_numbers=row_numbers,
        ordered=table.ordered,
        inputs=paths_among([*options.source, *options.meta, matrix]),
        notes=(*notes, *on_target, *on_covariates, *found.notes),
        untestable=found.untestable,
        settings=Settings(**{key: plain(each) for key, each in options.items() if key != "source"}),
    )
    data = averaged(data) if per_subject else data
    warn(data.notes)
    return data


def _labelled_target(
    features: Features, label: pd.Series | None, others: pd.DataFrame, options: Settings
) -> tuple[targets.Target | None, list[Note]]:
    if label is None:
        return None, []
    if options.graded is not None:
        scores = targets.graded(label, shape=options.shape or "distance")
        copies = copy_warnings(features, scores.labels, graded=True)
        return scores, [*copies, *split_score_warnings(label, others)]
    target = targets.classes(label)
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
