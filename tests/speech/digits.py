"""Spoken digits of the Free Spoken Digit Dataset, joined so that their bounds are known."""

import numpy as np

from simmap.speech import Audio, read_audio
from tests.speech.made import joined


def trimmed(clip, depth_db):
    power = np.convolve(clip**2, np.ones(80), "same")
    loud = np.flatnonzero(power > power.max() / 10 ** (depth_db / 10))
    return clip[loud[0] : loud[-1]]


def joined_digits(folder, count, seed, depth_db=40):
    """Each clip is cut to what lies within `depth_db` of its peak."""
    rng = np.random.default_rng(seed)
    files = rng.choice(sorted(folder.glob("*.wav")), count)
    clips = [trimmed(read_audio(file).signal, depth_db) for file in files]
    signal, spans = joined(clips, rng.uniform(0.1, 0.4, count + 1), rate=8000)
    return Audio(signal, 8000), [file.name[0] for file in files], spans
