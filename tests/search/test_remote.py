import json
import warnings
from importlib import import_module
from threading import Timer

import numpy as np
import psutil
import pytest

from simmap import InputError, LongRunWarning, permutation_test, search_subsets, stability, targets
from simmap.cli import main
from simmap.search import held_out_score
from simmap.search._batches import in_batches
from tests.cohorts import assert_same_list, cohort

distributed = pytest.importorskip("distributed")

X, LABELS, SUBJECTS = cohort(20, 30, rows_each=2)
TARGET = targets.classes(LABELS)
ON_THIS_MACHINE = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(n_workers=2, **ON_THIS_MACHINE)
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def shipments(client):
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [sum(name.startswith("simmap") for name in names) for names in plugins.values()]


def test_a_cluster_prunes(client):
    wide, labels, _ = cohort(40, 100, effect=4)
    question = wide, targets.classes(labels), 3
    remote, local = search_subsets(*question, client=client), search_subsets(*question)
    assert_same_list(remote, local)
    assert remote.n_ruled_out == local.n_ruled_out > 0.5 * local.n_subsets


def test_a_cluster_gives_the_local_results(client):
    question, options = (X, TARGET, 3), {"subjects": SUBJECTS, "rng": 0}
    assert_same_list(search_subsets(*question, client=client), search_subsets(*question))
    for call, more, field in [
        (permutation_test, {"n_permutations": 40}, "null_errors"),
        (stability, {"n_resamples": 10}, "subsets"),
        (held_out_score, {}, "scores"),
    ]:
        remote, local = (call(*question, client=each, **options, **more) for each in (client, None))
        np.testing.assert_array_equal(getattr(remote, field), getattr(local, field))
    assert shipments(client) == [0, 0]


def test_each_worker_holds_the_data_once_and_an_interrupted_run_resumes(client, tmp_path):
    def stop(done, total):
        if done:
            assert shipments(client) == [1, 1]
            raise KeyboardInterrupt

    path = tmp_path / "run.json"
    with pytest.raises(KeyboardInterrupt):
        search_subsets(X, TARGET, 5, client=client, checkpoint=path, progress=stop)
    assert shipments(client) == [0, 0]
    clean = search_subsets(X, TARGET, 5)
    assert 0 < json.loads(path.read_text())["searches"][0]["done"] < clean.n_subsets
    assert_same_list(search_subsets(X, TARGET, 5, client=client, checkpoint=path), clean)


def test_the_command_line_runs_on_a_scheduler(client, tmp_path, capsys):
    X.assign(label=LABELS).to_csv(tmp_path / "t.csv", index=False)
    command = ["search", str(tmp_path / "t.csv"), "--classes=label", "--size=3", "--permutations=9"]
    printed = []
    for more in [], ["--scheduler", client.scheduler.address]:
        n_tasks = client.cluster.scheduler.n_tasks
        with pytest.raises(SystemExit, match="0"):
            main([*command, *more])
        printed.append(capsys.readouterr().out)
        assert (client.cluster.scheduler.n_tasks > n_tasks) == bool(more)
    assert printed[0] == printed[1]


def test_a_worker_that_lacks_a_package_is_named(client):
    class NeedsMore:
        def __reduce__(self):
            return import_module, ("a_package_that_is_not_installed",)

    with pytest.raises(InputError, match=r"a_package_that_is_not_installed.*same simmap"):
        next(in_batches(NeedsMore(), range(1), n_threads=1, client=client))
    assert not any(name.startswith("simmap") for name in client.cluster.scheduler.worker_plugins)


@pytest.mark.filterwarnings("error::simmap.LongRunWarning")
def test_killing_every_worker_changes_nothing(client, monkeypatch):
    # Should the workers never come back, the warning ends the test.
    monkeypatch.setattr("simmap.search._remote.PATIENCE_SECONDS", 120)
    victims = [psutil.Process(nanny.pid) for nanny in client.cluster.workers.values()]

    def kill_them(done, total):
        while 0 < done < total and victims:
            victims.pop().kill()

    result = search_subsets(X, TARGET, 6, client=client, progress=kill_them)
    # A worker that is still restarting could not be shut down cleanly.
    client.wait_for_workers(2, timeout=300)
    assert not victims
    assert_same_list(result, search_subsets(X, TARGET, 6))


def test_a_run_without_workers_says_that_it_waits_and_goes_on_when_one_joins(monkeypatch):
    monkeypatch.setattr("simmap.search._remote.PATIENCE_SECONDS", 0.05)
    said = []

    def add_a_worker(message, category, *_, **__):
        if category is LongRunWarning:
            said.append(str(message))
            cluster.scale(1)

    cluster = distributed.LocalCluster(
        n_workers=0, processes=False, protocol="tcp", **ON_THIS_MACHINE
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        # Without the warning, the test is to fail and not to hang.
        rescue = Timer(60, cluster.scale, [1])
        rescue.start()
        with warnings.catch_warnings(action="always"):
            warnings.showwarning = add_a_worker
            result = search_subsets(X, TARGET, 3, client=client)
        rescue.cancel()
    assert len(said) == 1
    assert "no workers" in said[0]
    assert_same_list(result, search_subsets(X, TARGET, 3))


def test_an_address_is_not_a_client():
    with pytest.raises(InputError, match="Client; got str"):
        search_subsets(X, TARGET, 2, client="an address")
