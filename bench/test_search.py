"""The exact search, per subset, against Numba and SciPy. OMP_NUM_THREADS sets the threads."""

from math import comb
from time import thread_time

import numba
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from bench.labelled_tables import labelled_table
from bench.search_peers import numba_call, pdist_call, table
from bench.timing import race
from simmap import search_subsets, targets
from simmap._core.metrics import SCALES
from simmap._kernels.runtime import thread_count
from simmap.search._scanner import Scanner
from tests import reference
from tests.search_cases import make_objective

# The features searched at size 4, by rows: enough that set-up does not decide the ratio.
WITHOUT_PAIRS = {85: 150, 756: 70}
WITH_PAIRS = {85: 70, 756: 36}
# The peers' cost a subset is steady, so they are timed on this many.
NUMBA_SUBSETS = {85: 100_000, 756: 3_000}
PDIST_SUBSETS = {85: 500, 756: 20}

KINDS = [
    ("cosine", "classes", "absolute"),
    ("magnitude", "classes", "absolute"),
    ("cosine", "graded", "pearson"),
    ("cosine", "classes", "pearson"),
    ("magnitude", "classes", "pearson"),
    ("magnitude", "graded", "pearson"),
    *[(m, "matrix", loss) for m in ("cosine", "magnitude") for loss in ("absolute", "pearson")],
    ("euclidean", "classes", "absolute"),
    ("euclidean", "graded", "pearson"),
]


def race_search(benchmark, X, target, size, metric, peers=("numba",), **options):
    n_rows, count = len(X), comb(X.shape[1], size)
    objective = make_objective(X, target, metric=metric, orient=True, **options)
    Z, goal = objective.features.values, objective.far * squareform(target.values, checks=False)
    weights = np.full(len(goal), 1 / len(goal))
    calls = {}
    if "numba" in peers:
        numba.set_num_threads(min(thread_count(), numba.config.NUMBA_NUM_THREADS))
        call, few = numba_call(Z, goal, weights, size, metric, NUMBA_SUBSETS[n_rows])
        calls["numba"] = call, count / few
    if "pdist" in peers:
        few = PDIST_SUBSETS[n_rows]
        calls["pdist"] = (
            pdist_call(Z, goal, weights, size, metric, objective.loss, few),
            count / few,
        )
    if "general" in peers:
        part = count if "far" in options else min(count, 3 * NUMBA_SUBSETS[n_rows])

        def general():
            Scanner(objective, size, top=10, n_threads=None, general_only=True).scan(0, part)

        calls["general kernel"] = general, count / part

    options["loss"] = objective.loss

    def search():
        return search_subsets(X, target, size, metric=metric, **options)

    result = race(benchmark, search, calls, rounds=3, peer_rounds=2)
    np.testing.assert_array_equal(result.errors, objective.errors(result.subsets))


@pytest.mark.parametrize("labels", ["true", "shuffled"])
@pytest.mark.parametrize(("metric", "kind", "loss"), KINDS)
@pytest.mark.parametrize("n_rows", [85, 756])
def test_search(benchmark, n_rows, metric, kind, loss, labels):
    X, classes, scores = table(n_rows)
    target = targets.classes(classes) if kind == "classes" else targets.graded(scores)
    if kind == "matrix":
        target = targets.from_matrix(target.values)
    if labels == "shuffled":
        target = target.take(np.random.default_rng(0).permutation(n_rows))
    has_sums = (kind, metric) in [
        ("classes", "cosine"),
        ("classes", "magnitude"),
        ("graded", "cosine"),
    ]
    width = (WITHOUT_PAIRS if has_sums else WITH_PAIRS)[n_rows]
    peers = ("numba", "pdist") if labels == "true" else ("numba",)
    race_search(benchmark, X[:, :width], target, 4, metric, peers, loss=loss)


CLASS_CASES = {
    **{f"{n} uneven classes": {"n_classes": n} for n in (3, 5, 10)},
    "unbalanced": {"n_classes": 3, "balance": False},
    **{f"scale {scale}": {"scale": scale} for scale in SCALES},
    **{f"size {size}": {"size": size} for size in (2, 3, 5, 6, 7, 8)},
    "a loose bound": {"far": {"cosine": 1.0, "magnitude": 0.25}},
}


