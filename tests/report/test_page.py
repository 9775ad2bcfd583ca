import numpy as np
import pytest

import simmap
from simmap import InputError, targets
from simmap.datasets import synthetic_cohort
from simmap.report import write_report

COHORT = synthetic_cohort()
X, GROUP = COHORT.iloc[:, 3:], targets.classes(COHORT["group"])


def test_the_page_states_the_results_the_settings_and_the_versions(report_text):
    test = simmap.permutation_test(X, GROUP, 2, n_permutations=19, include="hnr_db", rng=0)
    text = report_text(X, [test], notes=["Warning: made up."], rng=7)
    planted = COHORT["jitter_percent"].idxmax()
    for expected in (
        "85 samples and 16 features",
        "control (48), patient (37)",
        f"1 {' + '.join(test.result.names[0])} {test.observed_error:.4f}",
        "p = 0.05",
        f"Most unusual sample {planted} jitter_percent is 1.36",
        "Warning: made up.",
        "cosine 2 exact centered 2 no pearson yes",
        "Always included: hnr_db.",
        "The seed was 7",
        f"simmap {simmap.__version__}",
        f"numpy {np.__version__}",
    ):
        assert expected in text


def test_an_untested_beam_search_claims_nothing(report_text):
    found = simmap.search_subsets(X, targets.graded(COHORT["severity"]), 2, method="beam")
    text = report_text(X, [found])
    assert "Not tested against chance" in text
    assert "not proven best" in text
    assert "graded by severity" in text
    assert "p =" not in text


def test_a_matrix_target_is_described(report_text):
    found = simmap.search_subsets(X, targets.from_matrix(GROUP.values), 1)
    assert "a given matrix" in report_text(X, [found])


def test_separate_blobs_are_reported_as_clusters_without_any_search(report_text):
    blobs = np.random.default_rng(0).normal(size=(300, 2)) + 20 * (np.arange(300) % 3)[:, None]
    text = report_text(blobs)
    assert "Clusters 3 clusters" in text
    assert "Magnitude map" in text


def test_a_smooth_track_of_frames_is_judged_as_frames(report_text):
    track = np.random.default_rng(0).normal(size=(900, 2)).cumsum(axis=0)
    text = report_text(track, ordered=True)
    assert simmap.analyze_clusters(track, 2, ordered=True, rng=0).verdict.split(":")[0] in text
    assert "mean over two blocks" in text


def test_a_list_of_outliers_that_all_maps_share_is_given_once(report_text):
    wild = np.random.default_rng(0).normal(size=(60, 12))
    wild[range(5), range(5)] = [50, 60, 70, 80, 90]
    text = report_text(wild, ids=[f"voice{row}" for row in range(60)])
    assert "In each map" in text
    assert text.count("voice0") == 1
    skewed = np.random.default_rng(0).exponential(size=(60, 3))
    assert "In the magnitude map" in report_text(skewed)


def test_every_kind_of_result_is_shown_with_or_without_the_table(report_text):
    found, whole = simmap.search_subsets(X, GROUP, 2), simmap.similarity_map(X[:8])
    others = [
        simmap.held_out_score(X, GROUP, 2, rng=0),
        simmap.stability(X, GROUP, 2, n_resamples=5, rng=0),
        simmap.analyze_clusters(X, 3, rng=0),
        simmap.random_swap(X, 2, rng=0),
        simmap.explain_outliers(whole),
        whole,
    ]
    for text in (report_text(X, [found, *others]), report_text([found, *others])):
        assert found.summary in text
        assert all(" ".join(each.summary[1:].split()) in text for each in others)
    assert "AUC" in report_text(others[0])
    with pytest.raises(InputError, match="not a str"):
        report_text(X, ["study.json"])


def test_two_rows_make_a_page_that_says_what_cannot_be_told(report_text):
    text = report_text([[0, 1], [1, 0]])
    assert "too few samples to judge" in text
    assert "Too few rows to tell" in text


def test_searches_of_other_data_or_targets_are_refused_and_the_old_page_kept(tmp_path):
    path, found = tmp_path / "report.html", simmap.search_subsets(X, GROUP, 1)
    path.write_text("earlier")
    with pytest.raises(InputError, match="not made on this X"):
        write_report(path, 2 * X, [found])
    with pytest.raises(InputError, match="different targets"):
        write_report(path, X, [found, simmap.search_subsets(X, targets.classes(COHORT["sex"]), 1)])
    assert path.read_text() == "earlier"
