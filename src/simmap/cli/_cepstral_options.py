"""The options for recordings and cepstra, which `simmap extract` and `simmap clusters` share."""

import click

# Each is None unless the user gives it.
AUDIO_OPTIONS = (
    click.option("--resample", type=int, metavar="HZ", help="Bring every recording to this rate."),
    click.option("--channel", type=click.IntRange(1), metavar="N", help="If they differ; from 1."),
    click.option("--window", type=float, help="Cepstra: seconds a frame.  [default: 0.030]"),
    click.option("--shift", type=float, help="Cepstra: seconds a step.  [default: 0.015]"),
    click.option("--preemphasis", type=float, help="Cepstra: 0 for none.  [default: 0.97]"),
    click.option("--coefficients", "n_coefficients", type=int, help="[default: 12; 10 for lpcc]"),
    click.option("--remove-silence/--keep-silence", default=None, help="[default: remove]"),
    click.option("--remove-dc/--keep-dc", default=None, help="Cepstra.  [default: remove]"),
)
