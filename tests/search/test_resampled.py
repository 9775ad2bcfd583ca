"""Stability and the held-out score."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from simmap import InputError, permutation_test, search_subsets, stability, targets
from simmap._core.features import Features
from simmap._core.seeds import draw_seed
from simmap.search import held_out_score
from simmap.search._resampling import Subjects, usable_draw
from tests.cohorts import TARGET_KINDS, cohort, target_of


def folds_of(X, target, subjects, n_folds, rng):
    units = Subjects.of(Features.from_table(X), subjects)
    return units.folds(target, n_folds, np.random.default_rng(draw_seed(rng)))


@pytest.mark.parametrize("kind", TARGET_KINDS)
def test_planted_features_are_stable_and_predict_held_out_subjects(kind):
    X, labels, subjects = cohort(60, rows_each=2, effect=5)
    question = X, target_of(kind, labels, subjects), 2
    stable = stability(*question, n_resamples=20, subjects=subjects, rng=0)
    assert stable.frequencies[:2].min() >= 0.9
    assert stable.frequencies.sum() == pytest.approx(2)
    assert set(stable.to_frame()["feature"][:2]) == {"f0", "f1"}
    held_out = held_out_score(*question, subjects=subjects, rng=0)
    assert held_out.score > held_out.chance + 0.45


def test_stability_searches_half_of_each_classs_subjects_anew():
    X, _, subjects = cohort(12, rows_each=np.arange(12) % 3 + 1)
    labels = subjects < 3
    result = stability(X, targets.classes(labels), 2, n_resamples=15, subjects=subjects, rng=4)
    units = Subjects.of(Features.from_table(X), subjects)
    counts = np.zeros(8)
    for number in range(15):
        rows = usable_draw(lambda r: units.half(targets.classes(labels), r), draw_seed(4), number)
        kept = np.unique(subjects[rows])
        assert (np.sum(kept < 3), np.sum(kept >= 3)) == (2, 5)
        assert len(rows) == np.isin(subjects, kept).sum()
        counts[search_subsets(X.iloc[rows], targets.classes(labels[rows]), 2).subsets[0]] += 1
    np.testing.assert_array_equal(result.frequencies, counts / 15)
    assert np.count_nonzero(counts) > 2


def test_too_few_rows_to_resample_are_named():
    with pytest.raises(InputError, match="too few rows or subjects to resample"):
        stability(np.eye(4), targets.classes([0, 0, 1, 1]), 1)


def test_folds_keep_subjects_whole_and_spread_each_class():
    X, _, subjects = cohort(23, rows_each=3)
    labels = subjects % 5 == 0
    folds = folds_of(X, targets.classes(labels), subjects, 5, rng=0)
    assert all(len(set(folds[subjects == each])) == 1 for each in range(23))
    assert np.bincount(folds[labels]).tolist() == [3] * 5


@pytest.mark.parametrize("kind", ["classes", "graded"])
def test_a_fold_is_scored_as_by_hand(kind):
    X, labels, subjects = cohort(40, rows_each=2, effect=1)
    X, target = X.to_numpy(), target_of(kind, labels, subjects)
    options = {"metric": "euclidean", "scale": "standard"}
    result = held_out_score(X, target, 3, n_folds=4, subjects=subjects, rng=2, **options)
    folds = folds_of(X, target, subjects, 4, rng=2)
    for fold in range(4):
        seen, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        subset = search_subsets(X[seen], target.take(seen), 3, **options).subsets[0]
        known = X[seen][:, subset]
        scaled = (X[:, subset].clip(known.min(0), known.max(0)) - known.mean(0)) / known.std(0)
        distances = cdist(scaled[held], scaled[seen])
        if kind == "classes":
            to_0, to_1 = (distances[:, labels[seen] == each].mean(1) for each in (0, 1))
            expected = roc_auc_score(labels[held], to_0 - to_1)
        else:
            nearness = distances @ (0.5 - target.take(seen).positions)
            expected = spearmanr(nearness, target.positions[held]).statistic
        np.testing.assert_array_equal(result.subsets[fold], subset)
        assert result.scores[fold] == pytest.approx(expected)


@pytest.mark.parametrize("kind", TARGET_KINDS)
def test_on_noise_the_held_out_score_is_at_chance(kind):
    margins = []
    for seed in range(40):
        X, labels, subjects = cohort(20, 50, rows_each=2, seed=seed)
        target = target_of(kind, labels, subjects)
        result = held_out_score(X.to_numpy(), target, 2, subjects=subjects, rng=seed)
        margins.append(result.score - result.chance)
    assert abs(np.mean(margins)) < 0.1


def test_rows_of_one_subject_in_several_folds_would_flatter_noise():
    tables = [cohort(20, 50, rows_each=4, seed=seed) for seed in range(10)]
    scores = [held_out_score(X, targets.classes(y), 2, rng=0).score for X, y, _ in tables]
    assert np.mean(scores) > 0.7


def test_a_fold_of_one_class_is_left_out_and_counted():
    X, _, _ = cohort(20)
    result = held_out_score(X, targets.classes(np.arange(20) < 3), 2, rng=0)
    assert np.isnan(result.scores).sum() == 2
    assert "in 3 of 5 folds" in result.summary


@pytest.mark.parametrize(
    ("n_folds", "message"), [(1, "at least 2"), (30, "Use fewer folds"), (31, "cannot fill")]
)
def test_an_unusable_number_of_folds_is_named(n_folds, message):
    X, labels, _ = cohort()
    with pytest.raises(InputError, match=message):
        held_out_score(X, targets.classes(labels), 2, n_folds=n_folds)


@pytest.mark.parametrize(
    ("call", "field"),
    [(permutation_test, "null_errors"), (stability, "subsets"), (held_out_score, "scores")],
)
def test_the_recorded_seed_repeats_a_run(call, field):
    X, labels, _ = cohort()
    first = call(X, targets.classes(labels), 2)
    again = call(X, targets.classes(labels), 2, rng=first.seed)
    np.testing.assert_array_equal(getattr(again, field), getattr(first, field))