@pytest.mark.parametrize("case", CLASS_CASES)
@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
@pytest.mark.parametrize("n_rows", [85, 756])
def test_class_targets(benchmark, n_rows, metric, case):
    X, classes, scores = table(n_rows)
    options = dict(CLASS_CASES[case])
    size, n_classes = options.pop("size", 4), options.pop("n_classes", None)
    if n_classes:
        cuts = np.quantile(scores, np.linspace(0, 1, n_classes + 1)[1:-1] ** 0.7)
        classes = np.searchsorted(cuts, scores)
    most = 300_000_000 // n_rows
    if "far" in options:
        options["far"], most = options["far"][metric], 50 * most // n_rows
    width = max(w for w in range(size, X.shape[1] + 1) if comb(w, size) <= most)
    # Evenly spaced columns keep the table's whole range of scales.
    X = X[:, np.linspace(0, X.shape[1] - 1, width).astype(int)]
    race_search(
        benchmark, X, targets.classes(classes), size, metric, ("numba", "general"), **options
    )


@pytest.mark.parametrize(("metric", "kind", "loss"), [KINDS[i] for i in (0, 1, 2, 5, 8)])
@pytest.mark.parametrize("n_rows", [85, 756])
def test_set_up(benchmark, n_rows, metric, kind, loss):
    """A whole call on the whole table, with next to nothing to search."""
    X, classes, scores = table(n_rows)
    target = targets.classes(classes) if kind == "classes" else targets.graded(scores)
    if kind == "matrix":
        target = targets.from_matrix(target.values)
    result = race(benchmark, lambda: search_subsets(X, target, 1, metric=metric, loss=loss), {})
    assert len(result.errors) == 10


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
def test_four_of_283(benchmark, metric):
    X, classes, _ = table(85)
    X, target = X[:73, :283], targets.classes(classes[:73])
    result = benchmark.pedantic(lambda: search_subsets(X, target, 4, metric=metric), rounds=1)
    assert result.exact


@pytest.mark.parametrize(("metric", "width"), [("cosine", 200), ("magnitude", 130)])
def test_threads(benchmark, metric, width):
    X, classes, _ = table(85)
    X, target = X[:, :width], targets.classes(classes)
    alone = {"one thread": lambda: search_subsets(X, target, 4, metric=metric, n_threads=1)}
    assert race(benchmark, lambda: search_subsets(X, target, 4, metric=metric), alone).exact


@pytest.mark.parametrize(("name", "size"), [("lsvt", 4), ("prostate_ge", 3)])
def test_split_for_64_threads(benchmark, name, size):
    """Times each chunk that 64 threads would take, and deals them out as the threads would."""
    X, classes, _ = labelled_table(name)
    objective = make_objective(X, targets.classes(classes), loss="pearson")
    many = Scanner.for_whole_search(objective, size, top=10, n_threads=64)
    many.kernel.update_table()
    one = Scanner(objective, size, n_threads=1, order=many.order, beside=many)
    one.offer(many.ranking())

    def timed(*ranks, seconds=np.inf):
        began = thread_time()
        return one.scan(*ranks, seconds), thread_time() - began

    def deal():
        chunks, seconds = [(0, 0, 0.0)], np.zeros(64)
        while (start := chunks[-1][1]) < one.count:
            # With no time to spend, a scan takes one chunk.
            chunks.append((start, *timed(start, one.count, seconds=0)))
        for start, stop, first in chunks:
            # Twice, since one hiccup of the machine is as long as a thread's whole share.
            seconds[seconds.argmin()] += min(first, timed(start, stop)[1])
        return seconds

    assert one.kernel.chunk_size(one.count) <= many.kernel.chunk_size(one.count)
    seconds = benchmark.pedantic(deal, rounds=1)
    print(f"\nthe busiest thread has {seconds.max() / seconds.mean():.3f}x the mean time")
    assert one.n_seen < one.count


@pytest.mark.parametrize(("n_rows", "width"), [(85, 10), (756, 7)])
def test_spearman_against_bioenv(benchmark, n_rows, width):
    from skbio import DistanceMatrix
    from skbio.stats.distance import bioenv

    X = table(n_rows)[0]
    distances = squareform(pdist(reference.scale_columns(X[:, -20:], "standard")))
    frame = pd.DataFrame(X[:, : 5 * width : 5]).rename(index=str, columns=str)
    options = {"metric": "euclidean", "loss": "spearman", "scale": "standard", "top": 1}
    theirs = []

    def every_size():
        target = targets.from_matrix(distances)
        return [search_subsets(frame, target, k, **options) for k in range(1, width + 1)]

    peer = {"bioenv": lambda: theirs.append(bioenv(DistanceMatrix(distances), frame))}
    results = race(benchmark, every_size, peer, rounds=3, peer_rounds=1)
    assert [", ".join(result.names[0]) for result in results] == list(theirs[0].index)
    np.testing.assert_allclose([1 - r.errors[0] for r in results], theirs[0].correlation, atol=1e-6)
