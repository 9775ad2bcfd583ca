"""What all results share: settings, a table, saving and opening, and a look in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from simmap._core.errors import InputError
from simmap._core.export import write_csv
from simmap._core.files import PathLike
from simmap._core.storage import Record, reading_document, stored_value, write_document

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "simmap results"
WAY_OUT = "Results come from a result's save()."
# Each saved kind's class, by name, so that opening a file imports only what it holds.
KINDS = {
    "study": "simmap.study:Study",
    "held-out choice": "simmap.study._validation:HeldOutChoice",
    "cluster analysis": "simmap.clusters:ClusterAnalysis",
    "cepstral frames": "simmap.speech:CepstralFrames",
    "feature table": "simmap.speech:FeatureTable",
    "search": "simmap.search:SearchResult",
    "permutation test": "simmap.search:PermutationResult",
    "stability": "simmap.search:StabilityResult",
    "held-out score": "simmap.search:HeldOutResult",
    "clustering": "simmap.clusters:Clustering",
    "sweep": "simmap.clusters:Sweep",
    "map": "simmap.maps:SimilarityMap",
    "outliers": "simmap.outliers:Outliers",
}
# Without these classes, Jupyter would typeset a name such as $x_1$ as a formula.
NOT_MATHS = "tex2jax_ignore mathjax_ignore"


class Settings(Mapping[str, Any]):
    """A run's options, read-only: `settings.scale` and `settings["scale"]` are the same."""

    def __init__(self, **options: Any) -> None:
        vars(self).update(options)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Settings are read-only.")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def __repr__(self) -> str:
        return repr(vars(self))


class Result(ABC):
    """A result has `settings`, shows as a table, exports to CSV, and saves for `load_result`."""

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
        frame = self.to_frame()
        write_csv(frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True), path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self._headline()}"

    def _repr_html_(self) -> str:
        frame = self.to_frame()
        return notebook_html(self._headline(), frame, index=any(frame.index.names))


def notebook_html(headline: str, frame: "pd.DataFrame", *, index: bool = True) -> str:
    """A line of text above a table, for `_repr_html_`. Users' names stay text."""
    table = frame.to_html(index=index, max_rows=30, max_cols=20, classes=NOT_MATHS)
    return f'<p class="{NOT_MATHS}">{escape(headline)}</p>{table}'


def save_results(results: Iterable[Result], path: PathLike) -> None:
    """Write several results to one JSON file, which `load_results` reads back.

    >>> from simmap import search_subsets, targets
    >>> X, target = [[0, 5], [1, 3], [8, 4], [9, 6]], targets.classes([0, 0, 1, 1])
    >>> save_results([search_subsets(X, target, size) for size in (1, 2)], "sizes.json")
    >>> [result.settings.size for result in load_results("sizes.json")]
    [1, 2]
    """
    records = [{"kind": result.KIND, **result._to_record()} for result in results]
    write_document(path, FORMAT, {"results": records})


def restored(record: Record) -> Any:
    return resolve_name(KINDS[record["kind"]])._from_record(record)


def load_results(path: PathLike) -> tuple[Any, ...]:
    """Open a file from `save_results` or from `simmap search`.

    Returns:
        Every result in it, in order. Of a study, that is each search followed by its tests.
    """
    with reading_document(path, FORMAT, WAY_OUT) as document:
        return tuple(map(restored, stored_value(document, "results", list)))


def load_result(path: PathLike) -> Any:
    """Open what a result's `.save(path)` wrote. It needs no other file: a search's `.map()` works.

    Returns:
        The result, of the class that saved it.

    Examples:
        >>> from simmap import search_subsets, targets
        >>> X, target = [[0, 5], [1, 3], [8, 4], [9, 6]], targets.classes([0, 0, 1, 1])
        >>> search_subsets(X, target, 1).save("best.json")
        >>> load_result("best.json").names[0]
        ('x0',)
    """
    with reading_document(path, FORMAT, WAY_OUT) as document:
        # A study is the document itself, and lists its searches as the results.
        records = [document] if "kind" in document else stored_value(document, "results", list)
        if len(records) == 1:
            return restored(records[0])
    raise InputError(
        f"{path} holds {len(records)} results. Open it with simmap.search.load_results."
    )
