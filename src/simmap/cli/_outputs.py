"""The files that a command writes: their endings, their default names, and the checks on them."""

from collections.abc import Iterable, Sequence
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import Any

import click

from simmap._core.errors import InputError
from simmap._core.files import FIGURE_SUFFIXES, check_output
from simmap._core.wording import listed


class OutputFile(click.Path):
    """A file to write, whose name has one of these endings if any are given.

    The ending also protects the first recording in `simmap extract -o *.wav`.
    """

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self.suffixes and Path(value).suffix.lower() not in self.suffixes:
            self.fail(f"give {value} the ending {listed(self.suffixes, last='or')}.", param, ctx)
        return super().convert(value, param, ctx)


CSV_FILE, FIGURE_FILE = OutputFile(".csv"), OutputFile(*FIGURE_SUFFIXES)


def check_outputs(paths: Iterable[Path | None], inputs: Sequence[Path | str] = ()) -> None:
    """Refuse, before the work, any file that could not be written after it."""
    taken = set()
    for path in filter(None, paths):
        check_output(path, inputs)
        if path.resolve() in taken:
            raise InputError(f"{path} is named for two outputs. They must be different files.")
        taken.add(path.resolve())


def unused_paths(stem: str, suffixes: Sequence[str]) -> tuple[Path, ...]:
    """A path for each suffix in the working folder, numbered so that none replaces a file."""
    stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    choices = (tuple(Path(each + suffix) for suffix in suffixes) for each in stems)
    return next(paths for paths in choices if not any(map(lexists, paths)))
