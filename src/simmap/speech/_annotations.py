"""The files that accompany a recording: F0 tracks, word classes and texts."""

import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap._core.files import PathLike
from simmap._core.wording import listed, quoted
from simmap.io._columns import holds_numbers
from simmap.io._reading import load_table
from simmap.io._source import Source
from simmap.speech._pitch import PitchTrack, pitch_track
from simmap.speech._praat import call, parselmouth, track_of


def praat_object(source: Source, kind: str) -> Any:
    praat = parselmouth()
    try:
        found = praat.read(str(source.path.absolute()))
    except praat.PraatError as error:
        raise source.error(f"Praat cannot read it: {str(error).splitlines()[0]}") from None
    if getattr(found, "class_name", None) != kind:
        raise source.error(f"this is not a Praat {kind}.")
    return found


def read_pitch_track(
    path: PathLike, *, encoding: str = "utf-8", decimal: str | None = None
) -> PitchTrack:
    """Read a table of two columns, time in seconds and F0 in Hz, or Praat's .Pitch or .PitchTier.

    Praat's pitch listing is such a table. Unvoiced frames are 0, negative, empty or left out.

    Returns:
        The track, to pass as `f0`.

    >>> prosody(*read_audio("s07.wav"), f0=read_pitch_track("s07.csv"))  # doctest: +SKIP
    """
    source = Source(Path(path), encoding=encoding, decimal=decimal)
    if source.path.suffix.lower() == ".pitch":
        return track_of(praat_object(source, "Pitch"))
    if source.path.suffix.lower() == ".pitchtier":
        tier = praat_object(source, "PitchTier")
        if call(tier, "Get number of points") < 2:
            raise source.error("an F0 track needs two or more points.")
        times, f0 = np.array(call(call(tier, "Down to TableOfReal", "Hertz"), "To Matrix").values).T
        way_out = " If it was stylized or edited, use the Pitch that it came from."
    else:
        (times, f0), way_out = _two_columns(source), ""
    try:
        return pitch_track(f0, times=times)
    except InputError as error:
        raise source.error(f"{error}{way_out}") from None


def _two_columns(source: Source) -> tuple[Floats, Floats]:
    table = load_table(source)
    for fault in table.faults.values():
        raise source.error(fault)
    frame = table.frame.drop(columns=table.row_names or [])
    if frame.shape[1] != 2 or not all(holds_numbers(column) for _, column in frame.items()):
        raise source.error(
            "an F0 track is two columns of numbers, time in seconds and F0 in Hz (0 if unvoiced), "
            f"but this has {listed(map(quoted, frame.columns))}."
        )
    times, f0 = frame.to_numpy(dtype=np.float64).T
    if "time" in frame.columns[1].lower():
        times, f0 = f0, times
    if not np.isfinite(times).all():
        raise source.error(f"row {frame.index[np.isfinite(times).argmin()]} has no time.")
    return times, f0


def read_word_classes(path: PathLike, *, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Read a table with the columns "word" and "class". A word may be listed in several classes.

    Returns:
        Each class's words, to pass as `classes`.

    >>> read_word_classes("classes.csv")  # doctest: +SKIP
    {'noun': ['wind', 'sun'], 'verb': ['were']}
    """
    source = Source(Path(path), encoding=encoding)
    frame = load_table(source).frame
    columns = {str(name).casefold(): column for name, column in frame.items()}
    if not columns.keys() >= {"word", "class"}:
        raise source.error(
            "word classes need a first row that names the columns 'word' and 'class', "
            f"but this has {listed(map(quoted, frame.columns))}."
        )
    classes = defaultdict(list)
    incomplete = frame.index[columns["word"].isna() | columns["class"].isna()]
    if len(incomplete):
        raise source.error(f"row {incomplete[0]} lacks its word or its class.")
    for word, name in zip(columns["word"], columns["class"], strict=True):
        # The name goes into column names, where "Noun", "noun " and "noun." are one class.
        parts = unicodedata.normalize("NFKC", str(name)).casefold().rstrip(". ").split()
        classes["_".join(parts)].append(str(word))
    return dict(classes)


def read_text(path: PathLike, encoding: str) -> str:
    source = Source(Path(path), encoding=encoding)
    with source.text() as file:
        text = file.read()
    # UTF-16 without a byte-order mark is valid UTF-8, and would come apart into single letters.
    if "\0" in text.rstrip("\0"):
        raise source.not_text()
    return text
