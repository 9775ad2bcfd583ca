"""The options that describe a table and the files with its labels."""

from dataclasses import dataclass
from pathlib import Path

import click

from simmap.cli._options import INPUT_FILE, Decorator, columns_option, gathered


@dataclass(frozen=True)
class MetaOptions:
    """Where labels live outside the table, and how they are joined to it."""

    meta: tuple[str, ...] = ()
    meta_sheet: tuple[str, ...] = ()
    meta_header_row: int | None = None
    join: str | None = None
    by_position: bool = False
    encoding: str = "utf-8"
    decimal: str | None = None


@dataclass(frozen=True)
class TableOptions(MetaOptions):
    """What the user said about the table."""

    paths: tuple[Path, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    allow_text: tuple[str, ...] = ()
    id: str | None = None
    missing: str = "error"


_TABLE_OPTIONS = (
    columns_option("--features", help="Use only these columns, as in 'PPE,MFCC*,x1..x26'."),
    columns_option("--exclude", help="Do not use these columns as features."),
    click.option("--id", metavar="COL", help="The column that names the rows."),
    click.option(
        "--missing",
        type=click.Choice(["error", "drop-rows", "drop-columns", "median"]),
        default="error",
        show_default=True,
        help="What to do about missing values.",
    ),
    columns_option("--allow-text", help="Read these mixes of numbers and words as text."),
    click.option("--sheet", metavar="NAME", help="A sheet, or a .mat variable; or its number."),
    click.option(
        "--header-row",
        type=click.IntRange(min=0),
        metavar="ROW",
        help="The row of column names, from 1; 0 if there is none.",
    ),
)
_META_OPTIONS = (
    click.option(
        "--encoding", default="utf-8", show_default=True, metavar="NAME", help="Of text files."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--meta",
        multiple=True,
        metavar="FILE",
        help="Another file, or another sheet of the table, with labels. May be repeated.",
    ),
    click.option("--join", metavar="COL[=COL]", help="The id column that --meta is joined on."),
    click.option("--by-position", is_flag=True, help="Join --meta row by row instead."),
    click.option("--meta-sheet", multiple=True, metavar="NAME", help="As --sheet, for --meta."),
    click.option(
        "--meta-header-row",
        type=click.IntRange(min=0),
        metavar="ROW",
        help="As --header-row, for --meta.",
    ),
)


def table_options(*, several: str | None = None) -> Decorator:
    """Add TABLE and its options; the command gets them as `table: TableOptions`.

    With `several`, a metavar such as "TABLE | AUDIO...", any number of files or folders may be
    given. They are in `table.paths`; `load_dataset` stacks them as tables.
    """
    if several:
        kind = click.Path(exists=True, path_type=Path)
        argument = click.argument("paths", metavar=several, nargs=-1, required=True, type=kind)
    else:
        argument = click.argument(
            "paths", metavar="TABLE", type=INPUT_FILE, callback=lambda _, __, path: (path,)
        )
    return gathered(TableOptions, "table", (argument, *_TABLE_OPTIONS, *_META_OPTIONS))


def meta_options() -> Decorator:
    """Add only --meta and its options; the command gets them as `meta: MetaOptions`."""
    return gathered(MetaOptions, "meta", _META_OPTIONS)
