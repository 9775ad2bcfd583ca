"""From a folder of recordings to a table with a row for each."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simmap._core.errors import InputError, check_choice, check_count
from simmap._core.files import PathLike, check_output
from simmap._core.labels import read_only
from simmap._core.notes import Note, option, warn
from simmap._core.progress import Progress, progress_reporter
from simmap._core.results import Settings
from simmap._core.wording import quoted
from simmap._kernels.runtime import thread_count
from simmap.loading import join_meta
from simmap.loading._tables import TableSource
from simmap.speech import _annotations as annotations
from simmap.speech import _praat as praat
from simmap.speech import _recordings as recordings
from simmap.speech._accuracy import spoken_words
from simmap.speech._acoustic_model import ENGLISH_MODEL
from simmap.speech._audio import Paths, as_paths, find_audio, passed_over
from simmap.speech._batch_words import with_readings
from simmap.speech._cepstral_frames import CEPSTRAL_DEFAULTS, cepstral_settings
from simmap.speech._cepstrum import KINDS
from simmap.speech._feature_table import FeatureTable, closing_notes
from simmap.speech._partners import find_partners
from simmap.speech._quality import FLAGS, quality_notes
from simmap.speech._recipe import F0_TRACK, TEXT, TEXTGRID, TRANSCRIPT, Job, Recipe
from simmap.speech._words import WordClasses, class_spellings
from simmap.speech._workers import mapped

SETS, DEFAULT_SETS = ("prosody", "voice", "words", *KINDS), ("prosody", "voice")
# The cepstra of less audio are done before another process has started.
CEPSTRAL_BYTES_PER_WORKER = 2**24
SUFFIXES = {
    TEXTGRID: (".TextGrid",),
    F0_TRACK: (".Pitch", ".PitchTier", ".f0", ".csv", ".tsv", ".txt"),
    TRANSCRIPT: (".txt", ".lab"),
    TEXT: (".txt", ".lab"),
}


def extract_features(
    paths: Paths,
    sets: str | Iterable[str] = DEFAULT_SETS,
    *,
    text: PathLike | None = None,
    reference: str | Iterable[str] | None = None,
    model: PathLike = ENGLISH_MODEL,
    language: str = "en",
    save_textgrids: PathLike | None = None,
    textgrids: PathLike | None = None,
    tier: str | None = None,
    classes: WordClasses | PathLike | None = None,
    f0_tracks: PathLike | None = None,
    f0_range: praat.F0Range | None = None,
    transcripts: PathLike | None = None,
    resample: int | None = None,
    channel: int | None = None,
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
        sets: "prosody", "voice" (see `voice_quality`), "words" (see `word_prosody`), and "mfcc",
            "rcc" or "lpcc" for the mean and SD of each coefficient outside silence.
        text: The file with the text that was read, or a folder with one for each recording. It
            gives word accuracy and word times; without `transcripts`, it implies "words".
        reference: That text itself, in place of its file.
        model, language: As for `align`.
        save_textgrids: A folder for the word times that the model finds. No file is replaced.
        textgrids, f0_tracks, transcripts: Folders of files named like the recordings. By default
            TextGrids are beside the recordings. `textgrids`, `tier` and `classes` imply "words".
        resample, channel: As for `read_audio`. Cepstra need a common rate.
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
    files = find_audio(paths := as_paths(paths))
    rate, notes = recordings.common_rate(files, resample, required=bool({*chosen} & {*KINDS}))
    recipe, jobs = _recipe(chosen, given, rate), _jobs(files, chosen, given)
    if notes and recipe.voice_rate and resample is None:
        notes.append(
            Note(f"So that it compares, the voice set is taken at {recipe.voice_rate} Hz.")
        )
    sheets = meta if isinstance(meta, list | tuple) else [meta]
    inputs = [each for each in (*sheets, text, classes) if isinstance(each, str | os.PathLike)]
    inputs += [path for job in jobs for path in (job.file, *job.partners.values())]
    for output in (outputs := list(outputs)):
        check_output(output, inputs)
    labels, joining = join_meta(
        pd.DataFrame({"file": [job.name for job in jobs]}), meta, key="file", join=join,
        by_position=by_position, meta_sheet=meta_sheet, meta_header_row=meta_header_row,
        encoding=encoding, decimal=decimal,
    )  # fmt: skip
    notes += [*passed_over(paths, [*inputs, *outputs]), *joining]
    warn(notes)

    jobs, later = with_readings(jobs, chosen, given)
    table = _measured(recipe, jobs, thread_count(n_threads), progress)
    later += recordings.skip_notes(table.skipped)
    later += quality_notes(dict(table.quality.get(FLAGS, {})))
    warn(later)
    recogniser = {"model": str(model), "language": language} if any(j.reading for j in jobs) else {}
    return replace(
        table,
        notes=(*notes, *later, *closing_notes(table)),
        settings=Settings(**table.settings, **recogniser),
        labels=labels.set_index("file"),
    )


def _checked_sets(sets: str | Iterable[str], given: Settings) -> tuple[str, ...]:
    chosen = [sets] if isinstance(sets, str) else list(sets)
    chosen += ["words"] * bool(given.textgrids or given.tier or given.classes)
    has_text = given.text is not None or given.reference is not None
    if given.text is not None and given.reference is not None:
        raise InputError(f"Give the text once, as {option('text')} or as {option('reference')}.")
    for name in "transcripts", "save_textgrids":
        if given[name] is not None and not has_text:
            raise InputError(f"{option(name)} needs {option('text')}, the text that was read.")
    chosen += ["words"] * ((has_text and not given.transcripts) or bool(given.save_textgrids))
    if given.channel is not None:
        check_count(option("channel"), given.channel)
    for name in chosen or [""]:
        check_choice("A set", name, SETS)
    kinds, others = {*chosen} & {*KINDS}, {*chosen} - {*KINDS}
    if given.frames and (others or len(kinds) > 1 or given.transcripts):
        raise InputError(f"{option('frames', True)} takes one set: mfcc, rcc or lpcc.")
    if not others and (given.f0_tracks or given.f0_range):
        raise InputError("F0 options apply only to the sets prosody, voice and words.")
    defaults = extract_features.__kwdefaults__ or {}
    for name in [] if kinds else CEPSTRAL_DEFAULTS.keys() - {"kind", "n_threads"}:
        if given[name] != defaults[name]:
            raise InputError(f"{option(name)} applies only to cepstral sets.")
    if "words" in others or (others and given.f0_tracks is None):
        praat.parselmouth()
    praat.check_f0_range(given.f0_range)
    return tuple(name for name in SETS if name in chosen)


def _recipe(sets: tuple[str, ...], given: Settings, rate: int | None) -> Recipe:
    classes = given.classes or {}
    if not isinstance(classes, Mapping):
        classes = annotations.read_word_classes(classes, encoding=given.encoding)
    spellings = {name: sorted(words) for name, words in class_spellings(classes).items()}
    cepstra = {
        kind: cepstral_settings({**given, "kind": kind, "n_threads": 1}, rate)
        for kind in sets
        if kind in KINDS
    }
    voice_rate = max(rate or 0, recordings.TELEPHONE_RATE) if "voice" in sets else None
    own = {
        **given,
        "sets": sets,
        "classes": spellings,
        "cepstra": cepstra,
        "voice_rate": voice_rate,
    }
    return Recipe(**{field.name: own[field.name] for field in fields(Recipe)})


def _jobs(files: Sequence[Path], sets: tuple[str, ...], given: Settings) -> list[Job]:
    texts = given.text if given.text is not None and os.path.isdir(given.text) else None  # noqa: PTH112
    common = None if texts else _common_text(given)
    folders = {F0_TRACK: given.f0_tracks, TRANSCRIPT: given.transcripts, TEXT: texts}
    needed = {kind: folder for kind, folder in folders.items() if folder is not None}
    found = {kind: find_partners(files, needed[kind], SUFFIXES[kind]) for kind in needed}
    if "words" in sets:
        # With a text, the model stands in for any TextGrid that is lacking.
        can_align = bool(texts or common)
        way_out = None if can_align else f" Or pass {option('text')}, the text that was read."
        if can_align and given.textgrids is not None:
            way_out = ""
        found[TEXTGRID] = find_partners(files, given.textgrids, SUFFIXES[TEXTGRID], way_out)
        needed |= {} if can_align else {TEXTGRID: given.textgrids}
    jobs = []
    for file, name in zip(files, row_names(files), strict=True):
        job = Job(file, name, {kind: each[file] for kind, each in found.items() if file in each})
        try:
            for kind in (kind for kind in needed if kind not in job.partners):
                raise InputError(f"no {kind} matches it, and it alone, by name.")
            own = annotations.read_text(job.partners[TEXT], given.encoding) if texts else common
            jobs.append(job._replace(text=own))
        except (InputError, OSError) as error:
            jobs.append(job._replace(problem=recordings.reason_for(file, error)))
    return jobs


def _common_text(given: Settings) -> str | None:
    text = given.reference
    if given.text is not None:
        # Unlike pathlib, os.path takes a whole passage for a name without raising an error.
        if not os.path.exists(given.text):  # noqa: PTH110
            raise InputError(
                f"{option('text')} names a file or a folder, and {quoted(given.text)} is neither. "
                f"Pass the words themselves as {option('reference')}."
            )
        text = annotations.read_text(given.text, given.encoding)
    if text is None:
        return None
    text = text if isinstance(text, str) else " ".join(text)
    if not spoken_words(text):
        raise InputError("The text that was read has no words.")
    return text


def _measured(
    recipe: Recipe, jobs: Sequence[Job], n_workers: int, progress: Progress
) -> FeatureTable:
    if len(recipe.cepstra) == len(recipe.sets):
        n_bytes = sum(job.file.stat().st_size for job in jobs if job.file.exists())
        n_workers = min(n_workers, 1 + n_bytes // CEPSTRAL_BYTES_PER_WORKER)
    rows, skipped = {}, {}
    with (
        mapped(recipe, jobs, n_workers) as outcomes,
        progress_reporter(progress, len(jobs), label="Measuring", unit="files") as report,
    ):
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, str):
                skipped[job.file] = outcome
            else:
                rows[job.name] = outcome
            report(len(rows) + len(skipped))
    if not rows:
        raise recordings.nothing_usable(skipped)
    quality = {name: row.quality for name, row in rows.items() if row.quality}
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
        quality=pd.DataFrame.from_dict(quality, orient="index").rename_axis("file"),
    )


def row_names(files: Sequence[Path]) -> list[str]:
    """Each file's path below the folder that holds them all."""
    paths = [Path(os.path.normpath(file.absolute())) for file in files]
    top = os.path.commonpath([path.parent for path in paths])
    names = (os.fsencode(path.relative_to(top).as_posix()) for path in paths)
    return [name.decode(errors="backslashreplace") for name in names]
