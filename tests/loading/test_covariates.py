"""Columns that describe the people are no features, and serve as covariates and strata."""

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, load_dataset
from simmap._core.marking import marked

RNG = np.random.default_rng(0)
AGES, SEXES, TAKES = (
    RNG.uniform(40, 80, 40).round(1),
    RNG.integers(0, 2, 40),
    RNG.integers(1, 4, 40),
)
FEATURES = ["F0", "HNR", "Jitter (%)"]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (
            AGES,
            "AGE|Age (years)|age_at_recording|PatientAge|Alter|Âge|edad|età|возраст|年龄|age_yrs",
        ),
        (SEXES, "Sex|gender|Gender, 0->Male|sex_m1f2|is_female|Geschlecht|sexo|Płeć|性别|site_id"),
        (TAKES, "Recording|visit|Visit No.|session_number|rec_nr|trial|Aufnahme|Sesión|repetition"),
    ],
)
def test_a_column_named_for_the_person_or_the_occasion_is_no_feature(voices, values, names):
    table = voices.assign(**dict.fromkeys(names.split("|"), values))
    assert list(load_dataset(table, classes="status").X) == FEATURES


def test_measurements_with_such_words_stay(voices):
    fractions = "average|age_of_acquisition|voltage|f0_sex_normalised|center|eta|gender|trial"
    counts = "recording_length|n_repetitions|repetitions|rep1|stage|percentage|visits|image|pages"
    more = dict.fromkeys(fractions.split("|"), RNG.random(40)) | dict.fromkeys(
        counts.split("|"), TAKES
    )
    assert list(load_dataset(voices.assign(**more)).X) == [*FEATURES, *more]


def test_both_ways_back_work(voices):
    table = voices.assign(age=AGES, Gender=SEXES, Recording=TAKES)
    data = load_dataset(table, classes="status")
    assert "adjust='age,Gender'" in data.notes[2]
    assert "features='*,age,Gender,Recording'" in data.notes[2]
    assert list(data.background) == ["age", "Gender"]
    adjusted = load_dataset(table, classes="status", adjust="age,Gender")
    pd.testing.assert_frame_equal(adjusted.covariates, data.background)
    assert adjusted.background.shape == (40, 0)
    assert load_dataset(table, features="*,age,Gender,Recording").X.shape == (40, 6)


def test_codes_are_categories_and_quantities_are_numbers(voices):
    columns = {"site": np.arange(40) % 12, "device type": TAKES, "age": TAKES + 6, "dose": AGES}
    covariates = load_dataset(voices.assign(**columns), adjust=list(columns)).covariates
    assert list(covariates.select_dtypes("float")) == ["age", "dose"]
    assert covariates["site"].iloc[11] == "11"
    for adjust, cause in ("speaker", "40 categories"), ("status", "is the label"):
        with pytest.raises(InputError, match=cause):
            load_dataset(voices, classes="status", adjust=adjust)


def test_strata_of_one_row_are_refused_but_matched_pairs_are_not(voices):
    table = voices.assign(age=AGES, pair=np.tile(np.arange(20), 2), sex=SEXES)
    with pytest.raises(InputError, match="adjust='age' instead"):
        load_dataset(table, classes="status", strata="sex,age")
    assert load_dataset(table, classes="status", strata="sex", adjust="age").strata.nunique() == 2
    assert load_dataset(table, classes="status", strata="pair").strata.nunique() == 20


@pytest.mark.parametrize(
    ("controls", "dropped", "where"),
    [(0, [], 'status != "HC"'), (SEXES[:20], [], 'status != "HC"'), (0, ["status"], "updrs > 0")],
)
def test_a_score_that_splits_the_groups_is_said_to(load, voices, controls, dropped, where):
    table = voices.assign(updrs=np.r_[np.zeros(20) + controls, AGES[:20]]).drop(columns=dropped)
    assert f"where={where!r}" in load(table, graded="updrs").notes[-1]
    assert len(load_dataset(table, graded="updrs", where=where).X) == 20


def test_bands_of_a_score_are_no_such_split(voices):
    data = load_dataset(voices.assign(updrs=np.sort(AGES)), graded="updrs")
    assert not any(note.is_warning for note in data.notes)


def test_marked_columns_are_labels_only_however_the_table_is_saved(load, save, voices):
    table = marked(voices.assign(vhi=AGES), ["status", "vhi"])
    for source in save(table.iloc[::-1, ::-1], sep=";", decimal=","), table:
        assert set(load_dataset(source, classes="status").X) == set(FEATURES)
    assert "vhi" in load(table, features="*,vhi").X


def test_opensmiles_index_of_file_start_and_end(load, save, voices):
    times = {"start": pd.Timedelta(0), "end": pd.to_timedelta(AGES.round(), "s")}
    table = voices.assign(**times).set_index(["speaker", "start", "end"])
    for source in table, save(table, index=True):
        assert list(load_dataset(source).X) == FEATURES


def test_day_counts_and_segment_times_are_no_features(voices):
    days = 45000 + RNG.integers(0, 900, 40)
    table = voices.assign(
        visit=days, recorded_on=days + 0.5, start=AGES, end=AGES + 2, n_samples=days
    )
    assert list(load_dataset(table).X) == [*FEATURES, "n_samples"]
