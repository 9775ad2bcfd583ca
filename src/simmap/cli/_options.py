"""Options that several commands share, and their ways of printing.

Each `*_option` is a decorator; the comment above it names the argument that the command gets.
"""

import json
from collections.abc import Callable, Mapping
from functools import wraps
from math import isfinite
from pathlib import Path
from shlex import quote
from typing import Any

import click

from simmap._core.metrics import DEFAULT_METRICS, METRICS, SCALES
from simmap._core.notes import Note

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

DEFAULT_SEED = 0
SOME_SKIPPED = 3
"""The exit status of a run that left out some recordings."""
_QUIET = "simmap.quiet"
# The keywords whose flag has another name.
_FLAGS = {
    "max_seconds": "force",
    "metrics": "metric",
    "n_resamples": "stability",
    "rng": "seed",
    "sizes": "size",
}

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class CommaList(click.ParamType):
    """`--metric cosine,magnitude` as a tuple of distinct values of the type `item`.

    For lists of column names, use `columns_option`: a name may hold a comma.

    >>> CommaList(click.INT).convert("2, 3,2", None, None)
    (2, 3)
    """

    name = "list"

    def __init__(self, item: click.ParamType = click.STRING) -> None:
        self.item = item

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"{self.item.get_metavar(param, ctx) or self.item.name.split()[0].upper()},..."

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        if not isinstance(value, tuple | list):
            value = [word.strip() for word in str(value).split(",") if word.strip()]
            if not value:
                self.fail("the list is empty.", param, ctx)
        return tuple(dict.fromkeys(self.item.convert(word, param, ctx) for word in value))


# n_threads: int | None
threads_option = click.option(
    "--threads",
    "n_threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Threads to use. The result is the same for any number.  [default: every core]",
)

# seed: int
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=DEFAULT_SEED,
    show_default=True,
    metavar="N",
    help="Seed of the random numbers.",
)

# as_json: bool
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

# No argument: `note` and `show_progress` obey it.
quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, quiet: context.meta.update({_QUIET: quiet}),
    help="Print no progress and no notes; warnings and errors remain.",
)

# scale: str
scale_option = click.option(
    "--scale",
    type=click.Choice(["auto", *SCALES]),
    default="auto",
    show_default=True,
    help="How each column is scaled; auto is centered for cosine, otherwise unit.",
)


# metrics: tuple[str, ...]
metrics_option = click.option(
    "--metric",
    "metrics",
    type=CommaList(click.Choice(list(METRICS), case_sensitive=False)),
    default=",".join(DEFAULT_METRICS),
    show_default=True,
    help="One result for each.",
)


def columns_option(*names: str, help: str) -> Decorator:
    """An option that lists columns. Hand its value, a tuple, to `load_dataset` as it is."""
    return click.option(*names, multiple=True, metavar="COLS", help=help)


def grouped(keyword: str, *decorators: Decorator) -> Decorator:
    """Add options to a command, which gets their values as one dict, under `keyword`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def gather(**options: Any) -> Any:
            values = {name: options.pop(name) for name in names}
            return command(**{keyword: values}, **options)

        decorated: Any = gather
        n_before = len(getattr(command, "__click_params__", ()))
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        names = [each.name for each in decorated.__click_params__[n_before:]]
        return decorated

    return decorate


def _is_quiet() -> bool:
    context = click.get_current_context(silent=True)
    return context is not None and context.meta.get(_QUIET, False)


def note(text: str) -> None:
    """Tell the user something on standard error. --quiet lets only warnings through."""
    if isinstance(text, Note) and text.is_warning:
        click.echo(f"Warning: {text}", err=True)
    elif not _is_quiet():
        click.echo(text, err=True)


def as_flag(name: str, value: object) -> str:
    """A keyword of the library as the command line spells it.

    >>> as_flag("exclude", ["age", "F0 mean"]), as_flag("orient", False), as_flag("n_folds", 5)
    ("--exclude 'age,F0 mean'", '--no-orient', '--folds 5')
    """
    flag = _FLAGS.get(name, name.removeprefix("n_").replace("_", "-"))
    if value is ... or value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    if name.endswith("_range") and isinstance(value, tuple):
        return f"--{flag} {value[0]:g} {value[1]:g}"
    words = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return f"--{flag} {quote(words)}"


def show_progress() -> bool:
    """The value for a long call's `progress`: false under --quiet."""
    return not _is_quiet()


def print_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON. NumPy values and paths are allowed; NaN and infinity become null."""
    click.echo(json.dumps(_plain(result), indent=2))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
