import warnings

import numpy as np
import pandas as pd
import pytest

from simmap import SimmapWarning, load_dataset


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
    """Save a frame and load it, with its warnings left in the notes."""

    def load(table, **options):
        with warnings.catch_warnings(action="ignore", category=SimmapWarning):
            return load_dataset(
                save(table) if isinstance(table, pd.DataFrame) else table, **options
            )

    return load
