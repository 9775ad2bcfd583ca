from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import simmap
from simmap import InputError, plot, targets
from simmap.datasets import synthetic_cohort
from tests.plot.helpers import assert_legible, awkward_cohort

COHORT = synthetic_cohort(30)
X, GROUP = COHORT.iloc[:, 3:], targets.classes(COHORT["group"])


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_ranking_shows_each_subset_at_its_error():
    result = simmap.search_subsets(X, GROUP, 2)
    ax = plot.ranking(result)
    assert row_names(ax) == [" + ".join(names) for names in result.names]
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), np.c_[result.errors, :10])
    assert ax.lines[0].get_xdata()[0] == result.constant_error


@pytest.mark.parametrize("dpi", [72, 100, 300])
def test_long_names_stay_on_the_page_at_any_resolution(dpi, monkeypatch):
    ax = plot.ranking(simmap.search_subsets(X, GROUP, 3))
    ax.figure.set_dpi(dpi)
    assert_legible(ax, monkeypatch)


def test_a_beam_search_is_not_called_best():
    result = simmap.search_subsets(X, GROUP, 2, method="beam")
    assert "unproven" in plot.ranking(result).get_title("left")


def test_recurrence_dots_are_the_members_of_each_subset():
    result = simmap.search_subsets(X, GROUP, 3)
    ax = plot.recurrence(result)
    dots = {(int(x), row_names(ax)[int(y)]) for x, y in ax.collections[-1].get_offsets()}
    assert dots == {(rank, name) for rank, names in enumerate(result.names, 1) for name in names}
    counts = Counter(name for names in result.names for name in names)
    assert [counts[name] for name in row_names(ax)] == sorted(counts.values(), reverse=True)


def test_every_shuffle_is_counted_on_its_side_of_the_true_labels():
    test = simmap.permutation_test(
        X, targets.classes(np.arange(30) % 2), 2, n_permutations=49, rng=0
    )
    ax = plot.permutations(test)
    assert 0 < test.n_as_good < 49
    assert [bar.get_width() for bar in ax.patches] == [test.n_as_good, 49 - test.n_as_good]
    assert ax.get_title("left").endswith(f"p = {test.p_value:.3g}")


def test_stability_bars_match_their_names():
    result = simmap.stability(X, GROUP, 2, n_resamples=20, rng=0)
    ax = plot.stability(result)
    assert (
        dict(zip(row_names(ax), (b.get_width() for b in ax.patches), strict=True)) == result.chosen
    )


def test_error_against_size_sorts_the_sizes_and_refuses_twins():
    three, one = (simmap.search_subsets(X, GROUP, size) for size in (3, 1))
    line = plot.error_by_size([three, one]).lines[0]
    assert line.get_xydata().tolist() == [[1, one.errors[0]], [3, three.errors[0]]]
    with pytest.raises(InputError, match="one size"):
        plot.error_by_size([one, one])


def test_the_comparison_is_target_map_and_their_difference_in_one_order():
    result = simmap.search_subsets(X, GROUP, 2, scale="standard", loss="absolute")
    panels = plot.comparison(result, rank=1).axes
    ordered = COHORT.sort_values("group", kind="stable")
    best, groups = ordered[list(result.names[1])], ordered["group"].to_numpy()
    actual = squareform(pdist(best / best.std(ddof=0) - best.mean() / best.std(ddof=0), "cosine"))
    wanted = 2 * (groups[:, None] != groups)
    drawn = [ax.images[0].get_array() for ax in panels]
    np.testing.assert_allclose(drawn, [wanted, actual, actual - wanted], atol=1e-9)
    assert [row_names(ax) for ax in panels] == 3 * [list(ordered.index)]


def test_a_perfect_correlation_leaves_no_difference():
    line = np.arange(10.0)
    target = targets.from_matrix(abs(np.subtract.outer(line, line)) + 3)
    result = simmap.search_subsets(line[:, None], target, 1, metric="euclidean")
    assert abs(plot.comparison(result).axes[2].images[0].get_array()).max() < 1e-9


@pytest.mark.parametrize(("n_samples", "size", "top"), [(12, 3, 10), (85, 8, 30), (756, 2, 1)])
def test_the_summary_is_legible_with_awkward_names(n_samples, size, top, monkeypatch):
    cohort = awkward_cohort(n_samples)
    target = targets.graded(cohort.iloc[:, 2]) if top == 1 else targets.classes(cohort["group"])
    question = cohort.iloc[:, 3:], target, size
    test = simmap.permutation_test(*question, n_permutations=9, top=top, rng=0)
    figure = plot.search_summary(
        [test.result],
        permutations=[test],
        stabilities=[simmap.stability(*question, n_resamples=5, rng=0)],
    )
    assert len(figure.axes) == 7
    assert_legible(figure, monkeypatch)
