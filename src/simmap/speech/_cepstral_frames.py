"""The cepstral frames of many recordings in one matrix, ready for clustering."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simmap._core.errors import InputError
from simmap._core.labels import read_only
from simmap._core.progress import Progress, progress_reporter
from simmap._core.results import Settings, notebook_html
from simmap.speech import _recordings as recordings
from simmap.speech._audio import Audio, Paths, find_audio, read_audio
from simmap.speech._cepstrum import cepstra
from simmap.speech._signals import Floats, Positions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class CepstralFrames:
    """Frames x coefficients: one file after another, each in time order."""

    values: Floats
    files: tuple[Path, ...]
    """The files that gave frames."""
    file_of_frame: Positions
    """For each frame, its position in `files`."""
    rate: int
    skipped: Mapping[Path, str]
    """Why each of the other files gave none."""
    notes: tuple[str, ...]
    """Sentences for the user about skipped files and resampling."""
    settings: Mapping[str, Any]

    @property
    def names(self) -> tuple[str, ...]:
        return coefficient_names(self.settings["kind"], self.values.shape[1])

    def to_frame(self) -> "pd.DataFrame":
        """The frames, indexed by their files."""
        import pandas as pd

        index = pd.Index(map(str, self.files), name="file")[self.file_of_frame]
        return pd.DataFrame(self.values, index=index, columns=list(self.names))

    def __repr__(self) -> str:
        n_frames, n_coefficients = self.values.shape
        return (
            f"CepstralFrames({n_frames:,} frames x {n_coefficients} {self.settings['kind']}, "
            f"{len(self.files):,} files at {self.rate} Hz, {len(self.skipped):,} skipped)"
        )

    def _repr_html_(self) -> str:
        return notebook_html(repr(self), self.to_frame())


def coefficient_names(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}{number}" for number in range(1, count + 1))


def cepstral_settings(options: Mapping[str, Any], rate: int | None) -> dict[str, Any]:
    """All options of `cepstra`. Trying them out here keeps a bad one from being blamed on files."""
    if rate is not None:
        cepstra([], rate, **options)
    return {**(cepstra.__kwdefaults__ or {}), **options}


def frames_of(audio: Audio, settings: Mapping[str, Any]) -> Floats:
    """The recording's cepstra; an error if it has none."""
    values = cepstra(*audio, **settings)
    if not len(values):
        raise InputError(recordings.why_no_frames(audio, settings["window"]))
    return values


def cepstral_frames(
    paths: Paths, *, resample: int | None = None, progress: Progress = False, **options: Any
) -> CepstralFrames:
    """Read files and folders, and stack their cepstra. `options` are those of `cepstra`.

    Files that are unreadable, silent or shorter than a frame are listed in `.skipped`.
    Mixed sampling rates raise `MixedRatesError`, unless `resample` gives a common rate.

    >>> frames = cepstral_frames("recordings", kind="rcc", remove_silence=True)  # doctest: +SKIP
    >>> simmap.analyze_clusters(frames.values, 256, ordered=True)  # doctest: +SKIP
    """
    files = find_audio(paths)
    rate, notes = recordings.common_rate(files, resample, required=True)
    settings = cepstral_settings(options, rate)

    parts, skipped = {}, {}
    with progress_reporter(progress, len(files), label="Cepstra", unit="files") as report:
        for done, file in enumerate(files, 1):
            try:
                parts[file] = frames_of(read_audio(file, resample=resample), settings)
            except InputError as error:
                skipped[file] = recordings.reason_for(file, error)
            report(done)
    if rate is None or not parts:
        raise recordings.nothing_usable(skipped)

    values = np.concatenate(list(parts.values()))
    file_of_frame = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
    return CepstralFrames(
        values=read_only(values),
        files=tuple(parts),
        file_of_frame=read_only(file_of_frame),
        rate=rate,
        skipped=skipped,
        notes=(*notes, *recordings.skip_notes(skipped)),
        settings=Settings(**settings, resample=resample),
    )
