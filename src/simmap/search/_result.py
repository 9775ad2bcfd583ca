"""What a subset search found."""

from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import check_choice, check_count
from simmap._core.features import Features
from simmap._core.labels import average_ranks, class_name
from simmap._core.metrics import METRICS, SCALES
from simmap._core.results import Result, Settings
from simmap._core.storage import (
    Record,
    stored_names,
    stored_numbers,
    stored_positions,
    stored_value,
)
from simmap._core.stored_rows import index_record, stored_index, stored_target, target_record
from simmap._core.wording import counted
from simmap.maps import SimilarityMap, similarity_map
from simmap.targets import (
    ClassTarget,
    LabelledTarget,
    Target,
)

if TYPE_CHECKING:
    import pandas as pd

ROWS_IN_REPR = 10


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    """A search's options, with every "auto" resolved."""

    size: int
    metric: str
    loss: str
    scale: str
    n_winsorized: int
    """How many values were pulled in at each end of a column."""
    orient: bool
    """Whether the columns were pointed along the target."""
    balance: bool
    far: float
    include: tuple[int, ...]
    top: int
    method: str
    beam_width: int | None

    @classmethod
    def _from_record(cls, record: Record, n_features: int) -> Self:
        check_choice("metric", record["metric"], METRICS)
        check_choice("scale", record["scale"], SCALES)
        kinds = {name: kind for name, kind in cls.__annotations__.items() if type(kind) is type}
        return cls(
            **{name: stored_value(record, name, kind) for name, kind in kinds.items()},
            include=tuple(stored_positions(record, "include", None, below=n_features).tolist()),
            beam_width=record["beam_width"] and stored_value(record, "beam_width", int),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SearchResult(Result):
    """The best subsets, best first. Made by `search_subsets`."""

    KIND = "search"

    subsets: NDArray[np.intp]
    """One row of ascending column positions in X for each subset."""
    errors: NDArray[np.float64]
    constant_error: float
    """The error of the best constant map, which knows nothing of the features."""
    n_subsets: int
    """How many subsets of this size there are."""
    n_ruled_out: int | None
    """How many of them a bound ruled out unseen; None in files of simmap 0.1. Unlike the list, this
    may differ between processors and runs."""
    complete: bool
    """False if the search was interrupted."""
    settings: SearchSettings
    target: Target
    feature_names: tuple[str, ...]
    """The names of all of X's columns."""
    constant_columns: tuple[int, ...]
    """The positions of the columns that took no part, being constant."""
    turned_columns: tuple[int, ...]
    """The positions of the columns that `orient` turned over."""
    listed_features: Features
    """A copy of the columns that occur in `subsets`, unscaled and in order, for `map`."""

    @property
    def exact(self) -> bool:
        """Whether these are proven to be the best subsets."""
        return self.complete and self.settings.method == "exact"

    @property
    def names(self) -> tuple[tuple[str, ...], ...]:
        """The feature names of each subset."""
        return tuple(tuple(self.feature_names[c] for c in row) for row in self.subsets.tolist())

    @property
    def correlations(self) -> NDArray[np.float64] | None:
        """Each map's correlation with the target; None under the absolute loss."""
        return None if self.settings.loss == "absolute" else 1 - self.errors

    @property
    def directions(self) -> NDArray[np.intp]:
        """For each column of X, -1 if `orient` turned it over, and otherwise 1."""
        return 1 - 2 * np.isin(np.arange(len(self.feature_names)), self.turned_columns)

    @property
    def high_end(self) -> str | None:
        """The class, or end of the score, that the oriented features of the best subset rise to."""
        if not (self.settings.orient and isinstance(self.target, LabelledTarget) and len(self)):
            return None
        labels = self.target.labels
        heights = self.map(order_by=None, winsorized=True).features.values.sum(axis=1)
        if isinstance(self.target, ClassTarget):
            return class_name(labels, (np.bincount(labels.codes, heights) / labels.counts).argmax())
        rises = np.cov(heights, average_ranks(labels.codes))[0, 1] > 0
        return f"{'high' if rises else 'low'} {labels.name}"

    @property
    def labels(self) -> tuple[str, ...]:
        """Each subset as it is shown: "jitter + hnr (reversed)"."""
        turned = set(self.turned_columns)
        return tuple(
            " + ".join(self.feature_names[c] + " (reversed)" * (c in turned) for c in row)
            for row in self.subsets.tolist()
        )

    @property
    def constant_features(self) -> tuple[str, ...]:
        return tuple(self.feature_names[column] for column in self.constant_columns)

    def __len__(self) -> int:
        return len(self.errors)

    def to_frame(self) -> "pd.DataFrame":
        """One row a subset: its `error`, then `feature_1` and on. The index is `map`'s rank."""
        import pandas as pd

        columns = [f"feature_{place + 1}" for place in range(self.settings.size)]
        frame = pd.DataFrame(list(self.names), columns=columns)
        frame.insert(0, "error", self.errors)
        if self.settings.orient:
            turned = self.directions[self.subsets] < 0
            frame["reversed"] = [
                ", ".join(compress(*pair)) for pair in zip(self.names, turned, strict=True)
            ]
        return frame

    def subset_features(self, rank: int) -> Features:
        subset = self.subsets[check_count("rank", rank, 0, len(self) - 1)]
        return self.listed_features.take_columns(np.unique(self.subsets).searchsorted(subset))

    def map(
        self,
        rank: int = 0,
        *,
        order_by: Any = "target",
        winsorized: bool = False,
        n_threads: int | None = None,
    ) -> SimilarityMap:
        """The map of a listed subset, sorted by the target's labels unless `order_by` is given.

        Like every map it is not winsorized, so it shows the outliers that the search pulled in.
        `winsorized=True` gives the very map that the error was measured on.
        """
        features, subset = self.subset_features(rank), self.subsets[rank]
        if winsorized:
            features = features.winsorized(self.settings.n_winsorized)
        if isinstance(order_by, str) and order_by == "target":
            order_by = getattr(self.target, "labels", None)
        unturned = similarity_map(
            features,
            metric=self.settings.metric,
            scale=self.settings.scale,
            order_by=order_by,
            n_threads=n_threads,
        )
        return replace(unturned, features=unturned.features.turned(self.directions[subset] < 0))

    @property
    def summary(self) -> str:
        """One line: what was searched, and whether the list is proven."""
        settings = self.settings
        n_features = len(self.feature_names) - len(self.constant_columns)
        if not self.complete:
            standing = "INCOMPLETE: the best found before the search was interrupted"
        elif self.exact:
            standing = f"exact, over {counted(self.n_subsets, 'subset')}"
            if self.n_ruled_out and (percent := 100 * self.n_ruled_out // self.n_subsets):
                standing += f", of which a bound ruled out {percent}% unseen"
        else:
            standing = "beam search, not proven best"
        return (
            f"{settings.size} of {n_features} features, {settings.metric}, "
            f"{settings.loss} loss ({standing})"
        )

    def _headline(self) -> str:
        constant = ", ".join(self.constant_features)
        left_out = f"; constant, so left out: {constant}" if constant else ""
        return f"{self.summary}; a constant map's error is {self.constant_error:.6f}{left_out}"

    def __repr__(self) -> str:
        rows = zip(self.errors[:ROWS_IN_REPR], self.labels, strict=False)
        lines = [f"  {error:.6f}  {label}" for error, label in rows]
        more = [f"  and {len(self) - ROWS_IN_REPR:,} more"] if len(self) > ROWS_IN_REPR else []
        return "\n".join([super().__repr__(), *lines, *more])

    def _to_record(self) -> Record:
        return {
            "settings": asdict(self.settings),
            "complete": self.complete,
            "n_subsets": self.n_subsets,
            "n_ruled_out": self.n_ruled_out,
            "subsets": self.subsets,
            "errors": self.errors,
            "constant_error": self.constant_error,
            "feature_names": self.feature_names,
            "constant_columns": self.constant_columns,
            "turned_columns": self.turned_columns,
            "target": target_record(self.target),
            **index_record(self.listed_features.index),
            "listed_values": self.listed_features.values,
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        fields = _stored_subsets(record)
        names, subsets = fields["feature_names"], fields["subsets"]
        target = stored_target(record["target"])
        listed_names = tuple(names[column] for column in np.unique(subsets))
        values = stored_numbers(record, "listed_values", len(target), len(listed_names))
        constant = stored_positions(record, "constant_columns", None, below=len(names))
        turned = stored_positions(record, "turned_columns", None, below=len(names))
        return cls(
            **fields,
            errors=stored_numbers(record, "errors", len(subsets)),
            constant_error=stored_value(record, "constant_error", float),
            n_subsets=stored_value(record, "n_subsets", int),
            n_ruled_out=record["n_ruled_out"] and stored_value(record, "n_ruled_out", int),
            complete=stored_value(record, "complete", bool),
            target=target,
            constant_columns=tuple(constant.tolist()),
            turned_columns=tuple(turned.tolist()),
            listed_features=Features(values, listed_names, stored_index(record, len(target))),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ResampledResult(Result):
    """The best subsets of one search, rerun on parts of the rows."""

    subsets: NDArray[np.intp]
    """One row of ascending column positions in X for each rerun."""
    feature_names: tuple[str, ...]
    """The names of all of X's columns."""
    settings: SearchSettings
    n_samples: int
    n_subjects: int
    """How many units were resampled: subjects, or else rows."""
    seed: int
    """Give it as `rng` to draw the same rows."""

    @property
    def _units(self) -> str:
        return f"{self.n_subjects:,} {'rows' if self.n_subjects == self.n_samples else 'subjects'}"

    def _to_record(self) -> Record:
        return {
            "settings": asdict(self.settings),
            "feature_names": self.feature_names,
            "n_samples": self.n_samples,
            "n_subjects": self.n_subjects,
            "seed": str(self.seed),
            "subsets": self.subsets,
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        return cls(**cls._stored_fields(record))

    @classmethod
    def _stored_fields(cls, record: Record) -> Record:
        return _stored_subsets(record) | {
            "n_samples": stored_value(record, "n_samples", int),
            "n_subjects": stored_value(record, "n_subjects", int),
            "seed": int(stored_value(record, "seed", str)),
        }


def _stored_subsets(record: Record) -> Record:
    names = stored_names(record, "feature_names")
    settings = SearchSettings._from_record(record["settings"], len(names))
    subsets = stored_positions(record, "subsets", None, settings.size, below=len(names))
    return {"feature_names": names, "settings": settings, "subsets": subsets}
