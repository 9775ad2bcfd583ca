"""Where output goes when the user names no file."""

from collections.abc import Sequence
from itertools import count
from os.path import lexists
from pathlib import Path


def unused_paths(stem: str, suffixes: Sequence[str]) -> tuple[Path, ...]:
    """A path for each suffix in the working folder, numbered so that none replaces a file."""
    stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    choices = (tuple(Path(each + suffix) for suffix in suffixes) for each in stems)
    return next(paths for paths in choices if not any(map(lexists, paths)))
