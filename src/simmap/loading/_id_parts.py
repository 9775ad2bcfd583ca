"""The part of an id that names the speaker, as in P01_a.wav, 0_P01.wav or PD/01/a2.wav."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.files import AUDIO_SUFFIXES

Codes = NDArray[np.intp]

ENDING = re.compile(
    f"(?:{'|'.join(map(re.escape, [*AUDIO_SUFFIXES, '.htk', '.mfc', '.txt', '.csv']))})$", re.I
)
# A piece is what sets it off, and a run of digits or of letters. A capital starts a new one.
RUNS = re.compile(r"([\W_]*)(\d+|[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*)")
_FIELDS = re.compile(r"([\W_]*)([^\W_]+)")
# Fewer words than this are more likely groups, as F, M, FC and MC are, than people.
FEWEST_NAMES = 5
MOST_GLUED_TAKES = 6


class _Part(NamedTuple):
    """The pieces at one place in every id."""

    codes: Codes
    n_values: int
    width: int
    """The most digits in a piece."""
    place: int


def _together(*codes: Codes) -> Codes:
    joint = codes[0]
    for each in codes[1:]:
        joint = pd.factorize(joint * (each.max() + 1) + each)[0]
    return joint


def _count(codes: Codes) -> int:
    return int(codes.max()) + 1


def _parts(ids: Iterable[str], pattern: re.Pattern[str]) -> list[_Part]:
    """The places, counted from either end, at which the ids differ."""
    pieces = [[piece.casefold() for _, piece in pattern.findall(each)] for each in ids]
    lengths = set(map(len, pieces))
    parts = []
    for place in range(-min(lengths) if len(lengths) > 1 else 0, min(lengths)):
        codes, values = pd.factorize(pd.Index([each[place] for each in pieces]))
        digits = [sum(map(str.isdecimal, value)) for value in values]
        # Where words meet numbers, ids of two patterns have been laid over each other.
        if len(values) > 1 and all(digits) == any(digits):
            parts.append(_Part(codes, len(values), max(digits), place))
    return sorted(parts, key=lambda part: (part.place < 0, part.place))


class IdParts:
    """Ways to group rows by parts of their ids."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = [ENDING.sub("", each) for each in ids]
        self.runs, self.fields = _parts(self.ids, RUNS), _parts(self.ids, _FIELDS)
        # In S011, S012, S021 the last character counts takes. Serial numbers end in all ten digits.
        self.ends_in_take = len({each[-1:] for each in self.ids}) <= MOST_GLUED_TAKES

    def may_group(self) -> bool:
        return max(len(self.runs), len(self.fields)) > 1 or self.ends_in_take

    def keeping(self, label: Codes, *, are_classes: bool) -> Codes | None:
        """Groups of several rows that each have one label, and are not just the classes.

        One part is preferred to two. Of single parts the coarsest is taken: rows that are kept
        together without need cost only power, and rows wrongly parted make a test lie.
        """

        def fits(codes: Codes, is_numbered: bool) -> bool:
            n_groups = _count(codes)
            if n_groups == len(codes) or _count(_together(codes, label)) > n_groups:
                return False
            if not are_classes:
                return is_numbered or n_groups >= FEWEST_NAMES
            in_each_class = np.bincount(label[np.unique(codes, return_index=True)[1]])
            if is_numbered:
                return n_groups > _count(label)
            return n_groups >= FEWEST_NAMES and in_each_class.min() > 1

        singles = [part for part in self.runs + self.fields if fits(part.codes, part.width > 0)]
        if many := [part for part in singles if part.n_values >= FEWEST_NAMES]:
            return min(many, key=lambda part: part.n_values).codes
        # With a number that counts each class's rows, as in PD_site1_07, nobody repeats.
        if are_classes and any(self._is_unique(part.codes, label) for part in self.runs):
            return next((codes for codes in self._glued() if fits(codes, False)), None)
        if singles:
            return singles[0].codes
        # Speakers numbered afresh in each group, as in PD_01_a, have the longest number.
        ranked = sorted(self.runs, key=lambda part: -part.width)
        few = [part for part in self.runs if part.n_values < FEWEST_NAMES and not part.width]
        choices = [*combinations(ranked, 2), *((part, *few) for part in ranked)]
        choices.sort(key=lambda parts: (-parts[0].width, parts[0].place, len(parts)))
        groups = ((_together(*(part.codes for part in each)), each[0].width) for each in choices)
        found = (codes for codes, width in groups if fits(codes, width > 0))
        return next(chain(found, (codes for codes in self._stems() if fits(codes, False))), None)

    def _stems(self) -> Iterator[Codes]:
        """The ids without their last two pieces or their last one, for names of any pattern."""
        for count in (2, 1):
            stems = [tuple(RUNS.findall(each)[:-count]) or each for each in self.ids]
            yield pd.factorize(pd.Series(stems))[0]
        yield from self._glued()

    def _glued(self) -> Iterator[Codes]:
        if self.ends_in_take:
            yield pd.factorize(pd.Series([each[:-1] for each in self.ids]))[0]

    def leading(self) -> Codes | None:
        """Groups by the first part with many values and the words before it, whatever the label."""
        words: list[Codes] = []
        for part in self.runs:
            if part.n_values >= FEWEST_NAMES:
                codes = _together(part.codes, *words)
                has_serial = any(self._is_unique(each.codes) for each in self.runs)
                return None if has_serial or self._is_unique(codes) else codes
            words += [] if part.width else [part.codes]
        return None

    def _is_unique(self, *codes: Codes) -> bool:
        return _count(_together(*codes)) == len(self.ids)

    def names(self, groups: Codes) -> list[str]:
        """For each row, the fewest pieces that its whole group shares and no other has."""
        pieces = [RUNS.findall(each) for each in self.ids]
        firsts = np.unique(groups, return_index=True)[1]
        unshared = {
            place
            for own, first in zip(pieces, firsts[groups], strict=True)
            for place, piece in enumerate(pieces[first])
            if own[place : place + 1] != [piece]
        }
        shared = [
            ["".join(piece) for at, piece in enumerate(pieces[row]) if at not in unshared]
            for row in firsts
        ]
        lengths = range(1, max(map(len, shared)) + 1)
        choices = ([re.sub(r"^[\W_]+", "", "".join(each[:n])) for each in shared] for n in lengths)
        distinct = (names for names in choices if len(set(names) - {""}) == len(names))
        names = next(distinct, [self.ids[row] for row in firsts])
        return [names[group] for group in groups]
