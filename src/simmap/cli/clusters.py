"""`simmap clusters`: whether a table, or the frames of recordings, fall into clusters."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from simmap.cli.dataset import TableOptions, load_dataset, table_options
from simmap.cli.options import (
    OUTPUT_FILE,
    gathered,
    json_option,
    note,
    print_json,
    quiet_option,
    seed_option,
    show_progress,
    threads_option,
)
from simmap.clusters import ClusterAnalysis, analyze_clusters
from simmap.clusters.analysis import ROWS_PER_CLUSTER, MinimumAtLimitWarning
from simmap.errors import InputError
from simmap.export import write_csv
from simmap.features import SCALES, Features
from simmap.files import check_output
from simmap.io.wording import counted
from simmap.speech.audio import is_audio

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_MAX_CLUSTERS = 32
N_LOWEST = 5
SOME_SKIPPED = 3


@dataclass(frozen=True)
class RowOptions:
    """What the user said about which rows belong together."""

    ordered: bool | None
    subjects: str | None
    independent_rows: bool


@dataclass(frozen=True)
class AudioOptions:
    """What the user said about the cepstra; None where they said nothing."""

    kind: str | None
    window: float | None
    shift: float | None
    remove_silence: bool | None
    resample: int | None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, eq=False)
class Rows:
    """What is clustered, from a table or from audio."""

    features: Features
    inputs: tuple[Path, ...]
    ordered: bool
    subjects: "pd.Series | None" = None
    cepstra: dict[str, Any] | None = None
    some_skipped: bool = False


_ROW_OPTIONS = (
    click.option(
        "--ordered",
        is_flag=True,
        default=None,
        help="The rows are consecutive frames.  [default: for audio, HTK and Kaldi]",
    ),
    click.option(
        "--subjects",
        metavar="COL",
        help="The column that says whose row it is.  [default: an id column that repeats]",
    ),
    click.option("--independent-rows", is_flag=True, help="Assume neither of those."),
)
_AUDIO_OPTIONS = (
    click.option(
        "--kind",
        type=click.Choice(["mfcc", "rcc", "lpcc"], case_sensitive=False),
        help="Audio: the kind of cepstrum.  [default: mfcc]",
    ),
    click.option(
        "--window", type=float, metavar="SECONDS", help="Audio: frame length.  [default: 0.030]"
    ),
    click.option(
        "--shift", type=float, metavar="SECONDS", help="Audio: frame step.  [default: 0.015]"
    ),
    click.option("--remove-silence/--keep-silence", default=None, help="Audio.  [default: remove]"),
    click.option("--resample", type=int, metavar="HZ", help="Audio: bring all to this rate."),
)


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
@gathered(RowOptions, "dependence", _ROW_OPTIONS)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write the curves to this .csv file.")
@click.option("--labels", type=OUTPUT_FILE, help="Write each row's cluster to this .csv file.")
@click.option("--plot", type=OUTPUT_FILE, help="Draw the curve and the rows: .png, .pdf or .svg.")
@gathered(AudioOptions, "audio", _AUDIO_OPTIONS)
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
    if dependence.independent_rows and (dependence.ordered or dependence.subjects):
        raise click.UsageError("--independent-rows rules out --ordered and --subjects.")
    if any(path.is_dir() or is_audio(path) for path in table.paths):
        rows = _audio_rows(table, dependence, audio, n_threads)
    else:
        rows = _table_rows(table, dependence, audio)
    _check_outputs([path for path in (output, labels) if path], plot, rows.inputs)
    with warnings.catch_warnings(action="ignore", category=MinimumAtLimitWarning):
        result = analyze_clusters(
            rows.features,
            max_clusters or _default_max_clusters(rows.features),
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


def _table_rows(table: TableOptions, dependence: RowOptions, audio: AudioOptions) -> Rows:
    if audio.given:
        raise click.UsageError("The options for cepstra go with audio files, not with a table.")
    dataset = load_dataset(table, subjects=dependence.subjects)
    if dependence.independent_rows:
        return Rows(dataset.features, dataset.inputs, ordered=False)
    ordered, subjects = dependence.ordered or dataset.ordered, dataset.column("subjects")
    repeating = [column for column in dataset.ids if not column.is_unique]
    if subjects is None and repeating and not ordered:
        subjects = repeating[0]
        note(
            f"Column {subjects.name!r} repeats, so its {subjects.nunique():,} values count as "
            "subjects. If they are not, pass --subjects COL or --independent-rows."
        )
    return Rows(dataset.features, dataset.inputs, ordered, subjects)


def _audio_rows(
    table: TableOptions, dependence: RowOptions, audio: AudioOptions, n_threads: int | None
) -> Rows:
    from simmap.speech import MixedRatesError, cepstral_frames

    if others := [path for path in table.paths if not (path.is_dir() or is_audio(path))]:
        raise InputError(f"{others[0]} is not audio. Give either tables or audio, not both.")
    if table != TableOptions(paths=table.paths) or dependence.subjects:
        raise click.UsageError("Audio has no columns, so the options for tables do not apply.")
    options = {"remove_silence": True, **audio.given}
    try:
        frames = cepstral_frames(
            table.paths, progress=show_progress(), n_threads=n_threads, **options
        )
    except MixedRatesError as error:
        raise InputError(error.advice("--resample ")) from None
    for sentence in frames.notes:
        note(f"Warning: {sentence}" if sentence.startswith("Skipped") else sentence)
    note(
        f"{len(frames.values):,} frames of {len(frames.names)} {frames.settings['kind'].upper()} "
        f"coefficients, from {counted(len(frames.files), 'file')} at {frames.rate} Hz."
    )
    return Rows(
        Features.from_table(frames.to_frame()),
        (*frames.files, *frames.skipped),
        ordered=not dependence.independent_rows,
        cepstra={name: frames.settings[name] for name in vars(audio)} | {"rate": frames.rate},
        some_skipped=bool(frames.skipped),
    )


def _default_max_clusters(features: Features) -> int:
    # A spread of rows shows that most tables have enough distinct ones.
    spread = features.values[:: 1 + features.n_samples // 5000]
    n_distinct = len(np.unique(spread, axis=0))
    return max(2, min(DEFAULT_MAX_CLUSTERS, features.n_samples // ROWS_PER_CLUSTER, n_distinct))


def _check_outputs(tables: list[Path], plot: Path | None, inputs: tuple[Path, ...]) -> None:
    for path in tables:
        if path.suffix.lower() != ".csv":
            raise InputError(f"The output is a CSV file, so give {path} the ending .csv.")
        check_output(path, inputs)
    if len({path.resolve() for path in tables}) < len(tables):
        raise InputError("--output and --labels must be different files.")
    if plot is not None:
        from simmap.plot._common import check_figure_path

        check_figure_path(plot, inputs)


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
        from simmap.plot.clusters import curve_and_view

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
