"""From a folder of recordings to a table with a row for each."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simmap._core.errors import InputError, check_choice
from simmap._core.files import PathLike
from simmap._core.labels import read_only
from simmap._core.progress import Progress, progress_reporter
from simmap._core.results import Settings
from simmap._kernels.runtime import thread_count
from simmap.io._source import Source
from simmap.speech import _annotations as annotations
from simmap.speech import _praat as praat
from simmap.speech import _recordings as recordings
from simmap.speech._accuracy import spoken_words, word_accuracy
from simmap.speech._audio import Audio, Paths, find_audio, read_audio
from simmap.speech._cepstral_frames import cepstral_settings, coefficient_names, frames_of
from simmap.speech._cepstrum import KINDS
from simmap.speech._contours import Contours
from simmap.speech._feature_table import FeatureTable
from simmap.speech._measures import Measures
from simmap.speech._partners import find_partners
from simmap.speech._utterance import utterance_measures
from simmap.speech._words import WordClasses, class_spellings, word_measures
from simmap.speech._workers import mapped

SETS = ("prosody", "words", *KINDS)
# The cepstra of less audio are done before another process has started.
CEPSTRAL_BYTES_PER_WORKER = 2**24
TEXTGRID, F0_TRACK, TRANSCRIPT = "TextGrid", "F0 track", "transcript"
SUFFIXES = {
    TEXTGRID: (".TextGrid",),
    F0_TRACK: (".Pitch", ".f0", ".csv", ".tsv", ".txt"),
    TRANSCRIPT: (".txt", ".lab"),
}


def extract_features(
    paths: Paths,
    sets: str | Iterable[str] = "prosody",
    *,
    textgrids: PathLike | None = None,
    tier: str | None = None,
    classes: WordClasses | None = None,
    f0_tracks: PathLike | None = None,
    f0_range: praat.F0Range | None = None,
    transcripts: PathLike | None = None,
    reference: str | Iterable[str] | None = None,
    resample: int | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **cepstral_options: Any,
) -> FeatureTable:
    """Measure files and folders in parallel. A file that cannot be used is listed in `.skipped`.

    Args:
        sets: "prosody", "words" (see `word_prosody`), and "mfcc", "rcc" or "lpcc" for the mean
            and SD of each coefficient outside silence.
        textgrids, f0_tracks, transcripts: Folders of files named like the recordings. By default
            TextGrids are beside the recordings. `textgrids`, `tier` and `classes` imply "words".
        reference: The text that was read. With `transcripts` it gives word accuracy.
        resample: A common rate in Hz, which cepstra need if the rates differ.
        encoding, decimal: Of the transcripts and F0 tracks.
        cepstral_options: Those of `cepstra`.

    >>> table = extract_features("recordings", ["prosody", "mfcc"])  # doctest: +SKIP
    >>> simmap.similarity_map(table.to_frame().dropna(axis=1))  # doctest: +SKIP
    """
    extraction = Extraction.prepare(
        paths, sets, textgrids=textgrids, tier=tier, classes=classes, f0_tracks=f0_tracks,
        f0_range=f0_range, transcripts=transcripts, reference=reference, resample=resample,
        text_form=Source(Path(), encoding=encoding, decimal=decimal),
        cepstral_options=cepstral_options,
    )  # fmt: skip
    return extraction.run(n_threads, progress)


class Job(NamedTuple):
    file: Path
    partners: Mapping[str, Path | None]
    """The accompanying file of each kind that is in use, if this recording has one."""


class Row(NamedTuple):
    measures: Measures
    f0_range: praat.F0Range | None = None
    """Where Praat looked for F0, if it ran."""


@dataclass(frozen=True)
class Recipe:
    """What to measure in each recording. It travels to the worker processes."""

    sets: tuple[str, ...]
    tier: str | None
    classes: Mapping[str, set[str]]
    f0_range: praat.F0Range | None
    reference: list[str] | None
    resample: int | None
    cepstra: Mapping[str, Mapping[str, Any]]
    """The settings of each cepstral set."""
    text_form: Source

    def __call__(self, job: Job) -> Row | str:
        """The recording's features, or why it has none."""
        try:
            return self._measure(job)
        except InputError as error:
            return recordings.reason_for(job.file, error)
        except OSError as error:
            return f"{error.filename}: {error.strerror}."

    def _measure(self, job: Job) -> Row:
        sources = {}
        for kind, path in job.partners.items():
            if path is None:
                raise InputError(f"no {kind} matches it, and it alone, by name.")
            sources[kind] = replace(self.text_form, path=path)
        audio = read_audio(job.file, resample=self.resample)
        is_prosodic = {"prosody", "words"} & set(self.sets)
        measures, f0_range = self._prosodic(audio, sources) if is_prosodic else Row(Measures())
        if self.reference is not None:
            heard = annotations.load_words_of_text(sources[TRANSCRIPT])
            measures.values["word_accuracy_percent"] = word_accuracy(
                heard, reference=self.reference
            )
        for kind, settings in self.cepstra.items():
            frames = frames_of(audio, settings)
            for name, values in zip(
                coefficient_names(kind, frames.shape[1]), frames.T, strict=True
            ):
                measures.describe(name + "_{}", values, "frames", "mean", "sd")
        return Row(measures, f0_range)

    def _prosodic(self, audio: Audio, sources: Mapping[str, Source]) -> Row:
        track = annotations.load_pitch_track(sources[F0_TRACK]) if F0_TRACK in sources else None
        contours = Contours.measure(*audio, track, self.f0_range)
        if not len(contours.times):
            raise InputError(f"{contours.problem}.")
        measures = utterance_measures(contours) if "prosody" in self.sets else Measures()
        if "words" in self.sets:
            words = annotations.read_words(sources[TEXTGRID].path, tier=self.tier)
            measures.update(word_measures(contours, words, self.classes))
        return Row(measures, contours.f0_range)


