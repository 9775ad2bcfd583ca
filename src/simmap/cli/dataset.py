"""The table options of every command, and the loading of the table that they describe.

@click.command()
@table_options()
@click.option("--classes", metavar="COL")
@columns_option("--sort", help="Sort the rows by these columns.")
def command(table: TableOptions, classes: str | None, sort: tuple[str, ...]) -> None:
    dataset = load_dataset(table, classes=classes, sort=sort)
    similarity_map(dataset.features, order_by=dataset.columns("sort"))
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simmap.cli.options import INPUT_FILE, note

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

    from simmap.features import Features
    from simmap.targets import MatrixTarget

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass(frozen=True)
class MetaOptions:
    """Where labels live outside the table, and how they are joined to it."""

    meta: tuple[str, ...] = ()
    meta_sheet: tuple[str, ...] = ()
    join: str | None = None
    by_position: bool = False
    encoding: str = "utf-8"
    decimal: str | None = None


@dataclass(frozen=True)
class TableOptions(MetaOptions):
    """What the user said about the table."""

    paths: tuple[Path, ...] = ()
    sheet: str | None = None
    header: int | None = None
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    id: str | None = None
    missing: str = "error"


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
    n_table_rows: int
    notes: tuple[str, ...]
    """Sentences on what was used and set aside. They have been printed already."""

    def columns(self, keyword: str) -> "list[pd.Series]":
        """The columns named by this keyword of `load_dataset`; empty if the user named none."""
        return list(self.labels.get(keyword, ()))

    def column(self, keyword: str) -> "pd.Series | None":
        """The column named by this keyword of `load_dataset`; None if the user named none."""
        return next(iter(self.columns(keyword)), None)


def columns_option(*names: str, help: str) -> Decorator:
    """An option that lists columns. Hand its value, a tuple, to `load_dataset` as it is."""
    return click.option(*names, multiple=True, metavar="COLS", help=help)


_META_OPTIONS = (
    click.option("--meta", multiple=True, metavar="FILE", help="A file or sheet with labels."),
    click.option("--meta-sheet", multiple=True, metavar="SHEET", help="The sheet of --meta."),
    click.option("--join", metavar="COL[=COL]", help="The id column that --meta is joined on."),
    click.option("--by-position", is_flag=True, help="Join --meta row by row."),
    click.option("--encoding", default="utf-8", show_default=True, help="Of text files."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
)
_TABLE_OPTIONS = (
    columns_option("--features", help="Use only these columns, such as 'MFCC*,PPE'."),
    columns_option("--exclude", help="Do not use these columns as features."),
    click.option("--id", metavar="COL", help="The column that names the rows."),
    click.option(
        "--missing",
        type=click.Choice(["error", "drop-rows", "drop-columns", "median"]),
        default="error",
        show_default=True,
        help="What to do about missing values.",
    ),
    click.option("--sheet", metavar="SHEET", help="The workbook's sheet, by name or number."),
    click.option("--header", type=click.IntRange(min=0), metavar="ROW", help="The row of names."),
)


def _gathered(kind: type, keyword: str, decorators: Sequence[Decorator]) -> Decorator:
    """Add the options to a command, which gets all their values as one argument."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def gather(*arguments: Any, **options: Any) -> Any:
            values = {field.name: options.pop(field.name) for field in fields(kind)}
            if isinstance(values.get("paths"), Path):
                values["paths"] = (values["paths"],)
            return command(*arguments, **{keyword: kind(**values)}, **options)

        decorated: Callable[..., Any] = gather
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return decorate


def table_options(*, several: str | None = None) -> Decorator:
    """Add TABLE and its options; the command gets them as `table: TableOptions`.

    With `several`, a metavar such as "TABLE | AUDIO...", any number of files or folders may be
    given. They are in `table.paths`; `load_dataset` stacks them as tables.
    """
    if several:
        kind = click.Path(exists=True, path_type=Path)
        argument = click.argument("paths", metavar=several, nargs=-1, required=True, type=kind)
    else:
        argument = click.argument("paths", metavar="TABLE", type=INPUT_FILE)
    return _gathered(TableOptions, "table", (argument, *_TABLE_OPTIONS, *_META_OPTIONS))


def meta_options() -> Decorator:
    """Add only --meta and its options; the command gets them as `meta: MetaOptions`."""
    return _gathered(MetaOptions, "meta", _META_OPTIONS)


def join_meta(frame: "pd.DataFrame", meta: MetaOptions, *, key: str) -> "pd.DataFrame":
    """`frame` with the --meta columns added on the right; unchanged without --meta.

    `key` is the column of `frame` to join on, unless --join names another. File names in it
    match with or without folder and extension. A row without a match is an error, so call this
    on the keys alone before long work. The files read are `meta.meta`.
    """
    import pandas as pd

    from simmap.io import read_table

    for path in meta.meta:
        labels = read_table(path)
        ids = labels.pop(meta.join or labels.columns[0]).astype(str)
        labels = labels.set_index(ids).loc[[Path(str(name)).stem for name in frame[key]]]
        frame = pd.concat([frame, labels.set_index(frame.index)], axis=1)
    return frame


def load_dataset(table: TableOptions, **named: str | Sequence[str] | None) -> Dataset:
    """Read the table, choose its features, and print the notes.

    Each keyword is one of the command's options that names columns, with the user's value:
    a string for one column (`classes="status"`), a tuple from `columns_option` for a list
    (`sort=("sex,updrs",)`), or None. These columns are never features and have no missing
    values. A feature that nearly copies the `classes` or `graded` column is flagged.
    """
    import numpy as np

    from simmap.features import Features
    from simmap.io import read_table

    frame = read_table(table.paths[0])

    def resolve(value: str | Sequence[str] | None) -> list[str]:
        return [value] if isinstance(value, str) else [n for v in value or () for n in v.split(",")]

    text = frame.select_dtypes(exclude="number")
    if len(text.columns):
        frame.index = text.iloc[:, 0].to_numpy()
    labels = {key: tuple(frame[name] for name in resolve(value)) for key, value in named.items()}
    unused = {*text, *resolve(table.exclude), *(s.name for each in labels.values() for s in each)}
    features = Features.from_table(
        frame[[name for name in resolve(table.features) or frame if name not in unused]]
    )
    notes = (f"{table.paths[0].name}: {features.n_samples} rows, {features.n_features} features.",)
    note(notes[0])
    ids = tuple(frame[name] for name in text.columns[:1])
    return Dataset(features, labels, ids, table.paths, np.arange(len(frame)), len(frame), notes)


def load_matrix(path: Path, dataset: Dataset, table: TableOptions) -> "MatrixTarget":
    """The --matrix file as a target for the dataset's rows, in their order."""
    from simmap.io import read_table
    from simmap.targets import from_matrix

    return from_matrix(read_table(path).select_dtypes("number").to_numpy()).take(dataset.rows)


def match_features(patterns: Sequence[str], dataset: Dataset, option: str) -> list[int]:
    """The positions of the features listed by a `columns_option`, such as `--include`."""
    return [dataset.features.names.index(name) for each in patterns for name in each.split(",")]
