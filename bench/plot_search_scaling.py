"""Draws the search's time against rows and against subsets: python -m bench.plot_search_scaling"""

from functools import partial
from math import comb
from pathlib import Path

import numba
import numpy as np
from matplotlib.figure import Figure

from bench.search_peers import numba_call, pdist_call
from bench.timing import best_time
from simmap import search_subsets, targets
from tests import reference

OUTPUT = Path(__file__).parents[1] / "docs/images/search-scaling.png"
SIZE = 4
SEARCHES = {
    "cosine, classes": ("cosine", targets.classes),
    "magnitude, classes": ("magnitude", targets.classes),
    "cosine, graded": ("cosine", targets.graded),
    "magnitude, graded": ("magnitude", targets.graded),
}


def seconds(n_rows, n_features):
    rng = np.random.default_rng(n_rows)
    scores = rng.normal(size=n_rows)
    X = rng.normal(np.outer(scores, rng.normal(0, 0.3, n_features)))
    times = {}
    for name, (metric, make) in SEARCHES.items():
        target = make(scores > 0 if make is targets.classes else scores)
        search = partial(search_subsets, X, target, SIZE, metric=metric, n_threads=1)
        times[name] = best_time(search, 2)
    question = reference.scale_columns(X, "centered"), *reference.class_target(scores > 0), SIZE
    count = comb(n_features, SIZE)
    call, few = numba_call(*question, "cosine", 10**9 // n_rows**2)
    times["Numba, cosine (from a sample)"] = best_time(call, 2) * count / few
    call = pdist_call(*question, "cosine", "absolute", 10)
    times["pdist, cosine (from a sample)"] = best_time(call, 2) * count / 10
    return times


def draw(ax, positions, rows):
    for name in rows[0]:
        style = (
            {} if name in SEARCHES else {"color": "grey", "ls": "--" if "Numba" in name else ":"}
        )
        ax.loglog(positions, [row[name] for row in rows], marker="o", ms=4, label=name, **style)
    ax.grid(alpha=0.3)


if __name__ == "__main__":
    numba.set_num_threads(1)
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_rows, by_subsets = figure.subplots(1, 2)
    row_counts, widths = [30, 85, 250, 756, 2000], [10, 20, 38, 70, 130]
    draw(by_rows, row_counts, [seconds(n_rows, 38) for n_rows in row_counts])
    by_rows.set(xlabel="rows", ylabel="seconds, one thread", title="4 of 38 features")
    draw(by_subsets, [comb(width, SIZE) for width in widths], [seconds(85, w) for w in widths])
    by_subsets.set(xlabel="subsets of 4 features", title="85 rows")
    figure.legend(*by_rows.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(OUTPUT, dpi=90)
