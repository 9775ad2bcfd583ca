"""The whole runs: labelling, Lloyd's algorithm, random swap and the sweep."""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from simmap._kernels.clusters.job cimport Job, is_stopped, report
from simmap._kernels.clusters.nearest cimport track
from simmap._kernels.clusters.partition cimport (
    Partition,
    codebook_bytes,
    measure,
    open_partition,
    repartition,
)
from simmap._kernels.clusters.swaps cimport (
    Search,
    anneal,
    descend,
    grow,
    iterate,
    open_search,
    settle,
    swap_plainly,
    try_guided_swap,
)
from simmap._kernels.clusters.sweeping cimport sweep_counts
from simmap._kernels.clusters.tracker cimport Tracker, open_tracker
from simmap._kernels.runtime cimport (
    BAD_ARGUMENT,
    INTERRUPTED,
    OK,
    OUT_OF_MEMORY,
    Arena,
    Status,
    release,
    should_stop,
)


cdef enum:
    VALUES_A_PART = 1 << 17  # of rows that are only labelled, so that every pass is in cache
    PLAIN_SWAPS = 5000
    ANNEALING_STEPS = 50

cdef double NOISE = 0.3


cdef bint _is_valid(const Job* job, Py_ssize_t n_clusters) noexcept nogil:
    return (
        job.rows != NULL
        and 1 <= job.n_rows <= MAX_ROWS
        and 1 <= job.n_features <= MAX_FEATURES
        and 1 <= n_clusters <= MAX_CLUSTERS
        and job.n_threads >= 1
    )


cdef Status _finish(const Job* job, Arena* arena) noexcept nogil:
    release(arena)
    return OUT_OF_MEMORY if arena.failed else INTERRUPTED if is_stopped(job) else OK


cdef void _write_solution(Partition* partition, Solution* solution) noexcept nogil:
    solution.sse = measure(partition)
    # A stop may come in mid-swap, when there are more centroids than the solution has room for.
    if should_stop(partition.tracker.watch):
        return
    memcpy(solution.centroids, partition.centroids, codebook_bytes(partition))
    if solution.labels != NULL:
        memcpy(solution.labels, partition.labels, partition.n_rows * sizeof(int32_t))


cdef Status gla(const Job* job, Py_ssize_t max_iter, Solution* solution) noexcept nogil:
    if not _is_valid(job, solution.n_clusters) or max_iter < 0:
        return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef Partition partition
    open_partition(&partition, job, solution.n_clusters, &arena)
    if arena.failed:
        return _finish(job, &arena)
    partition.n_clusters = solution.n_clusters
    memcpy(partition.centroids, solution.centroids, codebook_bytes(&partition))
    cdef bint changing = repartition(&partition) > 0
    solution.n_steps = 0
    while changing and solution.n_steps < max_iter:
        changing = iterate(&partition)
        solution.n_steps += 1
        report(job, solution.n_steps)
    _write_solution(&partition, solution)
    return _finish(job, &arena)


cdef bint _label_part(
    Job job, Py_ssize_t first, Py_ssize_t stop, Solution* solution
) noexcept nogil:
    """False if memory has run out."""
    cdef Arena arena = Arena(NULL, False)
    cdef Tracker tracker
    job.rows = <const char*> job.rows + first * job.n_features * (4 if job.single else 8)
    job.n_rows, job.n_threads, job.watch = stop - first, 1, NULL
    open_tracker(&tracker, &job, solution.n_clusters, &arena)
    if not arena.failed:
        track(&tracker, solution.centroids, solution.n_clusters)
        memcpy(solution.labels + first, tracker.labels, job.n_rows * sizeof(int32_t))
    release(&arena)
    return not arena.failed


cdef Status label(const Job* job, Solution* solution) noexcept nogil:
    if not _is_valid(job, solution.n_clusters):
        return BAD_ARGUMENT
    # Each part prepares the centroids anew, so it needs some hundreds of rows to pay.
    cdef Py_ssize_t length = max(VALUES_A_PART // (job.n_features + 8), 512)
    cdef Py_ssize_t part, n_failed = 0, n_parts = (job.n_rows + length - 1) // length
    for part in prange(n_parts, num_threads=min(job.n_threads, n_parts), schedule="dynamic"):
        if not should_stop(job.watch):
            n_failed += not _label_part(
                job[0], job.n_rows * part // n_parts, job.n_rows * (part + 1) // n_parts, solution
            )
    return OUT_OF_MEMORY if n_failed else INTERRUPTED if is_stopped(job) else OK


cdef Py_ssize_t _swap_guided(Search* search, Py_ssize_t n_swaps, Py_ssize_t depth) noexcept nogil:
    """Halve the depth after `patience` failures at it. Returns the number of trials."""
    # With few clusters a trial is cheap, and one misplaced centroid matters more.
    cdef Py_ssize_t patience = 2 + 40 // search.partition.n_clusters
    cdef Py_ssize_t n_tried = 0, n_failed = 0, level = 0, n_levels = 1
    while depth >> n_levels:
        n_levels += 1
    while n_tried != n_swaps and not is_stopped(search.job):
        n_tried += 1
        # The best-looking moves come first, and each failure casts the net wider.
        if not try_guided_swap(search, max(depth >> level, 1), NOISE * (1 + 2 * n_failed)):
            n_failed += 1
        if n_failed == patience:
            level, n_failed = min(level + 1, n_levels), 0
        report(search.job, 99 * n_tried // n_swaps if n_swaps > 0 else 99 * level // n_levels)
        if level == n_levels and n_swaps == AUTO_SWAPS:
            break
    return n_tried


cdef Status random_swap(
    const Job* job, Py_ssize_t n_swaps, bint guided, uint64_t seed, Solution* solution
) noexcept nogil:
    cdef Py_ssize_t n_clusters = solution.n_clusters, depth = 2 + n_clusters // 4
    if not _is_valid(job, n_clusters) or n_clusters > job.n_rows or n_swaps < AUTO_SWAPS:
        return BAD_ARGUMENT
    cdef Search search
    if not open_search(&search, job, n_clusters + depth, seed):
        return _finish(job, &search.arena)
    if n_clusters == 1:
        solution.n_steps = 0
    elif guided:
        grow(&search, n_clusters)
        solution.n_steps = _swap_guided(&search, n_swaps, depth)
        if n_swaps:
            anneal(&search, ANNEALING_STEPS)
        descend(&search.partition, 0)
    else:
        solution.n_steps = PLAIN_SWAPS if n_swaps == AUTO_SWAPS else n_swaps
        swap_plainly(&search, n_clusters, solution.n_steps)
    settle(&search)
    _write_solution(&search.partition, solution)
    report(job, 100)
    return _finish(job, &search.arena)


cdef Status sweep(
    const Job* job, Py_ssize_t max_clusters, uint64_t seed, double* sse, double* centroids
) noexcept nogil:
    if not _is_valid(job, max_clusters) or max_clusters > job.n_rows:
        return BAD_ARGUMENT
    if not sweep_counts(job, max_clusters, seed, sse, centroids):
        return OUT_OF_MEMORY
    report(job, max_clusters)
    return INTERRUPTED if is_stopped(job) else OK
