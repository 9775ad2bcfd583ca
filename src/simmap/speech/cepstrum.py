"""The three cepstra of Kinnunen, Kärkkäinen and Fränti (2001)."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._kernels.runtime import thread_count
from simmap._kernels.speech import frames, prediction
from simmap.errors import InputError, check_choice, check_count
from simmap.resources import require_memory
from simmap.speech.signals import (
    Floats,
    Positions,
    Signal,
    blocks,
    check_number,
    check_rate,
    check_signal,
    excerpt,
    frame_powers,
)

KINDS = ("mfcc", "rcc", "lpcc")
TAPERS: dict[str, Callable[[int], NDArray[Any]]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "none": np.ones,
}
LONGEST_FRAME = 2**16
MOST_COEFFICIENTS = 256
# Silence is measured from this percentile of the frames, so that a click does not set the level.
LOUD_PERCENTILE = 99
FRAMES_PER_TASK = 4096
# The same floor in every mel band, whatever its width, gives a frame of zeros a cepstrum of zeros.
SILENT_BAND = 1e-250

Transform = Callable[[Floats], Floats]
"""Turns a block of tapered frames into their coefficients."""


def cepstra(
    signal: ArrayLike,
    rate: float,
    *,
    kind: str = "mfcc",
    window: float = 0.030,
    shift: float = 0.015,
    preemphasis: float | None = 0.97,
    remove_dc: bool = True,
    remove_silence: bool = False,
    silence_db: float = 30,
    taper: str = "hamming",
    n_coefficients: int | None = None,
    n_fft: int | None = None,
    n_mels: int = 24,
    lpc_order: int = 10,
    n_threads: int | None = None,
) -> Floats:
    """Cepstral coefficients, frames x coefficients, without c0. Only whole frames count.

    Args:
        signal: Samples, or samples x channels, which are averaged. The gain does not matter.
        rate: Samples a second.
        kind: "mfcc" (mel), "rcc" (real) or "lpcc" (linear prediction).
        window: The length of a frame, in seconds.
        shift: The time from one frame to the next.
        preemphasis: The factor of the filter 1 - factor/z; 0 or None for no filter.
        remove_dc: Subtract the signal's mean first.
        remove_silence: Drop frames more than `silence_db` below the loud ones.
        taper: "hamming", "hann" or "none".
        n_coefficients: By default 12, or `lpc_order` for "lpcc".
        n_fft: The length that frames are padded to. By default they are not padded.
        n_mels: The number of mel filters, from 0 Hz to half the rate.

    >>> noise = np.random.default_rng(0).normal(size=8000)
    >>> cepstra(noise, 8000).shape, cepstra(noise, 8000, kind="lpcc", shift=0.005).shape
    ((65, 12), (195, 10))
    """
    plan = _plan(
        rate, kind, window, shift, preemphasis, silence_db, taper, n_coefficients, n_fft, n_mels,
        lpc_order,
    )  # fmt: skip
    n_threads = thread_count(n_threads)
    signal, mean = check_signal(signal)
    offset = mean if remove_dc else 0.0
    require_memory(
        8 * (plan.n_coefficients + 1) * len(signal) / plan.hop, "The result", "Use a longer shift."
    )
    starts = np.arange(0, len(signal) - len(plan.taper) + 1, plan.hop)
    if remove_silence and len(starts):
        powers = frame_powers(signal, starts, len(plan.taper))
        starts = starts[powers > np.percentile(powers, LOUD_PERCENTILE) * plan.silence_ratio]

    result = np.empty((len(starts), plan.n_coefficients))
    if n_threads == 1 or len(starts) <= FRAMES_PER_TASK:
        plan.fill(result, signal, starts, offset)
    else:
        tasks = [slice(at, at + FRAMES_PER_TASK) for at in range(0, len(starts), FRAMES_PER_TASK)]
        with ThreadPoolExecutor(n_threads) as pool:
            list(
                pool.map(lambda rows: plan.fill(result[rows], signal, starts[rows], offset), tasks)
            )
    return result


def lpc(frame: ArrayLike, order: int) -> Floats:
    """The autocorrelation method's filter [1, a1, ...] for one frame, which is taken as it is.

    The model is 1/(1 + a1/z + ...), as in `scipy.signal.lfilter([1], a, x)`, and always stable.

    >>> lpc(0.5 ** np.arange(100), 1).round(6)
    array([ 1. , -0.5])
    """
    samples = np.ascontiguousarray(check_signal(frame)[0], dtype=np.float64)
    order = check_count("order", order, high=min(len(samples) - 1, MOST_COEFFICIENTS))
    return prediction.levinson(frames.autocorrelation(samples[np.newaxis], order))[0]


def lpc_to_cepstrum(polynomial: ArrayLike, n_coefficients: int) -> Floats:
    """c1, c2, ... of the model 1/(1 + a1/z + ...), given as [1, a1, ...].

    >>> lpc_to_cepstrum([1, -0.5], 3).round(6)
    array([0.5     , 0.125   , 0.041667])
    """
    filters = np.array([polynomial], dtype=np.float64)
    if filters.ndim != 2 or not filters.size or filters[0, 0] != 1:
        raise InputError("Give the filter as [1, a1, ...]; for 1/(1 - 0.5/z) that is [1, -0.5].")
    count = check_count("n_coefficients", n_coefficients, high=MOST_COEFFICIENTS)
    return prediction.cepstrum(filters, count)[0]


@dataclass(frozen=True)
class _Plan:
    """Checked settings, in samples, and the tables that follow from them."""

    hop: int
    taper: Floats
    preemphasis: float
    silence_ratio: float
    n_coefficients: int
    transform: Transform

    def fill(self, result: Floats, signal: Signal, starts: Positions, offset: float) -> None:
        length = len(self.taper)
        for block in blocks(starts, length):
            samples, local_starts = excerpt(signal, starts[block], length)
            tapered = frames.cut(samples, local_starts, self.taper, self.preemphasis, offset)
            result[block] = self.transform(tapered)


# Building the tables takes longer than analysing a short recording.
@lru_cache(maxsize=16, typed=True)
def _plan(
    rate: float,
    kind: str,
    window: float,
    shift: float,
    preemphasis: float | None,
    silence_db: float,
    taper: str,
    n_coefficients: int | None,
    n_fft: int | None,
    n_mels: int,
    lpc_order: int,
) -> _Plan:
    check_choice("kind", kind, KINDS)
    check_choice("taper", taper, TAPERS)
    rate = check_rate(rate)
    length = _in_samples("window", window, rate, fewest=4)
    size = length if n_fft is None else check_count("n_fft", n_fft, length, LONGEST_FRAME)

    def count(default: int, most: int) -> int:
        wanted = default if n_coefficients is None else n_coefficients
        return check_count("n_coefficients", wanted, high=min(most, MOST_COEFFICIENTS))

    if kind == "lpcc":
        order = check_count("lpc_order", lpc_order, high=min(length - 1, MOST_COEFFICIENTS))
        n_coefficients = count(order, MOST_COEFFICIENTS)
        transform = _predictive_cepstrum(order, n_coefficients)
    elif kind == "rcc":
        n_coefficients = count(12, size // 2)
        transform = _spectral_cepstrum(size, None, _inverse_dft(size, n_coefficients))
    else:
        n_mels = check_count("n_mels", n_mels, 2, MOST_COEFFICIENTS)
        n_coefficients = count(12, n_mels - 1)
        bands = _mel_filters(n_mels, size, rate)
        transform = _spectral_cepstrum(size, bands, _decibel_dct(n_mels, n_coefficients))
    return _Plan(
        hop=_in_samples("shift", shift, rate, fewest=1),
        taper=TAPERS[taper](length),
        preemphasis=check_number("preemphasis", preemphasis or 0, 0, 1),
        silence_ratio=10 ** (-check_number("silence_db", silence_db, 1, 200, "dB") / 10),
        n_coefficients=n_coefficients,
        transform=transform,
    )


def _in_samples(name: str, seconds: float, rate: float, *, fewest: int) -> int:
    samples = round(check_number(name, seconds, 0, 1, "second (30 ms is 0.030)") * rate)
    return check_count(f"At {rate:g} Hz, the {name} in samples", samples, fewest, LONGEST_FRAME)


def _predictive_cepstrum(order: int, count: int) -> Transform:
    return lambda block: prediction.cepstrum(
        prediction.levinson(frames.autocorrelation(block, order)), count
    )


def _spectral_cepstrum(size: int, bands: Floats | None, cosines: Floats) -> Transform:
    from scipy.fft import rfft

    to_bands = None if bands is None else frames.Projection(bands)
    to_cepstrum = frames.Projection(cosines)

    def transform(block: Floats) -> Floats:
        power = frames.power(rfft(block, None if size == block.shape[1] else size))
        if to_bands is not None:
            power = to_bands(power) + SILENT_BAND
        return to_cepstrum(np.log(power, out=power))

    return transform


def _inverse_dft(size: int, count: int) -> Floats:
    """From log power to the real cepstrum. So few rows cost less than an inverse FFT."""
    bins = np.arange(size // 2 + 1)
    # Log magnitude is half the log power, but all bins except these have a mirror image.
    share = np.where((bins == 0) | (2 * bins == size), 0.5, 1) / size
    return share * np.cos(2 * np.pi / size * np.outer(np.arange(1, count + 1), bins))


def _decibel_dct(n_bands: int, count: int) -> Floats:
    """From natural log power to the orthonormal DCT-II of its decibels."""
    angles = np.pi / n_bands * np.outer(np.arange(1, count + 1), np.arange(n_bands) + 0.5)
    return 10 / np.log(10) * np.sqrt(2 / n_bands) * np.cos(angles)


def _mel_filters(n_mels: int, size: int, rate: float) -> Floats:
    """Triangles of height 1, evenly spaced on HTK's mel scale."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), n_mels + 2))
    hertz = np.fft.rfftfreq(size, 1 / rate)
    filters = np.array([np.interp(hertz, corners[k : k + 3], [0, 1, 0]) for k in range(n_mels)])
    if not filters.any(axis=1).all():
        raise InputError(
            f"Frames of {size} samples are too short for {n_mels} mel filters at {rate:g} Hz. "
            "Use a longer window."
        )
    return filters
