"""Rows that a search never saw: those held out, and those placed afterwards."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap._core.labels import class_name, level_text
from simmap._core.notes import option
from simmap.maps import pixel_bounds
from simmap.plot._common import (
    ACCENT,
    BLUE,
    GREY,
    NORMAL,
    check_result,
    class_colours,
    dots,
    legend_below,
    name_rows,
    note_rows,
    round_ticks,
    rows_height,
    some_rows,
    tidy,
)
from simmap.plot._heatmap import Side
from simmap.plot._lettering import wrap
from simmap.plot._map_figures import ALONE, draw_map
from simmap.plot._sheet import Sheet, panel
from simmap.search import HeldOutResult
from simmap.search._scoring import surprises
from simmap.study import Study
from simmap.targets import ClassTarget, LabelledTarget

SIZE = (2.7, 2.7)
FALSE_ALARM_RATES = np.linspace(0, 1, 1001)
MOST_PLACED = 40


def held_out(result: Study | HeldOutResult, ax: Axes | None = None) -> Axes:
    """Draw how a study did on held-out subjects: a ROC curve, or predicted against true scores.

    The curve is the mean of the folds', and allows for covariates as the AUC does, which is its
    area. For a matrix target, or the result of `held_out_score`, it draws each fold's score.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> data = simmap.load_dataset(cohort, classes="group", exclude="severity")
    >>> held_out(simmap.run_study(data, sizes=2, n_permutations=0)).get_ylabel()
    'share of patient recognised'
    """
    check_result(result, Study | HeldOutResult, "run_study or held_out_score")
    score = result.held_out if isinstance(result, Study) else result
    if score is None:
        raise InputError(f"This study held out no rows. Run it with {option('n_folds', 5)}.")
    with panel(ax, SIZE) as ax:
        if not (isinstance(result, Study) and isinstance(result.design.target, LabelledTarget)):
            x, y = _fold_scores(ax, score)
        elif isinstance(result.design.target, ClassTarget):
            x, y = _roc_curves(ax, result)
        else:
            x, y = _predicted_and_true(ax, result)
        title = f"Held-out {score.measure} {score.score:.2f}".replace(" -", " −")
        tidy(ax, title=title, x=_wrapped(x), y=_wrapped(y))
        legend_below(ax, n_columns=2, drop=32 + 11 * _wrapped(x).count("\n"))
    return ax


def _wrapped(label: str) -> str:
    return wrap(label.split(), NORMAL, 72 * SIZE[0])


def _fold_scores(ax: Axes, result: HeldOutResult) -> tuple[str, str]:
    ax.plot(np.arange(len(result.scores)) + 1, result.scores, "o", color=BLUE, clip_on=False)
    ax.axhline(result.score, color=BLUE, linewidth=1, label="mean")
    ax.axhline(result.chance, color=GREY, linestyle="--", linewidth=1, label="chance")
    ax.xaxis.set_major_locator(round_ticks(10))
    ax.set_ylim(top=1)
    return "fold", result.measure


def _roc_curves(ax: Axes, study: Study) -> tuple[str, str]:
    assert study.held_out is not None
    assert isinstance(study.design.target, ClassTarget)
    labels, folds = study.design.target.labels, study.held_out.folds
    evidence, weights = study.held_out.evidence, surprises(study.design)
    is_pair, colours = len(labels.levels) == 2, class_colours(len(labels.levels))
    for code in [1] if is_pair else range(len(labels.levels)):
        parts = [(evidence[folds == k, code], weights[folds == k, code]) for k in np.unique(folds)]
        curves = [_roc(*p) for p in parts if p[1].min() < 0 < p[1].max() and not np.isnan(p[0][0])]
        if not curves:
            continue
        for curve in curves * is_pair:
            ax.plot(*curve, color=BLUE, linewidth=0.6, alpha=0.3, clip_on=False)
        mean = np.mean([np.interp(FALSE_ALARM_RATES, *curve) for curve in curves], axis=0)
        name = f"mean of {len(curves)} folds" if is_pair else class_name(labels, code)
        style: dict[str, Any] = {
            "color": BLUE if is_pair else colours[code],
            "label": name,
            "clip_on": False,
        }
        ax.plot(np.r_[0, FALSE_ALARM_RATES], np.r_[0, mean], linewidth=1.8, gid="roc", **style)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="chance")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.yaxis.set_major_formatter("{x:.0%}")
    if not is_pair:
        return "share of the others taken for it", "share of the class recognised"
    first, second = (class_name(labels, code) for code in (0, 1))
    return f"share of {first} taken for {second}", f"share of {second} recognised"


def _roc(evidence: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The shares of the others, and of the members, that pass each threshold."""
    places = np.unique(-evidence, return_inverse=True)[1]
    others, members = (
        np.r_[0, np.bincount(places, np.maximum(side, 0)).cumsum()] for side in (-weights, weights)
    )
    return others / others[-1], members / members[-1]


