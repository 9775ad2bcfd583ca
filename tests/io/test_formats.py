"""Workbooks, ARFF and the binary formats, each written by its own library or from its layout."""

import gzip
import struct
import sys
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from simmap import DataWarning, InputError, read_table
from simmap._core.errors import MissingExtraError
from tests.shared_data import data_file

VALUES = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
FRAME = pd.DataFrame(VALUES, columns=list("abc"), dtype=float)


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_is_chosen_by_name_or_position_and_remarks_are_passed_over(tmp_path):
    path = save_workbook(
        tmp_path / "book.xlsx",
        Notes=[["Read me"], ["Recorded in spring"]],
        Voices=[["a", "b"], [1, 2.5], [3, "4.5"]],
        Labels=[["status"], [0], [1]],
    )
    assert read_table(path).to_dict("list") == {"a": [1, 3], "b": [2.5, 4.5]}
    for sheet in ("Labels", "labels ", 2):
        assert read_table(path, sheet=sheet).to_dict("list") == {"status": [0, 1]}
    with pytest.raises(InputError, match="no sheet 'Data'; it has 'Notes', 'Voices' and 'Labels'"):
        read_table(path, sheet="Data")


def test_a_number_that_excel_made_a_date_is_an_error(tmp_path):
    rows = [["when", "a"], *([datetime(2020, 1, day), day / 2] for day in (1, 2, 3))]
    assert read_table(save_workbook(tmp_path / "a.xlsx", S=rows))["when"].dtype.kind == "M"
    rows[2][1] = datetime(2020, 5, 1)
    with pytest.raises(InputError, match=r"'a' holds numbers, but has '2020-05-01.* in row 3"):
        read_table(save_workbook(tmp_path / "a.xlsx", S=rows))


ARFF = """\
% A comment, with 'a quote
@RELATION voices
@attribute name string
@attribute 'mean F0' REAL
@attribute status {0,1}
@data
'Smith, J.', 1.5, 0
% Another, among the data
'o\\'neil',?,1
"""


def test_arff_keeps_strings_and_takes_nominal_values_as_labels(tmp_path):
    (tmp_path / "a.txt").write_text(ARFF)
    read = read_table(tmp_path / "a.txt")
    assert read["name"].tolist() == ["Smith, J.", "o'neil"]
    np.testing.assert_array_equal(read["mean F0"], [1.5, np.nan])
    assert read["status"].tolist() == [0, 1]
    assert read.select_dtypes("number").columns.tolist() == ["mean F0"]


def test_arff_is_split_and_spelled_as_in_weka(tmp_path):
    head = "@relation r\n@attribute 'one\\'s age' real\n@attribute stage {1.1,1.10,NA,'5% \"x\"'}\n"
    rows = "61,1.1 % first\n58 ,\t1.10\n70 NA\n1\t'5% \"x\"'\n2,?%\n"
    (tmp_path / "a.arff").write_text(f"{head}@data\n{rows}")
    expected = {"one's age": [61, 58, 70, 1, 2], "stage": ["1.1", "1.10", "NA", '5% "x"', np.nan]}
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.arff"), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (ARFF + "u,2\n", "row 10 .* has 2 cells"),
        (ARFF + "u,2,1,0\n", "row 10 .* has 4 cells"),
        (ARFF + "u,2,1\nv,high,1\n", "'high' in row 11"),
        (ARFF.replace("@data", "@data\n{1 2.5}"), "sparse"),
        (ARFF.partition("@data")[0], "@data"),
    ],
)
def test_spoilt_arff_is_refused(tmp_path, text, complaint):
    (tmp_path / "a.arff").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_table(tmp_path / "a.arff")


def save_npy(path, values=VALUES):
    with path.open("wb") as file:
        np.save(file, values)


def save_npz(path):
    with path.open("wb") as file:
        np.savez(file, X=VALUES)


def save_mat(path):
    scipy.io.savemat(path, {"X": VALUES, "rate": 8000}, appendmat=False)


def save_parquet(path):
    pytest.importorskip("pyarrow")
    pd.DataFrame(VALUES, columns=list("abc")).to_parquet(path)


def save_htk(path, order=">"):
    header = struct.pack(f"{order}iihh", 6, 100_000, 12, 9)
    path.write_bytes(header + VALUES.astype(f"{order}f4").tobytes())


def save_kaldi(path, **options):
    kaldiio = pytest.importorskip("kaldiio")
    kaldiio.save_ark(str(path), {"u1": VALUES[:2], "u2": VALUES[2:]}, **options)


def save_xlsx(path):
    save_workbook(path, S=VALUES.tolist())


