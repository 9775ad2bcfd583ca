"""Programs written from the manual of version 0.1 keep working. Never edit these copies."""

from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from tests.pages import code_in

PAGES = sorted((Path(__file__).parent / "manual_0_1").glob("*.md"))


def test_every_page_is_there():
    assert len(PAGES) == 12


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_its_examples_run_unchanged(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        exec(compile(code_in(page, "python"), page, "exec"), {"__name__": "__main__"})
    finally:
        plt.close("all")
