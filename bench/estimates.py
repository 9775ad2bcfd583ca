"""Sets `estimate_search` beside the time really taken: `python -m bench.estimates [WORD ...]`.

Both are one thread's processor time, so other programs hardly disturb them.
"""

import sys
from time import process_time

import numpy as np

from bench.labelled_tables import labelled_table
from simmap import estimate_search, permutation_test, search_subsets, targets


def noise(n_rows, n_columns, filled=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < filled)
    return X, np.arange(n_rows) % 2


def public(name):
    return labelled_table(name)[:2]


MAGNITUDE = {"metric": "magnitude"}
# The table, the size, the shuffles and the options.
CASES = {
    "wide": (lambda: noise(100, 60_000), 2, 0, {}),
    "wide, magnitude": (lambda: noise(100, 8_000), 2, 0, MAGNITUDE),
    "wide noise, pruned": (lambda: noise(100, 1500), 3, 0, {}),
    "tall": (lambda: noise(50_000, 40), 3, 0, {}),
    "tall, absolute": (lambda: noise(50_000, 40), 3, 0, {"loss": "absolute"}),
    "tall, magnitude": (lambda: noise(20_000, 30), 3, 0, MAGNITUDE),
    "tall, Euclidean": (lambda: noise(6_000, 14), 3, 0, {"metric": "euclidean"}),
    "sparse": (lambda: noise(200, 500, 0.02), 3, 0, {}),
    "sparse, unscaled": (lambda: noise(200, 400, 0.02), 3, 0, {"scale": "none"}),
    "sparse, magnitude": (lambda: noise(200, 300, 0.02), 3, 0, MAGNITUDE),
    "prostate_ge": (lambda: public("prostate_ge"), 3, 0, {}),
    "lsvt": (lambda: public("lsvt"), 4, 0, {}),
    "lsvt, shuffles": (lambda: public("lsvt"), 3, 999, {}),
    "noise, shuffles": (lambda: noise(100, 60), 4, 999, {}),
    "wide noise, shuffles": (lambda: noise(100, 1500), 2, 999, {}),
}


def main(*words):
    for name, (table, size, n_shuffles, options) in CASES.items():
        if words and not any(word in name for word in words):
            continue
        X, labels = table()
        question, options = (X, targets.classes(labels), size), options | {"n_threads": 1}
        start = process_time()
        guess = estimate_search(*question, n_permutations=n_shuffles, **options).seconds
        guessed = process_time()
        if n_shuffles:
            permutation_test(*question, n_permutations=n_shuffles, max_seconds=None, **options)
        else:
            search_subsets(*question, max_seconds=None, **options)
        took = process_time() - guessed
        print(
            f"{name} {X.shape}, size {size}: {guess:.3g} s for {took:.3g} s, {guess / took:.2f}x "
            f"(in {guessed - start:.2f} s)",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
