"""Each option for a table is a keyword of `load_dataset`, and does the same."""

import inspect
import warnings

import click
import numpy as np
import pandas as pd
import pytest

from simmap import SimmapWarning, load_dataset
from simmap._core.notes import options_spelled
from simmap.cli._options import as_flag, columns_option
from simmap.cli._table_options import load, table_options, target_options

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(24, 3)), columns=list("abc")).assign(
    file=[f"S{row // 2}_{row % 2}" for row in range(24)],
    group=np.repeat(list("xyz"), 8),
    sex=np.resize([0, 0, 1, 1], 24),
)
CASES = [
    {"classes": "group", "pool": "w=x,y", "adjust": "sex", "sort": "group,c"},
    {"graded": "a", "shape": "diverging", "strata": "sex", "independent_rows": True},
    {"matrix": "T.csv", "features": "a..c", "exclude": "b", "id": "file"},
    {"subjects": "file", "subject_pattern": "S[0-9]+", "per_subject": "mean"},
    {"where": "group != x and a < 1", "allow_text": "sex"},
    {"source": "coded.csv", "missing_code": -999, "missing": "median"},
    {"source": "turned.csv", "transpose": True},
    {"source": "german.csv", "encoding": "cp1252", "decimal": ",", "header_row": 1},
    {"source": "book.xlsx", "sheet": "data", "meta_sheet": "more", "by_position": True},
    {"meta": "more.csv", "join": "file=who", "meta_header_row": 1},
]


@click.command()
@table_options()
@target_options()
@columns_option("--sort", help="")
def command(table, labels, sort):
    return load(table, labels, sort=sort)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    more = pd.DataFrame({"who": TABLE["file"], "vhi": RNG.random(24)})
    TABLE.to_csv(folder / "plain.csv", index=False)
    TABLE.replace(TABLE["a"][3], -999).to_csv(folder / "coded.csv", index=False)
    TABLE.set_index("file").T.to_csv(folder / "turned.csv")
    TABLE.add_suffix(" ").to_csv(folder / "german.csv", sep=";", decimal=",", encoding="cp1252")
    more.to_csv(folder / "more.csv", index=False)
    np.savetxt(folder / "T.csv", RNG.random(24 * 23 // 2))
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        more.to_excel(book, sheet_name="more", index=False)
        TABLE.to_excel(book, sheet_name="data", index=False)
    return folder


def test_the_options_are_the_keywords_and_each_is_tried():
    keywords = set(inspect.signature(load_dataset).parameters)
    assert {each.name for each in command.params} == keywords == set().union(*CASES)


@pytest.mark.parametrize("case", CASES, ids=",".join)
def test_both_fronts_load_the_same_and_say_the_same(folder, monkeypatch, capsys, case):
    monkeypatch.chdir(folder)
    label = {} if {"classes", "graded", "matrix"} & set(case) else {"classes": "group"}
    keywords = {"source": "plain.csv", **label, **case}
    source = keywords.pop("source")
    flags = [
        f"--{key.replace('_', '-')}" + f"={v}" * (v is not True) for key, v in keywords.items()
    ]
    with options_spelled(as_flag):
        typed = command.main([source, *flags], standalone_mode=False)
        with warnings.catch_warnings(action="ignore", category=SimmapWarning):
            called = load_dataset(source, **keywords)
    pd.testing.assert_frame_equal(typed.X, called.X)
    np.testing.assert_array_equal(typed.target.values, called.target.values)
    printed = capsys.readouterr().err.replace("Warning: ", "")
    assert printed.splitlines() == list(called.notes)
