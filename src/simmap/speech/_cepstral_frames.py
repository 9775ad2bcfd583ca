"""The cepstral frames of many recordings in one matrix, ready for clustering."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simmap._core.arrays import Floats, Positions
from simmap._core.errors import InputError
from simmap._core.labels import read_only
from simmap._core.notes import Note, warn
from simmap._core.progress import Progress, progress_reporter
from simmap._core.results import Result, Settings
from simmap._core.storage import Record, stored_names, stored_numbers, stored_positions
from simmap._core.wording import counted
from simmap.speech import _recordings as recordings
from simmap.speech._audio import Audio, Paths, as_paths, find_audio, passed_over, read_audio
from simmap.speech._cepstrum import cepstra

if TYPE_CHECKING:
    import pandas as pd

CEPSTRAL_DEFAULTS: Mapping[str, Any] = cepstra.__kwdefaults__ or {}


@dataclass(frozen=True, eq=False, repr=False)
class CepstralFrames(Result):
    """Frames x coefficients: one file after another, each in time order."""

    KIND = "cepstral frames"

    values: Floats
    files: tuple[Path, ...]
    """The files that gave frames."""
    file_of_frame: Positions
    """For each frame, its position in `files`."""
    rate: int
    skipped: Mapping[Path, str]
    """Why each of the other files gave none."""
    notes: tuple[Note, ...]
    settings: Settings

    @property
    def names(self) -> tuple[str, ...]:
        return coefficient_names(self.settings["kind"], self.values.shape[1])

    def to_frame(self) -> "pd.DataFrame":
        """The frames, indexed by their files."""
        import pandas as pd

        index = pd.Index(map(str, self.files), name="file")[self.file_of_frame]
        return pd.DataFrame(self.values, index=index, columns=list(self.names))

    @property
    def summary(self) -> str:
        return (
            f"{len(self.values):,} frames of {len(self.names)} {self.settings.kind.upper()} "
            f"coefficients, from {counted(len(self.files), 'file')} at {self.rate} Hz"
        )

    def _to_record(self) -> Record:
        own = {name: vars(self)[name] for name in ("values", "file_of_frame", "rate")}
        run = recordings.run_to_record(self.skipped, self.notes, self.settings)
        return own | run | {"files": list(map(str, self.files))}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        values = stored_numbers(record, "values", None, None)
        files = tuple(map(Path, stored_names(record, "files")))
        owners = stored_positions(record, "file_of_frame", len(values), below=len(files))
        return cls(values, files, owners, record["rate"], **recordings.run_from_record(record))


def coefficient_names(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}{number}" for number in range(1, count + 1))


def cepstral_settings(arguments: Mapping[str, Any], rate: int | None) -> dict[str, Any]:
    """The options of `cepstra` among these, tried out so that files are not blamed for them."""
    options = {name: arguments[name] for name in CEPSTRAL_DEFAULTS}
    if rate is not None:
        cepstra([], rate, **options)
    return options


def frames_of(audio: Audio, settings: Mapping[str, Any]) -> Floats:
    """The recording's cepstra; an error if it has none."""
    values = cepstra(*audio, **settings)
    if not len(values):
        raise InputError(recordings.why_no_frames(audio, settings["window"]))
    return values


def cepstral_frames(
    paths: Paths,
    *,
    kind: str = "mfcc",
    resample: int | None = None,
    channel: int | None = None,
    window: float = 0.030,
    shift: float = 0.015,
    preemphasis: float | None = 0.97,
    remove_dc: bool = True,
    remove_silence: bool = False,
    silence_db: float = 30,
    taper: str = "hamming",
    n_coefficients: int | None = None,
    n_fft: int | None = None,
    n_mels: int = 24,
    lpc_order: int = 10,
    n_threads: int | None = None,
    progress: Progress = False,
) -> CepstralFrames:
    """Read files and folders, and stack their cepstra. The options are those of `cepstra`.

    `resample` and `channel` are as for `read_audio`.
    Mixed sampling rates raise `MixedRatesError`, unless `resample` gives a common rate.

    Returns:
        The frames. Files that are unreadable, silent or shorter than a frame are in `.skipped`.

    Examples:
        >>> import soundfile
        >>> soundfile.write("hum.wav", np.sin(np.arange(8000) / 9), 8000)
        >>> cepstral_frames("hum.wav", kind="rcc")
        CepstralFrames: 65 frames of 12 RCC coefficients, from 1 file at 8000 Hz
    """
    files = find_audio(paths := as_paths(paths))
    rate, notes = recordings.common_rate(files, resample, required=True)
    settings = cepstral_settings(locals(), rate)

    parts, skipped = {}, {}
    with progress_reporter(progress, len(files), label="Cepstra", unit="files") as report:
        for done, file in enumerate(files, 1):
            try:
                parts[file] = frames_of(
                    read_audio(file, resample=resample, channel=channel), settings
                )
            except InputError as error:
                skipped[file] = recordings.reason_for(file, error)
            report(done)
    if rate is None or not parts:
        raise recordings.nothing_usable(skipped)
    notes += [*passed_over(paths), *recordings.skip_notes(skipped)]
    warn(notes)

    values = np.concatenate(list(parts.values()))
    file_of_frame = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
    return CepstralFrames(
        values=read_only(values),
        files=tuple(parts),
        file_of_frame=read_only(file_of_frame),
        rate=rate,
        skipped=skipped,
        notes=tuple(notes),
        settings=Settings(**settings, resample=resample, channel=channel),
    )
