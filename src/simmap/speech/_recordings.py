"""What every run over many recordings needs: their rates, and going on past a bad file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from simmap._core.errors import InputError
from simmap._core.notes import DataWarning, Note, option
from simmap._core.results import Settings
from simmap._core.storage import Record
from simmap.speech._audio import Audio, check_resample
from simmap.speech._decoding import stored_rate

# One stray file below this rate must not lead users to throw away most of the others' speech.
TELEPHONE_RATE = 8000


class MixedRatesError(InputError):
    """Cepstra were asked of recordings at several rates, where they describe different bands."""


def common_rate(
    files: Iterable[Path], resample: int | None, *, required: bool
) -> tuple[int | None, list[Note]]:
    """The (lowest) rate of the analysis, None if no file can be read; and notes on the rates."""
    groups = defaultdict(list)
    for file in files:
        with suppress(InputError):
            rate = stored_rate(file)
            groups[rate].append(file)
    notes = []
    if len(groups) > 1:
        parts = (
            f"{len(group):,} at {rate} Hz ({group[0].name}{', ...' * (len(group) > 1)})"
            for rate, group in sorted(groups.items())
        )
        mix = f"The recordings differ in sampling rate: {', '.join(parts)}."
        if required and resample is None:
            way_out = option("resample", max(min(groups), TELEPHONE_RATE))
            raise MixedRatesError(f"{mix} Their cepstra cannot be compared: pass {way_out}.")
        notes.append(Note(mix, None if resample else DataWarning))
    if resample is None:
        return min(groups, default=None), notes
    if groups.keys() - {check_resample(resample)}:
        notes.append(Note(f"Resampled to {resample} Hz."))
    return resample, notes


def why_no_frames(audio: Audio, window: float) -> str:
    if len(audio.signal) < round(window * audio.rate):
        return f"its {len(audio.signal)} samples are too short for one {1000 * window:g} ms frame."
    return "it holds only silence."


def reason_for(file: Path, error: InputError | OSError) -> str:
    """The error's message without the file's name in front."""
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}."
    return str(error).removeprefix(f"{file}: ")


def nothing_usable(skipped: Mapping[Path, str]) -> InputError:
    file, reason = next(iter(skipped.items()))
    others = f" Nor could the other {len(skipped) - 1:,} be used." if len(skipped) > 1 else ""
    return InputError(f"{file}: {reason}{others}")


def skip_notes(skipped: Mapping[Path, str]) -> list[Note]:
    return [Note(f"Skipped {file}: {reason}", DataWarning) for file, reason in skipped.items()]


def run_to_record(skipped: Mapping[Path, str], notes: Iterable[Note], settings: Settings) -> Record:
    return {
        "skipped": {str(file): reason for file, reason in skipped.items()},
        "notes": [(text, text.is_warning) for text in notes],
        "settings": dict(settings),
    }


def run_from_record(record: Record) -> Record:
    return {
        "skipped": {Path(file): reason for file, reason in record["skipped"].items()},
        "notes": tuple(Note(text, DataWarning if bad else None) for text, bad in record["notes"]),
        "settings": Settings(**record["settings"]),
    }
