"""Small seeded tables with a known link to their labels, and checks on search results."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from simmap import targets

TARGET_KINDS = ("classes", "graded", "matrix")


def cohort(n_subjects=30, n_features=8, *, rows_each=1, effect=0.0, seed=0):
    """A frame, its labels and its subjects. The first two features carry the label."""
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(n_subjects), rows_each)
    labels = rng.permutation(np.arange(n_subjects) % 2)[subjects]
    X = rng.normal(size=(n_subjects, n_features))[subjects]
    X += 0.05 * rng.normal(size=X.shape)
    X[:, :2] += effect * labels[:, None]
    return pd.DataFrame(X).add_prefix("f"), labels, subjects


def target_of(kind, labels, subjects):
    """A target that follows the labels, with one value for each subject."""
    scores = labels + np.random.default_rng(1).random(subjects.max() + 1)[subjects]
    if kind == "matrix":
        return targets.from_matrix(squareform(pdist(scores[:, None])))
    return targets.classes(labels) if kind == "classes" else targets.graded(scores)


def assert_same_list(result, expected):
    np.testing.assert_array_equal(result.subsets, expected.subsets)
    np.testing.assert_array_equal(result.errors, expected.errors)
