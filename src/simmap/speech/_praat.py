"""Everything that Praat measures: F0, glottal pulses, jitter and shimmer."""

from functools import cached_property
from math import isnan, nan
from types import ModuleType
from typing import Any

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.errors import InputError, import_extra, install_command
from simmap._core.notes import option
from simmap.speech._measures import mean, ratio, sd
from simmap.speech._pitch import HIGHEST_F0, PitchTrack, voiced_runs
from simmap.speech._signals import check_number

F0Range = tuple[float, float]

# These are the standard settings of Praat's own dialogues.
STANDARD_RANGE = 75.0, 600.0
STEP = 0.01
PERIODS_PER_WINDOW = 3
SHORTEST_PERIOD, LONGEST_PERIOD = 0.0001, 0.02
PERIOD_FACTOR, AMPLITUDE_FACTOR = 1.3, 1.6

# A voice with a median F0 this low spends much of its time under the standard floor.
LOW_VOICE, LOW_FLOOR = 90.0, 50.0
# Brief values above this multiple of the upper quartile come from fricatives and bursts.
# A longer stretch up there is voice, such as a break into falsetto.
HIGHEST_OVER_QUARTILE, MOST_STRAY_FRAMES = 2.5, 18
# In rumbling noise Praat finds a few voiced frames by chance, but not this many in a row.
FEWEST_VOICED_FRAMES = 6

PERTURBATIONS = {
    "jitter_rap_percent": "Get jitter (rap)",
    "jitter_ppq5_percent": "Get jitter (ppq5)",
    "shimmer_db": "Get shimmer (local_dB)",
    "shimmer_apq3_percent": "Get shimmer (apq3)",
    "shimmer_apq5_percent": "Get shimmer (apq5)",
    "shimmer_apq11_percent": "Get shimmer (apq11)",
}


def parselmouth() -> ModuleType:
    return import_extra("parselmouth", "speech")


def how_to_get_it() -> str:
    return f"Praat is missing: {install_command('speech')}"


def call(*arguments: Any) -> Any:
    """Run one of Praat's menu commands."""
    return parselmouth().praat.call(*arguments)


def shortest_sound(rate: float) -> float:
    """The samples that one window of Praat's pitch analysis can need."""
    return PERIODS_PER_WINDOW * rate / LOW_FLOOR + 1


def track_of(pitch: Any) -> PitchTrack:
    f0 = pitch.selected_array["frequency"]
    # To Praat, a candidate above the ceiling means "unvoiced".
    return PitchTrack(np.where(f0 < pitch.ceiling, f0, 0), pitch.x1, pitch.dx)


def check_f0_range(f0_range: F0Range | None) -> None:
    if f0_range is not None:
        if np.shape(f0_range) != (2,):
            raise InputError(f"{option('f0_range')} takes floor and ceiling; got {f0_range!r}.")
        floor = check_number("The F0 floor", f0_range[0], LOW_FLOOR, HIGHEST_F0, "Hz")
        check_number("The F0 ceiling", f0_range[1], floor + 1, HIGHEST_F0, "Hz")


