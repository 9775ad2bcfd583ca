"""The two steps of Lloyd's algorithm, and the error of their result.

A cluster's sum changes only by the rows that join or leave it, in the order of the rows. It is kept
to twice the precision of float64, with a bound on its error. A value 1e30 times the rest swamps
even that, so the sum is taken afresh once such a value has left.
"""

from cython.parallel cimport prange
from libc.math cimport fabs, fma
from libc.string cimport memcmp, memcpy, memset

from simmap._kernels.clusters.distance cimport squared_distance
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.nearest cimport VALUES_PER_THREAD, Tracker, open_tracker, track
from simmap._kernels.clusters.screen cimport SUM_PARTS, ScreenFunctions, prefetch
from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport Arena, allocate, should_stop


cdef enum:
    ROWS_AHEAD = 8  # prefetched

cdef const ScreenFunctions** _functions = <const ScreenFunctions**> bind("clusters.screen")


cdef void open_partition(
    Partition* partition,
    const Job* job,
    Py_ssize_t capacity,
    const double* start,
    Py_ssize_t n_start,
    Arena* arena,
) noexcept nogil:
    cdef Py_ssize_t n_rows = job.n_rows, n_features = job.n_features
    cdef size_t codebook_bytes = capacity * n_features * sizeof(double)
    partition.rows, partition.n_rows, partition.n_features = job.rows, n_rows, n_features
    partition.capacity, partition.n_clusters, partition.sse = capacity, n_start, 0
    partition.sums_behind = False
    partition.centroids = <double*> allocate(arena, codebook_bytes)
    partition.measured_centroids = <double*> allocate(arena, codebook_bytes)
    partition.means = <double*> allocate(arena, codebook_bytes)
    partition.sums = <double*> allocate(arena, SUM_PARTS * codebook_bytes)
    partition.doubtful = <bint*> allocate(arena, capacity * sizeof(bint))
    partition.sizes = <Py_ssize_t*> allocate(arena, capacity * sizeof(Py_ssize_t))
    partition.errors = <double*> allocate(arena, capacity * sizeof(double))
    partition.needs_measuring = <bint*> allocate(arena, capacity * sizeof(bint))
    partition.unsettled = <bint*> allocate(arena, capacity * sizeof(bint))
    partition.row_errors = <double*> allocate(arena, n_rows * sizeof(double))
    open_tracker(&partition.tracker, job, capacity, start, n_start, arena)
    partition.labels = partition.tracker.labels
    if n_start and not arena.failed:
        memcpy(partition.centroids, start, n_start * n_features * sizeof(double))


cdef inline double* _sums_of(const Partition* partition, Py_ssize_t cluster) noexcept nogil:
    return partition.sums + SUM_PARTS * cluster * partition.n_features


