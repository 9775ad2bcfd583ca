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
