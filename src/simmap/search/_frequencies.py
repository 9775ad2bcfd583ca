"""Would other subjects have led to the same features?"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import check_count
from simmap._core.features import TableLike
from simmap._core.labels import read_only
from simmap._core.progress import Progress
from simmap._core.seeds import RngLike, draw_seed
from simmap._core.wording import YEAR
from simmap.search._batches import Client, Running
from simmap.search._design import Design
from simmap.search._estimate import Reruns, check_time, time_limit
from simmap.search._plan import Search, rebuilt
from simmap.search._resampling import Subjects, usable_draw
from simmap.search._result import ResampledResult
from simmap.search._search_options import takes_search_options
from simmap.targets import Target

if TYPE_CHECKING:
    import pandas as pd

MAX_RESAMPLES = 1_000_000
FEATURES_IN_SUMMARY = 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StabilityResult(ResampledResult):
    """The best subset of each half-sample. Made by `stability`."""

    KIND = "stability"

    @property
    def n_resamples(self) -> int:
        return len(self.subsets)

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """For each column of X, the share of resamples whose best subset holds it."""
        counts = np.bincount(self.subsets.ravel(), minlength=len(self.feature_names))
        return counts / self.n_resamples

    @property
    def chosen(self) -> dict[str, float]:
        """The features that were ever chosen, with their frequencies, most frequent first."""
        frequencies = self.frequencies
        order = np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
        return {self.feature_names[column]: float(frequencies[column]) for column in order}

    @property
    def summary(self) -> str:
        """One line: the most frequent features."""
        shares = [f"{name} {share:.0%}" for name, share in self.chosen.items()]
        shown = max(FEATURES_IN_SUMMARY, self.settings.size)
        listed = ", ".join(shares[:shown] + ["..."] * (len(shares) > shown))
        return f"chosen in {self.n_resamples:,} halves of {self._units}: {listed}"

    def to_frame(self) -> "pd.DataFrame":
        """Every `feature` with its `frequency`, most frequent first."""
        import pandas as pd

        frame = pd.DataFrame({"feature": self.feature_names, "frequency": self.frequencies})
        return frame.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)


@takes_search_options()
def stability(
    X: TableLike,
    target: Target,
    size: int,
    *,
    n_resamples: int = 100,
    subjects: ArrayLike | None = None,
    rng: RngLike = None,
    client: Client = None,
    max_seconds: float | None = YEAR,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> StabilityResult:
    """How often each feature is in the best subset when the subjects are resampled.

    Each resample is a random half of the `subjects` (or else of the rows) of each class, without
    replacement, scaled and searched anew. The other options are those of `search_subsets`.

    Returns:
        Each resample's best subset, and from them each feature's `frequencies`.

    >>> from simmap import targets
    >>> labels = np.repeat([0, 1], 15)
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> X[:, :2] += 6 * labels[:, None]
    >>> stability(X, targets.classes(labels), 2, n_resamples=20, rng=0).frequencies
    array([1., 1., 0., 0.])
    """
    reruns = Reruns(resamples=check_count("n_resamples", n_resamples, high=MAX_RESAMPLES))
    search = Search.prepare(X, target, size, **options)
    design = Design(search.features, target, Subjects.of(search.features, subjects))
    check_time([search], n_threads, time_limit(max_seconds, None, client), reruns)
    running = Running(n_threads, client, progress)
    return run_halves(search, design, n_resamples, draw_seed(rng), running)


def run_halves(
    search: Search, design: Design, n_resamples: int, seed: int, running: Running
) -> StabilityResult:
    job = partial(_best_of_halves, search, design, seed)
    subsets = running.values(job, range(n_resamples), label=search.label, unit="resamples")
    return StabilityResult(
        subsets=read_only(np.array(subsets)),
        feature_names=search.features.names,
        settings=search.settings,
        n_samples=search.features.n_samples,
        n_subjects=len(design.subjects),
        seed=seed,
    )


def _best_of_halves(
    search: Search, design: Design, seed: int, numbers: range, n_threads: int | None
) -> list[NDArray[np.intp]]:
    def on_a_half(rng: np.random.Generator) -> Search:
        rows = design.subjects.half(design.target, rng)
        features = design.fitted_on(rows).take_rows(rows)
        return rebuilt([search], features, design.target.take(rows))[0]

    return [usable_draw(on_a_half, seed, number).best(n_threads).subsets[0] for number in numbers]
