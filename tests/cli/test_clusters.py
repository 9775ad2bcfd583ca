import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from simmap import analyze_clusters, speech
from simmap.cli import main
from tests.clusters.shapes import three_blobs

X = three_blobs()[0]
TABLE = pd.DataFrame(X, columns=list("abc"))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.assign(name=[f"n{row}" for row in TABLE.index]).to_csv("blobs.csv", index=False)
    np.save("blobs.npy", X)
    Path("audio").mkdir()
    for seed in range(2):
        noise = 0.1 * np.random.default_rng(seed).normal(size=32_000)
        soundfile.write(f"audio/{seed}.wav", np.r_[noise, np.zeros(8000)], 8000)


@pytest.fixture
def clusters(capsys):
    """Run `simmap clusters`, check its exit status, and return its output and its notes."""

    def run(words, status=0):
        with pytest.raises(SystemExit) as exit:
            main(["clusters", *words.split()])
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return (json.loads(out) if "--json" in words else out), err

    return run


@pytest.mark.parametrize("name", ["blobs.csv", "blobs.npy"])
def test_json_holds_the_librarys_result(clusters, name):
    found, _ = clusters(f"{name} --max-clusters 9 --json")
    expected = analyze_clusters(X, 9, rng=0)
    assert (found["clustered"], found["n_clusters"]) == (True, 3)
    assert [tuple(gap["columns"]) for gap in found["gaps"]] == [g.columns for g in expected.gaps]
    assert found["f_ratio"][0] is None
    assert found["f_ratio"][1:] == pytest.approx(expected.f_ratio[1:])
    assert np.array(found["centroids"]) == pytest.approx(expected.centroids)


def test_the_text_leads_with_the_verdict_in_the_command_lines_words(clusters):
    out, err = clusters("blobs.csv --max-clusters 2 --quiet")
    assert out.startswith("Clustered")
    assert "Rows in each cluster: 100, 100, 100" in out
    assert "raise --max-clusters" in err


def test_curves_labels_and_the_figure_are_written(clusters):
    clusters("blobs.csv -o curve.csv --labels labels.csv --plot figure.png")
    assert pd.read_csv("curve.csv").set_index("n_clusters")["f_ratio"].idxmin() == 3
    labels = pd.read_csv("labels.csv", index_col=0)["cluster"]
    assert labels.index[-1] == "n299"
    assert labels.groupby(np.arange(300) // 100).nunique().tolist() == [1, 1, 1]
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")


def test_an_id_that_repeats_counts_as_the_subjects(clusters):
    TABLE.assign(speaker=[f"s{row // 10}" for row in TABLE.index]).to_csv("t.csv", index=False)
    found, err = clusters("t.csv --json")
    assert (found["clustered"], found["n_independent"]) == (True, 30)
    assert "'speaker' repeats" in err
    assert clusters("t.csv --subjects speaker --json")[0] == found
    assert clusters("t.csv --independent-rows --json")[0]["n_independent"] == 300


def test_the_default_count_fits_a_table_of_few_distinct_rows(clusters):
    np.save("flags.npy", np.random.default_rng(0).integers(2, size=(400, 2)))
    assert clusters("flags.npy --json")[0]["counts"] == [1, 2, 3, 4]


def test_audio_is_ordered_frames_without_silence(clusters):
    found, _ = clusters("audio --kind lpcc --window 0.02 --shift 0.01 --max-clusters 4 --json")
    frames = speech.cepstral_frames(
        "audio", kind="lpcc", window=0.02, shift=0.01, remove_silence=True
    )
    assert found["settings"]["ordered"]
    assert found["clustered"] is False
    assert found["sse"] == pytest.approx(analyze_clusters(frames.values, 4, rng=0).sse)
    assert clusters("audio --keep-silence --max-clusters 2 --json")[0]["n_rows"] == 2 * 332


def test_mixed_rates_are_reported_and_resampled_only_on_request(clusters):
    soundfile.write("audio/fast.wav", 0.1 * np.random.default_rng(2).normal(size=9000), 44_100)
    assert "--resample 8000" in clusters("audio", status=1)[1]
    assert "1 at 44100 Hz" in clusters("audio --resample 8000")[1]


def test_a_short_recording_is_named_and_the_rest_analysed(clusters):
    soundfile.write("audio/short.wav", np.ones(10) / 2, 8000)
    out, err = clusters("audio --quiet", status=3)
    assert "short.wav" in err
    assert out.startswith("Not clustered")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("blobs.csv audio", 1, "blobs.csv is not audio"),
        ("blobs.csv --kind rcc", 2, "go with audio"),
        ("audio --exclude a", 2, "options for tables"),
        ("blobs.csv --ordered --independent-rows", 2, "rules out"),
        ("blobs.csv --max-clusters 301", 1, "at most 300"),
        ("blobs.csv --labels blobs.csv", 1, "is an input"),
        ("blobs.csv -o x.csv --labels x.csv", 1, "different files"),
        ("blobs.csv -o x.npy", 2, ".csv"),
        ("blobs.csv --plot x.jpg", 2, ".png"),
    ],
)
def test_a_mistake_is_one_line(clusters, words, status, cause):
    out, err = clusters(f"{words} --quiet", status=status)
    assert not out
    assert cause in err
    assert err.count("\n") == 1


def test_numbered_ids_get_a_warning_and_can_name_the_subjects(clusters):
    TABLE.assign(id=[f"S{row // 3}_{row % 3}" for row in TABLE.index]).to_csv("s.csv", index=False)
    found, notes = clusters("s.csv --json --quiet")
    assert found["n_independent"] == 100
    assert "100 subjects" in notes
    found, notes = clusters("s.csv --json --quiet --subjects id --subject-pattern S[0-9]+")
    assert (found["n_independent"], notes) == (100, "")
    assert "goes with --subjects" in clusters("s.csv --subject-pattern S", status=2)[1]


def test_audio_takes_the_cepstral_options_of_extract(clusters):
    found, _ = clusters("audio --coefficients 5 --keep-dc --max-clusters 3 --json")
    assert len(found["features"]) == 5
    assert found["settings"]["cepstra"]["remove_dc"] is False


def test_ids_that_may_be_a_few_speakers_get_no_verdict_until_the_user_says(tmp_path, capsys):
    rng, speakers = np.random.default_rng(0), np.arange(320) // 40
    frame = pd.DataFrame(5 * rng.normal(size=(8, 3))[speakers] + rng.normal(size=(320, 3)))
    names = [f"S{speaker}_{row % 40}" for row, speaker in enumerate(speakers)]
    frame.add_prefix("f").assign(file=names).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(SystemExit, match="1"):
        main(["clusters", str(path)])
    out, err = capsys.readouterr()
    assert (out, "--independent-rows" in err) == ("", True)
    with pytest.raises(SystemExit, match="0"):
        main(["clusters", str(path), "--independent-rows"])
