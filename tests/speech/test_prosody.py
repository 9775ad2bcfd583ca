import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.io import wavfile
from scipy.signal import lfilter
from scipy.stats import linregress

from simmap import InputError
from simmap.speech import pitch_track, prosody, read_audio
from tests.shared_data import data_file
from tests.speech.made import RATE, hiss, joined, voice

parselmouth = pytest.importorskip("parselmouth")
call = parselmouth.praat.call


@pytest.mark.parametrize("seed", range(24))
def test_random_utterances_give_the_answers_they_were_made_from(seed):
    rng = np.random.default_rng(seed)
    rate, n = rng.choice([8000, 16000, 22050, 44100]), rng.integers(4, 8)
    lengths, levels = rng.uniform(0.2, 0.6, n), rng.uniform(-26, -14, n)
    starts = rng.uniform(85, 260) * rng.uniform(1, 1.3, n)
    ends = starts * rng.uniform(0.9, 1.2, n)
    n_pauses = rng.integers(1, n - 1)
    pauses, short = rng.uniform(0.18, 0.7, n_pauses), rng.uniform(0.05, 0.125, n - 1 - n_pauses)
    pieces = [
        voice(length, start, end, level_db=level, rate=rate)
        for length, start, end, level in zip(lengths, starts, ends, levels, strict=True)
    ]
    signal, spans = joined(pieces, [0.4, *rng.permutation([*pauses, *short]), 0.9], rate=rate)
    found = prosody(signal, rate)

    span = spans[-1, 1] - spans[0, 0]
    assert found["voiced_count"] == n
    assert found["voiced_segments_per_s"] == pytest.approx(n / span, rel=0.02)
    assert found["pauses_per_s"] == pytest.approx(n_pauses / span, rel=0.02)
    assert found["voiced_to_unvoiced_count_ratio"] == n / len(short)
    for name, seconds in {
        "voiced_duration_mean_s": lengths.mean(),
        "voiced_duration_sd_s": lengths.std(ddof=1),
        "voiced_duration_min_s": lengths.min(),
        "pause_duration_mean_s": pauses.mean(),
        "unvoiced_duration_max_s": short.max(),
    }.items():
        assert found[name] == pytest.approx(seconds, abs=0.025), name

    f0 = np.concatenate(list(map(np.linspace, starts, ends, (1000 * lengths).astype(int))))
    slopes = (ends - starts) / lengths
    assert found["f0_mean_hz"] == pytest.approx(f0.mean(), rel=0.01)
    assert found["f0_max_hz"] == pytest.approx(f0.max(), rel=0.02)
    assert found["f0_sd_semitones"] == pytest.approx(12 * np.log2(f0).std(), rel=0.06)
    assert found["f0_slope_mean_hz_per_s"] == pytest.approx(slopes.mean(), abs=4)
    assert found["f0_slope_sd_hz_per_s"] == pytest.approx(slopes.std(ddof=1), abs=4)
    assert found["voiced_energy_sd_db"] == pytest.approx(levels.std(ddof=1), abs=0.2)
    slope = linregress(spans.mean(axis=1), levels).slope
    assert found["voiced_energy_slope_db_per_s"] == pytest.approx(slope, abs=0.2)


