"""All of a study, or of some searches, on one page."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simmap.plot import _effect_figures, _new_row_figures
from simmap.plot._common import INK, PALETTE, check_result, legend_below, round_ticks, tidy
from simmap.plot._heatmap import Side
from simmap.plot._map_figures import AMONG_OTHERS, draw_comparison
from simmap.plot._search_figures import (
    HEIGHT,
    SHUFFLES_SIZE,
    WIDTH,
    by_metric,
    error_by_size,
    permutations,
    ranking,
    ranking_size,
    recurrence,
    recurrence_size,
    stability,
    stability_size,
)
from simmap.plot._sheet import Sheet, panel
from simmap.search import PermutationResult, SearchResult, StabilityResult
from simmap.search._predictor import Predictor
from simmap.study import Study
from simmap.study._choice import chosen


def search_summary(
    results: Study | SearchResult | Iterable[SearchResult],
    *,
    permutations: Sequence[PermutationResult] = (),
    stabilities: Sequence[StabilityResult] = (),
) -> Figure:
    """Draw a study's answer and its tests on one page; of searches, each metric's best size.

    Returns:
        The figure.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> data = simmap.load_dataset(cohort, classes="group", exclude="severity")
    >>> figure = search_summary(simmap.run_study(data, sizes=[1, 2], n_permutations=19))
    """
    sheet = Sheet()
    if isinstance(results, Study):
        _add_study(sheet, results)
        return sheet.finish()
    series = by_metric(results)
    for searches in series.values():
        predictors = [Predictor.of(search) for search in searches]
        best = searches[chosen(searches, predictors, len(searches[0].target))]
        _add_comparison(sheet, best)
        _add_lists(sheet, best)
        _add_tests(sheet, _of_search(best, permutations), _of_search(best, stabilities))
    if any(len(searches) > 1 for searches in series.values()):
        everything = [search for searches in series.values() for search in searches]
        error_by_size(everything, *sheet.row((WIDTH, HEIGHT)))
    return sheet.finish()


def choice(study: Study, ax: Axes | None = None) -> Axes:
    """Draw how much of the label each size's best map explains, and ring the study's choice.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> data = simmap.load_dataset(cohort, classes="group", exclude="severity")
    >>> ax = choice(simmap.run_study(data, sizes=[1, 2], n_permutations=0, n_folds=0))
    """
    check_result(study, Study, "run_study")
    shares = dict(zip(study.searches, study.explained, strict=True))
    with panel(ax, _new_row_figures.SIZE) as ax:
        for (metric, searches), colour, marker in zip(
            by_metric(study.searches).items(), PALETTE, cycle("os^"), strict=False
        ):
            points = [(search.settings.size, shares[search]) for search in searches]
            ax.plot(*zip(*points, strict=True), color=colour, marker=marker, ms=5, label=metric)
        ring = study.best.settings.size, shares[study.best]
        ax.plot(*ring, "o", ms=11, mfc="none", mec=INK, label="chosen", clip_on=False)
        ax.set_ylim(0, min(1, 1.15 * max(study.explained)) or 1)
        ax.xaxis.set_major_locator(round_ticks(8))
        ax.yaxis.set_major_locator(round_ticks(6, integer=False))
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        tidy(ax, title="The choice of size", x="features in the subset", y="label explained")
        legend_below(ax)
    return ax


def _add_study(sheet: Sheet, study: Study) -> None:
    _add_comparison(sheet, study.best)
    if study.stand_ins is not None:
        charts = sheet.grid(study.best.settings.size, _effect_figures.SIZE, per_row=4)
        _effect_figures.draw_effects(charts, study)
    parts: list[tuple[Callable[[Study, Axes], Axes], tuple[float, float]]] = []
    parts += [(_new_row_figures.held_out, _new_row_figures.SIZE)] * (study.held_out is not None)
    parts += [(choice, _new_row_figures.SIZE)] * (len(study.searches) > 1)
    parts += [(permutations, SHUFFLES_SIZE)] * (study.p_value is not None)
    for (draw, _), ax in zip(parts, sheet.row(*(size for _, size in parts)), strict=True):
        draw(study, ax)
    _add_lists(sheet, study.best)
    _add_tests(sheet, None, study.stability)


def _add_comparison(sheet: Sheet, result: SearchResult) -> None:
    squares = sheet.row(*[(AMONG_OTHERS, AMONG_OTHERS)] * 3)
    draw_comparison(squares, Side(72 * AMONG_OTHERS), result)


def _add_lists(sheet: Sheet, result: SearchResult) -> None:
    left, right = sheet.row(ranking_size(result), recurrence_size(result))
    ranking(result, left)
    recurrence(result, right)


def _add_tests(
    sheet: Sheet, test: PermutationResult | None, halves: StabilityResult | None
) -> None:
    sizes = [SHUFFLES_SIZE] * (test is not None)
    charts = sheet.row(*sizes, *([] if halves is None else [stability_size(halves)]))
    if test is not None:
        permutations(test, charts[0])
    if halves is not None:
        stability(halves, charts[-1])


def _of_search(search: SearchResult, parts: Sequence[Any]) -> Any:
    question = search.settings.metric, search.settings.size
    return next((p for p in parts if (p.settings.metric, p.settings.size) == question), None)
