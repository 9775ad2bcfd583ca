"""How well evidence on held-out rows follows their label, beyond what the covariates say of it."""

import numpy as np

from simmap._core.arrays import Floats
from simmap._core.labels import average_ranks
from simmap.search._design import Design
from simmap.search._predictor import correlation, label_columns
from simmap.search._resampling import Rows, group_means
from simmap.targets import ClassTarget, Target

CHANCE = {"AUC": 0.5, "rank correlation": 0.0}


def measure_of(target: Target) -> str:
    return "AUC" if isinstance(target, ClassTarget) else "rank correlation"


def surprises(design: Design) -> Floats:
    """Each row's label less the mean of its bin.

    Weighted by the size of that, a class and the rest are spread alike over the bins, so nothing
    that merely follows the covariates can tell them apart.
    """
    labels = label_columns(design.target)
    labels = labels - group_means(labels, design.bins)[design.bins]
    if isinstance(design.target, ClassTarget) or not design.covariates:
        return labels
    # A score follows the covariates within a bin too, and features' spreads may do the same.
    return labels - design.trends_in_bins @ (design.trends_in_bins.T @ labels)


def label_scores(
    design: Design, rows: Rows, evidence: Floats, weights: Floats | None = None
) -> Floats:
    """The score of these rows under each row of `weights`; NaN if their label does not vary."""
    weights = np.ones((1, len(rows))) if weights is None else weights
    surprise = surprises(design)[rows]
    if not isinstance(design.target, ClassTarget):
        truth = average_ranks(surprise[:, 0].round(12))
        return _correlations(average_ranks(evidence[:, 0]), truth, weights)
    areas = [
        _areas(column, own, weights)
        for column, own in zip(evidence.T, surprise.T, strict=True)
        if own.min() < 0 < own.max() and not np.isnan(column[0])
    ]
    return np.mean(areas, axis=0) if areas else np.full(len(weights), np.nan)


def pair_score(design: Design, rows: Rows, values: Floats) -> float:
    """The rank correlation of a map of these rows with a target matrix."""
    # Two rows of one subject are alike under any features, so such pairs do not count.
    pairs = np.less.outer(design.subjects.codes[rows], design.subjects.codes[rows])
    truth = design.target.block(rows, rows)
    if design.bins.any():
        by_bins = group_means(group_means(design.target.values, design.bins).T, design.bins)
        truth = truth - by_bins[np.ix_(design.bins[rows], design.bins[rows])]
    if pairs.sum() < 2 or np.ptp(truth[pairs]) == 0:
        return np.nan
    return correlation(average_ranks(values[pairs]), average_ranks(truth[pairs]))


def _areas(evidence: Floats, surprise: Floats, weights: Floats) -> Floats:
    """The weighted share of (member, other) pairs in which the member has more evidence."""
    order = np.argsort(evidence, kind="stable")
    ties = np.unique(evidence[order], return_index=True)[1]
    members, others = (
        np.add.reduceat((weights * np.maximum(side, 0))[:, order], ties, axis=1)
        for side in (surprise, -surprise)
    )
    below = np.cumsum(others, axis=1) - others / 2
    return ((members * below).sum(axis=1) / (members.sum(axis=1) * others.sum(axis=1))).round(12)


def _correlations(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    if np.ptp(truth) == 0 or np.ptp(predicted) == 0:
        return np.full(len(weights), 0.0 if np.ptp(truth) else np.nan)
    weights = weights / weights.sum(axis=1, keepdims=True)
    a, b = (each - (weights * each).sum(axis=1, keepdims=True) for each in (predicted, truth))
    ab, aa, bb = ((weights * each).sum(axis=1) for each in (a * b, a * a, b * b))
    return ab / np.sqrt(aa * bb)
