"""What `simmap clusters` reads: a table or recordings, and which of their rows belong together."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap.cli._cepstral_options import AUDIO_OPTIONS, KINDS
from simmap.cli._options import grouped, note, show_progress
from simmap.cli._table_options import SUBJECT_OPTIONS, Keywords, load
from simmap.speech._audio import is_audio

if TYPE_CHECKING:
    import pandas as pd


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
    *SUBJECT_OPTIONS,
)
_AUDIO_OPTIONS = (
    click.option(
        "--kind",
        type=click.Choice(KINDS, case_sensitive=False),
        help="Audio: the kind of cepstrum.  [default: mfcc]",
    ),
    *AUDIO_OPTIONS,
)
row_options = grouped("dependence", *_ROW_OPTIONS)
audio_options = grouped("audio", *_AUDIO_OPTIONS)


def load_rows(
    table: Keywords, dependence: Keywords, audio: Keywords, n_threads: int | None
) -> Rows:
    if dependence["independent_rows"] and (dependence["ordered"] or dependence["subjects"]):
        raise click.UsageError("--independent-rows rules out --ordered and --subjects.")
    if any(path.is_dir() or is_audio(path) for path in table["source"]):
        return _audio_rows(table, dependence, audio, n_threads)
    return _table_rows(table, dependence, audio)


def _table_rows(table: Keywords, dependence: Keywords, audio: Keywords) -> Rows:
    if any(value is not None for value in audio.values()):
        raise click.UsageError("The options for cepstra go with audio files, not with a table.")
    ordered, independent = dependence.pop("ordered"), dependence["independent_rows"]
    if ordered and dependence["subjects"] is None:
        dependence["independent_rows"] = True
    dataset = load(table, **dependence)
    ordered = not independent and (ordered or dataset.ordered)
    return Rows(dataset.features, dataset.inputs, ordered, dataset.subjects)


def _audio_rows(
    table: Keywords, dependence: Keywords, audio: Keywords, n_threads: int | None
) -> Rows:
    from simmap.speech import cepstral_frames

    if others := [path for path in table["source"] if not (path.is_dir() or is_audio(path))]:
        raise InputError(f"{others[0]} is not audio. Give either tables or audio, not both.")
    origin = click.get_current_context().get_parameter_source
    for_tables = {*table, "subjects", "subject_pattern"} - {"source"}
    if any(origin(name) is not ParameterSource.DEFAULT for name in for_tables):
        raise click.UsageError("Audio has no columns, so the options for tables do not apply.")
    options = {name: value for name, value in audio.items() if value is not None}
    options.setdefault("remove_silence", True)
    frames = cepstral_frames(
        table["source"], progress=show_progress(), n_threads=n_threads, **options
    )
    for each in frames.notes:
        if not each.is_warning:
            note(each)
    note(f"{frames.summary}.")
    return Rows(
        Features.from_table(frames.to_frame()),
        (*frames.files, *frames.skipped),
        ordered=not dependence["independent_rows"],
        cepstra={name: frames.settings[name] for name in audio} | {"rate": frames.rate},
        some_skipped=bool(frames.skipped),
    )
