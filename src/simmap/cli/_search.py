"""`simmap search`: the best feature subsets of a table, and whether they are real."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simmap._core.errors import InputError, import_extra
from simmap.cli._options import (
    json_option,
    note,
    print_json,
    quiet_option,
    seed_option,
    show_progress,
    threads_option,
)
from simmap.cli._outputs import FIGURE_FILE, OutputFile, check_outputs
from simmap.cli._search_options import SearchOptions, search_options
from simmap.cli._search_output import Findings, write_outputs
from simmap.cli._search_time import check_time
from simmap.cli._table_options import Keywords, load, table_options, target_options
from simmap.search import (
    SearchInterrupted,
    held_out_score,
    permutation_test,
    search_subsets,
    stability,
)
from simmap.search._batches import Client
from simmap.search._checkpoint import Checkpoint
from simmap.search._estimate import Reruns
from simmap.search._frequencies import MAX_RESAMPLES
from simmap.search._resampling import Shuffles, Subjects
from simmap.search._significance import MAX_PERMUTATIONS

if TYPE_CHECKING:
    from simmap.loading import Dataset

IF_TOO_LONG = (
    "To run it as it is, pass --checkpoint FILE or --force, or a cluster's --scheduler ADDRESS."
)


def _count_option(*names: str, most: int | None, help: str) -> Any:
    return click.option(*names, type=click.IntRange(0, most), default=0, metavar="N", help=help)


@click.command()
@target_options()
@search_options()
@_count_option(
    "--permutations", most=MAX_PERMUTATIONS, help="Give a p-value from N shuffles, such as 999."
)
@_count_option(
    "--stability", "resamples", most=MAX_RESAMPLES, help="Count the features chosen in N halves."
)
@_count_option("--folds", most=None, help="Give a held-out score from N folds, such as 5.")
@click.option("--checkpoint", type=OutputFile(), help="Save progress here, and resume from it.")
@click.option("--force", is_flag=True, help="Run even if it would take over a day.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OutputFile(".csv", ".json"),
    multiple=True,
    help="Write .csv or .json.",
)
@click.option("--plot", type=FIGURE_FILE, help="Draw the results: .png, .pdf or .svg.")
@table_options()
@json_option
@seed_option
@threads_option
@quiet_option
def command(
    table: Keywords,
    labels: Keywords,
    searching: SearchOptions,
    permutations: int,
    resamples: int,
    folds: int,
    checkpoint: Path | None,
    force: bool,
    scheduler: str | None,
    outputs: tuple[Path, ...],
    plot: Path | None,
    as_json: bool,
    seed: int,
    n_threads: int | None,
) -> None:
    """Find the feature subsets whose similarity map best matches a label.

    \b
    simmap search voices.csv --classes status --size 4
    simmap search voices.csv --graded updrs --size 2-4 --subjects id --permutations 999
    """
    if folds == 1:
        raise click.BadParameter("it takes two or more.", param_hint="--folds")
    study = load(table, labels)
    check_outputs([*outputs, plot, checkpoint], study.inputs)
    reruns = _allowed(Reruns(permutations, resamples, folds), study)
    searches = searching.prepared(study)
    saved = None if checkpoint is None else Checkpoint(checkpoint, searches)
    findings: list[Findings] = []
    with _connection(scheduler) as client:
        insists = force or saved is not None
        check_time(searches, reruns, n_threads, IF_TOO_LONG, client=client, insists=insists)
        if saved is not None and saved.has_begun:
            note(f"Resuming from {checkpoint}.")
        running = {
            "client": client,
            "max_seconds": None,
            "n_threads": n_threads,
            "progress": show_progress(),
        }
        try:
            for size, options in searching.each(study):
                _run(study, size, options | running, reruns, saved, seed, findings)
        except (KeyboardInterrupt, InputError, OSError):
            if findings:
                _print(findings, as_json)
            raise
    try:
        write_outputs(findings, outputs, plot)
    finally:
        _print(findings, as_json)
    _note_what_the_tests_mean(permutations, reruns, len(findings))


def _allowed(reruns: Reruns, study: "Dataset") -> Reruns:
    """The tests that can honestly be run. What can be checked is checked before any work."""
    if reruns.total and study.untestable:
        note(f"Warning: no p-value, stability or held-out score is given. {study.untestable}")
        return Reruns()
    assert study.target is not None
    if reruns.permutations:
        Shuffles.of(study.features, study.target, study.subjects, study.strata)
    if reruns.folds:
        Subjects.of(study.features, study.subjects).check_folds(reruns.folds)
    return reruns


def _connection(scheduler: str | None) -> AbstractContextManager[Client]:
    if scheduler is None:
        return nullcontext()
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler!r}: {error}") from None


def _run(
    study: "Dataset",
    size: int,
    options: dict[str, Any],
    reruns: Reruns,
    checkpoint: Checkpoint | None,
    seed: int,
    findings: list[Findings],
) -> None:
    """Add one search to `findings` and then each test to it, so that a stop loses nothing."""
    X, target = study.features, study.target
    assert target is not None
    try:
        found = Findings(search_subsets(X, target, size, checkpoint=checkpoint, **options))
    except SearchInterrupted as interrupted:
        findings.append(Findings(interrupted.result))
        raise
    findings.append(found)
    options = options | {"subjects": study.subjects, "rng": seed}
    if reruns.permutations:
        found.permutations = permutation_test(
            X,
            target,
            size,
            n_permutations=reruns.permutations,
            strata=study.strata,
            checkpoint=checkpoint,
            **options,
        )
    if reruns.folds:
        found.held_out = held_out_score(X, target, size, n_folds=reruns.folds, **options)
    if reruns.resamples:
        found.stability = stability(X, target, size, n_resamples=reruns.resamples, **options)


def _print(findings: Sequence[Findings], as_json: bool) -> None:
    if as_json:
        print_json({"searches": [each.as_json() for each in findings]})
    else:
        click.echo("\n\n".join(each.as_text() for each in findings))
    if constant := {name: None for each in findings for name in each.result.constant_features}:
        note(f"Constant, so left out: {', '.join(constant)}.")


def _note_what_the_tests_mean(n_asked: int, reruns: Reruns, n_searches: int) -> None:
    if not n_asked:
        note(
            "Not tested against chance: the best of many subsets looks good even on noise. "
            "For a p-value, pass --permutations 999."
        )
    elif reruns.permutations and n_searches > 1:
        note(
            f"Each p-value is for one metric and size. If you report only the best of these "
            f"{n_searches}, multiply its p-value by {n_searches}."
        )
