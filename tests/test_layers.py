"""Imports point down the list in docs/architecture.md, and never go round."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "simmap"
LAYERS = (
    ("__main__", "cli", "estimators"),
    ("report",),
    ("plot",),
    ("study", "speech"),
    ("loading", "datasets"),
    ("search", "clusters", "outliers", "maps", "io"),
    ("capi",),
    ("targets", "_core", "_kernels"),
)
IMPORT = re.compile(
    r"^\s*(?:from simmap([\w.]*) c?import (\([^)]*\)|.*)|c?import simmap([\w.]*))", re.MULTILINE
)
FILES = [file for file in SOURCE.rglob("*") if file.suffix in (".py", ".pyx", ".pxd")]


def module_of(file):
    return file.relative_to(SOURCE).with_suffix("").parts


def imported(file):
    """The modules, or else the packages, of simmap that the file imports."""
    text = re.sub(r'""".*?"""', "", file.read_text(encoding="utf-8"), flags=re.DOTALL)
    modules = set(map(module_of, FILES))
    for source, names, whole in IMPORT.findall(text):
        path = tuple((source or whole).split(".")[1:])
        for name in re.findall(r"\w+", re.sub(r" as \w+|#.*", "", names)) or [""] * bool(path):
            yield (*path, name) if (*path, name) in modules or not path else path


def depth(part):
    return next(at for at, layer in enumerate(LAYERS) if part in layer)


@pytest.fixture(scope="module")
def imports():
    found = {}
    for file in FILES:
        if module_of(file) != ("__init__",):
            found.setdefault(module_of(file), set()).update(set(imported(file)) - {module_of(file)})
    assert ("_kernels", "runtime") in found["_kernels", "search", "front"]
    return found


def test_no_import_points_upward(imports):
    pairs = [(own, other) for own, others in imports.items() for other in others]
    assert [(own, other) for own, other in pairs if depth(other[0]) < depth(own[0])] == []


def test_no_modules_import_each_other(imports):
    assert len(list(TopologicalSorter(imports).static_order())) >= len(imports)
