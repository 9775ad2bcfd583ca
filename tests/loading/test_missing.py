import numpy as np
import pytest

from simmap import InputError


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
