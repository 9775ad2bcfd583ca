"""What each chosen feature does: which way it points, by how much, and whether it is needed."""

from typing import Any

import numpy as np
import pandas as pd

from simmap._core.labels import class_name, level_text
from simmap.search import SearchResult
from simmap.search._design import Design
from simmap.study._associations import Effect, Observations
from simmap.study._stand_ins import StandIns
from simmap.targets import ClassTarget, GradedTarget

# Chances that the best of all the features searched shows such a link on noise: on its own, and
# beside the other chosen ones.
LEVEL_ALONE, LEVEL_BESIDE = 0.04, 0.01
# A feature that adds less than this many standard errors to the others only repeats them.
LEAST_ADDED = 1.96
CAVEAT = "These were estimated on the rows that chose the features, so they lean high."


def effects_of(
    design: Design, columns: Any, best: SearchResult, stand_ins: StandIns
) -> pd.DataFrame:
    """`columns` are the best subset's positions in the design."""
    seen, target = Observations.of(design, columns), design.target
    features = range(len(columns))
    # Two classes are one contrast. Of more, a feature speaks for the one that it sets apart most.
    contrasts = range(seen.labels.shape[1])[-1 if seen.labels.shape[1] == 2 else 0 :]
    labels = [max(contrasts, key=lambda label: abs(seen.link(at, label))) for at in features]
    n_tried = (len(best.feature_names) - len(best.constant_columns)) * len(contrasts)
    forced = np.isin(best.subsets[0], best.settings.include)
    passengers = _passengers(seen, labels, np.where(forced, len(contrasts), n_tried), stand_ins)
    records = []
    for at, column in enumerate(columns):
        effect = seen.effect(at, labels[at])
        record: dict[str, Any] = {"direction": _direction(design, labels[at], effect)}
        if isinstance(target, ClassTarget):
            for code, level in enumerate(target.labels.levels):
                own = design.given.values[target.labels.codes == code, column]
                record[f"median_{level_text(level)}"] = np.median(own)
        elif isinstance(target, GradedTarget):
            record["rank_correlation"] = effect.size
        record |= {"effect_size": effect.size, "ci_low": effect.low, "ci_high": effect.high}
        record["error_increase"] = stand_ins.errors_without[at] - best.errors[0]
        record["passenger"] = at in passengers
        record["near_copies"] = ", ".join(stand_ins.copies[at])
        record["stand_ins"] = ", ".join(stand_ins.replacements[at])
        records.append(record)
    frame = pd.DataFrame(records, pd.Index(best.names[0], name="feature"))
    frame.attrs = {"measure": _measure(design), "note": CAVEAT}
    return frame


def _passengers(
    seen: Observations, labels: list[int], n_tried: Any, stand_ins: StandIns
) -> set[int]:
    """Those that noise could have supplied, and then, weakest first, those that add nothing."""
    from scipy.special import ndtri

    kept = list(range(len(labels)))

    def added(at: int) -> float:
        return abs(seen.link(at, labels[at], [other for other in kept if other != at]))

    alone = [abs(seen.link(at, labels[at])) for at in kept]
    for first, second in stand_ins.twins:
        if first in kept and second in kept:
            kept.remove(min(first, second, key=alone.__getitem__))
    kept = [
        at
        for at in kept
        if alone[at] > -ndtri(LEVEL_ALONE / 2 / n_tried[at])
        or added(at) > -ndtri(LEVEL_BESIDE / 2 / n_tried[at])
    ]
    while len(kept) > 1 and added(weakest := min(kept, key=added)) < LEAST_ADDED:
        kept.remove(weakest)
    return set(range(len(labels))) - set(kept)


def _direction(design: Design, label: int, effect: Effect) -> str:
    target, rises = design.target, effect.size > 0
    if isinstance(target, ClassTarget):
        rest = class_name(target.labels, 0) if len(target.labels.levels) == 2 else "the rest"
        own = class_name(target.labels, label)
        return f"{'higher' if rises else 'lower'} in {own} than in {rest}"
    if isinstance(target, GradedTarget):
        return f"{'rises' if rises else 'falls'} with {target.labels.name}"
    return "follows the target" if rises else "runs against the target"


def _measure(design: Design) -> str:
    if isinstance(design.target, ClassTarget):
        return "Hedges' g"
    return "rank correlation" if isinstance(design.target, GradedTarget) else "Mantel correlation"
