"""The `progress` option of long calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int, int], object]
"""Called with the work done so far and the total."""

Progress = bool | Report
"""True draws a bar with the time left on standard error; a function is called instead."""


def announce(progress: Progress, text: str) -> None:
    """Say something where the bar is drawn, if there is one."""
    if progress is True:
        print(text, file=sys.stderr)


@contextmanager
def progress_reporter(
    progress: Progress, total: int, *, label: str, unit: str
) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with the amount of work done so far."""
    if callable(progress):
        yield lambda done: progress(done, total)
    elif progress:
        from tqdm import tqdm

        # A log file keeps every redraw.
        pause = 1 if sys.stderr.isatty() else 30
        with tqdm(
            total=total,
            desc=label,
            unit=f" {unit}",
            unit_scale=total > 9999,
            delay=pause,
            mininterval=pause / 5,
            leave=False,
        ) as bar:
            yield lambda done: bar.update(done - bar.n)
    else:
        yield lambda done: None
