import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from simmap import InputError
from simmap.speech import cepstra, lpc, lpc_to_cepstrum, read_audio
from tests.shared_data import data_file
from tests.speech import definitions

KINDS = ["rcc", "mfcc", "lpcc"]
FRAMINGS = [(8000, 0.030, 0.015), (8000, 0.015, 0.005), (44100, 0.030, 0.015), (11025, 0.03, 0.04)]


def coloured_noise(n, seed=0):
    return 0.3 + lfilter([1], [1, -1.3, 0.8], np.random.default_rng(seed).normal(size=n))


def check_definitions(signal, rate, window, shift):
    length, hop = round(window * rate), round(shift * rate)
    prepared = definitions.prepared(signal)
    frames = definitions.hamming_frames(prepared, length, hop)
    ours = {kind: cepstra(signal, rate, kind=kind, window=window, shift=shift) for kind in KINDS}
    assert_allclose(ours["rcc"], definitions.rcc(frames), rtol=0, atol=1e-8)
    assert_allclose(ours["lpcc"], definitions.lpcc(frames), rtol=0, atol=1e-8)
    expected = definitions.librosa_mfcc(prepared, rate, length, hop)
    assert_allclose(ours["mfcc"], expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("rate", "window", "shift"), FRAMINGS)
def test_cepstra_match_their_definitions(isa, rate, window, shift):
    check_definitions(coloured_noise(int(2.2 * rate)), rate, window, shift)


@pytest.mark.parametrize("name", ["fsdd/jackson/7_jackson_3.wav", "arctic/arctic_a0009.wav"])
def test_cepstra_of_real_speech_match_their_definitions(name):
    check_definitions(*read_audio(data_file(f"speech/{name}")), 0.030, 0.015)


@given(st.integers(26, 300), st.integers(20, 400), st.integers(0, 40), st.integers(1, 20))
def test_any_frame_length_padding_and_order(isa, length, hop, padding, order):
    signal = coloured_noise(700, seed=length)
    frames = definitions.hamming_frames(definitions.prepared(signal, 0.9), length, hop)
    options = {"window": length / 8000, "shift": hop / 8000, "preemphasis": 0.9}
    rcc = cepstra(signal, 8000, kind="rcc", n_fft=length + padding, **options)
    assert_allclose(rcc, definitions.rcc(frames, length + padding), atol=1e-8)
    lpcc = cepstra(signal, 8000, kind="lpcc", lpc_order=order, n_coefficients=14, **options)
    assert_allclose(lpcc, definitions.lpcc(frames, order, 14), atol=1e-8)


