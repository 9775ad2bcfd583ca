"""The decoder, on a stand-in model that hears each tone as one word."""

import string
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from simmap import DataWarning, InputError
from simmap._kernels.speech.viterbi import cheapest_path
from simmap.speech import (
    _batch_words,
    _recogniser,
    _word_graphs,
    align,
    extract_features,
    read_words,
    recognize,
)
from simmap.speech._acoustic_model import Alphabet, Emissions
from simmap.speech._pitch import voiced_runs
from simmap.speech._script import script
from tests.speech.made import RATE, joined, voice

SYMBOLS = "_ '" + string.ascii_lowercase
ALPHABET = Alphabet({letter: SYMBOLS.index(letter) for letter in SYMBOLS[2:]}, 0, 1)
WORDS = [
    "the",
    "north",
    "wind",
    "and",
    "sun",
    "were",
    "disputing",
    "which",
    "was",
    "stronger",
    "pause",
    "banana",
    "seven",
]
TEXT = "The North Wind and the Sun were disputing which was stronger."


class ToneModel:
    """As real models do, it marks each letter for one frame, and late."""

    alphabet = ALPHABET

    def emissions(self, audio, n_threads):
        frames = audio.signal[: len(audio.signal) // 320 * 320].reshape(-1, 320)
        best = np.zeros(len(frames), int)
        for start, end in voiced_runs(frames.std(axis=1) > 0.02).reshape(-1, 2):
            hertz = np.abs(np.fft.rfft(frames[start:end].ravel(), RATE)).argmax()
            word = WORDS[round((hertz - 100) / 10)] + " "
            best[start + 4 + 2 * np.arange(len(word))] = list(map(SYMBOLS.index, word))
        scores = 12 * np.eye(len(SYMBOLS), dtype=np.float32)[best]
        return Emissions(scores, 0.02 * np.arange(len(frames)) + 0.01)


@pytest.fixture(autouse=True)
def tone_model(monkeypatch):
    for module in _recogniser, _batch_words:
        monkeypatch.setattr(module, "acoustic_model", lambda name: ToneModel())


def spoken(text):
    words = text.lower().strip(".").split()
    tones = [voice(0.2 + 0.04 * len(word), 100 + 10 * WORDS.index(word)) for word in words]
    return joined(tones, np.resize([0.3, 0.1, 0.12], len(words) + 1))


def texts(words):
    return " ".join(word.text for word in words)


def cost_by_definition(costs, letters, first, last):
    """The cheapest labelling of these frames that spells the letters, from end to end."""
    best = np.inf
    for labels in product({0, *letters}, repeat=last - first):
        merged = [now for before, now in pairwise((0, *labels)) if now not in (0, before)]
        if labels[0] and labels[-1] and merged == letters:
            best = min(best, costs[np.arange(first, last), labels].sum(dtype=float))
    return best


@pytest.mark.parametrize("seed", range(25))
def test_the_path_is_the_cheapest_of_all(seed):
    rng = np.random.default_rng(seed)
    n_frames, n_nodes = 6, rng.integers(1, 4)
    costs = rng.exponential([1, 3, 1, 1, 1], (n_frames, 5)).astype(np.float32)
    sources = np.sort(rng.integers(0, n_nodes, 4))
    targets = np.minimum(sources + rng.integers(0, 2, 4), n_nodes - 1)
    spellings = [rng.integers(2, 5, rng.integers(1, 4)).tolist() for _ in sources]
    arc_costs, skips = rng.random(4), 4 * rng.random(n_nodes - 1)

    best = np.full((n_frames + 1, n_nodes), np.inf)
    best[0] = np.append(0, skips.cumsum())
    for end, node in product(range(1, n_frames + 1), range(n_nodes)):
        ways = [best[end - 1, node] + costs[end - 1, 1]]
        ways += [best[end, node - 1] + skips[node - 1]] if node else []
        for arc, start in product(np.flatnonzero(targets == node), range(end)):
            inside = cost_by_definition(costs, spellings[arc], start, end)
            ways.append(best[start, sources[arc]] + arc_costs[arc] + inside)
        best[end, node] = min(ways)

    path, cost = cheapest_path(
        costs, np.concatenate(spellings).astype(np.intc), np.cumsum([0, *map(len, spellings)]),
        sources.searchsorted(np.arange(n_nodes + 1)), targets, arc_costs, skips, 99,
    )  # fmt: skip
    between, total = costs[:, 1].astype(float), skips.sum()
    for arc, start, end in path:
        total += cost_by_definition(costs, spellings[arc], start, end) + arc_costs[arc]
        total -= skips[sources[arc] : targets[arc]].sum()
        between[start:end] = 0
    assert cost == pytest.approx(best[-1, -1]) == total + between.sum()


@pytest.mark.parametrize("find", [align, recognize])
def test_words_are_widened_to_their_sound(find):
    signal, spans = spoken(TEXT)
    words = find(signal, RATE, TEXT)
    assert texts(words).lower() == TEXT.lower().strip(".")
    assert_allclose([word[:2] for word in words], spans, atol=0.02)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("the north wind were disputing which was stronger", range(8)),
        ("the north wind and the sun were", range(7)),
        ("the north banana wind and the sun were disputing", [0, 1, *range(3, 9)]),
    ],
)
def test_skipped_and_added_words_do_not_derail_the_rest(said, kept):
    signal, spans = spoken(said)
    words = align(signal, RATE, TEXT)
    assert texts(words).lower() == said.replace("banana ", "")
    assert_allclose([word[:2] for word in words], spans[kept], atol=0.02)


