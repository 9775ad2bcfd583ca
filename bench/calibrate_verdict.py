"""Measure the cluster verdict and its labels, on data whose truth is known.

python -m bench.calibrate_verdict [TABLE...] [--draws 100] [--first-seed 1000000]

Prints the tables of docs/clusters.md, and fails if there are too many false alarms. The peers
need the packages diptest and isosplit6.
"""

import argparse
import warnings
from collections import Counter
from functools import partial
from itertools import product

import numpy as np
from sklearn import datasets
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from simmap import analyze_clusters
from tests.clusters import shapes
from tests.clusters.suite import benchmark_sets, score
from tests.shared_data import DATA

ROWS, COLUMNS = (80, 80, 200, 200, 500, 500, 1200, 1200, 4000, 20_000), (2, 3, 5, 12, 39)
IN_A_ROW = {
    "two, 3 SD apart": ((1 / 2,) * 2, 3),
    "two, 4 SD apart": ((1 / 2,) * 2, 4),
    "two, 5 SD apart": ((1 / 2,) * 2, 5),
    "three in a row, 5 SD apart": ((1 / 3,) * 3, 5),
    "a tenth of the rows, 6 SD away": ((0.9, 0.1), 6),
}
# Rows, columns, clusters, and the SDs between any two.
EQUIDISTANT = (
    (80, 12, 3, 5),
    (200, 12, 3, 5),
    (200, 12, 3, 6),
    (1000, 12, 5, 5),
    (1000, 39, 10, 7),
)
TRUE_COUNTS = {"s1": 15, "s3": 15, "a1": 20, "a3": 50, "unbalance": 8, "dim32": 16}
TRUE_COUNTS |= {"birch1": 100, "hepta": 7, "twodiamonds": 2, "golfball": 1}


def analyze(X, seed, **options):
    """The verdict and the labels do not depend on the curve, so it is kept short."""
    return analyze_clusters(X, 2, rng=seed, **options)


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def false_alarms(seeds):
    print_header("shape", "clustered", "not clustered", "cannot tell", "where")
    shares = {}
    for number, shape in enumerate(shapes.UNCLUSTERED):
        verdicts, where = Counter(), []
        for seed in seeds:
            rng = np.random.default_rng([seed, number, 1])
            size = ROWS[seed % len(ROWS)], int(rng.choice(COLUMNS))
            X, options = shapes.draw(shape, [seed, number], *size)
            found = analyze(X, seed, scale=str(rng.choice(["standard", "none"])), **options)
            verdicts[found.clustered] += 1
            where += [size] * bool(found.clustered)
        print_row(shape.__name__, *(verdicts[each] for each in (True, False, None)), where)
        shares[shape] = verdicts[True] / len(seeds)
    for group, limit in ((shapes.PLAIN, 0.02), (shapes.TIED, 0.02), (shapes.CURVED, 0.05)):
        if np.mean([shares[shape] for shape in group]) > limit:
            raise SystemExit("Too many false alarms.")


