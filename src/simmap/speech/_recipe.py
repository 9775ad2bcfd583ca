"""What is measured in one recording of a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap.speech import _annotations as annotations
from simmap.speech._accuracy import word_accuracy
from simmap.speech._audio import Audio, read_audio, resampled
from simmap.speech._cepstral_frames import coefficient_names, frames_of
from simmap.speech._contours import Contours
from simmap.speech._measures import Measures
from simmap.speech._praat import F0Range
from simmap.speech._quality import Quality, clipped_percent, quality_of
from simmap.speech._recogniser import Reading
from simmap.speech._recordings import reason_for
from simmap.speech._textgrids import read_words
from simmap.speech._utterance import utterance_measures
from simmap.speech._voice import clinical_measures
from simmap.speech._words import word_measures

TEXTGRID, F0_TRACK, TRANSCRIPT, TEXT = "TextGrid", "F0 track", "transcript", "text"


class Job(NamedTuple):
    file: Path
    name: str
    partners: Mapping[str, Path]
    """The files that accompany it, by kind."""
    text: str | None = None
    reading: Reading | None = None
    problem: str | None = None
    """Why it cannot be measured, if that is known already."""


class Row(NamedTuple):
    names: Sequence[str]
    values: Floats
    """One row, or one for each frame."""
    reasons: Mapping[str, str] = {}
    f0_range: F0Range | None = None
    """Where Praat looked for F0, if it ran."""
    quality: Quality | None = None


@dataclass(frozen=True)
class Recipe:
    """The settings of a batch. They travel to the worker processes."""

    sets: tuple[str, ...]
    tier: str | None
    classes: Mapping[str, list[str]]
    f0_range: F0Range | None
    resample: int | None
    voice_rate: int | None
    """The rate that the voice set is measured at, which all recordings can share."""
    channel: int | None
    cepstra: Mapping[str, Mapping[str, Any]]
    """The settings of each cepstral set."""
    frames: bool
    encoding: str
    decimal: str | None

    def __call__(self, job: Job) -> Row | str:
        """The recording's features, or why it has none."""
        try:
            return job.problem or self._measure(job)
        except (InputError, OSError) as error:
            return reason_for(job.file, error)

    def _measure(self, job: Job) -> Row:
        audio = read_audio(job.file, channel=self.channel)
        measures, f0_range, quality = Measures(), None, None
        # Resampling would round off the flat tops.
        clipped, audio = clipped_percent(audio.signal), resampled(audio, self.resample)
        if len(self.cepstra) < len(self.sets):
            contours = self._contours(audio, job)
            measures, f0_range = self._from_contours(contours, job), contours.f0_range
            quality = quality_of(contours, clipped, bool(job.reading and job.reading.is_doubtful))
        if TRANSCRIPT in job.partners:
            heard = annotations.read_text(job.partners[TRANSCRIPT], self.encoding)
            accuracy = word_accuracy(heard, reference=job.text or "")
            measures.values["word_accuracy_percent"] = accuracy
        elif job.reading:
            measures.values["word_accuracy_percent"] = job.reading.accuracy
        for kind, settings in self.cepstra.items():
            frames = frames_of(audio, settings)
            names = coefficient_names(kind, frames.shape[1])
            if self.frames:
                return Row(names, frames)
            for name, values in zip(names, frames.T, strict=True):
                measures.describe(name + "_{}", values, "frames", "mean", "sd")
        values = np.array([list(measures.values.values())])
        return Row(list(measures.values), values, measures.reasons, f0_range, quality)

    def _contours(self, audio: Audio, job: Job) -> Contours:
        track = None
        if path := job.partners.get(F0_TRACK):
            track = annotations.read_pitch_track(path, encoding=self.encoding, decimal=self.decimal)
        contours = Contours.measure(*audio, track, self.f0_range)
        if not len(contours.times):
            raise InputError(f"{contours.problem}.")
        return contours

    def _from_contours(self, contours: Contours, job: Job) -> Measures:
        measures = utterance_measures(contours) if "prosody" in self.sets else Measures()
        if "voice" in self.sets:
            audio = contours.audio
            is_wider = audio.rate > (self.voice_rate or audio.rate)
            common = (
                self._contours(resampled(audio, self.voice_rate), job) if is_wider else contours
            )
            measures.update(clinical_measures(common))
        if "words" in self.sets:
            grid = job.partners.get(TEXTGRID)
            aligned = job.reading.words if job.reading else []
            words = read_words(grid, tier=self.tier) if grid else aligned
            found = word_measures(contours, words or [(0, contours.duration, "")], self.classes)
            # Leaving out the least intelligible speakers would bias a study, so they keep a row.
            for name, value in found.values.items():
                reason = found.reasons.get(name, "") if words else "no word was heard"
                measures.add(name, value if words else np.nan, reason)
        return measures
