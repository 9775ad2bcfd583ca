"""Labels from another file or sheet reach the right rows."""

import pandas as pd
import pytest

from simmap import InputError, load_dataset
from simmap.loading import join_meta


@pytest.fixture
def labels(voices):
    return voices[["speaker", "status"]].assign(age=50.5).sample(frac=1, random_state=0)


@pytest.fixture
def join(load, save, voices):
    def join(labels, **options):
        meta = (str(save(labels, "labels.csv")),)
        return load(voices.drop(columns="status"), meta=meta, classes="status", **options)

    return join


def test_a_shared_id_column_joins_in_any_order(join, labels, voices):
    dataset = join(labels)
    assert dataset.target.labels.values.tolist() == voices["status"].tolist()
    assert [path.name for path in dataset.inputs] == ["voices.csv", "labels.csv"]
    assert "age" not in dataset.features.names
    assert "age" in join(labels, features=("age,F0",)).features.names


def test_other_names_and_positions_join_only_on_request(join, labels, voices):
    expected = voices["status"].tolist()
    renamed = labels.rename(columns={"speaker": "who"})
    with pytest.raises(InputError, match=r"join='COL=COL' .* by_position"):
        join(renamed)
    assert join(renamed, join="speaker=who").target.labels.values.tolist() == expected
    assert join(voices[["status"]], by_position=True).target.labels.values.tolist() == expected


def test_a_join_by_position_checks_what_it_can(join, labels):
    with pytest.raises(InputError, match=r"40 rows and labels\.csv has 39"):
        join(labels[1:], by_position=True)
    with pytest.raises(InputError, match="both have a column 'speaker', and differ in row 2"):
        join(labels, by_position=True)


def test_a_row_without_a_partner_is_an_error_or_dropped_on_request(join, labels):
    with pytest.raises(InputError, match="no row for 's07'"):
        join(labels.drop(index=7))
    assert "s07" not in join(labels.drop(index=7), missing="drop-rows").X.index


def test_an_id_may_repeat_only_with_the_same_labels(join, labels):
    assert join(pd.concat([labels, labels])).features.n_samples == 40
    with pytest.raises(InputError, match="rows 2 and 42 differ"):
        join(pd.concat([labels, labels.assign(age=1)]))


def test_labels_may_be_on_another_sheet(load, tmp_path, labels, voices):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        voices.drop(columns="status").to_excel(book, sheet_name="Data", index=False)
        labels.to_excel(book, sheet_name="People", index=False)
    with pytest.raises(InputError, match="add meta='People'"):
        load(path, classes="status")
    for options in (
        {"meta": ("people",)},
        {"meta_sheet": ("2",)},
        {"meta": (str(path),), "meta_sheet": ("People",)},
    ):
        dataset = load(path, classes="status", **options)
        assert dataset.target.labels.values.tolist() == voices["status"].tolist()


@pytest.fixture
def partners(save):
    def partners(files, ids):
        path = save(pd.DataFrame({"id": ids, "n": range(len(ids))}), "labels.csv")
        frame = pd.DataFrame({"file": files})
        return join_meta(frame, path, key="file")[0]["n"].tolist()

    return partners


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        (["a.wav", "b.WAV"], ["B", "A"]),
        (["007.wav", "010.wav"], [10, 7]),
        (["x/hc/1.wav", "x/pd/1.wav"], ["pd\\1", "hc\\1"]),
        (["a", "b"], ["data/b.flac", "data/a.flac"]),
        (["a.1.wav", "a.2.wav"], ["a.2", "a.1"]),
    ],
)
def test_file_names_match_without_folder_extension_or_case(partners, files, ids):
    assert partners(files, ids) == [1, 0]


@pytest.mark.parametrize(
    ("files", "ids"),
    [(["hc/1.wav", "pd/1.wav"], ["1", "2"]), (["1.wav"], ["hc/1", "pd/1"]), (["hc/1"], ["pd/1"])],
)
def test_a_doubtful_file_name_gets_no_label(partners, files, ids):
    with pytest.raises(InputError, match=r"could mean any of|no row for"):
        partners(files, ids)


