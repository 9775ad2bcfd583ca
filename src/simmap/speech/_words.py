"""Prosody word by word, where the times of the words are known."""

from collections.abc import Collection, Iterable, Mapping
from math import nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap.speech._accuracy import spoken_words
from simmap.speech._contours import TRACKER_MARGIN, Contours, decibels
from simmap.speech._measures import Groups, Measures, mean
from simmap.speech._pitch import PitchTrack
from simmap.speech._praat import F0Range
from simmap.speech._silence import LONGEST_CLOSURE
from simmap.speech._utterance import voice_measures

if TYPE_CHECKING:
    import pandas as pd

WORDS_PER_PASSAGE = 15
# Aligners round their times, which can make neighbours overlap by this much.
ROUNDING = 1e-3

WordClasses = Mapping[str, Iterable[str] | str]
"""The words of each class, such as {"noun": ["wind", "sun"]}."""


class Word(NamedTuple):
    """A spoken word, with its times in seconds."""

    start: float
    end: float
    text: str


def word_features(
    signal: ArrayLike,
    rate: float,
    words: Iterable[tuple[float, float, str]],
    *,
    f0: PitchTrack | None = None,
    f0_range: F0Range | None = None,
) -> "pd.DataFrame":
    """Pause, duration, energy and F0 features, a row for each word. Options as for `prosody`.

    `words` holds (start, end, text), as from `read_words`. Semitones count from the recording's
    median F0. A word without voicing has no F0 features; no pause comes before the first word.

    Returns:
        A frame indexed by word.

    >>> tone = np.sin(2 * np.pi * 120 * np.arange(8000) / 8000)
    >>> word_features(tone, 8000, [(0.0, 0.25, "one"), (0.75, 1.0, "two")])["pause_before_s"]
    word
    one    NaN
    two    0.5
    Name: pause_before_s, dtype: float64
    """
    import pandas as pd

    contours = Contours.measure(signal, rate, f0, f0_range)
    checked = check_words(words, contours.duration)
    index = pd.Index([word.text for word in checked], name="word")
    return pd.DataFrame(_per_word(contours, checked), index=index)


def word_prosody(
    signal: ArrayLike,
    rate: float,
    words: Iterable[tuple[float, float, str]],
    *,
    classes: WordClasses | None = None,
    f0: PitchTrack | None = None,
    f0_range: F0Range | None = None,
) -> "pd.Series":
    """One value a recording for each word feature, and for each global voice feature.

    `word_*` averages `word_features` over all words, and `word_CLASS_*` over one of `classes`.
    `passage_*` averages the 15 global features over consecutive passages of 15 words.
    The speech rate counts the pauses between words, and the articulation rate does not.
    What cannot be measured is NaN, and `.attrs["reasons"]` says why.

    Returns:
        The features by name.

    >>> tone = np.sin(2 * np.pi * 120 * np.arange(8000) / 8000)
    >>> words = [(0.0, 0.25, "the"), (0.5, 1.0, "sun")]
    >>> means = word_prosody(tone, 8000, words, classes={"noun": ["wind", "sun"]})
    >>> means[["word_duration_s", "word_noun_duration_s"]].tolist()
    [0.375, 0.5]
    """
    spellings = class_spellings(classes or {})
    contours = Contours.measure(signal, rate, f0, f0_range)
    return word_measures(contours, words, spellings).to_series(
        classes={name: sorted(words) for name, words in spellings.items()},
        own_f0=f0 is not None,
        f0_range=contours.f0_range,
    )


def class_spellings(classes: WordClasses) -> dict[str, set[str]]:
    """Each class's words as they are compared. A class given as one string is split into words."""
    return {
        name: set(spoken_words(words) if isinstance(words, str) else map(_spelling, words))
        for name, words in classes.items()
    }


def _spelling(text: str) -> str:
    return " ".join(spoken_words(text))


def check_words(words: Iterable[tuple[float, float, str]], duration: float) -> list[Word]:
    try:
        checked = sorted(Word(float(start), float(end), str(text)) for start, end, text in words)
    except (TypeError, ValueError):
        raise InputError("Give each word as (start, end, text), as read_words does.") from None
    if not checked:
        raise InputError("There are no words.")
    previous_end = 0.0
    for start, end, text in checked:
        place = f"The word {text!r}, from {start:g} to {end:g} s,"
        if not 0 <= start < end <= duration + TRACKER_MARGIN:
            raise InputError(f"{place} is not a stretch of the recording ({duration:g} s).")
        if start < previous_end - ROUNDING:
            raise InputError(f"{place} overlaps the word before it.")
        previous_end = end
    return checked


