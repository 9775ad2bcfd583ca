"""From a folder of recordings to a table with a row for each."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from simmap._core.errors import InputError, check_choice
from simmap._core.files import PathLike, check_output
from simmap._core.labels import read_only
from simmap._core.notes import option, warn
from simmap._core.progress import Progress, progress_reporter
from simmap._core.results import Settings
from simmap._kernels.runtime import thread_count
from simmap.loading import join_meta
from simmap.loading._tables import TableSource
from simmap.speech import _annotations as annotations
from simmap.speech import _praat as praat
from simmap.speech import _recordings as recordings
from simmap.speech._accuracy import spoken_words, word_accuracy
from simmap.speech._audio import Audio, Paths, find_audio, read_audio
from simmap.speech._cepstral_frames import (
    CEPSTRAL_DEFAULTS,
    cepstral_settings,
    coefficient_names,
    frames_of,
)
from simmap.speech._cepstrum import KINDS
from simmap.speech._contours import Contours
from simmap.speech._feature_table import FeatureTable, closing_notes
from simmap.speech._measures import Measures
from simmap.speech._partners import find_partners
from simmap.speech._signals import Floats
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
    classes: WordClasses | PathLike | None = None,
    f0_tracks: PathLike | None = None,
    f0_range: praat.F0Range | None = None,
    transcripts: PathLike | None = None,
    text: PathLike | None = None,
    reference: str | Iterable[str] | None = None,
    resample: int | None = None,
    frames: bool = False,
    window: float = 0.030,
    shift: float = 0.015,
    preemphasis: float | None = 0.97,
    remove_dc: bool = True,
    remove_silence: bool = True,
    silence_db: float = 30,
    taper: str = "hamming",
    n_coefficients: int | None = None,
    n_fft: int | None = None,
    n_mels: int = 24,
    lpc_order: int = 10,
    meta: TableSource | Sequence[TableSource] = (),
    join: str | None = None,
    by_position: bool = False,
    meta_sheet: str | int | Iterable[str | int] = (),
    meta_header_row: int | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    outputs: Iterable[PathLike] = (),
    n_threads: int | None = None,
    progress: Progress = False,
) -> FeatureTable:
    """Measure files and folders in parallel. `window` to `lpc_order` are options of `cepstra`.

    Args:
        sets: "prosody", "words" (see `word_prosody`), and "mfcc", "rcc" or "lpcc" for the mean
            and SD of each coefficient outside silence.
        textgrids, f0_tracks, transcripts: Folders of files named like the recordings. By default
            TextGrids are beside the recordings. `textgrids`, `tier` and `classes` imply "words".
        text, reference: What was read, as a file or as a string, for word accuracy.
        resample: A common rate in Hz, which cepstra need if the rates differ.
        frames: Give a row for each frame of one cepstral set.
        meta, join, by_position, meta_sheet, meta_header_row: Labels, as for `load_dataset`.
        encoding, decimal: Of all text files.
        outputs: Files that you will write. One that is an input is refused before the work.

    Returns:
        The table. A file that cannot be used is listed in `.skipped`, with a warning.

    Examples:
        >>> import soundfile
        >>> soundfile.write("hum.wav", np.sin(np.arange(8000) / 9), 8000)
        >>> extract_features("hum.wav", "mfcc")
        FeatureTable: 1 row, 24 features, 0 NaN, 0 files skipped
    """
    given = Settings(**locals())
    chosen = _checked_sets(sets, given)
    files = find_audio(paths)
    rate, notes = recordings.common_rate(files, resample, required=bool({*chosen} & {*KINDS}))
    recipe = Recipe.of(chosen, given, rate)
    jobs = _jobs(files, chosen, given)
    sheets = meta if isinstance(meta, list | tuple) else [meta]
    named = [each for each in (*sheets, text, classes) if isinstance(each, str | os.PathLike)]
    for output in outputs:
        check_output(output, [*named, *(path for job in jobs for path in job.inputs)])
    labels, joining = join_meta(
        pd.DataFrame({"file": row_names(files)}), meta, key="file", join=join,
        by_position=by_position, meta_sheet=meta_sheet, meta_header_row=meta_header_row,
        encoding=encoding, decimal=decimal,
    )  # fmt: skip
    notes += joining
    warn(notes)

    table = _measured(recipe, jobs, thread_count(n_threads), progress)
    warn(skips := recordings.skip_notes(table.skipped))
    notes += [*skips, *closing_notes(table)]
    return replace(table, notes=tuple(notes), labels=labels.set_index("file"))


class Job(NamedTuple):
    file: Path
    partners: Mapping[str, Path | None]
    """The accompanying file of each kind that is in use, if this recording has one."""

    @property
    def inputs(self) -> list[Path]:
        return [self.file, *filter(None, self.partners.values())]


class Row(NamedTuple):
    names: Sequence[str]
    values: Floats
    """One row, or one for each frame."""
    reasons: Mapping[str, str] = {}
    f0_range: praat.F0Range | None = None
    """Where Praat looked for F0, if it ran."""


@dataclass(frozen=True)
class Recipe:
    """What to measure in each recording. It travels to the worker processes."""

    sets: tuple[str, ...]
    tier: str | None
    classes: Mapping[str, list[str]]
    f0_range: praat.F0Range | None
    reference: list[str] | None
    resample: int | None
    cepstra: Mapping[str, Mapping[str, Any]]
    """The settings of each cepstral set."""
    frames: bool
    encoding: str
    decimal: str | None

    @classmethod
    def of(cls, sets: tuple[str, ...], given: Settings, rate: int | None) -> Self:
        classes, words = given.classes or {}, given.reference
        if not isinstance(classes, Mapping):
            classes = annotations.read_word_classes(classes, encoding=given.encoding)
        if given.text is not None:
            words = annotations.read_text(given.text, given.encoding)
        words = None if words is None else spoken_words(words)
        if bool(words) != (given.transcripts is not None) or words == []:
            raise InputError(
                f"Word accuracy needs both {option('transcripts')} and {option('text')}."
            )
        cepstra = {
            kind: cepstral_settings({**given, "kind": kind, "n_threads": 1}, rate)
            for kind in sets
            if kind in KINDS
        }
        spellings = {name: sorted(each) for name, each in class_spellings(classes).items()}
        return cls(
            sets, given.tier, spellings, given.f0_range, words, given.resample, cepstra,
            given.frames, given.encoding, given.decimal,
        )  # fmt: skip

    def __call__(self, job: Job) -> Row | str:
        """The recording's features, or why it has none."""
        try:
            return self._measure(job)
        except InputError as error:
            return recordings.reason_for(job.file, error)
        except OSError as error:
            return f"{error.filename}: {error.strerror}."

    def _measure(self, job: Job) -> Row:
        for kind in (kind for kind, path in job.partners.items() if path is None):
            raise InputError(f"no {kind} matches it, and it alone, by name.")
        partners = {kind: path for kind, path in job.partners.items() if path}
        audio = read_audio(job.file, resample=self.resample)
        measures, f0_range = Measures(), None
        if len(self.cepstra) < len(self.sets):
            measures, f0_range = self._prosodic(audio, partners)
        if self.reference is not None:
            heard = annotations.read_text(partners[TRANSCRIPT], self.encoding)
            measures.values["word_accuracy_percent"] = word_accuracy(
                heard, reference=self.reference
            )
        for kind, settings in self.cepstra.items():
            frames = frames_of(audio, settings)
            names = coefficient_names(kind, frames.shape[1])
            if self.frames:
                return Row(names, frames)
            for name, values in zip(names, frames.T, strict=True):
                measures.describe(name + "_{}", values, "frames", "mean", "sd")
        values = np.array([list(measures.values.values())])
        return Row(list(measures.values), values, measures.reasons, f0_range)

    def _prosodic(
        self, audio: Audio, partners: Mapping[str, Path]
    ) -> tuple[Measures, praat.F0Range | None]:
        track = None
        if path := partners.get(F0_TRACK):
            track = annotations.read_pitch_track(path, encoding=self.encoding, decimal=self.decimal)
        contours = Contours.measure(*audio, track, self.f0_range)
        if not len(contours.times):
            raise InputError(f"{contours.problem}.")
        measures = utterance_measures(contours) if "prosody" in self.sets else Measures()
        if "words" in self.sets:
            words = annotations.read_words(partners[TEXTGRID], tier=self.tier)
            measures.update(word_measures(contours, words, self.classes))
        return measures, contours.f0_range


