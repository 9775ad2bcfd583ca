"""A recording's F0 and energy frame by frame, and its voiced and unvoiced stretches."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from simmap._core.arrays import Flags, Floats
from simmap._core.errors import InputError, MissingExtraError
from simmap._core.resources import require_memory
from simmap.speech._audio import Audio
from simmap.speech._channels import agreeing_channels
from simmap.speech._pitch import PitchTrack, voiced_runs, without_slips
from simmap.speech._praat import F0Range, Voice, check_f0_range
from simmap.speech._signals import check_rate, check_signal, frame_powers, mixed_down
from simmap.speech._silence import background_power, long_silences, silence_level

ENERGY_WINDOW = 0.025
# Digital silence has no level, so none counts as more than 80 dB below the loudest frame.
QUIETEST_SHARE = 1e-8
# Trackers need a whole window, so their frames stop short of the signal's ends by up to this.
TRACKER_MARGIN = 0.04
# Praat's copies of the signal, and its candidates for each frame.
PRAAT_BYTES_PER_SAMPLE = 32


def decibels(power: Floats) -> Floats:
    return 10 * np.log10(power)


@dataclass(frozen=True, eq=False)
class Contours:
    times: Floats
    """The centre of each frame."""
    edges: Floats
    """The times between the frames, and before and after them."""
    step: float
    f0: Floats
    power: Floats
    audio: Audio
    jumped_percent: float
    """The voiced frames that the tracker had put far from their neighbours."""
    duration: float
    voice: Voice | None
    """None if the user gave F0 and Praat is not installed."""
    problem: str | None
    """The cause that explains all missing features, if there is one."""

    @classmethod
    def measure(
        cls, samples: ArrayLike, rate: float, track: PitchTrack | None, f0_range: F0Range | None
    ) -> "Contours":
        rate = check_rate(rate)
        check_f0_range(f0_range)
        signal = one_channel(samples)
        require_memory(PRAAT_BYTES_PER_SAMPLE * len(signal), "Prosody", "Split the recording.")
        duration = len(signal) / rate
        voice, is_fitted = None, track is None and f0_range is None
        if track is None:
            voice = Voice(signal, rate, f0_range)
            track = voice.track
        else:
            _check_fits(track, duration)
            with suppress(MissingExtraError):
                voice = Voice(signal, rate, f0_range)

        mended, jumped_percent = without_slips(track)
        times, f0 = track.times, mended if is_fitted else track.f0
        power = power_at(signal, rate, times)
        problem = None
        if not power.any():
            problem = "the recording is silent" if len(power) else "the recording is too short"
            times = f0 = power = np.zeros(0)
        elif not f0.any():
            problem = "no voiced speech"
        power = np.maximum(power, QUIETEST_SHARE * power.max(initial=0))
        edges = _edges(track.start, track.step, len(f0), duration)
        audio = Audio(signal, round(rate))
        return cls(
            times, edges, track.step, f0, power, audio, jumped_percent, duration, voice, problem
        )

    @cached_property
    def background(self) -> float:
        """The power of the noise that never stops."""
        return background_power(*self.audio)

    @cached_property
    def paused(self) -> Flags:
        """The frames within a long silence."""
        voiced = self.f0 > 0
        if not (candidates := long_silences(~voiced, voiced, self.step)).any():
            return candidates
        level = silence_level(self.power, self.power[voiced], self.background)
        return long_silences(self.power < level, voiced, self.step)

    @property
    def f0_range(self) -> F0Range | None:
        """The range that Praat searched; None where it did not run."""
        return self.voice.f0_range if self.voice else None

    def stretches(self, frames: slice = slice(None)) -> tuple[Floats, Floats]:
        """The durations of the voiced stretches within these frames, and of all the others."""
        f0 = self.f0[frames]
        first = frames.start or 0
        bounds = np.concatenate([[0], voiced_runs(f0), [len(f0)]])
        edges = self.edges[first + bounds]
        durations = (edges[1:] - edges[:-1]).round(9)
        return durations[1::2], durations[::2][durations[::2] > 0]

    def by_sample(self, frames: Flags) -> Flags:
        bounds = np.rint(self.edges * self.audio.rate).astype(np.intp)
        bounds[[0, -1]] = 0, len(self.audio.signal)
        return frames.repeat(np.diff(bounds))

    def speech(self) -> slice:
        """The frames from the first voiced one to the last."""
        voiced = self.f0.nonzero()[0]
        return slice(int(voiced[0]), int(voiced[-1]) + 1) if len(voiced) else slice(0, 0)


def _check_fits(track: object, duration: float) -> None:
    if not isinstance(track, PitchTrack):
        raise InputError("f0 must come from pitch_track(values, step=...) or read_pitch_track.")
    voiced = track.times[track.f0 > 0]
    if len(voiced) and not -TRACKER_MARGIN <= voiced[0] <= voiced[-1] <= duration + TRACKER_MARGIN:
        raise InputError(
            f"The F0 track is voiced from {voiced[0]:.2f} to {voiced[-1]:.2f} s, "
            f"but the recording lasts {duration:.2f} s. Check that the two belong together."
        )


def one_channel(values: ArrayLike) -> Floats:
    """The signal as `read_audio` would give it: WAV's integer types get a full scale of ±1."""
    try:
        samples = agreeing_channels(check_signal(values)[0], "Pass one, such as signal[:, 0].")
    except InputError as error:
        raise InputError(str(error)[0].upper() + str(error)[1:]) from None
    signal, number_type = mixed_down(samples), samples.dtype
    if number_type == np.uint8:
        return signal / 128 - 1
    if number_type.kind == "i" and number_type.itemsize in (2, 4):
        return signal / 2.0 ** (8 * number_type.itemsize - 1)
    return signal


def power_at(signal: Floats, rate: float, times: Floats) -> Floats:
    length = round(ENERGY_WINDOW * rate)
    if len(signal) < length:
        return np.zeros(0)
    starts = (times * rate - (length - 1) / 2).astype(np.intp)
    return frame_powers(signal, np.minimum(np.maximum(starts, 0), len(signal) - length), length)


def _edges(start: float, step: float, n_frames: int, duration: float) -> Floats:
    edges = start + step * (np.arange(n_frames + 1) - 0.5)
    if edges[0] < TRACKER_MARGIN:
        edges[0] = 0
    if edges[-1] > duration - TRACKER_MARGIN:
        edges[-1] = duration
    return np.minimum(np.maximum(edges, 0), duration)
