from itertools import product

import numpy as np
import pytest

from simmap import search_subsets, targets
from tests import reference
from tests.cohorts import TARGET_KINDS, assert_same_list, cohort, target_of


@pytest.mark.parametrize("kind", TARGET_KINDS)
@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_a_beam_that_holds_every_subset_is_the_exact_search_but_does_not_say_so(kind, size):
    X, labels, subjects = cohort()
    target = target_of(kind, labels, subjects)
    beam = search_subsets(X, target, size, method="beam")
    assert_same_list(beam, search_subsets(X, target, size))
    assert (beam.exact, beam.complete) == (False, True)
    assert "not proven best" in repr(beam)


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
@pytest.mark.parametrize("seed", range(4))
def test_no_single_swap_improves_on_the_narrowest_beam(metric, seed):
    X, labels, _ = cohort(16, 11, seed=seed)
    options = {"metric": metric, "method": "beam", "beam_width": 1, "top": 1, "include": [9]}
    result = search_subsets(X, targets.classes(labels), 6, loss="absolute", orient=False, **options)
    errors = reference.all_errors(X, *reference.class_target(labels), 6, metric, "auto", "absolute")
    best = set(result.subsets[0].tolist())
    swapped = [best - {old} | {new} for old, new in product(best - {9}, set(range(11)) - best)]
    assert 9 in best
    assert result.errors[0] == pytest.approx(errors[tuple(sorted(best))])
    assert result.errors[0] <= min(errors[tuple(sorted(each))] for each in swapped)


def test_a_size_far_past_exact_reach_finds_the_planted_features_on_any_threads():
    X, labels, _ = cohort(60, 120)
    X.iloc[:, 40:60] += 3 * labels[:, None]
    one, two = (
        search_subsets(X, targets.classes(labels), 20, method="beam", beam_width=10, n_threads=n)
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one.subsets[0], np.arange(40, 60))
    assert_same_list(one, two)


def test_a_subset_of_only_included_features_is_scored():
    X, labels, _ = cohort()
    question = X, targets.classes(labels), 2
    beam = search_subsets(*question, include=[1, 5], method="beam")
    assert_same_list(beam, search_subsets(*question, include=[1, 5]))
