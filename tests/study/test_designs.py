"""Tables as clinicians keep them: odd ids, small classes, matched pairs, several strata."""

import json

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, load_dataset, load_result, run_study
from simmap.cli import main
from simmap.datasets import synthetic_cohort
from simmap.search._scoring import surprises

QUICK = {"sizes": 1, "metrics": "magnitude", "n_permutations": 19}
BARE = {**QUICK, "n_permutations": 0, "n_folds": 0}


@pytest.fixture
def table():
    rng, is_ill = np.random.default_rng(0), np.arange(40) >= 20
    frame = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcd"))
    frame["a"] += 3 * is_ill
    people = {"age": rng.integers(40, 80, 40), "sex": rng.choice(["F", "M"], 40)}
    return frame.assign(y=np.where(is_ill, "PD", "HC"), **people)


def test_a_few_who_came_back_do_not_make_a_study_of_change(table):
    table = table[list("abcd")].assign(id=[f"P{number}" for number in [*range(37), 0, 1, 2]])
    study = run_study(
        load_dataset(table.assign(s=table["a"] + table["b"]), graded="s", subjects="id"), **QUICK
    )
    assert (study.design.within, len(study.design.subjects), study.p_value) == (False, 34, 0.05)
    assert any(note.is_warning and "'P0', 'P1' and 'P2'" in note for note in study.notes)


def test_a_few_treated_among_many_controls_are_still_compared_with_themselves(table):
    table["id"] = [f"P{number}" for number in [*range(28), *np.repeat(range(28, 34), 2)]]
    table["y"] = ["control"] * 28 + ["pre", "post"] * 6
    table["sex"] = "F"
    table.loc[28:, list("abcd")] += np.repeat(np.random.default_rng(1).normal(0, 9, (6, 4)), 2, 0)
    design = run_study(load_dataset(table, classes="y", subjects="id"), **BARE).design
    assert (design.within, len(design.subjects)) == (True, 6)


@pytest.mark.parametrize(("first", "adjust"), [(2, ()), (0, "age")])
def test_matched_pairs_may_have_gaps_and_covariates(table, first, adjust):
    pairs = table.assign(pair=np.arange(40) % 20)[first:]
    study = run_study(load_dataset(pairs, classes="y", strata="pair", adjust=adjust), **QUICK)
    assert (study.best.names[0], study.p_value, study.tests[0].n_strata) == (("a",), 0.05, 20)


