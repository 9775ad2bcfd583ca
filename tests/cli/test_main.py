"""The command line starts lightly, and ends every mistake with one line."""

import json
import os
import signal
import subprocess
import sys
import warnings
from types import SimpleNamespace

import click
import numpy as np
import pandas as pd
import pytest

import simmap
from simmap import cli
from simmap._core.errors import InputError, MissingExtraError
from simmap.cli import _options as options
from tests.shared_data import data_file


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            cli.main([str(each) for each in arguments])
        return end.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def as_demo(monkeypatch):
    """Make a function the command that `simmap demo` runs."""

    def install(function):
        command = click.command()(options.quiet_option(function))
        monkeypatch.setitem(sys.modules, "simmap.cli._demo", SimpleNamespace(command=command))

    return install


def test_help_lists_the_commands_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "simmap", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in cli.COMMANDS)
    assert "click" in done.stderr
    assert "numpy" not in done.stderr


def test_version(run):
    assert run("--version") == (0, f"simmap {simmap.__version__}\n", "")


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (InputError("a.csv: bad.\nMend it."), 1, "a.csv: bad. Mend it."),
        (MissingExtraError("Install it."), 1, "Install it."),
        (PermissionError(13, "Permission denied", "a.csv"), 1, "a.csv: Permission denied."),
        (MemoryError(), 1, "Out of memory."),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_a_failure_is_one_line(run, as_demo, error, status, line):
    def fail():
        raise error

    as_demo(fail)
    assert run("demo") == (status, "", f"simmap: {line}\n")


@pytest.mark.parametrize("arguments", [["serch"], ["--nope"], ["map"], ["map", "absent.csv"]])
def test_a_usage_error_is_one_line(run, arguments):
    status, output, errors = run(*arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "--help" in errors


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_to_stop_is_taken_as_ctrl_c_once(run, as_demo, name):
    number = getattr(signal, name)

    def work():
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt:
            signal.raise_signal(number)
            print("saved")
            raise

    as_demo(work)
    before = signal.signal(number, signal.SIG_DFL)
    assert run("demo") == (128 + number, "saved\n", "simmap: Interrupted.\n")
    assert signal.signal(number, before) == signal.SIG_DFL


def test_a_closed_pipe_gives_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "simmap", "--help"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr.count("\n")) == (141, 1)


def test_quiet_lets_only_warnings_through(run, as_demo):
    def talk():
        options.note("40 rows.")
        warnings.warn("Odd.", stacklevel=1)

    as_demo(talk)
    assert run("demo")[2] == "40 rows.\nWarning: Odd.\n"
    assert run("demo", "--quiet")[2] == "Warning: Odd.\n"


def test_json_is_strict(capsys):
    options.print_json({"values": np.array([1.5, np.nan, np.inf]), "n": np.int64(2)})
    assert json.loads(capsys.readouterr().out) == {"values": [1.5, None, None], "n": 2}


def test_a_file_in_another_encoding_names_the_flag(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("g,a\né,1\nu,2\né,4\n", "cp1252")
    assert "--encoding cp1252" in run("search", path, "--classes", "g", "--size", 1)[2]


def save_titled(frame, path):
    text = frame.to_csv(index=False, sep="\t", lineterminator="\r")
    path.write_text(f"Voice study\r\r{text}\r\r", "utf-8-sig", newline="")


FORMS = {
    "German Excel": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "R": lambda frame, path: frame.to_csv(path, sep=" ", index_label=False, quoting=2),
    "pandas": lambda frame, path: frame.to_csv(path, compression="gzip"),
    "titled": save_titled,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "question", "best", "error"),
    [
        ("naranjo.csv", "--exclude Recording,Gender --size 2", ["MFCC4", "Delta3"], 0.702274),
        ("parkinsons.data", "--size 3", ["spread1", "spread2", "PPE"], 0.724207),
    ],
)
def test_a_saved_form_gives_the_known_answer(run, tmp_path, form, name, question, best, error):
    FORMS[form](pd.read_csv(data_file(f"tables/{name}")), path := tmp_path / "table")
    _, output, _ = run(
        "search",
        path,
        "--classes",
        "status",
        "--json",
        *f"{question} --loss absolute --permutations 0 --folds 0".split(),
    )
    first = json.loads(output)["searches"][0]["subsets"][0]
    assert (first["features"], round(first["error"], 6)) == (best, error)
