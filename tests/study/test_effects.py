import numpy as np
import pytest
from scipy.stats import spearmanr

from simmap import run_study, search_subsets
from tests import planted

UNTESTED = {"n_permutations": 0, "n_folds": 0}


def effects_of(frame, include, label="classes", **loading):
    data = planted.dataset(frame, **{label: "y"}, **loading)
    return run_study(
        data, sizes=len(include), metrics="cosine", include=include, **UNTESTED
    ).effects()


def test_effects_are_the_textbooks():
    frame = planted.four_features(0)
    effects, (low, high) = effects_of(frame, ["a", "b"]), (frame[frame["y"] == y] for y in (0, 1))
    assert effects["direction"].tolist() == [
        f"{way} in y = 1 than in y = 0" for way in ("higher", "lower")
    ]
    assert effects["median_1"].tolist() == high[["a", "b"]].median().tolist()
    hedges = (high.mean() - low.mean()) / np.sqrt((high.var() + low.var()) / 2) * (1 - 3 / 391)
    np.testing.assert_allclose(effects["effect_size"], hedges[["a", "b"]])
    data = planted.dataset(frame, classes="y")
    pair, alone = (
        search_subsets(data.X, data.target, len(i), include=i).errors[0]
        for i in (["a", "b"], ["b"])
    )
    assert effects["error_increase"]["a"] == pytest.approx(alone - pair)

    frame["y"] = frame["a"] + frame["f0"]
    correlation = effects_of(frame, ["a"], "graded")["rank_correlation"]["a"]
    assert correlation == pytest.approx(spearmanr(frame["a"], frame["y"]).statistic)


def test_an_adjusted_effect_is_the_regressions():
    data = planted.confounded(0, "linear", effect=1)
    row = (
        run_study(data, sizes=1, include="f2", metrics="magnitude", **UNTESTED).effects().loc["f2"]
    )
    age = data.covariates["age"]
    terms = np.column_stack([data.target.labels.codes, age**0, age, age**2])
    slopes, [squares], *_ = np.linalg.lstsq(terms, data.X["f2"])
    assert row["effect_size"] == pytest.approx(slopes[0] / np.sqrt(squares / 116), rel=0.01)
    assert row["passenger"]


def test_an_interval_counts_speakers_and_not_their_rows():
    frame = planted.speakers(0)
    once = effects_of(frame, ["f0"], subjects="subject").iloc[0]
    repeated = effects_of(
        frame.loc[frame.index.repeat(5)].reset_index(drop=True), ["f0"], subjects="subject"
    ).iloc[0]
    assert repeated["ci_high"] - repeated["ci_low"] == pytest.approx(
        once["ci_high"] - once["ci_low"], rel=0.03
    )


def test_intervals_cover_the_truth():
    rows = [
        effects_of(planted.speakers(seed, 3), ["f0"], subjects="subject").iloc[0]
        for seed in range(40)
    ]
    assert np.mean([row["ci_low"] < 0.8 < row["ci_high"] for row in rows]) >= 0.85
    assert np.mean([row["ci_low"] > 0 for row in rows]) > 0.7


def test_passengers_are_marked_and_a_feature_and_its_complement_are_one_finding():
    frame = planted.four_features(0, 200).assign(complement=lambda frame: 1 - frame["c"])
    effects = effects_of(frame, ["a", "b", "c", "complement", "f3"])
    assert effects["passenger"][["a", "b", "f3"]].tolist() == [False, False, True]
    assert effects["passenger"][["c", "complement"]].sum() == 1
    assert effects["near_copies"]["c"] == "complement"


def test_copies_stand_in_and_noise_does_not():
    study = run_study(
        planted.dataset(planted.four_features(1, 300), classes="y"),
        sizes=4,
        metrics="cosine",
        **UNTESTED,
    )
    for name, row in study.effects().iterrows():
        kin = {each for each in study.data.X if each[0] == name[0]} - {name}
        assert set(filter(None, row["near_copies"].split(", "))) == kin
        assert set(filter(None, row["stand_ins"].split(", "))) <= kin
    assert study.effects()["stand_ins"].any()
    assert study.stand_ins.ties[:2] == [True, True]
    assert not all(study.stand_ins.ties)
