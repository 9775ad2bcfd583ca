"""The Cython interface beside the Python calls that reach the same kernels."""

from math import comb

import numpy as np
import pytest

import simmap
from bench.timing import race
from tests.capi.building import CONSUMER, compile_module

X = np.random.default_rng(0).normal(size=(756, 40))
CODES = np.arange(756, dtype=np.intc) % 2


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    return compile_module(tmp_path_factory.mktemp("capi"), "consumer", CONSUMER.read_text())


def test_pairwise(benchmark, consumer):
    def in_python():
        return simmap.similarity_map(X, scale="none", n_threads=1).values

    race(benchmark, lambda: consumer.pairwise(X, 0), {"Python": in_python})


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
def test_search(benchmark, consumer, metric):
    def in_cython():
        objective = consumer.Objective(X, metric == "magnitude", 0, 2, CODES)
        return objective.search(4, np.array([0, comb(40, 4)]), 10)

    def in_python():
        target = simmap.targets.classes(CODES)
        return simmap.search_subsets(
            X, target, 4, metric=metric, loss="absolute", scale="none", far=2, n_threads=1
        )

    race(benchmark, in_cython, {"Python": in_python}, rounds=3)


def test_gla(benchmark, consumer):
    peers = {"Python": lambda: simmap.gla(X, X[:16], n_threads=1)}
    race(benchmark, lambda: consumer.gla(X, X[:16]), peers)


def test_random_swap(benchmark, consumer):
    peers = {"Python": lambda: simmap.random_swap(X, 16, rng=0, n_threads=1)}
    race(benchmark, lambda: consumer.swaps_in_prange(X, 16, consumer.AUTO_SWAPS, True, 1), peers)
