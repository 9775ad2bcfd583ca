import errno
import os
from pathlib import Path

import pytest

from simmap import InputError
from simmap._core.files import atomic_path, check_output


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fail_midway():
        with atomic_path(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_rewritten_file_keeps_its_permissions_and_links(tmp_path):
    path, link = tmp_path / "private.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_path(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_input_is_refused_as_output_under_any_name(tmp_path):
    table, link = tmp_path / "table.csv", tmp_path / "link.csv"
    table.touch()
    link.symlink_to(table)
    with pytest.raises(InputError, match="is an input"):
        check_output(link, [table])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("loop.csv", "symbolic links"),
        ("loop.csv/out.csv", "symbolic links"),
        ("absent/out.csv", "folder does not exist"),
        ("file/out.csv", "Not a directory"),
        ("x" * 300, "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_path_that_cannot_work_is_refused_by_its_name(tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    Path("loop.csv").symlink_to("loop.csv")
    Path("file").touch()
    with pytest.raises(InputError, match=f"^Cannot write {name}: .*{cause}"):
        check_output(name)


def test_a_folder_that_takes_no_files_is_refused(tmp_path, monkeypatch):
    # Permissions would not stop a test that runs as root.
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(InputError, match=r"out\.csv: Read-only file system"):
        check_output(tmp_path / "out.csv")
