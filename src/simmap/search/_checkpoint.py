"""A small file from which interrupted searches and permutation tests resume."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.files import DRAFT_PREFIX, PathLike, check_output
from simmap._core.storage import (
    Record,
    reading_document,
    stored_numbers,
    stored_positions,
    stored_value,
    write_document,
)
from simmap.search._plan import Search
from simmap.search._ranking import Ranking
from simmap.targets import LabelledTarget

FORMAT = "simmap checkpoint"
DEFAULTS = "0.2"
WAY_OUT = "It is left as it is. Choose another checkpoint file, or delete this one to start over."
# A crash loses at most this share of the time run so far, and at most this many seconds.
SHARE_AT_RISK, SECONDS_AT_RISK = 0.1, 30.0
# On a slow disk, saves are spaced so that they take no more than this share of the time.
SHARE_FOR_SAVING = 0.005


def digest(*arrays: NDArray[Any]) -> str:
    """A fingerprint of the arrays' shapes and values, the same on every platform."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(repr(array.shape).encode())
        hashed.update(np.ascontiguousarray(array, dtype="<f8").data)
    return hashed.hexdigest()


def _identity(search: Search) -> Record:
    target = search.target
    if isinstance(target, LabelledTarget):
        fingerprint = f"{getattr(target, 'shape', 'classes')} {digest(target.labels.codes)}"
    else:
        fingerprint = f"matrix {digest(target.values)}"
    settings = asdict(search.settings) | {"include": list(search.settings.include)}
    return {"data": digest(search.features.values), "target": fingerprint, **settings}


@dataclass
class Standing:
    """How far one search, and its permutation test, have come."""

    search: Record
    subsets: NDArray[np.intp]
    done: int = 0
    """Every subset whose rank is below this has been dealt with."""
    order: list[int] = field(default_factory=list)
    """Of the features, as ranks count them; empty for the order of the table."""
    n_ruled_out: int = 0
    share_done: float = 0.0
    """Of the work, which pruning makes uneven along the ranks."""
    shuffles: str = ""
    """A fingerprint of the subjects and strata, once a permutation test has begun."""
    seed: str = ""
    """As text, since many JSON tools round whole numbers of this length."""
    null_errors: list[float] = field(default_factory=list)
    shortlist: int = 0
    thresholds: list[float] = field(default_factory=list)
    """What `null_errors` are on the right side of; with none, they are the shuffles' best."""

    @property
    def seal(self) -> str:
        return digest(self.subsets, np.array([self.done, *self.order]))[:16]

    def ranking(self, search: Search) -> Ranking:
        return Ranking(self.subsets, search.objective.errors(self.subsets))

    def _lacks_a_better(self, search: Search) -> bool:
        if self.done < search.count or not search.is_exact:
            return False
        quick = search.of_size(search.size, method="beam").best(None)
        return bool(quick.errors[0] < self.ranking(search).errors.min() * (1 - 1e-9))

    def _restore(self, record: Record, search: Search) -> None:
        n_features = search.features.n_features
        self.subsets = stored_positions(record, "subsets", None, search.size, below=n_features)
        self.done = stored_value(record, "done", int)
        self.order = stored_positions(record, "order", None, below=n_features).tolist()
        self.n_ruled_out = stored_value(record, "n_ruled_out", int)
        self.share_done = stored_value(record, "share_done", float)
        if self.order and sorted(self.order) != list(range(len(search.objective.columns))):
            raise ValueError("its order of features does not fit the search")
        self.shuffles = stored_value(record, "shuffles", str)
        self.seed = stored_value(record, "seed", str)
        self.null_errors = stored_numbers(record, "null_errors", None).tolist()
        self.shortlist = stored_value(record, "shortlist", int)
        self.thresholds = stored_numbers(record, "thresholds", None).tolist()
        fewest = min(search.options.top, self.done) if search.is_exact else min(self.done, 1)
        is_whole = len(self.subsets) >= fewest and np.all(np.diff(self.subsets) > 0)
        if not (0 <= self.done <= search.count and is_whole):
            raise ValueError("its progress does not fit the search")
        # Version 1 has no seal.
        if record["seal"] != self.seal if "seal" in record else self._lacks_a_better(search):
            raise ValueError("its list of subsets is not the one that was found")
        if (self.shuffles or self.null_errors) and not self.seed.isdecimal():
            raise ValueError("'seed' is not a whole number")


