"""The prosodic features of a whole recording, after the list in DisVoice."""

from math import nan
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from simmap._core.arrays import Floats
from simmap.speech._contours import Contours, decibels
from simmap.speech._measures import Groups, Measures, mean, ratio, sd, trend
from simmap.speech._pitch import PitchTrack
from simmap.speech._praat import F0Range, how_to_get_it
from simmap.speech._silence import LONGEST_CLOSURE

if TYPE_CHECKING:
    import pandas as pd

UNVOICED, VOICED, PAUSE = range(3)


def prosody(
    signal: ArrayLike,
    rate: float,
    *,
    f0: PitchTrack | None = None,
    f0_range: F0Range | None = None,
) -> "pd.Series":
    """F0, energy, timing and voice quality, from the first voiced frame to the last.

    What cannot be measured is NaN, and `.attrs["reasons"]` says why for each such feature.

    Args:
        f0: Your own F0 track, in place of Praat's. Jitter and shimmer always come from Praat.
        f0_range: Where Praat looks for F0. By default that is its standard (75, 600) Hz, with
            a lower floor for a deep voice and a lower ceiling if stray values call for one,
            and octave errors are undone. With a range of your own, the track is Praat's as it is.

    Returns:
        The features by name.

    >>> vowel = prosody(np.sin(2 * np.pi * 120 * np.arange(8000) / 8000), 8000)
    >>> round(vowel["f0_mean_hz"]), vowel.attrs["reasons"]["pause_duration_mean_s"]
    (120, 'no pauses')
    """
    contours = Contours.measure(signal, rate, f0, f0_range)
    return utterance_measures(contours).to_series(own_f0=f0 is not None, f0_range=contours.f0_range)


def utterance_measures(contours: Contours) -> Measures:
    speech = contours.speech()
    times, f0, power = contours.times[speech], contours.f0[speech], contours.power[speech]
    kinds = VOICED * (f0 > 0)
    # Finding the silences costs more than the rest, and a vowel or a single word has none.
    if len(f0) - np.count_nonzero(f0) > LONGEST_CLOSURE / contours.step:
        kinds += PAUSE * contours.paused[speech]
    padded = np.concatenate([[-1], kinds, [-1]])
    bounds = (padded[1:] != padded[:-1]).nonzero()[0]
    segments, kind = Groups.of_sizes(bounds[1:] - bounds[:-1]), kinds[bounds[:-1]]
    edges = contours.edges[speech.start + bounds]
    durations = (edges[1:] - edges[:-1]).round(9)
    levels = decibels(segments.mean(power))
    voiced, unvoiced = kind == VOICED, kind == UNVOICED

    measures = Measures()
    _add_f0(measures, times[f0 > 0], f0[f0 > 0], Groups.of_sizes(segments.sizes[voiced]))
    frame_levels = decibels(power if len(power) else contours.power)
    measures.describe("energy_{}_db", frame_levels, "frames", "mean", "sd", "max")
    _add_timing(measures, durations[voiced], durations[unvoiced], durations[kind == PAUSE])
    measures.describe("unvoiced_energy_{}_db", levels[unvoiced], "unvoiced segments", "sd")
    _add_voiced_energy(measures, segments.mean(times)[voiced], levels[voiced])
    measures.update(voice_measures(contours, speech, 0, contours.duration))
    if contours.problem:
        measures.blame(contours.problem)
    return measures


def _add_f0(measures: Measures, times: Floats, f0: Floats, segments: Groups) -> None:
    measures.describe("f0_{}_hz", f0, "voiced frames", "mean", "sd")
    measures.describe("f0_{}_semitones", 12 * np.log2(f0), "voiced frames", "sd")
    measures.describe("f0_{}_hz", f0, "voiced frames", "max")
    slopes, errors = segments.lines(times, f0)
    fitted, what = ~np.isnan(slopes), "voiced segments of three frames or more"
    measures.describe("f0_slope_{}_hz_per_s", slopes[fitted], what, "mean", "sd")
    measures.add("f0_fit_error_hz", mean(errors[fitted]), f"no {what}")
    measures.add("f0_time_correlation", trend(times, f0)[2], "too little change in F0")


