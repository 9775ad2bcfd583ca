import json
import signal
import subprocess
import sys
import time
from math import comb

import numpy as np
import pandas as pd
import pytest

from simmap import permutation_test, search_subsets, stability, targets
from simmap.cli import main
from simmap.search import Estimate, held_out_score, load_results
from tests.cohorts import cohort
from tests.shared_data import data_file

X, LABELS, SUBJECTS = cohort(24, 6, rows_each=3, effect=2)
SCORES = X["f0"].groupby(SUBJECTS).transform("mean").round() + X["f5"].iloc[SUBJECTS * 3].to_numpy()
SEX = np.where(SUBJECTS % 3, "f", "m")
SPEAKERS = [f"S{each}" for each in SUBJECTS]


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(status=LABELS).to_csv("plain.csv", index=False)
    X.assign(speaker=SPEAKERS, sex=SEX, status=LABELS).to_csv("voices.csv", index=False)


@pytest.fixture
def search(capsys):
    """Run `simmap search`, check its exit status, and return its output and its notes."""

    def run(words, *more, status=0):
        with pytest.raises(SystemExit) as exit:
            # A later option wins.
            main(["search", "--permutations", "0", "--folds", "0", *words.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return (json.loads(out)["searches"] if "--json" in words and out else out), err

    return run


def wide_table(n_features):
    table, labels, _ = cohort(40, n_features)
    table.assign(status=labels).to_csv("wide.csv", index=False)


def assert_lists(printed, result):
    assert [tuple(each["features"]) for each in printed["subsets"]] == list(result.names)
    assert [each["error"] for each in printed["subsets"]] == pytest.approx(result.errors, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "options", "best"),
    [
        (
            "naranjo.csv",
            "--classes Status --exclude Recording,Gender --size 2 --metric cosine --loss absolute",
            ["0.702274  MFCC4 + Delta3"],
        ),
        (
            "parkinsons.data",
            "--classes status --size 3 --metric cosine --loss absolute",
            ["0.724207  spread1 + spread2 + PPE"],
        ),
        (
            "parkinsons.data",
            "--classes status --size 3 --metric magnitude --paper",
            ["0.368191  MDVP:Fo(Hz) + MDVP:Jitter(Abs) + spread1"],
        ),
    ],
)
def test_known_answers(search, name, options, best):
    out, _ = search(options, data_file(f"tables/{name}"))
    assert [line[8:] for line in out.splitlines() if line.startswith("     1  ")] == best


def test_both_of_the_papers_metrics_run_at_every_size(search):
    printed, _ = search("plain.csv --classes status --size 1-2,4 --top 3 --json")
    asked = [(metric, size) for metric in ("cosine", "magnitude") for size in (1, 2, 4)]
    assert [(each["metric"], each["size"]) for each in printed] == asked
    for each, (metric, size) in zip(printed, asked, strict=True):
        assert_lists(each, search_subsets(X, targets.classes(LABELS), size, metric=metric, top=3))


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--paper", {"scale": "symmetric", "balance": False}),
        ("--paper --scale unit --balance", {"scale": "unit"}),
        ("--loss spearman", {"loss": "spearman"}),
        ("--far 0.5 --no-balance", {"far": 0.5, "balance": False}),
        ("--include f4 --method beam", {"include": ["f4"], "method": "beam"}),
    ],
)
def test_options_reach_the_search(search, words, options):
    [printed], _ = search(f"plain.csv --classes status --size 3 --metric magnitude --json {words}")
    result = search_subsets(X, targets.classes(LABELS), 3, metric="magnitude", **options)
    assert_lists(printed, result)
    assert printed["exact"] == result.exact


def test_graded_and_matrix_targets(search):
    target = targets.graded(SCORES, shape="diverging")
    X.assign(score=SCORES).to_csv("scores.csv", index=False)
    np.savetxt("matrix.csv", target.values, delimiter=",")
    for words in "--graded score --shape diverging", "--matrix matrix.csv --exclude score":
        [printed], _ = search(f"scores.csv --size 2 --metric cosine --json {words}")
        assert_lists(printed, search_subsets(X, target, 2))


def test_a_result_says_when_it_was_not_tested_against_chance(search):
    out, err = search("plain.csv --classes status --size 2 --permutations 0")
    assert "not tested against chance" in out
    assert "--permutations 999" in err
    out, err = search("plain.csv --classes status --size 2 --permutations 19")
    assert "not tested" not in (out + err).lower()
    assert "p = 0.05 (0 of 19 shuffles of 72 rows did as well), for the 2 searches together" in out


def test_the_tests_are_pythons_with_the_default_seed(search):
    tests = "--subjects speaker --permutations 30 --folds 3 --stability 7"
    [printed], _ = search(
        f"voices.csv --classes status --size 3 --metric cosine --json -o r.json -o r.csv {tests}"
    )
    question, options = (X, targets.classes(LABELS), 3), {"subjects": SPEAKERS, "rng": 0}
    test = permutation_test(*question, n_permutations=30, **options)
    held_out = held_out_score(*question, n_folds=3, **options)
    assert printed["p_value"] == test.p_value
    assert printed["held_out"]["scores"] == pytest.approx(held_out.scores)
    assert printed["stability"]["chosen"] == stability(*question, n_resamples=7, **options).chosen

    result, saved_test, *others = load_results("r.json")
    assert_lists(printed, result)
    np.testing.assert_allclose(saved_test.null_errors, test.null_errors)
    assert len(others) == 2
    best = pd.read_csv("r.csv").iloc[0]
    assert (best["feature_3"], best["rank"]) == (result.names[0][2], 1)
    assert best["p_value"] == pytest.approx(test.p_value)