def _checked_sets(sets: str | Iterable[str], given: Settings) -> tuple[str, ...]:
    chosen = [sets] if isinstance(sets, str) else list(sets)
    chosen += ["words"] * bool(given.textgrids or given.tier or given.classes)
    for name in chosen or [""]:
        check_choice("A set", name, SETS)
    kinds, others = {*chosen} & {*KINDS}, {*chosen} - {*KINDS}
    if given.frames and (others or len(kinds) > 1 or given.transcripts):
        raise InputError(f"{option('frames', True)} takes one set: mfcc, rcc or lpcc.")
    if not others and (given.f0_tracks or given.f0_range):
        raise InputError("F0 options apply only to the sets prosody and words.")
    defaults = extract_features.__kwdefaults__ or {}
    for name in [] if kinds else CEPSTRAL_DEFAULTS.keys() - {"kind", "n_threads"}:
        if given[name] != defaults[name]:
            raise InputError(f"{option(name)} applies only to cepstral sets.")
    if "words" in others or (others and given.f0_tracks is None):
        praat.parselmouth()
    praat.check_f0_range(given.f0_range)
    return tuple(name for name in SETS if name in chosen)


def _jobs(files: Sequence[Path], sets: tuple[str, ...], given: Settings) -> list[Job]:
    folders = {TEXTGRID: given.textgrids, F0_TRACK: given.f0_tracks, TRANSCRIPT: given.transcripts}
    partners = {
        kind: find_partners(files, folder, SUFFIXES[kind])
        for kind, folder in folders.items()
        if folder is not None or (kind == TEXTGRID and "words" in sets)
    }
    return [Job(file, {kind: partners[kind].get(file) for kind in partners}) for file in files]


