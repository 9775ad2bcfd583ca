"""What all results share: their record of settings, and their look in a notebook."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Without these classes, Jupyter would typeset a name such as $x_1$ as a formula.
NOT_MATHS = "tex2jax_ignore mathjax_ignore"


class Settings(Mapping[str, Any]):
    """A run's options: read-only and, unlike a `MappingProxyType`, picklable."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    def __getitem__(self, name: str) -> Any:
        return self._options[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._options)

    def __len__(self) -> int:
        return len(self._options)

    def __repr__(self) -> str:
        return repr(self._options)


def notebook_html(headline: str, frame: "pd.DataFrame", *, index: bool = True) -> str:
    """A line of text above a table, for `_repr_html_`. Users' names stay text."""
    table = frame.to_html(index=index, max_rows=30, max_cols=20, classes=NOT_MATHS)
    return f'<p class="{NOT_MATHS}">{escape(headline)}</p>{table}'