def test_every_segment_feature_from_an_exact_track():
    frames = [20, 30, 5, 20, 15, 10, 16, 40, 40, 50, 10, 20, 20]
    levels = [-70, -10, -40, -16, -50, -14, -70, -22, -70, -20, -45, -30, -70]
    slopes = [100, -50, 0, 25, 10, -200]
    f0 = np.concatenate(
        [
            200 + slopes[at // 2] * np.arange(n) / 100 if at % 2 else np.zeros(n)
            for at, n in enumerate(frames)
        ]
    )
    times = 0.005 + np.arange(len(f0)) / 100
    power = np.repeat(10 ** (np.array(levels) / 10), 160 * np.array(frames))
    signal = np.sqrt(power) * np.resize([1, -1], len(power))
    found = prosody(signal, RATE, f0=pitch_track(f0, times=times))

    frame_power = np.array([power[160 * at - 120 : 160 * at + 280].mean() for at in range(20, 276)])
    stretches = np.split(frame_power, np.cumsum(frames[1:-2]))
    segment_db = 10 * np.log10([stretch.mean() for stretch in stretches])
    centres = (np.cumsum(frames) - np.array(frames) / 2)[1::2] / 100
    line = linregress(centres, segment_db[::2])
    steps = np.abs(np.diff(segment_db[::2]))
    v, u, s = 1.7, 0.3, 0.56
    expected = {
        "f0_mean_hz": f0[f0 > 0].mean(),
        "f0_sd_hz": f0[f0 > 0].std(ddof=1),
        "f0_sd_semitones": 12 * np.log2(f0[f0 > 0]).std(ddof=1),
        "f0_max_hz": 229,
        "f0_slope_mean_hz_per_s": np.mean(slopes),
        "f0_slope_sd_hz_per_s": np.std(slopes, ddof=1),
        "f0_fit_error_hz": 0,
        "f0_time_correlation": linregress(times[f0 > 0], f0[f0 > 0]).rvalue,
        "energy_mean_db": 10 * np.log10(frame_power).mean(),
        "energy_sd_db": 10 * np.log10(frame_power).std(ddof=1),
        "energy_max_db": -10,
        "voiced_segments_per_s": 6 / (v + u + s),
        "voiced_duration_mean_s": v / 6,
        "voiced_duration_sd_s": np.std(frames[1::2], ddof=1) / 100,
        "voiced_duration_max_s": 0.5,
        "voiced_duration_min_s": 0.1,
        "pauses_per_s": 2 / (v + u + s),
        "pause_duration_mean_s": 0.28,
        "pause_duration_sd_s": 0.24 / np.sqrt(2),
        "unvoiced_duration_sd_s": 0.05,
        "unvoiced_duration_max_s": 0.15,
        "unvoiced_duration_min_s": 0.05,
        "pause_to_speech_ratio": s / (v + u),
        "voiced_to_unvoiced_ratio": v / u,
        "unvoiced_to_speech_ratio": u / (v + u),
        "voiced_to_speech_ratio": v / (v + u),
        "voiced_to_pause_ratio": v / s,
        "unvoiced_to_pause_ratio": u / s,
        "voiced_to_unvoiced_count_ratio": 2,
        "unvoiced_energy_sd_db": segment_db[[1, 3, 9]].std(ddof=1),
        "voiced_energy_sd_db": segment_db[::2].std(ddof=1),
        "voiced_energy_slope_db_per_s": line.slope,
        "voiced_energy_fit_error_db": (segment_db[::2] - line.slope * centres).std(),
        "voiced_energy_time_correlation": line.rvalue,
        "voiced_energy_step_mean_db": steps.mean(),
        "voiced_energy_step_sd_db": steps.std(ddof=1),
        "voiced_count": 6,
        "voiced_duration_total_s": v,
        "voiced_share": v / (v + u + s),
        "gap_count": 5,
        "gap_duration_total_s": u + s,
        "gap_duration_max_s": 0.4,
        "gap_share": (u + s) / (v + u + s),
        "voiced_to_gap_ratio": v / (u + s),
        "voiced_to_gap_count_ratio": 6 / 5,
    }
    ours = found[~found.index.str.match("jitter|shimmer")]
    assert ours.to_dict() == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("level_db", [-np.inf, -55, -35])
def test_silences_of_50_and_300_ms_are_one_pause_in_any_background(level_db):
    tone, gaps = voice(0.5, 130), [np.zeros(round(seconds * RATE)) for seconds in (0.05, 0.3)]
    signal = np.concatenate([tone, gaps[0], tone, gaps[1], tone])
    found = prosody(signal + hiss(1.85, level_db=level_db), RATE)
    assert found["pauses_per_s"] * 1.85 == pytest.approx(1)
    assert found["pause_duration_mean_s"] == pytest.approx(0.3, abs=0.015)
    assert found["unvoiced_duration_max_s"] == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("margin", [0, 0.3])
def test_a_long_fricative_is_no_pause_with_or_without_silence_around(margin):
    fricative = np.diff(hiss(0.25, level_db=-38))
    signal = np.concatenate([voice(0.4, 130), fricative, voice(0.4, 130)])
    signal = np.pad(signal, round(margin * RATE))
    found = prosody(signal + hiss(len(signal) / RATE, level_db=-70), RATE)
    assert found["pauses_per_s"] == 0
    assert found["unvoiced_duration_max_s"] == pytest.approx(0.25, abs=0.025)


def test_a_pause_is_only_the_silent_part_of_a_gap_and_a_click_does_not_end_it():
    quiet, loud = hiss(0.12), hiss(0.2, level_db=-32)
    parts = [voice(0.4, 130), loud, quiet, loud[:40], quiet, voice(0.4, 130)]
    found = prosody(np.concatenate(parts), RATE)
    assert found["pause_duration_mean_s"] == pytest.approx(0.24, abs=0.03)
    assert found["unvoiced_duration_max_s"] == pytest.approx(0.2, abs=0.03)


def test_an_octave_apart_is_six_semitones_either_side():
    signal, _ = joined([voice(1, 110), voice(1, 220)], [0.2, 0.2, 0.2])
    assert prosody(signal, RATE)["f0_sd_semitones"] == pytest.approx(6, abs=0.05)


@pytest.mark.parametrize("pole", [0, 0.99])
@pytest.mark.parametrize("seed", range(4))
def test_noise_has_no_f0_and_says_why(pole, seed):
    found = prosody(lfilter([1], [1, -pole], hiss(1, seed=seed)), RATE)
    assert list(found.dropna().index) == ["energy_mean_db", "energy_sd_db", "energy_max_db"]
    assert found.attrs["reasons"]["f0_mean_hz"] == "no voiced speech"


def test_a_sustained_vowel_has_no_pauses():
    found = prosody(voice(1, 120), RATE)
    assert (found["pauses_per_s"], found["voiced_duration_mean_s"]) == (0, 1)
    assert found.attrs["reasons"]["voiced_to_pause_ratio"] == "no pauses"


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(0, 0.15)), max_size=5), st.booleans())
def test_any_signal_gives_the_same_features_and_a_reason_for_each_nan(pieces, own_track):
    makers = [lambda s: voice(s + 0.001, 150), hiss, lambda s: 0 * hiss(s)]
    signal = np.concatenate([[], *(makers[kind](seconds) for kind, seconds in pieces)])
    f0 = [0, 0, *np.resize([0, 150, 150], len(signal) // 160)]
    found = prosody(signal, RATE, f0=pitch_track(f0, step=0.01) if own_track else None)
    assert len(found) == 49
    assert not np.isinf(found).any()
    assert set(found.attrs["reasons"]) == set(found.index[found.isna()])


def test_known_jitter_and_shimmer():
    rng = np.random.default_rng(0)
    periods, heights = rng.integers(395, 406, 200), rng.uniform(0.9, 1.1, 200)
    pulses = np.zeros(periods.sum() + 400)
    pulses[periods.cumsum()] = heights
    found = prosody(lfilter([1], [1, -1.9, 0.92], pulses), 48000)
    for name, values in ("jitter", periods), ("shimmer", heights):
        changes = 100 * np.abs(np.diff(values)) / values.mean()
        assert found[f"{name}_mean_percent"] == pytest.approx(changes.mean(), rel=0.1)
        assert found[f"{name}_sd_percent"] == pytest.approx(changes.std(), rel=0.1)


@pytest.mark.parametrize(
    "name",
    ["arctic/arctic_a0009.wav", "voiced/wav/voice001.wav", "fsdd/jackson/7_jackson_3.wav"],
)
def test_real_recordings_give_praats_own_figures(name):
    path = data_file(f"speech/{name}")
    found = prosody(*read_audio(path))
    sound = parselmouth.Sound(str(path))
    pitch = sound.to_pitch()
    pulses = call(sound, "To PointProcess (periodic, cc)", 75, 600)
    jitter = call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3)
    shimmer = call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6)
    assert found["f0_mean_hz"] == pytest.approx(call(pitch, "Get mean", 0, 0, "Hertz"))
    assert found["f0_sd_hz"] == pytest.approx(call(pitch, "Get standard deviation", 0, 0, "Hertz"))
    assert found["jitter_mean_percent"] == pytest.approx(100 * jitter)
    assert found["shimmer_mean_percent"] == pytest.approx(100 * shimmer)


