"""`simmap report`: run a table's study, and write it with the table's maps to one HTML file."""

from pathlib import Path

import click

from simmap import report
from simmap.cli._options import (
    columns_option,
    note,
    quiet_option,
    seed_option,
    show_progress,
    threads_option,
)
from simmap.cli._outputs import OutputFile, check_outputs
from simmap.cli._study_options import studied, study_options
from simmap.cli._table_options import Keywords, load, table_options, target_options


@click.command()
@target_options()
@click.option(
    "-o",
    "--output",
    type=OutputFile(".html", ".htm"),
    required=True,
    help="The .html file to write.",
)
@columns_option("--sort", help="Sort the maps by these columns.  [default: the label]")
@click.option("--title", help="The page's heading.  [default: the table's name]")
@study_options
@table_options()
@seed_option
@threads_option
@quiet_option
def command(
    table: Keywords,
    labels: Keywords,
    searching: Keywords,
    output: Path,
    sort: tuple[str, ...],
    title: str | None,
    seed: int,
    n_threads: int | None,
) -> None:
    """Run the whole study, and write its finding, figures and maps to one HTML file.

    The file works offline, and holds the samples' ids and labels.

    \b
    simmap report voices.csv --classes status --subjects id -o report.html
    """
    data = load(table, labels, sort=sort)
    check_outputs([output], data.inputs)
    study = studied(data, searching, rng=seed, n_threads=n_threads)
    report.write_report(
        output, study, title=title, rng=seed, n_threads=n_threads, progress=show_progress()
    )
    note(f"Wrote {output}.")
