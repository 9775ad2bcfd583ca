"""`simmap place`: where new rows fall in a saved study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import simmap
from simmap._core.errors import InputError
from simmap._core.export import write_csv
from simmap.cli._options import INPUT_FILE, json_option, print_json, quiet_option
from simmap.cli._outputs import CSV_FILE, FIGURE_FILE, check_outputs
from simmap.cli._table_options import DECIMAL_OPTION


@click.command()
@click.argument("saved", metavar="STUDY.json", type=INPUT_FILE)
@click.argument("new_rows", metavar="TABLE", type=INPUT_FILE)
@click.option("-o", "--output", type=CSV_FILE, help="Write the placed rows to this .csv file.")
@click.option("--plot", type=FIGURE_FILE, help="Draw the study's map with the new rows in it.")
@click.option("--encoding", metavar="NAME", help="Of TABLE, if not the study's own or UTF-8.")
@DECIMAL_OPTION
@click.option("--header-row", type=click.IntRange(min=0), metavar="ROW", help="The row of names.")
@json_option
@quiet_option
def command(
    saved: Path, new_rows: Path, output: Path | None, plot: Path | None, as_json: bool, **form: Any
) -> None:
    """Predict the label of new rows from a saved study, and find their nearest samples.

    \b
    simmap search voices.csv --classes status -o study.json
    simmap place study.json new.csv
    """
    check_outputs([output, plot], [saved, new_rows])
    study = simmap.load_result(saved)
    if not isinstance(study, simmap.Study):
        raise InputError(f"{saved} holds no study. Save one with `simmap search -o FILE.json`.")
    study = replace(study, table_settings=study._reading(**form))
    placed = study.place(new_rows)
    placed = placed.rename_axis(str(placed.index.name or "row")).reset_index(allow_duplicates=True)
    if output is not None:
        write_csv(placed, output)
    if plot is not None:
        simmap.plot.save(simmap.plot.placed(study, new_rows), plot)
    if as_json:
        print_json({"rows": placed.to_dict("records")})
    else:
        click.echo(f"By {study.summary}\n{study.score_meaning}\n")
        click.echo(placed.to_string(index=False, float_format="{:.3g}".format))
