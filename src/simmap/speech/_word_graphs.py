"""The two searches over a model's frames: the text in order, and its words in any order."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simmap._kernels.speech.viterbi import cheapest_path
from simmap.speech._acoustic_model import Alphabet, Emissions
from simmap.speech._script import ScriptWord, Spelling
from simmap.speech._words import Word

UNKNOWN = "<unk>"
# Costs are in nats below the frame's best symbol. A model is sure of itself even on a voice that
# it mishears, so no frame may cost more than this.
WRONG_LETTER = 10.0
# A letter of the text that is skipped, and a sounding letter that is not in the text, each cost
# less than a wrong one. Together they cost more, so that a misspoken word keeps its place.
SKIPPED_LETTER, ADDED_LETTER = 0.5 * WRONG_LETTER, 0.7 * WRONG_LETTER
# Each frame that a word lasts costs a little, so that it does not reach across a pause.
LINGERING = 0.05
# Most frames are blank, so a model in doubt says blank. The recogniser would then drop words
# that it half heard, unless their missing letters count for less.
DOUBT = 0.4
# Added letters further apart than this, in seconds, belong to different words.
LONGEST_BETWEEN_LETTERS = 0.25
# One stray letter is part of a word beside it.
SHORTEST_ADDED = 0.05
# The way back takes 8 bytes for each frame and each word that is followed. Within this many,
# the search is exact; an hour follows the words within half a band of the best one.
MOST_RECORDS, NARROWEST_BAND = 2**25, 256
# The kernel's columns of costs come first; then any letter; then the model's own.
ANY_LETTER, N_OWN_COLUMNS = 2, 3


class Arc(NamedTuple):
    source: int
    target: int
    text: str
    spelling: Spelling
    cost: float = 0.0


class Decoder:
    """Words come with the times of their first and last letters."""

    def __init__(self, emissions: Emissions, alphabet: Alphabet) -> None:
        below = emissions.scores.max(axis=1, keepdims=True) - emissions.scores
        costs = WRONG_LETTER * np.tanh(below / WRONG_LETTER)
        blank = costs[:, alphabet.blank]
        between = blank if alphabet.space is None else np.minimum(blank, costs[:, alphabet.space])
        added = costs[:, list(alphabet.letters.values())].min(axis=1) + ADDED_LETTER
        columns = np.column_stack([blank + LINGERING, between, added, costs])
        self._costs: NDArray[np.float32] = np.ascontiguousarray(columns, dtype=np.float32)
        self._times = emissions.times

    def aligned(self, words: Sequence[ScriptWord]) -> tuple[list[Word], float]:
        """The words that were not skipped, with `UNKNOWN` for other speech; and their misfit.

        The misfit runs from 0 for a perfect reading to about 1 if no letter agrees.
        """
        arcs = []
        for node in range(len(words) + 1):
            arcs.append(Arc(node, node, UNKNOWN, (ANY_LETTER - N_OWN_COLUMNS,)))
            for word in words[node : node + 1]:
                arcs += [Arc(node, node + 1, word.text, each) for each in word.spellings]
        skips = [SKIPPED_LETTER * min(map(len, word.spellings)) for word in words]
        merged: list[Word] = []
        path, cost = self._search(self._costs, arcs, skips)
        for found in path:
            goes_on = merged and merged[-1].text == found.text == UNKNOWN
            if goes_on and found.start - merged[-1].end < LONGEST_BETWEEN_LETTERS:
                found = found._replace(start=merged.pop().start)
            merged.append(found)
        kept = [w for w in merged if w.text != UNKNOWN or w.end - w.start >= SHORTEST_ADDED]
        return kept, cost / (WRONG_LETTER / SKIPPED_LETTER * sum(skips))

    def recognized(self, words: Sequence[ScriptWord]) -> list[Word]:
        """Any sequence of the text's words, each as likely as it is frequent in the text."""
        counts = Counter(zip(sounding_alike(words), (w.spellings for w in words), strict=True))
        arcs = [
            Arc(0, 0, text, spelling, log(len(words) / count))
            for (text, spellings), count in counts.items()
            for spelling in spellings
        ]
        costs = self._costs.copy()
        costs[:, N_OWN_COLUMNS:] *= DOUBT
        return self._search(costs, arcs, [])[0]

    def _search(
        self, costs: NDArray[np.float32], arcs: Sequence[Arc], skip_costs: Sequence[float]
    ) -> tuple[list[Word], float]:
        sources, targets, texts, spellings, arc_costs = zip(*arcs, strict=True)
        path, cost = cheapest_path(
            costs,
            np.array([column for each in spellings for column in each], np.intc) + N_OWN_COLUMNS,
            np.cumsum([0, *map(len, spellings)], dtype=np.intp),
            np.searchsorted(sources, np.arange(len(skip_costs) + 2)),
            np.array(targets, np.intp),
            np.array(arc_costs, np.float64),
            np.array(skip_costs, np.float64),
            max(MOST_RECORDS // len(self._costs), NARROWEST_BAND),
        )
        times = self._times.tolist()
        return [Word(times[first], times[end - 1], texts[arc]) for arc, first, end in path], cost


def sounding_alike(words: Sequence[ScriptWord]) -> list[str]:
    """The text, with one form for words that no ear could tell apart, such as 7 and Seven."""
    forms: dict[Spelling, str] = {}
    return [forms.setdefault(word.spellings[0], word.text) for word in words]
