"""The options for cepstra, which `simmap extract` and `simmap clusters` share."""

from dataclasses import dataclass
from typing import Any

import click

from simmap.cli._options import gathered

KINDS = ("mfcc", "rcc", "lpcc")


@dataclass(frozen=True)
class CepstralOptions:
    """What the user said about the cepstra; None where they said nothing."""

    window: float | None
    shift: float | None
    preemphasis: float | None
    n_coefficients: int | None
    remove_silence: bool | None
    remove_dc: bool | None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


_OPTIONS = (
    click.option(
        "--window", type=float, metavar="SECONDS", help="Cepstra: frame length.  [default: 0.030]"
    ),
    click.option(
        "--shift", type=float, metavar="SECONDS", help="Cepstra: frame step.  [default: 0.015]"
    ),
    click.option("--preemphasis", type=float, help="Cepstra: 0 for none.  [default: 0.97]"),
    click.option(
        "--coefficients",
        "n_coefficients",
        type=int,
        metavar="N",
        help="Cepstra: how many.  [default: 12; 10 for lpcc]",
    ),
    click.option(
        "--remove-silence/--keep-silence", default=None, help="Cepstra.  [default: remove]"
    ),
    click.option("--remove-dc/--keep-dc", default=None, help="Cepstra.  [default: remove]"),
)

# cepstral: CepstralOptions
cepstral_options = gathered(CepstralOptions, "cepstral", _OPTIONS)

# resample: int | None
resample_option = click.option(
    "--resample", type=int, metavar="HZ", help="Bring every recording to this rate."
)
