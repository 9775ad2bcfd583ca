"""Results in a notebook and in files."""

import json

import numpy as np
import pandas as pd
import pytest

import simmap

NAME = "<b>$x_1$"
X = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), [NAME] * 12, [NAME, "y"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: simmap.similarity_map(X),
        lambda: simmap.explain_outliers(simmap.similarity_map(X)),
        lambda: simmap.search_subsets(X, simmap.targets.classes([0, 1] * 6), 2),
        lambda: simmap.random_swap(X, 2, rng=0),
    ],
)
def test_names_are_neither_markup_nor_formulas(make):
    html = make()._repr_html_()
    assert "&lt;b&gt;$x_1$" in html
    assert "<b>" not in html
    assert html.count("mathjax_ignore") == 2


def test_a_map_too_large_to_hold_shows_its_corner():
    html = simmap.similarity_map(np.arange(400_000.0)[:, None])._repr_html_()
    assert "400,000 samples" in html
    assert html.count("<td>") == 100


DAYS = np.datetime64("2026-03-01") + np.arange(12)
SAVED = {
    "gla": lambda: simmap.gla(X, X[:3]),
    "swap": lambda: simmap.random_swap(X, 2, rng=2**64 - 1),
    "sweep": lambda: simmap.clusters.sweep(X, 4, rng=2**64 - 1),
    "map": lambda: simmap.similarity_map(X, metric="magnitude", order_by=[["b", "a"] * 6, DAYS]),
    "outliers": lambda: simmap.explain_outliers(simmap.similarity_map(X), [*"aaaaabbbbbbc"]),
}


@pytest.mark.parametrize("name", SAVED)
def test_maps_and_clusterings_open_as_they_were_saved(name, tmp_path):
    result = SAVED[name]()
    result.save(tmp_path / "result.json")
    opened = simmap.load_result(tmp_path / "result.json")
    assert (repr(opened), opened.settings) == (repr(result), result.settings)
    pd.testing.assert_frame_equal(opened.to_frame(), result.to_frame(), check_exact=True)
    if name == "map":
        np.testing.assert_array_equal(opened.keys[1].values, DAYS)
    elif name != "outliers":
        np.testing.assert_array_equal(np.vstack(opened.centroids), np.vstack(result.centroids))


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_map_or_clustering_that_lacks_a_part_is_refused(name, tmp_path):
    path = tmp_path / "result.json"
    SAVED[name]().save(path)
    document = json.loads(path.read_text())
    (record,) = document["results"]
    for lost in record:
        rest = {key: value for key, value in record.items() if key != lost}
        path.write_text(json.dumps(document | {"results": [rest]}))
        with pytest.raises(simmap.InputError, match="damaged"):
            simmap.load_result(path)


def test_a_map_exports_with_its_row_names(tmp_path):
    simmap.similarity_map([[0], [3]], metric="euclidean", scale="none").to_csv(tmp_path / "m.csv")
    assert (tmp_path / "m.csv").read_text() == '"sample","0","1"\n0,0.0,3.0\n1,3.0,0.0\n'
