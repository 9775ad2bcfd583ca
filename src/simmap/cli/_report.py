"""`simmap report`: search a table, and write all that simmap can say of it to one HTML file."""

from pathlib import Path

import click

from simmap import report
from simmap._core.labels import distinct_ids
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
    """Write a table's maps, best subsets, outliers and cluster verdict to one HTML file.

    The file works offline, and holds the samples' ids.

    \b
    simmap report voices.csv --classes status --subjects id -o report.html
    """
    data = load(table, labels, sort=sort)
    check_outputs([output], data.inputs)
    study = studied(data, searching, rng=seed, n_threads=n_threads)
    features = study.design.features
    report.write_report(
        output,
        features,
        study.tests or study.searches,
        order_by=data.sort_keys or None,
        subjects=data.subjects,
        ordered=data.ordered,
        ids=distinct_ids(features.row_labels, data.row_numbers.tolist()),
        title=data.name if title is None else title,
        notes=study.notes,
        rng=seed,
        n_threads=n_threads,
        progress=show_progress(),
    )
    note(f"Wrote {output}.")
