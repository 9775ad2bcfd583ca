"""Finding the file that goes with each recording, such as its TextGrid."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from simmap._core.errors import InputError
from simmap._core.files import PathLike
from simmap.speech._audio import files_below

Name = tuple[str, ...]


def find_partners(
    files: Sequence[Path],
    folder: PathLike | None,
    suffixes: Sequence[str],
    way_out: str | None = "",
) -> dict[Path, Path]:
    """Pair by name, in `folder` or else beside each recording. Earlier suffixes are preferred.

    Where a name repeats, as in anna/a.wav and ben/a.wav, the folders above it must agree too.
    Finding none is an error that ends in `way_out`, unless that is None.
    """
    if folder is None:
        beside = (path for parent in {file.parent for file in files} for path in parent.iterdir())
        candidates = [path for path in beside if path.is_file()]
    elif Path(folder).is_dir():
        candidates = list(files_below(Path(folder)))
    else:
        raise InputError(f"{folder} is not a folder.")

    partners: dict[Path, Path] = {}
    for suffix in reversed(suffixes):
        of_kind = [path for path in candidates if path.suffix.lower() == suffix.lower()]
        partners |= _paired(files, of_kind, depth=1)
    if not partners and way_out is not None:
        raise InputError(
            f"No {' or '.join(suffixes)} file {f'in {folder}' if folder else 'beside them'} "
            f"is named after one of the recordings, as {files[0].stem}{suffixes[0]} would be."
            + way_out
        )
    return partners


def _paired(files: Iterable[Path], candidates: Iterable[Path], depth: int) -> dict[Path, Path]:
    partners = {}
    offered = _by_name(candidates, depth)
    for name, wanting in _by_name(files, depth).items():
        matches = offered.get(name, [])
        if len(wanting) == len(matches) == 1:
            partners[wanting[0]] = matches[0]
        elif matches and len(name) == depth:
            partners |= _paired(wanting, matches, depth + 1)
    return partners


def _by_name(paths: Iterable[Path], depth: int) -> dict[Name, list[Path]]:
    """Group paths by their last `depth` parts, without the suffix, however they are cased."""
    groups = defaultdict(list)
    for path in paths:
        parts = (*path.absolute().parent.parts, path.stem)[-depth:]
        groups[tuple(unicodedata.normalize("NFC", part.casefold()) for part in parts)].append(path)
    return groups
