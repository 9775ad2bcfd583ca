"""Writing files so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from simmap._core.errors import InputError

PathLike = str | os.PathLike[str]
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
# Videos count, since phones and video calls record speech in them.
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".rf64", ".bwf", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf"}
    | {".sph", ".nist", ".nsp", ".voc", ".flac", ".wv", ".ape", ".shn", ".ogg", ".oga", ".opus"}
    | {".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".ac3", ".wma", ".amr", ".spx", ".mka", ".weba"}
    | {".mp4", ".m4v", ".mov", ".3gp", ".3gpp", ".3ga", ".webm", ".mkv", ".avi", ".wmv", ".mts"}
    | {".mpg", ".mpeg", ".ogv", ".flv", ".dss"}
)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output path that cannot work or is an input. Call it before long work."""
    output = Path(path)
    if output.exists() and not output.is_file():
        raise InputError(f"Cannot write {output}: it exists and is not an ordinary file.")
    if not output.resolve().parent.is_dir():
        raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is an input of this run. Choose another name for the output.")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a draft path with the same file name, which replaces `path` once the block succeeds."""
    check_output(path)
    final = Path(path).resolve()
    with TemporaryDirectory(dir=final.parent, prefix=".simmap-") as folder:
        draft = Path(folder) / Path(path).name
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
