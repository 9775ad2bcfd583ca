"""The options that are keywords of `load_dataset`. A command gets each group as one dict."""

import warnings
from pathlib import Path
from typing import Any

import click

from simmap import loading
from simmap._core.notes import SimmapWarning
from simmap.cli._options import INPUT_FILE, Decorator, columns_option, grouped, note
from simmap.loading._keywords import CHOICES
from simmap.targets import SHAPES

Keywords = dict[str, Any]
_ROW = click.IntRange(min=0)

_TABLE_OPTIONS = (
    columns_option("--features", help="Use only these columns, as in 'PPE,MFCC*,x1..x26'."),
    columns_option("--exclude", help="Do not use these columns as features."),
    click.option("--where", multiple=True, metavar="TEST", help="Keep rows, as in 'age < 70'."),
    click.option("--id", metavar="COL", help="The column that names the rows."),
    click.option(
        "--missing",
        type=click.Choice(CHOICES["missing"]),
        default="error",
        show_default=True,
        help="What to do about missing values.",
    ),
    click.option("--missing-code", multiple=True, metavar="N,...", help="Such as -999, or age=99."),
    columns_option("--allow-text", help="Read these mixes of numbers and words as text."),
    click.option("--transpose", is_flag=True, help="The table has a column for each sample."),
    click.option("--sheet", metavar="NAME", help="A sheet, or a .mat variable; or its number."),
    click.option("--header-row", type=_ROW, metavar="ROW", help="The row of names; 0 for none."),
)
DECIMAL_OPTION = click.option(
    "--decimal", type=click.Choice(CHOICES["decimal"]), help="The decimal mark."
)
_META_OPTIONS = (
    click.option(
        "--encoding", default="utf-8", metavar="NAME", help="Of text files, if not UTF-8."
    ),
    DECIMAL_OPTION,
    click.option("--meta", multiple=True, metavar="FILE", help="A file or a sheet with labels."),
    click.option("--join", metavar="COL[=COL]", help="The id column that --meta is joined on."),
    click.option("--by-position", is_flag=True, help="Join --meta row by row instead."),
    click.option("--meta-sheet", multiple=True, metavar="NAME", help="As --sheet, for --meta."),
    click.option("--meta-header-row", type=_ROW, metavar="ROW", help="Likewise for --meta."),
)
ADJUST_OPTION = columns_option(
    "--adjust", help="Remove the effects of these columns, such as age,sex."
)
SUBJECT_OPTIONS = (
    click.option("--subjects", metavar="COL", help="Whose row it is.  [default: as the ids show]"),
    click.option("--subject-pattern", metavar="REGEX", help="Its part to use, as in 'S[0-9]+'."),
    click.option("--independent-rows", is_flag=True, help="Take each row for a subject."),
    click.option(
        "--per-subject", type=click.Choice(CHOICES["per_subject"]), help="Average a subject's rows."
    ),
)
_TARGET_OPTIONS = (
    click.option("--classes", metavar="COL", help="Match this column's classes."),
    click.option("--graded", metavar="COL", help="Match this column's scores."),
    click.option("--matrix", type=INPUT_FILE, help="Match this matrix of distances."),
    click.option(
        "--shape", type=click.Choice(list(SHAPES)), help="For --graded; distance if none."
    ),
    click.option("--pool", multiple=True, metavar="NAME=A,B", help="Take these classes as one."),
    *SUBJECT_OPTIONS,
    ADJUST_OPTION,
    columns_option("--strata", help="Shuffle labels only within these groups, such as sex."),
)


def table_options(*, several: str | None = None) -> Decorator:
    """Add `table`. Its "source" is a tuple: one file, or any number under the metavar `several`."""
    kind = click.Path(exists=True, dir_okay=bool(several), path_type=Path)
    source = click.argument(
        "source",
        metavar=several or "TABLE",
        type=kind,
        nargs=-1 if several else 1,
        required=True,
        callback=lambda _, __, given: given if several else (given,),
    )
    return grouped("table", source, *_TABLE_OPTIONS, *_META_OPTIONS)


def target_options() -> Decorator:
    return grouped("labels", *_TARGET_OPTIONS)


def meta_options() -> Decorator:
    return grouped("meta", *_META_OPTIONS)


def load(table: Keywords, labels: Keywords | None = None, **more: Any) -> "loading.Dataset":
    """Call `load_dataset`, and print each note once, in order. `labels` must name a target."""
    if labels and [labels["classes"], labels["graded"], labels["matrix"]].count(None) != 2:
        raise click.UsageError("Give one of --classes COL, --graded COL and --matrix FILE.")
    with warnings.catch_warnings(action="ignore", category=SimmapWarning):
        dataset = loading.load_dataset(**table, **labels or {}, **more)
    for each in dataset.notes:
        note(each)
    return dataset
