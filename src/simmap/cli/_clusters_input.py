"""What `simmap clusters` reads: a table or recordings, and which of their rows belong together."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.wording import counted
from simmap.cli._cepstral_options import KINDS, CepstralOptions, cepstral_options, resample_option
from simmap.cli._dataset import TableOptions, load_dataset
from simmap.cli._options import (
    gathered,
    note,
    show_progress,
    subject_pattern_option,
)
from simmap.cli._subjects import named_subjects, numbered_stems
from simmap.speech._audio import is_audio

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RowOptions:
    """What the user said about which rows belong together."""

    ordered: bool | None
    subjects: str | None
    subject_pattern: str | None
    independent_rows: bool


@dataclass(frozen=True)
class AudioOptions:
    """What the user said about recordings; None where they said nothing."""

    kind: str | None
    resample: int | None
    cepstral: CepstralOptions

    @property
    def given(self) -> dict[str, Any]:
        own = {"kind": self.kind, "resample": self.resample}
        return {
            name: value for name, value in own.items() if value is not None
        } | self.cepstral.given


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
    subject_pattern_option,
    click.option("--independent-rows", is_flag=True, help="Assume neither frames nor subjects."),
)
_AUDIO_OPTIONS = (
    click.option(
        "--kind",
        type=click.Choice(KINDS, case_sensitive=False),
        help="Audio: the kind of cepstrum.  [default: mfcc]",
    ),
    cepstral_options,
    resample_option,
)
row_options = gathered(RowOptions, "dependence", _ROW_OPTIONS)
audio_options = gathered(AudioOptions, "audio", _AUDIO_OPTIONS)


def load_rows(
    table: TableOptions, dependence: RowOptions, audio: AudioOptions, n_threads: int | None
) -> Rows:
    if dependence.independent_rows and (dependence.ordered or dependence.subjects):
        raise click.UsageError("--independent-rows rules out --ordered and --subjects.")
    if any(path.is_dir() or is_audio(path) for path in table.paths):
        return _audio_rows(table, dependence, audio, n_threads)
    return _table_rows(table, dependence, audio)


def _table_rows(table: TableOptions, dependence: RowOptions, audio: AudioOptions) -> Rows:
    if audio.given:
        raise click.UsageError("The options for cepstra go with audio files, not with a table.")
    dataset = load_dataset(table, subjects=dependence.subjects)
    subjects = named_subjects(dataset, dependence.subject_pattern)
    if dependence.independent_rows:
        return Rows(dataset.features, dataset.inputs, ordered=False)
    ordered = dependence.ordered or dataset.ordered
    repeating = [column for column in dataset.ids if not column.is_unique]
    if subjects is None and repeating and not ordered:
        subjects = repeating[0]
        note(
            f"Column {subjects.name!r} repeats, so its {subjects.nunique():,} values count as "
            "subjects. If they are not, pass --subjects COL or --independent-rows."
        )
    if subjects is None and not ordered:
        stems = next(filter(None, map(numbered_stems, dataset.ids)), None)
        if stems is not None:
            note(
                f"Warning: {stems.evidence}, and a subject's rows can look like a cluster. "
                f"Pass {stems.options}, or --independent-rows if those are not subjects."
            )
    return Rows(dataset.features, dataset.inputs, ordered, subjects)


def _audio_rows(
    table: TableOptions, dependence: RowOptions, audio: AudioOptions, n_threads: int | None
) -> Rows:
    from simmap.speech import MixedRatesError, cepstral_frames

    if others := [path for path in table.paths if not (path.is_dir() or is_audio(path))]:
        raise InputError(f"{others[0]} is not audio. Give either tables or audio, not both.")
    if (
        table != TableOptions(paths=table.paths)
        or dependence.subjects
        or dependence.subject_pattern
    ):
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
    recorded = ("kind", *vars(audio.cepstral), "resample")
    return Rows(
        Features.from_table(frames.to_frame()),
        (*frames.files, *frames.skipped),
        ordered=not dependence.independent_rows,
        cepstra={name: frames.settings[name] for name in recorded} | {"rate": frames.rate},
        some_skipped=bool(frames.skipped),
    )
