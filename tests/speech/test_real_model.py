"""The recogniser with a real model, such as SIMMAP_TEST_MODEL=facebook/wav2vec2-base-960h."""

import os

import numpy as np
import pytest

from simmap import DataWarning, InputError
from simmap.speech import _acoustic_model, align, read_audio, recognize, word_accuracy
from tests.shared_data import data_file
from tests.speech.digits import joined_digits

MODEL = os.environ.get("SIMMAP_TEST_MODEL")
pytestmark = pytest.mark.skipif(not MODEL, reason="SIMMAP_TEST_MODEL names no model")


def test_real_model_finds_the_bounds_of_joined_digits_across_pieces(monkeypatch):
    monkeypatch.setattr(_acoustic_model, "LONGEST_PIECE", 6)
    audio, digits, spans = joined_digits(data_file("speech/fsdd/jackson"), 20, seed=0)
    words = align(*audio, ", ".join(digits), model=MODEL)
    assert [word.text for word in words] == digits
    assert np.mean(np.abs([word[:2] for word in words] - spans) <= 0.05) >= 0.9


def test_real_model_counts_omissions_and_suffers_from_noise():
    audio, digits, _ = joined_digits(data_file("speech/fsdd/jackson"), 8, seed=1)
    text = [*digits[:3], "6", *digits[3:], "2"]
    noise = np.random.default_rng(0).normal(size=len(audio.signal)) * audio.signal.std() / 4
    assert word_accuracy(heard(audio.signal, text), reference=text) == 80
    with pytest.warns(DataWarning, match="Little of the text"):
        assert word_accuracy(heard(audio.signal + 2 * noise, text), reference=text) < 50


def heard(signal, text):
    return [word.text for word in recognize(signal, 8000, text, model=MODEL)]


def test_real_model_follows_a_sentence_and_doubts_another():
    audio = read_audio(data_file("speech/arctic/cmu_arctic_us_aew_a0003.wav"))
    words = align(*audio, "For the 20th time that evening, the 2 men shook hands.", model=MODEL)
    assert " ".join(word.text for word in words[2:8]) == "20th time that evening the 2"
    with pytest.warns(DataWarning, match="another text"):
        align(*audio, "He turned sharply, and faced Gregson across the table.", model=MODEL)


def test_real_model_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot be used as a CTC model"):
        align(np.zeros(8000), 8000, "a", model=tmp_path)
    with pytest.raises(InputError, match="too short"):
        align(np.zeros(80), 8000, "a", model=MODEL)
