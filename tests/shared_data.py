"""Where the public data sets are, for the tests and benchmarks that use them."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SIMMAP_DATA", Path(__file__).parents[2] / "shared" / "data"))


def data_file(name):
    """The path of a public data file; skips the test where the data folder is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"needs {name} in the data folder (set SIMMAP_DATA)")
    return DATA / name
