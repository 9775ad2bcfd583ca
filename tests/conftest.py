import os

import pytest
from hypothesis import HealthCheck, settings

from simmap._kernels import dispatch

os.environ.setdefault("MPLBACKEND", "agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=dispatch.available())
def isa(request):
    """Runs the test on each instruction set that this processor has."""
    before = dispatch.active()
    dispatch.use(request.param)
    yield request.param
    dispatch.use(before)
