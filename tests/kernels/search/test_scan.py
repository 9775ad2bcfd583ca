"""How a scan spends its work, and how it stops."""

import signal
import sys
from dataclasses import replace

import numpy as np
import pytest

from simmap import targets
from simmap._core.metrics import METRICS
from simmap._kernels.runtime import has_openmp
from simmap._kernels.search.front import SearchProblem
from simmap.search._scanner import Scanner
from tests.search_cases import make_objective, make_table, make_target, search


@pytest.mark.parametrize("loss", ["absolute", "pearson", "spearman"])
@pytest.mark.parametrize("metric", ["cosine", "magnitude", "euclidean"])
@pytest.mark.parametrize("kind", ["2 classes", "many classes", "distance", "matrix"])
def test_few_subsets_need_float64(isa, kind, metric, loss):
    rng = np.random.default_rng(3)
    X = make_table("gaussian", 40, 36, rng)
    objective = make_objective(X, make_target(kind, X, rng)[0], metric=metric, loss=loss)
    scanner = Scanner(objective, 3, n_threads=1)
    scanner.scan(0, objective.count(3))
    [(n_screened, _, n_scored)] = scanner.kernel.work
    assert n_screened == objective.count(3)
    assert n_scored < 0.05 * n_screened


def test_a_loose_screen_gives_way_to_the_general_kernel():
    rng = np.random.default_rng(4)
    X = make_table("gaussian", 30, 40, rng)
    objective = make_objective(X, make_target("2 classes", X, rng)[0], far=1.0)
    scanner = Scanner(objective, 4, n_threads=1)
    scanner.scan(0, objective.count(4))
    [(n_screened, n_misjudged, _)] = scanner.kernel.work
    assert 256 < n_misjudged < 0.1 * n_screened


@pytest.mark.skipif(not has_openmp(), reason="this build has one thread")
def test_64_threads_get_many_equal_chunks_each():
    rng = np.random.default_rng(5)
    X = make_table("gaussian", 85, 38, rng)
    objective = make_objective(X, make_target("2 classes", X, rng)[0])
    for size in (4, 8):
        count = objective.count(size)
        assert count / Scanner(objective, size, n_threads=64).kernel.chunk_size(count) > 30 * 64


def test_a_scan_in_time_slices_covers_every_subset_once():
    rng = np.random.default_rng(6)
    X = make_table("gaussian", 30, 30, rng)
    objective = make_objective(X, make_target("matrix", X, rng)[0])
    scanner, count, reached = Scanner(objective, 4, n_threads=3), objective.count(4), [0]
    while reached[-1] < count:
        reached.append(scanner.scan(reached[-1], count, seconds=0))
    assert len(reached) > 3
    assert sum(work[0] for work in scanner.kernel.work) == count
    assert scanner.ranking().subsets.tolist() == search(objective, 4).subsets.tolist()


def test_ranks_near_the_limit_find_their_subset():
    rng = np.random.default_rng(7)
    X = make_table("gaussian", 6, 76, rng)
    objective = make_objective(X, targets.classes([0, 0, 0, 1, 1, 1]))
    scanner, count = Scanner(objective, 20), objective.count(20)
    scanner.scan(count - 2, count)
    assert sorted(scanner.ranking().subsets.tolist()) == [[55, *range(57, 76)], [*range(56, 76)]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(
    ("metric", "loss"),
    [("cosine", "absolute"), ("euclidean", "pearson"), ("magnitude", "spearman")],
)
def test_ctrl_c_stops_a_scan_that_would_take_years(metric, loss, n_threads):
    rng = np.random.default_rng(8)
    X = make_table("gaussian", 300, 76, rng)
    objective = make_objective(X, make_target("2 classes", X, rng)[0], metric=metric, loss=loss)
    scanner = Scanner(objective, 20, n_threads=n_threads)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            scanner.scan(0, objective.count(20))
    finally:
        signal.signal(signal.SIGALRM, before)
    found = scanner.ranking()
    np.testing.assert_array_equal(found.errors, objective.errors(found.subsets))


@pytest.mark.parametrize("kind", ["2 classes", "distance"])
def test_cosine_correlations_stay_screened_on_thousands_of_rows_of_noise(isa, kind):
    rng = np.random.default_rng(9)
    X = make_table("gaussian", 2500, 12, rng)
    target = make_target(kind, rng.permutation(X), rng)[0]
    scanner = Scanner(make_objective(X, target, loss="pearson"), 3, top=1, n_threads=1)
    scanner.scan(0, 220)
    [(_, n_misjudged, _)] = scanner.kernel.work
    assert n_misjudged < 55


def test_magnitude_stays_screened_when_gaps_pass_far(isa):
    rng = np.random.default_rng(10)
    labels = np.arange(120) % 2
    X = rng.normal(3.0 * labels + rng.normal(size=120), 0.5, size=(24, 120)).T
    scanner = Scanner(
        make_objective(X, targets.classes(labels), metric="magnitude"), 4, n_threads=1
    )
    scanner.scan(0, 10626)
    [(n_screened, n_misjudged, _)] = scanner.kernel.work
    assert n_misjudged < 0.02 * n_screened


def test_a_metric_that_the_kernels_do_not_know_is_refused(monkeypatch):
    monkeypatch.setitem(METRICS, "manhattan", replace(METRICS["euclidean"], code=3))
    with pytest.raises(NotImplementedError, match="manhattan"):
        SearchProblem(np.eye(3), "manhattan", "absolute", 1, codes=np.array([0, 0, 1], np.intc))
