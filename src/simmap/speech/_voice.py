"""The voice measures of the clinic, each by the Praat commands that its literature uses."""

from math import ceil, nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simmap._core.arrays import Flags, Floats
from simmap.speech import _praat as praat
from simmap.speech._contours import Contours
from simmap.speech._measures import Measures, mean, sd
from simmap.speech._praat import call

if TYPE_CHECKING:
    import pandas as pd

# CPPS, slope and tilt are set as in the Acoustic Voice Quality Index (Maryn and Weenink, 2015).
CEPSTROGRAM = 60, 0.002, 5000, 50
CPPS = "no", 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"
BANDS, TREND_RANGE = (0, 1000, 1000, 10_000, "energy"), (1, 10_000)
# Praat's standard search for formants. In a narrower band it would find five all the same.
N_FORMANTS, FORMANT_CEILING = 5, 5500
# A cepstrogram takes 4 MB a second, so a longer recording is measured in pieces.
LONGEST_PIECE = 120
SPECTRAL = ("cpps_db", "hnr_db", "spectral_slope_db", "spectral_tilt_db")


def voice_quality(
    signal: ArrayLike, rate: float, *, f0_range: praat.F0Range | None = None
) -> "pd.Series":
    """CPPS, HNR, spectral slope and tilt, jitter, shimmer and formants, as Praat measures them.

    They are not MDVP's figures, whose norms do not apply. The manual lists Praat's settings.

    Args:
        f0_range: Where Praat looks for F0, as for `prosody`.

    Returns:
        The measures by name. What cannot be measured is NaN, and `.attrs["reasons"]` says why.

    Examples:
        >>> hum = np.sin(2 * np.pi * 120 * np.arange(8000) / 8000)
        >>> noise = np.random.default_rng(0).normal(scale=0.5**0.5 / 10, size=8000)
        >>> round(voice_quality(hum + noise, 8000)["hnr_db"])
        20
    """
    contours = Contours.measure(signal, rate, None, f0_range)
    return clinical_measures(contours).to_series(f0_range=contours.f0_range)


def clinical_measures(contours: Contours) -> Measures:
    spectral, formants = np.full(len(SPECTRAL), nan), np.zeros((3, 0))
    if contours.voice is not None and len(contours.times):
        spectral, formants = _by_pieces(contours, contours.voice)
    measures = Measures()
    for name, value in zip(SPECTRAL, spectral, strict=True):
        measures.add(name, value, "too little sound")
    for name in praat.PERTURBATIONS:
        value = contours.voice.perturbation(name) if contours.voice else nan
        measures.add(name, value, "too few regular glottal cycles")
    for number, track in enumerate(formants, 1):
        found = track[track > 0]
        measures.add(f"f{number}_mean_hz", mean(found), "no such formant")
        measures.add(f"f{number}_sd_hz", sd(found), "no such formant")
    if cause := contours.problem or (praat.how_to_get_it() if contours.voice is None else None):
        measures.blame(cause)
    return measures


def _by_pieces(contours: Contours, voice: praat.Voice) -> tuple[Floats, Floats]:
    """The spectral measures, and three formants for each voiced frame."""
    signal, rate = contours.audio
    # Silence has no cepstral peak, so CPPS would otherwise measure how long the recorder ran.
    kept, voiced = contours.by_sample(~contours.paused), contours.by_sample(contours.f0 > 0)
    n_pieces = ceil(contours.duration / LONGEST_PIECE)
    values, weights, formants = [], [], [np.zeros((3, 0))]
    pieces = (np.array_split(each, n_pieces) for each in (signal, kept, voiced))
    for samples, keep, is_voiced in zip(*pieces, strict=True):
        if keep.sum() > praat.shortest_sound(rate) and np.ptp(samples[keep]):
            whole = praat.parselmouth().Sound(samples, rate)
            sounding = whole if keep.all() else type(whole)(samples[keep], rate)
            values.append(_spectral(whole, sounding, voice.f0_range[0]))
            weights.append(sounding.duration)
            formants.append(_formants(whole, is_voiced))
    measured = np.reshape(values, (-1, len(SPECTRAL)))
    counted = ~np.isnan(measured) * np.reshape(weights, (-1, 1))
    with np.errstate(invalid="ignore"):
        spectral = np.nansum(measured * counted, axis=0) / counted.sum(axis=0)
    return spectral, np.concatenate(formants, axis=1)


def _spectral(whole: Any, sound: Any, f0_floor: float) -> list[float]:
    try:
        cpps = call(call(sound, "To PowerCepstrogram", *CEPSTROGRAM), "Get CPPS", *CPPS)
        hnr = call(call(whole, "To Harmonicity (cc)", 0.01, f0_floor, 0.1, 1.0), "Get mean", 0, 0)
        # Bands of 1 Hz need over a second, and added zeros leave the spectrum's shape as it is.
        padded = sound if sound.duration > 1 else sound.extract_part(0, 1.01)
        spectrum = call(padded, "To Ltas", 1)
        trend = call(spectrum, "Compute trend line", *TREND_RANGE)
        return [cpps, hnr, call(spectrum, "Get slope", *BANDS), call(trend, "Get slope", *BANDS)]
    except praat.parselmouth().PraatError:
        return [nan] * len(SPECTRAL)


def _formants(sound: Any, voiced: Flags) -> Floats:
    ceiling = min(FORMANT_CEILING, sound.sampling_frequency / 2)
    count = max(round(N_FORMANTS * ceiling / FORMANT_CEILING), 1)
    tracks = call(sound, "To Formant (burg)", 0, count, ceiling, 0.025, 50)
    in_voice = voiced[(tracks.xs() * sound.sampling_frequency).astype(np.intp)]
    return np.array([call(tracks, "To Matrix", number).values[0, in_voice] for number in (1, 2, 3)])