def test_a_long_text_is_followed_within_a_band(monkeypatch):
    words = list(np.random.default_rng(0).choice(WORDS, 120))
    signal, _ = spoken(" ".join(words[:50] + words[54:]))
    exact = align(signal, RATE, words)
    monkeypatch.setattr(_word_graphs, "MOST_RECORDS", 0)
    monkeypatch.setattr(_word_graphs, "NARROWEST_BAND", 24)
    assert align(signal, RATE, words) == exact
    assert len(exact) == 116


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("“Didn’t”—the North-Wind…", "didn't|the|north|wind"),
        (
            "Café Sönne, Straße; Søren Łódź cafe\u0301 ﬁn\u00ading",
            "cafe|sonne|strasse|soren|lodz|cafe|fining",
        ),
        ("7, 21st & 1,500.", "seven|twenty first|and|one thousand five hundred"),
        ("3.5% of $20, Mr. B12", "three point five percent|of|twenty dollars|mister|b|twelve"),
    ],
)
def test_a_text_is_spelled_as_it_is_said(typed, said):
    pytest.importorskip("num2words")
    words = script(typed, ALPHABET, "en")
    assert "|".join("".join(SYMBOLS[at] for at in word.spellings[0]) for word in words) == said


def test_numbers_have_several_readings_in_any_language():
    pytest.importorskip("num2words")

    def readings(number, language):
        (word,) = script(number, ALPHABET, language)
        return {"".join(SYMBOLS[at] for at in spelling) for spelling in word.spellings}

    assert readings("1905", "en") >= {"nineteen oh five", "one nine zero five"}
    assert "zwolf" in readings("12", "de")
    with pytest.raises(InputError, match="language='xx'"):
        readings("12", "xx")
    with pytest.raises(InputError, match="no letters for 'Солнце'"):
        readings("Солнце", "en")


def test_a_batch_counts_each_slip_flags_another_text_and_takes_its_textgrids_back(
    tmp_path, monkeypatch
):
    parselmouth = pytest.importorskip("parselmouth")
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("The North Wind and the Sun pause.")
    Path("wav/more").mkdir(parents=True)
    for name, said in {
        "added": "the north wind and the sun were pause",
        "more/whole": "the north wind and the sun pause",
        "other": "banana seven which was stronger disputing were",
        "repeated": "the north north wind and the sun pause",
        "skipped": "the north and the pause",
    }.items():
        soundfile.write(f"wav/{name}.wav", spoken(said)[0], RATE)
    options = {"text": "text.txt", "n_threads": 1}
    with pytest.warns(DataWarning, match=r"1 file flagged 'text_mismatch' \(other.wav\)"):
        table = extract_features("wav", "words", save_textgrids="grids", **options).to_frame()
    accuracies = table["word_accuracy_percent"].drop("other.wav")
    assert list(accuracies * 7 / 100) == pytest.approx([6, 7, 6, 5])

    spans = spoken("the north wind and the sun pause")[1]
    seconds, whole = spans[-1, 1] - spans[0, 0], table.loc["more/whole.wav"]
    assert whole["speech_rate_words_per_min"] == pytest.approx(7 * 60 / seconds, rel=0.02)
    articulating = 7 * 60 / (seconds - 2 * 0.3)
    assert whole["articulation_rate_words_per_min"] == pytest.approx(articulating, rel=0.04)

    assert parselmouth.read("grids/added.TextGrid").class_name == "TextGrid"
    assert "<unk>" in texts(read_words("grids/added.TextGrid"))
    back = extract_features("wav", "words", textgrids="grids", n_threads=1).to_frame()
    assert_allclose(back, table[back.columns])

    corrected = Path("grids/skipped.TextGrid")
    corrected.write_text(content := corrected.read_text().replace('"North"', '""'))
    with pytest.warns(DataWarning, match="neither replaced nor used"):
        extract_features("wav/skipped.wav", "words", save_textgrids="grids", **options)
    assert corrected.read_text() == content
    again = extract_features("wav/skipped.wav", "words", textgrids="grids", **options).to_frame()
    assert (again["word_pause_after_s"] > table["word_pause_after_s"]["skipped.wav"]).all()


@pytest.mark.filterwarnings("ignore::simmap.DataWarning")
def test_each_recording_may_have_its_own_text_and_an_unheard_one_keeps_its_row(tmp_path):
    pytest.importorskip("parselmouth")
    for name, text in {"a": "Seven!", "b": "the sun", "c": None, "d": "the sun"}.items():
        signal = spoken("seven" if name == "a" else "the sun")[0]
        soundfile.write(tmp_path / f"{name}.wav", signal / (100 if name == "d" else 1), RATE)
        if text:
            (tmp_path / f"{name}.txt").write_text(text)
    table = extract_features(tmp_path, "words", text=tmp_path, n_threads=1)
    assert list(table.to_frame()["word_accuracy_percent"]) == [100, 100, 0]
    assert table.reasons["d.wav", "word_duration_s"] == "no word was heard"
    assert "no text matches" in table.skipped[tmp_path / "c.wav"]
