"""Word times in Praat's TextGrids."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simmap._core.files import PathLike, atomic_path
from simmap._core.wording import listed, quoted
from simmap.io._source import Source
from simmap.speech._accuracy import spoken_words
from simmap.speech._annotations import praat_object
from simmap.speech._praat import call
from simmap.speech._words import Word

# The word tier as people, the Montreal Forced Aligner ("anna - words") and MAUS name it.
WORD_TIER = re.compile(r"(.* - )?(words?|ort(-mau)?)", re.IGNORECASE)
# What aligners, corpora and people write between words: silence, and noises in brackets.
SILENCES = "sil|sp|pau|h#|epi|nsn|silent|silence|silent.pause|pause|pausa|pauze|silencio|stille"
NOT_A_WORD = re.compile(
    rf"[!_#*]*({SILENCES})[ _#*-]*\d*|<(?!unk>).*>|\[.*\]|\{{.*\}}|\(.*\)", re.IGNORECASE
)


def read_words(path: PathLike, *, tier: str | None = None) -> list[Word]:
    """The words of a Praat TextGrid, without the silences between them.

    By default they come from the only interval tier, or else the one named "words".

    Returns:
        (start, end, text) for each word, with times in seconds.

    >>> read_words("s07.TextGrid")[0]  # doctest: +SKIP
    Word(start=0.31, end=0.45, text='The')
    """
    source = Source(Path(path))
    grid = praat_object(source, "TextGrid")
    # Praat may store ö as \o".
    call(grid, "Convert to Unicode")
    number = _word_tier(grid, tier, source)
    words = []
    for interval in range(1, call(grid, "Get number of intervals", number) + 1):
        text = call(grid, "Get label of interval", number, interval).strip()
        if spoken_words(text) and not NOT_A_WORD.fullmatch(text):
            start = call(grid, "Get start time of interval", number, interval)
            words.append(
                Word(start, call(grid, "Get end time of interval", number, interval), text)
            )
    if not words:
        raise source.error(f"the tier {quoted(call(grid, 'Get tier name', number))} has no words.")
    return words


def _word_tier(grid: Any, wanted: str | None, source: Source) -> int:
    names = {
        number: call(grid, "Get tier name", number)
        for number in range(1, call(grid, "Get number of tiers") + 1)
        if call(grid, "Is interval tier", number)
    }
    if wanted is None:
        chosen = [n for n, name in names.items() if len(names) == 1 or WORD_TIER.fullmatch(name)]
    else:
        chosen = [number for number, name in names.items() if name == wanted]
    if len(chosen) != 1:
        tiers = listed(map(quoted, names.values())) or "none"
        raise source.error(f"name the one tier that holds the words. Its interval tiers: {tiers}.")
    return chosen[0]


def write_textgrid(path: Path, duration: float, tiers: Mapping[str, Sequence[Word]]) -> None:
    """Praat's long text format, which other programs read too. Words must be in order."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    span = ["xmin = 0", f"xmax = {duration!r}"]
    lines += [*span, "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, words) in enumerate(tiers.items(), 1):
        edges = [0, *(min(time, duration) for word in words for time in word[:2]), duration]
        labels = [*(label for word in words for label in ("", _label(word.text))), ""]
        intervals = [
            each for each in zip(edges, edges[1:], labels, strict=False) if each[0] < each[1]
        ]
        lines += [f"    item [{number}]:"]
        head = ['class = "IntervalTier"', f'name = "{name}"', *span]
        lines += [" " * 8 + line for line in (*head, f"intervals: size = {len(intervals)}")]
        for at, (start, end, label) in enumerate(intervals, 1):
            lines += [f"        intervals [{at}]:"]
            body = f"xmin = {start!r}", f"xmax = {end!r}", f'text = "{label}"'
            lines += [" " * 12 + line for line in body]
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _label(word: str) -> str:
    """A spoken word such as "pause" goes in quotes, which the format doubles."""
    return f'""{word}""' if NOT_A_WORD.fullmatch(word) else word
