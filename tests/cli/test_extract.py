import os
import sys
from io import StringIO
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose

from simmap import load_dataset
from simmap.cli import main
from simmap.speech import cepstral_frames
from simmap.speech._feature_table import FeatureTable, closing_notes
from tests.speech.made import RATE, textgrid, voice

pytest.importorskip("parselmouth")


@pytest.fixture
def simmap(tmp_path, monkeypatch, capsys):
    """Runs a command line beside the folder wav/, and gives its status, output and notes."""
    monkeypatch.chdir(tmp_path)
    Path("wav").mkdir()
    for number, hertz in (1, 110), (2, 160), (3, 220):
        soundfile.write(f"wav/s{number}.wav", voice(0.5, hertz, hertz + 4), RATE)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_table_works_in_map_with_the_advice_given(simmap):
    status, out, notes = simmap("extract wav --set prosody -o t.csv --reasons why.csv")
    assert (status, out) == (0, "")
    assert_allclose(pd.read_csv("t.csv")["f0_mean_hz"], [112, 162, 222], atol=0.5)
    assert "no pauses" in notes
    assert "no pauses" in set(pd.read_csv("why.csv")["reason"])
    assert simmap("map t.csv -o map.png " + notes[notes.index("--missing") :])[0] == 0


def test_a_bad_file_is_named_even_when_quiet_and_sets_the_status(simmap):
    Path("wav/broken.wav").write_bytes(b"RIFF")
    status, out, notes = simmap("extract wav -q")
    assert status == 3
    assert list(pd.read_csv(StringIO(out))["file"]) == ["s1.wav", "s2.wav", "s3.wav"]
    assert notes.count("\n") == 1
    assert "broken.wav" in notes


def test_meta_is_joined_by_name_and_both_kinds_of_stray_are_reported(simmap):
    Path("meta.csv").write_text("id,sex\ns3,f\ns9,f\ns1,m\n")
    status, out, notes = simmap("extract wav --meta meta.csv")
    assert status == 0
    assert list(pd.read_csv(StringIO(out))["sex"].fillna("-")) == ["m", "-", "f"]
    warnings = notes.partition("The table:")[0]
    assert "s9" in warnings
    assert "s2" in warnings


def test_words_own_f0_and_word_accuracy(simmap):
    Path("f0").mkdir()
    for number, heard in (1, "the sun"), (2, "a sun"), (3, ""):
        words = [(0, 0.1, "The"), (0.1, 0.2, ""), (0.2, 0.5, "Sun")]
        Path(f"wav/s{number}.TextGrid").write_text(textgrid(0.5, words=words))
        Path(f"wav/s{number}.txt").write_text(heard)
        Path(f"f0/s{number}.csv").write_text(f"time,f0\n0.30,{number}00\n0.31,{number}00\n")
    Path("classes.csv").write_text("word,class\nsun,noun\n")
    Path("text.txt").write_text("The Sun.")
    status, out, _ = simmap(
        "extract wav --word-classes classes.csv --f0-tracks f0 --text text.txt --transcripts wav"
    )
    table = pd.read_csv(StringIO(out))
    assert status == 0
    assert_allclose(table["word_noun_duration_s"], 0.3)
    assert_allclose(table["word_noun_f0_mean_hz"], [100, 200, 300])
    assert_allclose(table["word_accuracy_percent"], [100, 50, 0])


def test_frames(simmap):
    out = simmap("extract wav --set lpcc --frames --shift 0.1 --keep-dc")[1]
    expected = cepstral_frames("wav", kind="lpcc", shift=0.1, remove_dc=False)
    assert_allclose(pd.read_csv(StringIO(out), index_col="file"), expected.values)


def test_a_fitted_f0_range_is_reported_for_its_file(simmap):
    soundfile.write("wav/deep.wav", voice(1, 95, 62), RATE)
    assert "deep.wav (50 to 600 Hz)." in simmap("extract wav --reasons why.csv")[2]
    fitted = pd.read_csv("why.csv").query("feature == 'f0_range'")
    assert fitted.to_numpy().tolist() == [["deep.wav", "f0_range", "fitted: 50 to 600 Hz"]]
    assert "deep.wav (" not in simmap("extract wav --f0-range 70 500")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' file names are Unicode")
