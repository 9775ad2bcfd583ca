"""What each of simmap's own speech features means, in a sentence for readers of a report."""

import re
from collections.abc import Iterable

STATISTICS = {
    "mean": "The mean",
    "sd": "The spread (SD)",
    "max": "The maximum",
    "min": "The minimum",
}
SEGMENT = {
    "voiced": "stretches with voice",
    "unvoiced": "voiceless sounds and brief closures",
    "pause": "pauses (silences over 150 ms)",
    "gap": "gaps in the voice, silent or not",
    "speech": "speech without its pauses",
}
# In a name, * stands for any of the statistics; in its sentence, for that statistic in words.
RECORDING = {
    "f0_*_hz": "* of the pitch (F0), in Hz",
    "f0_sd_semitones": "The spread (SD) of the pitch, in semitones; it is low in monotone speech",
    "f0_slope_*_hz_per_s": "* of the rise in pitch within each stretch of voice, in Hz a second",
    "f0_fit_error_hz": "How far the pitch strays from a straight line in a stretch of voice, in Hz",
    "f0_time_correlation": "Whether the pitch rises (1) or falls (-1) through the recording",
    "energy_*_db": "* of the sound level, in dB; levels depend on the microphone and its gain",
    "voiced_segments_per_s": "Stretches with voice a second, a rough measure of speaking speed",
    "pauses_per_s": "Pauses (silences over 150 ms) a second",
    "voiced_energy_sd_db": "How much the level differs between stretches with voice (SD), in dB",
    "unvoiced_energy_sd_db": "How much the level differs between voiceless sounds (SD), in dB",
    "voiced_energy_slope_db_per_s": "How fast the voice grows louder over time, in dB a second",
    "voiced_energy_fit_error_db": "How far the voice's level strays from a steady trend, in dB",
    "voiced_energy_time_correlation": "Whether the voice grows louder (1) or fades (-1) over time",
    "voiced_energy_step_*_db": "* of the change in level between stretches of voice, in dB",
    "jitter_*_percent": "* of the change in length from one vocal fold cycle to the next, in %",
    "shimmer_*_percent": "* of the change in height from one vocal fold cycle to the next, in %",
    "cpps_db": "Smoothed cepstral peak prominence: how clearly the harmonics stand out, in dB; "
    "it is low in breathy and hoarse voices",
    "hnr_db": "Harmonics-to-noise ratio, in dB; it is low in hoarse voices",
    "spectral_slope_db": "The level above 1 kHz against that below, in dB; low in soft voices",
    "spectral_tilt_db": "How a straight line through the spectrum falls from below 1 kHz to above, "
    "in dB",
    "shimmer_db": "The mean change in height from one vocal fold cycle to the next, in dB",
    **{
        f"{name}_percent": f"How far a vocal fold cycle's {what} is from the mean of the {n} "
        "around it, in %"
        for name, what, n in [
            ("jitter_rap", "length", 3), ("jitter_ppq5", "length", 5),
            ("shimmer_apq3", "height", 3), ("shimmer_apq5", "height", 5),
            ("shimmer_apq11", "height", 11),
        ]
    },
    "f1_*_hz": "* of the first formant, in Hz, a resonance that rises as the mouth opens",
    "f2_*_hz": "* of the second formant, in Hz, a resonance that rises as the tongue moves forward",
    "f3_*_hz": "* of the third formant, in Hz, a resonance that is lower in a longer vocal tract",
    "speech_rate_words_per_min": "Words a minute, pauses included",
    "articulation_rate_words_per_min": "Words a minute, without the pauses",
    "word_accuracy_percent": "How much of the text was recognised, less any added words, in %",
    **{f"{k}_duration_*_s": f"* of the length of {v}, in seconds" for k, v in SEGMENT.items()},
    **{f"{k}_duration_total_s": f"The total length of {v}, in seconds" for k, v in SEGMENT.items()},
    **{f"{k}_count": f"The number of {v}" for k, v in SEGMENT.items()},
    **{f"{k}_share": f"The share of the time that is taken by {v}" for k, v in SEGMENT.items()},
    **{
        f"{a}_to_{b}_{ratio}": f"The {what} of {SEGMENT[a]}, over that of {SEGMENT[b]}"
        for ratio, what in [("ratio", "total length"), ("count_ratio", "number")]
        for a in SEGMENT
        for b in SEGMENT
    },
}  # fmt: skip
WORD = {
    "pause_before_s": "The silence before a word, in seconds",
    "pause_after_s": "The silence after a word, in seconds",
    "duration_s": "The length of a word, in seconds",
    "voiced_share": "The share of a word that has voice",
    "energy_*_db": "* of a word's sound level, in dB",
    "energy_max_position": "Where a word is loudest, from 0 (its start) to 1 (its end)",
    "energy_slope_db_per_s": "How fast a word grows louder, in dB a second",
    "energy_fit_error_db": "How far a word's level strays from a straight line, in dB",
    "f0_mean_hz": "The mean pitch of a word, in Hz",
    "f0_*_semitones": "* of a word's pitch, in semitones from the speaker's median",
    "f0_onset_semitones": "The pitch at a word's start, in semitones from the speaker's median",
    "f0_offset_semitones": "The pitch at a word's end, in semitones from the speaker's median",
    "f0_max_position": "Where a word's pitch is highest, from 0 (its start) to 1 (its end)",
    "f0_min_position": "Where a word's pitch is lowest, from 0 (its start) to 1 (its end)",
    "f0_slope_semitones_per_s": "How fast a word's pitch rises, in semitones a second",
    "f0_fit_error_semitones": "How far a word's pitch strays from a straight line, in semitones",
}
CEPSTRA = {"mfcc": "mel", "rcc": "real", "lpcc": "linear-prediction"}


def glossary(names: Iterable[str]) -> dict[str, str]:
    """Explain the features of `extract_features` in plain words.

    Returns:
        A sentence for each of the names that is simmap's own.

    Examples:
        >>> glossary(["age", "f0_mean_hz"])
        {'f0_mean_hz': 'The mean of the pitch (F0), in Hz.'}
    """
    return {name: f"{meaning}." for name in names if (meaning := _meaning(str(name)))}


def _meaning(name: str) -> str | None:
    if meaning := _looked_up(name, RECORDING):
        return meaning
    if found := re.fullmatch(r"(mfcc|rcc|lpcc)(\d+)_(mean|sd)", name):
        coefficient = f"{CEPSTRA[found[1]]} cepstral coefficient {found[2]}"
        return f"{STATISTICS[found[3]]} of {coefficient}, which describes the spectrum's shape"
    scope, *parts = name.split("_")
    if scope == "passage" and (meaning := _looked_up("_".join(parts), RECORDING)):
        return f"{meaning}; averaged over passages of 15 words"
    for at in range(len(parts) if scope == "word" else 0):
        if meaning := _looked_up("_".join(parts[at:]), WORD):
            words = f"the words of class {' '.join(parts[:at])!r}" if at else "all words"
            return f"{meaning}; averaged over {words}"
    return None


def _looked_up(name: str, entries: dict[str, str]) -> str | None:
    if name in entries:
        return None if "*" in name else entries[name]
    for statistic, words in STATISTICS.items():
        if "*" in (pattern := name.replace(f"_{statistic}_", "_*_")) and pattern in entries:
            return entries[pattern].replace("*", words)
    return None
