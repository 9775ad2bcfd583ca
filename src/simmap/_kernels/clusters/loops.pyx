"""Lloyd's algorithm, random swap, and the sweep over cluster counts.

A guided swap adds several centroids (its depth), lets all settle, and drops as many again: the
"breathing" of Fritzke's k-means. The depth halves as swaps fail. Every decision rests on float64
values that do not depend on the threads or the instruction set.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.moves cimport (
    Guide,
    add_centroids,
    drop_centroids,
    open_guide,
    random_below,
    shake_centroids,
)
from simmap._kernels.clusters.partition cimport (
    Partition,
    measure,
    move_centroids,
    open_partition,
    place_centroid,
    repartition,
    row_of,
)
from simmap._kernels.runtime cimport (
    BAD_ARGUMENT,
    INTERRUPTED,
    OK,
    OUT_OF_MEMORY,
    Arena,
    Status,
    allocate,
    release,
    should_stop,
)


cdef enum:
    MAX_ITERATIONS = 1000
    PLAIN_SWAPS = 5000
    ANNEALING_STEPS = 50

# Stepping past the mean still lowers the SSE, for any factor under 2, and needs fewer iterations.
cdef double LONG_STEP = 1.7
# A change in SSE counts only if it is at least this share of an average cluster's.
cdef double NOTABLE = 0.01
cdef double NOISE = 0.3
cdef double FIRST_HEAT = 0.2


cdef struct Search:
    const Job* job
    Arena arena
    Partition partition
    Guide guide
    double* best_centroids
    double best_sse


cdef bint _is_valid(const Job* job, Py_ssize_t n_clusters) noexcept nogil:
    return (
        job.rows != NULL
        and 1 <= job.n_rows <= MAX_ROWS
        and 1 <= job.n_features <= MAX_FEATURES
        and 1 <= n_clusters <= MAX_CLUSTERS
        and job.n_threads >= 1
    )


cdef inline bint _stopped(const Job* job) noexcept nogil:
    return job.watch != NULL and job.watch.stopped


cdef inline void _report(const Job* job, Py_ssize_t done) noexcept nogil:
    if job.report != NULL and not _stopped(job):
        job.report(job.listener, done)


cdef Status _finish(const Job* job, Arena* arena) noexcept nogil:
    release(arena)
    return OUT_OF_MEMORY if arena.failed else INTERRUPTED if _stopped(job) else OK


cdef inline size_t _codebook_bytes(const Partition* partition) noexcept nogil:
    return partition.n_clusters * partition.n_features * sizeof(double)


cdef void _write_solution(Partition* partition, Solution* solution) noexcept nogil:
    solution.sse = measure(partition)
    # A stop may come in mid-swap, when there are more centroids than the solution has room for.
    if should_stop(partition.tracker.watch):
        return
    memcpy(solution.centroids, partition.centroids, _codebook_bytes(partition))
    if solution.labels != NULL:
        memcpy(solution.labels, partition.labels, partition.n_rows * sizeof(int32_t))


cdef bint _iterate(Partition* partition) noexcept nogil:
    """One iteration of Lloyd's algorithm. False once it changes nothing, or is interrupted."""
    move_centroids(partition, 1)
    return repartition(partition) > 0


cdef Status gla(const Job* job, Py_ssize_t max_iter, Solution* solution) noexcept nogil:
    if not _is_valid(job, solution.n_clusters) or max_iter < 0:
        return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef Partition partition
    open_partition(
        &partition, job, solution.n_clusters, solution.centroids, solution.n_clusters, &arena
    )
    if arena.failed:
        return _finish(job, &arena)
    cdef bint changing = repartition(&partition) > 0
    solution.n_steps = 0
    while changing and solution.n_steps < max_iter:
        changing = _iterate(&partition)
        solution.n_steps += 1
        _report(job, solution.n_steps)
    _write_solution(&partition, solution)
    return _finish(job, &arena)


