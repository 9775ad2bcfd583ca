"""Synthetic tables on which a plausible default once answered the wrong question."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simmap import DesignWarning, InputError, load_dataset, run_study, search_subsets, targets
from tests import planted
from tests.cohorts import TARGET_KINDS, cohort, target_of

CASES = Path(__file__).with_name("cases")


def study_of(name, sizes="auto", n_permutations=39, **options):
    label = {} if options.keys() & {"classes", "graded"} else {"classes": "status"}
    data = load_dataset(CASES / f"{name}.csv", **label, **options)
    return run_study(data, sizes=sizes, n_permutations=n_permutations)


@pytest.mark.parametrize(
    ("name", "label", "features"),
    [
        ("spikes", "y", {"a", "b", "c", "d"}),
        ("copies", "status", {"a", "b", "c", "d"}),
        ("opposite_directions", "status", {"up1", "up2", "down1", "down2"}),
    ],
)
def test_both_metrics_find_the_four_true_features(name, label, features):
    for search in study_of(name, 4, 0, classes=label).searches:
        assert {each.partition("_")[0] for each in search.names[0]} == features


def test_the_directions_are_recorded_and_shown():
    magnitude = study_of("opposite_directions", 4, 0).searches[1]
    turned = dict(zip(magnitude.feature_names, magnitude.directions, strict=True))
    assert turned["up1"] == turned["up2"] == -turned["down1"] == -turned["down2"]
    assert magnitude.high_end == ("PD" if turned["up1"] > 0 else "HC")
    assert magnitude.labels[0].count("(reversed)") == 2


@pytest.mark.parametrize("sizes", ["auto", range(1, 6)])
def test_the_true_size_is_chosen(sizes):
    study = study_of("four_features", sizes)
    assert study.best.names[0] == ("f0", "f1", "f2", "f3")
    assert study.held_out.score > 0.9


def test_five_vowels_of_eight_speakers_are_no_finding():
    study = study_of("five_vowels_each")
    assert study.tests[0].n_subjects == 8
    assert study.p_value > 0.05


@pytest.mark.parametrize(
    ("name", "allowing"),
    [
        ("sex_only", {"strata": "sex"}),
        ("sex_only", {"adjust": "sex"}),
        ("age_only", {"adjust": "age"}),
    ],
)
def test_a_pure_confound_is_found_out_and_then_shows_nothing(name, allowing):
    with pytest.warns(DesignWarning, match=f"differ in '{name[:3]}' .*adjust="):
        assert study_of(name).held_out.score > 0.7
    study = study_of(name, **allowing)
    assert study.p_value > 0.05
    assert study.held_out.interval[0] < 0.5 < study.held_out.interval[1]
    assert study.covariates_score > 0.75
    assert not any(note.is_warning for note in study.notes)


@pytest.mark.parametrize("covariate", ["sex", "age"])
def test_adjusting_leaves_the_true_feature(covariate):
    study = study_of(f"{covariate}_and_jitter", adjust=covariate)
    assert (study.best.names[0], study.p_value) == (("jitter",), 1 / 40)


def test_strata_of_single_rows_are_refused():
    with pytest.raises(InputError, match="adjust"):
        study_of("age_only", strata="age")


def test_a_score_that_only_splits_the_groups_says_so():
    assert any(
        "where=" in note for note in study_of("controls_scored_zero", 2, 0, graded="updrs").notes
    )
    assert study_of("controls_scored_zero", graded="updrs", where='status == "PD"').p_value > 0.05


@pytest.mark.parametrize(
    ("name", "options", "feature"),
    [
        ("before_after", {"classes": "phase", "subjects": "id"}, "f0"),
        ("visits", {"graded": "updrs", "subjects": "subject"}, "tracks_change"),
    ],
)
def test_a_label_that_changes_is_studied_within_subjects(name, options, feature):
    study = study_of(name, **options)
    assert (study.best.names[0], study.p_value) == ((feature,), 1 / 40)
    assert "within 20 subjects" in repr(study)


def test_an_id_is_never_the_best_feature():
    frame = planted.columns(np.random.default_rng(0).normal(size=(60, 5)))
    data = load_dataset(frame.assign(PatientID=range(100, 160), y=np.arange(60) // 30), classes="y")
    assert run_study(data, n_permutations=19, n_folds=0).p_value > 0.05


@pytest.mark.parametrize("seed", range(4))
def test_signs_units_class_names_and_row_order_change_no_list(seed):
    rng, frame = (
        np.random.default_rng(seed),
        planted.four_features(seed, 60).iloc[:, np.r_[:12, -1]],
    )
    frame["f0"] = frame["f0"].round().clip(0, 1)
    other = frame.drop(columns="y") * rng.choice([-1e3, -1, 0.01], 12) + rng.normal(size=12)
    other = other.assign(y=frame["y"].map({0: "well", 1: "ill"})).sample(frac=1, random_state=seed)
    one, two = (
        run_study(planted.dataset(each, classes="y"), n_permutations=0, n_folds=0)
        for each in (frame, other)
    )
    assert [each.names for each in one.searches] == [each.names for each in two.searches]
    assert one.choice == two.choice


@pytest.mark.parametrize("kind", [*TARGET_KINDS, "three classes"])
def test_magnitude_finds_opposite_features_under_every_target(kind):
    X, labels, subjects = cohort(60, 8, effect=3)
    target = target_of(kind.split()[-1], labels, subjects)
    if kind == "three classes":
        target = targets.classes(np.digitize(X["f0"] + X["f1"], [1, 5]))
    rows, signs = np.random.default_rng(0).permutation(60), np.array([1, -1] * 4)
    plain = search_subsets(X.to_numpy(), target, 2, metric="magnitude")
    turned = search_subsets((X * signs).to_numpy()[rows], target.take(rows), 2, metric="magnitude")
    assert plain.names[0] == ("x0", "x1")
    assert turned.names == plain.names
    np.testing.assert_array_equal(turned.directions, plain.directions * signs)
    np.testing.assert_allclose(turned.errors, plain.errors, rtol=1e-10)
    by_hand = search_subsets(
        X * plain.directions, target.take(np.arange(60)), 2, metric="magnitude", orient=False
    )
    np.testing.assert_allclose(by_hand.errors, plain.errors, rtol=1e-10)
    np.testing.assert_allclose(by_hand.map().values, plain.map().values, atol=1e-12)


def test_the_papers_method_stays():
    data = load_dataset(pd.read_csv(CASES / "opposite_directions.csv"), classes="status")
    study = run_study(data, sizes=2, paper=True, n_permutations=0, n_folds=0)
    for search, scale in zip(study.searches, ("centered", "symmetric"), strict=True):
        settings = search.settings
        assert (settings.loss, settings.scale, settings.balance) == ("absolute", scale, False)
        assert (settings.orient, settings.n_winsorized) == (False, 0)
