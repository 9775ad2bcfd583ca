"""The table that `extract_features` gives, and what to tell the user about its gaps."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simmap.io.wording import counted, listed
from simmap.speech.praat import STANDARD_RANGE, F0Range
from simmap.speech.signals import Floats

# A feature that this share of the files lack does not suit these recordings.
MOSTLY_MISSING = 0.1
# The longer advice, to exclude those and then drop rows, must keep this many times more values.
WORTH_EXCLUDING = 1.25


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
        return f"<p>{self!r}</p>{self.to_frame().to_html(max_rows=10, max_cols=12)}"


def fitted_ranges(table: FeatureTable) -> dict[str, str]:
    """The F0 range of each file for which it was fitted, and so differs from Praat's standard."""
    asked = tuple(table.settings["f0_range"] or STANDARD_RANGE)
    return {
        file: f"{floor:g} to {ceiling:g} Hz"
        for file, (floor, ceiling) in table.f0_ranges.items()
        if (floor, ceiling) != asked
    }


def missing_summary(table: FeatureTable) -> list[str]:
    """A line for each reason for NaN, and one on the `--missing` choice that loses the least."""
    if not table.reasons:
        return []
    files: dict[str, dict[str, None]] = defaultdict(dict)
    features: dict[str, dict[str, None]] = defaultdict(dict)
    for (file, feature), reason in table.reasons.items():
        files[reason][file] = features[reason][feature] = None
    lines = [
        f"  {reason}: {listed(features[reason], 2)}, in {listed(files[reason], 2)}"
        for reason in sorted(files, key=lambda reason: -len(files[reason]))
    ]
    head = f"{counted(len(table.reasons), 'value')} could not be measured (NaN):"
    return [head, *lines, _advice(table)]


def _advice(table: FeatureTable) -> str:
    gaps = np.isnan(table.values)
    n_rows, n_columns = gaps.shape
    unsuitable = gaps.sum(axis=0) > max(MOSTLY_MISSING * n_rows, 1)
    excluded = ",".join(np.array(table.names)[unsuitable])
    choices = {
        "--missing drop-columns": (n_rows, (~gaps.any(axis=0)).sum()),
        "--missing drop-rows": ((~gaps.any(axis=1)).sum(), n_columns),
    }
    rows, columns = (~gaps[:, ~unsuitable].any(axis=1)).sum(), (~unsuitable).sum()
    if rows * columns > WORTH_EXCLUDING * max(map(np.prod, choices.values())):
        choices[f"--missing drop-rows --exclude {excluded}"] = rows, columns
    best = max(choices, key=lambda choice: int(np.prod(choices[choice])))
    rows, columns = choices[best]
    if not rows * columns:
        return "For `map` and `search`, pass --missing median: dropping would leave nothing."
    return (
        f"To keep {rows:,} of {counted(n_rows, 'file')} and {columns:,} of "
        f"{counted(n_columns, 'feature')}, give `map` and `search` {best}"
    )
