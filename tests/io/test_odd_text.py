"""Text files that invite a misread: each gives the right values or names the cause."""

import gzip
import os
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, TooLargeError, read_table
from simmap._core import resources
from simmap._core.notes import DataWarning

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "voices.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def case(name, *values):
    return pytest.param(*values, id=name)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        case("small integers", "1,2,3\n4,5,6\n", {"x0": [1, 4], "x1": [2, 5], "x2": [3, 6]}),
        case("counts by id", "s1,4,2\ns2,5,1\n", {"x0": ["s1", "s2"], "x1": [4, 5], "x2": [2, 1]}),
        case(
            "times from pandas",
            "start,a\n0 days,1\n0 days 00:00:01.5,2\n",
            {"start": ["0 days", "0 days 00:00:01.5"], "a": [1, 2]},
        ),
        case("one row", "a,b\n1.5,2\n", {"a": [1.5], "b": [2]}),
        case("only text", "id,group\na,PD\nb,HC\n", {"id": ["a", "b"], "group": ["PD", "HC"]}),
        case("one column", "mean F0, Hz\n1.5\n2.5\n", {"mean F0, Hz": [1.5, 2.5]}),
        case("row of NA", "a,b\n1,2\nNA,NA\n3,4\n", {"a": [1, NAN, 3], "b": [2, NAN, 4]}),
        case("first row NA", "nan nan\n1 2\n3 5\n", {"x0": [NAN, 1, 3], "x1": [NAN, 2, 5]}),
        case(
            "first sample empty",
            "id,a,b\ns1,,\ns2,1,2\ns3,3,5\n",
            {"id": ["s1", "s2", "s3"], "a": [NAN, 1, 3], "b": [NAN, 2, 5]},
        ),
        case("None is a label", "g,a\nNone,1\nMild,None\n", {"g": ["None", "Mild"], "a": [1, NAN]}),
        case("codes", "code,a\n007,1\n010,2\n", {"code": ["007", "010"], "a": [1, 2]}),
        case("mixed ids", "id,a\n1,1\n2,2\n2b,4\n", {"id": ["1", "2", "2b"], "a": [1, 2, 4]}),
        case("truth", "ok,a\nTRUE,1\n\nfalse,2\n", {"ok": [True, False], "a": [1, 2]}),
        case("minus sign", "a,b\n−1.5,1\n2,2\n", {"a": [-1.5, 2], "b": [1, 2]}),
        case("tiny", "a\n0.00000000000000001234\n1\n", {"a": [1.234e-17, 1]}),
        case("accents", "g,a\ne\u0301,1\n\u00e9 ,2\n", {"g": ["é", "é"], "a": [1, 2]}),
        case("openSMILE", "name;a\n'u1';1\n'u2';2\n", {"name": ["u1", "u2"], "a": [1, 2]}),
        case("sep line", "sep=;\na;b\n1,5;2\n3;4\n", {"a": [1.5, 3], "b": [2, 4]}),
        case("comments", "# by Praat, 6.4\n#\na,b\n1,2\n3,5\n", {"a": [1, 3], "b": [2, 5]}),
        case("rule", "a b\n--- ---\n1 2\n3 5\n", {"a": [1, 3], "b": [2, 5]}),
        case("data ends in ;", "a;b\n1;2;\n3;5;\n", {"a": [1, 3], "b": [2, 5]}),
        case("names end in ;", "a;b;\n1;2\n3;5\n", {"a": [1, 3], "b": [2, 5]}),
        case("tabs under spaces", "a b\n1\t2\n3\t\t5\n", {"a": [1, 3], "b": [2, 5]}),
        case("long title", "Voices, read, in, Madrid\na,b\n1,2\n3,5\n", {"a": [1, 3], "b": [2, 5]}),
        case(
            "long ids",
            f"id,a\n{10**18},1\n\n{10**18 + 1},2\n",
            {"id": [str(10**18), str(10**18 + 1)], "a": [1, 2]},
        ),
        case("spaced ids", "P id\ta\nP 1\t2\nP 2\t5\n", {"P id": ["P 1", "P 2"], "a": [2, 5]}),
        case("name in two lines", 'g,"a\n(Hz)"\nu,1\nv,2\n', {"g": ["u", "v"], "a (Hz)": [1, 2]}),
        case("spaced quotes", 'a, g\n1, "u, v"\n2, "w"\n', {"a": [1, 2], "g": ["u, v", "w"]}),
        case(
            "rare remark",
            "a,b,remark\n1,2\n3,5,cough\n6,6\n",
            {"a": [1, 3, 6], "b": [2, 5, 6], "remark": [NAN, "cough", NAN]},
        ),
        case(
            "duplicate names",
            "a,a,a.1\n1,2,3\n4,6,5\n",
            {"a": [1, 4], "a.2": [2, 6], "a.1": [3, 5]},
        ),
        case(
            "a rating called average",
            "g,a\ngood,1\npoor,9\ngood,3\naverage,8\n",
            {"g": ["good", "poor", "good", "average"], "a": [1, 9, 3, 8]},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Column names repeat")
def test_gives_the_right_values(read, text, columns):
    pd.testing.assert_frame_equal(read(text), pd.DataFrame(columns), check_exact=True)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        case("empty", "", "empty"),
        case("blank", "\n \n", "empty"),
        case("only names", "a,b\n", "no rows"),
        case("stray word", "a,b\n1,2\n3,oops\n5,6\n", "'b' holds numbers, but has 'oops' in row 3"),
        case("word under gaps", "T\n\na,b\n1,2\n\n3,l.5\n5,6\n", "'l.5' in row 6"),
        case("word in first row", "a,b,c\n1,x,2\n3,4,5\n5,6,6\n", "'x' in row 2"),
        case("words in first row", "g,a\nPD,err\nPD,4\nHC,6\nPD,3\n", "'err' in row 2"),
        case("units", "a,b\n1,2 Hz\n3,4 Hz\n", "'2 Hz' in row 2"),
        case("limit", "a,b\n1,0.2\n3,<0.01\n4,0.5\n", "'<0.01' in row 3"),
        case("names again", "a,b\n1,2\n3,4\na,b\n5,6\n7,8\n", "row 4 repeats the column names"),
        case("lost cell", "a,b,c\n1,2,3\n4,6\n7,8,9\n", "row 3 .* has 2 cells"),
        case("extra cell", "a,b\n1,2\n4,5,6\n7,8\n", "row 3 .* has 3 cells"),
        case("late extra cell", "a,b\n" + "1,2\n" * 300 + "4,5,6\n", "row 302 .* has 3 cells"),
        case("bare decimal commas", "id,a\nu,1,5\nv,2,5\n", "row 2 .* has 3 cells"),
        case("ragged spaces", "1 2 3\n4 5\n6 7 8\n9 1 2\n", "row 2 .* has 2 cells"),
        case("spaced names", "mean F0 HNR\n1.5 2\n3.5 4\n", "3 names above 2 columns"),
        case("open quote", 'g,a\nu,1\n"v,2\nw,3\n', "quote"),
        case("ditto marks", 'g,a,b\nu,1,2\n",2,3\n",3,5\nv,4,4\n', "quote in row 3"),
        case("thousands or not", "a;b\n1,234;5\n2,500;6\n", "decimal=','"),
        case("points or not", "a;b\n1.234;5\n2.500;6\n", "decimal='.'"),
        case("two marks", "a;b\n1,5;0,5\n2.5;0,25\n3,5;1\n", "'2.5' in row 3"),
        case("numbers as names", "id,400,410,425\nu,.1,.3,.2\nv,.5,.4,.1\n", "header_row=1"),
        case("ids as names", "gene,12,7,31\nga,27,36,16\ngb,42,34,35\n", "header_row=1"),
        case("doses as names", "who,5,0.5,2\ns1,2.5,3,1\ns2,4,3.5,3\n", "header_row=1"),
        case("ids beside a corner", ",12,7,31\nga,27,36,16\ngb,42,34,35\n", "header_row=1"),
        case("ids above fractions", "12,7,31\n.2,.3,.1\n.4,.1,.5\n", "header_row=1"),
        case("two rows of names", "id,a,b\nname,Hz,ms\nu,1,2\nv,3,5\n", "rows 1 and 2"),
        case(
            "column numbers", "a,b,c,d\n1,2,3,4\n.1,.5,.2,.3\n.4,.1,.1,.2\n", "row 2 .*number the"
        ),
        case("two separators", "a,b,c\n1,2,3\n4;5;6\n7,8,9\n", "row 3 .* has"),
        case("total", "g,a\nu,1.5\nv,2\nw,4\nTotal,7.5\n", "row 5 .*totals"),
        case("mean, SD", "g,a\nu,1.5\nv,2\nw,4.1\nMean,2.53\nSD,1.4\n", "row 5 .*means"),
        case(
            "total without a word",
            "a,b\n" + "".join(f"{n}.5,{n * n}\n" for n in range(10)) + "50,285\n",
            "row 12 .*totals",
        ),
        case("cp1252", "g,a\nMüller,1\n".encode("cp1252"), "encoding="),
        case("late cp1252", ("g,a\n" + "u,1\n" * 9000 + "ü,1\n").encode("cp1252"), "encoding="),
        case("UTF-16", "g,a\nu,1\n".encode("utf-16"), "encoding="),
        case("UTF-16, unmarked", "g,a\nu,1\n".encode("utf-16-le"), "encoding="),
        case("cut gzip", gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "gzip"),
        case("damaged xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "cannot be read as a workbook"),
        case("audio", b"RIFF\n\0\0\0WAVEfmt ", "simmap extract"),
        case("JSON", '[{"a": 1, "b": 2}]', "JSON"),
    ],
)
def test_names_the_file_and_the_cause(read, content, complaint):
    with pytest.raises(InputError, match=f"^voices.csv: .*{complaint}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        ("a;b\n1,234;5\n", {"decimal": ","}, {"a": [1.234], "b": [5]}),
        ("a;b\n1,234;5\n", {"decimal": "."}, {"a": [1234], "b": [5]}),
        ("a;b\n1.234,5;1 000\n", {"decimal": ","}, {"a": [1234.5], "b": [1000]}),
        ("a\n1,5\n2,5\n", {"decimal": ","}, {"a": [1.5, 2.5]}),
        ("400,410\n.1,.3\n", {"header_row": 1}, {"400": [0.1], "410": [0.3]}),
        ("0,1\n.5,.3\n", {"header_row": 0}, {"x0": [0, 0.5], "x1": [1, 0.3]}),
        ("id,a\nname,Hz\nu,1\n", {"header_row": 1}, {"id": ["u"], "a": [1]}),
        ("id,a\nname,Hz\nu,1\n", {"header_row": 2}, {"name": ["u"], "Hz": [1]}),
        ("g\n1\n2b\n3\n", {"allow_text": ["g"]}, {"g": ["1", "2b", "3"]}),
        ("ü,a\né,1\n".encode("cp1252"), {"encoding": "cp1252"}, {"ü": ["é"], "a": [1]}),
        ("ü\ta\né\t1\n".encode("utf-16"), {"encoding": "utf-16"}, {"ü": ["é"], "a": [1]}),
    ],
)
def test_an_option_settles_the_doubt(read, content, options, columns):
    pd.testing.assert_frame_equal(read(content, **options), pd.DataFrame(columns))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"decimal": ";"},
        {"header_row": -1},
        {"header_row": 9},
        {"sheet": 0},
    ],
)
def test_a_bad_option_is_refused(read, options):
    with pytest.raises(InputError):
        read("a,b\n1,2\n", **options)


