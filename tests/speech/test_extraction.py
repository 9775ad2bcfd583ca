import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from simmap import InputError, load_result
from simmap.speech import cepstra, cepstral_frames, extract_features, prosody, read_audio
from tests.speech.made import RATE, hiss, textgrid, voice

pytest.importorskip("parselmouth")


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        soundfile.write(path, content, RATE)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_batch_equals_single_calls_and_goes_on_past_bad_files(tmp_path, n_threads):
    contents = {"a": voice(0.5, 110), "b": "text", "c": hiss(1), "d": hiss(0.01), "e": 0 * hiss(1)}
    for name, content in contents.items():
        save(tmp_path / f"{name}.wav", content)
    steps = []
    table = extract_features(
        tmp_path, ["rcc", "prosody"], n_threads=n_threads, progress=lambda *at: steps.append(at)
    )
    assert table.files == ("a.wav", "c.wav")
    assert [file.stem for file in table.skipped] == ["b", "d", "e"]
    assert steps[-1] == (5, 5)
    assert table.reasons["c.wav", "f0_mean_hz"] == "no voiced speech"
    assert len(table.missing()) == np.isnan(table.values).sum()
    for name, row in table.to_frame().iterrows():
        audio = read_audio(tmp_path / name)
        assert_array_equal(row[:49], prosody(*audio))
        frames = cepstra(*audio, kind="rcc", remove_silence=True)
        assert_allclose(row.filter(regex=r"rcc\d+_sd"), frames.std(axis=0, ddof=1))


def test_files_of_one_name_never_get_each_others_textgrid(tmp_path):
    for speaker, end in ("anna", 0.2), ("ben", 0.4), ("cem", None):
        save(tmp_path / "audio" / speaker / "a.wav", voice(0.5, 120))
        if end:
            save(tmp_path / "grids" / speaker / "A.textgrid", textgrid(0.5, w=[(0, end, "a")]))
    table = extract_features(tmp_path / "audio", "words", textgrids=tmp_path / "grids")
    assert table.to_frame()["word_duration_s"].to_dict() == {"anna/a.wav": 0.2, "ben/a.wav": 0.4}
    assert "no TextGrid" in table.skipped[tmp_path / "audio" / "cem" / "a.wav"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": "plp"}, "prosody, voice, words, mfcc"),
        ({"sets": "words"}, r"a\.TextGrid"),
        ({"reference": "..."}, "has no words"),
        ({"text": "the sun " * 99}, "words themselves as reference"),
        ({"window": 0.02}, "only to cepstral sets"),
        ({"sets": "mfcc", "window": 20}, "^window must"),
    ],
)
def test_bad_options_stop_the_run(tmp_path, options, message):
    save(tmp_path / "a.wav", hiss(0.2))
    with pytest.raises(InputError, match=message):
        extract_features(tmp_path, **options)


def test_results_are_saved_and_opened(tmp_path):
    save(tmp_path / "a.wav", voice(0.5, 110))
    save(tmp_path / "b.wav", "text")
    with pytest.warns(UserWarning, match="Skipped .*b.wav"):
        results = (
            extract_features(
                tmp_path, "prosody", meta=pd.DataFrame({"id": ["a", "b"], "age": [61, 58]})
            ),
            cepstral_frames(tmp_path),
        )
    for result in results:
        result.save(tmp_path / "saved.json")
        opened = load_result(tmp_path / "saved.json")
        pd.testing.assert_frame_equal(opened.to_frame(), result.to_frame())
        if result is results[0]:
            pd.testing.assert_frame_equal(opened.quality, result.quality)
        assert (opened.notes, opened.skipped) == (result.notes, result.skipped)


def test_the_cepstral_options_have_one_set_of_defaults():
    defaults = cepstra.__kwdefaults__.items()
    assert defaults <= cepstral_frames.__kwdefaults__.items()
    assert dict(defaults - extract_features.__kwdefaults__.items()).keys() == {
        "kind",
        "remove_silence",
    }
