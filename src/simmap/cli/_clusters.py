"""`simmap clusters`: whether a table, or the frames of recordings, fall into clusters."""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np

from simmap._core.export import write_csv
from simmap._core.metrics import SCALES
from simmap.cli._clusters_input import (
    AudioOptions,
    RowOptions,
    Rows,
    audio_options,
    load_rows,
    row_options,
)
from simmap.cli._dataset import TableOptions, table_options
from simmap.cli._options import (
    SOME_SKIPPED,
    json_option,
    print_json,
    quiet_option,
    seed_option,
    show_progress,
    threads_option,
)
from simmap.cli._outputs import CSV_FILE, FIGURE_FILE, check_outputs
from simmap.clusters import ClusterAnalysis, analyze_clusters
from simmap.clusters._analysis import MinimumAtLimitWarning, supported_count

DEFAULT_MAX_CLUSTERS = 32
N_LOWEST = 5


@click.command("clusters")
@click.option(
    "--max-clusters",
    type=click.IntRange(min=2),
    metavar="N",
    help=f"Try 1 to N clusters.  [default: {DEFAULT_MAX_CLUSTERS}, or a fifth of the rows]",
)
@click.option(
    "--scale",
    type=click.Choice(SCALES),
    default="standard",
    show_default=True,
    help="How each column is scaled.",
)
@row_options
@click.option("-o", "--output", type=CSV_FILE, help="Write the curves to this .csv file.")
@click.option("--labels", type=CSV_FILE, help="Write each row's cluster to this .csv file.")
@click.option("--plot", type=FIGURE_FILE, help="Draw the curve and the rows: .png, .pdf or .svg.")
@audio_options
@table_options(several="TABLE | AUDIO...")
@json_option
@seed_option
@threads_option
@quiet_option
def command(
    table: TableOptions,
    dependence: RowOptions,
    audio: AudioOptions,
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
    rows = load_rows(table, dependence, audio, n_threads)
    check_outputs([output, labels, plot], rows.inputs)
    with warnings.catch_warnings(action="ignore", category=MinimumAtLimitWarning):
        result = analyze_clusters(
            rows.features,
            max_clusters or supported_count(rows.features, DEFAULT_MAX_CLUSTERS),
            scale=scale,
            ordered=rows.ordered,
            subjects=rows.subjects,
            rng=seed,
            n_threads=n_threads,
            progress=show_progress(),
        )
    try:
        _write(result, output, labels, plot)
    finally:
        if as_json:
            print_json(_as_json(result, rows))
        else:
            click.echo(_as_text(result))
    if rows.some_skipped:
        raise click.exceptions.Exit(SOME_SKIPPED)


def _write(
    result: ClusterAnalysis, output: Path | None, labels: Path | None, plot: Path | None
) -> None:
    if output is not None:
        write_csv(result.to_frame().reset_index(), output)
    if labels is not None:
        clusters = result.best.to_series()
        clusters.index = clusters.index.rename(clusters.index.name or "row")
        write_csv(clusters.reset_index(allow_duplicates=True), labels)
    if plot is not None:
        from simmap.plot import save
        from simmap.plot._cluster_figures import curve_and_view

        save(curve_and_view(result), plot)


def _verdict(result: ClusterAnalysis) -> str:
    return result.verdict.replace("max_clusters", "--max-clusters")


def _as_text(result: ClusterAnalysis) -> str:
    lines = [_verdict(result)]
    if result.clustered:
        lines.append(f"Rows in each cluster: {', '.join(map(str, result.best.sizes))}")
    lines += ["", "The lowest F-ratios:", "  clusters     F-ratio    WB index         SSE"]
    for position in 1 + np.argsort(result.f_ratio[1 : result.largest_eligible])[:N_LOWEST]:
        curves = (result.f_ratio, result.wb_index, result.sse)
        lines.append(f"{position + 1:>10}" + "".join(f"{c[position]:>12.5g}" for c in curves))
    return "\n".join(lines)


def _as_json(result: ClusterAnalysis, rows: Rows) -> dict[str, Any]:
    return {
        "clustered": result.clustered,
        "n_clusters": result.n_clusters,
        "verdict": _verdict(result),
        "p_value": result.gap.p_value,
        "minimum": result.minimum,
        "minimum_at_limit": result.minimum_at_limit,
        "n_rows": result.features.n_samples,
        "n_independent": result.gap.n_units,
        "settings": {**result.settings, "cepstra": rows.cepstra},
        "features": result.features.names,
        "sizes": result.best.sizes,
        "centroids": result.centroids,
        "counts": result.counts,
        "sse": result.sse,
        "f_ratio": result.f_ratio,
        "wb_index": result.wb_index,
    }
