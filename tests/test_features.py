import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from simmap import InputError
from simmap._core.features import Features
from simmap._core.metrics import SCALES
from tests import reference

UNITS = [1e-100, 1e-9, 0.1, 0, 1, 1e100]
X = np.random.default_rng(0).integers(1, 9, (60, 6)) * UNITS


@pytest.mark.parametrize("scale", SCALES)
def test_scaling_has_the_bits_of_the_definition(scale):
    scaled = Features.from_table(X).scaled(scale)
    assert_array_equal(scaled.values, reference.scale_columns(X, scale))


@pytest.mark.parametrize("unit", [1e-150, 1e-170, 1e-300])
def test_standard_scaling_survives_units_whose_squares_underflow(unit):
    scaled = Features.from_table(X[:, 4:5] * unit).scaled("standard")
    assert_allclose(scaled.values, reference.scale_columns(X[:, 4:5], "standard"), atol=1e-14)


def test_winsorizing_follows_the_definition_and_never_flattens_a_column():
    table = np.column_stack([np.random.default_rng(1).normal(size=60), np.arange(60) == 0])
    assert_array_equal(Features.from_table(table).winsorized(2).values, reference.winsorize(table))


def test_a_middle_value_scales_to_exactly_zero():
    assert Features.from_table([[0.1], [0.2], [0.3]]).scaled("centered").values[1, 0] == 0


@pytest.mark.parametrize("view", [np.asfortranarray(X), X[::-2, ::2], X.astype(">f8")])
def test_any_memory_layout_is_read_alike(view):
    assert_array_equal(Features.from_table(view).values, view)


def test_every_value_may_be_the_largest_allowed():
    assert Features.from_table(np.full((9, 9), 1e120)).n_samples == 9


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[1, 2]], "At least 2 rows"),
        (np.empty((3, 0)), "one feature"),
        ([1, 2, 3], r"shape is \(3,\)"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, 2], [3, 1e121]], r"'x1' has 1e\+121.*row 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "'x0' has no value.*row 1"),
        (pd.DataFrame({"a": [1, 2], "sex": ["1", "f"]}), "'sex' has 'f'.*row 1"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1, 2]}), "'a' has.*row 1"),
        (np.eye(2) * 1j, "real numbers"),
        (csr_array(np.eye(2)), "toarray"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(table, message):
    with pytest.raises(InputError, match=message):
        Features.from_table(table)