def test_what_was_skipped_is_noted(read):
    with pytest.warns(DataWarning, match="voices.csv: Column names repeat") as caught:
        notes = read("Study 4\na,a\n1,2\n,\n3,5\n").attrs["notes"]
    assert [each.filename for each in caught] == [__file__]
    assert ["Study 4" in notes[0], "row 4" in notes[1], "'a.1'" in notes[2]] == [True] * 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_loses_no_rows(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_text, args=["a,b\n" + "1,2\n" * 9000], daemon=True).start()
    assert read_table(pipe).shape == (9000, 2)


def test_a_file_past_the_memory_is_refused_with_its_size(read, monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: 10**6)
    with pytest.raises(TooLargeError, match="needs 40 MB"):
        read(gzip.compress(b"1,2\n" * 5_000_000, compresslevel=1))


@pytest.mark.parametrize("rows", [("1", "2", "3"), ("anna", "ben", "cy")])
def test_r_row_names_saved_again_by_a_spreadsheet_do_not_shift_the_names(read, rows):
    lines = [f"{row},{at},{at}.5,0.{9 - at}\n" for at, row in enumerate(rows)]
    with pytest.raises(InputError, match=r"one column too far left.*'id'"):
        read("id,F0,HNR,\n" + "".join(lines))


def test_unquoted_r_row_numbers_in_a_csv_file(read):
    assert read("g,F0\n1,u,1.5\n2,v,2.5\n").to_dict("list") == {"g": ["u", "v"], "F0": [1.5, 2.5]}
    for doubtful in ("id,F0\n1,210,5\n2,118,5\n", "id,who,F0\n1,Ek,Bo,1.5\n2,Li,Al,2.5\n"):
        with pytest.raises(InputError, match="row 2"):
            read(doubtful)


def test_a_fraction_among_many_names_is_a_name(read):
    assert read("a,b,c,d,e,0.5\n1,2,3,4,5,6.5\n4,1,2,8,3,0.1\n").columns[-1] == "0.5"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("index", [["id"], ["id", "g"]])
def test_pandas_columns_of_two_levels_keep_their_index_names(tmp_path, suffix, index):
    table = pd.DataFrame({"id": list("uvw"), "g": list("xyx"), "a": [1.5, 2, 7], "b": [0.5, 3, 1]})
    saved = pd.concat({"voice": table.set_index(index)}, axis=1)
    path = tmp_path / f"voices.{suffix}"
    saved.to_csv(path) if suffix == "csv" else saved.to_excel(path)
    pd.testing.assert_frame_equal(read_table(path), table)
