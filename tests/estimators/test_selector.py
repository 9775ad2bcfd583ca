import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from simmap import InputError, estimators, search_subsets, targets
from simmap.estimators import SubsetSelector
from tests.cohorts import assert_same_list, cohort


@parametrize_with_checks([SubsetSelector(), SubsetSelector(1, metric="magnitude", method="beam")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_keeps_the_searchs_best_features_by_name():
    X, labels, _ = cohort(effect=3)
    selector = SubsetSelector(3, metric="magnitude", include=["f5"]).set_output(transform="pandas")
    assert selector.fit_transform(X, labels).equals(X[["f0", "f1", "f5"]])
    expected = search_subsets(X, targets.classes(labels), 3, metric="magnitude", include=[5])
    assert_same_list(selector.result_, expected)
    assert selector.result_.names[0] == ("f0", "f1", "f5")


@pytest.mark.parametrize(
    ("y", "target", "kind"),
    [
        (np.arange(30) % 3, "auto", targets.ClassTarget),
        (np.arange(30) % 3 * 1.0, "auto", targets.ClassTarget),
        (list("ab" * 15), "auto", targets.ClassTarget),
        (np.arange(30) % 3 / 2, "auto", targets.GradedTarget),
        (np.arange(30) % 25, "auto", targets.GradedTarget),
        (np.arange(30) % 25, "classes", targets.ClassTarget),
        (np.arange(30) % 3, "graded", targets.GradedTarget),
    ],
)
def test_y_is_read_as_classes_or_as_scores(y, target, kind):
    assert type(SubsetSelector(target=target).fit(cohort()[0], y).result_.target) is kind


def test_labels_in_another_order_are_refused():
    X, _, _ = cohort()
    with pytest.raises(InputError, match="index"):
        SubsetSelector().fit(X, (X["f0"] > 0).iloc[::-1])


def test_it_is_tuned_in_a_pipeline_with_grouped_folds():
    X, labels, subjects = cohort(40, rows_each=2, effect=3)
    pipeline = make_pipeline(SubsetSelector(), LogisticRegression())
    grid = GridSearchCV(pipeline, {"subsetselector__size": [1, 2]}, cv=GroupKFold(3))
    assert grid.fit(X, labels, groups=subjects).best_score_ > 0.9


def test_without_scikit_learn_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match=r'pip install "scikit-learn>='):
        estimators.__getattr__("SubsetSelector")
