import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, load_result, permutation_test, search_subsets, stability, targets
from simmap.search import held_out_score, load_results, save_results
from tests.cohorts import TARGET_KINDS, assert_same_list, cohort, target_of

X, LABELS, SUBJECTS = cohort(12, 5, effect=2)
X = X.rename(columns={"f0": "=1+1", "f1": "höhe 音"})


@pytest.mark.parametrize("kind", TARGET_KINDS)
@pytest.mark.parametrize("method", ["exact", "beam"])
def test_a_saved_search_opens_whole(tmp_path, kind, method):
    table = X.set_axis(pd.Index([f"S{row}" for row in range(12)], name="id")).assign(flat=1.0)
    target = target_of(kind, LABELS, SUBJECTS)
    result = search_subsets(table, target, 2, top=3, include=[4], method=method)
    result.save(tmp_path / "r.json")
    loaded = load_result(tmp_path / "r.json")
    assert_same_list(loaded, result)
    assert (repr(loaded), loaded.settings) == (repr(result), result.settings)
    np.testing.assert_array_equal(loaded.target.values, target.values)
    pd.testing.assert_frame_equal(loaded.map(2).to_frame(), result.map(2).to_frame())


@pytest.mark.parametrize(
    "scores",
    [
        pd.Series(pd.date_range("2020-01-01", periods=12)[::-1]),
        pd.Series(pd.Categorical(["low", "mid", "high"] * 4, ["low", "mid", "high"], ordered=True)),
    ],
)
def test_scores_that_are_not_numbers_keep_their_order(tmp_path, scores):
    result = search_subsets(X, targets.graded(scores, shape="converging"), 2)
    result.save(tmp_path / "r.json")
    loaded = load_result(tmp_path / "r.json")
    np.testing.assert_array_equal(loaded.target.values, result.target.values)
    np.testing.assert_array_equal(loaded.map().order, result.map().order)


def test_every_kind_of_result_is_saved(tmp_path):
    question = X, targets.classes(np.arange(12) < 3), 2
    results = [
        permutation_test(*question, n_permutations=9, rng=0),
        stability(*question, n_resamples=5, rng=0),
        held_out_score(*question, rng=0),
    ]
    save_results(results, tmp_path / "r.json")
    json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    for loaded, result in zip(load_results(tmp_path / "r.json"), results, strict=True):
        assert repr(loaded) == repr(result)
        pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame())
    with pytest.raises(InputError, match="holds 3 results"):
        load_result(tmp_path / "r.json")


def test_a_file_in_version_1_of_the_format_opens_whole():
    # Users keep such files for years. Never rewrite this sample: add one for a new version.
    path = Path(__file__).with_name("results_version_1.json")
    classes, graded, matrix, test, stable, held_out = load_results(path)
    X = pd.DataFrame(
        {"pitch": [1, 2, 3, 7, 8, 9], "flat": 0, "höhe": [2, 1, 4, 5, 9, 7], "rate": [3, 8] * 3},
        pd.Index(list("abcdef"), name="id"),
    )
    status, scores = targets.classes(["HC"] * 3 + ["PD"] * 3), [0, 1, 1, 2, 5, 9]
    for loaded, target, options in [
        (classes, status, {"include": "pitch", "loss": "absolute"}),
        (test.result, status, {"loss": "absolute"}),
        (graded, targets.graded(scores, shape="diverging"), {"metric": "magnitude"}),
        (matrix, targets.from_matrix(targets.graded(scores).values), {"method": "beam"}),
    ]:
        fresh = search_subsets(X, target, 2, orient=False, **options)
        assert (repr(loaded), loaded.settings) == (repr(fresh), fresh.settings)
        np.testing.assert_array_equal(loaded.target.values, target.values)
        pd.testing.assert_frame_equal(loaded.map(1).to_frame(), fresh.map(1).to_frame())
    assert (test.summary, test.seed) == (
        "p = 0.2 (1 of 9 shuffles of 6 rows did as well)",
        2**64 - 1,
    )
    assert stable.summary == "chosen in 4 halves of 6 rows: pitch 100%, höhe 75%, rate 25%"
    assert (
        held_out.summary
        == "held-out AUC 1.000 (chance is 0.5; 1.000 to 1.000 in 2 of 4 folds of 6 rows)"
    )


def test_a_csv_holds_names_as_text(tmp_path):
    result = search_subsets(X, targets.classes(LABELS), 2)
    result.to_csv(tmp_path / "r.csv")
    table = pd.read_csv(tmp_path / "r.csv")
    assert table["error"].tolist() == pytest.approx(result.errors, rel=1e-14)
    assert table.iloc[0, 1:].tolist() == ["'=1+1", "höhe 音"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("subsets", [[0, 99]]),
        ("subsets", [[0, 1.5]]),
        ("subsets", [[0, 1], [2]]),
        ("errors", [0.5]),
        ("errors", ["0.5"] * 10),
        ("complete", "false"),
        ("feature_names", None),
        ("listed_values", [[1.0] * 5]),
        ("row_labels", [1]),
        ("settings", {}),
        ("target", {"kind": "classes", "name": "y", "levels": [0, 1, 2], "codes": [0, 2] * 6}),
        ("kind", "other"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, key, value):
    path = tmp_path / "r.json"
    search_subsets(X, targets.classes(LABELS), 2).save(path)
    document = json.loads(path.read_text())
    document["results"][0][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"r\.json is damaged"):
        load_result(path)
