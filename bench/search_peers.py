"""What the search is timed against, beside numba_search.py, and the tables it is timed on."""

from functools import cache, partial
from itertools import combinations, islice

import numba
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from bench import numba_search
from tests.shared_data import DATA

SHAPES = {85: 310, 756: 105}
LANES = numba_search.LANES


@cache
def table(n_rows):
    """Features, two classes and a graded score: real ones, or made-up ones of the same shape.

    The tables have no clinical score, so the last feature stands in for one and is left out.
    """
    if not (DATA / "tables").exists():
        rng = np.random.default_rng(n_rows)
        labels = rng.random(n_rows) < 0.7
        X = rng.lognormal(0.3 * np.outer(labels, rng.normal(size=SHAPES[n_rows])), 0.6)
    elif n_rows == 85:
        book = pd.read_excel(DATA / "tables/LSVT_voice_rehabilitation.xlsx", sheet_name=[0, 1])
        X, labels = book[0].to_numpy(float)[:85], book[1].iloc[:85, 0].to_numpy()
    else:
        frame = pd.read_excel(DATA / "tables/sakar2018_subset.xlsx")
        X = frame.drop(columns=["id", "gender", "class"]).to_numpy(float)
        labels = frame["class"].to_numpy()
    return X[:, :-1], labels, X[:, -1]


@numba.njit(parallel=True, fastmath=True, error_model="numpy", cache=True)
def _euclidean_errors(columns, target, weights, prefixes, n_threads):
    n_features, m = len(columns), len(target)
    errors = np.full((len(prefixes), n_features), np.inf, np.float32)
    for thread in numba.prange(n_threads):
        squares = np.zeros((m, columns.shape[1]), np.float32)
        for p in range(thread, len(prefixes), n_threads):
            squares[:] = 0
            for f in prefixes[p]:
                x = columns[f]
                for i in range(m):
                    for j in range(i):
                        squares[i, j] += (x[i] - x[j]) * (x[i] - x[j])
            for f in range(prefixes[p, -1] + 1, n_features):
                x = columns[f]
                total = np.float32(0)
                for i in range(1, m):
                    for j in range((i + LANES - 1) // LANES * LANES):
                        value = np.sqrt(squares[i, j] + (x[i] - x[j]) * (x[i] - x[j]))
                        total += weights[i, j] * abs(value - target[i, j])
                errors[p, f] = total
    return errors


def numba_call(Z, target, weights, size, metric, about):
    """Numba's loop on a random sample of the search's own prefixes, and how many subsets that is.

    It keeps every error in memory and is slow, so it cannot be given the whole search.
    """
    n_features, rng = Z.shape[1], np.random.default_rng(0)
    n_prefixes = max(about * size // (n_features - size + 1), 8) // 8 * 8
    prefixes = np.sort([rng.permutation(n_features - 1)[: size - 1] for _ in range(n_prefixes)])
    arguments = [
        np.ascontiguousarray(np.pad(rows, ((0, 0), (0, -len(Z) % LANES))), np.float32)
        for rows in (Z.T, np.tril(squareform(target)), np.tril(squareform(weights)))
    ]
    if metric == "euclidean":
        errors = partial(_euclidean_errors, *arguments, prefixes)
    else:
        errors = partial(numba_search.errors_of, *arguments, prefixes, metric == "cosine")

    def call():
        return np.sort(np.partition(errors(numba.get_num_threads()).ravel(), 10)[:10])

    return call, int((n_features - 1 - prefixes[:, -1]).sum())


def pdist_call(Z, target, weights, size, metric, loss, n_subsets):
    """The plain SciPy loop, over the first `n_subsets` subsets. It has one thread."""

    def error(columns):
        if metric == "magnitude":
            values = pdist(np.linalg.norm(columns, axis=1, keepdims=True), "cityblock")
        else:
            values = pdist(columns, metric)
        if loss == "absolute":
            return weights @ np.abs(values - target)
        return 1 - np.corrcoef(values, target)[0, 1]

    subsets = list(islice(combinations(range(Z.shape[1]), size), n_subsets))
    return lambda: min(error(Z[:, subset]) for subset in subsets)
