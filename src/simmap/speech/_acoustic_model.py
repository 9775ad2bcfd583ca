"""A CTC model from the Hugging Face hub or a folder: which letter sounds in each frame."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._core.errors import InputError, import_extra
from simmap._core.notes import LongRunWarning, Note, option, warn
from simmap._core.wording import size_text
from simmap.speech._audio import Audio, resampled

ENGLISH_MODEL = "facebook/wav2vec2-base-960h"
# Attention's memory grows with the square of the length, and models are trained on sentences.
# Each piece is heard with some seconds of its neighbours, so that no word is cut.
LONGEST_PIECE, CONTEXT = 20, 1.5
SHORTEST_RECORDING = 0.1
WEIGHTS = "model*.safetensors", "pytorch_model*.bin"


class Alphabet(NamedTuple):
    letters: Mapping[str, int]
    """Each letter's column among the emissions."""
    blank: int
    space: int | None


class Emissions(NamedTuple):
    scores: NDArray[np.float32]
    """Frames x symbols: log probabilities, up to a constant for each frame."""
    times: Floats
    """The centre of each frame."""


@dataclass(frozen=True)
class AcousticModel:
    network: Any
    extractor: Any
    alphabet: Alphabet

    def emissions(self, audio: Audio, n_threads: int) -> Emissions:
        import torch

        duration = len(audio.signal) / audio.rate
        if duration < SHORTEST_RECORDING:
            raise InputError(f"{duration:.3f} s is too short to hold a word.")
        bounds = np.linspace(0, duration, ceil(duration / LONGEST_PIECE) + 1)
        scores, times = [], []
        threads_before = torch.get_num_threads()
        torch.set_num_threads(n_threads)
        try:
            for start, end in pairwise(bounds):
                low, high = max(start - CONTEXT, 0), min(end + CONTEXT, duration)
                piece = audio.signal[round(low * audio.rate) : round(high * audio.rate)]
                logits = self._logits(Audio(piece, audio.rate))
                centres = low + (high - low) * (np.arange(len(logits)) + 0.5) / len(logits)
                is_own = (start <= centres) & (centres < end)
                scores.append(logits[is_own])
                times.append(centres[is_own])
        finally:
            torch.set_num_threads(threads_before)
        return Emissions(np.concatenate(scores), np.concatenate(times))

    def _logits(self, audio: Audio) -> NDArray[np.float32]:
        import torch

        signal, rate = resampled(audio, self.extractor.sampling_rate)
        # The extractor's own scaling has a floor, which a very quiet recording would lie under.
        signal = signal / (np.abs(signal).max() or 1)
        inputs = self.extractor(signal, sampling_rate=rate, return_tensors="pt")
        with torch.inference_mode():
            return self.network(**inputs).logits[0].float().numpy()


@lru_cache(maxsize=1)
def acoustic_model(name: str) -> AcousticModel:
    import_extra("torch", "words")
    transformers = import_extra("transformers", "words")
    folder = name if Path(name).is_dir() else _downloaded(name)
    safe = {"local_files_only": True, "trust_remote_code": False}
    try:
        with _quiet(transformers.logging):
            network, report = transformers.AutoModelForCTC.from_pretrained(
                folder, output_loading_info=True, **safe
            )
            extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **safe)
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safe)
        if any("head" in key for key in report["missing_keys"]):
            raise ValueError("it was not trained to spell")
    except (OSError, ValueError, TypeError, KeyError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} cannot be used as a CTC model ({cause}). "
            f"Name one that spells in letters, such as {option('model', ENGLISH_MODEL)}."
        ) from None
    symbols = tokenizer.get_vocab()
    space = symbols.get(getattr(tokenizer, "word_delimiter_token", None))
    letters = {
        symbol.lower(): column
        for symbol, column in symbols.items()
        if len(symbol) == 1 and column != space and column < network.config.vocab_size
    }
    alphabet = Alphabet(letters, network.config.pad_token_id, space)
    return AcousticModel(network.float().eval(), extractor, alphabet)


def _downloaded(name: str) -> str:
    """The model's folder in the hub's cache. A download is announced first, with its size."""
    hub = import_extra("huggingface_hub", "words")
    with suppress(OSError, ValueError):
        folder = Path(hub.snapshot_download(name, local_files_only=True, allow_patterns="*.json"))
        if any(next(folder.glob(pattern), None) for pattern in WEIGHTS):
            return str(folder)
    try:
        files = hub.snapshot_download(name, dry_run=True, tqdm_class=_no_bar())
        for weights in WEIGHTS:
            patterns = ["*.json", weights]
            wanted = [each for each in files if any(map(Path(each.filename).match, patterns))]
            if any(Path(each.filename).match(weights) for each in wanted):
                break
        size = size_text(sum(each.file_size for each in wanted if each.will_download))
        where = hub.constants.HF_HUB_CACHE
        warn(Note(f"Downloading {name} ({size}) to {where}, this once.", LongRunWarning))
        return hub.snapshot_download(name, allow_patterns=patterns)
    # The hub's errors come from its HTTP client too, which differs between versions.
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} is not a folder, and the Hugging Face hub did not give it ({cause}). "
            f"Without a connection, copy its folder here and pass {option('model', 'FOLDER')}."
        ) from None


def _no_bar() -> Any:
    from tqdm import tqdm

    class Silent(tqdm):
        def display(self, *_: Any, **__: Any) -> None: ...

    return Silent


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Loading reports weights that only training uses, and draws a bar."""
    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()