def _predicted_and_true(ax: Axes, study: Study) -> tuple[str, str]:
    assert study.held_out is not None
    assert isinstance(study.design.target, LabelledTarget)
    labels = study.design.target.labels
    truth, rows = labels.values if labels.are_numbers else labels.codes, some_rows(len(labels))
    ax.scatter(truth[rows], study.held_out.predicted[rows], color=BLUE, **dots(len(rows)))
    ends = [truth.min(), truth.max()]
    ax.plot(ends, ends, "--", color=GREY, linewidth=1, label="a perfect prediction")
    ax.locator_params(nbins=6)
    name = f"change in {labels.name}" if study.design.within else labels.name
    name += "" if labels.are_numbers else " (its place in the order)"
    return f"true {name}", f"predicted {name}"


def placed(study: Study, new_rows: Any) -> Figure:
    """Draw a study's map with new rows sorted into it, and below it the first 40 of them by name.

    `new_rows` is a path or a frame, as for `Study.place`.

    Returns:
        The figure.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> data = simmap.load_dataset(cohort[:80], classes="group", exclude="severity")
    >>> figure = placed(simmap.run_study(data, sizes=3, n_permutations=0), cohort[80:])
    """
    check_result(study, Study, "run_study")
    found, whole = study.place(new_rows), study.map(new_rows)
    new, listed = range(len(whole) - len(found), len(whole)), found[:MOST_PLACED]
    sheet = Sheet()
    [square], [strips] = (
        sheet.row((ALONE, ALONE)),
        sheet.row((ALONE, rows_height(len(listed)) - 0.3)),
    )
    title = f"The study's map, with {len(found):,} new {'row' if len(found) == 1 else 'rows'}"
    draw_map(square, whole, Side(72 * ALONE), title=title, mark=new)

    positions = np.argsort(whole.order)[new[:MOST_PLACED]]
    cells = square.images[0]
    bounds = pixel_bounds(len(whole), cells.get_size()[1])
    rows = np.add.reduceat(whole.block(positions, slice(None)), bounds[:-1], axis=1)
    span = (-0.5, len(whole) - 0.5, len(listed) - 0.5, -0.5)
    style: dict[str, Any] = {"cmap": cells.cmap, "norm": cells.norm, "interpolation": "none"}
    strips.imshow(rows / np.diff(bounds), extent=span, aspect="auto", origin="upper", **style)
    strips.hlines(np.arange(1, len(listed)) - 0.5, *span[:2], color="white", linewidth=2)
    strips.plot(positions, range(len(listed)), "o", mfc="white", mec=ACCENT, ms=5, clip_on=False)
    some = f"The first {MOST_PLACED} new rows" if len(found) > MOST_PLACED else "Each new row"
    tidy(strips, title=f"{some} against the samples above; a ring is its own place")
    strips.set(xticks=[], xlim=span[:2], frame_on=False)
    name_rows(strips, [str(name) for name in listed.index])
    strips.set_ylim(span[2:])
    note_rows(strips, [_outcome(study, row) for row in listed.to_dict("records")])
    return sheet.finish()


def _outcome(study: Study, row: dict[Any, Any]) -> str:
    target, prediction, words = study.design.target, row["prediction"], []
    if isinstance(target, ClassTarget):
        code = target.labels.levels.tolist().index(prediction)
        words = [f"most like {class_name(target.labels, code)}"]
    elif isinstance(target, LabelledTarget):
        value = f"{prediction:.3g}" if isinstance(prediction, float) else level_text(prediction)
        words = [f"{target.labels.name} {'changed by' if study.design.within else 'about'} {value}"]
    return "; ".join(words + ["unlike any seen"] * row["unusual"])