@dataclass(frozen=True)
class Extraction:
    """A checked run that has not started, so that its file names can be checked first too."""

    jobs: Sequence[Job]
    recipe: Recipe
    notes: tuple[str, ...]

    @classmethod
    def prepare(
        cls,
        paths: Paths,
        sets: str | Iterable[str],
        *,
        textgrids: PathLike | None,
        tier: str | None,
        classes: WordClasses | None,
        f0_tracks: PathLike | None,
        f0_range: praat.F0Range | None,
        transcripts: PathLike | None,
        reference: str | Iterable[str] | None,
        resample: int | None,
        text_form: Source,
        cepstral_options: Mapping[str, Any],
    ) -> "Extraction":
        chosen = _checked_sets(sets, with_words=bool(textgrids or tier or classes))
        kinds = [kind for kind in chosen if kind in KINDS]
        is_prosodic = len(kinds) < len(chosen)
        if not is_prosodic and (f0_tracks or f0_range):
            raise InputError("F0 options apply only to the sets prosody and words.")
        if cepstral_options and not kinds:
            raise InputError(f"The option {min(cepstral_options)} applies only to cepstral sets.")
        if "words" in chosen or (is_prosodic and f0_tracks is None):
            praat.parselmouth()
        praat.check_f0_range(f0_range)
        wanted_words = None if reference is None else spoken_words(reference)
        if bool(wanted_words) != (transcripts is not None) or wanted_words == []:
            raise InputError("Word accuracy needs both transcripts and the text that was read.")

        files = find_audio(paths)
        rate, notes = recordings.common_rate(files, resample, required=bool(kinds))
        options = {"remove_silence": True, **cepstral_options, "n_threads": 1}
        cepstra = {kind: cepstral_settings({**options, "kind": kind}, rate) for kind in kinds}
        folders = {TEXTGRID: textgrids, F0_TRACK: f0_tracks, TRANSCRIPT: transcripts}
        partners = {
            kind: find_partners(files, folder, SUFFIXES[kind])
            for kind, folder in folders.items()
            if folder is not None or (kind == TEXTGRID and "words" in chosen)
        }
        jobs = [Job(file, {kind: partners[kind].get(file) for kind in partners}) for file in files]
        spellings = class_spellings(classes or {})
        recipe = Recipe(
            chosen, tier, spellings, f0_range, wanted_words, resample, cepstra, text_form
        )
        return cls(jobs, recipe, tuple(notes))

    @property
    def row_names(self) -> list[str]:
        return row_names([job.file for job in self.jobs])

    @property
    def inputs(self) -> list[Path]:
        return [path for job in self.jobs for path in (job.file, *job.partners.values()) if path]

    def run(self, n_threads: int | None, progress: Progress) -> FeatureTable:
        n_workers = thread_count(n_threads)
        if len(self.recipe.cepstra) == len(self.recipe.sets):
            n_bytes = sum(job.file.stat().st_size for job in self.jobs if job.file.exists())
            n_workers = min(n_workers, 1 + n_bytes // CEPSTRAL_BYTES_PER_WORKER)
        rows, skipped = {}, {}
        with (
            mapped(self.recipe, self.jobs, n_workers) as outcomes,
            progress_reporter(progress, len(self.jobs), label="Measuring", unit="files") as report,
        ):
            for job, name, outcome in zip(self.jobs, self.row_names, outcomes, strict=True):
                if isinstance(outcome, str):
                    skipped[job.file] = outcome
                else:
                    rows[name] = outcome
                report(len(rows) + len(skipped))
        if not rows:
            raise recordings.nothing_usable(skipped)

        values = np.array([list(row.measures.values.values()) for row in rows.values()])
        reasons = {
            (name, feature): reason
            for name, row in rows.items()
            for feature, reason in row.measures.reasons.items()
        }
        return FeatureTable(
            values=read_only(values),
            names=tuple(next(iter(rows.values())).measures.values),
            files=tuple(rows),
            reasons=reasons,
            skipped=skipped,
            notes=self.notes,
            settings=Settings(**{k: v for k, v in vars(self.recipe).items() if k != "text_form"}),
            f0_ranges={name: row.f0_range for name, row in rows.items() if row.f0_range},
        )


def _checked_sets(sets: str | Iterable[str], *, with_words: bool) -> tuple[str, ...]:
    chosen = ([sets] if isinstance(sets, str) else list(sets)) + ["words"] * with_words
    for name in chosen or [""]:
        check_choice("A set", name, SETS)
    return tuple(name for name in SETS if name in chosen)


def row_names(files: Sequence[Path]) -> list[str]:
    """Each file's path below the folder that holds them all."""
    paths = [Path(os.path.normpath(file.absolute())) for file in files]
    top = os.path.commonpath([path.parent for path in paths])
    names = (os.fsencode(path.relative_to(top).as_posix()) for path in paths)
    return [name.decode(errors="backslashreplace") for name in names]
