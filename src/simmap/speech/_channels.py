"""Which channels of a recording hold the voice."""

import numpy as np

from simmap._core.errors import InputError
from simmap.speech._signals import BLOCK_SAMPLES, Signal

# A channel this far below the loudest, 30 dB, is an unused input.
UNUSED_SHARE = 1e-3
# Channels hold one sound if a gain explains this share of the one's variance by the other.
SAME_SOUND = 0.95


def agreeing_channels(samples: Signal, way_out: str) -> Signal:
    """The channels that may be averaged: not the unused ones, nor those that would cancel."""
    if samples.ndim == 1 or samples.shape[1] == 1 or not len(samples):
        return samples
    means = samples.mean(axis=0, dtype=np.float64)
    products = np.zeros((samples.shape[1],) * 2)
    for start in range(0, len(samples), BLOCK_SAMPLES):
        block = samples[start : start + BLOCK_SAMPLES] - means
        products += block.T @ block
    powers = products.diagonal()
    if not powers.max() > 0:
        return samples
    # Rounding must not decide between a channel and its inverse.
    main = int((powers > 0.99 * powers.max()).argmax())
    used = powers > UNUSED_SHARE * powers[main]
    differing = used & (products[main] ** 2 < SAME_SOUND * powers * powers[main])
    if differing.any():
        first, second = sorted([main + 1, int(differing.argmax()) + 1])
        raise InputError(f"channels {first} and {second} hold different sounds. {way_out}")
    kept = used & (products[main] > 0)
    return samples if kept.all() else samples[:, kept]
