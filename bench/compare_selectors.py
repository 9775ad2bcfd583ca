"""Held-out AUC of the default study and of other selectors at the size that it chose.

python -m bench.compare_selectors [TABLE ...]
"""

import argparse
import warnings
from math import comb

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bench.labelled_tables import TABLES, Table, labelled_table
from simmap import load_dataset, run_study
from simmap.estimators import SubsetSelector

NAMES = (
    "naranjo",
    "parkinsons",
    "sakar2013",
    "sakar2018",
    "lsvt",
    "prostate_ge",
    "voiced, sex",
    "voiced, health",
)
MOST_EXACT, MOST_SEQUENTIAL = 10**7, 110


def table_of(name):
    if name == "prostate_ge":
        stored = loadmat(TABLES / "prostate_ge.mat")
        return Table(pd.DataFrame(stored["X"]), stored["Y"].ravel(), np.arange(len(stored["X"])))
    if not name.startswith("voiced"):
        return labelled_table(name)
    X = pd.read_csv(TABLES / "voiced_compare.csv.gz", index_col="id")
    people = pd.read_csv(TABLES.parent / "speech/voiced/labels.csv", index_col="id").loc[X.index]
    labels = people["sex"] == "m" if name.endswith("sex") else people["diagnosis"] == "healthy"
    return Table(X, labels.to_numpy(), np.arange(len(X)))


def grouped_folds(n_folds, labels, subjects):
    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=0)
    return list(splitter.split(labels, labels, subjects))


def peers(size, labels, subjects, n_features):
    old = {"loss": "absolute", "orient": False}
    if comb(n_features, size) > MOST_EXACT:
        old |= {"method": "beam", "beam_width": 20}
    yield "0.1, cosine", SubsetSelector(size, **old)
    yield "0.1, magnitude", SubsetSelector(size, metric="magnitude", **old)
    yield "SelectKBest", SelectKBest(k=size)
    if n_features <= MOST_SEQUENTIAL:
        options = {"scoring": "roc_auc", "cv": grouped_folds(3, labels, subjects)}
        yield (
            "sequential",
            SequentialFeatureSelector(LogisticRegression(), n_features_to_select=size, **options),
        )


def fold_scores(table, seen, held):
    labels, subjects = table.labels, table.subjects
    X = StandardScaler().fit(table.X.iloc[seen]).transform(table.X)
    frame = pd.DataFrame(X).add_prefix("f")
    # LSVT's class changes within its speakers, but the question here is about new ones.
    grouping = (
        {"subjects": "who"}
        if len(set(zip(subjects, labels, strict=True))) == len(set(subjects))
        else {"independent_rows": True}
    )
    rows = frame.assign(y=labels, who=subjects).iloc[seen]
    data = load_dataset(rows, classes="y", features=list(frame), missing_code="none", **grouping)
    study = run_study(data, n_permutations=0, n_folds=0)
    size = study.best.settings.size
    chosen = {"the study": frame[list(study.best.names[0])].to_numpy()}
    for name, selector in peers(size, labels[seen], subjects[seen], X.shape[1]):
        chosen[name] = selector.fit(X[seen], labels[seen]).transform(X)
    scores = {
        "size": size,
        "its own map": roc_auc_score(labels[held], study.place(frame.iloc[held])["score"]),
    }
    for name, columns in chosen.items():
        model = LogisticRegression().fit(columns[seen], labels[seen])
        scores[name] = roc_auc_score(labels[held], model.decision_function(columns[held]))
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of: {'; '.join(NAMES)}")
    if not TABLES.is_dir():
        parser.error("the public tables are needed: set SIMMAP_DATA")
    warnings.simplefilter("ignore")
    means = {}
    for name in parser.parse_args().tables or NAMES:
        table = table_of(name)
        with threadpool_limits(1, "blas"):
            folds = grouped_folds(5, table.labels, table.subjects)
            means[name] = pd.DataFrame(fold_scores(table, *fold) for fold in folds).mean()
    frame = pd.DataFrame(means).T
    frame.loc["mean"] = frame.mean(skipna=False)
    print(frame.round(3).to_string())


if __name__ == "__main__":
    main()