def test_a_file_name_that_is_not_utf_8_keeps_its_row(simmap):
    Path("wav/s1.wav").rename(os.fsdecode("wav/müller.wav".encode("latin-1")))
    assert simmap("extract wav -o t.csv")[0] == 0
    table = pd.read_csv("t.csv", index_col="file")
    assert table.loc[r"m\xfcller.wav", "f0_mean_hz"] == pytest.approx(112, abs=0.5)


def test_mixed_rates(simmap):
    soundfile.write("wav/s4.wav", voice(0.5, 120, rate=8000), 8000)
    for options, expected in ("", 0), ("--set mfcc", 1), ("--set mfcc --resample 8000", 0):
        status, _, notes = simmap(f"extract wav {options}")
        assert status == expected
        assert "1 at 8000 Hz (s4.wav), 3 at 16000 Hz" in notes
        assert ("--resample 8000" in notes) == bool(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o wav/s1.wav", "ending .csv"),
        ("--meta meta.csv -o meta.csv", "is an input"),
        ("--frames", "one set"),
        ("--transcripts wav", "needs --text"),
        ("--save-textgrids grids", "needs --text"),
        ("--set words", "Or pass --text"),
        ("typo.wav", "does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_loses_nothing(simmap, options, message):
    Path("meta.csv").write_text("id,sex\ns1,f\ns2,f\ns3,m\n")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, notes = simmap(f"extract wav {options}")
    assert status in (1, 2)
    assert message in notes
    assert notes.count("\n") == 1
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


@pytest.mark.parametrize(
    ("gaps", "advice"),
    [
        ([np.s_[:, 0]], "missing='drop-columns'"),
        ([np.s_[0, 1:]], "missing='drop-rows'"),
        ([np.s_[:, :2], np.s_[0, :4]], "missing='drop-rows' exclude=['a', 'b']"),
    ],
)
def test_the_advice_keeps_the_most_values(gaps, advice):
    values = np.ones((20, 5))
    for cells in gaps:
        values[cells] = np.nan
    files, names = tuple(map(str, range(20))), tuple("abcde")
    reasons = {(files[row], names[column]): "why" for row, column in np.argwhere(np.isnan(values))}
    table = FeatureTable(values, names, files, reasons, {}, (), {}, {})
    assert closing_notes(table)[-1].endswith(advice)


@pytest.mark.parametrize(
    "pattern", ["{speaker}/{take}.wav", "{speaker}_{take}.au", "{speaker}-{take}.caf"]
)
def test_a_row_for_each_speaker_joins_their_files_and_names_the_subjects(simmap, pattern):
    for at, (speaker, take) in enumerate(product(["anna", "ben", "cem", "dora"], "ab")):
        path = Path("many", pattern.format(speaker=speaker, take=take))
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, voice(0.2, 110 + 10 * at), RATE)
    Path("meta.csv").write_text("name,status,age\nben,pd,61\nanna,pd,58\ncem,hc,70\ndora,hc,49\n")
    assert simmap("extract many --set prosody --meta meta.csv -o t.csv")[0] == 0
    assert list(pd.read_csv("t.csv")["age"]) == [58, 58, 61, 61, 70, 70, 49, 49]
    data = load_dataset("t.csv", classes="status", missing="drop-columns")
    assert list(data.subjects)[::2] == ["anna", "ben", "cem", "dora"]
    assert not {"age", "snr_db"} & set(data.X)


@pytest.mark.parametrize("suffix", ["au", "caf"])
def test_meta_is_joined_whatever_the_ending(simmap, suffix):
    soundfile.write(f"wav/anna.{suffix}", voice(0.2, 200), RATE)
    Path("meta.csv").write_text("id,age\nanna,58\ns1,1\ns2,2\ns3,3\n")
    out = simmap("extract wav --set mfcc --meta meta.csv")[1]
    assert list(pd.read_csv(StringIO(out))["age"]) == [58, 1, 2, 3]


def test_the_default_sets_and_the_choice_of_a_channel(simmap):
    soundfile.write("two.wav", np.column_stack([voice(0.3, 110), voice(0.3, 190)]), RATE)
    assert "--channel 1" in simmap("extract two.wav")[2]
    row = pd.read_csv(StringIO(simmap("extract two.wav --channel 2")[1])).iloc[0]
    assert row["f0_mean_hz"] == pytest.approx(190, abs=1)
    assert row["hnr_db"] > 30
