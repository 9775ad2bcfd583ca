import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import simmap
from simmap import (
    InputError,
    load_dataset,
    load_result,
    permutation_test,
    run_study,
    search_subsets,
)
from simmap.cli import main
from simmap.search import load_results
from simmap.search._significance import MAX_PERMUTATIONS, Rerun
from simmap.study import _schedule as schedule
from tests import planted
from tests.cohorts import assert_same_list, cohort
from tests.shared_data import data_file

QUICK = {"n_permutations": 19, "sizes": [1, 2]}


def of_kind(kind):
    if kind in ("graded", "classes"):
        return planted.drifting(0, kind, effect=2)
    if kind == "adjusted":
        return planted.confounded(0, "linear", 1.5)
    X, labels, _ = cohort(45, 6, effect=2)
    if kind == "three classes":
        return load_dataset(X.assign(y=np.digitize(X["f0"] + labels, [0.5, 2.5])), classes="y")
    distances = np.abs(np.subtract.outer(*[labels + X["f0"].to_numpy()] * 2))
    return load_dataset(X.assign(site=list("abc") * 15), matrix=distances, adjust="site")


KINDS = ("adjusted", "graded", "classes", "three classes", "matrix")


def test_one_search_is_tested_as_the_single_calls_test_it():
    data = planted.noise(3)
    study = run_study(data, sizes=3, metrics="magnitude", n_permutations=49, n_resamples=5, rng=2)
    question, options = (data.X, data.target, 3), {"metric": "magnitude", "rng": 2}
    assert_same_list(study.best, search_subsets(*question, metric="magnitude"))
    assert study.p_value == permutation_test(*question, n_permutations=49, **options).p_value
    assert study.held_out.score == simmap.held_out_score(*question, **options).score
    assert study.stability.chosen == simmap.stability(*question, n_resamples=5, **options).chosen


@pytest.mark.parametrize("seed", range(3))
def test_the_p_value_is_that_of_rerunning_every_search_in_full(seed):
    data = planted.noise(seed)
    study = run_study(data, sizes=[1, 2, 3], n_permutations=39, n_folds=0, rng=seed)
    _, shuffles = study.design.for_shuffles()
    scores = []
    for result, test in zip(study.searches, study.tests, strict=True):
        search = simmap.search._plan.Search.prepare(
            data.X, data.target, result.settings.size, metric=result.settings.metric
        )
        rerun = Rerun(search, search, shuffles, seed, 0)
        trials = rerun.null_errors((), range(MAX_PERMUTATIONS, MAX_PERMUTATIONS + 20), None)
        errors = np.array([result.errors[0], *rerun.null_errors((), range(39), None)])
        assert test.p_value == np.mean(errors <= errors[0] + 1e-12)
        scores.append((np.mean(trials) - errors) / np.std(trials))
    largest = np.max(scores, axis=0)
    assert study.p_value == np.mean(largest >= largest[0] - 1e-9)


@pytest.mark.parametrize(
    "make",
    [
        planted.noise,
        lambda seed: planted.confounded(seed, planted.CONFOUNDERS[seed % 3]),
        lambda seed: planted.drifting(seed, ("graded", "classes")[seed % 2]),
    ],
)
def test_nothing_is_found_where_there_is_nothing(make):
    studies = [run_study(make(seed), sizes=2, n_permutations=9, rng=seed) for seed in range(24)]
    assert 0.35 < np.mean([study.p_value for study in studies]) < 0.75
    assert abs(np.mean([study.held_out.score - study.held_out.chance for study in studies])) < 0.07


def test_a_count_hands_over_to_the_beam_and_the_shortlist_and_says_so(monkeypatch):
    monkeypatch.setattr(schedule.affordable, "__defaults__", (10**5,))
    monkeypatch.setattr(schedule, "SHUFFLE_STEPS", 1000)
    study = run_study(planted.dataset(planted.four_features(0), classes="y"), n_permutations=19)
    assert [each.exact for each in study.searches[4:]] == [True, True, False, False, False]
    assert any("beam" in note and "magnitude at sizes 3, 4 and 5" in note for note in study.notes)
    assert any("do best alone" in note for note in study.notes)
    assert planted.found_and_others(study.best.names[0])[0] >= 3
    assert study.p_value == 0.05
    noise = [
        run_study(planted.noise(s, 40, 30), metrics="magnitude", n_permutations=9, n_folds=0)
        for s in range(16)
    ]
    assert noise[0].tests[-1].shortlist
    assert 0.35 < np.mean([each.p_value for each in noise]) < 0.75


def test_a_fold_is_adjusted_chosen_and_scored_without_its_own_rows():
    frame = planted.four_features(1, 60).assign(age=np.random.default_rng(1).normal(60, 9, 60))
    study = run_study(
        planted.dataset(frame, classes="y", adjust="age"), sizes=[1, 3], n_permutations=0
    )
    predictions = study.predictions()
    held = (predictions["fold"] == 2).to_numpy()
    without = run_study(
        planted.dataset(frame[~held], classes="y", adjust="age"),
        sizes=[1, 3],
        n_permutations=0,
        n_folds=0,
    )
    assert " + ".join(without.best.names[0]) == study.held_out.to_frame()["features"][2]
    np.testing.assert_allclose(
        without.place(frame[held])["score"], predictions["score"][held], atol=1e-8
    )


def test_the_score_is_the_mean_auc_of_the_predictions():
    study = run_study(
        planted.dataset(planted.four_features(2, 60), classes="y"), sizes=[1, 2], n_permutations=0
    )
    areas = [
        roc_auc_score(fold["truth"], fold["score"])
        for _, fold in study.predictions().groupby("fold")
    ]
    assert study.held_out.score == pytest.approx(np.mean(areas))