class Voice:
    """Praat's analysis of one signal. Without `f0_range`, the range is fitted to the voice."""

    def __init__(self, signal: Floats, rate: float, f0_range: F0Range | None) -> None:
        self._floor, self._ceiling = f0_range or STANDARD_RANGE
        self.track = PitchTrack(np.zeros(0), 0.0, STEP)
        praat = parselmouth()
        if len(signal) <= shortest_sound(rate):
            return
        self._sound = praat.Sound(signal, rate)
        self._track_pitch()
        if f0_range is None and self.track.f0.any():
            self._fit_range()

    @property
    def f0_range(self) -> F0Range:
        return float(self._floor), float(self._ceiling)

    def aperiodic_shares(self) -> tuple[Floats, Floats]:
        """The times of the voiced frames, and the share of each one's power that is noise."""
        voiced = self.track.f0 > 0
        strengths = self._pitch.selected_array["strength"][voiced] if voiced.any() else np.zeros(0)
        return self.track.times[voiced], 1 - strengths

    def _track_pitch(self) -> None:
        try:
            self._pitch = self._sound.to_pitch(STEP, self._floor, self._ceiling)
        except parselmouth().PraatError as error:
            raise InputError(f"Praat cannot track F0: {str(error).splitlines()[0]}") from None
        self._read_track()

    def _read_track(self) -> None:
        self.track = track_of(self._pitch)
        if _longest_run(self.track.f0) < FEWEST_VOICED_FRAMES:
            self.track.f0[:] = 0

    def _fit_range(self) -> None:
        """Leave Praat's standard range only where the track shows that it does not fit."""
        if self._voiced_quantile(0.5) < LOW_VOICE:
            self._floor = LOW_FLOOR
            self._track_pitch()
        ceiling = HIGHEST_OVER_QUARTILE * self._voiced_quantile(0.75)
        if 0 < _longest_run(self.track.f0 - ceiling) <= MOST_STRAY_FRAMES:
            self._pitch.ceiling = self._ceiling = ceiling
            self._pitch.path_finder(ceiling=ceiling)
            self._read_track()

    def _voiced_quantile(self, share: float) -> float:
        voiced = np.sort(self.track.f0[self.track.f0 > 0])
        return float(voiced[int(share * len(voiced))]) if len(voiced) else nan

    @cached_property
    def _pulses(self) -> Any:
        if not self.track.f0.any():
            return None
        return call([self._sound, self._pitch], "To PointProcess (cc)")

    @cached_property
    def _pulse_times(self) -> Floats:
        if self._pulses is None or call(self._pulses, "Get number of points") == 0:
            return np.zeros(0)
        return np.array(call(self._pulses, "To Matrix").values[0])

    def _pulse_times_in(self, start: float, end: float) -> Floats:
        return self._pulse_times[slice(*self._pulse_times.searchsorted([start, end]))]

    @cached_property
    def _peaks(self) -> Any:
        limits = SHORTEST_PERIOD, LONGEST_PERIOD, PERIOD_FACTOR
        return call([self._sound, self._pulses], "To AmplitudeTier (period)", 0, 0, *limits)

    def perturbation(self, name: str) -> float:
        """One of `PERTURBATIONS`, over the whole recording."""
        if len(self._pulse_times) < 4:
            return nan
        command, limits = PERTURBATIONS[name], (SHORTEST_PERIOD, LONGEST_PERIOD)
        if name.startswith("jitter"):
            return 100 * call(self._pulses, command, 0, 0, *limits, PERIOD_FACTOR)
        value = call(self._peaks, command, *limits, AMPLITUDE_FACTOR)
        return value if name.endswith("_db") else 100 * value

    def jitter(self, start: float, end: float) -> tuple[float, float]:
        """Local jitter in percent, and the SD of the cycle-to-cycle changes that it averages."""
        periods = np.diff(self._pulse_times_in(start, end))
        if len(periods) < 2:
            return nan, nan
        limits = SHORTEST_PERIOD, LONGEST_PERIOD, PERIOD_FACTOR
        local = call(self._pulses, "Get jitter (local)", start, end, *limits)
        usable = _is_period(periods)
        return _with_spread(local, _changes(periods, usable[1:] & usable[:-1], PERIOD_FACTOR))

    def shimmer(self, start: float, end: float) -> tuple[float, float]:
        """Local shimmer in percent, and the SD of the cycle-to-cycle changes that it averages."""
        if len(self._pulse_times_in(start, end)) < 4:
            return nan, nan
        # Praat copies the sound on each call, which adds up over the passages of a long one.
        sound = self._sound
        if end - start < sound.duration / 2:
            margin = 2 * LONGEST_PERIOD
            low, high = max(start - margin, 0), min(end + margin, sound.duration)
            sound = sound.extract_part(low, high, preserve_times=True)
        limits = SHORTEST_PERIOD, LONGEST_PERIOD
        peaks = call(
            [sound, self._pulses], "To AmplitudeTier (period)", start, end, *limits, PERIOD_FACTOR
        )
        local = call(peaks, "Get shimmer (local)", *limits, AMPLITUDE_FACTOR)
        if isnan(local):
            return nan, nan
        times, heights = np.array(call(call(peaks, "Down to TableOfReal"), "To Matrix").values).T
        return _with_spread(local, _changes(heights, _is_period(np.diff(times)), AMPLITUDE_FACTOR))


def _longest_run(values: Floats) -> int:
    """The most positive values in a row."""
    runs = voiced_runs(values)
    return int((runs[1::2] - runs[::2]).max(initial=0))


def _is_period(seconds: Floats) -> Any:
    return (seconds >= SHORTEST_PERIOD) & (seconds <= LONGEST_PERIOD)


def _changes(values: Floats, adjacent: Any, factor: float) -> Floats:
    """The sizes of the steps that Praat counts: between adjacent cycles, and within a factor."""
    before, after = values[:-1], values[1:]
    counted = adjacent & (before <= factor * after) & (after <= factor * before)
    return np.abs(after - before)[counted]


def _with_spread(local: float, changes: Floats) -> tuple[float, float]:
    # Praat's figure is the mean change over a normalizer, which the SD shares.
    spread = sd(changes)
    return 100 * local, 100 * local * ratio(spread, mean(changes)) if spread else 0.0
