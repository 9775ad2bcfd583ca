"""Repeated speakers are found in the ids, and independent rows are left alone."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from simmap import InputError

NAMES = ["anna", "ben", "carla", "dirk", "eva", "finn", "gesa", "hugo"]
ROWS = list(product(range(8), range(5)))
SPEAKERS = np.repeat(np.arange(8), 5)


def table(form, column="file", **more):
    def name(speaker, take):
        words = {
            "name": NAMES[speaker],
            "group": ["HC", "PD"][speaker // 4],
            "own": speaker % 4 + 1,
        }
        return form.format(
            n=speaker + 1, take=take, vowel="aeiou"[take], row=5 * speaker + take, **words
        )

    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc"))
    return X.assign(status=SPEAKERS // 4, **{column: [name(*row) for row in ROWS]}, **more)


@pytest.mark.parametrize("label", [{"classes": "status"}, {"graded": "score"}])
@pytest.mark.parametrize(
    "form",
    [
        *("P{n:02}_{vowel}.wav", "{take}_P{n:02}.wav", "P{n:02}{vowel}0.wav", "P{n}{vowel}{take}"),
        *("{vowel}{n:03}.flac", "{n}-{vowel}_n.wav", "{take}_{name}_12.wav", "{name}{take}.wav"),
        *("{group}/{name}/{vowel}.wav", "{vowel}\\{name}.wav", "{name}Take{take}", "r{row}_{name}"),
        *("{group}{own:02}_{vowel}.wav", "{group}/{vowel}/{own:02}.wav", "{group}_{own}_{take}"),
        *(
            "S{n} ({take}).m4a",
            "2021-03-0{take}_{name}.wav",
            "P{n:02}",
            "S{n:02}{take}",
            "{name}{vowel}.wav",
        ),
    ],
)
def test_speakers_are_found_in_any_ordinary_naming(load, form, label):
    data = load(table(form, score=SPEAKERS * 1.5), **label)
    np.testing.assert_array_equal(pd.factorize(data.subjects)[0], SPEAKERS)
    assert data.untestable is None
    assert "8 " in data.notes[-1]


@pytest.mark.parametrize("column", ["Aufnahme", "path", "Sprecher", "PatientID"])
def test_the_column_may_have_any_name_and_place(load, column):
    assert load(table("P{n}_{vowel}.wav", column), classes="status").subjects.nunique() == 8


@pytest.mark.parametrize(
    "ids",
    [
        [f"voice{row:03}.wav" for row in range(40)],
        [f"{group}_{row}" for group in ("HC", "PD") for row in range(20)],
        [f"{group}_site{row % 3}_{row}" for group in ("HC", "PD") for row in range(20)],
        [f"{'MF'[row % 2]}{'C' * (row < 20)}{row:02}" for row in range(40)],
        [f"control_{row}" for row in range(20)] + [f"pd_patient_{row}" for row in range(20)],
        [f"stage{row // 10}_{row}" for row in range(40)],
        [f"{'aeiou'[row % 5]}_{row}" for row in range(40)],
    ],
)
def test_independent_rows_stay_independent(load, ids):
    data = load(table("").assign(file=ids), classes="status")
    assert (data.subjects, data.untestable) == (None, None)


def test_a_repeating_id_gives_the_subjects_unless_the_user_says_otherwise(load):
    frame = table("r{row}", task_id=np.tile([1, 2], 20), session_id=SPEAKERS % 2, id=SPEAKERS + 70)
    assert load(frame, classes="status").subjects.name == "id"
    assert load(frame, classes="status", independent_rows=True).subjects is None
    assert load(frame, classes="status", subjects="task_id").subjects.nunique() == 2


@pytest.mark.parametrize("form", ["P{n}", "P{n}_{take}"])
def test_a_label_may_change_within_subjects(load, form):
    data = load(table(form), graded="a")
    assert (data.subjects.nunique(), data.untestable) == (8, None)
    assert "changes within them" in data.notes[-1]


def test_one_id_used_twice_makes_no_study_of_change(load):
    frame = table("P{row}").replace({"P39": "P0"})
    assert load(frame, classes="status").subjects.nunique() == 40
    assert "subjects='file'" in load(frame, graded="a").untestable


def test_a_few_large_groups_are_left_to_the_user(load):
    frame = table("").assign(file=[f"S{row // 8}_{row % 8}" for row in range(40)])
    [pattern] = re.findall("subject_pattern=('.*')", load(frame, graded="a").untestable)
    data = load(frame, graded="a", subjects="file", subject_pattern=eval(pattern))
    assert (data.subjects.nunique(), data.untestable) == (5, None)


def test_rows_are_averaged_within_each_subject_and_label(load):
    frame = table("P{n}", age=50.0 + SPEAKERS, phase=np.resize([0, 0, 1, 1, 1], 40))
    for label in "status", "phase":
        data = load(frame, classes=label, per_subject="mean", adjust="age", features="a..c")
        means = frame.groupby(["file", label])[["a", "b", "c", "age"]].mean()
        np.testing.assert_allclose(np.c_[data.X, data.covariates], means)
        np.testing.assert_array_equal(data.target.labels.values, means.index.get_level_values(1))
        assert data.target.index.equals(data.X.index)
    with pytest.raises(InputError, match="'phase' varies within a subject"):
        load(frame, classes="status", per_subject="mean", adjust="phase")
    with pytest.raises(InputError, match="needs subjects"):
        load(frame.drop(columns="file"), classes="status", per_subject="mean")


def test_means_of_more_rows_in_one_class_are_warned_of(load):
    frame = table("P{n}")
    for rows, is_uneven in (frame, False), (frame[(SPEAKERS < 4) | (frame.index % 5 == 0)], True):
        notes = load(rows, classes="status", per_subject="mean").notes
        assert ("Leave out per_subject" in notes[-1]) == is_uneven
