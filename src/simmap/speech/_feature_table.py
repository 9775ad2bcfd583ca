"""The table that `extract_features` gives, and what it says about its gaps."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from simmap._core.labels import read_only
from simmap._core.marking import marked
from simmap._core.notes import Note, option
from simmap._core.results import Result, Settings
from simmap._core.storage import Record, stored_names
from simmap._core.wording import counted, listed
from simmap.speech._praat import STANDARD_RANGE, F0Range
from simmap.speech._recordings import run_from_record, run_to_record
from simmap.speech._signals import Floats

# A feature that this share of the files lack does not suit these recordings.
MOSTLY_MISSING = 0.1
# The longer advice, to exclude those and then drop rows, must keep this many times more values.
WORTH_EXCLUDING = 1.25


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable(Result):
    """Recordings x features."""

    KIND = "feature table"

    values: Floats
    names: tuple[str, ...]
    files: tuple[str, ...]
    """Each row's file, as a path below the folder that holds them all."""
    reasons: Mapping[tuple[str, str], str]
    """Why each NaN could not be measured, by file and feature."""
    skipped: Mapping[Path, str]
    """Why each of the other files has no row."""
    notes: tuple[Note, ...]
    settings: Settings
    f0_ranges: Mapping[str, F0Range]
    """Where Praat looked for F0 in each file, in Hz."""
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns from `meta`, indexed by file."""

    def to_frame(self) -> pd.DataFrame:
        """The features, after any columns from `meta`, indexed by file."""
        index = pd.Index(self.files, name="file")
        features = pd.DataFrame(self.values, index=index, columns=list(self.names), copy=True)
        labels = self.labels.rename(columns=lambda name: name + "_meta" * (name in self.names))
        return marked(pd.concat([labels.reindex(index), features], axis=1), labels.columns)

    @property
    def summary(self) -> str:
        return (
            f"{counted(len(self.files), 'row')}, {counted(len(self.names), 'feature')}, "
            f"{len(self.reasons):,} NaN, {counted(len(self.skipped), 'file')} skipped"
        )

    def missing(self) -> pd.DataFrame:
        """A row for each NaN: its file, feature and reason."""
        rows = [(*cell, reason) for cell, reason in self.reasons.items()]
        return pd.DataFrame(rows, columns=["file", "feature", "reason"])

    def remarks(self) -> pd.DataFrame:
        """The rows of `missing`, and one for each file whose F0 range was fitted to its voice."""
        rows = [(file, "f0_range", f"fitted: {hertz}") for file, hertz in _fitted(self).items()]
        missing = self.missing()
        return pd.concat([missing, pd.DataFrame(rows, columns=missing.columns)], ignore_index=True)

    def _to_record(self) -> Record:
        labels = self.labels.astype(object).where(self.labels.notna(), None)
        return run_to_record(self.skipped, self.notes, self.settings) | {
            "values": np.where(np.isnan(self.values), np.array(None), self.values),
            "names": self.names,
            "files": self.files,
            "reasons": [(*cell, reason) for cell, reason in self.reasons.items()],
            "f0_ranges": self.f0_ranges,
            "labels": labels.to_dict("split"),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        names, files = stored_names(record, "names"), stored_names(record, "files")
        return cls(
            values=read_only(np.array(record["values"], float).reshape(len(files), len(names))),
            names=names,
            files=files,
            reasons={(file, feature): reason for file, feature, reason in record["reasons"]},
            f0_ranges={file: (low, high) for file, (low, high) in record["f0_ranges"].items()},
            labels=pd.DataFrame(**record["labels"]),
            **run_from_record(record),
        )


def closing_notes(table: FeatureTable) -> list[Note]:
    """On fitted F0 ranges, on each reason for NaN, and on the way past them that loses least."""
    notes = [f"The table: {table.summary}."]
    if fitted := [f"{file} ({hertz})" for file, hertz in _fitted(table).items()]:
        notes.append(
            f"Praat's standard F0 range did not suit {listed(fitted, 2)}. "
            f"{option('f0_range', STANDARD_RANGE)} gives Praat's standard figures."
        )
    files: dict[str, dict[str, None]] = defaultdict(dict)
    features: dict[str, dict[str, None]] = defaultdict(dict)
    for (file, feature), reason in table.reasons.items():
        files[reason][file] = features[reason][feature] = None
    lines = [
        f"  {reason}: {listed(features[reason], 2)}, in {listed(files[reason], 2)}"
        for reason in sorted(files, key=lambda reason: -len(files[reason]))
    ]
    if lines:
        head = f"{counted(len(table.reasons), 'value')} could not be measured (NaN):"
        notes += ["\n".join([head, *lines]), _advice(table)]
    return list(map(Note, notes))


def _fitted(table: FeatureTable) -> dict[str, str]:
    return {
        file: f"{floor:g} to {ceiling:g} Hz"
        for file, (floor, ceiling) in table.f0_ranges.items()
        if (floor, ceiling) != tuple(table.settings.f0_range or STANDARD_RANGE)
    }


def _advice(table: FeatureTable) -> str:
    gaps = np.isnan(table.values)
    n_rows, n_columns = gaps.shape
    unsuitable = gaps.sum(axis=0) > max(MOSTLY_MISSING * n_rows, 1)
    drop_rows = option("missing", "drop-rows")
    choices = {
        option("missing", "drop-columns"): (n_rows, (~gaps.any(axis=0)).sum()),
        drop_rows: ((~gaps.any(axis=1)).sum(), n_columns),
    }
    rows, columns = (~gaps[:, ~unsuitable].any(axis=1)).sum(), (~unsuitable).sum()
    if rows * columns > WORTH_EXCLUDING * max(map(np.prod, choices.values())):
        excluded = option("exclude", np.array(table.names)[unsuitable].tolist())
        choices[f"{drop_rows} {excluded}"] = rows, columns
    best = max(choices, key=lambda choice: int(np.prod(choices[choice])))
    rows, columns = choices[best]
    if not rows * columns:
        return f"Dropping would leave nothing, so use the table with {option('missing', 'median')}"
    return (
        f"To keep {rows:,} of {counted(n_rows, 'file')} and {columns:,} of "
        f"{counted(n_columns, 'feature')}, use the table with {best}"
    )
