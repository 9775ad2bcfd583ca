import numpy as np
import pytest

from simmap import InputError
from simmap._core.seeds import draw_seed


@pytest.mark.parametrize("seed", [0, np.int64(7), 2**64 - 1])
def test_a_whole_number_passes_through(seed):
    assert draw_seed(seed) == seed
    assert type(draw_seed(seed)) is int


def test_a_generator_gives_a_new_seed_each_time_and_repeats_them():
    first, second = np.random.default_rng(1), np.random.default_rng(1)
    seeds = [draw_seed(first), draw_seed(first)]
    assert seeds == [draw_seed(second), draw_seed(second)]
    assert len({*seeds, draw_seed(None), draw_seed(None)}) == 4


@pytest.mark.parametrize("rng", [-1, 2**64, 0.5, "seed", True])
def test_anything_else_is_refused(rng):
    with pytest.raises(InputError, match="rng must be a whole number"):
        draw_seed(rng)
