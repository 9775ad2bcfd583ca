"""`simmap report`: search a table, and write all that simmap can say of it to one HTML file."""

from dataclasses import replace
from math import comb
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from simmap import report
from simmap._core.labels import distinct_ids
from simmap.cli._options import (
    columns_option,
    note,
    quiet_option,
    seed_option,
    show_progress,
    threads_option,
)
from simmap.cli._outputs import OutputFile, check_outputs
from simmap.cli._search_options import SearchOptions, search_options
from simmap.cli._search_time import check_time
from simmap.cli._table_options import Keywords, load, table_options, target_options
from simmap.search import (
    PermutationResult,
    SearchResult,
    permutation_test,
    search_subsets,
)
from simmap.search._estimate import Reruns
from simmap.search._significance import MAX_PERMUTATIONS

if TYPE_CHECKING:
    from simmap.loading import Dataset

SIZE = 3
# The default size is lowered until a search has no more subsets than this. A count, unlike a
# timing, gives the same report on every machine.
MOST_SUBSETS_BY_DEFAULT = 100_000
MANY_ROWS = 2000
# Subsets times rows. Past this, 999 shuffles take ten seconds or more.
MUCH_WORK = 20_000_000
IF_TOO_LONG = "Or run them with `simmap search --checkpoint FILE`."


@click.command()
@target_options()
@click.option(
    "-o",
    "--output",
    type=OutputFile(".html", ".htm"),
    required=True,
    help="The .html file to write.",
)
@columns_option("--sort", help="Sort the maps by these columns.  [default: the label]")
@click.option("--title", help="The page's heading.  [default: the table's name]")
@search_options(default_size=SIZE)
@click.option(
    "--permutations",
    type=click.IntRange(0, MAX_PERMUTATIONS),
    metavar="N",
    help="Shuffles for the p-value; 0 for none.  [default: 999; 99 for a large search]",
)
@table_options()
@seed_option
@threads_option
@quiet_option
def command(
    table: Keywords,
    labels: Keywords,
    searching: SearchOptions,
    output: Path,
    sort: tuple[str, ...],
    title: str | None,
    permutations: int | None,
    seed: int,
    n_threads: int | None,
) -> None:
    """Write a table's maps, best subsets, outliers and cluster verdict to one HTML file.

    The file works offline, and holds the samples' ids. On a wide table the default size is lower.

    \b
    simmap report voices.csv --classes status --subjects id -o report.html
    """
    study = load(table, labels, sort=sort)
    check_outputs([output], study.inputs)
    assert study.target is not None
    features = study.features
    if click.get_current_context().get_parameter_source("sizes") is ParameterSource.DEFAULT:
        searching = replace(searching, sizes=(_default_size(study, searching),))
    if permutations is None:
        work = comb(features.n_features, max(searching.sizes)) * features.n_samples
        permutations = 99 if features.n_samples > MANY_ROWS or work > MUCH_WORK else 999

    notes = _design_notes(study, wants_test=permutations > 0)
    for each in notes:
        note(each)
    permutations = 0 if study.untestable else permutations
    check_time(searching.prepared(study), Reruns(permutations), n_threads, IF_TOO_LONG)
    found: list[SearchResult | PermutationResult] = []
    for size, options in searching.each(study):
        options = options | {"n_threads": n_threads, "progress": show_progress()}
        if permutations:
            options |= {"subjects": study.subjects, "strata": study.strata, "rng": seed}
            test = permutation_test(
                features, study.target, size, n_permutations=permutations, **options
            )
            found.append(test)
        else:
            found.append(search_subsets(features, study.target, size, **options))

    report.write_report(
        output,
        features,
        found,
        order_by=study.sort_keys or None,
        subjects=study.subjects,
        ordered=study.ordered,
        ids=distinct_ids(features.row_labels, study.row_numbers.tolist()),
        title=table["source"][0].name if title is None else title,
        notes=[*study.notes, *notes],
        rng=seed,
        n_threads=n_threads,
        progress=show_progress(),
    )
    note(f"Wrote {output}.")


def _default_size(study: "Dataset", searching: SearchOptions) -> int:
    n_features = int(study.features.varies.sum())
    n_included = len(next(searching.each(study))[1]["include"])
    size = max(min(SIZE, n_features), n_included, 1)
    while (
        size > 1
        and comb(max(n_features - n_included, 0), size - n_included) > MOST_SUBSETS_BY_DEFAULT
    ):
        size -= 1
    if size != SIZE:
        note(f"The size is {size}, to suit the number of features. Pass --size for another.")
    return size


def _design_notes(study: "Dataset", *, wants_test: bool) -> list[str]:
    """What a reader must know of which rows belong together."""
    notes = [
        f"{role} given by {column.name!r}."
        for role, column in (("Subjects are", study.subjects), ("Strata are", study.strata))
        if column is not None
    ]
    if study.untestable:
        no_test = "no p-value is given, and " if wants_test else ""
        notes.append(f"Warning: {no_test}the cluster verdict is in doubt. {study.untestable}")
    return notes
