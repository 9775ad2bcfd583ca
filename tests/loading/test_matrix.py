"""A matrix gives the same target however it is named and ordered."""

import numpy as np
import pandas as pd
import pytest

from simmap import InputError

POSITIONS = np.arange(40)
DISTANCES = abs(POSITIONS[:, None] ** 2 - POSITIONS**2)
STEPS = abs(POSITIONS[:, None] - POSITIONS)


@pytest.mark.parametrize("values", [DISTANCES, STEPS, DISTANCES / 7])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("header", [False, True])
def test_numbered_or_bare_rows_match_by_position(load, save, voices, values, index, header):
    path = save(pd.DataFrame(values), "T.csv", index=index, header=header)
    np.testing.assert_allclose(load(voices, matrix=path).target.values, values / values.max())


@pytest.mark.parametrize("ids", [[f"s{n}" for n in POSITIONS], 500 + 3 * POSITIONS])
@pytest.mark.parametrize(("index", "header"), [(True, True), (True, False), (False, True)])
def test_named_rows_match_by_name_after_rows_are_dropped(load, save, voices, ids, index, header):
    voices = voices.assign(speaker=ids, F0=voices["F0"][1:])
    order = np.random.default_rng(0).permutation(40)
    shuffled = pd.DataFrame(DISTANCES, ids, ids).iloc[order, order]
    path = save(shuffled, "T.csv", index=index, header=header)
    expected = DISTANCES[1:, 1:] / DISTANCES[1:, 1:].max()
    np.testing.assert_allclose(
        load(voices, matrix=path, missing="drop-rows").target.values, expected
    )


@pytest.mark.parametrize(
    ("frame", "index", "complaint"),
    [
        (pd.DataFrame(DISTANCES[2:, 2:]), False, "target for this table is 40 x 40"),
        (pd.DataFrame(np.triu(DISTANCES)), False, "not symmetric"),
        (pd.DataFrame(DISTANCES).where(DISTANCES != 3), False, "no value in row"),
        (pd.DataFrame(DISTANCES).rename(index="p{}".format), True, "not those of the table"),
        (pd.DataFrame(abs(np.subtract.outer(*[np.arange(41)] * 2))), False, "is 40 x 40"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(load, save, voices, frame, index, complaint):
    with pytest.raises(InputError, match=complaint):
        load(voices, matrix=save(frame, "T.csv", index=index, header=False))


def test_similarities_get_a_warning(load, tmp_path, voices):
    np.save(tmp_path / "T.npy", 1 / (1 + STEPS))
    assert "A target holds distances" in load(voices, matrix=tmp_path / "T.npy").notes[-1]
