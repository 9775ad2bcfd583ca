"""The clinical measures, and the flags for recordings that spoil them."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from simmap import DataWarning, InputError, load_dataset
from simmap.speech import _voice, extract_features, glossary, prosody, read_audio, voice_quality
from tests.shared_data import data_file
from tests.speech.made import RATE, hiss, textgrid, voice, vowel

pytest.importorskip("parselmouth")
from tests.speech.praat_script import measured_by_script


@pytest.mark.parametrize("name", [None, "voiced/wav/voice001.wav"])
def test_the_measures_are_those_of_a_praat_script(name):
    audio = read_audio(data_file(f"speech/{name}")) if name else (vowel(1.1) + hiss(1.1), RATE)
    assert voice_quality(*audio).to_dict() == pytest.approx(measured_by_script(*audio), rel=0.01)


def test_planted_formants_and_noise_are_found():
    clean = vowel(0.5, shimmer=0)
    found = voice_quality(clean + hiss(0.5, level_db=-80), RATE)
    assert list(found.filter(like="mean_hz")) == pytest.approx([700, 1200, 2600], rel=0.04)
    noisy = voice_quality(clean + hiss(0.5, level_db=-10) * clean.std(), RATE)
    assert noisy["hnr_db"] == pytest.approx(10, abs=1)
    assert noisy["cpps_db"] < found["cpps_db"] - 3


def test_neither_silence_nor_pieces_change_the_measures(monkeypatch):
    signal, names = vowel(1.2) + hiss(1.2), ["cpps_db", "hnr_db", "spectral_slope_db", "f1_mean_hz"]
    expected = list(voice_quality(signal, RATE)[names])
    padded = np.concatenate([hiss(1), signal, hiss(1)])
    assert list(voice_quality(padded, RATE)[names]) == pytest.approx(expected, rel=0.04)
    monkeypatch.setattr(_voice, "LONGEST_PIECE", 0.9)
    assert list(voice_quality(padded, RATE)[names]) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    "signal", [[], np.zeros(8000), hiss(0.3), voice(0.05, 120), voice(0.08, 200)]
)
def test_every_nan_has_a_reason(signal):
    found = voice_quality(signal, RATE)
    assert len(found) == 16
    assert not np.isinf(found).any()
    assert set(found.attrs["reasons"]) == set(found.index[found.isna()])


def test_channels_of_an_array_neither_cancel_nor_mix():
    signal = vowel(0.5)
    assert prosody(np.column_stack([signal, -signal]), RATE).equals(prosody(signal, RATE))
    with pytest.raises(InputError, match="Channels 1 and 2"):
        prosody(np.column_stack([signal, voice(0.5, 200)]), RATE)


def doubled_periods():
    """A steady 220 Hz, in which every other cycle is weaker for a while."""
    time = np.arange(3 * RATE) / RATE
    return voice(3, 220) * (1 + 0.7 * np.sin(2 * np.pi * 110 * time) * (abs(time - 1.5) < 0.3))


def test_octave_errors_do_not_rule_the_spread_of_f0():
    assert prosody(doubled_periods(), RATE, f0_range=(75, 600))["f0_sd_hz"] > 40
    assert prosody(doubled_periods(), RATE)["f0_sd_hz"] < 1


def test_the_octave_error_in_a_real_vowel_is_undone():
    found = prosody(*read_audio(data_file("speech/voiced/wav/voice196.wav")))
    assert found["f0_sd_hz"] == pytest.approx(2.6, abs=0.2)


def test_each_fault_is_flagged_and_no_flag_or_label_is_a_feature(tmp_path):
    signal = vowel(0.6)
    recordings = {
        "clean": signal,
        "sine": np.sin(np.arange(9000) / 20),
        "clipped": 0.3 * np.clip(16 * signal, -1, 1),
        "noisy": signal + hiss(0.6, level_db=-8) * signal.std(),
        "room": np.pad(signal, 8000) + hiss(1.6, level_db=-8) * signal.std(),
        "jumps": doubled_periods(),
    }
    for name, samples in recordings.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)
    sheet = pd.DataFrame({"id": list(recordings), "age": [61.5, 58, 70, 44, 52, 39]})
    with pytest.warns(DataWarning) as raised:
        table = extract_features(tmp_path, "prosody", meta=sheet, n_threads=1)
    assert table.quality["quality_flags"].to_dict() == {
        "clean.wav": "ok", "sine.wav": "ok", "clipped.wav": "clipped",
        "noisy.wav": "noisy", "room.wav": "noisy", "jumps.wav": "f0_jumps",
    }  # fmt: skip
    assert len(raised) == 3
    assert list(table.quality.loc[["noisy.wav", "room.wav"], "snr_db"]) == pytest.approx(
        [8, 8], abs=2
    )

    table.to_csv(path := tmp_path / "table.csv")
    resaved = tmp_path / "resaved.csv"
    pd.read_csv(path).iloc[::-1, ::-1].to_csv(resaved, sep=";", decimal=",", index=False)
    for source in path, resaved, table.to_frame(), table.to_frame(quality=True):
        features = set(load_dataset(source, missing="drop-columns").X)
        assert "f0_mean_hz" in features <= set(table.names)


def test_mixed_rates_give_voice_measures_that_compare(tmp_path):
    soundfile.write(tmp_path / "wide.wav", vowel(0.5) + hiss(0.5, level_db=-45), RATE, "DOUBLE")
    narrow = read_audio(tmp_path / "wide.wav", resample=8000)
    soundfile.write(tmp_path / "narrow.wav", *narrow, "DOUBLE")
    with pytest.warns(DataWarning, match="differ in sampling rate"):
        values = extract_features(tmp_path, "voice", n_threads=1).values
    assert list(values[0]) == pytest.approx(list(values[1]))


def test_the_glossary_explains_every_feature_and_nothing_else(tmp_path):
    soundfile.write(tmp_path / "a.wav", vowel(0.3), RATE)
    (tmp_path / "a.TextGrid").write_text(textgrid(0.3, words=[(0, 0.3, "sun")]))
    sets, classes = ["prosody", "voice", "lpcc"], {"proper_noun": "sun"}
    names = extract_features(tmp_path, sets, classes=classes).names
    meanings = glossary([*names, "age", "word_count", "f0_*_hz", "F0semitone_sma3nz"])
    assert tuple(meanings) == names
    assert len(set(meanings.values())) == len(names)
