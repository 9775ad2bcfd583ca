"""Checking a signal and its settings, and walking through its frames in bounded memory."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.arrays import Floats, Positions
from simmap._core.errors import InputError
from simmap._kernels.speech import frames

Signal = NDArray[Any]
"""Finite samples, or samples x channels, in the caller's own number type."""

LOWEST_RATE = 100
HIGHEST_RATE = 1_000_000
MOST_CHANNELS = 16
LARGEST_SAMPLE = 1e100
# Silence is measured from this percentile of the frames, so that a click does not set the level.
LOUD_PERCENTILE = 99
# Signals are converted to float64 this much at a time.
BLOCK_SAMPLES = 2**18


def check_number(name: str, value: object, low: float, high: float, unit: str = "") -> float:
    if isinstance(value, np.ndarray):
        value = value[()]
    if isinstance(value, Real) and low <= float(value) <= high:
        return float(value)
    allowed = f"from {low:,} to {high:,} {unit}".strip()
    raise InputError(f"{name} must be a number {allowed}; got {value!r}.")


def check_rate(rate: object) -> float:
    return check_number("The sampling rate", rate, LOWEST_RATE, HIGHEST_RATE, "Hz")


def check_signal(samples: ArrayLike) -> tuple[Signal, float]:
    """The samples, not copied if they are an array, and their mean."""
    signal = np.asarray(samples)
    if signal.dtype.kind not in "fiu":
        raise InputError(
            f"A signal must hold real numbers, not {signal.dtype}. "
            "To start from a file, use simmap.speech.read_audio."
        )
    if signal.ndim != 1 and not (signal.ndim == 2 and 1 <= signal.shape[1] <= MOST_CHANNELS):
        raise InputError(
            f"A signal must be samples, or samples x channels, but its shape is {signal.shape}."
        )
    total = float(np.add.reduce(signal, axis=None, dtype=np.float64))
    if not abs(total) <= LARGEST_SAMPLE:
        worst = np.unravel_index(np.abs(signal).argmax(), signal.shape)
        raise InputError(f"Sample {worst[0]} of the signal is {signal[worst]}.")
    return signal, total / max(signal.size, 1)


def mixed_down(signal: Signal) -> Floats:
    """The mean of the channels, as contiguous float64."""
    if signal.ndim == 1 or signal.shape[1] == 1:
        return np.ascontiguousarray(signal.reshape(-1), dtype=np.float64)
    # NumPy's mean is several times slower along so short an axis.
    return sum(signal.T, np.zeros(len(signal))) / signal.shape[1]


def blocks(starts: Positions, length: int) -> Iterator[slice]:
    """Split ascending frames into runs that are small both as frames and as signal."""
    first, most = 0, max(2 * BLOCK_SAMPLES // length, 1)
    while first < len(starts):
        stop = min(first + most, len(starts))
        if starts[stop - 1] - starts[first] > BLOCK_SAMPLES:
            stop = int(starts.searchsorted(starts[first] + BLOCK_SAMPLES))
        yield slice(first, stop)
        first = stop


def excerpt(signal: Signal, starts: Positions, length: int) -> tuple[Floats, Positions]:
    """What these frames cover, and one sample before, as float64; and their starts within it."""
    low = max(int(starts[0]) - 1, 0)
    samples = mixed_down(signal[low : int(starts[-1]) + length])
    return samples, starts - low if low else starts


def frame_powers(signal: Signal, starts: Positions, length: int) -> Floats:
    """Short-term energy: the mean square of each frame about its own mean."""
    powers = np.empty(len(starts))
    for block in blocks(starts, length):
        powers[block] = frames.variances(*excerpt(signal, starts[block], length), length)
    return powers
