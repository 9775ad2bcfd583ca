"""Charts of what a subset search found, and of how far to trust it."""

from collections import Counter
from collections.abc import Iterable
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from simmap._core.errors import InputError, check_count
from simmap._core.notes import option
from simmap.plot._common import (
    ACCENT,
    BLUE,
    FAINT,
    GREY,
    PALETTE,
    SMALL,
    check_result,
    legend_below,
    name_rows,
    note_rows,
    round_ticks,
    rows_height,
    tidy,
)
from simmap.plot._lettering import wrap
from simmap.plot._map_figures import with_pluses
from simmap.plot._sheet import panel
from simmap.search import PermutationResult, SearchResult, StabilityResult
from simmap.search._result import SearchSettings
from simmap.study import Study

MOST_ROWS = 20
WIDTH, HEIGHT = 3.6, 2.3
SHUFFLES_SIZE = (2.2, 0.8)
SUBSET_WIDTH = 300


def ranking(result: SearchResult, ax: Axes | None = None) -> Axes:
    """Draw the errors of the best subsets (up to 20) against that of a constant map.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> group = simmap.targets.classes(cohort["group"])
    >>> ax = ranking(simmap.search_subsets(cohort.iloc[:, 3:], group, 2))
    """
    check_result(result, SearchResult, "search_subsets")
    errors, constant = result.errors[:MOST_ROWS], result.constant_error
    rows = range(len(errors))
    with panel(ax, ranking_size(result)) as ax:
        colours = [BLUE if error < constant else ACCENT for error in errors]
        ax.hlines(rows, errors, constant, color=FAINT, linewidth=2.5, zorder=1)
        ax.scatter(errors, rows, color=colours, s=24, zorder=3)
        ax.axvline(constant, color=GREY, linestyle="--", linewidth=1, label="constant map")
        ax.xaxis.set_major_locator(round_ticks(5, integer=False))
        ax.ticklabel_format(axis="x", useOffset=False)
        standing = "Best subsets" if result.exact else "Best found, unproven"
        tidy(ax, title=_title(standing, result.settings), x=_error_label(result.settings))
        name_rows(ax, _subset_names(result))
        legend_below(ax)
    return ax


