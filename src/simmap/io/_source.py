"""A file to read, with what the user said about it."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, Self
from zipfile import BadZipFile

from simmap._core.errors import InputError
from simmap._core.notes import option
from simmap._core.resources import require_memory

GZIP_MARK = b"\x1f\x8b"
BLOCK = 2**26
# zipfile raises RuntimeError for a password or an unknown method.
_SIGNS_OF_DAMAGE = (ValueError, OSError, EOFError, RuntimeError, BadZipFile, zlib.error)


@dataclass(frozen=True)
class Source:
    """A file and the options of `read_table`."""

    path: Path
    sheet: str | int | None = None
    header_row: int | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    keyword_prefix: str = ""
    """What comes before `sheet` and `header_row` in this file's options, such as "meta_"."""
    content: bytes | None = None
    """The bytes, if they are not simply those at `path`."""
    part: str | None = None
    """The sheet that was chosen, if there are several."""

    @property
    def name(self) -> str:
        return self.path.name + (f" [{self.part}]" if self.part else "")

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    def option(self, name: str, value: object) -> str:
        """An option as the user would type it."""
        is_own = name in ("sheet", "header_row")
        return option(self.keyword_prefix + name if is_own else name, value)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.content is None else BytesIO(self.content)

    def first_bytes(self, count: int) -> bytes:
        with self.open() as file:
            return file.read(count)

    def unpacked(self) -> Self:
        """This source, readable many times over: a pipe is drained and gzip is undone."""
        source = self if self.path.is_file() else replace(self, content=self.path.read_bytes())
        if source.first_bytes(2) != GZIP_MARK:
            return source
        content = BytesIO()
        with source.open() as file, self.damage("gzip"), gzip.open(file) as packed:
            while block := packed.read(BLOCK):
                content.write(block)
                require_memory(2 * content.tell(), f"Unpacking {self.name}")
        return replace(self, content=content.getvalue())

    @contextmanager
    def text(self) -> Iterator[TextIOWrapper]:
        """The decoded file, with "\\n" for every kind of line end and no byte-order mark."""
        with self.open() as file:
            try:
                text = TextIOWrapper(file, "utf-8-sig" if self.is_utf8 else self.encoding)
            except LookupError:
                raise InputError(f"{self.option('encoding', self.encoding)} is unknown.") from None
            try:
                yield text
            except UnicodeError:
                raise self.not_text() from None

    @property
    def is_utf8(self) -> bool:
        return self.encoding.lower() in ("utf-8", "utf8", "utf_8", "utf-8-sig")

    def not_text(self) -> InputError:
        return self.error(
            f"this is neither {self.encoding.upper()} text nor another format that simmap reads. "
            f"If it is text, name its encoding, such as {self.option('encoding', 'cp1252')} "
            "(Excel's CSV in western Europe) or utf-16 (Praat, and Excel's Unicode Text)."
        )

    @contextmanager
    def damage(self, kind: str, *errors: type[Exception]) -> Iterator[None]:
        """Turn a library's complaint about a broken file into a message that names the file."""
        complaints = _SIGNS_OF_DAMAGE + errors
        try:
            yield
        except InputError:
            raise
        except complaints as error:
            reason = str(error).strip().rstrip(".") or "it is damaged or cut short"
            raise self.error(f"cannot be read as {kind}: {reason}.") from error
