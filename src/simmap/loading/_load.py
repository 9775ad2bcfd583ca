"""`load_dataset`: the steps from a user's table to a `Dataset`, in order."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from simmap import targets
from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.notes import Note, option, warn
from simmap._core.results import Settings
from simmap._core.wording import counted, listed, quoted
from simmap.loading import _roles as roles
from simmap.loading._copies import copy_warnings
from simmap.loading._covariates import combined, described
from simmap.loading._dataset import Dataset
from simmap.loading._keywords import Names, checked, plain
from simmap.loading._matrix import matrix_target
from simmap.loading._meta import hint_at_other_sheets, with_meta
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
    subjects: str | None = None,
    subject_pattern: str | None = None,
    independent_rows: bool = False,
    adjust: Names = (),
    strata: Names = (),
    sort: Names = (),
    features: Names = None,
    exclude: Names = (),
    id: str | None = None,
    missing: str = "error",
    allow_text: Names = (),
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
        subjects: The column that says whose row it is. By default the ids are searched for it.
        subject_pattern: A regular expression for the part of `subjects` to use.
        independent_rows: Take each row for a subject, whatever the ids suggest.
        adjust: Covariates, such as age, sex and site, whose effects a study removes.
        strata: Groups within which labels are shuffled.
        sort: The columns that maps are sorted by.
        features: Use only these columns. One that is named in full is never set aside.
        exclude: Do not use these columns.
        id: The column that names the rows.
        missing: "error", "drop-rows", "drop-columns" or "median".
        allow_text: Columns that may mix numbers and words, and are then text.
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
    table = with_meta(read_tables(options), options)
    names = ColumnNames(table.names, table.name, hint=hint_at_other_sheets(table))
    chosen = {keyword: names.of_option(keyword, options[keyword]) for keyword in _LABELS}
    labels = list(dict.fromkeys(name for each in chosen.values() for name in each))
    text = names.many(options.allow_text, "allow_text")
    text += [name for keyword in _GROUPINGS for name in chosen[keyword]]
    for name in labels:
        roles.check_fault(table, name, text, f"Or pass {option('allow_text', name)}.")
    own_id = names.of_option("id", options.id)
    feature_names, set_aside = roles.choose_features(table, options, names, labels, own_id)
    not_ids = own_id + chosen["classes"] + chosen["graded"]
    id_names = own_id + [name for name in roles.id_columns(table) if name not in not_ids]

    complete = completed(table, feature_names, labels, missing, id_names[:1])
    kept = table.frame[list(dict.fromkeys(labels + id_names))].iloc[complete.rows]
    row_numbers = kept.index.to_numpy()
    kept.index = roles.row_labels(kept, id_names[:1])
    values = Features(complete.values, tuple(complete.names), kept.index)
    ids = tuple(kept[name] for name in id_names)
    columns = {keyword: [kept[name] for name in each] for keyword, each in chosen.items()}
    with _blaming(table.name):
        Features.from_table(values)
        for name in labels:
            roles.checked_labels(kept[name])
        sort_keys = [roles.sort_key(key, as_text=key.name in text) for key in columns["sort"]]
        target, on_target = _labelled_target(values, columns, shape)
    if matrix is not None:
        target, on_target = matrix_target(options, len(table.frame), complete.rows, ids)
    found = find_subjects(columns["subjects"], ids, target, options, ordered=table.ordered)

    size = f"{counted(values.n_samples, 'row')}, {counted(values.n_features, 'feature')}"
    notes = (Note(f"{table.name}: {size}."), *table.notes, *set_aside, *complete.notes)
    notes += (*on_target, *found.notes)
    warn(notes)
    return Dataset(
        name=table.name,
        features=values,
        target=target,
        subjects=found.subjects,
        strata=combined(columns["strata"]),
        covariates=described(kept[chosen["adjust"]]),
        background=kept[[]],
        sort_keys=sort_keys,
        ids=ids,
        row_numbers=row_numbers,
        ordered=table.ordered,
        inputs=paths_among([*options.source, *options.meta, matrix]),
        notes=notes,
        untestable=found.untestable,
        settings=Settings(**{key: plain(each) for key, each in options.items() if key != "source"}),
    )


def _labelled_target(
    features: Features, columns: Mapping[str, Any], shape: str | None
) -> tuple[targets.Target | None, list[Note]]:
    for column in columns["graded"]:
        scores = targets.graded(column, shape=shape or "distance")
        return scores, copy_warnings(features, scores.labels, graded=True)
    for column in columns["classes"]:
        target = targets.classes(column)
        sizes = zip(map(quoted, target.labels.levels), target.labels.counts, strict=True)
        note = Note(f"Classes: {listed(f'{level} ({n:,})' for level, n in sizes)}.")
        return target, [note, *copy_warnings(features, target.labels, graded=False)]
    return None, []


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    """Put the file's name before the library's complaint about its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
