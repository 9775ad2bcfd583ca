"""Times whole searches and tests against another installed simmap, such as the last release.

    python -m bench.against_release OTHER_PYTHON [WORD ...]

Only cases whose names hold one of the words are run. The other simmap must visit every subset: it
is timed on a random share of the columns, and scaled up by the count of subsets.
"""

import os
import subprocess
import sys
import tempfile
from math import comb
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

import simmap

# On one thread, processor time is the same, and other programs hardly disturb it.
CLOCK = process_time if os.environ.get("OMP_NUM_THREADS") == "1" else perf_counter
# The other simmap searches about this many rows x subsets.
SAMPLED_CELLS = {"cosine": 4e9, "magnitude": 1e9}
COSINE, MAGNITUDE = [("cosine", "pearson"), ("cosine", "absolute")], [("magnitude", "absolute")]
# On more columns than this, size 4 takes minutes.
WIDE = 1000
# Table, size, metric, loss, shuffles.
CASES = [
    *(
        (table, size, *way, 0)
        for table, size, ways in [
            ("prostate_ge", 3, COSINE + MAGNITUDE),
            ("prostate_ge", 4, COSINE),
            ("voiced_sex", 3, COSINE + MAGNITUDE),
            ("voiced_healthy", 3, COSINE + MAGNITUDE),
            ("lsvt", 4, COSINE + MAGNITUDE),
            ("sakar2018", 4, COSINE + MAGNITUDE),
            ("naranjo", 5, COSINE),
            ("glioma", 3, COSINE),
            ("planted_score", 3, COSINE[:1]),
        ]
        for way in ways
    ),
    ("lsvt", 4, "cosine", "pearson", 999),
    ("sakar2018", 3, "magnitude", "absolute", 999),
]


def seconds(X, labels, size, metric, loss, n_shuffles):
    kind = simmap.targets.graded if labels.dtype == float else simmap.targets.classes
    question, options = (X, kind(labels), size), {"metric": metric, "loss": loss}
    start = CLOCK()
    if n_shuffles:
        simmap.permutation_test(*question, n_permutations=n_shuffles, rng=0, **options)
    else:
        simmap.search_subsets(*question, max_seconds=None, **options)
    return CLOCK() - start


def others_seconds(python, X, labels, size, metric, loss):
    """For one search: its time on a sample of the columns, less its set-up, scaled up."""
    X = X[:, np.ptp(X, axis=0) > 0]
    width = n_columns = X.shape[1]
    while comb(width, size) * len(X) > SAMPLED_CELLS[metric]:
        width -= 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.npz"
        columns = np.sort(np.random.default_rng(0).permutation(n_columns)[:width])
        np.savez(path, X=X[:, columns], labels=labels)
        command = [python, __file__, "--sample", path, str(size), metric, loss]
        setup, whole = map(float, subprocess.check_output(command).split())
    return setup + (whole - setup) * comb(n_columns, size) / comb(width, size)


def main(python, *words):
    from bench.labelled_tables import labelled_table

    for table, size, metric, loss, n_shuffles in CASES:
        name = f"{table}-{size}-{metric}-{loss}-{'shuffles' if n_shuffles else 'search'}"
        if words and not any(word in name for word in words):
            continue
        X, labels, _ = labelled_table(table)
        question = X.to_numpy(float), np.asarray(labels), size, metric, loss
        theirs = others_seconds(python, *question)
        if size > 3 and X.shape[1] > WIDE and not words:
            print(f"{name}: against {theirs:.3g} s; name this case to run it")
            continue
        ours = seconds(*question, n_shuffles)
        ratio = f"{ours / theirs:.1f} of its searches" if n_shuffles else f"{theirs / ours:,.1f}x"
        print(f"{name}: {ours:.3g} s against {theirs:.3g} s, {ratio}", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--sample":
        saved, size = np.load(sys.argv[2]), int(sys.argv[3])
        table = saved["X"], saved["labels"]
        print(min(seconds(*table, 1, *sys.argv[4:], 0) for _ in range(2)))
        print(seconds(*table, size, *sys.argv[4:], 0))
    else:
        main(*sys.argv[1:])