def power(seeds):
    sizes = (80, 200, 500)
    print_header("Gaussian groups: found (with the right count)", *(f"{n} rows" for n in sizes))
    for name, (shares, apart) in IN_A_ROW.items():
        cells = []
        for n in sizes:
            counts = []
            for seed, d, oblique in product(seeds[: len(seeds) // 3], (2, 12, 50), (0, 1)):
                rng = np.random.default_rng([seed, n, d, oblique])
                X, _ = shapes.in_a_row(rng, n, d, shares=shares, apart=apart, oblique=oblique)
                counts.append(analyze(X, seed).n_clusters)
            right = np.equal(counts, len(shares)).mean()
            cells.append(f"{np.greater(counts, 1).mean():.0%} ({right:.0%})")
        print_row(name, *cells)
    print_header("equidistant groups", "SD apart", "table", "found", "right count")
    for n, d, count, apart in EQUIDISTANT:
        shape = partial(shapes.equidistant, count=count, apart=apart)
        tables = ((shapes.draw(shape, seed, n, d)[0], seed) for seed in seeds[: len(seeds) // 3])
        found = np.array([analyze(*each).n_clusters for each in tables])
        rates = (f"{each.mean():.0%}" for each in (found > 1, found == count))
        print_row(count, apart, f"{n:,} x {d}", *rates)


def real_tables(seeds):
    print_header("table: counts and mean adjusted Rand index", "standard", "none")
    for name in ("iris", "digits", "wine", "breast_cancer"):
        X, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        cells = []
        for scaling in ("standard", "none"):
            found = [analyze(X, seed, scale=scaling) for seed in seeds[:5]]
            index = np.mean([adjusted_rand_score(classes, each.labels) for each in found])
            cells.append(f"{[each.n_clusters for each in found]}, {index:.2f}")
        print_row(name, *cells)


def true_counts(seeds):
    print_header("set", "true count", "found, unscaled")
    for name, count in TRUE_COUNTS.items():
        for path in DATA.glob(f"clustering/{name}.*"):
            if path.suffix == ".arff":
                X = np.loadtxt(path, delimiter=",", comments=["%", "@"])[:, :-1]
            else:
                X = np.loadtxt(path)
            print_row(name, count, [analyze(X, s, scale="none").n_clusters for s in seeds[:5]])


def mixture_by_bic(X, seed):
    """Full covariances. It stops once five more components have not lowered the BIC."""
    models, bic = [], []
    while len(models) < len(X) // 5 and (not bic or len(bic) - np.argmin(bic) <= 5):
        models.append(GaussianMixture(len(models) + 1, random_state=seed).fit(X))
        bic.append(models[-1].bic(X))
    return models[np.argmin(bic)].predict(X)


def dip_test(X, seed):
    """On each column and the first component, with Bonferroni's correction. It has no labels."""
    from diptest import diptest

    lines = [*X.T, PCA(1, random_state=seed).fit_transform(X)[:, 0]]
    return min(diptest(line)[1] for line in lines) < 0.02 / len(lines)


def isosplit(X, seed):
    """With a little noise added, since it aborts the process on rows that lie in a plane."""
    from isosplit6 import isosplit6

    return isosplit6(X + 0.001 * np.random.default_rng(seed).normal(size=X.shape))


def hdbscan(X, seed):
    """Its rows of noise count as one more group in the index, but not in the count."""
    return HDBSCAN(max(5, len(X) // 50), allow_single_cluster=False, copy=True).fit_predict(X)


def peers(seeds):
    methods = {
        "simmap": lambda X, seed: analyze(X, seed).labels,
        "HDBSCAN": hdbscan,
        "Gaussian mixtures by BIC": mixture_by_bic,
        "isosplit6": isosplit,
        "dip test": dip_test,
    }
    two = partial(shapes.in_a_row, shares=(0.5, 0.5), oblique=True)
    cases = {
        "uniform": partial(shapes.uniform, d=2),
        "log-normal": partial(shapes.log_normal, d=2),
        "S": partial(shapes.two_arcs, d=2),
        "two at 3 SD, 2 columns": lambda rng, n: two(rng, n, 2, apart=3)[0],
        "two at 4 SD, 2 columns": lambda rng, n: two(rng, n, 2, apart=4)[0],
        "two at 4 SD, 12 columns": lambda rng, n: two(rng, n, 12, apart=4)[0],
    }
    print_header("method", "suite: index", "suite: count", *(f"200 rows: {each}" for each in cases))
    for name, method in methods.items():
        cells = ["", ""]
        if method is not dip_test:
            scores = [score(method(scale(X), seeds[0]), y) for X, y in benchmark_sets().values()]
            cells = [f"{np.mean(scores, axis=0)[0]:.2f}", f"{np.mean(scores, axis=0)[1]:.0%}"]
        for case in cases.values():
            found = [method(scale(case(np.random.default_rng(s), 200)), s) for s in seeds[:50]]
            if method is not dip_test:
                found = [len(set(each) - {-1}) > 1 for each in found]
            cells.append(f"{np.mean(found):.0%}")
        print_row(name, *cells)


def main():
    tables = {
        each.__name__: each for each in (power, real_tables, true_counts, peers, false_alarms)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; all by default")
    parser.add_argument("--draws", type=int, default=100, help="of each shape without clusters")
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The F-ratio curve ends")
    for name in arguments.tables or tables:
        tables[name](range(arguments.first_seed, arguments.first_seed + arguments.draws))


if __name__ == "__main__":
    main()
