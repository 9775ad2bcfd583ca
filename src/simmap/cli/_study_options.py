"""The options that are keywords of `run_study`."""

import re
from typing import Any

import click

import simmap
from simmap._core.metrics import LOSSES
from simmap.cli._options import (
    CommaList,
    Decorator,
    columns_option,
    grouped,
    metrics_option,
    note,
    scale_option,
    show_progress,
)
from simmap.cli._table_options import Keywords
from simmap.search._search_options import BEAM_WIDTH, MAX_BEAM_WIDTH, METHODS


class _Sizes(CommaList):
    """`2,3` or `2-5`."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if isinstance(value, str):
            value = re.sub(r"\b(\d{1,4})\s*-\s*(\d{1,4})\b", _spelled_out, value)
        return value if value == "auto" else super().convert(value, param, ctx)


def _spelled_out(ends: re.Match[str]) -> str:
    low, high = sorted(map(int, ends.groups()))
    return ",".join(map(str, range(low, high + 1)))


def _count(*names: str, help: str, low: int = 0, high: int | None = None) -> Decorator:
    return click.option(*names, type=click.IntRange(low, high), metavar="N", help=help)


study_options = grouped(
    "searching",
    click.option(
        "--size",
        "sizes",
        type=_Sizes(click.IntRange(min=1)),
        metavar="N,...",
        help="Features in a subset: 4, or 2,4 or 1-5.  [default: chosen from 1 to 5]",
    ),
    metrics_option,
    _count("--permutations", "n_permutations", help="Shuffles for the p-value.  [default: 999]"),
    _count("--folds", "n_folds", help="Folds for the held-out score.  [default: 5]"),
    _count("--stability", "n_resamples", help="Count the features chosen in N halves."),
    click.option("--loss", type=click.Choice(["auto", *LOSSES]), help="[default: auto]"),
    scale_option,
    click.option(
        "--orient/--no-orient", default=None, help="For magnitude, point columns along the label."
    ),
    click.option("--balance/--no-balance", default=None, help="Weigh every class the same."),
    click.option("--far", type=float, help="The map value that 'unlike' asks for."),
    click.option("--paper", is_flag=True, help="The paper's loss, scaling and weights."),
    _count("--top", low=1, help="Subsets to list.  [default: 10]"),
    columns_option("--include", help="Features that every subset must hold."),
    click.option(
        "--method", type=click.Choice(METHODS), help="beam is quick, but not proven best."
    ),
    _count("--beam-width", low=1, high=MAX_BEAM_WIDTH, help=f"[default: {BEAM_WIDTH}]"),
)


def studied(data: "simmap.Dataset", searching: Keywords, **running: Any) -> "simmap.Study":
    """Call `run_study` with the options that were given, and print its further notes."""
    if searching["n_folds"] == 1:
        raise click.BadParameter("it takes two or more, or 0.", param_hint="--folds")
    given = {name: value for name, value in searching.items() if value is not None}
    study = simmap.run_study(data, progress=show_progress(), **given, **running)
    for each in study.notes[len(data.notes) :]:
        if not each.is_warning:
            note(each)
    return study
