"""The search options of `simmap search` and `simmap report`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from simmap.cli._options import (
    CommaList,
    Decorator,
    chosen_scale,
    columns_option,
    gathered,
    metrics_option,
    scale_option,
)
from simmap.search._plan import BEAM_WIDTH, MAX_BEAM_WIDTH, METHODS, Search

if TYPE_CHECKING:
    from simmap.loading import Dataset


@dataclass(frozen=True)
class SearchOptions:
    """What the user said about the searches."""

    sizes: tuple[int, ...]
    metrics: tuple[str, ...]
    loss: str
    scale: str
    balance: bool | None
    far: float | None
    paper: bool
    top: int
    include: tuple[str, ...]
    method: str
    beam_width: int

    def each(self, dataset: "Dataset") -> Iterator[tuple[int, dict[str, Any]]]:
        """The size and the keywords of `search_subsets` for every search that was asked for."""
        include = dataset.positions(self.include) if self.include else ()
        for metric in self.metrics:
            options = {
                "metric": metric,
                "loss": "absolute" if self.paper and self.loss == "auto" else self.loss,
                "scale": chosen_scale(self.scale, metric, paper=self.paper),
                "balance": not self.paper if self.balance is None else self.balance,
                "far": self.far,
                "top": self.top,
                "include": include,
                "method": self.method,
                "beam_width": self.beam_width,
            }
            for size in self.sizes:
                yield size, options

    def prepared(self, study: "Dataset") -> list[Search]:
        """The same searches, checked but not run."""
        assert study.target is not None
        return [
            Search.prepare(study.features, study.target, size, **options)
            for size, options in self.each(study)
        ]


class _Sizes(CommaList):
    """`2,3` or `2-5`."""

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, ...]:
        if isinstance(value, str):
            value = re.sub(r"\b(\d{1,4})\s*-\s*(\d{1,4})\b", _spelled_out, value)
        return super().convert(value, param, ctx)


def _spelled_out(ends: re.Match[str]) -> str:
    low, high = sorted(map(int, ends.groups()))
    return ",".join(map(str, range(low, high + 1)))


def search_options(*, default_size: int | None = None) -> Decorator:
    """Add --size and its fellows; the command gets them as `searching: SearchOptions`."""
    size_default: dict[str, Any] = {"required": True}
    if default_size is not None:
        size_default = {"default": str(default_size), "show_default": True}
    options = (
        click.option(
            "--size",
            "sizes",
            type=_Sizes(click.IntRange(min=1)),
            metavar="N,...",
            help="Features in a subset: 4, or 2,4 or 1-5.",
            **size_default,
        ),
        metrics_option,
        click.option(
            "--loss",
            type=click.Choice(["auto", "absolute", "pearson", "spearman"]),
            default="auto",
            show_default=True,
            help="auto is absolute for classes, otherwise pearson.",
        ),
        scale_option,
        click.option(
            "--balance/--no-balance",
            default=None,
            help="Weigh every class the same.  [default: balance]",
        ),
        click.option("--far", type=float, help="The map value that 'unlike' asks for."),
        click.option(
            "--paper", is_flag=True, help="The paper's loss, scaling and weights as the defaults."
        ),
        click.option(
            "--top",
            type=click.IntRange(min=1),
            default=10,
            show_default=True,
            metavar="N",
            help="Subsets to list.",
        ),
        columns_option("--include", help="Features that every subset must hold."),
        click.option(
            "--method",
            type=click.Choice(METHODS),
            default="exact",
            show_default=True,
            help="beam is far quicker at large sizes, but not proven best.",
        ),
        click.option(
            "--beam-width",
            type=click.IntRange(1, MAX_BEAM_WIDTH),
            default=BEAM_WIDTH,
            show_default=True,
            metavar="N",
            help="Subsets that the beam keeps.",
        ),
    )
    return gathered(SearchOptions, "searching", options)
