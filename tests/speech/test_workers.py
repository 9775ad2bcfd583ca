import os
import signal
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and affinity")

SCRIPT = """
import multiprocessing, os, signal, sys, time
from simmap._core.notes import option, options_spelled
from simmap.speech._workers import mapped

def as_flag(name, value):
    return "--" + name

def work(seconds):
    os.write(1, f"{os.getpid()} {len(os.sched_getaffinity(0))} {option('channel')}\\n".encode())
    time.sleep(seconds)

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with options_spelled(as_flag), mapped(work, [600] * 4, 2) as results:
        list(results)
"""


@pytest.mark.parametrize(
    ("method", "name"), [("fork", "SIGTERM"), ("fork", "SIGUSR1"), ("spawn", "SIGKILL")]
)
def test_workers_are_unpinned_speak_as_their_parent_and_end_with_it(tmp_path, method, name):
    (tmp_path / "run.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "run.py", method],
        env=os.environ | {"OMP_PROC_BIND": "true"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as parent:
        lines = [parent.stdout.readline().split() for _ in range(2)]
        workers = [psutil.Process(int(line[0])) for line in lines]
        parent.send_signal(getattr(signal, name))
        try:
            # The pipe closes when the last process that holds it has ended.
            parent.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            for process in parent, *workers:
                process.kill()
            raise
    assert [line[1:] for line in lines] == [[str(len(os.sched_getaffinity(0))), "--channel"]] * 2
