"""The table that `extract_features` gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simmap._core.results import notebook_html
from simmap._core.wording import counted
from simmap.speech._praat import F0Range
from simmap.speech._signals import Floats


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable:
    """Recordings x features."""

    values: Floats
    names: tuple[str, ...]
    files: tuple[str, ...]
    """Each row's file, as a path below the folder that holds them all."""
    reasons: Mapping[tuple[str, str], str]
    """Why each NaN could not be measured, by file and feature."""
    skipped: Mapping[Path, str]
    """Why each of the other files has no row."""
    notes: tuple[str, ...]
    """Sentences for the user about the sampling rates."""
    settings: Mapping[str, Any]
    f0_ranges: Mapping[str, F0Range]
    """Where Praat looked for F0 in each file, in Hz."""

    def to_frame(self) -> pd.DataFrame:
        index = pd.Index(self.files, name="file")
        return pd.DataFrame(self.values, index=index, columns=list(self.names), copy=True)

    def missing(self) -> pd.DataFrame:
        """A row for each NaN: its file, feature and reason."""
        rows = [(*cell, reason) for cell, reason in self.reasons.items()]
        return pd.DataFrame(rows, columns=["file", "feature", "reason"])

    def __repr__(self) -> str:
        return (
            f"FeatureTable({counted(len(self.files), 'file')} x "
            f"{counted(len(self.names), 'feature')}, {len(self.reasons):,} NaN, "
            f"{len(self.skipped):,} skipped)"
        )

    def _repr_html_(self) -> str:
        return notebook_html(repr(self), self.to_frame())
