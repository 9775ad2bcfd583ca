"""How a saved result holds what it knows of the rows: their labels and their target."""

from typing import Any

import numpy as np

from simmap._core.errors import check_choice
from simmap._core.labels import Labels, read_only
from simmap._core.resources import require_memory
from simmap._core.storage import Record, stored_numbers, stored_positions, stored_value
from simmap.targets import (
    ClassTarget,
    GradedTarget,
    LabelledTarget,
    Target,
    from_matrix,
)

BYTES_PER_SAVED_NUMBER = 100


def plain_values(values: Any) -> list[Any]:
    """Numbers as they are; anything else, such as a date, as its text."""
    if values.dtype.kind in "biuf":
        return values.tolist()
    return [value if type(value) in (bool, int, float) else str(value) for value in values]


def index_record(index: Any) -> Record:
    return {
        "row_labels": None if index is None else plain_values(index),
        "row_labels_name": None if index is None or index.name is None else str(index.name),
    }


def stored_index(record: Record, n_samples: int) -> Any:
    if record["row_labels"] is None:
        return None
    import pandas as pd

    index = pd.Index(stored_value(record, "row_labels", list), name=record["row_labels_name"])
    if len(index) != n_samples:
        raise ValueError("'row_labels' has the wrong length")
    return index


def labels_record(labels: Labels) -> Record:
    record = {"name": labels.name, "levels": plain_values(labels.levels), "codes": labels.codes}
    return record | {"dates": True} if labels.levels.dtype.kind == "M" else record


def stored_labels(record: Record, n_samples: int | None = None) -> Labels:
    levels = np.array(stored_value(record, "levels", list), "M8" if record.get("dates") else None)
    codes = stored_positions(record, "codes", n_samples, below=len(levels))
    if levels.ndim != 1 or len(np.unique(codes)) != len(levels):
        raise ValueError("the 'levels' do not match their 'codes'")
    return Labels(stored_value(record, "name", str), read_only(levels), codes)


def target_record(target: Target) -> Record:
    if not isinstance(target, LabelledTarget):
        what = f"Saving a matrix target of {len(target):,} rows"
        require_memory(BYTES_PER_SAVED_NUMBER * len(target) ** 2, what, "Export to CSV instead.")
        return {"kind": "matrix", "values": target.values}
    record = labels_record(target.labels)
    if isinstance(target, GradedTarget):
        return {"kind": "graded", "shape": target.shape, **record}
    return {"kind": "classes", **record}


def stored_target(record: Record) -> Target:
    check_choice("the target's kind", record["kind"], ("classes", "graded", "matrix"))
    if record["kind"] == "matrix":
        return from_matrix(stored_numbers(record, "values", None, None))
    labels = stored_labels(record)
    if record["kind"] == "graded":
        return GradedTarget(labels, record["shape"])
    return ClassTarget(labels)
