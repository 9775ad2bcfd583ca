"""The background noise of a recording, and where nothing else is heard."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simmap._core.arrays import Flags, Floats
from simmap.speech._pitch import voiced_runs
from simmap.speech._signals import BLOCK_SAMPLES, LOUD_PERCENTILE

LONGEST_CLOSURE = 0.150
"""The closure of a stop consonant is silent too. A longer silence is a pause."""
# The 25 ms window spreads a click, or the edge of a vowel, over this long.
LONGEST_SMEAR = 0.030
# This far below the loud frames, sound is silence however clean the recording.
SILENCE_DB = 30
# The background is taken at its lowest, and single frames of it rise this far above that.
ABOVE_BACKGROUND_DB = 6
# Noise as loud as the voice is a break in the voice, not a background.
BELOW_VOICE_DB = 3
# The background is sought in octave bands, over stretches that fit twice into any pause.
SPECTRUM_WINDOW, SPECTRA_PER_STRETCH, LOWEST_BAND_HZ = 0.025, 4, 500


def background_power(signal: Floats, rate: float) -> float:
    """The power of the noise that never stops: the sum of each octave band's lowest power.

    A recording without a quiet moment has fricatives as its quietest sound. They are not taken
    for background, since their bands fall silent during vowels. Digital silence is passed over.
    """
    length = round(SPECTRUM_WINDOW * rate)
    frames = signal[: len(signal) // length * length].reshape(-1, length)
    if len(frames) < SPECTRA_PER_STRETCH:
        return 0.0
    hertz, taper = np.fft.rfftfreq(length, 1 / rate), np.hanning(length)
    octave = np.ceil(np.log2(np.maximum(hertz / LOWEST_BAND_HZ, 1)))
    first_bins = np.unique(octave, return_index=True)[1]
    parts = []
    for block in np.array_split(frames, 1 + frames.size // BLOCK_SAMPLES):
        spectra = np.fft.rfft((block - block.mean(axis=1, keepdims=True)) * taper)
        powers = np.add.reduceat(spectra.real**2 + spectra.imag**2, first_bins, axis=1)
        # A frame that ends in equal samples on either side may lie partly in digital silence.
        is_padding = (np.ptp(block[:, :8], axis=1) == 0) | (np.ptp(block[:, -8:], axis=1) == 0)
        parts.append(np.where(is_padding[:, None], np.inf, powers))
    stretches = sliding_window_view(np.concatenate(parts), SPECTRA_PER_STRETCH, axis=0).mean(axis=2)
    lowest = float(stretches.min(axis=0).sum()) * 2 / (length * float(taper @ taper))
    return lowest if np.isfinite(lowest) else 0.0


def silence_level(
    power: Floats, voice_power: Floats, background: float, depth_db: float = SILENCE_DB
) -> float:
    """The power under which a frame is silent."""
    masked = background * 10 ** (ABOVE_BACKGROUND_DB / 10)
    if len(voice_power):
        masked = min(masked, float(np.median(voice_power)) / 10 ** (BELOW_VOICE_DB / 10))
    return max(masked, float(np.percentile(power, LOUD_PERCENTILE)) / 10 ** (depth_db / 10))


def long_silences(silent: Flags, voiced: Flags, step: float) -> Flags:
    """The frames of each silence that is too long for a closure, clicks within it included."""
    silent = silent & ~voiced
    silent = ~voiced & ~_runs_over(~silent & ~voiced, LONGEST_SMEAR, step)
    return _runs_over(silent, LONGEST_CLOSURE, step)


def _runs_over(mask: Flags, seconds: float, step: float) -> Flags:
    sizes = np.diff(voiced_runs(mask), prepend=0, append=len(mask))
    # Rounding keeps a run of exactly this length on one side of the limit.
    return mask & ((sizes * step).round(9) > seconds).repeat(sizes)
