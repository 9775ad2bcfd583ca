"""Recordings as phones, pipes and clinical equipment write them."""

import struct
import sys
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate

from simmap import DataWarning, InputError
from simmap.speech import cepstral_frames, read_audio
from tests.speech.made import RATE, hiss, voice

av = pytest.importorskip("av")

# A quiet start makes a length that is guessed from the first frames far off.
SOUND = np.concatenate([hiss(0.5, level_db=-20), 0 * hiss(2), voice(1.5, 100, 200)])


def encoded(container, codec, *, piped=False, signal=SOUND, video=False):
    """A program that writes to a pipe cannot go back to fill in the length."""
    file = BytesIO()
    with av.open(SimpleNamespace(write=file.write) if piped else file, "w", container) as output:
        is_mp3 = codec == "libmp3lame"
        variable = {"flags": "+qscale", "global_quality": "472"} if is_mp3 else {}
        stream = output.add_stream(codec, RATE, variable, layout="mono")
        if video:
            pictures = output.add_stream("mpeg4", 1, width=16, height=16)
            for _ in range(6):
                output.mux(pictures.encode(av.VideoFrame(16, 16, "yuv420p")))
        frame = av.AudioFrame.from_ndarray(signal[None].astype("f4"), "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


@pytest.mark.parametrize("signal", [SOUND, SOUND[::-1], np.roll(SOUND, -RATE)])
def test_a_variable_rate_mp3_without_a_header_is_read_whole(tmp_path, signal):
    (tmp_path / "a.mp3").write_bytes(encoded("mp3", "libmp3lame", piped=True, signal=signal))
    assert 0 <= len(read_audio(tmp_path / "a.mp3").signal) - len(signal) < 0.15 * RATE


@pytest.mark.parametrize(
    ("suffix", "container", "codec", "options"),
    [
        ("flac", "flac", "flac", {"piped": True}),
        ("aiff", "aiff", "pcm_s16be", {"piped": True}),
        ("wav", "wav", "pcm_s16le", {"piped": True}),
        ("aac", "adts", "aac", {}),
        ("m4a", "ipod", "aac", {}),
        ("mp4", "mp4", "aac", {"video": True}),
        ("mov", "mov", "aac", {"video": True}),
        ("mkv", "matroska", "flac", {"video": True}),
        ("webm", "webm", "libopus", {}),
    ],
)
def test_other_containers_are_found_and_read_whole(tmp_path, suffix, container, codec, options):
    (tmp_path / f"a.{suffix}").write_bytes(encoded(container, codec, **options))
    (file,) = cepstral_frames(tmp_path).files
    signal = read_audio(file, resample=RATE).signal
    assert -0.01 < (len(signal) - len(SOUND)) / RATE < 0.15
    assert correlate(signal, SOUND).max() > 0.8 * SOUND @ SOUND


def test_nsp_is_read_unless_it_is_cut_short(tmp_path):
    samples = (SOUND * 2**15).astype("<i2")
    header = b"Jan  1 12:00:00 2020" + struct.pack("<IIHH", RATE, len(samples), 9999, 0xFFFF)
    chunks = b"HEDR" + struct.pack("<I", 32) + header
    chunks += b"SDA_" + struct.pack("<I", samples.nbytes) + samples.tobytes()
    whole = b"FORMDS16" + struct.pack("<I", len(chunks)) + chunks
    (tmp_path / "a.nsp").write_bytes(whole)
    assert_array_equal(read_audio(tmp_path / "a.nsp").signal, samples / 2**15)
    (tmp_path / "a.nsp").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"cut short or damaged after 2\.00 s"):
        read_audio(tmp_path / "a.nsp")


def test_a_wav_file_that_declares_no_samples_is_read_whole(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SOUND, RATE)
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + struct.pack("<I", 36) + whole[8:40] + bytes(4) + whole[44:])
    assert_allclose(read_audio(path).signal, SOUND, atol=1e-4)


def test_without_pyav_nothing_is_read_in_part(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.mp3", SOUND, RATE)
    soundfile.write(path := tmp_path / "a.wav", SOUND, RATE)
    monkeypatch.setitem(sys.modules, "av", None)
    assert len(read_audio(path).signal) == len(SOUND)
    path.write_bytes(path.read_bytes()[:50_000])
    for name, message in ("a.mp3", "pip install"), ("a.wav", "cut short"):
        with pytest.raises(InputError, match=message):
            read_audio(tmp_path / name)


def test_a_playlist_under_an_audio_name_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", SOUND, RATE)
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="cannot be read as audio"):
        read_audio("a.mp3")


def test_files_that_are_passed_over_are_counted_and_named(tmp_path):
    soundfile.write(tmp_path / "a.wav", SOUND, RATE)
    for name in "a.txt", "b.rec", "c.rec":
        (tmp_path / name).touch()
    with pytest.warns(DataWarning, match=r"2 files .*b\.rec and c\.rec"):
        notes = cepstral_frames(tmp_path).notes
    assert "1 file without an audio ending: a.txt" in notes[0]


@pytest.mark.parametrize("gain", [-1, -0.9, 0, 1])
def test_a_second_channel_that_adds_nothing_changes_nothing(tmp_path, gain):
    soundfile.write(tmp_path / "a.wav", np.column_stack([SOUND, gain * SOUND]), RATE, "DOUBLE")
    assert_array_equal(read_audio(tmp_path / "a.wav").signal, SOUND)


def test_channels_that_differ_must_be_chosen(tmp_path):
    both = np.column_stack([voice(1, 110), voice(1, 190, level_db=-35)])
    soundfile.write(path := tmp_path / "a.wav", both, RATE, "DOUBLE")
    with pytest.raises(InputError, match=r"a\.wav: channels 1 and 2 .*channel=1"):
        read_audio(path)
    assert_array_equal(read_audio(path, channel=2).signal, both[:, 1])
    with pytest.raises(InputError, match="from 1 to 2"):
        read_audio(path, channel=3)
