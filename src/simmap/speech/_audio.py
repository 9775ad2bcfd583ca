"""Finding and reading audio files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simmap._core.errors import InputError, check_count
from simmap._core.files import AUDIO_SUFFIXES, PathLike
from simmap._core.resources import require_memory
from simmap.speech._signals import BLOCK_SAMPLES, HIGHEST_RATE, LOWEST_RATE, Floats, mixed_down

# Programs that stream a WAV file declare this size or more, since they cannot know the real one.
UNKNOWN_SIZE = 0x7FFF0000
# Some programs count a header's bytes into the size of the audio.
HEADER_SLACK = 1024
# How libsndfile's log shows missing audio: in WAV, AIFF, AU, Wave64 and RF64; and in Ogg.
WRONG_SIZE = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) +: (\d+) \(should be (\d+)\)")
UNFINISHED_OGG = re.compile("lacks an end-of-stream bit|Junk after the last page")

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
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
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


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    import soundfile

    try:
        # libsndfile words every failure of the system alike, so Python tries first.
        Path(path).open("rb").close()
        # soundfile cannot encode a name that was not valid text; on Windows every name is.
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as sound:
            yield sound
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except (soundfile.SoundFileError, TypeError) as error:
        cause = str(getattr(error, "error_string", error)).rstrip(".")
        raise InputError(
            f"{path}: cannot be read as audio ({cause}). Save it as 16- or 24-bit WAV, or FLAC."
        ) from None


def _is_cut_short(log: str) -> bool:
    """libsndfile reads what is left of a file that was cut short, and only logs the loss."""
    sizes = (map(int, pair) for pair in WRONG_SIZE.findall(log))
    return bool(UNFINISHED_OGG.search(log)) or any(
        present + min(HEADER_SLACK, declared / 100) < declared < UNKNOWN_SIZE
        for declared, present in sizes
    )


def stored_rate(path: PathLike) -> int:
    with _opened(path) as sound:
        return int(sound.samplerate)


def check_resample(rate: object) -> int:
    return check_count("The rate to resample to, in Hz,", rate, LOWEST_RATE, HIGHEST_RATE)


def read_audio(path: PathLike, *, resample: int | None = None) -> Audio:
    """Read a recording, averaging its channels. It keeps its rate unless `resample` gives one.

    Returns:
        The signal and its rate.

    >>> signal, rate = read_audio("vowel.wav")  # doctest: +SKIP
    """
    with _opened(path) as sound:
        rate = int(sound.samplerate)
        require_memory(8 * sound.frames, f"{path}: the recording", "Split the file.")
        signal = np.empty(sound.frames)
        filled = 0
        while len(block := sound.read(BLOCK_SAMPLES, always_2d=True)):
            signal[filled : filled + len(block)] = mixed_down(block)
            filled += len(block)
        # An MP3 file's length can be an estimate.
        if filled < 0.99 * len(signal) or _is_cut_short(sound.extra_info):
            raise InputError(
                f"{path}: it is cut short after {filled / rate:.2f} s, or its end is damaged. "
                "Copy it again, or save it anew in an audio editor."
            )
    signal = signal[:filled]
    if resample is None or check_resample(resample) == rate:
        return Audio(signal, rate)

    from scipy.signal import resample_poly

    require_memory(8 * filled * resample / rate, f"{path}: resampling", "Use a lower rate.")
    # Padding with zeros would turn a DC offset into a click at each end.
    return Audio(
        resample_poly(signal, resample, rate, padtype="edge") if filled else signal, resample
    )