def test_strata_that_vary_within_a_subject_are_adjusted_for(table):
    table = table.assign(id=np.arange(40) // 2 + 1, task=["vowel", "text"] * 20)
    table["a"] += 50 * (table["task"] == "text")
    study = run_study(load_dataset(table, classes="y", strata="task"), **QUICK)
    assert (study.best.names[0], study.p_value, study.tests[0].n_subjects) == (("a",), 0.05, 20)


def test_two_patients_give_wide_intervals(table):
    table["a"] += 9 * (table["y"] == "PD")
    study = run_study(load_dataset(table[:22], classes="y"), **QUICK)
    assert study.held_out.score == 1
    assert study.held_out.interval[0] < 0.7
    assert study.effects()["ci_low"].item() < 0


def test_a_matrix_that_varies_within_subjects_is_tested_as_advised(table):
    table["id"] = np.arange(40) // 2 + 1
    options = {"matrix": np.abs(np.subtract.outer(*[table["a"].to_numpy()] * 2))}
    with pytest.raises(InputError, match="per_subject='mean'"):
        run_study(load_dataset(table, **options), **QUICK)
    assert run_study(load_dataset(table, per_subject="mean", **options), **QUICK).p_value == 0.05


@pytest.mark.parametrize("graded", [False, True])
def test_units_signs_names_and_order_change_no_adjusted_list(table, graded):
    table["s"] = (table["a"] - table["b"]).round()
    other = table.assign(a=5 - 900 * table["a"], c=table["c"] / -70, s=-table["s"])
    other = other.assign(
        age=2020 - other["age"], y=other["y"] == "HC", sex=1 * (other["sex"] == "F")
    )
    label = {"graded": "s"} if graded else {"classes": "y", "exclude": "s"}
    ours, theirs = (
        run_study(load_dataset(each, adjust="age,sex", **label), n_permutations=0, n_folds=0)
        for each in (table, other.sample(frac=1, random_state=0).reset_index(drop=True))
    )
    assert ours.choice == theirs.choice
    assert [each.names for each in ours.searches] == [each.names for each in theirs.searches]


@pytest.mark.parametrize("strata", ["site", "sex,site"])
def test_rows_are_placed_in_any_strata(table, strata):
    table["site"] = [1.0, 2.0] * 20
    study = run_study(load_dataset(table, classes="y", strata=strata), **BARE)
    typed = table.assign(site=table["site"].astype(int), sex=table["sex"].str.lower())
    pd.testing.assert_frame_equal(study.place(typed), study.place(table))
    assert (study.place(typed)["prediction"] == table["y"]).mean() > 0.8


def test_one_row_may_come_in_any_form(table):
    study = run_study(load_dataset(table, classes="y", adjust="age,sex"), **BARE)
    row, expected = table.iloc[30], study.place(table)["score"][30]
    for form in row, row.to_dict(), [row.to_dict()]:
        assert study.place(form)["score"].item() == expected


def test_new_rows_subjects_are_found_in_their_ids_as_the_studys_were(table):
    table = table.assign(y=["pre", "post"] * 20, sex="F")
    table["file"] = [f"P{row // 2}_{phase}.wav" for row, phase in enumerate(table["y"])]
    study = run_study(load_dataset(table, classes="y"), **BARE)
    stranger = table[:2].assign(file=["P77_pre.wav", "P77_post.wav"])
    assert study.place(table[:1])["score"].item() == study.place(stranger)["score"].iloc[0]


def test_the_command_takes_the_options_that_its_errors_name(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study = run_study(load_dataset(table, classes="y"), **BARE)
    study.save("study.json")
    (tmp_path / "new.csv").write_text("id;a\nJörg;2,125\n", encoding="cp1252")
    words = ["place", "study.json", "new.csv", "--json"]
    for more in ["--encoding", "cp1252"], ["--decimal", ","]:
        with pytest.raises(SystemExit, match=r"[12]"):
            main(words)
        assert more[0] in capsys.readouterr().err
        words += more
    with pytest.raises(SystemExit, match="0"):
        main(words)
    [row] = json.loads(capsys.readouterr().out)["rows"]
    assert (row["id"], row["score"]) == ("Jörg", study.place({"a": 2.125})["score"].item())


def test_a_damaged_study_is_refused_when_it_is_opened_or_else_works(table, tmp_path):
    path = tmp_path / "study.json"
    run_study(load_dataset(table, classes="y", adjust="age,sex"), **QUICK).save(path)
    text = path.read_text()
    whole = json.loads(text)
    places = [(None, key) for key in whole]
    places += [(k, key) for k, part in whole.items() if isinstance(part, dict) for key in part]
    crashes = []
    for number, (outer, key) in enumerate(places):
        document = json.loads(text)
        part = document[outer] if outer else document
        part[key] = (None, "x", [], [[1]], -3)[number % 5]
        path.write_text(json.dumps(document))
        try:
            study = load_result(path)
            study.to_dict(), study.to_frame(), study.predictions(), study.place(table[:1])
        except InputError:
            continue
        except Exception as error:
            crashes.append((outer, key, part[key], repr(error)))
    assert not crashes


def test_one_outlier_does_not_hide_a_clear_effect():
    data = load_dataset(synthetic_cohort(), classes="group", exclude="severity")
    effects = run_study(data, **BARE | {"sizes": 3}, include="jitter_percent").effects()
    assert effects.loc["jitter_percent", "ci_low"] > 1
    assert not effects.loc["jitter_percent", "passenger"]


def test_a_score_is_judged_apart_from_all_that_the_covariates_say_of_it(table):
    table["s"] = table["age"] + 5 * table["b"]
    design = run_study(load_dataset(table, graded="s", adjust="age"), **BARE).design
    assert abs(np.corrcoef(surprises(design)[:, 0], table["age"])[0, 1]) < 1e-9
    assert np.corrcoef(surprises(design)[:, 0], table["b"])[0, 1] > 0.7