NUMBERED = [f"rec_{speaker}_{row % 3}" for row, speaker in enumerate(SPEAKERS)]


@pytest.mark.parametrize("label", ["--classes status", "--graded score --subjects name"])
def test_rows_numbered_within_a_subject_are_tested_together(search, label):
    X.assign(name=NUMBERED, status=LABELS, score=SCORES).to_csv("names.csv", index=False)
    words = f"names.csv {label} --features f* --size 2 --permutations 9 --folds 3 --json -q"
    printed, err = search(words)
    assert "24 subjects, such as 'rec_S0'" in err
    assert printed[0]["permutations"]["n_subjects"] == 24
    assert search(f"{words} --subjects name --subject-pattern S[0-9]+") == (printed, "")


def test_rows_numbered_within_a_class_are_independent(search):
    classes = [f"class{row % 6}" for row in range(72)]
    names = [f"{label}_{row}" for row, label in enumerate(classes)]
    X.assign(name=names, status=classes).to_csv("names.csv", index=False)
    printed, _ = search("names.csv --classes status --size 2 --permutations 9 --json")
    assert printed[0]["permutations"]["n_subjects"] == 72


def test_a_row_counter_is_set_aside_and_a_copy_of_the_label_is_flagged(search):
    table = X.assign(status=LABELS, updrs=LABELS * (20 + X["f3"])).sort_values("status")
    table.assign(row=range(1, 73)).to_csv("sorted.csv", index=False)
    [printed], err = search("sorted.csv --classes status --size 1 --metric cosine --json")
    assert ["row"] not in [each["features"] for each in printed["subsets"]]
    assert any("row" in line and "aside" in line for line in err.splitlines())
    assert any("updrs" in line and "cop" in line for line in err.splitlines())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--size 2", "Give one of --classes"),
        ("--size 2 --classes status --graded f0", "Give one of --classes"),
        ("--classes status --size two", "--size"),
        ("--classes status --size 2,7", "size is 7, but there are only 6"),
        ("--classes status --size 2 --shape diverging", "--shape goes with --graded"),
        ("--classes status --size 2 --folds 1", "--folds"),
        ("--classes status --size 2 --subjects speaker --folds 25", "cannot fill 25 folds"),
        ("--classes status --size 2 --subjects speaker --subject-pattern Z", "matches nothing"),
        ("--classes status --size 2 -o voices.csv", "is an input"),
        ("--classes status --size 2 --checkpoint voices.csv", "is an input"),
        ("--classes status --size 2 --checkpoint plain.csv", "not valid JSON"),
        ("--classes status --size 2 -o r.json --checkpoint ./r.json", "two outputs"),
        ("--classes status --size 2 -o r.txt", "--output': give r.txt the ending .csv or .json"),
        ("--classes status --size 2 -o absent/r.csv", "does not exist"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(search, words, message):
    out, err = search(
        f"voices.csv -q --subjects speaker {words}", status=2 if "--" in message else 1
    )
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_a_test_that_fails_does_not_cost_the_search(search):
    out, err = search("plain.csv --classes status --size 2 --folds 72", status=1)
    assert "exact, over 15 subsets" in out
    assert "Use fewer folds" in err


def test_a_search_of_over_a_day_is_refused_with_the_ways_out(search):
    wide_table(76)
    _, err = search("wide.csv --classes status --size 20 --metric cosine", status=1)
    for part in f"{comb(76, 20):,} subsets", "years", "--method beam", "--checkpoint", "--force":
        assert part in err
    out, _ = search("wide.csv --classes status --size 20 --method beam --beam-width 10")
    assert out.count("not proven best") == 2


@pytest.mark.parametrize("way_out", ["--force", "--checkpoint c.json"])
def test_the_user_may_insist(search, monkeypatch, way_out):
    monkeypatch.setattr("simmap.search._estimate.estimate", lambda *_, **__: Estimate(15, 1e6))
    search("plain.csv --classes status --size 2", status=1)
    search(f"plain.csv --classes status --size 2 --permutations 0 {way_out}")


def test_one_checkpoint_serves_every_search_of_a_run(search, tmp_path):
    words = "plain.csv --classes status --size 2,3 --permutations 9 --checkpoint c.json"
    first, _ = search(words)
    saved = (tmp_path / "c.json").read_bytes()
    assert [len(each["null_errors"]) for each in json.loads(saved)["searches"]] == [9] * 4
    again, err = search(words)
    assert again == first
    assert "Resuming" in err
    _, err = search(f"{words} --top 3", status=1)
    assert "top (10 there, 3 here)" in err
    assert (tmp_path / "c.json").read_bytes() == saved


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_prints_the_best_so_far_as_incomplete(tmp_path):
    wide_table(76)
    words = "-m simmap search wide.csv --classes status --size 12 --checkpoint c.json --json"
    with subprocess.Popen(
        [sys.executable, *words.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A background job inherits "ignore" for this signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while process.poll() is None and not (tmp_path / "c.json").exists():
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
    [printed] = json.loads(out)["searches"]
    assert (process.returncode, printed["complete"], printed["exact"]) == (130, False, False)
    assert len(printed["subsets"]) == 10
    assert f"{2 * comb(76, 12):,} subsets, about" in err
    assert "saved in c.json" in err


def test_the_results_are_drawn(search, tmp_path):
    search("plain.csv --classes status --size 2,3 --permutations 9 --stability 5 --plot r.png")
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


def test_help_imports_nothing_heavy():
    code = "import sys, simmap.cli._search; print({'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
