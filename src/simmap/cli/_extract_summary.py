"""What `simmap extract` says about fitted F0 ranges and about the gaps in its table."""

from collections import defaultdict

import numpy as np

from simmap._core.wording import counted, listed
from simmap.speech._feature_table import FeatureTable
from simmap.speech._praat import STANDARD_RANGE

# A feature that this share of the files lack does not suit these recordings.
MOSTLY_MISSING = 0.1
# The longer advice, to exclude those and then drop rows, must keep this many times more values.
WORTH_EXCLUDING = 1.25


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
