"""Side-by-side timing: simmap and its peers take turns in one run."""

from time import perf_counter


def best_time(call, rounds):
    """The shortest of several runs, which is the least disturbed by other work."""
    times = []
    for _ in range(rounds):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def race(benchmark, ours, peers, *, rounds=5, peer_rounds=3):
    """Time `ours` with pytest-benchmark and record how many times faster it is than each peer.

    `peers` maps a name to a call, or to (call, factor) when the peer does only 1/factor of the job.
    With --benchmark-disable every call runs once, untimed. Returns the result of `ours`.
    """
    result = benchmark.pedantic(ours, rounds=rounds, warmup_rounds=1)
    for name, peer in peers.items():
        call, factor = peer if isinstance(peer, tuple) else (peer, 1)
        seconds = factor * best_time(call, 1 if benchmark.disabled else peer_rounds)
        if not benchmark.disabled:
            speedup = seconds / benchmark.stats.stats.min
            benchmark.extra_info.setdefault("speedups", {})[name] = speedup
    return result
