"""Writing files so that a failure loses nothing."""

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from simmap._core.errors import InputError

PathLike = str | os.PathLike[str]
DRAFT_PREFIX = ".simmap-"
FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".tif", ".tiff")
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
    try:
        # Unlike `exists`, this objects to a loop of links and to a name that is too long.
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(output.stat().st_mode):
                raise InputError(f"Cannot write {output}: it exists and is not an ordinary file.")
            if not os.access(output, os.W_OK):
                raise PermissionError(errno.EACCES, "It is read-only")
        if not (folder := output.resolve().parent).is_dir():
            raise InputError(f"Cannot write {output}: its folder does not exist. Make it first.")
        # Only a trial tells: permissions say nothing of a read-only disk, a quota or a server.
        TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX).cleanup()
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another path.") from None
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is an input of this run. Choose another name for the output.")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a draft path with the same file name, which replaces `path` once the block succeeds."""
    check_output(path)
    final = Path(path).resolve()
    with TemporaryDirectory(dir=final.parent, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder) / Path(path).name
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
