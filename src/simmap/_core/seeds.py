"""What `rng=` takes, and the seed that a result records."""

import numpy as np

from simmap._core.errors import InputError, check_count

RngLike = int | np.random.Generator | np.random.SeedSequence | None


def draw_seed(rng: RngLike) -> int:
    """A whole number that repeats the run when it is given as `rng`.

    >>> seed = draw_seed(np.random.default_rng(0))
    >>> draw_seed(seed) == seed
    True
    """
    if isinstance(rng, int | np.integer):
        return check_count("rng", rng, 0, 2**64 - 1)
    try:
        return int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise InputError(f"rng must be a whole number or a NumPy Generator; got {rng!r}.") from None