cdef void _update_sums(Partition* partition, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Apply the latest moves to the sums of the clusters from `first` to `stop`."""
    cdef const Tracker* tracker = &partition.tracker
    cdef Py_ssize_t i, source, target, n_features = partition.n_features
    cdef const double* row
    for i in range(tracker.n_moved):
        if i + ROWS_AHEAD < tracker.n_moved:
            row = row_of(partition, tracker.moved[i + ROWS_AHEAD])
            prefetch(row)
            prefetch(row + n_features - 1)
        row = row_of(partition, tracker.moved[i])
        source, target = tracker.moved_from[i], tracker.labels[tracker.moved[i]]
        if first <= source < stop:
            _functions[0].accumulate(_sums_of(partition, source), row, n_features, True)
        if first <= target < stop:
            _functions[0].accumulate(_sums_of(partition, target), row, n_features, False)


cdef void _clear_sums(Partition* partition, Py_ssize_t cluster) noexcept nogil:
    memset(_sums_of(partition, cluster), 0, SUM_PARTS * partition.n_features * sizeof(double))


cdef bint _update_mean(Partition* partition, Py_ssize_t cluster) noexcept nogil:
    """Say whether a sum may be off by more than its last bit."""
    cdef Py_ssize_t i, n_features = partition.n_features
    cdef double* sums = _sums_of(partition, cluster)
    cdef double* mean = partition.means + cluster * n_features
    cdef double size = partition.sizes[cluster]
    cdef bint doubtful = False
    if size == 0:
        _clear_sums(partition, cluster)
        return False
    for i in range(n_features):
        doubtful |= sums[2 * n_features + i] > fabs(sums[i] + sums[n_features + i])
        mean[i] = (sums[i] + sums[n_features + i]) / size
        # Adding the division's remainder makes the mean of equal rows exactly that row.
        if sums[n_features + i] != 0:
            mean[i] += (fma(-mean[i], size, sums[i]) + sums[n_features + i]) / size
    return doubtful


cdef void _sum_afresh(Partition* partition) noexcept nogil:
    cdef Py_ssize_t cluster, row, n_features = partition.n_features
    for cluster in range(partition.capacity):
        if partition.doubtful[cluster]:
            _clear_sums(partition, cluster)
    for row in range(partition.n_rows):
        cluster = partition.labels[row]
        if cluster >= 0 and partition.doubtful[cluster]:
            _functions[0].accumulate(
                _sums_of(partition, cluster), row_of(partition, row), n_features, False
            )
    for cluster in range(partition.capacity):
        if partition.doubtful[cluster]:
            _update_mean(partition, cluster)


cdef void _catch_up(Partition* partition) noexcept nogil:
    """Update the sums and means. It waits until they are needed, since labelling needs neither."""
    if not partition.sums_behind:
        return
    partition.sums_behind = False
    cdef Py_ssize_t cluster, capacity = partition.capacity
    cdef bint any_doubtful = False
    cdef int share, n_threads = partition.tracker.n_threads
    cdef int n_shares = min(
        n_threads, partition.tracker.n_moved * partition.n_features // VALUES_PER_THREAD
    )
    if n_shares <= 1:
        _update_sums(partition, 0, capacity)
    else:
        for share in prange(n_shares, num_threads=n_threads, schedule="static"):
            _update_sums(
                partition, capacity * share // n_shares, capacity * (share + 1) // n_shares
            )
    for cluster in range(capacity):
        partition.doubtful[cluster] = (
            partition.unsettled[cluster] and _update_mean(partition, cluster)
        )
        any_doubtful |= partition.doubtful[cluster]
    if any_doubtful:
        _sum_afresh(partition)


cdef Py_ssize_t repartition(Partition* partition) noexcept nogil:
    cdef Tracker* tracker = &partition.tracker
    cdef Py_ssize_t i, source, target
    _catch_up(partition)
    track(tracker, partition.centroids, partition.n_clusters)
    memset(partition.unsettled, 0, partition.capacity * sizeof(bint))
    for i in range(tracker.n_moved):
        source, target = tracker.moved_from[i], tracker.labels[tracker.moved[i]]
        partition.sizes[target] += 1
        partition.needs_measuring[target] = partition.unsettled[target] = True
        if source >= 0:
            partition.sizes[source] -= 1
            partition.unsettled[source] = True
    partition.sums_behind = True
    return tracker.n_moved


cdef double move_centroids(Partition* partition, double step) noexcept nogil:
    cdef Py_ssize_t cluster, i, n_features = partition.n_features
    cdef double overshoot, fall = 0
    cdef double* centroid
    cdef const double* mean
    _catch_up(partition)
    for cluster in range(partition.n_clusters):
        if partition.sizes[cluster] == 0:
            continue
        centroid, mean = centroid_of(partition, cluster), partition.means + cluster * n_features
        overshoot = step - 1 if partition.unsettled[cluster] else 0
        fall += partition.sizes[cluster] * squared_distance(mean, centroid, n_features)
        for i in range(n_features):
            centroid[i] = mean[i] + overshoot * (mean[i] - centroid[i])
    return fall


cdef double measure(Partition* partition) noexcept nogil:
    cdef Py_ssize_t cluster, row, n_features = partition.n_features
    cdef size_t row_bytes = n_features * sizeof(double)
    cdef double* measured
    if should_stop(partition.tracker.watch):
        return partition.sse
    for cluster in range(partition.n_clusters):
        measured = partition.measured_centroids + cluster * n_features
        if memcmp(measured, centroid_of(partition, cluster), row_bytes):
            memcpy(measured, centroid_of(partition, cluster), row_bytes)
            partition.needs_measuring[cluster] = True

    for row in prange(partition.n_rows, num_threads=partition.tracker.n_threads, schedule="static"):
        if partition.needs_measuring[partition.labels[row]]:
            partition.row_errors[row] = squared_distance(
                row_of(partition, row), centroid_of(partition, partition.labels[row]), n_features
            )

    memset(partition.needs_measuring, 0, partition.n_clusters * sizeof(bint))
    memset(partition.errors, 0, partition.n_clusters * sizeof(double))
    for row in range(partition.n_rows):
        partition.errors[partition.labels[row]] += partition.row_errors[row]
    partition.sse = 0
    for cluster in range(partition.n_clusters):
        partition.sse += partition.errors[cluster]
    return partition.sse
