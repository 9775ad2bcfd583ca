"""Which columns become features, and what the user is told about the others."""

import numpy as np
import pytest

from simmap import InputError, load_dataset
from tests.shared_data import data_file

FEATURES = ("F0", "HNR", "Jitter (%)")
RNG = np.random.default_rng(1)


def warnings_of(dataset):
    return [note for note in dataset.notes if note.is_warning and "label" in note]


def test_every_run_says_what_it_used_and_set_aside(load, voices):
    dataset = load(voices.assign(age=RNG.integers(50, 80, 40)), classes="Status", sort=("AGE",))
    assert dataset.features.names == FEATURES
    np.testing.assert_array_equal(dataset.features.values, voices[list(FEATURES)])
    assert dataset.features.row_labels == tuple(voices["speaker"])
    assert dataset.target.labels.values.tolist() == voices["status"].tolist()
    assert list(dataset.notes) == [
        "voices.csv: 40 rows, 3 features.",
        "Set aside: 'speaker' (text); 'status' and 'age' (label).",
        "Classes: 'HC' (20) and 'PD' (20).",
    ]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(40), "row number"),
        ("n", np.arange(101.0, 141), "row number"),
        ("n", RNG.permutation(40), "row number"),
        ("n", np.sort(RNG.choice(60, 40, replace=False)), "row number"),
        ("n", np.tile(np.arange(20), 2), "row number"),
        ("PatientID", RNG.integers(1000, 9999, 40), "id"),
        ("Proband", np.repeat(np.arange(10), 4), "id"),
        ("Proband", np.sort(RNG.choice(9999, 40, replace=False)), "id"),
        ("rare", [1.5] * 5 + [np.nan] * 35, "mostly empty"),
        ("smoker", [True, False] * 20, "true or false"),
    ],
)
def test_a_column_that_is_no_measurement_is_set_aside_and_named(load, voices, name, values, reason):
    voices.insert(0, name, values)
    dataset = load(voices, classes="status")
    assert dataset.features.names == FEATURES
    assert f"'{name}' ({reason})" in dataset.notes[1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("level", np.resize([1, 2, 3], 40)),
        ("score", np.sort(RNG.integers(50, 80, 40))),
        ("pulses", RNG.choice(500, 40, replace=False)),
        ("severity_index", RNG.integers(0, 30, 40)),
        ("index", RNG.normal(size=40)),
    ],
)
def test_a_measurement_in_whole_numbers_stays(load, voices, name, values):
    voices.insert(0, name, values)
    assert name in load(voices, classes="status").features.names


def test_unnamed_row_numbers_are_set_aside(load, save, voices):
    assert load(save(voices.iloc[::7], index=True)).features.names == FEATURES


def test_only_its_own_name_makes_a_counter_a_feature(load, voices):
    voices["n"] = np.arange(40)
    assert load(voices, features=("*",)).features.names == FEATURES
    assert load(voices, features=("n,hnr",)).features.names == ("HNR", "n")
    with pytest.raises(InputError, match="'speaker' in features is not numbers"):
        load(voices, features=("speaker",))
    with pytest.raises(InputError, match="no column is left"):
        load(voices, exclude=("*",))


def test_an_id_that_repeats_is_known_even_when_excluded(load, voices):
    voices["subject#"] = np.arange(40) // 2
    dataset = load(voices, exclude=("subject#",))
    assert {each.name: each.is_unique for each in dataset.ids} == {
        "speaker": True,
        "subject#": False,
    }
    assert load(voices, id="subject#").features.row_labels[:3] == ("0", "0", "1")


def test_a_stray_word_matters_only_in_a_column_that_is_used(load, voices):
    voices["stage"] = ["1", "2", "2b", "3"] * 10
    with pytest.raises(InputError, match=r"'stage' .* '2b' in row 4.*exclude='stage'"):
        load(voices)
    with pytest.raises(InputError, match="allow_text='stage'"):
        load(voices, classes="stage")
    assert load(voices, exclude=("stage",)).features.names == FEATURES
    assert load(voices, classes="stage", allow_text=("stage",)).target.labels.counts.size == 4
    assert load(voices, subjects="stage").subjects.nunique() == 4


