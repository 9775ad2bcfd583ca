"""What users may rely on is listed in public_names.txt. All else starts with an underscore."""

import inspect
import re
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import pytest

import simmap

SOURCE = Path(__file__).parents[1] / "src" / "simmap"
LISTED = Path(__file__).with_name("public_names.txt").read_text().split()


def public_modules():
    files = [*SOURCE.rglob("*.py"), *SOURCE.rglob("*.pyx")]
    names = (".".join(file.relative_to(SOURCE.parent).with_suffix("").parts) for file in files)
    return sorted(name for each in names if "._" not in (name := each.removesuffix(".__init__")))


def public_names():
    """Each module, and what it exports; without `__all__`, the classes and functions it defines."""
    for path in public_modules():
        module = import_module(path)
        own = [
            name
            for name, value in vars(module).items()
            if not name.startswith("_") and getattr(value, "__module__", None) == path
        ]
        yield path
        yield from (f"{path}.{name}" for name in getattr(module, "__all__", own))


def found(name):
    package, _, last = name.rpartition(".")
    return getattr(import_module(package), last, None) if package else simmap


FUNCTIONS = {
    f"{function.__module__}.{function.__name__}": function
    for function in map(found, LISTED)
    if inspect.isfunction(function)
}


def test_the_public_names_are_the_listed_ones():
    assert set(public_names()) == set(LISTED)


@pytest.mark.parametrize("suffix", [".py", ".pyx"])
def test_no_two_modules_share_a_name(suffix):
    uses = Counter(file.stem for file in SOURCE.rglob(f"*{suffix}") if file.stem != "__init__")
    assert uses
    assert [name for name, count in uses.items() if count > 1] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_names_its_options_and_says_what_it_returns(name):
    signature = inspect.signature(FUNCTIONS[name])
    assert [each for each in signature.parameters.values() if each.kind is each.VAR_KEYWORD] == []
    if signature.return_annotation not in (None, "None", NoReturn):
        assert re.search(r"^(Returns|Yields):$", inspect.getdoc(FUNCTIONS[name]), re.MULTILINE)