def save_xls(path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("S")
    for (row, column), value in np.ndenumerate(VALUES):
        sheet.write(row, column, float(value))
    book.save(path)


def save_ods(path):
    pytest.importorskip("odf")
    with path.open("wb") as file:
        FRAME.to_excel(file, engine="odf", index=False)


def save_with_readstat(path, call="write_sav", frame=FRAME, **options):
    getattr(pytest.importorskip("pyreadstat"), call)(frame, str(path), **options)


SAVERS = {
    "npy": save_npy,
    "npz": save_npz,
    "mat": save_mat,
    "parquet": save_parquet,
    "htk": save_htk,
    "mfc": lambda path: save_htk(path, "<"),
    "ark": save_kaldi,
    "text.ark": lambda path: save_kaldi(path, text=True),
    "xlsx": save_xlsx,
    "xls": save_xls,
    "ods": save_ods,
    "sav": save_with_readstat,
    "zsav": lambda path: save_with_readstat(path, compress=True),
    "xpt": lambda path: save_with_readstat(path, "write_xport", file_format_version=5),
    "v8.xpt": lambda path: save_with_readstat(path, "write_xport"),
    "dta": lambda path: FRAME.to_stata(path, write_index=False),
    "118.dta": lambda path: FRAME.to_stata(path, write_index=False, version=118),
}


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_content_tells_the_format(tmp_path, suffix, pack):
    SAVERS[suffix](path := tmp_path / "features.csv")
    path.write_bytes(pack(path.read_bytes()))
    np.testing.assert_allclose(read_table(path), VALUES, rtol=1e-10)


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("lost", [5, 30])
def test_a_file_cut_short_is_refused_unless_no_data_is_lost(tmp_path, suffix, lost):
    SAVERS[suffix](path := tmp_path / f"features.{suffix}")
    path.write_bytes(path.read_bytes()[:-lost])
    try:
        outcome = read_table(path).to_numpy().tolist()
    except InputError as error:
        outcome = str(error).partition(":")[0]
    assert outcome in (path.name, VALUES.tolist())


CLINIC = pd.DataFrame(
    {"id": [1, 2, 3], "grade": [3, 0, 1], "vas": [0, 4, 7], "f0": [110.5, -9, 180]}, dtype=float
)
VALUE_LABELS = {"grade": {0: "none", 1: "mild", 3: "grave"}, "vas": {0: "no pain", 10: "worst"}}


def save_clinic_sav(path):
    save_with_readstat(
        path, frame=CLINIC, variable_value_labels=VALUE_LABELS, missing_ranges={"f0": [-9]}
    )


def save_clinic_dta(path):
    CLINIC.to_stata(path, write_index=False, value_labels=VALUE_LABELS, byteorder="<")
    declared_missing = struct.pack("<Q", 0x7FE0_0100_0000_0000)  # .a
    path.write_bytes(path.read_bytes().replace(struct.pack("<d", -9), declared_missing))


@pytest.mark.parametrize("save", [save_clinic_sav, save_clinic_dta])
def test_value_labels_and_declared_missing_codes_are_applied(tmp_path, save):
    save(path := tmp_path / "clinic")
    grade = pd.Categorical(["grave", "none", "mild"], ["none", "mild", "grave"], ordered=True)
    expected = {"id": [1, 2, 3], "grade": grade, "vas": [0, 4, 7], "f0": [110.5, np.nan, 180]}
    pd.testing.assert_frame_equal(read := read_table(path), pd.DataFrame(expected))
    assert "'vas' (0 is 'no pain')" in read.attrs["notes"][0]


def test_a_workbooks_whole_numbers_are_spelled_as_they_were_typed(tmp_path):
    rows = [["id", "status", 400], [1, "PD", 0.5], [2, "NA", 0.1], ["2b", "HC", None]]
    read = read_table(save_workbook(tmp_path / "a.xlsx", S=rows), header_row=1)
    expected = {"id": ["1", "2", "2b"], "status": ["PD", np.nan, "HC"], "400": [0.5, 0.1, np.nan]}
    pd.testing.assert_frame_equal(read, pd.DataFrame(expected))


@pytest.mark.parametrize("values", [np.ones((2, 2, 2)), np.ones((2, 2), complex), [None, 1]])
def test_an_array_that_is_no_table_is_refused(tmp_path, values):
    save_npy(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=r"^a\.npy: "):
        read_table(tmp_path / "a.npy")


def test_matlab_vectors_become_columns_and_two_matrices_need_a_choice(tmp_path):
    groups = np.array(["PD", "HC", "PD"] * 2, dtype=object)
    variables = {"X": VALUES, "age": np.arange(60, 66), "study": {"group": groups}}
    scipy.io.savemat(tmp_path / "a.mat", variables)
    read = read_table(tmp_path / "a.mat")
    assert read.columns.tolist() == ["x0", "x1", "x2", "age", "study.group"]
    assert read["study.group"].tolist() == groups.tolist()

    scipy.io.savemat(tmp_path / "a.mat", {"X": VALUES, "Z": 2 * VALUES})
    with pytest.raises(InputError, match=r"'X' and 'Z'.*sheet='X'"):
        read_table(tmp_path / "a.mat")
    np.testing.assert_array_equal(read_table(tmp_path / "a.mat", sheet="Z"), 2 * VALUES)


def test_parquet_keeps_row_names_and_rows_without_values(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [0.5, None]}, index=["u", "v"])
    frame.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.parquet"), frame.astype(float))


