import os
from collections import defaultdict
from random import Random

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


def pytest_addoption(parser):
    parser.addoption(
        "--cases",
        type=int,
        metavar="N",
        help="Run at most N cases or examples of each test, for builds that are slow.",
    )


def pytest_configure(config):
    if cases := config.getoption("cases"):
        settings.register_profile("few", settings.get_profile("seeded"), max_examples=cases)
        settings.load_profile("few")


def pytest_collection_modifyitems(config, items):
    if most := config.getoption("cases"):
        cases = defaultdict(list)
        for item in items:
            cases[item.nodeid.partition("[")[0]].append(item)
        # Drawn, since evenly spaced cases could all have the same instruction set.
        kept = {
            item
            for name, each in cases.items()
            for item in Random(name).sample(each, min(most, len(each)))
        }
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = [item for item in items if item in kept]


@pytest.fixture(params=dispatch.available())
def isa(request):
    """Runs the test on each instruction set that this processor has."""
    before = dispatch.active()
    dispatch.use(request.param)
    yield request.param
    dispatch.use(before)
