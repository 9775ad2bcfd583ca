"""The held-out score of a whole study: each fold makes its own choice of size and metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.storage import (
    Record,
    stored_names,
    stored_numbers,
    stored_positions,
    stored_value,
)
from simmap.search import HeldOutResult
from simmap.search._held_out import Folds, Trial
from simmap.search._plan import Search
from simmap.search._resampling import Rows
from simmap.search._scoring import label_scores
from simmap.study._choice import chosen, n_independent
from simmap.targets import ClassTarget

if TYPE_CHECKING:
    import pandas as pd


N_REWEIGHTINGS, AT_A_TIME = 400, 100
# Folds share most of their searched rows, so their scores vary together, which reweighting the
# scored subjects does not see. bench/calibrate_study.py checks the coverage that this gives.
VARIANCE_INFLATION = 1.5
Z_95 = 1.96


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HeldOutChoice(HeldOutResult):
    """A study's `held_out`. `subsets` may differ in size, and `settings` are those of its best."""

    KIND = "held-out choice"

    metrics: tuple[str, ...]
    """The metric that each fold chose."""
    interval: tuple[float, float]
    """95%, for `score`."""
    folds: Rows
    """Each row's fold."""
    evidence: Floats
    """How much each row, while held out, spoke for each class or for a high score. Under a matrix
    target it has no columns."""
    predicted: Floats
    """Each row's predicted class, as its position among the classes, or predicted score."""

    @classmethod
    def of(cls, best: Search, folds: Folds, trials: Sequence[Sequence[Trial]]) -> Self:
        design, picks = folds.design, []
        for number, each in enumerate(trials):
            results, predictors = [t.result for t in each], [t.predictor for t in each]
            n_units = n_independent(design, folds.split(number)[0])
            picks.append(each[chosen(results, predictors, n_units)])
        fields = folds.summed_up(best, picks)
        width = 0 if picks[0].evidence is None else picks[0].evidence.shape[1]
        evidence, predicted = np.empty((len(folds.numbers), width)), np.zeros(len(folds.numbers))
        for number, pick in enumerate(picks if width else ()):
            assert pick.evidence is not None
            held = folds.split(number)[1]
            evidence[held] = pick.evidence
            predicted[held] = pick.predictor.predicted(pick.evidence)
        return cls(
            **fields,
            metrics=tuple(pick.result.settings.metric for pick in picks),
            interval=_interval(folds, evidence, fields["scores"]),
            folds=folds.numbers,
            evidence=evidence,
            predicted=predicted,
        )

    @property
    def summary(self) -> str:
        """One line: the score and its interval."""
        low, high = self.interval
        return (
            f"held-out {self.measure} {self.score:.3f} (95% interval {low:.2f} to {high:.2f}; "
            f"chance is {self.chance:g}; {len(self.scores)} folds of {self._units})"
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row a fold: its `score`, and the `features` and `metric` chosen without it."""
        return super().to_frame().assign(metric=self.metrics)

    def _to_record(self) -> Record:
        own = {name: getattr(self, name) for name in ("metrics", "interval", "folds", "predicted")}
        evidence = np.where(np.isnan(self.evidence), np.array(None), self.evidence)
        return super()._to_record() | own | {"evidence": evidence}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        n_folds, n_rows = len(record["subsets"]), stored_value(record, "n_samples", int)
        below = len(record["feature_names"])
        subsets = [
            stored_positions({"subsets": s}, "subsets", None, below=below)
            for s in record["subsets"]
        ]
        # The base class takes subsets of one size.
        alike = record | {"subsets": [[0] * record["settings"]["size"]] * n_folds}
        fields: Record = {**cls._stored_fields(alike), "subsets": subsets}
        low, high = stored_numbers(record, "interval", 2).tolist()
        return cls(
            **fields,
            metrics=stored_names(record, "metrics"),
            interval=(low, high),
            folds=stored_positions(record, "folds", n_rows, below=n_folds),
            evidence=np.array(record["evidence"], np.float64).reshape(
                n_rows, -1 if record["evidence"][0] else 0
            ),
            predicted=stored_numbers(record, "predicted", n_rows),
        )


def _interval(folds: Folds, evidence: Floats, scores: Floats) -> tuple[float, float]:
    design, score = folds.design, float(np.nanmean(scores))
    scored, n_units = np.flatnonzero(~np.isnan(scores)), float(n_independent(design))
    if evidence.shape[1]:
        rng, means = np.random.default_rng([folds.seed, 1]), []
        for _ in range(N_REWEIGHTINGS // AT_A_TIME):
            # A bootstrap with smooth weights, under which no fold loses a class.
            weights = rng.exponential(size=(AT_A_TIME, len(design.subjects)))
            each = [
                label_scores(design, held, evidence[held], weights[:, design.subjects.codes[held]])
                for held in (folds.split(number)[1] for number in scored.tolist())
            ]
            means.append(np.mean(each, axis=0))
        # With m subjects of a class in a fold, they understate a variance by (m - 1)/(m + 1).
        per_cell = max(len(design.subjects) / len(folds) / max(evidence.shape[1], 2), 1.5)
        variance = float(np.var(means)) * (per_cell + 1) / (per_cell - 1)
    else:
        variance = float(np.var(scores[scored])) / max(len(scored) - 3, 0.1)
    variance *= VARIANCE_INFLATION
    if not isinstance(design.target, ClassTarget):
        score = float(np.clip(score, -0.999, 0.999))
        error = max(np.sqrt(variance) / (1 - score**2), 1 / np.sqrt(max(n_units - 3, 1)))
        low, high = np.tanh(np.arctanh(score) + Z_95 * error * np.array([-1, 1]))
        return float(low), float(high)
    if not design.within:
        # An AUC rests mostly on its smaller class. Equal classes count in full.
        sizes = np.bincount(design.target.labels.codes[design.subjects.first_rows])
        n_units = len(sizes) ** 2 / np.sum(1 / np.maximum(sizes, 1))
    # Wilson's interval, which keeps a width at an AUC of 1, where reweighting changes nothing.
    n = min(score * (1 - score) / variance, n_units) if variance > 0 and 0 < score < 1 else n_units
    shift, width = (
        Z_95**2 / (2 * n),
        Z_95 * np.sqrt(score * (1 - score) / n + (Z_95 / (2 * n)) ** 2),
    )
    return float(max(score + shift - width, 0) / (1 + 2 * shift)), float(
        min((score + shift + width) / (1 + 2 * shift), 1)
    )
