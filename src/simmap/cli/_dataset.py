"""What a command needs in order to take a table. pandas waits until one is loaded.

@click.command()
@table_options()
@click.option("--classes", metavar="COL")
@columns_option("--sort", help="Sort the rows by these columns.")
def command(table: TableOptions, classes: str | None, sort: tuple[str, ...]) -> None:
    dataset = load_dataset(table, classes=classes, sort=sort)
    similarity_map(dataset.features, order_by=dataset.columns("sort"))
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from simmap._core.errors import InputError
from simmap._core.wording import counted, listed, quoted
from simmap.cli._options import note
from simmap.cli._table_options import MetaOptions, TableOptions, meta_options, table_options

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

    from simmap._core.features import Features
    from simmap.targets import MatrixTarget

__all__ = [
    "Dataset",
    "MetaOptions",
    "TableOptions",
    "join_meta",
    "load_dataset",
    "load_matrix",
    "match_features",
    "meta_options",
    "table_options",
]

# The keywords of `load_dataset` whose column is a target, and those whose column only groups rows.
_TARGETS = ("classes", "graded")
_GROUPINGS = ("subjects", "strata")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, ready for use. Its features, labels and ids share one index: the row labels."""

    features: "Features"
    """Finite and unscaled. Pass them as X."""
    labels: "Mapping[str, tuple[pd.Series, ...]]"
    """The columns that the command asked for, by its keyword. See `column` and `columns`."""
    ids: "tuple[pd.Series, ...]"
    """The columns that identify a sample or a subject. One that repeats is not `.is_unique`."""
    inputs: tuple[Path, ...]
    """The files read, the table first, for `files.check_output`."""
    rows: "NDArray[np.intp]"
    """The positions, among the table's `n_table_rows` rows, of those that were kept."""
    row_numbers: "NDArray[np.intp]"
    """The same rows as messages number them: as a spreadsheet or an editor shows the file."""
    n_table_rows: int
    notes: tuple[str, ...]
    """Sentences on what was used and set aside. They have been printed already."""
    ordered: bool = False
    """Whether the file's format says that the rows are consecutive frames (HTK and Kaldi)."""

    def columns(self, keyword: str) -> "list[pd.Series]":
        """The columns named by this keyword of `load_dataset`; empty if the user named none."""
        return list(self.labels.get(keyword, ()))

    def column(self, keyword: str) -> "pd.Series | None":
        """The column named by this keyword of `load_dataset`; None if the user named none."""
        return next(iter(self.columns(keyword)), None)


