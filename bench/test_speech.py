"""The speech front end against librosa, SciPy and the Praat calls that it stands on."""

import tracemalloc
from functools import partial
from time import process_time

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft

from bench.timing import race
from simmap import speech
from simmap.speech import _praat as praat
from tests.shared_data import DATA
from tests.speech.made import joined, voice

RATE = 8000


@pytest.fixture(scope="module")
def digits():
    """500 recordings of about half a second."""
    if (folder := DATA / "speech/fsdd/jackson").exists():
        return [speech.read_audio(file).signal for file in speech.find_audio(folder)]
    lengths = np.random.default_rng(0).uniform(0.2, 0.6, 500)
    return [joined([voice(n, 120, 95, rate=RATE)], [0.06, 0.06], rate=RATE)[0] for n in lengths]


@pytest.fixture(params=["one long file", "500 short files", "long at 44.1 kHz", "at 22.05 kHz"])
def recordings(request, digits):
    if request.param == "500 short files":
        return digits, RATE
    # 30 ms at 22.05 kHz is twice the prime 331, which is hard on an FFT.
    rates = {"long at 44.1 kHz": 44100, "at 22.05 kHz": 22050}
    return [np.concatenate(digits)], rates.get(request.param, RATE)


def each(function, signals, *arguments, **options):
    return lambda: [function(signal, *arguments, **options) for signal in signals]


def our_cepstra(kind, signals, rate, n_threads=1):
    return each(speech.cepstra, signals, rate, kind=kind, n_threads=n_threads)


# The peers get the same frames, but are spared the DC removal and pre-emphasis that simmap does.
def test_mfcc(benchmark, recordings):
    from librosa.feature import mfcc
    from threadpoolctl import threadpool_limits

    signals, rate = recordings
    length, hop = round(0.030 * rate), round(0.015 * rate)
    options = {"sr": rate, "n_fft": length, "hop_length": hop, "window": np.hamming(length)}
    options |= {"center": False, "n_mfcc": 13, "n_mels": 24, "htk": True, "mel_norm": None}
    peers = {
        f"librosa {np.dtype(kind)}": each(
            lambda y: mfcc(y=y, **options), [signal.astype(kind) for signal in signals]
        )
        for kind in (np.float64, np.float32)
    }
    with threadpool_limits(1):
        race(benchmark, our_cepstra("mfcc", signals, rate), peers)


def test_rcc(benchmark, recordings):
    signals, rate = recordings
    length, hop = round(0.030 * rate), round(0.015 * rate)
    taper = np.hamming(length)

    def one_liner(x):
        spectra = rfft(sliding_window_view(x, length)[::hop] * taper)
        return irfft(np.log(abs(spectra)), length)[:, 1:13]

    frames = [sliding_window_view(x, length)[::hop] * taper for x in signals]
    peers = {"SciPy": each(one_liner, signals), "its rfft alone": each(rfft, frames)}
    race(benchmark, our_cepstra("rcc", signals, rate), peers, rounds=9, peer_rounds=9)


def test_lpcc(benchmark, recordings):
    peers = {"our MFCC": our_cepstra("mfcc", *recordings)}
    race(benchmark, our_cepstra("lpcc", *recordings), peers, rounds=25, peer_rounds=25)


def test_an_hour_of_audio(benchmark, digits):
    hour = [np.resize(np.concatenate(digits).astype(np.float32), 3600 * 16000)]
    ours, alone = our_cepstra("mfcc", hour, 16000, None), our_cepstra("mfcc", hour, 16000)
    race(benchmark, ours, {"one thread": alone}, rounds=3)
    tracemalloc.start()
    result = speech.cepstra(hour[0], 16000, remove_silence=True)
    extra = tracemalloc.get_traced_memory()[1] - result.nbytes
    tracemalloc.stop()
    print(f"\nAn hour: {extra / 1e6:.1f} MB beyond the signal and the result")
    assert extra < 200e6


def seconds_in_praat(monkeypatch, work):
    """The shares of one run: all of it, and what is spent inside Praat's commands."""
    parselmouth, inside = praat.parselmouth(), []

    def timed(function):
        def wrapper(*arguments, **options):
            start = process_time()
            result = function(*arguments, **options)
            inside.append(process_time() - start)
            return result

        return wrapper

    with monkeypatch.context() as patch:
        for owner, name in (
            (parselmouth.praat, "call"),
            (parselmouth.Sound, "to_pitch"),
            (parselmouth.Pitch, "path_finder"),
        ):
            patch.setattr(owner, name, timed(getattr(owner, name)))
        start = process_time()
        work()
        return process_time() - start, sum(inside)


@pytest.mark.parametrize(
    "job", ["100 short files", "ten 5 s files", "a minute", "120 words", "voice set"]
)
def test_prosody(benchmark, monkeypatch, digits, job):
    signal, spans = joined(digits[::4][:120], [0.1] * 121, rate=RATE)
    words = [(start, end, "digit") for start, end in spans]
    work = {
        "100 short files": each(speech.prosody, digits[::5], RATE),
        "ten 5 s files": each(speech.prosody, np.split(signal[: 50 * RATE], 10), RATE),
        "a minute": each(speech.prosody, [signal[: 60 * RATE]], RATE),
        "voice set": each(speech.voice_quality, [signal[: 3 * RATE]], RATE),
        "120 words": each(speech.word_prosody, [signal], RATE, words),
    }[job]
    benchmark.pedantic(work, rounds=2, warmup_rounds=1)
    total, inside = min(seconds_in_praat(monkeypatch, work) for _ in range(3))
    benchmark.extra_info["cost over Praat"] = total / inside
    print(f"\n{job}: {total * 1e3:.0f} ms, {total / inside:.2f}x the Praat calls within")


@pytest.mark.parametrize("feature_set", ["prosody", "mfcc"])
def test_a_folder_on_every_core(benchmark, tmp_path, digits, feature_set):
    for number, digit in enumerate(digits):
        soundfile.write(tmp_path / f"{number}.wav", digit, RATE)
    extract = partial(speech.extract_features, tmp_path, feature_set)
    race(benchmark, extract, {"one worker": partial(extract, n_threads=1)}, rounds=2, peer_rounds=2)
