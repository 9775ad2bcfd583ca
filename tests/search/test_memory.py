"""Peak memory of the whole process, since tracemalloc does not see the kernels' own."""

import subprocess
import sys

import pytest

PEAK_GROWTH = """
import re, sys
import numpy as np
from simmap import search_subsets, targets

def peak_megabytes():
    return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024

n_rows, n_columns, size, metric = *map(int, sys.argv[1:4]), sys.argv[4]
X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
search_subsets(X[:30], targets.classes(X[:30, 0] > 0), 2, metric=metric, n_threads=2)
before = peak_megabytes()
search_subsets(X, targets.classes(X[:, 0] > 0), size, metric=metric, n_threads=2)
print(peak_megabytes() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
# A float a subset would take 40 MB in the first search, and a float a pair 72 MB in the second.
@pytest.mark.parametrize("shape", ["30 125 4", "6000 16 4"])
def test_the_kernels_memory_grows_with_neither_subsets_nor_pairs(shape, metric):
    command = [sys.executable, "-c", PEAK_GROWTH, *shape.split(), metric]
    assert float(subprocess.run(command, capture_output=True, check=True).stdout) < 25