def load_dataset(table: TableOptions, **named: str | Sequence[str] | None) -> Dataset:
    """Read the table, choose its features, and print the notes.

    Each keyword is one of the command's options that names columns, with the user's value:
    a string for one column (`classes="status"`), a tuple from `columns_option` for a list
    (`sort=("sex,updrs",)`), or None. These columns are never features and have no missing
    values. A feature that nearly copies the `classes` or `graded` column is flagged.
    """
    from simmap._core.features import Features
    from simmap.loading import _copies as copies
    from simmap.loading import _meta as meta
    from simmap.loading import _missing as missing
    from simmap.loading import _roles as roles
    from simmap.loading import _stacking as stacking
    from simmap.loading._names import ColumnNames

    sources = list(meta.meta_sources(table, table.paths[0]))
    read = stacking.read_tables(table)
    for source in sources:
        read = meta.joined(read, source, table, key=None, partial=table.missing == "drop-rows")

    names = ColumnNames(read.names, read.name, hint=meta.hint_at_other_sheets(read))
    chosen = {keyword: names.of_option(keyword, value) for keyword, value in named.items()}
    label_names = list(dict.fromkeys(name for each in chosen.values() for name in each))
    text = names.many(table.allow_text, "--allow-text")
    text += [name for keyword in _GROUPINGS for name in chosen.get(keyword, ())]
    for name in label_names:
        roles.check_fault(read, name, text, f"Or pass --allow-text {quoted(name)}.")
    own_id = names.of_option("id", table.id)
    feature_names, set_aside = roles.choose_features(read, table, names, label_names, own_id)
    targets = [name for keyword in _TARGETS for name in chosen.get(keyword, ())]
    ids = own_id + [name for name in roles.id_columns(read) if name not in own_id + targets]

    complete = missing.completed(read, feature_names, label_names, table.missing, ids[:1])
    kept = read.frame[list(dict.fromkeys(label_names + ids))].iloc[complete.rows]
    kept.index = roles.row_labels(kept, ids[:1])
    features = Features(complete.values, tuple(complete.names), kept.index)
    size = f"{counted(features.n_samples, 'row')}, {counted(features.n_features, 'feature')}"
    notes = [f"{read.name}: {size}.", *read.notes, *set_aside, *complete.notes]
    with _blaming(read.name):
        Features.from_table(features)
        labels = {name: roles.checked_labels(kept[name]) for name in label_names}
        columns = {keyword: tuple(kept[name] for name in each) for keyword, each in chosen.items()}
        columns["sort"] = tuple(
            roles.sort_key(column, as_text=column.name in text)
            for column in columns.get("sort", ())
        )
    for name in chosen.get("classes", ()):
        sizes = zip(map(quoted, labels[name].levels), labels[name].counts, strict=True)
        notes.append(f"Classes: {listed(f'{level} ({n:,})' for level, n in sizes)}.")
        notes += copies.copy_warnings(features, labels[name], graded=False)
    for name in chosen.get("graded", ()):
        notes += copies.copy_warnings(features, labels[name], graded=True)

    for each in notes:
        note(each)
    return Dataset(
        features,
        columns,
        tuple(kept[name] for name in ids),
        tuple(dict.fromkeys([*table.paths, *(source.path for source in sources)])),
        complete.rows,
        read.frame.index.to_numpy()[complete.rows],
        len(read.frame),
        tuple(notes),
        read.ordered,
    )


def load_matrix(path: Path, dataset: Dataset, table: TableOptions) -> "MatrixTarget":
    """The --matrix file as a target for the dataset's rows, in their order."""
    from simmap.io._source import Source
    from simmap.loading._matrix import read_matrix
    from simmap.targets import from_matrix

    source = Source(path, encoding=table.encoding, decimal=table.decimal)
    values, pairing = read_matrix(source, dataset.n_table_rows, dataset.rows, dataset.ids)
    with _blaming(f"{path.name} (samples count from 0, in the table's order)"):
        target = from_matrix(values)
    note(pairing)
    if values.diagonal().mean() > values.mean():
        note(
            f"Warning: {path.name} is high on its diagonal, as similarities are. "
            "A target holds distances: 0 for samples that are alike."
        )
    return target


def match_features(patterns: Sequence[str], dataset: Dataset, option: str) -> list[int]:
    """The positions of the features listed by a `columns_option`, such as `--include`."""
    from simmap.loading._names import ColumnNames

    names = ColumnNames(dataset.features.names, dataset.inputs[0].name, noun="feature")
    return [names.positions[name] for name in names.many(patterns, option)]


def join_meta(
    frame: "pd.DataFrame", meta: MetaOptions, *, key: str, partial: bool = False
) -> "pd.DataFrame":
    """`frame` with the --meta columns added on the right; unchanged without --meta.

    `key` is the column of `frame` to join on, unless --join names another. File names in it
    match with or without folder and extension. A row without a partner is an error; if `partial`,
    it gets empty cells and a warning, unless no row has one. The files read are `meta.meta`.
    """
    from simmap.io._table import Table
    from simmap.loading._meta import joined, meta_sources

    table = Table(frame, "the table")
    for source in meta_sources(meta, None):
        table = joined(table, source, meta, key=key, partial=partial)
    for each in table.notes:
        note(each)
    return table.frame


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    """Put the file's name before the library's complaint about its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
