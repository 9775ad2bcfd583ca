import pytest

_speedups = {}


@pytest.fixture(autouse=True)
def _collect_speedups(request, benchmark):
    yield
    if "speedups" in benchmark.extra_info:
        _speedups[request.node.name] = benchmark.stats.stats.min, benchmark.extra_info["speedups"]


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    if _speedups:
        terminalreporter.section("times faster than each peer")
    for name, (seconds, speedups) in _speedups.items():
        ratios = ", ".join(f"{peer} {ratio:.2f}x" for peer, ratio in speedups.items())
        terminalreporter.line(f"{name}: {seconds * 1e3:.2f} ms; {ratios}")
