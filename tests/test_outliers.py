import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simmap import InputError, explain_outliers, similarity_map
from simmap._core.metrics import METRICS

LABELS = np.repeat(["control", "patient"], [48, 37])


def cohort(rng, n_features=16, separation=1):
    """Noise with SD 1, and each row's class centre."""
    centres = separation * rng.normal(size=(2, n_features))
    return rng.normal(size=(85, n_features)), np.repeat(centres, [48, 37], axis=0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n_features", "separation"), [(5, 3), (16, 1), (38, 0)])
def test_a_planted_value_is_found_and_named_in_95_of_100_trials(metric, n_features, separation):
    hits = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        noise, centres = cohort(rng, n_features, separation)
        row, column = rng.integers(noise.shape)
        noise[row, column] = rng.choice([-8, 8])
        X = (noise + centres) * 10.0 ** rng.integers(-6, 6, n_features)
        found = explain_outliers(similarity_map(X, metric=metric), LABELS)
        hits += (found.rows[0], found.features[0][0]) == (row, f"x{column}")
    assert hits >= 95


@pytest.mark.parametrize("metric", METRICS)
def test_a_stripe_in_the_map_is_found_though_no_single_value_is_wild(metric):
    X = np.random.default_rng(0).normal(size=(85, 60)) * 0.02 + 0.02
    X[:, 40:] *= 0.1
    X[30, :40] = -0.03 if metric != "magnitude" else 0.07
    found = explain_outliers(similarity_map(X, metric=metric, scale="none"), n_features=20)
    assert found.rows[0] == 30
    assert found.map_scores[0] > 4 > found.value_scores[0]
    assert all(int(name[1:]) < 40 for name in found.features[0])


def test_outliers_do_not_hide_each_other():
    noise, centres = cohort(np.random.default_rng(1))
    noise[:4, 3] = [10, 11, 12, 1e6]
    found = explain_outliers(similarity_map(noise + centres, order_by=LABELS), top=4)
    assert found.rows.tolist() == [3, 2, 1, 0]


def test_a_sample_is_judged_against_its_own_class_in_the_original_units():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"F0": rng.normal(120, 5, 60), "HNR": rng.normal(20, 2, 60)})
    table["sex"] = ["m", "f"] * 30
    table.loc[1::2, "F0"] += 100
    table.loc[10, "F0"] = 220
    table.index = table.index.map("S{}".format)
    found = explain_outliers(similarity_map(table, order_by="sex"), top=2)
    first = found.to_frame().loc[1]
    assert first[["sample", "class", "feature_1", "value_1"]].tolist() == ["S10", "m", "F0", 220]
    assert first["typical_1"] == table["F0"][::2].median()
    assert "1. S10 (m)" in repr(found)


def test_rows_that_share_a_name_are_told_apart():
    table = pd.DataFrame({"F0": [1, 2, 90, 3, 4]}, index=list("abaca"))
    found = explain_outliers(similarity_map(table, metric="euclidean"))
    assert found.row_labels[0] == "a, row 2"
    assert sorted(found.row_labels) == ["a, row 0", "a, row 2", "a, row 4", "b, row 1", "c, row 3"]


def test_the_order_of_the_map_changes_nothing():
    rng = np.random.default_rng(3)
    X = sum(cohort(rng))
    plain = explain_outliers(similarity_map(X), LABELS, top=85)
    shuffled = explain_outliers(similarity_map(X, order_by=rng.permutation(85)), LABELS, top=85)
    assert plain.to_frame().equals(shuffled.to_frame())


def test_a_graded_sort_key_is_not_taken_for_classes():
    X = sum(cohort(np.random.default_rng(4)))
    found = explain_outliers(similarity_map(X, order_by=np.arange(85) // 2))
    assert set(found.classes) == {"all"}


def test_numbers_that_figures_draw_as_classes_are_classes():
    X = sum(cohort(np.random.default_rng(4)))
    found = explain_outliers(similarity_map(X, order_by=np.arange(85) % 10), top=85)
    assert set(found.classes) == set(range(10))


def test_a_large_class_is_judged_like_a_small_one():
    X = np.random.default_rng(5).normal(size=(5000, 30))
    X[4500] = 3
    found = explain_outliers(similarity_map(X, metric="euclidean"))
    assert found.rows[0] == 4500
    assert found.map_scores[0] > 2 * found.map_scores[1:].max()


@pytest.mark.parametrize("metric", METRICS)
def test_duplicates_give_finite_scores(metric):
    X = np.ones((20, 3))
    assert_allclose(explain_outliers(similarity_map(X, metric=metric)).scores, 0)
    X[6, 1] = 2
    found = explain_outliers(similarity_map(X, metric=metric))
    assert np.isfinite(found.scores).all()
    assert (found.rows[0], found.features[0][0]) == (6, "x1")


def test_classes_too_small_to_judge_are_named():
    m = similarity_map(np.random.default_rng(6).normal(size=(7, 2)))
    found = explain_outliers(m, list("aabbbbc"))
    assert sorted(found.rows) == [2, 3, 4, 5]
    assert "Too small to judge: a, c" in repr(found)
    with pytest.raises(InputError, match="at least 3 samples"):
        explain_outliers(m, list("aabbccd"))


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match=r"similarity_map\(X\); got ndarray"):
        explain_outliers(np.eye(4))
    with pytest.raises(InputError, match="4 rows in X but 3"):
        explain_outliers(similarity_map(np.eye(4)), [1, 1, 1])


def test_names_stay_text_in_a_notebook():
    table = pd.DataFrame(np.eye(4), columns=["<script>", "b", "c", "d"])
    assert "<script>" not in explain_outliers(similarity_map(table))._repr_html_()