def _measured(
    recipe: Recipe, jobs: Sequence[Job], n_workers: int, progress: Progress
) -> FeatureTable:
    if len(recipe.cepstra) == len(recipe.sets):
        n_bytes = sum(job.file.stat().st_size for job in jobs if job.file.exists())
        n_workers = min(n_workers, 1 + n_bytes // CEPSTRAL_BYTES_PER_WORKER)
    names = row_names([job.file for job in jobs])
    rows, skipped = {}, {}
    with (
        mapped(recipe, jobs, n_workers) as outcomes,
        progress_reporter(progress, len(jobs), label="Measuring", unit="files") as report,
    ):
        for job, name, outcome in zip(jobs, names, outcomes, strict=True):
            if isinstance(outcome, str):
                skipped[job.file] = outcome
            else:
                rows[name] = outcome
            report(len(rows) + len(skipped))
    if not rows:
        raise recordings.nothing_usable(skipped)
    return FeatureTable(
        values=read_only(np.concatenate([row.values for row in rows.values()])),
        names=tuple(next(iter(rows.values())).names),
        files=tuple(name for name, row in rows.items() for _ in row.values),
        reasons={
            (name, feature): reason
            for name, row in rows.items()
            for feature, reason in row.reasons.items()
        },
        skipped=skipped,
        notes=(),
        settings=Settings(**vars(recipe)),
        f0_ranges={name: row.f0_range for name, row in rows.items() if row.f0_range},
    )


def row_names(files: Sequence[Path]) -> list[str]:
    """Each file's path below the folder that holds them all."""
    paths = [Path(os.path.normpath(file.absolute())) for file in files]
    top = os.path.commonpath([path.parent for path in paths])
    names = (os.fsencode(path.relative_to(top).as_posix()) for path in paths)
    return [name.decode(errors="backslashreplace") for name in names]
