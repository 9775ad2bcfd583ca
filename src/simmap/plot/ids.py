"""Names that tell samples apart, for tables with several rows to a speaker."""

from collections.abc import Iterable, Sequence


def distinct_ids(ids: Sequence[str], rows: Iterable[int] | None = None) -> list[str]:
    """The ids, each with its row if any repeats. By default a row is its position, from 0.

    >>> distinct_ids(["ann", "ann", "bo"], [2, 3, 5])
    ['ann, row 2', 'ann, row 3', 'bo, row 5']
    """
    if len(set(ids)) == len(ids):
        return list(ids)
    numbers = range(len(ids)) if rows is None else rows
    return [f"{name}, row {row}" for name, row in zip(ids, numbers, strict=True)]
