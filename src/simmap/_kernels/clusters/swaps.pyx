"""The trials that move a partition out of k-means' local optima.

A guided swap adds several centroids (its depth), lets all settle, and drops as many again: the
"breathing" of Fritzke's k-means. Every decision rests on float64 values that do not depend on the
threads or the instruction set.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from simmap._kernels.clusters.distance cimport copy_row
from simmap._kernels.clusters.job cimport Job, is_stopped, report
from simmap._kernels.clusters.moves cimport (
    add_centroids,
    drop_centroids,
    open_guide,
    random_below,
    shake_centroids,
)
from simmap._kernels.clusters.partition cimport (
    Partition,
    centroid_of,
    codebook_bytes,
    estimate_sse,
    measure,
    move_centroids,
    open_partition,
    repartition,
)
from simmap._kernels.runtime cimport Arena, allocate


cdef enum:
    MAX_ITERATIONS = 1000
    # Added centroids need settle only so many times more roughly, since as many are then dropped.
    ROUGHER = 30

# Stepping past the mean still lowers the SSE, for any factor under 2, and needs fewer iterations.
cdef double LONG_STEP = 1.7
# Shares of an average cluster's SSE: a swap's gain that counts, and an iteration's that does not.
cdef double NOTABLE = 0.01
cdef double SLIGHT = 0.002
# A split's gain leaves out what its neighbours gain by making way, so it is a poorer guide than a
# merge's cost, and is blurred this many times more.
cdef double SPLIT_BLUR = 6
cdef double FIRST_HEAT = 0.2


cdef bint open_search(
    Search* search, const Job* job, Py_ssize_t capacity, uint64_t seed
) noexcept nogil:
    search.job, search.arena = job, Arena(NULL, False)
    open_partition(&search.partition, job, capacity, &search.arena)
    open_guide(&search.guide, &search.partition, seed, &search.arena)
    search.best_centroids = <double*> allocate(
        &search.arena, capacity * job.n_features * sizeof(double)
    )
    search.centre = <double*> allocate(&search.arena, job.n_features * sizeof(double))
    if search.arena.failed:
        return False
    search.partition.n_clusters = 1
    _move_to_row(&search.partition, 0, 0)
    _converge(&search.partition)
    memcpy(search.centre, search.partition.centroids, job.n_features * sizeof(double))
    search.total = search.partition.sse
    return True


cdef bint iterate(Partition* partition) noexcept nogil:
    move_centroids(partition, 1)
    return repartition(partition) > 0


cdef void descend(Partition* partition, Py_ssize_t n_changes) noexcept nogil:
    cdef double slight = SLIGHT * n_changes * partition.sse / partition.n_clusters
    cdef double fall, step = 1
    repartition(partition)
    for _ in range(MAX_ITERATIONS):
        fall = move_centroids(partition, step)
        if repartition(partition) == 0 or fall <= slight:
            break
        step = LONG_STEP
    iterate(partition)


cdef void _converge(Partition* partition) noexcept nogil:
    repartition(partition)
    for _ in range(MAX_ITERATIONS):
        if not iterate(partition):
            break
    measure(partition)


cdef void settle(Search* search) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t cluster, row, worst
    for _ in range(2 * partition.n_clusters):
        _converge(partition)
        cluster = 0
        while cluster < partition.n_clusters and partition.sizes[cluster]:
            cluster += 1
        if cluster == partition.n_clusters or partition.sse == 0 or is_stopped(search.job):
            return
        worst = 0
        for row in range(partition.n_rows):
            if partition.row_errors[row] > partition.row_errors[worst]:
                worst = row
        _move_to_row(partition, cluster, worst)
    _converge(partition)


cdef void grow(Search* search, Py_ssize_t n_clusters) noexcept nogil:
    """Add centroids, half as many again each round."""
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t count
    while partition.n_clusters < n_clusters and not is_stopped(search.job):
        count = min(max(1, partition.n_clusters // 2), n_clusters - partition.n_clusters)
        add_centroids(&search.guide, count, 0)
        descend(partition, ROUGHER // 2 * count)
        measure(partition)


cdef void _move_to_row(Partition* partition, Py_ssize_t cluster, Py_ssize_t row) noexcept nogil:
    copy_row(&partition.rows, row, centroid_of(partition, cluster))


cdef void begin_trial(Search* search) noexcept nogil:
    search.best_sse = search.partition.sse
    memcpy(search.best_centroids, search.partition.centroids, codebook_bytes(&search.partition))


cdef void _restore(Search* search) noexcept nogil:
    memcpy(search.partition.centroids, search.best_centroids, codebook_bytes(&search.partition))


cdef bint _has_improved(Search* search) noexcept nogil:
    """Most trials fail, and the estimate says so without reading the rows."""
    cdef double estimate = estimate_sse(&search.partition, search.centre, search.total)
    return estimate < search.best_sse * (1 - 1e-9) and measure(&search.partition) < search.best_sse


cdef bint end_trial(Search* search) noexcept nogil:
    cdef Partition* partition = &search.partition
    if not _has_improved(search):
        _restore(search)
        repartition(partition)
        measure(partition)
    return partition.sse < search.best_sse * (1 - NOTABLE / partition.n_clusters)


cdef bint try_guided_swap(Search* search, Py_ssize_t depth, double noise) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t n_clusters = partition.n_clusters
    begin_trial(search)
    add_centroids(&search.guide, depth, SPLIT_BLUR * noise)
    descend(partition, ROUGHER * depth)
    while partition.n_clusters > n_clusters and not is_stopped(search.job):
        drop_centroids(&search.guide, partition.n_clusters - n_clusters, noise)
        descend(partition, depth)
    return end_trial(search)


cdef void anneal(Search* search, int n_steps) noexcept nogil:
    """Iterate under fading noise. It frees rows that stay only by pulling their own centroid."""
    cdef Partition* partition = &search.partition
    cdef int steps_left
    begin_trial(search)
    for steps_left in range(n_steps, 0, -1):
        if is_stopped(search.job):
            return
        move_centroids(partition, LONG_STEP)
        shake_centroids(&search.guide, FIRST_HEAT * steps_left / n_steps)
        repartition(partition)
    descend(partition, 1)
    end_trial(search)


cdef void _move_at_random(Search* search, Py_ssize_t cluster) noexcept nogil:
    cdef Py_ssize_t row = random_below(&search.guide.random_state, search.partition.n_rows)
    _move_to_row(&search.partition, cluster, row)


cdef void swap_plainly(Search* search, Py_ssize_t n_clusters, Py_ssize_t n_swaps) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t trial, cluster
    partition.n_clusters = n_clusters
    for cluster in range(n_clusters):
        _move_at_random(search, cluster)
    repartition(partition)
    measure(partition)
    begin_trial(search)
    for trial in range(n_swaps):
        _move_at_random(search, random_below(&search.guide.random_state, n_clusters))
        repartition(partition)
        iterate(partition)
        iterate(partition)
        if _has_improved(search):
            begin_trial(search)
        _restore(search)
        report(search.job, 99 * (trial + 1) // n_swaps)
        if is_stopped(search.job):
            return
