import warnings

import pytest

from simmap import SimmapWarning


@pytest.fixture(autouse=True)
def _only_simmaps_own_warnings():
    """Those are checked as notes. Any from NumPy is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", SimmapWarning)
        yield
