import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from simmap import InputError, targets
from tests import reference

SCORES = np.array([3.5, 1, 1, 9, 4, 4, 4, 0])


def pairs(target):
    return squareform(target.values, checks=False)


@pytest.mark.parametrize("shape", targets.SHAPES)
def test_graded_shapes_equal_their_definitions(shape):
    expected = reference.graded_target(SCORES, shape)[0]
    np.testing.assert_array_equal(pairs(targets.graded(SCORES, shape=shape)), expected)


def test_a_fold_of_a_graded_target_is_ranked_afresh():
    rows = [6, 0, 3, 1]
    expected = reference.graded_target(SCORES[rows])[0]
    np.testing.assert_array_equal(pairs(targets.graded(SCORES).take(rows)), expected)


def test_ordered_categories_rank_in_their_own_order():
    grades = pd.Categorical(["mild", "none", "severe", "mild"], ["none", "mild", "severe"], True)
    expected = reference.graded_target([1, 0, 2, 1])[0]
    np.testing.assert_array_equal(pairs(targets.graded(pd.Series(grades))), expected)


def test_classes_may_be_words_and_may_have_one_member():
    labels = ["b", "a", "c", "a"]
    np.testing.assert_array_equal(pairs(targets.classes(labels)), reference.class_target(labels)[0])


def test_a_matrix_is_divided_only_if_it_passes_one():
    small = squareform([0.1, 0.2, 0.4])
    np.testing.assert_array_equal(targets.from_matrix(small).values, small)
    np.testing.assert_allclose(targets.from_matrix(small * 50).values, small / 0.4)
    assert small.flags.writeable


@pytest.mark.parametrize(
    ("make", "values", "cause"),
    [
        (targets.classes, [1, 1, 1], "single class"),
        (targets.classes, [1, 2, 3], "constant"),
        (targets.classes, ["a", None, "b"], "no value in row 1"),
        (targets.classes, ["a", "b", np.nan], "no value in row 2"),
        (targets.classes, pd.Series([1, pd.NA, 2], list("xyz"), "Int64"), "no value in row 'y'"),
        (targets.classes, ["PD", "pd ", "HC"], "differ only by case"),
        (targets.classes, ["a", 1, 1], "text and numbers"),
        (targets.classes, [[1, 2], [1, 2]], "one value per row"),
        (targets.graded, [2, 2, 2], "constant"),
        (targets.graded, ["1", "10", "2"], "needs numbers"),
        (targets.graded, [1, np.nan, 2], "no value in row 1"),
        (targets.from_matrix, np.ones((3, 4)), "square"),
        (targets.from_matrix, squareform([1, 1, 1]), "constant"),
        (targets.from_matrix, squareform([1, -1, 2]), "row 0, column 2"),
        (targets.from_matrix, squareform([1, np.nan, 2]), "row 0, column 2"),
        (targets.from_matrix, [[0, 1, 2], [1, 0, 3], [2, 4, 0]], "not symmetric"),
    ],
)
def test_unusable_targets_name_the_cause(make, values, cause):
    with pytest.raises(InputError, match=cause):
        make(values)
