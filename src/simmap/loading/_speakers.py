"""Joining a sheet with a row for each speaker to several files of each, or to a folder each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from simmap.loading._id_parts import ENDING, RUNS

Pieces = tuple[str, ...]
Place = tuple[str, int, int]


def _pieces(text: str) -> Pieces:
    runs = (piece.casefold() for _, piece in RUNS.findall(ENDING.sub("", text)))
    return tuple(str(int(piece)) if piece.isdecimal() else piece for piece in runs)


def _mentions(file: str, ids: dict[Pieces, str]) -> Iterator[tuple[Place, Pieces, Pieces]]:
    """Each id in a path, shorter ones first: its place, itself, and the words before it."""
    folders = [_pieces(part) for part in re.split(r"[/\\]", file)]
    before: list[str] = []
    for depth, pieces in enumerate(folders):
        height = len(folders) - depth
        for length in range(1, len(pieces) + 1):
            for start in range(len(pieces) - length + 1):
                if (found := pieces[start : start + length]) in ids:
                    words = tuple(filter(str.isalpha, [*before, *pieces[:start]]))
                    yield ("from the top", depth, start), found, words
                    yield ("from the file", height, start), found, words
                    yield ("from the end", height, len(pieces) - start - length), found, words
        before += pieces


def speakers_of(files: Iterable[str], speakers: Sequence[str]) -> dict[str, str]:
    """For each file, the speaker that its path names. Empty unless that is beyond doubt.

    An id must stand at the same place in every path, so that a take's number is not read as one.

    >>> speakers_of(["P1_a.wav", "P1_e.wav", "P12_a.wav"], ["P01", "P12"])
    {'P1_a.wav': 'P01', 'P1_e.wav': 'P01', 'P12_a.wav': 'P12'}
    """
    ids = {_pieces(speaker): speaker for speaker in speakers}
    if len(ids) < len(speakers):
        return {}
    places: dict[Place, dict[str, tuple[Pieces, Pieces]]] = defaultdict(dict)
    for file in files:
        for place, found, words in _mentions(file, ids):
            places[place][file] = found, words

    def strength(matches: dict[str, tuple[Pieces, Pieces]]) -> tuple[int, int]:
        return len({found for found, _ in matches.values()}), len(matches)

    if not places:
        return {}
    n_speakers, n_files = most = max(map(strength, places.values()))
    best, *rivals = (matches for matches in places.values() if strength(matches) == most)
    if any(matches != best for matches in rivals):
        return {}
    # A bare number may count takes, or start afresh in each group, as in hc/1_a and pd/1_a.
    if all(piece.isdecimal() for found, _ in best.values() for piece in found):
        could_be_takes = n_speakers**2 <= n_files and 2 * n_speakers <= len(ids)
        if could_be_takes or len(set(best.values())) > n_speakers:
            return {}
    return {file: ids[found] for file, (found, _) in best.items()}
