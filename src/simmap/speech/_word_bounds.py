"""From the times of a word's letters to the times of its sound.

A CTC model marks a letter for a frame or two, and late. So each word is widened through the
sound: up to the silence, or else the quietest moment, between it and its neighbour.
"""

from collections.abc import Sequence

import numpy as np

from simmap._core.arrays import Floats
from simmap.speech._audio import Audio
from simmap.speech._contours import ENERGY_WINDOW, QUIETEST_SHARE, decibels, power_at
from simmap.speech._pitch import voiced_runs
from simmap.speech._silence import (
    ABOVE_BACKGROUND_DB,
    LONGEST_CLOSURE,
    SILENCE_DB,
    background_power,
    silence_level,
)
from simmap.speech._words import Word

STEP = 0.005
# Weak fricatives begin and end words, and lie deeper than the limit for a pause.
DEPTH_DB = 40
# A shorter silence, in seconds, is the closure of a stop.
SHORTEST_GAP = 0.08
# The first letter is marked about this many seconds after its word begins.
USUAL_DELAY = 0.07
# A quiet moment must be 1 dB quieter for each 5 ms that it lies from there.
DB_PER_SECOND = 200


def widened(marks: Sequence[Word], audio: Audio) -> list[Word]:
    if not marks:
        return []
    duration = len(audio.signal) / audio.rate
    times = np.arange(0, duration, STEP)
    power = power_at(*audio, times)
    power = np.maximum(power, QUIETEST_SHARE * power.max() or 1)
    centres = times.searchsorted([(mark.start + mark.end) / 2 for mark in marks]) - 1
    background = background_power(*audio)
    deep, shallow = (
        silence_level(power, power[centres], background, depth) for depth in (DEPTH_DB, SILENCE_DB)
    )
    levels = decibels(power)

    lows, highs = [0.0, *(mark.end for mark in marks)], [*(mark.start for mark in marks), duration]
    ends, starts = [], []
    for number, (low, high) in enumerate(zip(lows, highs, strict=True)):
        between = slice(
            times.searchsorted(low, side="right") * (number > 0), times.searchsorted(high)
        )
        is_first, is_last = number == 0, number == len(marks)
        silent = power[between] < np.clip(_room_level(power[between]), deep, shallow)
        runs = (voiced_runs(silent) + between.start).reshape(-1, 2) * STEP
        lengths = runs[:, 1] - runs[:, 0] + ENERGY_WINDOW
        at_edge = (runs[:, 0] == 0) & is_first | (runs[:, 1] >= times[-1]) & is_last
        gaps = runs[(lengths >= SHORTEST_GAP) | at_edge]
        if len(gaps):
            end, start = gaps[0, 0], gaps[-1, 1] - STEP
        elif is_first or is_last:
            end, start = high, low
        else:
            end = start = _quietest(times[between], levels[between], low, high)
        ends.append(round(float(end), 4))
        starts.append(round(float(start), 4))
    return [
        Word(start, end, mark.text)
        for start, end, mark in zip(starts, ends[1:], marks, strict=False)
    ]


def _room_level(power: Floats) -> float:
    """The top of the noise in this pause, which may be louder than the recording's quietest."""
    middle = round(LONGEST_CLOSURE / STEP / 2)
    return (
        np.sort(power)[middle] * 10 ** (ABOVE_BACKGROUND_DB / 10) if len(power) > 2 * middle else 0
    )


def _quietest(times: Floats, levels: Floats, low: float, high: float) -> float:
    if not len(times):
        return (low + high) / 2
    return times[(levels + DB_PER_SECOND * np.abs(times - high + USUAL_DELAY)).argmin()]
