"""Magnitude searches under 999 shuffles, against a whole search for each."""

import numpy as np
import pytest

from bench.labelled_tables import labelled_table
from bench.timing import race
from simmap import targets
from simmap.search._shuffled import best_errors
from tests.search_cases import make_objective, search

N_SHUFFLES, N_SEARCHED = 999, 10


@pytest.mark.parametrize("effect", ["clear", "none"])
@pytest.mark.parametrize("orient", [True, False])
@pytest.mark.parametrize(("name", "width", "size"), [("sakar2018", 40, 3), ("parkinsons", 22, 4)])
def test_shuffles(benchmark, name, width, size, orient, effect):
    """With no effect, the threshold is one that about a tenth of the shuffles reach."""
    X, labels, _ = labelled_table(name)
    target, rng = targets.classes(labels), np.random.default_rng(0)
    objective = make_objective(X.iloc[:, :width], target, metric="magnitude", orient=orient)
    shuffles = [target.take(rng.permutation(len(X))) for _ in range(N_SHUFFLES)]

    def one_by_one():
        some = (objective.for_target(each) for each in shuffles[:N_SEARCHED])
        return np.array([search(each, size, top=1, n_threads=None).errors[0] for each in some])

    lowest = one_by_one()
    threshold = search(objective, size).errors[0] if effect == "clear" else lowest.min()
    found = race(
        benchmark,
        lambda: best_errors(objective, size, shuffles, [threshold]),
        {"a search each": (one_by_one, N_SHUFFLES / N_SEARCHED)},
        rounds=2,
        peer_rounds=1,
    )
    np.testing.assert_array_equal(found[:N_SEARCHED] <= threshold, lowest <= threshold)
