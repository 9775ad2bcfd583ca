"""How much of a long job to do between two looks at the clock."""

# Short enough for a lively progress bar and early checkpoints, long enough to cost nothing.
STEP_SECONDS = 0.25
MOST_GROWTH = 16


def next_length(length: int, seconds: float, wanted_seconds: float) -> int:
    """How many items to take next, if the last `length` of them took `seconds`."""
    return max(1, int(length * min(MOST_GROWTH, wanted_seconds / max(seconds, 1e-9))))