cdef bint _open_search(
    Search* search, const Job* job, Py_ssize_t capacity, uint64_t seed
) noexcept nogil:
    """Start from one cluster. False if memory has run out."""
    search.job, search.arena = job, Arena(NULL, False)
    open_partition(&search.partition, job, capacity, job.rows, 1, &search.arena)
    open_guide(&search.guide, &search.partition, seed, &search.arena)
    search.best_centroids = <double*> allocate(
        &search.arena, capacity * job.n_features * sizeof(double)
    )
    if search.arena.failed:
        return False
    _converge(&search.partition)
    return True


cdef void _keep(Search* search) noexcept nogil:
    search.best_sse = search.partition.sse
    memcpy(search.best_centroids, search.partition.centroids, _codebook_bytes(&search.partition))


cdef void _restore(Search* search) noexcept nogil:
    memcpy(search.partition.centroids, search.best_centroids, _codebook_bytes(&search.partition))


cdef bint _undo_if_worse(Search* search) noexcept nogil:
    """End a trial, and say whether it gained notably."""
    cdef Partition* partition = &search.partition
    if partition.sse >= search.best_sse:
        _restore(search)
        repartition(partition)
        measure(partition)
    return partition.sse < search.best_sse * (1 - NOTABLE / partition.n_clusters)


cdef void _descend(Partition* partition, Py_ssize_t n_changes) noexcept nogil:
    """Iterate until the gain is slight for so many changed centroids; with 0, to the end."""
    cdef double slight = NOTABLE * n_changes * partition.sse / partition.n_clusters
    cdef double fall, step = 1
    repartition(partition)
    for _ in range(MAX_ITERATIONS):
        fall = move_centroids(partition, step)
        if repartition(partition) == 0 or fall <= slight:
            break
        step = LONG_STEP
    _iterate(partition)
    if n_changes:
        measure(partition)


cdef void _converge(Partition* partition) noexcept nogil:
    repartition(partition)
    for _ in range(MAX_ITERATIONS):
        if not _iterate(partition):
            break
    measure(partition)


