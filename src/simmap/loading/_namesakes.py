"""Different people under one id, as when controls and patients are both numbered from 1.

Such a table has the layout of a study of change. But a person keeps their sex and diagnosis, and
their rows resemble each other. Parting rows that do not resemble each other costs nothing.
"""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.notes import DesignWarning, Note, option
from simmap._core.results import Settings
from simmap._core.wording import quoted
from simmap.io._columns import words_of
from simmap.loading._covariates import MOST_GROUPS
from simmap.loading._people import OCCASION, PERSON, SEX, named_role
from simmap.loading._subjects import Grouping, each_apart, n_changing
from simmap.search._resampling import group_means

_DIAGNOSIS = re.compile(
    r"diagnos\w*|dx|status|group|gruppe|groupe|grupo|cohort|disease"
    r"|hc|healthy|controls?|ctrl|patients?|gesund|kontrolle"
)
_OCCASION = re.compile(r"pre|post|before|after|baseline|vor(her)?|nach(her)?|on|off|phase|time")
_BARE_IDS = ("id", "no", "nr", "number")
# Slips of the pen change the sex of fewer ids than this.
LEAST_SHARE_OF_OTHER_SEX = 0.15
N_SHUFFLES, MOST_FEATURES, MOST_IDS = 199, 100, 500


def parted(
    found: Grouping,
    frame: pd.DataFrame,
    values: NDArray[np.float64],
    label: pd.Series | None,
    options: Settings,
) -> Grouping:
    """The same subjects or, if an id stands for another person in each group, those people."""
    ids = found.subjects
    if ids is None or label is None or n_changing(ids, label) < 2:
        return found
    name = str(ids.name)
    is_named = options.subjects is not None
    if is_named and named_role(name) != PERSON and name.casefold() not in _BARE_IDS:
        return found
    few = (each for _, each in frame.items() if 1 < each.nunique() <= MOST_GROUPS)
    groups = [each for each in few if _says(each, _DIAGNOSIS) and not each.hasnans]
    sexes = [each for key, each in frame.items() if named_role(str(key)) == SEX]
    for group in [*groups, label] if options.classes is not None else groups:
        if (n_shared := n_changing(ids, group)) < 2:
            continue
        n_of_two_sexes = max((n_changing(ids, sex) for sex in sexes), default=0)
        if n_of_two_sexes >= max(2, LEAST_SHARE_OF_OTHER_SEX * n_shared):
            why = "differ in sex"
        elif _is_occasion(group, is_named) or _resemble_each_other(values, ids, group):
            continue
        else:
            why = "are no more alike than strangers'"
        text = (
            f"{quoted(name)} seems to start afresh for each value of {quoted(group.name)}: the "
            f"rows that share one {why}. So they count as different people."
        )
        if not is_named and not _says(group, _DIAGNOSIS) and "sex" not in why:
            text += f" If each is one person, pass {option('subjects', name)}."
        return Grouping(each_apart(ids, group), (Note(text, DesignWarning),))
    return found


def _says(column: pd.Series, words: re.Pattern[str]) -> bool:
    """Whether the column's name or one of its values holds one of these words."""
    texts = map(str, [column.name, *column.unique()[:MOST_GROUPS]])
    return any(words.fullmatch(word) for text in texts for word in words_of(text))


def _is_occasion(group: pd.Series, is_named: bool) -> bool:
    """Whether words alone say that one person can be in several of the groups."""
    if _says(group, _OCCASION) or named_role(str(group.name)) == OCCASION:
        return True
    return is_named and not _says(group, _DIAGNOSIS)


def _resemble_each_other(values: NDArray[np.float64], ids: pd.Series, group: pd.Series) -> bool:
    """A permutation test at 1%: do an id's means in the groups lie closer than other ids' do?"""
    owners = pd.factorize(ids)[0]
    rows = owners < MOST_IDS
    some = pd.DataFrame(values[rows, :: 1 + values.shape[1] // MOST_FEATURES])
    cells = some.groupby([pd.factorize(group)[0][rows], owners[rows]]).mean()
    ranks = cells.groupby(level=0).rank(pct=True)
    centred = (ranks - ranks.groupby(level=0).transform("mean")).to_numpy()
    groups, owners = (cells.index.get_level_values(level).to_numpy() for level in (0, 1))

    def likeness(order: NDArray[np.intp]) -> float:
        return float(np.bincount(owners) @ (group_means(centred[order], owners) ** 2).sum(axis=1))

    rng, seen = np.random.default_rng(0), likeness(np.arange(len(cells)))
    orders = (np.lexsort((rng.random(len(cells)), groups)) for _ in range(N_SHUFFLES))
    return sum(likeness(order) >= seen for order in orders) < 2
