"""Row filters, pooled classes, and tables with a column for each sample."""

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, load_dataset

RNG = np.random.default_rng(0)


@pytest.fixture
def people(voices):
    return voices.assign(
        **{"age in years": RNG.integers(40, 80, 40), "site": np.resize([1, 2, 3], 40)},
        diagnosis=["healthy"] * 20 + ["Parkinson's disease", "MSA"] * 10,
        seen=pd.date_range("2020-01-01", periods=40),
    )


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ('status == "PD"', "status == 'PD'"),
        ("Status=pd", "status == 'PD'"),
        ("status != 'PD'", "status != 'PD'"),
        ("age in years<60", "`age in years` < 60"),
        ("50 <= `age in years` < 70", "50 <= `age in years` < 70"),
        ("Jitter (%) > -0.5 AND F0 <= HNR", "`Jitter (%)` > -0.5 and F0 <= HNR"),
        ("(site = 1 or site = 2) and not status = HC", "site < 3 and status == 'PD'"),
        ("site == 1 | site == 2 & status == HC", "site == 1 or (site == 2 and status == 'HC')"),
        ("site in (1, 3)", "site != 2"),
        ("diagnosis not in ['healthy', MSA]", "diagnosis.str.len() > 9"),
        ("diagnosis = Parkinson's disease", "diagnosis.str.len() > 9"),
        ("seen >= 2020-02-01", "index >= 31"),
        (["site > 1", "F0 > 0"], "site > 1 and F0 > 0"),
    ],
)
def test_a_condition_keeps_the_rows_that_pandas_keeps(people, where, query):
    expected = people.query(query, engine="python")["speaker"]
    assert load_dataset(people, where=where).X.index.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("stats == PD", "Did you mean 'status'"),
        ("status != PX", "no row of 'status' is 'PX'. It has 'HC' and 'PD'"),
        ("status > PD", "has no order"),
        ("site == one", "holds numbers"),
        ("status", "a sign such as =="),
        ("(site == 1", "a closing bracket"),
        ("site == 1 or", "a column or a value"),
        ("site == 7", "keeps 0 of 40 rows"),
        ("open('made', 'w') == 1", "should come before '\\('"),
        ("(" * 2000, "nested too deeply"),
    ],
)
def test_a_bad_condition_names_its_cause(people, where, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(people, where=where)


def test_gaps_and_words_in_other_rows_do_not_matter(load, voices):
    voices["updrs"] = ["not done"] * 15 + [*RNG.integers(5, 60, 25)]
    voices["rate"] = [np.nan] * 21 + [*RNG.normal(size=19)]
    voices["n"] = range(40)
    data = load(voices, graded="updrs", where="rate > -9 and n not in (22, 25, 30)")
    assert list(data.X) == ["F0", "HNR", "Jitter (%)", "rate"]
    assert "keeps 16 of 40 rows; 21 of the others have no value" in data.notes[1]


@pytest.mark.parametrize(
    "pool", ["ill=park*,MSA", {"ill": ["MSA", "Parkinson's disease"]}, ["healthy=healthy", "ill=*"]]
)
def test_classes_are_pooled(people, pool):
    target = load_dataset(people, classes="diagnosis", pool=pool).target
    assert target.labels.values.tolist() == ["healthy"] * 20 + ["ill"] * 20


@pytest.mark.parametrize(
    ("pool", "cause"),
    [("ill=MSB,x", "no value matches"), ("MSA", "pooled="), (["a=MSA", "b=MSA"], "in two pools")],
)
def test_a_bad_pool_names_its_cause(people, pool, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(people, classes="diagnosis", pool=pool)


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("ids", [None, range(101, 141)])
def test_a_turned_table_with_its_labels(load, save, voices, form, ids):
    voices = voices if ids is None else voices.assign(speaker=ids)
    path = save(voices.T, "turned.csv", index=True, header=False, **form)
    if form:
        path.write_text(path.read_text().replace(".", ","))
    if ids is None:
        with pytest.raises(InputError, match="transpose=True"):
            load(path, classes="status")
    data, expected = load(path, transpose=True, classes="status"), load(voices, classes="status")
    pd.testing.assert_frame_equal(data.X, expected.X, check_names=False)
    np.testing.assert_array_equal(data.target.values, expected.target.values)


def test_ids_that_are_column_names_lead_to_transposing(load, save, voices):
    X, labels = voices.set_index("speaker").iloc[:, 1:], voices[["speaker", "status"]]
    for turned in X.T, save(X.T.rename_axis("feature"), index=True):
        with pytest.raises(InputError, match=r"'s00', are column names.*transpose=True"):
            load_dataset(turned, meta=labels, classes="status")
        data = load_dataset(turned, meta=labels, classes="status", transpose=True)
        pd.testing.assert_frame_equal(data.X, X, check_names=False)
    np.testing.assert_array_equal(load_dataset(X.to_numpy().T, transpose=True).X, X)


def test_transposing_a_plain_table_is_advised_against(voices):
    table, labels = voices.drop(columns="status"), voices[["speaker", "status"]]
    with pytest.raises(InputError, match="Leave out transpose=True"):
        load_dataset(table, meta=labels, classes="status", transpose=True)
    assert load_dataset(table, meta=labels, classes="status").X.shape == (40, 3)
