"""Gagolewski's clustering benchmark suite (2022), and how labels are scored against it."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from tests.shared_data import data_file


def benchmark_sets():
    """By name, each set's rows and its reference labellings."""
    with np.load(data_file("clustering/benchmark_suite.npz")) as sets:
        names = sorted({key.rpartition(".")[0] for key in sets})
        return {
            name: (sets[f"{name}.data"].astype(float), sets[f"{name}.labels"]) for name in names
        }


def score(labels, references):
    """The best adjusted Rand index, and whether the count is a reference's. Label 0 is noise."""
    index = max(adjusted_rand_score(each[each > 0], labels[each > 0]) for each in references)
    return index, len(set(labels) - {-1}) in references.max(axis=1)
