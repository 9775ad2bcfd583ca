"""Ids that start afresh in each group are other people; those of a study of change are not."""

import numpy as np
import pytest


@pytest.fixture
def afresh(voices):
    return voices.assign(speaker=np.arange(40) % 20 + 1)


def alike(table):
    return table.assign(
        **{name: table[name] + 3 * np.tile(table[name][:20], 2) for name in ("F0", "HNR")}
    )


@pytest.mark.parametrize("named", [{}, {"subjects": "speaker"}])
@pytest.mark.parametrize("label", [{"classes": "status"}, {"graded": "F0"}])
@pytest.mark.parametrize("n_takes", [1, 3])
def test_controls_and_patients_with_one_number_are_two_people(load, afresh, named, label, n_takes):
    data = load(afresh.loc[afresh.index.repeat(n_takes)], **label, **named)
    assert data.subjects.nunique() == 40
    assert "start afresh for each value of 'status'" in data.notes[-1]


def test_rows_that_resemble_each_other_are_one_person_unless_their_sex_differs(load, afresh):
    table = alike(afresh).assign(sex=["f", "m"] * 20)
    assert load(table, classes="status").subjects.nunique() == 20
    table["sex"] = ["f", "m"] * 10 + ["f"] * 20
    assert load(table, classes="status").subjects.nunique() == 40


def test_words_may_say_that_it_is_one_person_or_pair(load, afresh):
    phases = afresh.replace({"HC": "pre", "PD": "post"})
    assert load(phases, classes="status").subjects.nunique() == 20
    pairs = afresh.rename(columns={"speaker": "pair"})
    assert load(pairs, classes="status", subjects="pair").subjects.nunique() == 20
    drugs = afresh.replace({"HC": "placebo", "PD": "verum"}).rename(columns={"status": "drug"})
    assert "pass subjects='speaker'" in load(drugs, classes="drug").notes[-1]
    assert load(drugs, classes="drug", subjects="speaker").subjects.nunique() == 20


@pytest.mark.parametrize("codes", [np.arange(40) // 20, np.arange(40) % 3])
def test_a_code_of_the_class_or_the_room_names_no_subjects(load, voices, codes):
    assert (
        load(voices.drop(columns="speaker").assign(code=codes), classes="status").subjects is None
    )
