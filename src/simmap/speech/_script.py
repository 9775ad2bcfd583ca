"""A text as people type it, turned into the letters that a model would spell on hearing it."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from simmap._core.errors import InputError, TooLargeError, import_extra
from simmap._core.notes import option
from simmap._core.wording import quoted
from simmap.speech._accuracy import APOSTROPHES, MOST_WORDS
from simmap.speech._acoustic_model import Alphabet

Spelling = tuple[int, ...]

# These work on the text with "a" for every letter or mark, since \w leaves the marks out.
NUMBER = r"([$€£]?)(\d+(?:[.,]\d+)*)(st|nd|rd|th|'?s(?![a-z])| ?%)?"
TOKEN = re.compile(rf"{NUMBER}|[a-z]+(?:'[a-z]+)*|&", re.IGNORECASE)
GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
# ø, ł and æ have no accent to take off, but their names tell their letters.
LATIN_LETTER = re.compile(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})\b")
ENGLISH = {
    "&": ["and"], "%": ["percent"], "$": ["dollars"], "€": ["euros"], "£": ["pounds"],
    "mr": ["mister"], "mrs": ["missus"], "dr": ["doctor", "drive"], "st": ["saint", "street"],
    "etc": ["et cetera"], "vs": ["versus"],
}  # fmt: skip


class ScriptWord(NamedTuple):
    text: str
    """As typed, without the punctuation around it."""
    spellings: tuple[Spelling, ...]
    """Each way to say it, the usual one first."""


def script(text: str | Iterable[str], alphabet: Alphabet, language: str) -> list[ScriptWord]:
    joined = unicodedata.normalize(
        "NFKC", _plain(text if isinstance(text, str) else " ".join(text))
    )
    shape = "".join(
        "a" if not each.isascii() and unicodedata.category(each)[0] in "LM" else each
        for each in joined
    )
    typed = [joined[slice(*match.span())] for match in TOKEN.finditer(shape)]
    if not typed:
        raise InputError("The text that was read has no words.")
    if len(typed) > MOST_WORDS:
        raise TooLargeError(f"A text may have up to {MOST_WORDS:,} words.")
    spellings = {}
    for word in dict.fromkeys(typed):
        spelled = (_spelled(each, alphabet) for each in _readings(word.lower(), language))
        spellings[word] = tuple(filter(None, dict.fromkeys(spelled)))
        if not spellings[word]:
            raise InputError(
                f"The model has no letters for {quoted(word)} in the text. "
                f"Name a model for its language with {option('model', 'NAME')}."
            )
    return [ScriptWord("and" if word == "&" else word, spellings[word]) for word in typed]


def _plain(text: str) -> str:
    """With one kind of apostrophe, and no soft hyphens or other invisible marks."""
    visible = (each for each in text if unicodedata.category(each) != "Cf")
    return "".join("'" if each in APOSTROPHES else each for each in visible)


def _readings(word: str, language: str) -> list[str]:
    known = ENGLISH if language.startswith("en") else {}
    if not (number := re.fullmatch(NUMBER, word)):
        return known.get(word, [word]) if word != "&" else ENGLISH[word]
    sign, digits, ending = (each.strip() for each in number.groups(""))
    unit = "".join(f" {known[each][0]}" for each in (sign, ending) if each in known.keys() - {"st"})
    kind = "ordinal" if ending in ("st", "nd", "rd", "th") else "cardinal"
    plural = "s" * ending.endswith("s")
    return [each + plural + unit for each in _number_readings(digits, kind, language)]


def _number_readings(digits: str, kind: str, language: str) -> list[str]:
    """Every usual way to say the number. The sound decides between them."""
    say = import_extra("num2words", "words").num2words
    try:
        names = [say(digit, lang=language) for digit in range(10)]
    except NotImplementedError:
        raise InputError(
            f"Numbers cannot be spelled in {option('language', language)}. "
            "Give a code such as de or es, or write the numbers out."
        ) from None
    bare = re.sub(r"\D", "", digits)
    forms: list[tuple[object, str]] = []
    if digits == bare or GROUPED.fullmatch(digits):
        forms.append((int(bare), kind))
    if digits == bare and len(digits) == 4:
        forms.append((int(bare), "year"))
    if digits != bare:
        forms.append((re.sub(r"[.,](?=.*[.,])", "", digits).replace(",", "."), "cardinal"))
    readings = []
    for value, form in forms:
        with suppress(NotImplementedError, ArithmeticError, LookupError, TypeError, ValueError):
            readings.append(say(value, lang=language, to=form))
    readings.append(" ".join(names[int(digit)] for digit in bare))
    if language.startswith("en"):
        readings += [each.replace(" and ", " ").replace("zero", "oh") for each in readings]
    return readings


def _spelled(reading: str, alphabet: Alphabet) -> Spelling:
    columns: list[int] = []
    for part in re.split(r"[\s,-]+", reading):
        letters = [alphabet.letters[each] for letter in part for each in _known(letter, alphabet)]
        if columns and letters and alphabet.space is not None:
            columns.append(alphabet.space)
        columns += letters
    return tuple(columns)


def _known(letter: str, alphabet: Alphabet) -> list[str]:
    """The letter if the model has it, or else what is left of it without its accents."""
    if letter in alphabet.letters:
        return [letter]
    named = LATIN_LETTER.match(unicodedata.name(letter, ""))
    plain = named[1].lower() if named else unicodedata.normalize("NFKD", letter.casefold())
    return [each for each in plain if each in alphabet.letters]
