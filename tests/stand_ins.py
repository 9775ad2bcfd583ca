"""Small synthetic files, for the names that the manual's shell examples give their inputs."""

from functools import partial

import numpy as np
import pandas as pd
import soundfile

from simmap.datasets import synthetic_cohort
from tests.speech.made import RATE, vowel

N_SPEAKERS = 20


def cohort(path):
    synthetic_cohort().to_csv(path)


def voices(path, n_rows=40, seed=0):
    """The cohort under the column names of a clinic's table."""
    table = synthetic_cohort(n_rows, rng=seed).rename_axis("id")
    table = table.rename(columns={"group": "status", "severity": "updrs"})
    table["status"] = table["status"].map({"control": "HC", "patient": "PD"})
    table["age"] = np.random.default_rng(seed).integers(40, 80, n_rows)
    table.to_csv(path)


def speakers(path):
    """Odd numbers are patients. The last speaker is not among the `recordings`."""
    numbers = np.arange(N_SPEAKERS + 1)
    status = np.where(numbers % 2, "patient", "control")
    columns = {
        "id": [f"voice{n:03}" for n in numbers],
        "age": 20 + 17 * numbers % 50,
        "sex": np.where(numbers // 2 % 2, "m", "f"),
        "status": status,
        "group": status,
        "vhi": 7 * numbers % 40,
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def recordings(path, numbers=range(N_SPEAKERS)):
    path.mkdir()
    for n in numbers:
        shimmer = (0.1 if n % 2 else 0.02) + n / 1000
        signal = vowel(0.3, 110 + 37 * n % 90, shimmer=shimmer)
        soundfile.write(path / f"voice{n:03}.wav", signal, RATE)


def frames(path):
    np.save(path, np.random.default_rng(0).normal(size=(1500, 4)))


STAND_INS = {
    "cohort.csv": cohort,
    "simmap-demo.csv": cohort,
    "voices.csv": voices,
    "new.csv": partial(voices, n_rows=8, seed=1),
    "speakers.csv": speakers,
    "recordings": recordings,
    "newcomers": partial(recordings, numbers=[N_SPEAKERS]),
    "frames.npy": frames,
}