def test_a_partial_join_names_what_is_left_on_both_sides():
    labels = pd.DataFrame({"id": ["b", "c"], "n": [0, 1]})
    frame, notes = join_meta(pd.DataFrame({"file": ["a.wav", "b.wav"]}), labels, key="file")
    assert frame["n"].isna().tolist() == [True, False]
    assert notes[1].is_warning
    assert "no row for 'a.wav'" in notes[1]
    assert "rows for 'c' have no partner" in notes[2]


@pytest.mark.parametrize("counter", [None, "index", "No."])
def test_each_files_own_row_numbers_play_no_part_in_a_join(load, save, labels, voices, counter):
    def numbered(frame, name):
        return save(frame.reset_index(drop=True).rename_axis(counter), name, index=True)

    table = numbered(voices.drop(columns="status"), "voices.csv")
    meta = (str(numbered(labels, "labels.csv")),)
    dataset = load(table, meta=meta, classes="status")
    assert dataset.target.labels.values.tolist() == voices["status"].tolist()

    numbered(labels.rename(columns={"speaker": "who"}), "labels.csv")
    with pytest.raises(InputError, match="Say how the rows"):
        load(table, meta=meta, classes="status")


def test_by_position_allows_any_first_row_number_but_no_other_order(load, save, labels, voices):
    table = save(voices.drop(columns="status").set_axis(range(1, 41)), index=True)
    options = {"by_position": True, "classes": "status"}
    meta = (str(save(voices[["status", "F0"]], "labels.csv", index=True)),)
    assert (
        load(table, meta=meta, **options).target.labels.values.tolist() == voices["status"].tolist()
    )
    save(labels[["status", "age"]], "labels.csv", index=True)
    with pytest.raises(InputError, match="'row_names', and differ"):
        load(table, meta=meta, **options)


def test_two_files_without_names_join_by_position(load, save, voices):
    table = save(voices[["F0", "HNR"]], header=False)
    classes = [0, 1, 1, 0] * 10
    meta = (str(save(pd.Series(classes), "y.csv", header=False)),)
    dataset = load(table, meta=meta, by_position=True, classes="meta_x0")
    assert dataset.target.labels.values.tolist() == classes
    assert dataset.features.names == ("x0", "x1")


@pytest.mark.parametrize(
    ("form", "ids"),
    [
        ("{id}_{take}.wav", ["P02", "P01", "P10"]),
        ("{take}_{id}.au", ["ben", "anna", "anna_lena"]),
        ("{id}a{take}.caf", ["P2", "P1", "P12"]),
        ("data/{id}/{take}.wav", [2, 1, 3]),
        ("take{take}/{id}.wav", ["ben", "anna", "carl"]),
    ],
)
def test_a_speakers_row_joins_all_of_their_files(form, ids):
    files = pd.DataFrame({"file": [form.format(id=id, take=take) for id in ids for take in (1, 2)]})
    sheet = pd.DataFrame({"speaker": ids, "n": range(3)})[::-1]
    joined, _ = join_meta(files, sheet, key="file")
    assert joined["n"].tolist() == [0, 0, 1, 1, 2, 2]
    assert joined["subject"].tolist() == [id for id in ids for _ in (1, 2)]
    data = load_dataset(files.assign(F0=[1.5, 2, 3, 4, 5, 6]), meta=sheet, graded="n")
    assert data.subjects.tolist() == joined["subject"].tolist()


@pytest.mark.parametrize(
    "files", [["hc/1_a.wav", "pd/1_a.wav", "pd/2_a.wav"], ["anna_1.wav", "ben_1.wav", "ben_2.wav"]]
)
def test_a_number_that_may_not_be_the_speakers_gets_no_label(partners, files):
    with pytest.raises(InputError, match="Say how the rows"):
        partners(files, [1, 2])
