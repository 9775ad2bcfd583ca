"""Drawing and saving: from the feature table to the file on disk."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import simmap
from bench.timing import race
from simmap.datasets import synthetic_cohort
from simmap.report import write_report
from tests.shared_data import DATA


def cohort(n_samples):
    """Features and two sort keys: the telemonitoring table at its size, else synthetic ones."""
    path = DATA / "tables" / "parkinsons_updrs.data"
    if n_samples == 5875 and path.exists():
        table = pd.read_csv(path)
        return table.iloc[:, 6:], table[["sex", "total_UPDRS"]]
    table = synthetic_cohort(n_samples)
    return table.iloc[:, 3:], table[["sex", "severity"]]


def numpy_and_imshow(X, keys, metric, path, named=False, **size):
    """A map and colour bar with no strips or bounds, and with no ids unless `named`."""
    order = np.lexsort(keys.to_numpy().T[::-1])
    ids, X = X.index[order], X.to_numpy()[order]
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    if metric == "cosine":
        X -= X.mean(axis=0)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        values = 1 - X @ X.T
    else:
        norms = np.linalg.norm(X, axis=1)
        values = np.abs(norms[:, None] - norms)
    figure = Figure(layout="constrained" if named else None, **size)
    ax = figure.subplots()
    figure.colorbar(ax.imshow(values))
    if named:
        ax.set_xticks(range(len(ids)), ids, fontsize=5, rotation=90)
        ax.set_yticks(range(len(ids)), ids, fontsize=5)
    figure.savefig(path)


def draw_and_save(X, keys, metric, path):
    result = simmap.similarity_map(X, metric=metric, order_by=keys)
    simmap.plot.save(simmap.plot.similarity_map(result), path)


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
@pytest.mark.parametrize("n_samples", [85, 756, 5875])
def test_map_to_png(benchmark, n_samples, metric, tmp_path):
    job = *cohort(n_samples), metric, tmp_path / "map.png"
    figure = simmap.plot.similarity_map(simmap.similarity_map(job[0], order_by=job[1])).figure
    as_large = {"figsize": figure.get_size_inches(), "dpi": figure.dpi}
    peers = {
        "NumPy + imshow at our size": lambda: numpy_and_imshow(*job, **as_large),
        "at 640 x 480": lambda: numpy_and_imshow(*job),
    }
    if n_samples == 85:
        peers["with the ids"] = lambda: numpy_and_imshow(*job, named=True, **as_large)
    race(benchmark, lambda: draw_and_save(*job), peers, peer_rounds=2 if n_samples > 1000 else 5)


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
def test_map_of_50_000_rows_to_png(benchmark, metric, tmp_path):
    job = *cohort(50_000), metric, tmp_path / "map.png"
    race(benchmark, lambda: draw_and_save(*job), {}, rounds=3)


@pytest.fixture(scope="module")
def searched():
    X, keys = cohort(756)
    return X, simmap.permutation_test(X, simmap.targets.classes(keys["sex"]), 3, rng=0)


def test_search_summary(benchmark, searched, tmp_path):
    def draw():
        figure = simmap.plot.search_summary(searched[1].result, permutations=searched[1:])
        simmap.plot.save(figure, tmp_path / "search.png")

    race(benchmark, draw, {}, rounds=2)


def test_report(benchmark, searched, tmp_path):
    X, test = searched
    race(benchmark, lambda: write_report(tmp_path / "report.html", X, [test]), {}, rounds=2)
