"""What a pruned walk needs before it starts: a good cutoff, a table, and a guess at its length."""

from cython.parallel cimport prange
from libc.math cimport INFINITY, exp, log
from libc.string cimport memcmp, memcpy

from simmap._kernels.runtime cimport allocate, release, seconds_now, should_stop
from simmap._kernels.search.enumerator cimport Enumerator, count_subsets, jump, n_completions, seek
from simmap._kernels.search.ordering cimport reordered
from simmap._kernels.search.scan cimport finish, make_plan, scan_extensions, scan_ranks


cdef enum:
    CLIMBERS = 16  # listed subsets whose swaps are tried; more hardly lower the cutoff further
    TABLE_PAYBACK = 2  # times its own cost in subsets, where the classes' sums already save a third
    FEW_SUBSETS = 1000  # among which a table costs nothing to speak of, whatever it rules out
    STRETCH_GROWTH = 16  # between the tables of a range, so that it builds only a few
    PROBED_RUNS = 8  # in a row, so that they find the caches as the real walk does

# If more pass, hardly a block is ruled out whole, and asking the table only slows the walk.
cdef double MOST_PASSING = 0.7


cdef void make_ordered_plan(
    Plan* plan, const Problem* problem, int size, int n_fixed, const int* order, Arena* arena
) noexcept nogil:
    cdef const Problem* walked = reordered(problem, order, arena)
    cdef int* places = <int*> allocate(arena, problem.n_features * sizeof(int))
    cdef int place
    if arena.failed:
        return
    for place in range(problem.n_features):
        places[order[place]] = place
    make_plan(plan, walked, size, n_fixed, False, arena)
    plan.scored, plan.order, plan.places = problem, order, places


cdef void _try_swaps(Worker* worker, const int* subset, int dropped, int* prefix) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef int level, at, place, length = 0
    for level in range(plan.size):
        if level != dropped:
            at, place = length, subset[level] if plan.order == NULL else plan.places[subset[level]]
            while at > 0 and prefix[at - 1] > place:
                prefix[at] = prefix[at - 1]
                at -= 1
            prefix[at] = place
            length += 1
    scan_extensions(worker, prefix)


cdef void climb(Worker* worker, const int* order) noexcept nogil:
    cdef size_t size = worker.plan.size, n_bytes = size * sizeof(int)
    cdef Arena arena = Arena(NULL, False)
    cdef int* prefix = <int*> allocate(&arena, (2 * CLIMBERS + 1) * n_bytes)
    cdef int* listed = prefix + size
    cdef int* tried = listed + CLIMBERS * size
    cdef int i, j, dropped, n_listed = 0, n_tried
    cdef int64_t n_seen = worker.n_seen
    cdef bint is_new, has_moved = prefix != NULL
    if worker.plan.size == worker.plan.n_fixed:
        scan_ranks(worker, 0, 1)
    elif has_moved:
        _try_swaps(worker, order, size - 1, prefix)
    while has_moved and not should_stop(worker.watch):
        finish(worker)
        listed, tried, n_tried = tried, listed, n_listed
        n_listed, has_moved = min(worker.best.count, <int> CLIMBERS), False
        for i in range(n_listed):
            memcpy(listed + i * size, worker.best.subsets + worker.best.order[i] * size, n_bytes)
        for i in range(n_listed if worker.plan.size - worker.plan.n_fixed > 1 else 0):
            is_new = True
            for j in range(n_tried):
                is_new &= memcmp(listed + i * size, tried + j * size, n_bytes) != 0
            for dropped in range(worker.plan.n_fixed, worker.plan.size if is_new else 0):
                _try_swaps(worker, listed + i * size, dropped, prefix)
            has_moved |= is_new
    worker.n_seen = n_seen
    worker.has_failed |= arena.failed
    release(&arena)


cdef bint table_pays(const Plan* plan, int64_t n_ranks, double most_bytes) noexcept nogil:
    return (
        plan.pruner != NULL
        and n_ranks >= TABLE_PAYBACK * plan.pruner.table_cost(plan.pruner_tables)
        and plan.pruner.table_bytes(plan.pruner_tables) <= most_bytes
    )


