"""Each chosen feature against the label."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from simmap._core.arrays import Floats
from simmap._core.labels import Labels, level_text
from simmap.plot._common import (
    BLUE,
    GREY,
    INK,
    NORMAL,
    SMALL,
    check_result,
    class_colours,
    dots,
    round_ticks,
    some_rows,
    tidy,
)
from simmap.plot._lettering import literal, shown, text_width, wrap
from simmap.plot._sheet import SeveralAxes, panels
from simmap.search._design import Design
from simmap.search._resampling import group_means
from simmap.study import Study
from simmap.targets import ClassTarget, LabelledTarget

SIZE = (2.7, 2.3)
# Past this many times the 5-95% range from the median, a value would flatten all the others.
FURTHEST = 2.5
MOST_LINES = 200


def effects(study: Study, ax: SeveralAxes | None = None) -> Figure:
    """Draw each chosen feature in its own units, by class or against the score.

    Bars mark each class's median and quartiles, and lines join a subject's means where the label
    changes within subjects. A triangle at the edge stands for a value far beyond it.

    Returns:
        The figure, with a panel for each feature.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> data = simmap.load_dataset(cohort, classes="group", exclude="severity")
    >>> len(effects(simmap.run_study(data, sizes=2, n_permutations=0, n_folds=0)).axes)
    2
    """
    check_result(study, Study, "run_study")
    with panels(ax, study.best.settings.size, SIZE, per_row=3) as charts:
        draw_effects(charts, study)
    return charts[0].figure.figure


def draw_effects(charts: list[Axes], study: Study) -> None:
    found = study.effects()
    for at, (ax, row) in enumerate(zip(charts, found.to_dict("records"), strict=True)):
        draw_feature(ax, study.chosen, at)
        size = f"{row['effect_size']:.2f} ({row['ci_low']:.2f} to {row['ci_high']:.2f})"
        adjusted = "adjusted " if study.chosen.covariates else ""
        lines = [found.index[at], f"{adjusted}{found.attrs['measure']} {size.replace('-', '−')}"]
        lines += ["a passenger: not shown to be needed"] * row["passenger"]
        title = "\n".join(map(shown, lines))
        literal(ax.set_title(title, loc="left", size=NORMAL, color=INK))


def draw_feature(ax: Axes, design: Design, column: int) -> None:
    values, target = design.given.values[:, column], design.target
    if isinstance(target, ClassTarget):
        _by_class(ax, values, target.labels, design)
        x, y = target.labels.name, ""
    elif isinstance(target, LabelledTarget):
        _by_score(ax, design.centred(values[:, None])[:, 0], target.labels)
        change = "change within the subject"
        x, y = (
            (f"{target.labels.name}, {change}", change)
            if design.within
            else (target.labels.name, "")
        )
    else:
        first, second = np.random.default_rng(0).integers(len(values), size=(2, 1000))
        pairs = first != second
        gaps = np.abs(values[first] - values[second])[pairs]
        _points(ax, target.values[first, second][pairs], gaps, BLUE)
        x, y = "distance in the target", "difference between two samples"
    ax.yaxis.set_major_locator(round_ticks(8, integer=False))
    ax.ticklabel_format(axis="y", scilimits=(-4, 5), useOffset=False)
    ax.yaxis.get_offset_text().set(size=SMALL, ha="right")
    tidy(ax, x=wrap(x.split(), NORMAL, 72 * SIZE[0]), y=y)


def _by_class(ax: Axes, values: Floats, labels: Labels, design: Design) -> None:
    count = len(labels.levels)
    spread = 0.04 if design.within else 0.22
    across = labels.codes + np.random.default_rng(0).uniform(-spread, spread, len(values))
    limits = _points(ax, across, values, class_colours(count)[labels.codes])
    for code in range(count):
        low, middle, high = np.quantile(values[labels.codes == code], [0.25, 0.5, 0.75])
        ax.plot([code - 0.32, code + 0.32], [middle] * 2, color=INK, lw=1.8, gid="median")
        ax.plot([code] * 2, [low, high], color=INK, lw=1)
    if design.within:
        cells, which = np.unique(
            np.c_[design.subjects.codes, labels.codes], axis=0, return_inverse=True
        )
        means = np.c_[cells[:, 1], group_means(values[:, None], which.ravel())]
        courses = np.split(means, np.flatnonzero(np.diff(cells[:, 0])) + 1)[:MOST_LINES]
        ax.add_collection(LineCollection(courses, colors=GREY, lw=0.5, alpha=0.5, zorder=0))
    ax.set(xlim=(-0.6, count - 0.4), ylim=limits)
    _name_levels(ax, labels)


def _by_score(ax: Axes, values: Floats, labels: Labels) -> None:
    ax.set_ylim(_points(ax, labels.values if labels.are_numbers else labels.codes, values, BLUE))
    if labels.are_numbers:
        ax.xaxis.set_major_locator(round_ticks(6, integer=False))
    else:
        _name_levels(ax, labels)


def _name_levels(ax: Axes, labels: Labels) -> None:
    codes = range(0, len(labels.levels), 1 + len(labels.levels) // 16)
    names = [shown(level_text(labels.levels[code])) for code in codes]
    fit = max(text_width(name, SMALL) for name in names) < 66 * SIZE[0] / len(names)
    ax.set_xticks(codes, names, rotation=0 if fit else 90)
    literal(*ax.get_xticklabels())


def _points(ax: Axes, across: Any, values: Floats, colours: Any) -> tuple[float, float]:
    """Returns the limits that show them."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    is_near = np.abs(values - middle) <= (FURTHEST * (high - low) or np.inf)
    low, high = values[is_near].min(), values[is_near].max()
    margin = 0.06 * (high - low) or 1
    rows = some_rows(len(values))
    colours = np.broadcast_to(to_rgba_array(colours), (len(values), 4))
    for marker, chosen, up in (
        ("o", is_near, values),
        ("^", values > high, np.full(len(values), high + margin)),
        ("v", values < low, np.full(len(values), low - margin)),
    ):
        drawn = rows[chosen[rows]]
        style: dict[str, Any] = dots(len(rows)) | {"marker": marker, "clip_on": marker == "o"}
        if len(drawn):
            ax.scatter(across[drawn], up[drawn], color=colours[drawn], **style)
    return low - margin, high + margin
