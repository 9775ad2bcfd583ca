"""The way out that a message names is taken, and leads to the clean table."""

import numpy as np
import pandas as pd
import pytest

from simmap import InputError

FEATURES = ["F0", "HNR", "Jitter (%)"]


@pytest.fixture
def follow(load):
    def follow(table, options, message, **advice):
        with pytest.raises(InputError, match=message):
            load(table, **options)
        return load(table, **options | advice)

    return follow


def test_advice_on_columns_and_rows(follow, voices):
    data = follow(voices, {"classes": "status", "pool": "PD"}, "pool='pooled=HC,PD'", pool="ill=PD")
    assert data.target.labels.levels.tolist() == ["HC", "ill"]
    ages = voices.assign(age=np.arange(40) % 9 + 50.5).drop(columns=FEATURES)
    assert list(follow(ages, {}, "name it in features", features="age").X) == ["age"]
    gaps = voices.assign(F0=[-99, *voices["F0"][1:]])
    options = {"missing": "drop-rows", "missing_code": "gap"}
    assert len(follow(gaps, options, "takes numbers or 'none'", missing_code=-99).X) == 39
    assert follow(voices, {"shape": "diverging"}, "goes with graded", graded="F0").target


def test_a_pool_in_the_example_is_one_that_works(follow, voices):
    voices.loc[:9, "status"] = "ALS"
    data = follow(
        voices, {"classes": "status", "pool": "PD"}, "='pooled=HC,PD'", pool="pooled=HC,PD"
    )
    assert data.target.labels.counts.tolist() == [10, 30]


def test_advice_on_subjects_and_strata(follow, voices):
    table = voices.drop(columns="speaker").assign(
        who=np.arange(40) // 2 * 1.5, task=["a", "i"] * 20
    )
    options = {"classes": "status", "per_subject": "mean"}
    assert len(follow(table, options, "needs subjects=", subjects="who").X) == 20
    options |= {"subjects": "who", "strata": "task"}
    assert len(follow(table, options, "one of its values with where", where="task = a").X) == 20
    aged, options = voices.assign(age=np.arange(40) * 1.1), {"classes": "status", "strata": "age"}
    assert list(follow(aged, options, "adjust='age'", strata=(), adjust="age").covariates) == [
        "age"
    ]


def test_advice_on_joins(follow, save, voices):
    table, labels = voices.drop(columns="status"), voices[["speaker", "status"]]
    twice = save(labels.assign(speaker=["x"] * 40).rename(columns={"speaker": "who"}), "twice.csv")
    other = save(labels.assign(old=[f"k{row}" for row in range(40)]), "other.csv")
    for options, message, advice in [
        ({"join": "speaker"}, "join needs meta", {"meta": other}),
        (
            {"meta": twice, "join": "speaker=who"},
            "by_position=True",
            {"join": None, "by_position": True},
        ),
        ({"meta": other, "join": "speaker=old"}, "other columns in join", {"join": "speaker"}),
    ]:
        data = follow(table, {"classes": "status", **options}, message, **advice)
        assert data.target.labels.values.tolist() == voices["status"].tolist()


def test_each_meta_file_takes_one_sheet(follow, tmp_path, voices):
    books = [tmp_path / "status.xlsx", tmp_path / "sex.xlsx"]
    for book in books:
        frame = voices.assign(sex=["f", "m"] * 20)[["speaker", book.stem]]
        frame.to_excel(book, sheet_name="People", index=False)
    options = {"classes": "status", "adjust": "sex", "meta": books, "meta_sheet": "People"}
    data = follow(
        voices.drop(columns="status"), options, "one meta_sheet", meta_sheet=["People"] * 2
    )
    assert list(data.covariates) == ["sex"]


def test_a_matrix_of_speakers_is_paired_once_their_column_is_named(follow, voices):
    table = voices.assign(village=np.repeat(["Aue", "Bel", "Cos", "Dun"], 10))
    names, places = ["Dun", "Aue", "Bel", "Cos"], np.array([7, 0, 1, 3])
    matrix = pd.DataFrame(np.abs(np.subtract.outer(places, places)), names, names)
    data = follow(table, {"matrix": matrix}, "column of ids with id", id="village")
    np.testing.assert_allclose(data.target.values[0, ::10], np.array([0, 1, 3, 7]) / 7)


def test_the_classes_in_numbers_are_a_feature_only_on_request(load, voices):
    voices["ill"] = np.arange(40) // 20
    data = load(voices, classes="status")
    assert list(data.X) == FEATURES
    assert any(note.is_warning and "features='*,ill'" in note for note in data.notes)
    assert "ill" in load(voices, classes="status", features="*,ill").X
