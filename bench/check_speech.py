"""How right the speech front end is, on public recordings: python -m bench.check_speech PART...

The parts are digits, connected, hour and voiced. The first three need the `words` extra, and
connected needs pocketsphinx.
"""

import resource
import sys
import warnings
from time import process_time

import numpy as np
import pandas as pd

from simmap import speech
from simmap.speech._acoustic_model import ENGLISH_MODEL, AcousticModel, acoustic_model
from simmap.speech._contours import Contours
from simmap.speech._recogniser import reading_of
from simmap.speech._script import script
from simmap.speech._word_graphs import UNKNOWN
from tests.shared_data import DATA
from tests.speech.digits import joined_digits
from tests.speech.praat_script import measured_by_script

FOLDER = DATA / "speech"
# Transcribed from the model's own output, with the spelling corrected.
TEXTS = {
    "arctic_a0009": "He turned sharply, and faced Gregson across the table.",
    "*aew_a0001": "Author of the danger trail, Philip Steels, et cetera.",
    "*aew_a0002": "Not at this particular case, Tom, apologized Whittemore.",
    "*aew_a0003": "For the twentieth time that evening the two men shook hands.",
    "*axb_a0004": "Lord, but I'm glad to see you again, Phil.",
    "*axb_a0005": "Will we ever forget it.",
    "*axb_a0006": "God bless 'em, I hope I'll go on seeing them forever.",
    "198-*": "Mrs. Allen, said Catherine the next morning, will there be any harm in my calling on "
    "Miss Tilney today? I shall not be easy till I have explained everything. Go by all means, my "
    "dear; only put on a white gown; Miss Tilney always wears white.",
    "3436-*": "The adventure of the cart. It befell in the month of May, Queen Guenever called to "
    "her knights of the Table Round, and gave them warning that early upon the morrow she would "
    "ride a-maying into the woods and fields beside Westminster.",
    "5703-*": "With her white paint and her scarlet smokestack, the Inverashiel, one of the two "
    "small steamers that during the summer months plied up and down the loch, and incidentally "
    "carried on communication between Inverashiel and Crianan",
}
NOT_IN_POCKETSPHINX = {
    "guenever": "G W EH N AH V ER",
    "maying": "M EY IH NG",
    "inverashiel": "IH N V ER AE SH IY L",
    "crianan": "K R AY AE N AH N",
}


class Remembering(AcousticModel):
    """Runs the network once for each distinct piece, and keeps the time that took."""

    pieces, seconds = {}, []

    def _logits(self, audio):
        if (key := hash(audio.signal.tobytes())) not in self.pieces:
            start = process_time()
            self.pieces[key] = super()._logits(audio)
            self.seconds.append(process_time() - start)
        return self.pieces[key]


def read(audio, text):
    model = Remembering(**vars(acoustic_model(ENGLISH_MODEL)))
    return reading_of(audio, script(text, model.alphabet, "en"), model, 1)


def bounds(reading):
    return np.array([word[:2] for word in reading.words if word.text != UNKNOWN])


def recording(pattern):
    (file,) = filter(speech.is_audio, FOLDER.glob(f"*/{pattern}.*"))
    return speech.read_audio(file)


def report(what, errors):
    errors = np.abs(np.concatenate(errors))
    share, median = np.mean(errors <= 0.05 + 1e-9), 1000 * np.median(errors)
    print(f"{what}: {errors.size} boundaries, {share:.0%} within 50 ms, median {median:.0f} ms")


def digits():
    for what, depth_db in ("whole clips", 200), ("clips cut at -40 dB", 40):
        cases = [joined_digits(FOLDER / "fsdd/jackson", 10, seed, depth_db) for seed in range(8)]
        report(what, [bounds(read(audio, text)) - spans for audio, text, spans in cases])
    clean = [read(audio, text).accuracy for audio, text, _ in cases]
    longer = [read(audio, [*text[:3], "1", *text[3:], "7"]).accuracy for audio, text, _ in cases]
    print(f"accuracy {np.mean(clean):.0f}%; with 2 of 12 words not spoken, {np.mean(longer):.0f}%")
    for snr in 25, 20, 15, 10:
        found = []
        for (signal, rate), text, _ in cases:
            noise = np.random.default_rng(0).normal(0, signal.std() / 10 ** (snr / 20), len(signal))
            found.append(read(speech.Audio(signal + noise, rate), text).accuracy)
        print(f"white noise {snr} dB down: {np.mean(found):.0f}%")


def connected():
    from pocketsphinx import Decoder

    peer, errors, seconds, duration = Decoder(samprate=16000, bestpath=False), [], 0, 0
    for word, phones in NOT_IN_POCKETSPHINX.items():
        peer.add_word(word, phones)
    read(recording("*axb_a0005"), "warm up")
    Remembering.pieces.clear(), Remembering.seconds.clear()
    for pattern, text in TEXTS.items():
        audio, start = recording(pattern), process_time()
        reading = read(audio, text)
        seconds, duration = seconds + process_time() - start, duration + len(audio[0]) / 16000
        peer.set_align_text(" ".join(word.text.lower() for word in reading.words))
        peer.start_utt()
        peer.process_raw((audio.signal * 32767).astype("<i2").tobytes(), full_utt=True)
        peer.end_utt()
        frames = [(s.start_frame, s.end_frame + 1) for s in peer.seg() if s.word[0] not in "<[("]
        errors.append(bounds(reading) - np.array(frames) / 100)
    report("against pocketsphinx", errors)
    in_model = sum(Remembering.seconds)
    print(f"{duration / seconds:.1f}x real time; all else adds {seconds / in_model - 1:.1%}")


def hour():
    """One passage 180 times over, so that the network runs on only three distinct pieces."""
    signal = np.zeros(20 * 16000)
    passage = recording("3436-*").signal
    signal[: len(passage)] = passage
    read(recording("*axb_a0005"), "warm up")
    Remembering.seconds.clear()
    start = process_time()
    reading = read(speech.Audio(np.tile(signal, 180), 16000), [TEXTS["3436-*"]] * 180)
    rest = process_time() - start - sum(Remembering.seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(reading.words):,} words, accuracy {reading.accuracy:.0f}%, peak {peak:.1f} GB")
    print(f"all else adds {rest / (180 * np.median(Remembering.seconds)):.1%}")


def voiced():
    """The script is given the same F0 range, and the sound without its long silences."""
    rows = []
    for file in speech.find_audio(FOLDER / "voiced/wav"):
        audio = speech.read_audio(file)
        contours = Contours.measure(*audio, None, None)
        kind = "with long silence" if contours.paused.any() else "plain"
        kind = kind if contours.f0_range == (75, 600) else "fitted F0 range"
        sounding = contours.by_sample(~contours.paused)
        theirs = pd.Series(measured_by_script(*audio, contours.f0_range, sounding))
        rows.append({"kind": kind, **(100 * (speech.voice_quality(*audio) / theirs - 1).abs())})
    groups = pd.DataFrame(rows).groupby("kind")
    print(groups.size(), "The largest differences in percent:", groups.max().T.round(3), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:]:
        {each.__name__: each for each in (digits, connected, hour, voiced)}[part]()
