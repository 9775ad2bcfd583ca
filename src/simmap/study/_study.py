"""A finished study."""

from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import pandas as pd

from simmap._core import notes as note_kinds
from simmap._core.errors import InputError, check_count
from simmap._core.features import Features
from simmap._core.files import PathLike, check_output
from simmap._core.labels import class_name
from simmap._core.notes import Note, option
from simmap._core.results import FORMAT, NOT_MATHS, Result, Settings, notebook_html, restored
from simmap._core.storage import Record, stored_numbers, stored_value, write_document
from simmap._core.stored_rows import labels_record, stored_labels, stored_target, target_record
from simmap.loading import Dataset
from simmap.loading._new_rows import check_saved
from simmap.maps import SimilarityMap
from simmap.search import HeldOutResult, PermutationResult, SearchResult, StabilityResult
from simmap.search._adjustment import Covariates
from simmap.search._design import Design
from simmap.search._resampling import Subjects
from simmap.study import _printout as printout
from simmap.study._effects import CAVEAT, effects_of
from simmap.study._placing import NewRows, as_labels, as_scores
from simmap.study._stand_ins import StandIns
from simmap.study._validation import HeldOutChoice
from simmap.targets import ClassTarget, LabelledTarget

# The fields that hold a result for each search, by that result's kind.
_PARTS = {
    "search": "searches",
    "permutation test": "tests",
    "held-out score": "scores",
    "stability": "stabilities",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """What `run_study` found. Report `best`, `p_value`, `held_out` and `effects()`.

    Attributes:
        searches: One `SearchResult` for each metric and size, on the adjusted features.
        explained: For each, the share of the label's variance that its best map explains.
        held_out: The held-out score, the choice of size and metric included; None without folds.
        covariates_score: The same score from the covariates alone; None without any.
        tests, scores, stabilities: Each search's own permutation test, held-out score and
            stability, where run. They do not allow for the choice among the searches.
        notes: What was used, set aside and assumed, the dataset's notes first.
        data: The dataset; None in a study that was opened from a file.
    """

    KIND = "study"

    name: str
    settings: Settings
    table_settings: Settings
    searches: tuple[SearchResult, ...]
    explained: tuple[float, ...]
    choice: int
    notes: tuple[Note, ...]
    design: Design
    data: Dataset | None = None
    stand_ins: StandIns | None = None
    n_as_good: int | None = None
    held_out: HeldOutChoice | None = None
    covariates_score: float | None = None
    tests: tuple[PermutationResult, ...] = ()
    scores: tuple[HeldOutResult, ...] = ()
    stabilities: tuple[StabilityResult, ...] = ()

    @property
    def best(self) -> SearchResult:
        """The search whose first subset is the study's answer."""
        return self.searches[self.choice]

    @property
    def p_value(self) -> float | None:
        """One for all the sizes, metrics and subsets that were tried; None without shuffles."""
        if self.n_as_good is None:
            return None
        return (self.n_as_good + 1) / (self.tests[0].n_permutations + 1)

    @property
    def stability(self) -> StabilityResult | None:
        """How often halves of the subjects choose each feature, at the best size and metric."""
        return self.parts_of(self.best).get("stability")

    def parts_of(self, search: SearchResult) -> dict[str, Any]:
        """The tests of one search alone, by their kind."""
        question = search.settings.metric, search.settings.size
        parts: list[Any] = [*self.tests, *self.scores, *self.stabilities]
        return {p.KIND: p for p in parts if (p.settings.metric, p.settings.size) == question}

    @cached_property
    def chosen(self) -> Design:
        """The design with the best subset's columns alone: `given` has them in their own units."""
        return self.design if self.data is None else self.design.on_columns(self.best.subsets[0])

    def effects(self) -> pd.DataFrame:
        """What each chosen feature does. It is estimated on the rows that chose it, so leans high.

        Returns:
            A frame indexed by feature: its `direction`; each class's median in its own units, or
            its `rank_correlation`; `effect_size` (named in `.attrs["measure"]`, and adjusted as
            the study was) from `ci_low` to `ci_high`; the `error_increase` without it; whether it
            is a `passenger`; its `near_copies`; and the `stand_ins` that could replace it.
        """
        if self.stand_ins is None:
            raise InputError("The searches of this study did not finish, so it has no effects.")
        return effects_of(
            self.chosen, np.arange(self.best.settings.size), self.best, self.stand_ins
        )

    def predictions(self) -> pd.DataFrame:
        """What was predicted of each row while its subject was held out.

        Returns:
            A frame of each row's `subject`, `fold`, `truth`, `prediction` and `score`, the last
            two as in `place`. Scores compare only within a fold.
        """
        held_out, target = self.held_out, self.design.target
        if held_out is None or not isinstance(target, LabelledTarget):
            raise InputError(f"Predictions need classes or scores, and {option('n_folds', 5)}.")
        columns = {
            "subject": self.design.subjects.labels.values,
            "fold": held_out.folds,
            "truth": target.labels.values,
            "prediction": as_labels(target, held_out.predicted),
            "score": as_scores(held_out.evidence),
        }
        return pd.DataFrame(columns, index=self.design.given.index)

    def place(
        self,
        new_rows: Any,
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        header_row: int | None = None,
    ) -> pd.DataFrame:
        """Judge new rows by the study's own scaling, adjustment and map, none of which they move.

        Args:
            new_rows: A path, a frame or one row, with the chosen features and any covariates.
            encoding: As in `read_table`, like `decimal` and `header_row`, for a file that differs
                in these from the study's own.

        Returns:
            A frame with a row for each: the `prediction`; its `score`, which is positive for the
            second of two classes and rises with a graded label; the `nearest` samples; the
            features that it is `set_apart_by`; whether it is `unusual`, and so unlike anything
            that the prediction rests on; and its `position` among the rows of the map.
        """
        settings = self._reading(encoding=encoding, decimal=decimal, header_row=header_row)
        return NewRows.read(new_rows, self.chosen, self.best, settings).to_frame()

    def _reading(self, **form: Any) -> Settings:
        told = {name: value for name, value in form.items() if value is not None}
        return Settings(**{**self.table_settings, **told})

    @property
    def score_meaning(self) -> str:
        """How to read the `score` of `place` and `predictions`."""
        target = self.design.target
        if not isinstance(target, LabelledTarget):
            return "A target matrix gives no prediction, only the nearest samples."
        if not isinstance(target, ClassTarget):
            what = "the change in " * self.design.within + target.labels.name
            return f"The prediction is of {what}, and the score rises with it."
        if len(target.labels.levels) > 2:
            return "The score says how clearly a row is of its predicted class."
        low, high = (class_name(target.labels, code) for code in (0, 1))
        return f"A score above 0 speaks for {high}, and one below 0 for {low}."

    def map(self, new_rows: Any = None) -> SimilarityMap:
        """The best subset's map, sorted by the label.

        Returns:
            The map. Any `new_rows` follow the study's own in `features`, and are sorted in among
            them by their predictions.
        """
        if new_rows is None:
            return self.best.map()
        return NewRows.read(new_rows, self.chosen, self.best, self.table_settings).map()

    def write_report(
        self, path: PathLike, *, title: str | None = None, order_by: Any = None
    ) -> None:
        """Write the study as one HTML page: see `simmap.report.write_report`."""
        resolve_name("simmap.report:write_report")(path, self, title=title, order_by=order_by)

    def to_frame(self) -> pd.DataFrame:
        """One row for each listed subset of each search; `chosen` marks the study's answer."""
        return printout.as_frame(self)

    def to_dict(self) -> dict[str, Any]:
        """The study as `searches`, `best` and `notes`, ready for JSON. It has no rows."""
        return printout.as_plain(self)

    @property
    def summary(self) -> str:
        """One line: the chosen features, the p-value and the held-out score."""
        tests = [] if self.p_value is None else [f"p = {self.p_value:.3g}"]
        if self.held_out is not None:
            tests.append(f"held-out {self.held_out.measure} {self.held_out.score:.2f}")
        return "; ".join(
            [f"{' + '.join(self.best.names[0])} ({self.best.settings.metric})", *tests]
        )

    def __repr__(self) -> str:
        return printout.as_text(self)

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, printout.verdict(self)))
        effects = "" if self.stand_ins is None else notebook_html(CAVEAT, self.effects())
        return f'<p class="{NOT_MATHS}">{lines}</p>{effects}'

    def save(self, path: PathLike) -> None:
        """Write JSON that `simmap.load_result` opens without the table.

        It holds each row's id, subject, label, covariates and values of the listed features, so
        share it only as you would share the data.
        """
        check_output(path, () if self.data is None else self.data.inputs)
        write_document(path, FORMAT, {"kind": self.KIND, **self._to_record()})

    def _to_record(self) -> Record:
        design = self.chosen
        parts = [part for each in self.searches for part in (each, *self.parts_of(each).values())]
        return {
            "results": [{"kind": part.KIND, **part._to_record()} for part in parts],
            **{
                name: getattr(self, name)
                for name in ("name", "explained", "choice", "n_as_good", "covariates_score")
            },
            "settings": {**self.settings, "rng": str(self.settings.rng)},
            "table_settings": dict(self.table_settings),
            "notes": [[note, note.category and note.category.__name__] for note in self.notes],
            "stand_ins": self.stand_ins and asdict(self.stand_ins),
            "held_out": self.held_out and self.held_out._to_record(),
            "values": design.given.values,
            "target": target_record(design.given_target) if design.within else None,
            "subjects": labels_record(design.subjects.labels),
            "strata": design.strata and labels_record(design.strata),
            "covariates": dict(design.covariates.columns),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        results = [restored(each) for each in stored_value(record, "results", list)]
        parts: Record = {
            name: tuple(r for r in results if kind == r.KIND) for kind, name in _PARTS.items()
        }
        choice = check_count("choice", record["choice"], 0, len(parts["searches"]) - 1)
        best: SearchResult = parts["searches"][choice]
        n_rows = len(best.target)
        values = stored_numbers(record, "values", n_rows, best.settings.size)
        given = Features(values, best.names[0], best.listed_features.index)
        covariates = Covariates.of(stored_value(record, "covariates", dict))
        if any(column.shape != (n_rows,) for column in covariates.columns.values()):
            raise ValueError("'covariates' has the wrong length")
        design = Design(
            given,
            stored_target(record["target"]) if record["target"] else best.target,
            Subjects.of(given, stored_labels(record["subjects"], n_rows)),
            record["strata"] and stored_labels(record["strata"], n_rows),
            covariates,
            within=bool(record["target"]),
        )
        settings: Record = {
            k: tuple(v) if isinstance(v, list) else v for k, v in record["settings"].items()
        }
        study = cls(
            **parts,
            name=stored_value(record, "name", str),
            settings=Settings(**settings | {"rng": int(settings["rng"])}),
            table_settings=Settings(**record["table_settings"]),
            explained=tuple(stored_numbers(record, "explained", len(parts["searches"])).tolist()),
            choice=choice,
            notes=tuple(
                Note(text, kind and getattr(note_kinds, kind)) for text, kind in record["notes"]
            ),
            design=design,
            stand_ins=record["stand_ins"] and StandIns(**record["stand_ins"]),
            n_as_good=record["n_as_good"] and stored_value(record, "n_as_good", int),
            held_out=record["held_out"] and HeldOutChoice._from_record(record["held_out"]),
            covariates_score=record["covariates_score"]
            and stored_value(record, "covariates_score", float),
        )
        study._check_restored()
        return study

    def _check_restored(self) -> None:
        """Parts that do not fit together must fail now, while the file can be blamed."""
        if self.n_as_good is not None:
            check_count("n_as_good", self.n_as_good, 0, self.tests[0].n_permutations)
        if self.held_out is not None and len(self.held_out.folds) != len(self.design.target):
            raise ValueError("'held_out' has the wrong length")
        check_saved(self.table_settings)
        repr(self)