def word_measures(
    contours: Contours,
    words: Iterable[tuple[float, float, str]],
    classes: Mapping[str, Collection[str]],
) -> Measures:
    checked = check_words(words, contours.duration)
    features = _per_word(contours, checked)
    spellings = [_spelling(word.text) for word in checked]
    measures = Measures()
    measures.update(_averaged(features, "no word with enough frames or neighbours"), "word_")
    for name, members in classes.items():
        chosen = np.array([spelling in members for spelling in spellings])
        reason = f"no word of class {name!r}" + " with enough frames or neighbours" * bool(
            chosen.any()
        )
        of_class = {feature: values[chosen] for feature, values in features.items()}
        measures.update(_averaged(of_class, reason), f"word_{name}_")
    measures.update(_per_passage(contours, checked), "passage_")
    starts, ends = np.array([word[:2] for word in checked]).T
    gaps, seconds = (starts[1:] - ends[:-1]).round(9), ends[-1] - starts[0]
    for name, left_out in ("speech", 0), ("articulation", gaps[gaps > LONGEST_CLOSURE].sum()):
        measures.values[f"{name}_rate_words_per_min"] = 60 * len(checked) / (seconds - left_out)
    if contours.problem:
        measures.blame(contours.problem)
    return measures


def _averaged(features: Mapping[str, Floats], reason: str) -> Measures:
    measures = Measures()
    for name, values in features.items():
        measures.add(name, mean(values[~np.isnan(values)]), reason)
    return measures


def _per_passage(contours: Contours, words: list[Word]) -> Measures:
    """Leftover words are not a passage: counts and totals would shrink with their number."""
    passages = []
    for stop in range(WORDS_PER_PASSAGE, len(words) + 1, WORDS_PER_PASSAGE):
        span = words[stop - WORDS_PER_PASSAGE].start, words[stop - 1].end
        passages.append(voice_measures(contours, slice(*contours.times.searchsorted(span)), *span))
    if not passages:
        unmeasured = voice_measures(contours, slice(0, 0), 0, 0)
        unmeasured.blame(f"fewer than {WORDS_PER_PASSAGE} words")
        return unmeasured
    values = {name: np.array([p.values[name] for p in passages]) for name in passages[0].values}
    measures = _averaged(values, "")
    measures.reasons = {name: passages[0].reasons[name] for name in measures.reasons}
    return measures


def _per_word(contours: Contours, words: list[Word]) -> dict[str, Floats]:
    starts, ends = np.array([word[:2] for word in words]).T
    durations = ends - starts
    pauses = np.maximum(starts[1:] - ends[:-1], 0)

    owner = starts.searchsorted(contours.times, side="right") - 1
    inside = (owner >= 0) & (contours.times < ends[owner])
    owner, times, f0 = owner[inside], contours.times[inside], contours.f0[inside]
    position = (times - starts[owner]) / durations[owner]
    voiced = f0 > 0
    frames = Groups.of_sizes(np.bincount(owner, minlength=len(words)))
    voiced_frames = Groups.of_sizes(np.bincount(owner[voiced], minlength=len(words)))

    levels = decibels(contours.power[inside])
    energy_lines = frames.lines(times, levels)
    median_f0 = np.median(contours.f0[contours.f0 > 0]) if voiced.any() else nan
    pitch = 12 * np.log2(f0[voiced] / median_f0)
    pitch_lines = voiced_frames.lines(times[voiced], pitch)
    return {
        "pause_before_s": np.append(nan, pauses),
        "pause_after_s": np.append(pauses, nan),
        "duration_s": durations,
        "voiced_share": frames.mean(voiced.astype(np.float64)),
        "energy_mean_db": frames.mean(levels),
        "energy_max_db": frames.at_highest(levels, levels),
        "energy_max_position": frames.at_highest(position, levels),
        "energy_slope_db_per_s": energy_lines.slope,
        "energy_fit_error_db": energy_lines.error,
        "f0_mean_hz": voiced_frames.mean(f0[voiced]),
        "f0_max_semitones": voiced_frames.at_highest(pitch, pitch),
        "f0_min_semitones": voiced_frames.at_highest(pitch, -pitch),
        "f0_onset_semitones": voiced_frames.first(pitch),
        "f0_offset_semitones": voiced_frames.last(pitch),
        "f0_max_position": voiced_frames.at_highest(position[voiced], pitch),
        "f0_min_position": voiced_frames.at_highest(position[voiced], -pitch),
        "f0_slope_semitones_per_s": pitch_lines.slope,
        "f0_fit_error_semitones": pitch_lines.error,
    }
