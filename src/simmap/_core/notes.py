"""What simmap tells its user beside a result, in the words of the interface that they are in."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self


class SimmapWarning(UserWarning):
    """The base of simmap's warnings."""


class DataWarning(SimmapWarning):
    """Something in a file or a table may not be what it seems."""


class DesignWarning(SimmapWarning):
    """A result may mislead, because of how subjects, labels and covariates hang together."""


class LongRunWarning(SimmapWarning):
    """The work will take long, or is waiting."""


class Note(str):
    """A sentence on the data or the method. One that needs attention has a warning `category`."""

    category: type[SimmapWarning] | None

    def __new__(cls, text: str, category: type[SimmapWarning] | None = None) -> Self:
        note = super().__new__(cls, text)
        note.category = category
        return note

    @property
    def is_warning(self) -> bool:
        return self.category is not None

    def about(self, place: str) -> "Note":
        """The same note, saying which file or part it is of."""
        return Note(f"{place}: {self}", self.category)


def warn(notes: Note | Iterable[Note]) -> None:
    """Raise the notes that are warnings, at the line that called into simmap."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "simmap":
        frame, level = frame.f_back, level + 1
    for note in [notes] if isinstance(notes, Note) else notes:
        if note.category is not None:
            warnings.warn(str(note), note.category, stacklevel=level)


Spelling = Callable[[str, object], str]


def _as_keyword(name: str, value: object) -> str:
    return name if value is ... else f"{name}={value!r}"


spelling: ContextVar[Spelling] = ContextVar("spelling", default=_as_keyword)


def option(name: str, value: object = ...) -> str:
    """A keyword, with any value, as the user would type it. Messages name options only this way.

    >>> option("missing", "drop-rows"), option("subjects")
    ("missing='drop-rows'", 'subjects')
    """
    return spelling.get()(name, value)


@contextmanager
def options_spelled(way: Spelling) -> Iterator[None]:
    """Let another interface spell the options in messages."""
    token = spelling.set(way)
    try:
        yield
    finally:
        spelling.reset(token)