def test_every_step_can_be_switched_off():
    signal = coloured_noise(480)
    ours = cepstra(
        signal, 8000, kind="rcc", shift=0.030, preemphasis=None, remove_dc=False, taper="none"
    )
    assert_allclose(ours, definitions.rcc(signal.reshape(2, 240)), atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_gain_number_type_and_channels_do_not_matter(kind):
    signal = np.round(1000 * coloured_noise(2000))
    expected = cepstra(signal, 8000, kind=kind)
    stereo = np.column_stack([2 * signal, 0 * signal])
    for same in 1e-30 * signal, 1e30 * signal, signal.astype(">i2"), list(signal), stereo:
        assert_allclose(cepstra(same, 8000, kind=kind), expected, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_of_zeros_has_a_flat_spectrum(isa, kind):
    assert_allclose(cepstra(np.zeros(240), 8000, kind=kind), 0, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_is_not_disturbed_by_far_louder_ones(isa, kind):
    frames = coloured_noise(240 * 41).reshape(41, 240)
    frames *= np.random.default_rng(0).choice([0, 1e-20, 1, 1e20], (41, 1))
    options = {"kind": kind, "shift": 0.030, "preemphasis": 0, "remove_dc": False}
    alone = [cepstra(frame, 8000, **options)[0] for frame in frames]
    assert_allclose(cepstra(frames.ravel(), 8000, **options), alone, atol=1e-9)


def test_the_fft_of_every_length(isa):
    for length in [*range(24, 200), 331, 512, 661, 662, 11 * 13 * 17, 4099, 5760]:
        signal = coloured_noise(20 * length, seed=length)
        frames = definitions.hamming_frames(definitions.prepared(signal), length, length)
        seconds = length / 8000
        ours = cepstra(signal, 8000, kind="rcc", window=seconds, shift=seconds)
        assert_allclose(ours, definitions.rcc(frames), rtol=0, atol=1e-10)


@pytest.mark.parametrize("hertz", [0, 50, 440, 1000, 4000])
@pytest.mark.parametrize("taper", [np.ones, np.hamming, np.hanning, np.blackman])
def test_a_pure_tone_gives_a_stable_filter(isa, hertz, taper):
    tone = np.cos(2 * np.pi * hertz / 8000 * np.arange(1200))
    assert np.abs(np.roots(lpc(tone * taper(1200), 16))).max(initial=0) < 1
    for kind in KINDS:
        assert np.isfinite(cepstra(tone, 8000, kind=kind, lpc_order=16)).all()


def test_cepstrum_of_one_pole():
    assert_allclose(lpc_to_cepstrum([1, -0.5], 3), [0.5, 0.125, 0.041667], atol=1e-6)
    with pytest.raises(InputError, match=r"\[1, -0.5\]"):
        lpc_to_cepstrum([0.5], 3)


@pytest.mark.parametrize(("n_samples", "n_frames"), [(0, 0), (10, 0), (239, 0), (240, 1)])
@pytest.mark.parametrize("remove_silence", [False, True])
def test_only_whole_frames_count(n_samples, n_frames, remove_silence):
    signal = coloured_noise(240)[:n_samples]
    assert cepstra(signal, 8000, remove_silence=remove_silence).shape == (n_frames, 12)


def test_silence_is_dropped_despite_a_click_an_offset_and_a_long_wait(isa):
    signal = 1e-3 * np.random.default_rng(0).normal(size=(1500, 240))
    loud = np.r_[3:30, 1400:1420]
    signal[loud] *= 100
    signal[20, 100] = 1000
    every = cepstra(signal.ravel() + 5, 8000, shift=0.030)
    kept = cepstra(signal.ravel() + 5, 8000, shift=0.030, remove_silence=True)
    assert_allclose(kept, every[loud], atol=1e-10)
    assert len(cepstra(np.full(999, 0.1), 8000, remove_silence=True)) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_threads_give_identical_output(kind):
    signal = coloured_noise(900_000)
    one, three = (cepstra(signal, 8000, kind=kind, shift=0.005, n_threads=n) for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize(("shape", "most_bytes"), [(8_000_000, 4e6), ((8_000_000, 2), 8e6)])
def test_a_long_signal_is_never_copied(shape, most_bytes):
    signal = np.resize((1000 * coloured_noise(9999)).astype(np.int16), shape)
    cepstra(signal[:999], 16000)
    tracemalloc.start()
    result = cepstra(signal, 16000, remove_silence=True, n_threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < most_bytes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal": [0, 1, np.nan]}, "Sample 2 .* nan"),
        ({"signal": [[0, 0], [0, np.inf]]}, "Sample 1 .* inf"),
        ({"signal": np.zeros((2, 999))}, r"shape is \(2, 999\)"),
        ({"signal": "vowel.wav"}, "read_audio"),
        ({"rate": 16}, "sampling rate"),
        ({"window": 30}, "30 ms is 0.030"),
        ({"shift": 0}, "shift in samples"),
        ({"kind": "plp"}, "mfcc, rcc, lpcc"),
        ({"n_fft": 128}, "n_fft .* from 240"),
        ({"n_coefficients": 24}, "from 1 to 23"),
        ({"window": 0.004}, "too short for 24 mel filters"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        cepstra(**{"signal": np.zeros(999), "rate": 8000, **change})
