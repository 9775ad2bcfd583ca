"""Words as text: comparing spellings, and word accuracy."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from simmap._core.errors import InputError, TooLargeError

APOSTROPHES = "'’ʼ`´"
# Comparing two texts takes time in proportion to the product of their lengths.
MOST_WORDS = 100_000


def spoken_words(text: str | Iterable[str]) -> list[str]:
    """The words of a text, without what cannot be heard: case, punctuation and invisible marks.

    >>> spoken_words("The North-Wind didn’t, “Straße”!")
    ['the', 'north', 'wind', 'didnt', 'strasse']
    """
    joined = text if isinstance(text, str) else " ".join(text)
    return "".join(map(_audible, unicodedata.normalize("NFC", joined.casefold()))).split()


def _audible(character: str) -> str:
    category = unicodedata.category(character)
    if character in APOSTROPHES or category == "Cf":
        return ""
    return character if category[0] in "LMN" else " "


def word_accuracy(transcript: str | Iterable[str], *, reference: str | Iterable[str]) -> float:
    """100 x (1 - (substitutions + deletions + insertions) / words in the reference).

    Case and punctuation do not count. Many insertions can make it negative.

    Returns:
        The accuracy in percent.

    >>> word_accuracy("the north wind and a sun", reference="The North Wind and the Sun were...")
    71.42857142857143
    """
    wanted, heard = spoken_words(reference), spoken_words(transcript)
    if not wanted:
        raise InputError("The text that was read has no words.")
    if max(len(wanted), len(heard)) > MOST_WORDS:
        raise TooLargeError(f"Word accuracy takes texts of up to {MOST_WORDS:,} words.")
    return 100 * (1 - _edit_distance(wanted, heard) / len(wanted))


def _edit_distance(wanted: list[str], heard: list[str]) -> int:
    numbers = {word: number for number, word in enumerate(heard)}
    heard_numbers = np.array([numbers[word] for word in heard])
    costs = positions = np.arange(len(heard) + 1)
    for word in wanted:
        substituted = costs[:-1] + (heard_numbers != numbers.get(word, -1))
        costs = costs + 1
        costs[1:] = np.minimum(costs[1:], substituted)
        # A run of insertions costs 1 a word, which a running minimum settles in one pass.
        costs = np.minimum.accumulate(costs - positions) + positions
    return int(costs[-1])
