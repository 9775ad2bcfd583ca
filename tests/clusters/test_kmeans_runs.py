"""Threads, instruction sets, forks, progress and Ctrl-C."""

import multiprocessing
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest

from simmap import gla, random_swap
from simmap._kernels import dispatch
from simmap._kernels.clusters import entry
from simmap.clusters._kmeans import sweep

CALLS = {
    "gla": lambda X, k, **options: gla(X, X[:k], **options),
    "guided": lambda X, k, **options: random_swap(X, k, rng=1, **options),
    "plain": lambda X, k, **options: random_swap(X, k, guided=False, n_swaps=20, rng=1, **options),
    "sweep": lambda X, k, **options: sweep(X, k // 4, rng=1, **options),
}


@contextmanager
def ctrl_c_after(seconds):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def fingerprint(name, n_threads):
    # Tenths tie often and round when summed; there are enough of them for four threads.
    arrays = []
    for shape in [(7000, 10), (300, 260)]:
        X = np.random.default_rng(0).integers(0, 4, shape) / 10
        result = CALLS[name](X, 24, n_threads=n_threads)
        arrays += np.vstack(result.centroids), result.sse, getattr(result, "labels", 0)
    return [np.asarray(array).tobytes() for array in arrays]


@cache
def baseline_fingerprint(name):
    before = dispatch.active()
    dispatch.use("baseline")
    try:
        return fingerprint(name, 1)
    finally:
        dispatch.use(before)


@pytest.mark.parametrize("name", CALLS)
def test_same_bits_on_any_instruction_set(isa, name):
    assert fingerprint(name, 1) == baseline_fingerprint(name)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("n_threads", [2, 4])
def test_same_bits_on_any_thread_count(name, n_threads):
    assert fingerprint(name, n_threads) == baseline_fingerprint(name)


def test_calls_share_no_state():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fingerprint, CALLS, [1] * 4))
    assert results == [baseline_fingerprint(name) for name in CALLS]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_works_in_a_child_forked_after_a_threaded_call():
    X = np.random.default_rng(0).normal(size=(8000, 8))
    expected = gla(X, X[:9], max_iter=5, n_threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(gla, (X, X[:9]), {"max_iter": 5, "n_threads": 2}).get(30)
    assert result.sse == expected.sse


@pytest.mark.parametrize("name", CALLS)
def test_progress_only_rises(name):
    heard = []
    X = np.random.default_rng(0).normal(size=(500, 3))
    result = CALLS[name](X, 24, progress=lambda done, total: heard.append((done, total)))
    assert len(set(heard)) > 3
    assert heard == sorted(heard)
    done, total = heard[-1]
    assert done == (result.n_steps if name == "gla" else total)


@pytest.mark.parametrize("name", CALLS)
def test_an_error_in_the_progress_function_ends_the_run(name):
    heard = []

    def fail(done, total):
        heard.append(done)
        raise RuntimeError("enough")

    with pytest.raises(RuntimeError, match="enough"):
        CALLS[name](np.random.default_rng(0).normal(size=(500, 3)), 24, progress=fail)
    assert len(heard) == 1


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(("shape", "n_clusters"), [((100_000, 16), 8000), ((15_000, 256), 400)])
def test_ctrl_c_stops_a_long_run(name, n_threads, shape, n_clusters):
    X = np.random.default_rng(0).random(shape)
    start = time.process_time()
    with ctrl_c_after(0.03):
        CALLS[name](X, n_clusters, n_threads=n_threads)
    assert time.process_time() - start < 1


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize("seconds", [0.01, 0.05, 0.1, 0.15])
def test_a_stopped_swap_writes_nothing(seconds):
    # In mid-swap there are more centroids than the output has room for.
    X = np.random.default_rng(0).random((2000, 8))
    room, labels = np.full((400, 8), np.nan), np.full(2000, -1, np.int32)
    with ctrl_c_after(seconds):
        entry.random_swap(X, room[:200], labels, 10**9, True, 0, 1, None)
    assert np.isnan(room[200:]).all()
    assert np.isnan(room[:200]).all()
    assert (labels == -1).all()


@pytest.mark.parametrize("n_clusters", [3, 4])
@pytest.mark.parametrize("name", ["gla", "guided", "plain"])
@pytest.mark.parametrize("wild", [[9.9e37] * 7, 1.1 * 10.0 ** np.arange(20, 90, 10)])
def test_centroids_are_the_means_of_rows_that_wild_values_have_left(name, n_clusters, wild):
    X = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[0], [9]], 200, axis=0)
    X[10:360:50, 0] = wild
    result = CALLS[name](X, n_clusters)
    means = [X[result.labels == cluster].mean(axis=0) for cluster in range(n_clusters)]
    np.testing.assert_allclose(result.centroids, means, rtol=1e-12)
