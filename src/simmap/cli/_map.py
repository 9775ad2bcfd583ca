"""`simmap map`: a table's similarity maps, their outliers, and other views of the same samples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from simmap import plot, targets
from simmap._core.errors import InputError
from simmap._core.files import FIGURE_SUFFIXES
from simmap._core.labels import distinct_ids
from simmap._core.metrics import resolve_scale
from simmap.cli import _options as options
from simmap.cli._options import note
from simmap.cli._outputs import OutputFile, check_outputs, unused_paths
from simmap.cli._table_options import ADJUST_OPTION, Keywords, load, table_options
from simmap.maps import SimilarityMap, similarity_map
from simmap.outliers import Outliers, explain_outliers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from simmap.loading import Dataset

# The most columns that a spreadsheet opens, less one for the ids.
MOST_CSV_SAMPLES = 16_383


@click.command()
@options.columns_option("--sort", help="Sort the samples by these columns, such as sex,updrs.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OutputFile(*FIGURE_SUFFIXES, ".csv"),
    multiple=True,
    help="Write the figure (.png, .tif, .pdf, .svg) or one metric's values (.csv). May be "
    "repeated.  [default: TABLE-map.png, numbered if that is taken; no file with --outliers or "
    "--json]",
)
@ADJUST_OPTION
@options.metrics_option
@options.scale_option
@click.option("--paper", is_flag=True, help="The paper's scaling as the default.")
@click.option("--outliers", is_flag=True, help="List the samples most unlike their own class.")
@click.option(
    "--view",
    type=click.Choice(["maps", "embeddings", "labels", "target"]),
    default="maps",
    show_default=True,
    help="Or PCA, t-SNE, Isomap and a diffusion map; or the first --sort column's distribution, "
    "or the targets that it gives.",
)
@click.option("--title", help="The maps' title.  [default: the metric]")
@click.option("--vmax", type=float, help="The value of the brightest colour, for every map.")
@table_options()
@options.json_option
@options.seed_option
@options.threads_option
@options.quiet_option
def command(
    table: Keywords,
    sort: tuple[str, ...],
    adjust: tuple[str, ...],
    outputs: tuple[Path, ...],
    metrics: tuple[str, ...],
    scale: str,
    paper: bool,
    outliers: bool,
    view: str,
    title: str | None,
    vmax: float | None,
    as_json: bool,
    seed: int,
    n_threads: int | None,
) -> None:
    """Draw a table's sample-by-sample similarity maps. Dark means alike.

    \b
    simmap map voices.csv --sort sex,updrs -o map.png
    simmap map voices.csv --sort status --features 'MFCC*' --metric cosine --outliers
    """
    if not (outputs or outliers or as_json):
        name = "map" if view == "maps" else view
        outputs = unused_paths(f"{table['source'][0].stem}-{name}", [".png"])
    tables = [path for path in outputs if path.suffix.lower() == ".csv"]
    figures = [path for path in outputs if path not in tables]
    if tables and len(metrics) > 1:
        raise click.UsageError("A .csv file holds one map. Choose it, as in --metric cosine.")
    if view != "maps" and not figures:
        raise click.UsageError(f"--view {view} needs a figure, such as -o {view}.png.")
    if view in ("labels", "target") and not sort:
        raise click.UsageError(f"--view {view} draws the first --sort column, so give one.")

    dataset = load(table, sort=sort, adjust=adjust, independent_rows=True)
    check_outputs(outputs, dataset.inputs)
    maps = [
        similarity_map(
            dataset.adjusted if adjust else dataset.features,
            metric=metric,
            scale=resolve_scale(scale, metric, paper=paper),
            order_by=dataset.sort_keys,
            n_threads=n_threads,
        )
        for metric in metrics
    ]
    if tables and len(maps[0]) > MOST_CSV_SAMPLES:
        raise InputError(
            f"A .csv map holds at most {MOST_CSV_SAMPLES:,} samples, not {len(maps[0]):,}. "
            "Write a figure, or use SimilarityMap.block in Python."
        )
    found = [explain_outliers(each) for each in maps] if outliers else []

    if figures:
        drawing = _drawn(view, maps, dataset.sort_keys, found, title, vmax, seed)
        for path in figures:
            plot.save(drawing, path)
    for path in tables:
        maps[0].to_csv(path)
    if outputs:
        note(f"Wrote {', '.join(map(str, outputs))}.")
    if as_json:
        _print_json(maps, found, dataset)
    elif found:
        _print_outliers(found, dataset)


def _drawn(
    view: str,
    maps: Sequence[SimilarityMap],
    keys: "Sequence[pd.Series]",
    found: Sequence[Outliers],
    title: str | None,
    vmax: float | None,
    seed: int,
) -> "Figure | Axes":
    from simmap.plot._map_figures import NOTABLE_SCORE, standing_out

    if view == "maps":
        if any(map(standing_out, found)):
            note(f"Triangles mark the listed outliers that score {NOTABLE_SCORE} or more.")
        titles = [title if len(maps) == 1 else f"{title} ({each.metric})" for each in maps]
        return plot.similarity_maps(
            maps,
            titles=None if title is None else [*map(str, titles)],
            shared_scale=False,
            vmax=vmax,
            marks=[standing_out(each) for each in found] or None,
        )
    if view == "embeddings":
        return plot.embeddings(maps[0], rng=seed)
    key = maps[0].keys[0]
    if view == "labels":
        return plot.label_distribution(key)
    if key.is_graded:
        return plot.graded_targets(keys[0])
    return plot.target(targets.ClassTarget(key))


def _print_outliers(found: Sequence[Outliers], dataset: "Dataset") -> None:
    ids = distinct_ids(dataset.features.row_labels, dataset.row_numbers.tolist())
    named = (replace(each, row_labels=tuple(ids[row] for row in each.rows)) for each in found)
    click.echo("\n\n".join(map(repr, named)))
    note("Scores rank the samples and are no test: clean data reaches about 3.")


def _print_json(
    maps: Sequence[SimilarityMap], found: Sequence[Outliers], dataset: "Dataset"
) -> None:
    records: list[dict[str, object]] = [
        {"metric": each.metric, "scale": each.scale, "samples": each.row_labels} for each in maps
    ]
    for record, outliers in zip(records, found, strict=False):
        ids = dataset.features.index[outliers.rows].map(str)
        listed = outliers.to_frame().assign(sample=ids, row=dataset.row_numbers[outliers.rows])
        record["outliers"] = listed.to_dict("records")
    options.print_json({"maps": records})
