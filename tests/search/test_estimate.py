from math import comb

import numpy as np
import pytest

from simmap import TooLargeError, permutation_test, search_subsets, stability, targets
from simmap.search import estimate_search, held_out_score
from tests.cohorts import TARGET_KINDS, cohort, target_of


@pytest.mark.parametrize(("n_features", "count"), [(76, f"{comb(76, 20):,}"), (310, r"1.5e\+31")])
@pytest.mark.parametrize("call", [search_subsets, permutation_test, stability, held_out_score])
def test_a_hopeless_search_is_refused_with_its_count_time_and_way_out(call, n_features, count):
    X, labels, _ = cohort(40, n_features)
    with pytest.raises(TooLargeError, match=f"{count} subsets, .* years.*method=.beam"):
        call(X, targets.classes(labels), 20)


def test_a_long_search_with_a_checkpoint_only_warns(tmp_path):
    X, labels, _ = cohort(40, 76)

    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="long search") as caught, pytest.raises(KeyboardInterrupt):
        search_subsets(X, targets.classes(labels), 20, checkpoint=tmp_path / "c", progress=stop)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("method", ["exact", "beam"])
def test_an_estimate_counts_the_subsets(method):
    X, labels, _ = cohort(n_features=12)
    size = estimate_search(X, targets.classes(labels), 4, include=[3], method=method)
    assert size.n_subsets == comb(11, 3)
    assert size.seconds > 0


@pytest.mark.parametrize("method", ["exact", "beam"])
def test_a_search_of_too_many_pairs_is_refused_before_its_first_subset(method):
    rng = np.random.default_rng(0)
    X, target = rng.normal(size=(300_000, 6)), targets.graded(rng.normal(size=300_000))
    with pytest.raises(TooLargeError, match=r"15 subsets, .* a sample of the rows"):
        search_subsets(X, target, 2, metric="magnitude", method=method, max_seconds=1)


@pytest.mark.parametrize("kind", TARGET_KINDS)
@pytest.mark.parametrize(("size", "include"), [(1, []), (3, [2]), (1, [2]), (8, [])])
def test_an_estimate_allows_for_the_shuffles(kind, size, include):
    X, labels, subjects = cohort()
    target = target_of(kind, labels, subjects)
    alone, tested = (
        estimate_search(X, target, size, include=include, n_permutations=n) for n in (0, 9_999_999)
    )
    assert tested.seconds > alone.seconds
    assert "searched 10,000,000 times" in repr(tested)
