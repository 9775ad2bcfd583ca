"""Runs each family of kernels against NumPy, with only the required packages.

Modules named as arguments are imported first, in that order.
"""

import sys
from importlib import import_module

import numpy as np

for name in sys.argv[1:]:
    import_module(name)

import simmap  # noqa: E402
from simmap._kernels import dispatch, runtime  # noqa: E402

classes = np.arange(600) % 2
X = np.random.default_rng(0).normal(size=(600, 12))
X[:, [3, 8]] += 12 * classes[:, None]

units = X / np.linalg.norm(X, axis=1, keepdims=True)
values = simmap.similarity_map(X, scale="none").values
np.testing.assert_allclose(values, 1 - units @ units.T, atol=1e-12)

for metric in ("cosine", "magnitude"):
    result = simmap.search_subsets(X, simmap.targets.classes(classes), 2, metric=metric)
    assert result.subsets[0].tolist() == [3, 8]

sse = sum(X[classes == code].var(axis=0).sum() * 300 for code in (0, 1))
np.testing.assert_allclose(simmap.random_swap(X, 2, rng=0).sse, sse)
if "sklearn" in sys.modules:
    peer = import_module("sklearn.cluster").KMeans(2, random_state=0)
    np.testing.assert_allclose(peer.fit(X).inertia_, sse)

cepstra = simmap.speech.cepstra(X.ravel(), 8000)
assert len(cepstra) == 59
assert np.isfinite(cepstra).all()

print(
    f"simmap {simmap.__version__} works on {dispatch.active()}, "
    f"with {runtime.thread_count()} threads and Python {sys.version.split()[0]}"
)
