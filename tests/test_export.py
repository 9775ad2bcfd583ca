import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simmap import read_table
from simmap._core.export import write_csv

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "'=1", '=HYPERLINK("a","b")']
TEXTS = [*FORMULAS, "a,b", "a;b", "two\nlines", "голос", "o'neil", 'say "a"']


def test_no_cell_starts_a_formula_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=name": pd.Categorical(FORMULAS), "F0": -1.5})
    write_csv(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        names, *rows = csv.reader(file)
    assert names == ["'=name", "F0"]
    assert rows == [[f"'{formula}", "-1.5"] for formula in FORMULAS]


@given(
    texts=st.lists(st.sampled_from(TEXTS), min_size=1, max_size=6),
    name=st.sampled_from(["=a", "-b", "голос", "a,b"]),
    number=st.floats(allow_infinity=False),
)
def test_read_table_gives_back_what_was_written(tmp_path, texts, name, number):
    frame = pd.DataFrame({"file": texts, name: number, "n": np.arange(len(texts)), "F0": 0.1})
    write_csv(frame, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv"), frame, check_exact=True)


def test_a_failure_leaves_the_earlier_file_whole(tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(UnicodeError):
        write_csv(pd.DataFrame({"a": ["\ud800"]}, dtype=object), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("text", "start"), [("anna", b'"id"'), ("Ünal", b'\xef\xbb\xbf"id"')])
def test_excel_gets_a_byte_order_mark_where_it_needs_one(tmp_path, text, start):
    write_csv(pd.DataFrame({"id": [text]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(start)
