from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from simmap import InputError, permutation_test, search_subsets, targets
from simmap._core.features import Features
from simmap._core.seeds import draw_seed
from simmap.search._design import Design
from simmap.search._resampling import Subjects, usable_draw
from tests.cohorts import TARGET_KINDS, assert_same_list, cohort, target_of
from tests.shared_data import data_file


def shuffles_of(features, target, subjects, strata=None):
    return Design(features, target, Subjects.of(features, subjects), strata).for_shuffles()[1]


def noise_p_values(n_subjects, rows_each, *, grouped=True, kind="classes", n_tables=200):
    p_values = []
    for seed in range(n_tables):
        X, labels, subjects = cohort(n_subjects, 6, rows_each=rows_each, seed=seed)
        options = {"n_permutations": 19, "subjects": subjects if grouped else None, "rng": seed}
        test = permutation_test(X.to_numpy(), target_of(kind, labels, subjects), 2, **options)
        p_values.append(test.p_value)
    return np.array(p_values)


@pytest.mark.parametrize("rows_each", [1, 3, np.arange(20) % 5 + 1], ids=["1", "3", "unequal"])
def test_noise_is_significant_about_one_time_in_twenty(rows_each):
    assert 0.02 <= np.mean(noise_p_values(20, rows_each) <= 0.05) <= 0.09


def test_eight_speakers_with_three_rows_need_subjects():
    assert np.mean(noise_p_values(8, 3, n_tables=40) <= 0.05) <= 0.1
    assert np.mean(noise_p_values(8, 3, n_tables=40, grouped=False) <= 0.05) > 0.5


@pytest.mark.parametrize("kind", TARGET_KINDS)
@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "magnitude"}, {"include": [4]}, {"method": "beam", "beam_width": 1, "top": 1}],
)
def test_the_p_value_is_that_of_rerunning_the_whole_search(kind, options):
    # With these sizes, a shuffle can change how many values are winsorized.
    X, _, subjects = cohort(10, 7, rows_each=[1, 1, 1, 1, 2, 3, 9, 30, 30, 30], seed=3)
    target = target_of(kind, (subjects % 5 == 1) * 1, subjects)
    test = permutation_test(X, target, 3, n_permutations=60, subjects=subjects, rng=5, **options)

    shuffles = shuffles_of(Features.from_table(X), target, subjects)
    shuffled = [usable_draw(shuffles.draw, draw_seed(5), number) for number in range(60)]
    errors = np.array([search_subsets(X, each, 3, **options).errors[0] for each in shuffled])
    assert_same_list(test.result, search_subsets(X, target, 3, **options))
    assert (test.null_errors >= errors).all()
    assert test.p_value == (np.sum(errors <= test.result.errors[0] + 1e-12) + 1) / 61


@pytest.mark.parametrize("kind", TARGET_KINDS)
def test_a_real_link_is_found_for_every_kind_of_target(kind):
    X, labels, subjects = cohort(rows_each=2, effect=4)
    target = target_of(kind, labels, subjects)
    test = permutation_test(X, target, 2, n_permutations=49, subjects=subjects, rng=0)
    assert test.p_value == 0.02


def test_every_way_to_deal_labels_to_subjects_within_strata_is_equally_likely():
    subjects = np.array([5, 0, 1, 1, 2, 3, 2, 2, 4, 5, 6])
    labels, strata = np.isin(subjects, [0, 1, 4]), subjects > 3
    features = Features.from_table(np.eye(len(subjects)))
    shuffles = shuffles_of(features, targets.classes(labels), subjects, features.labels(strata, ""))
    drawn = Counter(tuple(usable_draw(shuffles.draw, 0, n).labels.values) for n in range(900))
    assert set(drawn) == {
        tuple(np.isin(subjects, [*pair, single]))
        for pair in combinations(range(4), 2)
        for single in (4, 5, 6)
    }
    assert chisquare(list(drawn.values())).pvalue > 0.01


def test_strata_discount_a_link_that_they_explain():
    X, sex, _ = cohort(80, effect=5)
    target = targets.classes(sex ^ (np.arange(80) % 8 == 0))
    assert permutation_test(X, target, 2, n_permutations=99, rng=0).p_value == 0.01
    assert permutation_test(X, target, 2, n_permutations=99, strata=sex, rng=0).p_value > 0.05


def test_a_shuffle_that_only_renames_the_classes_ties():
    X, labels, subjects = cohort(2, rows_each=[7, 4], effect=9)
    test = permutation_test(X, targets.classes(labels), 2, n_permutations=40, subjects=subjects)
    assert test.p_value == 1


def test_a_shuffle_that_makes_the_target_constant_is_drawn_again():
    X, _, subjects = cohort(4, rows_each=[1, 2, 2, 2])
    target = targets.graded(subjects == 3, shape="converging-sharp")
    test = permutation_test(X, target, 2, n_permutations=30, subjects=subjects, rng=0)
    assert len(np.unique(test.null_errors)) == 3


def test_the_seed_alone_decides_the_shuffles():
    X, labels, subjects = cohort(rows_each=2)

    def null_errors(**options):
        options = {"n_permutations": 20, "subjects": subjects, "rng": 1} | options
        return permutation_test(X, targets.classes(labels), 2, **options).null_errors.tolist()

    assert null_errors(n_threads=1) == null_errors(n_threads=2, n_permutations=50)[:20]
    assert null_errors() == null_errors(subjects=[f"S{each}" for each in subjects])
    assert null_errors() != null_errors(rng=2)


def test_what_varies_within_a_subject_is_refused_by_name():
    X, labels, numbers = cohort(6, rows_each=2)
    subjects = pd.Series([f"S{each}" for each in numbers], name="speaker")
    odd = pd.Series(np.where(np.arange(12) == 5, 7, labels), name="odd")
    for target in targets.classes(odd), targets.graded(odd):
        with pytest.raises(InputError, match="'odd' varies within subject 'S2' of 'speaker'"):
            permutation_test(X, target, 2, subjects=subjects)
    with pytest.raises(InputError, match="'odd' varies within subject 'S2'"):
        permutation_test(X, targets.classes(labels), 2, subjects=subjects, strata=odd)
    with pytest.raises(InputError, match="matrix varies within subject 'S2'"):
        permutation_test(X, targets.from_matrix(targets.classes(odd).values), 2, subjects=subjects)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_permutations": 0}, "n_permutations must be"),
        ({"subjects": [1, 2]}, "30 rows in X but 2 in 'subjects'"),
        ({"subjects": [1] * 30}, "single subject"),
        ({"strata": [None] * 30}, "'strata' has no value"),
        ({"rng": "seed"}, "rng must be"),
    ],
)
def test_a_mistake_is_named(options, message):
    X, labels, _ = cohort()
    with pytest.raises(InputError, match=message):
        permutation_test(X, targets.classes(labels), 2, **options)


def test_parkinsons_status_is_significant_over_speakers():
    table = pd.read_csv(data_file("tables/naranjo.csv"))
    target = targets.classes(table["Status"])
    test = permutation_test(table.iloc[:, 4:], target, 2, subjects=table["ID"], rng=0)
    assert (test.p_value, test.n_subjects) == (0.001, 80)
