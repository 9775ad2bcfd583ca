import numpy as np
import pandas as pd
import pytest

import simmap
from simmap import InputError, plot
from simmap.datasets import synthetic_cohort
from tests.plot.helpers import assert_legible, awkward_cohort, drawn_texts

pytestmark = pytest.mark.filterwarnings("ignore:'severity'")

COHORT = synthetic_cohort(60)


def studied(table=COHORT, n_folds=3, **roles):
    data = simmap.load_dataset(table, **roles)
    return simmap.run_study(data, sizes=[1, 2], n_permutations=9, n_folds=n_folds)


@pytest.fixture(scope="module")
def study():
    return studied(COHORT[:55], classes="group", exclude="severity", adjust="sex")


def with_gid(ax, gid):
    return [line.get_xydata() for line in ax.lines if line.get_gid() == gid]


def test_each_feature_is_drawn_in_its_own_units_by_class(study):
    for name, ax in zip(study.best.names[0], plot.effects(study).axes, strict=True):
        assert ax.get_title("left").startswith(f"{name}\nadjusted")
        medians = COHORT[:55].groupby("group")[name].median()
        assert [label.get_text() for label in ax.get_xticklabels()] == list(medians.index)
        np.testing.assert_allclose([line[0, 1] for line in with_gid(ax, "median")], medians)
        assert sum(len(points.get_offsets()) for points in ax.collections) == 55


def test_a_wild_value_does_not_flatten_the_chart():
    table = pd.DataFrame({"a": np.r_[np.arange(39.0) ** 1.1, 1e4], "y": np.repeat(["p", "q"], 20)})
    study = simmap.run_study(simmap.load_dataset(table, classes="y"), sizes=1, n_permutations=0)
    [ax] = plot.effects(study).axes
    assert ax.get_ylim()[1] < 100
    assert [len(points.get_offsets()) for points in ax.collections] == [39, 1]


def test_the_area_under_the_curve_is_the_held_out_auc(study):
    [curve] = with_gid(plot.held_out(study), "roc")
    assert np.trapezoid(curve[:, 1], curve[:, 0]) == pytest.approx(study.held_out.score, abs=0.002)


def test_scores_are_drawn_against_their_held_out_predictions():
    study = studied(graded="severity")
    drawn = plot.held_out(study).collections[0].get_offsets().tolist()
    assert sorted(drawn) == sorted(study.predictions()[["truth", "prediction"]].to_numpy().tolist())


def test_new_rows_are_named_beside_their_rows_of_the_map(study, monkeypatch):
    figure = plot.placed(study, COHORT[55:])
    whole, strips = study.map(COHORT[55:]).to_frame(), figure.axes[1]
    assert [label.get_text() for label in strips.get_yticklabels()] == list(COHORT.index[55:])
    np.testing.assert_allclose(strips.images[0].get_array(), whole.loc[COHORT.index[55:]])
    outcomes = [text.get_text().split(";")[0].removeprefix("most like ") for text in strips.texts]
    assert outcomes == list(study.place(COHORT[55:])["prediction"])
    assert_legible(figure, monkeypatch)


def test_the_summary_shows_the_best_size_and_not_the_largest(monkeypatch):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6))).add_prefix("f")
    X[["f0", "f1"]] += 3 * (np.arange(60) % 2)[:, None]
    data = simmap.load_dataset(X.assign(y=np.arange(60) % 2), classes="y")
    study = simmap.run_study(data, sizes=[2, 5], metrics="cosine", n_permutations=0, n_folds=0)
    for result in (study, study.searches):
        shown = {text for text, _ in drawn_texts(plot.search_summary(result), monkeypatch)}
        assert "Best subsets: cosine, size 2" in shown
        assert "Best subsets: cosine, size 5" not in shown


def test_a_studys_summary_is_legible_with_awkward_names(monkeypatch):
    cohort = awkward_cohort(30)
    study = studied(cohort.drop(columns=cohort.columns[2]), classes="group")
    assert_legible(plot.search_summary(study), monkeypatch)


def test_a_study_without_folds_says_how_to_get_them():
    with pytest.raises(InputError, match="n_folds=5"):
        plot.held_out(studied(n_folds=0, classes="group"))
