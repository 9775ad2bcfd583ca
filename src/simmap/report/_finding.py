"""A study's finding in words that need no statistics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from simmap._core.labels import Labels, class_name, level_text
from simmap._core.wording import counted, listed
from simmap.study import Study
from simmap.study._printout import LEVEL
from simmap.targets import ClassTarget, LabelledTarget


@dataclass(frozen=True)
class Finding:
    study: Study

    @cached_property
    def effects(self) -> pd.DataFrame | None:
        return None if self.study.stand_ins is None else self.study.effects()

    @cached_property
    def features(self) -> list[dict[Any, Any]]:
        """Each chosen feature's effects, with its `name` and `column`: the largest first."""
        if self.effects is None:
            return []
        rows = [
            row | {"name": self.effects.index[column], "column": column}
            for column, row in enumerate(self.effects.to_dict("records"))
        ]
        return sorted(rows, key=lambda row: (row["passenger"], -abs(row["effect_size"])))

    @property
    def labels(self) -> Labels | None:
        return getattr(self.study.design.target, "labels", None)

    @property
    def has_classes(self) -> bool:
        return isinstance(self.study.design.target, ClassTarget)

    @property
    def unit(self) -> str:
        """What was shuffled and held out."""
        design = self.study.design
        return "subject" if len(design.subjects) < design.given.n_samples else "sample"

    @property
    def is_beyond_chance(self) -> bool:
        return self.study.p_value is not None and self.study.p_value <= LEVEL

    @property
    def is_testable(self) -> bool:
        """Whether there were shuffles enough for any result to pass."""
        return self.study.p_value is not None and self._n_shuffles + 1 >= 1 / LEVEL

    @property
    def _n_shuffles(self) -> int:
        return self.study.tests[0].n_permutations

    @property
    def headline(self) -> str:
        if self.effects is None:
            return "The search was stopped early, so there is no finding yet."
        if not self.is_testable:
            return f"These features may {self._do(many=True)}, but chance is not ruled out."
        if not self.is_beyond_chance:
            return f"No features were found that {self._do(many=True)} better than chance would."
        needed = [row["name"] for row in self.features if not row["passenger"]]
        if not needed:
            return f"The features {self._do(many=True)}, but none is shown to be needed."
        return f"{listed(needed, 20)} {self._do(many=len(needed) > 1)}."

    def _do(self, *, many: bool) -> str:
        s, labels = "" if many else "s", self.labels
        if labels is None:
            return f"follow{s} the given distances"
        if not self.has_classes:
            return f"follow{s} {'changes in ' * self.study.design.within}{labels.name}"
        if len(labels.levels) == 2:
            return f"help{s} to tell {class_name(labels, 1)} from {class_name(labels, 0)}"
        return f"help{s} to tell the {len(labels.levels)} classes of {labels.name} apart"

    def direction(self, row: dict[Any, Any]) -> str:
        """What follows a feature's name."""
        if row["ci_low"] < 0 < row["ci_high"]:
            return "shows no clear direction by itself"
        return "is " * self.has_classes + row["direction"]

    def medians(self, row: dict[Any, Any]) -> str:
        """ "1.2 in patient, 0.4 in control"; nothing without classes."""
        if not self.has_classes or self.labels is None:
            return ""
        return ", ".join(
            f"{number(row[f'median_{level_text(level)}'])} in {class_name(self.labels, code)}"
            for code, level in enumerate(self.labels.levels)
        )

    def contrast(self, row: dict[Any, Any]) -> str:
        """The second of two classes, which a direction speaks of, against the first."""
        assert self.labels is not None
        first, second = (row[f"median_{level_text(level)}"] for level in self.labels.levels)
        return f"median {number(second)}, against {number(first)}"

    @property
    def on_new_subjects(self) -> str:
        held_out, labels = self.study.held_out, self.labels
        if held_out is None:
            return f"Not measured. Expect less on new {self.unit}s than this page shows."
        low, high = held_out.interval
        figure = f"{signed(held_out.score)}, 95% interval {signed(low)} to {signed(high)}"
        unseen = f"For {self.unit}s that the search never saw"
        if labels is not None and self.has_classes:
            pair = "a class and one of the others"
            if len(labels.levels) == 2:
                pair = f"{class_name(labels, 1)} and one of {class_name(labels, 0)}"
            text = (
                f"{unseen}: given one sample of {pair}, it ranks them the right way round "
                f"{held_out.score:.0%} of the time (AUC {figure}). Guessing gives 50%."
            )
        else:
            change = "changes in " * self.study.design.within
            truth = "given distances" if labels is None else f"true {change}{labels.name}"
            text = (
                f"{unseen}, its predictions agree with the {truth} at a rank correlation of "
                f"{figure}. Guessing gives 0, and a perfect order 1."
            )
        return text + " This cannot be told from guessing." * (low <= held_out.chance <= high)

    @property
    def against_chance(self) -> str:
        study = self.study
        if study.n_as_good is None:
            return "Not tested. The best of many combinations looks good even on noise."
        answer = "Yes." if self.is_beyond_chance else "No."
        return (
            f"{answer if self.is_testable else 'Too few shuffles to tell.'} With the labels "
            f"shuffled, the search did as well in {study.n_as_good:,} of "
            f"{counted(self._n_shuffles, 'run')} (p = {study.p_value:.3g}). "
            "That allows for every combination that was tried."
        )

    @property
    def allowed_for(self) -> str:
        study, design = self.study, self.study.design
        names = list(design.covariates.columns)
        text = "No other column. If age or sex goes with the label, the features may follow that."
        if design.within:
            text = "No other column. The features may follow whatever else changed meanwhile."
        if names:
            text = f"Adjusted for {listed(names, 20)}, so the figures compare like with like."
        if study.covariates_score is not None and study.held_out is not None:
            text += (
                f" With no feature, {listed(names, 20)} alone would give a held-out "
                f"{study.held_out.measure} of {signed(study.covariates_score)}. The figures above "
                "do not draw on that."
            )
        if design.within:
            return f"{text} Each subject is compared only with itself."
        if self.unit == "subject":
            return f"{text} Each subject's rows are kept together, and count as one in the tests."
        return f"{text} Each row is taken to be of a different subject."

    @cached_property
    def confusion(self) -> "pd.DataFrame | None":
        """How many held-out rows of each class were taken for each."""
        target, held_out = self.study.design.target, self.study.held_out
        if held_out is None or not (self.has_classes and isinstance(target, LabelledTarget)):
            return None
        codes = range(len(target.labels.levels))
        counts = pd.crosstab(target.labels.codes, held_out.predicted.astype(int))
        names = [class_name(target.labels, code) for code in codes]
        counts = counts.reindex(index=codes, columns=codes, fill_value=0)
        return pd.DataFrame(counts.to_numpy(), names, names)


def signed(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def number(value: float) -> str:
    """Four figures, with an exponent only where the digits would be hard to count."""
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return text.replace("-", "−")
