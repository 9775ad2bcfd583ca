"""The `simmap` command. Command NAME lives in `cli/_NAME.py`, as `command`."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

import click

from simmap._core.errors import InputError, MissingExtraError, OptionError
from simmap._core.notes import Note, SimmapWarning, options_spelled
from simmap.cli._options import as_flag, note

# The summaries stand here so that --help imports no command, and so no NumPy.
COMMANDS = {
    "demo": "Try simmap on a built-in synthetic cohort.",
    "map": "Draw a table's sample-by-sample similarity map.",
    "search": "Find the feature subsets whose map best matches a label.",
    "place": "Place new rows in a saved study.",
    "clusters": "Test whether the data is clustered, and count the clusters.",
    "extract": "Turn audio files into a table of features.",
    "report": "Write maps and searches to one interactive HTML page.",
}
# A shell reports a death by a signal as this plus its number, which for SIGPIPE is 13.
BY_SIGNAL, PIPE_CLOSED = 128, 141


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name not in COMMANDS:
            ctx.fail(f"No such command {name!r}. The commands are {', '.join(COMMANDS)}.")
        return import_module(f"simmap.cli._{name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("simmap", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="simmap", message="simmap %(version)s")
def group() -> None:
    """Similarity maps, exact feature subset search and cluster analysis.

    Results go to standard output, progress and notes to standard error.
    Run `simmap COMMAND --help` for a command's options.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line and exit. A user's mistake is one line on standard error."""
    stops: list[int] = [signal.SIGINT]
    if arguments is None:
        # Imports leave many objects and no garbage. Searching them for cycles, as they load and
        # again at exit, would take a third of a small command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        with _stopped_as_by_ctrl_c(stops):
            _run(list(sys.argv[1:] if arguments is None else arguments))
    except click.exceptions.Exit as request:
        sys.exit(request.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "simmap"
        _fail(f"{error.format_message()} See '{command} --help'.", error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except (InputError, MissingExtraError) as error:
        _fail(str(error), 2 if isinstance(error, OptionError) else 1)
    except BrokenPipeError:
        # Python flushes once more on the way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _fail("The output was closed before all of it was written.", PIPE_CLOSED)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        _fail(f"Out of memory. {error}")
    except KeyboardInterrupt as error:
        notes = " ".join(getattr(error, "__notes__", ()))
        _fail(f"Interrupted. {error} {notes}", BY_SIGNAL + stops[-1])
    sys.exit(0)


@contextmanager
def _stopped_as_by_ctrl_c(stops: list[int]) -> Iterator[None]:
    """Let `kill`, a queue's time limit and a lost terminal keep what is finished, too."""

    def stop(number: int, _frame: object) -> None:
        # `timeout` and queues may send the signal twice, which must not cut the saving short.
        if number not in stops:
            stops.append(number)
            raise KeyboardInterrupt

    can_handle = threading.current_thread() is threading.main_thread()
    known = [each for each in signal.Signals if can_handle and each.name in ("SIGTERM", "SIGHUP")]
    # Under nohup a hang-up is ignored, and stays so.
    taken = [each for each in known if signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def _run(arguments: list[str]) -> None:
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.errors == "strict":
        # A name that the console cannot show must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), options_spelled(as_flag):
        warnings.simplefilter("default", SimmapWarning)
        warnings.showwarning = lambda message, *_, **__: note(Note(str(message), SimmapWarning))
        with group.make_context("simmap", arguments or ["--help"]) as context:
            group.invoke(context)
    sys.stdout.flush()


def _fail(message: str, status: int = 1) -> NoReturn:
    one_line = " ".join(line.strip() for line in message.splitlines())
    click.echo(f"simmap: {one_line}", err=True)
    sys.exit(status)
