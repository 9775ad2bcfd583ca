"""The errors that a user's input can cause, and the checks that many calls share."""

from collections.abc import Collection
from importlib import import_module
from numbers import Integral
from types import ModuleType


class InputError(ValueError):
    """Data or an option is unusable; the message names the cause."""


class OptionError(InputError):
    """Options do not go together, whatever the data."""


class TooLargeError(InputError):
    """The job is past a limit of memory or time; the message says what it needs."""


class MissingExtraError(ImportError):
    """An optional package is absent; the message names the install command."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of simmap's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the package {module.partition('.')[0]!r}. "
            f"Install it with: {install_command(extra)}"
        ) from error


def install_command(extra: str) -> str:
    """The command for an extra's own packages, which works wherever simmap itself came from.

    >>> install_command("parquet")
    'pip install "pyarrow>=16"'
    """
    from importlib.metadata import requires

    needs = (line.partition(";") for line in requires("simmap") or ())
    packages = [f'"{package.strip()}"' for package, _, when in needs if f'"{extra}"' in when]
    # An editable install knows only the extras of the day that it was made.
    return " ".join(["pip install", *(packages or [f'-e ".[{extra}]"'])])


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return `value` as an int, if it is a whole number within the limits."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if count >= low and (high is None or count <= high):
            return count
    allowed = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name} must be a whole number {allowed}; got {value!r}.")
