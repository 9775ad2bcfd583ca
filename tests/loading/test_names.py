import pytest

from simmap import InputError
from simmap.loading._names import ColumnNames

NAMES = ColumnNames(
    ["ID", "Sex, 1=f", "total_UPDRS", "F0[1]", "F0_sd", "F0final", "a", "A", "ok?", "oks", "Café"],
    "voices.csv",
)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("id", ["ID"]),
        (" Total UPDRS ", ["total_UPDRS"]),
        ("A", ["A"]),
        ("cafe\u0301", ["Café"]),
        ("id,sex, 1=f,F0[1],", ["ID", "Sex, 1=f", "F0[1]"]),
        ("f0*", ["F0[1]", "F0_sd", "F0final"]),
        ("F0_*", ["F0_sd"]),
        ("F0[?]", ["F0[1]"]),
        ("ok?", ["ok?"]),
        ("F0[1]..F0final,F0_sd", ["F0[1]", "F0_sd", "F0final"]),
    ],
)
def test_a_list_finds_its_columns(typed, meant):
    assert NAMES.many([typed], "exclude") == meant


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("totl_updrs", "no column matches 'totl_updrs' in graded. Did you mean 'total_UPDRS'"),
        ("updrs", "Did you mean 'total_UPDRS'"),
        ("zzz*", "The columns are 'ID'"),
        ("ａ", "could be any of 'a' and 'A'"),
        ("F0*", "graded takes one column"),
    ],
)
def test_a_name_that_is_not_one_column_is_refused(typed, complaint):
    with pytest.raises(InputError, match=complaint):
        NAMES.one(typed, "graded")