def _add_timing(measures: Measures, voiced: Floats, unvoiced: Floats, pauses: Floats) -> None:
    v, u, s = float(voiced.sum()), float(unvoiced.sum()), float(pauses.sum())
    no_voice, no_unvoiced, no_pauses = "no voiced speech", "no unvoiced segments", "no pauses"
    measures.add("voiced_segments_per_s", ratio(len(voiced), v + u + s), no_voice)
    measures.describe("voiced_duration_{}_s", voiced, "voiced segments", "mean", "sd", "max", "min")
    measures.add("pauses_per_s", ratio(len(pauses), v + u + s), no_voice)
    measures.describe("pause_duration_{}_s", pauses, "pauses", "mean", "sd")
    measures.describe("unvoiced_duration_{}_s", unvoiced, "unvoiced segments", "sd", "max", "min")
    measures.add("pause_to_speech_ratio", ratio(s, v + u), no_voice)
    measures.add("voiced_to_unvoiced_ratio", ratio(v, u), no_unvoiced)
    measures.add("unvoiced_to_speech_ratio", ratio(u, v + u), no_voice)
    measures.add("voiced_to_speech_ratio", ratio(v, v + u), no_voice)
    measures.add("voiced_to_pause_ratio", ratio(v, s), no_pauses)
    measures.add("unvoiced_to_pause_ratio", ratio(u, s), no_pauses)
    measures.add("voiced_to_unvoiced_count_ratio", ratio(len(voiced), len(unvoiced)), no_unvoiced)


def _add_voiced_energy(measures: Measures, times: Floats, levels: Floats) -> None:
    measures.describe("voiced_energy_{}_db", levels, "voiced segments", "sd")
    slope, error, correlation = trend(times, levels)
    too_few = "fewer than three voiced segments"
    measures.add("voiced_energy_slope_db_per_s", slope, too_few)
    measures.add("voiced_energy_fit_error_db", error, too_few)
    measures.add(
        "voiced_energy_time_correlation",
        correlation,
        too_few if np.isnan(slope) else "no change in energy",
    )
    steps = np.abs(levels[1:] - levels[:-1])
    measures.add("voiced_energy_step_mean_db", mean(steps), "fewer than two voiced segments")
    measures.add("voiced_energy_step_sd_db", sd(steps), too_few)


def voice_measures(contours: Contours, frames: slice, start: float, end: float) -> Measures:
    """The paper's 15 global features, of these frames and of the pulses between these times.

    Here a gap is any stretch without voice, pauses included.
    """
    measures = Measures()
    f0 = contours.f0[frames]
    jitter = shimmer = nan, nan
    if contours.voice is not None:
        jitter, shimmer = contours.voice.jitter(start, end), contours.voice.shimmer(start, end)
    reason = "too few regular glottal cycles" if contours.voice else how_to_get_it()
    for name, (average, spread) in ("jitter", jitter), ("shimmer", shimmer):
        measures.add(f"{name}_mean_percent", average, reason)
        measures.add(f"{name}_sd_percent", spread, reason)

    voiced, gaps = contours.stretches(frames)
    totals = {"voiced": float(voiced.sum()), "gap": float(gaps.sum())}
    for name, durations in ("voiced", voiced), ("gap", gaps):
        for suffix, value in (
            ("count", len(durations)),
            ("duration_total_s", totals[name]),
            ("duration_max_s", durations.max(initial=0)),
            ("share", ratio(totals[name], sum(totals.values()))),
        ):
            measures.add(f"{name}_{suffix}", value if len(f0) else nan, "no voiced speech")
    measures.add(
        "voiced_to_gap_ratio", ratio(totals["voiced"], totals["gap"]), "no gaps in voicing"
    )
    measures.add("voiced_to_gap_count_ratio", ratio(len(voiced), len(gaps)), "no gaps in voicing")
    measures.describe("f0_{}_hz", f0[f0 > 0], "voiced frames", "sd")
    return measures
