"""What every run over many recordings needs: their rates, and going on past a bad file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from simmap._core.errors import InputError
from simmap.speech._audio import Audio, check_resample, stored_rate

# One stray file below this rate must not lead users to throw away most of the others' speech.
TELEPHONE_RATE = 8000


class MixedRatesError(InputError):
    """Cepstra were asked of recordings at several rates, where they describe different bands."""

    def __init__(self, mix: str, advised_rate: int) -> None:
        super().__init__(mix, advised_rate)
        self.mix, self.advised_rate = mix, advised_rate

    def advice(self, option: str) -> str:
        """The message, with the way out as an interface spells it, such as "--resample "."""
        return f"{self.mix} Their cepstra cannot be compared: pass {option}{self.advised_rate}."

    def __str__(self) -> str:
        return self.advice("resample=")


def common_rate(
    files: Iterable[Path], resample: int | None, *, required: bool
) -> tuple[int | None, list[str]]:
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
        notes.append(f"The recordings differ in sampling rate: {', '.join(parts)}.")
    if resample is None:
        if notes and required:
            raise MixedRatesError(notes[0], max(min(groups), TELEPHONE_RATE))
        return min(groups, default=None), notes
    if groups.keys() - {check_resample(resample)}:
        notes.append(f"Resampled to {resample} Hz.")
    return resample, notes


def why_no_frames(audio: Audio, window: float) -> str:
    if len(audio.signal) < round(window * audio.rate):
        return f"its {len(audio.signal)} samples are too short for one {1000 * window:g} ms frame."
    return "it holds only silence."


def reason_for(file: Path, error: InputError) -> str:
    """The error's message without the file's name in front."""
    return str(error).removeprefix(f"{file}: ")


def nothing_usable(skipped: Mapping[Path, str]) -> InputError:
    file, reason = next(iter(skipped.items()))
    others = f" Nor could the other {len(skipped) - 1:,} be used." if len(skipped) > 1 else ""
    return InputError(f"{file}: {reason}{others}")


def skip_notes(skipped: Mapping[Path, str]) -> list[str]:
    return [f"Skipped {file}: {reason}" for file, reason in skipped.items()]
