"""A matrix gives the same target however it is named and ordered."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from simmap import InputError, load_dataset, targets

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
        (pd.DataFrame(DISTANCES + np.triu(DISTANCES)), False, "not symmetric"),
        (pd.DataFrame(DISTANCES).where(DISTANCES != 3), False, "no value in row"),
        (pd.DataFrame(DISTANCES).rename(index="p{}".format), True, "not those of the table"),
        (pd.DataFrame(abs(np.subtract.outer(*[np.arange(41)] * 2))), False, "is 40 x 40"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(load, save, voices, frame, index, complaint):
    with pytest.raises(InputError, match=complaint):
        load(voices, matrix=save(frame, "T.csv", index=index, header=False))


@pytest.mark.parametrize("values", [100 / (1 + STEPS), 1 - STEPS / 20, 1 - STEPS / 1e4])
def test_similarities_are_refused_and_the_advice_works(voices, values):
    for attempt in targets.from_matrix, lambda T: load_dataset(voices, matrix=np.tril(T)):
        with pytest.raises(InputError, match=f"similarities.* from {values.max():g}"):
            attempt(values)
    assert targets.from_matrix(values.max() - values).values[0, 0] == 0


IDS = [f"s{number:02}" for number in POSITIONS]
ORDER = np.random.default_rng(0).permutation(40)
NAMED = pd.DataFrame(DISTANCES / 7, IDS, IDS).iloc[ORDER, ORDER]
LOWER, BELOW = np.tri(40, dtype=bool), np.tri(40, k=-1, dtype=bool)


def ragged(frame, diagonal, names):
    rows = [row[: at + diagonal] for at, row in enumerate(frame.to_numpy().tolist())]
    rows = [[name, *row] for name, row in zip(frame.index, rows, strict=True)] if names else rows
    return "\n".join("\t".join(map(str, row)) for row in rows)


TEXTS = {
    "blank upper half": NAMED.where(LOWER).to_csv(),
    "blank lower half": NAMED.where(LOWER.T).to_csv(),
    "no diagonal": NAMED.where(BELOW).to_csv(na_rep="NA"),
    "zeros": NAMED.where(LOWER, 0).to_csv(),
    "decimal commas": NAMED.where(LOWER).to_csv(sep=";", decimal=","),
    "R's print": NAMED.where(BELOW).iloc[1:, :-1].to_csv(sep=" "),
    "PHYLIP": "40\n" + ragged(NAMED, diagonal=False, names=True),
    "ragged": ragged(NAMED, diagonal=True, names=True),
    "bare": ragged(NAMED.loc[IDS, IDS], diagonal=False, names=False),
    "bare with diagonal": ragged(NAMED.loc[IDS, IDS], diagonal=True, names=False),
    "condensed": "\n".join(map(str, squareform(DISTANCES / 7))),
    "condensed in a line": ",".join(map(str, squareform(DISTANCES / 7))),
    "R's vector": pd.Series(squareform(DISTANCES / 7), range(1, 781), name="x").to_csv(),
}
OBJECTS = {
    "frame": NAMED.iloc[:, ::-1],
    "array": DISTANCES,
    "condensed": squareform(DISTANCES),
    "scikit-bio": SimpleNamespace(data=NAMED.to_numpy(), ids=tuple(NAMED.index)),
}


@pytest.mark.parametrize("form", TEXTS)
def test_triangles_and_vectors_in_files(load, voices, tmp_path, form):
    (path := tmp_path / "T.txt").write_text(TEXTS[form])
    np.testing.assert_allclose(load(voices, matrix=path).target.values, DISTANCES / DISTANCES.max())


@pytest.mark.parametrize("form", OBJECTS)
def test_matrices_in_memory_follow_a_row_filter(voices, form):
    target = load_dataset(voices, matrix=OBJECTS[form], where="status = PD").target
    np.testing.assert_allclose(target.values, DISTANCES[20:, 20:] / DISTANCES[20:, 20:].max())


def test_a_named_matrix_may_hold_more_samples(load, save, voices):
    target = load(voices[5:], matrix=save(NAMED, "T.csv", index=True)).target
    np.testing.assert_allclose(target.values, DISTANCES[5:, 5:] / DISTANCES[5:, 5:].max())


@pytest.mark.parametrize("name", ["site", None])
@pytest.mark.parametrize("prefix", ["", "X"])
def test_numbered_sites_are_paired_by_number_after_a_sort(load, save, voices, name, prefix):
    sites = pd.Index(POSITIONS + 1, name=name)
    table = save(voices.iloc[:, 2:].set_axis(sites).iloc[ORDER], index=True)
    path = save(pd.DataFrame(DISTANCES, sites, sites).add_prefix(prefix), "T.csv", index=True)
    expected = DISTANCES[np.ix_(ORDER, ORDER)] / DISTANCES.max()
    np.testing.assert_allclose(load(table, matrix=path).target.values, expected)


def test_pandas_default_names_beside_a_sorted_index_are_refused(load, save, voices):
    table = save(voices.iloc[ORDER, 2:], index=True)
    path = save(pd.DataFrame(DISTANCES), "T.csv", index=True)
    with pytest.raises(InputError, match="id='row_names'"):
        load(table, matrix=path)
    expected = DISTANCES[np.ix_(ORDER, ORDER)] / DISTANCES.max()
    np.testing.assert_allclose(load(table, matrix=path, id="row_names").target.values, expected)
