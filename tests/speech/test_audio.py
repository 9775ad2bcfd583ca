import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from simmap import InputError
from simmap.speech import MixedRatesError, cepstra, cepstral_frames, find_audio, read_audio
from tests.shared_data import data_file

pytest.importorskip("av")
pytestmark = pytest.mark.filterwarnings("ignore::simmap.DataWarning")


def without_end_flag(page):
    page, checksum = bytearray(page), 0
    page[5], page[22:26] = 0, bytes(4)
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x104C11DB7 if checksum >> 31 else 0)
    page[22:26] = checksum.to_bytes(4, "little")
    return bytes(page)


def sine(rate, n=None):
    return 0.5 * np.sin(2 * np.pi * 440 / rate * np.arange(rate if n is None else n))


@pytest.mark.parametrize(
    ("name", "subtype", "tolerance"),
    [
        ("a.wav", "PCM_U8", 1e-2),
        ("a.wav", "PCM_16", 1e-4),
        ("a.wav", "PCM_24", 1e-6),
        ("a.wav", "FLOAT", 1e-7),
        ("a.wav", "ULAW", 2e-2),
        ("ä b.flac", "PCM_16", 1e-4),
        ("a.ogg", "VORBIS", 5e-2),
    ],
)
def test_formats_are_read_and_mixed_down(tmp_path, name, subtype, tolerance):
    tone = sine(44100)
    soundfile.write(tmp_path / name, np.column_stack([tone, 0.5 * tone]), 44100, subtype)
    signal, rate = read_audio(tmp_path / name)
    assert rate == 44100
    assert_allclose(signal, 0.75 * tone, atol=tolerance)


def test_other_programs_files_are_read_or_clearly_refused():
    for file in find_audio(data_file("formats/audio")):
        if file.stem.endswith(("S-36bit", "S-45bit", "S-53bit")):
            with pytest.raises(InputError, match=f"{file.name}.*Save it as"):
                read_audio(file, channel=1)
        elif file.stem.endswith("S-64bit"):
            assert_allclose(read_audio(file, channel=1).signal, [-1, -0.5, 0, 0.5, 1])
        else:
            expected = soundfile.read(file, always_2d=True)[0][:, 0]
            assert_allclose(read_audio(file, channel=1).signal, expected)


@pytest.mark.parametrize(
    "suffix", ["wav", "flac", "ogg", "mp3", "aiff", "au", "w64", "rf64", "caf", "nist"]
)
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 80000), 16000)
    assert len(read_audio(path).signal) == 80000
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=path.name):
        read_audio(path)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_ogg_needs_no_end_flag_but_a_whole_last_page(tmp_path, subtype):
    path = tmp_path / "a.ogg"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 80000), 16000, subtype)
    assert len(read_audio(path).signal) == 80000
    whole = path.read_bytes()
    last = whole.rindex(b"OggS")
    path.write_bytes(whole[:last] + without_end_flag(whole[last:]))
    assert len(read_audio(path).signal) >= 80000
    for end in last + 10, -10:
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match="cut short"):
            read_audio(path)


def test_a_streamed_wav_of_unknown_size_is_read(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, sine(8000), 8000)
    path.write_bytes(path.read_bytes()[:40] + b"\xff" * 4 + path.read_bytes()[44:])
    assert_allclose(read_audio(path).signal, sine(8000), atol=1e-4)


def test_folders_are_listed_in_natural_order_and_each_file_once(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in "t10.wav", "t2.WAV", "._t2.wav", "notes.txt", "sub/a.flac":
        (tmp_path / name).touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    found = find_audio([tmp_path, tmp_path / "t10.wav"])
    assert [file.name for file in found] == ["a.flac", "t2.WAV", "t10.wav"]


def test_a_wrong_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no audio"):
        find_audio(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        find_audio(tmp_path / "typo.wav")


def test_a_batch_names_short_and_bad_files_and_goes_on(tmp_path):
    for n in 0, 10, 239, 240, 360:
        soundfile.write(tmp_path / f"{n}.wav", sine(8000, n), 8000)
    soundfile.write(tmp_path / "quiet.wav", np.zeros(999), 8000)
    (tmp_path / "text.wav").write_text("not audio")
    frames = cepstral_frames(tmp_path, remove_silence=True)
    reasons = {file.stem: reason for file, reason in frames.skipped.items()}
    assert list(reasons) == ["0", "10", "239", "quiet", "text"]
    assert "too short" in reasons["239"]
    assert "silence" in reasons["quiet"]
    assert_array_equal(frames.file_of_frame, [0, 1, 1])
    assert_array_equal(frames.values[1:], cepstra(*read_audio(tmp_path / "360.wav")))
    assert_array_equal(frames.to_frame(), cepstral_frames(tmp_path, remove_silence=True).values)
    with pytest.raises(InputError, match=r"10\.wav: its 10 samples"):
        cepstral_frames(tmp_path / "10.wav")
    with pytest.raises(InputError, match=r"^window must"):
        cepstral_frames(tmp_path, window=30)


def test_mixed_rates_are_reported_and_resampled_only_on_request(tmp_path):
    for rate in 8000, 44100:
        soundfile.write(tmp_path / f"{rate}.wav", sine(rate), rate)
    with pytest.raises(MixedRatesError, match=r"1 at 8000 Hz.*1 at 44100 Hz.*resample=8000"):
        cepstral_frames(tmp_path)
    assert cepstral_frames(tmp_path, resample=8000).notes[-1] == "Resampled to 8000 Hz."
    signal, _ = read_audio(tmp_path / "44100.wav", resample=8000)
    assert_allclose(signal[20:-20], sine(8000)[20:-20], atol=2e-3)
