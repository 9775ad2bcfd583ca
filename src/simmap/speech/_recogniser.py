"""Word times and word accuracy from a recording and the text that was read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from simmap._core.files import PathLike
from simmap._core.notes import DataWarning, Note, warn
from simmap._kernels.runtime import thread_count
from simmap.speech._accuracy import word_accuracy
from simmap.speech._acoustic_model import ENGLISH_MODEL, AcousticModel, acoustic_model
from simmap.speech._audio import Audio
from simmap.speech._contours import one_channel
from simmap.speech._quality import MEANINGS
from simmap.speech._script import ScriptWord, script
from simmap.speech._signals import check_rate
from simmap.speech._word_bounds import widened
from simmap.speech._word_graphs import UNKNOWN, Decoder, sounding_alike
from simmap.speech._words import Word

# Another text misfits by 0.5 or more, and the right one by 0.3 if half of it is skipped.
WORST_MISFIT = 0.4
LOWEST_ACCURACY_PERCENT = 25


class Reading(NamedTuple):
    """What was made of one recording."""

    words: list[Word]
    """The text's words that were not skipped, and `UNKNOWN` for any other speech."""
    heard: list[Word]
    accuracy: float
    misfit: float

    @property
    def is_doubtful(self) -> bool:
        return self.misfit > WORST_MISFIT or self.accuracy < LOWEST_ACCURACY_PERCENT


def align(
    signal: ArrayLike,
    rate: float,
    text: str | Iterable[str],
    *,
    model: PathLike = ENGLISH_MODEL,
    language: str = "en",
    n_threads: int | None = None,
) -> list[Word]:
    """When each word of the text was spoken. It warns if the recording seems to be of another.

    Args:
        text: As typed, with any digits, punctuation and accents.
        model: A CTC model that spells in letters: its name on the Hugging Face hub, or a folder.
        language: How numbers are read, such as "de".

    Returns:
        (start, end, word) in seconds, as `word_features` takes them. Skipped words are left out,
        and so is speech that is not in the text.

    Examples:
        >>> align(*read_audio("s07.wav"), "The North Wind and the Sun")[1]  # doctest: +SKIP
        Word(start=0.45, end=0.78, text='North')
    """
    words = _one_reading(signal, rate, text, model, language, n_threads).words
    return [word for word in words if word.text != UNKNOWN]


def recognize(
    signal: ArrayLike,
    rate: float,
    text: str | Iterable[str],
    *,
    model: PathLike = ENGLISH_MODEL,
    language: str = "en",
    n_threads: int | None = None,
) -> list[Word]:
    """The words heard, among those of the text and in any order. Options as for `align`.

    Returns:
        (start, end, word) in seconds.

    Examples:
        >>> heard = recognize(*read_audio("s07.wav"), text)  # doctest: +SKIP
        >>> word_accuracy([word.text for word in heard], reference=text)  # doctest: +SKIP
        84.3
    """
    return _one_reading(signal, rate, text, model, language, n_threads).heard


def _one_reading(
    signal: ArrayLike,
    rate: float,
    text: str | Iterable[str],
    model: PathLike,
    language: str,
    n_threads: int | None,
) -> Reading:
    audio = Audio(one_channel(signal), round(check_rate(rate)))
    listener = acoustic_model(str(model))
    words = script(text, listener.alphabet, language)
    found = reading_of(audio, words, listener, thread_count(n_threads))
    if found.is_doubtful:
        accuracy = f"The word accuracy is {found.accuracy:.0f}%"
        warn(Note(f"{accuracy}. {MEANINGS['text_mismatch']}.", DataWarning))
    return found


def reading_of(
    audio: Audio, words: Sequence[ScriptWord], model: AcousticModel, n_threads: int
) -> Reading:
    decoder = Decoder(model.emissions(audio, n_threads), model.alphabet)
    heard = decoder.recognized(words)
    accuracy = word_accuracy([word.text for word in heard], reference=sounding_alike(words))
    aligned, misfit = decoder.aligned(words)
    return Reading(widened(aligned, audio), widened(heard, audio), accuracy, misfit)
