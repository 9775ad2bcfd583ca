"""How strongly, and which way, each column follows a target on its own."""

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap.targets import ClassTarget, GradedTarget, MatrixTarget, Target

# Sums of values in [0, 1] that are smaller than this differ from 0 only by rounding, and so by
# the order of the rows.
TIE = 1e-11

# Sums go through einsum, since BLAS's threads would ignore `n_threads` and spin against OpenMP's.


def _class_means(values: Floats, target: ClassTarget) -> Floats:
    """Classes x columns."""
    codes, counts = target.labels.codes, target.labels.counts
    shares = (codes == np.arange(len(counts))[:, None]) / counts[:, None]
    return np.einsum("ci,ij->cj", shares, values)


def _contrasts(values: Floats, target: Target) -> Floats:
    """Each column's profile along the target, as a column. Its length says how well it follows."""
    if isinstance(target, ClassTarget):
        means = _class_means(values, target)
        return means - means.mean(axis=0)
    assert isinstance(target, GradedTarget)
    positions = target.positions - target.positions.mean()
    return np.einsum("i,ij->j", positions / len(positions), values)[None]


def _matrix_products(values: Floats, target: MatrixTarget) -> tuple[Floats, Floats]:
    """The centred columns x, and -Tx. x'(-Tx) is large if rows that T holds apart differ in x."""
    centred = values - values.mean(axis=0)
    return centred, np.einsum("ik,kj->ij", target.matrix, centred) / -(len(centred) ** 2)


def _profiles(values: Floats, target: Target) -> tuple[Floats, Floats]:
    """Two arrays whose columns f and g have a positive product if f and g run the same way."""
    if isinstance(target, MatrixTarget):
        return _matrix_products(values, target)
    return (contrasts := _contrasts(values, target)), contrasts


def strengths(standardised: Floats, target: Target) -> Floats:
    """How well each column follows the target alone; only their order means anything."""
    return np.einsum("ij,ij->j", *_profiles(standardised, target))


def falling_columns(unit_scaled: Floats, target: Target) -> NDArray[np.bool_]:
    """The columns to turn over, so that all rise towards the same end of the target.

    The answer turns with a column that is negated, and ignores class names and row order.
    """
    left, right = _profiles(unit_scaled, target)
    # With many classes, or a matrix, the target has no one direction. The clearest column sets it.
    leader = np.einsum("ij,ij->j", left, right).round(13).argmax()
    slopes = np.einsum("i,ij->j", right[:, leader], left)
    slopes /= np.sqrt(abs(slopes[leader])) or 1
    slopes[np.abs(slopes) < TIE] = 0
    # Either end could be the high one. It is the one that leaves the clearest columns with their
    # bulk near 0 and their tail near 1, as measures of disorder have.
    bulk = unit_scaled.mean(axis=0) - 0.5
    lean = np.einsum("j,j->", slopes**3, bulk)
    if abs(lean) <= TIE * np.abs(slopes**3).sum():
        lean = -_tail_side(unit_scaled[:, leader])
    if lean > 0:
        slopes = -slopes
    return np.where(slopes == 0, bulk > TIE, slopes < 0)


def _tail_side(leader: Floats) -> float:
    """For evenly spread columns: positive if the leader's skew, or else first row, points up."""
    centred = leader - leader.mean()
    skew = np.mean(centred**3)
    return float(skew if abs(skew) > TIE else centred[np.abs(centred).round(9).argmax()])
