"""The public tables with their labels and subjects, or synthetic ones of the same shape."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.io import loadmat

from tests.shared_data import DATA

TABLES = DATA / "tables"


class Table(NamedTuple):
    X: pd.DataFrame
    labels: np.ndarray
    subjects: np.ndarray


def _split(frame, label, subject, *others):
    X = frame.drop(columns=[label, subject, *others])
    return Table(X, frame[label].to_numpy(), frame[subject].to_numpy())


def _naranjo():
    return _split(pd.read_csv(TABLES / "naranjo.csv"), "Status", "ID", "Recording", "Gender")


def _parkinsons():
    frame = pd.read_csv(TABLES / "parkinsons.data")
    return _split(frame.assign(name=frame["name"].str.rpartition("_")[0]), "status", "name")


def _updrs():
    frame = pd.read_csv(TABLES / "parkinsons_updrs.data")
    return _split(frame, "sex", "subject#", "age", "test_time", "motor_UPDRS", "total_UPDRS")


def _lsvt():
    path = TABLES / "LSVT_voice_rehabilitation.xlsx"
    X, response, people = pd.read_excel(path, sheet_name=None).values()
    return Table(X, response.iloc[:, 0].to_numpy(), people["Subject_index"].to_numpy())


def _sakar2018():
    return _split(pd.read_excel(TABLES / "sakar2018_subset.xlsx"), "class", "id", "gender")


def _sakar2013():
    return _split(pd.read_csv(TABLES / "sakar2013_train_data.txt", header=None), 28, 0, 27)


def _genes(name):
    data = loadmat(TABLES / f"{name}.mat")
    return Table(pd.DataFrame(data["X"]), data["Y"].ravel().astype(int), np.arange(len(data["X"])))


def _voiced(is_positive):
    X = pd.read_csv(TABLES / "voiced_compare.csv.gz", index_col="id")
    people = pd.read_csv(DATA / "speech/voiced/labels.csv", index_col="id").loc[X.index]
    return Table(X, people.eval(is_positive).to_numpy(int), X.index.to_numpy())


def _planted_score():
    """Noise, but for five features that each correlate 0.8 with the score."""
    rng = np.random.default_rng(0)
    X, scores = rng.normal(size=(100, 6000)), rng.normal(size=100)
    X[:, rng.permutation(6000)[:5]] += 4 / 3 * scores[:, None]
    return Table(pd.DataFrame(X), scores, np.arange(100))


# Each table's reader, then its rows, features and subjects.
_TABLES = {
    "naranjo": (_naranjo, 240, 44, 80),
    "parkinsons": (_parkinsons, 195, 22, 32),
    "updrs": (_updrs, 5875, 16, 42),
    "lsvt": (_lsvt, 126, 310, 14),
    "sakar2018": (_sakar2018, 756, 105, 252),
    "sakar2013": (_sakar2013, 1040, 26, 40),
}
NAMES = tuple(_TABLES)
_TABLES |= {
    "prostate_ge": (partial(_genes, "prostate_ge"), 102, 5966, 102),
    "glioma": (partial(_genes, "glioma"), 50, 4434, 50),
    "voiced_sex": (partial(_voiced, "sex == 'f'"), 208, 6373, 208),
    "voiced_healthy": (partial(_voiced, "diagnosis == 'healthy'"), 208, 6373, 208),
    "planted_score": (_planted_score, 100, 6000, 100),
}


@cache
def labelled_table(name):
    read, n_rows, n_features, n_subjects = _TABLES[name]
    if TABLES.is_dir():
        return read()
    rng = np.random.default_rng(0)
    subjects = np.arange(n_rows) * n_subjects // n_rows
    X = rng.normal(size=(n_subjects, n_features))[subjects] + rng.normal(size=(n_rows, n_features))
    labels = subjects % 2
    return Table(pd.DataFrame(X + np.outer(labels, rng.normal(size=n_features))), labels, subjects)
