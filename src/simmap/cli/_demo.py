"""`simmap demo`: the whole method on a built-in synthetic cohort."""

from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

import click

import simmap
from simmap import plot, report, targets
from simmap._core.export import write_csv
from simmap._core.files import FIGURE_SUFFIXES
from simmap.cli._options import note, quiet_option, seed_option, threads_option
from simmap.cli._outputs import OutputFile, check_outputs, unused_paths
from simmap.datasets import synthetic_cohort
from simmap.maps import similarity_map
from simmap.search import SearchResult, search_subsets

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

STEM = "simmap-demo"
DEFAULT_SUFFIXES = (".html", ".png", ".csv")
SIZE = 3
DESCRIPTION = "The data is synthetic: simmap made up these speakers, and no real person is in it."


@click.command()
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OutputFile(".html", *FIGURE_SUFFIXES, ".csv"),
    multiple=True,
    help="Write the report (.html), the figure (.png, .tif, .pdf, .svg) or the table (.csv). May "
    f"be repeated.  [default: all three, as {STEM}.*, numbered if a name is taken]",
)
@seed_option
@threads_option
@quiet_option
def command(outputs: tuple[Path, ...], seed: int, n_threads: int | None) -> None:
    """Try simmap on a built-in synthetic cohort: search it, draw it, and write a report."""
    outputs = outputs or unused_paths(STEM, DEFAULT_SUFFIXES)
    check_outputs(outputs)

    cohort = synthetic_cohort(rng=seed)
    data = simmap.load_dataset(cohort, classes="group", exclude="severity")
    X = data.X
    click.echo(f"A synthetic cohort of {len(X)} speakers and {X.shape[1]} features.")
    click.echo(f"The {SIZE} features that best tell its patients from its controls:")
    study = simmap.run_study(data, sizes=SIZE, rng=seed, n_threads=n_threads)
    click.echo(f"  {study.summary}")

    for path in outputs:
        suffix = path.suffix.lower()
        if suffix == ".html":
            report.write_report(
                path,
                study,
                order_by=cohort[["group", "severity"]],
                title="A synthetic cohort",
                notes=[DESCRIPTION],
                rng=seed,
                n_threads=n_threads,
            )
            note(f"Wrote the report: open {path} in a browser.")
        elif suffix == ".csv":
            write_csv(cohort.reset_index(), path)
            example = f"simmap search {quote(str(path))} --classes group --exclude severity"
            note(f"Wrote the table. Try: {example}")
        else:
            plot.save(_overview(cohort, X, study.best), path)
            note(f"Wrote the figure {path}.")


def _overview(cohort: "pd.DataFrame", X: "pd.DataFrame", for_group: SearchResult) -> "Figure":
    """The same speakers in one order: through every feature, then through two searches' best."""
    for_sex = search_subsets(X, targets.classes(cohort["sex"]), 2)
    keys = cohort[["group", "sex", "severity"]]
    maps = [similarity_map(X, order_by=keys)]
    maps += [result.map(order_by=keys) for result in (for_group, for_sex)]
    titles = [
        f"A synthetic cohort: all {X.shape[1]} features",
        f"The best {SIZE} for group",
        "The best 2 for sex",
    ]
    return plot.similarity_maps(maps, titles=titles)