def test_a_spike_or_a_copy_of_the_covariate_does_not_bring_it_back():
    rng = np.random.default_rng(0)
    age = rng.normal(size=100)
    frame = planted.columns(rng.normal(size=(100, 3))).assign(
        age=age, y=1 * (age + rng.normal(size=100) > 0)
    )
    frame["f0"] += 1e4 * (age == age.max())
    frame = frame.assign(spike=1.0 * (age == age.min()), copy=3.7 * age + 1)
    study = run_study(
        planted.dataset(frame, classes="y", adjust="age"), n_permutations=0, n_folds=0
    )
    assert study.best.constant_features == ("copy",)
    assert max(study.explained) < 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_study_opens_whole_without_its_table(kind, tmp_path):
    study = run_study(of_kind(kind), n_resamples=3, **QUICK)
    assert study.p_value == 0.05
    study.save(tmp_path / "s.json")
    json.loads((tmp_path / "s.json").read_text(), parse_constant=pytest.fail)
    opened = load_result(tmp_path / "s.json")
    assert (repr(opened), opened.notes, opened.settings) == (
        repr(study),
        study.notes,
        study.settings,
    )
    assert "<table" in opened._repr_html_()
    pd.testing.assert_frame_equal(opened.to_frame(), study.to_frame())
    pd.testing.assert_frame_equal(opened.effects(), study.effects())
    new = study.data.X.assign(**study.data.covariates, subject=study.design.subjects.labels.values)
    pd.testing.assert_frame_equal(opened.place(new), study.place(new))
    assert [each.KIND for each in load_results(tmp_path / "s.json")][:2] == [
        "search",
        "permutation test",
    ]


def test_an_interrupted_study_keeps_what_ended_and_resumes(tmp_path):
    def stop_in_the_shuffles(done, total):
        if total == 19 and done > 0:
            raise KeyboardInterrupt

    data, options = planted.noise(0), {**QUICK, "checkpoint": tmp_path / "run.json"}
    with pytest.raises(KeyboardInterrupt) as caught:
        run_study(data, progress=stop_in_the_shuffles, **options)
    assert (len(caught.value.study.searches), caught.value.study.p_value) == (4, None)
    assert repr(run_study(data, **options)) == repr(run_study(data, **QUICK))
    wider = {"sizes": [1, 2, 3]}
    assert repr(run_study(data, **options | wider)) == repr(run_study(data, **QUICK | wider))


def test_a_tiny_table_keeps_its_search_when_a_test_cannot_be_run():
    frame = pd.DataFrame({"a": [0.1, 0.3, 2.2], "b": [1.5, 0.2, 0.7], "y": ["x", "x", "z"]})
    study = run_study(load_dataset(frame, classes="y"))
    assert (study.best.names[0], study.held_out) == (("a",), None)
    assert any(note.is_warning and "No held-out score" in note for note in study.notes)


@pytest.mark.parametrize(
    ("loading", "options", "message"),
    [
        ({}, {}, "needs a target"),
        ({"classes": "y", "adjust": "ward"}, {}, "follows wholly from 'ward'"),
        ({"classes": "y"}, {"sizes": []}, "at least one size"),
        ({"classes": "y"}, {"metrics": "manhattan"}, "metric must be"),
        ({"classes": "y"}, {"n_folds": 31}, "cannot fill"),
    ],
)
def test_a_mistake_is_named(loading, options, message):
    X, labels, _ = cohort()
    frame = X.assign(y=np.where(labels, "PD", "HC"), ward=np.where(labels, "north", "south"))
    with pytest.raises(InputError, match=message):
        run_study(load_dataset(frame, **loading), **options)


@pytest.mark.parametrize("call", [run_study, search_subsets, permutation_test, simmap.stability])
def test_a_mistyped_option_names_the_call(call):
    with pytest.raises(TypeError, match=rf"^{call.__name__}\(\) .* 'mertic'"):
        call(None, mertic="cosine")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subjects": "ID", "adjust": "Gender"},
        {"strata": "Gender", "exclude": "MFCC*"},
        {"features": "HNR*,PPE", "where": "Recording < 3"},
        {"per_subject": "mean", "id": "ID"},
    ],
    ids=lambda options: ",".join(options),
)
def test_the_command_line_and_python_agree(options, capsys):
    path = data_file("tables/naranjo.csv")
    flags = [
        word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    asked, words = (
        (QUICK, "--size 1,2 --permutations 19") if options else ({"sizes": 2}, "--size 2")
    )
    with pytest.raises(SystemExit, match="0"):
        main(["search", str(path), "--classes", "Status", "--json", *flags, *words.split()])
    printed = json.loads(capsys.readouterr().out)
    with simmap._core.notes.options_spelled(simmap.cli.as_flag):
        study = run_study(load_dataset(path, classes="Status", **options), **asked)
    assert printed == json.loads(json.dumps(study.to_dict(), default=lambda each: each.tolist()))
    assert printed["best"]["p_value"] == (0.05 if options else 0.001)


def test_the_map_command_adjusts_as_the_study_does(tmp_path):
    data = planted.confounded(0, "linear")
    data.X.assign(**data.covariates).to_csv(table := tmp_path / "t.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["map", str(table), "--adjust", "age", "--metric", "cosine", "-o", f"{table}.csv"])
    adjusted = run_study(data, sizes=1, n_permutations=0, n_folds=0).design.features
    drawn = pd.read_csv(f"{table}.csv", index_col=0)
    np.testing.assert_allclose(drawn, simmap.similarity_map(adjusted).values, atol=1e-9)
