"""What casts doubt on a recording's features. None of these figures is a feature itself."""

from collections.abc import Mapping
from math import log10, nan

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.notes import DataWarning, Note
from simmap._core.wording import counted, listed
from simmap.speech._contours import Contours

FLAGS, NO_FLAG = "quality_flags", "ok"
# Two equal samples can straddle a smooth peak, but not three.
FLAT_RUN = 3
# A lossy codec roughens clipped peaks and lets them overshoot full scale, but not this far.
HIGHEST_OVERSHOOT = 1.5
MOST_CLIPPED_PERCENT = 0.1
LOWEST_SNR_DB = 15
# The room spoils every frame, and a hoarse voice most of them.
CLEANEST_PERCENTILE = 10
# Read speech has a jump here and there, where the voice creaks.
MOST_JUMPED_PERCENT = 10
MEANINGS = {
    "clipped": "Clipping lowers shimmer and changes the spectrum",
    "noisy": f"Noise within {LOWEST_SNR_DB} dB of the voice, from the room or from the voice "
    "itself, raises jitter and shimmer and hides pauses",
    "f0_jumps": "F0 jumps faster than a voice glides, through tracking errors or period doubling",
    "text_mismatch": "Little of the text was heard: the recording may be of another text, "
    "very noisy or barely intelligible, so check its word times",
}

Quality = dict[str, float | str]


def clipped_percent(signal: Floats) -> float:
    """The samples that are pinned to the highest or lowest value, whatever the later gain."""
    low, high = signal.min(initial=0), signal.max(initial=0)
    count = 0
    for limit in filter(None, (low, high)):
        at = np.flatnonzero(signal == limit)
        if (at[FLAT_RUN - 1 :] - at[: 1 - FLAT_RUN] == FLAT_RUN - 1).any():
            count += len(at)
    if not count and 1 < max(high, -low) < HIGHEST_OVERSHOOT:
        count = int(np.count_nonzero(signal > 1) + np.count_nonzero(signal < -1))
    return 100 * count / max(len(signal), 1)


def snr_db(contours: Contours) -> float:
    """The voice over the background, or over its own aperiodic part if that is less noise.

    Either holds all the noise, and maybe more: a sustained vowel is its own background.
    """
    voiced = contours.f0 > 0
    if not voiced.any():
        return nan
    total = float(contours.power[voiced].mean())
    noise = contours.background or total
    if contours.voice is not None:
        times, shares = contours.voice.aperiodic_shares()
        if len(times):
            aperiodic = shares * np.interp(times, contours.times, contours.power)
            noise = min(noise, float(np.percentile(aperiodic, CLEANEST_PERCENTILE)))
    return 10 * log10(max(total - noise, 1e-2 * total) / max(noise, 1e-8 * total))


def quality_of(contours: Contours, clipped: float, is_other_text: bool) -> Quality:
    snr, jumped = snr_db(contours), contours.jumped_percent
    raised = {
        "clipped": clipped > MOST_CLIPPED_PERCENT,
        "noisy": snr < LOWEST_SNR_DB,
        "f0_jumps": jumped > MOST_JUMPED_PERCENT,
        "text_mismatch": is_other_text,
    }
    flags = " ".join(name for name, is_raised in raised.items() if is_raised) or NO_FLAG
    return {FLAGS: flags, "clipped_percent": clipped, "snr_db": snr, "f0_jumped_percent": jumped}


def quality_notes(flags: Mapping[str, str]) -> list[Note]:
    """A warning for each flag that some file has."""
    notes = []
    for name, meaning in MEANINGS.items():
        if files := [file for file, raised in flags.items() if name in raised.split()]:
            where = f"{counted(len(files), 'file')} flagged {name!r} ({listed(files, 3)})"
            notes.append(Note(f"{where}. {meaning}.", DataWarning))
    return notes
