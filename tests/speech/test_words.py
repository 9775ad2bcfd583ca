from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simmap import InputError
from simmap.speech import prosody, read_audio, word_accuracy, word_features, word_prosody
from tests.shared_data import data_file
from tests.speech.made import RATE, hiss, joined, voice

pytest.importorskip("parselmouth")


def with_text(spans, texts):
    return [(start, end, text) for (start, end), text in zip(spans, texts, strict=True)]


def test_made_words_give_the_answers_they_were_made_from():
    swelling = voice(0.8, 150) * 10 ** np.linspace(-0.5, 0, 12800)
    pieces = [voice(0.6, 120, 150), hiss(0.2, level_db=-40), swelling, voice(0.6, 180, 150)]
    signal, spans = joined(pieces, [0.3, 0.1, 0, 0.4, 0.3])
    words = word_features(signal, RATE, with_text(spans, ["up", "sh", "loud", "down"]))
    assert_allclose(words["pause_before_s"], [np.nan, 0.1, 0, 0.4])
    assert_allclose(words["pause_after_s"], [0.1, 0, 0.4, np.nan])
    assert_allclose(words["duration_s"], [0.6, 0.2, 0.8, 0.6])
    assert_allclose(words["energy_mean_db"], [-20, -40, -25, -20], atol=1)
    assert words.loc["loud", "energy_slope_db_per_s"] == pytest.approx(12.5, abs=0.7)
    assert words.loc["loud", "energy_max_position"] > 0.9

    low, high = 12 * np.log2([120 / 150, 180 / 150])
    voiced = words.loc[["up", "down"]]
    assert_allclose(voiced["f0_mean_hz"], [135, 165], atol=1)
    assert_allclose(voiced["f0_onset_semitones"], [low, high], atol=0.2)
    assert_allclose(voiced["f0_offset_semitones"], [0, 0], atol=0.2)
    assert_allclose(voiced["f0_min_semitones"], [low, 0], atol=0.2)
    assert_allclose(voiced["f0_max_semitones"], [0, high], atol=0.2)
    assert_allclose(voiced["f0_max_position"], [1, 0], atol=0.05)
    assert_allclose(voiced["f0_slope_semitones_per_s"], [-low / 0.6, -high / 0.6], rtol=0.03)


def test_spoken_digits_with_known_gaps():
    folder = data_file("speech/fsdd/jackson")
    digits = [read_audio(folder / f"{n % 10}_jackson_{n // 10}.wav").signal for n in range(33)]
    gaps = np.random.default_rng(0).integers(1600, 4000, 34) / 8000
    signal, spans = joined(digits, gaps, rate=8000)
    words = with_text(spans, [f"{n % 10}." for n in range(33)])
    found = word_prosody(signal, 8000, words, classes={"odd": "1 3 5 7 9", "noun": ["sun"]})

    lengths = np.array([len(digit) for digit in digits]) / 8000
    assert found["word_pause_before_s"] == pytest.approx(gaps[1:-1].mean())
    assert found["word_duration_s"] == pytest.approx(lengths.mean())
    assert found["word_odd_duration_s"] == pytest.approx(lengths[1::2].mean())
    assert found.attrs["reasons"]["word_noun_duration_s"] == "no word of class 'noun'"
    alone = [prosody(digit, 8000)["f0_mean_hz"] for digit in digits]
    assert found["word_f0_mean_hz"] == pytest.approx(np.nanmedian(alone), rel=0.06)

    bounds = np.round(8000 * spans).astype(int)
    passages = [prosody(signal[bounds[at, 0] : bounds[at + 14, 1]], 8000) for at in (0, 15)]
    assert found.index.str.startswith("passage_").sum() == 15
    for name in "voiced_duration_total_s", "jitter_mean_percent", "shimmer_mean_percent":
        assert found[f"passage_{name}"] == pytest.approx(
            np.mean([p[name] for p in passages]), rel=0.1
        )


@pytest.mark.parametrize("signal", [voice(1, 120), hiss(1), np.zeros(RATE)])
@pytest.mark.parametrize("n_words", [1, 14, 15, 400])
def test_every_nan_has_a_reason(signal, n_words):
    words = [(at / n_words, (at + 1) / n_words, "a") for at in range(n_words)]
    found = word_prosody(signal, RATE, words)
    assert len(found) == 18 + 15 + 2
    assert set(found.attrs["reasons"]) == set(found.index[found.isna()])
    assert n_words >= 15 or np.isnan(found["passage_voiced_count"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no words"),
        ([(0.5, 2, "long")], "'long'.*not a stretch"),
        ([(0, 0.5, "a"), (0.4, 0.6, "b")], "'b'.*overlaps"),
        ([("a", 0, 1)], r"\(start, end, text\)"),
    ],
)
def test_bad_words_are_named(words, message):
    with pytest.raises(InputError, match=message):
        word_features(hiss(1), RATE, words)


@cache
def edits(a, b):
    if not a or not b:
        return len(a + b)
    return min(edits(a[1:], b[1:]) + (a[0] != b[0]), edits(a[1:], b) + 1, edits(a, b[1:]) + 1)


@given(st.text("abc", min_size=1, max_size=12), st.text("abcd", max_size=12))
def test_word_accuracy_counts_the_fewest_edits(read, heard):
    expected = 100 * (1 - edits(read, heard) / len(read))
    assert word_accuracy(list(heard), reference=list(read)) == pytest.approx(expected)


def test_word_accuracy_ignores_what_cannot_be_heard():
    read = "„Wer wär’s?“ — Nord\u00adwind\u00a0und Sonne."
    assert word_accuracy("WER wa\u0308r's nordwind\nund sonne", reference=read) == 100
    assert word_accuracy("दिन", reference="दान") == 0
