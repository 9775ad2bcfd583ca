"""The tests on a search, beside the loops that a user would write around `search_subsets`."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold

from bench.labelled_tables import labelled_table
from bench.timing import race
from simmap import held_out_score, permutation_test, search_subsets, stability, targets
from simmap.estimators import SubsetSelector


def paper_sized():
    """85 x 38, as in the paper."""
    table, labels, _ = labelled_table("lsvt")
    return table.to_numpy()[:85, :38].copy(), labels[:85]


@pytest.mark.parametrize(
    ("metric", "n_permutations"), [("cosine", 999), ("magnitude", 99)], ids=["cosine", "magnitude"]
)
def test_permutations(benchmark, metric, n_permutations):
    X, labels = paper_sized()
    rng = np.random.default_rng(0)
    shuffled = [targets.classes(rng.permutation(labels)) for _ in range(n_permutations)]
    options = {"metric": metric, "n_permutations": n_permutations, "rng": 0}
    race(
        benchmark,
        lambda: permutation_test(X, targets.classes(labels), 4, **options),
        {"separate searches": lambda: [search_subsets(X, t, 4, metric=metric) for t in shuffled]},
        rounds=3,
    )


def test_permutations_of_speakers(benchmark):
    table, labels, subjects = labelled_table("naranjo")
    X, target = table.to_numpy(), targets.classes(labels)
    rng = np.random.default_rng(0)
    shuffled = [targets.classes(rng.permutation(labels[::3]).repeat(3)) for _ in range(111)]
    race(
        benchmark,
        lambda: permutation_test(X, target, 4, subjects=subjects, rng=0),
        {"separate searches": (lambda: [search_subsets(X, each, 4) for each in shuffled], 9)},
        rounds=3,
    )


def test_stability(benchmark):
    table, labels, subjects = labelled_table("naranjo")
    target = targets.classes(labels)
    race(benchmark, lambda: stability(table, target, 4, subjects=subjects, rng=0), {}, rounds=3)


def test_held_out_score(benchmark):
    table, labels, subjects = labelled_table("naranjo")
    target = targets.classes(labels)
    race(benchmark, lambda: held_out_score(table, target, 4, subjects=subjects, rng=0), {})


def test_selector_in_grouped_folds(benchmark):
    table, labels, subjects = labelled_table("naranjo")
    folds = [seen for seen, _ in GroupKFold(5).split(table, labels, subjects)]
    race(benchmark, lambda: [SubsetSelector(4).fit(table.iloc[s], labels[s]) for s in folds], {})