cdef void build_table(
    Plan* plan, double cutoff, int n_threads, Watch* watch, Arena* arena
) noexcept nogil:
    cdef int part, n_parts = plan.pruner.start_table(plan.pruner_tables, cutoff, arena)
    if n_threads == 1:
        # No team of one, in which any thread would take itself for the one that hears Ctrl-C.
        for part in range(n_parts):
            if not should_stop(watch):
                plan.pruner.fill_table(plan.pruner_tables, part)
    else:
        for part in prange(n_parts, num_threads=n_threads, schedule="dynamic"):
            if not should_stop(watch):
                plan.pruner.fill_table(plan.pruner_tables, part)
    plan.has_table = n_parts > 0 and not should_stop(watch)
    if plan.has_table:
        plan.has_table = (
            plan.pruner.end_table(plan.pruner_tables, plan.n_fixed) <= MOST_PASSING
            or count_subsets(plan.problem.n_features, plan.size) <= FEW_SUBSETS
        )


cdef void search_range(Plan* plan, Worker* worker, int64_t start, int64_t stop) noexcept nogil:
    cdef Arena table = Arena(NULL, False)
    cdef int64_t end
    cdef double length = stop - start, cutoff = INFINITY
    if table_pays(plan, stop - start, MOST_TABLE_BYTES):
        length = plan.pruner.table_cost(plan.pruner_tables)
    while start < stop:
        end = start + <int64_t> length if length < stop - start else stop
        start = scan_ranks(worker, start, end)
        finish(worker)
        if worker.best.cutoff < cutoff and table_pays(plan, stop - start, MOST_TABLE_BYTES):
            cutoff = worker.best.cutoff
            build_table(plan, cutoff, 1, NULL, &table)
        length *= STRETCH_GROWTH
    release(&table)


cdef int _open_features(Worker* worker, int level, int* features) noexcept nogil:
    cdef const Enumerator* walk = &worker.walk
    cdef int count = 0, feature = walk.subset[level]
    cdef int last = level if level < walk.n_fixed else walk.n_features - walk.size + level
    while feature <= last:
        features[count] = feature = worker.plan.pruner.next_open(
            worker.pruner_scratch, level, feature
        )
        count += feature <= last
        feature += 1
    return count


cdef int _choose(
    const Enumerator* walk, int level, const int* features, int count, double chance, double* weight
) noexcept nogil:
    # Work may be spread as the subsets are, or lie almost all with the first, strongest features.
    # Half of the draws follow each, and the weight undoes the mixture.
    cdef double total = 0, passed = 0, span = log(count + 1.0)
    cdef int i, chosen = min(<int> exp(2 * chance * span) - 1, count - 1)
    for i in range(count):
        total += n_completions(walk, level, features[i])
    if chance >= 0.5:
        for chosen in range(count):
            passed += n_completions(walk, level, features[chosen])
            if passed > (2 * chance - 1) * total:
                break
    weight[0] *= 2 / (
        log(1 + 1.0 / (chosen + 1)) / span + n_completions(walk, level, features[chosen]) / total
    )
    return chosen


cdef double probe(Worker* worker, const double* chances, int64_t* rank) noexcept nogil:
    # Knuth's estimate of a tree: each node's cost over the chance of coming to it.
    cdef Enumerator* walk = &worker.walk
    cdef Arena arena = Arena(NULL, False)
    cdef int* features = <int*> allocate(&arena, (walk.n_features + 1) * sizeof(int))
    cdef int level, count = 0, chosen = 0, n_runs
    cdef int64_t stop, n_seen = worker.n_seen
    cdef double start, seconds = 0, weight = 1
    seek(walk, 0)
    for level in range(walk.size - 1 if features != NULL else 0):
        start = seconds_now()
        count = _open_features(worker, level, features)
        seconds += weight * (seconds_now() - start)
        if count == 0:
            break
        chosen = _choose(walk, level, features, count, chances[level], &weight)
        worker.plan.pruner.next_open(worker.pruner_scratch, level, features[chosen])
        jump(walk, level, features[chosen])
    rank[0] = walk.rank
    if count:
        n_runs = min(count - chosen, <int> PROBED_RUNS)
        jump(walk, walk.size - 2, features[chosen + n_runs - 1])
        stop = walk.rank + n_completions(walk, walk.size - 2, walk.subset[walk.size - 2])
        start = seconds_now()
        scan_ranks(worker, rank[0], stop)
        finish(worker)
        seconds += weight * (seconds_now() - start) / n_runs
    worker.n_seen = n_seen
    worker.has_failed |= arena.failed
    release(&arena)
    return seconds
