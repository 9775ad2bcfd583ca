"""Beam search, checkpoints and Dask, each beside the plain exact search.

SIMMAP_BENCH_SECONDS sets the length of the long search; SIMMAP_BENCH_EXACT_SECONDS, that of the
longest exact search that the beam is checked against.
"""

import os
from functools import cache
from itertools import product

import numpy as np
import pytest

from bench.labelled_tables import NAMES, labelled_table
from bench.timing import best_time, race
from simmap import estimate_search, search_subsets, targets
from simmap.search._checkpoint import Checkpoint

LONG_SECONDS = float(os.environ.get("SIMMAP_BENCH_SECONDS", 2))
EXACT_SECONDS = float(os.environ.get("SIMMAP_BENCH_EXACT_SECONDS", 0.5))
METRICS = ("cosine", "magnitude")


def question(name):
    table, labels, _ = labelled_table(name)
    return table.to_numpy(), targets.classes(labels)


def columns_for(seconds, X, target, size, **options):
    """As many evenly spaced columns as an exact search gets through in about this time."""
    share = (seconds / estimate_search(X, target, size, **options).seconds) ** (1 / size)
    n_columns = np.clip(round(share * X.shape[1]), size, X.shape[1])
    return X[:, np.linspace(0, X.shape[1] - 1, n_columns).round().astype(int)]


@pytest.mark.parametrize("metric", METRICS)
def test_beam_at_size_20(benchmark, metric):
    X, target = question("lsvt")
    peers = {"exact at size 4": lambda: search_subsets(X, target, 4, metric=metric)}
    race(
        benchmark,
        lambda: search_subsets(X, target, 20, metric=metric, method="beam"),
        {} if benchmark.disabled else peers,
        rounds=2,
        peer_rounds=1,
    )


def test_beam_finds_the_exact_best(benchmark):
    cases, exact = [], []
    for name, size, metric in product(NAMES, (3, 4, 5), METRICS):
        X, target = question(name)
        narrowed = columns_for(EXACT_SECONDS, X, target, size, metric=metric)
        if narrowed.shape != X.shape:
            print(f"{name}, size {size}, {metric}: {narrowed.shape[1]} of {X.shape[1]} columns")
        cases.append({"X": narrowed, "target": target, "size": size, "metric": metric})
        exact.append(search_subsets(**cases[-1]).names[0])
    found = benchmark.pedantic(lambda: [search_subsets(**case, method="beam") for case in cases])
    n_hits = sum(beam.names[0] == best for beam, best in zip(found, exact, strict=True))
    print(f"the beam found the best subset in {n_hits} of {len(cases)} cases")
    assert n_hits >= 0.9 * len(cases)


@cache
def long_search():
    """A search of about LONG_SECONDS on two threads, and the time that it really takes."""
    X, target = question("lsvt")
    X = columns_for(LONG_SECONDS, X, target, 6, n_threads=2)
    return (X, target, 6), best_time(lambda: search_subsets(X, target, 6, n_threads=2), rounds=1)


def race_the_long_search(benchmark, **options):
    asked, seconds = long_search()
    benchmark.pedantic(lambda: search_subsets(*asked, **options))
    if not benchmark.disabled:
        benchmark.extra_info["speedups"] = {
            "two plain threads": seconds / benchmark.stats.stats.min
        }


def test_checkpoints(benchmark, tmp_path, monkeypatch):
    # Two long runs differ by more than the saves cost, so those are timed on their own too.
    save, saves = Checkpoint.save, []
    monkeypatch.setattr(Checkpoint, "save", lambda at: saves.append(best_time(lambda: save(at), 1)))
    race_the_long_search(benchmark, checkpoint=tmp_path / "run.json", n_threads=2)
    print(f"{len(saves)} saves took {sum(saves):.3f} s")


def test_two_dask_workers(benchmark):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster) as client:
        race_the_long_search(benchmark, client=client)
