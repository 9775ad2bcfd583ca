"""Charts of what a subset search found, and of how far to trust it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import offset_copy

from simmap._core.errors import InputError, check_count
from simmap.plot._common import (
    ACCENT,
    BLUE,
    FAINT,
    GREY,
    INK,
    PALETTE,
    SMALL,
    check_result,
    name_rows,
    round_ticks,
    rows_height,
    tidy,
)
from simmap.plot._heatmap import Side
from simmap.plot._lettering import wrap
from simmap.plot._map_figures import AMONG_OTHERS, draw_comparison, with_pluses
from simmap.plot._sheet import Sheet, panel
from simmap.search import PermutationResult, SearchResult, StabilityResult
from simmap.search._result import SearchSettings

MOST_ROWS = 20
WIDTH, HEIGHT = 3.6, 2.3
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
    with panel(ax, _ranking_size(result)) as ax:
        colours = [BLUE if error < constant else ACCENT for error in errors]
        ax.hlines(rows, errors, constant, color=FAINT, linewidth=2.5, zorder=1)
        ax.scatter(errors, rows, color=colours, s=24, zorder=3)
        ax.axvline(constant, color=GREY, linestyle="--", linewidth=1, label="constant map")
        ax.xaxis.set_major_locator(round_ticks(5, integer=False))
        ax.ticklabel_format(axis="x", useOffset=False)
        standing = "Best subsets" if result.exact else "Best found, unproven"
        tidy(ax, title=_title(standing, result.settings), x=_error_label(result.settings))
        name_rows(ax, _subset_names(result))
        _legend_below(ax)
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
    with panel(ax, (WIDTH, rows_height(len(recurring)))) as ax:
        for cells, colour, size in ((~holds, FAINT, 12), (holds, BLUE, 36)):
            rows, ranks = np.nonzero(cells)
            ax.scatter(ranks + 1, rows, color=colour, s=size)
        ax.set_xlim(0.4, len(shown) + 0.6)
        ax.set_xticks(range(1, len(shown) + 1, 1 + len(shown) // 14))
        tidy(ax, title=_title("Recurring features", result.settings), x="rank of the subset")
        name_rows(ax, [result.feature_names[column] for column, _ in recurring])
        _note_rows(ax, [f"{count:,} of {len(result):,}" for _, count in recurring])
    return ax


def permutations(test: PermutationResult, ax: Axes | None = None) -> Axes:
    """Draw the best errors under shuffled labels, and the error under the true ones.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> group = simmap.targets.classes(cohort["group"])
    >>> test = simmap.permutation_test(cohort.iloc[:, 3:], group, 2, n_permutations=99, rng=0)
    >>> ax = permutations(test)
    """
    check_result(test, PermutationResult, "permutation_test")
    settings, nulls = test.settings, test.null_errors
    low, high = min(nulls.min(), test.observed_error), max(nulls.max(), test.observed_error)
    bins = np.linspace(low, high if high > low + 1e-9 else low + 1e-3, 51).tolist()
    with panel(ax, (WIDTH, HEIGHT)) as ax:
        ax.hist(nulls, bins=bins, color="#9E9E9E", label=f"{len(nulls):,} shuffles")
        ax.axvline(test.observed_error, color=ACCENT, label=f"true labels, p = {test.p_value:.3g}")
        ax.xaxis.set_major_locator(round_ticks(5, integer=False))
        ax.yaxis.set_major_locator(round_ticks(5))
        ax.ticklabel_format(axis="x", useOffset=False)
        x = f"best subset's {_error_label(settings)}"
        tidy(ax, title=_title("Permutation test", settings), x=x, y="shuffles")
        _legend_below(ax)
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
    with panel(ax, (WIDTH, rows_height(len(columns)))) as ax:
        ax.barh(range(len(columns)), shares, height=0.65, color=BLUE)
        ax.set_xlim(0, 1)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        x = f"share of {result.n_resamples:,} resamples that chose it"
        tidy(ax, title=_title("Stability", result.settings), x=x)
        name_rows(ax, [result.feature_names[column] for column in columns])
        _note_rows(ax, [f"{share:.0%}" for share in shares])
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
    series = _by_metric(results)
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
        _legend_below(ax)
    return ax


def search_summary(
    results: SearchResult | Iterable[SearchResult],
    *,
    permutations: Sequence[PermutationResult] = (),
    stabilities: Sequence[StabilityResult] = (),
) -> Figure:
    """Draw all of a run on one page: each metric's best size in full, then error against size.

    Returns:
        The figure.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> group = simmap.targets.classes(cohort["group"])
    >>> figure = search_summary(simmap.search_subsets(cohort.iloc[:, 3:], group, 2))
    """
    series = _by_metric(results)
    sheet = Sheet()
    for searches in series.values():
        result = min(searches, key=lambda search: search.errors[0] / search.constant_error)
        squares = sheet.row(*[(AMONG_OTHERS, AMONG_OTHERS)] * 3)
        draw_comparison(squares, Side(72 * AMONG_OTHERS), result)
        which = _which(result.settings)
        _add_evidence(
            sheet,
            result,
            next((each for each in permutations if _which(each.settings) == which), None),
            next((each for each in stabilities if _which(each.settings) == which), None),
        )
    if any(len(searches) > 1 for searches in series.values()):
        everything = [search for searches in series.values() for search in searches]
        error_by_size(everything, *sheet.row((WIDTH, HEIGHT)))
    return sheet.finish()


def _add_evidence(
    sheet: Sheet,
    result: SearchResult,
    test: PermutationResult | None,
    resampled: StabilityResult | None,
) -> None:
    left, right = sheet.row(_ranking_size(result), (WIDTH, rows_height(len(_recurring(result)))))
    ranking(result, left)
    recurrence(result, right)
    sizes = [] if test is None else [(WIDTH, HEIGHT)]
    sizes += [] if resampled is None else [(WIDTH, rows_height(len(_often_chosen(resampled))))]
    panels = sheet.row(*sizes) if sizes else []
    if test is not None:
        permutations(test, panels[0])
    if resampled is not None:
        stability(resampled, panels[-1])


def _by_metric(results: SearchResult | Iterable[SearchResult]) -> dict[str, list[SearchResult]]:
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


def _which(settings: SearchSettings) -> tuple[str, int]:
    return settings.metric, settings.size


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


def _ranking_size(result: SearchResult) -> tuple[float, float]:
    names = _subset_names(result)
    return WIDTH, rows_height(len(names), 1 + max(name.count("\n") for name in names))


def _note_rows(ax: Axes, notes: Sequence[str]) -> None:
    for row, note in enumerate(notes):
        place = ax.get_yaxis_transform()
        ax.text(1.02, row, note, transform=place, va="center", fontsize=SMALL, color=GREY)


def _legend_below(ax: Axes) -> None:
    """Clear of the data, wherever that lies."""
    ax.legend(
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-32, units="points"),
        ncols=3,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1.2,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
    )
