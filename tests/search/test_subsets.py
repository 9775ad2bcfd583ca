import dataclasses
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, search_subsets, targets
from simmap.search import _walk
from tests import reference
from tests.cohorts import assert_same_list, cohort
from tests.shared_data import data_file


@pytest.mark.parametrize("metric", ["cosine", "magnitude", "euclidean"])
@pytest.mark.parametrize("scale", ["auto", "symmetric", "none"])
@pytest.mark.parametrize("kind", ["classes", "graded"])
def test_the_top_list_is_the_definitions(metric, scale, kind):
    X, labels, _ = cohort(23, 7, effect=1)
    X["f3"] = 4.0
    if kind == "classes":
        target, twin = targets.classes(labels), reference.class_target(labels)
    else:
        target, twin = targets.graded(X["f0"] ** 2), reference.graded_target(X["f0"] ** 2)
    loss = "absolute" if kind == "classes" and metric != "cosine" else "pearson"
    errors = reference.all_errors(X.to_numpy(), *twin, 3, metric, scale, loss)
    best = sorted(errors, key=errors.get)[:5]

    result = search_subsets(X, target, 3, metric=metric, scale=scale, orient=False, top=5)

    assert list(map(tuple, result.subsets)) == best
    np.testing.assert_allclose(result.errors, [errors[each] for each in best], rtol=1e-9)
    assert result.names[0] == tuple(X.columns[list(best[0])])
    assert (result.exact, result.n_subsets, result.constant_features) == (True, 20, ("f3",))


@pytest.mark.parametrize(
    ("metric", "names", "error"),
    [("cosine", ("MFCC4", "Delta3"), 0.702274), ("magnitude", ("Delta5", "Delta11"), 0.422217)],
)
def test_known_answers(metric, names, error):
    table = pd.read_csv(data_file("tables/naranjo.csv"))
    options = {"metric": metric, "loss": "absolute", "orient": False}
    result = search_subsets(table.iloc[:, 4:], targets.classes(table["Status"]), 2, **options)
    assert (result.names[0], result.errors[0]) == (names, pytest.approx(error, abs=1e-6))


@pytest.mark.parametrize("include", ["a", ["a"], [0], np.array([0, 0]), 0])
@pytest.mark.parametrize("method", ["exact", "beam"])
def test_every_subset_holds_the_included_feature(include, method):
    X, labels, _ = cohort(n_features=4)
    X.columns = list("abcd")
    result = search_subsets(X, targets.classes(labels), 2, include=include, method=method)
    assert sorted(map("".join, result.names)) == ["ab", "ac", "ad"]


def test_a_column_of_three_values_gives_the_same_errors_however_it_is_written():
    X, labels, _ = cohort(30, 4)
    X["f0"] = np.tile([1.0, 2, 3], 10)
    rows = np.random.default_rng(0).permutation(30)
    plain = search_subsets(X, targets.classes(labels), 1)
    for other, other_labels in (X * 0.1, labels), (X.iloc[rows], labels[rows]):
        result = search_subsets(other, targets.classes(other_labels), 1)
        np.testing.assert_allclose(result.errors, plain.errors, rtol=1e-12)


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
def test_one_wild_cell_does_not_hide_the_best_feature(metric):
    X, labels, _ = cohort(60, 20)
    X["f0"] += 3 * labels
    X.loc[7, "f0"] += 10 * np.ptp(X["f0"])
    assert ("f0",) in search_subsets(X, targets.classes(labels), 1, metric=metric, top=3).names


def test_memory_does_not_grow_with_the_number_of_subsets():
    X, labels, _ = cohort(20, 100)
    peaks = []
    for size in (1, 2, 4):
        tracemalloc.start()
        search_subsets(X, targets.classes(labels), size)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_a_class_of_one_and_a_single_column_work():
    result = search_subsets([[0], [1], [9]], targets.classes(["a", "a", "b"]), 1)
    assert result.errors.tolist() == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 9}, "size is 9, but there are only 8 features"),
        ({"size": 0}, "size must be a whole number"),
        ({"size": 1, "include": [0, 1]}, "2 features must be included"),
        ({"include": ["g"]}, "'g': X has no column"),
        ({"include": [8]}, "from 0 to 7"),
        ({"include": [True]}, "position in include"),
        ({"method": "greedy"}, "exact, beam"),
        ({"top": 0}, "top must be"),
        ({"target": targets.classes([0, 0, 1])}, "30 rows in X but 3"),
        ({"target": [0, 1] * 15}, "simmap.targets"),
        ({"target": targets.classes(pd.Series([0, 1] * 15, range(1, 31)))}, "index"),
    ],
)
def test_a_mistake_is_named(options, message):
    X, labels, _ = cohort()
    with pytest.raises(InputError, match=message):
        search_subsets(X, **{"target": targets.classes(labels), "size": 2} | options)


def test_progress_rises_to_the_count_and_steps_change_nothing(monkeypatch):
    X, labels, _ = cohort(n_features=20)
    whole = search_subsets(X, targets.classes(labels), 3)
    monkeypatch.setattr(_walk, "STEP_SECONDS", 0)
    seen = []
    stepped = search_subsets(X, targets.classes(labels), 3, progress=lambda *at: seen.append(at))
    assert_same_list(stepped, whole)
    assert len(seen) > 3
    assert seen == sorted(seen)
    assert seen[-1] == (1140, 1140)


@pytest.mark.parametrize("metric", ["cosine", "magnitude"])
def test_a_listed_subsets_map_is_sorted_by_the_target(metric):
    X, labels, _ = cohort(effect=1)
    values = X.to_numpy().copy()
    result = search_subsets(values, targets.classes(labels), 2, metric=metric, orient=False)
    expected = reference.full_map(values[:, result.subsets[3]], metric)
    values[:] = 0
    order = np.argsort(labels, kind="stable")
    np.testing.assert_allclose(result.map(3).values, expected[np.ix_(order, order)], atol=1e-12)
    np.testing.assert_allclose(result.map(3, order_by=None).values, expected, atol=1e-12)
    with pytest.raises(InputError, match="rank must be"):
        result.map(10)


def test_the_winsorized_map_is_the_one_that_was_scored():
    X, labels, _ = cohort(effect=1)
    target = targets.classes(labels)
    result = search_subsets(X, target, 2, loss="absolute", balance=False)
    values = result.map(order_by=None, winsorized=True).values
    gaps = np.abs(values - 2 * target.values)[np.triu_indices(30, 1)]
    assert gaps.mean() == pytest.approx(result.errors[0], rel=1e-12)


def test_a_result_is_immutable_and_shows_names_as_text():
    X, labels, _ = cohort(effect=3)
    result = search_subsets(X.rename(columns={"f0": "<b>"}), targets.classes(labels), 2)
    assert f"{result.errors[0]:.6f}  <b> + f1" in repr(result)
    assert "<b>" not in result._repr_html_()
    assert result.to_frame().iloc[0].tolist() == [result.errors[0], "<b>", "f1"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.complete = False
    with pytest.raises(ValueError, match="read-only"):
        result.errors[0] = 0


def test_a_search_imports_nothing_heavy():
    code = (
        "import sys, simmap;"
        "simmap.search_subsets([[0], [1], [9]], simmap.targets.classes([0, 0, 1]), 1);"
        "print(sorted({'pandas', 'scipy', 'sklearn', 'distributed', 'tqdm'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
