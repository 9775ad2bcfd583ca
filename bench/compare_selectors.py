"""Held-out AUC and selection time of simmap and other feature selectors, as Markdown tables.

python -m bench.compare_selectors [--size 2] [TABLE ...]
"""

import argparse
from math import comb
from time import process_time

import numpy as np
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bench.labelled_tables import NAMES, TABLES, labelled_table
from simmap.estimators import SubsetSelector

OUTER_FOLDS, INNER_FOLDS = 5, 3


def grouped_folds(n_folds, labels, subjects):
    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=0)
    return list(splitter.split(labels, labels, subjects))


def selectors(size, inner_folds, *, exhaustive):
    wrapped = {"estimator": LogisticRegression(), "scoring": "roc_auc", "cv": inner_folds}
    yield "simmap, cosine", SubsetSelector(size)
    yield "simmap, magnitude", SubsetSelector(size, metric="magnitude")
    yield "SelectKBest", SelectKBest(k=size)
    yield "sequential", SequentialFeatureSelector(n_features_to_select=size, **wrapped)
    if exhaustive:
        sizes = {"min_features": size, "max_features": size}
        yield (
            "mlxtend exhaustive",
            ExhaustiveFeatureSelector(print_progress=False, **sizes, **wrapped),
        )


def compare(name, size, most_exhaustive):
    """For each selector, its (AUC, processor seconds) in every fold."""
    table, labels, subjects = labelled_table(name)
    exhaustive = comb(table.shape[1], size) <= most_exhaustive
    outcomes = {}
    for seen, held in grouped_folds(OUTER_FOLDS, labels, subjects):
        X = StandardScaler().fit(table.iloc[seen]).transform(table)
        inner_folds = grouped_folds(INNER_FOLDS, labels[seen], subjects[seen])
        for label, selector in selectors(size, inner_folds, exhaustive=exhaustive):
            start = process_time()
            selector.fit(X[seen], labels[seen])
            seconds = process_time() - start
            chosen = selector.transform(X)
            model = LogisticRegression().fit(chosen[seen], labels[seen])
            auc = roc_auc_score(labels[held], model.decision_function(chosen[held]))
            outcomes.setdefault(label, []).append((auc, seconds))
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--size", type=int, default=2)
    parser.add_argument(
        "--most-exhaustive", type=int, default=1000, help="skip mlxtend above this many subsets"
    )
    arguments = parser.parse_args()
    if not TABLES.is_dir():
        parser.error("the public tables are needed: set SIMMAP_DATA")
    for name in arguments.tables or ("naranjo", "parkinsons", "sakar2013"):
        print(f"\n| {name}, size {arguments.size} | AUC ± standard error | ms |\n|---|---|---|")
        with threadpool_limits(1):
            outcomes = compare(name, arguments.size, arguments.most_exhaustive)
        for label, folds in outcomes.items():
            aucs, seconds = np.transpose(folds)
            spread = aucs.std(ddof=1) / np.sqrt(len(aucs))
            print(
                f"| {label} | {aucs.mean():.2f} ± {spread:.2f} | {1e3 * np.median(seconds):,.1f} |"
            )


if __name__ == "__main__":
    main()