def test_compressed_htk_is_unpacked(tmp_path):
    high, low = VALUES.max(axis=0), VALUES.min(axis=0)
    scale, offset = 2 * 32767 / (high - low), (high + low) * 32767 / (high - low)
    parts = [scale.astype(">f4"), offset.astype(">f4"), (scale * VALUES - offset).astype(">i2")]
    header = struct.pack(">iihh", 6 + 4, 100_000, 6, 0o12006)
    (tmp_path / "a.mfc").write_bytes(header + b"".join(map(np.ndarray.tobytes, parts)) + b"CK")
    np.testing.assert_allclose(read_table(tmp_path / "a.mfc"), VALUES, atol=1e-4)


def test_kaldi_vectors_are_rows_under_their_keys(tmp_path):
    pytest.importorskip("kaldiio")
    (tmp_path / "ivectors.ark").write_text("u1  [ 0 1.5 ]\nu2  [ 2 -3.5 ]\n")
    read = read_table(tmp_path / "ivectors.ark")
    assert read.T.to_dict("list") == {"u1": [0, 1.5], "u2": [2, -3.5]}


def test_a_pickle_in_a_kaldi_archive_is_not_loaded(tmp_path):
    save_kaldi(path := tmp_path / "a.ark")
    save_kaldi(path, append=True, write_function="pickle")
    with pytest.raises(InputError, match="not a Kaldi matrix"):
        read_table(path)


@pytest.mark.parametrize(
    ("suffix", "module"),
    [("parquet", "pyarrow"), ("ark", "kaldiio.matio"), ("sav", "pyreadstat")],
)
def test_a_missing_package_is_named_with_its_command(tmp_path, monkeypatch, suffix, module):
    SAVERS[suffix](path := tmp_path / f"a.{suffix}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=f'pip install "{module.split(".")[0]}>=[0-9.]+"$'):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tables/naranjo.csv", (240, 48)),
        ("tables/parkinsons.data", (195, 24)),
        ("tables/parkinsons_updrs.data", (5875, 22)),
        ("tables/LSVT_voice_rehabilitation.xlsx", (126, 310)),
        ("tables/sakar2018_subset.xlsx", (756, 108)),
        ("tables/sakar2013_train_data.txt", (1040, 29)),
        ("formats/opensmile/Healthy_H57_04_2SL_4DN4KOLO_lld.csv", (46, 132)),
        ("formats/opensmile/Healthy_H57_04_2SL_4DN4KOLO.csv", (1, 1024)),
        ("formats/opensmile/emobase.arff", (6, 989)),
        ("formats/htk/file.htk", (623, 39)),
        ("formats/htk/file8k.htk", (1248, 39)),
        ("clustering/golfball.arff", (4002, 4)),
        ("clustering/s3-gt.txt", (15, 2)),
        ("clustering/dim32.txt", (1024, 32)),
    ],
)
def test_public_files_have_their_shapes(name, shape):
    assert read_table(data_file(name)).shape == shape


def test_a_malformed_arff_attribute_is_named():
    with pytest.warns(DataWarning, match="'emotion' has the unknown type 'anger'"):
        assert read_table(data_file("formats/opensmile/output.arff")).shape == (1, 991)


@pytest.mark.parametrize("name", ["feats.ark", "feats_ascii.ark", "feats_compressed.ark"])
def test_public_kaldi_archives_agree_with_kaldiio(name):
    path = data_file(f"formats/kaldi/{name}")
    entries = dict(pytest.importorskip("kaldiio").load_ark(str(path)))
    read = read_table(path)
    assert read.index.unique().tolist() == list(entries)
    np.testing.assert_allclose(read, np.concatenate(list(entries.values())), rtol=1e-6)