cdef void _grow(Search* search, Py_ssize_t n_clusters) noexcept nogil:
    """Add centroids, half as many again each round."""
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t count
    while partition.n_clusters < n_clusters and not _stopped(search.job):
        count = min(max(1, partition.n_clusters // 2), n_clusters - partition.n_clusters)
        add_centroids(&search.guide, count, 0)
        _descend(partition, 3 * count)


cdef bint _try_guided_swap(Search* search, Py_ssize_t depth, double noise) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t n_clusters = partition.n_clusters
    _keep(search)
    add_centroids(&search.guide, depth, noise)
    _descend(partition, depth)
    while partition.n_clusters > n_clusters and not _stopped(search.job):
        drop_centroids(&search.guide, partition.n_clusters - n_clusters, noise)
        _descend(partition, depth)
    return _undo_if_worse(search)


cdef Py_ssize_t _swap_guided(
    Search* search, Py_ssize_t n_swaps, Py_ssize_t first_depth, Py_ssize_t patience, bint reports
) noexcept nogil:
    """Halve the depth after `patience` failures at it. Returns the number of trials."""
    cdef Py_ssize_t n_tried = 0, n_failed = 0, level = 0, n_levels = 1
    while first_depth >> n_levels:
        n_levels += 1
    while n_tried != n_swaps and not _stopped(search.job):
        n_tried += 1
        # The best-looking moves come first, and each failure casts the net wider.
        if not _try_guided_swap(search, max(first_depth >> level, 1), NOISE * (1 + 2 * n_failed)):
            n_failed += 1
        if n_failed == patience:
            level, n_failed = min(level + 1, n_levels), 0
        if reports:
            _report(search.job, 99 * n_tried // n_swaps if n_swaps > 0 else 99 * level // n_levels)
        if level == n_levels and n_swaps == AUTO_SWAPS:
            break
    return n_tried


cdef void _anneal(Search* search) noexcept nogil:
    """Iterate under fading noise. It frees rows that stay only by pulling their own centroid."""
    cdef Partition* partition = &search.partition
    cdef int steps_left
    _keep(search)
    for steps_left in range(ANNEALING_STEPS, 0, -1):
        if _stopped(search.job):
            return
        move_centroids(partition, LONG_STEP)
        shake_centroids(&search.guide, FIRST_HEAT * steps_left / ANNEALING_STEPS)
        repartition(partition)
    _descend(partition, 1)
    _undo_if_worse(search)


cdef void _move_at_random(Search* search, Py_ssize_t cluster) noexcept nogil:
    cdef Py_ssize_t row = random_below(&search.guide.random_state, search.partition.n_rows)
    place_centroid(&search.partition, cluster, row_of(&search.partition, row))


cdef void _swap_plainly(Search* search, Py_ssize_t n_clusters, Py_ssize_t n_swaps) noexcept nogil:
    """The paper's loop. Each trial repartitions anyway, so a failure restores only centroids."""
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t trial, cluster
    partition.n_clusters = n_clusters
    for cluster in range(n_clusters):
        _move_at_random(search, cluster)
    repartition(partition)
    measure(partition)
    _keep(search)
    for trial in range(n_swaps):
        _move_at_random(search, random_below(&search.guide.random_state, n_clusters))
        repartition(partition)
        _iterate(partition)
        _iterate(partition)
        if measure(partition) < search.best_sse:
            _keep(search)
        _restore(search)
        _report(search.job, 99 * (trial + 1) // n_swaps)
        if _stopped(search.job):
            return


cdef void _converge_without_empties(Search* search) noexcept nogil:
    """Move each centroid that ends without rows to the row that is served worst."""
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t cluster, row, worst
    for _ in range(2 * partition.n_clusters):
        _converge(partition)
        cluster = 0
        while cluster < partition.n_clusters and partition.sizes[cluster]:
            cluster += 1
        if cluster == partition.n_clusters or partition.sse == 0 or _stopped(search.job):
            return
        worst = 0
        for row in range(partition.n_rows):
            if partition.row_errors[row] > partition.row_errors[worst]:
                worst = row
        place_centroid(partition, cluster, row_of(partition, worst))
    _converge(partition)


cdef Status random_swap(
    const Job* job, Py_ssize_t n_swaps, bint guided, uint64_t seed, Solution* solution
) noexcept nogil:
    cdef Py_ssize_t n_clusters = solution.n_clusters, depth = 2 + n_clusters // 4
    if not _is_valid(job, n_clusters) or n_clusters > job.n_rows or n_swaps < AUTO_SWAPS:
        return BAD_ARGUMENT
    cdef Search search
    if not _open_search(&search, job, n_clusters + depth, seed):
        return _finish(job, &search.arena)
    if n_clusters == 1:
        solution.n_steps = 0
    elif guided:
        _grow(&search, n_clusters)
        # With few clusters a trial is cheap, and one misplaced centroid matters more.
        solution.n_steps = _swap_guided(&search, n_swaps, depth, 2 + 40 // n_clusters, True)
        if n_swaps:
            _anneal(&search)
        _descend(&search.partition, 0)
    else:
        solution.n_steps = PLAIN_SWAPS if n_swaps == AUTO_SWAPS else n_swaps
        _swap_plainly(&search, n_clusters, solution.n_steps)
    _converge_without_empties(&search)
    _write_solution(&search.partition, solution)
    _report(job, 100)
    return _finish(job, &search.arena)


cdef Status sweep(
    const Job* job, Py_ssize_t max_clusters, uint64_t seed, double* sse, double* centroids
) noexcept nogil:
    if not _is_valid(job, max_clusters) or max_clusters > job.n_rows:
        return BAD_ARGUMENT
    cdef Search search
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t count
    if not _open_search(&search, job, max_clusters + 2, seed):
        return _finish(job, &search.arena)
    for count in range(1, max_clusters + 1):
        if count > 1:
            _grow(&search, count)
            # A count inherits the swaps of those before it, so the later ones need few.
            _swap_guided(&search, AUTO_SWAPS, 2 if count <= 40 else 1, 1 + 20 // count, False)
            _descend(partition, 0)
            _converge_without_empties(&search)
        if _stopped(job):
            break
        sse[count - 1] = partition.sse
        memcpy(centroids, partition.centroids, _codebook_bytes(partition))
        centroids += count * job.n_features
        _report(job, count)
    return _finish(job, &search.arena)
