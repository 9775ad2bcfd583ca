"""Seeded datasets whose true answer is known, for the tests and calibrations of a study."""

import numpy as np
import pandas as pd

from simmap import load_dataset

TRUE = ("a", "b", "c", "d")
CONFOUNDERS = ("linear", "curved", "variance")


def dataset(frame, **options):
    return load_dataset(
        frame,
        features=[name for name in frame if name[0] in "abcdfs" and name not in ("age", "subject")],
        **options,
    )


def columns(values):
    return pd.DataFrame(values).add_prefix("f")


def four_features(seed, n_rows=100, effect=1.1):
    """a to d rise and fall with the class, among near copies (a_1), spikes and 20 of noise."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    frame = pd.DataFrame(
        rng.normal(size=(n_rows, 4)) + effect * np.outer(y, [1, -1, 1, -1]), columns=TRUE
    )
    for number, name in enumerate("aab"):
        frame[f"{name}_{number}"] = frame[name] + 0.1 * rng.normal(size=n_rows)
        frame[f"spike{number}"] = 1.0 * (np.arange(n_rows) == rng.integers(n_rows))
    return frame.join(columns(rng.normal(size=(n_rows, 20)))).assign(y=y)


def found_and_others(names):
    """How many of the four a subset holds, itself or by a copy, and how many features besides."""
    found = len({name.partition("_")[0] for name in names} & set(TRUE))
    return found, len(names) - found


def noise(seed, n_rows=60, n_features=10):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return dataset(columns(values).assign(y=np.arange(n_rows) % 2), classes="y")


def confounded(seed, kind, effect=0.0, n_rows=120):
    """Age drives the class and f2 to f5. The class itself moves f0 and f1 by `effect`."""
    rng = np.random.default_rng(seed)
    age, values = rng.normal(size=n_rows), rng.normal(size=(n_rows, 10))
    pull = age**2 - 1 if kind == "curved" else age
    y = rng.random(n_rows) < 1 / (1 + np.exp(-1.5 * pull))
    if kind == "variance":
        values[:, 2:6] *= np.exp(0.6 * age)[:, None]
    else:
        values[:, 2:6] += pull[:, None]
    values[:, :2] += effect * y[:, None]
    frame = columns(values).assign(age=60 + 10 * age, y=1 * y)
    return dataset(frame, classes="y", adjust="age")


def drifting(seed, kind="graded", effect=0.0, n_subjects=20, n_visits=6):
    """Skewed features and a score that wander in each subject. As classes: baseline and later."""
    rng = np.random.default_rng(seed)
    walks = rng.normal(size=(n_subjects, n_visits, 9)).cumsum(axis=1)
    walks += 4 * rng.normal(size=(n_subjects, 1, 9))
    *values, y = walks.reshape(-1, 9).T
    values = np.transpose(values) + rng.exponential(size=(len(y), 8))
    if kind == "classes":
        y = 1 * (np.arange(len(y)) % n_visits > 0)
    values[:, 0] += effect * y
    frame = columns(values).assign(y=y, subject=np.repeat(np.arange(n_subjects), n_visits))
    return dataset(frame, subjects="subject", **{kind: "y"})


def speakers(seed, rows_each=1, n_subjects=60, effect=0.8):
    """f0 differs by `effect` SD. Most of a feature's variance lies between the speakers."""
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(n_subjects), rows_each)
    values = 0.8 * rng.normal(size=(n_subjects, 6))[subjects] + 0.6 * rng.normal(
        size=(len(subjects), 6)
    )
    values[:, 0] += effect * (subjects % 2)
    return columns(values).assign(y=subjects % 2, subject=subjects)
