"""The versioned JSON that results and checkpoints are stored in."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.files import PathLike, atomic_path
from simmap._core.labels import read_only

VERSION = 2

Record = dict[str, Any]


def write_document(path: PathLike, format_name: str, body: Record) -> None:
    document = {"format": format_name, "version": VERSION, **body}
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(document, default=lambda array: array.tolist()) + "\n")


@contextmanager
def reading_document(path: PathLike, format_name: str, way_out: str) -> Iterator[Record]:
    """Yield the file's content. If the block finds it malformed, the error names the file."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). {way_out}") from None
    if not isinstance(document, dict) or document.get("format") != format_name:
        raise InputError(f"{path} is not in the format {format_name!r}. {way_out}")
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path} is in version {document.get('version')!r} of its format, and this simmap "
            f"reads up to version {VERSION}. Use the simmap that wrote it."
        )
    try:
        yield _from_version_1(document) if document["version"] == 1 else document
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {cause}. {way_out}") from None


def _from_version_1(document: Record) -> Record:
    """Version 1 oriented no search. Its checkpoints go on under the defaults of their day."""
    for record in document.get("results", ()):
        search = record.get("result", record)
        search["settings"]["orient"], search["turned_columns"] = False, []
        search["n_ruled_out"] = None
        if search is not record:
            record |= {"observed_error": search["errors"][0], "shortlist": 0, "within": False}
    for record in document.get("searches", ()):
        record["search"]["orient"] = False
        record |= {"shortlist": 0, "thresholds": []}
        record |= {"order": [], "n_ruled_out": 0, "share_done": 0}
    return document | {"defaults": "0.1"}


def stored_value(record: Record, key: str, kind: type) -> Any:
    """A single value of this type. JSON tools may write the float 2.0 as 2."""
    value = record[key]
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise ValueError(f"{key!r} is not of type {kind.__name__}")
    return kind(value)


def stored_numbers(record: Record, key: str, *shape: int | None) -> NDArray[np.float64]:
    """Finite numbers in this shape, where None stands for any length."""
    return read_only(_stored_array(record, key, shape, "iuf").astype(np.float64))


def stored_positions(record: Record, key: str, *shape: int | None, below: int) -> NDArray[np.intp]:
    """Whole numbers in this shape, from 0 and under `below`."""
    positions = _stored_array(record, key, shape, "iu").astype(np.intp)
    if ((positions < 0) | (positions >= below)).any():
        raise ValueError(f"{key!r} has a value out of range")
    return read_only(positions)


def stored_names(record: Record, key: str) -> tuple[str, ...]:
    names = stored_value(record, key, list)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"{key!r} must hold only text")
    return tuple(names)


def _stored_array(
    record: Record, key: str, shape: tuple[int | None, ...], kinds: str
) -> NDArray[Any]:
    array = np.array(stored_value(record, key, list))
    if len(array) == 0:
        array = np.empty((0, *(length or 0 for length in shape[1:])))
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or (array.size and not (array.dtype.kind in kinds and np.isfinite(array).all())):
        raise ValueError(f"{key!r} has the wrong shape or kind of value")
    return array
