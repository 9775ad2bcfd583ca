import numpy as np
import pandas as pd
import pytest

from simmap.cli._dataset import TableOptions, load_dataset

LABEL_OPTIONS = ("classes", "graded", "sort", "subjects")


@pytest.fixture
def voices():
    """40 speakers sorted by class, with three features of noise."""
    noise = np.random.default_rng(0).normal(size=(3, 40))
    return pd.DataFrame(
        {
            "speaker": [f"s{number:02}" for number in range(40)],
            "status": ["HC"] * 20 + ["PD"] * 20,
            **dict(zip(["F0", "HNR", "Jitter (%)"], noise, strict=True)),
        }
    )


@pytest.fixture
def save(tmp_path):
    def save(frame, name="voices.csv", index=False, **options):
        frame.to_csv(tmp_path / name, index=index, **options)
        return tmp_path / name

    return save


@pytest.fixture
def load(save):
    """Load a frame or a file as a command would, given its options as keywords."""

    def load(table, **options):
        path = save(table) if isinstance(table, pd.DataFrame) else table
        named = {key: options.pop(key) for key in LABEL_OPTIONS if key in options}
        return load_dataset(TableOptions(paths=(path,), **options), **named)

    return load