def recurrence(result: SearchResult, ax: Axes | None = None) -> Axes:
    """Draw which features recur in the top list, and in which of the best 20 subsets.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> sex = simmap.targets.classes(cohort["sex"])
    >>> ax = recurrence(simmap.search_subsets(cohort.iloc[:, 3:], sex, 2))
    >>> ax.get_yticklabels()[0].get_text()
    'f0_mean_hz'
    """
    check_result(result, SearchResult, "search_subsets")
    recurring, shown = _recurring(result), result.subsets[:MOST_ROWS]
    holds = np.array([(shown == column).any(axis=1) for column, _ in recurring])
    with panel(ax, recurrence_size(result)) as ax:
        for cells, colour, size in ((~holds, FAINT, 12), (holds, BLUE, 36)):
            rows, ranks = np.nonzero(cells)
            ax.scatter(ranks + 1, rows, color=colour, s=size)
        ax.set_xlim(0.4, len(shown) + 0.6)
        ax.set_xticks(range(1, len(shown) + 1, 1 + len(shown) // 14))
        tidy(ax, title=_title("Recurring features", result.settings), x="rank of the subset")
        name_rows(ax, [result.feature_names[column] for column, _ in recurring])
        note_rows(ax, [f"{count:,} of {len(result):,}" for _, count in recurring])
    return ax


def permutations(test: Study | PermutationResult, ax: Axes | None = None) -> Axes:
    """Draw how many shuffles of the labels did as well as the true ones, and how many worse.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> group = simmap.targets.classes(cohort["group"])
    >>> test = simmap.permutation_test(cohort.iloc[:, 3:], group, 2, n_permutations=99, rng=0)
    >>> ax = permutations(test)
    """
    check_result(test, Study | PermutationResult, "run_study or permutation_test")
    if test.n_as_good is None:
        raise InputError(
            f"This study has no shuffles. Run it with {option('n_permutations', 999)}."
        )
    total = (test.tests[0] if isinstance(test, Study) else test).n_permutations
    counts = test.n_as_good, total - test.n_as_good
    with panel(ax, SHUFFLES_SIZE) as ax:
        ax.barh(range(2), counts, height=0.65, color=[ACCENT, GREY])
        ax.set_xlim(0, total)
        ax.xaxis.set_major_locator(round_ticks(4))
        tidy(ax, title=f"Against chance: p = {test.p_value:.3g}", x="shuffles of the labels")
        name_rows(ax, ["did as well", "did worse"])
        note_rows(ax, [f"{count:,}" for count in counts])
    return ax


def stability(result: StabilityResult, ax: Axes | None = None) -> Axes:
    """Draw how often each feature (up to 20) was in the best subset of a resample.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> group = simmap.targets.classes(cohort["group"])
    >>> ax = stability(simmap.stability(cohort.iloc[:, 3:], group, 2, n_resamples=20, rng=0))
    """
    check_result(result, StabilityResult, "stability")
    columns = _often_chosen(result)
    shares = result.frequencies[columns]
    with panel(ax, stability_size(result)) as ax:
        ax.barh(range(len(columns)), shares, height=0.65, color=BLUE)
        ax.set_xlim(0, 1)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        x = f"share of {result.n_resamples:,} resamples that chose it"
        tidy(ax, title=_title("Stability", result.settings), x=x)
        name_rows(ax, [result.feature_names[column] for column in columns])
        note_rows(ax, [f"{share:.0%}" for share in shares])
    return ax


def error_by_size(results: Iterable[SearchResult], ax: Axes | None = None) -> Axes:
    """Draw the best error against the subset size, a line for each metric.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> X, group = cohort.iloc[:, 3:], simmap.targets.classes(cohort["group"])
    >>> ax = error_by_size(simmap.search_subsets(X, group, size) for size in (1, 2, 3))
    """
    series = by_metric(results)
    with panel(ax, (WIDTH, HEIGHT)) as ax:
        for (metric, searches), colour, marker in zip(
            series.items(), PALETTE, cycle("os^"), strict=False
        ):
            sizes = [search.settings.size for search in searches]
            errors = [search.errors[0] for search in searches]
            constants = [search.constant_error for search in searches]
            ax.plot(sizes, errors, color=colour, marker=marker, markersize=5, label=metric)
            ax.plot(sizes, constants, "_--", color=colour, linewidth=1)
        ax.plot([], [], "--", color=GREY, linewidth=1, label="constant map")
        ax.xaxis.set_major_locator(round_ticks(8))
        ax.ticklabel_format(axis="y", useOffset=False)
        tidy(ax, title="Error against subset size", x="features in the subset", y="best error")
        legend_below(ax)
    return ax


def by_metric(results: SearchResult | Iterable[SearchResult]) -> dict[str, list[SearchResult]]:
    series: dict[str, list[SearchResult]] = {}
    for result in results if isinstance(results, Iterable) else [results]:
        check_result(result, SearchResult, "search_subsets")
        series.setdefault(result.settings.metric, []).append(result)
    check_count("The number of searches", len(series))
    for metric, searches in series.items():
        searches.sort(key=lambda search: search.settings.size)
        if len({search.settings.size for search in searches}) < len(searches):
            raise InputError(f"Two of the {metric} searches have one size. Draw them apart.")
    return series


def _recurring(result: SearchResult) -> list[tuple[int, int]]:
    """The commonest columns of the top list with their counts; of equals, the best ranked first."""
    return Counter(result.subsets.ravel().tolist()).most_common(MOST_ROWS)


def _often_chosen(result: StabilityResult) -> list[int]:
    count = min(int(np.count_nonzero(result.frequencies)), MOST_ROWS)
    return np.argsort(-result.frequencies, kind="stable")[:count].tolist()


def _title(what: str, settings: SearchSettings) -> str:
    return f"{what}: {settings.metric}, size {settings.size}"


def _error_label(settings: SearchSettings) -> str:
    return "error" if settings.loss == "absolute" else f"error (1 − {settings.loss.title()})"


def _subset_names(result: SearchResult) -> list[str]:
    return [
        wrap(with_pluses(label.split(" + ")), SMALL, SUBSET_WIDTH)
        for label in result.labels[:MOST_ROWS]
    ]


def ranking_size(result: SearchResult) -> tuple[float, float]:
    names = _subset_names(result)
    return WIDTH, rows_height(len(names), 1 + max(name.count("\n") for name in names))


def recurrence_size(result: SearchResult) -> tuple[float, float]:
    return WIDTH, rows_height(len(_recurring(result)))


def stability_size(result: StabilityResult) -> tuple[float, float]:
    return WIDTH, rows_height(len(_often_chosen(result)))