def test_the_f0_range_follows_a_deep_voice():
    found = prosody(voice(1, 95, 62), RATE)
    assert found["f0_mean_hz"] == pytest.approx(78.5, abs=1)
    assert found.attrs["settings"]["f0_range"] == (50, 600)


@pytest.mark.parametrize(("seconds", "counts"), [(0.08, False), (0.3, True)])
def test_a_high_stretch_counts_unless_it_is_brief(seconds, counts):
    signal, _ = joined([voice(2, 110), voice(seconds, 520)], [0.2, 0.2, 0.2])
    assert (prosody(signal, RATE)["f0_max_hz"] > 275) == counts
    assert prosody(signal, RATE, f0_range=(75, 600))["f0_max_hz"] == pytest.approx(520, abs=5)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_32"])
def test_stereo_samples_as_scipy_reads_them_give_the_features_of_their_file(tmp_path, subtype):
    path, tone = tmp_path / "a.wav", voice(0.5, 120, 130) + hiss(0.5, level_db=-40)
    soundfile.write(path, np.column_stack([tone, tone / 2]), RATE, subtype)
    expected = prosody(*read_audio(path))
    assert_allclose(prosody(wavfile.read(path)[1], RATE), expected)


def test_16_bit_samples_have_the_level_of_their_file():
    samples = (voice(0.5, 120) * 2**15).astype(np.int16)
    assert prosody(samples, RATE)["energy_mean_db"] == pytest.approx(-20, abs=0.1)


def test_an_own_track_needs_no_praat(monkeypatch):
    monkeypatch.setitem(sys.modules, "parselmouth", None)
    found = prosody(hiss(1), RATE, f0=pitch_track([np.nan, 100, 120], step=0.01))
    assert found["f0_mean_hz"] == 110
    assert "pip install" in found.attrs["reasons"]["jitter_mean_percent"]
    with pytest.raises(ImportError, match="pip install"):
        prosody(hiss(1), RATE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"f0": [100, 100]}, "pitch_track"),
        ({"f0": pitch_track([100] * 200, step=0.01)}, "lasts 1.00 s"),
        ({"f0_range": (300, 100)}, "ceiling"),
        ({"f0_range": 75}, "floor and ceiling"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        prosody(hiss(1), RATE, **options)
