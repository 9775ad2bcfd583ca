"""Placing new rows in a finished study. They take its scaling and adjustment as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap import loading
from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.labels import Labels, distinct_ids, level_text
from simmap._core.scaler import Scaler
from simmap._core.wording import quoted
from simmap.loading._names import loose
from simmap.maps import SimilarityMap
from simmap.search import SearchResult
from simmap.search._adjustment import Covariates
from simmap.search._design import Design
from simmap.search._predictor import Predictor
from simmap.search._resampling import Rows, group_means
from simmap.targets import GradedTarget, LabelledTarget

N_NEAREST = 3
NOTABLE_SDS = 2
# A row is unusual if its nearest sample is this many times further than 95% of the study's own are.
UNUSUAL_FACTOR = 2
MOST_YARDSTICK_ROWS = 2000


@dataclass(frozen=True, eq=False)
class NewRows:
    """New rows' values of the best subset, adjusted as the study's own were."""

    design: Design
    """Of the best subset's columns alone."""
    best: SearchResult
    features: Features

    @classmethod
    def read(
        cls, source: Any, design: Design, best: SearchResult, settings: Mapping[str, Any]
    ) -> Self:
        names, covariates = list(design.given.names), design.covariates.columns
        numbers = [name for name, column in covariates.items() if column.dtype.kind == "f"]
        categories = [name for name in covariates if name not in numbers]
        whose = [design.subjects.labels.name] * design.within
        frame = loading.read_new_rows(source, settings, names + numbers, categories + whose)
        for name in categories:
            levels = np.unique(covariates[name]).tolist()
            spellings = {loose(level): level for level in levels}
            frame[name] = [c if c in levels else spellings.get(loose(c), c) for c in frame[name]]
        values, terms = frame[names].to_numpy(np.float64), np.empty((len(frame), 0))
        if covariates:
            terms = design.covariates.terms(Covariates.of(frame[list(covariates)]))
        if design.within:
            values, terms = np.split(
                _centred(design, np.hstack([values, terms]), frame[whose[0]]), [len(names)], axis=1
            )
        if covariates:
            values = design.adjustment(slice(None)).apply(terms, values)
        return cls(design, best, Features(values, tuple(names), frame.index))

    def to_frame(self) -> pd.DataFrame:
        predictor, target = Predictor.of(self.best), self.best.target
        scaled = predictor.scaled(self.features.values)
        nearest = self._nearest(predictor, scaled)
        columns: dict[str, Any] = {"prediction": None, "score": np.nan}
        if isinstance(target, LabelledTarget):
            evidence = predictor.evidence(scaled)
            predicted = predictor.predicted(evidence)
            columns["score"] = as_scores(evidence)
            columns["prediction"] = as_labels(target, predicted)
            if evidence.shape[1] > 2:
                names = (f"score_{level_text(level)}" for level in target.labels.levels)
                columns |= dict(zip(names, evidence.T, strict=True))
        ids = distinct_ids(self.design.given.row_labels)
        columns["nearest"] = ["; ".join(ids[row] for row in rows) for rows in nearest.tolist()]
        columns["set_apart_by"], columns["unusual"] = self._how_unusual()
        columns["position"] = np.argsort(self.best.map().order)[
            self._neighbours(predictor, scaled, nearest)
        ]
        return pd.DataFrame(columns, index=self.features.index)

    def map(self) -> SimilarityMap:
        """The best subset's map with the new rows in it, each right after its `position`."""
        own, placed = self.best.map(), self.to_frame()
        turned = self.best.directions[self.best.subsets[0]] < 0
        scaled = Scaler.fit(own.original.values, own.scale).apply_within_range(self.features.values)
        scaled = Features(scaled, ()).turned(turned).values
        index = pd.Index([*own.features.row_labels, *self.features.row_labels])
        n_own, beside = len(own), placed["position"].to_numpy()
        rows = np.concatenate([np.arange(n_own), own.order[beside]])
        return replace(
            own,
            features=Features(np.vstack([own.features.values, scaled]), own.features.names, index),
            original=Features(
                np.vstack([own.original.values, self.features.values]), own.features.names, index
            ),
            order=np.insert(own.order, beside + 1, n_own + np.arange(len(beside))),
            keys=tuple(key.take(rows) for key in own.keys),
        )

    def _nearest(self, predictor: Predictor, scaled: Floats) -> Rows:
        return np.vstack(
            [
                np.argsort(predictor.between(some, predictor.rows), axis=1, kind="stable")[
                    :, :N_NEAREST
                ]
                for some in predictor.in_pieces(scaled)
            ]
        )

    def _neighbours(self, predictor: Predictor, scaled: Floats, nearest: Rows) -> Rows:
        """The sample that each row is drawn beside: the nearest among those with its prediction."""
        target = predictor.target
        if not isinstance(target, LabelledTarget):
            return nearest[:, 0]
        found = []
        for some in predictor.in_pieces(scaled):
            gaps = np.abs(predictor.predicted(predictor.evidence(some))[:, None] - predictor.known)
            is_candidate = gaps == gaps.min(axis=1, keepdims=True)
            found.append(
                np.where(is_candidate, predictor.between(some, predictor.rows), np.inf).argmin(
                    axis=1
                )
            )
        return np.concatenate(found)

    def _how_unusual(self) -> tuple[list[str], NDArray[np.bool_]]:
        """On unclipped values, since a map holds new rows to the range that it knows."""
        from scipy.spatial import KDTree

        own = self.best.subset_features(0)
        tamed = own.winsorized(self.best.settings.n_winsorized).values
        middle, spread = np.median(tamed, axis=0), tamed.std(axis=0)
        known, new = ((values - middle) / spread for values in (own.values, self.features.values))
        tree, owners = KDTree(known), self.design.subjects.codes
        some = np.arange(0, len(known), 1 + len(known) // MOST_YARDSTICK_ROWS)
        # A subject's own other rows would make every stranger look far away.
        gaps, rows = tree.query(known[some], np.bincount(owners).max() + 1)
        usual = np.where(owners[rows] != owners[some, None], gaps, np.inf).min(axis=1)
        reach = max(UNUSUAL_FACTOR * np.quantile(usual, 0.95), 1.0)
        apart = []
        for scores in new:
            order = np.argsort(-np.abs(scores), kind="stable")
            shown = order[: np.count_nonzero(np.abs(scores) >= NOTABLE_SDS)]
            apart.append(", ".join(f"{own.names[at]} {scores[at]:+.1f} SD" for at in shown))
        return apart, tree.query(new)[0] > reach


def as_labels(target: LabelledTarget, predicted: Floats) -> NDArray[Any]:
    """What `Predictor.predicted` gives, as the user's own classes or scores."""
    is_number = isinstance(target, GradedTarget) and target.labels.are_numbers
    return predicted if is_number else target.labels.levels[predicted.round().astype(np.intp)]


def as_scores(evidence: Floats) -> Floats:
    """One figure a row: the evidence for the second of two classes, or else the strongest."""
    return evidence[:, 1] if evidence.shape[1] == 2 else np.nanmax(evidence, axis=1)


def _centred(design: Design, values: Floats, subjects: pd.Series) -> Floats:
    """Less the mean of the subject's rows in the study or, for a stranger, among the new rows."""
    own = design.given.values
    if design.covariates:
        own = np.hstack([own, design.covariates.terms()])
    names = map(level_text, design.subjects.labels.levels)
    known = dict(zip(names, group_means(own, design.subjects.codes), strict=True))
    new = Labels.from_values(subjects.to_numpy(), "subjects")
    means = group_means(values, new.codes)
    for code, name in enumerate(new.levels):
        if name in known:
            means[code] = known[name]
        elif new.counts[code] == 1:
            raise InputError(
                f"The study compares each subject with itself, and {quoted(name)} is not in it and "
                "has one row. Give two or more rows of that subject together."
            )
    return values - means[new.codes]
