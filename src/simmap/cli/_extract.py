"""`simmap extract`: from recordings to a table for `map` and `search`."""

from pathlib import Path
from typing import Any

import click

from simmap._core.export import csv_text, write_csv
from simmap.cli import _options as shared
from simmap.cli._cepstral_options import AUDIO_OPTIONS
from simmap.cli._outputs import CSV_FILE, check_outputs
from simmap.cli._table_options import meta_options
from simmap.speech._cepstrum import KINDS

FILE, FOLDER = shared.INPUT_FILE, click.Path(exists=True, file_okay=False, path_type=Path)
TEXT, NEW_FOLDER = click.Path(exists=True), click.Path(file_okay=False)
SETS = shared.CommaList(click.Choice(["prosody", "voice", "words", *KINDS], case_sensitive=False))


@click.command("extract")
@click.argument("paths", metavar="AUDIO...", nargs=-1, required=True, type=click.Path())
@click.option("--set", "sets", type=SETS, multiple=True, help="[default: prosody,voice]")
@click.option("-o", "--output", type=CSV_FILE, help="The CSV file.  [default: standard output]")
@click.option("--reasons", type=CSV_FILE, help="A CSV file of why each value is NaN.")
@click.option(
    "--f0-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="Where Praat looks for F0, in Hz.  [default: 75 600, fitted to the voice]",
)
@click.option("--f0-tracks", type=FOLDER, help="Your own F0 tracks, named like the recordings.")
@click.option("--text", type=TEXT, help="The text that was read, or a folder with one a recording.")
@click.option("--model", metavar="NAME", help="A CTC model or its folder.  [default: English]")
@click.option("--language", metavar="CODE", help="Of the numbers in the text.  [default: en]")
@click.option("--save-textgrids", type=NEW_FOLDER, help="Keep the word times found, for Praat.")
@click.option("--textgrids", type=FOLDER, help="Word times.  [default: beside the recordings]")
@click.option("--tier", metavar="NAME", help="The TextGrids' tier of words.")
@click.option("--word-classes", "classes", type=FILE, help="A table of 'word' and 'class'.")
@click.option("--transcripts", type=FOLDER, help="What listeners heard, in place of the model.")
@click.option("--frames", is_flag=True, help="Cepstra: a row for each frame, not means and SDs.")
@shared.grouped("cepstral", *AUDIO_OPTIONS)
@meta_options()
@shared.threads_option
@shared.quiet_option
def command(
    sets: tuple[tuple[str, ...], ...],
    output: Path | None,
    reasons: Path | None,
    cepstral: dict[str, Any],
    meta: dict[str, Any],
    **options: Any,
) -> None:
    """Turn audio files, and folders of them, into a table with a row for each recording.

    A file that cannot be used is named and skipped, and the exit status is then 3.

    \b
    simmap extract recordings --meta speakers.csv -o voices.csv
    simmap extract recordings --text passage.txt --save-textgrids grids -o voices.csv
    """
    from simmap.speech import extract_features

    check_outputs(outputs := list(filter(None, [output, reasons])))
    options |= {**cepstral, **meta, "sets": [name for group in sets for name in group] or None}
    given = {name: value for name, value in options.items() if value is not None}
    table = extract_features(**given, outputs=outputs, progress=shared.show_progress())
    if output:
        table.to_csv(output)
    else:
        click.echo(csv_text(table.to_frame(quality=True).reset_index()), nl=False)
    if reasons:
        write_csv(table.remarks(), reasons)
    for each in table.notes:
        if not each.is_warning:
            shared.note(each)
    if table.skipped:
        raise click.exceptions.Exit(shared.SOME_SKIPPED)
