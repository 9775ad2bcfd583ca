"""What `simmap clusters` reads: a table or recordings, and which of their rows belong together."""

from pathlib import Path
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from simmap._core.errors import InputError
from simmap.cli._cepstral_options import AUDIO_OPTIONS
from simmap.cli._options import grouped, note, show_progress
from simmap.cli._table_options import SUBJECT_OPTIONS, Keywords, load
from simmap.speech._audio import is_audio
from simmap.speech._cepstrum import KINDS


class Rows(NamedTuple):
    """What is clustered, from a table or from audio."""

    X: Any
    inputs: tuple[Path, ...]
    ordered: bool
    subjects: Any = None
    cepstra: Keywords | None = None
    some_skipped: bool = False


_ORDERED = "The rows are consecutive frames.  [default: for audio, HTK and Kaldi]"
row_options = grouped(
    "dependence", click.option("--ordered", is_flag=True, help=_ORDERED), *SUBJECT_OPTIONS
)
_KIND = click.Choice(KINDS, case_sensitive=False)
audio_options = grouped(
    "audio",
    click.option("--kind", type=_KIND, help="Audio: the kind of cepstrum.  [default: mfcc]"),
    *AUDIO_OPTIONS,
)


def load_rows(
    table: Keywords, dependence: Keywords, audio: Keywords, n_threads: int | None
) -> Rows:
    ordered, independent = dependence.pop("ordered"), dependence["independent_rows"]
    if independent and (ordered or dependence["subjects"]):
        raise click.UsageError("--independent-rows rules out --ordered and --subjects.")
    if any(path.is_dir() or is_audio(path) for path in table["source"]):
        return _audio_rows(table, audio, not independent, n_threads)
    if any(value is not None for value in audio.values()):
        raise click.UsageError("The options for cepstra go with audio files, not with a table.")
    dependence["independent_rows"] |= ordered and dependence["subjects"] is None
    data = load(table, **dependence)
    if data.untestable:
        raise InputError("One speaker's rows can pass for a cluster, so say whose the rows are.")
    return Rows(
        data.features, data.inputs, not independent and (ordered or data.ordered), data.subjects
    )


def _audio_rows(table: Keywords, audio: Keywords, ordered: bool, n_threads: int | None) -> Rows:
    from simmap.speech import cepstral_frames

    if others := [path for path in table["source"] if not (path.is_dir() or is_audio(path))]:
        raise InputError(f"{others[0]} is not audio. Give either tables or audio, not both.")
    origin = click.get_current_context().get_parameter_source
    for_tables = {*table, "subjects", "subject_pattern"} - {"source"}
    if any(origin(name) is not ParameterSource.DEFAULT for name in for_tables):
        raise click.UsageError("Audio has no columns, so the options for tables do not apply.")
    given: Keywords = {"remove_silence": True} | {k: v for k, v in audio.items() if v is not None}
    found = cepstral_frames(table["source"], progress=show_progress(), n_threads=n_threads, **given)
    for text in [*(each for each in found.notes if not each.is_warning), f"{found.summary}."]:
        note(text)
    cepstra = {name: found.settings[name] for name in audio} | {"rate": found.rate}
    files = (*found.files, *found.skipped)
    return Rows(found.to_frame(), files, ordered, None, cepstra, bool(found.skipped))
