"""Every option that a reader's message names is passed as it is spelled there, and works."""

import re
from ast import literal_eval

import numpy as np
import pytest

from simmap import InputError, read_table
from tests.io.test_formats import save_workbook

OPTION = re.compile(r"(\w+)=('[^']*'|\d+|\[.*?\])")
DOUBTFUL = {
    "thousands or decimals": ("a;b\n1,234;5\n2,500;6\n", ["decimal", "decimal"]),
    "marked thousands": ('a,b\n"1,234.5",5.5\n2.5,6\n7,1\n', ["decimal", "allow_text"]),
    "names or data": ("gene,12,7\nga,27,36\ngb,42,34\n", ["header_row", "header_row"]),
    "two rows of names": ("id,a,b\nname,Hz,ms\nu,1,2\nv,3,5\n", ["header_row", "header_row"]),
    "numbered columns": ("a,b,c,d\n1,2,3,4\n.1,.5,.2,.3\n.4,.1,.1,.2\n", ["header_row"]),
    "a word": ("stage,a\n1,2\n2b,3\n3,5\n", ["allow_text"]),
    "two marks": ("a;b\n1,5;0,5\n2.5;0,25\n3,5;1\n", ["allow_text"]),
    "a late comma": ("a;b\n" + "1;2\n" * 300 + "2,5;3\n", ["decimal", "allow_text"]),
    "cp1252": ("g,a\nMüller,1\nLi,2\n", ["encoding"]),
}


def advice_in(message):
    return [{name: literal_eval(value)} for name, value in OPTION.findall(str(message))]


@pytest.mark.parametrize("doubt", DOUBTFUL)
def test_each_option_that_an_error_names_reads_the_file(tmp_path, doubt):
    text, options = DOUBTFUL[doubt]
    (path := tmp_path / "a.csv").write_text(text, "cp1252")
    with pytest.raises(InputError) as refusal:
        read_table(path)
    advice = advice_in(refusal.value)
    assert [name for each in advice for name in each] == options
    for each in advice:
        assert len(read_table(path, **each)) >= 2


def test_the_sheet_or_matrix_that_is_suggested_can_be_read(tmp_path):
    book = save_workbook(tmp_path / "a.xlsx", A=[["a"], [1], [2]], B=[["b"], [3], [4]])
    [advice] = advice_in(read_table(book).attrs["notes"][0])
    assert read_table(book, **advice)["b"].tolist() == [3, 4]

    np.savez(tmp_path / "a.npz", X=np.eye(2), Z=np.eye(3))
    with pytest.raises(InputError) as refusal:
        read_table(tmp_path / "a.npz")
    [advice] = advice_in(refusal.value)
    assert read_table(tmp_path / "a.npz", **advice).shape == (2, 2)


@pytest.mark.parametrize(
    ("spoilt", "advice", "mended"),
    [
        ("a,b\n1,2\na,b\n3,5\n", "Keep only the first row of names", "a,b\n1,2\n3,5\n"),
        ("m F0 b\n1.5 2\n3.5 4\n", "Put quotes around names", '"m F0" b\n1.5 2\n3.5 4\n'),
        ("a,b,\nu,1.5,2\nv,3.5,4\n", "insert an empty cell", ",a,b,\nu,1.5,2\nv,3.5,4\n"),
        ("g,a\nu,1\nEk,Bo,2\n", "put quotes around cells", 'g,a\nu,1\n"Ek,Bo",2\n'),
    ],
)
def test_an_edit_that_an_error_asks_for_is_enough(tmp_path, spoilt, advice, mended):
    (path := tmp_path / "a.csv").write_text(spoilt)
    with pytest.raises(InputError, match=advice):
        read_table(path)
    path.write_text(mended)
    assert read_table(path).shape == (2, 2)
