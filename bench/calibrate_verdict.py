"""Measure how often `analyze_clusters` says "clustered", rightly and wrongly.

python -m bench.calibrate_verdict [--draws 100] [--first-seed 1000000]

Prints the tables of docs/clusters.md, and fails if false alarms pass 2% in all or 5% on a shape.
"""

import argparse
import warnings
from collections import Counter
from functools import partial

import numpy as np
from sklearn import datasets

from simmap import analyze_clusters
from simmap.clusters._analysis import MinimumAtLimitWarning
from tests.clusters import shapes
from tests.shared_data import DATA

ROWS = (200, 500, 1000, 2000, 5000, 20_000)
COLUMNS = (2, 3, 5, 12, 39)
SIZES = ((200, 2), (200, 12), (1000, 2), (2000, 12), (10_000, 12))
CLUSTERED = {
    **{f"two equal, {n} SD apart": partial(shapes.two_gaussians, apart=n) for n in (3, 4, 6, 10)},
    "2% of the rows, 10 SD away": partial(shapes.two_gaussians, apart=10, share=0.02),
}
# Rows, columns, clusters, and the SDs between any two.
EQUIDISTANT = ((200, 12, 3, 6), (1000, 12, 5, 5), (1000, 39, 10, 7), (3000, 39, 20, 7))
TRUE_COUNTS = {"s1": 15, "s3": 15, "a1": 20, "a3": 50, "unbalance": 8, "dim32": 16}
TRUE_COUNTS |= {"birch1": 100, "hepta": 7, "twodiamonds": 2, "golfball": 1}


def verdict(shape, seed, n_rows, n_columns, scale="standard"):
    X, options = shapes.draw(shape, seed, n_rows, n_columns)
    return analyze_clusters(X, 2, scale=scale, rng=seed, n_threads=1, **options).clustered


def random_setting(seed):
    rng = np.random.default_rng([seed, 1])
    return rng.choice(ROWS), rng.choice(COLUMNS), str(rng.choice(["standard", "none"]))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def false_alarms(seeds):
    """The share of draws of each shape that are called clustered."""
    print_header("shape", "clustered", "not clustered", "cannot tell")
    shares = []
    for shape in shapes.UNCLUSTERED:
        verdicts = Counter(verdict(shape, seed, *random_setting(seed)) for seed in seeds)
        print_row(shape.__name__, *(verdicts[each] for each in (True, False, None)))
        shares.append(verdicts[True] / len(seeds))
    return shares


def power(seeds):
    print_header("Gaussian clusters", *(f"{n:,} x {d}" for n, d in SIZES))
    for name, shape in CLUSTERED.items():
        found = ([verdict(shape, seed, *size) is True for seed in seeds] for size in SIZES)
        print_row(name, *(f"{np.mean(each):.0%}" for each in found))


def power_among_several(seeds):
    print_header("equidistant clusters", "SD apart", "table", "found")
    for n, d, count, apart in EQUIDISTANT:
        shape = partial(shapes.equidistant, count=count, apart=apart)
        found = [verdict(shape, seed, n, d) is True for seed in seeds]
        print_row(count, apart, f"{n:,} x {d}", f"{np.mean(found):.0%}")


def real_tables(seeds):
    scales = ("standard", "none")
    print_header("table", *scales)
    for name in ("iris", "digits", "wine", "breast_cancer"):
        analyze = partial(analyze_clusters, getattr(datasets, f"load_{name}")().data, 2)
        found = ([analyze(scale=s, rng=seed).clustered for seed in seeds] for s in scales)
        print_row(name, *(f"{np.mean(each):.0%}" for each in found))


def true_counts(seeds):
    print_header("set", "true count", "seeds that find it")
    for name, count in TRUE_COUNTS.items():
        for path in DATA.glob(f"clustering/{name}.*"):
            if path.suffix == ".arff":
                X = np.loadtxt(path, delimiter=",", comments=["%", "@"])[:, :-1]
            else:
                X = np.loadtxt(path)
            results = (analyze_clusters(X, count + 15, scale="none", rng=seed) for seed in seeds)
            n_right = sum(result.n_clusters == count for result in results)
            print_row(name, count, f"{n_right} of {len(seeds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=100, help="of each shape without clusters")
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    warnings.simplefilter("ignore", MinimumAtLimitWarning)
    shares = false_alarms(seeds)
    power(seeds[:50])
    power_among_several(seeds[:50])
    real_tables(seeds[:20])
    true_counts(seeds[:10])
    if np.mean(shares) > 0.02 or max(shares) > 0.05:
        raise SystemExit("Too many false alarms.")


if __name__ == "__main__":
    main()
