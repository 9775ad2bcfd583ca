"""A table that is ready to be studied."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.features import Features
from simmap._core.notes import Note
from simmap._core.results import Settings
from simmap.loading._names import ColumnNames
from simmap.search._adjustment import Adjustment, Covariates
from simmap.targets import Target


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `load_dataset` returns. Its frames, columns and target share one index."""

    name: str
    features: Features
    target: Target | None
    subjects: pd.Series | None
    """Whose row each is, as named or as the ids show. None if the rows are independent."""
    strata: pd.Series | None
    covariates: pd.DataFrame
    """The columns of `adjust`: numbers as floats, categories as text."""
    background: pd.DataFrame
    """Other columns that describe the people, in the same form. They may have gaps."""
    sort_keys: list[pd.Series]
    ids: tuple[pd.Series, ...]
    """The columns that identify a sample or a subject."""
    row_numbers: NDArray[np.intp]
    """The rows that were kept, as a spreadsheet or an editor numbers them."""
    ordered: bool
    """Whether the file's format says that the rows are consecutive frames (HTK and Kaldi)."""
    inputs: tuple[Path, ...]
    notes: tuple[Note, ...]
    """What was used, what was set aside, and what needs a look."""
    untestable: Note | None
    """Why no p-value or other resampled figure may be given, if that is so."""
    settings: Settings
    _as_of_0_1: Callable[[], "Dataset"] | None = None
    """Loads it again with the columns that simmap 0.1 took for features, for its checkpoints."""

    @property
    def X(self) -> pd.DataFrame:
        """The features alone: finite and unscaled."""
        return pd.DataFrame(self.features.values, self.features.index, list(self.features.names))

    @property
    def adjusted(self) -> pd.DataFrame:
        """`X` as it would be with average covariates, for maps and clusters that allow for them."""
        if not (covariates := Covariates.of(self.covariates)):
            return self.X
        terms, values = covariates.terms(), self.features.values
        values = Adjustment.fit(terms, values).apply(terms, values)
        return pd.DataFrame(values, self.features.index, list(self.features.names))

    def positions(self, patterns: str | Iterable[str], keyword: str = "include") -> list[int]:
        """Where the features with these names, wildcards or ranges are. Errors name `keyword`."""
        names = ColumnNames(self.features.names, self.name, noun="feature")
        return [names.positions[name] for name in names.many(patterns, keyword)]

    def __repr__(self) -> str:
        return "Dataset " + "\n".join(self.notes)
