"""What the covariates alone say of the label, and which others the groups differ in."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from simmap._core.notes import DesignWarning, Note, option
from simmap._core.wording import listed, quoted
from simmap.search._adjustment import Covariates, basis_of
from simmap.search._design import Design
from simmap.search._held_out import Folds
from simmap.search._predictor import label_columns
from simmap.search._resampling import group_means
from simmap.search._scoring import label_scores, measure_of
from simmap.targets import ClassTarget, LabelledTarget

if TYPE_CHECKING:
    import pandas as pd

LEVEL = 0.05
FEWEST_KNOWN = 10


def covariates_alone(folds: Folds) -> float | None:
    """The held-out score of a regression of the label on the covariates."""
    design = folds.design
    if not (design.covariates and isinstance(design.target, LabelledTarget)):
        return None
    plain = replace(design, strata=None, covariates=Covariates({}))
    labels, terms, scores = label_columns(design.target), design.terms, []
    for seen, held in map(folds.split, range(len(folds))):
        centred = terms - terms[seen].mean(axis=0)
        slopes = np.linalg.lstsq(centred[seen], labels[seen], rcond=1e-9)[0]
        scores.append(
            label_scores(plain, held, np.einsum("it,tc->ic", centred[held], slopes).round(9))[0]
        )
    return float(np.nanmean(scores))


def imbalances(design: Design, background: "pd.DataFrame") -> list[Note]:
    """A warning of the columns that go with the label, and that nothing allows for."""
    target = design.target
    if not isinstance(target, LabelledTarget):
        return []
    found = {}
    for name, column in background.items():
        if name not in design.covariates.columns and (evidence := _link(design, column)):
            found[str(name)] = evidence
    if not found:
        return []
    label = quoted(target.labels.name)
    link = (
        f"The classes of {label} differ in"
        if isinstance(target, ClassTarget)
        else f"{label} goes with"
    )
    columns = listed(f"{quoted(name)} ({evidence})" for name, evidence in found.items())
    adjust = option("adjust", [*design.covariates.columns, *found])
    text = (
        f"{link} {columns}, so a feature may win by following that. To allow for it, pass {adjust}."
    )
    return [Note(text, DesignWarning)]


def _link(design: Design, column: "pd.Series") -> str | None:
    from scipy.special import chdtrc

    known = np.flatnonzero(column.notna().to_numpy())
    units = known if design.within else design.subjects.codes[known]
    units = np.unique(units, return_inverse=True)[1]
    if len(known) < FEWEST_KNOWN or 2 * column.nunique() * (column.dtype.kind != "f") > units.max():
        return None
    terms = Covariates.of({"": column.iloc[known]}).terms()
    labels = label_columns(design.target)[known]
    if design.within:
        owners = np.unique(design.subjects.codes[known], return_inverse=True)[1]
        terms, labels = (each - group_means(each, owners)[owners] for each in (terms, labels))
    own, of_label = (basis_of(group_means(each, units)) for each in (terms, labels))
    # Pillai's trace, times the number of subjects, is about chi-squared if there is no link.
    products = own.T @ of_label
    if not products.size or chdtrc(products.size, len(own) * np.sum(products**2)) > LEVEL:
        return None
    fitted = own @ (own.T @ group_means(labels, units))
    plain = replace(design, strata=None, covariates=Covariates({}))
    score = label_scores(plain, known, fitted[units].round(9))[0]
    return f"{measure_of(design.target)} {score:.2f} by itself"
