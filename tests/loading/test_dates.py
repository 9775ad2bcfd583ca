"""Dates in a column to sort by come in the order of time, or are refused."""

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, similarity_map
from simmap._core.dates import time_order

ORDER = np.random.default_rng(0).permutation(40)
TIMES = pd.date_range("1966-11-20", periods=40, freq="1213h")[ORDER]


def map_order(dataset):
    return similarity_map(dataset.features, order_by=dataset.sort_keys).order


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%SZ"),
        *("%d-%b-%y", "%B %d, %Y", "%b %Y", "%m/%Y", "%m/%d/%Y %I:%M:%S %p"),
    ],
)
def test_dates_sort_by_time(load, voices, form):
    dataset = load(voices.assign(visit=TIMES.strftime(form)), sort=("visit",))
    np.testing.assert_array_equal(map_order(dataset), np.argsort(ORDER))
    assert dataset.sort_keys[0].tolist() == TIMES.strftime(form).tolist()


def test_doubtful_dates_are_sorted_if_both_readings_agree(load, voices):
    dataset = load(voices.assign(visit=["01/02/2024", "03/04/2023"] * 20), sort=("visit",))
    assert map_order(dataset)[0] == 1


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2024", "02/01/2024"], "which number is the day"),
        (["13/02/2024", "02/14/2024"], "not all dates of one form"),
    ],
)
def test_dates_without_one_order_are_refused(load, voices, dates, cause):
    table = voices.assign(visit=dates * 20)
    with pytest.raises(InputError, match=f"'visit' holds dates.*{cause}.*allow_text='visit'"):
        load(table, sort=("visit",))
    as_text = load(table, sort=("visit",), allow_text=("visit",))
    np.testing.assert_array_equal(map_order(as_text), np.argsort(dates * 20, kind="stable"))


@pytest.mark.parametrize("dates", [["13.02.24", "05.03.24"], ["13-Feb-24", "05-Mar-24"]])
def test_excels_short_dates_start_with_the_day(load, voices, dates):
    assert map_order(load(voices.assign(visit=dates * 20), sort=("visit",)))[0] == 0


@pytest.mark.parametrize("years", [(26, 27), (99, 0), (68, 69), (29, 30), (75, 5)])
def test_two_digit_years_need_no_calendar(years):
    assert time_order([f"15.03.{year:02}" for year in years], "visit", "") == [0, 1]


def test_two_digit_years_that_leave_the_century_open_are_refused():
    with pytest.raises(InputError, match="century"):
        time_order(["15.03.10", "15.03.55"], "born", "")
