"""`simmap clusters`: whether a table, or the frames of recordings, fall into clusters."""

from pathlib import Path

import click

from simmap._core.export import write_csv
from simmap._core.metrics import SCALES
from simmap.cli import _clusters_input as inputs
from simmap.cli import _options as options
from simmap.cli._outputs import CSV_FILE, FIGURE_FILE, check_outputs
from simmap.cli._table_options import Keywords, table_options
from simmap.clusters._analysis import DEFAULT_MAX_CLUSTERS, analyze_clusters


@click.command("clusters")
@click.option(
    "--max-clusters",
    type=click.IntRange(min=2),
    metavar="N",
    help=f"End the F-ratio curve at N.  [default: {DEFAULT_MAX_CLUSTERS}, or a fifth of the rows]",
)
@click.option(
    "--scale",
    type=click.Choice(SCALES),
    default="standard",
    show_default=True,
    help="How each column is scaled.",
)
@inputs.row_options
@click.option("-o", "--output", type=CSV_FILE, help="Write the curves to this .csv file.")
@click.option("--labels", type=CSV_FILE, help="Write each row's cluster to this .csv file.")
@click.option("--plot", type=FIGURE_FILE, help="Draw the curve, rows and gaps: .png, .pdf or .svg.")
@inputs.audio_options
@table_options(several="TABLE | AUDIO...")
@options.json_option
@options.seed_option
@options.threads_option
@options.quiet_option
def command(
    table: Keywords,
    dependence: Keywords,
    audio: Keywords,
    max_clusters: int | None,
    scale: str,
    output: Path | None,
    labels: Path | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
    n_threads: int | None,
) -> None:
    """Test whether the data is clustered, and count the clusters.

    Audio files and folders become cepstral frames. One that cannot be used is named and
    skipped, and the exit status is then 3.

    \b
    simmap clusters voices.csv --subjects speaker --plot clusters.png
    simmap clusters recordings --kind lpcc --max-clusters 256
    """
    rows = inputs.load_rows(table, dependence, audio, n_threads)
    check_outputs([output, labels, plot], rows.inputs)
    result = analyze_clusters(
        rows.X,
        max_clusters,
        scale=scale,
        ordered=rows.ordered,
        subjects=rows.subjects,
        rng=seed,
        n_threads=n_threads,
        progress=options.show_progress(),
    )
    if as_json:
        settings = {**result.settings, "cepstra": rows.cepstra}
        options.print_json(result.to_dict() | {"settings": settings})
    else:
        click.echo(result)
    if output:
        result.to_csv(output)
    if labels:
        clusters = result.best.to_series()
        clusters.index = clusters.index.rename(clusters.index.name or "row")
        write_csv(clusters.reset_index(allow_duplicates=True), labels)
    if plot:
        from simmap.plot import curve_and_view, save

        save(curve_and_view(result, gaps=True), plot)
    if rows.some_skipped:
        raise click.exceptions.Exit(options.SOME_SKIPPED)
