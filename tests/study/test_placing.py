import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from simmap import InputError, run_study
from simmap.cli import main
from tests import planted


def table(seed, n_rows=100):
    frame, rng = planted.four_features(seed, n_rows), np.random.default_rng(seed + 1)
    frame["age"], frame["room"] = rng.normal(60, 9, n_rows), rng.choice(["east", "west"], n_rows)
    frame["a"] += frame["age"] / 5 + 3 * (frame["room"] == "east")
    return frame.filter(regex="^[^_]*$").rename(index=f"s{seed}n{{}}".format)


FRESH = table(5, 400)


@pytest.fixture(scope="module", params=["cosine", "magnitude", "euclidean"])
def study(request):
    data = planted.dataset(table(0), classes="y", adjust="age,room", independent_rows=True)
    return run_study(data, sizes=3, metrics=request.param, include="a", n_permutations=0)


def test_fresh_rows_reach_the_held_out_score(study):
    placed = study.place(FRESH)
    low, high = study.held_out.interval
    assert low < roc_auc_score(FRESH["y"], placed["score"]) < high
    assert (placed["prediction"] == FRESH["y"]).mean() > 0.7
    assert (placed["prediction"] == (placed["score"] > 0)).all()
    assert placed["unusual"].mean() < 0.02


def test_one_at_a_time_equals_together(study):
    alone = pd.concat(study.place(FRESH.iloc[[row]]) for row in range(6))
    pd.testing.assert_frame_equal(alone, study.place(FRESH)[:6], check_exact=True)


def test_new_rows_move_no_cell_and_are_judged_by_their_map_values(study):
    both, own = study.map(FRESH[:7]), study.map()
    is_own = both.order < 100
    np.testing.assert_array_equal(both.values[np.ix_(is_own, is_own)], own.values)

    scored = study.best.map(order_by=None, winsorized=True)
    placed, y = study.place(table(0)), table(0)["y"].to_numpy()
    nearer_to_1 = scored.values[:, y == 0].mean(axis=1) - scored.values[:, y == 1].mean(axis=1)
    assert np.corrcoef(nearer_to_1, placed["score"])[0, 1] == pytest.approx(1)
    inside = np.flatnonzero(np.sort(scored.values, axis=1)[:, 1] > 1e-9)
    assert all(placed["nearest"].iloc[row].startswith(f"s0n{row};") for row in inside)


def test_a_wild_row_is_flagged_with_its_cause(study):
    [row] = study.place(FRESH[:1].assign(a=60)).to_dict("records")
    assert row["unusual"]
    assert row["set_apart_by"].startswith("a +")


def test_what_cannot_be_placed_is_named(study):
    with pytest.raises(InputError, match="'age'"):
        study.place(FRESH.drop(columns="age"))
    with pytest.raises(InputError, match="'room' is 'cellar'"):
        study.place(FRESH.assign(room="cellar"))


def test_a_score_is_predicted_in_its_own_units():
    old, new = (each.assign(y=40 + 5 * (each["b"] - each["c"])) for each in (table(0), FRESH))
    placed = run_study(
        planted.dataset(old, graded="y"), sizes=2, n_permutations=0, n_folds=0
    ).place(new)
    assert spearmanr(placed["score"], new["y"]).statistic > 0.9
    assert (placed["prediction"] - new["y"]).abs().mean() < 0.3 * new["y"].std()


def test_within_subjects_a_stranger_needs_several_rows():
    data = planted.drifting(0, effect=3)
    study = run_study(data, sizes=1, n_permutations=0, n_folds=0)
    rows = data.X.assign(subject=data.subjects)[:6]
    known, stranger = study.place(rows), study.place(rows.assign(subject=99, f0=rows["f0"] + 50))
    np.testing.assert_allclose(stranger["score"], known["score"], atol=1e-9)
    assert study.place(rows[:1])["score"].item() == known["score"].iloc[0]
    with pytest.raises(InputError, match="two or more rows"):
        study.place(rows[:1].assign(subject=99))


def test_the_command_places_a_file_in_a_saved_study(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study.save("study.json")
    FRESH[:5].to_csv("new.csv", sep=";", decimal=",", index_label="id")
    with pytest.raises(SystemExit, match="0"):
        main(["place", "study.json", "new.csv", "--json", "-o", "placed.csv"])
    expected = study.place(FRESH[:5])["score"].tolist()
    assert [row["score"] for row in json.loads(capsys.readouterr().out)["rows"]] == pytest.approx(
        expected
    )
    assert pd.read_csv("placed.csv")["id"].tolist() == FRESH.index[:5].tolist()
