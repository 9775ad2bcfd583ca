"""Results in a notebook."""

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
