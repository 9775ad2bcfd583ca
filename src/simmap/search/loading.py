"""Opening saved results."""

from typing import Any

from simmap.errors import InputError
from simmap.files import PathLike
from simmap.search.frequencies import StabilityResult
from simmap.search.held_out import HeldOutResult
from simmap.search.result import SearchResult
from simmap.search.significance import PermutationResult
from simmap.search.storage import RESULTS_FORMAT, StoredResult, reading_document, stored_value

_KINDS: dict[str, type[StoredResult]] = {
    kind.KIND: kind for kind in (SearchResult, PermutationResult, StabilityResult, HeldOutResult)
}


def load_results(path: PathLike) -> tuple[Any, ...]:
    """Every result in a file from `save_results` or `simmap search -o FILE.json`, in order."""
    way_out = "Results come from result.save() or `simmap search -o FILE.json`."
    with reading_document(path, RESULTS_FORMAT, way_out) as document:
        records = stored_value(document, "results", list)
        return tuple(_KINDS[record["kind"]]._from_record(record) for record in records)


def load_result(path: PathLike) -> Any:
    """The result that `.save(path)` wrote: of a search, or of any of the tests on one.

    It needs no other file: a search's `.map()` works.

    >>> from simmap import search_subsets, targets
    >>> X, target = [[0, 5], [1, 3], [8, 4], [9, 6]], targets.classes([0, 0, 1, 1])
    >>> search_subsets(X, target, 1).save("best.json")
    >>> load_result("best.json").names[0]
    ('x0',)
    """
    results = load_results(path)
    if len(results) != 1:
        raise InputError(
            f"{path} holds {len(results)} results. Open it with simmap.search.load_results."
        )
    return results[0]
