"""The two steps of Lloyd's algorithm, and the error of their result.

A cluster's sum changes only by the rows that join or leave it, in the order of the rows. It is kept
to twice the precision of float64, with a bound on its error. A value 1e30 times the rest swamps
even that, so the sum is taken afresh once such a value has left.
"""

from cython.parallel cimport prange
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy, memset

from simmap._kernels.clusters.distance cimport row_error, squared_distance
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.nearest cimport track
from simmap._kernels.clusters.sums cimport SUM_STEP, SumFunctions, Sums
from simmap._kernels.clusters.tracker cimport VALUES_PER_THREAD, Tracker, open_tracker
from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport Arena, allocate, reserve, should_stop


cdef enum:
    SLICE = 1024  # features whose sums stay in the first-level cache

cdef const SumFunctions** _functions = <const SumFunctions**> bind("clusters.sums")


cdef inline Py_ssize_t _padded(Py_ssize_t n_features) noexcept nogil:
    return (n_features + SUM_STEP - 1) // SUM_STEP * SUM_STEP


cdef void open_partition(
    Partition* partition, const Job* job, Py_ssize_t capacity, Arena* arena
) noexcept nogil:
    cdef Py_ssize_t n_rows = job.n_rows, n_features = job.n_features
    cdef size_t n_bytes = capacity * n_features * sizeof(double)
    partition.centroids = <double*> reserve(arena, n_bytes)
    partition.measured_centroids = <double*> reserve(arena, n_bytes)
    partition.means = <double*> reserve(arena, n_bytes)
    partition.sums = <double*> reserve(arena, 3 * capacity * _padded(n_features) * sizeof(double))
    partition.sizes = <Py_ssize_t*> allocate(arena, capacity * sizeof(Py_ssize_t))
    partition.errors = <double*> allocate(arena, capacity * sizeof(double))
    partition.falls = <double*> allocate(arena, capacity * sizeof(double))
    partition.was_empty = <bint*> allocate(arena, capacity * sizeof(bint))
    partition.has_moved = <bint*> allocate(arena, capacity * sizeof(bint))
    partition.n_changes = <Py_ssize_t*> allocate(arena, capacity * sizeof(Py_ssize_t))
    partition.change_ends = <Py_ssize_t*> allocate(arena, capacity * sizeof(Py_ssize_t))
    partition.changes = <int32_t*> reserve(arena, 2 * n_rows * sizeof(int32_t))
    partition.row_errors = <double*> reserve(arena, n_rows * sizeof(double))
    partition.measured_in = <int32_t*> allocate(arena, n_rows * sizeof(int32_t))
    open_tracker(&partition.tracker, job, capacity, arena)
    partition.rows, partition.labels = partition.tracker.screen.rows, partition.tracker.labels
    partition.n_rows, partition.n_features = n_rows, n_features
    partition.capacity, partition.n_clusters, partition.sse = capacity, 0, 0
    partition.sums_behind, partition.n_measured = False, 0


cdef inline bint _is_for_one_thread(const Partition* partition, Py_ssize_t n_points) noexcept nogil:
    return (
        partition.tracker.n_threads == 1 or n_points * partition.n_features < 2 * VALUES_PER_THREAD
    )


cdef void _list_changes(Partition* partition) noexcept nogil:
    """Sort the latest moves by cluster: i where row i joined, and ~i where it left."""
    cdef const Tracker* tracker = &partition.tracker
    cdef Py_ssize_t* ends = partition.change_ends
    cdef Py_ssize_t i, cluster, start = 0
    for cluster in range(partition.capacity):
        ends[cluster] = start
        start += partition.n_changes[cluster]
    for i in range(tracker.n_moved):
        cluster = tracker.labels[tracker.moved[i]]
        partition.changes[ends[cluster]] = tracker.moved[i]
        ends[cluster] += 1
        cluster = tracker.moved_from[i]
        if cluster >= 0:
            partition.changes[ends[cluster]] = ~tracker.moved[i]
            ends[cluster] += 1


