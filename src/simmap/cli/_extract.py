"""`simmap extract`: from recordings to a table for `map` and `search`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simmap._core.errors import InputError
from simmap._core.export import csv_text, write_csv
from simmap._core.wording import counted, listed, quoted
from simmap.cli._cepstral_options import KINDS, CepstralOptions, cepstral_options, resample_option
from simmap.cli._options import (
    INPUT_FILE,
    SOME_SKIPPED,
    CommaList,
    note,
    quiet_option,
    show_progress,
    threads_option,
)
from simmap.cli._outputs import CSV_FILE, check_outputs
from simmap.cli._table_options import Keywords, meta_options

if TYPE_CHECKING:
    import pandas as pd

    from simmap.speech._extraction import Extraction

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SETS = click.Choice(["prosody", "words", *KINDS], case_sensitive=False)
KEY = "file"


@click.command("extract")
@click.argument(
    "paths", metavar="AUDIO...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--set",
    "sets",
    type=CommaList(SETS),
    multiple=True,
    help="What to measure.  [default: prosody]",
)
@click.option("-o", "--output", type=CSV_FILE, help="The CSV file.  [default: standard output]")
@click.option(
    "--reasons",
    type=CSV_FILE,
    help="A CSV file for the reason behind each NaN, and fitted F0 ranges.",
)
@resample_option
@click.option(
    "--f0-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="Where Praat looks for F0, in Hz.  [default: 75 600, fitted to the voice]",
)
@click.option("--f0-tracks", type=FOLDER, help="Your own F0 tracks, named like the recordings.")
@click.option("--textgrids", type=FOLDER, help="Word times.  [default: beside the recordings]")
@click.option("--tier", metavar="NAME", help="The TextGrids' tier of words.")
@click.option("--word-classes", type=INPUT_FILE, help="A table with columns 'word' and 'class'.")
@click.option("--transcripts", type=FOLDER, help="What was heard in each recording; needs --text.")
@click.option("--text", type=INPUT_FILE, help="The text that was read, for word accuracy.")
@click.option("--frames", is_flag=True, help="Cepstra: a row for each frame, not means and SDs.")
@cepstral_options
@meta_options()
@threads_option
@quiet_option
def command(
    paths: tuple[Path, ...],
    sets: tuple[tuple[str, ...], ...],
    output: Path | None,
    reasons: Path | None,
    frames: bool,
    meta: Keywords,
    n_threads: int | None,
    **options: Any,
) -> None:
    """Turn audio files, and folders of them, into a table with a row for each recording.

    A file that cannot be used is named and skipped, and the exit status is then 3.

    \b
    simmap extract recordings --meta speakers.csv -o voices.csv
    simmap extract recordings --textgrids grids --word-classes classes.csv -o voices.csv
    """
    import pandas as pd

    from simmap.loading import join_meta
    from simmap.speech._recordings import skip_notes

    chosen = [name for group in sets for name in group] or ["prosody"]
    extraction = _prepare(paths, chosen, meta, **options)
    named = [*meta["meta"], options["text"], options["word_classes"]]
    check_outputs([output, reasons], [*extraction.inputs, *filter(None, named)])
    labels, on_join = join_meta(pd.DataFrame({KEY: extraction.row_names}), key=KEY, **meta)
    for each in on_join:
        note(each)
    for sentence in extraction.notes:
        note(sentence if options["resample"] else f"Warning: {sentence}")

    if frames:
        features, skipped, summary = _per_frame(extraction, n_threads)
    else:
        features, skipped, summary = _per_file(extraction, n_threads, reasons)
    _write(labels.merge(features.reset_index(), on=KEY, suffixes=("_meta", "")), output)
    for sentence in skip_notes(skipped):
        note(f"Warning: {sentence}")
    if numbers := list(labels.select_dtypes("number")):
        summary.append(
            f"From --meta, {listed(map(quoted, numbers))} hold numbers. They count as features "
            "unless you use them as labels or --exclude them."
        )
    size = f"{counted(len(features), 'row')}, {counted(features.shape[1], 'feature')}"
    note("\n".join([f"{output or 'The table'}: {size}.", *summary]))
    if skipped:
        raise click.exceptions.Exit(SOME_SKIPPED)


def _prepare(
    paths: tuple[Path, ...],
    sets: list[str],
    meta: Keywords,
    *,
    cepstral: CepstralOptions,
    word_classes: Path | None,
    text: Path | None,
    **options: Any,
) -> "Extraction":
    from simmap.io._source import Source
    from simmap.speech._annotations import load_word_classes, load_words_of_text
    from simmap.speech._extraction import Extraction
    from simmap.speech._recordings import MixedRatesError

    if (text is None) != (options["transcripts"] is None):
        raise click.UsageError("Word accuracy needs both --text and --transcripts.")
    form = Source(Path(), encoding=meta["encoding"], decimal=meta["decimal"])
    try:
        return Extraction.prepare(
            paths,
            sets,
            classes=load_word_classes(replace(form, path=word_classes)) if word_classes else None,
            reference=load_words_of_text(replace(form, path=text)) if text else None,
            text_form=form,
            cepstral_options=cepstral.given,
            **options,
        )
    except MixedRatesError as error:
        raise InputError(error.advice("--resample ")) from None


Measured = tuple["pd.DataFrame", Mapping[Path, str], list[str]]
"""Features indexed by row name, the files that were skipped, and a summary."""


def _per_file(extraction: "Extraction", n_threads: int | None, reasons: Path | None) -> Measured:
    import pandas as pd

    from simmap.cli._extract_summary import fitted_ranges, missing_summary

    table = extraction.run(n_threads, show_progress())
    summary, fitted = missing_summary(table), fitted_ranges(table)
    if fitted:
        files = listed([f"{file} ({hertz})" for file, hertz in fitted.items()], 2)
        summary.insert(
            0,
            f"Praat's standard F0 range did not suit {files}. --reasons lists every fitted range; "
            "--f0-range 75 600 gives Praat's standard figures.",
        )
    if reasons:
        missing = table.missing()
        ranges = [(file, "f0_range", f"fitted: {hertz}") for file, hertz in fitted.items()]
        _write(pd.concat([missing, pd.DataFrame(ranges, columns=missing.columns)]), reasons)
    return table.to_frame(), table.skipped, summary


def _per_frame(extraction: "Extraction", n_threads: int | None) -> Measured:
    from simmap.speech import cepstral_frames

    recipe = extraction.recipe
    if len(recipe.sets) > 1 or not recipe.cepstra or recipe.reference:
        raise click.UsageError("--frames takes one set: --set mfcc, rcc or lpcc.")
    files = [job.file for job in extraction.jobs]
    settings = {**recipe.cepstra[recipe.sets[0]], "n_threads": n_threads}
    stack = cepstral_frames(files, resample=recipe.resample, progress=show_progress(), **settings)
    names = dict(zip(map(str, files), extraction.row_names, strict=True))
    return stack.to_frame().rename(index=names), stack.skipped, []


def _write(frame: "pd.DataFrame", path: Path | None) -> None:
    if path is None:
        click.echo(csv_text(frame), nl=False)
    else:
        write_csv(frame, path)
