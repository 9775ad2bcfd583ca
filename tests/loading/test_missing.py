import numpy as np
import pytest

from simmap import InputError, load_dataset
from tests.shared_data import data_file


@pytest.fixture
def gappy(voices):
    voices.loc[[12, 30], "HNR"] = np.nan
    return voices


@pytest.mark.parametrize("spelling", ["", "NA", "NaN", "?", "--undefined--", "#DIV/0!", "inf"])
def test_the_error_names_the_rows_of_the_file_and_the_way_out(load, save, gappy, spelling):
    complaint = r"'HNR' has no (finite )?value in rows 14 \('s12'\) and 32 .*missing='drop-rows'"
    with pytest.raises(InputError, match=complaint):
        load(save(gappy, na_rep=spelling))


def test_drop_rows_keeps_labels_and_features_together(load, gappy):
    gappy.loc[3, "status"] = None
    dataset = load(gappy, classes="status", missing="drop-rows")
    kept = gappy.dropna()
    np.testing.assert_array_equal(dataset.row_numbers - 2, kept.index)
    np.testing.assert_array_equal(dataset.features.values, kept.iloc[:, 2:])
    assert dataset.target.labels.values.tolist() == kept["status"].tolist()
    assert "Dropped 3 rows with missing values: rows 5 ('s03'), 14" in dataset.notes[2]


def test_drop_columns_names_what_it_dropped(load, gappy):
    dataset = load(gappy, missing="drop-columns")
    assert dataset.features.names == ("F0", "Jitter (%)")
    assert dataset.notes[-1] == "Dropped 1 column with missing values: 'HNR'."


def test_median_fills_only_the_gaps(load, gappy):
    dataset = load(gappy, missing="median")
    features = gappy.iloc[:, 2:]
    np.testing.assert_array_equal(dataset.features.values, features.fillna(features.median()))
    assert "Filled 2 missing values" in dataset.notes[-1]


@pytest.mark.parametrize("policy", ["error", "median", "drop-columns"])
def test_a_label_is_never_filled_in(load, voices, policy):
    with pytest.raises(InputError, match="'HNR' has no value in row 2 "):
        load(voices.assign(HNR=voices["HNR"][1:]), graded="HNR", missing=policy)


def test_a_gap_in_an_unused_column_drops_no_row(load, gappy):
    assert load(gappy, exclude=("HNR",), missing="drop-rows").features.n_samples == 40


@pytest.mark.parametrize("policy", ["drop-rows", "drop-columns"])
def test_dropping_everything_is_refused(load, voices, policy):
    for at, name in enumerate(voices.columns[2:]):
        voices.loc[at::3, name] = np.nan
    with pytest.raises(InputError, match="median"):
        load(voices, missing=policy)


def test_kept_rows_keep_the_numbers_that_the_file_gives_them(load, voices):
    voices.loc[1, "F0"] = None
    assert load(voices, missing="drop-rows").row_numbers.tolist() == [2, *range(4, 42)]


def test_only_ways_out_that_work_are_advised(load, voices):
    voices.loc[::2, "status"] = None
    voices.loc[1::2, "HNR"] = None
    with pytest.raises(InputError, match=r"pass exclude='HNR' with missing='drop-rows'\.$"):
        load(voices, classes="status")
    for options in {"exclude": "HNR"}, {}:
        assert load(voices, classes="status", missing="drop-rows", **options).X.shape == (20, 2)


MEASURES = {
    "jitter": np.random.default_rng(0).lognormal(size=40),
    "f0": np.random.default_rng(0).integers(90, 250, 40),
    "score": np.random.default_rng(0).integers(0, 40, 40),
    "grade": np.resize([1, 2, 3, 4], 40),
    "slope": np.random.default_rng(0).normal(size=40),
}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        *((name, code) for name in MEASURES for code in (-999, 999, -99, 9999, -9999, 999.9)),
        *[("jitter", -1), ("f0", -1), ("jitter", 99), ("score", 99), ("score", -9), ("grade", 9)],
        *[("grade", 88), ("slope", 9.9e37)],
    ],
)
def test_a_code_far_outside_its_column_is_refused_until_it_is_named(voices, name, code):
    voices[name] = np.where(np.isin(voices.index, [3, 30]), code, MEASURES[name])
    with pytest.raises(InputError, match=f"'{name}' has .* in rows 3 and 30") as refusal:
        load_dataset(voices)
    assert f"missing_code='{code:.10g}' with missing='drop-rows'" in str(refusal.value)
    data = load_dataset(voices, missing_code=f"{code:.10g}", missing="drop-rows")
    np.testing.assert_array_equal(data.X[name], np.delete(MEASURES[name], [3, 30]))
    assert load_dataset(voices, missing_code="none").X[name].iloc[3] == code


def test_a_code_is_advised_for_its_own_column_if_another_has_it_as_a_value(voices):
    voices = voices.assign(f0=np.r_[99, MEASURES["f0"][1:]], grade=np.r_[MEASURES["grade"][1:], 99])
    with pytest.raises(InputError, match="missing_code='grade=99'"):
        load_dataset(voices)
    assert load_dataset(voices, missing_code="grade=99", missing="drop-rows").X.shape[0] == 39


def test_a_code_in_a_score_or_a_covariate_is_refused(voices):
    voices["age"] = np.r_[999, 50 + MEASURES["score"][1:]]
    for options in {"graded": "age"}, {"classes": "status", "adjust": "age"}:
        with pytest.raises(InputError, match="'age' has 999"):
            load_dataset(voices, **options)


def test_real_values_that_look_like_codes_pass(voices):
    rng = np.random.default_rng(0)
    real = {"percent": np.r_[99, 60:99], "sign": [-1, 1] * 20, "step": np.resize([-1, 0, 1], 40)}
    load_dataset(voices.assign(**real, count=np.r_[9, rng.poisson(1, 39)]))
    counts = rng.lognormal(rng.uniform(0, 5, 4000), 1.5, (30, 4000)).round()
    assert (counts.max(axis=0) == 99).any()
    load_dataset(counts)


@pytest.mark.parametrize(
    "name",
    ["naranjo.csv", "parkinsons.data", "sakar2013_train_data.txt", "prostate_ge.mat", "glioma.mat"],
)
def test_no_public_table_is_refused(load, name):
    assert load(data_file(f"tables/{name}")).X.size
