import json
import multiprocessing
import re
import time

import numpy as np
import pytest

from simmap import InputError, permutation_test, search_subsets, targets
from simmap._core.files import atomic_path
from simmap.search import SearchInterrupted, _walk
from simmap.search import _batches as batches
from simmap.search import _checkpoint as checkpoint
from tests.cohorts import TARGET_KINDS, assert_same_list, cohort, target_of

X, LABELS, SUBJECTS = cohort(20, 24, rows_each=2)
TARGET = targets.classes(LABELS)


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A checkpoint's path, in a test whose searches take the smallest steps and save at each."""
    monkeypatch.setattr(_walk, "STEP_SECONDS", 0)
    monkeypatch.setattr(batches, "STEP_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "SHARE_AT_RISK", 0)
    monkeypatch.setattr(checkpoint, "SHARE_FOR_SAVING", np.inf)
    return tmp_path / "run.json"


def stop_halfway(done, total):
    if 2 * done >= total:
        raise KeyboardInterrupt


def interrupted(path, target=TARGET):
    with pytest.raises(SearchInterrupted, match="saved in") as caught:
        search_subsets(X, target, 4, checkpoint=path, progress=stop_halfway)
    return caught.value.result


def stored(path):
    return json.loads(path.read_text())["searches"][0]


@pytest.mark.parametrize("kind", TARGET_KINDS)
def test_an_interrupted_search_resumes_where_it_stopped(path, kind):
    target = target_of(kind, LABELS, SUBJECTS)
    so_far = interrupted(path, target)
    assert (so_far.complete, so_far.exact, len(so_far)) == (False, False, 10)
    assert "INCOMPLETE" in repr(so_far)
    assert path.stat().st_size < 2000

    seen = []
    resumed = search_subsets(X, target, 4, checkpoint=path, progress=lambda *at: seen.append(at))
    assert 0.5 <= seen[0][0] / seen[0][1] < 1
    assert resumed.exact
    assert_same_list(resumed, search_subsets(X, target, 4))


def test_a_pruned_search_resumes_in_its_own_order(path):
    wide, labels, _ = cohort(40, 100, effect=4)
    question = wide, targets.classes(labels), 3
    with pytest.raises(SearchInterrupted):
        search_subsets(*question, checkpoint=path, progress=stop_halfway)
    assert sorted(stored(path)["order"]) == list(range(100)) != stored(path)["order"]
    resumed, clean = search_subsets(*question, checkpoint=path), search_subsets(*question)
    assert_same_list(resumed, clean)
    assert resumed.n_ruled_out == clean.n_ruled_out > 0.5 * clean.n_subsets
    assert "ruled out" in clean.summary


@pytest.mark.parametrize("method", ["exact", "beam"])
def test_a_finished_checkpoint_gives_the_result_again(path, method):
    path.touch()
    first = search_subsets(X, TARGET, 3, method=method, checkpoint=path)
    assert stored(path)["done"] == first.n_subsets
    assert_same_list(search_subsets(X, TARGET, 3, method=method, checkpoint=path), first)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_twenty_kills_on_changing_threads_lose_nothing(path):
    context, rng = multiprocessing.get_context("fork"), np.random.default_rng(0)

    def run(n_threads, has_stepped):
        def hold_after_three_steps(done, total):
            steps.append(done)
            if len(steps) == 2:
                has_stepped.set()
            time.sleep(600 * (len(steps) == 4))

        steps = []
        options = {"n_threads": n_threads, "progress": hold_after_three_steps}
        search_subsets(X, TARGET, 8, checkpoint=path, **options)

    reached = []
    for _ in range(20):
        has_stepped = context.Event()
        child = context.Process(
            target=run, args=(int(rng.integers(1, 4)), has_stepped), daemon=True
        )
        child.start()
        assert has_stepped.wait(300)
        time.sleep(rng.random() * 0.003)
        child.kill()
        child.join()
        reached.append(stored(path)["done"])
    clean = search_subsets(X, TARGET, 8)
    assert np.all(np.diff([0, *reached, clean.n_subsets]) > 0)
    assert_same_list(search_subsets(X, TARGET, 8, checkpoint=path), clean)


def test_resuming_clears_away_its_own_half_written_drafts(path):
    interrupted(path)
    saves = [atomic_path(each) for each in (path, path.with_name("other.json"))]
    own, other = (save.__enter__() for save in saves)
    own.write_text("{")
    other.write_text("{}")
    search_subsets(X, TARGET, 4, checkpoint=path)
    assert set(path.parent.iterdir()) == {path, other.parent}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"X": X.assign(f3=X["f3"] + 1e-9)}, "data"),
        ({"target": targets.classes(LABELS[::-1])}, "target"),
        ({"target": targets.graded(LABELS)}, "target"),
        ({"size": 3}, r"size \(4 there, 3 here\)"),
        ({"metric": "magnitude"}, "metric"),
        ({"scale": "centered"}, "n_winsorized"),
        ({"balance": False}, "balance"),
        ({"top": 20}, "top"),
        ({"include": [0]}, "include"),
        ({"method": "beam"}, "method"),
    ],
)
def test_a_checkpoint_of_another_search_is_refused_and_left_intact(path, change, named):
    interrupted(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"differs in its {named}"):
        search_subsets(**{"X": X, "target": TARGET, "size": 4, "checkpoint": path} | change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "not valid JSON"),
        (lambda text: "id,status\n1,PD\n", "not valid JSON"),
        (lambda text: "[]", "not in the format"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3"),
        (lambda text: text.replace('"done": ', '"done": 99'), "does not fit"),
        (lambda text: re.sub(r'("subsets": \[)\[.*?\]', r"\1[0, 1, 2, 23]", text), "was found"),
        (lambda text: text.replace('"done"', '"gone"'), "lacks 'done'"),
        (lambda text: text.replace('"subsets": [[', '"subsets": [[99'), "out of range"),
    ],
)
def test_any_other_file_is_refused_and_left_intact(path, damage, message):
    interrupted(path)
    path.write_text(text := damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        search_subsets(X, TARGET, 4, checkpoint=path)
    assert path.read_text() == text


def test_a_permutation_test_resumes_with_the_same_shuffles(path):
    question, options = (
        (X, targets.graded(SUBJECTS), 2),
        {"subjects": SUBJECTS, "checkpoint": path, "rng": 3},
    )
    with pytest.raises(KeyboardInterrupt):
        permutation_test(*question, n_permutations=10, progress=stop_halfway, **options)
    assert len(stored(path)["null_errors"]) == 5

    for change, named in ({"rng": 4}, "random seed"), ({"subjects": None}, "subjects or strata"):
        with pytest.raises(InputError, match=named):
            permutation_test(*question, **options | change)
    clean = permutation_test(*question, n_permutations=12, subjects=SUBJECTS, rng=3)
    for n_permutations in 12, 3:
        test = permutation_test(*question, n_permutations=n_permutations, **options | {"rng": None})
        np.testing.assert_array_equal(test.null_errors, clean.null_errors[:n_permutations])
