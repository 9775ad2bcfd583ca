import numpy as np
import pandas as pd
import pytest

from simmap import report
from simmap.cli import main
from simmap.datasets import synthetic_cohort


@pytest.fixture
def simmap_report(tmp_path, monkeypatch, capsys):
    """Runs `simmap report` on a frame; returns its status, notes and what the page was given."""
    monkeypatch.chdir(tmp_path)

    def run(frame, options):
        given = {}
        frame.to_csv("table.csv")
        monkeypatch.setattr(
            report, "write_report", lambda _, X, found, **rest: given.update(found=found, **rest)
        )
        with pytest.raises(SystemExit) as stop:
            main(["report", "table.csv", *options.split()])
        return stop.value.code, capsys.readouterr().err, given

    return run


def repeated_speakers():
    cohort = synthetic_cohort(12).drop(columns=["sex", "severity"]).iloc[np.repeat(range(12), 3)]
    cohort.iloc[:, 1:] += np.random.default_rng(0).normal(size=(36, 16)) / 1000
    return cohort


def test_by_default_both_metrics_are_searched_and_tested(simmap_report):
    status, _, given = simmap_report(synthetic_cohort(12), "--classes group -o r.html")
    assert status == 0
    assert [
        (test.result.settings.metric, test.result.settings.size, test.n_permutations)
        for test in given["found"]
    ] == [("cosine", 3, 999), ("magnitude", 3, 999)]


def test_repeated_speakers_get_a_warning_and_no_p_value(simmap_report):
    *_, given = simmap_report(repeated_speakers(), "--classes group -o r.html")
    assert not any(hasattr(each, "p_value") for each in given["found"])
    assert any(note.startswith("Warning: no p-value") for note in given["notes"])
    assert given["ids"][:2] == ["S01, row 2", "S01, row 3"]


def test_named_subjects_are_shuffled_whole(simmap_report):
    options = "--classes group --subjects speaker --permutations 9 -o r.html"
    *_, given = simmap_report(repeated_speakers(), options)
    assert given["found"][0].n_subjects == given["subjects"].nunique() == 12


@pytest.mark.parametrize(
    ("n_features", "option", "size"), [(2, "", 2), (90, "", 2), (90, "--size 3", 3)]
)
def test_only_the_default_size_yields_to_the_tables_width(n_features, option, size, simmap_report):
    frame = pd.DataFrame(np.random.default_rng(0).random((10, n_features))).add_prefix("f")
    frame = frame.assign(group=list("ab" * 5)).set_index("group")
    *_, given = simmap_report(frame, f"--classes group --permutations 0 -o r.html {option}")
    assert given["found"][0].settings.size == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--classes group -o table.csv", ".html"),
        ("-o r.html", "--classes"),
        ("--classes group", "-o"),
    ],
)
def test_a_mistake_is_one_line(options, message, simmap_report):
    status, err, given = simmap_report(synthetic_cohort(12), options)
    assert (status, given, err.count("\n")) == (2, {}, 1)
    assert message in err
