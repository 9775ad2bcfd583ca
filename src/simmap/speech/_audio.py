"""Finding and reading audio files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from simmap._core.arrays import Floats
from simmap._core.errors import InputError, check_count
from simmap._core.files import AUDIO_SUFFIXES, PathLike
from simmap._core.notes import DataWarning, Note, option
from simmap._core.resources import require_memory
from simmap._core.wording import counted, listed
from simmap.speech._channels import agreeing_channels
from simmap.speech._decoding import decode
from simmap.speech._signals import HIGHEST_RATE, LOWEST_RATE, mixed_down

# What is expected beside recordings. A file of any other kind may be audio in disguise.
COMPANIONS = frozenset(
    {".textgrid", ".pitch", ".pitchtier", ".f0", ".lab", ".txt", ".csv", ".tsv", ".xlsx", ".json"}
    | {".md", ".pdf", ".docx", ".html", ".png", ".jpg", ".py", ".db", ".ini"}
)

Paths = PathLike | Iterable[PathLike]


class Audio(NamedTuple):
    """One channel of samples, with full scale at ±1, and their rate in Hz."""

    signal: Floats
    rate: int


def is_audio(path: PathLike) -> bool:
    """Whether the name ends as an audio file's does.

    Returns:
        True for the endings that `find_audio` looks for.

    >>> is_audio("vowel.WAV"), is_audio("voices.csv")
    (True, False)
    """
    return Path(path).suffix.lower() in AUDIO_SUFFIXES


def find_audio(paths: Paths) -> list[Path]:
    """The files named, and the audio files in and below the folders named, each once.

    A folder's files come in natural order (take2 before take10), without hidden ones.

    Returns:
        Their paths.

    >>> find_audio(["patients", "extra/s07.wav"])  # doctest: +SKIP
    """
    found: dict[Path, Path] = {}
    for path in as_paths(paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        files = [path]
        if path.is_dir():
            files = sorted(filter(is_audio, files_below(path)), key=_natural_order)
        if not files:
            raise InputError(f"The folder {path} holds no audio files (WAV, FLAC, Ogg, ...).")
        for file in files:
            found.setdefault(file.resolve(), file)
    if not found:
        raise InputError("No audio files were given.")
    return list(found.values())


def files_below(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden. Links to folders are followed, but not round in circles."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename}: {error.strerror}.")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(parent, name).resolve() not in seen
        ]
        yield from (Path(parent, name) for name in names if name[0] != ".")


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.as_posix())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], str(path)


def passed_over(paths: Iterable[Path], used: Iterable[PathLike] = ()) -> list[Note]:
    """Notes that count and name the other files in these folders, kind by kind."""
    known, kinds = {Path(file).absolute() for file in used}, defaultdict(list)
    for folder in filter(Path.is_dir, paths):
        for file in sorted(files_below(folder)):
            if not is_audio(file) and file.absolute() not in known:
                kinds[file.suffix.lower()].append(file.relative_to(folder))
    return [
        Note(
            f"Passed over {counted(len(files), 'file')} without an audio ending: "
            f"{listed(files, 3)}." + " To read one, name it." * (kind not in COMPANIONS),
            None if kind in COMPANIONS else DataWarning,
        )
        for kind, files in kinds.items()
    ]


def as_paths(paths: Paths) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def check_resample(rate: object) -> int:
    return check_count("The rate to resample to, in Hz,", rate, LOWEST_RATE, HIGHEST_RATE)


def read_audio(path: PathLike, *, resample: int | None = None, channel: int | None = None) -> Audio:
    """Read a recording, or the sound of a video.

    Args:
        resample: The rate to bring it to, in Hz. By default it keeps its own.
        channel: Which to take, from 1. By default channels that hold the same sound are averaged,
            unused and inverted ones are left out, and different sounds are an error.

    Returns:
        The signal and its rate.

    Examples:
        >>> import numpy as np, soundfile
        >>> soundfile.write("hum.wav", np.sin(np.arange(8000) / 9), 8000)
        >>> signal, rate = read_audio("hum.wav", resample=4000)
        >>> len(signal), rate
        (4000, 4000)
    """
    samples, rate = decode(path)
    try:
        if channel is None:
            samples = agreeing_channels(samples, f"Choose one, as with {option('channel', 1)}.")
        elif samples.shape[1] > 1:
            samples = samples[:, check_count(option("channel"), channel, high=samples.shape[1]) - 1]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return resampled(Audio(mixed_down(samples), rate), resample)


def resampled(audio: Audio, rate: int | None) -> Audio:
    if rate is None or check_resample(rate) == audio.rate:
        return audio

    from scipy.signal import resample_poly

    signal = audio.signal
    require_memory(8 * len(signal) * rate / audio.rate, "Resampling", "Use a lower rate.")
    # Padding with zeros would turn a DC offset into a click at each end.
    return Audio(
        resample_poly(signal, rate, audio.rate, padtype="edge") if len(signal) else signal, rate
    )
