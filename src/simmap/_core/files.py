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
