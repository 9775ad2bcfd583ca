"""Imports point down the list in docs/architecture.md, and private modules stay private."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "simmap"
LAYERS = (
    ("__main__", "cli", "report", "estimators"),
    ("plot", "io", "speech", "datasets"),
    ("search", "clusters", "outliers", "maps", "targets"),
    ("features", "labels", "dates"),
    ("capi",),
    ("_kernels",),
)


def depth(part):
    return next((at for at, layer in enumerate(LAYERS) if part in layer), len(LAYERS))


def imported(file):
    """What the file takes from simmap, each as its path below the package."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = [node.module] if getattr(node, "module", None) else []
            for alias in node.names:
                package, *path = ".".join([*module, alias.name]).split(".")
                if package == "simmap" and path:
                    yield path


@pytest.fixture(scope="module")
def imports():
    found = [
        (file.relative_to(SOURCE).with_suffix("").parts, path)
        for file in SOURCE.rglob("*.py")
        for path in imported(file)
    ]
    assert found
    return found


def test_no_import_points_upward(imports):
    assert [(own, path) for own, path in imports if depth(path[0]) < depth(own[0])] == []


def test_private_names_stay_in_their_package(imports):
    foreign = [(own, path) for own, path in imports if own[0] != path[0]]
    assert [(own, path) for own, path in foreign if any(p[0] == "_" for p in path[1:])] == []
