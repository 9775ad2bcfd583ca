"""A frame loads as its file does, and new rows as the first ones did."""

import json

import numpy as np
import pandas as pd
import pytest

from simmap import DataWarning, InputError, load_dataset
from simmap.loading import read_new_rows

FORMS = {
    "columns": lambda frame: frame,
    "named index": lambda frame: frame.set_index("speaker"),
    "index and column": lambda frame: frame.set_index("speaker", drop=False),
    "text index": lambda frame: frame.set_index("speaker").rename_axis(None),
    "two levels": lambda frame: frame.set_index(["speaker", "status"]),
    "nullable": lambda frame: frame.convert_dtypes(),
    "categories": lambda frame: frame.astype({"status": "category"}),
    "polars": lambda frame: pytest.importorskip("polars").DataFrame(frame.to_dict("list")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_what_its_file_gives(load, voices, form):
    expected, before = load(voices, classes="status"), voices.copy()
    data = load_dataset(FORMS[form](voices), classes="status")
    pd.testing.assert_frame_equal(data.X, expected.X, check_index_type=False)
    np.testing.assert_array_equal(data.target.values, expected.target.values)
    pd.testing.assert_frame_equal(voices, before)


def test_a_frame_without_ids_keeps_its_own_index(voices):
    part = voices.iloc[::3, 2:]
    pd.testing.assert_frame_equal(load_dataset(part).X, part)


def test_an_array_takes_labels_by_position(voices):
    X = voices.iloc[:, 2:].to_numpy()
    data = load_dataset(X, meta=voices["status"], by_position=True, classes="status")
    np.testing.assert_array_equal(data.X, X)
    with pytest.raises(InputError, match=r"takes a column's name.*by_position=True"):
        load_dataset(X, classes=voices["status"])


def test_a_warning_points_at_the_users_line(voices):
    with pytest.warns(DataWarning, match="exclude='code'") as caught:
        load_dataset(voices.assign(code2=0.5, code=[0.5] * 20 + [1.5] * 20), classes="status")
    assert caught[0].filename == __file__


def test_saved_settings_load_the_same_again(save, voices):
    data = load_dataset(path := save(voices), classes="status", exclude=pd.Index(["HNR"]))
    again = load_dataset(path, **json.loads(json.dumps(dict(data.settings))))
    assert list(again.X) == list(data.X) == ["F0", "Jitter (%)"]


def test_one_new_row_needs_no_label(save, voices):
    path = save(voices.assign(site=[1, 2] * 20), sep=";", decimal=",")
    data = load_dataset(path, classes="status", adjust="site", decimal=",")
    new = voices[3:4].drop(columns="status").assign(site=2.0)
    rows = read_new_rows(
        save(new, "new.csv", sep=";", decimal=","), data.settings, ["HNR"], ["site"]
    )
    assert rows.to_dict("index") == {
        "s03": {"HNR": voices["HNR"][3], "site": data.covariates["site"]["s03"]}
    }
    with pytest.raises(InputError, match="lacks 'HNR'"):
        read_new_rows(new.drop(columns="HNR"), data.settings, ["F0", "HNR"])
    with pytest.raises(InputError, match="'F0' has no value in row 3"):
        read_new_rows(new.assign(F0=np.nan), data.settings, ["F0"])


def test_a_row_of_means_is_refused_in_a_frame_too(voices):
    X = voices.set_index("speaker").iloc[:, 1:]
    X.loc["Mittel"] = X.mean()
    for source, transpose in (X, False), (X.T, True):
        with pytest.raises(InputError, match="means"):
            load_dataset(source, transpose=transpose)


def test_a_labelled_scale_counts_by_its_numbers_on_request(voices, tmp_path):
    grades = np.resize([0, 1, 5, 9], 40)
    words = {"grade": {0: "none", 1: "mild", 5: "severe", 9: "unknown"}}
    table = voices.iloc[:, :4].assign(grade=grades)
    table.to_stata(path := tmp_path / "voices.dta", write_index=False, value_labels=words)
    assert list(load_dataset(path).X) == ["F0", "HNR"]
    for where in "grade < 9", "grade != unknown", "grade <= severe":
        data = load_dataset(path, features="grade", where=where)
        np.testing.assert_array_equal(data.X["grade"], grades[grades < 9])
    data = load_dataset(path, graded="grade", missing_code=9, missing="drop-rows")
    assert data.target.labels.levels.tolist() == [0, 1, 5]


def test_new_rows_take_the_studys_subject_pattern_and_no_code(voices):
    data = load_dataset(voices, subjects="speaker", subject_pattern="s[0-9]")
    rows = read_new_rows(voices[9:11], data.settings, ["F0"], ["speaker"])
    assert rows["speaker"].to_dict() == {"s09": "s0", "s10": "s1"}
    with pytest.raises(InputError, match="'F0' has -999"):
        read_new_rows(voices[:1].assign(F0=-999), data.settings, ["F0"])
