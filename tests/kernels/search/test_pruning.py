"""Pruning may drop no subset that reaches the cutoff, and must drop most of the others."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat

from simmap import search_subsets, targets
from simmap.search import _scanner
from simmap.search._forecast import Forecast
from simmap.search._ranking import Ranking
from simmap.search._scanner import Scanner
from tests.cohorts import assert_same_list
from tests.search_cases import TABLES, make_objective, make_table, make_target, merged
from tests.shared_data import data_file

LABELLED = ("2 classes", "many classes", "unbalanced", *targets.SHAPES)
CASES = [(kind, "pearson") for kind in LABELLED] + [(kind, "absolute") for kind in LABELLED[:3]]


def by_brute_force(objective, size, top):
    free = sorted(set(objective.columns) - set(objective.include))
    chosen = combinations(free, size - len(objective.include))
    subsets = np.sort([[*objective.include, *each] for each in chosen])
    return merged([Ranking(subsets, objective.errors(subsets))], top)


def planted(n_classes, n_rows=60, n_features=150, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n_rows) % n_classes if n_classes else rng.random(n_rows)
    X = rng.normal(size=(n_rows, n_features))
    for place, column in enumerate(rng.permutation(n_features)[:6]):
        X[:, column] += 5 * (labels == place % n_classes) if n_classes else 12 * labels
    return X, targets.classes(labels) if n_classes else targets.graded(labels)


@pytest.mark.parametrize("table", TABLES)
def test_a_table_made_for_the_final_cutoff_keeps_every_listed_subset(isa, table):
    rng = np.random.default_rng(TABLES.index(table))
    n_tables = 0
    for kind, loss in CASES * 2:
        size, n_features = [(2, 40), (3, 20), (4, 12), (6, 10), (9, 11)][rng.integers(5)]
        X = make_table(table, rng.choice([3, 5, 16, 17, 40]), n_features, rng)
        target, options, _ = make_target(kind, X, rng)
        options |= {"scale": rng.choice(["auto", "none"]), "include": [1] * (rng.random() < 0.3)}
        objective = make_objective(X, target, loss=loss, far=rng.choice([None, 1.0]), **options)
        top = rng.choice([1, 5])
        expected = by_brute_force(objective, size, top)
        order = objective.problem.strongest_first(len(objective.include))
        with_table = Scanner(objective, size, top=top, order=order, n_threads=1)
        with_table.offer(expected)
        with_table.kernel.update_table()
        n_tables += with_table.kernel.has_table

        scanner = Scanner(objective, size, top=top, order=order, beside=with_table, n_threads=1)
        cut = rng.integers(scanner.count)
        scanner.scan(cut, scanner.count)
        scanner.scan(0, cut)
        assert_array_equal(scanner.ranking().subsets, expected.subsets, f"{kind} {loss} {size}")
        assert_array_equal(scanner.ranking().errors, expected.errors)

        # The classes' sums, at the tightest cutoff there is.
        scanner = Scanner(objective, size, top=1, order=order, beside=with_table, n_threads=1)
        scanner.kernel.seek_only(expected.errors[:1].copy())
        scanner.scan(0, scanner.count)
        assert scanner.kernel.cutoff == -np.inf
    assert n_tables > 3


@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize(("kind", "loss"), CASES)
def test_no_subset_is_dropped_where_the_bounds_are_exact(isa, kind, loss, size):
    # With values of one size, Jensen's inequality is an equality and only the margins are left.
    rng = np.random.default_rng(size)
    X = rng.choice([-1.0, 1.0], size=(64, size))
    target, options, _ = make_target(kind, X + 0.01 * rng.normal(size=X.shape), rng)
    objective = make_objective(X, target, loss=loss, scale="none", **options)
    scanner = Scanner(objective, size, top=1, n_threads=1)
    scanner.kernel.seek_only(objective.errors([range(size)]))
    scanner.kernel.update_table()
    scanner.scan(0, 1)
    assert scanner.kernel.cutoff == -np.inf


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize(
    ("n_classes", "loss"), [(2, "pearson"), (2, "absolute"), (3, "pearson"), (0, "pearson")]
)
def test_a_clear_effect_leaves_few_subsets_to_see(isa, n_classes, loss, n_threads):
    objective = make_objective(*planted(n_classes), loss=loss)
    pruned = Scanner.for_whole_search(objective, 3, top=5, n_threads=n_threads)
    pruned.scan(0, pruned.count)
    assert 0 < pruned.n_seen < 0.05 * pruned.count

    plain = Scanner(objective, 3, top=5, n_threads=1)
    # Ranges this short never pay for a table.
    for start in range(0, plain.count, 20_000):
        plain.scan(start, min(start + 20_000, plain.count))
    assert plain.n_seen == plain.count
    assert_array_equal(pruned.ranking().subsets, plain.ranking().subsets)
    assert_array_equal(pruned.ranking().errors, plain.ranking().errors)


@pytest.mark.parametrize("loss", ["pearson", "absolute"])
@pytest.mark.parametrize("name", ["prostate_ge", "glioma"])
def test_public_tables_give_the_lists_of_an_unpruned_search(name, loss, monkeypatch):
    data = loadmat(data_file(f"tables/{name}.mat"))
    question = data["X"][:, ::25], targets.classes(data["Y"].ravel()), 3
    pruned = search_subsets(*question, loss=loss)
    monkeypatch.setattr(_scanner, "FEWEST_TO_PRUNE", np.inf)
    plain = search_subsets(*question, loss=loss)
    assert pruned.n_ruled_out > 0 == plain.n_ruled_out
    assert_same_list(pruned, plain)


def test_past_the_memory_limit_a_search_goes_on_without_a_table(monkeypatch):
    objective = make_objective(*planted(2))
    rankings = []
    for limit, is_pruned in [(10**7, True), (10**4, False)]:
        monkeypatch.setattr(_scanner, "TABLE_BYTES_LIMIT", limit)
        scanner = Scanner.for_whole_search(objective, 3, top=5, n_threads=1)
        scanner.scan(0, scanner.count)
        assert (scanner.n_seen < scanner.count) == is_pruned
        rankings.append(scanner.ranking().subsets)
    assert_array_equal(*rankings)


def test_the_forecast_knows_that_the_work_lies_in_the_first_ranks():
    scanner = Scanner.for_whole_search(make_objective(*planted(2)), 4, top=10, n_threads=1)
    scanner.kernel.update_table()
    forecast = Forecast(scanner)
    forecast.refine(np.inf)
    scanner.scan(0, scanner.count // 5)
    n_early = scanner.n_seen
    scanner.scan(scanner.count // 5, scanner.count)
    assert n_early == scanner.n_seen
    assert forecast.share_before(0) == 0
    assert forecast.share_before(scanner.count // 5) > 0.9
