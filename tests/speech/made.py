"""Signals and annotations whose features are known by construction."""

import numpy as np
from scipy.signal import lfilter

RATE = 16000


def voice(seconds, start_hz, end_hz=None, *, level_db=-20.0, rate=RATE):
    """A harmonic tone with a linear F0 glide, at this root mean square level."""
    f0 = np.linspace(start_hz, end_hz or start_hz, round(seconds * rate))
    phase = 2 * np.pi * f0.cumsum() / rate
    tone = sum(np.sin(k * phase) / k for k in range(1, 7))
    return tone / tone.std() * 10 ** (level_db / 20)


def hiss(seconds, *, level_db=-60.0, rate=RATE, seed=0):
    return np.random.default_rng(seed).normal(size=round(seconds * rate)) * 10 ** (level_db / 20)


def joined(pieces, gaps, *, rate=RATE):
    """The pieces with a gap before each and after the last, and each piece's start and end."""
    parts = [hiss(gaps[0], rate=rate)]
    for seed, (piece, gap) in enumerate(zip(pieces, gaps[1:], strict=True)):
        parts += [piece, hiss(gap, rate=rate, seed=seed)]
    ends = np.cumsum([len(part) for part in parts]) / rate
    return np.concatenate(parts), ends[:-1].reshape(-1, 2)


def textgrid(duration, **tiers):
    """Praat's short text format; each tier is a list of (start, end, text)."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, duration, "<exists>"]
    lines.append(len(tiers))
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, duration, len(intervals)]
        for start, end, text in intervals:
            lines += [start, end, f'"{text}"']
    return "\n".join(map(str, lines)) + "\n"


def vowel(seconds=1.0, hertz=120, *, formants=(700, 1200, 2600, 3500, 4500), shimmer=0.05):
    """Glottal pulses of uneven height through resonances, with a peak of 0.5."""
    signal = np.zeros(round(seconds * RATE))
    pulses = signal[:: round(RATE / hertz)]
    pulses[:] = 1 + shimmer * np.random.default_rng(0).normal(size=len(pulses))
    signal = lfilter([1], [1, -0.97], signal - signal.mean())
    for formant in formants:
        pole = np.exp(np.pi * (-90 + 2j * formant) / RATE)
        signal = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], signal)
    return 0.5 * signal / np.abs(signal).max()
