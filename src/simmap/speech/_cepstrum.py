"""The three cepstra of Kinnunen, Kärkkäinen and Fränti (2001)."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.arrays import Floats
from simmap._core.errors import InputError, check_choice, check_count
from simmap._core.resources import require_memory
from simmap._kernels.runtime import thread_count, unpinner
from simmap._kernels.speech import frames
from simmap.speech._signals import (
    LOUD_PERCENTILE,
    blocks,
    check_number,
    check_rate,
    check_signal,
    excerpt,
    frame_powers,
    mixed_down,
)

KINDS = ("mfcc", "rcc", "lpcc")
TAPERS: dict[str, Callable[[int], NDArray[Any]]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "none": np.ones,
}
LONGEST_FRAME = 2**14
MOST_COEFFICIENTS = 256
# Fewer blocks do not repay starting a thread, and more threads would only wait for memory.
BLOCKS_PER_THREAD, MOST_THREADS = 4, 16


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

    Returns:
        An array, frames x coefficients.

    >>> noise = np.random.default_rng(0).normal(size=8000)
    >>> cepstra(noise, 8000).shape, cepstra(noise, 8000, kind="lpcc", shift=0.005).shape
    ((65, 12), (195, 10))
    """
    analyser, hop, silence_ratio = _plan(
        check_rate(rate), kind, window, shift, preemphasis, silence_db, taper, n_coefficients,
        n_fft, n_mels, lpc_order,
    )  # fmt: skip
    n_threads, length = thread_count(n_threads), analyser.length
    samples, mean = check_signal(signal)
    offset = mean if remove_dc else 0.0
    n_bytes = 8 * (analyser.n_out + 1) * len(samples) / hop
    require_memory(n_bytes, "The result", "Use a longer shift.")
    starts = np.arange(0, len(samples) - length + 1, hop)
    if remove_silence and len(starts):
        powers = frame_powers(samples, starts, length)
        starts = starts[powers > np.percentile(powers, LOUD_PERCENTILE) * silence_ratio]
    result = np.empty((len(starts), analyser.n_out))

    def fill(block: slice) -> None:
        analyser.fill(result[block], *excerpt(samples, starts[block], length), offset)

    tasks = list(blocks(starts, length))
    n_threads = min(n_threads, len(tasks) // BLOCKS_PER_THREAD, MOST_THREADS)
    if n_threads <= 1:
        for block in tasks:
            fill(block)
    else:
        with ThreadPoolExecutor(n_threads, initializer=unpinner()) as pool:
            list(pool.map(fill, tasks))
    return result


def lpc(frame: ArrayLike, order: int) -> Floats:
    """The autocorrelation method's filter [1, a1, ...] for one frame, which is taken as it is.

    The model is 1/(1 + a1/z + ...), as in `scipy.signal.lfilter([1], a, x)`, and always stable.

    Returns:
        `order` + 1 coefficients.

    >>> lpc(0.5 ** np.arange(100), 1).round(6)
    array([ 1. , -0.5])
    """
    samples = mixed_down(check_signal(frame)[0])
    order = check_count("order", order, high=min(len(samples) - 1, MOST_COEFFICIENTS))
    check_count("The frame's length", len(samples), high=LONGEST_FRAME)
    analyser = frames.Analyser.predictive(np.ones(len(samples)), 0, order, None)
    coefficients = np.empty((1, order))
    analyser.fill(coefficients, samples, np.zeros(1, dtype=np.intp), 0)
    return np.append(1, coefficients)


def lpc_to_cepstrum(polynomial: ArrayLike, n_coefficients: int) -> Floats:
    """c1, c2, ... of the model 1/(1 + a1/z + ...), given as [1, a1, ...].

    Returns:
        `n_coefficients` values, without c0.

    >>> lpc_to_cepstrum([1, -0.5], 3).round(6)
    array([0.5     , 0.125   , 0.041667])
    """
    a = np.array(polynomial, dtype=np.float64)
    if a.ndim != 1 or not a.size or a[0] != 1:
        raise InputError("Give the filter as [1, a1, ...]; for 1/(1 - 0.5/z) that is [1, -0.5].")
    count = check_count("n_coefficients", n_coefficients, high=MOST_COEFFICIENTS)
    return frames.filter_cepstrum(a, count)


class _Plan(NamedTuple):
    analyser: frames.Analyser
    hop: int
    silence_ratio: float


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
    length = _in_samples("window", window, rate, fewest=4)
    size = length if n_fft is None else check_count("n_fft", n_fft, length, LONGEST_FRAME)

    def count(default: int, most: int) -> int:
        wanted = default if n_coefficients is None else n_coefficients
        return check_count("n_coefficients", wanted, high=min(most, MOST_COEFFICIENTS))

    framing = TAPERS[taper](length), check_number("preemphasis", preemphasis or 0, 0, 1)
    if kind == "lpcc":
        order = check_count("lpc_order", lpc_order, high=min(length - 1, MOST_COEFFICIENTS))
        analyser = frames.Analyser.predictive(*framing, order, count(order, MOST_COEFFICIENTS))
    elif kind == "rcc":
        cosines = _inverse_dft(size, count(12, size // 2))
        analyser = frames.Analyser.spectral(*framing, size, None, cosines)
    else:
        n_mels = check_count("n_mels", n_mels, 2, MOST_COEFFICIENTS)
        bands, cosines = (
            _mel_filters(n_mels, size, rate),
            _decibel_dct(n_mels, count(12, n_mels - 1)),
        )
        analyser = frames.Analyser.spectral(*framing, size, bands, cosines)
    silence_ratio = 10 ** (-check_number("silence_db", silence_db, 1, 200, "dB") / 10)
    return _Plan(analyser, _in_samples("shift", shift, rate, fewest=1), silence_ratio)


def _in_samples(name: str, seconds: float, rate: float, *, fewest: int) -> int:
    samples = round(check_number(name, seconds, 0, 1, "second (30 ms is 0.030)") * rate)
    return check_count(f"At {rate:g} Hz, the {name} in samples", samples, fewest, LONGEST_FRAME)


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
