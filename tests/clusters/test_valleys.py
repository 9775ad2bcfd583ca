import numpy as np
import pytest

from simmap.clusters._sample import Sample
from simmap.clusters._valleys import Profiles


def sample_of(n_rows, rng):
    return Sample.from_rows(rng.random((n_rows, 1)), ordered=False, subjects=None, rng=rng)


@pytest.mark.parametrize("n_rows", [30, 80, 300])
def test_evenly_spread_rows_keep_to_their_p_values(n_rows):
    rng = np.random.default_rng(0)
    lines, sample = rng.random((3000, n_rows)), sample_of(n_rows, rng)
    valleys = Profiles(lines, n_rows).valleys(200)
    p_values = np.exp([each.log_p(sample, lines[each.line]) for each in valleys])
    assert 0.002 < (p_values < 0.02).sum() / len(lines) < 0.025


def test_a_valleys_counts_are_those_of_a_gaussian_window():
    line = np.random.default_rng(0).normal(size=4000) + np.repeat([0, 5], [3000, 1000])
    (valley,) = Profiles(line[None], len(line)).valleys(1)
    places = np.array([valley.peaks[0], valley.bottom, valley.peaks[1]])
    windows = np.exp(-0.5 * ((line - places[:, None]) / valley.width) ** 2)
    assert valley.counts == pytest.approx(2**0.5 * windows.sum(axis=1), rel=0.05)
    assert [*valley.peaks, valley.cut] == pytest.approx([0, 5, 2.8], abs=0.3)


def test_two_groups_make_a_line_lumpy_but_a_bell_or_a_long_tail_does_not():
    rng = np.random.default_rng(0)
    noise, rows = rng.normal(size=200), np.arange(200)
    lines = [noise + 4 * (rows < 100), noise + 6 * (rows < 20), noise, rng.standard_t(4, 200)]
    assert Profiles(np.array(lines), 200).lumpy().tolist() == [True, True, False, False]
