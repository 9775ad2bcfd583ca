import numpy as np
import pytest

from simmap.cli import main
from simmap.datasets import synthetic_cohort


@pytest.fixture
def simmap_report(tmp_path, monkeypatch, capsys):
    """Runs `simmap report` on a frame; returns its status, its notes and the page."""
    monkeypatch.chdir(tmp_path)

    def run(frame, options):
        frame.to_csv("table.csv")
        with pytest.raises(SystemExit) as stop:
            main(["report", "table.csv", *options.split()])
        page = "".join(path.read_text("utf-8") for path in tmp_path.glob("*.html"))
        return stop.value.code, capsys.readouterr().err, page

    return run


def repeated_speakers():
    cohort = synthetic_cohort(12).drop(columns=["sex", "severity"]).iloc[np.repeat(range(12), 3)]
    cohort.iloc[:, 1:] += np.random.default_rng(0).normal(size=(36, 16)) / 1000
    return cohort


def test_by_default_the_whole_study_is_run_with_repeated_speakers_kept_together(simmap_report):
    status, _, page = simmap_report(repeated_speakers().iloc[:, :5], "--classes group -o r.html")
    assert status == 0
    for expected in ("36 samples of 12 subjects", "of 999 runs", "95% interval", "S01, row 2"):
        assert expected in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--classes group -o table.csv", ".html"),
        ("-o r.html", "--classes"),
        ("--classes group", "-o"),
    ],
)
def test_a_mistake_is_one_line(options, message, simmap_report):
    status, err, page = simmap_report(synthetic_cohort(12), options)
    assert (status, page, err.count("\n")) == (2, "", 1)
    assert message in err
