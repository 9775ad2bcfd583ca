"""The subset search, and the tests of whether its result is real."""

from simmap._core.results import load_result, load_results, save_results
from simmap.search._estimate import Estimate, estimate_search
from simmap.search._frequencies import StabilityResult, stability
from simmap.search._held_out import HeldOutResult, held_out_score
from simmap.search._result import SearchResult
from simmap.search._significance import PermutationResult, permutation_test
from simmap.search._subsets import SearchInterrupted, search_subsets

__all__ = [
    "Estimate",
    "HeldOutResult",
    "PermutationResult",
    "SearchInterrupted",
    "SearchResult",
    "StabilityResult",
    "estimate_search",
    "held_out_score",
    "load_result",
    "load_results",
    "permutation_test",
    "save_results",
    "search_subsets",
    "stability",
]
