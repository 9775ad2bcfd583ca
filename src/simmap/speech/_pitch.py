"""An F0 contour on evenly spaced frames, from Praat or from the user."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.arrays import Floats, Positions
from simmap._core.errors import InputError
from simmap._core.labels import read_only
from simmap.speech._signals import check_number

# Seconds between frames.
SHORTEST_STEP, LONGEST_STEP = 0.0005, 0.05
LONGEST_TRACK = 24 * 3600
# Hertz.
LOWEST_F0, HIGHEST_F0 = 20, 5000
# No voice moves this many octaves from frame to frame, beyond a glide at its top speed.
JUMP_OCTAVES, OCTAVES_PER_SECOND = 0.25, 5
# After a longer gap, in seconds, the voice may start anywhere.
LONGEST_BRIDGE = 0.06
# Intonation stays this close to the median, and a slip does not.
USUAL_OCTAVES = 0.75
# A tracker errs by taking several periods for one, or one for several. These are the octaves.
SLIPS = np.log2([1, 2, 3, 4, 5, 6, 1 / 2, 1 / 3, 1 / 4])


@dataclass(frozen=True, eq=False, repr=False)
class PitchTrack:
    """F0 in Hz, 0 where unvoiced, for frames centred `step` seconds apart from `start` on.

    Make one with `pitch_track` or `read_pitch_track`.
    """

    f0: Floats
    start: float
    step: float

    @property
    def times(self) -> Floats:
        return self.start + self.step * np.arange(len(self.f0))

    def __repr__(self) -> str:
        return (
            f"PitchTrack({len(self.f0):,} frames {1000 * self.step:g} ms apart, "
            f"{np.count_nonzero(self.f0):,} voiced)"
        )


def voiced_runs(f0: NDArray[Any]) -> Positions:
    """The frames at which voicing starts and stops, in turn."""
    voiced = np.zeros(len(f0) + 2, dtype=bool)
    voiced[1:-1] = f0 > 0
    return (voiced[1:] != voiced[:-1]).nonzero()[0]


def without_slips(track: PitchTrack) -> tuple[Floats, float]:
    """F0 with its octave errors undone, and the percentage of voiced frames that had jumped.

    Jumps cut a stretch of voice into parts. The longest part near the median F0 stands. Each
    other is moved by a whole ratio, if that joins it to its neighbour and brings it nearer.
    """
    at = track.f0.nonzero()[0]
    octaves = np.log2(track.f0[at])
    gaps = ((at[1:] - at[:-1]) * track.step).round(9)
    is_near = gaps <= LONGEST_BRIDGE
    is_jump = is_near & (
        np.abs(octaves[1:] - octaves[:-1]) > JUMP_OCTAVES + OCTAVES_PER_SECOND * gaps
    )
    if not is_jump.any():
        return track.f0, 0.0
    octaves -= np.sort(octaves)[len(at) // 2]
    f0, n_jumped = track.f0.copy(), 0
    for stretch in np.split(np.arange(len(at)), np.flatnonzero(~is_near) + 1):
        parts = np.split(stretch, np.flatnonzero(is_jump[stretch[:-1]]) + 1)
        levels = [np.median(octaves[part]) for part in parts]
        is_usual = np.abs(levels) <= max(USUAL_OCTAVES, np.abs(levels).min())
        home = int((is_usual * [len(part) for part in parts]).argmax())
        for index in [*range(home + 1, len(parts)), *range(home - 1, -1, -1)]:
            part = parts[index]
            edge, neighbour = (part[0], part[0] - 1) if index > home else (part[-1], part[-1] + 1)
            misses = np.abs(octaves[edge] + SLIPS - octaves[neighbour])
            slip = SLIPS[misses.argmin()]
            n_jumped += len(part) * (misses[0] > JUMP_OCTAVES and not is_usual[index])
            if misses.min() < JUMP_OCTAVES and abs(levels[index] + slip) < abs(levels[index]):
                octaves[part] += slip
                f0[at[part]] *= 2**slip
    return f0, 100 * n_jumped / len(at)


def pitch_track(
    f0: ArrayLike, *, times: ArrayLike | None = None, step: float | None = None
) -> PitchTrack:
    """Your own F0 values in Hz, with their `times`, or one every `step` seconds from time 0.

    Zero, negative and NaN values are unvoiced, and so are frames that `times` leaves out.

    Returns:
        The track on evenly spaced frames, to pass as `f0`.

    >>> pitch_track([100, 102, 110], times=[0.10, 0.11, 0.14]).f0
    array([100., 102.,   0.,   0., 110.])
    """
    values = np.asarray(f0, dtype=np.float64)
    if values.ndim != 1 or len(values) < 2:
        raise InputError(f"An F0 track needs two or more values in a row; got {values.shape}.")
    values = np.where(values > 0, values, 0)
    implausible = values[(values > HIGHEST_F0) | ((values > 0) & (values < LOWEST_F0))]
    if len(implausible):
        raise InputError(
            f"An F0 of {implausible[0]:g} is not from {LOWEST_F0} to {HIGHEST_F0} Hz. "
            "Give F0 in hertz, and 0 for unvoiced frames."
        )
    if (times is None) == (step is None):
        raise InputError("Give an F0 track either its times or its step, in seconds.")
    start = 0.0
    if times is not None:
        values, start, step = _on_even_frames(values, np.asarray(times, dtype=np.float64))
    return PitchTrack(read_only(values), start, _check_step(step))


def _check_step(step: float | None) -> float:
    return check_number("The time between F0 values", step, SHORTEST_STEP, LONGEST_STEP, "seconds")


def _on_even_frames(values: Floats, times: Floats) -> tuple[Floats, float, float]:
    if times.shape != values.shape:
        raise InputError(f"The F0 track has {len(values)} values, but {times.size} times.")
    gaps = np.diff(times)
    if not (gaps > 0).all():
        at = int((gaps > 0).argmin())
        raise InputError(f"F0 times must rise, but {times[at + 1]:g} follows {times[at]:g}.")
    check_number("The length of an F0 track", times[-1] - times[0], 0, LONGEST_TRACK, "seconds")
    # Files hold rounded times, so the step is an average over neighbouring frames.
    step = float(gaps[gaps < 1.5 * np.quantile(gaps, 0.25, method="lower")].mean())
    step = _check_step(round(step, 12))
    frames = np.append(0, np.rint(gaps / step).cumsum()).astype(np.intp)
    step = round(float(times[-1] - times[0]) / frames[-1], 12)
    strays = np.abs(times[0] + step * frames - times) > step / 2
    strays[1:] |= np.diff(frames) == 0
    if strays.any():
        raise InputError(
            f"F0 times must lie on even steps, but {times[strays.argmax()]:g} s does not."
        )
    f0 = np.zeros(frames[-1] + 1)
    f0[frames] = values
    return f0, float(times[0]), step
