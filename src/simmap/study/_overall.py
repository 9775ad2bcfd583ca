"""One p-value for all of a study's searches.

Each search's error is put on one scale: how many standard deviations it lies below the errors of a
few trial shuffles. The statistic is the largest of these, and a shuffle counts against the true
labels if any of its searches reaches it. So trying more searches can only make that easier.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from simmap._core.notes import Note
from simmap.search import PermutationResult, SearchResult
from simmap.search._batches import Running
from simmap.search._checkpoint import Checkpoint
from simmap.search._design import Design
from simmap.search._plan import Search, rebuilt
from simmap.search._shortlist import Shortlisted, SingleFeatures
from simmap.search._significance import MAX_PERMUTATIONS, Rerun, with_ties
from simmap.study._schedule import affordable, by_metric, shortlist_length

# They only set the scale, so a rough one costs no validity; but a fine p-value needs a finer one,
# or it would swing with the seed. Their numbers lie past those of any test's own shuffles.
FEW_TRIALS, MANY_TRIALS, FINE_FROM = 20, 80, 199
TRIAL_STEPS = 3 * 10**7
LEAST_SPREAD = 1e-6


def reruns_of(
    searches: Sequence[Search],
    results: Sequence[SearchResult],
    design: Design,
    seed: int,
    steps: int | None,
    n_threads: int | None,
) -> tuple[list[Rerun], list[Note]]:
    """Each search's test. One that would take over `steps` a shuffle gets a stand-in."""
    features, shuffles = design.for_shuffles()
    tested = (
        searches if features is design.features else rebuilt(searches, features, shuffles.target)
    )
    lengths = [0 if steps is None else shortlist_length(search, steps) for search in tested]
    singles = SingleFeatures.of(features) if any(lengths) else None
    reruns = []
    for search, result, each, length in zip(searches, results, tested, lengths, strict=True):
        repeated = Shortlisted(each, singles, length) if singles and length else each
        observed = result.errors[0]
        if repeated is not search:
            [observed] = repeated.best_errors([shuffles.target], n_threads)
        reruns.append(Rerun(search, repeated, shuffles, seed, float(observed)))
    if singles is None:
        return reruns, []
    which = by_metric([search for search, length in zip(searches, lengths, strict=True) if length])
    text = (
        f"For the p-value, {which} searched only the features that do best alone "
        f"(at least {min(filter(None, lengths))}), picked anew for the true labels "
        "and for every shuffle."
    )
    return reruns, [Note(text)]


def run_together(
    reruns: Sequence[Rerun],
    results: Sequence[SearchResult],
    n_permutations: int,
    checkpoint: Checkpoint | None,
    running: Running,
    tests: list[PermutationResult],
) -> int:
    """Add each test to `tests` as it ends. Returns how many shuffles did as well in any search."""
    limits = _limits(reruns, MANY_TRIALS if n_permutations >= FINE_FROM else FEW_TRIALS, running)
    as_good = np.zeros(n_permutations, bool)
    for rerun, result, limit in zip(reruns, results, limits, strict=True):
        tests.append(rerun.run(result, n_permutations, [limit], checkpoint, running))
        as_good |= tests[-1].null_errors <= limit
    return int(as_good.sum())


def _limits(reruns: Sequence[Rerun], n_trials: int, running: Running) -> list[float]:
    """For each search, the error that is as remarkable as the true labels' most remarkable."""
    observed = np.array([rerun.observed_error for rerun in reruns])
    if len(reruns) == 1:
        return [with_ties(float(observed[0]))]
    job = partial(_trial_errors, reruns, range(MAX_PERMUTATIONS, MAX_PERMUTATIONS + n_trials))
    errors = np.array(
        running.values(job, range(len(reruns)), label="trial shuffles", unit="searches")
    )
    means, spreads = errors.mean(axis=1), np.maximum(errors.std(axis=1), LEAST_SPREAD)
    leader = ((means - observed) / spreads).argmax()
    limits = means - spreads * (means[leader] - observed[leader]) / spreads[leader]
    limits[leader] = observed[leader]
    return [with_ties(limit) for limit in limits.tolist()]


def _trial_errors(
    reruns: Sequence[Rerun], numbers: range, places: range, n_threads: int | None
) -> list[list[float]]:
    errors = []
    for rerun in (reruns[place] for place in places):
        if isinstance(rerun.repeated, Search):
            rerun = replace(rerun, repeated=affordable(rerun.repeated, TRIAL_STEPS))
        errors.append(rerun.null_errors((), numbers, n_threads))
    return errors
