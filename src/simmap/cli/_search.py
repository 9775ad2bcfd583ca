"""`simmap search`: the best feature subsets of a table, and whether they are real."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click

import simmap
from simmap._core.errors import InputError, import_extra
from simmap.cli._options import json_option, print_json, quiet_option, seed_option, threads_option
from simmap.cli._outputs import FIGURE_FILE, OutputFile, check_outputs
from simmap.cli._study_options import studied, study_options
from simmap.cli._table_options import Keywords, load, table_options, target_options


@click.command()
@target_options()
@study_options
@click.option("--checkpoint", type=OutputFile(), help="Save progress here, and resume from it.")
@click.option("--force", is_flag=True, help="Run even if it would take over a day.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OutputFile(".csv", ".json"),
    multiple=True,
    help="Write the lists (.csv), or the whole study (.json) for `simmap place`.",
)
@click.option("--plot", type=FIGURE_FILE, help="Draw the results to this file.")
@table_options()
@json_option
@seed_option
@threads_option
@quiet_option
def command(
    table: Keywords,
    labels: Keywords,
    searching: Keywords,
    checkpoint: Path | None,
    force: bool,
    scheduler: str | None,
    outputs: tuple[Path, ...],
    plot: Path | None,
    as_json: bool,
    seed: int,
    n_threads: int | None,
) -> None:
    """Find the features whose similarity map best matches a label, and test them.

    \b
    simmap search voices.csv --classes status --adjust age,sex
    simmap search voices.csv --graded updrs --where 'status == "PD"' --size 2-4
    """
    data = load(table, labels)
    check_outputs([*outputs, plot, checkpoint], data.inputs)
    running: Keywords = {"max_seconds": None} if force else {}
    study = None
    try:
        with _connection(scheduler) as client:
            running |= {"client": client, "checkpoint": checkpoint, "n_threads": n_threads}
            study = studied(data, searching, rng=seed, **running)
        for path in outputs:
            (study.to_csv if path.suffix.lower() == ".csv" else study.save)(path)
        if plot is not None:
            simmap.plot.save(simmap.plot.search_summary(study), plot)
    except BaseException as error:
        study = getattr(error, "study", study)
        raise
    finally:
        if study is not None and as_json:
            print_json(study.to_dict())
        elif study is not None:
            click.echo(repr(study))


def _connection(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