cdef inline void _clear(Sums sums, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    cdef size_t n_bytes = _padded(stop - first) * sizeof(double)
    memset(sums.high + first, 0, n_bytes)
    memset(sums.low + first, 0, n_bytes)
    memset(sums.doubt + first, 0, n_bytes)


cdef void _update_slice(Partition* partition, Py_ssize_t cluster, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t n_features = partition.n_features, size = partition.sizes[cluster]
    cdef Py_ssize_t stop = min(first + SLICE, n_features)
    cdef Py_ssize_t count = partition.n_changes[cluster], stride = _padded(n_features)
    cdef double* high = partition.sums + 3 * cluster * stride
    cdef double* means = partition.means + cluster * n_features
    cdef Sums sums = Sums(high, high + stride, high + 2 * stride, means)
    cdef const int32_t* changes = partition.changes + partition.change_ends[cluster] - count
    if size == 0:
        return
    if partition.was_empty[cluster]:
        _clear(sums, first, stop)
    if not _functions[0].update(sums, &partition.rows, changes, count, first, stop, size):
        return
    # The sums are in doubt, so they start again from the cluster's rows.
    _clear(sums, first, stop)
    cdef int32_t members[256]
    cdef int32_t row = 0
    while size:
        count = 0
        while count < min(size, 256):
            members[count] = row
            count += partition.labels[row] == cluster
            row += 1
        _functions[0].update(
            sums, &partition.rows, members, count, first, stop, partition.sizes[cluster]
        )
        size -= count


cdef void _catch_up(Partition* partition) noexcept nogil:
    """Update the sums and means. It waits until they are needed, since labelling needs neither."""
    if not partition.sums_behind:
        return
    partition.sums_behind = False
    _list_changes(partition)
    cdef Py_ssize_t task, n_slices = (partition.n_features + SLICE - 1) // SLICE
    cdef Py_ssize_t n_tasks = partition.capacity * n_slices
    cdef int n_threads = partition.tracker.n_threads
    if _is_for_one_thread(partition, partition.tracker.n_moved):
        for task in range(n_tasks):
            if partition.n_changes[task // n_slices]:
                _update_slice(partition, task // n_slices, task % n_slices * SLICE)
        return
    for task in prange(
        n_tasks, num_threads=n_threads, schedule="dynamic",
        chunksize=1 + n_tasks // (16 * n_threads),
    ):
        if partition.n_changes[task // n_slices]:
            _update_slice(partition, task // n_slices, task % n_slices * SLICE)


cdef Py_ssize_t repartition(Partition* partition) noexcept nogil:
    cdef Tracker* tracker = &partition.tracker
    cdef Py_ssize_t i, source, target
    _catch_up(partition)
    track(tracker, partition.centroids, partition.n_clusters)
    for i in range(partition.capacity):
        partition.n_changes[i], partition.was_empty[i] = 0, partition.sizes[i] == 0
    for i in range(tracker.n_moved):
        source, target = tracker.moved_from[i], tracker.labels[tracker.moved[i]]
        partition.sizes[target] += 1
        partition.n_changes[target] += 1
        if source >= 0:
            partition.sizes[source] -= 1
            partition.n_changes[source] += 1
    partition.sums_behind = tracker.n_moved > 0
    return tracker.n_moved


cdef double _move_centroid(Partition* partition, Py_ssize_t cluster, double step) noexcept nogil:
    if partition.sizes[cluster] == 0:
        return 0
    cdef Py_ssize_t i, n_features = partition.n_features
    cdef double* centroid = centroid_of(partition, cluster)
    cdef const double* mean = partition.means + cluster * n_features
    cdef double overshoot = step - 1 if partition.n_changes[cluster] else 0
    cdef double fall = partition.sizes[cluster] * squared_distance(mean, centroid, n_features)
    for i in range(n_features):
        centroid[i] = mean[i] + overshoot * (mean[i] - centroid[i])
    return fall


cdef double move_centroids(Partition* partition, double step) noexcept nogil:
    cdef Py_ssize_t cluster, n_clusters = partition.n_clusters
    cdef double fall = 0
    _catch_up(partition)
    if _is_for_one_thread(partition, n_clusters):
        for cluster in range(n_clusters):
            fall += _move_centroid(partition, cluster, step)
        return fall
    for cluster in prange(n_clusters, num_threads=partition.tracker.n_threads, schedule="static"):
        partition.falls[cluster] = _move_centroid(partition, cluster, step)
    for cluster in range(n_clusters):
        fall += partition.falls[cluster]
    return fall


cdef double measure(Partition* partition) noexcept nogil:
    cdef Py_ssize_t cluster, row, n_features = partition.n_features
    cdef size_t row_bytes = n_features * sizeof(double)
    cdef double* measured
    if should_stop(partition.tracker.watch):
        return partition.sse
    for cluster in range(partition.n_clusters):
        measured = partition.measured_centroids + cluster * n_features
        partition.has_moved[cluster] = cluster >= partition.n_measured or (
            memcmp(measured, centroid_of(partition, cluster), row_bytes) != 0
        )
        if partition.has_moved[cluster]:
            memcpy(measured, centroid_of(partition, cluster), row_bytes)
    partition.n_measured = max(partition.n_measured, partition.n_clusters)

    for row in prange(partition.n_rows, num_threads=partition.tracker.n_threads, schedule="static"):
        cluster = partition.labels[row]
        if partition.has_moved[cluster] or partition.measured_in[row] != cluster + 1:
            partition.measured_in[row] = cluster + 1
            partition.row_errors[row] = row_error(
                &partition.rows, row, centroid_of(partition, cluster)
            )

    memset(partition.errors, 0, partition.n_clusters * sizeof(double))
    for row in range(partition.n_rows):
        partition.errors[partition.labels[row]] += partition.row_errors[row]
    partition.sse = 0
    for cluster in range(partition.n_clusters):
        partition.sse += partition.errors[cluster]
    return partition.sse


cdef double estimate_sse(Partition* partition, const double* centre, double total) noexcept nogil:
    # The total is what lies within the clusters, and what lies between their means and the centre.
    cdef Py_ssize_t cluster, n_features = partition.n_features
    cdef double sse = total
    if should_stop(partition.tracker.watch):
        return partition.sse
    cdef const double* mean
    _catch_up(partition)
    for cluster in range(partition.n_clusters):
        if partition.sizes[cluster] == 0:
            continue
        mean = partition.means + cluster * n_features
        sse += partition.sizes[cluster] * (
            squared_distance(mean, centroid_of(partition, cluster), n_features)
            - squared_distance(mean, centre, n_features)
        )
    # Past this, too many of its digits have cancelled.
    return sse if total < 1e6 * sse else measure(partition)