class Checkpoint:
    """The standings of the searches of one run, and the file that keeps them."""

    def __init__(self, path: PathLike, searches: Iterable[Search]) -> None:
        """Read the file if it exists, and refuse it if it holds any search but these."""
        check_output(path)
        self.path, self._defaults = Path(path), defaults_of(path)
        planned = [(_identity(search), search) for search in searches]
        self._standings = [
            Standing(identity, np.empty((0, search.size), np.intp)) for identity, search in planned
        ]
        if not _has_content(path):
            return
        identities = [identity for identity, _ in planned]
        with reading_document(path, FORMAT, WAY_OUT) as document:
            records = stored_value(document, "searches", list)
            stored = [stored_value(record, "search", dict) for record in records]
            for identity, record in zip(stored, records, strict=True):
                if identity in identities:
                    place = identities.index(identity)
                    self._standings[place]._restore(record, planned[place][1])
        for identity in stored:
            if identity not in identities:
                nearest = min((_differences(identity, each) for each in identities), key=len)
                raise self.refusal(", ".join(nearest))
        self._remove_drafts()

    def _remove_drafts(self) -> None:
        """A kill during a save leaves the draft of `atomic_path` behind."""
        for folder in self.path.resolve().parent.glob(f"{DRAFT_PREFIX}*"):
            with suppress(OSError):
                (folder / self.path.name).unlink()
                folder.rmdir()

    @property
    def has_begun(self) -> bool:
        return any(standing.done for standing in self._standings)

    def refusal(self, difference: str) -> InputError:
        return InputError(
            f"The checkpoint {self.path} is of a run that differs in its {difference}. {WAY_OUT}"
        )

    def standing(self, search: Search) -> Standing:
        identity = _identity(search)
        return next(each for each in self._standings if each.search == identity)

    def save(self) -> None:
        begun = [asdict(each) | {"seal": each.seal} for each in self._standings if each.done]
        write_document(self.path, FORMAT, {"defaults": self._defaults, "searches": begun})

    @contextmanager
    def saving(self, update: Callable[[], object]) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each step. It saves when due; any exit saves too.

        `update` brings the standings up to date before a save.
        """
        start = due = perf_counter()

        def save_if_due() -> None:
            nonlocal due
            if (now := perf_counter()) >= due:
                update()
                self.save()
                pause = min(SHARE_AT_RISK * (now - start), SECONDS_AT_RISK)
                due = now + max(pause, (perf_counter() - now) / SHARE_FOR_SAVING)

        try:
            yield save_if_due
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Progress is saved in {self.path}.")
            raise
        finally:
            update()
            self.save()


def _has_content(path: PathLike) -> bool:
    return Path(path).is_file() and Path(path).stat().st_size > 0


def defaults_of(path: PathLike | None) -> str:
    """The release whose defaults a checkpoint's run was started with."""
    if path is None or not _has_content(path):
        return DEFAULTS
    with reading_document(path, FORMAT, WAY_OUT) as document:
        return stored_value(document, "defaults", str)


def resumable(search: Search, path: PathLike | None) -> tuple[Search, Checkpoint | None]:
    """A lone search under the defaults that its checkpoint was started with, and the checkpoint."""
    if defaults_of(path) != DEFAULTS:
        options = search.options.as_of_0_1(search.target)
        search = Search.built(search.features, search.target, search.size, options)
    return search, None if path is None else Checkpoint(path, [search])


def _differences(stored: Record, wanted: Record) -> list[str]:
    if fingerprints := [key for key in ("data", "target") if stored.get(key) != wanted[key]]:
        return fingerprints
    return [
        f"{key} ({stored.get(key)} there, {wanted.get(key)} here)"
        for key in wanted | stored
        if key not in wanted or key not in stored or stored[key] != wanted[key]
    ]
