"""What `simmap search` prints and writes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simmap._core.export import write_csv
from simmap.search import (
    HeldOutResult,
    PermutationResult,
    SearchResult,
    StabilityResult,
    save_results,
)

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Findings:
    """One search, with the tests on it that have finished."""

    result: SearchResult
    permutations: PermutationResult | None = None
    stability: StabilityResult | None = None
    held_out: HeldOutResult | None = None

    @property
    def tests(self) -> list[PermutationResult | StabilityResult | HeldOutResult]:
        return [test for test in (self.permutations, self.held_out, self.stability) if test]

    def as_text(self) -> str:
        result = self.result
        lines = [result.summary, "  rank  error     features"]
        for rank, (error, names) in enumerate(zip(result.errors, result.names, strict=True), 1):
            lines.append(f"  {rank:>4}  {_error_text(error)}  {' + '.join(names)}")
        lines.append(f"        {_error_text(result.constant_error)}  (a constant map)")
        if self.permutations is None:
            lines.append("  not tested against chance")
        return "\n".join([*lines, *(f"  {test.summary}" for test in self.tests)])

    def as_json(self) -> dict[str, Any]:
        result = self.result
        include = [result.feature_names[column] for column in result.settings.include]
        record = {
            **asdict(result.settings),
            "include": include,
            "exact": result.exact,
            "complete": result.complete,
            "n_subsets": result.n_subsets,
            "constant_error": result.constant_error,
            "subsets": [
                {"features": names, "error": error}
                for names, error in zip(result.names, result.errors, strict=True)
            ],
            "tested_against_chance": self.permutations is not None,
        }
        if test := self.permutations:
            record["p_value"] = test.p_value
            record["permutations"] = _fields(
                test, "n_permutations", "n_subjects", "n_strata", "seed"
            )
        if held_out := self.held_out:
            record["held_out"] = _fields(held_out, "measure", "score", "chance", "scores", "seed")
        if stability := self.stability:
            record["stability"] = _fields(stability, "n_resamples", "chosen", "seed")
        return record

    def as_frame(self) -> "pd.DataFrame":
        """One row a subset. The tests are of the best, so they stand in its row alone."""
        import pandas as pd

        result = self.result
        subsets = result.to_frame()
        about = pd.DataFrame(
            {"metric": result.settings.metric, "size": result.settings.size, "exact": result.exact},
            index=subsets.index,
        ).assign(rank=subsets.index + 1, error=subsets.pop("error"))
        if self.permutations:
            about.loc[0, "p_value"] = self.permutations.p_value
        if self.held_out:
            about.loc[0, "held_out_score"] = self.held_out.score
        return about.join(subsets)


def _fields(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def _error_text(error: float) -> str:
    return f"{error:.6f}" if error == 0 or 1e-3 <= error < 1e6 else f"{error:.6e}"


def write_outputs(findings: Sequence[Findings], outputs: Sequence[Path], plot: Path | None) -> None:
    for path in outputs:
        if path.suffix.lower() == ".csv":
            import pandas as pd

            write_csv(pd.concat(each.as_frame() for each in findings), path)
        else:
            save_results([part for each in findings for part in (each.result, *each.tests)], path)
    if plot is not None:
        from simmap.plot import save, search_summary

        figure = search_summary(
            [each.result for each in findings],
            permutations=[each.permutations for each in findings if each.permutations],
            stabilities=[each.stability for each in findings if each.stability],
        )
        save(figure, plot)
