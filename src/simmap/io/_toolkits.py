"""The feature files of the speech toolkits HTK and Kaldi."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import import_extra
from simmap._core.wording import quoted
from simmap.io._arrays import table_of_array
from simmap.io._source import Source
from simmap.io._table import Table

KALDI_SIGNATURE = re.compile(rb"\s*\S+ (?:\0B| *\[\s+[-\d])")
HTK_HEADER_SIZE = 12
# The HTK Book, "Storage of Parameter Files": the low six bits are the kind, the others flags.
_KIND, _COMPRESSED, _CHECKSUM = 0o77, 0o2000, 0o10000
_WAVEFORM, _INTEGER_REFLECTIONS, _DISCRETE = 0, 5, 10


class HtkHeader(NamedTuple):
    byte_order: str
    n_frames: int
    period: int
    frame_size: int
    kind: int


def htk_header(source: Source) -> HtkHeader | None:
    """HTK files have no signature, but a header that must agree with the file's size."""
    start = source.first_bytes(HTK_HEADER_SIZE)
    for order in "><" if len(start) == HTK_HEADER_SIZE else "":
        header = HtkHeader(order, *struct.unpack(f"{order}iihH", start))
        spare = source.size - HTK_HEADER_SIZE - header.n_frames * header.frame_size
        if header.frame_size > 0 and spare in (0, 2 * bool(header.kind & _CHECKSUM)):
            return header
    return None


def read_htk(source: Source) -> Table:
    header = htk_header(source)
    if header is None:
        raise source.error("its size is not what its HTK header states. It may be cut short.")
    if header.kind & _KIND in (_WAVEFORM, _INTEGER_REFLECTIONS, _DISCRETE):
        raise source.error("this HTK file holds a waveform or integer codes, not feature vectors.")
    floats, shorts = header.byte_order + "f4", header.byte_order + "i2"
    content = source.first_bytes(HTK_HEADER_SIZE + header.n_frames * header.frame_size)
    data = memoryview(content)[HTK_HEADER_SIZE:]
    with source.damage("an HTK file"):
        if header.kind & _COMPRESSED:
            # A scale and an offset for each column, as floats, take the room of four frames.
            width = header.frame_size // 2
            scale, offset = np.frombuffer(data, floats, 2 * width).reshape(2, width)
            values = (np.frombuffer(data, shorts).reshape(-1, width)[4:] + offset) / scale
        else:
            values = np.frombuffer(data, floats).reshape(header.n_frames, header.frame_size // 4)
    return replace(table_of_array(values, source), ordered=True)


def read_kaldi(source: Source) -> Table:
    """A row for each frame of each matrix, or for each vector, named by its key."""
    with source.open() as file, source.damage("a Kaldi archive", AssertionError, struct.error):
        entries = [(key, array) for key, array in _entries(file, source) if array.size]
    if not entries:
        raise source.error("the Kaldi archive is empty.")
    first_key, first = entries[0]
    for key, array in entries:
        if array.shape[-1] != first.shape[-1]:
            raise source.error(
                f"{quoted(key)} has {array.shape[-1]} columns, "
                f"but {quoted(first_key)} has {first.shape[-1]}."
            )
    blocks = [np.atleast_2d(array) for _, array in entries]
    table = table_of_array(np.concatenate(blocks), source)
    keys = np.repeat([key for key, _ in entries], [len(block) for block in blocks])
    table.frame.insert(0, "utterance", keys)
    return replace(table, row_names="utterance", ordered=len(keys) > len(entries))


def _entries(file: BinaryIO, source: Source) -> Iterator[tuple[str, NDArray[Any]]]:
    # kaldiio.load_ark would unpickle an entry that asks for it, and takes a text matrix whose
    # first value is whole for integers. So it gets only the binary entries.
    matio = import_extra("kaldiio.matio", "kaldi")
    while key := (matio.read_token(file) or "").strip():
        mark = file.read(2)
        file.seek(-len(mark), 1)
        if mark == b"\0B":
            yield key, matio.read_kaldi(file)
            continue
        lines = [file.readline()]
        if not lines[0].lstrip().startswith(b"["):
            raise source.error(f"the entry {quoted(key)} is not a Kaldi matrix or vector.")
        while b"]" not in lines[-1]:
            lines.append(file.readline())
            if not lines[-1]:
                raise source.error(f"the entry {quoted(key)} is cut short.")
        rows = [line.strip(b"[] \r\n").split() for line in lines]
        yield key, np.array([row for row in rows if row], dtype=np.float64)