def test_spellings_of_one_label_never_become_two_classes(load, voices):
    voices.loc[39, "status"] = " PD "
    assert load(voices, classes="status").target.labels.counts.size == 2
    voices.loc[39, "status"] = "pd "
    with pytest.raises(InputError, match=r"voices\.csv: 'status' has both 'PD' and 'pd'"):
        load(voices, classes="status")


@pytest.mark.parametrize(
    "copy",
    [
        np.r_[np.zeros(20), RNG.integers(0, 40, 20)],
        np.r_[1, np.zeros(19), np.ones(19), 0],
        np.repeat([5, 9], 20) + RNG.normal(0, 0.1, 40),
    ],
    ids=["zero for every control", "two flips", "a little noise"],
)
def test_a_copy_of_the_classes_is_flagged_and_a_good_feature_is_not(load, voices, copy):
    voices["F0"] += np.repeat([0, 3], 20)
    voices["mostly zero"] = (np.arange(40) == 30) * 1.5
    dataset = load(voices.assign(score=copy), classes="status")
    [warning] = warnings_of(dataset)
    assert "'score' looks like a copy of the label 'status'" in warning
    assert "score" in dataset.features.names


def test_a_copy_of_a_graded_label_is_flagged(load, voices):
    [warning] = warnings_of(load(voices.assign(rescaled=-np.exp(voices["F0"])), graded="F0"))
    assert "'rescaled'" in warning


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1 / 3, 0), (-1, 500)])
def test_the_score_in_other_units_is_set_aside_unless_it_is_named(load, voices, factor, offset):
    near = voices["F0"] + RNG.normal(0, voices["F0"].std() / 50, len(voices))
    table = voices.assign(again=(factor * voices["F0"] + offset).round(6), near=near)
    dataset = load(table, graded="F0")
    assert {"again", "near"} & set(dataset.features.names) == {"near"}
    assert "pass features='*,again'" in warnings_of(dataset)[0]
    assert "again" in load(table, graded="F0", features="*,again").features.names


def test_several_tables_are_stacked_by_column_name(save, voices):
    paths = save(voices[:30], "a.csv"), save(voices.iloc[30:, ::-1], "b.csv")
    dataset = load_dataset(paths)
    np.testing.assert_array_equal(dataset.features.values, voices[list(FEATURES)])
    with pytest.raises(InputError, match="only one of them has the column 'HNR'"):
        load_dataset([paths[0], voices.drop(columns="HNR")])


@pytest.mark.parametrize(
    ("name", "options", "shape", "flagged"),
    [
        ("naranjo.csv", {"classes": "Status", "exclude": ("Recording,Gender",)}, (240, 44), []),
        ("parkinsons.data", {"classes": "status"}, (195, 22), []),
        ("parkinsons_updrs.data", {"graded": "total_UPDRS"}, (5875, 17), ["'motor_UPDRS'"]),
        ("sakar2013_train_data.txt", {"classes": "x28"}, (1040, 27), ["'x27'"]),
        (
            "LSVT_voice_rehabilitation.xlsx",
            {"meta": ("Binary response", "3"), "by_position": True, "classes": "binary*"},
            (126, 310),
            [],
        ),
    ],
)
def test_public_tables_give_their_features(load, name, options, shape, flagged):
    dataset = load(data_file(f"tables/{name}"), **options)
    assert dataset.features.values.shape == shape
    assert [warning.split()[0] for warning in warnings_of(dataset)] == flagged


@pytest.mark.parametrize("index", [False, True])
def test_a_leading_id_is_found_with_or_without_row_names_before_it(load, save, voices, index):
    voices.insert(0, "Proband", np.repeat(np.arange(1001, 1011), 4))
    dataset = load(save(voices, index=index), classes="status")
    assert dataset.features.names == FEATURES
    assert "Proband" in [column.name for column in dataset.ids]


def test_a_spreadsheets_day_counts_are_no_feature(load, voices):
    days = np.random.default_rng(0).integers(0, 900, 40)
    dataset = load(voices.assign(VisitDate=45000 + days, days_to_date=days), classes="status")
    assert dataset.features.names == (*FEATURES, "days_to_date")


def test_a_column_set_aside_for_its_values_alone_comes_with_the_way_back(load, voices):
    voices.insert(0, "score", np.arange(40) // 3)
    assert "If 'score' is a measurement, pass features='*,score'." in load(voices).notes
    assert load(voices, features=("*,score",)).features.names == ("score", *FEATURES)
