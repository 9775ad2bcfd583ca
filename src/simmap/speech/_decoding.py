"""From a file to its samples: by libsndfile, or by FFmpeg's libraries where that cannot."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from simmap._core.errors import InputError, MissingExtraError, import_extra
from simmap._core.files import PathLike
from simmap._core.resources import require_memory
from simmap.speech._signals import Signal

# Programs that stream a WAV file declare this size or more, since they cannot know the real one.
UNKNOWN_SIZE = 0x7FFF0000
# Some programs count a header's bytes into the size of the audio.
HEADER_SLACK = 1024
# A codec's delay and padding count into the declared length, by up to this many seconds.
CODEC_SLACK = 0.25
# A playlist under an audio file's name must not make FFmpeg open other files or addresses.
ONLY_THIS_FILE = {"protocol_whitelist": "none"}
CONVERT = "Save it as 16- or 24-bit WAV, or FLAC."
# WAV, AIFF, AU and CAF, by their first bytes.
SIZED_FORMATS = b"RIFF", b"RIFX", b"RF64", b"FORM", b".snd", b"dns.", b"caff"
# Neither library tells the size that Wave64 and NSP declare. It stands in these bytes.
SIZE_FIELDS = {b"riff": slice(16, 24), b"FORMDS16": slice(8, 12)}
OGG_HEADER, LONGEST_OGG_PAGE = 27, 2**16


class _File(io.FileIO):
    """Decoders trim a declared length to the file's size, so this can claim another size."""

    def __init__(self, path: PathLike, seeming_size: int | None) -> None:
        super().__init__(path)
        self.seeming_size = seeming_size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END and self.seeming_size is not None:
            return super().seek(self.seeming_size + offset)
        return super().seek(offset, whence)


def stored_rate(path: PathLike) -> int:
    with _opened(path) as sound:
        if sound is not None:
            return int(sound.samplerate)
    with _ffmpeg(path) as stream:
        return int(stream.codec_context.sample_rate)


def decode(path: PathLike) -> tuple[Signal, int]:
    """Samples x channels, and their rate. A file that holds less than it declares is refused."""
    with _opened(path) as sound:
        samples = None if sound is None else _read(sound, path)
    if samples is None:
        samples, rate = _read_by_ffmpeg(path)
    else:
        rate = int(sound.samplerate)
    if _holds_too_little(Path(path), len(samples), rate, sound):
        raise _cut_short(path, len(samples) / rate)
    return samples, rate


def _cut_short(path: PathLike, seconds: float) -> InputError:
    return InputError(
        f"{path}: it is cut short or damaged after {seconds:.2f} s. "
        "Copy it again, or save it anew in an audio editor."
    )


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    """The file in libsndfile; None if that cannot be trusted to read all of it."""
    import soundfile

    try:
        # libsndfile words every failure of the system alike, so Python tries first.
        Path(path).open("rb").close()
        # soundfile cannot encode a name that was not valid text; on Windows every name is.
        sound = soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except (soundfile.SoundFileError, TypeError):
        yield None
        return
    with sound:
        # It guesses the length of an MP3 file and stops there, and believes a size of zero.
        is_sure = 0 < sound.frames < 2**62 and not sound.subtype.startswith("MPEG")
        yield sound if is_sure else None


def _read(sound: Any, path: PathLike) -> Signal | None:
    require_memory(8 * sound.frames * sound.channels, f"{path}: the recording", "Split the file.")
    try:
        return sound.read(sound.frames, always_2d=True)
    except RuntimeError:
        return None


@contextmanager
def _ffmpeg(path: PathLike, seeming_size: int | None = None) -> Iterator[Any]:
    """The file's first audio stream. With a size of 0, the file is read as a pipe is."""
    try:
        av = import_extra("av", "speech")
    except MissingExtraError as error:
        raise InputError(f"{path}: it is not audio that libsndfile reads whole. {error}") from None
    with _File(path, seeming_size) as file:
        seeking = {} if seeming_size == 0 else {"seek": file.seek, "tell": file.tell}
        source = SimpleNamespace(read=file.read, **seeking)
        try:
            with av.open(source, container_options=ONLY_THIS_FILE) as container:
                if not container.streams.audio or not container.streams.audio[0].codec_context:
                    raise InputError(f"{path}: it has no sound that FFmpeg decodes. {CONVERT}")
                yield container.streams.audio[0]
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{path}: cannot be read as audio ({error.strerror}). {CONVERT}"
            ) from None


def _read_by_ffmpeg(path: PathLike) -> tuple[Signal, int]:
    with _ffmpeg(path) as stream:
        import av

        rate, blocks, count = int(stream.codec_context.sample_rate), [], 0
        as_floats = av.AudioResampler(format="dbl")
        try:
            for frame in stream.container.decode(stream):
                for floats in as_floats.resample(frame):
                    blocks.append(floats.to_ndarray().reshape(floats.samples, -1))
                    rate, count = floats.sample_rate, count + floats.samples
                if len(blocks) % 4096 == 1:
                    require_memory(8 * count * blocks[0].shape[1], f"{path}: the recording")
        except (av.FFmpegError, ValueError):
            if not blocks:
                raise
            raise _cut_short(path, count / rate) from None
    return np.concatenate(blocks or [np.zeros((0, 1))]), rate


def _holds_too_little(path: Path, n_samples: int, rate: int, sound: Any) -> bool:
    """Both libraries read what is left of a file that was cut short, and raise no error."""
    import soundfile

    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(24)
        if head.startswith(b"OggS"):
            file.seek(max(size - LONGEST_OGG_PAGE, 0))
            return _ends_inside_a_page(file.read())
    for start, field in SIZE_FIELDS.items():
        if head.startswith(start):
            return size + HEADER_SLACK < int.from_bytes(head[field], "little") < UNKNOWN_SIZE
    declared, slack = 0.0, min(HEADER_SLACK, n_samples / 100)
    if head.startswith(SIZED_FORMATS):
        with suppress(RuntimeError), _File(path, 2 * UNKNOWN_SIZE) as endless:
            declared = soundfile.info(endless).frames
    elif sound is None or sound.format == "NIST":
        declared = rate * _declared_seconds(path)
        slack = slack if sound else CODEC_SLACK * rate
    return n_samples + slack < declared < UNKNOWN_SIZE * n_samples / size


def _declared_seconds(path: Path) -> float:
    """Without a true size to estimate from, FFmpeg gives the header's duration or none."""
    # From a pipe, it takes an MP3 file for several joined ones, and distrusts the header.
    for seeming_size in 0, 1:
        with suppress(InputError), _ffmpeg(path, seeming_size) as stream:
            if stream.duration:
                return float(stream.duration * stream.time_base)
            if len(stream.container.streams) == 1 and stream.container.duration:
                return stream.container.duration / 1e6
    return 0


def _ends_inside_a_page(tail: bytes) -> bool:
    """Ogg declares no length, and Android leaves out its end flag, but each page has a size."""
    page = b"OggS" + tail.rpartition(b"OggS")[2]
    body = OGG_HEADER + sum(page[OGG_HEADER - 1 : OGG_HEADER])
    return len(page) < body + sum(page[OGG_HEADER:body])
