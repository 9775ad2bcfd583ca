import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import simmap
from simmap import cli
from tests.pages import PAGES, ROOT, code_in
from tests.stand_ins import STAND_INS

PACKAGE = Path(simmap.__file__).parent
MODULES_WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>>" in path.read_text(encoding="utf-8")
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if code_in(page, "python")], ids=page_name)
def test_the_manuals_examples_run(page):
    exec(compile(code_in(page, "python"), page, "exec"), {"__name__": "__main__"})


def commands_in(page):
    """The arguments of each line that calls simmap in the page's `sh` blocks."""
    lines = code_in(page, "sh").replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("simmap ")]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=page_name)
def test_the_manuals_commands_run(page, capsys):
    for arguments in commands_in(page):
        for path in map(Path, arguments):
            if str(path) in STAND_INS and not path.exists():
                STAND_INS[str(path)](path)
        if arguments[0] in ("search", "report"):
            # The last value of an option counts, and shuffles are most of a study's time.
            arguments += ["--permutations", "9"]
        with pytest.raises(SystemExit) as end:
            cli.main(arguments)
        assert end.value.code == 0, f"simmap {shlex.join(arguments)}\n{capsys.readouterr().err}"


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_the_docstrings_examples_hold(module):
    results = doctest.testmod(import_module(module), verbose=False, optionflags=doctest.ELLIPSIS)
    assert results.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!\w+:)([^)#\s]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
