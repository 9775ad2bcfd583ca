"""The versioned JSON that results and checkpoints are stored in."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from simmap.errors import InputError
from simmap.export import write_csv
from simmap.files import PathLike, atomic_path
from simmap.labels import read_only
from simmap.results import notebook_html

if TYPE_CHECKING:
    import pandas as pd

VERSION = 1
RESULTS_FORMAT = "simmap results"

Record = dict[str, Any]


class StoredResult(ABC):
    """A result that shows as a table, exports to CSV, and saves whole for `load_result`."""

    KIND: ClassVar[str]

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The result as a table."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The result in one line."""

    def _headline(self) -> str:
        return self.summary

    @abstractmethod
    def _to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def _from_record(cls, record: Record) -> Self: ...

    def save(self, path: PathLike) -> None:
        """Write JSON that `simmap.load_result` reads back."""
        save_results([self], path)

    def to_csv(self, path: PathLike) -> None:
        """Write `to_frame()` so that a spreadsheet shows names as text, never as formulas."""
        write_csv(self.to_frame(), path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self._headline()}"

    def _repr_html_(self) -> str:
        return notebook_html(self._headline(), self.to_frame(), index=False)


def save_results(results: Iterable[StoredResult], path: PathLike) -> None:
    """Write several results to one JSON file, which `load_results` reads back.

    >>> from simmap import search_subsets, targets
    >>> from simmap.search import load_results
    >>> X, target = [[0, 5], [1, 3], [8, 4], [9, 6]], targets.classes([0, 0, 1, 1])
    >>> save_results([search_subsets(X, target, size) for size in (1, 2)], "sizes.json")
    >>> [result.settings.size for result in load_results("sizes.json")]
    [1, 2]
    """
    records = [{"kind": result.KIND, **result._to_record()} for result in results]
    write_document(path, RESULTS_FORMAT, {"results": records})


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
    if document.get("version") != VERSION:
        raise InputError(
            f"{path} is in version {document.get('version')!r} of its format, and this simmap "
            f"reads version {VERSION}. Use the simmap that wrote it."
        )
    try:
        yield document
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {cause}. {way_out}") from None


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
