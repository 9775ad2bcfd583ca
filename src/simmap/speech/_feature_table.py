"""The table that `extract_features` gives, and what it says about its gaps."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from simmap._core.arrays import Floats
from simmap._core.export import write_csv
from simmap._core.files import PathLike
from simmap._core.labels import read_only
from simmap._core.marking import MARKER, marked
from simmap._core.notes import Note, option
from simmap._core.results import Result, Settings
from simmap._core.storage import Record, stored_names
from simmap._core.wording import counted, listed
from simmap.speech._praat import STANDARD_RANGE, F0Range
from simmap.speech._recordings import run_from_record, run_to_record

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
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each file's flags for clipping, noise, F0 jumps and a wrong text, and their figures."""

    def to_frame(self, *, quality: bool = False) -> pd.DataFrame:
        """The features, indexed by file, after any columns from `meta`.

        Those columns, and with `quality` the flags, are named in a last column "not_features",
        which keeps `load_dataset` from taking them for features.
        """
        index = pd.Index(self.files, name="file")
        features = pd.DataFrame(self.values, index=index, columns=list(self.names), copy=True)
        taken = {*self.names, *self.quality.columns, MARKER}
        labels = self.labels.rename(columns=lambda name: f"{name}_meta" if name in taken else name)
        flags = self.quality if quality else pd.DataFrame()
        frame = pd.concat([labels.reindex(index), features, flags.reindex(index)], axis=1)
        return marked(frame, map(str, [*labels.columns, *flags.columns]))

    def to_csv(self, path: PathLike) -> None:
        """Write the table as `simmap extract` does, with the quality flags."""
        write_csv(self.to_frame(quality=True).reset_index(), path)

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
        return run_to_record(self.skipped, self.notes, self.settings) | {
            "values": np.where(np.isnan(self.values), np.array(None), self.values),
            "names": self.names,
            "files": self.files,
            "reasons": [(*cell, reason) for cell, reason in self.reasons.items()],
            "f0_ranges": self.f0_ranges,
            "labels": _frame_record(self.labels),
            "quality": _frame_record(self.quality),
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
            quality=pd.DataFrame(**record["quality"]).rename_axis("file"),
            **run_from_record(record),
        )


def _frame_record(frame: pd.DataFrame) -> Record:
    """Dates and other cells that JSON lacks become text."""
    cells = frame.astype(object).where(frame.notna(), None).to_dict("split")
    return json.loads(json.dumps(cells, default=str))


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
