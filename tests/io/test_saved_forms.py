"""A table gives the same values in every form that it is saved in."""

import csv
import gzip
from io import StringIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from simmap import InputError, read_table

NAMES = ["F0", "jitter, local", "Shimmer (dB)", "частота", "基频", "a;b", 'say "a"', "HNR|2", "é"]
WORDS = ["anna", "van der Berg", "Smith, J.", "Ünal", "李", "o'neil", "a;b", "None"]


def make_table(seed, n_rows, n_features, with_text, with_gaps):
    rng = np.random.default_rng(seed)
    columns = {}
    if with_text:
        columns["speaker"] = [f"{rng.choice(WORDS)}_{row}" for row in range(n_rows)]
    for name in rng.choice(NAMES, n_features, replace=False).tolist():
        columns[name] = rng.normal(size=n_rows) * 10.0 ** rng.integers(-9, 9)
        if with_gaps and n_features > 2 and len(columns) == 2:
            columns[name][rng.integers(n_rows)] = np.nan
    columns["status"] = rng.integers(0, 2, n_rows)
    return pd.DataFrame(columns)


tables = st.builds(
    make_table,
    st.integers(0, 10**6),
    st.sampled_from([2, 3, 7, 30, 230]),
    st.integers(1, 6),
    st.booleans(),
    st.booleans(),
)
ornaments = st.sets(
    st.sampled_from(
        ["title", "groups", "units", "empty rows", "empty columns", "row names", "no header"]
    ),
    max_size=3,
)


def grid_of(table, extras):
    """The table's cells as a spreadsheet user would lay them out; None is an empty cell."""
    rows = [[None if cell != cell else cell for cell in row] for row in table.to_numpy(object)]
    head, width = [], table.shape[1]
    if "no header" not in extras:
        head = [list(table.columns)]
        if "groups" in extras and width > 2:
            head.insert(0, ["acoustic"] * (width - 1) + ["clinical"])
        if "units" in extras and width > 2:
            head.append([None if name == "speaker" else "[Hz]" for name in table])
        if "row names" in extras and "empty columns" not in extras:
            head = [[None, *row] for row in head]
            rows = [[number, *row] for number, row in enumerate(rows, 1)]
    if "empty rows" in extras:
        rows = [rows[0], [None] * len(rows[0]), *rows[1:], [], []]
    rows = head + rows
    if "empty columns" in extras:
        rows = [[None, *row[:1], None, *row[1:], None] if row else [] for row in rows]
    if "title" in extras and head:
        rows = [["Voice study: second export"], [], *rows]
    return rows


def text_of(grid, delimiter, mark, line_end, quoting, padded, missing):
    def spelled(cell):
        if cell is None:
            return ""
        text = repr(cell).replace(".", mark) if isinstance(cell, float) else str(cell)
        return f" {text} " if padded else text

    file = StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    for row in grid:
        is_sample = any(isinstance(cell, float) for cell in row)
        writer.writerow([spelled(missing if cell is None and is_sample else cell) for cell in row])
    return file.getvalue()


def assert_same(read, table, extras):
    if "no header" in extras:
        table = table.set_axis([f"x{at}" for at in range(table.shape[1])], axis=1)
    pd.testing.assert_frame_equal(read.reset_index(drop=True), table, check_exact=True)


@settings(max_examples=120)
@given(
    table=tables,
    extras=ornaments,
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    padded=st.booleans(),
    missing=st.sampled_from([None, "NA", "NaN", "?", "--undefined--", "#DIV/0!"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    pack=st.sampled_from([bytes, bytes, gzip.compress]),
)
def test_delimited_text_reads_back(
    tmp_path, table, extras, marks, line_end, quoting, padded, missing, encoding, pack
):
    missing = None if "empty columns" in extras else missing
    text = text_of(grid_of(table, extras), *marks, line_end, quoting, padded, missing)
    path = tmp_path / "table.dat"
    path.write_bytes(pack(text.encode(encoding)))
    assert_same(read_table(path), table, extras)


@given(table=tables, extras=ornaments)
def test_a_workbook_reads_back(tmp_path, table, extras):
    # openpyxl writes 16 digits.
    table = table.map(lambda cell: float(f"{cell:.12g}") if isinstance(cell, float) else cell)
    book = openpyxl.Workbook()
    for row in grid_of(table, extras):
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    assert_same(read_table(tmp_path / "table.xlsx"), table, extras)


@given(table=tables, delimiter=st.sampled_from([" ", "\t", ",", ";"]), mark=st.sampled_from(".,"))
@example(table=make_table(0, 3, 1, False, False), delimiter=" ", mark=",")
def test_write_table_of_r_reads_back(tmp_path, table, delimiter, mark):
    """R puts no name above its row names, so the header is one cell short."""
    mark = "." if delimiter == "," else mark

    def spelled(cell):
        if isinstance(cell, str):
            return '"' + cell.replace('"', '""') + '"'
        return "NA" if cell != cell else repr(cell).replace(".", mark)

    rows = [[str(number), *row] for number, row in enumerate(table.to_numpy(object).tolist(), 1)]
    lines = [delimiter.join(map(spelled, row)) + "\n" for row in [list(table), *rows]]
    (tmp_path / "r.txt").write_text("".join(lines), "utf-8")
    read = read_table(tmp_path / "r.txt")
    assert read.index.tolist() == list(range(1, len(table) + 1))
    assert_same(read, table, ())


@pytest.mark.parametrize("n_columns", [1, 2, 5])
@pytest.mark.parametrize("delimiter", [" ", "   ", "\t", ",", ", "])
@pytest.mark.parametrize("named", [False, True])
def test_savetxt_reads_back(tmp_path, n_columns, delimiter, named):
    values = np.random.default_rng(0).normal(size=(9, n_columns))
    names = [f"f{at}" if named else f"x{at}" for at in range(n_columns)]
    header = delimiter.join(names) if named else ""
    np.savetxt(tmp_path / "values", values, delimiter=delimiter, header=header)
    read = read_table(tmp_path / "values")
    assert read.columns.tolist() == names
    np.testing.assert_array_equal(read, values)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("label", [False, True])
def test_columns_that_pandas_numbered_are_not_data(tmp_path, index, label):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 4)))
    if label:
        frame["status"] = [0, 1] * 3
    frame.to_csv(tmp_path / "numbered.csv", index=index)
    np.testing.assert_array_equal(read_table(tmp_path / "numbered.csv"), frame)


def test_a_file_long_enough_for_several_threads_is_checked_to_its_end(tmp_path):
    path = tmp_path / "long.csv"
    rows = "a,0.12345678901234,1.5,2.5\nb,0.98765432109876,3.5,0.5\n" * 120_000
    path.write_text(f"group,u,v,w\n{rows}a,1,2,3\n")
    assert read_table(path).shape == (240_001, 4)
    for last, complaint in [("a,1,oops,3", "'oops' in row 240002"), ("a,1,2,3,4", "row 240002")]:
        path.write_text(f"group,u,v,w\n{rows}{last}\n")
        with pytest.raises(InputError, match=complaint):
            read_table(path)
